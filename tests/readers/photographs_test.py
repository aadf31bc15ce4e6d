"""AVIF, HEIC and JPEG XL, against their libraries' own programs."""

import io
import itertools
import struct
import unittest
from pathlib import Path

from support import Case, need, need_programs, noise, np, program, scene, tifffile

need_programs("avifenc", "avifdec", "cjxl", "djxl", "heif-enc", "heif-convert", "ffmpeg")
Image = need("PIL.Image")
ImageOps = need("PIL.ImageOps")
PngImagePlugin = need("PIL.PngImagePlugin")
ImageCms = need("PIL.ImageCms")
ENCODERS = {"avif": ("avifenc", "-s", "10"), "jxl": ("cjxl", "-e", "3"), "heic": ("heif-enc", "-o")}
DECODERS = {"avif": "avifdec", "jxl": "djxl", "heic": "heif-convert"}
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/">a heron</x:xmpmeta>'


def encode(extension, *options, source="in.png"):
    name, *usual = ENCODERS[extension]
    program(name, *options, *((source, *usual) if extension == "heic" else (*usual, source)), f"in.{extension}")
    return f"in.{extension}"


def decode(name):
    program(DECODERS[name.split(".")[-1]], name, "theirs.png")
    return Image.open("theirs.png")


def exif_with(orientation=1):
    exif = Image.Exif()
    exif.update({271: "Maker", 274: orientation})
    return exif


