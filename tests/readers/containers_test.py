"""What AVIF, HEIC, JPEG XL and GIF say around their pixels is followed, named as a loss, or refused."""

import ctypes
import ctypes.util
import struct
import subprocess
import unittest
from pathlib import Path

from support import IMGFILT, Case, need, need_programs, noise, np, program

need_programs("avifenc", "cjxl", "ffmpeg")
Image = need("PIL.Image")
ALPHA = b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha\0"


def box(kind, *parts):
    return (8 + sum(map(len, parts))).to_bytes(4, "big") + kind + b"".join(parts)


def full_box(kind, *parts, version=0):
    return box(kind, bytes([version, 0, 0, 0]), *parts)


def words(*numbers):
    return struct.pack(f">{len(numbers)}H", *numbers)


def longs(*numbers):
    return struct.pack(f">{len(numbers)}i", *numbers)


def cut_box(content, kind):
    start = content.index(kind) - 4
    return content[start : start + int.from_bytes(content[start : start + 4], "big")]


def save_items(name, items, *references):
    """An item is its type, its data and its properties. The first is the primary one, and has the number 1."""
    properties: list[bytes] = []
    entries, extents, associations, data = [], [], [], b""
    for number, (kind, own_data, *own) in enumerate(items, 1):
        entries.append(full_box(b"infe", words(number, 0), kind + b"\0", version=2))
        extents.append(words(number, 1, 0, 1) + longs(len(data), len(own_data)))
        first = len(properties) + 1
        indices = [first + index + (0 if one[4:8] == b"ispe" else 128) for index, one in enumerate(own)]
        associations.append(words(number) + bytes([len(own), *indices]))
        properties += own
        data += own_data
    meta = full_box(
        b"meta",
        full_box(b"hdlr", longs(0), b"pict", bytes(13)),
        full_box(b"pitm", words(1)),
        full_box(b"iloc", words(0x4400, len(items)), *extents, version=1),
        full_box(b"iinf", words(len(items)), *entries),
        full_box(b"iref", *(box(kind, words(source, len(to), *to)) for kind, source, *to in references)),
        box(b"iprp", box(b"ipco", *properties), full_box(b"ipma", longs(len(items)), *associations)),
        box(b"idat", data),
    )
    brand = name[-4:].encode()
    Path(name).write_bytes(box(b"ftyp", brand, longs(0), b"mif1", brand) + meta)
    return name


def item_from(name, kind, configuration, *properties):
    content = Path(name).read_bytes()
    size = full_box(b"ispe", longs(64, 64))
    return kind, cut_box(content, b"mdat")[8:], cut_box(content, configuration), size, *properties


def av1_tile(level, *properties):
    Image.new("L", (64, 64), level).save("tile.png")
    program("avifenc", "-s", "10", "-y", "400", "tile.png", "tile.avif")
    return item_from("tile.avif", b"av01", b"av1C", full_box(b"pixi", b"\1\10"), *properties)


def hevc(luma, layout, settings, *properties):
    neutral = np.full(0 if "gray" in layout else 64 * 32, 128 if luma.itemsize == 1 else 512, luma.dtype)
    Path("raw").write_bytes(luma.tobytes() + neutral.tobytes())
    source = ("-f", "rawvideo", "-s", "64x64", "-pix_fmt", layout, "-i", "raw")
    program(
        "ffmpeg", "-y", *source, "-c:v", "libx265", "-x265-params", f"lossless=1:{settings}", "-tag:v", "hvc1", "v.mp4"
    )
    return item_from("v.mp4", b"hvc1", b"hvcC", *properties)


def two_tiles():
    return b"grid", bytes([0, 0, 0, 1]) + words(128, 64), full_box(b"ispe", longs(128, 64))


def avif_animation(mode):
    for index in range(2):
        Image.new(mode, (16, 16), (90 * index, 0, 0, 99)).save(f"{index}.png")
    program("avifenc", "-s", "10", "0.png", "1.png", "in.avif")
    return Path("in.avif").read_bytes()


def delays_of(name):
    with Image.open(name) as file:
        return [file.seek(index) or file.info["duration"] for index in range(file.n_frames)]


