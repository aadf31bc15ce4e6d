"""The true values of each kind of filter on an image with voids."""

import unittest

from support import Case, need, nodata_of, noise, np, save_tiff

ndimage = need("scipy.ndimage")
KINDS = (("u1", 0), ("u2", 65535), ("i2", -32768), ("f4", -9999), ("f4", np.nan))


def windows(values, function, size):
    """Of the valid samples in each window."""
    got = ndimage.generic_filter(
        values, lambda all: function(np.sort(all[all == all])) if (all == all).any() else 0, size, mode="nearest"
    )
    return np.where(np.isnan(values), np.nan, got)


def blurred(values, sigma, radius=4):
    sums, weights = (
        ndimage.gaussian_filter(one, sigma, mode="nearest", truncate=radius)
        for one in (np.nan_to_num(values), 1.0 - np.isnan(values))
    )
    return np.where(np.isnan(values), np.nan, sums / np.maximum(weights, 1e-30))


class Voids(Case):
    def terrain(self, dtype, nodata, shape=(20, 150)):
        values = noise(shape, dtype, 20, 230).astype(float)
        values[..., 4:14, 5:15] = np.nan
        values[..., 9, 10] = 77
        values[np.random.default_rng(2).random(shape) < np.linspace(0.2, -0.4, shape[-1])] = np.nan
        save_tiff("in.tif", np.where(np.isnan(values), nodata, values).astype(dtype), nodata)
        return values

    def valid(self, *words):
        got = self.filtered(*words).astype(float)
        return np.where(got == nodata_of("out.tif"), np.nan, got)

    def test_means_and_ranks_take_the_valid_samples(self):
        for dtype, nodata in KINDS:
            with self.subTest(dtype=dtype, nodata=nodata):
                values = self.terrain(dtype, nodata)
                level = 1 if dtype[0] == "u" else 2e-3
                self.same(self.valid("-f", "gaussian:2"), blurred(values, 2, 3 if dtype == "u1" else 4), level)
                self.same(self.valid("-f", "box:5"), windows(values, np.mean, 5), level / 2 + 1e-9)
                self.same(self.valid("-f", "median:5"), windows(values, lambda all: all[len(all) // 2], 5))
                self.same(self.valid("-f", "percentile:20:11"), windows(values, lambda all: all[len(all) // 5], 11))
                self.same(self.valid("-f", "open"), windows(windows(values, np.min, 3), np.max, 3))
                self.same(self.valid("-f", "stddev:5"), windows(values, np.std, 5), level)

    def test_other_kernels_give_nodata_where_a_weight_meets_it(self):
        values = self.terrain("f4", -9999)
        padded = np.pad(values, 1, "edge")
        want = padded[1:-1, 2:] - padded[:-2, 1:-1] + 0 * values
        self.same(self.valid("-k", "0 -1 0; 0 0 1; 0 0 0"), want, 1e-4)
        self.same(self.valid("-e", "v[1,0] - v[0,-1]"), want, 1e-4)
        self.same(np.isnan(self.valid("-f", "sobel", "--range", "fit")), ndimage.maximum_filter(np.isnan(values), 3))
        self.assertEqual(np.nanmax(self.valid("-f", "sobel", "--range", "fit")), 1)

    def test_statistics_skip_it(self):
        for dtype, nodata in KINDS:
            values = self.terrain(dtype, nodata)
            white = {"u1": 255, "u2": 65535}.get(dtype, 1)
            self.same(self.valid("-f", "normalize"), values * white / np.nanmax(values), 1 if white > 1 else 1e-6)
            self.same(
                self.valid("-e", "image_mean(v) + image_min(v + 1)"),
                0 * values + np.nanmean(values) + np.nanmin(values) + 1,
                0.51,
            )
            found = self.report("stats", "-f", "dilate", "in.tif")["channels"][0]
            self.assertEqual((found["count"], found["max"]), ((values == values).sum(), np.nanmax(values)))

    def test_volumes(self):
        values = self.terrain("u2", 0, (5, 16, 20))
        self.same(self.valid("-f", "gaussian:1x1x1"), blurred(values, 1), 1)
        self.same(self.valid("-f", "median:3x3x3"), windows(values, lambda all: all[len(all) // 2], 3))
        self.same(self.valid("-f", "project:mean"), np.ma.masked_invalid(values).mean(0).filled(np.nan), 0.5001)

    def test_the_tag_follows_the_type(self):
        for dtype, nodata, words, tag in (
            ("u2", 65535, ("-f", "f32"), 1),
            ("u2", 65535, ("-f", "u8"), 255),
            ("u2", 65535, ("-f", "copy", "--type", "f32"), 65535),
            ("u2", 65535, ("-f", "copy", "--type", "i16"), -32768),
            ("i2", -9999, ("-f", "box", "--type", "same"), -9999),
            ("i2", -9999, ("-f", "box", "--type", "u8"), 255),
            ("u4", 2**32 - 1, ("-f", "median", "--type", "same"), 2**32 - 1),
            ("f8", -1.7976931348623157e308, ("-f", "erode:1", "-f", "crop:9x9", "--type", "f32"), -np.inf),
        ):
            with self.subTest(dtype=dtype, words=words):
                voids = np.isnan(self.terrain(dtype, nodata))
                got = self.filtered(*words, says="rounded to f32" if dtype == "f8" else None)
                self.assertEqual(nodata_of("out.tif"), tag)
                self.same(got == tag, voids[: got.shape[0], : got.shape[1]])

    def test_a_second_image_has_voids_of_its_own(self):
        values = self.terrain("f4", -9999)
        other = noise(values.shape)
        other[:, 100:] = 0
        save_tiff("other.tif", other, 0)
        want = np.where(other == 0, np.nan, values - other)
        self.same(self.valid("-e", "v - old", "-e", "v + 0 * old", "--with", "old=other.tif"), want, 1e-2)


unittest.main()
