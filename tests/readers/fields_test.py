"""The fields of EXIF, XMP and IPTC, as ExifTool writes and reads them."""

import json
import unittest

from support import Case, need, need_programs, program, scene, tifffile

need_programs("exiftool")
Image = need("PIL.Image")


def save(name, *fields):
    Image.fromarray(scene()).save(name)
    program("exiftool", "-m", "-n", "-overwrite_original", *fields, name)
    return name


def fields_of(name, *groups):
    return json.loads(program("exiftool", "-j", "-n", *groups, name))[0]


class Fields(Case):
    def test_a_comment_that_names_the_place_goes_in_any_encoding(self):
        for place, comment, order in (
            ("-XMP:City=Paris", "Paris, my flat", "II"),
            ("-XMP:City=Paris", "\u5728Paris", "MM"),
            ("-XMP:City=\u6771\u4eac", "\u6771\u4eac 2020", "II"),
            ("-GPSAreaInformation=Paris", "Paris, my flat", "MM"),
        ):
            comments = (f"-UserComment={comment}", f"-XPComment={comment}", "-XPTitle=A heron")
            save("in.jpg", f"-ExifByteOrder={order}", place, *comments)
            self.tool("-f", "copy", "--strip-location", "in.jpg", "-o", "out.jpg", says="comments")
            self.assertEqual({"UserComment", "XPComment", "XPTitle"} & set(fields_of("out.jpg")), {"XPTitle"})

    def test_iptc_passes_between_the_formats_that_hold_it(self):
        for source in ("in.tif", "in.jp2", "in.jpg"):
            save(source, "-IPTC:Credit=An agency", "-IPTC:City=Paris")
            for output in ("out.tif", "out.jp2", "out.jpg"):
                self.tool("-f", "copy", "--strip-location", source, "-o", output)
                got = fields_of(output, "-IPTC:all")
                self.assertEqual((got["Credit"], got.get("City")), ("An agency", None))
        tifffile.imwrite("in.tif", scene(), byteorder=">", extratags=[(33723, "I", 2, (0x1C026E00, 0x03414243))])
        self.tool("-f", "copy", "in.tif", "-o", "out.jpg")
        self.assertEqual(fields_of("out.jpg")["Credit"], "ABC")

    def test_geometry_follows_or_goes(self):
        stale = ["XMP-exif:SubjectLocation", "XMP-exif:FocalPlaneXResolution", "XMP-drone-dji:CalibratedFocalLength"]
        stale += ["XMP-drone-dji:DewarpData", "XMP-crs:CropLeft"]
        exif = {"FocalPlaneXResolution": 4000, "FocalPlaneYResolution": 2000}
        exif |= {"RelatedImageWidth": 64, "RelatedImageHeight": 48}
        fields = [f"-{name}=1" for name in stale] + [f"-EXIF:{name}={value}" for name, value in exif.items()]
        for orientation, step, want in ((1, "resize:50%", [2000, 1000, 32, 24]), (6, "box", [2000, 4000, 48, 64])):
            save("in.jpg", *fields, f"-EXIF:Orientation={orientation}", "-XMP-drone-dji:FlightYawDegree=7")
            self.tool("-f", step, "in.jpg", "-o", "out.jpg", says="lens calibration")
            self.assertEqual(set(fields_of("out.jpg", "-XMP:all")), {"SourceFile", "XMPToolkit", "FlightYawDegree"})
            got = fields_of("out.jpg")
            self.assertEqual([got[name] for name in exif], want)
        save("in.jpg", "-XMP-crs:CropLeft=0.5", "-XMP-crs:AlreadyApplied=True")
        self.tool("-f", "resize:50%", "in.jpg", "-o", "out.jpg")

    def test_nothing_states_the_former_colour_space(self):
        stale = ("-EXIF:Gamma=2.2", "-EXIF:WhitePoint=0.313 0.329", "-XMP-exif:ColorSpace=65535")
        save("in.jpg", "-EXIF:ColorSpace=65535", "-EXIF:InteropIndex=R03", *stale)
        self.tool("-f", "to-srgb", "in.jpg", "-o", "out.jpg")
        got = fields_of("out.jpg", "-G", "-Gamma", "-WhitePoint", "-ColorSpace")
        self.assertEqual(got, {"SourceFile": "out.jpg", "EXIF:ColorSpace": 1})


unittest.main()
