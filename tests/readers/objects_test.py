"""Labels, sieves, holes, distances and watersheds, against SciPy, GDAL and plain definitions."""

import itertools
import os
import unittest

from support import Case, need, noise, np, save_map, save_tiff, tifffile

ndimage = need("scipy.ndimage")
gdal = need("osgeo.gdal")
Image = need("PIL.Image")

SHAPES = ((1, 1), (1, 70), (70, 1), (300, 129), (9, 40, 64), (70, 9, 11), (3, 270, 20))


def blobs(shape, sigma=1.5, share=0.45):
    smooth = ndimage.gaussian_filter(np.random.default_rng(2).random(shape), sigma)
    return smooth >= np.quantile(smooth, 1 - share)


def spiral(side):
    y, x = np.mgrid[:side, :side] - side / 2
    return (np.hypot(x, y) + np.arctan2(y, x) * 3 / np.pi) % 6 < 3


def masks():
    for shape in SHAPES:
        yield from (blobs(shape), blobs(shape, 0, 0.3), blobs(shape, 0, 0.7), np.indices(shape).sum(0) % 2 == 0)
    yield from (spiral(600), np.zeros((5, 5), bool))
    # Distances on both sides of 64, where another algorithm takes over.
    yield from (np.pad(np.ones(shape, bool), 1) for shape in ((126, 300), (200, 127), (130, 130), (3, 131, 140)))


def structure(mask, connect="all"):
    return ndimage.generate_binary_structure(mask.ndim, mask.ndim if connect == "all" else 1)


def plain_watershed(mask, depth):
    """The rule as the manual states it, a sample at a time."""
    heights = ndimage.distance_transform_edt(mask).astype("f4")
    places = [tuple(place) for place in np.argwhere(mask)]
    index = {place: number for number, place in enumerate(places)}
    height = [heights[place] for place in places]
    steps = list(itertools.product((-1, 0, 1), repeat=mask.ndim))
    near = [[index[p] for step in steps if (p := tuple(np.add(place, step))) in index] for place in places]
    parent = [max(others, key=lambda other: (height[other], -other)) for others in near]

    def peak(one):
        while parent[one] != one:
            one = parent[one]
        return one

    hills = [peak(one) for one in range(len(places))]
    pairs = ((one, other) for one, others in enumerate(near) for other in others if hills[one] < hills[other])
    for dip, one, other in sorted({(-min(height[a], height[b]), hills[a], hills[b]) for a, b in pairs}):
        higher, lower = sorted((peak(one), peak(other)), key=lambda top: -height[top])
        if height[lower] + dip <= depth:
            parent[lower] = higher
    numbers: dict = {}
    labels = np.zeros(mask.shape, "u4")
    labels[mask] = [numbers.setdefault(peak(one), len(numbers) + 1) for one in range(len(places))]
    return labels


