"""The table of objects, against SciPy."""

import csv
import io
import json
import os
import shutil
import unittest

from support import Case, need, noise, np, save_map, save_tiff

ndimage = need("scipy.ndimage")


def cells(shape):
    """Bright objects on 0."""
    smooth = ndimage.gaussian_filter(noise(shape, "f4"), 1.5)
    return noise(shape) * (smooth > np.quantile(smooth, 0.85))


class Measure(Case):
    def table(self, *words, **options):
        rows = list(csv.DictReader(io.StringIO(self.tool("measure", *words, **options), newline="")))
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}

    def check(self, table, labels, images):
        numbers = np.unique(labels)[1:]
        boxes = [box for box in ndimage.find_objects(labels) if box]
        want = {"label": numbers, "area": ndimage.sum(labels > 0, labels, numbers)}
        want |= zip("xyz", np.transpose(ndimage.center_of_mass(labels > 0, labels, numbers))[::-1])
        for axis, (start, size) in enumerate((("left", "width"), ("top", "height"), ("front", "depth"))[: labels.ndim]):
            want[start] = [box[-1 - axis].start for box in boxes]
            want[size] = [box[-1 - axis].stop - box[-1 - axis].start for box in boxes]
        for suffix, image in images.items():
            for name, function in (("mean", "mean"), ("min", "minimum"), ("max", "maximum"), ("sum", "sum")):
                want[name + suffix] = getattr(ndimage, function)(image.astype("f8"), labels, numbers)
        for name, column in want.items():
            np.testing.assert_allclose(table[name].astype(float), column, rtol=1e-12, err_msg=name)

    def test_the_chain_finds_the_objects_and_the_input_gives_their_intensities(self):
        image = cells((700, 300))
        save_tiff("in.tif", image)
        labels = ndimage.label(image > 9000, np.ones((3, 3)))[0]
        self.check(self.table("-e", "v > 9000", "in.tif"), labels, {"": image})
        self.check(
            self.table("-e", "v > 9000", "-f", "label:faces", "in.tif"), ndimage.label(image > 9000)[0], {"": image}
        )

    def test_a_calibrated_stack_of_two_channels(self):
        stack = np.stack([cells((9, 40, 50)), noise((9, 40, 50), high=99)], 1)
        sides = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2.0}
        save_tiff("in.ome.tif", stack, metadata={"axes": "ZCYX", **sides})
        table = self.table("-e", "c0 > 0", "in.ome.tif")
        self.check(table, ndimage.label(stack[:, 0], np.ones((3, 3, 3)))[0], {"_c0": stack[:, 0], "_c1": stack[:, 1]})
        self.same(table["size"].astype(float), table["area"].astype(float) / 2)
        self.assertEqual(set(table["unit"]), {"um^3"})

    def test_stored_labels_keep_their_numbers(self):
        labels = np.array([[0, 70000, 70000, 3], [3, 0, 0, 3]], "u4")
        save_tiff("in.tif", labels)
        self.check(self.table("in.tif"), labels, {})

    def test_a_batch_is_one_table_in_which_names_stay_text(self):
        names = ["=1+1.tif", "@a.tif", 'b,"c"\n.tif', "µ.tif"]
        for name in names:
            save_map(name, np.array([[1, 0, 2]], "u1"), cell=3, keys=((1024, 1), (3076, 9001)))
        paths = self.table("--", *names)["path"]
        self.assertEqual(list(paths[::2]), ["./=1+1.tif", "./@a.tif", *names[2:]])
        rows = [json.loads(line) for line in self.tool("measure", "--json", "--", *names).splitlines()]
        self.assertEqual([(row["path"], row["size"]) for row in rows[::2]], [(name, 9) for name in names])
        shards = [self.table("--shard", f"{index}/2", "--", *names)["path"] for index in (1, 2)]
        self.same(np.concatenate(shards), paths)

    def test_a_bad_file_fails_alone_and_no_file_is_harmed(self):
        save_tiff("good.tif", np.array([[1, 0, 2]], "u1"))
        with open("bad.tif", "w") as file:
            file.write("II*")
        self.tool("measure", "bad.tif", "good.tif", "-o", "out.csv", code=1, says="bad.tif")
        self.tool("measure", "bad.tif", "-o", "out.csv", code=1, says="bad.tif")
        with open("out.csv") as file:
            self.assertEqual(len(file.readlines()), 3)
        self.tool("measure", "good.tif", "-o", "other.tif", code=2, says="no image")
        shutil.copy("good.tif", "named.csv")
        self.tool("measure", "named.csv", "-o", "named.csv", code=2, says="named.csv")
        self.assertEqual(os.path.getsize("named.csv"), os.path.getsize("good.tif"))

    def test_an_image_without_objects_gives_the_heading_alone(self):
        save_tiff("in.tif", np.zeros((4, 4), "u1"))
        self.assertRegex(self.tool("measure", "in.tif"), r"\Apath,label,area,x,y,z,left,top,width,height,mean.*\n\Z")


unittest.main()
