"""Sums, medians and deviations of slices, against NumPy."""

import itertools
import os
import unittest

from support import Case, nodata_of, noise, np, save_map, save_tiff, tifffile

KINDS = {"sum": np.nansum, "median": np.nanmedian, "stddev": np.nanstd}


def projected(kind, values, dtype):
    """NaN stands for a sample that is left out."""
    want = np.where(np.isnan(values).all(0), np.nan, KINDS[kind](values, 0))
    return np.floor(want + 0.5) if kind == "median" and np.dtype(dtype).kind == "u" else want


class Projections(Case):
    def check(self, kind, values, dtype, *words, source="in.tif"):
        got = self.filtered("-f", f"project:{kind}", *words, source=source)
        self.assertEqual(got.dtype, dtype if kind == "median" else "f4")
        np.testing.assert_allclose(got.squeeze(), projected(kind, values, dtype), rtol=2e-7, atol=1e-9)

    def test_every_type_and_depth(self):
        for kind, dtype, depth in itertools.product(KINDS, ("u1", "u2", "f4"), (1, 2, 5, 12)):
            with self.subTest((kind, dtype, depth)):
                volume = noise((depth, 9, 150), dtype)
                volume[:, 0, :3] = (0, 1, 255 if dtype == "u1" else 65535)
                volume[: depth // 2, 1] = volume.max() if dtype != "f4" else -volume[: depth // 2, 1]
                save_tiff("in.tif", volume)
                self.check(kind, volume.astype("f8"), dtype)

    def test_a_large_mean_costs_no_precision(self):
        volume = noise((7, 4, 5), "u1").astype("f4") / 8 + 1e6
        save_tiff("in.tif", volume)
        self.check("stddev", volume.astype("f8"), "f4")

    def test_voids_are_left_out_and_no_result_becomes_one(self):
        volume = noise((6, 9, 70), "u2", 0, 4)
        volume[:, 0, 0], volume[:, 0, 1] = 0, 7
        save_tiff("in.tif", volume, 0)
        values = np.where(volume == 0, np.nan, volume)
        for kind in ("sum", "stddev"):
            self.check(kind, values, "u2")
            self.assertTrue(np.isnan(nodata_of("out.tif")))
        self.same(self.filtered("-f", "project:median"), np.nan_to_num(projected("median", values, "u2")))
        save_tiff("in.tif", np.array([4, 6], "u1").reshape(2, 1, 1).repeat(5, 2), 5)
        self.assertIn(self.filtered("-f", "project:median")[0, 0], (4, 6))

    def test_transparent_pixels_are_left_out(self):
        volume = noise((5, 9, 70, 4), "u1")
        volume[..., 3] *= volume[..., 3] > 100
        tifffile.imwrite("in.tif", volume, photometric="rgb", extrasamples=["unassalpha"])
        values = np.where(volume[..., 3:] == 0, np.nan, volume[..., :3])
        for kind in KINDS:
            got = self.filtered("-f", f"project:{kind}").astype("f8")
            self.same(got[..., :3], np.nan_to_num(projected(kind, values, "u1")), 1e-4)
            self.same(got[..., 3] / got[..., 3].max(), volume[..., 3].max(0) / volume[..., 3].max(), 1e-6)

    def test_a_sum_holds_the_offset_of_each_slice(self):
        os.mkdir("in")
        for index in range(3):
            save_map(f"in/{index}.tif", np.full((4, 5), 10 + index, "u2"), scale=2, offset=100)
        for kind, want in (("sum", 366), ("median", 122), ("stddev", 2 * np.std([0, 1, 2]))):
            got = self.filtered("--stack", "-f", f"project:{kind}", "-f", "unscale", source="in")
            self.same(got, np.full((4, 5), want), 1e-4)

    def test_a_median_of_more_than_fits_the_memory(self):
        os.mkdir("in")
        frames = noise((40, 700, 1500), "u2", 900, 1100)
        for index, frame in enumerate(frames):
            save_tiff(f"in/{index}.tif", frame)
        words = ("--stack", "-f", "project:median", "--memory", "32M", "in", "-o", "out.tif")
        self.assertLess(self.peak_mebibytes(*words), 48)
        self.same(tifffile.imread("out.tif"), np.floor(np.median(frames, 0) + 0.5))


unittest.main(warnings="ignore")  # NumPy warns of a pixel that is NaN in every slice
