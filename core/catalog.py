"""The tables of images and of classes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, field, replace
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from boxscore.core.arrays import (
    Bools,
    Columns,
    Floats,
    Ints,
    concatenate_columns,
    objects,
    take_columns,
)
from boxscore.core.records import record

Id = int | str
Item = TypeVar("Item")


def _pick(values: list[Item] | None, rows: Sequence[int]) -> list[Item] | None:
    return None if values is None else [values[row] for row in rows]


@record
class Catalog:
    """What images and classes share. A source gives names, ids or both."""

    names: list[str]
    ids: list[Id] | None = None
    named: bool = True  # False where `names` only spell the ids
    attributes: Columns = field(default_factory=dict)  # any further values; None for none

    def __len__(self) -> int:
        return len(self.names)

    def take(self, rows: Sequence[int]) -> Self:
        return replace(
            self,
            names=[self.names[row] for row in rows],
            ids=_pick(self.ids, rows),
            attributes=take_columns(self.attributes, np.array(rows, np.int64)),
        )

    def order(self) -> list[int]:
        """By id, else by name: the order of written ids, and of COCO's tied scores."""
        keys: Sequence[Any] = self.names if self.ids is None else self.ids
        if len(set(map(type, keys))) > 1:
            keys = [(isinstance(key, str), key) for key in keys]
        return sorted(range(len(keys)), key=keys.__getitem__)

    def ids_or_blanks(self) -> Sequence[Id | None]:
        return [None] * len(self) if self.ids is None else self.ids

    def coco_ids(self) -> list[Id]:
        """The source's own ids, or those that a conversion writes."""
        return list(range(1, len(self) + 1)) if self.ids is None else self.ids


class InSplit(NamedTuple):
    """How an image goes by in its split, where the whole data set had to tell it from others."""

    prefix: str  # of its name in the whole
    id: Id | None


@record
class Images(Catalog):
    _: KW_ONLY
    sizes: Floats  # (N, 2): width and height, NaN where unknown
    pictures: list[str | None] | None = None  # where each is on disk
    splits: Mapping[str, Bools] = field(default_factory=dict)  # an image can be in several
    in_split: list[InSplit] | None = None
    positions: list[int] | None = None  # in the source's own list of images

    @classmethod
    def unsized(cls, keys: Sequence[Id], *, are_ids: bool = False) -> Images:
        names, sizes = list(map(str, keys)), np.full((len(keys), 2), np.nan)
        return cls(names, list(keys) if are_ids else None, not are_ids, sizes=sizes)

    @property
    def sized(self) -> Bools:
        return np.asarray((self.sizes > 0).all(axis=1))

    def take(self, rows: Sequence[int]) -> Self:
        places = np.array(rows, np.int64)
        return replace(
            super().take(rows),
            sizes=self.sizes[places],
            pictures=_pick(self.pictures, rows),
            splits={name: members[places] for name, members in self.splits.items()},
            in_split=_pick(self.in_split, rows),
            positions=_pick(self.positions, rows),
        )

    def source_order(self) -> Ints:
        """The rows in the order in which the source listed them."""
        return np.argsort(self.positions or range(len(self)), kind="stable")

    @staticmethod
    def concatenate(tables: Sequence[Images]) -> Images:
        """Ids are kept if every image has one of its own."""
        names = [name for table in tables for name in table.names]
        ids = [id_ for table in tables for id_ in table.ids or []]
        splits = {
            split: np.concatenate([t.splits.get(split, np.zeros(len(t), bool)) for t in tables])
            for split in dict.fromkeys(split for table in tables for split in table.splits)
        }
        in_split = [
            entry
            for table in tables
            for entry in table.in_split or [InSplit("", id_) for id_ in table.ids_or_blanks()]
        ]
        pictures = [path for table in tables for path in table.pictures or [None] * len(table)]
        return Images(
            names,
            ids if len(set(ids)) == len(names) else None,
            any(table.named for table in tables),
            concatenate_columns([table.attributes for table in tables], list(map(len, tables))),
            sizes=np.vstack([table.sizes for table in tables]),
            pictures=pictures if any(table.pictures for table in tables) else None,
            splits=splits,
            in_split=in_split if splits else None,
        )


@record
class Classes(Catalog):
    # What the ids are: COCO's category ids, positions from 0 as in YOLO, or a table's bare numbers.
    numbering: str = "id"
    implied: bool = False  # the source has no class column, so all boxes share one class
    has_umbrella: bool = False  # id 0 is only the others' parent, and no model counts it

    @classmethod
    def numbered(cls, ids: Sequence[Id], numbering: str = "id") -> Classes:
        return cls(list(map(str, ids)), list(ids), named=False, numbering=numbering)

    def coco_ids(self) -> list[Id]:
        if self.numbering == "index" and self.ids is not None:
            return [int(index) + 1 for index in self.ids]
        return super().coco_ids()

    def moved_to(self, table: Classes, places: Ints) -> Classes:
        """`table`, with each of these classes' attributes at its place there, unless that is -1."""
        origins = np.full(len(table) + 1, -1)
        origins[places] = np.arange(len(self))
        padded = {
            name: np.append(column, objects([None])) for name, column in self.attributes.items()
        }
        return replace(table, attributes=take_columns(padded, origins[:-1]))

    @property
    def real_rows(self) -> range:
        return range(int(self.has_umbrella and (self.ids or [])[:1] == [0]), len(self))

    def distinct_names(self) -> list[str]:
        """The names, each followed by its id where two classes share it."""
        real = self.real_rows
        uses = Counter(self.names[row] for row in real)
        return [
            name if uses[name] == (row in real) else f"{name} ({id_})"
            for row, (name, id_) in enumerate(zip(self.names, self.coco_ids(), strict=True))
        ]
