"""Side files, masks, grids and the way up, as GDAL, astropy and Pillow read them."""

import itertools
import os
import shutil
import subprocess
import unittest
from pathlib import Path

from support import IMGFILT, Case, need, need_programs, noise, np, save_tiff, tifffile

gdal = need("osgeo.gdal")
fits = need("astropy.io.fits")
wcs = need("astropy.wcs")
Image = need("PIL.Image")
gdal.UseExceptions()
PLACE = (500000, 10, 0, 4000000, 0, -10)
CROP = ("-f", "crop:16x12+20+10")
CROPPED = (500200, 10, 0, 3999900, 0, -10)


def save_map(name, pixels, place=PLACE, system="EPSG:32633", nodata=None, options=()):
    kind = gdal.GetDataTypeByName({"uint8": "Byte"}.get(pixels.dtype.name, pixels.dtype.name))
    memory = gdal.GetDriverByName("MEM").Create("", pixels.shape[1], pixels.shape[0], 1, kind)
    memory.SetGeoTransform(place)
    memory.GetRasterBand(1).WriteArray(pixels)
    gdal.Translate(name, memory, outputSRS=system, noData=nodata, creationOptions=list(options))


def save_with_world_file(name, world):
    Image.fromarray(noise((32, 48), "u1")).save(name)
    Path(world).write_text("10\n0\n0\n-10\n500005\n3999995\n")


def place_of(name):
    return gdal.Open(name).GetGeoTransform(can_return_null=True)


def valid_in(name):
    image = gdal.Open(name)
    return image.GetRasterBand(1).GetMaskBand().ReadAsArray() > 0


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


