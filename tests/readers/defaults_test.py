"""With default settings, measured numbers stay true."""

import json
import unittest

from support import Case, need, nodata_of, noise, np, save_map, save_packed, save_tiff, tifffile

Image = need("PIL.Image")


def grain(sigma, shape):
    return np.random.default_rng(7).normal(0, sigma, shape)


def squares(dark, bright, side=60):
    y, x = np.mgrid[:side, :side]
    return np.where((y % 20 > 9) & (x % 20 > 9), bright, dark).astype(float)


def save_stack(pixels, axes, name="in.tif"):
    tifffile.imwrite(name, pixels, imagej=True, metadata={"axes": axes})


class FromTheImage(Case):
    def test_every_filter_is_explained_for_a_file(self):
        save_tiff("in.tif", noise((150, 250)))
        required = {"crop": ":9x9", "resize": ":50%", "levels": ":0.1:0.9", "pad": ":3", "rotate": ":7"}
        required |= {"warp": ":2,1,30,4,33,20,0,25", "overlay": ":in.tif", "sieve": ":9"}
        for line in self.tool("filters", "--json").splitlines():
            name = json.loads(line)["name"]
            self.assertIn("step 1", self.tool("explain", "-f", name + required.get(name, ""), "in.tif"))

    def test_an_expression_on_the_channels_of_a_hyperstack_is_explained(self):
        save_stack(noise((2, 9, 9)), "CYX")
        self.assertIn("one channel", self.tool("explain", "-e", "median(v) - image_mean(c0)", "in.tif"))

    def test_each_band_has_its_own_noise_and_range(self):
        clean = np.dstack([squares(5000, 20000), squares(100, 400)])
        save_tiff("in.tif", (clean + grain(1, clean.shape) * [300, 10]).astype("u2"), planarconfig="contig")
        self.assertTrue(((self.filtered("-f", "guided:5") - clean).std((0, 1)) < [210, 7]).all())
        self.same(self.filtered("-f", "threshold") > 0, clean > [5000, 100])
        self.assertTrue(self.filtered("-f", "canny").any((0, 1)).all())

    def test_a_lone_star_is_no_hot_pixel_in_an_empty_sky(self):
        sky = 1000 + grain(10, (256, 256))
        sky[9:11, 9:11] += 5000
        save_tiff("in.tif", sky.astype("u2"))
        self.same(self.filtered("-f", "threshold") > 0, sky > 2000)
        cells = squares(200, 1400, 256) + grain(10, (256, 256))
        cells[3, 3] = 60000
        save_tiff("in.tif", cells.astype("u2"))
        self.same(self.filtered("-f", "threshold") > 0, cells > 800)

    def test_canny_finds_the_same_edges_at_any_scale(self):
        found = []
        for exponent in (0, -70, 70):
            save_tiff("in.tif", np.ldexp(squares(1, 5), exponent).astype("f4"))
            found.append(self.filtered("-f", "canny"))
            self.same(found[-1], found[0])
        self.assertTrue(found[0].any())

    def test_denoisers_follow_the_noise_at_any_scale(self):
        for dtype, dark, bright, sigma in (
            ("u2", 300, 900, 15),
            ("i2", -900, 600, 40),
            ("f4", 1e-5, 9e-5, 2e-6),
            ("f4", 1e-17, 9e-17, 2e-18),
            ("f4", 1e20, 9e20, 2e19),
        ):
            clean = squares(dark, bright)
            save_tiff("in.tif", (clean + grain(sigma, clean.shape)).astype(dtype))
            for name in ("nlmeans:patch=3:search=7", "bilateral", "guided:5"):
                self.assertLess((self.filtered("-f", name) - clean).std(), 0.7 * sigma, (dtype, name))

    def test_padding_is_not_taken_for_a_clean_image(self):
        pixels = np.full((80, 80), 1000.0)
        pixels[:30] += grain(20, (30, 80))
        save_tiff("in.tif", pixels.astype("u2"))
        self.assertLess(self.filtered("-f", "bilateral")[:28].std(), 10)

    def test_outliers_takes_hot_pixels_and_nothing_else(self):
        pixels = (2000 + grain(10, (40, 40))).astype("u2")
        pixels[5::10, 5::10] += 200
        save_tiff("in.tif", pixels)
        self.same(self.filtered("-f", "outliers") != pixels, pixels > 2100)

    def test_thresholds_and_edges_follow_the_range(self):
        for dtype, dark, bright in (("u2", 100, 700), ("i2", -1000, -200), ("f4", 3000, 3001)):
            save_tiff("in.tif", squares(dark, bright).astype(dtype))
            self.same(self.filtered("-f", "threshold") > 0, squares(0, 1) > 0)
            edges = self.filtered("-f", "canny") > 0
            save_tiff("in.tif", squares(0, 255).astype("u1"))
            self.assertAlmostEqual(edges.mean(), (self.filtered("-f", "canny") > 0).mean(), delta=0.02)
        save_tiff("in.tif", squares(10, 30).astype("u1"))
        self.assertFalse(self.filtered("-f", "threshold").any())
        self.same(self.filtered("-f", "threshold:auto") > 0, squares(0, 1) > 0)
        self.assertIn("= 20 < in1", self.tool("explain", "-f", "threshold:auto", "in.tif"))

    def test_clahe_and_sauvola_give_the_picture_of_8_bits(self):
        page = (squares(60, 150) + grain(9, (60, 60))).astype("u1")
        for name in ("clahe:2", "sauvola"):
            save_tiff("in.tif", page)
            want = self.filtered("-f", name) / 255
            for factor in (257, 16):
                save_tiff("in.tif", page.astype("u2") * factor)
                got = self.filtered("-f", name)
                self.assertLess(np.abs(got / (65535 if name == "sauvola" else 255 * factor) - want).mean(), 0.01)

    def test_a_volume_has_one_level(self):
        truth = np.stack([squares(0, z == 1) for z in range(3)]) > 0
        save_stack((100 + 800 * truth + grain(10, truth.shape)).astype("u2"), "ZYX")
        for name in ("otsu", "threshold"):
            self.same(self.filtered("-f", name) > 0, truth)
        self.assertLess(self.filtered("-f", "normalize")[0].max(), 15000)
        self.assertEqual(self.filtered("-f", "normalize:slice")[0].max(), 65535)
        self.assertGreater((self.filtered("-f", "otsu:slice")[0] > 0).mean(), 0.3)

    def test_every_backend_and_memory_limit_and_a_pipe_agree(self):
        pixels = (500 + grain(30, (300, 200))).astype("u2")
        Image.fromarray(pixels.astype("i4")).save("in.pgm")
        want = self.filtered("-f", "guided", "-b", "scalar", source="in.pgm")
        self.same(self.filtered("-f", "guided", "-j", "2", "--memory", "4M", source="in.pgm"), want)
        self.shell("cat in.pgm | imgfilt -f guided - -o out.tif")
        self.same(tifffile.imread("out.tif"), want)

    def test_a_level_above_1_is_in_the_images_units(self):
        pixels = noise((20, 20), high=2000)
        save_tiff("in.tif", pixels)
        for words in (("-f", "threshold:900"), ("-e", "threshold(v * 1, 900)"), ("-f", "threshold:0.01374")):
            self.same(self.filtered(*words) > 0, pixels > 900)

    def test_colour_under_alpha_0_enters_no_statistic(self):
        pixels = noise((24, 24, 4), "u1", 50, 150)
        pixels[..., 3] = 255
        Image.fromarray(pixels[:, :16]).save("part.png")
        pixels[:, 16:] = (255, 0, 255, 0)
        Image.fromarray(pixels).save("in.png")
        for words in (
            ("-f", "otsu"),
            ("-f", "stretch"),
            ("-f", "normalize"),
            ("-e", "v - image_min(v) + image_mean(v)"),
        ):
            self.same(self.filtered(*words, source="in.png")[:, :16], self.filtered(*words, source="part.png"))
        for name in ("flatten:3", "sauvola:9", "clahe:2"):
            Image.fromarray(np.where(pixels[..., 3:] > 0, pixels, 0)).save("part.png")
            self.same(
                self.filtered("-f", name, source="in.png")[:, :16], self.filtered("-f", name, source="part.png")[:, :16]
            )

    def test_colour_under_alpha_0_enters_no_window(self):
        pixels = noise((40, 200, 4), "u1", 50, 150)
        pixels[10:25, 150:, 3] = pixels[30, 20, 3] = 0
        visible = pixels[..., 3] > 0
        for name, hidden in (("in.png", 0), ("other.png", 255)):
            pixels[~visible, :3] = hidden
            Image.fromarray(pixels).save(name)
        for name in "median outliers open tophat stddev sobel scharr:x emboss dog log deconvolve canny canny:0".split():
            words = ("-f", name, "--range", "abs")
            got = self.filtered(*words, source="in.png")
            self.same(got[visible], self.filtered(*words, source="other.png")[visible])
            self.same(got, self.filtered(*words, "-b", "scalar", source="in.png"))
        self.assertGreaterEqual(self.filtered("-f", "erode:5", source="in.png")[visible].min(), 50)


