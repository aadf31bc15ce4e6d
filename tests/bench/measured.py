#!/usr/bin/env python3
"""measured.py IMGFILT [projections] [elevation] [nodata]: times projections, terrain against gdaldem, and filters
with nodata against the same without.

It needs tifffile, gdaldem, GNU time and 5 GB in TMPDIR."""

import json
import os
import subprocess
import sys
import tempfile
from importlib import import_module

from timing import command

np = import_module("numpy")
tifffile = import_module("tifffile")
IMGFILT = os.path.abspath(sys.argv[1])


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
    print("| filter | s | peak MB |\n|---|--:|--:|")
    for kind, memory in (("mean", "1G"), ("sum", "1G"), ("stddev", "1G"), ("median", "64M")):
        words = ("-q", "-j", "2", "--memory", memory, "--stack", "-f", f"project:{kind}", "darks", "-o", "out.tif")
        seconds, peak = command(IMGFILT, *words, runs=1)
        print(f"| `project:{kind}` | {seconds:.1f} | {peak:.0f} |", flush=True)


def elevation() -> None:
    print("| heights | `hillshade` | `slope` | `aspect` |\n|---|--:|--:|--:|")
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
    for section in (projections, elevation, nodata):
        if section.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            section()
            print()
