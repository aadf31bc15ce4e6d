"""The colour space that an output states is that of its pixels."""

import io
import struct
import unittest
import zlib
from pathlib import Path

from support import Case, need, noise, np, tifffile

Image = need("PIL.Image")
ImageCms = need("PIL.ImageCms")
ACES = (0.7347, 0.2653, 0, 1, 0.0001, -0.077, 0.32168, 0.33767)
# The rows are sRGB's red, green and blue in the other space's linear light.
IN_ACES = np.array([[0.43963, 0.08978, 0.01754], [0.38299, 0.81344, 0.11155], [0.17738, 0.09678, 0.87091]])
IN_P3 = np.array([[0.82246, 0.03319, 0.01708], [0.17754, 0.96681, 0.0724], [0, 0, 0.91052]])
LIGHT = noise((5, 7, 3), "f4", 0.01, 1)


def encoded(light):
    return np.where(light < 0.0031308, 12.92 * light, 1.055 * np.abs(light) ** (1 / 2.4) - 0.055)


def pq(nits):
    power = (np.array(nits) / 10000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


def save_exr(*parts, names="RGB", primaries=None):
    def attribute(name, kind, value):
        return f"{name}\0{kind}\0".encode() + struct.pack("<i", len(value)) + value

    is_multiple = len(parts) > 1
    head, chunks = b"v/1\1" + struct.pack("<i", 0x1002 if is_multiple else 2), []
    for number, pixels in enumerate(parts):
        height, width, _ = pixels.shape
        channels = b"".join(name.encode() + struct.pack("<x4i", 2, 0, 1, 1) for name in sorted(names))
        head += attribute("channels", "chlist", channels + b"\0")
        for name in ("dataWindow", "displayWindow"):
            head += attribute(name, "box2i", struct.pack("<4i", 0, 0, width - 1, height - 1))
        for name in ("compression", "lineOrder"):
            head += attribute(name, name, b"\0")
        if primaries:
            head += attribute("chromaticities", "chromaticities", struct.pack("<8f", *primaries))
        if is_multiple:
            head += attribute("name", "string", b"part%d" % number) + attribute("type", "string", b"scanlineimage")
            head += attribute("chunkCount", "int", struct.pack("<i", height))
        head += b"\0"
        for y, row in enumerate(pixels.astype("<f4")):
            samples = row.T[np.argsort(list(names))].tobytes()
            chunks.append(struct.pack("<i", number) * is_multiple + struct.pack("<2i", y, len(samples)) + samples)
    head += b"\0" * is_multiple
    offsets = len(head) + 8 * len(chunks) + np.cumsum([0, *map(len, chunks[:-1])])
    Path("in.exr").write_bytes(head + offsets.astype("<u8").tobytes() + b"".join(chunks))


def save_png(values, **chunks):
    """Writes 16-bit RGB."""
    rows = b"".join(b"\0" + np.round(65535 * row).astype(">u2").tobytes() for row in values)
    size = struct.pack(">2I5B", values.shape[1], len(values), 16, 2, 0, 0, 0)
    content = b"\x89PNG\r\n\x1a\n"
    for name, data in {"IHDR": size, **chunks, "IDAT": zlib.compress(rows), "IEND": b""}.items():
        content += struct.pack(">I", len(data)) + name.encode() + data
        content += struct.pack(">I", zlib.crc32(name.encode() + data))
    Path("in.png").write_bytes(content)


def greys(values):
    return np.repeat(np.array(values)[None, :, None], 3, 2)


class Light(Case):
    def convert(self, source, target, *filters):
        """Losses of depth may be reported."""
        self.tool(*(word for name in filters or ["copy"] for word in ("-f", name)), source, "-o", target, says="^")
        return target

    def numbers(self, name):
        values = np.load(self.convert(name, "numbers.npy"))
        return values / np.iinfo(values.dtype).max if values.dtype.kind == "u" else values

    def shown(self, name):
        return self.numbers(self.convert(name, "shown.tif", "f32", "to-srgb"))

    def test_linear_light_is_encoded_for_viewing(self):
        save_exr(LIGHT)
        for source in ("in.exr", self.convert("in.exr", "a.hdr"), self.convert("in.exr", "a.tif")):
            for name in ("out.png", "out.ppm", "out.bmp"):
                self.same(self.numbers(self.convert(source, name)), encoded(self.numbers(source)), 0.002)
                self.same(self.shown(name), self.numbers(name), 1e-6)

    def test_every_chain_and_format_shows_the_same_picture(self):
        save_exr(LIGHT @ IN_ACES, primaries=ACES)
        for filters in (["copy"], ["srgb"], ["to-srgb"], ["linear"], ["u16"], ["linear", "box:1", "srgb"]):
            for name in ("out.png", "out.tif", "out.exr", "out.pam"):
                with self.subTest(filters=filters, name=name):
                    self.same(self.shown(self.convert("in.exr", name, *filters)), encoded(LIGHT), 0.003)
        self.assertIn(b"PRIMARIES= 0.73470", Path(self.convert("in.exr", "out.hdr")).read_bytes())
        self.same(self.shown("out.hdr") ** 2.2, encoded(LIGHT) ** 2.2, 0.03)

    def test_jpeg_xl_is_labelled_by_what_it_holds(self):
        save_exr(LIGHT)
        for name, want in (("copy", LIGHT), ("srgb", encoded(LIGHT))):
            self.tool("-f", name, "--lossless", "in.exr", "-o", "out.jxl")
            self.same(self.numbers("out.jxl"), want, 1e-5)
            self.same(self.shown("out.jxl"), encoded(LIGHT), 1e-5)
            self.same(self.numbers(self.convert("out.jxl", "out.exr")), LIGHT, 1e-5)

    def test_a_picture_becomes_linear_in_openexr(self):
        save_png(encoded(LIGHT))
        for filters in (["copy"], ["f32"], ["linear"]):
            self.same(self.numbers(self.convert("in.png", "out.exr", *filters)), LIGHT, 1e-4)
        self.tool("-f", "copy", "--type", "f16", "in.png", "-o", "out.exr", says="^")
        self.same(self.numbers("out.exr"), LIGHT, 1e-3)

    def test_numbers_stay(self):
        values = LIGHT * 40 - 3
        np.save("in.npy", values)
        name = "in.npy"
        for target in ("a.exr", "b.tif", "c.exr", "d.pfm", "e.exr", "f.npy"):
            self.tool("-f", "copy", name, "-o", target)
            self.same(self.numbers(name := target), values)
        save_exr(LIGHT[..., :1], names="Z")
        self.same(self.numbers(self.convert("in.exr", "out.png")), LIGHT[..., 0], 1e-4)
        tifffile.imwrite("in.tif", noise((4, 5)), imagej=True)
        self.same(self.numbers(self.convert("in.tif", "out.exr")), noise((4, 5)) / 65535, 1e-6)

    def test_the_result_of_linear_is_labelled_for_other_readers(self):
        pixels = np.round(255 * encoded(LIGHT)).astype("u1")
        Image.fromarray(pixels).save("in.png")
        self.tool("-f", "linear", "-f", "u8", "in.png", "-o", "out.tif")
        with Image.open("out.tif") as out:
            self.same(np.array(out) / 255, LIGHT, 0.01)
            shown = ImageCms.profileToProfile(out, io.BytesIO(out.info["icc_profile"]), ImageCms.createProfile("sRGB"))
        self.same(np.array(shown) * 1.0, pixels, 5)

    def test_a_curve_applies_to_straight_colour(self):
        save_exr(np.dstack([LIGHT / 4, np.full((5, 7), 0.25)]), names="RGBA")
        for name in ("copy", "srgb", "to-srgb"):
            self.same(self.numbers(self.convert("in.exr", "out.png", name))[..., :3], encoded(LIGHT), 1e-4)

    def test_other_spaces_are_stated_or_converted(self):
        for values, chunks in (
            (encoded(LIGHT @ IN_P3), {"cICP": b"\x0c\x0d\0\1"}),
            (LIGHT ** (1 / 1.8), {"gAMA": struct.pack(">I", 55556)}),
        ):
            save_png(values, **chunks)
            self.same(self.numbers(self.convert("in.png", "a.tif")), values, 1e-4)
            self.same(self.numbers("in.png"), values, 1e-4)
            for source in ("in.png", "a.tif"):
                self.same(self.numbers(self.convert(source, "out.ppm")), encoded(LIGHT), 0.002)
                self.same(self.numbers(self.convert(source, "out.exr")), LIGHT, 0.002)
                self.same(self.shown(self.convert(source, "out.tif", "linear")), encoded(LIGHT), 0.002)
                self.same(self.numbers(self.convert(source, "out.png", "linear", "box:1", "srgb")), values, 1e-4)

    def test_an_srgb_profile_changes_no_pixel(self):
        pixels = noise((20, 30, 3), "u1")
        profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
        Image.fromarray(pixels).save("in.png", icc_profile=profile)
        self.same(np.array(Image.open(self.convert("in.png", "out.ppm"))), pixels)

    def test_hdr_is_tone_mapped_where_it_cannot_be_stated(self):
        # BT.2408 gives these signals for a grey card, diffuse white and 1000 cd/m².
        for transfer, signals in ((16, pq([26, 203, 1000])), (18, [0.38, 0.75, 1])):
            save_png(greys(signals), cICP=bytes([9, transfer, 0, 1]), iCCP=b"a\0\0" + zlib.compress(b"fallback"))
            want = greys([100, 237, 253]) / 255
            self.tool("-f", "copy", "in.png", "-o", "out.ppm", says="tones are mapped")
            self.same(self.numbers("out.ppm"), want, 0.005)
            self.same(self.shown("in.png"), want, 0.005)
            self.same(self.shown(self.convert("in.png", "out.avif")), want, 0.03)
            self.assertIn(b"nclx\0\x09\0" + bytes([transfer]), Path("out.avif").read_bytes())
            for name in ("copy", "linear"):
                self.same(self.numbers(self.convert("in.png", "out.exr", name)), greys([26, 203, 1000]) / 203, 0.005)
            kept = self.convert("in.png", "out.png", "linear", "f32", "crop:3x1+0+0", "box:1", "srgb")
            self.same(self.shown(kept), want, 0.005)

    def test_linear_shows_hlg_in_its_own_hue(self):
        save_png(LIGHT * 0.8 + 0.1, cICP=b"\x09\x12\0\1")
        self.same(self.numbers(self.convert("in.png", "a.tif", "linear", "to-srgb")), self.shown("in.png"), 1e-3)
        kept = self.convert("in.png", "out.png", "linear", "box:1", "crop:7x5+0+0", "srgb")
        self.same(self.numbers(kept), LIGHT * 0.8 + 0.1, 1e-4)

    def test_light_is_encoded_once(self):
        save_png(encoded(LIGHT))
        got = np.load(self.convert("in.png", "a.npy", "linear", "to-srgb", "srgb"))
        self.same(got, np.round(65535 * encoded(LIGHT)).astype("u2"), 2)
        save_exr(LIGHT)
        self.same(self.shown(self.convert("in.exr", "out.png", "to-srgb", "srgb")), encoded(LIGHT), 1e-4)

    def test_rare_curves_follow_h273(self):
        for transfer, values in (
            (7, np.where(LIGHT < 0.0228, 4 * LIGHT, 1.1115 * LIGHT**0.45 - 0.1115)),
            (11, np.where(LIGHT < 0.018, 4.5 * LIGHT, 1.099 * LIGHT**0.45 - 0.099)),
            (12, np.where(LIGHT < 0.018, 4.5 * LIGHT, 1.099 * LIGHT**0.45 - 0.099)),
            (17, (48 * LIGHT / 52.37) ** (1 / 2.6)),
        ):
            save_png(values, cICP=bytes([1, transfer, 0, 1]))
            self.same(self.shown("in.png"), encoded(LIGHT), 0.002)
            self.same(self.shown(self.convert("in.png", "out.tif")), encoded(LIGHT), 0.002)

    def test_an_unknown_space_is_kept_or_refused_by_name(self):
        for points, cause in (
            (b"\1\x09\0\1", "transfer code 9"),
            (b"\x0a\x0d\0\1", "primaries code 10"),
            (b"\1\x0d\0\0", "narrow range"),
        ):
            save_png(LIGHT, cICP=points)
            self.tool("-f", "box", "in.png", "-o", "out.png")
            for name, target in (("box", "out.jpg"), ("to-srgb", "out.png"), ("linear", "out.png")):
                self.tool("-f", name, "in.png", "-o", target, code=1, says=cause)

    def test_radiance_clips_what_it_cannot_hold(self):
        save_exr(np.array([[[-0.2, 0.5, 0.25], [np.nan, 0.5, -np.inf], [np.inf, 0, 0]]]))
        got = self.numbers(self.convert("in.exr", "out.hdr"))[0]
        self.same(got[:2], np.float32([[0, 0.5, 0.25], [0, 0.5, 0]]), 0.005)
        self.assertGreater(got[2, 0], 1e38)

    def test_pfm_is_light_in_colour_and_numbers_in_grey(self):
        save_exr(LIGHT)
        save_png(encoded(LIGHT))
        for source in ("in.exr", "in.png"):
            self.same(self.numbers(self.convert(source, "a.pfm")), LIGHT, 1e-4)
            self.same(self.numbers(self.convert("a.pfm", "out.png")), encoded(LIGHT), 1e-4)
        save_exr(LIGHT[..., :1], names="Y")
        self.tool("-f", "copy", "in.exr", "-o", "a.pfm", says="cannot state that it is linear")
        self.same(self.numbers(self.convert("a.pfm", "out.png")), LIGHT[..., 0], 1e-4)
        self.tool("-f", "copy", "out.png", "-o", "b.pfm")
        self.same(self.numbers("b.pfm"), LIGHT[..., 0], 1e-4)

    def test_clipped_highlights_are_reported(self):
        save_exr(LIGHT * 4)
        self.tool("-f", "copy", "in.exr", "-o", "out.png", says="highlights above white are clipped")
        self.tool("-f", "normalize", "in.exr", "-o", "out.png", says="(?s)^(?!.*highlights)")

    def test_openexr_keeps_the_shape_of_pixels(self):
        def aspect(name):
            return struct.unpack_from("<f", Path(name).read_bytes().split(b"pixelAspectRatio\0float\0")[1], 4)[0]

        save_png(LIGHT, pHYs=struct.pack(">2IB", 3, 4, 0))
        self.assertAlmostEqual(aspect(self.convert("in.png", "a.exr")), 4 / 3, 5)
        self.assertAlmostEqual(aspect(self.convert("a.exr", "b.exr", "resize:14x5:exact")), 2 / 3, 5)
        across, down = Image.open(self.convert("a.exr", "out.png")).info["aspect"]
        self.assertAlmostEqual(down / across, 4 / 3, 2)

    def test_a_page_is_a_part_of_openexr(self):
        parts = (LIGHT, LIGHT[::-1] * 5)
        save_exr(*parts)
        self.tool("-f", "copy", "in.exr", "-o", "out.png", code=1, says="(?s)2 parts.*--page")
        for number, pixels in enumerate(parts, 1):
            self.tool("-f", "copy", "--page", str(number), "in.exr", "-o", "out.exr")
            self.same(self.numbers("out.exr"), pixels)
        self.tool("-f", "copy", "--page", "1", "in.exr", "--in-place", code=1, says="other pages")


class InExpressions(Case):
    def test_srgb_as_a_function_is_not_applied_twice(self):
        np.save("in.npy", np.full((4, 4, 3), 0.216, "f4"))
        self.tool("-f", "copy", "in.npy", "-o", "in.exr")
        for words in (("-f", "srgb"), ("-e", "srgb(v)"), ("-e", "srgb(v * 1) * 1")):
            self.tool(*words, "-f", "u8", "in.exr", "-o", "out.ppm", says="|")
            with open("out.ppm", "rb") as file:
                self.assertEqual(file.read()[-1], 128)


unittest.main(warnings="ignore")
