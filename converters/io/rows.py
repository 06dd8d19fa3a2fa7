"""Lines of text to cells and numbers."""

import csv
import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, Literal

import msgspec
import numpy as np

from boxscore.converters.io.decoding import read_text, split_lines
from boxscore.core.arrays import Array, Bools, Floats, factorize
from boxscore.core.errors import InputError, Locate, quote, refuse_rows
from boxscore.core.names.files import is_picture
from boxscore.core.runtime.process_state import Borrowed
from boxscore.core.spelling import spell

WHITESPACE = " "
SEPARATORS = ("\t", ";", ",", "|", WHITESPACE)

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d+)*\.?|[.,]\d+)([eE][+-]?\d+)?|(?i:[+-]?(nan|inf))")
_NUMBER_IN_TEXT = re.compile(r"(?<![\w.])\d+\.?\d*(?!\w)")
_SPACES = "".join(filter(str.isspace, map(chr, range(ord("\N{IDEOGRAPHIC SPACE}") + 1))))
_BLANK = _SPACES + '\ufeff\x1a,;|"`'
_NO_VALUE = frozenset(["", "none", "null", "na", "n/a"])
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}


# A cell can hold all of an image's boxes.
_long_cells_allowed = Borrowed(lambda: partial(csv.field_size_limit, csv.field_size_limit(1 << 30)))


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def holds_box(line: str) -> bool:
    return len(_NUMBER_IN_TEXT.findall(line)) >= 4


def _holds_data(line: str) -> bool:
    content = line.strip(_BLANK)
    if not content.startswith(("#", "%")):
        return bool(content)
    # These can start the name of a class or picture, so a line with a box or file is no comment.
    return holds_box(line) or (
        content[1:2] != " " and is_picture(re.split(r'[",;|\t]', content)[0])
    )


def data_lines(text: str) -> list[str]:
    """The lines that are neither blank nor comments."""
    return [line for line in split_lines(text) if line[:1].isalnum() or _holds_data(line)]


def read_line_files(
    paths: Sequence[str | None], encoding: str | None, problems: list[str]
) -> list[list[str]]:
    """Each file's data lines. One that is absent or unreadable has none."""
    files = []
    for path in paths:
        try:
            files.append(data_lines(read_text(path, encoding)) if path else [])
        except InputError as error:
            files.append([])
            problems.append(str(error))
    return files


def locate_line(path: str, row: int, encoding: str | None) -> str:
    """Name the line of a file's `row`-th data line. Only messages pay for line numbers."""
    stat = os.stat(path)
    numbers = _line_numbers(path, encoding, (stat.st_size, stat.st_mtime_ns))
    return f"{path}, line {numbers[row]}" if row < len(numbers) else path


@lru_cache(maxsize=1)
def _line_numbers(path: str, encoding: str | None, version: object) -> list[int]:
    lines = split_lines(read_text(path, encoding))
    return [number for number, line in enumerate(lines, 1) if _holds_data(line)]


def locate_in_files(counts: Sequence[int], locate: Callable[[int, int], str]) -> Locate:
    """Turn a row of files laid end to end into a file's number and its own row."""

    def locate_row(row: int) -> str:
        ends = np.cumsum(counts)
        file = int(np.searchsorted(ends, row, side="right"))
        return locate(file, row - int(ends[file]) + counts[file])

    return locate_row


def split_cells(lines: Sequence[str], separator: str, path: str) -> list[list[str]]:
    """One list of cells for each line."""
    if separator == WHITESPACE and not any('"' in line for line in lines):
        return [line.split() for line in lines]
    if separator == WHITESPACE:
        lines = [line.replace("\t", " ").strip() for line in lines]
    with _long_cells_allowed:
        return _split_quoted(lines, separator, path)


