"""Stores as other programs write them."""

import subprocess
from pathlib import Path

import zarr
from support import IMGFILT

TYPES = {"t": "time", "c": "channel"}


def save(path, array, names="zyx", *, version=3, scale=None, more=None, **options):
    """An OME-Zarr image of one level."""
    axes = [{"name": name, "type": TYPES.get(name, "space")} for name in names]
    for axis in axes:
        axis |= {"unit": "micrometer"} if axis["type"] == "space" and scale else {}
    step = {"type": "scale", "scale": scale or [1] * len(names)}
    multiscale = {"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": [step]}]}
    ome = {"multiscales": [multiscale | ({"version": "0.4"} if version == 2 else {})], **(more or {})}
    attributes = {"ome": ome | {"version": "0.5"}} if version == 3 else ome
    group = zarr.create_group(path, zarr_format=version, attributes=attributes, overwrite=True)
    options |= {"dimension_names": list(names)} if version == 3 else {}
    group.create_array("0", shape=array.shape, dtype=array.dtype, **options)[:] = array


def load(path, level=0):
    return zarr.open_array(f"{path}/{level}", mode="r")[:]


def files_of(path):
    return {str(file.relative_to(path)): file.read_bytes() for file in Path(path).rglob("*") if file.is_file()}


def run(*words, launcher=(), **options):
    return subprocess.run([*launcher, IMGFILT, *words], capture_output=True, text=True, check=False, **options)


def refusal(*words, **options):
    done = run(*words, **options)
    assert done.returncode in (1, 2), done.stderr
    return done.stderr
