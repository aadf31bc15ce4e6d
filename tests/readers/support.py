"""Runs the tool in an empty folder. A script whose packages are missing is skipped."""

import importlib
import json
import os
import subprocess
import sys
import tempfile
import unittest
from typing import Any

IMGFILT = os.path.abspath(os.environ["IMGFILT"])


def need(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        print(f"SKIPPED: {error}")
        sys.exit(77)


np = need("numpy")
tifffile = need("tifffile")


def noise(shape, dtype="u2", low=1, high=None):
    high = high or (250 if np.dtype(dtype).itemsize == 1 else 30000)
    return np.random.default_rng(1).uniform(low, high, shape).astype(dtype)


def save_tiff(name, pixels, nodata=None, **options):
    tags = [] if nodata is None else [(42113, "s", 0, str(nodata))]
    tifffile.imwrite(name, pixels, extratags=tags, **{"photometric": "minisblack", **options})


def nodata_of(name):
    with tifffile.TiffFile(name) as file:
        return float(file.pages[0].tags[42113].value)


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