def _split_quoted(lines: Sequence[str], separator: str, path: str) -> list[list[str]]:
    rows = []
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        rows.append([cell.strip() for cell in cells])
        if reader.line_num != len(rows):
            raise InputError(
                f"{path}: a quote opens in {quote(lines[len(rows) - 1])} and does not close on "
                "that line. Close it, or take the line break out of the cell."
            )
    return rows


def guess_separator(lines: Sequence[str]) -> str:
    """The separator that uncovers the four numbers of a box in the most lines."""

    def numbers_found(separator: str) -> int:
        rows = (split_cells([line], separator, "")[0] for line in lines[:30])
        return sum(min(sum(map(is_number, cells)), 4) for cells in rows)

    return max(SEPARATORS, key=numbers_found)


def load_plain(lines: Sequence[str], separator: str, dtype: Any) -> Array | None:
    """Tidy rows at NumPy's speed, or None if they need a closer look."""
    delimiter = None if separator == WHITESPACE else separator
    dimensions: Literal[1, 2] = 1 if np.dtype(dtype).names else 2
    try:
        table = np.loadtxt(lines, dtype, None, delimiter, quotechar='"', ndmin=dimensions)
    except ValueError:
        return None
    return table if len(table) == len(lines) else None


def parse_numbers(cells: Sequence[Any], what: str, locate: Locate, decimal: str | None) -> Floats:
    """Numbers as people write them. A blank cell gives NaN."""
    if decimal != ",":
        with suppress(msgspec.ValidationError, UnicodeError):  # several times as fast as `float`
            numbers = msgspec.convert(cells, list[float], strict=False)
            return np.fromiter(numbers, np.float64, len(numbers))
        with suppress(ValueError, TypeError, OverflowError):
            filled = ("nan" if cell is None or cell == "" else cell for cell in cells)
            return np.fromiter(map(float, filled), np.float64, len(cells))
    texts = ["" if cell is None else _plain_digits(str(cell)) for cell in cells]
    decimal = decimal or _decimal_mark(texts, locate)
    parsed = [_parse_number(text, decimal) for text in texts]
    refuse_rows(
        np.array([number is None for number in parsed], bool),
        lambda row: f"{locate(row)}: the {what} {quote(cells[row])} is not a number.",
        "Mend it, or check that the columns are in the order given.",
    )
    return np.array(parsed, np.float64)


def _plain_digits(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip()


def _decimal_mark(texts: list[str], locate: Locate) -> str:
    """The mark that some number uses in a way that no thousands separator could."""
    marked = [(row, t) for row, t in enumerate(texts) if ("," in t or "." in t) and is_number(t)]
    for mark in ",.":
        last_marks = (t for _, t in marked if t.rfind(mark) == max(t.rfind(","), t.rfind(".")))
        if any(not _GROUPED[mark].fullmatch(text) for text in last_marks):
            return mark
    for row, text in marked:
        if "," in text:
            raise InputError(
                f"{locate(row)}: the comma in {text!r} could mark decimals or thousands. "
                f"Pass {spell('decimal', ',')} if it marks decimals, or {spell('decimal', '.')} "
                "if thousands."
            )
    return "."


def _parse_number(text: str, decimal: str) -> float | None:
    if text.lower() in _NO_VALUE:
        return np.nan
    whole, mark, fraction = re.sub(r"(?<=\d)[ '](?=\d{3})", "", text).partition(decimal)
    thousands = "," if decimal == "." else "."
    if _GROUPED[thousands].fullmatch(whole):
        whole = whole.replace(thousands, "")
    try:
        return float(whole + ("." if mark else "") + fraction)
    except ValueError:
        return None


_YES = frozenset(["1", "1.0", "true", "yes", "y", "t", "difficult", "ignore"])


def is_yes(value: object) -> bool:
    """A flag as files write it. Anything else, such as VOC's `Unspecified`, means no."""
    return str(value).strip().lower() in _YES


def flags_of(values: Sequence[Any]) -> Bools:
    distinct, place = factorize(values)
    return np.array([is_yes(value) for value in distinct], bool)[place]
