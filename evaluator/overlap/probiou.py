"""Probabilistic IoU (Llerena et al., 2021), by which Ultralytics matches rotated boxes.

Each box stands for a Gaussian with the centre and the covariance of its rectangle.
"""

from functools import partial
from itertools import combinations

import numpy as np

from boxscore.core.arrays import Bools, Floats, Ints
from boxscore.core.dataset import Dataset
from boxscore.core.objects import Boxes
from boxscore.core.transforms.units import require_sizes
from boxscore.evaluator.overlap.extents import Comparison, shape_pairs
from boxscore.evaluator.overlap.pairs import FindPairs
from boxscore.evaluator.overlap.rotated import RotatedOverlap, checked_corners

_OBJECTS_AT_ONCE = 1 << 13


class ProbiouOverlap(RotatedOverlap):
    def between(self, truth: Dataset, detections: Boxes) -> FindPairs:
        if truth.relative:  # a rectangle in pixels is none in fractions
            require_sizes(truth, truth.has_boxes, "probiou")
        corners = checked_corners(truth, truth.boxes), checked_corners(truth, detections)
        return partial(shape_pairs, partial(_compare, *corners), _OBJECTS_AT_ONCE)


def _compare(
    truths: Floats, detections: Floats, truth_rows: Ints, detection_rows: Ints, threshold: float
) -> Comparison:
    sides = gaussians(truths[truth_rows]), gaussians(detections[detection_rows])

    def measure(t: Ints, d: Ints, covers: Bools) -> Floats:
        return probiou(sides[0][:, t], sides[1][:, d])

    # The distance is at least dx² / (4 * (one x variance + the other)), and likewise in y.
    furthest = -np.log(max(1 - (1 - threshold) ** 2, 1e-300)) + 1e-9
    reaches = (2 * np.sqrt(furthest * side[2:4]) for side in sides)
    truth_extents, detection_extents = (
        np.vstack([side[:2] - reach, side[:2] + reach]).T
        for side, reach in zip(sides, reaches, strict=True)
    )
    return Comparison(truth_extents, detection_extents, measure)


def gaussians(corners: Floats) -> Floats:
    """(N, 4, 2) to (6, N), for the smallest rectangle round each.

    The rows are x, y, the variances in x and in y, the covariance, and the determinant's root.
    """
    points = np.ascontiguousarray((corners[:, :, 0] + 1j * corners[:, :, 1]).T)
    # One side of that rectangle runs through two of the points.
    steps = np.array([points[b] - points[a] for a, b in combinations(range(4), 2)])
    directions = np.divide(steps, np.abs(steps), out=np.ones_like(steps), where=steps != 0)
    turned = (points - points[0])[:, None] * directions.conj()  # (4, 6, N)
    low = turned.real.min(axis=0) + 1j * turned.imag.min(axis=0)
    size = turned.real.max(axis=0) + 1j * turned.imag.max(axis=0) - low
    areas = size.real * size.imag  # two are often equal, and rounding must not choose
    best = (areas <= areas.min(axis=0) * (1 + 1e-9)).argmax(axis=0), np.arange(len(corners))
    size, direction = size[best], directions[best]
    centre = points[0] + (low[best] + size / 2) * direction
    along, across, cos, sin = size.real**2 / 12, size.imag**2 / 12, direction.real, direction.imag
    return np.array(
        [
            centre.real,
            centre.imag,
            along * cos**2 + across * sin**2,
            along * sin**2 + across * cos**2,
            (along - across) * cos * sin,
            size.real * size.imag / 12,
        ]
    )


def probiou(a: Floats, b: Floats) -> Floats:
    """(P,): one less the Hellinger distance of two (6, P) `gaussians`. A line matches nothing."""
    (dx, dy), (xx, yy, xy) = a[:2] - b[:2], (a[2:5] + b[2:5]) / 2
    determinant, spread = xx * yy - xy**2, a[5] * b[5]
    has_area = (spread > 0) & (determinant > 0)
    determinant = np.where(has_area, determinant, 1)
    distance = np.maximum(yy * dx**2 + xx * dy**2 - 2 * xy * dx * dy, 0) / determinant / 8
    coefficient = np.exp(-distance) * np.sqrt(spread / determinant)  # Bhattacharyya's
    return np.asarray((1 - np.sqrt(np.maximum(1 - coefficient, 0))) * has_area)
