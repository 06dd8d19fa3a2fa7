"""Values that a labeller gave to images or objects, as attribute columns and back."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from boxscore.converters.io.rows import flags_of, is_yes
from boxscore.converters.resolve.unread import is_blank, reshapes_box
from boxscore.core.arrays import Array, Columns, objects
from boxscore.core.objects import Boxes

Value = bool | int | float | str
Values = dict[str, Any]  # of one image or object, by name

# Each flag's name in a labelling tool.
FLAG_NAMES = {
    "crowd": "is_crowd",
    "difficult": "difficult",
    "ignore": "boxscore_ignore",  # a project's own `ignore` could mean anything
    "truncated": "truncated",
}
_FLAGS = {name: flag for flag, name in FLAG_NAMES.items()} | {"iscrowd": "crowd"}
_NESTED = "attributes"  # the key under which CVAT's COCO has them
# These mean something else in a COCO record, so they go under that key.
_COCO_KEYS = {
    *("id", "file_name", "filename", "im_name", "width", "height", "neg_category_ids"),
    *("image_id", "category_id", "category_name", "bbox", "bbox_mode", "area", "score"),
    *("confidence", "segmentation", "keypoints", "num_keypoints", "obb", "rbox", "poly"),
    *("vis_ratio", "occlusion", "ignore", _NESTED, *_FLAGS),
}
_NUMBER = re.compile(r"-?\d{1,18}(\.\d+)?(e[-+]\d+)?", re.ASCII)


@lru_cache(4096)
def typed(text: str) -> Value:
    """A number or truth value if it would be written just so again: `007` and `1.10` are text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if parts := _NUMBER.fullmatch(text):
        number = float(text) if any(parts.groups()) else int(text)
        return number if repr(number) == text else text
    return text


def as_text(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def columns_of(rows: Mapping[int, Values], count: int) -> dict[str, Array]:
    """From the values of some of `count` rows. What is only ever ticked is false elsewhere."""
    lists: dict[str, list[Any]] = {}
    for row, values in rows.items():
        for name, value in values.items():
            if name not in lists:
                lists[name] = [None] * count
            lists[name][row] = value
    return {
        name: objects([v is True for v in values] if _is_only_ticked(values) else values)
        for name, values in lists.items()
    }


def _is_only_ticked(values: list[Any]) -> bool:
    return all(value is None or value is True for value in values)


def image_attributes(values: Sequence[Values]) -> dict[str, Array]:
    """From each image's values."""
    return apart_from_coco(columns_of(dict(enumerate(values)), len(values)))


def with_attributes(boxes: Boxes) -> tuple[Boxes, set[str]]:
    """Sort the attributes as they were read into flags and true ones.

    Those that may turn a box are taken out, and named if they hold anything.
    """
    attributes, reshaping = {}, set()
    flags: dict[str, Array] = {}
    for name, column in boxes.attributes.items():
        if reshapes_box(name) and not any(map(_is_word, column)):
            reshaping |= set() if all(map(is_blank, column)) else {name}
        elif name in _FLAGS and all(map(_is_yes_or_no, set(map(str, column)))):
            flag = _FLAGS[name]
            flags[flag] = flags.get(flag, boxes.flagged(flag)) | flags_of(list(map(str, column)))
        else:
            attributes[name] = column
    return replace(boxes.with_columns(**flags), attributes=apart_from_coco(attributes)), reshaping


def _is_word(value: object) -> bool:
    """`front` as a `camera_angle` turns nothing."""
    return isinstance(value, str) and not (is_blank(value) or re.search(r"\d", value))


def _is_yes_or_no(text: str) -> bool:
    return is_yes(text) or is_blank(text) or text.lower() in ("no", "n", "f")


def apart_from_coco(columns: dict[str, Array]) -> dict[str, Array]:
    attributes = {name: column for name, column in columns.items() if name not in _COCO_KEYS}
    if clashing := [name for name in columns if name in _COCO_KEYS]:
        rows = zip(*(columns[name] for name in clashing), strict=True)
        pairs = (zip(clashing, row, strict=True) for row in rows)
        attributes[_NESTED] = objects(
            [{k: v for k, v in p if v is not None} or None for p in pairs]
        )
    return attributes


def flattened(attributes: Columns) -> Iterator[tuple[str, list[Any]]]:
    """Each attribute's values, with None for none. Those under `attributes` come by themselves."""
    columns = {name: column.tolist() for name, column in attributes.items()}
    if _NESTED in columns and all(isinstance(v, dict) or _is_none(v) for v in columns[_NESTED]):
        nested: list[Values] = [
            {} if _is_none(record) else record for record in columns.pop(_NESTED)
        ]
        for name in dict.fromkeys(name for record in nested for name in record):
            own = f"{_NESTED}.{name}" if name in columns else str(name)
            columns[own] = [record.get(name) for record in nested]
    for name, values in columns.items():
        yield name, [None if _is_none(value) else value for value in values]


def _is_none(value: object) -> bool:
    return value is None or (isinstance(value, float) and not math.isfinite(value))


def are_plain(values: Sequence[Any]) -> bool:
    """Whether each is one value, as a cell or a labelling tool can hold it."""
    return set(map(type, values)) <= {type(None), bool, int, float, str}


def plain_attributes(attributes: Columns) -> dict[str, list[Value | None]]:
    """Those to write where lists have no place. `num_keypoints` would go stale there."""
    return {
        name: values
        for name, values in flattened(attributes)
        if name != "num_keypoints" and are_plain(values) and values.count(None) < len(values)
    }


def by_row(columns: Mapping[str, Sequence[Any]], count: int) -> list[Values]:
    rows: list[Values] = [{} for _ in range(count)]
    for name, values in columns.items():
        for row, value in zip(rows, values, strict=True):
            if value is not None:
                row[name] = value
    return rows
