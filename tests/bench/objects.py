#!/usr/bin/env python3
"""objects.py IMGFILT: times labels and distances from NPY to NPY, against cc3d and edt at sizes that those can hold.

It needs `pip install connected-components-3d edt scipy`, GNU time and 13 GB in TMPDIR."""

import os
import sys
import tempfile
from importlib import import_module

from timing import command

np = import_module("numpy")
ndimage = import_module("scipy.ndimage")
IMGFILT = os.path.abspath(sys.argv[1])
RIVALS = {
    "label": ("cc3d", "cc3d.connected_components(a, out_dtype='u4', binary_image=True)"),
    "distance": ("edt", f"edt.edt(a.view(bool), parallel={len(os.sched_getaffinity(0))})"),
}


def save_blobs(tile: tuple[int, ...], repeats: int) -> None:
    """A mask of which a quarter is blobs, made from a tile that has no seams."""
    smooth = ndimage.gaussian_filter(np.random.default_rng(1).random(tile, "f4"), 12 / len(tile), mode="wrap")
    np.save("in.npy", np.tile((smooth > np.quantile(smooth, 0.75)).view("u1"), [repeats] * len(tile)))


def main() -> None:
    print("| mask | filter | imgfilt s | peak MB | rival | its s | its MB |\n|---|---|--:|--:|---|--:|--:|")
    for tile, repeats in (((250,) * 3, 2), ((250,) * 3, 4), ((2500,) * 2, 4), ((2500,) * 2, 20)):
        save_blobs(tile, repeats)
        size, is_small = f"{tile[0] * repeats:,}{'²³'[len(tile) - 2]}", (tile[0] * repeats) ** len(tile) < 2e8
        for name, (rival, call) in RIVALS.items():
            words = ("-f", name, "--axes", "ZYX"[-len(tile) :], "in.npy", "-o", "out.npy")
            seconds, peak = command(IMGFILT, *words, runs=3 if is_small else 1, warms_up=False)
            theirs = "| |"
            if is_small:
                code = f"import numpy, {rival}; a = numpy.load('in.npy'); numpy.save('out.npy', {call})"
                theirs = "{} | {:.1f} | {:.0f}".format(rival, *command(sys.executable, "-c", code, warms_up=False))
            print(f"| {size} | `{name}` | {seconds:.1f} | {peak:.0f} | {theirs} |", flush=True)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    main()
