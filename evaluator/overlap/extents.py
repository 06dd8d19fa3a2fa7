"""Pairs of shapes of any kind. Only those whose extents meet are measured."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from boxscore.core import limits
from boxscore.core.arrays import Bools, Floats, Ints, counting_up, places_in, spans
from boxscore.core.errors import InputError
from boxscore.core.ordering import stable_sort
from boxscore.evaluator.overlap.pairs import NO_PAIRS, Grouped, Pairs, rows_at

_PAIRS_AT_ONCE = 1 << 15


class Comparison(NamedTuple):
    """Some truths and detections, ready to be measured. An extent is left, top, right, bottom."""

    truth_extents: Floats  # (T, 4): a detection that stays outside is below the threshold
    detection_extents: Floats  # (D, 4)
    # Takes (P,) truths, detections, and whether the truth is a region. It may give 0 in place of
    # an overlap below the threshold.
    measure: Callable[[Ints, Ints, Bools], Floats]


Compare = Callable[[Ints, Ints, float], Comparison]  # rows of truths, of detections; the threshold


def shape_pairs(
    compare: Compare,
    at_once: int,
    truths: Grouped,
    detections: Grouped,
    threshold: float,
    covers: Bools | None,
) -> Pairs:
    """`FindPairs`, with the shapes of about `at_once` objects in memory at a time."""
    covers = np.zeros(len(truths.group), bool) if covers is None else covers
    parts, total = [NO_PAIRS], 0
    for truth, detection in _whole_groups(truths.group, detections.group, at_once):
        truth_extents, detection_extents, measure = compare(
            rows_at(truths.rows, truth), rows_at(detections.rows, detection), threshold
        )
        if threshold <= 0:  # which even shapes far apart reach
            truth_extents = np.tile([-np.inf, -np.inf, np.inf, np.inf], (len(truth), 1))
        for t, d in _meeting(
            truths.group[truth], truth_extents, detections.group[detection], detection_extents
        ):
            overlap = measure(t, d, covers[truth[t]])
            parts.append(Pairs(truth[t], detection[d], overlap).take(overlap >= threshold))
            total += len(parts[-1].truth)
            if total > limits.OVERLAPPING_PAIRS:
                raise InputError(
                    f"More than the limit of {limits.OVERLAPPING_PAIRS:,} pairs of shapes overlap. "
                    "Remove duplicates, or apply non-maximum suppression."
                )
    pairs = Pairs.concatenate(parts)
    return pairs.take(stable_sort(pairs.truth.copy())[0])


def _whole_groups(
    truth_group: Ints, detection_group: Ints, at_once: int
) -> Iterator[tuple[Ints, Ints]]:
    """Batches of the places of the truths and detections in groups that have both."""
    truth_group, detection_group = places_in(truth_group, detection_group)
    has_both = np.zeros(len(truth_group) + 1, bool)
    has_both[detection_group] = True
    has_both[-1] = False  # for -1, where a detection's group has no truth
    orders, starts = [], []
    for group in (truth_group, detection_group):
        places = np.flatnonzero(has_both[group])
        orders.append(places[stable_sort(group[places])[0]])
        starts.append(np.append(0, np.cumsum(np.bincount(group[places], minlength=len(has_both)))))
    for first, last in spans(np.diff(starts[0] + starts[1]), at_once):
        truth, detection = (o[s[first] : s[last]] for o, s in zip(orders, starts, strict=True))
        if len(truth):
            yield truth, detection


def _meeting(
    truth_group: Ints, truth_extents: Floats, detection_group: Ints, detection_extents: Floats
) -> Iterator[tuple[Ints, Ints]]:
    """Batches of the pairs within each group whose extents meet.

    With a group's detections sorted by their left edges, a truth's candidates are one window: from
    the first that reaches its left edge to the last that starts before its right one.
    """
    low, high = detection_extents[:, 0].min(), detection_extents[:, 2].max()
    scale = 0.5 / max(high - low, 1e-9)

    def keys(group: Ints, x: Floats) -> Floats:
        """They rise with the group, then with x. Rounding can only widen a window."""
        return np.asarray(group + (x.clip(low, high) - low) * scale)

    left_keys = keys(detection_group, detection_extents[:, 0])
    order = np.argsort(left_keys)
    left, top, right, bottom = detection_extents.T.take(order, axis=1)
    truth_left, truth_top, truth_right, truth_bottom = np.ascontiguousarray(truth_extents.T)
    furthest = np.maximum.accumulate(keys(detection_group[order], right))
    starts = np.searchsorted(furthest, keys(truth_group, truth_left))
    ends = np.searchsorted(left_keys[order], keys(truth_group, truth_right), side="right")
    counts = np.maximum(ends - starts, 0)
    for first, last in spans(counts, _PAIRS_AT_ONCE):
        t = np.repeat(np.arange(first, last), counts[first:last])
        d = counting_up(counts[first:last], starts[first:last])
        level = np.flatnonzero((bottom[d] >= truth_top[t]) & (top[d] <= truth_bottom[t]))
        t, d = t[level], d[level]
        meets = np.flatnonzero((right[d] >= truth_left[t]) & (left[d] <= truth_right[t]))
        if len(meets):
            yield t[meets], order[d[meets]]


def shared_area(a: Floats, b: Floats) -> Floats:
    """Of two (N, 4) extents, row by row."""
    width, height = (
        np.minimum(a[:, axis + 2], b[:, axis + 2]) - np.maximum(a[:, axis], b[:, axis])
        for axis in (0, 1)
    )
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))


def iou(shared: Floats, truth_area: Floats, detection_area: Floats, covers: Bools) -> Floats:
    """(P,): the IoU, or where the truth `covers`, the share of the detection inside it.

    `shared` may be an upper bound, and the result then is one.
    """
    shared = np.minimum(shared, np.minimum(truth_area, detection_area))
    whole = np.where(covers, detection_area, truth_area + detection_area - shared)
    return np.divide(shared, whole, out=np.zeros(len(shared)), where=shared > 0)
