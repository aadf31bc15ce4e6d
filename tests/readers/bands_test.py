"""Images of many channels."""

import unittest

from support import Case, need, noise, np, save_tiff, tifffile

ndimage = need("scipy.ndimage")


class Bands(Case):
    def test_chunky_and_planar(self):
        for count in (5, 8, 1024):
            pixels = noise((9, 20, count))
            for planar in ("contig", "separate"):
                stored = pixels if planar == "contig" else np.moveaxis(pixels, 2, 0)
                save_tiff("in.tif", stored, planarconfig=planar, metadata=None, compression="zlib", tile=(16, 16))
                self.same(self.filtered("-f", "median"), ndimage.median_filter(pixels, (3, 3, 1), mode="nearest"))
            self.same(self.filtered("-f", "normalize"), pixels * (65535 / pixels.max()), 0.5001)
            self.assertEqual(self.report("max", "in.tif")["channels"], pixels.max((0, 1)).tolist())

    def test_past_the_limit(self):
        save_tiff("in.tif", noise((2, 2, 1025)), planarconfig="contig")
        self.tool("-f", "copy", "in.tif", "-o", "out.tif", code=1, says="1025 channels; the limit is 1024")

    def test_each_band_has_its_own_statistics(self):
        pixels = (noise((12, 11, 70), "f4") * np.arange(1, 71)).astype("f4")
        save_tiff("in.tif", pixels, planarconfig="contig", metadata=None)
        channels = self.report("stats", "in.tif", "--memory", "64M")["channels"]
        self.same(
            np.array([one["percentiles"]["50"] for one in channels], "f4"), np.sort(pixels.reshape(-1, 70), 0)[66]
        )
        self.same(np.array([one["mean"] for one in channels]), pixels.mean((0, 1), float), 1e-3)
        for name in ("otsu", "flatten:2", "clahe:2", "canny:1:0.1:0.3"):
            save_tiff("band.tif", pixels[..., 41], metadata=None)
            self.same(self.filtered("-f", name)[..., 41], self.filtered("-f", name, source="band.tif"))

    def test_denoisers_compare_all_bands(self):
        pixels = noise((7, 8, 6), "f4", 0.3, 0.6)
        save_tiff("in.tif", pixels, planarconfig="contig", metadata=None)
        padded = np.pad(pixels.astype(float), ((3, 3), (3, 3), (0, 0)), "edge")

        def mean(offsets, weight):
            moved = [np.roll(padded, (-dy, -dx), (0, 1)) for dy, dx in offsets]
            weights = [weight(other - padded, dy, dx)[..., None] for other, (dy, dx) in zip(moved, offsets)]
            return (sum(w * other for w, other in zip(weights, moved)) / sum(weights))[3:-3, 3:-3]

        square = [(dy, dx) for dy in range(-2, 3) for dx in range(-2, 3)]
        disk = [(dy, dx) for dy, dx in square if dy * dy + dx * dx <= 4]
        want = mean(disk, lambda d, dy, dx: np.exp(-(dy * dy + dx * dx) / 2 - abs(d).sum(2) ** 2 / (2 * 0.4**2)))
        self.same(self.filtered("-f", "bilateral:1:0.4"), want, 1e-5)
        want = mean(square, lambda d, *_: np.exp(-ndimage.uniform_filter((d * d).mean(2), 3) / 0.1**2))
        self.same(self.filtered("-f", "nlmeans:0.1:3:5"), want, 1e-5)

    def test_alpha_after_many_bands(self):
        pixels = np.full((6, 8, 6), 200, "u1")
        pixels[:, 4:] = (9, 9, 9, 9, 9, 0)
        save_tiff("in.tif", pixels, photometric="rgb", planarconfig="contig", extrasamples=[0, 0, 2], metadata=None)
        got = self.filtered("-f", "gaussian:1")
        self.assertTrue((got[got[..., 5] > 0][:, :5] == 200).all())
        with tifffile.TiffFile("out.tif") as file:
            self.assertEqual(file.pages[0].extrasamples, (0, 0, 2))
        self.same(self.filtered("-f", "gray"), pixels[..., 2:])
        self.tool("-f", "copy", "in.tif", "-o", "out.png", says="bands 4 to 5 are left out")
        self.same(self.filtered("-f", "copy", source="out.png"), pixels[..., [0, 1, 2, 5]])

    def test_expressions_pick_and_make_bands(self):
        pixels = noise((5, 70, 8))
        save_tiff("in.tif", pixels, planarconfig="contig", metadata=None)
        self.same(self.filtered("-e", "c7, c1, c2, c0, c0, c5"), pixels[..., [7, 1, 2, 0, 0, 5]])


unittest.main()
