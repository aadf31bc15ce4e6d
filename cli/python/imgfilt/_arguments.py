"""Turns Python's values into the arrays and the texts that the engine takes."""

import os
import sys
from collections.abc import Mapping, Set
from numbers import Real
from typing import Any

import numpy as np

from ._types import Array

TYPE_NAMES = ("bit", "u8", "u16", "i16", "u32", "i32", "f16", "f32", "f64", "same")
# DLPack's numbers for the host's memory: plain, and pinned by CUDA or ROCm.
HOST_DEVICES = (1, 3, 11)


def as_array(image: Any) -> Array:
    """The image as a NumPy array, without a copy if it has memory to share."""
    if type(image) is np.ndarray:
        return image
    # A masked array would lose its mask in silence. Importing its module just to ask is slow.
    if "numpy.ma" in sys.modules and np.ma.is_masked(image):
        raise ValueError("a mask would be ignored; give image.filled(value), with nodata=value")
    if getattr(image, "mode", None) in ("P", "PA"):
        raise ValueError('the indices of a palette are no colours; give image.convert("RGB")')
    if isinstance(image, np.ndarray) or not hasattr(image, "__dlpack__"):
        return np.asarray(image)
    if hasattr(image, "__dlpack_device__") and image.__dlpack_device__()[0] not in HOST_DEVICES:
        raise ValueError("the array is on a GPU; copy it to the host first, as with .cpu() or .get()")
    try:
        return np.from_dlpack(image)
    except (BufferError, RuntimeError) as error:
        raise ValueError(f"the array cannot be shared: {error}") from error


def as_output(out: Any) -> Array:
    if not isinstance(out, np.ndarray) and not hasattr(out, "__dlpack__"):
        raise ValueError(f"out must be an array, and is a {type(out).__name__}")
    array = as_array(out)
    if not array.flags.writeable:
        raise ValueError("out is read-only")
    return array


def number_text(number: Any) -> str:
    # The command treats 2 as exact, and may round a weight that has decimals.
    return str(int(number)) if abs(number) < 2**53 and float(number).is_integer() else str(number)


def kernel_text(weights: Any) -> str:
    rows = np.atleast_2d(as_array(weights))
    if rows.ndim != 2 or rows.size == 0 or rows.dtype.kind not in "buif":
        raise ValueError(f"weights are rows of numbers, and not an array of {rows.dtype} with the shape {rows.shape}")
    return "; ".join(" ".join(map(number_text, row)) for row in rows)


class Attached:
    """The weights and the images that a filter's text refers to by name."""

    def __init__(self) -> None:
        self.files: dict[bytes, bytes] = {}
        self.arrays: dict[str, Array] = {}


def parameter_text(name: str, value: Any, attached: Attached) -> str:
    """A filter's parameter as the command takes it."""
    if isinstance(value, str):
        return value
    if isinstance(value, os.PathLike):
        return "@" + os.fsdecode(value)
    if name == "region" and isinstance(value, list | tuple):
        if not value or not all(isinstance(one, str) for one in value):
            raise ValueError('region is "WxH+X+Y", a list of such texts, a path, or a mask that is an array')
        return ",".join(value)
    if isinstance(value, Real):
        return number_text(value)
    array = as_array(value)
    if name in ("region", "file"):
        attached.arrays[name] = array
        return "@" + name
    if name == "corners":
        return ",".join(map(number_text, array.flat))
    if array.ndim > 1:
        if name == "size":
            raise ValueError("size is a number; a window's array goes in shape=")
        attached.files[name.encode()] = kernel_text(array).encode()
        return "@" + name
    numbers = list(array.flat)
    if not numbers or not all(number is None or isinstance(number, Real) for number in numbers):
        raise ValueError(f"{name} cannot be {value!r}")
    # Python lists the slowest axis first, and the command the fastest.
    return "x".join("" if number is None else number_text(number) for number in reversed(numbers))


def type_name(wanted: Any) -> str:
    # NumPy would read "u8" as eight bytes.
    if isinstance(wanted, str) and wanted in TYPE_NAMES:
        return wanted
    try:
        dtype = np.dtype(wanted)
    except TypeError:
        return str(wanted)
    return "bit" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"


def engine_options(options: Mapping[str, Any], allowed: Set[str]) -> dict[str, Any]:
    for name in options.keys() - allowed:
        raise TypeError(f"there is no keyword {name!r}; the options are {', '.join(sorted(allowed))}")
    own = {name: value.item() if isinstance(value, np.generic) else value for name, value in options.items()}
    for name, convert in (("flip", bool), ("has_alpha", bool), ("indexed", bool), ("lossless", bool), ("memory", int)):
        if isinstance(own.get(name), Real):
            own[name] = convert(own[name])
    if own.get("type") is not None:
        own["type"] = type_name(own["type"])
    for name in ("nodata", "background"):
        if isinstance(own.get(name), Real):
            own[name] = repr(float(own[name]))
    return own
