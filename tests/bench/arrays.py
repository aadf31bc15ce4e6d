#!/usr/bin/env python3
"""arrays.py IMGFILT [PART...]: times the Python package. The parts are overhead, large, opencv and scipy.

It needs `pip install ./cli/python opencv-python-headless scipy scikit-image`. Times are medians, and every call makes
its own result unless it is said to have `out`.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import imgfilt
import numpy as np

Call = Callable[[], object]
SHARPEN = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], "f4")


def noise(shape: tuple[int, ...], dtype: str = "u1") -> Any:
    values = np.random.default_rng(1).random(shape, "f4")
    return values if dtype == "f4" else (values * np.iinfo(dtype).max).astype(dtype)


def seconds(*calls: Call, rounds: int = 9) -> list[float]:
    """The calls take turns, so that a busy moment of the machine slows them alike."""
    counts = [max(1, int(0.02 / timeit.timeit(call, number=1))) for call in calls for _ in range(2)][1::2]
    turns = [[timeit.timeit(call, number=count) / count for call, count in zip(calls, counts)] for _ in range(rounds)]
    return [statistics.median(times) for times in zip(*turns)]


def overhead() -> None:
    tiny, recipe = noise((8, 8)), imgfilt.Recipe("gaussian:1")
    sigmas = iter(np.linspace(1, 2, 1_000_000).tolist())
    rows: dict[str, Call] = {
        "`imgfilt.gaussian(a, 1)`": lambda: imgfilt.gaussian(tiny, 1),
        '`imgfilt.apply(a, "median:3", "unsharp:2")`': lambda: imgfilt.apply(tiny, "median:3", "unsharp:2"),
        "`recipe(a)`": lambda: recipe(tiny),
        "`imgfilt.otsu(a)`, which takes two passes": lambda: imgfilt.otsu(tiny),
        "`imgfilt.gaussian` with a new sigma each time": lambda: imgfilt.gaussian(tiny, next(sigmas)),
    }
    print("| a call on 8 x 8 | µs |\n|---|--:|")
    for name, taken in zip(rows, seconds(*rows.values())):
        print(f"| {name} | {taken * 1e6:.1f} |")
    code = "import numpy, time; start = time.perf_counter(); import imgfilt; print(time.perf_counter() - start)"
    imports = [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(9)]
    print(f"\n`import imgfilt` takes {statistics.median(imports) * 1e3:.0f} ms beyond NumPy.")


def large() -> None:
    print("| 6000 x 4000, with `out` | Python ms | `compare` ms | ratio |\n|---|--:|--:|--:|")
    rgb, floats = noise((4000, 6000, 3)), noise((4000, 6000), "f4")
    for image, steps in [(rgb, ["sharpen", "median:3", "gaussian:2", "box:31", "median:7"]), (floats, ["gaussian:2"])]:
        out = np.empty_like(image)
        with tempfile.NamedTemporaryFile(suffix=".npy") as file:
            np.save(file.name, image)
            for step in steps:
                command = [sys.argv[1], "compare", "-b", "tbb", "--json", "--runs", "9", "-f", step, file.name]
                turns = [
                    (
                        seconds(partial(imgfilt.apply, image, step, out=out), rounds=5)[0],
                        json.loads(subprocess.check_output(command))["backends"][0]["filter"]["median_s"],
                    )
                    for _ in range(3)
                ]
                ours, own = map(statistics.median, zip(*turns))
                print(f"| `{step}`, {image.dtype} | {ours * 1e3:.1f} | {own * 1e3:.1f} | {ours / own:.2f} |")


def opencv() -> None:
    cv2 = import_module("cv2")
    square = np.ones((3, 3), "u1")
    rows: dict[str, tuple[Callable[[Any], object], Callable[[Any], object]]] = {
        "gaussian:1": (lambda a: imgfilt.gaussian(a, 1), lambda a: cv2.GaussianBlur(a, (0, 0), 1)),
        "gaussian:3": (lambda a: imgfilt.gaussian(a, 3), lambda a: cv2.GaussianBlur(a, (0, 0), 3)),
        "box:5": (lambda a: imgfilt.box(a, 5), lambda a: cv2.blur(a, (5, 5))),
        "sharpen": (imgfilt.sharpen, lambda a: cv2.filter2D(a, -1, SHARPEN)),
        "sobel:x": (lambda a: imgfilt.sobel(a, "x"), lambda a: cv2.Sobel(a, -1, 1, 0)),
        "median:3": (lambda a: imgfilt.median(a, 3), lambda a: cv2.medianBlur(a, 3)),
        "median:5": (lambda a: imgfilt.median(a, 5), lambda a: cv2.medianBlur(a, 5)),
        "dilate:3": (lambda a: imgfilt.dilate(a, 3), lambda a: cv2.dilate(a, square)),
    }
    images = {
        "224² grey": noise((224, 224)),
        "224² RGB": noise((224, 224, 3)),
        "224² float32": noise((224, 224), "f4"),
        "512² grey": noise((512, 512)),
        "1080p RGB": noise((1080, 1920, 3)),
    }
    print(
        f"| times faster than OpenCV {cv2.__version__} (imgfilt's µs) | {' | '.join(images)} |\n|---|{'--:|' * len(images)}"
    )
    for name, calls in rows.items():
        times = [seconds(*(partial(call, image) for call in calls)) for image in images.values()]
        print(f"| `{name}` | {' | '.join(f'{rival / own:.1f} ({own * 1e6:.0f})' for own, rival in times)} |")


def scipy() -> None:
    ndimage = import_module("scipy.ndimage")
    filters, morphology = import_module("skimage.filters"), import_module("skimage.morphology")
    a, doubles, volume = noise((2048, 2048), "u2"), noise((2048, 2048), "f4").astype("f8"), noise((64, 256, 256), "u2")
    disk = morphology.disk(5)
    rows: dict[str, tuple[Call, Call, Call]] = {
        "`gaussian:2`": (
            lambda: imgfilt.gaussian(a, 2),
            lambda: ndimage.gaussian_filter(a, 2),
            lambda: filters.gaussian(a, 2),
        ),
        "`gaussian:2`, `float64`": (
            lambda: imgfilt.gaussian(doubles, 2),
            lambda: ndimage.gaussian_filter(doubles, 2),
            lambda: filters.gaussian(doubles, 2),
        ),
        "`sobel`": (
            lambda: imgfilt.sobel(a, type="f32"),
            lambda: np.hypot(ndimage.sobel(a, 0, "f4"), ndimage.sobel(a, 1, "f4")),
            lambda: filters.sobel(a),
        ),
        "`median:5`": (
            lambda: imgfilt.median(a, 5),
            lambda: ndimage.median_filter(a, 5),
            lambda: filters.median(a, np.ones((5, 5))),
        ),
        "`tophat:11:disk`": (
            lambda: imgfilt.tophat(a, 11, "disk"),
            lambda: ndimage.white_tophat(a, footprint=disk),
            lambda: morphology.white_tophat(a, disk),
        ),
        "`gaussian:2x2x2`, 256 x 256 x 64": (
            lambda: imgfilt.gaussian(volume, (2, 2, 2), axes="ZYX"),
            lambda: ndimage.gaussian_filter(volume, 2),
            lambda: filters.gaussian(volume, 2),
        ),
    }
    versions = [import_module(name).__version__ for name in ("scipy", "skimage")]
    print(f"| 2048² `uint16` | imgfilt ms | SciPy {versions[0]} ms | scikit-image {versions[1]} ms | times faster |")
    print("|---|--:|--:|--:|--:|")
    for name, calls in rows.items():
        own, *rivals = seconds(*calls, rounds=3)
        print(f"| {name} | {own * 1e3:.1f} | {rivals[0] * 1e3:.0f} | {rivals[1] * 1e3:.0f} | {min(rivals) / own:.0f} |")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    warnings.simplefilter("ignore", imgfilt.LossWarning)
    for part in (overhead, large, opencv, scipy):
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            part()
            print()


if __name__ == "__main__":
    main()
