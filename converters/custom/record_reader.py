"""The record reader: JSON, JSON Lines, and text in which an image's boxes stand together."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import suppress
from itertools import chain, repeat
from operator import contains, is_
from typing import Any, NoReturn

import numpy as np

from boxscore.converters.custom.columns import plain_name
from boxscore.converters.custom.description import (
    SKIP,
    Description,
    attribute_role,
    is_of_box,
    is_of_image,
)
from boxscore.converters.custom.frame import Frame
from boxscore.converters.custom.table_reader import (
    required_columns,
    required_header,
    rows_under_header,
)
from boxscore.converters.io.decoding import load_json, read_text
from boxscore.converters.io.rows import data_lines, is_number, locate_line
from boxscore.converters.options import ReadOptions, TextOptions
from boxscore.converters.resolve.unread import unused_keys
from boxscore.core.arrays import Array, Bools, objects
from boxscore.core.errors import InputError, examples, quote

KEY = "@key"  # the path of the key under which a record stands in a map


def look_up(record: Any, path: str) -> Any:
    """Follow `a.b.0`; `a|b` takes the first that is there, and `*` a map's only value."""
    if type(record) is dict and path in record:
        return record[path]
    for alternative in path.split("|"):
        value = record
        for step in filter(None, alternative.split(".")):
            if isinstance(value, dict):
                only = next(iter(value.values())) if step == "*" and len(value) == 1 else None
                value = value.get(step, only)
            elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
                value = value[int(step)]
            else:
                value = None
        if value is not None:
            return value
    return None


def look_up_each(records: Sequence[Any], path: str) -> list[Any]:
    """`look_up` for each record, a step at a time where the records and the path are plain."""
    if all(path.split(".")) and not re.search(r"[|*]", path):
        head, dot, rest = path.partition(".")
        with suppress(TypeError):  # some record is no dict
            values = list(map(dict.get, records, repeat(head)))
            if not dot:
                return values
            if not any(map(contains, records, repeat(path))):
                if values.count(None) == len(values):
                    return values
                return look_up_each([{} if value is None else value for value in values], rest)
    return [look_up(record, path) for record in records]


def records_at(content: Any, path: str | None, where: str) -> list[Any]:
    """The list at `path`; a path that ends in `*` takes a map's values."""
    is_map = (path or "").endswith("*")
    value_at = look_up(content, (path or "").removesuffix("*"))
    if is_map and isinstance(value_at, dict):
        wrapped = ((k, v if isinstance(v, dict) else {"@value": v}) for k, v in value_at.items())
        return [{KEY: key, **record} for key, record in wrapped]
    if isinstance(value_at, dict):
        return [value_at]
    if not isinstance(value_at, list):
        raise InputError(f"{where} has no records at {path!r}. Mend `images` in the description.")
    return value_at


def read_file(path: str, description: Description, options: ReadOptions) -> Frame:
    if description.container == "json":
        records = records_at(load_json(path, options.encoding), description.images, path)
        return frame_of_records(records, range(len(records)), description, path)
    lines = data_lines(read_text(path, options.encoding))
    if description.container == "rows":
        places, records = _headed_records(lines, description, path, options)
    else:
        split = _line_records if description.container == "lines" else _block_records
        places, records = [], []
        for place, image, boxes in split(lines, path, options):
            places.append(place)
            records.append({"image": image, "boxes": boxes})
    return frame_of_records(records, places, description, path, options)


def _headed_records(
    lines: list[str], description: Description, path: str, options: TextOptions
) -> tuple[list[int], list[Any]]:
    if not lines:
        return [], []
    wanted = required_columns(description)
    if description.boxes:
        wanted = [
            *(n for role, n in description.fields.items() if is_of_image(role)),
            description.boxes,
        ]
    start, _, names = header = required_header(lines, wanted, path)
    spelling = {plain_name(name): name for name in wanted}
    names = [spelling.get(plain_name(name), name) for name in names]
    places, rows = rows_under_header(lines, range(start + 1, len(lines)), header, path, options)
    records = [dict(zip(names, row, strict=True)) for row in rows]
    for record in records:
        record.update({name: nested_cell(record.get(name, "")) for name in description.nested})
    return places, records


