"""What the package's tests share."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

IMGFILT = os.environ.get("IMGFILT", "imgfilt")
ROOT = Path(__file__).resolve().parents[2]


def tool(*arguments):
    return subprocess.run([IMGFILT, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout


CATALOGUE = [json.loads(line)["name"] for line in tool("filters", "--json").splitlines()]
REQUIRED = {"resize": "37x29", "crop": "20x11+3+4", "levels": "0.1:0.8", "pad": "3", "rotate": "20"}
REQUIRED |= {"warp": "2,1,30,4,33,20,0,25", "overlay": str(ROOT / "data/scene.jpg"), "sieve": "9"}
FILTERS = [f"{name}:{REQUIRED[name]}" if name in REQUIRED else name for name in CATALOGUE]


def noise(shape, dtype="u1", seed=28):
    """Samples from black to white, or in a range that the type holds."""
    values = np.random.default_rng(seed).random(shape)
    dtype = np.dtype(dtype)
    if dtype.kind in "fb":
        return (values if dtype.kind == "f" else values > 0.5).astype(dtype)
    return (values * min(np.iinfo(dtype).max, 100_000) - (60 if dtype.kind == "i" else 0)).astype(dtype)


def by_command(image, *arguments):
    """What the command makes of the array as NPY, or None if it refuses it."""
    np.save("in.npy", image)
    done = subprocess.run([IMGFILT, "-q", *arguments, "in.npy", "-o", "out.npy"], capture_output=True, check=False)
    assert done.returncode in (0, 1), done.stderr
    return np.load("out.npy") if done.returncode == 0 else None


def assert_same(found, expected):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert found.tobytes() == expected.tobytes()


def in_new_python(code):
    """Returns what the code prints in an interpreter of its own."""
    source = "import imgfilt, numpy as np\n" + textwrap.dedent(code)
    return subprocess.run([sys.executable, "-c", source], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
