"""Keypoints: x, y and a flag, which is 0 unlabelled, 1 hidden or 2 visible, or else a score."""

from collections.abc import Sequence
from itertools import chain
from typing import Self

import numpy as np

from boxscore.core.arrays import Bools, Floats, Ints
from boxscore.core.shapes.column import ShapeColumn, Transform, bounds_of

_SHARE_OF_BOX = 0.53  # that a body fills, as Ultralytics and xtcocotools have it


class Keypoints(ShapeColumn):
    """`rows` is (N, K, 3). An object with fewer than K points is filled up with NaN."""

    @classmethod
    def blank(cls, count: int) -> Self:
        return cls(np.empty((count, 0, 3)))

    @classmethod
    def of_lists(cls, lists: Sequence[Sequence[float]]) -> Self:
        """From x, y, flag, x, y, flag, ... for each object."""
        lengths = np.fromiter(map(len, lists), np.int64, len(lists))
        if (lengths % 3).any():
            raise ValueError("keypoints are not in threes")
        table = np.full((len(lists), lengths.max(initial=0)), np.nan)
        table[np.arange(table.shape[1]) < lengths[:, None]] = np.fromiter(chain(*lists), np.float64)
        return cls(table.reshape(len(lists), table.shape[1] // 3, 3))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        most = max(part.rows.shape[1] for part in parts)
        if all(part.rows.shape[1] == most for part in parts):
            return super().concatenate(parts)
        gaps = (((0, 0), (0, most - part.rows.shape[1]), (0, 0)) for part in parts)
        padded = (
            np.pad(p.rows, gap, constant_values=np.nan) for p, gap in zip(parts, gaps, strict=True)
        )
        return cls(np.concatenate(list(padded)))

    @property
    def counts(self) -> Ints:
        """(N,): how many points each object has, labelled or not."""
        if self.rows.size and not np.isnan(self.rows[:, -1, 2]).any():
            return np.full(len(self), self.rows.shape[1])
        return np.asarray((~np.isnan(self.rows[:, :, 2])).sum(axis=1))

    @property
    def present(self) -> Bools:
        return self.counts > 0

    def lists(self) -> list[list[float]]:
        """As `of_lists` takes them, with whole numbers as such."""
        numbers = self.rows.astype(object)
        is_whole = np.abs(self.rows - self.rows.round()) == 0
        numbers[is_whole] = self.rows[is_whole].astype(np.int64)
        flat = numbers.reshape(len(self), 3 * self.rows.shape[1]).tolist()
        return [row[: 3 * count] for row, count in zip(flat, self.counts.tolist(), strict=True)]

    def transform(self, transform: Transform) -> Self:
        moved = np.dstack([transform.points(self.rows[:, :, :2]), self.rows[:, :, 2]])
        return type(self)(np.where(self.rows.any(axis=2, keepdims=True), moved, 0))  # 0, 0, 0 stays

    def bounds(self) -> Floats:
        """Over all the points, the unlabelled ones too, as pycocotools' `loadRes` has it."""
        return bounds_of(self.rows[:, :, :2])

    def area(self, xywh: Floats, sizes: Floats) -> Floats:
        return np.where(self.present, _SHARE_OF_BOX * xywh[:, 2] * xywh[:, 3], np.nan)
