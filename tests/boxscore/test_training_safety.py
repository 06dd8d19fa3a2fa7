"""`Evaluator` stops at a wrong set-up, and at nothing that a poor model predicts."""

import re

import numpy as np
import pytest

import boxscore
from tests.boxscore.test_training import fed
from tests.support.batches import batches_of
from tests.support.files import make, refusal
from tests.support.scenes import realistic

TRUTH, FOUND = realistic(images=32)
EXPECTED = boxscore.evaluate(TRUTH, FOUND).metrics["AP"]
NAMES = [f"c{n}" for n in range(1, 6)]
SIZE = np.array([640, 480, 640, 480])


def batches(**changes):
    predictions, targets = batches_of(TRUTH, FOUND, "xyxy")
    return [
        p | {key: change(p[key]) for key, change in changes.items()} for p in predictions
    ], targets


def as_centres(boxes):
    return np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])


def remedy_in(message):
    """The first keyword that the message names, with its value."""
    name, value = re.search(r'(\w+)=("[^"]+"|\d+)', message).groups()
    return {name: value.strip('"') if value.startswith('"') else int(value)}


@pytest.mark.parametrize("has_truth", [True, False])
@pytest.mark.parametrize(
    ("changes", "options"),
    [
        ({"labels": lambda labels: labels - 1}, {}),
        ({"labels": lambda labels: labels - 1}, {"names": dict(enumerate(NAMES, 1))}),
        ({"boxes": lambda boxes: boxes / SIZE}, {"sizes": (640, 480)}),
        ({"boxes": as_centres}, {}),
    ],
)
def test_a_wrong_set_up_raises_in_the_first_update_and_its_remedy_works(
    changes, options, has_truth
):
    predictions, targets = batches(**changes)
    targets, options = (None, options | {"truth": TRUTH}) if has_truth else (targets, options)
    with pytest.raises(boxscore.InputError) as caught:
        boxscore.Evaluator(**options).update(predictions[:8], targets and targets[:8])
    mended = fed(predictions, targets, **options, **remedy_in(str(caught.value)))
    assert mended.compute().metrics["AP"] == pytest.approx(EXPECTED, abs=1e-3)


def test_targets_as_detr_has_them():
    predictions, targets = batches()
    targets = [
        t | {"boxes": as_centres(t["boxes"]) / SIZE, "orig_size": [480, 640]} for t in targets
    ]
    assert "--gt-box" in refusal(fed, predictions, targets)
    result = fed(predictions, targets, gt_box="cxcywhn").compute()
    assert result.metrics["AP"] == pytest.approx(EXPECTED, abs=1e-3)


@pytest.mark.parametrize("iou_type", ["bbox", "rotated"])
@pytest.mark.parametrize(
    ("keys", "options"),
    [
        ({"area": [5000], "orig_size": [1000, 1000]}, {}),
        ({"area": [5000]}, {"sizes": (1000, 1000)}),
        ({"area": [20000], "orig_size": [1000, 1000], "size": [2000, 2000]}, {}),
    ],
)
def test_an_area_in_pixels_beside_boxes_in_fractions(keys, options, iou_type):
    """The box is large, and the area is of medium size."""
    shape = {"rotated_boxes": [[300, 300, 400, 400, 0]]} if iou_type == "rotated" else {}
    prediction = {"boxes": [[100, 100, 500, 500]], "scores": [0.9], "labels": [1], **shape}
    target = {"boxes": [[0.3, 0.3, 0.4, 0.4]], "class_labels": [1], **shape, **keys}
    result = fed([prediction], [target], gt_box="cxcywhn", iou_type=iou_type, **options).compute()
    assert (result.metrics["APm"], result.notes) == (pytest.approx(1), [])


@pytest.mark.parametrize("change", [{"labels": [9]}, {"boxes": [[0, 0, np.nan, 9]]}])
def test_a_bad_target_raises_in_its_own_update(change):
    evaluator = fed(*batches(), size=10, names=dict(enumerate(NAMES, 1)))
    target = {"image_id": 99, "boxes": [[0, 0, 9, 9]], "labels": [1]}
    assert "image 99" in refusal(evaluator.update, [target | {"scores": [1]}], [target | change])


def test_an_unknown_image_raises_in_its_own_update():
    predictions, _ = batches()
    evaluator = fed(predictions, None, size=10, truth=TRUTH)
    assert "99" in refusal(evaluator.update, [predictions[0] | {"image_id": 99}])


def poor_models(random):
    yield {"labels": np.zeros_like}
    yield {"labels": lambda labels: random.integers(-1, 9, len(labels))}
    yield {"labels": lambda labels: np.full_like(labels, 77)}
    yield {"boxes": np.zeros_like}
    yield {"boxes": lambda boxes: boxes * 0 + [0, 0, 1, 1]}
    yield {"labels": lambda labels: labels * np.nan}
    yield {"boxes": lambda boxes: random.random(boxes.shape) * 1e-3}
    yield {"boxes": lambda boxes: random.normal(200, 300, boxes.shape)}
    yield {"boxes": lambda boxes: np.where(random.random(boxes.shape) < 0.2, np.inf, boxes)}
    yield {"boxes": lambda boxes: boxes * 1e30}
    yield {"boxes": lambda boxes: boxes * np.nan, "scores": lambda scores: scores * np.nan}
    yield dict.fromkeys(["boxes", "labels", "scores"], lambda values: values[:0])


