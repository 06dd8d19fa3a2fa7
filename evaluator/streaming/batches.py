"""The predictions and targets of some images, as columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from boxscore.core.arrays import Array, Ints, counting_up
from boxscore.core.catalog import Id
from boxscore.core.errors import InputError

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

    @staticmethod
    def concatenate(sides: Sequence["Side"]) -> "Side":
        filled = [side for side in sides if any(side.counts)]
        keys = dict.fromkeys(key for side in filled for key in side.columns)
        return Side(
            [count for side in sides for count in side.counts],
            {key: end_to_end([side._or_blank(key) for side in filled], key) for key in keys},
            frozenset().union(*(side.unused_keys for side in sides)),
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
        rows = counting_up(counts[images], (np.cumsum(counts) - counts)[images])
        columns = {key: column.take(rows, axis=0) for key, column in self.columns.items()}
        return Side(counts[images].tolist(), columns, self.unused_keys)

    def per_image(self, images: Sequence[int]) -> list[dict[str, Array]]:
        starts = np.cumsum([0, *self.counts]).tolist()
        columns = sorted(self.columns.items())
        return [{key: column[starts[n] : starts[n + 1]] for key, column in columns} for n in images]


def end_to_end(parts: list[Array], key: str) -> Array:
    """A copy, so the caller is free to reuse its buffers."""
    if len(shapes := {part.shape[1:] for part in parts}) > 1:
        raise InputError(f"Every object's {key} must have one shape, unlike {sorted(shapes)}.")
    return np.concatenate(parts)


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
