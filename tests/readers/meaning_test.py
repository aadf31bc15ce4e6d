"""What a file says of its values stays true, or a warning says that it is gone."""

import unittest

from support import Case, need, nodata_of, noise, np, save_tiff, tifffile

fits = need("astropy.io.fits")


def with_void(dtype, nodata):
    values = noise((9, 12), dtype, 300, 700)
    values[2, 3] = nodata
    save_tiff("in.tif", values, nodata)
    return values, values != nodata


class Masks(Case):
    def test_a_comparison_has_both_values_beside_a_nodata_of_0(self):
        for dtype, mark in (("u2", 65535), ("f4", np.nan)):
            values, valid = with_void(dtype, 0)
            self.same(self.filtered("-e", "v > 500"), np.where(valid, values > 500, mark).astype(dtype))
            np.testing.assert_equal(nodata_of("out.tif"), mark)

    def test_bits_keep_the_mask_and_not_the_voids(self):
        for dtype, nodata in (("u2", 0), ("u2", 65535), ("i2", -32768)):
            values, valid = with_void(dtype, nodata)
            self.tool("-e", "v > 500", "--type", "bit", "in.tif", "-o", "out.npy", says="voids become black")
            self.same(np.load("out.npy"), valid & (values > 500))

    def test_nodata_is_given_in_the_units_of_the_file(self):
        with open("in.pbm", "w") as file:
            file.write("P1 3 1 0 1 0 ")
        self.assertEqual(self.report("stats", "--nodata", "1", "in.pbm")["channels"][0]["count"], 1)

    def test_nodata_that_no_sample_can_have_is_not_written(self):
        save_tiff("in.tif", noise((3, 4)))
        self.filtered("-f", "copy", "--nodata", "7.5", says="no u16 sample can be 7.5")
        self.assertRaises(KeyError, nodata_of, "out.tif")


class Descriptions(Case):
    def gdal_items(self, *words, says=None):
        items = """<GDALMetadata><Item name="SCALE" sample="0" role="scale">0.1</Item>
            <Item name="DESCRIPTION" sample="0" role="description">Blue</Item>
            <Item name="STATISTICS_MEAN" sample="0">5</Item></GDALMetadata>"""
        pixels = noise((6, 7, 2), high=200)
        tifffile.imwrite("in.tif", pixels, planarconfig="contig", extratags=[(42112, "s", 0, items)])
        self.filtered(*words, says=says)
        with tifffile.TiffFile("out.tif") as file:
            return [name for name in ("SCALE", "Blue", "MEAN") if name in file.pages[0].tags[42112].value]

    def test_gdal_items(self):
        self.assertEqual(self.gdal_items("-f", "copy"), ["SCALE", "Blue", "MEAN"])
        self.assertEqual(self.gdal_items("-f", "copy", "--type", "u8"), ["SCALE", "Blue"])
        self.assertEqual(self.gdal_items("-f", "copy", "--nodata", "5"), ["SCALE", "Blue"])
        self.assertEqual(self.gdal_items("-f", "normalize", says="units outdates its scale"), ["Blue"])
        self.assertEqual(self.gdal_items("-e", "c1, c0"), ["SCALE"])

    def test_imagej_calibration_of_values(self):
        def after(function, *words, says=None):
            stated = {"cf": function, "c0": -1024, "c1": 2, "vunit": "HU"}
            tifffile.imwrite("in.tif", noise((5, 6)), imagej=True, metadata=stated)
            self.filtered(*words, says=says)
            with tifffile.TiffFile("out.tif") as file:
                return [file.imagej_metadata.get(key) for key in stated]

        self.assertEqual(after(0, "-f", "median"), [0, -1024, 2, "HU"])
        self.assertEqual(after(0, "-f", "tophat"), [0, 0, 2, "HU"])
        self.assertEqual(after(0, "-f", "u8"), [0, -1024, 514, "HU"])
        self.assertEqual(after(4, "-f", "median"), [4, -1024, 2, "HU"])
        for function, name in ((0, "normalize"), (0, "f32"), (4, "tophat")):
            self.assertEqual(after(function, "-f", name, says="ImageJ calibration"), [None] * 4)

    def test_fits_unit(self):
        fits.writeto("in.fits", noise((5, 6)), fits.Header({"BUNIT": "Jy/beam"}))
        self.tool("-e", "v - median(v)", "in.fits", "-o", "out.fits")
        self.assertEqual(fits.getval("out.fits", "BUNIT"), "Jy/beam")
        for name in ("f32", "otsu"):
            self.tool("-f", name, "in.fits", "-o", "out.fits", says="BUNIT")
            self.assertNotIn("BUNIT", fits.getheader("out.fits"))

    def test_slices_that_are_not_there(self):
        tifffile.imwrite("in.tif", noise((3, 2, 5, 6)), imagej=True, metadata={"axes": "ZCYX", "unit": "um"})
        self.filtered("-f", "project", "--page", "1")
        self.filtered("-f", "copy", "--page", "3", says="leaves out the units")
        self.tool("-f", "project", "in.tif", "-o", "out.png", code=1, says="holds one; .*write TIFF")
        self.tool("-f", "copy", "in.tif", "-o", "out.fits", says="which axes are channels")
        np.save("in.npy", noise((6, 7, 8)))
        self.tool("-f", "gaussian:1x1x1", "in.npy", "-o", "out.npy", code=1, says="--axes")

    def test_fits_cards(self):
        cube = fits.PrimaryHDU(noise((4, 5, 6)), fits.Header({"CRPIX3": 1, "DATASEC": "[1:6,1:5]"}))
        fits.HDUList([cube, fits.ImageHDU(noise(5))]).writeto("in.fits")
        self.tool("-f", "copy", "in.fits", "-o", "out.fits")
        self.assertEqual((fits.getval("out.fits", "CRPIX3"), fits.getdata("out.fits", 1).shape), (1, (5,)))
        self.tool("-f", "crop:2x2", "--page", "3", "in.fits", "-o", "out.fits", says="DATASEC")
        self.assertEqual(fits.getval("out.fits", "CRPIX3"), -1)
        self.assertNotIn("DATASEC", fits.getheader("out.fits"))

    def test_scaled_fits_keeps_its_values_in_other_formats(self):
        unit = fits.PrimaryHDU(np.array([[1, 2, 30000]], "i2"))
        unit.header["BSCALE"] = 0.25
        unit.writeto("in.fits")
        self.tool("-f", "copy", "--type", "same", "in.fits", "-o", "out.npy", says="FITS header|^$")
        self.same(np.load("out.npy"), np.array([[0.25, 0.5, 7500]]))


unittest.main()