class Photographs(Case):
    def save(self, pixels, name="in.png"):
        model = "rgb" if pixels.ndim == 3 and pixels.shape[2] > 2 else "minisblack"
        alpha = {"extrasamples": ["unassalpha"]} if pixels.ndim == 3 and pixels.shape[2] % 2 == 0 else {}
        tifffile.imwrite("in.tif", pixels, photometric=model, metadata=None, **alpha)
        self.tool("-f", "copy", "--strip", "in.tif", "-o", name)

    def read(self, name, says=None):
        return self.filtered("-f", "copy", source=name, says=says)

    def test_reading_agrees_with_their_decoders(self):
        for extension, channels, dtype in itertools.product(ENCODERS, (3, 4), ("u1", "u2")):
            if (extension, channels, dtype) == ("jxl", 4, "u2"):
                continue  # djxl 0.7 cannot write what its cjxl makes of this
            with self.subTest(extension=extension, channels=channels, dtype=dtype):
                self.save(scene(channels=channels, dtype=dtype))
                name = encode(extension)
                decode(name).close()
                got, want = self.read(name), self.read("theirs.png", says="^")
                self.assertEqual(got.dtype, dtype)
                # heif-convert shifts deep samples, and does not scale them.
                self.same(got * 1.0, want * 1.0, 1 if dtype == "u1" else 64)

    def test_writing_is_read_by_their_decoders(self):
        for extension, channels, (height, width) in itertools.product(
            ("avif", "jxl"), (1, 2, 3, 4), ((48, 64), (1, 1), (33, 17))
        ):
            with self.subTest(extension=extension, channels=channels, width=width):
                pixels = scene(48, 64, channels)[:height, :width]
                Image.fromarray(pixels).save("in.png")
                self.tool("-f", "copy", "in.png", "-o", f"out.{extension}")
                with decode(f"out.{extension}") as theirs:
                    self.same(np.array(theirs.convert(Image.fromarray(pixels).mode)) * 1.0, pixels, 14)

    def test_lossless_keeps_every_sample_and_stays_lossless(self):
        kinds = [("avif", "u1"), ("jxl", "u1"), ("jxl", "u2"), ("jxl", "f4")]
        for (extension, dtype), shape in itertools.product(kinds, ((9, 70), (9, 70, 2), (9, 70, 3), (9, 70, 4))):
            with self.subTest(extension=extension, dtype=dtype, shape=shape):
                pixels = noise(shape, dtype, 0, 1 if dtype == "f4" else None)
                self.save(pixels, "plain.tif")
                self.tool("-f", "copy", "--lossless", "plain.tif", "-o", f"out.{extension}")
                if extension == "jxl" or shape[-1] in (3, 4):
                    self.tool("-f", "copy", f"out.{extension}", "--in-place")
                self.same(self.read(f"out.{extension}"), pixels)
        self.save(noise((9, 9, 3)))
        self.tool("-f", "copy", "--lossless", "in.png", "-o", "out.avif", code=1, says="12 bits")
        self.tool("-f", "copy", "--lossless", "in.png", "-o", "out.jpg", code=1, says="cannot be lossless")
        self.tool("-f", "copy", "in.png", "-o", "out.avif", says="scaled to 12 bits")

    def test_deep_avif_keeps_its_depth(self):
        self.save(noise((9, 70, 3)))
        name = encode("avif", "-l", "-d", "10")
        self.tool("-f", "copy", name, "-o", "out.avif")
        self.assertRegex(program("avifdec", "--info", "out.avif"), rb"Bit Depth *: 10")
        self.same(self.read("out.avif"), self.read(name))

    def test_quality_sets_the_size_and_threads_change_nothing(self):
        self.save(scene(600, 1100) + noise((600, 1100, 3), "u1", 0, 9))
        for name in ("out.avif", "out.jxl"):
            files = []
            for words in (("-j", "1"), ("-j", "3"), ("--quality", "40")):
                self.tool("-f", "copy", *words, "in.png", "-o", name)
                files.append(Path(name).read_bytes())
            self.assertTrue(files[0] == files[1], name)
            self.assertLess(len(files[2]), len(files[0]) / 2)

    def test_orientation_is_applied_once(self):
        for extension, orientation in itertools.product(ENCODERS, range(1, 9)):
            with self.subTest(extension=extension, orientation=orientation):
                Image.fromarray(scene()).save("in.jpg", exif=exif_with(orientation), quality=98)
                whole = Path(encode("jxl" if extension == "jxl" else "avif", source="in.jpg")).read_bytes()
                # Not every heif-enc writes the turn, but libheif also reads AV1 under this brand.
                Path("in").write_bytes(whole.replace(b"avif", b"mif1", 2) if extension == "heic" else whole)
                self.tool("-f", "copy", "in", "-o", "out.png")
                with Image.open("out.png") as ours, Image.open("in.jpg") as source:
                    self.assertEqual((ours.getexif()[271], ours.getexif()[274]), ("Maker", 1))
                    self.same(np.array(ours) * 1.0, np.array(ImageOps.exif_transpose(source)), 20)

    def test_avif_is_cropped_before_it_is_turned(self):
        self.save(scene())
        self.same(self.read(encode("avif", "-l", "--crop", "4,2,20,10", "--irot", "1")), np.rot90(scene()[2:12, 4:24]))

    def test_metadata_passes_through(self):
        profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
        texts = PngImagePlugin.PngInfo()
        texts.add_itxt("XML:com.adobe.xmp", XMP.decode())
        Image.fromarray(scene()).save("in.png", exif=exif_with(), icc_profile=profile, pnginfo=texts, dpi=(300, 300))
        for name in ("out.avif", "out.jxl"):
            self.tool("-f", "copy", "--lossless", "in.png", "-o", name)
            self.tool("-f", "copy", name, "-o", "back.png")
            with Image.open("back.png") as back:
                self.assertEqual(
                    (back.info["icc_profile"], back.getexif()[271], round(back.info["dpi"][0])), (profile, "Maker", 300)
                )
                self.assertEqual(back.info["XML:com.adobe.xmp"], XMP.decode())

    def test_code_points_pass_or_become_a_profile(self):
        self.save(scene())
        name = encode("avif", "--cicp", "12/13/6")
        for next_name in ("a.jxl", "b.png", "c.avif"):
            self.tool("-f", "copy", name, "-o", next_name)
            name = next_name
        self.assertRegex(program("avifdec", "--info", name), rb"(?s)Primaries *: 12.*Char. *: 13")
        self.tool("-f", "copy", name, "-o", "out.jpg")
        with Image.open("out.jpg") as out:
            red = ImageCms.ImageCmsProfile(io.BytesIO(out.info["icc_profile"])).profile.red_colorant[0]
        self.same(np.array(red), np.array([0.5151, 0.2412, -0.001]), 0.001)
        name = encode("avif", "--cicp", "9/16/9")
        self.tool("-f", "copy", name, "-o", "out.jpg", says="tones are mapped")
        self.tool("-f", "to-srgb", name, "-o", "out.jpg")

    def test_what_is_not_read_is_named_and_never_lost_in_place(self):
        self.save(scene(channels=4))
        whole = Path(encode("avif")).read_bytes()
        for changed, loss in (
            (whole.replace(b"auxiliary:alpha", b"auxiliary:depth"), "depth map"),
            (whole + struct.pack(">I4s", 12, b"mpvd") + b"film", "video"),
            (whole + b"some more", "trailing"),
        ):
            Path("in.avif").write_bytes(changed)
            self.read("in.avif", says=loss)
            self.tool("-f", "copy", "in.avif", "--in-place", code=1, says=loss)
        self.save(scene())
        whole = Path(encode("jxl", "--container=0")).read_bytes()
        Path("in.jxl").write_bytes(whole + b"some more")
        self.tool("-f", "copy", "in.jxl", "--in-place", code=1, says="9 trailing")
        program("heif-enc", "in.png", "in.png", "-o", "two.heic")
        self.read("two.heic", says="further images")
        self.tool("-f", "copy", "two.heic", "-o", "folder/", code=1, says="HEIC cannot be written.*--format")

    def test_a_truncated_file_gives_no_output(self):
        self.save(scene())
        for extension in ENCODERS:
            whole = Path(encode(extension)).read_bytes()
            for length in (20, 60, len(whole) // 2, len(whole) - 3):
                with self.subTest(extension=extension, length=length):
                    Path("cut").write_bytes(whole[:length])
                    self.tool("-f", "copy", "cut", "-o", "none.png", code=1, says="truncated|damaged")
                    self.assertFalse(Path("none.png").exists())

    def test_limits_come_before_the_pixels(self):
        self.save(scene())
        for extension in ENCODERS:
            name = encode(extension)
            self.tool("-f", "copy", "--max-pixels", "100", name, "-o", "out.png", code=1, says="--max-pixels")
        whole = Path("in.avif").read_bytes()
        at = whole.index(b"ispe") + 8
        Path("in.avif").write_bytes(whole[:at] + struct.pack(">II", 16000, 16000) + whole[at + 8 :])
        self.tool("-f", "copy", "--memory", "200M", "in.avif", "-o", "out.png", code=1, says="--memory")

    def test_every_command_of_the_manual(self):
        self.save(scene())
        Path("shoot").mkdir()
        Path(encode("heic")).rename("shoot/a.heic")
        Image.fromarray(scene(900, 1000)).save("photo.jpg")
        program("ffmpeg", "-f", "lavfi", "-i", "testsrc=size=64x48:duration=1", "spinner.gif")
        self.follow_manual("photos-and-video.md")
        with decode("web/a.avif") as picture:
            self.same(np.array(picture) * 1.0, scene(), 20)


class FastResize(Case):
    def test_it_has_the_size_and_nearly_the_pixels_of_the_plain_one(self):
        for orientation, box in itertools.product((1, 6), ("100x100", "37x", "49%", "70%", "9x300:exact")):
            with self.subTest(orientation=orientation, box=box):
                Image.fromarray(scene(403, 611)).save("in.jpg", exif=exif_with(orientation), dpi=(300, 300))
                results = []
                for name in (f"resize:{box}", f"resize:{box}:fast"):
                    pixels = self.filtered("-f", name, source="in.jpg")
                    with tifffile.TiffFile("out.tif") as file:
                        results.append((pixels * 1.0, np.divide(*file.pages[0].tags[282].value)))
                self.same(results[1][0], results[0][0], 40)
                self.assertEqual(
                    (results[1][0] == results[0][0]).all(), box == "70%" or (box, orientation) == ("9x300:exact", 1)
                )
                self.assertAlmostEqual(results[1][1], results[0][1], 3)


unittest.main()
