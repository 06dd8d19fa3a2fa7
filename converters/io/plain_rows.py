"""Large, tidy tables straight from their bytes, at three times the speed of NumPy's reader.

The time goes into parsing numbers, which a JSON decoder does best. So the other cells are cut out
and blanked, and what is left is decoded as one list. Anything unusual gives None, and is left to
the readers that can explain it.
"""

from collections.abc import Sequence
from itertools import pairwise

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from boxscore.converters.io.rows import data_lines
from boxscore.core.arrays import Array, Floats, Ints, counting_up, factorize, run_starts
from boxscore.core.runtime.workers import map_batches

_PIECE_BYTES = 1 << 18  # its cells stay in the processor's cache
_PIECES_A_TASK = 8
_LONGEST_TEXT = 128  # bytes; every cell of a column takes as many as its longest
_NEWLINE, _RETURN, _SPACE, _COMMA = b"\n\r ,"
_SINGLY_SPACED = bytes(range(32, 127)) + b"\r\n"
_PACKED_FLOAT = np.dtype([("tag", "u1"), ("value", ">f8")])
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)

_decode = msgspec.json.Decoder(list[float]).decode
_pack = msgspec.msgpack.Encoder().encode


def plain_columns(
    data: bytes, start: int, separator: str, kinds: Sequence[type | None]
) -> list[Array] | None:
    """The UTF-8 rows from `start` on, as a column for each of `kinds` that is float or bytes.

    A blank number is NaN. Texts keep any spaces round them.
    """
    cuts = [start]
    while cuts[-1] < len(data):
        cuts.append(data.find(b"\n", cuts[-1] + _PIECE_BYTES) + 1 or len(data))

    def read_task(spans: Sequence[tuple[int, int]]) -> list[list[Array]]:
        return [_columns(data[first:last], ord(separator), kinds) for first, last in spans]

    try:
        tasks = map_batches(read_task, list(pairwise(cuts)), "rows", _PIECES_A_TASK)
    except (ValueError, msgspec.DecodeError):
        return None
    pieces = (piece for task in tasks for piece in task)
    return [np.concatenate(parts) for parts in zip(*pieces, strict=True)] or None


def _columns(piece: bytes, separator: int, kinds: Sequence[type | None]) -> list[Array]:
    if b'"' in piece or b"\0" in piece or separator > 127:
        raise ValueError("quotes, or no plain text")
    if not piece.isascii():
        piece.decode()
    # The brackets will make it a JSON list, and the padding lets a window start at any cell.
    buffer = bytearray().join([b"[", piece.rstrip(b"\r\n"), b"\n", b" " * _LONGEST_TEXT])
    text = np.frombuffer(buffer, np.uint8)
    starts, ends = _cell_bounds(text[:-_LONGEST_TEXT], separator, len(kinds))
    if separator == _SPACE and ((starts == ends).any() or piece.translate(None, _SINGLY_SPACED)):
        raise ValueError("cells that other white space may part")
    is_number = np.array([kind is float for kind in kinds])
    is_blank = (starts == ends)[:, is_number]
    if is_blank.any() and len(data_lines(piece.decode())) != len(starts):
        raise ValueError("a row of blanks, or a comment")
    columns = {}
    for place in np.flatnonzero(~is_number).tolist():
        lengths = ends[:, place] - starts[:, place]
        if kinds[place]:
            columns[place] = _texts(text, starts[:, place], lengths)
        text[counting_up(lengths, starts[:, place])] = _SPACE
    numbers = np.full(is_blank.shape, np.nan)
    numbers[~is_blank] = _numbers(buffer, ends[:, is_number][~is_blank])
    columns |= dict(zip(np.flatnonzero(is_number).tolist(), numbers.T, strict=True))
    return [columns[place] for place in sorted(columns)]


def _cell_bounds(text: Array, separator: int, width: int) -> tuple[Ints, Ints]:
    """(rows, width) each: where cells start and end. What parts them becomes spaces."""
    is_line_end = text == _NEWLINE
    ends = np.flatnonzero(is_line_end | (text == separator)).reshape(-1, width)
    if np.count_nonzero(is_line_end) != len(ends) or not is_line_end[ends[:, -1]].all():
        raise ValueError("rows of other lengths")
    starts = np.append(0, ends.ravel()[:-1]).reshape(ends.shape) + 1
    has_return = text[ends[:, -1] - 1] == _RETURN
    if np.count_nonzero(text == _RETURN) != has_return.sum():
        raise ValueError("lines that end in a return alone")
    text[ends] = _SPACE
    ends[:, -1] -= has_return
    return starts, ends


def _texts(text: Array, starts: Ints, lengths: Ints) -> Array:
    """A column of NumPy's fixed-width bytes, in whole words of eight."""
    width = max(-(-int(lengths.max()) // 8) * 8, 8)
    if width > _LONGEST_TEXT:
        raise ValueError("a long text")
    cells = sliding_window_view(text, width)[starts]
    cells *= np.arange(width, dtype=np.uint8) < lengths.astype(np.uint8)[:, None]
    return np.asarray(cells.view(f"S{width}").ravel())


def _numbers(buffer: bytearray, ends: Ints) -> Floats:
    """Of a text in which all is blanked but the cells that end at `ends`."""
    text = np.frombuffer(buffer, np.uint8)
    if _COMMA in buffer:
        raise ValueError("a decimal comma")
    text[ends[:-1]], text[-1] = _COMMA, ord("]")
    numbers = _decode(buffer)
    if len(numbers) != len(ends):
        raise ValueError("a cell of spaces")
    packed = _pack(numbers)  # there every float has the same length, so NumPy can view them
    offset = len(packed) - _PACKED_FLOAT.itemsize * len(numbers)
    return np.asarray(np.frombuffer(packed, _PACKED_FLOAT, offset=offset)["value"])


def distinct_texts(column: Array) -> tuple[list[str], Ints]:
    """As `factorize` has them, for a column of bytes. Hashing spares an object for each cell."""
    hashes = np.zeros(len(column), np.uint64)
    for word in column.view(np.uint64).reshape(len(column), -1).T:
        hashes = (hashes ^ (hashes >> np.uint64(32)) ^ word) * _HASH_FACTOR
    # Sorted with the row in their last bits, equal hashes stand together, the first row first.
    rows = np.uint64((1 << len(column).bit_length()) - 1)
    keys = np.sort(hashes & ~rows | np.arange(len(column), dtype=np.uint64))
    is_first, by_hash = run_starts(keys & ~rows), (keys & rows).astype(np.int64)
    order, place = np.argsort(by_hash[is_first]), np.empty(len(column), np.int64)
    place[by_hash] = np.argsort(order)[np.cumsum(is_first) - 1]
    texts = column[by_hash[is_first][order]]
    cells = texts.tolist()
    if not np.array_equal(
        texts.take(place).view(np.uint64), column.view(np.uint64)
    ):  # two texts with one hash
        cells, place = factorize(column.tolist())
    return [cell.decode() for cell in cells], place
