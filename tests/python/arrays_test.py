"""Any array gives the bytes that the command gives for it as NPY."""

import ctypes
import inspect
import mmap
from pathlib import Path

import imgfilt
import numpy as np
import pytest
from support import CATALOGUE, FILTERS, assert_same, by_command, in_new_python, noise

pytestmark = pytest.mark.filterwarnings("ignore::imgfilt.LossWarning")
TYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


def layouts(image):
    """Arrays with the same samples, laid out in every way."""
    yield image.copy()
    yield np.asfortranarray(image)
    yield image.astype(image.dtype.newbyteorder())
    for axis in range(image.ndim):
        yield np.flip(np.flip(image, axis).copy(), axis)
        yield np.repeat(image, 2, axis)[(slice(None),) * axis + (slice(None, None, 2),)]
    yield np.frombuffer(bytearray(b"\0" + image.tobytes()), image.dtype, offset=1).reshape(image.shape)


def check_against_command(image, steps, **options):
    flags = [word for name, value in options.items() for word in (f"--{name}", str(value))]
    expected = by_command(image, *[word for step in steps for word in ("-f", step)], *flags)
    recipe = imgfilt.Recipe(*steps, **options)
    if expected is None:
        with pytest.raises(ValueError):
            recipe(image)
        return
    for laid_out in layouts(image):
        laid_out.flags.writeable = False
        assert_same(recipe(laid_out), expected)
    for out in layouts(np.zeros_like(expected)):
        assert recipe(image, out=out) is out
        assert_same(out.astype(expected.dtype), expected)


@pytest.mark.parametrize("step", FILTERS)
def test_every_filter(step):
    for shape, dtype in [((40, 70), "u1"), ((33, 45, 3), "u1"), ((33, 45, 4), "u2"), ((40, 70), "f4")]:
        # In Python, rgb takes a fourth channel for alpha. In an NPY file it is a band.
        if step != "rgb" or shape[-1] != 4:
            check_against_command(noise(shape, dtype), [step])


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type(dtype):
    for step in ["copy", "median:3", "gaussian", "sobel:x"]:
        check_against_command(noise((20, 31), dtype), [step])
    check_against_command(noise((20, 31), dtype), ["gaussian"], type="same")


@pytest.mark.parametrize("axes", ["", "ZYX", "CYX", "YXC", "ZYXC", "TZCYX", "CZYX", "TZYXC"])
@pytest.mark.parametrize("step", ["gaussian:1x1x1", "project", "otsu", "median", "gray"])
def test_axes(axes, step):
    shape = [{"T": 2, "Z": 5, "C": 3, "Y": 12, "X": 17}[letter] for letter in axes or "ZYXC"]
    check_against_command(noise(shape, "u2"), [step], **({"axes": axes} if axes else {}))


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (6, 7, 1), (1, 6, 7, 1), (20, 21, 9), (700, 2100, 3)])
def test_shapes(shape):
    check_against_command(noise(shape), ["median:3", "unsharp:2"])


@pytest.mark.parametrize(
    "options",
    [{"border": name} for name in ("zero", "reflect", "reflect101", "wrap")]
    + [{"type": name} for name in ("bit", "u8", "u16", "i16", "f16", "f32", "f64")]
    + [{"range": "abs"}, {"range": "fit"}, {"nodata": 7}, {"backend": "scalar"}, {"threads": 1}, {"threads": 64}],
    ids=str,
)
def test_options(options):
    check_against_command(noise((50, 60)), ["gaussian", "sobel:x"], **options)


def test_each_function_is_its_filter():
    image = noise((40, 70, 3))
    for name, step in zip(CATALOGUE, FILTERS, strict=True):
        function = getattr(imgfilt, name.replace("-", "_"))
        assert all(each in function.__doc__ for each in inspect.signature(function).parameters if each != "image")
        if name not in ("project", "hillshade", "slope", "aspect"):
            assert_same(function(image, *step.split(":")[1:]), imgfilt.apply(image, step))


