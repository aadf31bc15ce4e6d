"""Fast stencil filters for images and volumes, with the same pixels on every backend.

>>> import imgfilt
>>> photo = imgfilt.read("photo.jpg")
>>> imgfilt.write("clean.avif", imgfilt.apply(photo, "nlmeans", "unsharp:2"), quality=70)

Each filter has a function too, such as `imgfilt.gaussian`. `imgfilt.apply` explains the options.
"""

import os
from typing import Any, Unpack

from numpy.typing import ArrayLike

from . import _arguments, _engine, _recipe
from ._filters import *  # noqa: F403
from ._recipe import Expression as Expression
from ._recipe import Kernel as Kernel
from ._recipe import Recipe as Recipe
from ._recipe import Step as Step
from ._types import Array, Image
from ._types import Backend as Backend
from ._types import LossWarning as LossWarning
from ._types import Options as Options
from ._types import ReadOptions as ReadOptions
from ._types import WriteOptions as WriteOptions

__version__ = _engine.version


def apply(image: Image, /, *steps: Step, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Filters an image through a chain, and gives the samples that the command gives for it as NPY.

    >>> imgfilt.apply(image, "median:3", "unsharp:2", border="reflect")

    Parameters
    ----------
    image
        Any NumPy array, or one that DLPack shares. It is H x W, H x W x C or Z x H x W x C, unless `axes` is given.
    *steps
        Filters, in the words of the command's -f. A `Kernel` or an `Expression` is a step too.
    out
        Takes the result, whose shape and type it must have. It may be the image itself.
    border
        What lies outside the image. The default is "replicate".
    range
        What becomes of the negative results of kernels and gradients. On integers the default is "clip".
    has_alpha, alpha
        Whether the last of two or four channels is transparency, and how that is treated. `alpha` implies
        that it is.
    background
        What fills new area that is neither transparent nor void: "white", the default, "black", "#rrggbb" or a number.
    flip
        Turns kernels by 180 degrees, for true convolution.
    axes
        A letter for each axis: any of T, Z and C, and then YX or YXC.
    nodata
        The value that marks voids, which may be NaN. Such samples stay voids, and enter no result.
    indexed
        The samples are the numbers of classes, so resizing picks among them.
    type
        The result's type, as in "f32" or np.float32, or "same" for the image's. Values are not scaled. With
        a float or a signed type, nothing is rounded or clamped on the way.
    backend, threads
        Where it runs. Neither changes the result.
    memory
        The most bytes to use besides the image and the result. The default is half of what there is.
    """
    return _recipe.run(
        _recipe.remembered((steps, *options.items()), lambda: Recipe(*steps, **options)._parsed), image, out
    )


def kernel(image: Image, weights: ArrayLike, /, *, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Correlates an image with your own weights, which are rows of numbers or a text such as "1 2 1 / 4".

    The keywords are those of `imgfilt.apply`.
    """
    array = _arguments.as_array(weights)
    key = (Kernel, array.dtype, array.shape, array.tobytes(), *options.items())
    return _recipe.run(_recipe.remembered(key, lambda: _recipe.parse([Kernel(weights)], options)), image, out)


def expression(image: Image, formula: str, /, *, out: Array | None = None, **keywords: Any) -> Array:
    """Computes your own formula for each sample, `v`.

    >>> imgfilt.expression(image, "(v - dark) / flat * gain", dark=dark, flat=flat, gain=1000)

    A keyword is an option of `imgfilt.apply`, or else a number or an image that the formula reads.
    """

    def make() -> _engine.Recipe:
        values = dict(keywords)
        options = {name: values.pop(name) for name in keywords.keys() & Options.__optional_keys__}
        return _recipe.parse([Expression(formula, **values)], options)

    return _recipe.run(_recipe.remembered((Expression, formula, *keywords.items()), make), image, out)


def read(path: str | os.PathLike[str], /, *steps: Step, **options: Unpack[ReadOptions]) -> Array:
    """Reads an image file, upright and in its own type, through any filters. Colour comes as RGB.

    >>> imgfilt.read("photo.heic", "resize:224x224")

    `page` takes one page or frame, from 1. The other keywords are those of `imgfilt.apply`.
    """
    image, losses = _recipe.parse(steps, options, allowed=ReadOptions.__optional_keys__).read(os.fsencode(path))
    _recipe.warn_of(losses)
    return image


def write(path: str | os.PathLike[str], image: Image, /, *steps: Step, **options: Unpack[WriteOptions]) -> None:
    """Writes an image, through any filters. A file of that name is replaced only once the new one is whole.

    The extension names the format, unless `format` does. `quality` (1 to 100), `lossless`, `compression`
    and `page` are as for the command. The other keywords are those of `imgfilt.apply`.
    """
    recipe = _recipe.parse(steps, options, allowed=WriteOptions.__optional_keys__)
    _recipe.warn_of(recipe.write(os.fsencode(path), _arguments.as_array(image)))


def max(image: Image, /, *steps: Step, **options: Unpack[Options]) -> float | None:
    """The largest sample, after any filters. Alpha, voids and NaN do not count; with nothing else, it is None."""
    return _recipe.parse(steps, options).max(_arguments.as_array(image))


def measure(labels: Image, image: Image | None = None, /, **options: Unpack[Options]) -> dict[str, Array]:
    """A table of the objects, as a column for each name: label, area, centroid, box, and the intensities of `image`.

    >>> table = imgfilt.measure(imgfilt.label(mask), image)

    A mask of booleans or floats, or of only black and white, is labelled first. Three axes are a volume, unless
    `axes` is given. The image has the shape of the labels, and may have a further axis for its channels.
    """
    array = _arguments.as_array(labels)
    white = 255 if array.dtype == "u1" else 65535
    is_mask = array.dtype.kind in "bf" or (array.dtype in ("u1", "u2") and ((array == 0) | (array == white)).all())
    options.setdefault("indexed", not is_mask)
    if array.ndim == 3 and not options.get("axes"):
        options["axes"] = "ZYX"
    return _recipe.parse([], options).measure(array, None if image is None else _arguments.as_array(image))


def backends() -> list[Backend]:
    """Each backend, with its device or the reason why it cannot run."""
    return [
        {"name": name, "available": True, "device": detail}
        if available
        else {"name": name, "available": False, "reason": detail}
        for name, available, detail in _engine.backends()
    ]
