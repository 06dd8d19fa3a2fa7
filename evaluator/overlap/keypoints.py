"""Object keypoint similarity (OKS), as COCO defines it and as Ultralytics varies it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from boxscore.core import limits
from boxscore.core.arrays import Bools, Floats, Ints
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, counted, quote
from boxscore.core.objects import Boxes
from boxscore.core.shapes.column import extents_of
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


@dataclass(frozen=True)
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
        is_stated = np.array([isinstance(n, (int, float)) and n >= 0 for n in stated], bool)
        return np.where(is_stated, stated == 0, is_unlabelled)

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
    refuse_objects(truth, boxes, counts == 0, "has no keypoints", "Add them, or score boxes.")
    if not np.abs([points.min(initial=0), points.max(initial=0)]).max() <= limits.MAGNITUDE:
        is_finite = (np.abs(points[:, :, :2]) <= limits.MAGNITUDE).all(axis=2)
        is_broken = np.asarray((~is_finite & ~np.isnan(points[:, :, 2])).any(axis=1))
        refuse_objects(truth, boxes, is_broken, "has a keypoint that is not finite", "Mend it.")
    return counts


def _compare(
    truth: Boxes,
    truth_area: Floats,
    detections: Boxes,
    variances: Floats,
    truth_rows: Ints,
    detection_rows: Ints,
    threshold: float,
) -> Comparison:
    points = _points(truth)[truth_rows, : len(variances)]
    detected = _points(detections)[detection_rows, : len(variances), :2]
    area = truth_area[truth_rows] + np.spacing(1)

    # A point aims at the labelled one. If none is labelled, all aim at the box, grown by its size.
    is_used = points[:, :, 2] > 0
    is_blank = ~is_used.any(axis=1)
    is_used[is_blank] = True
    start, size = np.hsplit(truth.xywh[truth_rows[is_blank]], 2)
    low, high = points[:, :, :2].copy(), points[:, :, :2].copy()
    low[is_blank], high[is_blank] = (start - size)[:, None], (start + size * 2)[:, None]

    # A mean reaches the threshold only if one of its terms does.
    reach = np.sqrt(-2 * np.log(max(threshold * (1 - 1e-9), 1e-300)) * variances.max() * area)
    aims = np.where(np.tile(is_used, 2)[:, :, None], np.hstack([low, high]), np.nan)
    extents = extents_of(aims) + reach[:, None] * [-1, -1, 1, 1]

    def measure(t: Ints, d: Ints, covers: Bools) -> Floats:
        found = detected[d]
        squares = (found - np.minimum(np.maximum(found, low[t]), high[t])) ** 2
        error = (squares[:, :, 0] + squares[:, :, 1]) / variances / area[t, None] / 2
        return _mean_of_used(np.exp(-error), is_used[t])

    return Comparison(extents, extents_of(detected), measure)


def _mean_of_used(values: Floats, is_used: Bools) -> Floats:
    """(P, K) to (P,). Adding zeros for the others would round the sums unlike pycocotools."""
    counts, means = is_used.sum(axis=1), np.empty(len(values))
    for count in np.flatnonzero(np.bincount(counts)).tolist():
        rows = np.flatnonzero(counts == count)
        means[rows] = values[rows][is_used[rows]].reshape(-1, count).sum(axis=1) / count
    return means
