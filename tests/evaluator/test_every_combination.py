"""The analyses agree with the scores, under every protocol and for every overlap."""

from functools import cache

import numpy as np
import pytest

import boxscore
from tests.support.scenes import realistic
from tests.support.shapes import with_keypoints, with_masks, with_rotated_boxes

pytestmark = pytest.mark.filterwarnings("ignore:__array__")
MAKERS = {
    "bbox": lambda scene: scene,
    "segm": with_masks,
    "boundary": with_masks,
    "keypoints": with_keypoints,
    "rotated": with_rotated_boxes,
}
PROTOCOLS = ["coco", "voc12", "ultralytics", "lvis", "lvis-fixed", "dota", "open-images", "mr2"]


@cache
def scene_of(iou_type):
    truth, found = MAKERS[iou_type](realistic(images=6, classes=2, noise=0.02, size=(200, 170)))
    for image in truth["images"]:
        image["neg_category_ids"] = [1, 2][: image["id"] % 3]
        image["not_exhaustive_category_ids"] = [2][: image["id"] % 2]
    for record in truth["annotations"][::7]:
        record["iscrowd"] = record["ignore"] = 1
    return truth, found


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("iou_type", MAKERS)
def test_the_analyses_agree(iou_type, protocol, tmp_path):
    (truth, found), options = scene_of(iou_type), {"iou_type": iou_type}
    if protocol == "open-images":
        options["image_labels"] = tmp_path / "labels.csv"
        options["image_labels"].write_text("ImageID,LabelName,Confidence\nimg001,c1,0\n")
    difference = boxscore.diff(truth, found[::2], found, protocol, resamples=20, **options)
    result = difference.b
    summary, rows = result.rules.summary, result.per_class.values()
    headline = result.metrics[summary.headline]
    assert (result.iou_type, result.protocol) == (iou_type, protocol)
    assert 0 < headline < 1
    assert np.mean([row[summary.class_headline] for row in rows]) == pytest.approx(headline)
    assert difference.overall.b == pytest.approx(headline)
    interval = result.bootstrap(40).overall
    assert interval.low <= headline <= interval.high

    counts = result.operating_points(score_threshold=0).at_threshold.micro
    images = result.per_image(score_threshold=0)
    assert [sum(getattr(row, key) for row in images) for key in ("tp", "fp", "fn")] == [
        counts.tp,
        counts.fp,
        counts.fn,
    ]
    assert counts.tp + counts.fn == sum(row["truths"] for row in rows)
    matrix = result.confusion(score_threshold=0).matrix
    assert np.trace(matrix[:-1, :-1]) == counts.tp
    assert matrix[:-1].sum() == counts.tp + counts.fn
    errors = result.errors().errors
    assert sum(error.count for kind, error in errors.items() if kind != "missed") == counts.fp
    assert all(name in str(result) for name in result.per_class)
