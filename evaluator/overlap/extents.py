"""Pairs of shapes of any kind. Only those whose extents meet are measured."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from boxscore.core import limits
from boxscore.core.arrays import Array, Bools, Floats, Ints, counting_up, spans
from boxscore.core.errors import InputError
from boxscore.evaluator.overlap.pairs import NO_PAIRS, Grouped, Pairs, rows_at

_PAIRS_AT_ONCE = 1 << 14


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
    return pairs.take(np.argsort(pairs.truth, kind="stable"))


def _whole_groups(
    truth_group: Ints, detection_group: Ints, at_once: int
) -> Iterator[tuple[Ints, Ints]]:
    """Batches of the places of the truths and detections in groups that have both."""
    shared = np.intersect1d(truth_group, detection_group)
    orders, starts = [], []
    for group in (truth_group, detection_group):
        places = np.flatnonzero(np.isin(group, shared))
        orders.append(places[np.argsort(group[places], kind="stable")])
        starts.append(np.append(np.searchsorted(group[orders[-1]], shared), len(places)))
    for first, last in spans(np.diff(starts[0] + starts[1]), at_once):
        yield (
            orders[0][starts[0][first] : starts[0][last]],
            orders[1][starts[1][first] : starts[1][last]],
        )


def _meeting(
    truth_group: Ints, truth_extents: Floats, detection_group: Ints, detection_extents: Floats
) -> Iterator[tuple[Ints, Ints]]:
    """Batches of the pairs within each group whose extents meet.

    With a group's detections sorted by their left edges, a truth's candidates are one window: from
    the first that reaches its left edge to the last that starts before its right one.
    """
    order = np.lexsort((detection_extents[:, 0], detection_group))
    left, top, right, bottom = detection_extents[order].T.copy()
    group = detection_group[order]
    truth_left, truth_top, truth_right, truth_bottom = truth_extents.T.copy()
    furthest = np.maximum.accumulate(_keys(group, right))
    starts = np.searchsorted(furthest, _keys(truth_group, truth_left))
    ends = np.searchsorted(_keys(group, left), _keys(truth_group, truth_right), side="right")
    counts = np.maximum(ends - starts, 0)
    for first, last in spans(counts, _PAIRS_AT_ONCE):
        t = np.repeat(np.arange(first, last), counts[first:last])
        d = counting_up(counts[first:last], starts[first:last])
        meets = (
            (right[d] >= truth_left[t]) & (bottom[d] >= truth_top[t]) & (top[d] <= truth_bottom[t])
        )
        if meets.any():
            yield t[meets], order[d[meets]]


def _keys(group: Ints, x: Floats) -> Array:
    """NumPy orders complex numbers by their real part and then by the other, with no rounding."""
    keys = group.astype(np.complex128)
    keys.imag = x
    return keys


def extents_of(points: Floats) -> Floats:
    """(N, K, 2) points, of which some may be NaN, to (N, 4) extents."""
    by_point = np.ascontiguousarray(points.transpose(1, 0, 2))  # reducing the first axis is fast
    return np.hstack([np.fmin.reduce(by_point), np.fmax.reduce(by_point)])


def shared_area(a: Floats, b: Floats) -> Floats:
    """Of two (N, 4) extents, row by row."""
    sides = np.maximum(np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2]), 0)
    return np.asarray(sides[:, 0] * sides[:, 1])


def iou(shared: Floats, truth_area: Floats, detection_area: Floats, covers: Bools) -> Floats:
    """(P,): the IoU, or where the truth `covers`, the share of the detection inside it.

    `shared` may be an upper bound, and the result then is one.
    """
    shared = np.minimum(shared, np.minimum(truth_area, detection_area))
    whole = np.where(covers, detection_area, truth_area + detection_area - shared)
    return np.divide(shared, whole, out=np.zeros(len(shared)), where=shared > 0)
