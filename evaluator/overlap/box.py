"""The IoU of upright boxes, for the pairs that can reach a threshold and not for all."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from boxscore.core import limits
from boxscore.core.arrays import Bools, Floats, Ints, places_in, take_rows
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError
from boxscore.core.objects import Boxes
from boxscore.core.ordering import stable_sort
from boxscore.core.records import value_record
from boxscore.evaluator.overlap.pairs import NO_PAIRS, FindPairs, Grouped, Overlap, Pairs, rows_at

_BATCH = 1 << 16  # candidate pairs at a time, so that they stay in cache


@value_record
class BoxOverlap(Overlap):
    name = "bbox"
    block_size = 1 << 16
    padding: float = 0  # added to each denominator

    def between(self, truth: Dataset, detections: Boxes) -> FindPairs:
        return partial(self._pairs, truth.boxes.xywh, detections.xywh)

    def _pairs(
        self,
        truth_xywh: Floats,
        detection_xywh: Floats,
        truths: Grouped,
        detections: Grouped,
        threshold: float,
        covers: Bools | None,
    ) -> Pairs:
        return box_pairs(
            truths.group,
            take_rows(truth_xywh, truths.rows),
            detections.group,
            lambda places: take_rows(detection_xywh, rows_at(detections.rows, places)),
            threshold,
            covers,
            self.padding,
        )


def box_iou(
    truth: Floats, detection: Floats, covers: Bools | bool = False, padding: float = 0
) -> Floats:
    """Of two (N, 4) xywh, row by row: the IoU, or where the truth `covers`, the share inside it.

    The operations and their order are pycocotools', so the doubles are the same.
    """
    (tx, ty, tw, th), (dx, dy, dw, dh) = truth.T, detection.T
    width = np.minimum(dx + dw, tx + tw) - np.maximum(dx, tx)
    height = np.minimum(dy + dh, ty + th) - np.maximum(dy, ty)
    shared = np.maximum(width, 0, out=width) * np.maximum(height, 0, out=height)
    detection_area = dw * dh
    whole = detection_area + tw * th - shared
    np.copyto(whole, detection_area, where=covers)
    if padding:
        whole += padding
    with np.errstate(invalid="ignore", divide="ignore"):
        ratio: Floats = shared / whole
    return np.fmax(ratio, 0, out=ratio)  # 0 / 0 is no overlap


def box_pairs(
    truth_group: Ints,
    truth_xywh: Floats,
    detection_group: Ints,
    detection_boxes: Callable[[Ints], Floats],
    threshold: float,
    covers: Bools | None = None,
    padding: float = 0,
) -> Pairs:
    """The pairs within each group whose overlap reaches `threshold`. A group of -1 has none.

    `detection_boxes` gives the boxes of some detections: most have no truth in their group.
    """
    truth_group, detection_group = places_in(truth_group, detection_group)
    rows = np.flatnonzero(detection_group >= 0)
    if not len(rows):
        return NO_PAIRS
    detection_group, detection_xywh = detection_group[rows], detection_boxes(rows)
    truth_xywh = np.asfortranarray(truth_xywh)
    parts, total = [], 0
    for truth, detection in _candidates(
        truth_group, truth_xywh, detection_group, detection_xywh, threshold
    ):
        boxes = take_rows(truth_xywh, truth), take_rows(detection_xywh, detection)
        values = box_iou(*boxes, False if covers is None else covers[truth], padding)
        parts.append(
            Pairs(truth, rows[detection], values).take(np.flatnonzero(values >= threshold))
        )
        total += len(parts[-1].truth)
        if total > limits.OVERLAPPING_PAIRS:
            raise InputError(
                f"More than the limit of {limits.OVERLAPPING_PAIRS:,} pairs of boxes overlap. "
                "Remove duplicate boxes, or apply non-maximum suppression."
            )
    return Pairs.concatenate(parts)


def _candidates(
    truth_group: Ints,
    truth_xywh: Floats,
    detection_group: Ints,
    detection_xywh: Floats,
    threshold: float,
) -> Iterator[tuple[Ints, Ints]]:
    """Batches of the pairs in which the detection's centre is within the truth's reach.

    Each group is cut into as many upright strips as it has detections. With the detections
    sorted by strip, a truth's candidates are one window.
    """
    (detection_x, detection_y), (truth_x, truth_y) = _centres(detection_xywh), _centres(truth_xywh)
    reach_x, reach_y = (_reach(truth_xywh[:, axis::2], threshold) for axis in (0, 1))
    sizes = np.bincount(detection_group, minlength=len(truth_group))
    first_strips, low = np.cumsum(sizes) - sizes, truth_x.min()
    scale = 1 / max(truth_x.max() - low, 1e-9)

    def strips(x: Floats, size: Ints, first: Ints) -> Ints:
        across: Floats = ((x - low) * scale).clip(0, 1 - 1e-9) * size
        return first + across.astype(np.int64)

    order, strip = stable_sort(
        strips(detection_x, sizes[detection_group], first_strips[detection_group])
    )
    strip_starts = np.append(0, np.cumsum(np.bincount(strip, minlength=len(strip))))
    of_truths = sizes[truth_group], first_strips[truth_group]
    starts = strip_starts[strips(truth_x - reach_x, *of_truths)]
    counts = strip_starts[strips(truth_x + reach_x, *of_truths) + (of_truths[0] > 0)] - starts

    detection_y, ends = detection_y[order], np.cumsum(counts)
    shifts = starts + counts - ends  # from a candidate's number to its place in the order
    cuts = np.searchsorted(ends, np.arange(_BATCH, ends[-1], _BATCH)).tolist()
    for first, last in pairwise(dict.fromkeys([0, *cuts, len(counts)])):
        truth = np.repeat(np.arange(first, last), counts[first:last])
        place = shifts.take(truth)
        place += np.arange(len(place)) + (ends[first] - counts[first])
        distance = detection_y.take(place)
        distance -= truth_y.take(truth)
        near = np.flatnonzero(np.abs(distance, out=distance) <= reach_y.take(truth))
        yield truth[near], order[place[near]]


def _centres(xywh: Floats) -> tuple[Floats, Floats]:
    return xywh[:, 0] + xywh[:, 2] * 0.5, xywh[:, 1] + xywh[:, 3] * 0.5


def _reach(start_and_size: Floats, threshold: float) -> Floats:
    """How far a detection's centre can be from a truth's, along one axis.

    At an overlap of 0.5 or more it lies inside the truth. Below that the detection can be
    1 / threshold times as long, and stick out on one side.
    """
    start, size = start_and_size.T
    if threshold <= 0:
        return np.full(len(size), np.inf)
    factor = max(0.5, (1 - threshold) / (2 * threshold))
    reach: Floats = np.abs(size) * (factor * (1 + 1e-9)) + np.abs(start) * 1e-12  # with rounding
    return reach
