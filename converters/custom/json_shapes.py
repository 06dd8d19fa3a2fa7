"""Describe JSON by its keys: a list of boxes, or of images that each hold their boxes."""

from itertools import chain
from typing import Any

from boxscore.converters.custom.columns import (
    has_box_columns,
    other_columns,
    recognise,
    refuse_guesswork,
    stated_columns,
    with_stated,
)
from boxscore.converters.custom.description import Description, is_of_image
from boxscore.converters.custom.record_reader import KEY, records_at
from boxscore.converters.options import SourceOptions
from boxscore.core.errors import InputError, quote
from boxscore.core.names.files import is_picture

Record = dict[str, Any]


def for_records(contents: list[Any], where: str, options: SourceOptions) -> Description:
    """`contents` are the files', of which any may have keys that the others lack."""
    first = next(filter(None, contents), contents[0])
    if (
        isinstance(first, dict)
        and has_box_columns(first)
        and all(isinstance(v, dict) for v in first.values())
    ):
        raise InputError(
            f'{where} holds a table by columns. Save it with to_json(orient="records").'
        )
    images_at = _images_path(first)
    alike = (c for c in contents if isinstance(c, list | dict) and type(c) is type(first))
    records = [record for content in alike for record in _records(content, images_at, where)]
    records = records if _is_record_list(records) else [{}]
    top = sample_of(records)
    boxes_at, box = _boxes_path(records, top)
    fields = recognise(box, where, options)
    if fields is None:
        raise InputError(
            f"The format of {where} is not recognised. It starts\n  {quote(first)}\nName its "
            "keys in a TOML description (docs/custom-formats.md), and pass that with "
            f"{options.spell('format')}."
        )
    if boxes_at:
        shared = {key: value for key, value in top.items() if not key.startswith(f"{boxes_at}.")}
        of_image = with_stated(other_columns(shared), stated_columns(options))
        fields = {role: at for role, at in fields.items() if not is_of_image(role)}
        fields |= {role: at for role, at in of_image.items() if is_of_image(role)}
        area = box.get("area")  # as in COCO, on which such records are modelled
        is_area = isinstance(area[0] if isinstance(area, list) and area else area, int | float)
        if is_area and all(name != "area" for _, name in stated_columns(options)):
            fields = {"area": "area"} | fields
    if images_at == "*":
        fields["image"] = KEY
    names = list(box | {name: None for _, name in stated_columns(options) if name in top})
    refuse_guesswork(fields, names, where, options, one_file=len(contents) == 1)
    return Description(container="json", images=images_at, boxes=boxes_at, fields=fields)


def holds_boxes(records: list[Record]) -> bool:
    """Whether each record is an image with its boxes, and not one box."""
    return _boxes_path(records, sample_of(records))[0] is not None


def _records(content: Any, images_at: str | None, where: str) -> list[Any]:
    try:
        return records_at(content, images_at, where)
    except InputError:  # the reader will say which file it is
        return []


def _images_path(content: Any) -> str | None:
    """Where the records are, unless the content is itself one record or the list of them."""
    if not isinstance(content, dict):
        return None
    if content and all(map(is_picture, content)):
        return "*"
    lists = [key for key, value in content.items() if _is_record_list(value)]
    if len(lists) != 1:
        return None
    inner = sample_of(content[lists[0]])
    return lists[0] if not has_box_columns(inner) or "image" in other_columns(inner) else None


def _boxes_path(records: list[Record], top: Record) -> tuple[str | None, Record]:
    """Where a record holds its boxes, if it is no box itself, and a sample of their keys."""
    if parallel := next(filter(_holds_box_lists, records), None):
        return ".", parallel
    nested = {key for record in records for key, value in record.items() if _is_record_list(value)}
    if len(nested) == 1 and (not has_box_columns(top) or nested & {"boxes", "bboxes"}):
        [key] = nested
        return key, sample_of([b for r in records if _is_record_list(r.get(key)) for b in r[key]])
    inner = ((k, v) for record in records for k, v in record.items() if _holds_box_lists(v))
    # An unlabelled split has the lists too, with nothing in them.
    unfilled = ((k, v) for k, v in records[0].items() if _holds_empty_box_lists(v))
    return next(chain(inner, unfilled), (None, top))


def _holds_empty_box_lists(value: Any) -> bool:
    is_empty = type(value) is dict and all(type(v) is list and not v for v in value.values())
    return is_empty and has_box_columns(list(map(str, value)))


def _is_record_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _holds_box_lists(value: Any) -> bool:
    """Whether this is like {"boxes": [[...], [...]], "labels": [...]}, or {"xmin": [...], ...}."""
    if type(value) is not dict:
        return False
    lists = {str(key): items for key, items in value.items() if type(items) is list and items}
    lengths = {key: len(items[0]) for key, items in lists.items() if isinstance(items[0], list)}
    if any(n == 4 or (n in (5, 8) and has_box_columns([key])) for key, n in lengths.items()):
        return True
    return len(lists) >= 4 and has_box_columns([key for key in lists if not has_box_columns([key])])


def sample_of(records: list[Record]) -> Record:
    """A value for every path that some record has, one level of nesting included."""
    sample: Record = {}
    for record in {tuple(record): record for record in reversed(records)}.values():
        for key, value in record.items():
            is_nested = isinstance(value, dict)
            sample |= (
                {f"{key}.{k}": v for k, v in value.items()} if is_nested else {str(key): value}
            )
    return sample
