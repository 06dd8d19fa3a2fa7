"""Copy pieces of records into whole columns as they come, so that each is let go at once."""

from typing import Any

import numpy as np

from boxscore.converters.formats.coco import layout as layouts
from boxscore.converters.formats.coco.layout import KNOWN_TYPES, MASK_SIZE, Layout, Piece
from boxscore.core.arrays import Floats, objects

_FLOAT = np.dtype(">f8")
_PACKED_FLOAT_BYTES = 9
_SPARE_ROOM = 1.1


class Gathering:
    """The columns of the records in about `text_bytes` of JSON."""

    def __init__(self, layout: Layout, text_bytes: int) -> None:
        self._layout = layout
        self._expected_pieces = text_bytes // layouts.PIECE_BYTES + 1
        probe = layout.packed_probe()
        self._record_bytes = len(probe)
        self._offsets = [
            probe.index(b"\xcb" + np.array(place, _FLOAT).tobytes()) + 1
            for place in range(len(layout.widths))
        ]
        self._count = self._room = 0
        self._numbers = self._empty_columns()
        self._lists: dict[str, list[Any]] = {}
        self._masks: list[Piece] = []

    def add(self, piece: Piece) -> None:
        for key, values in piece.lists.items():
            self._lists.setdefault(key, []).extend(values)
        if self._layout.has_masks:
            self._masks.append(piece)
        packed = memoryview(piece.numbers)
        length, header = divmod(packed.nbytes, self._record_bytes)
        if not length:
            return
        if self._count + length > self._room:
            self._make_room(max(length * self._expected_pieces, 2 * self._count + length))
        for column, offset in zip(self._numbers.values(), self._offsets, strict=True):
            rows = column[self._count : self._count + length]
            strides = (self._record_bytes, _PACKED_FLOAT_BYTES)[: rows.ndim]
            rows[:] = np.ndarray(rows.shape, _FLOAT, packed, header + offset, strides)
        self._count += length

    def columns(self) -> tuple[dict[str, Any], dict[str, Any] | None]:
        """Those of the known keys, and of the further ones. Call it once, after the last piece."""
        columns: dict[str, Any] = {
            key: _first_rows(column, self._count) for key, column in self._numbers.items()
        }
        known = {
            key: column
            for key, column in columns.items()
            if key in KNOWN_TYPES and not (np.isnan(column[0]).all() and np.isnan(column).all())
        }
        for key, values in self._lists.items():
            if key in KNOWN_TYPES and values.count(None) < len(values):
                known[key] = values
        if not self._layout.has_every_key:
            return known, None
        if self._layout.has_masks:
            columns["segmentation"] = self._compressed_masks(columns.pop(MASK_SIZE))
        for key, values in self._lists.items():
            columns[key] = objects([np.nan if value is None else value for value in values])
        return known, {key: columns[key] for key in sorted(columns.keys() - KNOWN_TYPES.keys())}

    def _empty_columns(self) -> dict[str, Floats]:
        """Boxes are used a coordinate at a time."""
        return {
            key: np.empty(
                (self._room, width) if width else self._room,
                order="C" if key == "keypoints" else "F",
            )
            for key, width in self._layout.widths.items()
        }

    def _make_room(self, expected: int) -> None:
        """Room that is never written to takes no memory."""
        self._room = int(expected * _SPARE_ROOM)
        old, self._numbers = self._numbers, self._empty_columns()
        for key, column in old.items():
            self._numbers[key][: self._count] = column[: self._count]

    def _compressed_masks(self, sizes: Floats) -> Any:
        from boxscore.core.shapes.masks import CompressedMasks

        text = b"".join(piece.mask_text for piece in self._masks)
        lengths = np.frombuffer(b"".join(piece.mask_lengths for piece in self._masks), np.int64)
        return CompressedMasks(text, lengths + 1, sizes.astype(np.int64))


def _first_rows(column: Floats, count: int) -> Floats:
    """Without gaps, and in the same memory: `take` would copy an array with gaps at each call."""
    if column.flags.c_contiguous:
        return column[:count]
    closed_up = column.T.ravel()[: count * column.shape[1]].reshape(-1, count)
    for coordinate, values in zip(closed_up, column.T, strict=True):
        coordinate[:] = values[:count]
    return closed_up.T
