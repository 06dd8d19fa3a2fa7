"""The table of objects: ground truth or detections."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from boxscore.core.arrays import (
    Array,
    Bools,
    Columns,
    Floats,
    Ints,
    concatenate_columns,
    take_columns,
    take_rows,
)
from boxscore.core.records import record
from boxscore.core.shapes.boxes import from_xywh
from boxscore.core.shapes.column import ShapeColumn, Transform

if TYPE_CHECKING:
    from boxscore.core.shapes.keypoints import Keypoints
    from boxscore.core.shapes.masks import Masks
    from boxscore.core.shapes.polygons import Polygons
    from boxscore.core.shapes.rotated import RotatedBoxes

FLAGS = ("crowd", "difficult", "ignore")
SHAPES = (
    "masks",
    "polygons",
    "rotated",
    "keypoints",
)  # the first that an object has gives its area


@record
class Boxes:
    """One row an object. Each has an upright box, and may have other shapes in the same unit.

    `columns` holds what scoring knows, where the source has it: `score`; `area`; the flags `crowd`,
    `difficult`, `ignore` and `truncated`; `height`, `visibility` and `occlusion`; and the
    annotation's `id`. `attributes` holds any further values, with None for none.
    """

    image: Ints  # (N,), rows of the images
    label: Ints  # (N,), rows of the classes
    xywh: Floats  # (N, 4)
    columns: Columns = field(default_factory=dict)
    attributes: Columns = field(default_factory=dict)
    masks: Masks | None = None
    polygons: Polygons | None = None
    rotated: RotatedBoxes | None = None
    keypoints: Keypoints | None = None

    def __len__(self) -> int:
        return len(self.image)

    @property
    def shapes(self) -> dict[str, ShapeColumn]:
        return {name: column for name in SHAPES if (column := getattr(self, name)) is not None}

    @property
    def score(self) -> Floats:
        return self.columns["score"]

    @property
    def scored(self) -> bool:
        return "score" in self.columns

    @property
    def area(self) -> Floats:
        if "area" in self.columns and not np.isnan(self.columns["area"]).any():
            return self.columns["area"]
        return self.column("area", self.xywh[:, 2] * self.xywh[:, 3])

    def column(self, name: str, default: Floats | float) -> Floats:
        """A column of numbers, with `default` wherever it has none."""
        if name not in self.columns:
            return np.broadcast_to(default, len(self))
        return np.where(np.isnan(self.columns[name]), default, self.columns[name])

    def flagged(self, *flags: str) -> Bools:
        """True for the objects that have any of the flags."""
        has_any = np.zeros(len(self), bool)
        for flag in flags:
            has_any |= self.columns.get(flag, False)
        return has_any

    def with_columns(self, **columns: Array) -> Boxes:
        return replace(self, columns={**self.columns, **columns})

    def without_columns(self, *names: str) -> Boxes:
        return replace(self, columns={n: c for n, c in self.columns.items() if n not in names})

    def take(self, rows: Ints | Bools | slice) -> Boxes:
        if not isinstance(rows, slice) and rows.dtype == bool:
            if rows.all():
                return self
            rows = np.flatnonzero(rows)
        places: Any = rows
        shapes: dict[str, Any] = {name: column.take(places) for name, column in self.shapes.items()}
        return Boxes(
            self.image[rows],
            self.label[rows],
            take_rows(self.xywh, rows),
            take_columns(self.columns, rows),
            take_columns(self.attributes, rows),
            **shapes,
        )

    def renumbered(self, image: Ints | None = None, label: Ints | None = None) -> Boxes:
        """Send each image and class index through a map. Objects sent to -1 are left out."""
        boxes = replace(self, image=_mapped(self.image, image), label=_mapped(self.label, label))
        if any(places is not None and (places < 0).any() for places in (image, label)):
            return boxes.take((boxes.image >= 0) & (boxes.label >= 0))
        return boxes

    def transform(self, by_image: Transform) -> Boxes:
        """Move every shape, and scale the measures of them."""
        transform, measures = by_image.take(self.image), {}
        if "area" in self.columns:
            measures["area"] = self.columns["area"] * np.abs(transform.scale).prod(axis=1)
        if "height" in self.columns:
            measures["height"] = self.columns["height"] * np.abs(transform.scale[:, 1])
        shapes: dict[str, Any] = {name: s.transform(transform) for name, s in self.shapes.items()}
        return replace(self.with_columns(**measures), xywh=transform.boxes(self.xywh), **shapes)

    def corners(self) -> Floats:
        """(N, 4, 2): each object's rotated box, or else its upright one."""
        from boxscore.core.shapes.rotated import RotatedBoxes

        upright = from_xywh(self.xywh, "xyxy")[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
        return RotatedBoxes(upright).under(self.rotated).rows

    def segmentations(self, *, decoded: bool) -> list[Any]:
        """Each object's outline as COCO holds it: its mask, polygon or corners, or None."""
        outlines: list[Any] = [None] * len(self)
        if self.rotated is not None:
            for row in np.flatnonzero(self.rotated.present).tolist():
                outlines[row] = [self.rotated.rows[row].ravel().tolist()]
        for column in (self.polygons, self.masks):
            if column is not None:
                rows = column.decoded() if decoded else column.rows
                # An empty list is kept, but hides no other outline.
                cells = zip(outlines, rows, column.present.tolist(), strict=True)
                outlines = [new if is_shape or old is None else old for old, new, is_shape in cells]
        return outlines

    @staticmethod
    def concatenate(parts: Sequence[Boxes]) -> Boxes:
        lengths = list(map(len, parts))
        kinds = {name: type(column) for part in parts for name, column in part.shapes.items()}
        shapes: dict[str, Any] = {
            name: kind.concatenate(
                [part.shapes.get(name) or kind.blank(len(part)) for part in parts]
            )
            for name, kind in kinds.items()
        }
        return Boxes(
            np.concatenate([part.image for part in parts]),
            np.concatenate([part.label for part in parts]),
            np.concatenate([part.xywh for part in parts]),
            concatenate_columns([part.columns for part in parts], lengths),
            concatenate_columns([part.attributes for part in parts], lengths),
            **shapes,
        )


def _mapped(indices: Ints, places: Ints | None) -> Ints:
    if places is None or np.array_equal(places, np.arange(len(places))):
        return indices
    return places.take(indices)
