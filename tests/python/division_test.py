"""One image over shards and MPI ranks gives the bytes of one process."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from support import IMGFILT, noise, tool
from zarr_support import files_of, refusal, run, save

VOLUME = (ndimage.gaussian_filter(noise((22, 150, 90), "f4"), 1.5) * 65535).astype("u2")
MPI = {"ALLOW_RUN_AS_ROOT": "1", "ALLOW_RUN_AS_ROOT_CONFIRM": "1", "MCA_rmaps_base_oversubscribe": "1"}
MPI |= {"MCA_pml": "ob1", "MCA_btl": "self,vader", "MCA_odls_base_sigkill_timeout": "0"}
needs_mpi = pytest.mark.skipif(not shutil.which("mpirun"), reason="no MPI")


def on_ranks(count, *words):
    settings = os.environ | {f"OMPI_{name}": value for name, value in MPI.items()}
    return run(*words, "--mpi", "--shared-fs", launcher=["mpirun", "-n", str(count)], env=settings, timeout=60)


@pytest.fixture(params=["volume.zarr", "plane.zarr", "thin.zarr"])
def source(request):
    """The first is divided along z, and the others along y."""
    image = {"volume": VOLUME, "plane": VOLUME.reshape(1100, 270), "thin": VOLUME[:3]}[request.param[:-5]]
    save(request.param, image, "zyx"[-image.ndim :], chunks=(4, 32, 64)[-image.ndim :])
    return request.param


def check_shards(*words):
    tool("-q", *words, "-o", "alone.zarr")
    for index in (3, 1, 2):
        assert not os.path.exists("out.zarr")
        tool("-q", *words, "-o", "out.zarr", "--shard", f"{index}/3")
    assert files_of("out.zarr") == files_of("alone.zarr")
    assert not list(Path().glob(".*.zarr"))


@pytest.mark.parametrize("chain", ["median:3x5x3 sobel", "gaussian:1 resize:60% rotate:90", "box:border=wrap"])
def test_shards_in_any_order(source, chain):
    texts = chain.replace("5x3", "5").split() if source == "plane.zarr" else chain.split()
    check_shards(*(f"--filter={text}" for text in texts), "--pyramid", source)


@pytest.mark.parametrize("name", ["in.tif", "in.npy", "in.fits"])
def test_shards_read_their_halos_from_other_formats(name):
    save("in.zarr", VOLUME)
    tool("-q", "-f", "copy", "in.zarr", "-o", name)
    check_shards("-f", "gaussian:1x1x1", "--chunks", "64x32x4", name)


def test_what_shards_cannot_share_is_refused_before_any_work(source):
    for text, cause in (("otsu", "--mpi"), ("label", "--mpi"), ("distance", "whole image")):
        message = refusal("-f", text, source, "-o", "out.zarr", "--shard", "1/2")
        assert text in message and cause in message
    assert os.listdir() == [source]
    assert "Zarr" in run("-f", "box", source, "-o", "out.tif", "--shard", "2/2").stderr


def test_shards_of_an_input_that_has_changed_are_not_joined():
    save("in.zarr", VOLUME, chunks=(4, 32, 64))
    tool("-q", "-f", "box", "in.zarr", "-o", "out.zarr", "--shard", "1/2")
    time.sleep(0.05)
    shutil.copy("in.zarr/0/c/1/0/0", "in.zarr/0/c/0/0/0")
    assert "changed" in refusal("-f", "box", "in.zarr", "-o", "out.zarr", "--shard", "2/2")
    assert os.listdir() == ["in.zarr"]


@needs_mpi
@pytest.mark.parametrize("chain", ["gaussian:1 stretch", "otsu label", "clahe", "=v-image_mean(v)"])
def test_ranks_merge_statistics_and_labels(source, chain):
    words = [*(f"--expression={text[1:]}" if text[0] == "=" else f"--filter={text}" for text in chain.split()), source]
    tool("-q", *words, "--pyramid", "-o", "alone.zarr")
    done = on_ranks(3, *words, "--pyramid", "-o", "out.zarr")
    assert done.returncode == 0, done.stderr
    assert files_of("out.zarr") == files_of("alone.zarr")


@needs_mpi
@pytest.mark.parametrize("words", [["max", "-f", "sobel"], ["stats"], ["measure", "-f", "otsu"]])
def test_ranks_measure_one_image(source, words):
    assert on_ranks(3, *words, source).stdout == tool(*words, source)


@needs_mpi
def test_ranks_all_stop_at_a_refusal_or_at_one_damaged_chunk():
    save("in.zarr", VOLUME, chunks=(4, 32, 64))
    assert "watershed needs the whole image" in on_ranks(2, "-f", "watershed", "in.zarr", "-o", "out.zarr").stderr
    Path("in.zarr/0/c/5/0/0").write_bytes(b"damage")
    done = on_ranks(2, "-f", "stretch", "in.zarr", "-o", "out.zarr")
    assert done.returncode != 0 and "rank 1: its chunk c/5/0/0 is damaged" in done.stderr
    assert not os.path.exists("out.zarr")


@pytest.mark.parametrize("shape", [(60, 200, 300), (12000, 300)])
def test_a_killed_run_goes_on_from_its_finished_chunks(shape):
    save("in.zarr", np.resize(VOLUME, shape), "zyx"[-len(shape) :], chunks=(2, 50, 150)[-len(shape) :])
    words = ["-q", "-f", "median:7", "--pyramid", "--resume", "in.zarr", "-o"]
    tool(*words, "alone.zarr")
    with subprocess.Popen([IMGFILT, "-b", "scalar", *words, "out.zarr"]) as process:
        while len(list(Path().glob(".*.zarr/.parts/*/*"))) < 12:
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert not os.path.exists("out.zarr")
    first = next(Path().glob(".*.zarr/0/c/" + "/".join("0" * len(shape))))
    written = first.stat().st_mtime_ns
    tool(*words, "out.zarr")
    assert files_of("out.zarr") == files_of("alone.zarr")
    assert Path("out.zarr", *first.parts[1:]).stat().st_mtime_ns == written
