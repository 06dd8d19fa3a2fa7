"""`Evaluator` with masks, keypoints and rotated boxes gives `evaluate`'s arrays."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boxscore
from boxscore.core.shapes.masks import bitmap_of, rle_of
from boxscore.evaluator.streaming.bitmaps import masks_of_bitmaps
from tests.support.scenes import index_of, realistic
from tests.support.shapes import with_keypoints, with_masks, with_rotated_boxes

KEYS = {"segm": "masks", "boundary": "masks", "keypoints": "keypoints", "rotated": "rotated_boxes"}


def scene_of(iou_type):
    scene = realistic(images=10, classes=2, size=(200, 170))
    if iou_type == "rotated":
        return with_rotated_boxes(scene)
    if iou_type == "keypoints":
        truth, found = with_keypoints(scene, has_boxes=False)
        for annotation in truth["annotations"]:
            del annotation["num_keypoints"]
        return truth, found
    return with_masks(scene, has_boxes=False)


def dicts_of(scene, iou_type):
    """Predictions without boxes, and targets, one dict an image."""
    (truth, found), index = scene, index_of(scene[0])
    shape = {
        "masks": lambda record: index.annToMask(record).astype(bool),
        "keypoints": lambda record: np.reshape(record["keypoints"], (-1, 3)),
        "rotated_boxes": lambda record: record["obb"],
    }[KEYS[iou_type]]

    def side(records, **keys):
        for image in truth["images"]:
            own = [record for record in records if record["image_id"] == image["id"]]
            columns = {key: [record[name] for record in own] for key, name in keys.items()}
            yield columns | {"image_id": image["id"], KEYS[iou_type]: np.array([*map(shape, own)])}

    return (
        list(side(found, labels="category_id", scores="score")),
        list(side(truth["annotations"], labels="category_id", area="area", boxes="bbox")),
    )


@pytest.mark.parametrize("has_truth", [False, True])
@pytest.mark.parametrize("iou_type", KEYS)
def test_shards_with_repeats_give_evaluates_arrays(iou_type, has_truth):
    scene = scene_of(iou_type)
    predictions, targets = dicts_of(scene, iou_type)
    options = {"truth": scene[0]} if has_truth else {"box_format": "xywh"}
    shards = [boxscore.Evaluator(iou_type=iou_type, **options) for _ in range(2)]
    for shard, images in ((0, slice(5, 10)), (1, slice(0, 3)), (1, slice(3, 7))):
        shards[shard].update(predictions[images], None if has_truth else targets[images])
    result = shards[0].merge(pickle.loads(pickle.dumps(shards[1]))).compute()
    expected = boxscore.evaluate(*scene, iou_type=iou_type)
    assert 0 < result.metrics["AP"] < 1
    np.testing.assert_array_equal(result.precision, expected.precision)


@given(st.integers(0, 10**6), st.sampled_from([(1, 1), (1, 6), (5, 1), (7, 9)]))
def test_bitmaps_survive_encoding(seed, size):
    shares = np.array([0, 0.05, 0.5, 0.95, 1])[:, None, None]
    bitmaps = np.random.default_rng(seed).random((5, *size)) < shares
    np.testing.assert_array_equal(
        list(map(bitmap_of, masks_of_bitmaps(bitmaps, "targets").rles())), bitmaps
    )


SQUARE = np.pad(np.ones((1, 40, 40), bool), ((0, 0), (10, 430), (20, 580)))
POSE = np.column_stack([np.arange(17) * 5, np.arange(17) * 6, np.ones(17)])[None]
SHAPES = {"segm": SQUARE, "keypoints": POSE, "rotated": np.array([[50, 50, 80, 8, 0.7]])}


def evaluator_of(iou_type, predicted, **more):
    """With one target, and an image that has nothing."""
    evaluator, key = boxscore.Evaluator(iou_type=iou_type), KEYS[iou_type]
    nothing = {key: [], "scores": [], "labels": []}
    prediction = {key: predicted, "scores": [0.9], "labels": [1], **more}
    evaluator.update([prediction, nothing], [{key: SHAPES[iou_type], "labels": [1]}, nothing])
    return evaluator


@pytest.mark.parametrize(
    ("iou_type", "shapes"),
    [
        ("segm", SQUARE[:, None].astype(np.float32)),
        ("segm", SQUARE * np.uint8(255)),
        ("segm", [rle_of(SQUARE[0])]),
        ("keypoints", POSE[:, :, :2]),
        ("rotated", [[22, 21.2, 83.2, 72.7, 78, 78.8, 16.8, 27.3]]),
    ],
)
def test_other_forms_of_each_shape(iou_type, shapes):
    evaluator = evaluator_of(iou_type, shapes)
    assert evaluator.compute().metrics["AP75"] == pytest.approx(1)
    assert len(pickle.dumps(evaluator)) < SQUARE.size / 20


def test_tensors():
    masks = pytest.importorskip("torch").from_numpy(SQUARE)
    assert evaluator_of("segm", masks).compute().metrics["AP"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("iou_type", "shapes", "score"),
    [
        ("segm", SQUARE, np.nan),
        ("segm", SQUARE * np.nan, 0.9),
        ("keypoints", POSE * np.nan, 0.9),
        ("rotated", [[50, 50, np.inf, 8, 0.7]], 0.9),
    ],
)
def test_what_a_diverged_model_predicts_is_a_false_positive(iou_type, shapes, score):
    result = evaluator_of(iou_type, shapes, scores=[score]).compute()
    assert (result.metrics["AP"], result.per_class["1"]["detections"]) == (0, 1)


@pytest.mark.parametrize(
    ("iou_type", "shapes", "more", "message"),
    [
        ("segm", SQUARE * 0.7, {}, "masks > 0.5"),
        ("segm", None, {}, r"\[0, 0\] masks but \[1, 0\] scores"),
        ("keypoints", POSE / 100, {}, "Give them in pixels"),
        ("keypoints", POSE / 100, {"boxes": [[0, 0, 80, 96]]}, "Give them in pixels"),
        ("rotated", [[0.5, 0.5, 0.8, 0.08, 0.7]], {}, "Give them in pixels"),
        ("segm", SQUARE[0], {}, "N x H x W"),
        ("segm", SQUARE[:, ::2, ::2], {}, r"size \[240, 320\]"),
        ("segm", [{"size": [480, 640], "counts": [5]}], {}, "do not fit"),
        ("keypoints", POSE.reshape(1, -1), {}, "N x K x 3"),
        ("keypoints", POSE[:, :5], {}, "has 5 keypoints"),
        ("rotated", [[1, 2, 3, 4]], {}, "N x 5"),
        ("rotated", [[1, 2, 3, 4, 0]] * 2, {"boxes": [[0, 0, 4, 4]]}, r"but \[2, 0\] rotated"),
    ],
)
def test_mistakes_raise_in_the_first_update(iou_type, shapes, more, message):
    with pytest.raises(boxscore.InputError, match=message):
        evaluator_of(iou_type, shapes, **more)


def test_the_shapes_must_be_the_ones_asked_for():
    record = {"boxes": [[0, 0, 4, 4]], "scores": [1], "labels": [1], "rotated_boxes": [[2] * 5]}
    with pytest.raises(boxscore.InputError, match='iou_type="rotated"'):
        boxscore.Evaluator().update([record], [record])
    with pytest.raises(boxscore.InputError, match="with 'masks'"):
        boxscore.Evaluator(iou_type="segm").update([record], [record])
    masked = {"masks": SQUARE, "scores": [1], "labels": [1]}
    with pytest.raises(boxscore.InputError, match='iou_type="segm"'):
        boxscore.Evaluator().update([masked], [masked])


def test_keypoints_in_fractions_on_both_sides_are_refused():
    """With an area in pixels, any two poses would match."""
    record = {"keypoints": POSE / 100, "scores": [1], "labels": [1], "area": [4000]}
    with pytest.raises(boxscore.InputError, match="targets' keypoints look like fractions"):
        boxscore.Evaluator(iou_type="keypoints").update([record], [record])
    boxscore.Evaluator(iou_type="keypoints", as_is=True).update([record], [record])


def test_the_keypoints_of_an_untrained_model_are_no_fractions():
    noise = np.random.default_rng(0).normal(0, 0.3, POSE.shape)
    evaluator = evaluator_of("keypoints", noise, boxes=[[0, 0, 80, 96]])
    assert evaluator.compute().metrics["AP"] == 0


@pytest.mark.parametrize("option", ["dt_angle", "gt_angle"])
def test_the_unit_of_a_files_angles_is_not_ignored(option):
    with pytest.raises(boxscore.InputError, match="are for files"):
        boxscore.Evaluator(iou_type="rotated", **{option: "degrees"})


@pytest.mark.parametrize("source", ["orig_size", "sizes", "truth"])
@pytest.mark.parametrize("iou_type", ["segm", "keypoints", "rotated"])
def test_boxes_in_fractions_beside_shapes_in_pixels(iou_type, source):
    scene = realistic(images=6, classes=2, size=(200, 170))
    add_shapes = {"segm": with_masks, "keypoints": with_keypoints, "rotated": with_rotated_boxes}
    truth, found = add_shapes[iou_type](scene)
    predictions, targets = dicts_of((truth, found), iou_type)
    for prediction in predictions:
        prediction["boxes"] = [r["bbox"] for r in found if r["image_id"] == prediction["image_id"]]

    def precision(box_format, **options):
        evaluator = boxscore.Evaluator(iou_type=iou_type, box_format=box_format, **options)
        evaluator.update(predictions, None if "truth" in options else targets)
        return evaluator.compute().precision

    options = {"sizes": {"sizes": (200, 170)}, "truth": {"truth": truth}}.get(source, {})
    expected = precision("xywh", **options)
    for record in predictions + targets:
        x, y, w, h = (np.reshape(record["boxes"], (-1, 4)) / [200, 170, 200, 170]).T
        record["boxes"] = np.column_stack([y, x, y + h, x + w])
    if source == "orig_size" and iou_type != "segm":  # masks show their size
        with pytest.raises(boxscore.InputError, match="Add an orig_size"):
            precision("yxyxn")
        targets = [target | {"orig_size": [170, 200]} for target in targets]
    assert expected.max() > 0
    np.testing.assert_array_equal(precision("yxyxn", **options), expected)


def test_degrees_are_refused_but_not_the_angles_of_a_model_that_diverged():
    def record(*angles):
        boxes, ones = [[50, 50, 80, 8, angle] for angle in angles], [1] * len(angles)
        return {"rotated_boxes": boxes, "scores": ones, "labels": ones}

    for sides in ((record(0.7), record(40)), (record(40, -75, 3, 12), record(0.7))):
        with pytest.raises(boxscore.InputError, match="too large for radians"):
            boxscore.Evaluator(iou_type="rotated").update(*([side] for side in sides))
    boxscore.Evaluator(iou_type="rotated").update([record(40, -750, 3, 12)], [record(0.7)])


def test_a_targets_shape_must_be_finite():
    target = {"rotated_boxes": [[5, 5, np.nan, 2, 0]], "labels": [1]}
    with pytest.raises(boxscore.InputError, match="must be finite"):
        boxscore.Evaluator(iou_type="rotated").update([target | {"scores": [1]}], [target])
