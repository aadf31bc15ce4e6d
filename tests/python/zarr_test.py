"""Zarr in both directions, against zarr-python, TensorStore and ome-zarr-models."""

import base64
import json
import os
import struct
import time
from pathlib import Path

import imgfilt
import numcodecs
import numpy as np
import pytest
import tensorstore
import tifffile
import zarr
from ome_zarr_models import open_ome_zarr
from scipy import ndimage
from support import assert_same, noise, tool
from zarr import codecs
from zarr_support import files_of, load, refusal, run, save

VOLUME = noise((11, 70, 90), "u2")
LAYOUTS = [
    {"compressors": None},
    {"compressors": codecs.GzipCodec()},
    {"compressors": [codecs.ZstdCodec(checksum=True), codecs.Crc32cCodec()]},
    {"compressors": codecs.BloscCodec(cname="zstd", shuffle="bitshuffle")},
    {"shards": (8, 64, 50)},
    {"shards": {"shape": (4, 32, 100), "index_location": "start"}},
    {"filters": [codecs.TransposeCodec(order=(2, 0, 1))], "serializer": codecs.BytesCodec(endian="big")},
    {"chunk_key_encoding": {"name": "v2", "separator": "."}},
    {"version": 2, "compressors": numcodecs.Blosc(), "order": "F"},
    {"version": 2, "compressors": numcodecs.Zlib(), "chunk_key_encoding": {"name": "v2", "separator": "/"}},
]


def spec(path, version=3):
    return {"driver": "zarr3" if version == 3 else "zarr", "kvstore": {"driver": "file", "path": str(path)}}


def ome_of(path):
    group = zarr.open_group(path, mode="r")
    open_ome_zarr(group)
    attributes = json.loads(json.dumps(dict(group.attrs)))
    return attributes.get("ome", attributes)


def transforms(path, level=0):
    steps = ome_of(path)["multiscales"][0]["datasets"][level]["coordinateTransformations"]
    return {step["type"]: step[step["type"]] for step in steps}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_is_read_and_its_version_written(layout):
    sparse = VOLUME.copy()
    sparse[:4, :32] = 7
    save("in.zarr", sparse, chunks=(4, 32, 25), fill_value=7, **layout)
    tool("-f", "median:3x3x3", "--border", "replicate", "in.zarr/", "-o", "out.zarr")
    expected = ndimage.median_filter(sparse, 3, mode="nearest")
    assert_same(load("out.zarr"), expected)
    assert_same(tensorstore.open(spec("out.zarr/0", layout.get("version", 3))).result().read().result(), expected)
    assert zarr.open_array("out.zarr/0").chunks == (4, 32, 25)
    assert "multiscales" in ome_of("out.zarr")


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"])
def test_every_type_that_tensorstore_writes_comes_back(dtype, version):
    image = noise((40, 50), dtype)
    layout = tensorstore.ChunkLayout(chunk_shape=[16, 32])
    store = tensorstore.open(
        spec("in.zarr", version), create=True, dtype=image.dtype, shape=(40, 50), chunk_layout=layout
    )
    store.result().write(image).result()
    tool("-f", "mirror", "in.zarr", "-o", "out.zarr")
    assert_same(load("out.zarr"), image[:, ::-1].copy())


def test_axes_voxels_and_channel_names_come_and_go():
    stack = noise((2, 3, 5, 40, 60), "u2")
    window = {"min": 0, "max": 65535, "start": 5, "end": 900}
    channels = [{"label": name, "color": "00FF00", "window": window} for name in ("DAPI", "<GFP>", "µ")]
    save("in.zarr", stack, "tczyx", scale=[1, 1, 2, 0.5, 0.5], more={"omero": {"channels": channels}})
    tool("-f", "resize:50%", "in.zarr", "-o", "half.zarr")
    assert transforms("half.zarr") == {"scale": [1, 1, 2, 1, 1], "translation": [0, 0, 0, 0.25, 0.25]}
    assert ome_of("half.zarr")["omero"]["channels"] == channels
    tool("-q", "-f", "copy", "in.zarr", "-o", "out.ome.tif")
    with tifffile.TiffFile("out.ome.tif") as file:
        assert file.series[0].axes == "TCZYX" and 'PhysicalSizeZ="2"' in file.pages.first.description
        assert_same(file.asarray(), stack)
    tool("-q", "-f", "copy", "out.ome.tif", "-o", "back.zarr")
    assert_same(load("back.zarr"), stack)
    assert transforms("back.zarr")["scale"] == [1, 1, 2, 0.5, 0.5]
    assert [one["label"] for one in ome_of("back.zarr")["omero"]["channels"]] == ["DAPI", "<GFP>", "µ"]
    assert_same(imgfilt.read("in.zarr"), stack)


