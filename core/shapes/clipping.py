"""Cut rings to their image, and tell those that enclose nothing."""

import numpy as np

from boxscore.core.arrays import Bools, Floats, Ints

DECIMALS = 10  # enough for fractions, and few enough to hide a cut's rounding
_FLAT = 1e-9  # a ring's width over its length; rounding leaves this much of a line


def are_flat(points: Floats, counts: Ints) -> Bools:
    """(R,): which rings are mere points or lines. The (P, 2) points lie end to end."""
    ring = np.arange(len(counts)).repeat(counts)
    x, y = (points - points[(np.cumsum(counts) - counts)[ring]]).T
    # The triangles of a fan from the first point. Signed, a bow tie's would cancel.
    triangles = np.abs(x[:-1] * y[1:] - x[1:] * y[:-1])
    spread = np.bincount(ring, x * x + y * y, len(counts))
    return np.asarray(np.bincount(ring[1:], triangles, len(counts)) <= _FLAT * spread)


def clipped(ring: Floats, size: Floats) -> Floats:
    """The part of a (P, 2) ring within an image, by Sutherland and Hodgman's method.

    Where it leaves the image and comes back, it runs along the edge.
    """
    for axis in (0, 1):
        ring = _cut(ring, ring[:, axis])
        ring = _cut(ring, size[axis] - ring[:, axis]) if np.isfinite(size[axis]) else ring
    return np.asarray(ring.round(DECIMALS).clip(0, size) + 0.0)


def _cut(ring: Floats, depths: Floats) -> Floats:
    """Keep the side of a line on which the points' `depths` are not negative."""
    following, next_depths = np.roll(ring, -1, axis=0), np.roll(depths, -1)
    crosses = depths * next_depths < 0
    share = np.divide(depths, depths - next_depths, np.zeros_like(depths), where=crosses)
    crossings = ring + share[:, None] * (following - ring)
    return np.asarray(np.stack([ring, crossings], axis=1)[np.column_stack([depths >= 0, crosses])])
