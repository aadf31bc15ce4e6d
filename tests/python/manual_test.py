"""The manual's page, and the types that the package states."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import imgfilt
import numpy as np
import pytest
from scipy import ndimage
from support import ROOT, noise

PAGE = (ROOT / "docs/library.md").read_text()
EXAMPLES = "\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL))


def test_the_examples_run():
    shutil.copy(ROOT / "data/scene.jpg", "photo.jpg")
    imgfilt.write("cells.tif", noise((12, 200, 200), "u2") // 2 + 2000, axes="ZYX")
    imgfilt.write("dark.tif", np.full((200, 200), 100, "u2"))
    imgfilt.write("flat.tif", np.full((200, 200), 2, "u2"))
    names: dict = {}
    exec(EXAMPLES, names)
    assert imgfilt.read("clean.avif").shape == names["photo"].shape
    assert np.array_equal(names["even"], (names["stack"] - 100) / 2)
    assert np.array_equal(names["result"].compute(), names["recipe"](names["stack"]))


def test_mypy_accepts_the_examples_and_finds_mistakes():
    mistakes = [
        'imgfilt.median(photo, border="nearest")',
        "imgfilt.gaussian(photo, sigm=2)",
        "imgfilt.sobel(photo, 'z')",
    ]
    Path("user.py").write_text("\n".join([*(f"\n{EXAMPLES}".splitlines()), *mistakes]))
    command = [sys.executable, "-m", "mypy", "--ignore-missing-imports", "--follow-imports=silent", "user.py"]
    said = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    lines = Path("user.py").read_text().splitlines()
    assert [lines[int(number) - 1] for number in re.findall(r"^user.py:(\d+): error", said, re.MULTILINE)] == mistakes


@pytest.mark.parametrize(
    ("theirs", "ours"), re.findall(r"^\| `(ndimage\..*?)` \|.*\| `(imgfilt\..*?)` \|$", PAGE, re.MULTILINE)
)
def test_the_table_gives_the_numbers_of_scipy(theirs, ours):
    names = {"imgfilt": imgfilt, "ndimage": ndimage, "a": noise((40, 50), "f4"), "w": noise((3, 5), "f4")}
    assert np.allclose(eval(ours, names), eval(theirs, names), rtol=0, atol=1e-5)