class SideFiles(Case):
    def test_a_world_file_follows_into_any_format_and_in_place(self):
        for name, world in (("a.tif", "a.tfw"), ("b.png", "b.wld"), ("c.jpg", "c.JGW")):
            save_with_world_file(name, world)
            for output in ("x.tif", "y.png", "z.jpg"):
                self.tool(*CROP, "-f", "resize:50%", name, "-o", output)
                self.assertEqual(place_of(output), (500200, 20, 0, 3999900, 0, -20))
            self.tool(*CROP, name, "--in-place")
            self.assertEqual(Path(world).read_text().split()[4:], ["500205", "3999895"])

    def test_an_aux_xml_keeps_place_system_nodata_and_scale(self):
        heights = np.full((32, 48), 500, "u2")
        heights[12:15, 22:25] = 9
        save_map("scaled.png", heights)
        image = gdal.Open("scaled.png")
        band = image.GetRasterBand(1)
        band.SetScale(0.5), band.SetOffset(100), band.ComputeStatistics(False)
        del band, image
        aux = Path("scaled.png.aux.xml")
        aux.write_text(aux.read_text().replace("<Scale>", "<NoDataValue>9</NoDataValue><Scale>"))
        for output in ("out.png", "out.tif"):
            self.tool(*CROP, "-f", "gaussian:2", "scaled.png", "-o", output)
            result = gdal.Open(output)
            band = result.GetRasterBand(1)
            self.assertEqual((place_of(output), result.GetSpatialRef().GetAuthorityCode(None)), (CROPPED, "32633"))
            self.assertEqual((band.GetNoDataValue(), band.GetScale(), band.GetOffset()), (9, 0.5, 100))
            self.assertEqual(band.GetMetadata(), {})
            self.same(band.ReadAsArray(), heights[10:22, 20:36])

    def test_those_of_a_replaced_output_go(self):
        save_tiff("in.tif", noise((8, 8), "u1"))
        save_with_world_file("out.png", "out.pgw")
        for ending in ("aux.xml", "msk", "ovr"):
            Path(f"out.png.{ending}").write_text("old")
        self.tool("-f", "copy", "in.tif", "-o", "out.png")
        self.assertEqual(sorted(files()), ["in.tif", "out.png"])

    def test_no_other_file_is_harmed(self):
        save_with_world_file("a.png", "a.wld")
        self.tool(*CROP, "a.png", "-o", "a.jpg")
        self.assertEqual((place_of("a.png"), place_of("a.jpg")), (PLACE, CROPPED))
        shutil.copy("a.wld", "new.pgw")
        before = files()
        self.tool("-f", "copy", "a.png", "-o", "a.jpeg", code=1, says="also belongs to a.jpg")
        self.tool(*CROP, "a.png", "-o", "new.png", "--no-clobber", code=1, says="new.pgw exists")
        self.tool("-f", "crop:4x4+900+900", "a.png", "--in-place", code=1, says="a.png")
        self.assertEqual(files(), before)

    def test_a_stream_has_none(self):
        save_with_world_file("a.png", "a.pgw")
        self.assertIn(b"without its georeferencing", self.shell("imgfilt -f copy a.png -o - > b.png").stderr)
        self.assertEqual(self.shell("imgfilt -f copy a.png --format tif -o - > b.tif").stderr, b"")
        self.assertEqual(place_of("b.tif"), PLACE)

    def test_resuming_notices_a_changed_one(self):
        save_with_world_file("a.png", "a.pgw")
        self.tool("-f", "copy", "a.png", "-o", "out/", "--resume", "-q")
        Path("a.pgw").write_text("10\n0\n0\n-10\n500205.0\n3999895\n")
        self.tool("-f", "copy", "a.png", "-o", "out/", "--resume", "-q")
        self.assertEqual(place_of("out/a.png"), CROPPED)

    def test_stripping_the_location_writes_no_place(self):
        save_map("in.png", noise((8, 8), "u1"), options=["WORLDFILE=YES"])
        self.tool("-f", "copy", "--strip-location", "in.png", "-o", "out.png", says="georeferencing")
        self.assertEqual([name for name in files() if name.startswith("out")], ["out.png"])

    def test_a_map_gets_them_in_a_format_for_viewing(self):
        heights = noise((32, 48), "u1")
        for system in ("32633", "4326"):
            save_map("in.tif", heights, system=f"EPSG:{system}", nodata=0)
            for output in ("a.png", "b.jpg", "c.bmp", "d.jp2"):
                self.tool(*CROP, "in.tif", "-o", output)
                result = gdal.Open(output)
                self.assertEqual((place_of(output), result.GetSpatialRef().GetAuthorityCode(None)), (CROPPED, system))
                self.assertEqual(result.GetRasterBand(1).GetNoDataValue(), 0)
        self.assertEqual(self.report("info", "a.png")["side_files"], ["a.pgw", "a.png.aux.xml"])
        save_map("other.tif", heights[:12, :16], CROPPED)
        self.tool("-e", "max(v, o)", "--with", "o=other.tif", "a.png", "-o", "x.tif", code=1, says="EPSG:4326")
        save_map("in.tif", heights, system="+proj=laea +lat_0=11 +lon_0=7")
        self.tool("-f", "copy", "in.tif", "-o", "a.png", says="coordinate system, which has no EPSG code")
        self.assertEqual((place_of("a.png"), gdal.Open("a.png").GetSpatialRef()), (PLACE, None))
        for option in ("--strip", "--strip-location"):
            self.tool("-f", "copy", option, "in.tif", "-o", "a.png", says="^")
            self.assertEqual([name for name in files() if name.startswith("a.")], ["a.png"])

    def test_a_batch_finds_the_only_one(self):
        for folder in ("in", "out", "elsewhere"):
            os.mkdir(folder)
        for index in range(6):
            Image.new("L", (8, 8)).save(f"in/{index}.png")
        Path("out/3.png.ovr").write_text("old")
        self.tool("-f", "copy", "in", "-o", "out/", "-q")
        self.assertEqual(len(os.listdir("out")), 6)
        save_with_world_file("elsewhere/a.png", "elsewhere/a.PGW")
        os.symlink("../elsewhere/a.png", "in/a.png")
        self.tool("-f", "copy", "in", "-o", "out/", "-q")
        self.tool("-f", "copy", "out", "-o", "again/", "-q")
        self.assertEqual(place_of("again/a.png"), PLACE)

    def test_resuming_repairs_a_kill_at_any_step(self):
        if not shutil.which("strace") or self.shell("strace -o /dev/null true").returncode != 0:
            need_programs("strace")
            self.skipTest("this system does not let strace run")

        def state():
            return {name: content for name, content in files().items() if name.startswith("b.")}

        def start():
            for path in Path().iterdir():
                path.unlink()
            for stem in "ab":
                save_map(f"{stem}.png", noise((32, 48), "u1"), options=["WORLDFILE=YES"])
            Path("b.png.ovr").write_text("old")
            return state()

        targets = (("a.png", "-o", "b.png"), ("b.png", "--in-place"))
        for target, call in itertools.product(targets, ("rename", "unlink")):
            words = [IMGFILT, "-j", "1", *CROP, *target]
            before = start()
            subprocess.run(words, capture_output=True, check=True)
            after = state()
            self.assertEqual(sorted(after), ["b.png", "b.png.aux.xml", "b.wld"])
            for step in itertools.count(1):
                start()
                kill = ["strace", "-f", "-e", f"inject=/^{call}:signal=KILL:when={step}"]
                if subprocess.run([*kill, *words], capture_output=True, check=False).returncode == 0:
                    break
                is_done = state() == after
                if "-o" in target and "b.png" in state():
                    self.assertIn(state(), (before, after))
                # The last files to be removed are the journal and the lock, and then nothing is left to resume.
                if not is_done or ".imgfilt-journal" in files():
                    subprocess.run([*words, "--resume"], capture_output=True, check=True)
                self.assertEqual(state(), after, (target, call, step))
                self.assertEqual([name for name in files() if name.endswith(".tmp")], [])
            self.assertGreater(step, 2)


