"""The commands of the manual and the help, as they are written."""

import os
import re
import shutil
import sys
import unittest
from pathlib import Path

from support import DOCS, Case, need, need_programs, noise, np, program, save_tiff, shell_blocks, tifffile

fits = need("astropy.io.fits")
Image = need("PIL.Image")
need("scipy")
need_programs("ffmpeg")

# The first three have tests of their own. The others build and benchmark the tool.
ELSEWHERE = {"measured-data", "photos-and-video", "expressions", "benchmarks", "building", "contributing"}
# The real launchers have their own tests too. Here one rank runs alone.
STAND_INS = """
cli/run() { imgfilt "$@"; }; man() { cat; }; tests/run() { :; }; 
mpirun() { while [[ $1 != imgfilt ]]; do shift; done; "$@"; }; srun() { mpirun "$@"; }
SLURM_ARRAY_TASK_ID=1
"""


class Manual(Case):
    def lay_out_samples(self):
        program(sys.executable, DOCS.parent / "tests/pictures/samples.py", ".")
        os.symlink(DOCS.parent / "data", "data")
        for name in ("photo.jpg", "shoot/a.jpg", "images/a.png", "form.png", "in.png", "tile.png"):
            Path(name).parent.mkdir(exist_ok=True)
            Image.open("photo.png").crop((0, 0, 200, 150)).save(name)
        Image.open("page.png").save("scan.tif")
        Image.fromarray(np.pad(np.full((80, 120), 255, "u1"), ((200,), (300,)))).save("mask.png")
        shutil.copy("stack.tif", "cells.tif")
        self.tool("-q", "-f", "copy", "stack.tif", "-o", "volume.zarr")
        program("ffmpeg", "-f", "lavfi", "-i", "testsrc=size=64x48:duration=1", "-pix_fmt", "yuv420p", "in.mp4")

    def test_the_help_and_the_other_pages(self):
        self.lay_out_samples()
        blocks = re.findall(r"^  # .*\n  (.*)", self.tool("--help"), re.MULTILINE)
        for page in [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]:
            blocks += shell_blocks(page) if page.stem not in ELSEWHERE else []
        self.assertGreater(len(blocks), 30)
        for commands in blocks:
            Path("out.mp4").unlink(missing_ok=True)
            with self.subTest(commands), open("photo.jpg", "rb") as piped:
                done = self.shell(STAND_INS + commands, piped)
                if "--mpi" not in commands or b"needs MPI" not in done.stderr:
                    self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual((Image.open("text.tif").mode, Image.open("train/a.png").size), ("1", (224, 224)))
        # The stack was drawn with 130 nuclei, some of which overlap.
        self.assertIn(len(Path("nuclei.csv").read_text().splitlines()), range(100, 140))
        self.assertFalse(np.isnan(tifffile.imread("slope.tif")).any())
        self.assertEqual(Image.open("shop/a.jpg").size, (600, 600))
        self.assertLess(np.median(tifffile.imread("clean.tif")), np.median(tifffile.imread("stack.tif")) / 5)

    def test_links_and_pictures_exist(self):
        beside_code = [
            page for top in ("backends", "cli", "core", "tests") for page in (DOCS.parent / top).rglob("*.md")
        ]
        for page in [DOCS.parent / "README.md", *DOCS.glob("*.md"), *beside_code]:
            for name, heading in re.findall(r'(?:\]\(|src=")([\w./-]*)#?([\w-]*)[)"]', page.read_text()):
                target = page.parent / name if name else page
                self.assertTrue(target.exists(), f"{page.name}: {name}")
                if heading:
                    headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                    self.assertIn(heading, [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings])

    def test_measured_data(self):
        tifffile.imwrite("cells.tif", noise((2, 6, 2, 40, 40)), imagej=True, metadata={"axes": "TZCYX"})
        heights = noise((30, 40), "i2", 0, 900)
        heights[3:9, 4:7] = -32768
        save_tiff("dem.tif", heights, -32768)
        scene = noise((20, 30, 8))
        save_tiff("scene.tif", scene, planarconfig="contig")
        frame = noise((30, 30), "u2", 900, 1100)
        frame[7, 9] = 60000
        fits.writeto("frame.fits", frame)
        page = Image.fromarray(noise((40, 30), "u1") > 20)
        page.save("scan.tif", save_all=True, append_images=[page], compression="group4")
        Image.fromarray(noise((20, 20), "u1", 0, 5), "P").save("classes.png")
        np.save("volume.npy", noise((5, 9, 9, 1), "f4"))

        self.follow_manual("measured-data.md")

        with tifffile.TiffFile("clean.tif") as file:
            self.assertEqual((file.series[0].axes, file.series[0].shape), ("TZCYX", (2, 6, 2, 40, 40)))
        self.same(tifffile.imread("smooth.tif") == -32768, heights == -32768)
        self.assertEqual((tifffile.imread("smooth.tif").dtype, tifffile.imread("relief.tif").dtype), ("i2", "u1"))
        red, infrared = scene[..., 3] * 1.0, scene[..., 7] * 1.0
        self.same(tifffile.imread("ndvi.tif"), (infrared - red) / (infrared + red), 1e-6)
        self.same(fits.getdata("cool.fits") != frame, frame == 60000)
        with Image.open("tidy.tif") as scan:
            self.assertEqual((scan.mode, scan.n_frames, scan.info["compression"]), ("1", 2, "group4"))


unittest.main()
