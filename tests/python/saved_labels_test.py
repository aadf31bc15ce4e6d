"""Labels and masks that come from files."""

import json
from itertools import permutations

import imgfilt
import numpy as np
import pytest
import tifffile
from support import FILTERS, assert_same, noise, tool
from zarr_support import load, refusal, run

Y, X = np.mgrid[:60, :90]
DISCS = (np.hypot(X - 30, Y - 30) < 16) | (np.hypot(X - 56, Y - 30) < 15)
FORMULAS = ["v", "v == 2 ? v : 0", "v * (x < 40)", "v > 1", "v * 300", "largest(v)", "distance(v) > 3"]


def table(*arguments):
    rows = [json.loads(line) for line in tool("measure", "--json", *arguments).splitlines()]
    return [(row["label"], row["area"], row["mean"]) for row in rows]


@pytest.mark.parametrize("saved", ["w.tif", "w.ome.tif", "w.fits", "w.zarr"])
@pytest.mark.parametrize("then", ["sieve:720", "largest", "resize:200x130", "pad:2", "rotate:10", "label"])
def test_saved_labels_are_filtered_as_new_ones(saved, then):
    np.save("mask.npy", DISCS)
    tool("-f", "watershed", "mask.npy", "-o", saved)
    tool("-f", "watershed", "-f", then, "mask.npy", "-o", "chain.npy")
    tool("-q", "-f", then, saved, "-o", "steps.npy")
    chain = np.load("chain.npy")
    if saved == "w.fits" and then == "rotate:10":  # its rows go upwards, so it turns the other way
        chain = imgfilt.apply(DISCS, "watershed", "rotate:-10")
    assert_same(np.load("steps.npy"), chain)


@pytest.mark.parametrize("then", [*(["-f", one] for one in FILTERS), *(["-e", one] for one in FORMULAS)])
def test_every_filter_takes_saved_labels_as_new_ones(then):
    np.save("mask.npy", DISCS.astype("u1"))
    tool("-f", "watershed", "mask.npy", "-o", "w.tif")
    chain = run("-f", "watershed", *then, "mask.npy", "-o", "chain.npy")
    assert run(*then, "w.tif", "-o", "steps.npy").returncode == chain.returncode
    if chain.returncode == 0:
        assert np.array_equal(np.load("steps.npy"), np.load("chain.npy"), equal_nan=True)
        assert tool("max", *then, "w.tif").split()[1] == tool("max", "-f", "watershed", *then, "mask.npy").split()[1]


@pytest.mark.parametrize("stored", ["u8", "u16", "u32", "i32", "f32"])
def test_labels_of_any_type_can_be_picked_from(stored):
    np.save("mask.npy", DISCS)
    tool("-f", "watershed", "--type", stored, "mask.npy", "-o", "w.tif")
    labels = tifffile.imread("w.tif")
    tool("-e", "v == 2 ? v : 0", "w.tif", "-o", "picked.tif")
    tool("-e", "v == 2 ? v : 0", "--type", "same", "--in-place", "w.tif")
    assert_same(tifffile.imread("w.tif"), labels * (labels == 2))
    assert (tifffile.imread("picked.tif") == tifffile.imread("w.tif")).all()


def test_labels_that_are_picked_by_their_channel_stay_labels():
    labels = imgfilt.watershed(DISCS)
    np.save("mask.npy", DISCS)
    tool("-f", "watershed", "-e", "c0 == 2 ? c0 : 0", "mask.npy", "-o", "out.npy")
    assert_same(np.load("out.npy"), labels * (labels == 2))


def test_saved_labels_are_shown_in_colours_and_picked_for_levels():
    np.save("mask.npy", DISCS)
    tool("-f", "watershed", "mask.npy", "-o", "w.tif")
    tool("--strict", "-f", "copy", "w.tif", "-o", "w.png")
    assert len(np.unique(imgfilt.read("w.png").reshape(-1, 3), axis=0)) == 3
    tool("--strict", "-f", "copy", "--pyramid", "w.tif", "-o", "w.zarr")
    assert_same(load("w.zarr", 1), load("w.zarr")[::2, ::2])


@pytest.mark.parametrize("saved", ["l.tif", "l.fits", "l.zarr"])
def test_labels_of_each_slice_stay_apart(saved):
    mask = np.zeros((2, 20, 20), "u1")
    mask[0, 1:3, 1:3] = mask[1, 15:19, 15:19] = 1
    tifffile.imwrite("mask.tif", mask, imagej=True, metadata={"axes": "ZYX"})
    tool("-q", "-f", "label:slice", "mask.tif", "-o", saved)
    assert table(saved) == [(1, 4, 1), (1, 16, 1)]


