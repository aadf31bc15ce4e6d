"""The engine works as a shared library inside another program."""

import ctypes
import os
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import IMGFILT, Case, scene, tifffile

engine = ctypes.CDLL(str(Path(IMGFILT).with_name("libembedded_engine.so")))


class Embedded(Case):
    def test_it_finds_its_modules_and_engines_run_side_by_side(self):
        tifffile.imwrite("in.tif", scene(400, 600))
        self.tool("-f", "canny", "in.tif", "-o", "expected.webp")

        def filter_with(threads):
            return engine.filter_file(b"canny", b"in.tif", f"{threads}.webp".encode(), threads)

        counts = [1, 2, 64]
        with ThreadPoolExecutor(len(counts)) as pool:
            self.assertEqual(list(pool.map(filter_with, counts)), [0, 0, 0])
        for threads in counts:
            self.assertEqual(Path(f"{threads}.webp").read_bytes(), Path("expected.webp").read_bytes())

    def test_a_closed_pipe_fails_the_call_and_not_the_program(self):
        tifffile.imwrite("in.tif", scene(2000, 2000))
        os.mkfifo("out.ppm")
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(engine.filter_file, b"copy", b"in.tif", b"out.ppm", 1)
            os.close(os.open("out.ppm", os.O_RDONLY))
            self.assertEqual(result.result(), 1)


unittest.main()
