"""Runs, their text and filled polygons against bitmaps and pycocotools, with no tolerance."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as coco_mask

from boxscore.core.arrays import objects
from boxscore.core.shapes import filling
from boxscore.core.shapes.masks import CompressedMasks
from boxscore.core.shapes.polygons import Polygons


def as_text(rle):
    return {"size": list(rle["size"]), "counts": rle["counts"].decode()}


def rle_of(bitmap):
    return as_text(coco_mask.encode(np.asfortranarray(bitmap, np.uint8)))


@given(st.integers(0, 10**6), st.sampled_from([(1, 1), (1, 9), (7, 1), (6, 5), (300, 200)]))
def test_runs_measure_as_bitmaps_do(seed, size):
    random = np.random.default_rng(seed)
    shares = random.choice([0, 0.0002, 0.1, 0.5, 0.9998, 1], 6)
    bitmaps = random.random((6, *size)) < shares[:, None, None]
    rles = list(map(rle_of, bitmaps))
    runs, is_broken = CompressedMasks.of_rles(rles).runs()
    assert not is_broken.any()
    assert runs.areas.tolist() == bitmaps.sum(axis=(1, 2)).tolist()
    for extent, bitmap in zip(runs.extents.tolist(), bitmaps, strict=True):
        y, x = np.nonzero(bitmap)
        assert extent == ([x.min(), y.min(), x.max() + 1, y.max() + 1] if len(x) else [0] * 4)
    a, b = np.divmod(np.arange(36), 6)
    assert runs.shared_pixels(a, runs, b).tolist() == (bitmaps[a] & bitmaps[b]).sum((1, 2)).tolist()
    assert CompressedMasks.of_runs(runs).rles() == rles


def test_the_longest_runs_survive_their_text():
    size, lengths = [46340, 46340], [5, 46340**2 - 20, 1, 2, 3, 9]
    rle = as_text(coco_mask.frPyObjects({"size": size, "counts": lengths}, *size))
    runs, _ = CompressedMasks.of_rles([rle]).runs()
    assert runs.areas.tolist() == [sum(lengths[1::2])]
    assert CompressedMasks.of_runs(runs).rles() == [rle]


@pytest.mark.parametrize("text", ["", "b", "0hb", "0:", "0\x7f0", "0é", "PPPPPPPP0", "0O=", "0/"])
def test_a_broken_mask_spoils_no_other(text):
    good = rle_of(np.tri(3, 4))
    masks = CompressedMasks.of_rles([good, {"size": [3, 4], "counts": text}, None, good])
    assert np.isnan(masks.measures[1:3]).all()
    assert masks.measures[[0, 3]].tolist() == [[0, 0, 3, 3, 6]] * 2


@given(st.integers(0, 10**6), st.sampled_from([0.1, 0.2, 0.5, 1, 1e-3]))
def test_polygons_fill_the_pixels_that_pycocotools_fills(seed, grid):
    """Coarse grids put many crossings just on a tie."""
    random = np.random.default_rng(seed)
    sizes = random.integers(1, 60, (40, 2))
    polygons = [
        [
            (np.round(random.uniform(-15, 75, 2 * random.integers(3, 9)) / grid) * grid).tolist()
            for _ in range(random.choice([1, 1, 2, 4]))
        ]
        for _ in sizes
    ]
    expected = [
        as_text(coco_mask.merge(coco_mask.frPyObjects(parts, height, width)))
        for parts, (width, height) in zip(polygons, sizes.tolist(), strict=True)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(filling, "_FLIPS_AT_ONCE", 2000)
        assert Polygons(objects(polygons)).rles(sizes.astype(float)) == expected


def test_what_cannot_be_filled_has_no_area_and_spoils_no_other():
    square, zigzag = [[0, 0, 4, 0, 4, 4, 0, 4]], [[0, 0, 9e5, 1] * 10]
    polygons = Polygons(objects([square, None, [[0, 0, 1e9, 0, 5, 5]], zigzag, square, square]))
    sizes = np.array([[9, 9]] * 4 + [[np.nan] * 2, [9, 9]])
    np.testing.assert_array_equal(polygons.area(None, sizes), [16, *[np.nan] * 4, 16])
