"""YOLO label files to rows of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
import numpy as np

from boxscore.converters.io.decoding import read_bytes
from boxscore.converters.io.rows import (
    WHITESPACE,
    guess_separator,
    load_plain,
    locate_line,
    parse_numbers,
    read_line_files,
    split_cells,
)
from boxscore.converters.options import TextOptions
from boxscore.core.arrays import Bools, Floats, Ints
from boxscore.core.errors import InputError
from boxscore.core.runtime.workers import map_batches

STATED_FORMATS = ("yolo", "yolo-seg", "yolo-obb", "yolo-pose")  # so that rows need no guessing
ROUNDING = 0.002  # how far a box that was clipped to its image may seem to leave it

# Separators become commas, and what JSON would take for one or pass over becomes an error.
_AS_JSON = bytes.maketrans(b" \n,\t\r", b",,!!!")
_decode_numbers = msgspec.json.Decoder(list[float]).decode


class Spans(NamedTuple):
    """Where the numbers of each row lie among `values`."""

    values: Floats
    starts: Ints  # (N,)
    lengths: Ints  # (N,)

    @property
    def are_long(self) -> Bools:
        """(N,): which are more than a box and a score."""
        return self.lengths > 6

    @property
    def tails(self) -> Floats:
        """(N,): each row's last number."""
        return self.values[self.starts + self.lengths - 1]

    def take(self, rows: Bools | Ints) -> "Spans":
        return Spans(self.values, self.starts[rows], self.lengths[rows])

    def shortened(self, by_one: Bools) -> "Spans":
        return self._replace(lengths=self.lengths - by_one)

    def table(self, first: int, count: int) -> Floats:
        """(N, count): each row's numbers from its `first` on, stored by column."""
        return self.values.take(np.arange(first, first + count)[:, None] + self.starts).T


@dataclass
class Rows:
    """Rows of any length, end to end."""

    values: Floats
    lengths: Ints
    counts: list[int]  # rows in each file
    problems: list[str] = field(default_factory=list)

    def spans(self) -> Spans:
        return Spans(self.values, np.cumsum(self.lengths) - self.lengths, self.lengths)

    @staticmethod
    def concatenate(parts: Sequence["Rows"]) -> "Rows":
        return Rows(
            np.concatenate([np.empty(0), *(part.values for part in parts)]),
            np.concatenate([np.empty(0, np.int64), *(part.lengths for part in parts)]),
            [count for part in parts for count in part.counts],
            [problem for part in parts for problem in part.problems],
        )


def read_rows(paths: Sequence[str | None], options: TextOptions) -> Rows:
    def read_batch(some: Sequence[str | None]) -> Rows:
        return _read_tidy(some, options) or _read_any(some, options)

    return Rows.concatenate(map_batches(read_batch, paths, "label files"))


def _read_tidy(paths: Sequence[str | None], options: TextOptions) -> Rows | None:
    """Rows as programs write them, at a JSON parser's speed. None if they need a closer look."""
    if options.encoding or options.decimal == ",":
        return None
    try:
        files = [read_bytes(path).strip() if path else b"" for path in paths]
        text = b"\n".join(filter(None, files))
        if b"\r" in text or b" \n" in text:
            text = text.replace(b"\r\n", b"\n").replace(b" \n", b"\n")
        numbers = _decode_numbers(b"[%b]" % text.translate(_AS_JSON))
    except (InputError, msgspec.DecodeError):
        return None
    characters = np.frombuffer(text + b"\n" * bool(text), np.uint8)
    row_ends = np.flatnonzero(characters[characters <= ord(" ")] == ord("\n"))
    counts = [file.count(b"\n") + 1 if file else 0 for file in files]
    return Rows(
        np.fromiter(numbers, np.float64, len(numbers)), np.diff(row_ends, prepend=-1), counts
    )


def _read_any(paths: Sequence[str | None], options: TextOptions) -> Rows:
    problems: list[str] = []
    files = read_line_files(paths, options.encoding, problems)
    lines = [line for file in files for line in file]
    table = load_plain(lines, WHITESPACE, np.float64) if lines else np.empty((0, 0))
    if table is None:
        pairs = zip(paths, files, strict=True)
        rows = Rows.concatenate([_parse_file(path or "", file, options) for path, file in pairs])
        rows.problems += problems
        return rows
    return Rows(table.ravel(), np.full(len(table), table.shape[1]), list(map(len, files)), problems)


def _parse_file(path: str, lines: list[str], options: TextOptions) -> Rows:
    def locate(cell: int) -> str:
        row = int(np.searchsorted(np.cumsum(lengths), cell, side="right"))
        return locate_line(path, row, options.encoding)

    try:
        is_plain = not any(mark in line for line in lines for mark in ",;|")
        separator = WHITESPACE if is_plain else guess_separator(lines)
        rows = split_cells([line.rstrip(",; ") for line in lines], separator, path)
        lengths = np.array([len(cells) for cells in rows], np.int64)
        cells = [cell for row in rows for cell in row]
        return Rows(parse_numbers(cells, "value", locate, options.decimal), lengths, [len(rows)])
    except InputError as error:
        return Rows(np.empty(0), np.empty(0, np.int64), [0], error.problems)