def nested_cell(cell: str) -> Any:
    """The dict that a cell spells, as pandas and Polars write one; else the cell."""
    try:
        return ast.literal_eval(cell) if cell.startswith("{") else cell
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return cell


def _line_records(lines: list[str], path: str, options: TextOptions) -> Iterator[Any]:
    """A path, then comma-joined boxes. They are peeled off from the right: paths hold spaces."""
    for place, line in enumerate(lines):
        words = line.split()
        count = len(words)
        while count > 1 and re.match(r"[-+.\deE]+,", words[count - 1]):
            count -= 1
        name = line.strip().rsplit(None, len(words) - count)[0]
        yield place, name, [word.split(",") for word in words[count:]]


def _block_records(lines: list[str], path: str, options: TextOptions) -> Iterator[Any]:
    """A name, a count, and that many rows. A count of 0 may be followed by a row of zeros."""
    place = 0
    while place < len(lines):
        name, count = lines[place].strip(), "".join(lines[place + 1 : place + 2]).strip()
        size = int(count) if count.isdecimal() and len(count) < 10 else -1
        rows = [line.split() for line in lines[place + 2 : place + 2 + size]]
        if len(rows) != size or not all(is_number(row[0]) for row in rows if row):
            raise InputError(
                f"{locate_line(path, place, options.encoding)}: {quote(name)} must be followed by "
                "a count and that many rows. Mend this block's count or the one before it."
            )
        yield place, name, rows
        place += 2 + size
        if size == 0 and re.fullmatch(r"(0\s+){3,}0\s*", "".join(lines[place : place + 1])):
            place += 1


def frame_of_records(
    records: list[Any],
    places: Sequence[int],
    description: Description,
    path: str,
    options: TextOptions | None = None,
) -> Frame:
    """One row for each box of each record. With `options`, places are lines and not records."""
    fields = description.paths
    is_text = description.container in ("lines", "blocks")
    boxes_at = "boxes" if is_text else description.boxes
    fields |= {"image": "image"} if is_text else {}
    layouts = {len(roles): roles for roles in description.layouts}
    if boxes_at is None and not layouts:
        cells = {role: objects(look_up_each(records, at)) for role, at in fields.items()}
        frame = Frame(cells, np.array(places, np.int64), [len(records)])
        frame.unused = unused_keys(records, _paths(fields.values()))
        for key in frame.unused:
            cells[attribute_role(key)] = objects(look_up_each(records, key))
        return _checked(frame, fields, records, path)

    def refuse(record: int, reason: object) -> NoReturn:
        place = places[record]
        where = locate_line(path, place, options.encoding) if options else None
        raise InputError(f"{where or f'{path}, record {place + 1}'}: {reason}.") from None

    held = [[record] for record in records] if boxes_at is None else look_up_each(records, boxes_at)
    if records and all(boxes is None for boxes in held):
        raise InputError(f"{path}: no record has {boxes_at!r}. {_keys(records[0])}")
    for number, value in enumerate(held):
        try:
            held[number] = _box_list(value, layouts)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
            refuse(number, error)
    boxes, counts = list(chain.from_iterable(held)), np.array(list(map(len, held)), np.int64)
    of_image = {role: at for role, at in fields.items() if is_of_image(role)}
    of_box = {role: at for role, at in fields.items() if not is_of_image(role)}
    # A record without boxes has one row, whose box is blank.
    owners = np.repeat(np.arange(len(records)), np.maximum(counts, 1))
    box_rows = np.flatnonzero(counts[owners])
    cells = {role: objects(look_up_each(records, at))[owners] for role, at in of_image.items()}
    of_boxes = _box_cells(boxes, of_box, layouts, lambda n, why: refuse(owners[box_rows[n]], why))
    for role, column in of_boxes.items():
        cells.setdefault(role, np.full(len(owners), None))[box_rows] = column
    if "class" in of_box and len(lacking := box_rows[_is_none(of_boxes["class"])]):
        cells["class"][lacking] = objects(look_up_each(records, of_box["class"]))[owners[lacking]]
    frame = Frame(cells, np.array(places, np.int64)[owners], [len(owners)])
    frame.unused = unused_keys(boxes, _paths(of_box.values()))
    for key in frame.unused:
        cells[attribute_role(key)] = np.full(len(owners), None)
        cells[attribute_role(key)][box_rows] = objects(look_up_each(boxes, key))
    if boxes_at != ".":
        frame.unused |= unused_keys(records, _paths([*fields.values(), boxes_at or ""]))
    return _checked(frame, of_image, records, path)


