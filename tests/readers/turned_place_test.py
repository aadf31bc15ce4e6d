"""After a turn, a file's place and its pixels' size are still true, or are dropped with a warning."""

import re
import unittest
import warnings

from support import Case, need, np, save_map, save_tiff, tifffile

fits = need("astropy.io.fits")
wcs = need("astropy.wcs")
gdal = need("osgeo.gdal")
Image = need("PIL.Image")

CHAINS = (
    ["rotate:90"],
    ["mirror"],
    ["mirror:y"],
    ["rotate:-27"],
    ["pad:7"],
    ["resize:90x40:pad"],
    ["resize:50x50:cover"],
    ["crop:60x50+5+8", "rotate:200:same", "resize:150%"],
    ["warp:10,5,70,15,65,55,5,45"],
)
PERSPECTIVE = "warp:10,5,70,15,60,55,5,45"
STAR = (42.5, 31.5)  # from the corner of the first pixel


def star():
    y, x = np.indices((64, 80)) + 0.5
    return np.exp(-((x - STAR[0]) ** 2 + (y - STAR[1]) ** 2) / 18).astype("f4")


def centre_of(pixels):
    y, x = np.indices(pixels.shape) + 0.5
    return (x * pixels).sum() / pixels.sum(), (y * pixels).sum() / pixels.sum()


class Place(Case):
    def apply(self, chain, source, target, says=None):
        self.tool(
            *(word for one in chain for word in ("-f", one)), "--background", "0", source, "-o", target, says=says
        )

    def test_a_map_keeps_its_place(self):
        for is_point in (False, True):
            save_map("in.tif", star(), west=300, cell=2, keys=[(1024, 1), (1025, 1 + is_point), (3072, 32633)])
            want = gdal.ApplyGeoTransform(gdal.Open("in.tif").GetGeoTransform(), *STAR)
            for chain in CHAINS:
                with self.subTest(chain=chain, is_point=is_point):
                    self.apply(chain, "in.tif", "out.tif")
                    got = gdal.ApplyGeoTransform(
                        gdal.Open("out.tif").GetGeoTransform(), *centre_of(tifffile.imread("out.tif"))
                    )
                    self.same(np.array(got), np.array(want), 0.02)
        self.apply([PERSPECTIVE], "in.tif", "out.tif", says="the warp outdates its georeferencing")
        self.assertIsNone(gdal.Open("out.tif").GetGeoTransform(can_return_null=True))

    def test_control_points_and_world_files_follow(self):
        points = [(10, 20, 0, 1, 2, 0), (50, 20, 0, 5, 2, 0), (10, 60, 0, 1, 7, 0)]
        tifffile.imwrite("in.tif", star(), extratags=[(33922, "d", 18, sum(points, ()))])
        self.apply(["rotate:90"], "in.tif", "out.tif")
        self.assertEqual(
            [(one.GCPPixel, one.GCPLine) for one in gdal.Open("out.tif").GetGCPs()], [(44, 10), (44, 50), (4, 10)]
        )
        Image.new("L", (80, 64)).save("in.png")
        with open("in.pgw", "w") as world:
            world.write("2\n0\n0\n-2\n301\n499\n")
        self.apply(["rotate:90"], "in.png", "out.png")
        self.assertEqual(gdal.Open("out.png").GetGeoTransform(), (300, 0, 2, 372, 2, 0))
        self.apply([PERSPECTIVE], "in.png", "out.png", says="georeferencing")
        self.assertIsNone(gdal.Open("out.png").GetGeoTransform(can_return_null=True))

    def test_a_star_keeps_its_place_in_the_sky(self):
        common = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 80, "CRVAL2": 20, "CRPIX1": 5, "CRPIX2": 60}
        matrix = {"CD1_1": -1e-3, "CD1_2": 2e-4, "CD2_1": 3e-4, "CD2_2": 1e-3}
        sip = {"CTYPE1": "RA---TAN-SIP", "CTYPE2": "DEC--TAN-SIP", "A_ORDER": 2, "B_ORDER": 3}
        sip |= {"A_2_0": 1e-3, "A_1_1": -2e-3, "B_0_2": 3e-3, "B_1_2": 4e-5}
        steps = {"CDELT1": -1e-3, "CDELT2": 2e-3}

        def sky(name):
            with warnings.catch_warnings(action="ignore"):
                x, y = centre_of(np.nan_to_num(fits.getdata(name)))
                return np.array(wcs.WCS(fits.getheader(name)).all_pix2world(x - 0.5, y - 0.5, 0))

        for cards in (matrix, steps, steps | {"CROTA2": 25}, steps | {"PC1_1": 0.8, "PC1_2": 0.6}, matrix | sip):
            fits.writeto("in.fits", star(), fits.Header(common | cards), overwrite=True)
            for chain in CHAINS:
                with self.subTest(cards=cards, chain=chain):
                    self.apply(chain, "in.fits", "out.fits")
                    self.same(sky("out.fits"), sky("in.fits"), 2e-5)
        self.apply([PERSPECTIVE], "in.fits", "out.fits", says="world coordinates")
        self.assertEqual([key for key in fits.getheader("out.fits") if key in common | sip | matrix], [])

    def test_a_fits_picture_turns_as_it_is_shown(self):
        fits.writeto("in.fits", np.arange(12, dtype="u1").reshape(3, 4))
        self.apply(["copy"], "in.fits", "shown.png")
        shown = np.array(Image.open("shown.png"))
        for words, want in (("rotate:90", np.rot90(shown, -1)), ("crop:4x1:north", shown[:1])):
            self.apply([words], "in.fits", "out.png")
            self.same(np.array(Image.open("out.png")), want)

    def test_resolutions_and_pixel_sizes(self):
        def resolution():
            with tifffile.TiffFile("out.tif") as file:
                return tuple(np.divide(*file.pages[0].tags[tag].value) for tag in (282, 283))

        save_tiff("in.tif", star(), resolution=(200, 100))
        for chain, want in (
            (["rotate:90"], (100, 200)),
            (["rotate:10"], (200, 100)),
            (["resize:50%", "rotate:270"], (50, 100)),
        ):
            self.apply(chain, "in.tif", "out.tif")
            self.assertEqual(resolution(), want)
        self.apply([PERSPECTIVE], "in.tif", "out.tif", says="outdates its resolution")

        tifffile.imwrite("in.ome.tif", star(), metadata={"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25})
        for chain, sizes, says in (
            (["rotate:90"], {"X": "0.25", "Y": "0.5"}, None),
            ([PERSPECTIVE], {}, "size of its pixels"),
        ):
            self.apply(chain, "in.ome.tif", "out.ome.tif", says)
            self.assertEqual(dict(re.findall(r'PhysicalSize(.)="(.*?)"', tifffile.tiffcomment("out.ome.tif"))), sizes)


unittest.main()
