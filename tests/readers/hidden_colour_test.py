"""Colour under alpha 0 changes no visible pixel, and no statistic."""

import json
import unittest

from support import Case, noise, np, tifffile

FORMULAS = (
    "v[1,0] + v[-1,1] - v",
    "m = v / 2; m[0,2] + r[1,1] / 2",
    "gaussian(r, 2), median(g), sobel(b / 2), a",
    "v - image_mean(g) + image_max(r - b) - image_min(v) + white / 4",
    "otsu(gray(v))",
)


class HiddenColour(Case):
    def save(self, dtype):
        """Two pictures that look the same."""
        white = {"u1": 255, "u2": 65535, "f4": 1}[dtype]
        pixels = noise((40, 150, 4), dtype, 0.2 * white, 0.6 * white)
        pixels[10:25, 100:, 3] = pixels[::7, ::9, 3] = 0
        self.visible = pixels[..., 3] > 0
        for name, hidden in (("in.tif", 0), ("other.tif", noise((40, 150, 3), dtype, 0, white)[~self.visible])):
            pixels[~self.visible, :3] = hidden
            tifffile.imwrite(name, pixels, photometric="rgb", extrasamples=["unassalpha"])
        return pixels

    def check(self, *words):
        one, other = (self.filtered(*words, source=name)[self.visible] for name in ("in.tif", "other.tif"))
        self.assertTrue(np.array_equal(one, other, equal_nan=True), words)

    def test_every_filter(self):
        names = {json.loads(line)["name"] for line in self.tool("filters", "--json").splitlines()}
        special = {"crop": "crop:150x40", "resize": "resize:100%", "nlmeans": "nlmeans:patch=3:search=5"}
        special |= {"levels": "levels:0.1:0.9", "overlay": "overlay:in.tif:width=30%", "sieve": "sieve:9"}
        moving = {"rotate": ":7", "warp": ":2,1,140,4,133,35,0,39", "pad": ":3", "mirror": "", "trim": "", "deskew": ""}
        for dtype in ("u1", "u2"):
            self.save(dtype)
            for name in sorted(names - {*moving, "fill-voids"}):
                self.check("-f", special.get(name, name))
            for name, arguments in moving.items():
                one, other = (self.filtered("-f", name + arguments, source=path) for path in ("in.tif", "other.tif"))
                self.same(one[one[..., 3] > 0], other[other[..., 3] > 0])

    def test_ranges_and_scopes(self):
        for dtype in ("u1", "f4"):
            self.save(dtype)
            for name in ("sobel", "sharpen", "log", "dog", "emboss"):
                self.check("-f", name, "--range", "fit")
            for words in (("-k", "2"), ("-k", "1 2 1 / 4"), ("-k", "1 1")):
                self.check(*words, "--range", "fit")
            for name in ("normalize", "stretch"):
                self.tool("-f", f"{name}:batch", "in.tif", "other.tif", "-o", "both/", "-q")
                self.same(
                    tifffile.imread("both/other.tif")[self.visible], self.filtered("-f", name)[self.visible], 1e-6
                )

    def test_expressions(self):
        self.save("u1")
        for formula in FORMULAS:
            self.check("-e", formula)

    def test_alpha_itself_is_filtered_plainly(self):
        pixels = self.save("u1")
        got = self.filtered("-e", "r, g, b, min(a, a[1,0])")
        self.same(got[:, :-1, 3], np.minimum(pixels[:, :-1, 3], pixels[:, 1:, 3]))
        self.assertGreater(self.filtered("-e", "r, g, b, dilate(a)")[7, 9, 3], 0)

    def test_clahe_of_a_cut_out_is_that_of_its_visible_part(self):
        pixels = self.save("u1")
        pixels[..., 3] = 255
        tifffile.imwrite("in.tif", pixels[:, :60], photometric="rgb", extrasamples=["unassalpha"])
        pixels[:, 60:, 3] = 0
        tifffile.imwrite("other.tif", pixels, photometric="rgb", extrasamples=["unassalpha"])
        self.same(self.filtered("-f", "clahe:1", source="other.tif")[:, :60], self.filtered("-f", "clahe:1"))

    def test_projections(self):
        slices = np.array([[50, 50, 50, 255], [255, 0, 0, 0]], "u1").reshape(2, 1, 1, 4).repeat(5, 1).repeat(6, 2)
        tifffile.imwrite("in.tif", slices, photometric="rgb", extrasamples=["unassalpha"])
        for kind, alpha in (("max", 255), ("mean", 128)):
            self.assertEqual(self.filtered("-f", f"project:{kind}").reshape(-1, 4)[0].tolist(), [50, 50, 50, alpha])

    def test_an_image_that_has_nodata_too(self):
        self.save("u1")
        for name in ("gaussian", "median", "otsu"):
            self.check("-f", name, "--nodata", "7")

    def test_max_and_stats(self):
        for dtype in ("u1", "f4"):
            pixels = self.save(dtype)
            shown = pixels[self.visible]
            self.same(np.array(self.report("max", "other.tif")["channels"]), shown.max(0), 1e-6)
            red, _, _, alpha = self.report("stats", "other.tif")["channels"]
            self.assertEqual((red["count"], alpha["count"], alpha["min"]), (len(shown), 40 * 150, 0))
            self.assertAlmostEqual(red["mean"], shown[:, 0].mean(dtype=float), 3)
            self.assertAlmostEqual(self.report("max", "other.tif", "--alpha", "plain")["max"], pixels[..., :3].max(), 5)


class Premultiplied(Case):
    def test_filters_that_keep_alpha_see_straight_colour(self):
        straight = noise((20, 24, 4), "f4", 0.1, 0.9)
        straight[5:9, 5:9] = 0
        stored = straight * np.dstack([straight[..., 3]] * 3 + [np.ones((20, 24), "f4")])
        stored[6, 6, :3] = 0.5  # a glow, which has no alpha
        tifffile.imwrite("straight.tif", straight, photometric="rgb", extrasamples=["unassalpha"])
        tifffile.imwrite("in.tif", stored, photometric="rgb", extrasamples=["assocalpha"])
        for name in "invert gamma:2 threshold:0.4 normalize median dilate sharpen sobel bilateral:2:0.1 box".split():
            want = self.filtered("-f", name, source="straight.tif")
            self.assertTrue(np.isfinite(want).all(), name)
            want[..., :3] *= want[..., 3:]
            got = self.filtered("-f", name)
            self.same(got[10:], want[10:], 1e-4)
            if name != "box":
                self.same(got[5:9, 5:9], stored[5:9, 5:9])
                self.same(got[4], want[4], 1e-4)


unittest.main()
