"""A new overlap is one class and one row of the table. All else follows."""

import numpy as np
import pytest

import boxscore
from boxscore.core.records import value_record
from boxscore.evaluator.overlap.pairs import Overlap, Pairs
from boxscore.evaluator.overlap.table import OVERLAPS

TRUTH = {
    "images": [{"id": 1, "file_name": "a.jpg", "width": 100, "height": 100}],
    "categories": [{"id": 1, "name": "buoy"}],
    "annotations": [
        {"id": 1, "image_id": 1, "category_id": 1, "bbox": [10, 10, 20, 20]},
        {"id": 2, "image_id": 1, "category_id": 1, "bbox": [60, 60, 20, 20]},
    ],
}
DETECTIONS = [
    {"image_id": 1, "category_id": 1, "bbox": [10, 10, 4, 4], "score": 0.9},
    {"image_id": 1, "category_id": 1, "bbox": [10, 10, 5, 5], "score": 0.8},
]


@value_record
class SameCorner(Overlap):
    name = "corner"

    def between(self, truth, detections):
        def find_pairs(truths, detected, threshold, covers):
            corners = truth.boxes.xywh[truths.rows, None, :2], detections.xywh[detected.rows, :2]
            is_pair = np.equal(*corners).all(axis=2) & (truths.group[:, None] == detected.group)
            return Pairs(*np.nonzero(is_pair), np.ones(is_pair.sum()))

        return find_pairs


@pytest.fixture(autouse=True)
def table_row(monkeypatch):
    monkeypatch.setitem(OVERLAPS, "corner", f"{__name__}:SameCorner")


def test_metrics_and_analyses_use_the_new_overlap():
    assert boxscore.evaluate(TRUTH, DETECTIONS).metrics["AP"] == 0
    result = boxscore.evaluate(TRUTH, DETECTIONS, iou_type="corner")
    assert (result.iou_type, result.metrics["AP"]) == ("corner", pytest.approx(51 / 101))
    assert result.errors().errors["duplicate"].count == 1


def test_other_protocols_take_it():
    result = boxscore.evaluate(TRUTH, DETECTIONS, protocol="voc12", iou_type="corner")
    assert result.metrics["mAP"] == 0.5


def test_pycocotools_cannot_verify_it():
    with pytest.raises(boxscore.InputError, match="not corner"):
        boxscore.evaluate(TRUTH, DETECTIONS, iou_type="corner", verify=True)
