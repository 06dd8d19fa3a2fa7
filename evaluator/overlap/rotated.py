"""The exact IoU of rotated boxes, and of any other four corners."""

from functools import partial

import numpy as np

from boxscore.core.arrays import Bools, Floats, Ints, take_rows
from boxscore.core.dataset import Dataset
from boxscore.core.objects import Boxes
from boxscore.core.records import value_record
from boxscore.core.shapes.column import extents_of
from boxscore.core.shapes.rotated import RotatedBoxes, areas_within
from boxscore.core.spelling import spell
from boxscore.evaluator.overlap.extents import (
    Comparison,
    iou,
    shape_pairs,
    shared_area,
)
from boxscore.evaluator.overlap.pairs import FindPairs, Overlap
from boxscore.evaluator.overlap.records import refuse_objects

_OBJECTS_AT_ONCE = 1 << 14
_PAIRS_AT_ONCE = 2048  # whose edges stay in cache
_ROUNDING = 1e-9  # relative, and well above what doubles lose here
_TINY = 1e-300
_UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


@value_record
class RotatedOverlap(Overlap):
    name = "rotated"

    def with_areas(self, detections: Boxes) -> Boxes:
        areas = RotatedBoxes(_corners(detections)[0]).area(detections.xywh, detections.xywh[:, 2:])
        return detections.with_columns(area=areas)

    def between(self, truth: Dataset, detections: Boxes) -> FindPairs:
        corners = checked_corners(truth, truth.boxes), checked_corners(truth, detections)
        return partial(shape_pairs, partial(_compare, *corners), _OBJECTS_AT_ONCE)


def checked_corners(truth: Dataset, boxes: Boxes) -> Floats:
    corners, lacks = _corners(boxes)
    remedy = f"Give it an angle or four corners, or pass {spell('iou_type', 'bbox')}."
    refuse_objects(truth, boxes, lacks, "has no rotated box", remedy)
    return corners


def _corners(boxes: Boxes) -> tuple[Floats, Bools]:
    """(N, 4, 2), and (N,) which objects have none.

    A polygon of four points serves. So does a plain box among turned ones: tools leave out an
    angle of 0.
    """
    rotated = boxes.rotated or RotatedBoxes.blank(len(boxes))
    if rotated.present.all():
        return rotated.rows, ~rotated.present
    if boxes.polygons is not None:
        rotated = RotatedBoxes(boxes.polygons.quadrilaterals()).under(rotated)
    corners, lacks = rotated.rows.copy(), ~rotated.present
    if lacks.any() and not lacks.all():
        is_plain = lacks.copy()
        for column in filter(None, (boxes.masks, boxes.polygons)):
            is_plain &= ~column.present
        xywh = boxes.xywh[is_plain, None]
        corners[is_plain] = xywh[:, :, :2] + np.maximum(xywh[:, :, 2:], 0) * _UNIT_SQUARE
        lacks &= ~is_plain
    return corners, lacks


def _compare(
    truths: Floats, detections: Floats, truth_rows: Ints, detection_rows: Ints, threshold: float
) -> Comparison:
    truths, detections = take_rows(truths, truth_rows), take_rows(detections, detection_rows)
    truth_extents, detection_extents = extents_of(truths), extents_of(detections)
    truth_areas = _areas(truths, truth_extents)
    detection_areas = _areas(detections, detection_extents)

    def measure(t: Ints, d: Ints, covers: Bools) -> Floats:
        areas = truth_areas[t], detection_areas[d]
        shared = shared_area(take_rows(truth_extents, t), take_rows(detection_extents, d))
        near = np.flatnonzero(iou(shared, *areas, covers) >= threshold * (1 - _ROUNDING))
        shared[:] = 0
        for some in np.array_split(near, len(near) // _PAIRS_AT_ONCE + 1):
            shared[some] = intersection(take_rows(truths, t[some]), take_rows(detections, d[some]))
        return iou(shared, *areas, covers)

    return Comparison(truth_extents, detection_extents, measure)


def _areas(corners: Floats, extents: Floats) -> Floats:
    """Corners on one line have no area, whatever rounding leaves of it."""
    areas = areas_within(corners)
    return np.where(areas > _ROUNDING * shared_area(extents, extents), areas, 0)


def intersection(a: Floats, b: Floats) -> Floats:
    """(P,): the area shared by two (P, 4, 2) polygons, convex or not, in either winding.

    A polygon is the signed sum of the regions below its edges, so the shared area is a signed sum,
    over pairs of edges, of the region below both. The lower of two heights is their mean less half
    their distance, and the means cancel round a closed outline. That leaves the areas between the
    edges. Nothing is clipped or sorted, so edges that touch or coincide are no special case.
    """
    origin = a[:, :1]
    edges_b, total = _edges(b - origin), np.zeros(len(a))
    b_left, b_right, _, _, b_sense = edges_b
    for edge_a in _edges(a - origin).transpose(1, 0, 2):
        a_left, a_right, _, _, a_sense = edge_a
        left, right = np.maximum(a_left, b_left), np.minimum(a_right, b_right)
        start, end = (_height(edge_a, x) - _height(edges_b, x) for x in (left, right))
        # Twice the mean distance: that of a trapezoid, or where the edges cross, of two triangles.
        crossing = np.minimum(start * end, 0)
        distance = np.abs(start, out=start) + np.abs(end, out=end)
        distance += 2 * crossing / (distance + _TINY)
        right -= left
        distance *= np.maximum(right, 0, out=right)
        total += a_sense * np.einsum("ep,ep->p", b_sense, distance)
    return np.asarray(np.abs(total) / 4)


def _edges(corners: Floats) -> Floats:
    """(5, 4, P): each edge's left and right x, its y at the left, its slope, and its sense in x."""
    x, y = np.ascontiguousarray(corners.T)
    next_x, next_y = np.roll(x, -1, axis=0), np.roll(y, -1, axis=0)
    run = next_x - x
    slope = np.divide(next_y - y, run, out=np.zeros_like(run), where=np.abs(run) > 1e-100)
    left_y = np.where(run > 0, y, next_y)
    return np.stack([np.minimum(x, next_x), np.maximum(x, next_x), left_y, slope, np.sign(run)])


def _height(edges: Floats, x: Floats) -> Floats:
    left, _, left_y, slope, _ = edges
    height: Floats = x - left
    height *= slope
    height += left_y
    return height