class Objects(Case):
    def result(self, mask, *filters, words=(), dtype="u1"):
        save_tiff("in.tif", mask.astype(dtype) * 7, metadata={"axes": "ZYX"[-mask.ndim :]})
        return self.filtered(*(word for text in filters for word in ("-f", text)), *words).reshape(mask.shape)

    def test_labels_are_those_of_scipy(self):
        for mask, connect in itertools.product(masks(), ("all", "faces")):
            with self.subTest((mask.shape, connect)):
                got = self.result(mask, f"label:connect={connect}")
                self.assertEqual(got.dtype, "u4")
                self.same(got, ndimage.label(mask, structure(mask, connect))[0])

    def test_sieve_and_largest_keep_the_samples_of_what_stays(self):
        for mask in masks():
            labels = ndimage.label(mask, structure(mask))[0]
            areas = np.bincount(labels.ravel(), mask.ravel())
            with self.subTest(mask.shape):
                self.same(self.result(mask, "sieve:6", dtype="u2"), 7 * (areas[labels] >= 6))
                self.same(self.result(mask, "largest", dtype="f4"), 7 * (mask & (labels == areas.argmax())))

    def test_holes_and_distances_are_those_of_scipy(self):
        for mask in masks():
            with self.subTest(mask.shape):
                self.same(self.result(mask, "fill-holes"), 255 * ndimage.binary_fill_holes(mask))
                want = ndimage.distance_transform_edt(mask) if not mask.all() else np.full(mask.shape, np.inf)
                self.same(self.result(mask, "distance"), want.astype("f4"))

    def test_distances_in_the_units_of_the_file(self):
        mask = blobs((20, 30, 40), 3, 0.7)
        sides = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2.0}
        save_tiff("in.ome.tif", mask.astype("u1"), metadata={"axes": "ZYX", **sides})
        got = self.filtered("-f", "distance:units", source="in.ome.tif")
        self.same(got, ndimage.distance_transform_edt(mask, (2, 0.5, 0.25)), 1e-5)
        save_tiff("in.tif", mask[0].astype("u1"))
        self.tool("-f", "distance:units", "in.tif", "-o", "no.tif", code=1, says="does not state the sides")

    def test_the_watershed_follows_its_rule(self):
        for mask, depth in itertools.product((blobs((280, 50), 3, 0.6), blobs((12, 14, 30), 2)), (0, 0.5, 1, 3)):
            with self.subTest((mask.shape, depth)):
                self.same(self.result(mask, f"watershed:{depth}"), plain_watershed(mask, depth))

    def test_the_watershed_splits_two_disks_unless_their_dip_is_too_shallow(self):
        y, x = np.ogrid[:60, :100]
        mask = (np.hypot(x - 33, y - 30) < 20) | (np.hypot(x - 66, y - 30) < 20)
        self.same(self.result(mask, "watershed"), mask * np.where(x < 50, 1, 2))
        self.same(self.result(mask, "watershed:12"), mask * 1)

    def test_no_result_depends_on_threads_or_memory(self):
        for mask in (blobs((2500, 2100), 2, 0.35), blobs((80, 200, 300), 1, 0.1)):
            for text in ("label", "sieve:9", "fill-holes", "distance", "watershed"):
                with self.subTest((mask.shape, text)):
                    tight = self.result(mask, text, words=("-j", "3", "--memory", "24M"))
                    self.same(tight, self.result(mask, text, words=("-j", "1")))

    def test_memory_does_not_grow_with_the_height(self):
        save_tiff("in.tif", np.tile(blobs((500, 2000), 4, 0.3).astype("u1"), (80, 1)), compression="zlib")
        for text in ("label", "largest", "distance", "watershed"):
            self.assertLess(
                self.peak_mebibytes("-q", "-f", text, "--memory", "40M", "in.tif", "-o", "out.tif"), 56, text
            )
            self.assertEqual(self.report("info", "out.tif")["height"], 40000)

    def test_an_object_too_large_for_a_watershed_is_refused(self):
        save_tiff("in.tif", np.pad(np.ones((2000, 2000), "u1"), 1))
        self.tool("-f", "watershed", "--memory", "32M", "in.tif", "-o", "out.tif", code=1, says="each object whole")
        self.assertFalse(os.path.exists("out.tif"))

    def test_labels_beyond_what_a_float_holds_stay_exact_in_a_chain(self):
        save_tiff("in.tif", np.tile(np.array([[1, 0], [0, 0]], "u1"), (4100, 4100)), compression="zlib")
        self.tool("-f", "label", "-f", "crop:8200x4+0+8196", "-f", "mirror", "in.tif", "-o", "out.tif")
        self.same(tifffile.imread("out.tif")[2, 1::2], np.arange(4100**2, 4100 * 4099, -1))

    def test_a_picture_of_labels_has_distinct_colours(self):
        mask = blobs((200, 300))
        labels = self.result(mask, "label")
        self.tool("-q", "-f", "label", "in.tif", "-o", "out.png", says=".*")
        colours = np.array(Image.open("out.png").convert("RGB")).astype(int) @ (65536, 256, 1)
        self.assertEqual({len(np.unique(colours)), len(np.unique(colours * 10000 + labels))}, {labels.max() + 1})
        self.same(colours == 0, ~mask)

    def test_pages_are_a_volume_only_if_the_file_or_the_user_says_so(self):
        mask = blobs((5, 20, 30))
        save_tiff("in.tif", mask.astype("u1"), metadata=None)
        self.tool("-f", "label", "in.tif", "-o", "out.tif", code=1, says="--axes ZYX")
        self.same(self.filtered("-f", "label", "--axes", "ZYX"), ndimage.label(mask, structure(mask))[0])
        alone = np.array([ndimage.label(page, structure(page))[0] for page in mask])
        self.same(self.filtered("-f", "label", "--axes", "TYX"), alone)
        self.same(self.filtered("-f", "label:slice"), alone)

    def test_voids_are_no_objects(self):
        values = np.array([[5, 9, 5], [0, 9, 0]], "u2")
        save_tiff("in.tif", values, 9)
        self.same(self.filtered("-f", "label"), np.array([[1, 0, 2], [0, 0, 0]]))
        self.same(self.filtered("-f", "distance"), np.array([[1, np.nan, 1], [0, np.nan, 0]]))


class Maps(Case):
    def test_small_patches_take_the_class_that_gdal_gives_them(self):
        classes = np.digitize(ndimage.gaussian_filter(noise((300, 200), "f4", 0, 1), 2), (0.48, 0.52)).astype("u1")
        for connect, neighbours in (("all", 8), ("faces", 4)):
            save_map("in.tif", classes)
            got = self.filtered("--indexed", "-f", f"sieve:20:connect={connect}")
            file = gdal.Open("in.tif", gdal.GA_Update)
            gdal.SieveFilter(file.GetRasterBand(1), None, file.GetRasterBand(1), 20, neighbours)
            self.assertGreater((got != classes).sum(), 500)
            self.same(got, file.ReadAsArray())
            del file  # GDAL writes its changes when the file is closed

    def test_majority(self):
        def commonest(window):
            values, counts = np.unique(window, return_counts=True)
            best = values[counts == counts.max()]
            return window[len(window) // 2] if window[len(window) // 2] in best else best[0]

        for dtype, size, classes in itertools.product(("u1", "u2", "f4"), (3, 7), (3, 200)):
            values = noise((20, 70), "u1", 0, classes).astype(dtype)
            save_tiff("in.tif", values)
            want = ndimage.generic_filter(values, commonest, size, mode="nearest")
            self.same(self.filtered("--indexed", "--border", "replicate", "-f", f"majority:{size}"), want)

    def test_voids_in_a_slope_are_filled_exactly_and_far_ones_stay(self):
        y, x = np.mgrid[:400, :600]
        plane = (100 + 2 * x - y).astype("f4")
        holed = np.where(np.hypot(x - 256, y - 250) < 30, -9999, plane).astype("f4")
        save_map("in.tif", holed, -9999)
        self.same(self.filtered("-f", "fill-voids"), plane, 1e-3)
        near = self.filtered("-f", "fill-voids:5")
        self.same(near[holed != -9999], plane[holed != -9999])
        self.assertEqual((near[250, 256], near[250, 228] == -9999), (-9999, False))
        save_map("in.tif", plane.astype("u2"))
        self.same(self.filtered("-f", "fill-voids", says="no nodata value.*--nodata"), plane.astype("u2"))


unittest.main()
