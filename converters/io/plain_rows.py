"""Large, tidy tables straight from their bytes, at twice the speed of NumPy's reader.

The time goes into parsing numbers, which a JSON decoder does best. So each column is cut out and
decoded as one list. Anything unusual gives None, and is left to the readers that can explain it.
"""

from collections.abc import Sequence
from itertools import pairwise

import msgspec
import numpy as np

from boxscore.converters.io.rows import data_lines
from boxscore.core.arrays import Array, Floats
from boxscore.core.runtime.workers import map_batches

_PIECE_BYTES = 1 << 16  # its cells stay in the processor's cache
_PIECES_A_TASK = 32
_PACKED_FLOAT = np.dtype([("tag", "u1"), ("value", ">f8")])

_decode = msgspec.json.Decoder(list[float]).decode
_pack = msgspec.msgpack.Encoder().encode


def plain_columns(
    data: bytes, start: int, separator: str, kinds: Sequence[type | None]
) -> list[Array] | None:
    """The UTF-8 rows from `start` on, as a column for each of `kinds` that is float or str.

    A blank number is NaN. Equal texts are one object, and keep any spaces round them.
    """
    cuts = [start]
    while cuts[-1] < len(data):
        cuts.append(data.find(b"\n", cuts[-1] + _PIECE_BYTES) + 1 or len(data))
    reader = _PieceReader(separator.encode(), kinds)

    def read_task(spans: Sequence[tuple[int, int]]) -> list[Array]:
        return _end_to_end([reader.columns(data[first:last]) for first, last in spans])

    try:
        tasks = map_batches(read_task, list(pairwise(cuts)), "rows", _PIECES_A_TASK)
    except (ValueError, msgspec.DecodeError):
        return None
    return _end_to_end(tasks) or None


def _end_to_end(tables: list[list[Array]]) -> list[Array]:
    return [np.concatenate(parts) for parts in zip(*tables, strict=True)]


class _Texts(dict[bytes, str]):
    def __missing__(self, cell: bytes) -> str:
        text = cell.decode().rstrip("\r\n")
        if "\r" in text:
            raise ValueError("the end of a line")
        self[cell] = text
        return text


class _PieceReader:
    def __init__(self, separator: bytes, kinds: Sequence[type | None]) -> None:
        self._separator, self._kinds, self._texts = separator, kinds, _Texts()

    def columns(self, piece: bytes) -> list[Array]:
        piece, width = piece.rstrip(b"\r\n") + b"\n", len(self._kinds)
        marked = piece.replace(b"\n", b"\n" + self._separator)
        cells = marked.split(self._separator)
        cells.pop()
        rows = (len(marked) - len(piece)) // len(self._separator)
        line_ends = b"".join(cells[width - 1 :: width]).count(b"\n")
        if len(cells) != rows * width or line_ends != rows or b'"' in piece:
            raise ValueError("rows of other lengths, or quotes")
        return [
            _numbers(cells[place::width], piece)
            if kind is float
            else np.fromiter(map(self._texts.__getitem__, cells[place::width]), object, rows)
            for place, kind in enumerate(self._kinds)
            if kind
        ]


def _numbers(cells: list[bytes], piece: bytes) -> Floats:
    try:
        # In MessagePack every float has the same length, so NumPy can view them.
        packed = _pack(numbers := _decode(b"[%b]" % b",".join(cells)))
        column = np.frombuffer(packed, _PACKED_FLOAT, offset=len(packed) - 9 * len(numbers))[
            "value"
        ]
    except msgspec.DecodeError:
        if len(data_lines(piece.decode())) != len(cells):
            raise  # a row of blanks, or a comment
        filled = b",".join([cell.strip() or b"null" for cell in cells])
        column = np.array(msgspec.json.decode(b"[%b]" % filled, type=list[float | None]), float)
    if len(column) != len(cells):
        raise ValueError("a decimal comma")
    return column.astype(np.float64)
