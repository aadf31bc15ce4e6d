"""Images that are combined, as slices or in an expression, must mean the same, and flags only follow them."""

import os
import unittest

from support import Case, need, nodata_of, noise, np, save_map, save_packed, save_tiff, tifffile

fits = need("astropy.io.fits")
Image = need("PIL.Image")


class Stacks(Case):
    def setUp(self):
        super().setUp()
        os.mkdir("s")

    def refuses(self, cause, *words):
        self.tool("--stack", "-f", "project:mean", *words, "s/", "-o", "out.tif", code=1, says=f"s1.*{cause}")

    def test_slices_agree_on_voids_scale_and_place(self):
        flat = np.full((4, 6), 500, "i2")
        save_map("s/s0.tif", flat)
        save_map("s/s1.tif", flat, scale=0.5)
        self.refuses("scale.*unscale")
        save_map("s/s1.tif", flat, west=1000)
        self.refuses("corner")
        save_map("s/s1.tif", np.where(np.eye(4, 6), -9, flat).astype("i2"), nodata=-9)
        self.refuses("nodata")
        self.same(self.filtered("--stack", "-f", "project:mean", "--nodata", "-9", source="s/"), flat)

    def test_nan_is_a_void_although_the_first_slice_has_none(self):
        flat = np.full((4, 6), 500, "f4")
        save_map("s/s0.tif", flat)
        save_map("s/s1.tif", np.where(np.eye(4, 6), np.nan, flat).astype("f4"))
        self.same(self.filtered("--stack", "-f", "project:mean", source="s/"), flat)

    def test_each_fits_frame_keeps_its_own_zero(self):
        for z in range(3):
            unit = fits.PrimaryHDU(np.zeros((4, 6), "i2"))
            unit.header["BZERO"] = 1000.5 * (z + 1)
            unit.writeto(f"s/s{z}.fits")
        self.tool("--stack", "-f", "copy", "s/", "-o", "out.fits")
        self.same(fits.getdata("out.fits")[:, 0, 0], np.array([1000.5, 2001, 3001.5]))
        fits.setval("s/s1.fits", "ROWORDER", value="TOP-DOWN", do_not_scale_image_data=True)
        self.refuses("order of its rows")


class Flags(Case):
    def save(self, dtype, top):
        self.flags = np.stack([np.full((4, 6), bit, dtype) for bit in (1, top, 2)])
        planes = {"SCI": noise((3, 4, 6), "f4", 900, 1000), "ERR": np.ones((3, 4, 6), "f4"), "DQ": self.flags}
        units = [fits.ImageHDU(data, name=name) for name, data in planes.items()]
        fits.HDUList([fits.PrimaryHDU(), *units]).writeto("in.fits", overwrite=True)
        return planes["SCI"]

    def flags_after(self, *words):
        self.tool(*words, "in.fits", "-o", "out.fits")
        return fits.getdata("out.fits", "DQ")

    def test_they_keep_every_bit(self):
        for dtype, top in (("u1", 128), ("i2", -32768), ("u4", 2**31)):
            self.save(dtype, top)
            self.same(self.flags_after("-f", "project:mean").squeeze(), np.bitwise_or.reduce(self.flags))
            self.same(self.flags_after("-f", "gaussian", "-f", "resize:50%", "--type", "f32"), self.flags[:, :2, :3])

    def test_they_are_not_trimmed_apart_from_their_image(self):
        self.save("u1", 128)
        for name in ("trim", "deskew"):
            self.tool("-f", name, "in.fits", "-o", "out.fits", code=1, says="each be turned or cropped")

    def test_flags_and_errors_enter_no_statistic(self):
        science = self.save("i2", 16384)
        self.assertEqual(self.report("max", "in.fits")["max"], science.max())
        self.assertEqual(self.report("stats", "in.fits")["channels"][0]["min"], science.min())
        self.assertEqual(self.report("max", "in.fits", "--page", "8")["max"], 16384)
        self.tool("-f", "normalize:batch", "in.fits", "-o", "out.fits")
        self.assertAlmostEqual(fits.getdata("out.fits", "SCI").max(), 1, 5)


