"""A filter that has a region changes that, and nothing else. A mask never fails in silence."""

import unittest

from support import Case, need, nodata_of, noise, np, save_map, save_tiff, tifffile

Image = need("PIL.Image")

MARKED = np.zeros((90, 150), bool)
MARKED[20:50, 70:140] = True


def painted(on, off, dtype="u1"):
    return np.where(MARKED[..., None], on, off).astype(dtype).squeeze()


class Regions(Case):
    def setUp(self):
        super().setUp()
        self.pixels = noise((90, 150, 4), "u1")
        save_tiff("in.tif", self.pixels, photometric="rgb", extrasamples=[2])

    def check(self, words, region, marked=MARKED, option="-f"):
        whole, source = self.filtered(option, words), tifffile.imread("in.tif")
        marked = marked if source.ndim == 2 else marked[..., None]
        self.same(self.filtered(option, f"{words}:region={region}"), np.where(marked, whole, source))

    def test_rectangles(self):
        for words in (
            "gaussian:4",
            "pixelate:8",
            "invert",
            "stretch",
            "otsu",
            "mirror",
            "rotate:5:same",
            "median:5:disk",
        ):
            with self.subTest(words):
                self.check(words, "70x30+70+20")
        self.check("1 2 1 / 4", "70x30+70+20", option="-k")
        both = MARKED.copy()
        both[80:, :15] = both[:5, 145:] = True
        self.check("box:9", "70x30+70+20, 20x40-5+80,9x9+145+-4", both)

    def test_a_region_that_cannot_be_kept_is_an_error(self):
        for words, code, says in (
            ("gaussian:region=9x9+0+0,9x9+150+0", 1, r"9x9\+150\+0 lies outside the image, which is 150x90"),
            ("gaussian:region=9x9", 2, "is not like"),
            ("gaussian:region=", 2, "is not like"),
            ("gaussian:region=0x9+1+1", 2, "is not like"),
            ("gray:region=9x9+0+0", 1, "cannot keep to a region"),
            ("u16:region=9x9+0+0", 1, "cannot keep to a region"),
            ("resize:50%:region=9x9+0+0", 1, "cannot keep to a region"),
        ):
            self.tool("-f", words, "in.tif", "-o", "out.tif", code=code, says=says)

    def test_masks_as_people_paint_them(self):
        masks = {
            "white on black": painted(255, 0),
            "ones": painted(1, 0),
            "labels": painted(1, 0) * (1 + np.arange(150, dtype="u1") % 40),
            "red": painted((255, 0, 0), 0),
            "dark blue": painted((0, 0, 90), 0),
            "black on transparent": painted((0, 0, 0, 255), 0),
            "black on transparent white": painted((0, 0, 0, 128), (255, 255, 255, 0)),
            "white on opaque black": painted(255, (0, 0, 0, 255)),
            "one bit": MARKED,
            "ones and white": painted(1, 0) * np.where(np.arange(150) < 130, 1, 255).astype("u1"),
            "red and white": painted((237, 28, 36), 0) | (painted(255, 0) * (np.arange(150) > 130))[..., None],
            "nearly opaque": np.dstack([painted(255, 0), 255 - np.eye(90, 150, dtype="u1")]),
            "16 bits": painted(65535, 0, "u2"),
        }
        for name, mask in masks.items():
            with self.subTest(name):
                Image.fromarray(mask).save("mask.png")
                self.check("gaussian:3", "@mask.png")
        save_map("mask.tif", painted(1, -9999, "f4"), -9999)
        self.check("gaussian:3", "@mask.tif")

    def test_a_feathered_mask_blends(self):
        save_tiff("in.tif", np.zeros((3, 256), "u1"))
        ramp = np.tile(np.arange(256, dtype="u1"), (3, 1))
        Image.fromarray(ramp).save("mask.png")
        self.same(self.filtered("-f", "invert:region=@mask.png"), ramp)

    def test_a_mask_saved_as_jpeg_lets_nothing_show_through(self):
        whole = self.filtered("-f", "pixelate:30")
        for color in ((237, 28, 36), (250, 250, 250), (255, 255, 255)):
            Image.fromarray(painted(color, 0)).save("mask.jpg")
            self.same(self.filtered("-f", "pixelate:30:region=@mask.jpg")[32:46, 82:126], whole[32:46, 82:126])

    def test_a_mask_that_selects_nothing_is_an_error(self):
        for mask in (painted(0, 0), painted((9, 9, 9, 0), 0), painted((0, 0, 0, 255), (0, 0, 0, 255))):
            Image.fromarray(mask).save("mask.png")
            self.tool("-f", "gaussian:region=@mask.png", "in.tif", "-o", "out.tif", code=2, says="selects nothing")
        Image.fromarray(painted(255, 0)[:-1]).save("mask.png")
        self.tool("-f", "gaussian:region=@mask.png", "in.tif", "-o", "out.tif", code=1, says="must be of one size")
        self.tool("-f", "gaussian:region=@mask.png", "in.tif", "-o", "mask.png", code=2, says="second image")

    def test_an_expression_refuses_a_mask_that_it_would_misread(self):
        choice, mean = "mask > 0 ? gaussian(v, 8) : v", "m = mask / white; gaussian(v, 8) * m + v * (1 - m)"
        for formula, mask, says in (
            (choice, painted((0, 0, 0, 255), 0), "in its alpha"),
            (mean, painted((0, 0, 0, 255), (255, 255, 255, 0)), "in its alpha"),
            ("v * mask", painted((255, 255), (255, 0)), "in its alpha"),
            (choice, painted((255, 0, 0), 0), "only some channels"),
            (mean, painted((255, 0, 0), 0), "only some channels"),
            (choice, painted(0, 0), "selects nothing"),
            (mean, painted(1, 0), "selects nothing"),
        ):
            Image.fromarray(mask).save("mask.png")
            self.tool(
                "-e",
                formula,
                "--with",
                "mask=mask.png",
                "in.tif",
                "-o",
                "out.tif",
                code=1,
                says=says + ".*region=@mask.png",
            )
        for mask in (painted(1, 0), painted((255, 255, 255), 0), painted((255, 255, 255, 255), 0)):
            Image.fromarray(mask).save("mask.png")
            self.same((self.filtered("-e", choice, "--with", "mask=mask.png") != self.pixels).any(2), MARKED)

    def test_measured_numbers_and_voids_outside_keep_every_bit(self):
        Image.fromarray(painted(255, 0)).save("mask.png")
        for dtype, words in (
            ("i2", "gaussian:2"),
            ("u2", "log:2"),
            ("f4", "sobel"),
            ("i4", "median:3"),
            ("f8", "dilate:3"),
        ):
            heights = noise((90, 150), dtype, 1, 2**30 if dtype == "i4" else 900)
            heights[15:25, 65:80] = 0
            save_map("in.tif", heights, 0)
            for region in ("70x30+70+20", "@mask.png"):
                with self.subTest(dtype=dtype, words=words, region=region):
                    got = self.filtered("-f", f"{words}:region={region}")
                    self.same(got[~MARKED], heights[~MARKED])
                    self.assertEqual((nodata_of("out.tif"), got[22, 75]), (0, 0))
                    self.assertGreater((got != heights)[30:50, 90:140].mean(), 0.8)

    def test_each_slice_of_a_stack_may_have_its_own_mask(self):
        volume = noise((3, 90, 150), "u1")
        masks = np.array([MARKED, MARKED & False, MARKED[::-1]])
        for name, pages in (("in.tif", volume), ("mask.tif", masks.astype("u1"))):
            tifffile.imwrite(name, pages, imagej=True, metadata={"axes": "ZYX"})
        self.same(self.filtered("-f", "invert:region=@mask.tif"), np.where(masks, 255 - volume, volume))


unittest.main()
