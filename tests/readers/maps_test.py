"""GeoTIFF as GDAL reads it."""

import unittest

from support import Case, need, noise, np

gdal = need("osgeo.gdal")
validator = need("osgeo_utils.samples.validate_cloud_optimized_geotiff")
gdal.UseExceptions()
PLACE = (500000, 30, 0, 4100000, 0, -20)


def terrain(height, width):
    y, x = np.mgrid[:height, :width]
    heights = (900 + 400 * np.sin(x / 19) * np.cos(y / 13) + noise((height, width), "u1", 0, 20)).astype("i2")
    heights[10:30, 20:50] = heights[5, 5] = -32768
    return heights


def save_map(name, heights, driver="GTiff", options=(), projection="EPSG:32610"):
    memory = gdal.GetDriverByName("MEM").Create("", heights.shape[1], heights.shape[0], 1, gdal.GDT_Int16)
    memory.SetGeoTransform(PLACE)
    memory.GetRasterBand(1).WriteArray(heights)
    memory.GetRasterBand(1).SetNoDataValue(-32768)
    gdal.Translate(name, memory, format=driver, creationOptions=list(options), outputSRS=projection)


class Maps(Case):
    def test_hillshade_agrees_with_gdaldem(self):
        save_map("in.tif", terrain(90, 140))
        for azimuth, altitude, z in ((315, 45, 1), (70, 20, 2.5)):
            want = gdal.DEMProcessing(
                "", "in.tif", "hillshade", format="MEM", azimuth=azimuth, altitude=altitude, zFactor=z
            ).ReadAsArray()
            got = self.filtered("-f", f"hillshade:{azimuth}:{altitude}:{z}")
            self.same(got[1:-1, 1:-1].astype(int), want[1:-1, 1:-1], 1)
            self.same(got[1:-1, 1:-1] == 0, want[1:-1, 1:-1] == 0)
        facts = gdal.Info("out.tif", format="json")
        self.assertEqual(
            (facts["geoTransform"], facts["bands"][0]["type"], facts["bands"][0]["noDataValue"]),
            (list(PLACE), "Byte", 0),
        )
        self.filtered("-f", "resize:50%", source="in.tif")
        self.tool("-f", "hillshade", "out.tif", "-o", "half.tif")
        self.same(self.filtered("-f", "resize:50%", "-f", "hillshade"), gdal.Open("half.tif").ReadAsArray())
        save_map("in.tif", terrain(40, 60), projection="EPSG:4326")
        self.tool("-f", "hillshade", "in.tif", "-o", "out.tif", code=1, says="no latitude")

    def test_slope_and_aspect_agree_with_gdaldem(self):
        heights = terrain(90, 140)
        heights[50:60, 70:90] = 700
        save_map("in.tif", heights)
        # GDAL's aspect takes the cells for squares.
        gdal.Translate("square.tif", "in.tif", outputBounds=(0, 2700, 4200, 0))
        for name, source in (("slope", "in.tif"), ("aspect", "square.tif")):
            want = gdal.DEMProcessing("", source, name, format="MEM").ReadAsArray()[1:-1, 1:-1]
            got = self.filtered("-f", name, source=source)[1:-1, 1:-1]
            self.same(got, np.where(want == -9999, np.nan, want), 1e-4)
            band = gdal.Info("out.tif", format="json")["bands"][0]
            self.assertEqual((band["type"], band["noDataValue"]), ("Float32", "NaN"))

    def test_gdal_reads_true_temperatures_after_each_filter(self):
        bands = gdal.GetDriverByName("GTiff").Create("in.tif", 16, 12, 2, gdal.GDT_UInt16)
        for number, scale in ((1, 0.004), (2, 0.002)):
            band = bands.GetRasterBand(number)
            band.Fill(40000), band.SetScale(scale), band.SetOffset(149), band.SetUnitType("K")
        del band, bands
        for words, kelvins in (
            (("-f", "gaussian"), [309, 229]),
            (("-f", "f32"), [309, 229]),
            (("-f", "tophat"), [0, 0]),
            (("-k", "0 1 0; 1 -4 1; 0 1 0"), [0, 0]),
            (("-e", "c1, c0"), [229, 309]),
            (("-e", "c1"), [229]),
            (("-f", "unscale"), [309, 229]),
        ):
            self.tool(*words, "in.tif", "-o", "out.tif")
            result = gdal.Open("out.tif")
            for number, want in enumerate(kelvins, 1):
                band = result.GetRasterBand(number)
                self.assertAlmostEqual(
                    band.ReadAsArray()[5, 5] * (band.GetScale() or 1) + (band.GetOffset() or 0), want, 3
                )
                self.assertEqual(band.GetUnitType(), "K")
        self.tool("-e", "c0 * c1", "in.tif", "-o", "out.tif", says="scale and offset")
        self.assertIsNone(gdal.Info("out.tif", format="json")["bands"][0].get("scale"))

    def test_a_cloud_optimised_file_stays_one(self):
        for options in (["COMPRESS=DEFLATE", "PREDICTOR=YES"], ["COMPRESS=NONE", "BIGTIFF=YES"]):
            save_map("in.tif", terrain(600, 1100), "COG", ["BLOCKSIZE=256", *options])
            for words in (("-f", "gaussian:2", "--type", "same"), ("-f", "crop:900x520+7+9"), ("-f", "hillshade")):
                self.tool(*words, "in.tif", "-o", "out.tif", "--strict")
                self.assertEqual(validator.validate("out.tif", full_check=True)[:2], ([], []))
                result = gdal.Open("out.tif")
                band = result.GetRasterBand(1)
                self.assertEqual(
                    (result.GetMetadataItem("LAYOUT", "IMAGE_STRUCTURE"), band.GetBlockSize()), ("COG", [256, 256])
                )
                self.assertEqual(band.GetOverviewCount(), 3)
                full, half = (
                    np.ma.masked_equal(one.ReadAsArray(), band.GetNoDataValue()) for one in (band, band.GetOverview(0))
                )
                want = full.reshape(half.shape[0], 2, half.shape[1], 2).mean((1, 3))
                self.same(half.filled(0) * 1.0, want.filled(0), 0.5001)

    def test_overviews_of_a_file_in_strips(self):
        save_map("in.tif", terrain(91, 140))
        gdal.Open("in.tif", gdal.GA_Update).BuildOverviews("AVERAGE", [3, 9])
        self.tool("-e", "7", "in.tif", "--in-place")
        result = gdal.Open("in.tif")
        smallest = result.GetRasterBand(1).GetOverview(1).ReadAsArray()
        self.assertEqual((smallest.shape, set(smallest.flat)), ((11, 16), {7, -32768}))
        self.tool("-f", "copy", "in.tif", "-o", "out.npy", says="overviews")


unittest.main()
