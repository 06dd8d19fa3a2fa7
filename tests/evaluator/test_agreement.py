"""Two label sets are matched as a slow oracle does it, and alike both ways round."""

import re
from collections import Counter
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import boxscore
from tests.support.agreement import SIGMA, compared, label_set

IOU_TYPES = ["bbox", "segm", "boundary", "keypoints", "rotated"]
SETS = st.integers().map(Random).map(label_set)
THRESHOLDS = st.sampled_from([0.1, 0.3, 0.5, 0.6, 1])
FEWER = settings(max_examples=max(settings().max_examples // 5, 10))


def agreement(a, b, iou_type, iou):
    sigmas = SIGMA if iou_type == "keypoints" else None
    return boxscore.agree(a, b, iou_type=iou_type, iou=iou, sigmas=sigmas).to_dict()


def turned(document):
    """Each box at an angle of its own, so that the overlaps are inexact."""
    records = [
        {**r, "segmentation": [], "obb": [x + w / 2, y + h / 2, w, h, 0.3 * (r["id"] % 2) + 0.1]}
        for r in document["annotations"]
        for x, y, w, h in [r["bbox"]]
    ]
    return document | {"annotations": records}


def mirrored(content):
    """With the sides' names swapped."""
    if isinstance(content, list):
        return list(map(mirrored, content))
    if not isinstance(content, dict):
        return content
    other = {"a": "b", "b": "a"}
    return {
        re.sub(r"(?<![^_])[ab]$", lambda side: other[side[0]], key): mirrored(value)
        for key, value in content.items()
    }


def assert_mirrored(there, back):
    back = mirrored(back)
    for content in (there, back):
        del content["notes"]
        content["class_disagreements"].sort(key=lambda row: (row["a"], row["b"]))
    assert there == back


def totals(outcomes):
    counts = dict.fromkeys(["matched", "other_class", "only_a", "only_b"], 0)
    for (_, a, b), count in outcomes:
        kind = "only_b" if a is None else "only_a" if b is None else "other_class"
        counts["matched" if a == b else kind] += count
    return counts


@pytest.mark.parametrize("iou_type", ["bbox", "segm", "keypoints", "rotated"])
@FEWER
@given(SETS, SETS, THRESHOLDS)
def test_against_the_oracle(iou_type, a, b, iou):
    found, (outcomes, overlaps) = agreement(a, b, iou_type, iou), compared(a, b, iou_type, iou)
    objects = len(a["annotations"]) + len(b["annotations"])
    assert found["metrics"] == totals(outcomes.items()) | {
        "F1": 2 * len(overlaps) / objects,
        "mean_IoU": pytest.approx(np.mean(overlaps), abs=1e-9) if overlaps else None,
    }
    assert set(found["per_class"]) == {name for _, *names in outcomes for name in names} - {None}
    for name, row in found["per_class"].items():
        assert totals(o for o in outcomes.items() if name in o[0][1:]).items() <= row.items()
    differing = {image for image, one, other in outcomes if one != other}
    assert {row["image"] for row in found["images"]} >= differing
    for row in found["images"]:
        assert totals(o for o in outcomes.items() if o[0][0] == row["image"]).items() <= row.items()
    confused = Counter(
        (one, other) for _, one, other in outcomes.elements() if one and other and one != other
    )
    assert {(d["a"], d["b"]): d["objects"] for d in found["class_disagreements"]} == confused


@pytest.mark.parametrize("iou_type", IOU_TYPES)
@FEWER
@given(SETS, SETS, THRESHOLDS)
def test_swapping_the_sets_swaps_only_the_sides(iou_type, a, b, iou):
    a, b = map(turned, (a, b)) if iou_type == "rotated" else (a, b)
    assert_mirrored(agreement(a, b, iou_type, iou), agreement(b, a, iou_type, iou))


FOLDERS, STEMS = ["", "", "day/", "night/", "x/day/", "day_"], ["a", "A", "1", "001"]
NAMES = st.tuples(*map(st.sampled_from, (FOLDERS, STEMS, [".jpg", ".png", ""]))).map("".join)


@FEWER
@given(SETS, SETS, st.data())
def test_names_are_joined_or_refused_alike_both_ways_round(a, b, data):
    for side in (a, b):
        for image in side["images"]:
            image["file_name"] = data.draw(st.just("day/a.jpg") | NAMES)
        for category in side["categories"]:
            category["name"] = data.draw(st.sampled_from(["cat", "Cat", "tv", "tvmonitor"]))
    try:
        there = agreement(a, b, "bbox", 0.5)
    except boxscore.InputError:
        with pytest.raises(boxscore.InputError):
            agreement(b, a, "bbox", 0.5)
    else:
        assert_mirrored(there, agreement(b, a, "bbox", 0.5))


@pytest.mark.parametrize("iou_type", IOU_TYPES)
@FEWER
@given(SETS)
def test_a_set_agrees_with_itself_in_any_order(iou_type, labels):
    labels = turned(labels) if iou_type == "rotated" else labels
    found = agreement(labels, labels | {"annotations": labels["annotations"][::-1]}, iou_type, 1)
    assert (found["metrics"]["F1"], found["metrics"]["mean_IoU"], found["images"]) == (1, 1, [])
