#!/usr/bin/python3
"""samples.py FOLDER: draws the manual's samples, which imitate what cameras, scanners and surveys give."""

import sys
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

Array = Any
HEIGHT, WIDTH = 480, 720
Y, X = np.mgrid[:HEIGHT, :WIDTH]
dice = np.random.default_rng(7)


def clouds(scale: float) -> Array:
    """Smooth noise with a deviation of 1, whose features are so many pixels wide."""
    spectrum = ndimage.fourier_gaussian(np.fft.rfft2(dice.normal(size=X.shape)), scale, WIDTH)
    field = np.fft.irfft2(spectrum)
    return (field - field.mean()) / field.std()


def blobs(count: int, least: float, greatest: float) -> Array:
    """For each turned ellipse: a box around it, the squared distance there, which is 1 at its rim, and its radius."""
    wobble = 0.035 * clouds(greatest / 4)
    for radius in dice.uniform(least, greatest, count):
        x, y, angle = dice.uniform(0, WIDTH), dice.uniform(0, HEIGHT), dice.uniform(0, np.pi)
        reach = 1.7 * radius
        box = np.s_[max(int(y - reach), 0) : int(y + reach), max(int(x - reach), 0) : int(x + reach)]
        turned = ((X[box] - x) + 1j * (Y[box] - y)) * np.exp(1j * angle) / radius
        yield box, (turned.real / dice.uniform(1, 1.45)) ** 2 + turned.imag**2 + 2 * wobble[box], radius


def photograph() -> Array:
    """Pebbles in low sun, with a sensor's noise and a few hot pixels."""
    stones = np.array([(150, 145, 140), (205, 195, 178), (92, 98, 108), (170, 112, 84), (196, 160, 112), (66, 66, 70)])
    height, color = 0.5 * clouds(1), np.ones((*X.shape, 3)) * (96, 84, 66)
    speckle, veins = clouds(0.7), np.exp(-((9 * clouds(14)) ** 2))
    for box, distance, radius in blobs(800, 8, 27):
        shows = distance < 1
        top = 0.6 * radius * np.sqrt(np.maximum(1 - distance, 0)) + 0.55 * height[box][shows].mean() + 3
        grain = 1 + dice.uniform(0.02, 0.13) * speckle[box] + dice.choice([0, 0, 0.5]) * veins[box]
        height[box][shows] = top[shows]
        color[box][shows] = (dice.choice(stones) * dice.uniform(0.85, 1.1) * grain[..., None])[shows]
    down, across = np.gradient(ndimage.gaussian_filter(height, 0.8))
    facing = np.maximum(0.75 + 0.5 * across + 0.42 * down, 0) / np.sqrt(1 + across**2 + down**2)
    horizon = np.max([np.roll(height, (step, step), (0, 1)) - 1.3 * step for step in range(1, 16)], axis=0)
    sun = facing * ndimage.gaussian_filter(1.0 * (horizon < height), 1.2)
    sky = np.clip(0.6 + 0.06 * (height - ndimage.gaussian_filter(height, 7)), 0.12, 0.8)
    light = color * (sun[..., None] * (0.85, 0.78, 0.66) + sky[..., None] * (0.56, 0.6, 0.68))
    light = ndimage.gaussian_filter(np.maximum(light, 0), (0.6, 0.6, 0))
    noisy = light + dice.normal(size=light.shape) * np.sqrt(36 + 0.4 * light)
    noisy[dice.random(noisy.shape) < 0.0002] = 255
    return np.clip(noisy, 0, 255).astype("u1")


PROSE = (
    "The tide turns twice a day, and each time it sorts the stones a little more. Large ones are left high on the "
    "beach, where only storms can reach them, and the sand is carried out to the bar. A walker who knows the shore "
    "can tell the hour by the sound of the water on the shingle. In winter the ridge stands steep and tall; by "
    "midsummer it has been combed flat again. "
)


def page() -> Array:
    """Print on grainy paper, under a lamp and the shadow of a hand."""
    sheet = Image.new("L", (2 * WIDTH, 2 * HEIGHT), 235)
    font = ImageFont.truetype("DejaVuSerif.ttf", 40)
    ImageDraw.Draw(sheet).multiline_text((60, 40), textwrap.fill(3 * PROSE, 62), 45, font, spacing=18)
    ink = ndimage.gaussian_filter(np.array(sheet.reduce(2), float), 0.5)
    lamp = 0.4 + 0.6 * np.exp(-((X - 150) ** 2 + (Y - 80) ** 2) / 420**2)
    shadow = 1 - 0.55 / (1 + np.exp((400 - X - 0.6 * Y + 14 * clouds(50)) / 16))
    lit = (ink * lamp * shadow * (1 + 0.015 * clouds(1)))[..., None] * (1.04, 0.99, 0.86)
    return np.clip(lit + dice.normal(0, 1.5, lit.shape), 0, 255).astype("u1")


