"""Each shape is drawn where it lies."""

import numpy as np
import pytest
from PIL import Image

import boxscore
from boxscore.core.shapes.masks import rle_of
from boxscore.render.drawing import thumbnail
from boxscore.render.overlay import draw_objects

RED, WHITE, BLACK = (255, 0, 0), (255, 255, 255), (0, 0, 0)
TINTED = (90, 0, 0)


def drawn(shape, skeleton=None):
    """The colour at each place of a 100x80 image, whose picture is twice as large."""
    category = {"id": 1, "name": "a", "keypoints": list("abcd"), "skeleton": skeleton}
    record = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [20, 20, 60, 50], "area": 1}
    dataset = boxscore.read(
        {
            "images": [{"id": 1, "file_name": "a.jpg", "width": 100, "height": 80}],
            "categories": [category],
            "annotations": [record | shape],
        }
    )
    picture = Image.new("RGB", (200, 160))
    draw_objects(picture, dataset, np.arange(1), ["red"])
    return lambda x, y: picture.getpixel((2 * x, 2 * y))


def test_a_mask_is_tinted_but_for_its_hole():
    bitmap = np.zeros((80, 100))
    bitmap[25:65, 25:75], bitmap[40:50, 40:60] = 1, 0
    at = drawn({"segmentation": rle_of(bitmap)})
    assert [at(30, 30), at(50, 45), at(25, 45), at(22, 45)] == [TINTED, BLACK, RED, BLACK]


def test_each_part_of_a_polygon_is_tinted():
    at = drawn({"segmentation": [[20, 20, 40, 20, 20, 70], [80, 20, 80, 70, 60, 70]]})
    assert [at(25, 30), at(50, 45), at(75, 60)] == [TINTED, BLACK, TINTED]


def test_a_rotated_box_stands_in_for_its_extent():
    at = drawn({"poly": [50, 20, 75, 45, 50, 70, 25, 45], "bbox": [25, 20, 50, 50]})
    assert [at(35, 55), at(25, 70), at(50, 45)] == [RED, BLACK, BLACK]


@pytest.mark.parametrize("first", [0, 1])
def test_limbs_join_labelled_keypoints(first):
    points = [30, 30, 2, 70, 30, 2, 70, 60, 1, 30, 60, 0]
    at = drawn({"keypoints": points}, (np.array([[0, 1], [0, 3]]) + first).tolist())
    assert [at(50, 30), at(70, 45), at(30, 45)] == [WHITE, BLACK, BLACK]
    assert [at(30, 30), at(70, 60), at(30, 60)] == [RED, BLACK, BLACK]
    assert WHITE in [at(68.5, 60), at(69, 60)]  # the ring round a hidden point


@pytest.mark.parametrize(
    "shape",
    [
        {"segmentation": {"size": [8, 10], "counts": [0, 80]}},
        {"segmentation": {"size": [80, 100], "counts": [0, 90_000]}},
        {"segmentation": [[], [20, 20]]},
        {"keypoints": [0] * 12},
    ],
)
def test_a_broken_shape_leaves_its_box(shape):
    at = drawn(shape, skeleton=[["a", "b"], [1]])
    assert [at(50, 70), at(50, 45)] == [RED, BLACK]


def test_sixteen_bit_greys_are_stretched(here):
    Image.fromarray(np.array([[1000, 2000, 3000]], np.uint16)).save("a.png")
    assert np.asarray(thumbnail("a.png", 9))[0, :, 0].tolist() == [0, 127, 255]
