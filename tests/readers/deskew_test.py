"""Skewed pages are levelled, so that Tesseract reads them."""

import difflib
import os
import re
import sys
import unittest

from support import DOCS, Case, need, need_programs, noise, np, program, shell_blocks

Image = need("PIL.Image")
need("scipy")
need_programs("tesseract")
sys.path.append(str(DOCS.parent / "tests/pictures"))
samples = need("samples")
os.environ["OMP_THREAD_LIMIT"] = "1"


class Deskew(Case):
    def angle(self, words="deskew", source="in.png"):
        found = re.search(r"turn by (\S+) degrees", self.tool("explain", "-f", words, source))
        return float(found[1]) if found else 0

    def test_the_angle_is_found_to_a_twentieth_of_a_degree(self):
        for degrees in (-14.6, -4, -0.12, 0, 0.3, 1.07, 9.93):
            page = samples.scan(degrees)
            for kind, pixels in (
                ("page", page),
                ("negative", 255 - page),
                ("small", page[::3, ::3]),
                ("two lines", page[330:480, 300:-300]),
            ):
                with self.subTest(degrees=degrees, kind=kind):
                    Image.fromarray(pixels).save("in.png", compress_level=0)
                    self.assertAlmostEqual(self.angle(), -degrees, delta=0.1 if kind == "two lines" else 0.05)

    def test_what_has_no_lines_within_the_limit_is_left_alone(self):
        for words, pixels in (
            ("deskew", np.full((300, 200), 250, "u1")),
            ("deskew", noise((900, 700), "u1")),
            ("deskew", samples.photograph()),
            ("deskew", samples.bright_field()),
            ("deskew", noise((3, 5), "u1")),
            ("deskew:3", samples.scan(4.5)),
            ("deskew", samples.scan(25)),
        ):
            Image.fromarray(pixels).save("in.tif")
            self.same(self.filtered("-f", words), pixels)

    def test_each_page_of_a_one_bit_scan_is_levelled_and_stays_one_bit(self):
        pages = [Image.fromarray(samples.scan(degrees) > 128) for degrees in (3, -6)]
        pages[0].save("in.tif", save_all=True, append_images=pages[1:], compression="group4")
        self.tool("-f", "deskew", "in.tif", "-o", "out.tif")
        with Image.open("out.tif") as result:
            for page in (0, 1):
                result.seek(page)
                self.assertEqual((result.mode, result.size), ("1", pages[0].size))
                result.save("in.png")
                self.assertEqual(self.angle(), 0)

    def test_tesseract_reads_what_the_recipe_gives(self):
        (recipe,) = (block for block in shell_blocks(DOCS / "recipes.md") if "deskew" in block)
        os.mkdir("scans")
        for degrees in (-10, 4):
            Image.fromarray(samples.scan(degrees)).save(f"scans/{degrees}.tif")
        self.assertEqual(self.shell(recipe).returncode, 0)
        want = " ".join(samples.SCANNED.split())
        for degrees in (-10, 4):
            read = " ".join(program("tesseract", f"text/{degrees}.tif", "-").decode().split())
            edits = difflib.SequenceMatcher(None, want, read, autojunk=False).get_opcodes()
            wrong = sum(max(to - at, stop - start) for kind, at, to, start, stop in edits if kind != "equal")
            print(f"{degrees} degrees: {100 * wrong / len(want):.2f}% wrong")
            self.assertLess(wrong, 0.04 * len(want))


unittest.main()