@pytest.mark.parametrize("has_truth", [True, False])
@pytest.mark.parametrize("names", [None, ["background", *NAMES]])
@pytest.mark.parametrize("seed", range(3))
def test_nothing_that_a_poor_model_predicts_raises(seed, names, has_truth):
    for changes in poor_models(np.random.default_rng(seed)):
        predictions, targets = batches(**changes)
        options = {"names": names} | ({"truth": TRUTH} if has_truth else {})
        assert (
            fed(predictions, None if has_truth else targets, **options).compute().metrics["AP"]
            < EXPECTED
        )


def test_a_box_that_is_not_finite_is_a_false_positive():
    target = {"boxes": [[0, 0, 9, 9]], "labels": [1]}
    prediction = {
        "boxes": [[0, 0, np.inf, 9], [0, 0, 9, 9]],
        "labels": [1, 1],
        "scores": [0.9, 0.8],
    }
    result = fed([prediction], [target]).compute()
    assert result.metrics["AP"] == pytest.approx(0.5)
    assert "false positives" in result.notes[0]


def test_it_takes_evaluates_options():
    options = {
        "classes": ["c1", "c3"],
        "rename": {"c2": "c1"},
        "only_images": range(1, 20),
        "verify": True,
    }
    result = fed(batches()[0], None, truth=TRUTH, **options).compute()
    assert result.metrics == pytest.approx(
        boxscore.evaluate(TRUTH, FOUND, **options).metrics, nan_ok=True
    )
    assert result.verification.ok


@pytest.mark.usefixtures("here")
def test_predictions_on_a_split_that_shares_vals_ids():
    make({"set/test.json": TRUTH, "set/val.json": realistic(seed=1, images=32)[0]})
    assert "--split test" in refusal(fed, batches()[0], None, truth="set")


def test_flat_keys_suit_any_logger():
    names = dict(enumerate(["a/b", "a:b", "../猫", "c4", "c5", "unseen"], 1))
    flat = fed(*batches(), "mr2", names=names).compute().flat("val/", per_class=True)
    assert all(re.fullmatch(r"val/[\w.]+(/\w[\w. -]*)?", key) for key in flat)
    assert not any(f"{key}/" in other for key in flat for other in flat)
    assert np.isfinite(list(flat.values())).all()
    assert sum(key.startswith("val/MR2_by_class/") for key in flat) == 5


def test_once_the_set_up_has_worked_it_is_not_doubted_again():
    evaluator = fed(*batches())
    evaluator.gather().compute()
    evaluator.reset()
    evaluator.update(*batches(boxes=lambda boxes: np.random.default_rng(0).random(boxes.shape)))
    assert evaluator.compute().metrics["AP"] == 0


def test_labels_in_cocos_two_numberings():
    ids = np.array([0, 1, 14, 27, 62, 90])
    predictions, targets = batches(labels=lambda labels: np.array([0, 0, 12, 24, 56, 79])[labels])
    targets = [target | {"labels": ids[target["labels"]]} for target in targets]
    assert "--match-classes coco80 " in refusal(lambda: fed(predictions, targets).compute())
    assert fed(predictions, targets, match_classes="coco80").compute().metrics[
        "AP"
    ] == pytest.approx(EXPECTED)


def test_padding_and_another_spelling_of_iscrowd():
    boxes = [[0, 0, 9, 9], [20, 20, 40, 40], [0, 0, 0, 0]]
    target = {"boxes": boxes, "labels": [1, 1, -1], "is_crowd": [0, 1, 0]}
    result = fed([{"boxes": boxes[:1], "labels": [1], "scores": [0.9]}], [target]).compute()
    assert (result.metrics["AP"], "padding" in result.notes[0]) == (pytest.approx(1), True)


@pytest.mark.parametrize(("rule", "shift"), [("id-1", 1), ("id", 0), ("id+1", -1)])
def test_names_from_0_with_a_rule_for_the_labels(rule, shift):
    predictions, targets = batches(labels=lambda labels: labels + shift)
    evaluator = fed(predictions, targets, names=["background", *NAMES], match_classes=rule)
    assert evaluator.compute().metrics["AP"] == pytest.approx(EXPECTED)


def one_class_batches(**changes):
    """The predictions' label is 0, and the targets' is 1."""
    predictions, targets = batches(labels=np.zeros_like, **changes)
    return predictions, [target | {"labels": np.ones_like(target["labels"])} for target in targets]


@pytest.mark.parametrize("names", [None, ["background", "cat"], {1: "cat"}])
def test_a_one_class_model_that_predicts_only_background(names):
    result = fed(*one_class_batches(), names=names).compute()
    assert result.metrics["AP"] == 0
    assert result.notes[0].startswith("Every prediction has the label 0")
    mended = fed(*one_class_batches(), names=names, **remedy_in(result.notes[0])).compute()
    assert mended.metrics["AP"] > 0.1
    assert not any("Every prediction" in note for note in mended.notes)


def test_the_boxes_of_a_one_class_model_are_still_doubted():
    with pytest.raises(boxscore.InputError, match='dt_box="cxcywh"'):
        fed(*one_class_batches(boxes=as_centres), match_classes="id+1")


def test_keys_that_play_no_part_are_noted():
    predictions, targets = batches()
    targets[-1]["crowd"] = np.zeros(len(targets[-1]["labels"]))
    assert fed(predictions, targets).compute().notes == ["Made no use of 'crowd' in the targets."]
