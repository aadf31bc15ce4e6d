"""Which page is which slice or channel: hyperstacks, named axes, stacks of files, and OME's own map of its pages."""

import os
import unittest

from support import Case, need, noise, np, save_tiff, tifffile

ndimage = need("scipy.ndimage")


def layout(name="out.tif"):
    with tifffile.TiffFile(name) as file:
        return file.series[0].kind, file.series[0].axes


def ome_pixels(name):
    with tifffile.TiffFile(name) as file:
        return tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]


class Channels(Case):
    stack = noise((2, 4, 3, 6, 7))

    def each_kind(self):
        for kind, options in (("imagej", {"imagej": True}), ("ome", {"ome": True}), ("shaped", {})):
            save_tiff("in.tif", self.stack, metadata={"axes": "TZCYX"}, **options)
            yield kind

    def test_statistics(self):
        for _ in self.each_kind():
            rows = self.report("stats", "in.tif")["channels"]
            self.same(np.array([row["mean"] for row in rows]), self.stack.mean((0, 1, 3, 4)), 1e-6)
            self.assertIn(" ".join(map(str, self.stack.max((0, 1, 3, 4)))), self.tool("max", "in.tif"))

    def test_expressions(self):
        for kind in self.each_kind():
            self.same(self.filtered("-e", "max(c0, c2)"), self.stack[:, :, ::2].max(2))
            self.assertEqual(layout(), (kind, "TZYX"))
            self.same(self.filtered("-e", "c2, c0"), self.stack[:, :, ::-2])
            self.assertEqual(layout(), (kind, "TZCYX"))
            self.same(self.filtered("-e", "c2, c0", "-f", "project"), self.stack[:, :, ::-2].max(1))
            self.same(self.filtered("-e", "c1[0,0,1]", "--border", "wrap"), np.roll(self.stack[:, :, 1], -1, 1))

    def test_other_filters_keep_channels_apart(self):
        save_tiff("in.tif", self.stack, ome=True, metadata={"axes": "TZCYX"})
        for name in ("normalize", "bilateral:1:0.2", "gaussian:1x1x1", "stretch:5:95:stack"):
            self.same(self.filtered("-f", name, "-e", "c1"), self.filtered("-f", name)[:, :, 1])

    def test_an_array_has_the_axes_of_the_hyperstack(self):
        for _ in self.each_kind():
            self.tool("-q", "-f", "project", "in.tif", "-o", "out.npy")
            self.same(np.load("out.npy"), self.stack.max(1))

    def test_a_page_of_the_result(self):
        save_tiff("in.tif", self.stack, metadata={"axes": "TZCYX"})
        self.same(self.filtered("-f", "dilate:1x1x3", "--page", "5"), self.stack[0, :3, 1].max(0))
        self.same(self.filtered("-f", "project", "--page", "5"), self.stack[1, :, 1].max(0))
        self.tool("-f", "project", "--page", "7", "in.tif", "-o", "out.tif", code=1, says="the last is 6")

    def test_a_stack_beside_the_input(self):
        save_tiff("in.tif", self.stack, metadata={"axes": "TZCYX"})
        words = ("-e", "max(v, other[0,0,1])", "--border", "wrap", "--with", "other=other.tif")
        save_tiff("other.tif", other := self.stack[::-1, :, ::-1], metadata={"axes": "TZCYX"})
        self.same(self.filtered(*words), np.maximum(self.stack, np.roll(other, -1, 1)))
        save_tiff("other.tif", other := self.stack[1, 2], metadata={"axes": "CYX"})
        self.same(self.filtered(*words), np.maximum(self.stack, other))
        save_tiff("other.tif", noise((5, 6, 7)))
        self.tool(*words, "in.tif", "-o", "out.tif", code=1, says="have the same pages")


class NamedAxes(Case):
    def test_arrays(self):
        for axes, shape in (("ZYX", (5, 6, 7)), ("ZYX", (5, 6, 3)), ("TZCYX", (2, 4, 3, 5, 6)), ("YXC", (5, 6, 9))):
            for order in "CF":
                with self.subTest(axes=axes, order=order):
                    np.save("in.npy", array := np.asarray(noise(shape), order=order))
                    self.tool("-f", "dilate:3x3x3", "--axes", axes, "in.npy", "-o", "out.npy")
                    size = [3 if letter in "ZYX" else 1 for letter in axes]
                    self.same(np.load("out.npy"), ndimage.maximum_filter(array, size))

    def test_an_array_that_could_be_either(self):
        for shape in ((5, 6, 7), (8, 8, 8), (3, 2, 8, 9)):
            np.save("in.npy", noise(shape))
            self.tool("-f", "median", "in.npy", "-o", "out.npy", code=1, says="--axes")
        self.tool("-f", "median", "--axes", "ZYX", "in.npy", "-o", "out.npy", code=1, says="does not fit")
        self.tool("-f", "median", "--axes", "XYZ", "in.npy", "-o", "out.npy", code=2, says="--axes")
        self.same(self.filtered("-f", "project", "--axes", "ZCYX", source="in.npy"), noise((3, 2, 8, 9)).max(0))
        self.assertEqual(layout(), ("shaped", "CYX"))

    def test_pages(self):
        save_tiff("in.tif", pages := noise((5, 6, 7)), metadata=None)
        self.same(self.filtered("-e", "c3", "--axes", "CYX"), pages[3])
        tifffile.imwrite("in.tif", pages, imagej=True, metadata={"axes": "TYX"})
        self.same(self.filtered("-f", "project", "--axes", "ZYX"), pages.max(0))


