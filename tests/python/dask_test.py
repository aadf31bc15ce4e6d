"""Blocks that overlap by a recipe's halo give the bytes of a single call."""

import pickle
from pathlib import Path

import dask.array as da
import imgfilt
import numpy as np
import pytest
from distributed import Client, LocalCluster
from support import FILTERS, assert_same, noise

pytestmark = pytest.mark.filterwarnings("ignore::imgfilt.LossWarning")
NEED_ALL = {"flatten", "stretch", "normalize", "clahe", "otsu", "canny", "resize", "crop", "project", "to-srgb"}
NEED_ALL |= {"pixelate", "rgb", "pad", "trim", "rotate", "mirror", "deskew", "warp", "overlay"}
NEED_ALL |= {"label", "watershed", "sieve", "largest", "fill-holes", "distance", "fill-voids"}
MEASURE_OTHER_TYPES = {"nlmeans", "bilateral", "guided", "outliers", "threshold", "sauvola"}


def in_blocks(recipe, image, chunks, **how):
    array = da.from_array(image, chunks)
    return array.map_overlap(recipe, depth=recipe.halo(array), boundary="none").compute(**how)


@pytest.mark.parametrize("step", FILTERS)
@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_every_filter_has_a_halo_or_says_why_not(step, dtype):
    image = noise((290, 270), dtype)
    recipe = imgfilt.Recipe(step)
    name = step.split(":")[0]
    if name in NEED_ALL or (name in MEASURE_OTHER_TYPES and dtype != "u1"):
        with pytest.raises(ValueError, match="needs the whole image"):
            recipe.halo(image)
    else:
        assert_same(in_blocks(recipe, image, (131, 123), scheduler="sync"), recipe(image))


@pytest.mark.parametrize("step", ["box:31", "stddev:9", "guided:9:0.1", "gaussian:20", "nlmeans:0.1"])
def test_sums_of_floats_round_as_in_the_whole(step):
    # Large numbers that cancel make the order of a sum show.
    image = noise((200, 230, 3), "f4")
    image[::2, ::7] = 1e9
    image[1::2, ::7] = -1e9
    recipe = imgfilt.Recipe(step, border="reflect")
    assert_same(in_blocks(recipe, image, (83, 97, 3), scheduler="sync"), recipe(image))


@pytest.mark.parametrize(
    ("recipe", "channels"),
    [
        (imgfilt.Recipe("gaussian", has_alpha=True), 4),
        (imgfilt.Recipe(imgfilt.Expression("r / g")), 3),
        (imgfilt.Recipe(imgfilt.Expression("c7 - c0[1, 1]")), 8),
        (imgfilt.Recipe("median"), 8),
    ],
)
def test_small_blocks_keep_their_channels(recipe, channels):
    image = noise((40, 50, channels))
    expected = recipe(image)
    array = da.from_array(image, (5, 5, channels))
    result = array.map_overlap(recipe, depth=recipe.halo(array), boundary="none", dtype=expected.dtype)
    assert_same(result.compute(scheduler="sync"), expected)


def test_the_halo_of_each_axis():
    def halo(shape, *steps, **options):
        return imgfilt.Recipe(*steps, **options).halo(da.zeros(shape, dtype="u1", chunks=-1))

    assert halo((50, 60, 3), "median:5x3", "sobel") == (2, 3, 0)
    assert halo((2, 9, 3, 50, 60), "median:3x5x7", axes="TZCYX") == (0, 3, 0, 2, 1)
    assert halo((3_000_000, 2_000_000), imgfilt.Expression("v[4, -1] + box(v, 3)[0, 1]")) == (2, 4)


@pytest.mark.parametrize(
    ("recipe", "dtype", "cause"),
    [
        (imgfilt.Recipe("median", border="wrap"), "u1", "wraps"),
        (imgfilt.Recipe("sobel", range="fit"), "u1", "statistic"),
        (imgfilt.Recipe(imgfilt.Expression("v - image_mean(v)")), "u1", "statistic"),
        (imgfilt.Recipe(imgfilt.Expression("v * width")), "u1", "width"),
        (imgfilt.Recipe(imgfilt.Expression("v - dark", dark=noise((40, 40)))), "u1", "second image"),
        (imgfilt.Recipe("gaussian"), "?", "boolean"),
    ],
)
def test_what_else_has_no_halo(recipe, dtype, cause):
    with pytest.raises(ValueError, match=f"needs the whole image.*{cause}"):
        recipe.halo(noise((40, 40), dtype))


def test_channels_that_a_filter_joins_must_share_a_block():
    array = da.from_array(noise((40, 40, 3)), (20, 20, 1))
    assert imgfilt.Recipe("median").halo(array) == (1, 1, 0)
    with pytest.raises(ValueError, match=r"rechunk\({2: -1}\)"):
        imgfilt.Recipe("bilateral").halo(array)


def test_a_pickled_recipe_has_its_files_and_images():
    Path("weights.txt").write_text("1 2 3 / 6")
    dark = noise((30, 30), seed=1)
    recipe = imgfilt.Recipe(imgfilt.Kernel("@weights.txt"), imgfilt.Expression("v - dark", dark=dark), type=np.int16)
    pickled = pickle.dumps(recipe)
    Path("weights.txt").unlink()
    assert_same(pickle.loads(pickled)(noise((30, 30))), recipe(noise((30, 30))))


@pytest.mark.filterwarnings("ignore:Sending large graph")
def test_on_a_cluster_of_processes():
    volume = noise((24, 150, 170), "u2")
    recipe = imgfilt.Recipe("median:3x3x3", "gaussian:2x2x1", "f32", "box:11", "sobel", axes="ZYX")
    with (
        LocalCluster(n_workers=3, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster),
    ):
        assert_same(in_blocks(recipe, volume, (8, 64, 64)), recipe(volume))
