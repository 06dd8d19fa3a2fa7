"""A mask as other formats need it: cropped, or as one ring with neither parts nor holes."""

from collections.abc import Sequence

import numpy as np

from boxscore.core.arrays import Bools, Floats, sums_of
from boxscore.core.shapes.filling import filled
from boxscore.core.shapes.masks import Rle, bitmap_of
from boxscore.core.shapes.polygons import Polygons
from boxscore.core.shapes.rings import Rings

_MOST_COMPARED = 256  # of a ring's points, in the search for a short bridge


def window_of(rle: Rle) -> tuple[Bools, int, int]:
    """The smallest (H, W) window that holds a mask, and its left and top."""
    from pycocotools import mask as coco_mask

    bitmap = bitmap_of(rle)
    left, top, width, height = map(int, coco_mask.toBbox(rle))
    return bitmap[top : top + height, left : left + width].astype(bool), left, top


def traced(rle: Rle) -> list[Floats]:
    """The (P, 2) rings round a mask's parts and holes, half-way between the pixels' centres."""
    from contourpy import contour_generator

    window, left, top = window_of(rle)
    if not window.size:
        return []
    # A border of background closes the rings that touch the window's edge.
    lines = contour_generator(z=np.pad(window, 1), line_type="Separate").lines(0.5)
    origin = np.array([left, top]) - 0.5  # the centre of the window's first pixel
    return [_corners(np.asarray(line)[:-1]) + origin for line in lines]


def overlapping_unions(rings: Rings, sizes: Floats) -> dict[int, Rle]:
    """The masks, by row, of the objects whose parts share a pixel on images of (N, 2) `sizes`.

    COCO unites such parts, where one ring through them would leave out what they share.
    """
    rows = np.flatnonzero(rings.ring_counts > 1)
    if not len(rows):
        return {}
    whole = rings.take(rows)
    apart = whole._replace(ring_counts=np.ones_like(whole.point_counts))
    unions, is_filled = filled(whole, sizes[rows])
    parts, _ = filled(apart, sizes[rows].repeat(whole.ring_counts, axis=0))
    rows = rows[is_filled & (sums_of(parts.areas, whole.ring_counts) > unions.areas)]
    masks = Polygons.of_rings(rings.take(rows)).rles(sizes[rows]) if len(rows) else []
    return {row: mask for row, mask in zip(rows.tolist(), masks, strict=True) if mask}


def _corners(ring: Floats) -> Floats:
    """Without the points at which it runs straight on."""
    steps = np.diff(ring, axis=0, prepend=ring[-1:], append=ring[:1])
    return np.asarray(ring[(steps[1:] != steps[:-1]).any(axis=1)])


def bridged(rings: Sequence[Floats]) -> Floats:
    """Join (P, 2) rings into one, by bridges that are walked there and back.

    A bridge has no width, so the even-odd rule fills the same pixels as for the separate rings.
    """
    whole, *others = sorted(rings, key=len, reverse=True)
    for ring in others:
        start, end = _near_points(whole, ring)
        whole = np.concatenate([whole[: start + 1], ring[end:], ring[: end + 1], whole[start:]])
    return whole


def _near_points(one: Floats, other: Floats) -> tuple[int, int]:
    """The place of a point in each ring, such that the two lie close together."""
    step, other_step = (len(ring) // _MOST_COMPARED + 1 for ring in (one, other))
    dx, dy = (one[::step, None, axis] - other[::other_step, axis] for axis in (0, 1))
    row, column = divmod(int((dx * dx + dy * dy).argmin()), dx.shape[1])
    return row * step, column * other_step
