#!/usr/bin/python3
"""measured.py IMGFILT [volumes] [projections] [elevation] [nodata]: times volumes against SciPy, terrain
against gdaldem, and filters with nodata against the same without.

It needs SciPy, tifffile, gdaldem, GNU time and 12 GB in TMPDIR."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

np = import_module("numpy")
ndimage = import_module("scipy.ndimage")
tifffile = import_module("tifffile")
IMGFILT = os.path.abspath(sys.argv[1])


def command(*words: str, runs: int = 5) -> tuple[float, float]:
    """The median seconds after a warm-up, and the peak MB. The output is out.tif."""
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        subprocess.run(["/usr/bin/time", "-f", "%M", "-o", "peak", *words], check=True)
        times.append(time.perf_counter() - start)
        os.remove("out.tif")
    with open("peak") as peak:
        return statistics.median(times[1:]), int(peak.read()) / 1024


def seconds_of(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def volumes() -> None:
    stack = np.random.default_rng(1).integers(0, 65536, (256, 1024, 1024), "u2")
    tifffile.imwrite("stack.tif", stack)
    tifffile.imwrite(
        "tall.tif", (page for _ in range(10) for page in stack), shape=(2560, 1024, 1024), dtype="u2", bigtiff=True
    )
    os.sync()
    rivals = {
        "gaussian:2x2x2": lambda: ndimage.gaussian_filter(stack, 2, mode="nearest"),
        "median:3x3x3": lambda: ndimage.median_filter(stack, 3, mode="nearest"),
    }
    print("| filter | imgfilt s | SciPy s | ratio | peak MB | with 2,560 slices |\n|---|--:|--:|--:|--:|--:|")
    for name, rival in rivals.items():
        ours, peak = command(IMGFILT, "-j", "2", "-f", name, "stack.tif", "-o", "out.tif")
        _, tall = command(IMGFILT, "-j", "2", "-f", name, "tall.tif", "-o", "out.tif", runs=1)
        theirs = seconds_of(rival)
        print(f"| {name} | {ours:.2f} | {theirs:.1f} | {theirs / ours:.1f} | {peak:.0f} | {tall:.0f} |", flush=True)


def terrain(dtype: str, voids: str, nodata: float) -> None:
    y, x = np.ogrid[:6000, :6000]
    random = np.random.default_rng(1)
    heights = 120 + 90 * np.sin(x / 190) * np.cos(y / 130) + random.integers(0, 20, (6000, 6000))
    if voids == "areas":
        # The corners of a scene that lies at an angle, and a lake.
        heights[abs(x - 3000) + abs(y - 3000) > 4000] = nodata
        heights[(x - 2000) ** 2 + (y - 3000) ** 2 < 400**2] = nodata
    if voids == "scattered":
        heights[random.random(heights.shape) < 0.01] = nodata
    tags = [(33550, "d", 3, (30, 30, 0)), (33922, "d", 6, (0,) * 6), (42113, "s", 0, str(nodata))]
    tifffile.imwrite("dem.tif", heights.astype(dtype), extratags=tags, rowsperstrip=16)


def projections() -> None:
    random = np.random.default_rng(1)
    os.mkdir("darks")
    frame = random.normal(1000, 30, (4000, 6000)).astype("u2")
    for index in range(100):
        tifffile.imwrite(f"darks/{index}.tif", np.roll(frame, 7919 * index))
    os.sync()
    print("| projection | s | peak MB |\n|---|--:|--:|")
    for kind, memory in (("mean", "1G"), ("sum", "1G"), ("stddev", "1G"), ("median", "64M")):
        words = ("-q", "-j", "2", "--memory", memory, "--stack", "-f", f"project:{kind}", "darks", "-o", "out.tif")
        seconds, peak = command(IMGFILT, *words, runs=1)
        print(f"| {kind} | {seconds:.1f} | {peak:.0f} |", flush=True)


def elevation() -> None:
    print("| heights | hillshade | slope | aspect |\n|---|--:|--:|--:|")
    for dtype in ("int16", "float32"):
        for voids in ("none", "areas"):
            terrain(dtype, voids, -9999)
            cells = []
            for name in ("hillshade", "slope", "aspect"):
                ours, _ = command(IMGFILT, "-j", "2", "-f", name, "dem.tif", "-o", "out.tif", runs=3)
                theirs, _ = command("gdaldem", name, "-q", "dem.tif", "out.tif", runs=3)
                cells.append(f"{1e3 * ours:.0f} / {1e3 * theirs:.0f}")
            print(f"| {dtype}, voids: {voids} |", " | ".join(cells), "|", flush=True)


def in_memory(name: str, *options: str) -> float:
    words = [IMGFILT, "compare", "-b", "tbb", "-j", "2", "--runs", "7", "--json", "-f", name, *options, "dem.tif"]
    return float(json.loads(subprocess.check_output(words))["backends"][0]["filter"]["median_s"])


def nodata() -> None:
    """Each cell is the time over that with --nodata none: as a whole command, and for the filter in memory."""
    filters = ("gaussian:2", "box:5", "median:3", "dilate:5", "sobel")
    print("| type | voids |", " | ".join(filters), "|\n|---|---|" + "--:|" * len(filters))
    for dtype, value in (("uint8", 0), ("uint16", 0), ("float32", -9999)):
        for voids in ("none", "areas", "scattered"):
            terrain(dtype, voids, value)
            cells = []
            for name in filters:
                words = (IMGFILT, "-j", "2", "-f", name, "dem.tif", "-o", "out.tif")
                whole = command(*words)[0] / command(*words, "--nodata", "none")[0]
                cells.append(f"{whole:.1f} / {in_memory(name) / in_memory(name, '--nodata', 'none'):.1f}")
            print(f"| {dtype} | {voids} |", " | ".join(cells), "|", flush=True)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    for section in (volumes, projections, elevation, nodata):
        if section.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            section()
            print()
