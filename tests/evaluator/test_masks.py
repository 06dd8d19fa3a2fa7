"""Masks against stock pycocotools, with no tolerance."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boxscore
from boxscore.core.shapes.masks import rle_of
from tests.evaluator.test_coco import assert_same_arrays, evaluate
from tests.support.scenes import crowded, crowded_scenes, document, official, realistic, results
from tests.support.shapes import with_masks


def resized(scene, width, height):
    for image in scene[0]["images"]:
        image.update(width=width, height=height)
    return scene


@given(crowded_scenes, st.integers(0, 99), st.booleans(), st.sampled_from([60, 150]))
def test_arrays_and_text_are_pycocotools(scene, seed, has_boxes, height):
    scene = with_masks(resized(scene, 130, height), seed, has_boxes)
    result, stock = evaluate(*scene, iou_type="segm", verify=True), official(*scene, "segm")
    assert_same_arrays(result, stock)
    assert str(result).startswith(stock.printed)
    assert (result.engine, result.verification.ok) == ("native", True)


def test_many_batches_low_thresholds_and_one_class():
    scene = with_masks(crowded(1, images=12, truths=300, detections=1200))
    result = evaluate(*scene, iou_type="segm", iou=[0.05, 0.5], class_agnostic=True)
    assert_same_arrays(result, official(*scene, "segm", iouThrs=np.array([0.05, 0.5]), useCats=0))


def one_pair(truth_shape=None, detected_shape=None):
    square = [[0, 0, 10, 0, 10, 10, 0, 10]]
    truth = document(
        [(1, 1, (0, 0, 10, 10), {"segmentation": truth_shape or square})], size=(30, 20)
    )
    [found] = results([(1, 1, (0, 0, 10, 10), 0.9)])
    return truth, [found | {"segmentation": detected_shape or square}]


@pytest.mark.parametrize("engine", ["native", "pycocotools"])
@pytest.mark.parametrize(
    ("mask", "fault"),
    [
        (rle_of(np.ones((30, 20))), r"size \[30, 20\].*\[20, 30\].*transpose"),
        ({"size": [20, 30], "counts": [0, 10, 10]}, "runs do not fit"),
        ({"size": [20, 30], "counts": [0, 700]}, "runs do not fit"),
        ({"size": [20, 30], "counts": "0hb"}, "runs do not fit"),
        ({"size": [20, 30], "counts": "0é"}, "runs do not fit"),
        ({"size": [20, 30], "counts": ""}, "runs do not fit"),
        ({"size": [20, 30]}, "needs `counts`"),
        ([[0, 0, 1e9, 0, 5, 5]], "too large to fill"),
    ],
)
def test_a_bad_mask_is_named(mask, fault, engine):
    with pytest.raises(boxscore.InputError, match=f"img001.jpg, with id 1, .*{fault}"):
        evaluate(*one_pair(truth_shape=mask), iou_type="segm", engine=engine)
    with pytest.raises(boxscore.InputError, match=f"img001.jpg, with score 0.9, .*{fault}"):
        evaluate(*one_pair(detected_shape=mask), iou_type="segm", engine=engine)


def test_masks_in_files_are_read_as_those_in_memory(here):
    scene = with_masks(crowded(2))
    for name, content in zip(("truth.json", "found.json"), scene, strict=True):
        (here / name).write_text(json.dumps(content))
    result = evaluate("truth.json", "found.json", iou_type="segm")
    assert_same_arrays(result, official(*scene, "segm"))
    scene[1][3]["segmentation"]["size"] = [0, 10**9]
    (here / "found.json").write_text(json.dumps(scene[1]))
    with pytest.raises(boxscore.InputError, match=r"The detection of .* cannot be read"):
        evaluate("truth.json", "found.json", iou_type="segm")


def test_a_missing_mask_is_named():
    truth, found = one_pair()
    with pytest.raises(boxscore.InputError, match=r"score 0\.4, has no segmentation"):
        evaluate(truth, found + results([(1, 1, (0, 0, 5, 5), 0.4)]), iou_type="segm")
    truth["annotations"][0]["segmentation"] = []
    with pytest.raises(boxscore.InputError, match="id 1, has no segmentation"):
        evaluate(truth, found, iou_type="segm")


def test_boxes_do_not_pass_for_masks():
    truth, found = with_masks(realistic(images=5))[0], realistic(images=5)[1]
    with pytest.raises(boxscore.InputError, match="has no segmentation"):
        evaluate(truth, found, iou_type="segm")
