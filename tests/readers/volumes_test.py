"""Filters across slices against SciPy, and the stacks of ImageJ and OME as tifffile reads them."""

import itertools
import unittest

from support import Case, need, noise, np, save_tiff, tifffile

ndimage = need("scipy.ndimage")
MODES = {"replicate": "nearest", "zero": "constant", "reflect": "reflect", "reflect101": "mirror", "wrap": "wrap"}


def ball(width, height, depth):
    rx, ry, rz = width // 2, height // 2, depth // 2
    z, y, x = np.ogrid[-rz : rz + 1, -ry : ry + 1, -rx : rx + 1]
    return (x * ry * rz) ** 2 + (y * rx * rz) ** 2 + (z * rx * ry) ** 2 <= (rx * ry * rz) ** 2


def blur(volume, sigmas, mode="nearest"):
    return ndimage.gaussian_filter(volume.astype(float), sigmas, mode=mode, truncate=4)


class Filters(Case):
    def test_each_border(self):
        volume = noise((9, 11, 13))
        save_tiff("in.tif", volume)
        for border, mode in MODES.items():
            with self.subTest(border):
                self.same(
                    self.filtered("-f", "gaussian:2x1x1.5", "--border", border), blur(volume, (1.5, 1, 2), mode), 1
                )
                got = self.filtered("-f", "median:5x3x3", "--border", border)
                self.same(got, ndimage.median_filter(volume, (3, 3, 5), mode=mode))
                got = self.filtered("-f", "box:3x5x7", "--border", border)
                self.same(got, ndimage.uniform_filter(volume.astype(float), (7, 5, 3), mode=mode), 0.5001)

    def test_balls(self):
        cells = {"footprint": ball(7, 5, 5), "mode": "nearest"}
        for dtype in ("u1", "u2", "f4"):
            volume = noise((7, 12, 10), dtype)
            save_tiff("in.tif", volume)
            self.same(self.filtered("-f", "dilate:7x5x5:disk"), ndimage.grey_dilation(volume, **cells))
            self.same(self.filtered("-f", "tophat:7x5x5:disk"), ndimage.white_tophat(volume, **cells))
            self.same(self.filtered("-f", "percentile:30:7x5x5:disk"), ndimage.percentile_filter(volume, 30, **cells))
            self.same(
                self.filtered("-f", "box:7x5x5:disk"), ndimage.generic_filter(volume * 1.0, np.mean, **cells), 0.5001
            )
            self.same(
                self.filtered("-f", "stddev:7x5x5:disk"), ndimage.generic_filter(volume * 1.0, np.std, **cells), 1
            )

    def test_filters_made_of_gaussians(self):
        volume = noise((10, 9, 8), "f4", 0.1, 1)
        save_tiff("in.tif", volume)
        self.same(self.filtered("-f", "dog:1x1x0.5:2x2x1"), blur(volume, (0.5, 1, 1)) - blur(volume, (1, 2, 2)), 1e-5)
        want = 1.5**2 * ndimage.gaussian_laplace(volume.astype(float), 1.5, mode="nearest")
        self.same(self.filtered("-f", "log:1.5x1.5x1.5"), want, 1e-5)
        want = volume
        for _ in range(3):
            want = want * blur(volume / blur(want, (0.5, 1, 1)), (0.5, 1, 1))
        self.same(self.filtered("-f", "deconvolve:1x1x0.5:3"), want, 1e-5)

    def test_expressions_projections_and_one_scale(self):
        volume = noise((6, 5, 7))
        save_tiff("in.tif", volume)
        self.same(self.filtered("-e", "v[1,0,-2]", "--border", "wrap"), np.roll(volume, (2, -1), (0, 2)))
        self.same(self.filtered("-f", "project:max"), volume.max(0))
        self.same(self.filtered("-f", "project:min"), volume.min(0))
        self.same(self.filtered("-f", "project:mean"), np.floor(volume.mean(0) + 0.5))
        self.same(self.filtered("-f", "normalize:stack"), volume * (65535 / volume.max()), 0.5001)
        low, high = np.sort(volume, None)[[21, 189]].astype(float)
        want = np.clip((volume - low) * 65535 / (high - low), 0, 65535)
        self.same(self.filtered("-f", "stretch:10:90:stack"), want, 0.5001)
        self.tool("-f", "project", "in.tif", "-o", "out.png", says=".*")
        self.assertEqual(self.report("max", "-f", "project:min", "in.tif")["max"], volume.min(0).max())

    def test_pages_that_make_no_volume(self):
        with tifffile.TiffWriter("in.tif") as file:
            file.write(noise((5, 6)), metadata=None)
            file.write(noise((6, 5)), metadata=None)
        self.tool("-f", "median:3x3x3", "in.tif", "-o", "out.tif", code=1, says="page 2 differs from page 1")
        series = noise((4, 5, 6))
        tifffile.imwrite("in.tif", series, imagej=True, metadata={"axes": "TYX"})
        self.tool("-f", "dilate:1x1x3", "in.tif", "-o", "out.tif", code=1, says="time points.*--axes")
        self.same(self.filtered("-f", "normalize:stack"), series * (65535 / series.max()), 0.5001)

    def test_memory_follows_the_window(self):
        peaks = []
        for depth in (20, 200):
            save_tiff("in.tif", np.broadcast_to(noise((512, 512)), (depth, 512, 512)))
            peaks.append(self.peak_mebibytes("-j", "2", "-f", "gaussian:1x1x2", "in.tif", "-o", "out.tif"))
        self.assertLess(peaks[1], peaks[0] + 8)

    def test_slices_past_the_memory_limit_wait_in_files(self):
        save_tiff("in.tif", noise((6, 300, 400)))
        self.same(self.filtered("-f", "open:3x3x5", "--memory", "4M"), self.filtered("-f", "open:3x3x5"))


