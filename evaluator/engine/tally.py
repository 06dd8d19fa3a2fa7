"""Count at the true positives only. Precision peaks there, so they decide every summary."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from boxscore.core.arrays import Array, Bools, Ints, counting_up
from boxscore.core.records import record
from boxscore.evaluator.engine.matching import Matches

TRUE, FALSE, IGNORED = 1, 0, -1


class Hits(NamedTuple):
    """The true positives of one setting, by class and falling score."""

    rows: Ints  # among the tally's `positions`
    seen: Ints  # true and false positives in the class so far, this one included
    counts: Ints  # for each class, all its true positives
    seen_counts: Ints  # ... and all its true and false ones

    @property
    def true(self) -> Ints:
        """In the class so far, this one included."""
        return counting_up(self.counts, 1)

    @property
    def label(self) -> Ints:
        return np.repeat(np.arange(len(self.counts)), self.counts)


class _Candidates(NamedTuple):
    """Those that are no false positives at some threshold; a bit for each threshold."""

    positions: Ints
    true: Array
    gained: Array  # true, though the detection's own size lies outside the band
    lost: Array  # absorbed, though it lies inside


@record
class Tally:
    """One size band of a matching, with at most `cap` detections for each image and class."""

    matches: Matches
    band: int = 0
    cap: int | None = None

    def positives(self, image_weights: Ints | None = None) -> Ints:
        """For each class, the truths that count."""
        truth = self.matches.selection.scene.truth.boxes
        rows = np.flatnonzero(self.matches.counted[self.band])
        weights = None if image_weights is None else image_weights[truth.image[rows]]
        return np.bincount(truth.label[rows], weights, self.matches.class_count).astype(np.int64)

    @cached_property
    def _countable(self) -> Bools:
        """By position, the detections that count unless an ignored truth absorbs them."""
        matches = self.matches
        flags: Bools = matches.in_bands[self.band]
        if self.cap is not None:
            flags = flags & (matches.ranks < self.cap)
        return np.ones(len(matches.rows), bool) if flags.all() else flags.take(matches.rows)

    @cached_property
    def _candidates(self) -> _Candidates:
        matches = self.matches
        is_countable = self._countable[matches.positions]
        true = matches.band_bits(matches.true, self.band)
        if self.cap is not None:
            true = true * (matches.ranks[matches.rows[matches.positions]] < self.cap)
        lost = matches.band_bits(matches.absorbed, self.band) * is_countable
        rows = np.flatnonzero(true | lost != 0)
        return _Candidates(
            matches.positions[rows], true[rows], (true * ~is_countable)[rows], lost[rows]
        )

    @property
    def positions(self) -> Ints:
        return self._candidates.positions

    def hits(self, image_weights: Ints | None = None) -> Iterator[Hits]:
        """For each threshold. With weights, it is as if each image stood that many times."""
        positions, true, gained, lost = self._candidates
        class_starts = self.matches.class_starts
        candidate_starts = np.searchsorted(positions, class_starts)
        countable: Array = self._countable
        weights = None
        if image_weights is not None:
            weights = image_weights.astype(np.int32).take(self.matches.detection_image)
            countable, weights = weights * countable, weights[positions]
        # The running count of countable detections is right, but for a few gained and lost.
        counted_before = _sums_before(countable)
        at_candidates, at_classes = counted_before[positions + 1], counted_before[class_starts]
        exceptions = np.flatnonzero(gained | lost != 0)
        gained, lost = gained[exceptions], lost[exceptions]
        exceptions_so_far = np.repeat(
            np.arange(len(exceptions) + 1), np.diff(exceptions, prepend=0, append=len(positions))
        )
        exception_starts = np.searchsorted(exceptions, candidate_starts)

        for bit in range(len(self.matches.selection.rules.iou_thresholds)):
            changes = (gained & 1 << bit != 0).view(np.int8) - (lost & 1 << bit != 0).view(np.int8)
            corrections = _sums_before(
                changes if weights is None else changes * weights[exceptions]
            )
            rows = np.flatnonzero(true & 1 << bit != 0)
            seen = at_candidates[rows] + corrections[exceptions_so_far[rows]]
            if weights is not None:  # each copy of a hit is one further on
                copies = weights[rows].astype(np.int64)
                rows, seen = np.repeat(rows, copies), counting_up(copies, seen - copies + 1)
            counts = np.diff(np.searchsorted(rows, candidate_starts))
            before_class = at_classes + corrections[exception_starts]
            seen -= np.repeat(before_class[:-1], counts)
            yield Hits(rows, seen, counts, np.diff(before_class))

    def true_counts(self, cap: int) -> Ints:
        """True positives by threshold and class, under a cap that may be lower than the tally's."""
        matches, (positions, true, _, _) = self.matches, self._candidates
        if cap < matches.selection.rules.max_dets[-1]:
            rows = np.flatnonzero(matches.ranks[matches.rows[positions]] < cap)
            positions, true = positions[rows], true[rows]
        starts, bits = (
            np.searchsorted(positions, matches.class_starts),
            range(len(matches.selection.rules.iou_thresholds)),
        )
        before = [np.searchsorted(np.flatnonzero(true & 1 << bit != 0), starts) for bit in bits]
        return np.asarray(np.diff(before), np.int64)

    def outcomes(self) -> tuple[Ints, Bools, Bools]:
        """The positions that are false at every threshold, apart from the tally's `positions`; and
        for those, (thresholds, positions) twice: which are true, and which false.
        """
        positions, true, _, lost = self._candidates
        others = self._countable.copy()
        others[positions] = False
        bits = range(len(self.matches.selection.rules.iou_thresholds))
        is_true = np.array([true & 1 << bit != 0 for bit in bits], bool)
        is_lost = np.array([lost & 1 << bit != 0 for bit in bits], bool)
        return np.flatnonzero(others), is_true, self._countable[positions] & ~(is_true | is_lost)

    def status(self) -> Array:
        """By position, at the first threshold: TRUE, FALSE or IGNORED."""
        positions, true, _, lost = self._candidates
        status = np.where(self._countable, np.int8(FALSE), np.int8(IGNORED))
        status[positions[lost & 1 != 0]] = IGNORED
        status[positions[true & 1 != 0]] = TRUE
        return status


def _sums_before(values: Array) -> Array:
    """One longer than the values, starting with 0."""
    sums = np.zeros(len(values) + 1, np.int32)
    sums[1:] = values
    return np.cumsum(sums, out=sums)
