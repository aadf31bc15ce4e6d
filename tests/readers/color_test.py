"""to-srgb, against Little CMS as Pillow calls it and against the formulas."""

import io
import struct
import unittest
from pathlib import Path

from support import Case, need, noise, np, scene, tifffile

Image = need("PIL.Image")
ImageCms = need("PIL.ImageCms")
PngImagePlugin = need("PIL.PngImagePlugin")
WHITE = (0.9642, 1, 0.8249)
# The colours of red, green and blue, as XYZ under D50.
SRGB = np.array([[0.43607, 0.22249, 0.01392], [0.38515, 0.71687, 0.09708], [0.14307, 0.06061, 0.7141]])
ADOBE = np.array([[0.60974, 0.31111, 0.01947], [0.20528, 0.62567, 0.06087], [0.14919, 0.06322, 0.74457]])
GAMMA = 563 / 256


def fixed(*numbers):
    return b"".join(struct.pack(">i", round(65536 * number)) for number in numbers)


def profile(kind, space, connection, tags):
    tags = {b"wtpt": b"XYZ \0\0\0\0" + fixed(*WHITE), **tags}
    table, data = struct.pack(">I", len(tags)), b""
    for name, value in tags.items():
        table += name + struct.pack(">II", 132 + 12 * len(tags) + len(data), len(value))
        data += value + bytes(-len(value) % 4)
    header = struct.pack(">I4xI", 128 + len(table + data), 0x02100000) + kind + space + connection
    return (header + bytes(12) + b"acsp" + bytes(28) + fixed(*WHITE)).ljust(128, b"\0") + table + data


CURVE = b"curv" + struct.pack(">4xIH", 1, 563)
COLORANTS = {name + b"XYZ": b"XYZ \0\0\0\0" + fixed(*xyz) for name, xyz in zip((b"r", b"g", b"b"), ADOBE)}
ADOBE_RGB = profile(b"mntr", b"RGB ", b"XYZ ", {**COLORANTS, b"rTRC": CURVE, b"gTRC": CURVE, b"bTRC": CURVE})
GRAY = profile(b"mntr", b"GRAY", b"XYZ ", {b"kTRC": CURVE})
INKS = np.indices((2, 2, 2, 2)).reshape(4, 16).T @ [[-35, -30, -40], [-40, 60, 0], [-8, -5, 70], [-150, 0, 0]] + [
    255,
    128,
    128,
]
RAMP = bytes(range(256))
TABLE = (
    b"mft1"
    + struct.pack(">4x3Bx", 4, 3, 2)
    + fixed(*np.eye(3).flat)
    + 4 * RAMP
    + INKS.astype("u1").tobytes()
    + 3 * RAMP
)
PRESS = profile(b"prtr", b"CMYK", b"Lab ", {b"A2B0": TABLE})


def encoded(light):
    light = np.clip(light, 0, 1)
    return np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def from_adobe(values):
    return encoded(values**GAMMA @ ADOBE @ np.linalg.inv(SRGB))


def by_pillow(image, icc):
    return np.array(ImageCms.profileToProfile(image, io.BytesIO(icc), ImageCms.createProfile("sRGB"), outputMode="RGB"))


