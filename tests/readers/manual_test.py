"""The commands of docs/measured-data.md, as they are written."""

import unittest

from support import Case, need, noise, np, save_tiff, tifffile

fits = need("astropy.io.fits")
Image = need("PIL.Image")


class Manual(Case):
    def test_every_command(self):
        tifffile.imwrite("cells.tif", noise((2, 6, 2, 40, 40)), imagej=True, metadata={"axes": "TZCYX"})
        heights = noise((30, 40), "i2", 0, 900)
        heights[3:9, 4:7] = -32768
        save_tiff("dem.tif", heights, -32768)
        scene = noise((20, 30, 8))
        save_tiff("scene.tif", scene, planarconfig="contig")
        frame = noise((30, 30), "u2", 900, 1100)
        frame[7, 9] = 60000
        fits.writeto("frame.fits", frame)
        page = Image.fromarray(noise((40, 30), "u1") > 20)
        page.save("scan.tif", save_all=True, append_images=[page], compression="group4")
        Image.fromarray(noise((20, 20), "u1", 0, 5), "P").save("classes.png")
        np.save("volume.npy", noise((5, 9, 9, 1), "f4"))

        self.follow_manual("measured-data.md")

        with tifffile.TiffFile("clean.tif") as file:
            self.assertEqual((file.series[0].axes, file.series[0].shape), ("TZCYX", (2, 6, 2, 40, 40)))
        self.same(tifffile.imread("smooth.tif") == -32768, heights == -32768)
        self.assertEqual((tifffile.imread("smooth.tif").dtype, tifffile.imread("relief.tif").dtype), ("i2", "u1"))
        red, infrared = scene[..., 3] * 1.0, scene[..., 7] * 1.0
        self.same(tifffile.imread("ndvi.tif"), (infrared - red) / (infrared + red), 1e-6)
        self.same(fits.getdata("cool.fits") != frame, frame == 60000)
        with Image.open("tidy.tif") as scan:
            self.assertEqual((scan.mode, scan.n_frames, scan.info["compression"]), ("1", 2, "group4"))


unittest.main()