def test_the_axes_of_imagej_are_put_in_order_and_a_picture_stays_one():
    stack = noise((5, 2, 40, 60), "u2")
    tifffile.imwrite("in.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    tool("-q", "-f", "copy", "in.tif", "-o", "out.zarr", "--chunks", "32x16x2")
    assert_same(load("out.zarr"), stack.swapaxes(0, 1).copy())
    assert zarr.open_array("out.zarr/0").chunks == (1, 2, 16, 32)
    photo = noise((40, 60, 3))
    imgfilt.write("photo.zarr", photo)
    assert_same(load("photo.zarr"), np.moveaxis(photo, 2, 0).copy())
    assert_same(imgfilt.read("photo.zarr"), photo)


def test_labels_are_marked_as_such_and_never_averaged():
    save("in.zarr", (VOLUME > 60000).astype("u1").repeat(8, 2))
    tool("-f", "label", "--pyramid", "--chunks", "32x32x4", "in.zarr", "-o", "labels.zarr")
    assert "image-label" in zarr.open_group("labels.zarr").attrs["ome"]  # type: ignore[operator]
    assert set(load("labels.zarr", 1).flat) <= set(load("labels.zarr").flat)
    tool("-f", "resize:37%", "labels.zarr", "-o", "small.zarr")
    assert load("small.zarr").dtype == "u4" and set(load("small.zarr").flat) <= set(load("labels.zarr").flat)


@pytest.mark.parametrize("name", ["out.zarr", "out.ome.tif", "out.tif"])
def test_a_pyramid_has_the_means_of_each_level_and_is_kept_unasked(name):
    image = noise((1100, 1300), "f4")
    np.save("in.npy", image)
    tool("-f", "copy", "--pyramid", "in.npy", "-o", name)
    tool("-e", "-v", name, "-o", f"again-{name}")
    for path, first in ((name, image), (f"again-{name}", -image)):
        if name.endswith("zarr"):
            levels = [load(path, level) for level in range(len(ome_of(path)["multiscales"][0]["datasets"]))]
            assert transforms(path, 1) == {"scale": [2, 2], "translation": [0.5, 0.5]}
        else:
            with tifffile.TiffFile(path) as file:
                levels = [level.asarray() for level in file.series[0].levels]
                assert file.is_ome == ("ome" in name) and file.pages.first.is_tiled
        assert [level.shape for level in levels[:3]] == [(1100, 1300), (550, 650), (275, 325)]
        assert_same(levels[0], first)
        assert np.allclose(levels[1], first.reshape(550, 2, 650, 2).mean((1, 3)), atol=1e-6)


def test_a_damaged_chunk_is_named_and_a_crop_does_not_read_it():
    save("in.zarr", VOLUME, chunks=(4, 32, 25))
    tool("-f", "copy", "in.zarr", "-o", "out.zarr")
    before = files_of("out.zarr")
    for key in ("0/0/0", "1/1/0", "1/2/3"):
        chunk = Path("in.zarr/0/c", key)
        chunk.write_bytes(chunk.read_bytes()[:-9])
    assert "chunk c/0/0/0 is damaged" in refusal("-f", "invert", "in.zarr", "-o", "out.zarr")
    assert files_of("out.zarr") == before and sorted(os.listdir()) == ["in.zarr", "out.zarr"]
    tool("-f", "crop:20x20+52+33", "in.zarr", "-o", "out.zarr")
    assert_same(load("out.zarr"), VOLUME[:, 33:53, 52:72].copy())
    assert len(files_of("out.zarr")) == 5


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("0/zarr.json", '"zstd"', '"zfp"', "zfp"),
        ("0/zarr.json", '"uint16"', '"complex64"', "complex64"),
        ("0/zarr.json", "90", "-90", "shape"),
        ("0/zarr.json", "{", "", "JSON"),
        ("zarr.json", '"path": "0"', '"path": "../other.zarr/0"', "out of the store"),
        ("zarr.json", '"path": "0"', '"path": 0', "metadata"),
        ("zarr.json", '"0.5"', '"0.6"', "0.6"),
    ],
)
def test_what_cannot_be_read_is_named(file, old, new, message):
    save("in.zarr", VOLUME)
    save("other.zarr", VOLUME)
    path = Path("in.zarr", file)
    path.write_text(path.read_text().replace(old, new, 1))
    assert message in refusal("max", "in.zarr")


