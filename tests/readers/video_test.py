"""A video is filtered as the picture that it shows."""

import itertools
import unittest
from pathlib import Path

from support import DOCS, Case, need_programs, noise, np, program, scene, shell_blocks

need_programs("ffmpeg")
BLOCKS = {"420": (2, 2), "422": (2, 1), "411": (4, 1), "444": (1, 1)}


def save(tags, *planes):
    save_frames(tags, planes)


def save_frames(tags, *frames):
    height, width = frames[0][0].shape
    head = f"YUV4MPEG2 W{width} H{height} F25:1 {tags}\n".encode()
    body = (b"FRAME\n" + b"".join(plane.tobytes() for plane in frame) for frame in frames)
    Path("in.y4m").write_bytes(head + b"".join(body))


def flat(*levels, dtype="u1"):
    """The planes of a 4:2:0 frame."""
    return [np.full((4, 4) if index else (8, 8), level, dtype) for index, level in enumerate(levels)]


def shown(name):
    exact = "accurate_rnd+full_chroma_int+bilinear"
    return np.frombuffer(
        program("ffmpeg", "-i", name, "-sws_flags", exact, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"), "u1"
    )


class Video(Case):
    def played(self, *words):
        """The tags and the planes of the filtered frame."""
        self.tool(*words, "in.y4m", "-o", "out.y4m", "--verify")
        head, _, samples = Path("out.y4m").read_bytes().split(b"\n", 2)
        tags = head.decode().split()
        value = {tag[0]: tag[1:] for tag in tags}
        width, height = int(value["W"]), int(value["H"])
        levels = np.frombuffer(samples, "<u2" if value["C"].endswith(("10", "16")) else "u1").astype(int)
        luma, rest = levels[: width * height].reshape(height, width), levels[width * height :]
        across, down = BLOCKS.get(value["C"][:3], (1, 1))
        return tags, [luma, *rest.reshape(-1, -(-height // down), -(-width // across))]

    def corner(self, *words):
        return [plane[0, 0] for plane in self.played(*words)[1]]

    def test_the_recipe_keeps_the_rate_the_sound_and_the_colour_tags(self):
        (recipe,) = (block for block in shell_blocks(DOCS / "recipes.md") if "ffmpeg" in block)
        fields = "stream=codec_type,r_frame_rate,pix_fmt,color_range,color_space,color_transfer,color_primaries"
        for layout, tags in (
            ("yuv420p", "colorspace=bt709:color_trc=bt709:color_primaries=bt709:range=tv"),
            ("yuv420p10le", "colorspace=bt2020nc:color_trc=arib-std-b67:color_primaries=bt2020:range=tv"),
            ("yuv420p", "range=unknown"),
        ):
            with self.subTest(tags):
                Path("out.mp4").unlink(missing_ok=True)
                sources = ("-f", "lavfi", "-i", "color=0xc04020:1400x66:r=30000/1001", "-f", "lavfi", "-i", "sine")
                program("ffmpeg", "-y", *sources, "-t", "0.2", "-vf", f"format={layout},setparams={tags}", "in.mp4")
                self.assertEqual(self.shell(recipe.replace("1280x1280", "333x333")).returncode, 0)
                before, after = (program("ffprobe", "-show_entries", fields, name) for name in ("in.mp4", "out.mp4"))
                self.assertIn(b"audio", after)
                if "colorspace" in tags:
                    self.assertEqual(after, before)
                    self.same(shown("out.mp4")[:3] * 1.0, shown("in.mp4")[:3], 3)

    def test_a_new_size_has_even_sides_and_square_pixels(self):
        save("C420 A1:1", noise((54, 96), "u1"), *noise((2, 27, 48), "u1"))
        for words, shape in (
            ("resize:51x", (30, 50)),
            ("resize:x25", (24, 44)),
            ("resize:33%", (18, 32)),
            ("rotate:10", (70, 104)),
        ):
            tags, planes = self.played("-f", words)
            self.assertEqual((planes[0].shape, "A1:1" in tags), (shape, True), words)
        for words in ("resize:30x30:cover", "resize:30x30:pad", "crop:30x30:center"):
            self.assertEqual(self.played("-f", words)[1][0].shape, (30, 30))
        self.tool("-f", "trim", "in.y4m", "-o", "out.y4m", code=1, says="cropped alike")

    def test_turns_move_luma_exactly_and_keep_the_siting_of_colour(self):
        Path("in.ppm").write_bytes(b"P6 63 47 255\n" + scene(47, 63).tobytes())
        for layout, words in itertools.product(("yuv420p", "yuv422p"), ("rotate:90", "rotate:180", "mirror")):
            program("ffmpeg", "-y", "-i", "in.ppm", "-vf", "crop=62:46", "-pix_fmt", layout, "in.y4m")
            move = {"rotate:90": lambda plane: np.rot90(plane, -1), "rotate:180": np.flip, "mirror": np.fliplr}[words]
            before, after = (self.played("-f", step)[1] for step in ("copy", words))
            self.same(after[0], move(before[0]))
            if layout == "yuv420p":  # its colour lies in the middle of the blocks, and so moves with them
                self.same(np.array(after[1:]), np.array([move(plane) for plane in before[1:]]))
            else:
                picture = shown("in.y4m").reshape(46, 62, 3)
                want = np.dstack([move(picture[..., c]) for c in range(3)])
                self.assertLess(np.abs(shown("out.y4m") - want.ravel() * 1.0).mean(), 2, words)
        # These samples lie at the left edges of their blocks, so their mirror images lie half a sample off.
        save("C420mpeg2", np.full((4, 32), 100, "u1"), *np.tile(np.arange(16, dtype="u1") * 8 + 60, (2, 2, 1)))
        self.same(self.played("-f", "mirror")[1][1][0, 4:12], (15.5 - np.arange(4, 12)) * 8 + 60)

    def test_a_region_leaves_the_rest_of_the_frame_as_it_is(self):
        planes = [noise((40, 200), "u1"), *noise((2, 20, 100), "u1")]
        save("C420", *planes)
        for got, want, step in zip(self.played("-f", "pixelate:region=20x10+70+8")[1], planes, (1, 2, 2), strict=True):
            hidden = np.s_[8 // step : 18 // step, 70 // step : 90 // step]
            self.assertGreater((got != want)[hidden].mean(), 0.9)
            got[hidden] = want[hidden]
            self.same(got, want)

    def test_levels_change_as_in_the_picture(self):
        Path("in.ppm").write_bytes(b"P6 63 47 255\n" + scene(47, 63).tobytes())
        chains = (("-f", "gamma:1.6"), ("-f", "invert"), ("-f", "dilate:5"), ("-e", "b, r, g"), ("-e", "v + 30"))
        for layout, words in itertools.product(("yuv420p", "yuvj422p", "yuv444p10le"), chains):
            with self.subTest(layout=layout, words=words):
                program("ffmpeg", "-y", "-i", "in.ppm", "-pix_fmt", layout, "-strict", "-1", "in.y4m")
                self.played(*(("-f", "u8") + words))
                self.tool(*words, "in.ppm", "-o", "want.ppm")
                self.assertLess(np.abs(shown("out.y4m") * 1.0 - shown("want.ppm")).mean(), 3)

    def test_grey_stays_grey(self):
        save("C420jpeg", noise((8, 8), "u1", 16, 235), *flat(0, 128, 128)[1:])
        for name in (
            "gamma",
            "sobel",
            "stretch",
            "otsu",
            "tophat",
            "flatten:2",
            "box:border=zero",
            "sharpen:range=shift",
        ):
            luma, *colors = self.played("-f", name)[1]
            self.assertEqual((set(np.ravel(colors)), luma.min() >= 16, luma.max() <= 235), ({128}, True, True), name)
        save("C420jpeg", *flat(120, 90, 150))
        self.assertEqual(self.corner("-f", "gray"), [120, 128, 128])

    def test_black_and_white_are_those_of_the_range(self):
        for tags, black, white in (("Cmono", 0, 255), ("Cmono XCOLORRANGE=LIMITED", 16, 235), ("C420mpeg2", 16, 235)):
            save(tags, *flat(black, 128, 128)[: 1 if "mono" in tags else 3])
            self.assertEqual(self.corner("-f", "invert")[0], white)
        save("C420p10 XCOLORRANGE=FULL", *flat(0, 512, 512, dtype="<u2"))
        self.assertEqual(self.corner("-f", "invert"), [1023, 512, 512])

    def test_high_definition_has_its_own_matrix(self):
        for width, red in ((1278, [81, 90, 240]), (1280, [63, 102, 240])):
            save("C444", *[np.full((2, width), 128, "u1")] * 3)
            self.assertEqual(self.corner("-e", "white, 0, 0"), red)

    def test_the_matrix_follows_a_new_size(self):
        small, large = [81, 90, 240], [63, 102, 240]  # pure red
        for more in ((), ("-e", "v")):
            for width, given, name, want in (
                (1280, large, "resize:50%", small),
                (1280, large, "crop:640x4", small),
                (640, small, "resize:200%", large),
                (1280, large, "resize:200%", large),
            ):
                colors = [np.full((2, width // 2), level, "u1") for level in given[1:]]
                save("C420mpeg2", np.full((4, width), given[0], "u1"), *colors)
                self.same(np.array(self.corner("-f", name, *more)), np.array(want), 1)

    def test_a_new_matrix_is_that_of_ffmpeg(self):
        Path("in.ppm").write_bytes(b"P6 1280 16 255\n" + scene(16, 1280).tobytes())
        for layout in ("yuv420p", "yuvj422p", "yuv444p10le", "yuva444p"):
            for name, matrix, width in (("in.y4m", "bt709", 1280), ("want.y4m", "bt601", 640)):
                steps = f"crop={width}:16:0:0,scale=out_color_matrix={matrix}:flags=accurate_rnd+bilinear"
                program("ffmpeg", "-y", "-i", "in.ppm", "-vf", steps, "-pix_fmt", layout, "-strict", "-1", name)
            self.played("-f", "crop:640x16")
            self.assertLess(np.abs(shown("out.y4m") * 1.0 - shown("want.y4m")).mean(), 1, layout)

    def test_denoisers_keep_the_colour_at_an_edge_of_luma(self):
        steps = ((60, 190), (124, 132), (128, 128))
        luma, blue, red = (np.tile(np.repeat(np.array(step, "u1"), 16), (8, 1)) for step in steps)
        save("C444", luma, blue, red)
        for name in ("bilateral", "nlmeans", "guided:9:0.03"):
            self.same(self.played("-f", name)[1][1], blue, 1)
        planes = [np.full((8, 8), level, "u1") for level in (60, 128, 128)]
        planes[0][0, 0], planes[1][0, 0] = 200, 140
        save("C444", *planes)
        self.assertEqual(self.corner("-f", "outliers:border=reflect"), [60, 128, 128])

    def test_defaults_come_from_the_first_frame_that_is_not_flat(self):
        for tags, dtype, neutrals, name in (
            ("Cmono16", "<u2", (), "threshold"),
            ("C444p10 XCOLORRANGE=FULL", "<u2", (512, 512), "threshold"),
            ("C444 XCOLORRANGE=FULL", "u1", (128, 128), "threshold:auto"),
        ):
            colors = [np.full((8, 8), level, dtype) for level in neutrals]
            pairs = ((0, 0), (20, 60), (30, 38), (42, 50))
            save_frames(tags, *([np.tile(np.array(pair, dtype), (8, 4)), *colors] for pair in pairs))
            for threads in "13":
                self.tool("-f", name, "-j", threads, "in.y4m", "-o", "out.y4m", "--verify")
                frames = Path("out.y4m").read_bytes().split(b"FRAME\n")[1:]
                whites = [list(np.frombuffer(samples, dtype)[:2] > 0) for samples in frames]
                self.assertEqual(whites, [[0, 0], [0, 1], [0, 0], [1, 1]], tags)

    def test_ffmpeg_reads_every_depth_that_is_written(self):
        for layout, bits, name in itertools.product(("mono", *BLOCKS), range(8, 17), ("copy", "u16")):
            across, down = BLOCKS.get(layout, (1, 1))
            dtype, unit = "u1" if bits == 8 else "<u2", 1 << (bits - 8)
            colors = [np.full((8 // down, 8 // across), 128 * unit, dtype)] * (2 * (layout != "mono"))
            depth = "" if bits == 8 else f"{'p' * len(colors[:1])}{bits}"
            save(f"C{layout}{depth} XCOLORRANGE=FULL", np.full((8, 8), 50 * unit, dtype), *colors)
            if layout == "411" and (bits, name) != (8, "copy"):
                self.tool("-f", name, "in.y4m", "-o", "none.y4m", code=1, says="8 bits only")
                self.assertEqual(self.corner("-f", name, "-f", "u8"), [50, 128, 128])
            elif name == "copy" or bits == 8:
                self.tool("-f", name, "in.y4m", "-o", "out.y4m")
                self.same(shown("out.y4m"), np.full(8 * 8 * 3, 50), 1)

    def test_depth_follows_the_range(self):
        for tags, given, name, want in (
            ("C420p10", flat(940, 960, 512, dtype="<u2"), "u8", [235, 240, 128]),
            ("C420jpeg", flat(235, 16, 128), "u16", [60160, 4096, 32768]),
            ("C420jpeg XCOLORRANGE=FULL", flat(255, 129, 128), "u16", [65535, 33025, 32768]),
            ("C420p10 XCOLORRANGE=FULL", flat(1023, 512, 512, dtype="<u2"), "u8", [255, 128, 128]),
        ):
            save(tags, *given)
            self.assertEqual(self.corner("-f", name), want)
            self.assertEqual(self.corner("-f", "f32", "-f", "box", "-f", name), want)

    def test_siting_outlives_a_change_of_depth(self):
        for layout in ("C420jpeg", "C420mpeg2", "C420paldv"):
            save(layout, *flat(50, 60, 70))
            self.played("-f", "u16")
            program("ffmpeg", "-i", "out.y4m", "-f", "null", "-")
            Path("out.y4m").replace("in.y4m")
            self.assertEqual(self.played("-f", "u8")[0][4:], [layout])

    def test_colour_stays_on_its_luma(self):
        sitings = {"420jpeg": (0.5, 0.5), "420mpeg2": (0, 0.5), "420paldv": (0, 0), "422": (0, 0), "411": (0, 0)}
        for (layout, (left, top)), factor, more in itertools.product(sitings.items(), (3, 1 / 3), ((), ("-e", "v"))):
            with self.subTest(layout=layout, factor=factor, more=more):
                across, down = BLOCKS[layout[:3]]

                def ramps(side, factor, across=across, down=down, left=left, top=top):
                    y, x = np.mgrid[top:side:down, left:side:across]
                    return [20000 + 200 * ((place + 0.5) / factor - 0.5) for place in (x, y)]

                tags = f"C{layout[:3]}p16" + (f" XSITING={layout[3:]}" if layout[3:] else "")
                save(tags, np.full((81, 81), 32000, "<u2"), *(ramp.astype("<u2") for ramp in ramps(81, 1)))
                side = round(81 * factor)
                depth, unit, error = ("u8", 256, 256 if more else 132) if layout == "411" else ("u16", 1, 4)
                colors = self.played("-f", f"resize:{side}x{side}:exact:linear", *more, "-f", depth)[1][1:]
                inner = np.s_[:, 2:-3, 2:-3] if factor < 1 else np.s_[:, 12:-12, 6:-6]
                self.same(unit * np.array(colors)[inner], np.array(ramps(side, factor))[inner], error)

    def test_a_window_is_as_wide_in_colour_as_in_luma(self):
        Path("shape").write_text("1 " * 17)
        step = np.tile(np.repeat(np.array([100, 140], "u1"), 32), (4, 1))
        names = ("gaussian:6", "box:17", "box:17:disk", "box:17x1:@shape", "unsharp:6:0.3", "deconvolve:4:2")
        chains = [("-f", name) for name in names] + [("-k", "1 " * 17 + "/ 17")]
        for layout, words in itertools.product(("420", "422"), chains):
            with self.subTest(layout=layout, words=words):
                colour = step[:: BLOCKS[layout][1], ::2]
                save(f"C{layout}", step, colour, colour)
                luma, blue, _ = self.played(*words)[1]
                beside = np.r_[:15, 17:32]  # the edge itself is softer after a way through RGB
                self.same(blue[0, beside], luma[0].reshape(-1, 2).mean(1)[beside], 1.5)

    def test_planes_stay_apart_where_that_gives_the_picture(self):
        """RGB would clip a level above white."""
        save("C420jpeg", *flat(250, 128, 128))
        for name in ("sharpen", "gaussian:0.5", "gaussian:40", "box", "box:5", "box:51:disk", "median:5", "unsharp:2"):
            self.assertEqual(self.corner("-f", name)[0], 250, name)
        self.assertEqual(self.corner("-k", "1 2 1; 2 4 2; 1 2 1 / 16")[0], 250)

    def test_a_stretch_changes_the_pixel_aspect(self):
        for aspect, size, want in (
            ("A4:3", "160x90:exact", "A1:1"),
            ("A1:1", "60x90:exact", "A2:1"),
            ("A4:3", "37x", "A4:3"),
            ("A0:0", "60x90:exact", "A0:0"),
        ):
            save(f"{aspect} Cmono", noise((90, 120), "u1"))
            self.assertIn(want, self.played("-f", f"resize:{size}")[0])

    def test_a_box_and_a_crop_count_stored_pixels(self):
        save("A2:1 Cmono", noise((64, 64), "u1"))
        for names, want in (
            (("resize:32x48",), "W32 H32 A2:1"),
            (("crop:10x40+3+5",), "W10 H40 A2:1"),
            (("resize:128x64:exact", "crop:40x20"), "W40 H20 A1:1"),
            (("crop:64x32", "resize:32x32:exact", "gamma"), "W32 H32 A4:1"),
        ):
            tags = self.played(*(word for name in names for word in ("-f", name)))[0]
            self.assertEqual(" ".join(tag for tag in tags if tag[0] in "WHA"), want)

    def test_fields_are_never_mixed(self):
        planes = flat(120, 0, 128)
        planes[1][0::2], planes[1][1::2] = 100, 160
        save("It C420mpeg2", *planes)
        for words in (("-e", "v"), ("-f", "box:3x1"), ("-f", "resize:16x8:exact"), ("-f", "crop:8x4+0+4")):
            self.same(self.played(*words)[1][1][:2, 0], np.array([100, 160]), 1)
        for words in (("-f", "median"), ("-f", "resize:50%"), ("-e", "v[0,1]"), ("-f", "crop:8x4+0+2")):
            self.tool(*words, "in.y4m", "-o", "none.y4m", code=1, says="interlaced")

    def test_colour_under_no_alpha_stays_out(self):
        planes = [np.full((4, 8), level, "u1") for level in (100, 128, 128, 255)]
        planes[0][:, 4:], planes[3][:, 4:] = 235, 0
        save("C444alpha", *planes)
        self.assertEqual(self.played("-f", "box")[1][0][0, 3], 100)


unittest.main()
