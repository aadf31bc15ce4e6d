#!/usr/bin/env python3
"""publish.py RESULTS: puts each PART.md of that folder between the marks of its name in the manual."""

import re
import sys
from pathlib import Path

RESULTS = Path(sys.argv[1])


def row(part: str, name: str) -> list[str]:
    """The cells after the first, which is this name."""
    for line in (RESULTS / f"{part}.md").read_text().splitlines():
        first, *rest = (cell.strip(" `") for cell in line.strip("|").split("|"))
        if first == name:
            return rest
    sys.exit(f"{part} has no row {name}")


def headline() -> str:
    rows = []
    for name, job in (("photo.jpg", "Sharpen a 20-megapixel JPEG"), ("folder", "Sharpen 300 small JPEGs")):
        own, *rivals = row("files", name)[:4]
        best, rival = min(zip(map(float, rivals), ("libvips", "GraphicsMagick", "ImageMagick")))
        rows.append((f"Shell: {job}", float(own), rival, best))
    for name in ("gaussian:3", "median:5"):
        ratio, microseconds = row("opencv", name)[-1].strip(")").split(" (")
        taken = float(microseconds) / 1e3
        rows.append((f"Python: `{name}` on a 1080p frame", taken, "OpenCV", taken * float(ratio)))
    own, *rivals = row("scipy", "gaussian:2x2x2`, 256 x 256 x 64")[:3]
    best, rival = min(zip(map(float, rivals), ("SciPy", "scikit-image")))
    rows.append(("Python: a 3D Gaussian of a 16-bit stack", float(own), rival, best))
    lines = [f"| {job} | {ours:.3g} ms | {who} | {theirs / ours:.1f} |" for job, ours, who, theirs in rows]
    return "\n".join(["| job | imgfilt | fastest rival | times faster |", "|---|--:|---|--:|", *lines])


def fill(page: Path) -> None:
    def filled(marks: re.Match[str]) -> str:
        text = headline() if marks[1] == "headline" else (RESULTS / f"{marks[1]}.md").read_text().strip()
        return f"<!-- {marks[1]} -->\n{text}\n\n<!-- end -->"

    page.write_text(re.sub(r"<!-- (\w+) -->\n.*?<!-- end -->", filled, page.read_text(), flags=re.DOTALL))


fill(Path("README.md"))
fill(Path("docs/benchmarks.md"))
