"""What every kind of shape has in common, so that nothing can move a box and forget its mask."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from boxscore.core.arrays import Array, Bools, Floats, Ints, take_rows

# Far below any label's precision, and above the noise of scaling by an image's size.
PIXEL_DECIMALS = 7
_POINTS_AT_ONCE = 1 << 14


class Transform(NamedTuple):
    """One for each image or object: x and y may swap, and are then scaled and shifted."""

    scale: Floats  # (N, 2); a negative one mirrors
    sizes: Floats  # (N, 2): the image's width and height afterwards
    swaps: Bools | None = None  # (N,)

    def take(self, rows: Ints) -> "Transform":
        swaps = None if self.swaps is None else self.swaps[rows]
        return Transform(self.scale.take(rows, axis=0), self.sizes.take(rows, axis=0), swaps)

    def vectors(self, vectors: Floats) -> Floats:
        """Turn and scale (N, K, 2) differences between points."""
        if self.swaps is not None:
            vectors = np.where(self.swaps[:, None, None], vectors[..., ::-1], vectors)
        return vectors * self.scale[:, None]

    def points(self, points: Floats) -> Floats:
        """Move (N, K, 2) points. A mirrored axis runs back from the image's far edge."""
        moved = self.vectors(points)
        if (self.scale < 0).any():
            moved += np.where(self.scale < 0, self.sizes, 0)[:, None]
        return moved.round(PIXEL_DECIMALS)

    def boxes(self, xywh: Floats) -> Floats:
        start, size = self.points(xywh[:, None, :2])[:, 0], self.vectors(xywh[:, None, 2:])[:, 0]
        if (mirrors := self.scale < 0).any():
            start, size = np.where(mirrors, start + size, start), np.where(mirrors, -size, size)
        return np.hstack([start, size]).round(PIXEL_DECIMALS)


class ShapeColumn(ABC):
    """One entry of `rows` for each object, which may have no shape of this kind."""

    def __init__(self, rows: Array) -> None:
        self.rows = rows

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Ints | slice) -> Self:
        return type(self)(take_rows(self.rows, rows))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(np.concatenate([part.rows for part in parts]))

    @classmethod
    @abstractmethod
    def blank(cls, count: int) -> Self:
        """For objects that have none."""

    @property
    @abstractmethod
    def present(self) -> Bools:
        """(N,): which objects have one."""

    @abstractmethod
    def transform(self, transform: Transform) -> Self: ...

    @abstractmethod
    def bounds(self) -> Floats:
        """(N, 4): each one's extent as xywh, NaN where there is none."""

    @abstractmethod
    def area(self, xywh: Floats, sizes: Floats) -> Floats:
        """(N,): its area as COCO means it, NaN where there is none.

        `xywh` (N, 4) are the objects' boxes, and `sizes` (N, 2) those of their images.
        """


class EncodedColumn(ShapeColumn):
    """Each row is None, a value as COCO JSON holds it, or that value's undecoded text."""

    @classmethod
    def blank(cls, count: int) -> Self:
        return cls(np.full(count, None))

    @property
    def present(self) -> Bools:
        """An empty list, whose text has two characters, is no shape."""
        is_filled = (len(row) > 2 if type(row) is msgspec.Raw else bool(row) for row in self.rows)
        return np.fromiter(is_filled, bool, len(self))

    def decoded(self) -> list[Any]:
        decode = msgspec.json.Decoder().decode
        return [decode(row) if type(row) is msgspec.Raw else row for row in self.rows]


def extents_of(points: Floats) -> Floats:
    """(N, K, 2) points, of which any may be NaN, to (N, 4): left, top, right and bottom."""
    extents = np.empty((4, len(points)))
    step = _POINTS_AT_ONCE // max(points.shape[1], 1) + 1
    for start in range(0, len(points), step):
        some = slice(start, start + step)
        by_axis = np.ascontiguousarray(points[some].T)  # NumPy is slow along a short last axis
        np.fmin.reduce(by_axis, axis=1, initial=np.nan, out=extents[:2, some])
        np.fmax.reduce(by_axis, axis=1, initial=np.nan, out=extents[2:, some])
    return extents.T


def bounds_of(points: Floats) -> Floats:
    """The same as xywh."""
    bounds = extents_of(points)
    bounds[:, 2:] -= bounds[:, :2]
    return bounds