def test_tuples_follow_the_axes_of_the_array():
    volume = noise((6, 20, 30))
    assert_same(
        imgfilt.gaussian(volume, (1, 0, 2.5), axes="ZYX"), imgfilt.apply(volume, "gaussian:2.5x0x1", axes="ZYX")
    )
    assert_same(imgfilt.median(volume[0], size=[3, 5]), imgfilt.apply(volume[0], "median:5x3"))
    assert imgfilt.resize(volume[0], (7, 9), aspect="exact").shape == (7, 9)
    assert imgfilt.resize(volume[0], (None, 15)).shape == (10, 15)


def test_weights_and_shapes_may_be_arrays(tmp_path):
    image = noise((30, 40))
    expected = by_command(image, "-k", "0 1 0; 1 0 -1; 0 -1 0")
    for weights in ([[0, 1, 0], [1, 0, -1], [0, -1, 0]], np.array([[0, 1, 0], [1, 0, -1], [0, -1, 0]], "f4")):
        assert_same(imgfilt.kernel(image, weights), expected)
    assert_same(imgfilt.kernel(image, "1 2 1 / 4"), by_command(image, "-k", "1 2 1 / 4"))
    path = tmp_path / "cells.txt"
    # A file that changes is read again.
    for cells in (np.eye(5, dtype=bool), np.tri(3, dtype=bool)):
        np.savetxt(path, cells, "%d")
        expected = by_command(image, "-f", f"dilate:shape=@{path}")
        assert_same(imgfilt.dilate(image, shape=cells), expected)
        assert_same(imgfilt.dilate(image, shape=path), expected)


@pytest.mark.parametrize(("shape", "dark_shape", "dtype"), [((30, 40), (30, 40), "u2"), ((4, 30, 40), (30, 40), "f8")])
def test_expressions_read_numbers_and_images(shape, dark_shape, dtype):
    image, dark, flat = noise(shape, dtype), noise(dark_shape, dtype, 1), noise(shape, dtype, 2)
    axes = "ZYX"[-len(shape) :]
    np.save("dark.npy", dark)
    np.save("flat.npy", flat)
    named = ["--with", "dark=dark.npy", "--with", "flat=flat.npy", "--axes", axes]
    expected = by_command(image, "-e", "(v - median(dark)) / flat * 2.5", *named)
    for own in layouts(dark):
        found = imgfilt.expression(image, "(v - median(dark)) / flat * k", dark=own, flat=flat, k=2.5, axes=axes)
        assert_same(found, expected)


def test_a_mask_is_0_and_1_and_a_number_may_be_any():
    image, mask = noise((9, 9), "f4"), noise((9, 9), "?", 1)
    assert_same(imgfilt.expression(image, "v * mask * k", mask=mask, k=np.array(2.0)), image * mask * 2)
    found = imgfilt.expression(image, "mask ? low : void", mask=mask, low=-np.inf, void=np.nan)
    assert np.array_equal(found, np.where(mask, -np.inf, np.nan), equal_nan=True)


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_the_greatest_integer_can_mark_voids(dtype):
    image = np.full((5, 5), 2**60 + 1, dtype)
    image[2, 2] = void = np.iinfo(dtype).max
    assert_same(imgfilt.median(image, nodata=void), image)
    imgfilt.write("a.tif", image, nodata=void)
    assert f"{void}\0".encode() in Path("a.tif").read_bytes()
    assert_same(imgfilt.read("a.tif", "dilate"), image)


def test_a_recipe_sees_its_images_change():
    image, other = noise((30, 40)), np.zeros((30, 40), "u1")
    recipe = imgfilt.Recipe(imgfilt.Expression("max(v, other)", other=other))
    assert_same(recipe(image), image)
    other[:] = 255
    assert_same(recipe(image), other)


