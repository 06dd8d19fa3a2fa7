"""The overlap of two label sets, of which neither is the truth: it is the same both ways round."""

from dataclasses import replace
from typing import cast

import numpy as np

from boxscore.core.arrays import Bools
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError
from boxscore.core.objects import Boxes
from boxscore.core.shapes.keypoints import Keypoints
from boxscore.core.shapes.rotated import RotatedBoxes
from boxscore.core.spelling import spell
from boxscore.core.transforms.skeletons import SIGMAS
from boxscore.evaluator.overlap.box import BoxOverlap
from boxscore.evaluator.overlap.joints import with_joints_lined_up
from boxscore.evaluator.overlap.keypoints import KeypointOverlap
from boxscore.evaluator.overlap.pairs import FindPairs, Grouped, Overlap, Pairs

_DECIMALS = 9  # above the rounding errors, so that equal shapes have an overlap of exactly 1
_SYMMETRIC = ("bbox", "segm", "boundary")  # to the last bit
_UNLABELLED = [1e12, 1e12, 0]  # far from every labelled point
_PIXEL_AS_FRACTION = 1e-3


def mutual_pairs(a: Dataset, b: Dataset, overlap: Overlap, threshold: float) -> Pairs:
    """The pairs of any classes that reach `threshold`. Their truth is A's, their detection B's.

    Both sets are on one table of images and classes. Two objects that have nothing to measure,
    such as an empty mask or no labelled keypoint, go by their boxes. Thus every object pairs with
    its own copy.
    """
    if isinstance(overlap, KeypointOverlap):
        overlap = overlap if overlap.sigmas else _with_stated_sigmas(overlap, a, b)
        a, b = with_joints_lined_up(a, b, has_one_sigma=len(overlap.sigmas or ()) == 1)
    rows_a, rows_b = (np.flatnonzero(o.has_boxes[s.boxes.image]) for s, o in ((a, b), (b, a)))
    boxes = Boxes.concatenate([_bare(a.boxes).take(rows_a), _bare(b.boxes).take(rows_b)])
    source = " or ".join(dict.fromkeys([a.source, b.source]))
    both = replace(a, boxes=_measurable(boxes, overlap.name), source=source)
    is_a = np.arange(len(boxes)) < len(rows_a)

    find = overlap.between(both, both.boxes)
    pairs = _pairs(find, boxes, is_a, ~is_a, threshold)
    if overlap.name not in _SYMMETRIC:
        pairs = _lower_of(pairs, _pairs(find, boxes, ~is_a, is_a, threshold), len(boxes))

    is_empty = np.ones(len(boxes), bool)
    is_empty[pairs.truth] = is_empty[pairs.detection] = False
    lone = np.flatnonzero(is_empty)  # of these, the empty ones do not even overlap themselves
    is_empty[lone[find(Grouped(lone, lone), Grouped(lone, lone), 0.5, None).truth]] = False
    by_box = BoxOverlap().between(thick := _thickened(both), thick.boxes)
    of_empty = _pairs(by_box, boxes, is_empty & is_a, is_empty & ~is_a, threshold)

    pairs = Pairs.concatenate([pairs, of_empty])
    return Pairs(rows_a[pairs.truth], rows_b[pairs.detection - len(rows_a)], pairs.overlap)


def _with_stated_sigmas(overlap: KeypointOverlap, a: Dataset, b: Dataset) -> KeypointOverlap:
    """With those that either side gives."""
    stated = {overlap.with_sigmas(s) for side in (a, b) if (s := side.attributes.get(SIGMAS))}
    if len(stated) > 1:
        raise InputError(
            f"{a.source} and {b.source} give different {SIGMAS}. Pass {spell('sigmas')}."
        )
    return cast(KeypointOverlap, stated.pop()) if stated else overlap


def _pairs(find: FindPairs, boxes: Boxes, some: Bools, others: Bools, threshold: float) -> Pairs:
    """Within each image, by the objects' rows."""
    rows, other_rows = np.flatnonzero(some), np.flatnonzero(others)
    groups = (Grouped(each, boxes.image[each]) for each in (rows, other_rows))
    pairs = find(next(groups), next(groups), threshold * (1 - 10.0**-_DECIMALS), None)
    overlap = pairs.overlap.round(_DECIMALS)
    return Pairs(rows[pairs.truth], other_rows[pairs.detection], overlap).take(overlap >= threshold)


def _lower_of(there: Pairs, back: Pairs, count: int) -> Pairs:
    """The pairs that were found both ways round."""
    keys = there.truth * count + there.detection, back.detection * count + back.truth
    _, rows, back_rows = np.intersect1d(*keys, assume_unique=True, return_indices=True)
    lower = np.minimum(there.overlap[rows], back.overlap[back_rows])
    return there.take(rows)._replace(overlap=lower)


def _bare(boxes: Boxes) -> Boxes:
    """OKS divides by the area, which therefore is at least a pixel."""
    return replace(boxes, columns={"area": np.maximum(boxes.area, 1)}, attributes={})


def _measurable(boxes: Boxes, iou_type: str) -> Boxes:
    """Give every object the shape: its box stands in for a mask or a rotated box."""
    if iou_type == "bbox":
        return boxes
    if iou_type == "keypoints" and boxes.keypoints is not None:
        points = np.where(boxes.keypoints.rows[:, :, 2:] > 0, boxes.keypoints.rows, _UNLABELLED)
        return replace(boxes, keypoints=Keypoints(points))
    corners = RotatedBoxes(boxes.corners())
    if iou_type == "rotated" and boxes.polygons is not None:
        corners = corners.under(RotatedBoxes(boxes.polygons.quadrilaterals())).under(boxes.rotated)
    return replace(boxes, rotated=corners)


def _thickened(dataset: Dataset) -> Dataset:
    """With boxes that are at least a pixel wide and high."""
    start, size = np.hsplit(dataset.boxes.xywh, 2)
    size = np.maximum(size, _PIXEL_AS_FRACTION if dataset.relative else 1)
    return replace(dataset, boxes=replace(dataset.boxes, xywh=np.hstack([start, size])))