def _paths(alternatives: Iterable[str]) -> list[str]:
    return [KEY, "", *(path for text in alternatives for path in text.split("|"))]


def _checked(frame: Frame, fields: dict[str, str], records: list[Any], path: str) -> Frame:
    for role in ("image", "class"):
        if role in fields and records and all(cell is None for cell in frame.cells[role]):
            raise InputError(f"{path}: no record has {fields[role]!r}. {_keys(records[0])}")
    return frame


def _keys(record: Any) -> str:
    shown = examples(record, 12) if isinstance(record, dict) else quote(record)
    return f"The first has {shown}. Mend the path in the description."


def _box_list(held: Any, layouts: dict[int, list[str]]) -> list[Any]:
    if isinstance(held, str):
        if held.lstrip().startswith("["):
            held = ast.literal_eval(held.strip())
        else:
            words, size = held.replace(",", " ").split(), max(layouts, default=1)
            return [words[start : start + size] for start in range(0, len(words), size)]
    if isinstance(held, dict):
        lists = {key: value for key, value in held.items() if isinstance(value, list)}
        if not lists or all(isinstance(value, dict) for value in held.values()):
            return list(held.values())
        if len(set(map(len, lists.values()))) > 1:
            raise ValueError(f"the lists {examples(lists)} differ in length")
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    return list(held or [])


def _box_cells(
    boxes: list[Any],
    fields: dict[str, str],
    layouts: dict[int, list[str]],
    refuse: Callable[[int, str], NoReturn],
) -> dict[str, Array]:
    """A box is a dict, which `fields` read, or a list, which the layout of its length does."""
    cells = {role: objects(look_up_each(boxes, at)) for role, at in fields.items()}
    is_dict = np.fromiter(map(isinstance, boxes, repeat(dict)), bool, len(boxes))
    is_void = is_dict.copy()
    for role in sorted(cells.keys() - {"class"}, key=is_of_box, reverse=True):
        is_void[is_void] = _is_none(cells[role][is_void])
    for n in np.flatnonzero(is_void).tolist():
        if not fields:
            refuse(n, f"{quote(boxes[n])} has keys, which need a description and no layout")
        refuse(n, f"the box {quote(boxes[n])} has none of {examples(fields.values(), 8)}")
    rows = np.flatnonzero(~is_dict)
    lists = objects([boxes[n] for n in rows.tolist()])
    lengths = np.array([len(box) if isinstance(box, Sized) else -1 for box in lists], np.int64)
    for n in rows[~np.isin(lengths, list(layouts))].tolist():
        expected = " ".join(next(iter(layouts.values()), ["a layout"]))
        refuse(n, f'the box {quote(boxes[n])} does not fit "{expected}"')
    for length, roles in layouts.items():
        fits = lengths == length
        for role, column in zip(roles, zip(*lists[fits], strict=True), strict=False):
            if role != SKIP:
                cells.setdefault(role, np.full(len(boxes), None))[rows[fits]] = objects(column)
    return cells


def _is_none(column: Array) -> Bools:
    return np.fromiter(map(is_, column.tolist(), repeat(None)), bool, len(column))
