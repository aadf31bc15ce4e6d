"""python_check.py BACKEND: every filter through the Python package on that backend, against tbb's or scalar's bytes."""

import inspect
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import Any

import imgfilt
import numpy as np

BACKEND = sys.argv[1]
REFERENCE = "scalar" if BACKEND == "tbb" else "tbb"
SIDE = 40 if BACKEND == "tbb" else 700
NEED_VALUES = [
    "resize:37%",
    "crop:20x11+3+4",
    "levels:0.1:0.8",
    "pad:3",
    "rotate:20",
    "warp:2,1,30,4,33,20,0,25",
    "sieve:9",
]


def filters_without_values() -> list[str]:
    functions = inspect.getmembers(sys.modules["imgfilt._filters"], inspect.isfunction)
    return [
        name.replace("_", "-")
        for name, function in functions
        if function.__module__ == "imgfilt._filters" and needs_only_image(function)
    ]


def needs_only_image(function: Any) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return sum(one.default is one.empty and one.kind != one.VAR_KEYWORD for one in parameters) == 1


def differs(case: tuple[str, str]) -> bool:
    """The array is strided, as a caller's often is, and so is never pinned."""
    step, dtype = case
    white = 1 if dtype == "f4" else np.iinfo(dtype).max
    image = (np.random.default_rng(1).random((SIDE, SIDE + 9, 3)) * white).astype(dtype)[:, 4:]
    image = image[None] if step == "project" else image
    found, expected = (imgfilt.apply(image, step, backend=name) for name in (BACKEND, REFERENCE))  # type: ignore[arg-type]
    return found.tobytes() != expected.tobytes()


cases = list(product(filters_without_values() + NEED_VALUES, ("u1", "u2", "f4")))
with ThreadPoolExecutor(4) as threads:
    wrong = [case for case, is_wrong in zip(cases, threads.map(differs, cases)) if is_wrong]
print(f"{len(cases)} cases, wrong: {wrong}")
sys.exit(bool(wrong))