def test_a_link_out_of_the_store_is_refused():
    save("in.zarr", VOLUME, chunks=VOLUME.shape)
    os.rename("in.zarr/0/c/0/0/0", "elsewhere")
    os.symlink(os.path.abspath("elsewhere"), "in.zarr/0/c/0/0/0")
    assert "out of the store" in refusal("max", "in.zarr")


def test_only_a_store_is_replaced_and_never_an_input():
    save("in.zarr", VOLUME)
    before = files_of("in.zarr")
    Path("notes.zarr").mkdir()
    Path("notes.zarr/thesis.txt").write_text("mine")
    assert "no Zarr store" in refusal("-f", "copy", "in.zarr", "-o", "notes.zarr")
    assert files_of("notes.zarr") == {"thesis.txt": b"mine"}
    for source, target in (("in.zarr", "in.zarr/"), ("in.zarr/0", "in.zarr")):
        refusal("-f", "invert", source, "-o", target)
    assert files_of("in.zarr") == before


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("other", ["labels/cells", "raw", "1", "notes.txt"])
def test_a_store_that_holds_more_than_its_image_is_not_replaced(version, other):
    np.save("in.npy", VOLUME[0])
    save("out.zarr", VOLUME, version=version)
    if "." in other:
        Path("out.zarr", other).write_text("mine")
    else:
        zarr.open_group("out.zarr").create_array(other, data=VOLUME)
    before = files_of("out.zarr")
    assert other.split("/")[0] in refusal("-f", "copy", "in.npy", "-o", "out.zarr")
    assert files_of("out.zarr") == before
    zarr.create_array("out.zarr", data=VOLUME, chunks=(4, 32, 32), zarr_format=version, overwrite=True)
    tool("-f", "copy", "in.npy", "-o", "out.zarr")
    assert_same(load("out.zarr"), VOLUME[0])


@pytest.mark.parametrize("changed", ["in.zarr", "dark.zarr"])
@pytest.mark.parametrize("value", [0, 5])  # chunks of zeros are deleted
def test_changed_chunks_are_seen(changed, value):
    for path in ("in.zarr", "dark.zarr"):
        save(path, np.ones_like(VOLUME), version=2, chunks=(4, 32, 32))
    command = ["--with", "dark=dark.zarr", "-e", "v + dark", "in.zarr", "-o"]
    tool(*command, "out.zarr", "--resume")
    assert "1 skipped" in run(*command, "out.zarr", "--resume").stderr
    tool(*command, "parts.zarr", "--shard", "1/2")
    time.sleep(0.02)  # a tick of the file system's clock
    zarr.open_array(f"{changed}/0", mode="r+")[:] = value
    tool(*command, "out.zarr", "--resume")
    assert (load("out.zarr") == value + 1).all()
    assert "has changed" in refusal(*command, "parts.zarr", "--shard", "2/2")


@pytest.mark.parametrize(
    ("version", "fill", "attributes"),
    [
        (2, -9999, {"_ARRAY_DIMENSIONS": ["y", "x"]}),
        (2, -9999, {"_CRS": {}}),
        (3, 0, {"_FillValue": -9999}),
        (3, 0, {"_FillValue": base64.b64encode(struct.pack("<d", -9999)).decode()}),
    ],
)
def test_nodata_as_gdal_and_xarray_state_it(version, fill, attributes):
    heights = np.zeros((40, 50), "f4")
    heights[4, 4] = -9999
    zarr.create_array("in.zarr", data=heights, zarr_format=version, fill_value=fill, attributes=attributes)
    tool("-q", "-f", "gaussian:1", "--chunks", "16x16", "in.zarr", "-o", "out.zarr")
    assert_same(load("out.zarr"), heights)
    assert zarr.open_array("out.zarr/0").fill_value == -9999
    tool("-q", "-f", "fill-voids", "out.zarr", "-o", "filled.npy")
    assert not np.load("filled.npy").any()
    if "_CRS" in attributes:
        assert "size of its cells" in refusal("-f", "slope", "in.zarr", "-o", "slope.tif")


