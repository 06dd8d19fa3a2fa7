"""How a precision-recall curve becomes one number."""

from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np

from boxscore.core.arrays import Floats, Ints, counting_up, firsts_of, trapezoid_area
from boxscore.evaluator.engine.tally import Hits
from boxscore.evaluator.options import Interpolation

_EPSILON = float(np.spacing(1))
COCO_RECALLS = np.linspace(0, 1, 101)
# MATLAB builds 0:0.1:1 from both ends, so its 0.6 and 0.7 are not NumPy's.
VOC07_RECALLS = np.array([k * 0.1 if k <= 5 else 1 - (10 - k) * 0.1 for k in range(11)])
ELEVEN_RECALLS = {"11-point": VOC07_RECALLS, "11-point-numpy": np.arange(11) * 0.1}


def precision(hits: Hits) -> Floats:
    return hits.true / hits.seen


def coco_precision(hits: Hits) -> Floats:
    """With pycocotools' epsilon, which shows only when the first detection is right."""
    return hits.true / (hits.seen + _EPSILON)


class RecallGrid:
    """Where each class's true positives reach each of some recalls, which rise from 0.

    A class with few truths reaches many recalls at once. So values are worked out for each stretch
    of true positives between two recalls, and only then spread over the recalls.

    Attributes:
        label: (S,), each stretch's class.
        stretch: (recalls, classes that have positives): the first stretch that reaches each.
    """

    def __init__(self, positives: Ints, recalls: Floats) -> None:
        present = np.flatnonzero(positives)
        totals, kind = np.unique(positives[present], return_inverse=True)
        needed = np.ceil(recalls * totals[:, None])
        # The product is rounded, so go by the very division with which recall is computed.
        needed -= (needed - 1) / totals[:, None] >= recalls
        needed += needed / totals[:, None] < recalls
        before = np.maximum(needed - 1, 0).astype(np.int64)
        is_new = np.diff(before, prepend=-1) > 0
        counts = is_new.sum(axis=1)
        self.label = present.repeat(counts[kind])
        self._hits_before = before[is_new][counting_up(counts[kind], firsts_of(counts)[kind])]
        self.stretch = (np.cumsum(is_new, axis=1) - 1).T.take(kind, 1) + firsts_of(counts[kind])

    def first_hits(self, hits: Hits) -> tuple[Ints, Ints]:
        """The stretches that are reached, and the place among the `hits` of each one's first."""
        reached = np.flatnonzero(self._hits_before < hits.counts[self.label])
        return reached, firsts_of(hits.counts)[self.label[reached]] + self._hits_before[reached]

    def best(self, hits: Hits, values: Floats) -> Floats:
        """(S,): the highest of the hits' `values` in each stretch and after it, or 0."""
        (reached, firsts), best = self.first_hits(hits), np.zeros(len(self.label))
        best[reached] = envelope(np.maximum.reduceat(values, firsts), self.label[reached])
        return best


def best_from_recall(
    settings: Iterable[Hits], positives: Ints, recalls: Floats, value: Callable[[Hits], Floats]
) -> Floats:
    """(settings, recalls, classes that have positives): the highest `value` from each recall on."""
    grid = RecallGrid(positives, recalls)
    best: Floats = np.array([grid.best(hits, value(hits)) for hits in settings])
    return np.asarray(best.take(grid.stretch, axis=1))


def precision_samples(
    settings: Iterable[Hits], positives: Ints, interpolation: Interpolation
) -> Floats:
    """Values whose mean is AP, shaped (settings, samples, classes that have positives)."""
    if interpolation == "101-point":
        return best_from_recall(settings, positives, COCO_RECALLS, coco_precision)
    if interpolation in ELEVEN_RECALLS:
        return best_from_recall(settings, positives, ELEVEN_RECALLS[interpolation], precision)
    areas = [_AREAS[interpolation](hits, positives)[positives > 0] for hits in settings]
    return np.array(areas)[:, None, :]


def envelope(values: Floats, label: Ints) -> Floats:
    """Each value raised to the highest at or after it in its class."""
    # Complex numbers compare by their real part first, so the maximum restarts at each class.
    keyed = np.empty(len(values), np.complex128)
    keyed.real, keyed.imag = -label[::-1], values[::-1]
    return np.maximum.accumulate(keyed).imag[::-1]


def _step_area(heights: Floats, hits: Hits, positives: Ints) -> Floats:
    """Each true positive raises recall by 1 / positives."""
    return np.bincount(hits.label, heights, len(positives)) / np.maximum(positives, 1)


def _trapezoid_area(hits: Hits, positives: Ints, *, sloped: bool) -> Floats:
    """Ultralytics: 101 samples of the enveloped polyline, under the trapezoid rule.

    Each true positive gives two corners, just before and just after it. Past the last one the
    line drops at once, or in the first generation slopes to precision 0 at recall 1.
    """
    seen = hits.seen
    before = np.where(seen > 1, (hits.true - 1) / np.maximum(seen - 1, 1), 1)
    heights = envelope(np.column_stack([before, precision(hits)]).ravel(), hits.label.repeat(2))
    recalls = np.column_stack([hits.true - 1, hits.true]) / positives[hits.label, None]
    final = hits.counts / np.maximum(hits.seen_counts, 1) * sloped

    samples = np.zeros((len(positives), len(COCO_RECALLS)))
    for label, (start, stop) in enumerate(pairwise([0, *np.cumsum(hits.counts).tolist()])):
        if start < stop:
            x = np.concatenate([recalls[start:stop].ravel(), [recalls[stop - 1, 1], 1]])
            y = np.concatenate([heights[2 * start : 2 * stop], [final[label], 0]])
            samples[label] = np.interp(COCO_RECALLS, x, y)
    return trapezoid_area(samples, COCO_RECALLS)


def _raw_trapezoid_area(hits: Hits, positives: Ints) -> Floats:
    """CrowdHuman: no envelope, and nothing left of the first detection's point."""
    before = (hits.true - 1) / np.maximum(hits.seen - 1, 1)
    return _step_area((hits.seen > 1) * (before + precision(hits)) / 2, hits, positives)


_AREAS: dict[str, Callable[[Hits, Ints], Floats]] = {
    "all-point": lambda h, positives: _step_area(envelope(precision(h), h.label), h, positives),
    "uninterpolated": lambda h, positives: _step_area(precision(h), h, positives),
    "raw-trapezoid": _raw_trapezoid_area,
    "trapezoid": lambda h, positives: _trapezoid_area(h, positives, sloped=False),
    "trapezoid-sloped": lambda h, positives: _trapezoid_area(h, positives, sloped=True),
}