SCANNED = textwrap.fill(5 * PROSE, 66)


def scan(degrees: float) -> Array:
    """A page at 200 dpi that was laid on the scanner so many degrees clockwise."""
    sheet = Image.new("L", (1500, 1900), 232)
    font = ImageFont.truetype("DejaVuSerif.ttf", 30)
    ImageDraw.Draw(sheet).multiline_text((220, 300), SCANNED, 40, font, spacing=18)
    ink = np.array(sheet.rotate(-degrees, Image.Resampling.BICUBIC, fillcolor=232), "f4")
    lamp = np.linspace(1, 0.8, ink.shape[1], dtype="f4")
    return np.clip(ink * lamp + 4 * dice.standard_normal(ink.shape, "f4"), 0, 255).astype("u1")


def logo() -> Image.Image:
    mark = Image.new("RGBA", (300, 100))
    pen = ImageDraw.Draw(mark)
    pen.rounded_rectangle((0, 0, 299, 99), 50, (20, 60, 110))
    pen.text((150, 50), "shingle", "white", ImageFont.truetype("DejaVuSerif.ttf", 60), "mm")
    return mark


def faces() -> Image.Image:
    """Two drawn heads, in the rectangles 100x124+270+166 and 84x104+420+190."""
    picture = Image.new("RGB", (4 * WIDTH, 4 * HEIGHT), (168, 200, 226))
    pen = ImageDraw.Draw(picture)
    for x, y, size, skin, hair, coat in (
        (320, 230, 46, "#e8b890", "#5a3820", "#b04038"),
        (462, 244, 38, "#9a6440", "#201814", "#386850"),
    ):
        parts = [(0.0, 2.7, 1.7, 1.5, coat), (0, -0.2, 1.05, 1.15, hair), (0, 0.12, 0.9, 1.08, skin)]
        parts += [(0, 0.62, 0.38, 0.2, "#802828"), (0, 0.5, 0.42, 0.14, skin)]
        for side in (-0.36, 0.36):
            parts += [
                (side, -0.05, 0.2, 0.12, "white"),
                (side, -0.05, 0.09, 0.1, hair),
                (side, -0.32, 0.22, 0.04, hair),
            ]
        for dx, dy, across, down, color in parts:
            box = (x + size * (dx - across), y + size * (dy - down), x + size * (dx + across), y + size * (dy + down))
            pen.ellipse([4 * edge for edge in box], color)
    return picture.reduce(4)


def shore(stones: Array) -> Image.Image:
    """A beach under a sea and a sky, taken with the camera 3.5 degrees off level."""
    depth = (Y - 200 - np.tan(np.radians(3.5)) * (X - 360))[..., None]
    sky, sea = np.array((190, 215, 240)) + 0.25 * depth * (1, 0.6, 0), (44, 92, 128) + 5 * clouds(1.5)[..., None]
    water = sky + (sea - sky) * np.clip(depth + 0.5, 0, 1)
    return Image.fromarray((water + (stones - water) * np.clip((depth - 110) / 12, 0, 1)).astype("u1"))


def cells(slices: int) -> Array:
    """How much matter there is: nuclei at all depths, each with a few dense spots."""
    matter = np.zeros((slices, *X.shape))
    depths = np.arange(slices)[:, None, None]
    texture = np.maximum(1 + 0.16 * clouds(1.5), 0) + 1.2 * (clouds(1.6) > 2.1)
    for box, distance, _ in blobs(130, 8, 13):
        inside = distance + ((depths - dice.uniform(0, slices - 1)) / 3.5) ** 2 < 1
        own = matter[:, box[0], box[1]]
        np.maximum(own, dice.uniform(0.5, 1) * inside * texture[box], out=own)
    return ndimage.gaussian_filter(matter, (0.7, 1, 1))


def fluorescence() -> Array:
    haze = 60 + 110 * np.exp(-((X - 400) ** 2 + (Y - 240) ** 2) / 170**2) + 8 * clouds(40)
    return (40 * dice.poisson(70 * cells(9) + haze)).astype("u2")


