"""What COCO's records hold beyond boxes: shapes, which stay undecoded, and attributes."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from boxscore.converters.formats.coco.angles import of_five_numbers
from boxscore.converters.formats.coco.records import NOT_DECODED, ROTATED_KEYS
from boxscore.converters.io.decoding import parse_json
from boxscore.converters.options import SourceOptions
from boxscore.core import limits
from boxscore.core.arrays import Array, Bools, Columns, Floats, objects
from boxscore.core.errors import quote, refuse_rows
from boxscore.core.objects import Boxes
from boxscore.core.shapes.keypoints import Keypoints
from boxscore.core.shapes.masks import Masks
from boxscore.core.shapes.polygons import Polygons
from boxscore.core.shapes.rotated import RotatedBoxes

_RECORDS_AT_ONCE = 4096
_NO_NUMBERS = np.empty(0)
_as_dict = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_OPENING: dict[type, int] = {dict: ord("{"), list: ord("[")}


def further_columns(records: Sequence[Any], known: Collection[str]) -> dict[str, Array]:
    """Each other key's values: None where a record lacks it, and NaN where it is null.

    Records are dicts or their JSON text. A `segmentation` that is text stays so.
    """
    columns: dict[str, Array] = defaultdict(lambda: np.full(len(records), None))
    for start in range(0, len(records), _RECORDS_AT_ONCE):
        some = records[start : start + _RECORDS_AT_ONCE]
        is_text = isinstance(some[0], msgspec.Raw)
        dicts = list(map(_as_dict, some)) if is_text else some
        for key in sorted(set().union(*dicts).difference(known), key=str):
            rows = [row for row, record in enumerate(dicts) if key in record]
            values = [dicts[row][key] for row in rows]
            if is_text and key != "segmentation":
                values = _decoded(b"[%b]" % b",".join(values))
            columns[key][start:][rows] = objects([np.nan if v is None else v for v in values])
    return dict(columns)


def _decoded(text: bytes) -> Any:
    try:
        return msgspec.json.decode(text)
    except NOT_DECODED:  # the standard parser is slower, and takes more
        return parse_json(text.decode(errors="replace"), "a COCO record")


def with_shapes(
    boxes: Boxes, further: Mapping[str, Any], source: str, options: SourceOptions
) -> Boxes:
    """Sort the annotations' further keys into shapes and attributes.

    Each is a column of values; or from the fast path, an (N, numbers) table or `Masks`.
    """
    attributes, rotated = dict(further), None
    for key, length in ROTATED_KEYS.items():
        if (numbers := _table_of(attributes, key, source, length)) is not None:
            given = (
                of_five_numbers(numbers, key, source, options)
                if length == 5
                else RotatedBoxes(numbers.reshape(-1, 4, 2))
            )
            rotated = (rotated or given).under(given)
    points = _table_of(attributes, "keypoints", source)
    keypoints = None if points is None else Keypoints(points.reshape(len(points), -1, 3))
    masks, polygons = _outlines(attributes.pop("segmentation", None), rotated)
    return replace(
        boxes,
        attributes=attributes,
        masks=masks,
        polygons=polygons,
        rotated=rotated,
        keypoints=keypoints,
    )


def _table_of(
    attributes: dict[str, Any], key: str, source: str, length: int | None = None
) -> Floats | None:
    """Take a key's values out of `attributes`, as (N, numbers) that are filled up with NaN.

    Without a `length`, they come in threes. If no record has such numbers, the key means something
    else, and rides along.
    """
    column = attributes.get(key)
    if column is None:
        return None
    table = column if column.ndim == 2 else _padded(column, length)
    if not table.size:
        return None
    is_odd = np.isnan(table[:, 2])  # keypoints that are not finite are refused if they are scored
    if length and not max(-table.min(), table.max()) <= limits.MAGNITUDE:
        is_odd = ~(np.abs(table) <= limits.MAGNITUDE).all(axis=1)
    is_odd[is_odd] = [not _is_blank(value) for value in column[is_odd]]
    refuse_rows(
        is_odd,
        lambda row: (
            f"{source}, record {row + 1}: {key} is {quote(column[row : row + 1].tolist()[0])}."
        ),
        f"It must be {length} finite numbers."
        if length
        else "It must be x, y, flag, x, y, flag, ...",
    )
    del attributes[key]
    return table


def _padded(column: Array, length: int | None) -> Floats:
    """A value that is no list of the right count of numbers gives a row of NaN."""
    rows = []
    for value in column:
        rows.append(_NO_NUMBERS)
        with suppress(TypeError, ValueError, OverflowError):
            row = np.array(value, np.float64)
            if row.ndim == 1 and (len(row) == length if length else len(row) % 3 == 0):
                rows[-1] = row
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    table = np.full((len(rows), lengths.max(initial=0)), np.nan)
    table[np.arange(table.shape[1]) < lengths[:, None]] = np.concatenate([_NO_NUMBERS, *rows])
    return table


def _is_blank(value: Any) -> bool:
    is_empty = isinstance(value, list | tuple) and not value
    return value is None or is_empty or (isinstance(value, float) and np.isnan(value))


def _outlines(
    column: Array | Masks | None, rotated: RotatedBoxes | None
) -> tuple[Masks | None, Polygons | None]:
    if not isinstance(column, np.ndarray):
        return column, None
    kinds = np.array([_OPENING.get(type(v)) or _opening(v) for v in column])
    is_mask, is_polygon = kinds == ord("{"), kinds == ord("[")
    if rotated is not None:  # its corners are written as a polygon too
        rows = np.flatnonzero(is_polygon & rotated.present)
        is_polygon[rows] = [
            list(map(len, parts)) != [8] for parts in Polygons(column[rows]).parts()
        ]
    return (
        Masks(_only(is_mask, column)) if is_mask.any() else None,
        Polygons(_only(is_polygon, column)) if is_polygon.any() else None,
    )


def _only(kept: Bools, column: Array) -> Array:
    return np.where(kept, column, np.full(len(column), None))


def _opening(value: Any) -> int:
    return memoryview(value)[0] if isinstance(value, msgspec.Raw) else 0


def add_further_keys(records: list[dict[str, Any]], attributes: Columns) -> None:
    for key, column in attributes.items():
        for record, value in zip(records, column.tolist(), strict=True):
            if value is not None:
                record.setdefault(key, value)


def shape_keys(boxes: Boxes) -> dict[str, Array]:
    """The shapes as further keys: the reverse of `with_shapes`."""
    columns = {}
    if boxes.shapes.keys() - {"keypoints"}:
        columns["segmentation"] = objects(boxes.segmentations(decoded=False))
    if boxes.rotated is not None:
        obb, corners = boxes.rotated.obb(), boxes.rotated.rows.reshape(-1, 8)
        # Corners that were rounded are nearly a rectangle, but must come back as they are.
        is_exact = np.abs(RotatedBoxes.of_obb(obb).rows.reshape(-1, 8) - corners).max(axis=1) < 1e-5
        columns["obb"] = _only(~np.isnan(obb[:, 0]), objects(obb.tolist()))
        columns["poly"] = _only(boxes.rotated.present & ~is_exact, objects(corners.tolist()))
    if boxes.keypoints is not None:
        present, labelled = boxes.keypoints.present, (boxes.keypoints.rows[:, :, 2] > 0).sum(axis=1)
        columns["keypoints"] = _only(present, objects(boxes.keypoints.lists()))
        columns["num_keypoints"] = _only(present, labelled.astype(object))
    return columns
