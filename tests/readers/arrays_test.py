"""NPY as NumPy reads it, and FITS as astropy does."""

import os
import unittest
from pathlib import Path

from support import Case, need, nodata_of, noise, np

fits = need("astropy.io.fits")
WCS = need("astropy.wcs").WCS


class Npy(Case):
    def test_every_type_order_and_rank(self):
        for dtype in ("u1", "i1", "<u2", ">u2", ">i2", "<u4", ">i4", "<i8", ">f2", "<f4", ">f4", ">f8", "?"):
            for shape in ((5, 7), (5, 7, 1), (5, 70, 3), (1, 5, 7, 1), (4, 7, 8, 6)):
                for order in "CF":
                    array = np.asarray(
                        (noise(shape, "u1", 0, 100) % (2 if dtype == "?" else 100)).astype(dtype), order=order
                    )
                    np.save("in.npy", array)
                    self.tool("-f", "copy", "--type", "same", "in.npy", "-o", "out.npy")
                    self.assertEqual(np.load("out.npy").dtype, array.dtype.newbyteorder("<"))
                    self.same(np.load("out.npy"), array)

    def test_a_volume_in_fortran_order_within_little_memory(self):
        volume = np.asfortranarray(noise((6, 300, 200, 2)))
        np.save("in.npy", volume)
        self.tool("-f", "project", "in.npy", "-o", "out.npy", "--memory", "2M")
        self.same(np.load("out.npy"), volume.max(0))

    def test_what_is_refused(self):
        for array, words in (
            (np.array([[{}, 1]], object), "objects"),
            (np.zeros((2, 2), "c8"), "type"),
            (np.zeros((2, 2), "i4,f4"), "records"),
            (np.zeros(5), "H x W"),
            (np.zeros((0, 4)), "empty"),
            (np.zeros((2, 2, 2000), "u1"), "--axes"),
        ):
            np.save("in.npy", array)
            self.tool("-f", "copy", "in.npy", "-o", "out.npy", code=1, says=words)
        np.save("in.npy", noise((9, 9)))
        os.truncate("in.npy", os.path.getsize("in.npy") - 1)
        self.tool("-f", "copy", "in.npy", "-o", "out.npy", code=1, says="truncated")
        self.assertFalse(os.path.exists("out.npy"))


