"""Runs the tool in an empty folder. A script whose packages are missing is skipped."""

import importlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

IMGFILT = os.path.abspath(os.environ["IMGFILT"])
DOCS = Path(__file__).resolve().parents[2] / "docs"


def need(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        print(f"SKIPPED: {error}")
        sys.exit(77)


def need_programs(*names: str) -> None:
    for name in names:
        if not shutil.which(name):
            print(f"SKIPPED: {name} is not installed")
            sys.exit(77)


def program(*words):
    return subprocess.run(words, capture_output=True, check=True).stdout


np = need("numpy")
tifffile = need("tifffile")


def noise(shape, dtype="u2", low=1, high=None):
    high = high or (250 if np.dtype(dtype).itemsize == 1 else 30000)
    return np.random.default_rng(1).uniform(low, high, shape).astype(dtype)


def scene(height=48, width=64, channels=3, dtype="u1"):
    """Smooth enough for a lossy format, and unlike each of its turns and mirrors."""
    y, x, c = np.ogrid[:height, :width, :channels]
    levels = 0.5 + 0.25 * np.sin(x / 17 + c) + 0.2 * np.cos(y / 13 + 2 * c)
    return (levels if dtype == "f4" else levels * np.iinfo(dtype).max).astype(dtype).squeeze()


def save_tiff(name, pixels, nodata=None, **options):
    tags = [] if nodata is None else [(42113, "s", 0, str(nodata))]
    tifffile.imwrite(name, pixels, extratags=tags, **{"photometric": "minisblack", **options})


def save_map(name, pixels, nodata=None, *, west=0, cell=1, scale=None, offset=None, unit=None, keys=(), **options):
    """`keys` are pairs of a GeoTIFF key and its value."""
    tags: list[Any] = [(33550, "d", 3, (cell, cell, 0)), (33922, "d", 6, (0, 0, 0, west, 500, 0))]
    items = "".join(
        f'<Item name="{role.upper()}" sample="0" role="{role}">{value}</Item>'
        for role, value in (("scale", scale), ("offset", offset), ("unittype", unit))
        if value
    )
    directory = [1, 1, 0, len(keys), *(number for key, value in keys for number in (key, 0, 1, value))]
    tags += [(34735, "H", len(directory), directory)] if keys else []
    tags += [(42112, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>")] if items else []
    tags += [] if nodata is None else [(42113, "s", 0, str(nodata))]
    tifffile.imwrite(name, pixels, extratags=tags, metadata=None, **{"photometric": "minisblack", **options})


def save_packed(name, counts, bits, save=lambda *given: save_tiff(*given, metadata=None)):
    """The rows must fill whole bytes."""
    digits = np.unpackbits(counts.astype(">u2").view("u1")).reshape(-1, 16)[:, 16 - bits :]
    save(name, np.packbits(digits).reshape(len(counts), -1))
    with tifffile.TiffFile(name, mode="r+") as file:
        file.pages[0].tags["BitsPerSample"].overwrite(bits)
        file.pages[0].tags["ImageWidth"].overwrite(counts.shape[1])


def nodata_of(name):
    with tifffile.TiffFile(name) as file:
        return float(file.pages[0].tags[42113].value)


def shell_blocks(page):
    return re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, "/")
        os.chdir(folder.name)

    def tool(self, *words, code=0, says=None):
        """Unless `says` is given, it may print no message."""
        done = subprocess.run([IMGFILT, *words], capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, code, done.stderr)
        if says is None:
            self.assertEqual(done.stderr, "")
        else:
            self.assertRegex(done.stderr, says)
        return done.stdout

    def shell(self, commands, stdin=subprocess.DEVNULL):
        path = f"{os.path.dirname(IMGFILT)}:{os.environ['PATH']}"
        words = ["bash", "-o", "pipefail", "-ec", commands]
        return subprocess.run(words, env={"PATH": path}, stdin=stdin, capture_output=True, check=False)

    def follow_manual(self, page):
        """Every command must succeed without a message."""
        for commands in shell_blocks(DOCS / page):
            done = self.shell(commands)
            self.assertEqual((done.returncode, re.sub(rb"1 file filtered.*\n", b"", done.stderr)), (0, b""), commands)

    def report(self, *words):
        return json.loads(self.tool(*words, "--json"))

    def filtered(self, *words, source="in.tif", says=None):
        self.tool(*words, source, "-o", "out.tif", "--verify", says=says)
        return tifffile.imread("out.tif")

    def same(self, got, want, within=0.0):
        self.assertEqual(got.shape, want.shape)
        if within:
            np.testing.assert_allclose(got, want, rtol=0, atol=within)
        else:
            np.testing.assert_array_equal(got, want)

    def peak_mebibytes(self, *words):
        # A child starts with its parent's peak, so a small program comes between.
        script = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
        return int(subprocess.check_output([sys.executable, "-S", "-c", script, IMGFILT, *words])) / 1024