@pytest.mark.parametrize("step", ["gaussian:3", "otsu"])
def test_out_may_overlap_the_input(step):
    image = noise((900, 700))
    expected = imgfilt.apply(image, step)
    assert_same(imgfilt.apply(same := image.copy(), step, out=same), expected)
    assert_same(imgfilt.apply(same := image.copy(), step, out=same[::-1]), expected)
    expected = imgfilt.expression(image, "other[0, -9]", other=image)
    assert_same(imgfilt.expression(image, "other[0, -9]", other=(same := image.copy()), out=same), expected)


@pytest.mark.parametrize("dtype", ["u1", "f4"])
@pytest.mark.parametrize("shape", [(3, 5), (40, 70, 3), (30, 4200), (5, 9, 11, 6)])
def test_nothing_past_either_end_is_touched(shape, dtype):
    image = noise(shape, dtype)
    size = -(-image.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    room = np.frombuffer(mmap.mmap(-1, size + 2 * mmap.PAGESIZE), "u1")
    for page in (room[: mmap.PAGESIZE], room[-mmap.PAGESIZE :]):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(page.ctypes.data), mmap.PAGESIZE, 0) == 0
    inner = room[mmap.PAGESIZE : -mmap.PAGESIZE]
    for end in (inner[: image.nbytes], inner[-image.nbytes :]):
        guarded = end.view(dtype).reshape(shape)
        for step in [*FILTERS, imgfilt.Expression("v + image_mean(v) * v[1,1]")]:
            try:
                expected = imgfilt.apply(image, step)
            except ValueError:
                continue
            guarded[...] = image
            assert_same(imgfilt.apply(guarded, step), expected)
            if (expected.shape, expected.dtype) == (shape, dtype):
                assert_same(imgfilt.apply(image, step, out=guarded), expected)
        guarded[...] = image
        assert imgfilt.max(guarded) == image.max()
        for name in ("a.png", "a.jpg", "a.tif") if len(shape) < 4 else ("a.tif",):
            imgfilt.write(name, guarded)


class Shared:
    """An array of another library, which has only DLPack."""

    def __init__(self, array, device=1):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = lambda: (device, 0)


def test_dlpack_and_lists():
    image = noise((20, 30, 3))
    assert_same(imgfilt.median(Shared(image[::-1])), imgfilt.median(image[::-1]))
    assert imgfilt.median([[1, 9, 2], [3, 4, 5]]).tolist() == [[3, 3, 4], [3, 4, 5]]
    with pytest.raises(ValueError, match="on a GPU"):
        imgfilt.median(Shared(image, device=2))


def test_alpha_is_weighed_only_if_it_is_said_to_be_there():
    image = np.zeros((9, 9, 4), "u1")
    image[..., 0] = 255  # hidden red
    image[4, 4] = (0, 200, 0, 255)
    assert imgfilt.box(image, has_alpha=True)[4, 4].tolist() == [0, 200, 0, 28]
    assert imgfilt.box(image, alpha="weight")[4, 4].tolist() == [0, 200, 0, 28]
    assert imgfilt.box(image)[4, 4].tolist() == [227, 22, 0, 28]


def test_max():
    for dtype in TYPES[1:]:
        image = noise((30, 40, 3), dtype)
        assert imgfilt.max(image) == image.max()
    assert imgfilt.max(np.array([[1, np.nan], [9, 3]], "f4"), nodata=9) == 3
    assert imgfilt.max(np.full((2, 2), np.nan)) is None


@pytest.mark.parametrize("view", ["a", "a[::-1, ::-1]", "a.T", "a.view('>u2')", "a.view('i2')"])
def test_no_whole_image_is_copied(view):
    grown = in_new_python(f"""
        import resource
        a, out = np.ones((9000, 9000), "u2"), np.ones((9000, 9000), "u2")
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        imgfilt.apply({view}, "gaussian", "median", out=out, type="u16", threads=2)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    """)
    assert int(grown) < 60_000  # KiB, where the image has 158,000