def test_touching_labels_in_an_array_are_sieved_apart():
    labels = imgfilt.watershed(DISCS)
    first = np.where(labels == 1, labels, 0)
    assert_same(imgfilt.largest(labels), first)
    np.save("other.npy", labels.astype("i4"))
    assert [row[:2] for row in table("-f", "sieve:720", "other.npy")] == [(1, first.sum())]


def test_another_image_is_measured_under_labels():
    labels, image = imgfilt.watershed(DISCS), noise(DISCS.shape, "u2")
    for name, array in {"labels": labels, "raw": image, "small": image[1:]}.items():
        tifffile.imwrite(f"{name}.tif", array)
    tifffile.imwrite("two.tif", np.stack([labels] * 2), metadata={"axes": "ZYX"})
    expected = [(label, (labels == label).sum(), pytest.approx(image[labels == label].mean())) for label in (1, 2)]
    assert table("labels.tif", "--intensity", "raw.tif") == expected
    assert "90x59" in refusal("measure", "labels.tif", "--intensity", "small.tif")
    assert "absent.tif" in refusal("measure", "labels.tif", "--intensity", "absent.tif")
    for one, other in permutations(["two.tif", "raw.tif"]):
        assert "its slices" in refusal("measure", one, "--intensity", other)
    assert "--intensity" in refusal("measure", "--with", "l=labels.tif", "-e", "l", "raw.tif")


def test_the_other_image_gives_its_scale_and_must_lie_alike():
    imgfilt.write("mask.png", DISCS.astype("u1"))
    tifffile.imwrite("raw.tif", X.astype("u2"), imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    assert json.loads(tool("measure", "--json", "mask.png", "--intensity", "raw.tif"))["size"] == DISCS.sum() / 4
    imgfilt.write("sky.fits", X.astype("u2"))
    assert "rows" in refusal("measure", "mask.png", "--intensity", "sky.fits")


def test_the_slices_of_a_volume_are_the_third_axis_of_fits():
    tifffile.imwrite("mask.tif", np.ones((3, 8, 8), "u1"), imagej=True, metadata={"axes": "ZYX"})
    tool("-q", "-f", "label", "mask.tif", "-o", "labels.fits")
    assert table("labels.fits") == [(1, 192, 1)]


def test_a_mask_of_tifffile_is_not_taken_for_its_background():
    tifffile.imwrite("mask.tif", DISCS)
    assert "invert" in refusal("measure", "mask.tif")
    assert table("-f", "invert", "mask.tif")[0][1] == DISCS.sum()
    tifffile.imwrite("grey.tif", DISCS.astype("u1") * 200)
    tool("-f", "otsu", "--type", "bit", "grey.tif", "-o", "own.tif")
    assert table("own.tif")[0][1] == DISCS.sum()


def test_large_labels_are_never_rounded_into_others():
    np.save("in.npy", np.array([[0, 2**24 + 3, 2**24 + 7, 2**24 + 9]], "u4"))
    assert "rounded" in refusal("-e", f"v == {2**24 + 7} ? 0 : v", "--type", "same", "in.npy", "-o", "out.npy")
    assert "told apart" in refusal("-f", "label", "--indexed", "in.npy", "-o", "out.npy")
    tool("--strict", "-f", "distance", "in.npy", "-o", "out.npy")
    assert np.load("out.npy").tolist() == [[0, 1, 2, 3]]


def test_distances_are_not_clipped_to_a_picture():
    np.save("mask.npy", DISCS)
    assert "stretch" in refusal("-f", "distance", "mask.npy", "-o", "out.png")
    tool("-q", "-f", "distance", "-f", "stretch", "mask.npy", "-o", "out.png")
    assert len(np.unique(imgfilt.read("out.png"))) > 50


def test_the_levels_of_a_cleaned_map_have_only_its_classes():
    np.save("classes.npy", np.kron(noise((40, 40)) // 86 * 40, np.ones((9, 9), "u1")))
    tool("-f", "majority", "--pyramid", "classes.npy", "-o", "out.tif")
    with tifffile.TiffFile("out.tif") as file:
        assert np.unique(file.pages[1].asarray()).tolist() == [0, 40, 80]
