"""An OME-TIFF output names no input, as tifffile follows the names."""

import re
import unittest

from support import Case, noise, np, tifffile


def planes(name, number, channel):
    link = f'<UUID FileName="{name}">urn:uuid:{number}</UUID>'
    return f'<TiffData FirstC="{channel}" IFD="0" PlaneCount="1">{link}</TiffData>'


def image(number, *data):
    channels = "".join(f'<Channel ID="Channel:{number}:{c}" SamplesPerPixel="1"/>' for c in range(len(data)))
    size = f'SizeX="8" SizeY="6" SizeZ="1" SizeC="{len(data)}" SizeT="1"'
    pixels = f'<Pixels ID="Pixels:{number}" DimensionOrder="XYCZT" Type="uint8" {size}>{channels}{"".join(data)}'
    return f'<Image ID="Image:{number}">{pixels}</Pixels></Image>'


class OmeSets(Case):
    pixels = noise((2, 6, 8), "u1")

    def save(self, images):
        for number, name in enumerate(("a.ome.tif", "b.ome.tif")):
            schema = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
            xml = f'<?xml version="1.0"?><OME xmlns="{schema}" UUID="urn:uuid:{number}">{images}</OME>'
            tifffile.imwrite(name, self.pixels[number], description=xml, metadata=None)

    def check_stands_alone(self, source, want, says=None):
        self.tool("-f", "invert", source, "-o", "new.ome.tif", says=says)
        with tifffile.TiffFile("new.ome.tif") as file:
            self.assertIsNone(re.search("FileName|urn:uuid", file.pages[0].description))
            self.assertEqual((file.is_ome, len(file.series)), (True, 1))
            self.same(file.asarray(), 255 - want)

    def test_a_lone_file(self):
        self.save(image(0, planes("a.ome.tif", 0, 0)))
        self.check_stands_alone("a.ome.tif", self.pixels[0])

    def test_a_file_for_each_position(self):
        self.save(image(0, planes("a.ome.tif", 0, 0)) + image(1, planes("b.ome.tif", 1, 0)))
        self.check_stands_alone("b.ome.tif", self.pixels[1])

    def test_a_file_for_each_channel(self):
        self.save(image(0, planes("a.ome.tif", 0, 0), planes("b.ome.tif", 1, 1)))
        self.check_stands_alone("a.ome.tif", self.pixels[0], says="set of files")
        self.tool("-f", "invert", "a.ome.tif", "b.ome.tif", "-o", "out/", says="other files of its set")
        self.same(np.squeeze(tifffile.imread("out/a.ome.tif")), 255 - self.pixels)


unittest.main()