class ToSrgb(Case):
    def test_8_bits_are_those_of_little_cms_and_the_profile_goes(self):
        pixels = noise((90, 700, 4), "u1")
        Image.fromarray(pixels).save("in.png", icc_profile=ADOBE_RGB)
        got = self.filtered("-f", "to-srgb", "-f", "to-srgb", source="in.png")
        self.same(got[..., :3], by_pillow(Image.fromarray(pixels[..., :3]), ADOBE_RGB))
        self.same(got[..., 3], pixels[..., 3])
        with Image.open("out.tif") as out:
            self.assertNotIn("icc_profile", out.info)

    def test_deep_samples_follow_the_formula(self):
        for dtype, white in (("u2", 65535), ("f4", 1)):
            for icc, channels, formula in ((ADOBE_RGB, 3, from_adobe), (GRAY, 1, lambda v: encoded(v**GAMMA))):
                pixels = (scene(channels=channels, dtype="f4") * 0.4 + 0.3) * white
                tifffile.imwrite(
                    "in.tif",
                    pixels.astype(dtype),
                    extratags=[(34675, 7, len(icc), icc)],
                    photometric="rgb" if channels == 3 else None,
                )
                self.same(self.filtered("-f", "to-srgb") / white, formula(pixels / white), 0.001)

    def test_it_stands_anywhere_in_a_chain(self):
        Image.fromarray(scene(200, 300)).save("in.png", icc_profile=ADOBE_RGB)
        chain = ("resize:50%", "normalize", "to-srgb", "crop:40x30+9+50", "stretch", "box:3:border=wrap")
        whole = self.filtered(*(word for name in chain for word in ("-f", name)), source="in.png")
        for name in chain:
            self.tool("-f", name, "in.png", "--in-place")
        self.same(whole, np.array(Image.open("in.png")))

    def test_cmyk_takes_its_profile_when_asked_or_forced(self):
        image = Image.fromarray(noise((20, 30, 4), "u1"), "CMYK")
        image.save("in.tif", icc_profile=PRESS)
        self.same(self.filtered("-f", "to-srgb"), by_pillow(image, PRESS))
        self.same(self.filtered("-f", "f32", "-f", "to-srgb").clip(0, 1) * 255, by_pillow(image, PRESS), 8)
        self.tool("-f", "copy", "in.tif", "-o", "out.png", says="^[^\n]*by its profile\n$")
        self.same(np.array(Image.open("out.png")), by_pillow(image, PRESS))
        image.save("in.tif")
        self.same(self.filtered("-f", "to-srgb", says="only a guess") * 1.0, np.array(image.convert("RGB")), 60)

    def test_cmyk_that_would_lose_its_profile_is_converted(self):
        image = Image.fromarray(noise((20, 30, 4), "u1"), "CMYK")
        image.save("in.tif", icc_profile=PRESS)
        self.tool("-f", "copy", "in.tif", "-o", "out.pam", says="by its profile")
        self.same(self.filtered("-f", "copy", source="out.pam"), by_pillow(image, PRESS))
        for words in (
            ("-f", "gray"),
            ("-f", "gray", "--type", "f32"),
            ("-f", "canny"),
            ("-f", "linear"),
            ("-f", "linear", "-f", "gray", "-f", "srgb"),
        ):
            with self.subTest(words):
                self.same(self.filtered(*words), self.filtered("-f", "to-srgb", *words), 0.001)
        self.same(self.filtered("-f", "linear", "--type", "f32"), self.filtered("-f", "linear"))
        self.tool("-e", "srgb(linear(v) / 2)", "in.tif", "-o", "out.tif", code=1, says="put to-srgb before")
        self.assertEqual(self.filtered("-f", "clahe").shape, (20, 30, 4))
        image.save("in.tif")
        self.same(self.filtered("-f", "gray", "--type", "f32", says="^"), self.filtered("-f", "gray").astype("f4"), 1)

    def test_grey_comes_from_the_colours_of_a_profile_of_tables(self):
        corners = np.indices((2, 2, 2)).reshape(3, 8).T @ [[50, 50, 30], [150, -55, 45], [55, 5, -75]] + [0, 128, 128]
        table = b"mft1" + struct.pack(">4x3Bx", 3, 3, 2) + fixed(*np.eye(3).flat)
        table += 3 * RAMP + corners.astype("u1").tobytes() + 3 * RAMP
        scanner = profile(b"scnr", b"RGB ", b"Lab ", {b"A2B0": table})
        Image.fromarray(scene()).save("in.tif", icc_profile=scanner)
        self.same(self.filtered("-f", "gray"), self.filtered("-f", "to-srgb", "-f", "gray"))
        self.tool("-e", "v - gray(v)", "in.tif", "-o", "out.tif", code=1, says="put to-srgb before")
        Image.fromarray(scene()).save("in.tif", icc_profile=scanner[:150])
        self.same(self.filtered("-f", "gray", says="^"), np.array(Image.fromarray(scene()).convert("L")), 1)

    def by_its_profile(self, name):
        with Image.open(name) as out:
            return by_pillow(out.convert("RGB"), out.info["icc_profile"]) * 1.0

    def test_the_mark_for_adobe_rgb_becomes_a_profile(self):
        exif = Image.Exif()
        exif[34665] = {40961: 2}
        Image.fromarray(scene()).save("in.jpg", exif=exif, quality=95)
        want = 255 * from_adobe(np.array(Image.open("in.jpg")) / 255)
        for name in ("out.png", "out.tif", "out.webp"):
            self.tool("-f", "copy", "--lossless", "in.jpg", "-o", name)
            self.same(self.by_its_profile(name), want, 3)
        self.assertEqual(Image.open("out.png").getexif().get_ifd(34665)[40961], 2)
        for name in ("out.avif", "out.jxl", "out.jp2", "out.gif", "out.bmp"):
            self.tool("-f", "copy", "in.jpg", "-o", name, says="^")
            self.assertIn("ICC profile", self.tool("info", name))
        self.tool("-f", "box", "in.jpg", "-o", "out.jpg")
        self.assertNotIn("icc_profile", Image.open("out.jpg").info)

    def test_a_palette_of_greys_gets_a_profile_for_colours(self):
        pixels = scene(channels=1)
        Image.fromarray(pixels).save("in.png", icc_profile=GRAY)
        for name in ("out.gif", "out.bmp"):
            self.tool("-f", "copy", "in.png", "-o", name)
            self.assertIn(b"mntrRGB ", Path(name).read_bytes())
            shown = self.filtered("-f", "to-srgb", source=name)
            self.same(shown[..., 1] * 1.0, 255 * encoded((pixels / 255) ** GAMMA), 1)

    def test_the_colour_fields_of_tiff(self):
        def save(table):
            tags = [(318, 5, 2, (3127, 10000, 329, 1000)), (301, 3, len(table), tuple(np.uint16(65535 * table + 0.5)))]
            tags.append((319, 5, 6, (64, 100, 33, 100, 21, 100, 71, 100, 15, 100, 6, 100)))
            tifffile.imwrite("in.tif", scene(), photometric="rgb", extratags=tags)

        def fields():
            with tifffile.TiffFile("out.tif") as file:
                return {301, 318, 319, 34675} & set(file.pages[0].tags.keys())

        ramp, want = np.linspace(0, 1, 256), 255 * from_adobe(scene() / 255)
        for table in (ramp**GAMMA, np.tile(ramp**GAMMA, 3)):
            save(table)
            self.same(self.filtered("-f", "to-srgb") * 1.0, want, 3)
            self.assertEqual(fields(), set())
        self.tool("-f", "copy", "in.tif", "-o", "out.png")
        self.same(self.by_its_profile("out.png"), want, 3)
        self.filtered("-f", "box")
        self.assertEqual(fields(), {301, 318, 319})
        self.filtered("-f", "u16")
        self.assertEqual(fields(), {34675})
        save(np.sin(ramp * np.pi / 2))
        self.filtered("-f", "box")
        for name, target in (("to-srgb", "out.tif"), ("copy", "out.png")):
            self.tool("-f", name, "in.tif", "-o", target, code=1, says="transfer function")

    def test_lab_whose_samples_are_called_signed(self):
        # sRGB's red, as libvips stores it.
        lab = np.full((2, 2, 3), [54.29 * 655.35, 80.81 * 256, 69.89 * 256]).astype("u2")
        tifffile.imwrite("in.tif", lab.view("i2"), photometric="cielab")
        self.same(self.filtered("-f", "u8", says="Lab colour becomes") * 1.0, np.full((2, 2, 3), [255, 0, 0]), 1)
        self.same(self.filtered("-f", "copy"), lab)
        tifffile.imwrite("in.tif", lab.astype("f4"), photometric="cielab")
        self.tool("-f", "copy", "in.tif", "-o", "out.tif", code=1, says="Lab colour with f32 samples")

    def test_other_statements_of_colour(self):
        pixels = scene()
        self.same(self.applied(pixels), pixels)
        texts = PngImagePlugin.PngInfo()
        texts.add(b"gAMA", struct.pack(">I", 100000))
        self.same(self.applied(pixels, pnginfo=texts), 255 * encoded(pixels / 255), 1)
        exif = Image.Exif()
        exif[34665] = {40961: 2}
        self.same(self.applied(pixels, exif=exif), 255 * from_adobe(pixels / 255), 2)
        self.assertEqual(Image.open("out.png").getexif().get_ifd(34665)[40961], 1)

    def applied(self, pixels, **options):
        Image.fromarray(pixels).save("in.png", **options)
        self.tool("-f", "to-srgb", "in.png", "-o", "out.png")
        self.assertNotIn("gamma", Image.open("out.png").info)
        return np.array(Image.open("out.png")) * 1.0

    def test_lossy_jpeg_xl_keeps_the_colours_of_its_profile(self):
        Image.fromarray(scene()).save("in.png", icc_profile=ADOBE_RGB)
        self.tool("-f", "copy", "--quality", "99", "in.png", "-o", "out.jxl")
        self.same(self.filtered("-f", "copy", source="out.jxl") * 1.0, scene(), 10)

    def test_what_cannot_be_applied_is_an_error(self):
        Image.fromarray(noise((9, 9, 4), "u1"), "CMYK").save("in.tif", icc_profile=PRESS)
        self.tool("-e", "c0", "-f", "to-srgb", "in.tif", "-o", "out.png", code=1, says="put to-srgb before")
        Image.fromarray(scene()).save("in.png", icc_profile=ADOBE_RGB)
        self.assertIn("on the host", self.tool("explain", "-f", "box", "-f", "to-srgb", "in.png"))
        self.tool("compare", "-f", "box", "-f", "to-srgb", "--runs", "1", "in.png")
        Image.fromarray(scene()).save("in.png", icc_profile=ADOBE_RGB[:150])
        self.tool("-f", "to-srgb", "in.png", "-o", "out.png", code=1, says="profile is damaged")


unittest.main(warnings="ignore")
