"""Decoded polygons, as arrays."""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from boxscore.core.arrays import Floats, Ints, counting_up, firsts_of, sums_of


class Rings(NamedTuple):
    """All the parts of all the objects, end to end."""

    points: Floats  # (P, 2)
    point_counts: Ints  # (R,), for each ring
    ring_counts: Ints  # (N,), for each object

    @property
    def object_point_counts(self) -> Ints:
        """(N,)"""
        return sums_of(self.point_counts, self.ring_counts)

    @property
    def owners(self) -> Ints:
        """(P,): each point's object."""
        return np.arange(len(self.ring_counts)).repeat(self.object_point_counts)

    def bounds(self) -> Floats:
        """(N, 4): each object's extent as xywh, NaN where it has no point."""
        counts, bounds = self.object_point_counts, np.full((len(self.ring_counts), 4), np.nan)
        starts, axes = firsts_of(counts)[counts > 0], np.ascontiguousarray(self.points.T)
        low, high = (each.reduceat(axes, starts, axis=1).T for each in (np.minimum, np.maximum))
        bounds[counts > 0] = np.hstack([low, high - low])
        return bounds

    def take(self, rows: Ints) -> "Rings":
        """Some of the objects."""
        rings = counting_up(self.ring_counts[rows], firsts_of(self.ring_counts)[rows])
        points = counting_up(self.point_counts[rings], firsts_of(self.point_counts)[rings])
        return Rings(self.points.take(points, 0), self.point_counts[rings], self.ring_counts[rows])

    def by_object(self) -> Iterator[list[Floats]]:
        """Each object's parts, as (P, 2) points."""
        ends = [0, *np.cumsum(self.point_counts).tolist()]
        parts = (self.points[start:end] for start, end in pairwise(ends))
        return (list(islice(parts, count)) for count in self.ring_counts.tolist())