class SecondImages(Case):
    def test_a_conversion_takes_each_white_to_the_same(self):
        save_packed("in.tif", np.full((4, 8), 3000), 12)
        save_packed("red.tif", np.full((4, 8), 1000), 12)
        for conversion in ("f32", "u16", "u8"):
            got = self.filtered("-f", conversion, "-e", "(v - red) / (v + red)", "--with", "red=red.tif")
            self.same(got, np.full((4, 8), 0.5), 0.01)

    def test_counts_are_converted_as_the_input_is(self):
        counts = noise((4, 8), low=200, high=3000)
        save_packed("packed.tif", counts, 12)
        save_tiff("words.tif", counts)
        save_tiff("floats.tif", counts.astype("f4"))
        save_tiff("fractions.tif", (counts / 65535).astype("f4"))
        for source, other in (("packed", "words"), ("words", "floats"), ("words", "fractions")):
            got = self.filtered("-f", "f32", "-e", "v / w", "--with", f"w={other}.tif", source=f"{source}.tif")
            self.same(got, np.ones((4, 8)), 1e-5)

    def test_a_second_map_with_a_palette_gives_its_classes(self):
        classes = noise((4, 8), "u1", 0, 5)
        save_map("w.tif", classes, photometric="palette", colormap=noise((3, 256), high=65535))
        save_map("in.tif", np.full((4, 8), 9, "u1"))
        words = ("-e", "w == 3 ? v : 0", "--with", "w=w.tif")
        self.tool(*words, "in.tif", "-o", "out.tif", code=1, says="--indexed")
        self.same(self.filtered(*words, "--indexed"), 9 * (classes == 3))

    def test_linear_light_is_made_of_both(self):
        Image.fromarray(noise((4, 8, 3), "u1")).save("in.png")
        got = self.filtered("-f", "linear", "-e", "v - same", "--with", "same=in.png", source="in.png")
        self.same(got, np.zeros((4, 8, 3)))

    def test_a_picture_in_another_colour_space_is_converted_or_refused(self):
        Image.fromarray(noise((4, 8, 3), "u1")).save("plain.png")
        self.tool("-f", "linear", "plain.png", "-o", "light.tif")
        self.tool("-f", "linear", "-f", "u16", "plain.png", "-o", "light.png")
        self.tool("-f", "u16", "plain.png", "-o", "deep.png")
        words = ("-e", "abs(v - w)", "--with", "w=light.png")
        self.assertLess(self.filtered(*words, source="deep.png").max(), 64)
        self.tool(*words, "light.tif", "-o", "out.tif")
        adobe = need("PIL.PngImagePlugin").PngInfo()
        adobe.add(b"gAMA", (70000).to_bytes(4, "big"))
        Image.open("plain.png").save("other.png", pnginfo=adobe)
        self.tool(*words, "other.png", "-o", "out.tif", code=1, says="to-srgb")

    def test_numbers_of_different_scales_are_not_combined(self):
        save_map("in.tif", np.full((4, 8), 100, "u2"), scale=0.1)
        save_map("w.tif", np.full((4, 8), 300, "u2"), scale=0.01)
        for formula in ("v - w", "v / w", "max(v, w)", "v > w"):
            self.tool("-e", formula, "--with", "w=w.tif", "in.tif", "-o", "out.tif", code=1, says="unscale")
        self.same(self.filtered("-f", "unscale", "-e", "v - w", "--with", "w=w.tif"), np.full((4, 8), 7), 1e-5)
        self.same(self.filtered("-e", "w > 200 ? v : 0", "--with", "w=w.tif"), np.full((4, 8), 100))

    def test_two_second_maps_lie_on_one_grid(self):
        save_tiff("in.tif", noise((4, 8)))
        save_map("p.tif", noise((4, 8)))
        save_map("q.tif", noise((4, 8)), west=9000)
        words = ("-e", "p - q", "--with", "p=p.tif", "--with", "q=q.tif")
        self.tool(*words, "in.tif", "-o", "out.tif", code=1, says="corner")

    def test_nan_in_a_second_map_is_a_void(self):
        holed = np.where(np.eye(4, 8), np.nan, 1).astype("f4")
        save_map("w.tif", holed)
        save_map("in.tif", np.ones((4, 8), "u2"))
        self.tool("-e", "v + w", "--with", "w=w.tif", "in.tif", "-o", "out.tif", code=1, says="--nodata")
        save_map("in.tif", np.ones((4, 8), "f4"))
        self.same(self.filtered("-e", "v + gaussian(w)", "--with", "w=w.tif"), holed + 1)
        self.assertTrue(np.isnan(nodata_of("out.tif")))

    def test_named_channels_are_bands(self):
        np.save("in.npy", np.stack([np.full((6, 8), level, "u2") for level in (1000, 3000)]))
        self.tool("-e", "c0 - c1", "--axes", "CYX", "in.npy", "-o", "out.tif")
        self.same(tifffile.imread("out.tif").squeeze(), np.full((6, 8), -2000))


unittest.main()
