"""A frame's columns as texts, numbers and flags."""

import re
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, takewhile
from types import NoneType
from typing import Any

import numpy as np

from boxscore.converters.custom.description import UNORDERED_BOX, Rule, roles_of
from boxscore.converters.custom.frame import Frame
from boxscore.converters.io.rows import flags_of, parse_numbers
from boxscore.converters.io.spreadsheet import from_text
from boxscore.core.arrays import Array, Bools, Floats, Ints, factorize
from boxscore.core.errors import InputError, Locate, quote, refuse_rows
from boxscore.core.names.classes import tidy
from boxscore.core.spelling import spell

_IN_WORDS = {4: "four", 5: "five", 8: "eight"}


@dataclass
class Cells:
    frame: Frame
    locate: Locate
    decimal: str | None
    number_roles: Collection[str]
    _texts: dict[str, tuple[list[str], Ints]] = field(default_factory=dict)

    def __contains__(self, role: str) -> bool:
        return role in self.frame.cells

    def text(self, role: str) -> tuple[list[str], Ints]:
        """The distinct texts of a column, and each row's place among them."""
        if role not in self._texts:
            self._texts[role] = self._factorized(role)
        return self._texts[role]

    def _factorized(self, role: str) -> tuple[list[str], Ints]:
        cells = self.frame.cells.get(role)
        if cells is None:
            return [""], np.zeros(len(self.frame), np.int64)
        try:
            distinct, place = self.frame.factorized.get(role) or factorize(cells.tolist())
        except TypeError:
            if role.startswith("maybe_"):
                return [""], np.zeros(len(self.frame), np.int64)
            refuse_rows(
                np.array([not isinstance(cell, Hashable) for cell in cells]),
                lambda row: f"{self.locate(row)}: the {role} is {quote(cells[row])}.",
                "It must be one name or number.",
            )
            raise
        texts = [
            "" if value is None or value != value else from_text(tidy(str(value)))
            for value in distinct
        ]
        if role != "image":  # a blank that came through NumPy or pandas
            texts = ["" if text == "nan" else text for text in texts]
        texts, merged = factorize(texts)
        return texts, merged[place]

    def holds(self, rule: Rule) -> Bools:
        texts, place = self.text(rule.field)
        listed = {comparable(str(value)) for value in rule.unless or rule.values}
        among = [bool(text) and (comparable(text) in listed) != bool(rule.unless) for text in texts]
        return np.array(among, bool)[place]

    def flag(self, role: str) -> Bools:
        texts, place = self.text(role)
        return flags_of(texts)[place]

    @cached_property
    def _numbers(self) -> dict[str, Floats]:
        """All the columns of numbers, parsed together so that they share one decimal mark."""
        cells, count = dict(self.frame.cells), len(self.frame)
        for word in [word for word in cells if word == UNORDERED_BOX or len(roles_of([word])) > 1]:
            roles = roles_of(["xywh" if word == UNORDERED_BOX else word])
            cells |= dict(zip(roles, self._split(cells.pop(word), len(roles)), strict=True))
        ready = {role: _as_floats(cells[role]) for role in cells if role in self.number_roles}
        numbers = {role: column for role, column in ready.items() if column is not None}
        unparsed = [role for role in ready if role not in numbers]
        texts = [cell for role in unparsed for cell in cells[role].tolist()]
        self._refuse_thousands_points(texts)
        parsed = parse_numbers(texts, "value", lambda n: self.locate(n % count), self.decimal)
        return numbers | dict(zip(unparsed, parsed.reshape(len(unparsed), count), strict=True))

    def _refuse_thousands_points(self, cells: list[Any]) -> None:
        """Among whole pixels, 1.024 is likelier a spreadsheet's 1024 than a fraction."""
        dotted = (n for n, cell in enumerate(cells) if isinstance(cell, str) and "." in cell)
        suspects = list(takewhile(lambda n: re.fullmatch(r"[1-9]\.\d{3}", cells[n]), dotted))
        is_open = self.decimal is None and not any("," in str(cell) for cell in cells if suspects)
        if suspects and is_open and len(suspects) == sum("." in str(cell) for cell in cells):
            raise InputError(
                f"{self.locate(suspects[0] % len(self.frame))}: the point in "
                f"{cells[suspects[0]]!r} could mark thousands. Pass {spell('decimal', ',')} if it "
                f"does, or {spell('decimal', '.')} if not."
            )

    def has_number(self, role: str) -> bool:
        """Also as a part of a box that is in one cell."""
        return role in self._numbers

    def number(self, role: str) -> Floats:
        return self._numbers[role] if self.has_number(role) else np.full(len(self.frame), np.nan)

    def numbers(self, roles: Sequence[str]) -> Floats:
        """(N, roles), stored by column, which is how most checks go through them."""
        return np.array([self.number(role) for role in roles]).T

    def _split(self, boxes: Array, width: int) -> Array:
        """(width, N): the parts of boxes that are each held in one cell."""
        blank = [None] * width
        parts = [blank if cell is None else cell for cell in boxes.tolist()]
        if set(map(type, parts)) == {list} and set(map(len, parts)) == {width}:
            numbers = _floats_of(list(chain.from_iterable(parts)))
            if numbers is not None:
                return numbers.reshape(-1, width).T
        parts = [_parts(cell, width) for cell in boxes]
        refuse_rows(
            np.array([numbers is None for numbers in parts], bool),
            lambda row: f"{self.locate(row)}: the box is {quote(boxes[row])}.",
            f"It must be {_IN_WORDS[width]} numbers."
            + " The layout word for a centre, a size and an angle is cxcywha."
            * (width == 4 and _parts(boxes[0], 5) not in (None, [None] * 5)),
        )
        return np.array(parts, object).reshape(-1, width).T


def comparable(text: str) -> str:
    """The same for `0.50` and `.5`, and for `Cat` and `cat`."""
    try:
        return str(float(text))
    except ValueError:
        return text.casefold()


def _as_floats(column: Array) -> Floats | None:
    """None if some cell needs parsing."""
    if column.dtype == object:
        return _floats_of(column.tolist())
    return column.astype(np.float64, copy=False)


def _floats_of(cells: list[Any]) -> Floats | None:
    if set(map(type, cells)) <= {int, float, NoneType}:
        with suppress(OverflowError):
            return np.fromiter(cells, np.float64, len(cells))
    return None


def _parts(cell: Any, width: int) -> list[Any] | None:
    """Blanks for no box, and None for a bad one."""
    if isinstance(cell, str):
        cell = re.findall(r"[^\s,;\[\]()]+", cell)
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if cell is None or cell == [] or cell != cell:
        return [None] * width
    is_flat = isinstance(cell, list | tuple) and not any(isinstance(n, list | dict) for n in cell)
    return list(cell) if is_flat and len(cell) == width else None
