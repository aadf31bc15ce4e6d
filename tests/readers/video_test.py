"""A video is filtered as the picture that it shows."""

import itertools
import unittest
from pathlib import Path

from support import Case, need_programs, noise, np, program, scene

need_programs("ffmpeg")
BLOCKS = {"420": (2, 2), "422": (2, 1), "411": (4, 1), "444": (1, 1)}


def save(tags, *planes):
    height, width = planes[0].shape
    head = f"YUV4MPEG2 W{width} H{height} F25:1 {tags}\nFRAME\n"
    Path("in.y4m").write_bytes(head.encode() + b"".join(plane.tobytes() for plane in planes))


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
                colors = self.played("-f", f"resize:{side}x:linear", *more)[1][1:]
                inner = np.s_[:, 2:-3, 2:-3] if factor < 1 else np.s_[:, 12:-12, 6:-6]
                self.same(np.array(colors)[inner], np.array(ramps(side, factor))[inner], 4)

    def test_a_gaussian_is_as_wide_in_colour_as_in_luma(self):
        luma = np.tile(np.repeat(np.array([40, 200], "u1"), 32), (4, 1))
        save("C420jpeg", luma, luma[::2, ::2], luma[::2, ::2])
        luma, blue, _ = self.played("-f", "gaussian:6")[1]
        self.same(blue[0], luma[0].reshape(-1, 2).mean(1), 1.5)

    def test_a_stretch_changes_the_pixel_aspect(self):
        for aspect, size, want in (
            ("A4:3", "160x90:exact", "A1:1"),
            ("A1:1", "60x90:exact", "A2:1"),
            ("A4:3", "37x", "A4:3"),
            ("A0:0", "60x90:exact", "A0:0"),
        ):
            save(f"{aspect} Cmono", noise((90, 120), "u1"))
            self.assertIn(want, self.played("-f", f"resize:{size}")[0])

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
