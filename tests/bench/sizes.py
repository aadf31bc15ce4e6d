#!/usr/bin/env python3
"""sizes.py IMGFILT CHART.svg [PHOTO]: draws each filter's time against its size, for every sample type.

It also prints a table of the steepest steps, so that a cliff shows. Without a photograph the image is noise.
"""

import json
import math
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

WIDTH, HEIGHT = 3000, 2000
COLORS = {"u8": "#0072b2", "u16": "#009e73", "f32": "#d55e00"}
SIZES = {
    "median": [*range(3, 35, 2), 51, 101, 255],
    "gaussian": [1, 2, 4, 8, 13, 14, 25, 50, 100, 250],
    "box": [3, 5, 7, 9, 15, 31, 101, 301, 1001],
    "dilate": [3, 5, 7, 9, 11, 31, 101, 301, 1001],
}
PANEL, MARGIN = 300, 45
FEWEST_MS, DECADES = 0.3, 4

Curve = list[tuple[int, float]]


def milliseconds(imgfilt: str, spec: str, image: list[str]) -> float:
    command = [imgfilt, "compare", "-b", "tbb", "--json", "--runs", "5", "-f", spec, *image]
    return 1e3 * float(json.loads(subprocess.check_output(command))["backends"][0]["filter"]["median_s"])


def grey_image(imgfilt: str, kind: str, photo: str | None, folder: str) -> list[str]:
    """The arguments that name it."""
    if photo is None:
        return ["--size", f"{WIDTH}x{HEIGHT}x1:{kind}"]
    path = f"{folder}/{kind}.tif"
    chain = [word for spec in ("f32", "gray", f"resize:{WIDTH}x{HEIGHT}:exact", kind) for word in ("-f", spec)]
    subprocess.run([imgfilt, "-q", *chain, photo, "-o", path], check=True)
    return [path]


def draw_panel(left: int, name: str, curves: dict[str, Curve]) -> list[str]:
    """Both axes are logarithmic."""
    sizes = SIZES[name]

    def x(size: float) -> float:
        return left + MARGIN + (PANEL - MARGIN - 15) * math.log(size / sizes[0], sizes[-1] / sizes[0])

    def y(ms: float) -> float:
        return PANEL - MARGIN - (PANEL - 2 * MARGIN) * math.log10(ms / FEWEST_MS) / DECADES

    shapes = [f'<text x="{left + MARGIN}" y="22" font-size="15" font-weight="bold">{name}</text>']
    for ms in (1, 10, 100, 1000):
        shapes.append(f'<path d="M{x(sizes[0]):.0f} {y(ms):.0f}H{x(sizes[-1]):.0f}" stroke="#d8dee4"/>')
        shapes.append(f'<text x="{left + MARGIN - 5}" y="{y(ms) + 4:.0f}" text-anchor="end">{ms}</text>')
    for size in (size for size in (1, 3, 10, 30, 100, 250, 1000) if sizes[0] <= size <= sizes[-1]):
        shapes.append(f'<text x="{x(size):.0f}" y="{PANEL - MARGIN + 16}" text-anchor="middle">{size}</text>')
    for place, (kind, curve) in enumerate(curves.items()):
        points = " ".join(f"{x(size):.0f},{y(ms):.0f}" for size, ms in curve)
        shapes.append(f'<polyline points="{points}" fill="none" stroke="{COLORS[kind]}" stroke-width="2"/>')
        shapes.append(f'<text x="{left + 170 + 35 * place}" y="22" fill="{COLORS[kind]}">{kind}</text>')
    return shapes


def steepest_step(curve: Curve) -> str:
    ratio, before, after = max((b[1] / a[1], a[0], b[0]) for a, b in pairwise(curve) if b[0] - a[0] <= 2)
    return f"{ratio:.1f} from {before} to {after}"


def main() -> None:
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    imgfilt, chart, photo = *sys.argv[1:3], sys.argv[3] if len(sys.argv) > 3 else None
    shapes: list[str] = []
    print("| filter | type | ms, by size | steepest step, times |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        images = {kind: grey_image(imgfilt, kind, photo, folder) for kind in COLORS}
        for place, (name, sizes) in enumerate(SIZES.items()):
            curves = {}
            for kind, image in images.items():
                curve = curves[kind] = [(size, milliseconds(imgfilt, f"{name}:{size}", image)) for size in sizes]
                times = ", ".join(f"{size}: {ms:.1f}" for size, ms in curve)
                print(f"| {name} | {kind} | {times} | {steepest_step(curve)} |", flush=True)
            shapes += draw_panel(place * PANEL, name, curves)
    width = PANEL * len(SIZES)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {PANEL}" width="{width}" height="{PANEL}"',
        '  font-family="sans-serif" font-size="12" fill="#1f2328"><rect width="100%" height="100%" fill="#fff"/>',
        *shapes,
        f'<text x="16" y="{PANEL - 8}">Milliseconds for {WIDTH} x {HEIGHT} grey, by size or sigma</text></svg>\n',
    ]
    Path(chart).write_text("\n".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
