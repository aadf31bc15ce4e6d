#!/usr/bin/env python3
"""stores.py IMGFILT: times 3D filters from Zarr to Zarr, against dask-image, at ten times the depth, and over two ranks.

It needs `pip install dask-image zarr`, mpirun, GNU time and 10 GB in TMPDIR."""

import os
import sys
import tempfile
from importlib import import_module

from timing import command

np = import_module("numpy")
zarr = import_module("zarr")
IMGFILT = os.path.abspath(sys.argv[1])
RIVALS = {
    "gaussian:2x2x2": "gaussian_filter(a, 2, mode='nearest')",
    "median:3x3x3": "median_filter(a, 3, mode='nearest')",
}
DASK = """
import dask.array, zarr
from dask_image import ndfilters
a = dask.array.from_zarr("in.zarr")
lz4 = zarr.codecs.BloscCodec(cname="lz4", shuffle="shuffle")
ndfilters.{}.store(zarr.create_array("out.zarr", shape=a.shape, chunks=a.chunksize, dtype=a.dtype, compressors=lz4), lock=False)
"""


def save_volume(path: str, depth: int) -> None:
    """Waves under a camera's noise."""
    z, y, x = np.ogrid[:128, :1024, :1024]
    waves = (2000 + 900 * np.sin(x / 31) * np.cos(y / 47)).astype("u2") + (3 * z).astype("u2")
    slab = waves + np.random.default_rng(1).integers(0, 64, waves.shape, "u2")
    lz4 = zarr.codecs.BloscCodec(cname="lz4", shuffle="shuffle")
    layout = {"chunks": (32, 256, 256), "dtype": "u2", "compressors": lz4, "dimension_names": list("zyx")}
    array = zarr.create_array(path, shape=(depth, 1024, 1024), **layout)
    for top in range(0, depth, 128):
        array[top : top + 128] = slab


def main() -> None:
    save_volume("in.zarr", 128)
    save_volume("deep.zarr", 1280)
    print(
        "| filter | imgfilt s | dask-image s | times faster | peak MB | its MB | ten times as deep: s | MB | two ranks: s |"
    )
    print("|---|" + "--:|" * 8)
    for name, call in RIVALS.items():
        ours, peak = command(IMGFILT, "-j", "2", "-f", name, "in.zarr", "-o", "out.zarr")
        theirs, their_peak = command(sys.executable, "-c", DASK.format(call), runs=1, warms_up=False)
        deep = ("-q", "-f", name, "deep.zarr", "-o", "out.zarr")
        alone, deep_peak = command(IMGFILT, "-j", "2", *deep, warms_up=False)
        ranks, _ = command("mpirun", "-n", "2", IMGFILT, "--mpi", "--shared-fs", "-j", "1", *deep, warms_up=False)
        cells = f"{ours:.2f} | {theirs:.1f} | {theirs / ours:.1f} | {peak:.0f} | {their_peak:.0f}"
        print(f"| `{name}` | {cells} | {alone:.1f} | {deep_peak:.0f} | {ranks:.1f} |", flush=True)


os.environ |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    main()
