"""--type, and files of one bit."""

import os
import unittest

from support import Case, need, noise, np, save_tiff, tifffile

Image = need("PIL.Image")
TYPES = {"u8": "u1", "u16": "u2", "i16": "i2", "u32": "u4", "i32": "i4", "f16": "f2", "f32": "f4", "f64": "f8"}


class Types(Case):
    def test_values_are_stored_as_they_are(self):
        pixels = noise((7, 9), "u1")
        save_tiff("in.tif", pixels)
        for name, dtype in TYPES.items():
            for compression in ("none", "fast"):
                self.tool("-f", "copy", "in.tif", "-o", "typed.tif", "--type", name, "--compression", compression)
                got = self.filtered("-f", "copy", "--type", "same", "--compression", "none", source="typed.tif")
                self.assertEqual(got.dtype, dtype)
                self.same(got, pixels)

    def test_clamping_and_rounding_are_counted(self):
        save_tiff("in.tif", np.array([[[-3, 0.5, 1.4, 7e4, np.nan]]] * 2, "f4"))
        got = self.filtered("-f", "copy", "--type", "u16", says=r"(?s)rounded to u16 \(4 samples.*clamped \(6 samples")
        self.same(got, np.array([[[0, 1, 1, 65535, 0]]] * 2))
        self.tool("-f", "copy", "--type", "u16", "in.tif", "--in-place", code=1, says="would lose data")
        self.tool(
            "-f", "copy", "--type", "i16", "in.tif", "--page", "1", "-o", "out.png", code=1, says="PNG holds no i16"
        )

    def test_halves_round_as_numpy_does(self):
        halves = np.arange(0x7C00, dtype="u2").view("f2").astype("f4")
        values = np.concatenate(
            [halves, -(halves[1:] + halves[:-1]) / 2, halves[:-1] * np.float32(1.0003), [np.inf]]
        ).astype("f4")
        save_tiff("in.tif", values[None])
        self.same(self.filtered("-f", "copy", "--type", "f16", says="rounded"), values.astype("f2")[None])

    def test_wide_numbers_keep_every_bit(self):
        for dtype in ("u4", "i4", "f8", "i8"):
            pixels = np.random.default_rng(1).integers(0, 256, (9, 11, 2, int(dtype[1])), "u1").view(dtype)[..., 0]
            for options in ({"planarconfig": "contig"}, {"planarconfig": "separate", "byteorder": ">"}):
                save_tiff(
                    "in.tif", np.moveaxis(pixels, 2, 0) if "byteorder" in options else pixels, metadata=None, **options
                )
                self.assertEqual(self.filtered("-f", "crop:5x4+3+2").tobytes(), pixels[2:6, 3:8].tobytes())
        save_tiff("in.tif", np.array([[2**30 + 1, 2**30, 5]], "u4"))
        self.same(self.filtered("-f", "copy", "--type", "f64"), np.array([[2**30 + 1, 2**30, 5]]))
        self.filtered("-f", "median", "--type", "f32", says=r"rounded to f32.*\(1 sample\)")

    def test_same_keeps_a_depth(self):
        with open("in.pgm", "wb") as file:
            file.write(b"P5 3 1 4095\n" + np.array([0, 1000, 4095], ">u2").tobytes())
        self.tool("-f", "median:1", "--type", "same", "in.pgm", "-o", "out.pgm")
        with open("out.pgm", "rb") as file:
            self.assertEqual(file.read(), b"P5\n3 1\n4095\n" + np.array([0, 1000, 4095], ">u2").tobytes())


class Scans(Case):
    def setUp(self):
        super().setUp()
        self.page = np.kron(noise((30, 21), "u1") > 60, np.ones((7, 5), bool))
        self.page[3, 3] = not self.page[3, 4]

    def test_one_bit_stays_one_bit(self):
        for name, options in (("a.png", {}), ("a.pbm", {}), ("a.tif", {"compression": "group4"}), ("b.tif", {})):
            Image.fromarray(self.page).save(name, **options)
            for words in (("-f", "copy"), ("-e", "v"), ("-k", "0 1 0")):
                self.tool(*words, name, "-o", "out/")
                with Image.open("out/" + name) as got:
                    self.assertEqual((got.mode, got.info.get("compression", "group4")), ("1", "group4"))
                    self.same(np.array(got), self.page)
                self.assertLess(os.path.getsize("out/" + name), 1.2 * os.path.getsize(name) + 100)

    def test_greys_are_kept_unless_bit_is_asked_for(self):
        Image.fromarray(self.page).save("in.tif", compression="group4")
        self.assertEqual(self.filtered("-f", "box").dtype, "u1")
        self.tool(
            "-f", "box", "--type", "bit", "in.tif", "-o", "box.tif", says=r"greys become black or white \(\d+ samples"
        )
        self.tool("-f", "median", "in.tif", "-o", "median.tif")
        with Image.open("box.tif") as box, Image.open("median.tif") as median:
            self.same(np.array(box), np.array(median))

    def test_black_and_white_becomes_a_fax(self):
        save_tiff("in.tif", np.stack([self.page * np.uint16(900)] * 2))
        self.tool("-f", "otsu", "--type", "bit", "in.tif", "-o", "out.tif")
        with tifffile.TiffFile("out.tif") as file, Image.open("out.tif") as got:
            self.assertEqual([(page.compression, page.photometric) for page in file.pages], [(4, 0)] * 2)
            self.same(np.array(got), self.page)


unittest.main()
