"""Many masks as runs of pixels, measured without a bitmap."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from boxscore.core.arrays import Array, Bools, Floats, Ints, counting_up, firsts_of, spans, sums_of
from boxscore.core.records import record
from boxscore.core.shapes import run_text

_RUNS_AT_ONCE = 1 << 15


@record
class Runs:
    """The runs inside N masks, end to end. A pixel's position is column * height + row."""

    starts: Array  # (R,)
    ends: Array  # (R,), each just past its run
    counts: Ints  # (N,): how many runs each mask has
    sizes: Ints  # (N, 2): height and width

    @staticmethod
    def of_text(text: bytes | memoryview, lengths: Ints, sizes: Ints) -> tuple["Runs", Bools]:
        """See run_text.py. Also (N,): which are broken, so that their runs mean nothing."""
        (gaps, runs, counts), is_broken = run_text.decoded(text, lengths)
        firsts, pairs = firsts_of(counts), gaps + runs
        if not is_broken.any():
            is_broken = np.add.reduceat(pairs.view(np.uint32), firsts) != sizes.prod(axis=1)
        if min(gaps.min(initial=0), runs.min(initial=0)) < 0:
            is_broken |= np.minimum.reduceat(gaps | runs, firsts) < 0
        ends, is_filled = run_text.running_sums(pairs, firsts), runs > 0
        counts -= np.diff(np.searchsorted(np.flatnonzero(~is_filled), firsts + counts), prepend=0)
        return Runs((ends - runs)[is_filled], ends[is_filled], counts, sizes), is_broken

    @staticmethod
    def laid_end_to_end(starts: Ints, ends: Ints, sizes: Ints) -> "Runs":
        """From positions with their masks' `offsets_of`, of which both kinds rise.

        Runs that touch or overlap become one, and empty ones go.
        """
        is_apart = np.ones(len(starts) + 1, bool)
        np.greater(starts[1:], ends[:-1], out=is_apart[1:-1])
        starts, ends = starts[is_apart[:-1]], ends[is_apart[1:]]
        is_filled, offsets = starts < ends, offsets_of(sizes)
        starts, ends = starts[is_filled], ends[is_filled]
        counts = np.diff(np.searchsorted(starts, offsets), append=len(starts))
        shifts = offsets.repeat(counts)
        return Runs(
            (starts - shifts).astype(np.int32), (ends - shifts).astype(np.int32), counts, sizes
        )

    def text(self) -> tuple[bytes, Ints]:
        """The masks' compressed texts, and their (N,) lengths."""
        flips = np.column_stack([self.starts, self.ends]).ravel().astype(np.int64)
        places, counts = 2 * np.cumsum(self.counts), 2 * self.counts + 1
        lengths = np.insert(flips, places, self.sizes.prod(axis=1))
        lengths -= np.insert(flips, 2 * self.firsts, 0)
        lasts = np.cumsum(counts) - 1
        ends_in_run = (lengths[lasts] == 0) & (self.counts > 0)
        return run_text.encoded(np.delete(lengths, lasts[ends_in_run]), counts - ends_in_run)

    @staticmethod
    def concatenate(parts: Sequence["Runs"]) -> "Runs":
        if len(parts) == 1:
            return parts[0]
        columns = zip(*((p.starts, p.ends, p.counts, p.sizes) for p in parts), strict=True)
        return Runs(*map(np.concatenate, columns))

    def take(self, masks: Ints) -> "Runs":
        runs = counting_up(self.counts[masks], self.firsts[masks])
        return Runs(self.starts[runs], self.ends[runs], self.counts[masks], self.sizes[masks])

    @cached_property
    def firsts(self) -> Ints:
        """(N,): the place of each mask's first run."""
        return firsts_of(self.counts)

    @cached_property
    def lengths(self) -> Array:
        return np.asarray(self.ends - self.starts)

    @cached_property
    def areas(self) -> Floats:
        return sums_of(self.lengths, self.counts, np.int32).astype(np.float64)

    @cached_property
    def extents(self) -> Floats:
        """(N, 4): left, top, right and bottom; all 0 for an empty mask."""
        extents, filled = np.zeros((len(self.counts), 4)), np.flatnonzero(self.counts)
        firsts, heights = self.firsts[filled], self.sizes[:, 0]
        # Without a sign, and in 32 bits, they divide far faster.
        top = self.starts.astype(np.uint32) % heights.astype(np.uint32).repeat(self.counts)
        bottom = np.maximum.reduceat(top.view(np.int32) + self.lengths, firsts)
        height = heights[filled]
        extents[filled] = np.column_stack(
            [
                self.starts[firsts] // height,
                np.where(bottom > height, 0, np.minimum.reduceat(top, firsts)),  # a run wraps round
                (self.ends[firsts + self.counts[filled] - 1] - 1) // height + 1,
                np.minimum(bottom, height),
            ]
        )
        return extents

    def shared_pixels(self, masks: Ints, other: "Runs", other_masks: Ints) -> Floats:
        """(P,): for pairs of one of these masks and one of the `other`, of the same size."""
        shared = np.zeros(len(masks))
        if not len(self.starts):
            return shared
        # With the masks laid end to end, the count of pixels before a position is a line with a
        # slope of 1 in the runs and 0 between them.
        offsets = offsets_of(self.sizes).astype(np.float64)
        knots = self._laid_out(slice(None), offsets.repeat(self.counts))
        before = np.zeros(len(knots))
        before[1::2] = np.cumsum(self.lengths)
        before[2::2] = before[1:-1:2]
        counts = other.counts[other_masks]
        for first, last in spans(counts, _RUNS_AT_ONCE):
            some = slice(first, last)
            runs = counting_up(counts[some], other.firsts[other_masks[some]])
            flips = other._laid_out(runs, offsets[masks[some]].repeat(counts[some]))
            reached = np.interp(flips, knots, before)
            shared[some] = sums_of(reached[1::2] - reached[::2], counts[some], np.float64)
        return shared

    def _laid_out(self, runs: Ints | slice, offsets: Floats) -> Floats:
        """Start, end, start, end, ... of some runs, each moved on by its offset."""
        flips = np.empty(2 * len(offsets))
        np.add(self.starts[runs], offsets, out=flips[::2])
        np.add(self.ends[runs], offsets, out=flips[1::2])
        return flips


def offsets_of(sizes: Ints) -> Ints:
    """(N,): where each mask starts if all are laid end to end, with a pixel between them."""
    return firsts_of(sizes.prod(axis=1) + 1)
