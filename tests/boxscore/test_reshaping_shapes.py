"""Rescaling, merging, splitting and `--like` take every shape along with its object."""

import numpy as np
import pytest

import boxscore
from tests.support.files import load, make, picture
from tests.support.one_image import SIZE, block, coco


def shapes(x, scale=1):
    """An object of each kind at `x`, on an image `scale` times the usual size."""

    def scaled(*numbers):
        return [number * scale for number in numbers]

    return {
        "masks": {"segmentation": block(*scaled(x, 10, 20, 20), size=SIZE * scale)},
        "polygons": {"segmentation": [scaled(x, 10, x + 20, 10, x + 20, 30)]},
        "rotated": {"obb": [*scaled(x + 10, 20, 16, 6), 0.5]},
        "keypoints": {"bbox": scaled(x, 10, 20, 20), "keypoints": [*scaled(x + 2, 12), 2, 0, 0, 0]},
    }


KINDS = list(shapes(0))
pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.parametrize("kind", KINDS)]


def assert_has(record, shape):
    for key, wanted in shape.items():
        if isinstance(wanted, dict):
            assert record[key] == wanted
        else:
            np.testing.assert_allclose(record[key], wanted, atol=1e-6)


def test_rescaling(kind):
    make({"in.json": coco(shapes(10)[kind]), "pictures/1.jpg": picture(2 * SIZE, 2 * SIZE)})
    boxscore.convert("in.json", "out.json", images="pictures", size_conflict="rescale")
    [record] = load("out.json")["annotations"]
    assert_has(record, shapes(10, scale=2)[kind])
    assert record["area"] == pytest.approx(
        boxscore.read(coco(shapes(10, scale=2)[kind])).boxes.area[0]
    )


def test_merging_with_every_other_kind_and_splitting(kind):
    wanted = {"a.jpg": shapes(60)[kind]} | {f"{k}.jpg": shapes(10)[k] for k in KINDS if k != kind}
    make({f"{name}.json": coco(shape, name=name) for name, shape in wanted.items()})
    boxscore.convert([f"{name}.json" for name in reversed(wanted)], "out", val_fraction=0.5)
    for split in map(load, ("out/train.json", "out/val.json")):
        names = {image["id"]: image["file_name"] for image in split["images"]}
        for record in split["annotations"]:
            assert_has(record, wanted.pop(names[record["image_id"]]))
    assert wanted == {}


def test_like_brings_fractions_to_the_truths_pixels(kind):
    to = {"rotated": "yolo-obb", "keypoints": "yolo-pose"}.get(kind, "yolo-seg")
    truth = coco(shapes(10)[kind], name="yard.jpg")
    truth["images"][0]["id"] = truth["annotations"][0]["image_id"] = 7
    found = coco(shapes(10)[kind] | {"score": 0.5}, name="yard.jpg")
    make({"gt.json": truth, "dt.json": found})
    boxscore.convert("dt.json", "yolo", to)
    boxscore.convert("yolo", "out.json", like="gt.json")
    [record] = load("out.json")
    assert (record["image_id"], record["score"]) == (7, 0.5)
    assert_has(record, shapes(10)[kind])