class Files(Case):
    volume = noise((11, 6, 7))

    def setUp(self):
        super().setUp()
        os.mkdir("in")
        for z, pixels in enumerate(self.volume):
            save_tiff(f"in/s{z}.tif", pixels)

    def check_slices(self, want):
        self.same(np.array([tifffile.imread(f"out/s{z}.tif") for z in range(11)]), want)

    def test_one_file_or_a_folder(self):
        want = ndimage.median_filter(self.volume, 3, mode="nearest")
        self.same(self.filtered("--stack", "-f", "median:3x3x3", source="in"), want)
        self.assertEqual(layout(), ("shaped", "ZYX"))
        self.same(self.filtered("--stack", "-f", "project", source="in"), self.volume.max(0))
        self.tool("--stack", "-f", "median:3x3x3", "in", "-o", "out/", says="11 files filtered")
        self.check_slices(want)
        self.assertEqual(self.report("max", "--stack", "-f", "project:min", "in")["max"], self.volume.min(0).max())

    def test_resume_sees_every_slice(self):
        words = ("--stack", "--resume", "-f", "dilate:1x1x3", "in", "-o", "out/")
        self.tool(*words, says="11 files filtered")
        os.remove("out/s4.tif")
        self.tool(*words, says="1 file filtered, 10 skipped")
        self.check_slices(ndimage.maximum_filter(self.volume, (3, 1, 1)))
        save_tiff("in/s7.tif", self.volume[0])
        self.tool(*words, says="11 files filtered")

    def test_refusals(self):
        self.tool("-f", "median:3x3x3", "in", "-o", "out/", code=1, says="--stack")
        self.tool("--stack", "-f", "copy", "in", "-o", "in/s3.tif", code=2, says="also the input")
        save_tiff("in/s5.tif", noise((7, 6)))
        self.tool("--stack", "-f", "median:3x3x3", "in", "-o", "out.tif", code=1, says="s5.tif differs")
        self.tool("--stack", "-f", "copy", "in", "-o", "out.tif", code=1, says="s5.tif differs")


class Ome(Case):
    def test_the_name_asks_for_it(self):
        stack = noise((3, 2, 6, 7))
        facts = {"axes": "ZCYX", "spacing": 2, "unit": "um"}
        tifffile.imwrite("in.tif", stack, imagej=True, resolution=(4, 4), metadata=facts)
        self.tool("-f", "copy", "in.tif", "-o", "out.ome.tif")
        self.assertEqual(layout("out.ome.tif"), ("ome", "ZCYX"))
        self.same(tifffile.imread("out.ome.tif"), stack)
        pixels = ome_pixels("out.ome.tif")
        self.assertEqual((pixels["PhysicalSizeX"], pixels["PhysicalSizeZ"]), (0.25, 2))
        np.save("in.npy", colour := noise((6, 7, 3), "u1"))
        self.tool("-f", "copy", "in.npy", "-o", "out.ome.tiff")
        self.assertEqual(layout("out.ome.tiff"), ("ome", "YXS"))
        self.same(tifffile.imread("out.ome.tiff"), colour)

    def test_pages_in_any_order(self):
        stack = noise((3, 2, 6, 7))
        places = [(2, 1), (0, 0), (1, 1), (2, 0), (0, 1), (1, 0)]
        data = "".join(f'<TiffData FirstZ="{z}" FirstC="{c}" IFD="{n}"/>' for n, (z, c) in enumerate(places))
        size = 'SizeX="7" SizeY="6" SizeZ="3" SizeC="2" SizeT="1"'
        pixels = f'<Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="uint16" {size}>{data}</Pixels>'
        xml = f'<?xml version="1.0"?><OME><Image ID="Image:0">{pixels}</Image></OME>'
        save_tiff("in.tif", np.array([stack[place] for place in places]), description=xml, metadata=None)
        self.same(self.filtered("-f", "dilate:1x1x3"), ndimage.maximum_filter(stack, (3, 1, 1, 1)))
        self.same(self.filtered("-f", "project"), stack.max(0))
        self.same(self.filtered("-e", "c1"), stack[:, 1])
        self.assertEqual(layout(), ("ome", "ZYX"))

    def test_a_pyramid(self):
        pixels = noise((2, 64, 96))
        with tifffile.TiffWriter("in.tif", ome=True) as file:
            file.write(pixels, subifds=2, tile=(16, 16), metadata={"axes": "CYX"})
            for step in (2, 4):
                file.write(pixels[:, ::step, ::step], subfiletype=1, tile=(16, 16))
        whole = self.filtered("-f", "invert")
        for level, step in ((1, 2), (2, 4)):
            want = whole.reshape(2, 64 // step, step, 96 // step, step).mean((2, 4))
            self.same(tifffile.imread("out.tif", level=level), want, 1)

    def test_significant_bits_hold_for_every_page(self):
        pixels = noise((3, 6, 7), high=4095)
        save_tiff("in.tif", pixels, ome=True, metadata={"axes": "ZYX", "SignificantBits": 12})
        self.tool("-f", "copy", "--type", "bit", "in.tif", "-o", "out.npy", says="greys")
        self.same(np.load("out.npy")[..., 0], pixels > 2047)


unittest.main()
