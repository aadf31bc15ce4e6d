"""Reads the race's lines on standard input, and adds CuPy's time for each row. With --cpu it rehearses on SciPy."""

import re
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

ON_CPU = "--cpu" in sys.argv
arrays = import_module("numpy" if ON_CPU else "cupy")
ndimage = import_module("scipy.ndimage" if ON_CPU else "cupyx.scipy.ndimage")

# Past this size, CuPy sorts every window for seconds on end.
LARGEST_MEDIAN = 11

# Made once, so that uploading them is not part of CuPy's time.
SOBEL_DIFFERENCE = arrays.array([-1, 0, 1], "float32")
SOBEL_SMOOTHING = arrays.array([1, 2, 1], "float32")


def make_image(sample_type: str, side: int, channels: int) -> Any:
    noise = arrays.random.random((side, side, channels)).astype("float32")
    if sample_type == "f32":
        return noise
    return (noise * 255).astype("uint8") if sample_type == "u8" else (noise * 65535).astype("uint16")


def disk(size: int) -> Any:
    squares = (arrays.arange(size) - size // 2) ** 2
    return (squares[:, None] + squares[None, :] <= (size // 2) ** 2)[:, :, None]


def slope(image: Any, axis: int) -> Any:
    """ndimage.sobel would also smooth across the channels."""
    across = ndimage.correlate1d(image, SOBEL_DIFFERENCE, axis, "float32", "nearest")
    return ndimage.correlate1d(across, SOBEL_SMOOTHING, 1 - axis, mode="nearest")


def make_call(spelled: str, image: Any) -> Callable[[], object] | None:
    """The nearest call to the filter, if there is one."""
    name, *values = spelled.split(":")
    size = int(values[0]) if values and values[0].isdigit() else 1
    window = (size, size, 1)
    common = {"output": arrays.empty_like(image), "mode": "nearest"}
    shaped = {"footprint": disk(size)} if "disk" in values else {"size": window}
    if name in ("emboss", "sharpen", "kernel"):
        return partial(ndimage.correlate, image, arrays.random.random(window).astype("float32"), **common)
    if (name == "median" and size > LARGEST_MEDIAN) or spelled == "box:31:disk":
        return None
    sigmas_to_edge = 3 if image.dtype == "uint8" else 4
    calls: dict[str, Callable[[], object]] = {
        "gaussian": partial(ndimage.gaussian_filter, image, (size, size, 0), truncate=sigmas_to_edge, **common),
        "box": partial(ndimage.uniform_filter, image, window, **common),
        "median": partial(ndimage.median_filter, image, window, **common),
        "dilate": partial(ndimage.maximum_filter, image, **shaped, **common),
        "tophat": partial(ndimage.white_tophat, image, **shaped, **common),
        "morph-gradient": partial(ndimage.morphological_gradient, image, **shaped, **common),
        "sobel": lambda: arrays.hypot(slope(image, 0), slope(image, 1)),
        "max": image.max,
    }
    return calls.get(name)


def milliseconds(call: Callable[[], object]) -> float:
    if ON_CPU:
        began = time.perf_counter()
        call()
        return 1e3 * (time.perf_counter() - began)
    start, end = arrays.cuda.Event(), arrays.cuda.Event()
    start.record()
    call()
    end.record()
    end.synchronize()
    return float(arrays.cuda.get_elapsed_time(start, end))


def main() -> None:
    for line in sys.stdin:
        row, side, who, _ = line.split()
        # CuPy knows neither alpha nor nodata, and these images are no volumes.
        plain = re.fullmatch(r"([\w-]+(?::\d+)?(?::disk)?)/(\w+)x([1-3])", row)
        if who != "imgfilt" or plain is None:
            continue
        spelled, sample_type, channels = plain.groups()
        if call := make_call(spelled, make_image(sample_type, int(side), int(channels))):
            after_warm_up = [milliseconds(call) for _ in range(4)][1:]
            print(row, side, "CuPy", statistics.median(after_warm_up), flush=True)


if __name__ == "__main__":
    main()
