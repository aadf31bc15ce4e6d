#!/usr/bin/env python3
"""scene.py WIDTH: prints a PPM of a lighthouse at dusk, with hard edges, fine texture, grain and speckle."""

import math
import random
import sys

Color = tuple[float, float, float]

# Places are in heights of the picture, from its top left corner.
ASPECT = 1.5
HORIZON = 0.62
SUN = (0.42, 0.36)
TOWER_X = 1.08


def mix(a: Color, b: Color, share: float) -> Color:
    share = min(max(share, 0.0), 1.0)
    return (a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share, a[2] + (b[2] - a[2]) * share)


def shade(color: Color, light: float) -> Color:
    return (color[0] * light, color[1] * light, color[2] * light)


def lattice(column: int, row: int) -> float:
    return math.sin(column * 127.1 + row * 311.7) * 43758.5453 % 1


def rough(x: float, y: float, octaves: int) -> float:
    """Value noise around 0, with finer detail for each octave."""
    total, weight = 0.0, 1.0
    for _ in range(octaves):
        column, row = math.floor(x), math.floor(y)
        across, down = x - column, y - row
        top = lattice(column, row) * (1 - across) + lattice(column + 1, row) * across
        bottom = lattice(column, row + 1) * (1 - across) + lattice(column + 1, row + 1) * across
        total += weight * (top * (1 - down) + bottom * down - 0.5)
        x, y, weight = 2 * x, 2 * y, weight / 2
    return total


def tower(x: float, y: float) -> Color | None:
    offset = x - TOWER_X
    if 0.06 < y <= 0.14 and abs(offset) < (y - 0.06) * 0.95:
        return (40, 44, 60)
    if 0.14 < y <= 0.22 and abs(offset) < 0.055:
        return (40, 44, 60) if (offset + 0.06) % 0.0375 < 0.008 else (255, 236, 150)
    if 0.22 < y <= 0.245 and abs(offset) < 0.095:
        return (40, 44, 60)
    half_width = 0.065 + (y - 0.245) * 0.1
    if y <= 0.245 or y > 0.9 or abs(offset) > half_width:
        return None
    if abs(offset) < 0.018 and (y - 0.3) % 0.2 < 0.06 and y < 0.76:
        return (30, 34, 52)
    paint = (200, 48, 44) if (y + offset * 0.35) % 0.26 < 0.13 else (242, 236, 224)
    course, across = math.floor(y / 0.03), math.asin(offset / half_width) * 2.6
    is_mortar = y % 0.03 < 0.005 or (across + course / 2) % 1 < 0.09
    return shade(paint, (0.86 - 0.2 * offset / half_width) * (0.72 if is_mortar else 1))


def rocks(x: float, y: float) -> Color | None:
    if y < 0.8 + 0.55 * (x - 1.15) ** 2 + 0.06 * rough(x * 9, 0.5, 4):
        return None
    return shade((92, 84, 70), 0.9 + 0.9 * rough(x * 22, y * 30, 3))


def boat(x: float, y: float) -> Color | None:
    offset = x - 0.24
    if 0.82 < y < 0.86 and abs(offset) < 0.11 - (y - 0.82):
        return (36, 30, 44)
    if y < 0.81 and 0.004 < abs(offset) < (y - 0.58) * (0.42 if offset > 0 else 0.3):
        return (250, 240, 222) if offset > 0 else (236, 190, 120)
    return None


def sea(x: float, y: float) -> Color | None:
    if y < HORIZON:
        return None
    distance = 1 / (y - HORIZON + 0.12)
    waves = rough((x - SUN[0]) * distance * 4, distance * 14, 3)
    glitter = math.exp(-(((x - SUN[0]) * distance * 1.6) ** 2))
    return mix(shade((34, 84, 128), 1 + 0.7 * waves), (255, 200, 120), glitter * (0.45 + 1.3 * waves))


def hills(x: float, y: float) -> Color | None:
    if y > 0.56 + 0.1 * rough(x * 4, 7.5, 5):
        return (56, 56, 96)
    return (120, 88, 128) if y > 0.47 + 0.16 * rough(x * 3, 2.5, 5) else None


def sky(x: float, y: float) -> Color:
    from_sun = math.hypot(x - SUN[0], y - SUN[1])
    if from_sun < 0.085:
        return (255, 244, 200)
    color = mix(mix((44, 76, 150), (250, 160, 104), y / 0.5), (255, 214, 140), 0.75 - from_sun * 2.6)
    return mix(color, (248, 204, 190), 1.5 * rough(x * 2.5, y * 13, 4) - 0.35)


def scene(x: float, y: float) -> Color:
    for layer in (rocks, tower, boat, sea, hills):
        if color := layer(x, y):
            return color
    return sky(x, y)


def main() -> None:
    width = int(sys.argv[1])
    height = round(width / ASPECT)
    dice = random.Random(1)
    samples = bytearray()
    for row in range(height):
        for column in range(width):
            corners = [scene((column + i) / height, (row + j) / height) for i in (0.25, 0.75) for j in (0.25, 0.75)]
            speck = dice.choice((-255, 255)) if dice.random() < 0.004 else 0
            noise = speck + dice.gauss(0, 3)
            samples.extend(min(max(round(sum(channel) / 4 + noise), 0), 255) for channel in zip(*corners))
    sys.stdout.buffer.write(f"P6 {width} {height} 255\n".encode() + samples)


if __name__ == "__main__":
    main()
