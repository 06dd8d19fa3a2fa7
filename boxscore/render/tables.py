"""Tables for a terminal or a notebook, in which users' names stay text."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from boxscore.core.arrays import Array

# Control characters, and those that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# An underscore within a word is no markup.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$@#!]|(?<![^\W_])_|_(?![^\W_])")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda letter: ascii(letter[0])[1:-1], text)


def number(value: object, *, signed: bool = False) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, float):
        return f"{value:+z.3f}" if signed else f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else printable(str(value))


def rounded_down(score: float, digits: int) -> float:
    """A shorter threshold that still keeps the detection that set it."""
    from decimal import ROUND_FLOOR, Context

    return float(Context(prec=digits, rounding=ROUND_FLOOR).create_decimal(repr(score)))


def threshold(score: float, digits: int = 6) -> str:
    return "-" if math.isnan(score) else f"{rounded_down(score, digits):.{digits}g}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return len(text) + wide - sum(unicodedata.combining(letter) > 0 for letter in text)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], names: int = 1) -> str:
    """The first `names` columns are set to the left, and the rest to the right."""
    cells = [[number(cell) for cell in row] for row in [header, *rows]]
    if len(cells) == 1:
        return "(none)"
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def padded(place: int, cell: str) -> str:
        gap = " " * (widths[place] - _width(cell))
        return cell + gap if place < names else gap + cell

    return "\n".join("  ".join(map(padded, range(len(row)), row)).rstrip() for row in cells)


def of_rows(rows: Sequence[Mapping[str, object]]) -> tuple[list[str], list[list[object]]]:
    """The header and cells of rows that have the same keys."""
    return list(rows[0] if rows else ()), [list(row.values()) for row in rows]


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[_MARKUP.sub(r"\\\g<0>", number(cell)) for cell in row] for row in [header, *rows]]
    cells.insert(1, [":--", *["--:"] * (len(header) - 1)])
    return "".join(f"| {' | '.join(row)} |\n" for row in cells)


def csv_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    from boxscore.converters.io.spreadsheet import csv_bytes

    return csv_bytes(as_columns(header, rows)).decode("utf-8-sig").replace("\r\n", "\n")


def as_columns(header: Sequence[str], rows: Iterable[Sequence[object]]) -> dict[str, Array]:
    import numpy as np

    columns = zip(header, zip(*rows, strict=True), strict=False)
    return {
        title: np.array(cells, object if isinstance(cells[0], str) else None)
        for title, cells in columns
    }


def html_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    from html import escape

    def line(tag: str, row: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(number(cell))}</{tag}>" for cell in row) + "</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"
