"""Chains of filters, kernels and expressions."""

import os
import re
import sys
import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from contextlib import suppress
from numbers import Real
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _engine
from ._arguments import Attached, as_array, as_output, engine_options, kernel_text, number_text, parameter_text
from ._types import Array, Image, LossWarning, Options, Region, Shaped

FILTER, KERNEL, EXPRESSION = range(3)


class Kernel:
    """Your own weights, as a step of a chain: rows of numbers, or a text such as "1 2 1; 2 4 2; 1 2 1 / 16"."""

    def __init__(self, weights: ArrayLike, /) -> None:
        self.text = weights if isinstance(weights, str) else kernel_text(weights)

    def __repr__(self) -> str:
        return f"Kernel({self.text!r})"


class Expression:
    """Your own formula, as a step of a chain. The keywords are the numbers and the images that it reads."""

    def __init__(self, formula: str, /, **values: float | Image) -> None:
        if not isinstance(formula, str):
            raise ValueError(f"a formula is a text, and not a {type(formula).__name__}")
        self.text = formula
        self.images: dict[str, Array] = {}
        for name, value in values.items():
            array = as_array(value)
            if array.ndim > 0:
                # In the engine a set bit is white, but `v * mask` means NumPy's 1.
                self.images[name] = array.view(np.uint8) if array.dtype == np.bool_ else array
            elif array.dtype.kind in "buif" and re.search(rf"\b{re.escape(name)}\b", formula):
                number = number_text(array[()]).replace("nan", "0 / 0").replace("inf", "1 / 0")
                self.text = f"{name} = {number}; {self.text}"
            else:
                raise ValueError(f"{name} is no option, and no number or image that the formula reads")

    def __repr__(self) -> str:
        return f"Expression({self.text!r}{''.join(f', {name}=...' for name in self.images)})"


Step = str | Kernel | Expression


def parse(
    steps: Sequence[Step],
    options: Mapping[str, Any],
    files: Mapping[bytes, bytes] | None = None,
    allowed: Set[str] = Options.__optional_keys__,
    arrays: Mapping[str, Array] | None = None,
) -> _engine.Recipe:
    texts = []
    images = dict(arrays or {})
    for step in steps:
        if isinstance(step, str):
            texts.append((FILTER, os.fsencode(step)))
        elif isinstance(step, Kernel):
            texts.append((KERNEL, os.fsencode(step.text)))
        elif isinstance(step, Expression):
            texts.append((EXPRESSION, os.fsencode(step.text)))
            for name, image in step.images.items():
                if images.setdefault(name, image).__array_interface__ != image.__array_interface__:
                    raise ValueError(f"two different images have the name {name}")
        else:
            raise ValueError(f'a step is a text such as "median:3", a Kernel or an Expression, and not {step!r}')
    return _engine.Recipe(texts, engine_options(options, allowed), images, files or {})


# The engine is quick on a small image only with a recipe that it has seen before.
recent: dict[Hashable, _engine.Recipe] = {}
MOST_RECENT = 256


def remembered(key: Any, make: Callable[..., _engine.Recipe], *arguments: Any) -> _engine.Recipe:
    try:
        return recent[key]
    except KeyError:
        can_keep = True
    except TypeError:  # the key holds a list or an array
        can_keep = False
    recipe = make(*arguments)
    if can_keep and not recipe.reads_more():  # a file or an image may change, and may be large
        if len(recent) >= MOST_RECENT:
            recent.clear()
        recent[key] = recipe
    return recipe


