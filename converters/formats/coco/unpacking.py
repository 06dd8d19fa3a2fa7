"""The fast path for COCO records that are all alike: see layout.py."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from itertools import chain
from types import GenericAlias
from typing import Any, NamedTuple

import msgspec
import numpy as np

from boxscore.converters.formats.coco import layout as layouts
from boxscore.converters.formats.coco.layout import KNOWN_TYPES, MASK_SIZE, Layout, Piece
from boxscore.converters.formats.coco.packing import PackedResults, PrefetchedSource
from boxscore.converters.formats.coco.records import NOT_DECODED, Document
from boxscore.converters.io.source import Source
from boxscore.core.arrays import Floats, Ints, keep_freed_memory, objects
from boxscore.core.runtime.progress import tracked

_FLOAT = np.dtype(">f8")
_PACKED_FLOAT_BYTES = 9
_EXACT_IDS = 2.0**53
_FIRST_RECORD_BYTES = 1 << 17


class Unpacked(NamedTuple):
    document: Document  # its images and categories, if it lists them
    known: dict[str, Any]  # for the keys of `AnnotationRecord`: an array, or else a list
    further: dict[str, Any] | None  # for the others, if they were decoded: see `with_shapes`
    keys: Collection[str] | None  # all that the records have, if that is known
    rest: bytes | None = None  # a data set's text without most of its annotations


def packed_document(source: Source, *, every_key: bool) -> Unpacked | None:
    """None if the file holds anything unusual: the full decoder then reads it, or words the error.

    Without `every_key`, further keys are decoded only where the boxes depend on them.
    """
    keep_freed_memory()
    unpack = _results if source.head().startswith("[") else _data_set
    unpacked = unpack(source, every_key)
    if unpacked is None or (ids := _exact_ids(unpacked.known)) is None:
        return None
    return unpacked._replace(known=unpacked.known | ids)


def _results(source: Source, every_key: bool) -> Unpacked | None:
    if not PackedResults.suits(source):
        return None
    packed = None
    if isinstance(source, PrefetchedSource):
        packed, source.packed = source.packed, None
    if not packed or (every_key and not packed.layout.has_every_key):
        packed = PackedResults(source, every_key=every_key)
    tasks = dict(tracked(packed.job, packed.job.count, "detections"))
    if None in tasks.values():
        return None
    pieces = [piece for task in sorted(tasks) for piece in tasks.pop(task) or ()]
    return Unpacked(Document(), *_columns(pieces, packed.layout), list(source.first_record))


def _data_set(source: Source, every_key: bool) -> Unpacked | None:
    opening = re.search(rb'"annotations"\s*:\s*\[(?=\s*\{)', source.data)
    if not opening or not layouts.suits(first := _first_record(source.data, opening.end())):
        return None
    every_key = every_key or layouts.needs_shapes(first)
    for kind in ("truths", "mixed truths"):
        layout = Layout(first, kind, every_key=every_key)
        with suppress(*NOT_DECODED):
            pieces, rest = _without_pieces(source.data, opening.end(), layout)
            annotations: Any = ("annotations", GenericAlias(list, layout.record), [])
            shape = msgspec.defstruct("DataSet", [annotations], bases=(Document,))
            document: Any = msgspec.json.decode(rest, type=shape)
            pieces.append(layout.piece(document.annotations))
            return Unpacked(
                document, *_columns(pieces, layout), list(first) if kind == "truths" else None, rest
            )
    return None


def _first_record(data: bytes, start: int) -> dict[str, Any]:
    text = data[start : start + _FIRST_RECORD_BYTES].decode(errors="replace")
    with suppress(ValueError, RecursionError):
        return dict(json.JSONDecoder().raw_decode(text.lstrip())[0])
    return {}


def _without_pieces(data: bytes, start: int, layout: Layout) -> tuple[list[Piece], bytes]:
    """Take pieces off the list that opens before `start`. What is left is a shorter document."""
    view, head, pieces = memoryview(data), data[:start], []
    msgspec.json.decode(head + b"]}", type=msgspec.Raw)  # the list is no nested one
    with suppress(*NOT_DECODED):  # as for a piece that runs past the list's end
        while (stop := layout.cut(data, start + layouts.PIECE_BYTES)) < len(data):
            pieces.append(layout.decoded(b"[", view[start:stop], b"]"))
            start = stop + 1
    return pieces, head + view[start:]


def _columns(pieces: list[Piece], layout: Layout) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """Those of the known keys, and of the further ones. This empties `pieces`."""
    lists = {
        key: list(chain.from_iterable(piece.lists[key] for piece in pieces))
        for key in pieces[0].lists
    }
    text = b"".join(piece.mask_text for piece in pieces)
    lengths = np.frombuffer(b"".join(piece.mask_lengths for piece in pieces), np.int64) + 1
    columns: dict[str, Any] = _numbers(pieces, layout)
    if layout.has_masks:
        from boxscore.core.shapes.masks import CompressedMasks

        sizes = columns.pop(MASK_SIZE).astype(np.int64)
        columns["segmentation"] = CompressedMasks(text, lengths, sizes)
    known = {
        key: column
        for key, column in columns.items()
        if key in KNOWN_TYPES and not (np.isnan(column[0]).all() and np.isnan(column).all())
    }
    known |= {k: v for k, v in lists.items() if k in KNOWN_TYPES and v.count(None) < len(v)}
    if not layout.has_every_key:
        return known, None
    for key, values in lists.items():
        columns[key] = objects([np.nan if value is None else value for value in values])
    return known, {key: columns[key] for key in sorted(columns.keys() - KNOWN_TYPES.keys())}


def _numbers(pieces: list[Piece], layout: Layout) -> dict[str, Floats]:
    """Each piece is let go once it is copied, so that the numbers are never held twice."""
    probe = layout.packed_probe()
    count = sum(memoryview(piece.numbers).nbytes // len(probe) for piece in pieces)
    # Boxes are used a coordinate at a time.
    columns = {
        key: np.empty((count, width) if width else count, order="C" if key == "keypoints" else "F")
        for key, width in layout.widths.items()
    }
    offsets = [
        probe.index(b"\xcb" + np.array(place, _FLOAT).tobytes()) + 1
        for place in range(len(columns))
    ]
    while pieces:
        packed = memoryview(pieces.pop().numbers)
        length, header = divmod(packed.nbytes, len(probe))
        count -= length
        for column, offset in zip(columns.values(), offsets, strict=True) if length else ():
            rows = column[count : count + length]
            strides = (len(probe), _PACKED_FLOAT_BYTES)[: rows.ndim]
            rows[:] = np.ndarray(rows.shape, _FLOAT, packed, header + offset, strides)
    return columns


def _exact_ids(columns: dict[str, Any]) -> dict[str, Ints] | None:
    """The columns of numeric ids as integers; None unless they came through floats whole."""
    exact = {}
    for key in ("image_id", "category_id", "id"):
        if isinstance(ids := columns.get(key), np.ndarray):
            if not -_EXACT_IDS < ids.min(initial=0) <= ids.max(initial=0) < _EXACT_IDS:
                return None
            exact[key] = ids.astype(np.int64)
            if (exact[key] != ids).any():
                return None
    return exact