class Containers(Case):
    def read(self, name, says=None):
        return self.filtered("-f", "copy", source=name, says=says)

    def right_or_refused(self, name, library, is_right):
        words = [IMGFILT, "-f", "copy", name, "-o", "out.png"]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            return self.assertRegex(done.stderr, f"{library}.* (would|cannot)")
        with Image.open("out.png") as file:
            return self.assertTrue(is_right(np.array(file.convert("RGBA"))))

    def test_a_fast_animation_keeps_its_length_as_gif(self):
        first, *rest = (Image.new("L", (2, 2), index) for index in range(60))
        for durations in ([16, 17, 17] * 20, [8] * 60):
            first.save("in.png", save_all=True, append_images=rest, duration=durations)
            self.tool("-f", "copy", "in.png", "-o", "out.gif", says="50 frames a second")
            self.assertEqual(min(delays_of("out.gif")), 20)
            self.assertAlmostEqual(sum(delays_of("out.gif")), sum(durations), delta=30)
        first.save("in.gif", save_all=True, append_images=rest[:2], duration=[0, 10, 20])
        self.tool("-f", "copy", "in.gif", "-o", "out.png")
        self.assertEqual(delays_of("out.png"), [100, 100, 20])

    def test_an_edit_list_counts_the_plays(self):
        content = avif_animation("RGB")
        movie = cut_box(content, b"moov")
        track, head = cut_box(movie, b"trak"), cut_box(movie, b"tkhd")
        rest = track[8:].replace(head, b"")
        rest = rest.replace(cut_box(rest, b"edts"), b"") if b"edts" in rest else rest
        for repeats, duration, plays in ((0, 2, 1), (1, 6, 3), (1, -1, 0)):
            edits = box(b"edts", box(b"elst", longs(repeats, 1, 2, 0, 65536)))
            edited = box(b"trak", head[:36] + struct.pack(">q", duration) + head[44:], edits, rest)
            Path("in.avif").write_bytes(
                content.replace(b"moov", b"free") + box(b"moov", movie[8:].replace(track, edited))
            )
            self.tool("-f", "copy", "in.avif", "-o", "out.png")
            with Image.open("out.png") as file:
                self.assertEqual(file.info["loop"], plays)

    def test_a_grey_avif_is_lossless_only_if_it_was(self):
        for shape in ((20, 30), (20, 30, 2), (1100, 1300)):
            pixels = np.zeros(shape, "u1")
            pixels[:20, :30] = noise((20, 30, *shape[2:]), "u1")
            Image.fromarray(pixels).save("in.png")
            self.tool("-f", "copy", "--lossless", "in.png", "-o", "in.avif")
            self.tool("-f", "invert", "in.avif", "-o", "out.avif")
            self.same(self.filtered("-f", "invert", source="out.avif"), pixels)
            self.tool("-f", "copy", "--quality", "95", "in.png", "-o", "in.avif")
            self.tool("-f", "copy", "in.avif", "-o", "out.avif")
            self.assertFalse(np.array_equal(self.read("in.avif"), self.read("out.avif")))

    def test_what_libavif_would_misread_is_refused(self):
        tiles = [two_tiles(), av1_tile(30), av1_tile(220)]
        self.assertLess(self.read(save_items("in.avif", tiles, (b"dimg", 1, 2, 3)))[0, 0], 40)
        save_items("in.avif", tiles, (b"dimg", 1, 3, 2))
        self.right_or_refused("in.avif", "libavif", lambda pixels: pixels[0, 0, 0] > 200)
        alphas = [av1_tile(0, full_box(b"auxC", ALPHA))] * 2
        save_items("in.avif", tiles + alphas, (b"dimg", 1, 2, 3), (b"auxl", 4, 2), (b"auxl", 5, 3))
        self.right_or_refused("in.avif", "libavif", lambda pixels: pixels[0, 0, 3] < 5)
        Path("in.avif").write_bytes(avif_animation("RGBA").replace(b":alpha", b":depth"))
        self.right_or_refused("in.avif", "libavif", lambda pixels: pixels[0, 0, 3] == 255)

    def test_a_grey_heic_has_its_range(self):
        for layout, dtype, unit in (("gray", "u1", 1), ("gray10le", "<u2", 4)):
            luma = np.tile(np.array([16, 235], dtype) * unit, (64, 32))
            got = self.read(save_items("in.heic", [hevc(luma, layout, "range=limited")]))
            self.same(got[0, :2, 0], np.array([0, np.iinfo(dtype).max]))
        luma = noise((64, 64), "u1")
        full = box(b"colr", b"nclx", words(1, 13, 6), b"\x80")
        for item in (hevc(luma, "gray", "range=full"), hevc(luma, "gray", "range=limited", full)):
            self.same(self.read(save_items("in.heic", [item]))[..., 1], luma)
        save_items("in.heic", [two_tiles(), *[hevc(luma * 0 + 235, "gray", "range=limited")] * 2], (b"dimg", 1, 2, 3))
        self.right_or_refused("in.heic", "libheif", lambda pixels: pixels.min() == 255)

    def test_a_heic_has_the_colour_space_of_its_stream(self):
        for more in ("", ":scaling-list=default:sar=7\\:5:overscan=show:temporal-layers=1"):
            tile = hevc(noise((64, 64), "<u2", 64, 940), "yuv420p10le", "colorprim=9:transfer=18:colormatrix=9" + more)
            for items, links in (([tile], []), ([two_tiles(), tile, tile], [(b"dimg", 1, 2, 3)])):
                self.tool("-f", "copy", save_items("in.heic", items, *links), "-o", "out.avif")
                self.assertIn(b"nclx" + words(9, 18), Path("out.avif").read_bytes())

    def test_a_deep_heic_is_cropped_turned_and_mirrored(self):
        item = hevc(noise((64, 64), "<u2", 0, 1023), "yuv420p10le", "range=full")
        plain = self.read(save_items("in.heic", [item]))
        crop, turn = box(b"clap", longs(40, 1, 20, 1, 2, 1, 0, 1)), box(b"irot", b"\1")
        for properties, want in (
            ([box(b"imir", b"\0")], plain[::-1]),
            ([crop, turn, box(b"imir", b"\1")], np.rot90(plain[22:42, 14:54])[:, ::-1]),
            ([box(b"imir", b"\1"), turn], np.rot90(plain[:, ::-1])),
        ):
            self.same(self.read(save_items("in.heic", [(*item, *properties)])), want)

    def test_a_pixel_aspect_is_kept(self):
        Image.new("RGB", (8, 8)).save("in.png")
        program("avifenc", "--pasp", "2,1", "in.png", "in.avif")
        save_items("in.heic", [hevc(noise((64, 64), "u1"), "yuv420p", "range=full", box(b"pasp", longs(2, 1)))])
        for name in ("in.avif", "in.heic"):
            self.tool("-f", "copy", name, "-o", "out.avif")
            self.assertIn(box(b"pasp", longs(2, 1)), Path("out.avif").read_bytes())
        Image.new("L", (8, 8)).save("fax.tif", dpi=(204, 98))
        for name in ("out.tif", "out.png", "out.jpg", "out.jp2"):
            self.tool("-f", "copy", "--strip", "fax.tif", "-o", name)
            self.assertEqual(self.report("info", name)["resolution"], {"x": 204, "y": 98, "unit": "none"})

    def test_an_orientation_in_exif_alone_is_named(self):
        exif = Image.Exif()
        exif[274] = 6
        item, details = hevc(noise((64, 64), "u1"), "yuv420p", "range=full"), (b"Exif", longs(6) + exif.tobytes())
        save_items("in.heic", [item, details], (b"cdsc", 2, 1))
        self.tool("-f", "copy", "in.heic", "-o", "out.png", says="EXIF orientation")
        save_items("in.heic", [(*item, box(b"irot", b"\3")), details], (b"cdsc", 2, 1))
        self.tool("-f", "copy", "in.heic", "-o", "out.png")

    def test_the_brightness_of_a_jpeg_xl_is_named(self):
        Image.new("RGB", (8, 8)).save("in.ppm")
        program("cjxl", "--intensity_target=600", "in.ppm", "in.jxl")
        self.read("in.jxl", says="brightness")

    def test_layers_are_named_and_never_lost_in_place(self):
        library = ctypes.CDLL(ctypes.util.find_library("jxl"))

        def call(name, *arguments):
            function = getattr(library, "JxlEncoder" + name)
            function.restype = ctypes.c_void_p
            return ctypes.c_void_p(function(*arguments))

        encoder, info = call("Create", None), (ctypes.c_int32 * 100)()
        call("InitBasicInfo", info)
        info[1:3] = [8, 8]
        call("SetBasicInfo", encoder, info)
        settings, rgb_bytes = call("FrameSettingsCreate", encoder, None), (ctypes.c_int32 * 6)(3, 2)
        for level in (b"\0", b"\xff"):
            call("AddImageFrame", settings, rgb_bytes, level * 192, ctypes.c_size_t(192))
        call("CloseInput", encoder)
        content, left = ctypes.create_string_buffer(4096), ctypes.c_size_t(4096)
        call("ProcessOutput", encoder, ctypes.pointer(ctypes.cast(content, ctypes.c_void_p)), ctypes.pointer(left))
        call("Destroy", encoder)
        Path("in.jxl").write_bytes(content.raw[: 4096 - left.value])
        self.assertGreater(self.read("in.jxl", says="layers").min(), 250)
        self.tool("-f", "copy", "--in-place", "in.jxl", code=1, says="layers")


unittest.main()