def warn_of(losses: Sequence[str]) -> None:
    """Warns at the line that called the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    for loss in losses:
        warnings.warn(loss, LossWarning, stacklevel=level)


def run(recipe: _engine.Recipe, image: Image, out: Array | None, origin: Sequence[int] = ()) -> Array:
    result, losses = recipe.apply(as_array(image), None if out is None else as_output(out), origin)
    if losses:
        warn_of(losses)
    return result if out is None else out


# The name and the default of each of a filter's parameters.
Defaults = tuple[tuple[str, object], ...]


def parse_filter(name: str, defaults: Defaults, values: Sequence[object], options: Options) -> _engine.Recipe:
    attached = Attached()
    text = name
    for (key, default), value in zip((*defaults, ("region", None)), values, strict=True):
        # A default is left out, so that a shape's array can decide the size.
        if value is not None and not (isinstance(value, str | Real) and value == default):
            text += f":{key}={parameter_text(key, value, attached)}"
    return parse([text], options, attached.files, arrays=attached.arrays)


def run_filter(
    name: str,
    defaults: Defaults,
    values: tuple[object, ...],
    region: Region | None,
    image: Image,
    out: Array | None,
    options: Options,
) -> Array:
    key = (name, values, region, *options.items()) if options else (name, values, region)
    return run(remembered(key, parse_filter, name, defaults, (*values, region), options), image, out)


class Recipe:
    """A chain that is checked once, and then filters any number of images. It can be pickled.

    It takes the steps and the options of `imgfilt.apply`:

    >>> recipe = imgfilt.Recipe("gaussian:2", "sobel", border="reflect")
    >>> edges = recipe(image)
    """

    def __init__(self, *steps: Step, **options: Unpack[Options]) -> None:
        if not steps:
            raise ValueError('no filter is given; name one, such as "median:3"')
        self.__setstate__((steps, options, {}))

    def __getstate__(self) -> tuple[Sequence[Step], Options, dict[bytes, bytes]]:
        # The files that the steps name go along, since another host may lack them.
        return self._steps, self._options, self._parsed.files()

    def __setstate__(self, state: tuple[Sequence[Step], Options, dict[bytes, bytes]]) -> None:
        self._steps, self._options, _ = state
        self._parsed = parse(*state)

    def __repr__(self) -> str:
        options = [f"{name}={value!r}" for name, value in self._options.items()]
        return f"Recipe({', '.join([*map(repr, self._steps), *options])})"

    def __call__(self, image: Image, /, *, out: Array | None = None, block_info: Any = None) -> Array:
        """Filters the image. Only Dask gives `block_info`, which says where a block lies."""
        if block_info:
            return self._filter_block(as_array(image), block_info[0])
        return run(self._parsed, image, out)

    def halo(self, array: Shaped, /) -> tuple[int, ...]:
        """For each axis, how far the blocks of this array must overlap to give the samples of a single call.

        >>> array.map_overlap(recipe, depth=recipe.halo(array), boundary="none")

        Raises ValueError if the recipe needs the whole image, as `otsu` does.
        """
        if not all(isinstance(length, int | np.integer) for length in array.shape):
            raise ValueError(f"the array's shape is {array.shape}, and must be known")
        depths = self._parsed.halo(array.shape, np.empty(0, array.dtype))
        for axis, lengths in enumerate(getattr(array, "chunks", None) or ()):
            if depths[axis] == _engine.WHOLE_AXIS and np.ravel(lengths)[0] < array.shape[axis]:
                raise ValueError(f"the filters need all channels in each block; use .rechunk({{{axis}: -1}})")
        return tuple(max(depth, 0) for depth in depths)

    def _for_shape(self, whole: Sequence[int]) -> _engine.Recipe:
        """The recipe for the blocks of such an array. A small block might not show that its last axis is channels."""
        if self._options.get("axes") or len(whole) not in (3, 4) or not 4 < whole[-1] < min(whole[-3:-1]):
            return self._parsed
        return parse(self._steps, {**self._options, "axes": "ZYXC"[-len(whole) :]}, self._parsed.files())

    def _filter_block(self, block: Array, place: Mapping[str, Any]) -> Array:
        recipe = self._for_shape(place["shape"])
        origin = []
        with suppress(ValueError):  # with no halo, each block is an image of its own
            depths = recipe.halo(block.shape, block)
            # Dask counts along the blocks with their overlaps, of which each seam before this block has two.
            for (start, _), seams, depth in zip(place["array-location"], place["chunk-location"], depths, strict=True):
                origin.append(start - 2 * seams * max(depth, 0))
        return run(recipe, block, None, origin)
