"""Detections as labels: for a person to correct, or for a trainer."""

import math
from dataclasses import replace

from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, counted
from boxscore.core.shapes.keypoints import Keypoints
from boxscore.core.spelling import spell
from boxscore.core.transforms.repairs import with_keypoints
from boxscore.core.transforms.units import with_areas, with_sizes_of_masks

_SURE_KEYPOINT = 0.5  # below this confidence, Ultralytics takes a point for absent
_VISIBLE = 2


def scoring_at_least(detections: Dataset, min_score: float) -> Dataset:
    """Images that lose all their detections stay, as backgrounds."""
    boxes = detections.boxes
    if not len(boxes):
        return detections
    if not boxes.scored:
        raise InputError(f"{detections.source} has no scores. Leave out {spell('min_score')}.")
    if math.isnan(min_score) or min_score > 1 >= boxes.score.max():
        raise InputError(
            f"{spell('min_score', min_score)} would keep nothing: the scores of "
            f"{detections.source} lie between {boxes.score.min():g} and {boxes.score.max():g}."
        )
    kept = boxes.take(boxes.score >= min_score)
    given = counted(len(boxes), "detection")
    note = f"Kept {len(kept):,} of {given}, scoring {min_score:g} or more."
    return replace(with_sizes_of_masks(detections), boxes=kept).noting(note)


def as_plain_labels(detections: Dataset) -> Dataset:
    """Without scores, and with flags in place of the keypoints' confidences."""
    boxes, notes = detections.boxes.without_columns("score"), []
    if boxes.keypoints:
        points = boxes.keypoints.rows.copy()
        confidence = points[:, :, 2]
        # COCO's results need not fill in the third number.
        least = _SURE_KEYPOINT if (confidence > 0).any() else 0
        is_doubtful = (confidence < least) | (points[:, :, :2] == 0).all(axis=2)
        confidence[confidence >= least], points[is_doubtful] = _VISIBLE, 0
        boxes = with_keypoints(boxes, Keypoints(points), boxes.keypoints.present)
        if count := int(is_doubtful.sum()):
            notes.append(f"Left {counted(count, 'keypoint')} unlabelled, for low confidence.")
    return with_areas(replace(detections, boxes=boxes)).noting(*notes)
