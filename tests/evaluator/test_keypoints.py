"""Keypoints against stock pycocotools, with no tolerance."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boxscore
from boxscore.evaluator.overlap.pairs import Grouped
from tests.evaluator.test_coco import assert_same_arrays, evaluate
from tests.support.scenes import crowded, crowded_scenes, document, official, realistic, results
from tests.support.shapes import with_keypoints


@given(crowded_scenes, st.integers(0, 99), st.booleans())
def test_arrays_and_text_are_pycocotools(scene, seed, has_boxes):
    scene = with_keypoints(scene, seed, has_boxes=has_boxes)
    result = evaluate(*scene, iou_type="keypoints", verify=True)
    stock = official(*scene, "keypoints")
    assert_same_arrays(result, stock)
    assert str(result).startswith(stock.printed)
    assert (result.engine, result.verification.ok) == ("native", True)


@pytest.mark.parametrize("threshold", [0, 0.1, 0.5])
def test_every_similarity_is_the_same_double(threshold):
    scene = with_keypoints(crowded(3, images=1, classes=1, truths=40, detections=20))
    scene[1].sort(key=lambda record: -record["score"])
    expected = official(*scene, "keypoints").ious[1, 1].T
    sides = [Grouped(np.arange(count), np.zeros(count, int)) for count in expected.shape]
    pairs = evaluate(*scene, iou_type="keypoints").selection.find_pairs(*sides, threshold, None)
    assert len(pairs.truth) == (expected >= threshold).sum() > 20
    assert pairs.overlap.tolist() == expected[pairs.truth, pairs.detection].tolist()


@pytest.mark.parametrize("sigmas", [0.07, [0.02, 0.05, 0.1, 0.2, 0.03]])
def test_sigmas(sigmas, here, cli):
    truth, found = with_keypoints(realistic(images=10), count=5)
    (here / "truth.json").write_text(json.dumps(truth))
    (here / "found.json").write_text(json.dumps(found))
    options = "--iou-type", "keypoints", "--sigmas", str(sigmas).strip("[]"), "--verify", "--json"
    printed = json.loads(cli("eval", "truth.json", "found.json", *options).stdout)
    stock = official(truth, found, "keypoints", kpt_oks_sigmas=np.broadcast_to(sigmas, 5))
    assert 0 < printed["metrics"]["AP"] == stock.stats[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "COCO has 17 sigmas.* 5 keypoints.*sigmas=0.05"),
        ({"sigmas": [0.1, 0.2]}, "There are 2 sigmas"),
        ({"sigmas": 0}, "above 0"),
        ({"sigmas": "wide"}, "above 0"),
        ({"sigmas": 0.1, "iou_type": "bbox"}, 'goes with iou_type="keypoints"'),
    ],
)
def test_sigmas_must_fit(options, message):
    scene = with_keypoints(realistic(images=2), count=5)
    with pytest.raises(boxscore.InputError, match=message):
        evaluate(*scene, **{"iou_type": "keypoints", **options})


@pytest.mark.parametrize(
    ("points", "fault"),
    [
        ([], "has no keypoints"),
        ([1, 1, 2], "1 keypoint, where most"),
        ([np.nan, 1, 2] * 17, "not finite"),
    ],
)
def test_a_bad_record_is_named(points, fault):
    truth, found = with_keypoints(realistic(images=2))
    truth["annotations"][2]["keypoints"] = points
    with pytest.raises(boxscore.InputError, match=f"img00.*with id 3, .*{fault}"):
        evaluate(truth, found, iou_type="keypoints")


@pytest.mark.parametrize("points", [[1, 1] * 17, [[1, 1, 2]] * 17])
def test_keypoints_that_are_all_in_another_form(points):
    truth, found = with_keypoints(realistic(images=2))
    for record in truth["annotations"]:
        record["keypoints"] = points
    with pytest.raises(boxscore.InputError, match="in another form"):
        evaluate(truth, found, iou_type="keypoints")


def test_a_truth_without_points_absorbs_one_detection():
    blank, posed = {"keypoints": [0] * 51}, {"keypoints": [150, 150, 2] * 17}
    truth = document([(1, 1, (0, 0, 40, 40), blank), (1, 1, (130, 130, 40, 40), posed)])
    found = results([(1, 1, (0, 0, 40, 40), score) for score in (0.9, 0.8, 0.7)])
    for record, x in zip(found, (20, 20, 150), strict=True):
        record["keypoints"] = [x, x, 1] * 17
    result = evaluate(truth, found, iou_type="keypoints")
    assert (result.metrics["AP"], result.per_class["c1"]["truths"]) == (0.5, 1)


def test_without_an_area_a_body_fills_part_of_its_box():
    truth, found = with_keypoints(realistic(images=10))
    for annotation in truth["annotations"]:
        annotation["area"] = 0.53 * annotation["bbox"][2] * annotation["bbox"][3]
    stock = official(truth, found, "keypoints")
    for annotation in truth["annotations"]:
        del annotation["area"]
    assert_same_arrays(evaluate(truth, found, iou_type="keypoints"), stock)


def test_the_truths_own_sigmas_apply_unless_others_are_given():
    truth, found = with_keypoints(realistic(images=5), count=2)
    stated = truth | {"kpt_oks_sigmas": [0.01, 0.2]}

    def score(truth, **options):
        return boxscore.evaluate(truth, found, iou_type="keypoints", **options).metrics["AP"]

    assert score(stated) == score(truth, sigmas=[0.01, 0.2]) != score(stated, sigmas=0.5)
    with pytest.raises(boxscore.InputError, match="kpt_oks_sigmas takes numbers above 0"):
        score(truth | {"kpt_oks_sigmas": [0, 1]})
