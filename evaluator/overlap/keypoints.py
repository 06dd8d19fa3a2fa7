"""Object keypoint similarity (OKS), as COCO defines it and as Ultralytics varies it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from boxscore.core.arrays import Bools, Floats, Ints
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, counted, quote
from boxscore.core.finite import all_finite, is_finite
from boxscore.core.objects import Boxes
from boxscore.core.records import value_record
from boxscore.core.shapes.keypoints import Keypoints
from boxscore.core.spelling import spell
from boxscore.core.transforms.skeletons import SIGMAS
from boxscore.core.transforms.units import require_sizes
from boxscore.evaluator.overlap.extents import Comparison, shape_pairs
from boxscore.evaluator.overlap.pairs import FindPairs, Grouped, Overlap, Pairs, rows_at
from boxscore.evaluator.overlap.records import refuse_objects

# Nose, then eyes, ears, shoulders, elbows, wrists, hips, knees and ankles. Dividing by 10 gives
# the very doubles that pycocotools uses.
_TENFOLD = [0.26, *np.repeat([0.25, 0.35, 0.79, 0.72, 0.62, 1.07, 0.87, 0.89], 2).tolist()]
COCO_SIGMAS = tuple(sigma / 10 for sigma in _TENFOLD)
_OBJECTS_AT_ONCE = 2048
_ROUGHNESS = 1e-3  # far more than single precision loses of a similarity


@value_record
class KeypointOverlap(Overlap):
    name = "keypoints"
    sigmas: tuple[float, ...] | None = None  # one for each point, or one for all; else the truth's

    def with_sigmas(self, sigmas: float | Sequence[float]) -> Overlap:
        return replace(self, sigmas=_checked_sigmas(sigmas, spell("sigmas")))

    def ignored(self, truth: Boxes) -> Bools:
        """Those without a labelled point. As in pycocotools, a stated count is believed."""
        is_unlabelled = ~_is_labelled(truth)
        if "num_keypoints" not in truth.attributes:
            return is_unlabelled
        stated = truth.attributes["num_keypoints"]
        is_ignored = np.asarray(stated == 0)
        rows = np.flatnonzero(is_unlabelled & ~is_ignored)
        is_ignored[rows] = [not (isinstance(n, int | float) and n > 0) for n in stated[rows]]
        return is_ignored

    def between(self, truth: Dataset, detections: Boxes) -> FindPairs:
        if truth.relative:
            require_sizes(truth, truth.has_boxes, spell("iou_type", self.name))
        variances = (self.sigmas_for(truth, detections) * 2) ** 2
        compare = partial(_compare, truth.boxes, self._areas(truth.boxes), detections, variances)
        return partial(shape_pairs, compare, _OBJECTS_AT_ONCE)

    def sigmas_for(self, truth: Dataset, detections: Boxes) -> Floats:
        """(K,), once every object is known to have K points."""
        count = _shared_count(truth, detections)
        if self.sigmas:
            sigmas, whose = self.sigmas, "There are"
        elif stated := truth.attributes.get(SIGMAS):
            sigmas, whose = _checked_sigmas(stated, f"{truth.source}: {SIGMAS}"), f"{SIGMAS} has"
        else:
            sigmas, whose = self._usual_sigmas(count), "COCO has"
        if count and len(sigmas) not in (1, count):
            raise InputError(
                f"{whose} {len(sigmas)} sigmas, but the objects of {truth.source} have "
                f"{counted(count, 'keypoint')}. Give one for each point with {spell('sigmas')}, or "
                f"one for all, such as {spell('sigmas', 0.05)}."
            )
        return np.broadcast_to(sigmas, count or len(sigmas))

    def _usual_sigmas(self, count: int) -> tuple[float, ...]:
        return COCO_SIGMAS

    def _areas(self, truth: Boxes) -> Floats:
        return truth.area


class UltralyticsKeypointOverlap(KeypointOverlap):
    """Areas come from boxes, sigmas have a default, and a truth without points cannot be found."""

    def ignored(self, truth: Boxes) -> Bools:
        return np.zeros(len(truth), bool)

    def between(self, truth: Dataset, detections: Boxes) -> FindPairs:
        find_pairs, is_labelled = super().between(truth, detections), _is_labelled(truth.boxes)

        def labelled_pairs(
            truths: Grouped, detections: Grouped, threshold: float, covers: Bools | None
        ) -> Pairs:
            pairs = find_pairs(truths, detections, threshold, covers)
            return pairs.take(is_labelled[rows_at(truths.rows, pairs.truth)])

        return labelled_pairs

    def _usual_sigmas(self, count: int) -> tuple[float, ...]:
        return COCO_SIGMAS if count in (0, len(COCO_SIGMAS)) else (1 / count,)

    def _areas(self, truth: Boxes) -> Floats:
        return Keypoints(_points(truth)).area(truth.xywh, truth.xywh[:, 2:])


def _checked_sigmas(sigmas: float | Sequence[float], source: str) -> tuple[float, ...]:
    try:
        values = np.array(sigmas, np.float64, ndmin=1)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim > 1 or not len(values) or not ((values > 0) & (values < np.inf)).all():
        raise InputError(f"{source} takes numbers above 0, such as 0.05, unlike {quote(sigmas)}.")
    return tuple(values.tolist())


def _is_labelled(truth: Boxes) -> Bools:
    return np.asarray((_points(truth)[:, :, 2] > 0).any(axis=1))


def _shared_count(truth: Dataset, detections: Boxes) -> int:
    """How many points each object has; 0 if there is no object."""
    counts = [_checked_counts(truth, boxes) for boxes in (truth.boxes, detections)]
    count = next((int(np.bincount(c).argmax()) for c in counts if len(c)), 0)
    others = "most truths have" if len(truth.boxes) else "most detections have"
    for boxes, own in zip((truth.boxes, detections), counts, strict=True):
        refuse_objects(
            truth,
            boxes,
            own != count,
            partial(_count_fault, own, f"where {others} {count}"),
            f"Give each the same points, or score one kind of object with {spell('classes')}.",
        )
    return count


def _count_fault(counts: Ints, contrast: str, row: int) -> str:
    return f"has {counted(counts[row], 'keypoint')}, {contrast}"


def _points(boxes: Boxes) -> Floats:
    return (boxes.keypoints or Keypoints.blank(len(boxes))).rows


def _checked_counts(truth: Dataset, boxes: Boxes) -> Ints:
    points = _points(boxes)
    counts = Keypoints(points).counts
    if (unread := boxes.attributes.get("keypoints")) is not None:
        is_misshapen = np.array([isinstance(own, list) and not _are_triples(own) for own in unread])
        remedy = "Give a flat list of numbers: x, y and a flag or score for each point."
        refuse_objects(truth, boxes, is_misshapen, "has keypoints in another form", remedy)
    remedy = f"Add them, or pass {spell('iou_type', 'bbox')}."
    refuse_objects(truth, boxes, counts == 0, "has no keypoints", remedy)
    if not all_finite(points):
        is_given, is_placed = ~np.isnan(points[:, :, 2]), is_finite(points[:, :, :2]).all(axis=2)
        is_broken = np.asarray((is_given & ~is_placed).any(axis=1))
        refuse_objects(truth, boxes, is_broken, "has a keypoint that is not finite", "Mend it.")
    return counts


def _are_triples(values: list[object]) -> bool:
    return len(values) % 3 == 0 and all(isinstance(value, int | float) for value in values)


def _compare(
    truth: Boxes,
    truth_area: Floats,
    detections: Boxes,
    variances: Floats,
    truth_rows: Ints,
    detection_rows: Ints,
    threshold: float,
) -> Comparison:
    x, y, flags = _by_point(truth, truth_rows, len(variances))
    found_x, found_y, _ = _by_point(detections, detection_rows, len(variances))
    area = truth_area[truth_rows] + np.spacing(1)

    # A point aims at the labelled one. If none is labelled, all aim at the box, grown by its size.
    is_used = flags > 0
    is_blank = ~is_used.any(axis=0)
    start, size = np.hsplit(truth.xywh[truth_rows], 2)
    targets = _extents(np.where(is_used, x, np.nan), np.where(is_used, y, np.nan))
    targets[is_blank] = np.hstack([start - size, start + size * 2])[is_blank]
    is_used |= is_blank
    weights = (is_used / is_used.sum(axis=0)).astype(np.float32)

    def measure(t: Ints, d: Ints, covers: Bools) -> Floats:
        squares, blank = np.zeros((len(variances), len(t))), np.flatnonzero(is_blank[t])
        for axis, (aims, found) in enumerate([(x, found_x), (y, found_y)]):
            aims, found = aims.take(t, axis=1), found.take(d, axis=1)
            aims[:, blank] = found[:, blank].clip(*targets[t[blank], axis::2].T)
            squares += np.square(np.subtract(found, aims, out=found), out=found)
        # Few pairs come near the threshold, and single precision tells which far faster.
        rough = (squares * (-0.5 / area[t]) / variances[:, None]).clip(-50).astype(np.float32)
        rough = (np.exp(rough, out=rough) * weights.take(t, axis=1)).sum(axis=0)
        near, similarity = np.flatnonzero(rough >= threshold - _ROUGHNESS), np.zeros(len(t))
        error = squares.T[near] / variances / area[t[near], None] / 2
        similarity[near] = _mean_of_used(np.exp(-error), is_used.T[t[near]])
        return similarity

    # A mean reaches the threshold only if one of its terms does.
    reach = np.sqrt(-2 * np.log(max(threshold * (1 - 1e-9), 1e-300)) * variances.max() * area)
    return Comparison(
        targets + reach[:, None] * [-1, -1, 1, 1], _extents(found_x, found_y), measure
    )


def _by_point(boxes: Boxes, rows: Ints, count: int) -> Floats:
    """(3, K, N): x, y and flags, laid out so that work on a point runs along the objects."""
    return np.ascontiguousarray(_points(boxes).take(rows, axis=0)[:, :count].T)


def _extents(x: Floats, y: Floats) -> Floats:
    """From (K, N) each, with NaN for points that do not count, to (N, 4)."""
    return np.column_stack([end.reduce(axis) for end in (np.fmin, np.fmax) for axis in (x, y)])


def _mean_of_used(values: Floats, is_used: Bools) -> Floats:
    """(P, K) to (P,). Adding zeros for the others would round the sums unlike pycocotools."""
    counts, means = is_used.sum(axis=1), np.empty(len(values))
    for count in np.flatnonzero(np.bincount(counts)).tolist():
        rows = np.flatnonzero(counts == count)
        means[rows] = values[rows][is_used[rows]].reshape(-1, count).sum(axis=1) / count
    return means
