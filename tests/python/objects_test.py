"""Objects in arrays, against scikit-image."""

import imgfilt
import numpy as np
import pytest
from scipy import ndimage
from skimage import measure, morphology, segmentation
from support import assert_same, noise


def blobs(shape):
    return ndimage.gaussian_filter(noise(shape, "f4"), 2) > 0.51


@pytest.mark.parametrize("shape", [(90, 130), (12, 30, 40)])
def test_labels_and_their_table(shape):
    mask, image = blobs(shape), noise(shape, "u2")
    labels = imgfilt.label(mask, axes="ZYX"[-len(shape) :])
    assert_same(labels, measure.label(mask).astype("u4"))
    theirs = measure.regionprops_table(labels, image, ["label", "area", "centroid", "intensity_mean"])
    for objects in (labels, mask):
        ours = imgfilt.measure(objects, image)
        assert ours["area"].dtype == "i8"
        pairs = {"label": "label", "area": "area", "x": f"centroid-{len(shape) - 1}", "mean": "intensity_mean"}
        assert all(np.allclose(ours[name], theirs[other]) for name, other in pairs.items())


def test_an_image_of_another_shape_is_refused():
    with pytest.raises(ValueError, match="shape"):
        imgfilt.measure(blobs((9, 9)), noise((9, 8)))


def test_a_mask_stays_a_mask():
    mask = blobs((90, 130))
    assert_same(imgfilt.sieve(mask, 30), morphology.remove_small_objects(mask, max_size=29, connectivity=2))
    assert_same(imgfilt.fill_holes(mask), ndimage.binary_fill_holes(mask))


def test_touching_disks_are_split_as_by_flooding():
    y, x = np.ogrid[:200, :300]
    centres = [(40 + 38 * row + column % 2 * 5, 40 + 35 * column) for row in range(4) for column in range(7)]
    mask = np.any([np.hypot(y - cy, x - cx) < 20 for cy, cx in centres], 0)
    distance = ndimage.distance_transform_edt(mask)
    markers = measure.label(morphology.h_maxima(distance, 1))
    theirs = segmentation.watershed(-distance, markers, mask=mask, connectivity=2)
    ours = imgfilt.watershed(mask)
    assert ours.max() == theirs.max() == len(centres)
    renumbered = np.zeros(len(centres) + 1, int)
    renumbered[[ours[centre] for centre in centres]] = [theirs[centre] for centre in centres]
    assert (renumbered[ours] != theirs).sum() < mask.sum() / 100
