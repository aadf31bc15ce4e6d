"""Animated GIF, PNG and WebP, as Pillow and ffmpeg play them."""

import itertools
import struct
import unittest
from pathlib import Path

from support import Case, need, need_programs, noise, np, program, scene

need_programs("ffmpeg", "cjxl", "avifenc")
Image = need("PIL.Image")
KINDS = ("gif", "png", "webp")
DURATIONS = [30, 200, 70, 50]


def moving_square(background):
    frames = np.zeros((4, 30, 40, 4), "u1") + np.array(background, "u1")
    for index, frame in enumerate(frames):
        frame[5:15, 7 * index : 7 * index + 9] = (250, 60 * index, 9, 255)
    return frames


def save(name, frames, loop=3, **options):
    first, *rest = (Image.fromarray(frame) for frame in frames)
    first.save(name, save_all=True, append_images=rest, duration=DURATIONS, loop=loop, lossless=True, **options)


def play(name):
    """The frames, with no colour where they are clear, their durations, and how often they play."""
    frames, durations = [], []
    with Image.open(name) as file:
        for index in range(file.n_frames):
            file.seek(index)
            frame = np.array(file.convert("RGBA"))
            frames.append(frame * (frame[..., 3:] > 0))
            durations.append(file.info.get("duration"))
        loop = file.info.get("loop")
        # A GIF counts its repeats.
        return np.array(frames), durations, 1 if loop is None else loop + (loop > 0 and file.format == "GIF")