def bright_field() -> Array:
    matter = cells(1)[0]
    rims = matter - ndimage.gaussian_filter(matter, 2.5)
    lamp = 235 * np.exp(-((X - 200) ** 2 + (Y - 150) ** 2) / 520**2)
    return np.clip(lamp * (1 - 0.35 * matter - 0.4 * rims) + dice.normal(0, 3, X.shape), 0, 255).astype("u1")


def terrain() -> Array:
    """Ridges and valleys in whole metres, with a radar's noise, and voids where it saw nothing."""
    heights = 1900 - sum(4.5 * scale * np.abs(clouds(scale)) for scale in (64, 32, 16, 8)) + 4 * clouds(3)
    return np.where(clouds(9) + 0.4 * clouds(2) > 2.3, -32768, heights + dice.normal(0, 3, X.shape)).astype("i2")


def bands() -> Array:
    """Fields in red, green, blue and near infrared."""
    seeds = dice.random(X.shape) > 0.0005
    _, (rows, columns) = ndimage.distance_transform_cdt(seeds, "taxicab", return_indices=True)
    cover = np.clip(dice.random(X.shape)[rows, columns] ** 0.7 + 0.06 * clouds(5) + 0.02 * np.sin(X + Y), 0, 1)
    soil, leaf = np.array((2300, 1900, 1500, 2700)), np.array((500, 1100, 500, 5200))
    return (soil + cover[..., None] * (leaf - soil) + dice.normal(0, 30, (*X.shape, 4))).astype("u2")


def rock() -> Array:
    """Slices of a CT scan, whose pores are dark."""
    grains = ndimage.gaussian_filter(dice.normal(size=(40, 200, 320)), 3)
    solid = ndimage.gaussian_filter(1.0 * (grains > np.quantile(grains, 0.18)), 0.8)
    return (9000 + 21000 * solid + dice.normal(0, 1500, solid.shape)).astype("u2")


def classes() -> Array:
    """Four kinds of land cover, with the specks that a classifier leaves."""
    return np.argmax([clouds(22) + 0.45 * dice.normal(size=X.shape) for _ in range(4)], axis=0).astype("u1")


def save_series(folder: Path, images: Array) -> None:
    folder.mkdir(exist_ok=True)
    for index, image in enumerate(images):
        tifffile.imwrite(folder / f"{index}.tif", image)


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    stones = photograph()
    Image.fromarray(stones).save(folder / "photo.png")
    Image.fromarray(page()).save(folder / "page.png")
    Image.fromarray(bright_field()).save(folder / "slide.png")
    tifffile.imwrite(folder / "stack.tif", fluorescence(), imagej=True, metadata={"axes": "ZYX"})
    cell_size, corner, nodata = (30, 30, 0), (0, 0, 0, 500000, 5200000, 0), "-32768"
    place: Any = [(33550, "d", 3, cell_size), (33922, "d", 6, corner)]
    tifffile.imwrite(folder / "dem.tif", terrain(), extratags=[*place, (42113, "s", 0, nodata, False)])
    tifffile.imwrite(folder / "bands.tif", bands(), photometric="rgb", extrasamples=[0], extratags=place)
    Image.fromarray(scan(4)).save(folder / "skewed.png", compress_level=1)
    logo().save(folder / "logo.png")
    faces().save(folder / "people.png")
    shore(stones).save(folder / "shore.png")
    stain = fluorescence()
    both = np.stack([stain, (stain * (0.5 + 0.1 * clouds(30))).astype("u2")], 1)
    voxel = {"unit": "um", "spacing": 1.0}
    tifffile.imwrite(folder / "nuclei.tif", both, imagej=True, resolution=(2, 2), metadata={"axes": "ZCYX", **voxel})
    save_series(folder / "slices", rock())
    save_series(
        folder / "darks", (dice.poisson(900, (5, *X.shape)) + 9000 * (dice.random((5, *X.shape)) < 1e-4)).astype("u2")
    )
    cover = Image.fromarray(classes())
    cover.putpalette([46, 110, 60, 214, 196, 120, 70, 130, 190, 170, 90, 70])
    cover.save(folder / "classes.png")
    (folder / "shoot").mkdir(exist_ok=True)
    Image.fromarray(stones).save(folder / "shoot/pebbles.jpg", quality=95)
    Image.open(folder / "shore.png").save(folder / "shoot/shore.jpg", quality=95)
    (folder / "slides").mkdir(exist_ok=True)
    Image.open(folder / "slide.png").save(folder / "slides/cells.png")
    (folder / "scans").mkdir(exist_ok=True)
    Image.open(folder / "skewed.png").save(folder / "scans/page.tif")


if __name__ == "__main__":
    main()
