"""Wrong readings of masks, keypoints and rotated boxes are named, and poor models are scored."""

import numpy as np
import pytest

import boxscore
from boxscore.core.shapes.masks import bitmap_of, rle_of
from boxscore.core.shapes.rotated import RotatedBoxes
from tests.support.scenes import realistic
from tests.support.shapes import with_keypoints, with_masks

pytestmark = pytest.mark.filterwarnings("ignore:__array__")
SIZE = np.array([320, 200])


def scene(size=SIZE, noise=0.02):
    return realistic(images=12, classes=2, noise=noise, size=tuple(size.tolist()))


def refusal(truth, found, iou_type, **options):
    assert boxscore.evaluate(truth, found, as_is=True).metrics["AP"] >= 0
    with pytest.raises(boxscore.InputError) as error:
        boxscore.evaluate(truth, found, iou_type=iou_type, **options)
    return str(error.value)


def along_rows(bitmap):
    return rle_of(bitmap.T) | {"size": list(bitmap.shape)}


@pytest.mark.parametrize("has_boxes", [True, False])
@pytest.mark.parametrize(
    ("size", "encode", "words"),
    [
        (np.array([240, 240]), lambda bitmap: rle_of(bitmap.T), "transposed"),
        (SIZE, lambda bitmap: rle_of(bitmap.T), "transposed"),
        (SIZE, along_rows, "along the rows"),
    ],
)
def test_masks(size, encode, words, has_boxes):
    truth, found = with_masks(scene(size), has_boxes=has_boxes)
    for record in found:
        record["segmentation"] = encode(bitmap_of(record["segmentation"]))
    assert words in refusal(truth, found, "segm")


def moved_points(records, move):
    for record in records:
        points = np.reshape(record["keypoints"], (-1, 3))
        points[:, :2] = move(points[:, :2], *np.reshape(record["bbox"], (2, 2)))
        record["keypoints"] = points.ravel().tolist()


@pytest.mark.parametrize(
    ("move", "words"),
    [
        (lambda points, *_: points[:, ::-1].copy(), "x and y were swapped"),
        (lambda points, *_: points / SIZE, "fractions of the image"),
        (lambda points, *_: points / SIZE * 100, "percentages"),
        (lambda points, corner, size: (points - corner) / size, "fractions of their boxes"),
        (lambda points, corner, _: points - corner, "from their boxes' corners"),
        (lambda points, *_: points * 2 + [0, 120], "letterboxed to 640x640"),
    ],
)
def test_keypoints(move, words):
    truth, found = with_keypoints(scene())
    moved_points(found, move)
    assert words in refusal(truth, found, "keypoints")
    assert boxscore.evaluate(truth, found).metrics["AP50"] > 0.5


def test_keypoints_of_the_truth():
    truth, found = with_keypoints(scene())
    moved_points(truth["annotations"], lambda points, *_: points / SIZE)
    assert "of the dict look like fractions of the image" in refusal(truth, found, "keypoints")


def bars(largest_angle, written, count=60):
    """Thin boxes, whose detections are right but for how their angle is `written`."""
    random = np.random.default_rng(0)
    truth, found = realistic(images=count, classes=1, truths=1)[0], []
    for record in truth["annotations"]:
        obb = [*record.pop("bbox")[:2], 90, 9, random.uniform(-largest_angle, largest_angle)]
        record["obb"] = obb
        detected = [*(obb[:4] + random.normal(0, 0.3, 4)), written(obb[4], random)]
        found.append(record | {"obb": detected, "score": random.random()})
    return truth, found


@pytest.mark.parametrize(
    ("largest_angle", "written", "words"),
    [
        (1.5, lambda angle, _: -angle, "turn the other way"),
        (0.06, lambda angle, _: -angle, "turn the other way"),
        (1.5, lambda angle, _: angle + np.pi / 2, "width and height"),
        (1.5, lambda angle, _: np.radians(angle), "radians that were read as degrees"),
        (0.05, lambda angle, _: np.degrees(angle), "degrees that were read as radians"),
    ],
)
def test_angles(largest_angle, written, words):
    assert words in refusal(*bars(largest_angle, written), None)


@pytest.mark.parametrize("order", [[0, 1, 3, 2], [0, 2, 1, 3]])
def test_corners_that_do_not_go_round_the_box(order):
    truth, found = bars(1.5, lambda angle, _: angle)
    for record in found:
        [corners] = RotatedBoxes.of_obb(np.array([record.pop("obb")])).rows
        record["poly"] = corners[order].ravel().tolist()
    assert "an order that crosses the box" in refusal(truth, found, None)


def test_the_option_that_is_named_mends_an_angles_sense():
    truth, found = bars(1.5, lambda angle, _: -angle)
    assert "dt_angle=" in refusal(truth, found, None)
    assert boxscore.evaluate(truth, found, dt_angle="radians-anticlockwise").metrics["AP50"] == 1


@pytest.mark.parametrize(
    ("largest_angle", "guess"),
    [
        (0.01, lambda _, random: random.normal(0, 0.5)),
        (1.5, lambda _, random: random.uniform(-1.5, 1.5)),
        (1.5, lambda *_: 0),
    ],
)
def test_a_model_that_only_guesses_angles_is_scored(largest_angle, guess):
    assert boxscore.evaluate(*bars(largest_angle, guess)).metrics["AP"] < 0.2


@pytest.mark.parametrize(
    ("iou_type", "shaped"), [("segm", with_masks), ("keypoints", with_keypoints)]
)
def test_a_poor_model_is_scored(iou_type, shaped):
    result = boxscore.evaluate(*shaped(scene(noise=0.25)), iou_type=iou_type)
    assert result.metrics["AP"] < 0.1
    assert not any("as it stands" in note for note in result.notes)


def test_a_few_detections_give_only_a_note():
    truth, found = bars(1.5, lambda angle, _: angle + np.pi / 2, count=2)
    assert any("width and height" in note for note in boxscore.evaluate(truth, found).notes)