def play_by_ffmpeg(name, shape):
    raw = program("ffmpeg", "-i", name, "-vsync", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgba", "-")
    frames = np.frombuffer(raw, "u1").reshape(shape)
    return frames * (frames[..., 3:] > 0)


class Animations(Case):
    def test_frames_timing_and_loops_pass_between_the_formats(self):
        for source, target, loop in itertools.product(KINDS, KINDS, (0, 3)):
            with self.subTest(source=source, target=target, loop=loop):
                frames = moving_square((9, 90, 200, 255))
                save(f"in.{source}", frames, loop)
                self.tool("-f", "invert", f"in.{source}", "-o", f"out.{target}", "--verify")
                got, durations, plays = play(f"out.{target}")
                self.same(got[..., :3], 255 - frames[..., :3])
                self.assertEqual((durations, plays), (DURATIONS, play(f"in.{source}")[2]))

    def test_pixels_can_become_clear(self):
        frames = moving_square(0)
        save("in.png", frames)
        for name in ("out.gif", "out.png"):
            self.tool("-f", "copy", "in.png", "-o", name)
            self.same(play_by_ffmpeg(name, frames.shape), frames)
            self.tool("-f", "copy", name, "-o", "back.webp")
            self.same(play("back.webp")[0], frames)

    def test_each_disposal_is_composed_as_ffmpeg_does(self):
        frames = moving_square(0)
        for name, disposals in (("in.gif", [2, 3, 1, 1]), ("in.gif", [3, 1, 3, 2]), ("in.png", [0, 2, 1, 0])):
            save(name, frames, disposal=disposals, blend=1)
            self.tool("-f", "copy", name, "-o", "out.webp")
            self.same(play("out.webp")[0] * 1.0, play_by_ffmpeg(name, frames.shape), 1)

    def test_a_gif_that_ffmpeg_optimised_is_copied_exactly(self):
        program("ffmpeg", "-f", "lavfi", "-i", "testsrc=size=64x48:rate=10:duration=1", "in.gif")
        self.tool("-f", "copy", "in.gif", "-o", "out.gif")
        self.same(play_by_ffmpeg("out.gif", (10, 48, 64, 4)), play_by_ffmpeg("in.gif", (10, 48, 64, 4)))

    def test_large_frames_of_a_png_take_several_chunks(self):
        frames = noise((4, 400, 500, 4), "u1")
        save("in.png", frames, compress_level=0)
        self.tool("-f", "copy", "in.png", "--in-place")
        self.same(play("in.png")[0], frames)

    def test_many_colours_are_reduced_with_a_warning(self):
        Image.fromarray(scene(90, 120)).save("in.png")
        self.tool("-f", "copy", "in.png", "-o", "out.gif", says="256 colours")
        ours, pillows = (
            play("out.gif")[0][0, ..., :3],
            np.array(Image.fromarray(scene(90, 120)).quantize().convert("RGB")),
        )
        self.assertLess(np.std(ours - 1.0 * scene(90, 120)), np.std(pillows - 1.0 * scene(90, 120)))
        self.tool("-f", "copy", "--lossless", "in.png", "-o", "out.gif", code=1, says="cannot be lossless")

    def test_a_still_gif_keeps_its_indices(self):
        classes = noise((37, 41), "u1", 0, 9)
        image = Image.fromarray(classes, "P")
        image.putpalette(bytes(range(27)))
        image.save("in.gif", transparency=2, interlace=True, comment=b"a map")
        self.tool("-f", "crop:30x30", "in.gif", "-o", "out.gif")
        with Image.open("out.gif") as out:
            self.same(np.array(out), classes[:30, :30])
            self.assertEqual((out.info["transparency"], out.info["comment"]), (2, b"a map"))

    def test_frames_are_slices_and_other_formats_take_one(self):
        frames = moving_square((9, 90, 200, 255))
        save("in.gif", frames)
        self.tool("-f", "copy", "in.gif", "-o", "out.tif", code=1, says="animation of 4 frames.*--page")
        self.same(self.filtered("-f", "copy", "--page", "3", source="in.gif")[..., :3], frames[2, ..., :3])
        self.same(self.filtered("-f", "project:max", source="in.gif")[..., :3], frames.max(0)[..., :3])
        self.tool("-e", "v[0,0,1]", "in.gif", "-o", "out.png")
        self.same(play("out.png")[0], frames[[1, 2, 3, 3]])
        self.assertEqual(self.report("info", "in.gif")["pages"], 4)

    def test_animated_jpeg_xl_and_avif_are_read(self):
        frames = moving_square((9, 90, 200, 255))
        save("in.png", frames)
        program("cjxl", "-d", "0", "in.png", "in.jxl")
        self.tool("-f", "copy", "in.jxl", "-o", "out.png")
        program("djxl", "in.jxl", "theirs.apng")
        self.same(play("out.png")[0], play("theirs.apng")[0])
        self.assertEqual(play("out.png")[1], DURATIONS)
        for index, frame in enumerate(frames):
            Image.fromarray(frame[..., :3]).save(f"{index}.png")
        program("avifenc", "-l", "--fps", "20", "0.png", "1.png", "2.png", "3.png", "in.avif")
        self.tool("-f", "copy", "in.avif", "-o", "out.png")
        self.same(play("out.png")[0], frames)
        self.assertEqual(play("out.png")[1], [50] * 4)

    def test_damage_and_limits(self):
        save("in.gif", moving_square(255))
        whole = Path("in.gif").read_bytes()
        header = b"GIF89a" + struct.pack("<HH", 1, 1) + b"\x80" + bytes(8)
        pixel = b"," + struct.pack("<4H", 0, 0, 1, 1) + b"\0\2\2\x44\1\0"
        for content, cause in (
            *((whole[:length], "truncated") for length in (9, 40, len(whole) // 2, len(whole) - 1)),
            (header + pixel * 1_000_000 + b";", "more frames than the limit"),
            (header + pixel.replace(b"\1\0\1\0", b"\x09\0\x09\0") + b";", "damaged"),
            (header.replace(b"\1\0\1\0", b"\xff" * 4) + pixel + b";", "--memory"),
        ):
            Path("bad.gif").write_bytes(content)
            self.tool("-f", "box", "--memory", "1G", "bad.gif", "-o", "none.gif", code=1, says=cause)
            self.assertFalse(Path("none.gif").exists())


unittest.main()
