"""Turns, warps, margins and watermarks, against NumPy and SciPy."""

import unittest

from support import Case, need, noise, np, save_map, save_tiff, scene, tifffile

Image = need("PIL.Image")
ndimage = need("scipy.ndimage")


def save(pixels, name="in.tif"):
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    alpha = {"extrasamples": [2]} if channels in (2, 4) else {}
    save_tiff(name, pixels, photometric="rgb" if channels > 2 else "minisblack", planarconfig="contig", **alpha)


def sampled(pixels, x, y):
    """Linear samples at points that count from the first pixel's corner, and whether each lies well inside."""
    inside = (x > 1) & (y > 1) & (x < pixels.shape[1] - 1) & (y < pixels.shape[0] - 1)
    return ndimage.map_coordinates(pixels * 1.0, [y - 0.5, x - 0.5], order=1), inside


class Turns(Case):
    def test_quarter_turns_and_mirrors_move_every_bit(self):
        moves = {"rotate:90": lambda a: np.rot90(a, -1), "rotate:180": lambda a: np.rot90(a, 2), "rotate:-90": np.rot90}
        moves |= {"rotate:360": np.copy, "mirror": np.fliplr, "mirror:y": np.flipud}
        for dtype, channels in (
            ("u1", 1),
            ("u1", 2),
            ("u1", 3),
            ("u1", 4),
            ("u2", 3),
            ("i2", 1),
            ("f4", 3),
            ("u4", 1),
            ("f8", 1),
            ("u1", 7),
        ):
            pixels = noise((277, 301, channels), dtype, high=2**31 if dtype == "u4" else None).squeeze()
            save_tiff("in.tif", pixels, planarconfig="contig")
            for words, move in moves.items():
                with self.subTest(dtype=dtype, channels=channels, words=words):
                    got = self.filtered("-f", words)
                    self.assertEqual(got.dtype, pixels.dtype)
                    self.same(got, move(pixels))

    def test_a_turn_is_clockwise_about_the_centre(self):
        pixels = noise((60, 90), "f4")
        save(pixels)
        for size, shape in (("all", (97, 108)), ("same", (60, 90)), ("inside", (37, 55))):
            got = self.filtered("-f", f"rotate:30:size={size}:kernel=linear", "--background", "-5")
            y, x = np.indices(shape) + 0.5 - np.array(shape)[:, None, None] / 2
            point = (x + 1j * y) * np.exp(-1j * np.radians(30))
            want, inside = sampled(pixels, point.real + 45, point.imag + 30)
            self.assertEqual(got.shape, shape)
            self.same(got[inside], want[inside], 1)
            self.assertEqual(got[0, 0] == -5, size != "inside")

    def test_flat_stays_flat_and_inside_has_no_fill(self):
        for dtype, level in (("u1", 77), ("u2", 40001), ("f4", 0.1)):
            save(np.full((41, 67, 3), level, dtype))
            for words in (
                "rotate:0.3:inside",
                "rotate:-33:inside:lanczos",
                "warp:0,0,67,0,67,41,0,41:300%",
                "warp:0,0,60,9,67,41,3,30",
            ):
                self.assertEqual(
                    np.unique(self.filtered("-f", words, "--background", "0")), np.array(level, dtype), words
                )

    def test_each_kernel_follows_a_smooth_picture(self):
        def wave(x, y):
            return np.sin(x / 3) * np.cos(y / 4)

        y, x = np.indices((80, 80)) - 39.5
        save(wave(x, y).astype("f4"))
        point = (x + 1j * y)[20:60, 20:60] * np.exp(-1j * np.radians(20))
        for kernel, error in (("nearest", 0.2), ("linear", 0.025), ("cubic", 0.001), ("lanczos", 0.01)):
            self.same(
                self.filtered("-f", f"rotate:20:same:{kernel}")[20:60, 20:60], wave(point.real, point.imag), error
            )

    def test_a_warp_takes_its_corners_to_the_rectangle(self):
        pixels = noise((70, 80), "f4")
        save(pixels)
        self.same(self.filtered("-f", "warp:0,0,80,0,80,70,0,70"), pixels)
        self.same(self.filtered("-f", "warp:10,5,50,5,50,35,10,35:lanczos"), pixels[5:35, 10:50])
        corners = np.array([(10, 8), (66, 14), (72, 60), (4, 52)])
        rows = [
            row
            for (u, v), (x, y) in zip([(0, 0), (200, 0), (200, 150), (0, 150)], corners, strict=True)
            for row in ([u, v, 1, 0, 0, 0, -u * x, -v * x], [0, 0, 0, u, v, 1, -u * y, -v * y])
        ]
        matrix = np.append(np.linalg.solve(np.array(rows, float), corners.ravel()), 1).reshape(3, 3)
        y, x = np.indices((150, 200)) + 0.5
        across, down, divisor = np.tensordot(matrix, [x, y, np.ones_like(x)], 1)
        got = self.filtered("-f", "warp:10,8,66,14,72,60,4,52:size=200x150:linear")
        self.same(got, sampled(pixels, across / divisor, down / divisor)[0], 1)
        self.tool("-f", "warp:10,8,4,52,72,60,66,14", "in.tif", "-o", "out.tif", code=2, says="clockwise")
        self.tool("-f", "warp:100,0,150,0,150,50,100,50", "in.tif", "-o", "out.tif", code=1, says="outside")

    def test_a_warp_that_shrinks_does_not_alias(self):
        save((np.indices((600, 600)).sum(0) % 2 * 255).astype("u1"))
        for words in ("warp:0,0,600,0,600,600,0,600:size=77x77", "warp:20,30,580,5,500,590,150,560:size=100x100"):
            self.assertLess(np.ptp(self.filtered("-f", words)), 12, words)

    def test_alpha_is_weighed_and_new_area_is_transparent(self):
        pixels = np.zeros((40, 40, 4), "u1")
        pixels[:] = (0, 255, 0, 0)
        pixels[10:30, :30] = (200, 10, 10, 255)
        save(pixels)
        for words in ("rotate:25", "pad:4", "resize:60x30:pad", "warp:-5,0,40,4,44,40,0,38:50%"):
            got = self.filtered("-f", words, "--background", "black")
            self.assertEqual(got[0, 0, 3], 0)
            self.same(np.unique(got[got[..., 3] > 0][:, :3], axis=0), np.array([(200, 10, 10)]))

    def test_voids_enter_no_sample_and_new_area_is_void(self):
        for dtype in ("i2", "f4", "i4"):
            heights = np.full((40, 50), 700, dtype)
            heights[15:25, 20:30] = -9999
            save_tiff("in.tif", heights, -9999)
            for words in ("rotate:25", "rotate:25:nearest", "pad:4", "resize:60x30:pad"):
                got = self.filtered("-f", words)
                self.assertEqual(
                    (set(got.round(1).flat), got[0, 0], got[len(got) // 2, got.shape[1] // 2]),
                    ({700, -9999}, -9999, -9999),
                )

    def test_classes_and_wide_numbers_are_only_picked(self):
        labels = noise((30, 40), "u4", 0, 4) * 1_000_000_007
        save_tiff("in.tif", labels)
        for words in (
            ("-f", "rotate:33:nearest", "--background", "0"),
            ("-f", "rotate:33", "--indexed"),
            ("-f", "pad:2", "--indexed"),
        ):
            got = self.filtered(*words)
            self.assertEqual((got.dtype, set(got.flat)), (labels.dtype, set(labels.flat)))

    def test_oblong_pixels_turn_as_they_are_shown(self):
        y, x = np.indices((100, 200)) + 0.5
        disk = (np.hypot((x - 100) / 2, y - 50) > 30).astype("u1") * 255
        save_tiff("in.tif", disk, resolution=(200, 100))
        self.assertLess(np.abs(self.filtered("-f", "rotate:40:same") * 1.0 - disk).mean(), 2)

    def test_a_large_image_is_turned_within_the_memory(self):
        pixels = np.resize(noise(1_000_003, "u1"), (5000, 4000, 3))
        save(pixels)
        tifffile.imwrite("sideways.tif", pixels, photometric="rgb", extratags=[(274, "H", 1, 6)])
        for words, source, want in (
            ("rotate:270", "in.tif", np.rot90(pixels)),
            ("copy", "sideways.tif", np.rot90(pixels, -1)),
        ):
            self.assertLess(self.peak_mebibytes("-f", words, source, "--memory", "32M", "-o", "out.tif"), 32)
            self.assertTrue(np.array_equal(tifffile.imread("out.tif"), want))
        self.assertLess(
            self.peak_mebibytes("-f", "rotate:40:linear", "in.tif", "--memory", "32M", "-o", "small.tif"), 32
        )
        turned = tifffile.imread("small.tif")
        y, x = np.indices((60, 60)) + 0.5 + np.array((2000, 3000))[:, None, None]
        point = (x - turned.shape[1] / 2 + 1j * (y - len(turned) / 2)) * np.exp(-1j * np.radians(40))
        self.same(
            turned[2000:2060, 3000:3060, 1], sampled(pixels[..., 1], point.real + 2000, point.imag + 2500)[0], 0.6
        )


class Sizes(Case):
    def test_cover_and_pad_give_just_the_size(self):
        save(scene(60, 120))
        wide, narrow = self.filtered("-f", "resize:x40"), self.filtered("-f", "resize:40x")
        for place, left in (("", 20), (":at=west", 0), (":southeast", 40)):
            self.same(self.filtered("-f", "resize:40x40:cover" + place), wide[:, left : left + 40])
        for place, top in (("", 10), (":at=north", 0), (":at=south", 20)):
            want = np.full((40, 40, 3), (255, 128, 0), "u1")
            want[top : top + 20] = narrow
            self.same(self.filtered("-f", "resize:40x40:pad" + place, "--background", "#ff8000"), want)
        self.assertEqual(self.filtered("-f", "resize:100x100:cover:shrink").shape, (100, 100, 3))
        self.tool("-f", "resize:40x:cover", "in.tif", "-o", "out.tif", code=2, says="both sides")

    def test_crops_and_margins(self):
        pixels = noise((21, 30), "u2")
        save(pixels)
        self.same(self.filtered("-f", "crop:10x5:at=center"), pixels[8:13, 10:20])
        self.same(self.filtered("-f", "crop:10x5:southeast"), pixels[16:, 20:])
        self.same(self.filtered("-f", "pad:3"), np.pad(pixels, 3, constant_values=65535))
        self.same(
            self.filtered("-f", "pad:40x25:northeast", "--background", "900"),
            np.pad(pixels, ((0, 4), (10, 0)), constant_values=900),
        )
        for part, words in (
            (np.s_[:2], "crop:36x2"),
            (np.s_[10:14, 5:9], "crop:4x4+5+10"),
            (np.s_[25:], "crop:36x2+0+25"),
        ):
            self.same(self.filtered("-f", "pad:3", "-f", words, "--background", "black"), np.pad(pixels, 3)[part])
        self.tool("-f", "pad:20x20", "in.tif", "-o", "out.tif", code=1, says="does not fit")
        self.tool("-f", "pad:2", "--background", "70000", "in.tif", "-o", "out.tif", code=1, says="0 to 65535")

    def test_white_is_the_white_of_each_kind_of_picture(self):
        Image.new("CMYK", (4, 4), (9, 9, 9, 9)).save("in.tif")
        self.assertEqual(list(self.filtered("-f", "pad:1")[0, 0]), [0, 0, 0, 0])
        Image.new("1", (8, 8)).save("in.tif")
        self.tool("-f", "pad:1", "in.tif", "-o", "out.png")
        with Image.open("out.png") as page:
            self.assertEqual((page.mode, page.getpixel((0, 0)), page.getpixel((1, 1))), ("1", 255, 0))

    def test_trim(self):
        inner = scene(20, 30) // 2
        framed = np.pad(inner, ((5, 0), (7, 9), (0, 0)), constant_values=240)
        save(framed)
        self.same(self.filtered("-f", "trim"), inner)
        self.assertEqual(self.filtered("-f", "trim", "-f", "pad:32x22").shape, (22, 32, 3))
        noisy = framed + noise(framed.shape, "u1", 0, 12)
        save(noisy)
        self.same(self.filtered("-f", "trim:10"), noisy[5:, 7:-9])
        self.same(self.filtered("-f", "trim:0"), noisy)
        hidden = np.dstack([noise((25, 46, 3), "u1"), np.pad(np.full((20, 30), 9, "u1"), ((5, 0), (7, 9)))])
        save(hidden)
        self.same(self.filtered("-f", "trim"), hidden[5:, 7:-9])
        for untouched in (np.full((9, 9), 7, "u1"), noise((30, 30), "u1")):
            save(untouched)
            self.same(self.filtered("-f", "trim"), untouched)

    def test_a_faint_object_beside_a_clean_margin_is_kept(self):
        labels = np.zeros((40, 40), "u1")
        labels[5, 6], labels[30, 31] = 1, 255
        save(labels)
        self.same(self.filtered("-f", "trim"), labels[5:31, 6:32])

    def test_new_area_among_heights_is_0(self):
        for dtype in ("i2", "f4"):
            save_map("in.tif", np.full((4, 4), 100, dtype))
            self.same(self.filtered("-f", "pad:1"), np.pad(np.full((4, 4), 100), 1))

    def test_channels_are_not_trimmed_apart(self):
        channels = np.zeros((2, 20, 20), "u2")
        channels[0, 4, 5] = channels[1, 12:14, 15:18] = 900
        tifffile.imwrite("in.tif", channels, imagej=True, metadata={"axes": "CYX"})
        self.tool("-f", "trim", "in.tif", "-o", "out.tif", code=1, says="explain --page N")
        self.assertRegex(self.tool("explain", "-f", "trim", "--page", "2", "in.tif"), "3x2")

    def test_the_slices_of_a_volume_are_trimmed_alike(self):
        volume = np.zeros((3, 20, 20), "u2")
        volume[0, 4, 5] = volume[2, 12, 15] = 900
        tifffile.imwrite("in.tif", volume, imagej=True, metadata={"axes": "ZYX"})
        self.same(self.filtered("-f", "trim"), volume[:, 4:13, 5:16])


class Tones(Case):
    def test_rgb_from_any_picture(self):
        kinds = {"L": (100, (100, 100, 100)), "LA": ((100, 51), (20, 20, 224)), "1": (1, (255, 255, 255))}
        kinds |= {
            "RGBA": ((250, 0, 0, 51), (50, 0, 204)),
            "CMYK": ((255, 0, 0, 0), (0, 255, 255)),
            "RGB": ((1, 2, 3), (1, 2, 3)),
        }
        for mode, (color, want) in kinds.items():
            Image.new(mode, (8, 8), color).save("in.tif")
            got = self.filtered("-f", "rgb", "--background", "#00f", says="only a guess" if mode == "CMYK" else None)
            self.assertEqual((got.shape, tuple(got[0, 0])), ((8, 8, 3), want), mode)

    def test_a_format_without_alpha_takes_the_background(self):
        Image.new("RGBA", (8, 8), (250, 0, 0, 51)).save("in.png")
        self.tool("-f", "copy", "--background", "#00f", "in.png", "-o", "out.ppm", says="laid on the background")
        self.assertEqual(Image.open("out.ppm").getpixel((0, 0)), (50, 0, 204))

    def test_levels(self):
        save(np.arange(256, dtype="u1")[None])
        for words, low, high in (("levels:20:220", 20, 220), ("levels:0.2:0.8", 51, 204), ("levels:1:128", 1, 128)):
            self.same(
                self.filtered("-f", words)[0],
                np.clip(np.floor((np.arange(256) - low) * 255 / (high - low) + 0.5), 0, 255),
            )

    def test_pixelate_gives_the_mean_of_each_block(self):
        for dtype, side in (("u1", 6), ("u2", 10), ("f4", 7)):
            pixels = noise((45, 50, 3), dtype)
            save(pixels)
            want = pixels * 1.0
            for y, x in np.ndindex(45 // side + 1, 50 // side + 1):
                if (block := want[y * side : (y + 1) * side, x * side : (x + 1) * side]).size:
                    block[:] = block.mean((0, 1))
            self.same(
                self.filtered("-f", f"pixelate:{side}"), *((want, 0.02) if dtype == "f4" else (np.floor(want + 0.5),))
            )

    def test_a_watermark(self):
        pixels = scene(100, 200)
        save(pixels)
        logo = np.zeros((50, 100, 4), "u1")
        logo[:, :50], logo[:, 50:] = (255, 0, 0, 255), (0, 255, 0, 0)
        Image.fromarray(logo).save("a=b:c.png")
        got = self.filtered("-f", "overlay:a=b:c.png")
        changed = (got != pixels).any(2)
        self.assertTrue(changed[76:96, 156:175].all())
        changed[76:96, 156:179] = False
        self.assertFalse(changed.any())
        self.assertEqual(tuple(got[80, 160]), (255, 0, 0))
        self.assertTrue((got[..., 1] <= pixels[..., 1]).all())
        got = self.filtered("-f", "overlay:a=b:c.png:northwest:width=100:opacity=0.5:margin=0")
        self.same(got[:50, :50], (pixels[:50, :50] + np.array((255, 0, 0))) / 2, 1)
        save(np.zeros((100, 200, 2), "u2"))
        self.same(
            self.filtered("-f", "overlay:a=b:c.png:center:opacity=0.5")[50, 85], np.array((0.299, 0.5)) * 65535, 1
        )
        self.tool("-f", "overlay:none.png", "in.tif", "-o", "out.tif", code=1, says="none.png")


unittest.main()
