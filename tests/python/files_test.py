"""`read` and `write` give what the command gives."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import imgfilt
import numpy as np
import pytest
from support import ROOT, assert_same, noise, tool

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("extension", "png jpg tif ome.tif ppm bmp webp avif jxl jp2 npy".split())
def test_formats(extension):
    image = noise((40, 50, 3))
    np.save("in.npy", image)
    tool("-f", "copy", "in.npy", "--quality", 70, "-o", f"a/photo.{extension}")
    imgfilt.write(f"b/photo.{extension}", image[::-1].copy()[::-1], quality=70)
    assert Path(f"b/photo.{extension}").read_bytes() == Path(f"a/photo.{extension}").read_bytes()
    tool("-q", "-f", "copy", f"a/photo.{extension}", "-o", "back.npy")
    assert_same(imgfilt.read(Path(f"b/photo.{extension}")), np.load("back.npy"))


@pytest.mark.parametrize(
    ("name", "shape", "dtype"),
    [
        ("a.png", (9, 11, 4), "u1"),
        ("a.png", (9, 11, 2), "u2"),
        ("a.png", (9, 11), "?"),
        ("a.tif", (3, 9, 11, 1), "i2"),
        ("a.tif", (9, 11, 7), "f8"),
        ("a.fits", (9, 11), "i8"),
        (os.fsdecode(b"caf\xe9 {0}.tif"), (9, 11), "f2"),
    ],
)
def test_what_is_written_is_read_back(name, shape, dtype):
    imgfilt.write(name, noise(shape, dtype))
    assert_same(imgfilt.read(name), noise(shape, dtype))


def test_filters_and_pages_on_the_way():
    photo = ROOT / "data/scene.jpg"
    assert_same(
        imgfilt.read(photo, "resize:64x64", "gray"), imgfilt.apply(imgfilt.read(photo), "resize:64x64", "gray")[..., 0]
    )
    imgfilt.write("-", noise((5, 9, 11)), "invert", axes="ZYX", format="tif")
    assert_same(imgfilt.read("-", page=2), 255 - noise((5, 9, 11))[1])


def test_inks_are_read_as_colours():
    header = b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 4\nMAXVAL 255\nTUPLTYPE CMYK\nENDHDR\n"
    Path("red.pam").write_bytes(header + bytes([0, 255, 255, 0]))
    tool("-f", "copy", "red.pam", "-o", "red.tif")
    for name in ("red.pam", "red.tif"):
        with pytest.warns(imgfilt.LossWarning, match="only a guess"):
            assert imgfilt.read(name).tolist() == [[[255, 0, 0]]]


def test_losses_warn():
    with pytest.warns(imgfilt.LossWarning, match="alpha|transparen"):
        imgfilt.write("a.jpg", noise((9, 11, 4)))
    imgfilt.write("voids.tif", noise((9, 11), "i2"), nodata=-9999)
    with pytest.warns(imgfilt.LossWarning, match="nodata value, -9999"):
        imgfilt.read("voids.tif")


def test_a_failed_file_is_an_oserror_and_harms_nothing():
    with pytest.raises(FileNotFoundError, match="no.png"):
        imgfilt.read("no.png")
    imgfilt.write("a.png", noise((90, 110)))
    whole = Path("a.png").read_bytes()
    Path("cut.png").write_bytes(whole[:-900])
    with pytest.raises(OSError, match="cut.png: .*truncated"):
        imgfilt.read("cut.png")
    with pytest.raises(OSError, match="beyond 0..1"):
        imgfilt.write("a.png", noise((90, 110), "f4") * 999)
    with pytest.raises(NotADirectoryError):
        imgfilt.write("a.png/b.png", noise((9, 9)))
    assert Path("a.png").read_bytes() == whole
    assert sorted(os.listdir()) == ["a.png", "cut.png"]


def test_a_closed_pipe_fails_the_call_and_not_the_interpreter():
    os.mkfifo("out.ppm")
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(imgfilt.write, "out.ppm", noise((2000, 2000, 3)))
        os.close(os.open("out.ppm", os.O_RDONLY))
        assert isinstance(writing.exception(), BrokenPipeError)