class Maps(Case):
    def save_masked(self, pixels, valid, is_internal):
        save_map("in.tif", pixels)
        gdal.SetConfigOption("GDAL_TIFF_INTERNAL_MASK", "YES" if is_internal else "NO")
        image = gdal.Open("in.tif", gdal.GA_Update)
        image.CreateMaskBand(gdal.GMF_PER_DATASET)
        image.GetRasterBand(1).GetMaskBand().WriteArray(valid * np.uint8(255))

    def test_a_mask_marks_voids(self):
        valid = np.ones((32, 48), bool)
        valid[12:15, 22:25] = False
        for is_internal in (True, False):
            for dtype in ("u1", "i2", "f4"):
                self.save_masked((valid * 200).astype(dtype), valid, is_internal)
                got = self.filtered(*CROP, "-f", "gaussian:2", "--type", "same")
                self.same(valid_in("out.tif"), valid[10:22, 20:36])
                self.same(got[valid[10:22, 20:36]], np.full(183, 200), 0.001)
            self.tool("-f", "copy", "in.tif", "--in-place")
            self.same(valid_in("in.tif"), valid)
            self.assertFalse(os.path.exists("in.tif.msk"))

    def test_a_mask_becomes_alpha_if_no_value_is_free(self):
        pixels = np.arange(256, dtype="u1").reshape(16, 16)
        self.save_masked(pixels, pixels != 99, True)
        self.same(self.filtered("-f", "copy"), np.dstack([pixels, (pixels != 99) * 255]))

    def test_jpeg_2000_holds_a_place_in_its_boxes(self):
        for options in ([], ["GeoJP2=NO"], ["GMLJP2=NO"]):
            save_map("in.jp2", noise((32, 48)), options=options)
            self.tool(*CROP, "in.jp2", "-o", "a.tif")
            self.tool("-f", "copy", "a.tif", "-o", "b.jp2")
            self.tool(*CROP, "in.jp2", "--in-place")
            for name in ("a.tif", "b.jp2", "in.jp2"):
                system = gdal.Info(name, format="json")["coordinateSystem"]["wkt"]
                self.assertEqual((place_of(name), "UTM zone 33N" in system), (CROPPED, True))

    def test_nan_is_a_void(self):
        heights = np.full((32, 32), 500, "f4")
        heights[9, 9] = np.nan
        for nodata in (None, -9999):
            save_map("in.tif", heights, nodata=nodata)
            self.same(self.filtered("-f", "resize:25%"), np.full((8, 8), 500), 0.01)

    def test_one_slope_has_one_shade_on_any_grid(self):
        y, x = np.mgrid[:16, :16]
        want = np.full((14, 14), 1 + 254 * (0.5**0.5 + 0.5 * 0.3 - 0.5 * 0.1) / (1 + 0.3**2 + 0.1**2) ** 0.5)
        for a, b, d, e in ((10, 0, 0, -10), (8, 6, 6, -8), (0, 5, 20, 0), (10, 0, 0, 10)):
            save_map("in.tif", np.float32(0.3 * (a * x + b * y) + 0.1 * (d * x + e * y)), (5e5, a, b, 4e6, d, e))
            self.same(self.filtered("-f", "hillshade")[1:-1, 1:-1], want, 0.51)
            for name, angle in (("slope", np.arctan(0.1**0.5)), ("aspect", np.pi + np.arctan2(0.3, 0.1))):
                self.same(self.filtered("-f", name), np.full((16, 16), np.degrees(angle)), 1e-3)
        # At 60 degrees, an arc second is 15.5 m wide and 30.95 m high.
        place = (10, 1 / 3600, 0, -60, 0, -1 / 3600)
        save_map("in.tif", np.float32(0.3 * 15.5 * x - 0.1 * 30.95 * y), place, "EPSG:4326")
        self.same(self.filtered("-f", "hillshade")[1:-1, 1:-1], want, 0.6)
        save_map("in.tif", np.float32(x), place, None)
        self.tool("-f", "hillshade", "in.tif", "-o", "out.tif", code=1, says="may be in degrees")

    def test_a_second_map_must_be_on_the_same_grid(self):
        save_map("in.tif", noise((32, 48)))
        words = (*CROP, "-e", "max(v, other)", "--with", "other=other.tif", "in.tif", "-o", "out.tif")
        save_map("other.tif", noise((12, 16)), CROPPED)
        self.tool(*words)
        save_map("other.tif", noise((12, 16)))
        self.tool(*words, code=1, says="500200, 3999900")
        save_map("other.tif", noise((12, 16)), CROPPED, "EPSG:32632")
        self.tool(*words, code=1, says="EPSG:32632")

    def test_overviews_are_made_as_they_were(self):
        for method, is_picked in (("NEAREST", True), ("MODE", True), ("AVERAGE", False)):
            save_map("in.tif", noise((61, 75), "u1") % 2 * 70 + 10)
            gdal.Open("in.tif", gdal.GA_Update).BuildOverviews(method, [2, 4])
            self.tool("-f", "median", "in.tif", "-o", "out.tif")
            self.assertEqual(set(tifffile.imread("out.tif", key=2).flat) == {10, 80}, is_picked)