class Stacks(Case):
    def test_imagej_keeps_channels_and_times_apart(self):
        stack = noise((2, 5, 2, 8, 9))
        colours = [noise((3, 256), "u1")] * 2
        facts = {"axes": "TZCYX", "mode": "composite", "spacing": 0.5, "unit": "um", "finterval": 3, "LUTs": colours}
        tifffile.imwrite("in.tif", stack, imagej=True, resolution=(4, 4), metadata=facts)
        self.same(self.filtered("-f", "f32", "-f", "gaussian:1x1x1"), blur(stack / 65535, (0, 1, 0, 1, 1)), 1e-5)
        with tifffile.TiffFile("out.tif") as file:
            self.assertEqual(file.series[0].axes, "TZCYX")
            self.assertEqual((file.imagej_metadata["spacing"], len(file.imagej_metadata["LUTs"])), (0.5, 2))
        self.same(self.filtered("-f", "project:max"), stack.max(1))
        with tifffile.TiffFile("out.tif") as file:
            self.assertEqual((file.series[0].axes, file.imagej_metadata["finterval"]), ("TCYX", 3))
        want = stack * (65535 / stack.max((1, 3, 4), keepdims=True))
        self.same(self.filtered("-f", "normalize:stack"), want, 0.5001)

    def test_ome_in_every_dimension_order(self):
        for order in map("".join, itertools.permutations("TZC")):
            with self.subTest(order):
                stack = noise([{"T": 2, "Z": 5, "C": 3}[axis] for axis in order] + [6, 7])
                save_tiff("in.tif", stack, ome=True, metadata={"axes": order + "YX", "PhysicalSizeX": 0.2})
                size = [3 if axis == "Z" else 1 for axis in order] + [1, 1]
                got = self.filtered("-f", "dilate:1x1x3", "-f", "crop:4x3", "--type", "i32")
                self.same(got, ndimage.maximum_filter(stack, size)[..., :3, :4])
                self.same(self.filtered("-f", "project:min"), stack.min(order.index("Z")))
                with tifffile.TiffFile("out.tif") as file:
                    self.assertEqual((file.series[0].kind, file.series[0].axes), ("ome", order.replace("Z", "") + "YX"))

    def test_ome_states_the_new_type_and_channels(self):
        tifffile.imwrite("in.tif", noise((4, 6, 7, 3), "u1"), ome=True, photometric="rgb", metadata={"axes": "ZYXS"})
        self.assertEqual(self.filtered("-f", "gray", "--type", "i16").shape, (4, 6, 7))
        with tifffile.TiffFile("out.tif") as file:
            pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
        self.assertEqual((pixels["Type"], pixels["SizeC"], pixels["Channel"]["SamplesPerPixel"]), ("int16", 1, 1))

    def test_each_image_of_an_ome_file_is_a_volume(self):
        images = [noise((3, 6, 7)), noise((4, 5, 5))]
        with tifffile.TiffWriter("in.tif", ome=True) as file:
            for image in images:
                file.write(image, photometric="minisblack", metadata={"axes": "ZYX"})
        self.filtered("-f", "project")
        for index, image in enumerate(images):
            self.same(tifffile.imread("out.tif", series=index), image.max(0))

    def test_a_stack_with_one_directory(self):
        stack = noise((4, 2, 6, 7))
        for options in ({"imagej": True, "byteorder": ">"}, {}):
            save_tiff("in.tif", stack, truncate=True, metadata={"axes": "ZCYX"}, **options)
            self.same(self.filtered("-f", "erode:1x1x3"), ndimage.minimum_filter(stack, (3, 1, 1, 1)))
        with open("in.tif", "r+b") as file:
            file.truncate(file.seek(0, 2) - 100)
        self.tool("-f", "copy", "in.tif", "-o", "cut.tif", code=1, says="truncated")


unittest.main()