def test_a_result_that_has_lost_chunks_is_made_again():
    save("in.zarr", VOLUME, chunks=(4, 32, 32))
    tool("-f", "copy", "in.zarr", "-o", "out.zarr", "--resume")
    time.sleep(0.02)
    Path("out.zarr/0/c/1/1/1").unlink()
    tool("-f", "copy", "in.zarr", "-o", "out.zarr", "--resume")
    assert_same(load("out.zarr"), VOLUME)


def test_nan_in_a_map_stays_a_void():
    heights = np.ones((20, 20), "f4")
    heights[9, 9] = np.nan
    tifffile.imwrite(
        "map.tif", heights, extratags=[(33550, "d", 3, (10, 10, 0), True), (33922, "d", 6, (0,) * 6, True)]
    )
    tool("-q", "-f", "copy", "map.tif", "-o", "map.zarr")
    tool("-f", "gaussian:1", "map.zarr", "-o", "out.npy")
    assert np.isnan(np.load("out.npy")).sum() == 1


@pytest.mark.parametrize("output", ["out.zarr", "out.fits"])
def test_a_nodata_value_that_no_sample_can_have_marks_none(output):
    tifffile.imwrite("in.tif", np.full((4, 4), 255, "u1"), extratags=[(42113, "s", 0, "-9999", True)])
    tool("-q", "-f", "copy", "in.tif", "-o", output)
    assert tool("max", output).split()[1] == "255"


def test_channel_colours_come_and_go():
    colours = [0x0000FFFF, 0x00FF00FF]
    metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"], "Color": colours}}
    tifffile.imwrite("in.ome.tif", VOLUME[:2], metadata=metadata)
    tool("-f", "median", "in.ome.tif", "-o", "out.zarr")
    assert [one["color"] for one in ome_of("out.zarr")["omero"]["channels"]] == ["0000FF", "00FF00"]
    tool("-q", "-f", "copy", "out.zarr", "-o", "back.ome.tif")
    with tifffile.TiffFile("back.ome.tif") as file:
        assert all(f'Color="{colour}"' in str(file.ome_metadata) for colour in colours)


def test_labels_keep_their_colours_and_a_lost_origin_is_named():
    colours = [{"label-value": 1, "rgba": [255, 0, 0, 255]}]
    save("in.zarr", VOLUME, more={"image-label": {"colors": colours}})
    tool("--strict", "-f", "crop:20x20+5+5", "in.zarr", "-o", "part.zarr")
    assert ome_of("part.zarr")["image-label"]["colors"] == colours
    tool("-f", "label", "in.zarr", "-o", "new.zarr")
    assert "colors" not in ome_of("new.zarr")["image-label"]
    assert "origin" in refusal("--strict", "-f", "mirror", "part.zarr", "-o", "turned.zarr")


@pytest.mark.parametrize("inputs", [["plate.zarr/*/*/0"], ["plate.zarr/A/1/0", "plate.zarr/A/2/0/"]])
def test_the_images_of_a_plate_are_a_batch(inputs):
    for well in ("A/1", "A/2"):
        zarr.open_group("plate.zarr").create_group(well)
        save(f"plate.zarr/{well}/0", VOLUME)
    tool("-q", "-f", "invert", *inputs, "-o", "out/")
    assert_same(load("out/A/2/0.zarr"), 65535 - VOLUME)


def test_a_plain_file_of_tifffile_loses_nothing():
    tifffile.imwrite("in.tif", VOLUME[0])
    tool("--strict", "-f", "copy", "in.tif", "-o", "out.zarr")
    assert_same(load("out.zarr"), VOLUME[0])


def test_a_folder_of_stores_is_a_batch():
    for name in "ab":
        save(f"in/{name}.zarr", VOLUME)
    tool("-q", "-f", "invert", "in/", "-o", "out/", "--resume")
    assert_same(load("out/b.zarr"), 65535 - VOLUME)
    assert "2 skipped" in run("-f", "invert", "in/", "-o", "out/", "--resume").stderr


def test_dicom_and_nifti_are_refused_by_name():
    Path("scan.dcm").write_bytes(bytes(128) + b"DICM" + bytes(400))
    Path("scan.nii").write_bytes((348).to_bytes(4, "little") + bytes(340) + b"n+1\0" + bytes(400))
    Path("stale.dcm").write_bytes(b"II*\0T\x18\x08".ljust(128, b"\0") + b"DICM" + bytes(400))
    assert "DICOM" in refusal("info", "stale.dcm")
    assert "DICOM" in refusal("info", "scan.dcm") and "NIfTI" in refusal("info", "scan.nii")
