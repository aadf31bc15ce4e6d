"""YUV4MPEG2 and runs of Netpbm images, from pipe to pipe."""

import itertools
import os
import resource
import subprocess
import unittest
from pathlib import Path

from support import IMGFILT, Case, need, need_programs, noise, np, program

need_programs("ffmpeg")
ndimage = need("scipy.ndimage")
LAYOUTS = {
    "420jpeg": (2, 2, 8),
    "422": (2, 1, 8),
    "444p12": (1, 1, 12),
    "420p10": (2, 2, 10),
    "mono": (0, 0, 8),
    "mono16": (0, 0, 16),
}


def planes_of(layout, seed, width=37, height=21):
    across, down, bits = LAYOUTS[layout]
    shapes = [(height, width)] + [(-(-height // down), -(-width // across))] * 2 if across else [(height, width)]
    return [
        np.random.default_rng(seed).integers(0, 1 << bits, shape).astype("u1" if bits == 8 else "<u2")
        for shape in shapes
    ]


def video(layout, frames):
    height, width = frames[0][0].shape
    header = f"YUV4MPEG2 W{width} H{height} F25:1 Ip A1:1 C{layout} XCOLORRANGE=FULL\n".encode()
    return header + b"".join(b"FRAME\n" + b"".join(plane.tobytes() for plane in frame) for frame in frames)


def pgm(pixels):
    return b"P5\n%d %d\n255\n" % pixels.shape[::-1] + pixels.tobytes()


def piped(content, *words, **options):
    return subprocess.run([IMGFILT, *words, "-", "-o", "-"], input=content, capture_output=True, check=False, **options)


class Streams(Case):
    def test_each_plane_is_a_grey_image(self):
        for layout, threads in itertools.product(LAYOUTS, "13"):
            with self.subTest(layout=layout, threads=threads):
                frames = [planes_of(layout, seed) for seed in range(7)]
                want = video(
                    layout, [[ndimage.median_filter(plane, 3, mode="nearest") for plane in frame] for frame in frames]
                )
                done = piped(video(layout, frames), "-f", "median", "-j", threads, "--verify")
                self.assertEqual((done.stderr, done.stdout), (b"", want))
                Path("in.y4m").write_bytes(video(layout, frames))
                self.assertEqual(self.report("info", "in.y4m")["pages"], 7)
                self.tool("-f", "median", "in.y4m", "--in-place")
                self.assertEqual(Path("in.y4m").read_bytes(), want)

    def test_colour_follows_a_new_size_and_depth(self):
        luma, blue, red = frame = planes_of("420jpeg", 1)
        done = piped(video("420jpeg", [frame]), "-f", "crop:31x19+2+2", "-f", "crop:9x5+4+6")
        self.assertEqual(done.stdout, video("420jpeg", [[luma[8:13, 6:15], blue[4:7, 3:8], red[4:7, 3:8]]]))
        self.assertIn(b"corner", piped(video("420jpeg", [frame]), "-f", "crop:4x4+1+0").stderr)
        Path("out.y4m").write_bytes(
            piped(video("420jpeg", [frame] * 2), "-f", "resize:19x11:exact", "-f", "u16").stdout
        )
        self.assertEqual(len(program("ffmpeg", "-i", "out.y4m", "-f", "rawvideo", "-")), 2 * 2 * (19 * 11 + 2 * 10 * 6))

    def test_a_run_of_images_may_change_its_size(self):
        images = [noise((5 + index % 2, 70), "u1") + np.uint8(index) for index in range(6)]
        want = b"".join(pgm(255 - image) for image in images)
        self.assertEqual(piped(b"\n".join(map(pgm, images)), "-f", "invert").stdout, want)
        self.assertEqual(
            piped(b"".join(map(pgm, images)), "-f", "normalize", "-f", "crop:3x2+0+2").stdout.count(b"P5\n3 2"), 6
        )
        self.assertEqual(
            piped(b"P2 1 1 9 2\nP2 2 1 9 3 4\n", "-f", "invert").stdout.split(), b"P2 1 1 9 7 P2 2 1 9 6 5".split()
        )
        self.assertIn(
            b"(2 samples)",
            piped(b"P5 1 1 255\naP5 1 1 255\n\0P5 1 1 255\nb", "-f", "copy", "--format", "pbm", "--type", "bit").stderr,
        )

    def test_each_frame_is_out_before_the_next_comes(self):
        frame = video("mono", [[np.zeros((2, 3), "u1")]])
        for (first, rest), threads in itertools.product(((frame, frame[-12:]), (pgm(noise((2, 3), "u1")),) * 2), "124"):
            words = ["timeout", "60", IMGFILT, "-j", threads, "-f", "copy", "-", "-o", "-"]
            with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tool:
                assert tool.stdin and tool.stdout
                for piece in (first, *[rest] * 20):
                    os.write(tool.stdin.fileno(), piece)
                    self.assertEqual(tool.stdout.read(len(piece)), piece)
            self.assertEqual(tool.returncode, 0)

    def test_a_cut_frame_is_an_error_after_the_whole_ones(self):
        frame = noise((900, 1000), "u1")
        for whole, size in ((video("mono", [[frame]] * 5), 6 + frame.size), (pgm(frame) * 5, len(pgm(frame)))):
            for missing in (1, size - 3):
                done = piped(whole[:-missing], "-f", "copy")
                self.assertEqual((done.returncode, done.stdout == whole[:-size]), (1, True))
                self.assertRegex(done.stderr, b"truncated")
            Path("cut").write_bytes(whole[:-1])
            self.tool("-f", "copy", "cut", "-o", "none", code=1, says="truncated")
            self.assertFalse(Path("none").exists())

    def test_a_long_stream_fills_neither_memory_nor_disk(self):
        frame = noise((100, 200), "u1")
        for whole in (video("mono", [[frame]] * 3000), pgm(frame) * 3000):
            done = piped(
                whole,
                "-f",
                "normalize",
                "--memory",
                "16M",
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20,) * 2),
            )
            self.assertEqual((done.stderr, len(done.stdout)), (b"", len(whole)))
            Path("in").write_bytes(whole)
            self.assertLess(self.peak_mebibytes("-f", "box", "in", "-o", "out"), 30)

    def test_what_a_stream_cannot_do_is_refused(self):
        clip = video("420p10", [planes_of("420p10", 1)] * 2)
        for content, words, cause in (
            (clip, ("-f", "gaussian:1x1x1"), "one at a time"),
            (pgm(noise((2, 3), "u1")) * 2, ("-f", "normalize:batch"), "one at a time"),
            (clip, ("-f", "f32"), "u8 or u16"),
            (clip, ("-f", "copy", "--format", "png"), "only be filtered into YUV4MPEG2"),
            (clip[:-1] + b"\xff", ("-f", "copy"), "more than its 10 bits"),
            (b"YUV4MPEG2 W900000 H900000 F1:1 Ip A1:1\n", ("-f", "copy"), "--max-pixels"),
        ):
            done = piped(content, *words)
            self.assertEqual(done.returncode, 1)
            self.assertIn(cause, done.stderr.decode())


unittest.main()