class Sky(Case):
    def save(self, pixels, name="in.fits", **cards):
        fits.writeto(name, pixels, fits.Header(cards), overwrite=True)

    def test_pictures_are_upright(self):
        pixels = noise((700, 500), "u1")
        self.save(pixels // 2, "dark.fits")
        for cards, step in (({}, -1), ({"ROWORDER": "TOP-DOWN"}, 1)):
            self.save(pixels, **cards)
            self.tool("-e", "max(0, v - dark)", "--with", "dark=dark.fits", "--type", "u8", "in.fits", "-o", "out.png")
            self.same(np.asarray(Image.open("out.png")), (pixels - pixels // 2)[::step])
        Image.fromarray(pixels).save("in.png")
        self.tool("-f", "copy", "in.png", "-o", "out.fits")
        self.same(fits.getdata("out.fits"), pixels[::-1])
        self.tool("-e", "v * m", "--with", "m=in.png", "dark.fits", "-o", "out.fits", code=1, says="opposite")

    def test_a_picture_in_a_tiff_keeps_its_order_and_is_upright(self):
        pixels = noise((9, 7), "u1")
        Image.fromarray(pixels).save("in.tif")
        self.tool("-f", "copy", "in.tif", "-o", "out.fits")
        self.same(fits.getdata("out.fits"), pixels)
        self.tool("-f", "copy", "--strip", "out.fits", "-o", "out.png")
        self.same(np.asarray(Image.open("out.png")), pixels)
        save_tiff("in.tif", pixels, imagej=True)
        self.tool("-f", "copy", "--strip", "in.tif", "-o", "out.fits")
        self.assertNotIn("ROWORDER", fits.getheader("out.fits"))

    def test_cards_that_were_left_at_their_defaults_follow(self):
        sky = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 80.0, "CRVAL2": 20.0}
        self.save(noise((32, 48), "f4"), PC1_1=-0.001, PC2_2=0.001, LTM1_1=1.0, **sky)
        self.tool(*CROP, "-f", "resize:8x3:exact", "in.fits", "-o", "out.fits")
        before, after = fits.getheader("in.fits"), fits.getheader("out.fits")
        self.same(wcs.WCS(after).all_pix2world([[1, 1]], 0), wcs.WCS(before).all_pix2world([[22.5, 15.5]], 0), 1e-9)
        self.assertEqual([after[key] for key in ("LTV1", "LTV2", "LTM1_1", "LTM2_2")], [-9.75, -2.125, 0.5, 0.25])

    def test_other_cards_follow_or_go(self):
        self.save(noise((32, 48), "f4"), CNPIX1=100, AMDX1=67.2, BAYERPAT="RGGB", XPIXSZ=3.76)
        for words, says, want in (
            (CROP, None, [120, 67.2, "RGGB", 3.76]),
            (("-f", "crop:16x12+1+0"), "Bayer", [101, 67.2, None, 3.76]),
            (("-f", "resize:50%"), "plate solution", [None] * 4),
        ):
            self.tool(*words, "in.fits", "-o", "out.fits", says=says)
            cards = fits.getheader("out.fits")
            self.assertEqual([cards.get(key) for key in ("CNPIX1", "AMDX1", "BAYERPAT", "XPIXSZ")], want)

    def test_scaled_doubles_keep_their_digits(self):
        values = 1 + np.arange(12.0).reshape(3, 4) * 1e-9
        self.save(values, XSCALE=2.0)
        Path("in.fits").write_bytes(Path("in.fits").read_bytes().replace(b"XSCALE", b"BSCALE"))
        self.tool("-f", "copy", "in.fits", "--in-place")
        self.same(fits.getdata("in.fits"), 2 * values)


class Depths(Case):
    def white_of(self, name):
        """The level that 1000 becomes in a format for viewing tells which level is white."""
        self.tool("-f", "copy", "--strip", name, "-o", "seen.png", says="^")
        return round(1000 * 65535 / int(np.asarray(Image.open("seen.png"))[0, 0]))

    def test_a_depth_is_stated_while_the_samples_fit_it(self):
        levels = np.full((16, 32), 1000, "u2")
        levels[:, 24:] = 4095
        save_map("in.tif", levels, options=["NBITS=12"])
        for output in ("out.tif", "out.jp2", "out.ome.tif"):
            for words in (("-f", "gaussian"), ("-f", "resize:50%:linear")):
                self.tool(*words, "in.tif", "-o", output)
                self.assertEqual((gdal.Open(output).ReadAsArray()[0, 0], self.white_of(output)), (1000, 4095))
            self.tool("-f", "sharpen", "in.tif", "-o", output, says="exceed its 12 bits")
            self.assertEqual((gdal.Open(output).ReadAsArray().max() > 4095, self.white_of(output)), (True, 65535))

    def test_a_range_of_values_is_no_depth(self):
        for tags in ([(280, "H", 1, 0), (281, "H", 1, 4095)], [(281, "H", 1, 4000)], [(281, "H", 1, 255)]):
            tifffile.imwrite("in.tif", np.full((4, 4), 1000, "u2"), extratags=tags)
            self.assertEqual(self.white_of("in.tif"), 65535)

    def test_significant_bits_stay_while_they_are_true(self):
        pixels = noise((3, 2, 16, 16), "u2", 2100, 3000)
        tifffile.imwrite("in.tif", pixels, ome=True, metadata={"axes": "ZCYX", "SignificantBits": 12})
        for words in ("-f gaussian", "-f resize:50%", "-f project:mean", "-e c1", "-e v+v"):
            self.filtered(*words.split(), says="^")
            self.assertEqual(b'SignificantBits="12"' in Path("out.tif").read_bytes(), words != "-e v+v", words)

    def test_jpeg_2000_holds_signed_samples(self):
        heights = noise((16, 16), "i2", -30000, 30000)
        save_map("in.tif", heights)
        self.tool("-f", "copy", "in.tif", "-o", "out.jp2")
        self.tool("-f", "copy", "out.jp2", "--in-place")
        self.assertEqual(self.report("info", "out.jp2")["losses"], [])
        for got in (gdal.Open("out.jp2").ReadAsArray(), self.filtered("-f", "copy", source="out.jp2")):
            self.assertEqual((got.dtype, got.tolist()), (heights.dtype, heights.tolist()))
        self.tool("-f", "gaussian", "in.tif", "-o", "out.jp2")
        self.same(gdal.Open("out.jp2").ReadAsArray(), self.filtered("-f", "gaussian"), 0.51)


class Descriptions(Case):
    def test_a_slide_states_its_new_pixel_size(self):
        save_tiff("in.tif", noise((32, 32), "u1"), description="Aperio\r\n32x32|AppMag = 20|MPP = 0.25", metadata=None)
        self.filtered("-f", "resize:25%")
        self.assertIn(b"Aperio|AppMag = 5|MPP = 1\0", Path("out.tif").read_bytes())

    def test_a_panorama_stays_in_its_place(self):
        names = ["FullPanoWidth", "CroppedAreaImageWidth", "CroppedAreaLeft"]
        names += ["FullPanoHeight", "CroppedAreaImageHeight", "CroppedAreaTop"]

        def packet(*numbers):
            fields = " ".join(f'GPano:{name}Pixels="{numbers[index]}"' for index, name in enumerate(names))
            return f"<rdf:Description {fields}/>".encode()

        tifffile.imwrite("in.tif", noise((24, 48), "u1"), extratags=[(700, "B", None, packet(48, 48, 0, 24, 24, 0))])
        self.filtered(*CROP, "-f", "resize:50%")
        self.assertIn(packet(24, 8, 10, 12, 6, 5), Path("out.tif").read_bytes())


unittest.main()
