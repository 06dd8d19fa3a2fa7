"""Rotated boxes. An angle is in radians, and turns clockwise on the screen."""

from typing import Self

import numpy as np

from boxscore.core.arrays import Bools, Floats
from boxscore.core.shapes.column import PIXEL_DECIMALS, ShapeColumn, Transform, bounds_of

FULL_TURN = 6.3  # in radians, rounded up
_OUT_OF_SQUARE = 1e-3  # of the diagonal: what rounding the corners can explain
_BOXES_AT_ONCE = 4096  # whose corners stay in cache
_ALONG, _ACROSS = np.array([[-1, 1, 1, -1], [-1, -1, 1, 1]])[:, :, None] / 2


class RotatedBoxes(ShapeColumn):
    """`rows` is (N, 4, 2) corners, NaN where there is none. They need not form a rectangle."""

    @classmethod
    def blank(cls, count: int) -> Self:
        return cls(np.full((count, 4, 2), np.nan))

    @classmethod
    def of_obb(cls, obb: Floats) -> Self:
        """From (N, 5): cx, cy, w, h and angle."""
        corners = np.empty((2, 4, len(obb)))
        for start in range(0, len(obb), _BOXES_AT_ONCE):
            some = slice(start, start + _BOXES_AT_ONCE)
            corners[:, :, some] = _corners_of(obb[some])
        return cls(corners.T)

    def obb(self) -> Floats:
        """(N, 5) as `of_obb` takes it; NaN for corners that form no rectangle."""
        a, b, c, d = (self.rows[:, :, 0] + 1j * self.rows[:, :, 1]).T
        centre, along, across = (a + b + c + d) / 4, (b - a + c - d) / 2, (d - a + c - b) / 2
        # A rectangle's diagonals halve each other, and are equally long.
        error = np.abs(a + c - b - d) + np.abs(np.abs(c - a) - np.abs(d - b))
        sides = np.column_stack([centre.real, centre.imag, np.abs(along), np.abs(across)])
        obb = np.column_stack([sides.round(PIXEL_DECIMALS - 1), np.angle(along).round(9)])
        return np.where((error <= _OUT_OF_SQUARE * np.abs(c - a))[:, None], obb, np.nan)

    @property
    def present(self) -> Bools:
        return np.asarray(~np.isnan(self.rows[:, 0, 0]))

    def under(self, other: Self | None) -> Self:
        """These, except for the objects that have one in `other`."""
        if other is None or other is self:
            return self
        return type(self)(np.where(other.present[:, None, None], other.rows, self.rows))

    def transform(self, transform: Transform) -> Self:
        return type(self)(transform.points(self.rows))

    def bounds(self) -> Floats:
        return bounds_of(self.rows)

    def area(self, xywh: Floats, sizes: Floats) -> Floats:
        return areas_within(self.rows).round(PIXEL_DECIMALS - 2)


def _corners_of(obb: Floats) -> Floats:
    """(N, 5) to (2, 4, N): x and y of each corner."""
    cx, cy, width, height, angle = obb.T
    cos, sin = np.cos(angle), np.sin(angle)
    x = _ALONG * (width * cos) - _ACROSS * (height * sin) + cx
    y = _ALONG * (width * sin) + _ACROSS * (height * cos) + cy
    return np.array([x, y]).round(PIXEL_DECIMALS)


def areas_within(corners: Floats) -> Floats:
    """(N, 4, 2) to (N,), from the diagonals."""
    x, y = corners.T
    return np.asarray(np.abs((x[2] - x[0]) * (y[3] - y[1]) - (y[2] - y[0]) * (x[3] - x[1])) / 2)
