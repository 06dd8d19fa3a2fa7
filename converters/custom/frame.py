"""The cells of a custom source, by role, before they have a meaning."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from boxscore.core.arrays import Array, Ints, factorize, firsts_of, objects


@dataclass
class Frame:
    """One row a box. An image without boxes is a row whose box is blank, or a file with none."""

    cells: dict[str, Array] = field(default_factory=dict)  # floats, or objects as they were read
    places: Array = field(default_factory=lambda: np.empty(0, np.int64))  # line or record in file
    counts: list[int] = field(default_factory=list)  # rows in each file
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    unused: set[str] = field(default_factory=set)  # columns and keys that have no role
    factorized: dict[str, tuple[list[str], Ints]] = field(default_factory=dict)  # if known already
    of_records: dict[str, Array] = field(default_factory=dict)  # by place; for their images

    def __len__(self) -> int:
        return len(self.places)

    def add_texts(self, role: str, distinct: list[str], place: Ints) -> None:
        self.cells[role], self.factorized[role] = objects(distinct)[place], (distinct, place)

    @staticmethod
    def of_rows(rows: Sequence[dict[str, Any]], places: Sequence[int]) -> "Frame":
        roles = dict.fromkeys(role for row in rows for role in row)
        cells = {role: objects([row.get(role) for row in rows]) for role in roles}
        return Frame(cells, np.array(places, np.int64), [len(rows)])

    @staticmethod
    def concatenate(parts: Sequence["Frame"]) -> "Frame":
        if len(parts) == 1:
            return parts[0]
        roles = dict.fromkeys(role for part in parts for role in part.cells)
        filled = [part for part in parts if len(part)]
        return Frame(
            {role: np.concatenate([p._or_blank(role) for p in filled or parts]) for role in roles},
            np.concatenate([Frame().places, *(part.places for part in parts)]),
            [count for part in parts for count in part.counts],
            [note for part in parts for note in part.notes],
            [problem for part in parts for problem in part.problems],
            set().union(*(part.unused for part in parts)),
            {
                role: _joined([part.factorized[role] for part in filled])
                for role in roles
                if filled and all(role in part.factorized for part in filled)
            },
        )

    def _or_blank(self, role: str) -> Array:
        return self.cells[role] if role in self.cells else np.full(len(self), None)


def _joined(parts: Sequence[tuple[list[str], Ints]]) -> tuple[list[str], Ints]:
    """The distinct texts and each row's place among them, from those of consecutive parts."""
    distinct, new_place = factorize([text for texts, _ in parts for text in texts])
    firsts = firsts_of(np.array([len(texts) for texts, _ in parts]))
    places = [first + place for first, (_, place) in zip(firsts, parts, strict=True)]
    return distinct, new_place[np.concatenate(places)]
