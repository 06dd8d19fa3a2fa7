"""The fast path for COCO records that are all alike: see layout.py."""

import json
import os
import re
from collections.abc import Collection
from contextlib import suppress
from types import GenericAlias
from typing import Any, NamedTuple

import msgspec
import numpy as np

from boxscore.converters.formats.coco import layout as layouts
from boxscore.converters.formats.coco.gathering import Gathering
from boxscore.converters.formats.coco.layout import Layout
from boxscore.converters.formats.coco.packing import PackedResults, PrefetchedSource
from boxscore.converters.formats.coco.records import NOT_DECODED, Document
from boxscore.converters.io.source import Source
from boxscore.core.arrays import Ints, keep_freed_memory
from boxscore.core.runtime.progress import tracked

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
    gathering = Gathering(packed.layout, os.path.getsize(source.path))
    for pieces in tracked(packed.job, packed.job.count, "detections"):
        if pieces is None:
            return None
        for piece in pieces:
            gathering.add(piece)
    return Unpacked(Document(), *gathering.columns(), list(source.first_record))


def _data_set(source: Source, every_key: bool) -> Unpacked | None:
    opening = re.search(rb'"annotations"\s*:\s*\[(?=\s*\{)', source.data)
    if not opening or not layouts.suits(first := _first_record(source.data, opening.end())):
        return None
    every_key = every_key or layouts.needs_shapes(first)
    for kind in ("truths", "mixed truths"):
        layout = Layout(first, kind, every_key=every_key)
        gathering = Gathering(layout, len(source.data))
        with suppress(*NOT_DECODED):
            rest = _without_pieces(source.data, opening.end(), layout, gathering)
            annotations: Any = ("annotations", GenericAlias(list, layout.record), [])
            shape = msgspec.defstruct("DataSet", [annotations], bases=(Document,))
            document: Any = msgspec.json.decode(rest, type=shape)
            gathering.add(layout.piece(document.annotations))
            return Unpacked(
                document, *gathering.columns(), list(first) if kind == "truths" else None, rest
            )
    return None


def _first_record(data: bytes, start: int) -> dict[str, Any]:
    text = data[start : start + _FIRST_RECORD_BYTES].decode(errors="replace")
    with suppress(ValueError, RecursionError):
        return dict(json.JSONDecoder().raw_decode(text.lstrip())[0])
    return {}


def _without_pieces(data: bytes, start: int, layout: Layout, gathering: Gathering) -> bytes:
    """Take pieces off the list that opens before `start`. What is left is a shorter document."""
    view, head = memoryview(data), data[:start]
    msgspec.json.decode(head + b"]}", type=msgspec.Raw)  # the list is no nested one
    with suppress(*NOT_DECODED):  # as for a piece that runs past the list's end
        while (stop := layout.cut(data, start + layouts.PIECE_BYTES)) < len(data):
            gathering.add(layout.decoded(b"[", view[start:stop], b"]"))
            start = stop + 1
    return head + view[start:]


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
