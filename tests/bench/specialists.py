#!/usr/bin/env python3
"""specialists.py IMGFILT PHOTO: times filters in memory against Halide, two resizers and OpenCV's turns, on every core.

It needs `pip install halide pic-scale cykooz.resizer opencv-python-headless pillow numpy`. Halide gets a padded image and the fastest of
several schedules, and its time leaves out compiling. Every rival's pixels are compared with imgfilt's.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from functools import reduce
from importlib import import_module
from itertools import product
from typing import Any

np = import_module("numpy")
hl = import_module("halide")
pillow = import_module("PIL.Image")
THREADS = len(os.sched_getaffinity(0))
MARGIN = 8
DECIMALS = np.random.default_rng(7).uniform(-0.06, 0.14, (5, 5)).round(4)
SEPIA = "l = 0.3 * r + 0.59 * g + 0.11 * b; l * 1.1, l * 0.95, l * 0.75"
VIGNETTE = "dx = x / width - 0.5; dy = y / height - 0.5; v * (1 - 1.2 * (dx * dx + dy * dy))"
HARRIS = (
    "gx = v[1,0] - v[-1,0]; gy = v[0,1] - v[0,-1]; xx = box(gx * gx, 3); yy = box(gy * gy, 3); xy = box(gx * gy, 3);"
    "xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy)"
)

# A rival's name, and the call that is timed, which returns its result.
Rivals = Iterator[tuple[str, Callable[[], Any]]]
# An image in Halide, as a function of the offset from the pixel.
Field = Callable[[int, int], Any]


class Pipeline:
    """Halide's form of each job. A row is one run of samples, so that vectors need not take pixels apart."""

    def __init__(self, image: Any) -> None:
        self.height, self.width, self.channels = image.shape
        self.x, self.y, self.c = hl.Var(), hl.Var(), hl.Var()
        self.padded = np.pad(image, [(MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0)], "edge")
        self.samples = hl.Buffer(self.padded.reshape(len(self.padded), -1))
        self.stages: list[Any] = []

    def v(self, dx: int = 0, dy: int = 0) -> Any:
        return self.samples[self.x + (MARGIN + dx) * self.channels, self.y + MARGIN + dy]

    def held(self, value: Any) -> Field:
        stage = hl.Func()
        stage[self.x, self.y] = value
        self.stages.append(stage)
        return lambda dx, dy: stage[self.x + dx * self.channels, self.y + dy]

    def blurred(self, sigma: int) -> Any:
        """Weights of 8 bits, which keep both passes in 16-bit lanes."""
        offsets = range(-3 * sigma, 3 * sigma + 1)
        bell = np.exp(-0.5 * (np.array(offsets) / sigma) ** 2)
        whole = np.round(256 * bell / bell.sum()).astype(int)
        whole[3 * sigma] += 256 - whole.sum()
        weight = dict(zip(offsets, whole.tolist()))
        pairs = [(hl.u16(self.v(0, -d)) + hl.u16(self.v(0, d))) * weight[d] for d in offsets if d > 0]
        column = self.held(total([hl.u16(self.v()) * weight[0], *pairs]))
        return hl.u8((total([hl.u16(hl.u32(column(d, 0)) * (weight[d] * 256) >> 16) for d in offsets]) + 128) >> 8)

    def sharpen(self) -> Any:
        cross = total([hl.i16(self.v(*offset)) for offset in ((-1, 0), (1, 0), (0, -1), (0, 1))])
        return hl.u8(hl.clamp(5 * hl.i16(self.v()) - cross, 0, 255))

    def median(self) -> Any:
        low, middle, high = (self.held(value) for value in sorted_three([self.v(0, dy) for dy in (-1, 0, 1)]))
        ranks = ((low, 2), (middle, 1), (high, 0))
        return sorted_three([sorted_three([row(dx, 0) for dx in (-1, 0, 1)])[rank] for row, rank in ranks])[1]

    def gaussian(self) -> Any:
        return self.blurred(2)

    def unsharp(self) -> Any:
        return hl.u8(hl.clamp(2 * hl.i16(self.v()) - hl.i16(self.blurred(1)), 0, 255))

    def decimals(self) -> Any:
        floats = self.held(hl.f32(self.v()))
        return level(total([floats(i - 2, j - 2) * hl.f32(float(w)) for (j, i), w in np.ndenumerate(DECIMALS)]))

    def steps(self) -> Any:
        return hl.max(hl.absd(self.v(), self.v(1, 0)), hl.absd(self.v(), self.v(0, 1)))

    def sepia(self) -> Any:
        r, g, b = (hl.f32(self.samples[3 * (self.x + MARGIN) + c, self.y + MARGIN]) for c in range(3))
        light = hl.f32(0.3) * r + hl.f32(0.59) * g + hl.f32(0.11) * b
        return level(light * hl.mux(self.c, [hl.f32(gain) for gain in (1.1, 0.95, 0.75)]))

    def vignette(self) -> Any:
        dx, dy = hl.f32(self.x) / self.width - 0.5, hl.f32(self.y) / self.height - 0.5
        return level(hl.f32(self.v()) * (1 - hl.f32(1.2) * (dx * dx + dy * dy)))

    def harris(self) -> Any:
        def mean_product(a: Field, b: Field) -> Any:
            column = self.held(total([a(0, dy) * b(0, dy) for dy in (-1, 0, 1)]))
            return total([column(dx, 0) for dx in (-1, 0, 1)]) / 9

        gx, gy = self.held(self.v(1, 0) - self.v(-1, 0)), self.held(self.v(0, 1) - self.v(0, -1))
        xx, yy, xy = mean_product(gx, gx), mean_product(gy, gy), mean_product(gx, gy)
        return xx * yy - xy * xy - hl.f32(0.04) * (xx + yy) * (xx + yy)


