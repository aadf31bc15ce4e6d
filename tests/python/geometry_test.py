"""Turns, regions and watermarks take arrays where the command takes files."""

from pathlib import Path

import imgfilt
import numpy as np
import pytest
from support import assert_same, by_command, noise

IMAGE = noise((60, 80, 3))


def test_parameters_are_python_values():
    corners = [(2, 1), (70, 4.5), (73, 50), (0, 55)]
    expected = by_command(IMAGE, "-f", "warp:2,1,70,4.5,73,50,0,55:size=40x30")
    assert_same(imgfilt.warp(IMAGE, corners, size=(30, 40)), expected)
    assert_same(imgfilt.rotate(IMAGE, 90), np.rot90(IMAGE, -1))
    assert_same(imgfilt.pad(IMAGE, (62, 86), background=7), np.pad(IMAGE, ((1,), (3,), (0,)), constant_values=7))
    assert imgfilt.resize(IMAGE, (20, 20), aspect="cover", at="west").shape == (20, 20, 3)
    assert imgfilt.rgb(np.zeros((2, 2, 4), "u1"), background="#f80")[0, 0].tolist() == [255, 136, 0]


def test_a_region_is_rectangles_an_array_or_a_path():
    marked = np.zeros((60, 80), bool)
    marked[5:25, 10:40] = marked[50:, 70:] = True
    expected = np.where(marked[..., None], imgfilt.gaussian(IMAGE, 3), IMAGE)
    painted = np.dstack([np.zeros((60, 80, 3), "u1"), marked.astype("u1") * 255])
    imgfilt.write("mask.png", painted)
    for region in (["30x20+10+5", "20x20+70+50"], marked, marked * 0.5, painted, Path("mask.png"), "@mask.png"):
        assert_same(imgfilt.gaussian(IMAGE, 3, region=region), expected)
    imgfilt.write("mask.png", np.zeros_like(painted))
    for region, cause in ((marked & False, "nothing"), ("@mask.png", "nothing"), ("9x9+80+0", "outside"), ([], "list")):
        with pytest.raises(ValueError, match=cause):
            imgfilt.gaussian(IMAGE, 3, region=region)


def test_a_watermark_is_an_array_or_a_path():
    logo = noise((10, 20, 4), seed=2)
    imgfilt.write("logo.png", logo)
    expected = by_command(IMAGE, "-f", "overlay:logo.png:width=50%")
    for mark in (logo, "logo.png", Path("logo.png")):
        assert_same(imgfilt.overlay(IMAGE, mark, width="50%"), expected)
    with pytest.raises(OSError, match="none.png"):
        imgfilt.overlay(IMAGE, "none.png")
