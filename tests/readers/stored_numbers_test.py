"""Stored numbers stay what they are: wide ones under filters that pick, and those of measured data in any form."""

import unittest

from support import Case, need, nodata_of, noise, np, save_map, save_packed, save_tiff, tifffile

ndimage = need("scipy.ndimage")
Image = need("PIL.Image")


def wide_numbers(dtype, shape):
    """Close together, far apart and repeated, so that f32 can tell few of them apart."""
    rng = np.random.default_rng(3)
    if dtype == "f8":
        return rng.choice([-1e300, -1, 0, 1e-300, 7], shape) * (1 + rng.integers(0, 40, shape) * 2.0**-50)
    limits = np.iinfo(dtype)
    bases = np.array([limits.min, 0, limits.max // 2, limits.max - 40], dtype)
    return rng.choice(bases, shape) + rng.integers(0, 41, shape).astype(dtype)


def by_rank(pixels, pick):
    """SciPy computes in doubles, so it gets only the order."""
    numbers, ranks = np.unique(pixels, return_inverse=True)
    return numbers[pick(ranks.reshape(pixels.shape))]


class WideNumbers(Case):
    def test_picking_keeps_every_bit(self):
        picks = {
            "median": lambda a: ndimage.median_filter(a, 3, mode="nearest"),
            "percentile:20:5": lambda a: ndimage.percentile_filter(a, 20, 5, mode="nearest"),
            "open:5x3": lambda a: ndimage.grey_opening(a, (3, 5), mode="nearest"),
            "dilate:border=wrap": lambda a: ndimage.maximum_filter(a, 3, mode="wrap"),
            "resize:200%:nearest": lambda a: a.repeat(2, 0).repeat(2, 1),
        }
        for dtype in ("u4", "i4", "u8", "i8", "f8"):
            pixels = wide_numbers(dtype, (300, 130))
            np.save("in.npy", pixels)
            for name, pick in picks.items():
                self.tool("-f", name, "in.npy", "-o", "out.npy", "--verify")
                self.assertEqual(np.load("out.npy").tobytes(), by_rank(pixels, pick).tobytes(), (dtype, name))

    def test_small_numbers_and_large_ones_may_lie_in_different_strips(self):
        pixels = noise((900, 400), "i4", -50, 50)
        pixels[600:] += 2**30
        save_tiff("in.tif", pixels)
        want = ndimage.minimum_filter(pixels, 3, mode="constant")
        for memory in ("1G", "8M"):
            self.same(self.filtered("-f", "erode", "--border", "zero", "--memory", memory), want)

    def test_volumes_and_projections(self):
        for dtype in ("u4", "f8"):
            pixels = wide_numbers(dtype, (5, 20, 30))
            save_tiff("in.tif", pixels)
            self.same(
                self.filtered("-f", "median:3x3x3"),
                by_rank(pixels, lambda a: ndimage.median_filter(a, 3, mode="nearest")),
            )
            self.same(self.filtered("-f", "project:max"), pixels.max(0))
            self.same(self.filtered("-f", "crop:9x9", "-f", "project:min"), pixels.min(0)[:9, :9])
        save_tiff("in.tif", noise((5, 8, 8), "i2", -900, 900))
        self.assertEqual(self.filtered("-f", "project:max").dtype, "i2")

    def test_only_the_nodata_value_itself_is_a_void(self):
        void = 2**32 - 1
        pixels = np.full((2, 6, 6), void - 9, "u4")
        pixels[0, 1, 1], pixels[0, 1, 3] = void, void - 1
        save_tiff("in.tif", pixels, nodata=void)
        want = pixels.copy()
        want[0, :3, 2:5] = void - 1
        self.same(self.filtered("-f", "dilate"), want)
        self.assertEqual(nodata_of("out.tif"), void)
        self.assertEqual(self.filtered("-f", "project:max")[1].tolist(), [void - 9] * 3 + [void - 1] + [void - 9] * 2)
        self.assertEqual(self.report("max", "in.tif")["max"], void - 1)

    def test_a_nodata_value_that_none_can_have_changes_none(self):
        pixels = wide_numbers("i8", (9, 9))
        save_tiff("in.tif", pixels)
        self.same(self.filtered("-f", "copy", "--nodata", "nan", says="marks none"), pixels)

    def test_a_filter_that_needs_differences_refuses_to_round_labels(self):
        save_tiff("in.tif", wide_numbers("u4", (9, 9)))
        self.tool("-f", "outliers", "in.tif", "-o", "out.tif", code=1, says="rounded.*--type f32")
        self.assertEqual(self.filtered("-f", "outliers", "--type", "f32", says="rounded").dtype, "f4")


class MeasuredNumbers(Case):
    def test_zero_for_white_changes_only_how_they_are_shown(self):
        pixels = noise((3, 12, 14), "u1")
        tifffile.imwrite("in.tif", pixels, imagej=True, photometric="miniswhite", metadata={"axes": "ZYX"})
        want = ndimage.maximum_filter(pixels, (1, 3, 3), mode="nearest")
        self.same(self.filtered("-f", "dilate"), want)
        with tifffile.TiffFile("out.tif") as file:
            self.assertEqual({page.photometric for page in file.pages}, {0})
        self.assertEqual(self.report("max", "in.tif")["max"], pixels.max())
        self.tool("-f", "dilate", "in.tif", "--page", "3", "-o", "out.png", "-q")
        self.same(np.asarray(Image.open("out.png")), 255 - want[2])

    def test_few_bits_are_numbers_too(self):
        mask = noise((12, 16), "u1") > 100
        save_map("mask.tif", mask)
        self.assertEqual(self.report("max", "mask.tif")["max"], 1)
        got = self.filtered("-f", "dilate", "--compression", "none", source="mask.tif")
        self.assertEqual((got.dtype, got.tolist()), (bool, ndimage.maximum_filter(mask, 3).tolist()))
        self.tool("compare", "-f", "emboss", "-f", "to-srgb", "-f", "copy", "--nodata", "0", "--runs", "1", "mask.tif")
        heights = noise((12, 16))
        save_tiff("in.tif", heights)
        self.same(self.filtered("-e", "v * land", "--with", "land=mask.tif"), heights * mask)
        self.tool("-f", "dilate", "mask.tif", "-o", "out.png", "-q")
        self.same(np.asarray(Image.open("out.png").convert("L")), 255 * ndimage.maximum_filter(mask, 3))
        classes = noise((12, 16), "u1", 0, 16)
        save_packed("in.tif", classes, 4, save_map)
        self.same(self.filtered("-e", "v + 100"), classes + 100)

    def test_a_colour_table_of_a_microscope_is_no_part_of_the_pixels(self):
        pixels = noise((3, 12, 14), "u1")
        green = np.arange(256, dtype="u2") * np.array([[0], [257], [0]], "u2")
        tifffile.imwrite("in.tif", pixels, imagej=True, colormap=green, metadata={"axes": "ZYX"})
        self.same(self.filtered("-f", "box"), ndimage.uniform_filter(1.0 * pixels, (1, 3, 3), mode="nearest"), 0.5)
        with tifffile.TiffFile("out.tif") as file:
            self.same(file.pages[2].colormap, green)
        self.assertEqual(self.report("max", "in.tif")["channels"], [pixels.max()])
        self.tool("-f", "copy", "in.tif", "-o", "out.npy", "-q")
        self.same(np.load("out.npy").squeeze(), pixels)

    def test_a_map_with_a_palette_needs_a_choice(self):
        classes = noise((12, 14), "u1", 0, 5)
        save_map("in.tif", classes, photometric="palette", colormap=noise((3, 256), high=65535))
        self.tool("-f", "median", "in.tif", "-o", "out.tif", code=1, says="--indexed.*-f u8")
        self.tool("stats", "in.tif", code=1, says="--indexed")
        self.assertEqual(self.report("max", "in.tif", "--indexed")["channels"], [4])
        self.same(self.filtered("-f", "median", "--indexed"), ndimage.median_filter(classes, 3, mode="nearest"))
        self.assertEqual(self.filtered("-f", "u8", "-f", "median", says="become colours").shape, (12, 14, 3))
        self.tool("-f", "copy", "in.tif", "-o", "out.npy", says="not the palette")
        self.same(np.load("out.npy"), classes)


unittest.main()