def total(terms: list[Any]) -> Any:
    return reduce(lambda a, b: a + b, terms)


def level(value: Any) -> Any:
    return hl.u8(hl.clamp(value + 0.5, 0, 255))


def sorted_three(values: list[Any]) -> list[Any]:
    low, high, last = hl.min(*values[:2]), hl.max(*values[:2]), values[2]
    return [hl.min(low, last), hl.max(low, hl.min(high, last)), hl.max(high, last)]


def halide(job: Callable[[Pipeline], Any]) -> Callable[[Any], Rivals]:
    def schedules(image: Any) -> Rivals:
        for (rows, slides), vectors in product(((32, True), (8, False)), (1, 2)):
            pipeline, result, strip, row = Pipeline(image), hl.Func(), hl.Var(), hl.Var()
            x, y, c = pipeline.x, pipeline.y, pipeline.c
            pixels = np.empty_like(image)
            if job is Pipeline.sepia:
                result[c, x, y] = job(pipeline)
                result.bound(c, 0, 3).unroll(c).output_buffer().dim(0).set_bounds(0, 3).dim(1).set_stride(3)
                target = hl.Buffer(pixels)
            else:
                result[x, y] = job(pipeline)
                target = hl.Buffer(pixels.reshape(len(pixels), -1))
            lanes = vectors * hl.get_jit_target_from_environment().natural_vector_size(target.type())
            result.split(y, strip, row, rows).parallel(strip).vectorize(x, lanes)
            for stage in pipeline.stages:
                stage.store_at(result, strip).compute_at(result, row if slides else strip).vectorize(x, lanes)
            result.compile_jit()
            yield "Halide", lambda: result.realize(target) or pixels

    return schedules


def resizers(size: tuple[int, int]) -> Callable[[Any], Rivals]:
    def both(image: Any) -> Rivals:
        scale, fast = import_module("pic_scale"), import_module("cykooz_resizer")
        picture = pillow.fromarray(image)
        plan = scale.Plan(picture.size, size, scale.Resampling.LANCZOS, picture.mode, workers=THREADS)
        yield "pic-scale", lambda: plan.resize(picture)
        pixel = getattr(fast.PixelType, f"U8x{image.shape[2]}")
        source, target = fast.ImageData(*picture.size, pixel, image.tobytes()), fast.ImageData(*size, pixel)
        options, resizer = fast.ResizeOptions(thread_pool=fast.ResizerThreadPool(num_threads=THREADS)), fast.Resizer()
        yield "fast_image_resize", lambda: resizer.resize(source, target, options) or target

    return both


