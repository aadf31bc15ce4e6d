"""Bad input raises an exception that names the cause."""

# These calls are wrong on purpose.
# mypy: disable-error-code="arg-type, call-arg"

import imgfilt
import numpy as np
import pytest
from support import noise

GREY = noise((20, 30))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: imgfilt.apply(GREY), "no filter"),
        (lambda: imgfilt.apply(GREY, "gausian"), "did you mean 'gaussian'"),
        (lambda: imgfilt.apply(GREY, "median\0\udcff"), "no filter"),
        (lambda: imgfilt.apply(GREY, 3), "a step is a text"),
        (lambda: imgfilt.apply(GREY, *["median"] * 65), "the limit is 64"),
        (lambda: imgfilt.median(GREY, 4), "odd"),
        (lambda: imgfilt.median(GREY, object()), "size cannot be"),
        (lambda: imgfilt.gaussian(GREY, float("nan")), "not a number"),
        (lambda: imgfilt.gaussian(GREY, 10**400), "not a number|limit"),
        (lambda: imgfilt.median(GREY, shape=np.ones((3, 3, 3))), "rows of numbers"),
        (lambda: imgfilt.median(GREY, border="nearest"), "border: 'nearest' is not replicate"),
        (lambda: imgfilt.median(GREY, threads="all"), "threads cannot be 'all'"),
        (lambda: imgfilt.median(GREY, threads=-1), "threads: -1"),
        (lambda: imgfilt.median(GREY, type=complex), "type: 'c128'"),
        (lambda: imgfilt.median(GREY, axes="ZYX"), "axes=ZYX does not fit"),
        (lambda: imgfilt.median(GREY, has_alpha=True), "2 or 4 channels"),
        (lambda: imgfilt.median(noise((5, 20, 30))), 'axes="ZYX"'),
        (lambda: imgfilt.gaussian(noise((20, 30, 3)), (1, 1, 0)), "rows, columns and channels"),
        (lambda: imgfilt.median(GREY[0]), "2 to 6 axes"),
        (lambda: imgfilt.median(GREY[:0]), "empty"),
        (lambda: imgfilt.median(None), "object is not supported"),
        (lambda: imgfilt.median("photo.jpg"), "not supported"),
        (lambda: imgfilt.median(GREY * 1j), "complex128 is not supported"),
        (lambda: imgfilt.median(np.ma.masked_less(GREY, 99)), "nodata="),
        (lambda: imgfilt.median(np.broadcast_to(GREY[0, 0], (2, 2_000_000))), "pixels a side"),
        (lambda: imgfilt.median(GREY, memory=-1), "memory cannot be"),
        (lambda: imgfilt.gaussian(np.int32([[1, 0]]), out=np.zeros((1, 2), "i4")), "type= asks for another"),
        (lambda: imgfilt.median(GREY, out=GREY.T.copy()), r"shape \(30, 20\)"),
        (lambda: imgfilt.median(GREY, out=np.broadcast_to(GREY, GREY.shape)), "read-only"),
        (lambda: imgfilt.median(GREY, out=[]), "must be an array"),
        (lambda: imgfilt.kernel(GREY, [[1, np.inf]]), "inf"),
        (lambda: imgfilt.kernel(GREY, []), "rows of numbers"),
        (lambda: imgfilt.expression(GREY, "v - drak", dark=GREY), r"did you mean 'dark'[^\n]*\n  v - drak\n      \^"),
        (lambda: imgfilt.expression(GREY, "v - dark", dark=GREY.T), "20x30"),
        (lambda: imgfilt.expression(GREY, "v - x", x=GREY), "has a meaning"),
        (lambda: imgfilt.expression(GREY, "v + 1", nodta=0), "nodta is no option"),
        (lambda: imgfilt.dilate(GREY, np.ones((3, 3))), "shape="),
        (lambda: imgfilt.read("a.tif", page=0), "from 1"),
        (lambda: imgfilt.write("a.xyz", GREY), "'xyz' cannot be written"),
        (lambda: imgfilt.write("a.jpg", GREY, quality=101), "quality"),
        (lambda: imgfilt.write("a.tif", noise((5, 20, 30))), "axes="),
        (lambda: imgfilt.read("a\0b"), "null byte"),
    ],
)
def test_wrong_usage(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_an_unknown_keyword():
    with pytest.raises(TypeError, match="'mode'.*border"):
        imgfilt.median(GREY, mode="reflect")
    with pytest.raises(TypeError, match="'quality'"):
        imgfilt.median(GREY, quality=90)


def test_too_little_memory():
    with pytest.raises(MemoryError, match="raise memory="):
        imgfilt.median(noise((300, 300)), 255, memory=1000)
    with pytest.raises(MemoryError, match="larger than the machine's memory"):
        imgfilt.median(np.broadcast_to(GREY[0, 0], (9000, 100_000, 100_000)), axes="ZYX")


def test_a_backend_that_cannot_run():
    assert [each["name"] for each in imgfilt.backends()] == ["scalar", "tbb", "cuda"]
    cuda = imgfilt.backends()[2]
    if cuda["available"]:
        pytest.skip("there is a GPU")
    with pytest.raises(RuntimeError, match=cuda["reason"]):
        imgfilt.median(GREY, backend="cuda")


def test_a_second_image_that_is_rounded_warns():
    with pytest.warns(imgfilt.LossWarning, match="labels: its 64-bit samples are rounded"):
        imgfilt.expression(GREY, "labels - v", labels=np.full(GREY.shape, 2**24 + 1), type="f32")


def test_a_loss_warns_at_the_line_of_the_call():
    with pytest.warns(imgfilt.LossWarning, match="rounded to f32") as seen:
        imgfilt.gaussian(noise((9, 9), "f8"))
    assert [each.filename for each in seen] == [__file__]