class Fits(Case):
    def save(self, *units):
        fits.HDUList(list(units)).writeto("in.fits", overwrite=True, checksum=True)

    def result(self, *words, says=None):
        self.tool(*words, "in.fits", "-o", "out.fits", says=says)
        units = fits.open("out.fits", memmap=False, lazy_load_hdus=False)
        self.addCleanup(units.close)
        units.verify("exception")
        return units

    def test_every_type(self):
        for dtype in ("u1", "i1", "u2", "i2", "u4", "i4", "i8", "f4", "f8"):
            cube = noise((3, 5, 7), dtype, 0 if dtype[0] == "u" else -100, 100)
            self.save(fits.PrimaryHDU(cube, fits.Header([("OBJECT", "M 31", "target"), ("HISTORY", "taken")])))
            got = self.result("-f", "copy", "--type", "same")[0]
            self.assertEqual(
                (got.data.dtype.str[1:], got.header["OBJECT"], list(got.header["HISTORY"])), (dtype, "M 31", ["taken"])
            )
            self.assertNotIn("CHECKSUM", got.header)
            self.same(got.data, cube)
            self.same(self.result("-f", "project:max", says=".*")[0].data, cube.max(0), 1e-5)

    def test_scale_and_blank(self):
        stored = noise((6, 8), "i2", -500, 500)
        stored[2, 3] = -32768
        unit = fits.PrimaryHDU(stored)
        unit.header.update(BSCALE=0.25, BZERO=1000, BLANK=-32768)
        self.save(unit)
        meant = np.where(stored == -32768, np.nan, stored * 0.25 + 1000)
        self.same(self.result("-f", "copy")[0].data, meant)
        self.assertEqual(self.report("max", "-f", "invert", "in.fits")["max"], 1 - np.nanmin(meant))
        self.same(self.result("-f", "copy", "--type", "same")[0].data, meant)
        self.same(fits.getdata("out.fits", do_not_scale_image_data=True), stored)
        got = self.filtered("-f", "box", source="in.fits")
        self.same(got == nodata_of("out.tif"), np.isnan(meant))

    def test_extensions_and_compression(self):
        first, second = noise((40, 30)), noise((2, 4, 5), "f4")
        table = fits.BinTableHDU.from_columns([fits.Column("a", "E", array=[1.0])])
        primary = fits.PrimaryHDU(header=fits.Header([("TELESCOP", "big")]))
        self.save(primary, fits.CompImageHDU(first, name="SCI"), table, fits.ImageHDU(second, name="ERR"))
        got = self.result("-f", "copy", says="extension 2, which holds a table")
        self.assertEqual(got[0].header["TELESCOP"], "big")
        self.same(got["SCI"].data, first)
        self.same(got["ERR"].data, second)
        self.tool("-f", "copy", "in.fits", "--in-place", code=1, says="would lose data")

    def test_a_large_tile_counts_towards_memory(self):
        pixels = noise((2000, 2000))
        tile = "tile_shape" if hasattr(fits.CompImageHDU, "tile_shape") else "tile_size"
        self.save(fits.PrimaryHDU(), fits.CompImageHDU(pixels, **{tile: pixels.shape}))
        self.tool("max", "in.fits", "--memory", "16M", code=1, says="memory limit")
        self.same(self.result("-f", "crop:9x1500+0+300")[1].data, pixels[300:1800, :9])

    def test_the_sky_stays_in_place(self):
        sky = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 10.0, "CRVAL2": 41.0, "CRPIX1": 7.0, "CRPIX2": 9.0}
        for matrix in (
            {"CD1_1": -1e-4, "CD1_2": 3e-5, "CD2_1": 3e-5, "CD2_2": 1e-4},
            {"CDELT1": -1e-4, "CDELT2": 1e-4, "PC1_2": 0.3, "PC2_1": -0.3},
        ):
            self.save(fits.PrimaryHDU(noise((40, 60)), header := fits.Header({**sky, **matrix})))
            got = self.result("-f", "crop:40x30+8+4", "-f", "resize:20x10:exact")[0]
            self.same(
                WCS(got.header).all_pix2world([[3, 2]], 0), WCS(header).all_pix2world([[8 + 6.5, 4 + 7]], 0), 1e-10
            )

    def test_colour_becomes_planes_and_damage_is_refused(self):
        np.save("in.npy", pixels := noise((700, 300, 3)))
        self.tool("-f", "copy", "in.npy", "-o", "in.fits")
        self.same(fits.getdata("in.fits"), np.moveaxis(pixels, 2, 0))
        for size in (20000, 1000):
            os.truncate("in.fits", size)
            self.tool("-f", "copy", "in.fits", "-o", "cut.fits", code=1, says="truncated")

    def test_strip_location_drops_the_site_and_keeps_the_sky(self):
        site = {"SITELAT": 48.8, "OBSGEO-X": 4.2e6, "LONG-OBS": 2.3, "XYZ": (48.8, "Observer's latitude")}
        sky = {"LATPOLE": (90.0, "Native latitude of celestial pole"), "GLAT": 3.0, "FLATCOR": 1, "OBSERVER": "Me"}
        header = fits.Header([(key, *np.atleast_1d(np.array(value, object))) for key, value in (site | sky).items()])
        self.save(fits.PrimaryHDU(header=header), fits.ImageHDU(noise((4, 6)), header))
        for unit in self.result("-f", "copy", "--strip-location"):
            self.assertEqual([key for key in site | sky if key in unit.header], list(sky))

    def test_checksums_are_checked(self):
        fits.PrimaryHDU(noise((40, 60)), fits.Header({"OBJECT": "M31"})).writeto("in.fits", checksum=True)
        self.tool("-f", "copy", "in.fits", "-o", "out.fits")
        whole = Path("in.fits").read_bytes()
        Path("in.fits").write_bytes(whole.replace(b"M31", b"M32"))
        self.tool("-f", "copy", "in.fits", "-o", "out.fits", says="warning.*header has changed")
        Path("in.fits").write_bytes(whole[:3000] + bytes([whole[3000] ^ 1]) + whole[3001:])
        self.tool("-f", "copy", "in.fits", "-o", "out.fits", code=1, says="fail their checksum")


unittest.main()