def turn(degrees: int, kernel: str = "") -> Callable[[Any], Rivals]:
    def opencv(image: Any) -> Rivals:
        cv2 = import_module("cv2")
        height, width = image.shape[:2]
        if not kernel:
            turned = np.rot90(image).copy()
            yield "OpenCV", lambda: cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE, turned)
            return
        matrix, target = cv2.getRotationMatrix2D((width / 2 - 0.5, height / 2 - 0.5), -degrees, 1), image.copy()
        flags, white = getattr(cv2, f"INTER_{kernel.upper()}"), (255 if image.dtype == "u1" else 1,) * 4
        yield "OpenCV", lambda: cv2.warpAffine(image, matrix, (width, height), target, flags, borderValue=white)

    return opencv


def mean_difference(ours: Any, theirs: Any) -> float:
    """In levels of 8 bits."""
    pixels = np.frombuffer(theirs.get_buffer(), "u1") if hasattr(theirs, "get_buffer") else np.asarray(theirs)
    return float(abs(ours.ravel() - pixels.ravel().astype("f4")).mean() * (255 if ours.dtype == "f4" else 1))


def main(imgfilt: str, photo: str, folder: str) -> None:
    rgb = np.asarray(pillow.open(photo).convert("RGB").resize((6000, 4000)))
    grey = rgb[..., 1:2].copy()
    jobs = [
        ("`sharpen`", rgb, "-f", "sharpen", halide(Pipeline.sharpen)),
        ("`median:3`", rgb, "-f", "median:3", halide(Pipeline.median)),
        ("`gaussian:2`", rgb, "-f", "gaussian:2", halide(Pipeline.gaussian)),
        ("`unsharp`", rgb, "-f", "unsharp", halide(Pipeline.unsharp)),
        ("5x5 decimals", rgb, "-k", ";".join(" ".join(map(str, row)) for row in DECIMALS), halide(Pipeline.decimals)),
        ("steps", rgb, "-e", "max(abs(v - v[1,0]), abs(v - v[0,1]))", halide(Pipeline.steps)),
        ("sepia", rgb, "-e", SEPIA, halide(Pipeline.sepia)),
        ("vignette, grey", grey, "-e", VIGNETTE, halide(Pipeline.vignette)),
        ("Harris corners, `f32`", grey / np.float32(255), "-e", HARRIS, halide(Pipeline.harris)),
        ("shrink to 1600 x 1067", rgb, "-f", "resize:1600x1067:exact", resizers((1600, 1067))),
        ("the same with alpha", np.dstack([rgb, grey[::-1]]), "-f", "resize:1600x1067:exact", resizers((1600, 1067))),
        ("enlarge 4 times", rgb[::4, ::4].copy(), "-f", "resize:6000x4000:exact", resizers((6000, 4000))),
        ("`rotate:90`", rgb, "-f", "rotate:90", turn(90)),
        ("turn by 7°, linear", rgb, "-f", "rotate:7:same:linear", turn(7, "linear")),
        ("turn by 7°, cubic", rgb, "-f", "rotate:7:same", turn(7, "cubic")),
        ("the same, grey", grey, "-f", "rotate:7:same", turn(7, "cubic")),
        ("the same, `f32`", grey / np.float32(255), "-f", "rotate:7:same", turn(7, "cubic")),
    ]
    print("| job | imgfilt ms | rival | its ms | times faster |\n|---|--:|---|--:|--:|")
    for name, image, option, text, rivals in jobs:
        source, result = f"{folder}/in.tif", f"{folder}/out.npy"
        pillow.fromarray(image.squeeze()).save(source)
        subprocess.run([imgfilt, option, text, source, "-o", result], check=True)
        report = subprocess.check_output(
            [imgfilt, "compare", "-b", "tbb", "--runs", "15", "--json", option, text, source]
        )
        ours = json.loads(report)["backends"][0]["filter"]["median_s"]
        timed = []
        for rival, run in rivals(image):
            difference = mean_difference(np.load(result), run())
            timed.append((statistics.median(timeit.repeat(run, number=1, repeat=15)), rival, difference))
        theirs, rival, difference = min(timed)
        print(f"{name}: the pixels differ by {difference:.2f} levels on average", file=sys.stderr)
        print(f"| {name} | {1e3 * ours:.1f} | {rival} | {1e3 * theirs:.1f} | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2], scratch)
