"""The predictions and targets of some images, as columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from boxscore.core.arrays import Array, Ints, counting_up, firsts_of
from boxscore.core.catalog import Id
from boxscore.core.errors import InputError
from boxscore.core.shapes.column import ShapeColumn
from boxscore.core.shapes.keypoints import Keypoints

Size = tuple[float, float]  # width and height

# A target's optional keys: the column that each becomes, and its value where it is left out.
OPTIONAL_KEYS = {
    "iscrowd": ("crowd", 0.0),
    "difficult": ("difficult", 0.0),
    "ignore": ("ignore", 0.0),
    "area": ("area", np.nan),
    "visibility": ("visibility", np.nan),
    "occlusion": ("occlusion", np.nan),
}
# The key that holds each IoU type's shapes.
SHAPE_KEYS = {
    "segm": "masks",
    "boundary": "masks",
    "keypoints": "keypoints",
    "rotated": "rotated_boxes",
}


@dataclass
class Side:
    """The predictions or the targets of some images, end to end."""

    counts: list[int] = field(default_factory=list)
    columns: dict[str, Array] = field(default_factory=dict)
    unused_keys: frozenset[str] = frozenset()
    shapes: ShapeColumn | None = None

    @staticmethod
    def concatenate(sides: Sequence["Side"]) -> "Side":
        filled = [side for side in sides if any(side.counts)]
        keys = dict.fromkeys(key for side in filled for key in side.columns)
        return Side(
            [count for side in sides for count in side.counts],
            {key: np.concatenate([side._or_blank(key) for side in filled]) for key in keys},
            frozenset().union(*(side.unused_keys for side in sides)),
            end_to_end([side.shapes for side in filled]),
        )

    def _or_blank(self, key: str) -> Array:
        if key in self.columns:
            return self.columns[key]
        return np.full(sum(self.counts), OPTIONAL_KEYS[key][1])

    @property
    def image_rows(self) -> Ints:
        """(objects,): the place of each one's image."""
        return np.repeat(np.arange(len(self.counts)), np.array(self.counts, np.int64))

    def take(self, images: Ints) -> "Side":
        counts = np.array(self.counts, np.int64)
        if np.array_equal(images, np.arange(len(counts))):
            return self
        rows = counting_up(counts[images], firsts_of(counts)[images])
        return self.of_objects(rows, counts[images])

    def of_objects(self, rows: Ints, counts: Ints) -> "Side":
        """`counts` says how many of the `rows` each image has."""
        columns = {key: column.take(rows, axis=0) for key, column in self.columns.items()}
        shapes = None if self.shapes is None else self.shapes.take(rows)
        return replace(self, counts=counts.tolist(), columns=columns, shapes=shapes)

    def per_image(self, images: Sequence[int]) -> list[dict[str, Array]]:
        starts, columns = np.cumsum([0, *self.counts]).tolist(), sorted(self.columns.items())

        def of_image(rows: slice) -> dict[str, Array]:
            shapes = {"shapes": self.shapes.take(rows).rows} if self.shapes else {}
            return {key: column[rows] for key, column in columns} | shapes

        return [of_image(slice(starts[n], starts[n + 1])) for n in images]


def end_to_end(parts: Sequence[ShapeColumn | None]) -> ShapeColumn | None:
    filled = [part for part in parts if part]
    if len(counts := {part.rows.shape[1] for part in filled if isinstance(part, Keypoints)}) > 1:
        raise InputError(f"Every object must have as many keypoints, unlike {sorted(counts)}.")
    return type(filled[0]).concatenate(filled) if filled else None


@dataclass
class Batch:
    ids: list[Id | None]
    sizes: list[Size | None]
    predictions: Side
    targets: Side

    @staticmethod
    def concatenate(batches: Sequence["Batch"]) -> "Batch":
        return Batch(
            [id_ for batch in batches for id_ in batch.ids],
            [size for batch in batches for size in batch.sizes],
            Side.concatenate([batch.predictions for batch in batches]),
            Side.concatenate([batch.targets for batch in batches]),
        )