class Arithmetic(Case):
    def setUp(self):
        super().setUp()
        self.pixels, self.other = noise((2, 9, 12), low=500, high=4000)
        save_stack(self.pixels, "YX")
        save_tiff("other.tif", self.other)

    def formula(self, text, *words):
        return self.filtered(*words, "-e", text, "--with", "w=other.tif")

    def test_a_ratio_is_stored_in_floats_or_refused(self):
        v, w = self.pixels.astype(float), self.other.astype(float)
        for words in ((), ("-f", "f32"), ("--type", "f32")):
            self.same(self.formula("(v - w) / (v + w)", *words), (v - w) / (v + w), 1e-6)
        self.same(self.formula("-log(v / w)"), -np.log(v / w), 1e-6)
        self.same(self.formula("1000 * v / w"), 1000 * v / w, 0.01)
        self.tool("-e", "v / w", "--with", "w=other.tif", "in.tif", "-o", "out.png", code=1, says="holds no floats")

    def test_a_difference_of_measurements_keeps_its_sign(self):
        difference = self.pixels.astype(int) - self.other
        self.same(self.formula("v - w"), difference)
        self.same(self.formula("v - w", "--type", "same"), difference.clip(0))
        self.same(self.formula("v - w", "--range", "clip"), difference.clip(0))
        for name in ("log", "dog", "laplacian", "sobel:x"):
            self.assertLess(self.filtered("-f", name).min(), -100)
        got = self.filtered("-e", "v - w", "--with", "w=other.tif", "-f", "threshold:100")
        self.same(got, np.where(difference > 100, 65535, 0).astype("u2"))

    def test_a_float_type_computes_in_floats_in_the_images_units(self):
        padded = np.pad(self.pixels, ((0, 0), (1, 1)), "edge").astype(float)
        mean = (padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]) / 3
        self.same(self.filtered("-f", "box:3x1", "--type", "f32"), mean, 1e-3)
        self.same(self.filtered("-f", "box:3x1", "-f", "invert", "--type", "f32"), 65535 - mean, 0.02)
        self.same(self.filtered("-e", "white - v * 30", "--type", "i32"), 65535 - 30 * self.pixels.astype(int))

    def test_unscale(self):
        items = '<Item sample="0" role="scale">0.01</Item><Item sample="0" role="offset">-5</Item>'
        tags = [(42112, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>"), (42113, "s", 0, "0")]
        self.pixels[0, 0] = 0
        for name, pixels in (("in.tif", self.pixels), ("other.tif", self.other)):
            tifffile.imwrite(name, pixels, extratags=tags)
        self.tool("-e", "v / w", "--with", "w=other.tif", "in.tif", "-o", "out.tif", code=1, says="unscale")
        got = self.formula("v - w", "-f", "unscale")
        self.same(got[1:], (self.pixels.astype(int) - self.other)[1:] * 0.01, 1e-4)
        self.assertTrue(np.isnan(got[0, 0]) and np.isnan(float(nodata_of("out.tif"))))
        self.same(self.filtered("-f", "unscale")[1:], self.pixels[1:] * 0.01 - 5, 1e-4)


class StoredNumbers(Case):
    def test_picking_keeps_the_type(self):
        for dtype in ("i1", "i2", "u4", "i4", "f2"):
            save_tiff("in.tif", noise((8, 8), "u1", 1, 100).astype(dtype))
            for name in ("copy", "median", "dilate", "resize:50%:nearest"):
                self.assertEqual(self.filtered("-f", name).dtype, dtype)

    def test_twelve_bits_are_scaled_only_for_viewing(self):
        counts = noise((6, 8), high=4095)
        save_packed("in.tif", counts, 12)
        self.tool("-f", "copy", "--strip", "in.tif", "-o", "out.npy")
        self.same(np.load("out.npy"), counts)
        self.same(self.filtered("-f", "invert"), 4095 - counts)
        self.same(self.filtered("-f", "threshold:0.5") > 0, counts > 2047)
        self.same(self.filtered("-f", "u16"), counts * (65535 / 4095), 0.5)
        self.tool("-f", "copy", "--strip", "in.tif", "-o", "out.png")
        self.same(np.array(Image.open("out.png")), counts * (65535 / 4095), 0.5)

    def test_a_declared_white_is_white_after_any_filter(self):
        counts = noise((8, 8), low=200, high=3000)
        save_packed("packed.tif", counts, 12)
        tifffile.imwrite("in.ome.tif", counts)
        text = tifffile.tiffcomment("in.ome.tif").replace('Type="uint16"', 'Type="uint16" SignificantBits="12"')
        tifffile.tiffcomment("in.ome.tif", text)
        light = counts / 4095
        chains = {"-f gamma:2": light**0.5, "-f invert": 1 - light, "-e v/2": light / 2, "-e white-v": 1 - light}
        for source in ("packed.tif", "in.ome.tif"):
            for words, want in chains.items():
                self.tool(*words.split(), "--strip", source, "-o", "out.png")
                self.same(np.array(Image.open("out.png")) / 65535, want, 0.001)
            self.tool("-f", "clahe:1", "--strip", source, "-o", "out.png")
            self.assertGreater(np.array(Image.open("out.png")).max(), 45000)
            got = self.filtered("-f", "u8", "-e", "v - w", "--with", f"w={source}", "--strip", source=source)
            self.assertFalse(got.any())

    def test_measured_results_keep_their_sign_and_their_fractions(self):
        save_map("in.tif", np.full((4, 4), 1000, "u2"))
        for formula, want in {
            "v - 1010": -10,
            "v / 10000": 0.1,
            "1 / v": 0.001,
            "sqrt(v)": 1000**0.5,
            "100 * v / (v + 600)": 62.5,
        }.items():
            self.assertAlmostEqual(self.filtered("-e", formula)[0, 0], want, 5)
        for formula in ("(v + v[1,0]) / 2", "2 * v - gaussian(v)", "floor(v / 100)", "v > 5 ? white : 0"):
            self.assertEqual(self.filtered("-e", formula).dtype, "u2")

    def test_a_mask_has_true_zeros_beside_a_nodata_of_0(self):
        pixels = squares(200, 900).astype("u2")
        pixels[0, 0] = 0
        save_map("in.tif", pixels, 0)
        for chain, white in (("threshold:600", 65535), ("otsu", 65535), ("otsu u8", 255), ("f32 otsu u8", 255)):
            got = self.filtered(*(word for name in chain.split() for word in ("-f", name)))
            self.same(got, np.where(pixels == 0, (white + 1) // 2, white * (pixels > 600)))
            self.assertEqual(nodata_of("out.tif"), (white + 1) // 2)
        self.same(self.filtered("-e", "v * (v > 600)"), pixels * (pixels > 600))
        self.same(self.filtered("-e", "v - v[0,0]"), np.where(pixels == 0, np.nan, 0))
        save_packed("in.tif", np.where(pixels == 0, 4095, pixels), 12, lambda name, rows: save_map(name, rows, 4095))
        self.same(self.filtered("-f", "otsu"), np.where(pixels == 0, 2048, 4095 * (pixels > 600)))

    def test_hillshade_knows_the_scale_and_the_unit_of_heights(self):
        rise = np.tile(np.arange(8) * 6.0, (8, 1))
        metres, feet = ((1024, 1), (3076, 9001)), ((1024, 1), (3076, 9002))
        for heights, options in (
            ((100 * rise).astype("u2"), {"scale": 0.01, "cell": 30}),
            (rise / 0.3048, {"unit": "ft", "cell": 30, "keys": metres}),
            (rise / 0.3048, {"cell": 30, "keys": ((1024, 1), (3072, 32618), (4096, 6360))}),
            (rise, {"unit": "m", "cell": 30 / 0.3048, "keys": feet}),
        ):
            save_map("in.tif", heights, **options)
            self.tool("-f", "hillshade", "in.tif", "-o", "out.tif", "-q")
            self.assertEqual(tifffile.imread("out.tif")[4, 4], 202, options)
        save_map("in.tif", (100 * rise + 900).astype("u2"), scale=0.01, offset=-50, cell=30)
        self.tool("-e", "v - 100", "-f", "hillshade", "in.tif", "-o", "out.tif", "-q")
        self.assertEqual(tifffile.imread("out.tif")[4, 4], 202)

    def test_counts_in_floats_are_not_shown_as_white(self):
        save_tiff("in.tif", squares(20, 900).astype("f4"))
        self.tool("-f", "median", "in.tif", "-o", "out.png", code=1, says="stretch")
        self.tool("-f", "u8", "in.tif", "-o", "out.png", code=1, says="stretch")
        self.tool("-f", "stretch", "-f", "u8", "in.tif", "-o", "out.png")
        save_map("in.tif", squares(1e-17, 8e-17).astype("f4"))
        self.tool("-f", "median", "in.tif", "-o", "out.png", code=1, says="so small.*stretch")

    def test_classes_are_picked(self):
        save_tiff("in.tif", squares(3, 200).astype("u1"))
        self.same(np.unique(self.filtered("-f", "resize:37%", "--indexed")), np.array([3, 200], "u1"))


unittest.main()
