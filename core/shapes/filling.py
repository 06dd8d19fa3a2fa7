"""Polygons to runs of pixels: the very pixels that pycocotools fills.

pycocotools walks each edge on a grid five times as fine as the pixels, and flips the mask wherever
a step crosses the middle of a column. Here those steps are found without the walk.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from boxscore.core import limits
from boxscore.core.arrays import Array, Bools, Floats, Ints, firsts_of, spans, sums_of
from boxscore.core.ordering import sorted_numbers
from boxscore.core.shapes.rings import Rings
from boxscore.core.shapes.runs import Runs, offsets_of

_FLIPS_AT_ONCE = 1 << 16
_FINE = 5
_MIDDLE = 2  # a column's middle lies between this fine x and the next


class _Edges(NamedTuple):
    """(E,) each, on the fine grid. An edge starts at the end that is lower on its longer axis."""

    x: Floats
    y: Floats
    slope: Floats  # of the shorter axis along the longer


def filled(rings: Rings, image_sizes: Floats) -> tuple[Runs, Bools]:
    """A mask for each object, on an image of its (N, 2) width and height.

    Also (N,): which could be filled. The others, which are beyond the limits or lack a polygon or a
    size, are empty.
    """
    point_counts, x = rings.object_point_counts, rings.points[:, 0]
    flip_counts = point_counts + sums_of(np.abs(x - np.roll(x, 1)), point_counts, np.float64)
    can_fill = (point_counts > 0) & (flip_counts <= limits.MASK_RUNS)
    can_fill &= sums_of(np.abs(rings.points.ravel()) > limits.MASK_SIDE, 2 * point_counts) == 0
    can_fill &= ((image_sizes >= 1) & (image_sizes <= limits.MASK_SIDE)).all(axis=1)
    can_fill &= image_sizes.prod(axis=1) <= limits.MASK_PIXELS
    sizes = np.where(can_fill[:, None], image_sizes[:, ::-1], 1).round().astype(np.int64)
    if not can_fill.all():
        rings = rings.take(np.flatnonzero(can_fill))._replace(
            ring_counts=rings.ring_counts * can_fill
        )
    costs = np.where(can_fill, flip_counts, 0).astype(np.int64)
    batches = [np.arange(*span) for span in spans(costs, _FLIPS_AT_ONCE)] or [np.arange(0)]
    return Runs.concatenate([_filled(rings.take(rows), sizes[rows]) for rows in batches]), can_fill


def _filled(rings: Rings, sizes: Ints) -> Runs:
    ring_sizes = sizes.repeat(rings.ring_counts, axis=0)
    # With the masks laid end to end, one sort puts all their flips in order.
    ring_offsets, offsets = offsets_of(ring_sizes), offsets_of(sizes)
    flips = sorted_numbers(_flips(rings, ring_sizes, ring_offsets))
    starts, ends = flips[::2], flips[1::2]
    if (rings.ring_counts != 1).any():  # an object's parts come to lie on one another
        run_counts = np.diff(np.searchsorted(starts, ring_offsets), append=len(starts))
        shifts = (ring_offsets - offsets.repeat(rings.ring_counts)).repeat(run_counts)
        starts, ends = np.sort(starts - shifts), np.sort(ends - shifts)
    return Runs.laid_end_to_end(starts, ends, sizes)


def _fine_ends(rings: Rings) -> tuple[Floats, Floats]:
    """(2, E) each: x and y of each edge's two ends."""
    points = np.trunc(np.ascontiguousarray(rings.points.T) * _FINE + 0.5)
    following, counts = np.arange(1, len(rings.points) + 1), rings.point_counts
    following[np.cumsum(counts)[counts > 0] - 1] -= counts[counts > 0]
    return points, points.take(following, axis=1)


def _columns(x: Floats, other_x: Floats, widths: Ints) -> tuple[Ints, Ints]:
    """The first column whose middle each edge crosses, and how many it crosses."""
    first, stop = (
        np.ceil((side(x, other_x) - _MIDDLE) / _FINE).clip(0, widths).astype(np.int64)
        for side in (np.minimum, np.maximum)
    )
    return first, stop - first


def _flips(rings: Rings, ring_sizes: Ints, ring_offsets: Ints) -> Ints:
    start, end = _fine_ends(rings)
    heights, widths = (side.repeat(rings.point_counts) for side in ring_sizes.T)
    offsets = ring_offsets.repeat(rings.point_counts)
    first_columns, column_counts = _columns(start[0], end[0], widths)
    is_steep = np.abs(end[1] - start[1]) > np.abs(end[0] - start[0])

    def of_kind(axis: int, crossing: Callable[[_Edges, Floats], Floats]) -> Ints:
        edges = np.flatnonzero((is_steep == axis) & (column_counts > 0))
        one, other, counts = start.take(edges, 1), end.take(edges, 1), column_counts[edges]
        slope = (other[1 - axis] - one[1 - axis]) / (other[axis] - one[axis])
        x, y = np.where(one[axis] < other[axis], one, other)
        edge = np.arange(len(edges)).repeat(counts)  # for each flip

        def of_each(values: Array) -> Array:
            return values.take(edge, mode="clip")  # several times as fast as `repeat`

        columns = of_each(first_columns[edges] - firsts_of(counts)) + np.arange(len(edge))
        height, each = of_each(heights[edges]), _Edges(of_each(x), of_each(y), of_each(slope))
        rows = crossing(each, columns * float(_FINE) + _MIDDLE).astype(np.int64)
        rows += _MIDDLE
        rows //= _FINE
        columns *= height
        columns += np.minimum(np.maximum(rows, 0, out=rows), height, out=rows)
        columns += of_each(offsets[edges])
        return columns

    return np.concatenate([of_kind(0, _flat_crossing), of_kind(1, _steep_crossing)])


def _flat_crossing(edges: _Edges, x: Floats) -> Floats:
    """The lower y of the step from `x` to the next, before it is cut to a whole number."""
    steps = x - edges.x + (edges.slope < 0)
    return edges.y + edges.slope * steps + 0.5


def _steep_crossing(edges: _Edges, x: Floats) -> Floats:
    """The same. The step ends or starts at the point nearest to the crossing; rounding decides."""
    nearest = np.rint((x + 0.5 - edges.x) / edges.slope)
    has_crossed = (edges.x + edges.slope * nearest + 0.5 >= x + 1) == (edges.slope > 0)
    return np.asarray(edges.y + nearest - has_crossed)
