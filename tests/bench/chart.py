#!/usr/bin/env python3
"""chart.py BENCHMARKS.md: prints an SVG chart of the "times faster" columns in that page's first sections."""

import math
import sys
from html import escape
from pathlib import Path

RATIO = "times faster"
PANELS = 2
PANEL_WIDTH = 440
LABEL_WIDTH = 140
ROW_HEIGHT = 19
TOP = 52
DOUBLING_WIDTH = 34

Bars = list[tuple[str, float]]


def read_panels(page: str) -> dict[str, Bars]:
    """For each heading over such a table, the first cell and the ratio of every row."""
    panels: dict[str, Bars] = {}
    heading, column = "", None
    for line in page.splitlines():
        cells = [cell.strip(" `") for cell in line.strip("|").split("|")]
        if line.startswith("#"):
            heading = line.lstrip("# ")
        elif not line.startswith("|"):
            column = None
        elif RATIO in cells:
            column = cells.index(RATIO)
        elif column is not None and not cells[0].startswith("-"):
            panels.setdefault(heading, []).append((cells[0], float(cells[column])))
    return dict(list(panels.items())[:PANELS])


def text(x: float, y: float, words: str, look: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {look}>{escape(words)}</text>'


def draw_panel(left: int, heading: str, bars: Bars) -> list[str]:
    origin, bottom = left + LABEL_WIDTH, TOP + ROW_HEIGHT * len(bars)
    shapes = [text(left + 16, 26, heading, 'font-size="15" font-weight="bold"')]
    for doublings in range(8):
        x = origin + doublings * DOUBLING_WIDTH
        shapes.append(f'<path d="M{x} {TOP - 4}V{bottom}" stroke="#d8dee4"/>')
        shapes.append(text(x, TOP - 8, f"{2**doublings}x", 'text-anchor="middle" font-size="11" fill="#59636e"'))
    for row, (name, ratio) in enumerate(bars):
        y, end = TOP + row * ROW_HEIGHT, origin + math.log2(ratio) * DOUBLING_WIDTH
        shapes.append(text(origin - 8, y + 12, name, 'text-anchor="end"'))
        shapes.append(f'<path d="M{origin} {y + 8}H{end:.0f}" stroke="#0072b2" stroke-width="13"/>')
        shapes.append(text(max(end, origin) + 5, y + 12, f"{ratio:.1f}x"))
    return shapes


def main() -> None:
    panels = read_panels(Path(sys.argv[1]).read_text(encoding="utf-8"))
    width, height = PANEL_WIDTH * len(panels), TOP + ROW_HEIGHT * max(map(len, panels.values())) + 30
    print(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}"')
    print('  font-family="sans-serif" font-size="12" fill="#1f2328"><rect width="100%" height="100%" fill="#fff"/>')
    for index, (heading, bars) in enumerate(panels.items()):
        print(*draw_panel(index * PANEL_WIDTH, heading, bars), sep="\n")
    print(text(16, height - 10, "Times faster, on a scale of doublings", 'fill="#59636e"') + "</svg>")


if __name__ == "__main__":
    main()
