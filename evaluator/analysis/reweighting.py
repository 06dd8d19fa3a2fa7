"""Each class's AP under many weightings of the images at once, for the bootstrap.

Precision peaks at the last of a run of true positives, whatever the weights. So AP under an
envelope needs the weighted counts at those places only, with one column for each weighting.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from boxscore.core.arrays import Array, Bools, Floats, Ints
from boxscore.evaluator.engine.tally import Tally
from boxscore.evaluator.metrics.average_precision import COCO_RECALLS, ELEVEN_RECALLS

_STRETCH = 20  # a byte holds the sum of so many weights, as the bootstrap draws them
_COUNTS_AT_ONCE = 1 << 22


def _levels_reached(levels: Array, recall: Floats, reaches: Any = np.greater_equal) -> Ints:
    """The levels run evenly from 0 to 1, so only the nearest is in doubt. A search takes longer."""
    nearest = (recall * (len(levels) - 1) + 0.5).astype(np.int64)
    nearest += reaches(recall, levels.take(nearest, mode="clip"))
    return nearest


def _share_reached(levels: Array) -> Callable[[Floats], Floats]:
    return lambda recall: _levels_reached(levels, recall) / len(levels)


# By interpolation, the AP of a detector that reaches a recall with no false positive.
CREDITS: dict[str, Callable[[Floats], Floats]] = {
    "101-point": _share_reached(COCO_RECALLS),
    **{name: _share_reached(recalls) for name, recalls in ELEVEN_RECALLS.items()},
    "all-point": lambda recall: recall,
    "trapezoid": lambda recall: (
        (_levels_reached(COCO_RECALLS, recall, np.greater) - 0.5).clip(0) / 100
    ),
}


class _Class(NamedTuple):
    """Its candidates are the detections that match something at some threshold."""

    truths: Ints  # the image of each, as for the next two
    always_false: Ints
    candidates: Ints
    false_before: Ints  # (candidates,): how many of the `always_false`
    is_true: Bools  # (thresholds, candidates)
    is_false: Bools

    @property
    def size(self) -> int:
        return max(len(self.truths), len(self.always_false) + len(self.candidates))

    def peaks(self) -> tuple[Ints, Ints]:
        """(P,) thresholds and (P,) candidates: the true positives that end a run."""
        false_so_far = self.false_before + self.is_false.cumsum(axis=1)
        threshold, candidate = np.nonzero(self.is_true)
        run = threshold * (self.size + 1) + false_so_far[threshold, candidate]
        is_last = np.diff(run, append=-1) != 0
        return threshold[is_last], candidate[is_last]


class _Sums(NamedTuple):
    """Running sums of the weights of a list of images, each shaped (places, weightings)."""

    weights: Array  # (images, weightings), of a type that holds the sum of a stretch
    kind: np.dtype[Any]  # of the sums

    def up_to(self, images: Ints, stops: Ints) -> Array:
        """`cumsum` adds one number at a time, so short stretches are summed side by side first."""
        count = int(stops.max(initial=0)) // _STRETCH + 1
        steps = np.resize(images, (count, _STRETCH)).T
        within = np.empty((_STRETCH + 1, count, self.weights.shape[1]), self.weights.dtype)
        within[0] = 0
        for step, (before, after) in zip(steps, pairwise(within), strict=True):
            self.weights.take(step, axis=0, out=after, mode="clip")
            after += before
        stretches = np.zeros((count, self.weights.shape[1]), self.kind)
        np.cumsum(within[-1, :-1], axis=0, dtype=self.kind, out=stretches[1:])
        stretch, step = np.divmod(stops, _STRETCH)
        sums = stretches.take(stretch, axis=0)
        sums += within.reshape(-1, sums.shape[1]).take(step * count + stretch, axis=0)
        return sums

    def along_rows(self, images: Ints, flags: Bools, row: Ints, column: Ints) -> Array:
        """Of the images that a row of `flags` marks, up to and with a column.

        The rows are summed end to end. That may wrap round, which leaves the differences right.
        """
        flagged, row_starts = np.flatnonzero(flags), np.arange(len(flags)) * len(images)
        stops = np.searchsorted(flagged, np.append(row_starts, row_starts[row] + column + 1))
        sums = self.up_to(np.tile(images, len(flags))[flagged], stops)
        sums[len(flags) :] -= sums.take(row, axis=0)
        return sums[len(flags) :]


class Reweighting:
    """For a protocol whose interpolation is among the `CREDITS`."""

    def __init__(self, tally: Tally) -> None:
        matches, truth = tally.matches, tally.matches.selection.scene.truth.boxes
        self._credit = CREDITS[matches.selection.rules.interpolation]
        counted = np.flatnonzero(matches.counted[tally.band])
        truths = truth.image[counted[np.argsort(truth.label[counted])]]
        always_false, is_true, is_false = tally.outcomes()
        spans = (
            [slice(*ends) for ends in pairwise(starts.tolist())]
            for starts in (
                np.append(0, np.cumsum(tally.positives())),
                np.searchsorted(always_false, matches.class_starts),
                np.searchsorted(tally.positions, matches.class_starts),
            )
        )
        self._classes = [
            _Class(
                truths[labelled],
                matches.detection_image[always_false[others]],
                matches.detection_image[tally.positions[own]],
                np.searchsorted(always_false[others], tally.positions[own]),
                is_true[:, own],
                is_false[:, own],
            )
            for labelled, others, own in zip(*spans, strict=True)
        ]

    def class_aps(self, weights: Ints) -> Floats:
        """(weightings, classes), from (weightings, images). Without positives it is NaN."""
        heaviest = int(weights.max(initial=1))
        # The narrowest types that hold every count are the fastest.
        by_image = weights.T.astype(np.min_scalar_type(heaviest * _STRETCH), "C")
        aps = np.full((len(weights), len(self._classes)), np.nan)
        for label, each in enumerate(self._classes):
            kind = np.min_scalar_type(heaviest * each.size)
            width = _COUNTS_AT_ONCE // (each.size + 1) + 1
            for start in range(0, len(weights), width) if len(each.truths) else ():
                some = np.ascontiguousarray(by_image[:, start : start + width])
                aps[start : start + width, label] = self._ap(each, _Sums(some, kind))
        return aps

    def _ap(self, each: _Class, sums: _Sums) -> Floats:
        """(weightings,)."""
        threshold, peak = each.peaks()
        true = sums.along_rows(each.candidates, each.is_true, threshold, peak)
        seen = sums.along_rows(each.candidates, each.is_false, threshold, peak)
        seen += sums.up_to(each.always_false, each.false_before[peak])
        seen += true
        seen += seen == 0  # where nothing so far was drawn, precision is then 0
        [positives] = sums.up_to(each.truths, np.array([len(each.truths)]))
        totals, total = np.unique(positives, return_inverse=True)
        counts = np.arange(int(true.max(initial=0)) + 1)
        credits = self._credit(counts / totals.clip(1)[:, None])  # by total, then by count
        area = np.zeros(len(positives))
        for first, last in pairwise(np.searchsorted(threshold, range(len(each.is_true) + 1))):
            envelope = true[first:last] / seen[first:last]
            backwards = envelope[::-1].view(np.int64)  # in the same order, and thrice as fast
            np.maximum.accumulate(backwards, out=backwards)
            credit = credits.take(true[first:last] + total * len(counts), mode="clip")
            area += np.einsum("pw,pw->w", envelope, credit)  # each peak earns what it adds
            area -= np.einsum("pw,pw->w", envelope[1:], credit[:-1])
        return np.where(positives > 0, area / len(each.is_true), np.nan)
