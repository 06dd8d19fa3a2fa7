"""Tables whose cells have types already: data frames, Parquet files and Hugging Face's data sets.

A row is a box, or an image that holds its boxes in lists. It may hold the picture too.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from boxscore.converters.custom.columns import other_columns, plain_name
from boxscore.converters.custom.described import Described, description_of_records
from boxscore.converters.custom.description import Description, attribute_role
from boxscore.converters.custom.embedded import EmbeddedPictures, is_embedded
from boxscore.converters.custom.frame import Frame
from boxscore.converters.custom.json_shapes import holds_boxes
from boxscore.converters.custom.record_reader import frame_of_records
from boxscore.converters.formats.coco import reader as coco
from boxscore.converters.memory import from_result_array
from boxscore.converters.options import ReadOptions
from boxscore.converters.resolve.unread import is_blank
from boxscore.core import limits
from boxscore.core.arrays import Array, objects
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError
from boxscore.core.names.classes import as_id

Table = dict[str, Array]  # numbers, or else Python's own objects with None for a blank

_SCALARS = (str, int, float, bool, type(None))
_ID, _PICTURE = "@id", "@picture"  # attributes, until the images are known


def columns_of_frame(frame: Any) -> Table:
    """Of a pandas or Polars frame."""
    index = getattr(frame, "index", None)  # pandas may hold the images' names there
    if index is not None and (names := [n for n in index.names if n not in (None, *frame.columns)]):
        frame = frame.reset_index(names)
    refuse_repeats(list(map(str, frame.columns)), "the frame")
    return {str(name): _column_of(frame[name]) for name in frame.columns}


def refuse_repeats(names: list[str], source: str) -> None:
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{source} has two columns called {twice[0]!r}. Rename or remove one.")


def _column_of(series: Any) -> Array:
    values: Array = series.to_numpy()
    if values.ndim == 1 and values.dtype.kind in "fiu":
        return values.copy()
    if hasattr(series, "isna"):  # pandas has several kinds of blank
        series = series.astype(object).mask(series.isna(), None)
    return plain_column(series.to_list())


def plain_column(cells: list[Any]) -> Array:
    """With lists in place of arrays, and text in place of dates and paths."""
    if not set(map(type, cells)) <= set(_SCALARS):
        cells = msgspec.to_builtins(cells, builtin_types=[bytes], enc_hook=_plain)
    return objects(cells)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def read_table(
    batches: Iterable[Table],
    source: str,
    options: ReadOptions,
    class_names: Mapping[str, list[str]] | None = None,
    folder: str = "",
) -> Dataset:
    """`class_names` are by path, such as `objects.category`. Pictures' paths start at `folder`."""
    are_wanted = options.purpose.pictures or options.role == "source"
    pictures = EmbeddedPictures(source, folder, are_wanted=are_wanted)
    table = _without_pictures(batches, pictures)
    if not table:
        if options.role != "detections":
            raise InputError(f"{source} has no rows. Check how it was made.")
        return replace(coco.from_result_dicts([], options), source=source)

    def named(path: str) -> ReadOptions:
        names = (class_names or {}).get(path)
        if options.names or not names:
            return options
        return replace(options, names=dict(enumerate(names)))

    if "objects" in table and not any(table["objects"].tolist()):  # an unlabelled split
        table["objects"] = objects([{"bbox": [], "category": []}] * len(table["objects"]))
    sample = _sample_of(table)
    if coco.is_result(sample) and not (pictures.paths or isinstance(sample["category_id"], list)):
        return replace(_coco_results(table, named("category_id")), source=source)
    if pictures.paths:
        table |= _columns_of_pictures(pictures, table, sample)
    frame, description = _frame_of(table, source, options)
    frame.of_records = _of_images(table, frame, description, pictures)
    column = description.fields.get("class", "")
    options = named(f"{description.boxes or ''}.{column}".lstrip("."))
    return _with_ids_and_pictures(Described(description).read_frame(frame, source, options))


def _coco_results(table: Table, options: ReadOptions) -> Dataset:
    columns = [table.get(key) for key in ("image_id", "score", "category_id")]
    if len(table) == 4 and all(c is not None and c.dtype != object for c in columns):
        with suppress(KeyError, TypeError, ValueError):  # the records' reader says what is wrong
            boxes = np.array(table["bbox"].tolist(), np.float64)
            rows = np.column_stack([table["image_id"], boxes, table["score"], table["category_id"]])
            if np.abs(rows).max() < limits.MAGNITUDE:
                return from_result_array(rows, options)
    records = [{k: v for k, v in row.items() if v is not None} for row in _records(table)]
    return coco.from_result_dicts(records, options)


def _without_pictures(batches: Iterable[Table], pictures: EmbeddedPictures) -> Table:
    """The batches end to end. Their column of pictures goes to `pictures`."""
    parts: list[Table] = []
    embedded: list[str] = []
    for batch in batches:
        if not (count := len(next(iter(batch.values()), ()))):
            continue
        if not parts:
            embedded = [name for name, cell in _sample_of(batch).items() if is_embedded(cell)]
        if embedded:
            own = other_columns(dict.fromkeys(embedded, "")).get("image", embedded[0])
            pictures.add(batch.pop(own))
            # Further pictures, such as depth maps, are too large to keep until they are noted.
            batch |= {name: objects([["a picture"]] * count) for name in embedded if name != own}
        parts.append(batch)
    return {key: np.concatenate([part[key] for part in parts]) for key in next(iter(parts), ())}


def _sample_of(table: Table) -> dict[str, Any]:
    """Each column's first value that is not blank."""
    filled = {name: (c for c in column if c is not None) for name, column in table.items()}
    return {name: _plain_cell(next(cells, None)) for name, cells in filled.items()}


def _plain_cell(cell: Any) -> Any:
    return cell.item() if isinstance(cell, np.generic) else cell


def _records(table: Table) -> list[dict[str, Any]]:
    rows = zip(*(column.tolist() for column in table.values()), strict=True)
    return [dict(zip(table, row, strict=True)) for row in rows]


def _id_column(table: Table) -> str | None:
    """The one whose values tell each row's image from all others."""
    names = (name for name in table if plain_name(name) in ("imageid", "imgid"))
    return next((n for n in names if len(set(map(str, table[n]))) == len(table[n])), None)


def _columns_of_pictures(pictures: EmbeddedPictures, table: Table, sample: dict[str, Any]) -> Table:
    """Their names and, unless the table has them, their sizes."""
    id_column, is_one_a_row = _id_column(table), holds_boxes(_records(table))
    ids = table[id_column].tolist() if id_column else range(len(pictures.paths))
    columns = {"image": pictures.names(ids if is_one_a_row else None)}
    if "image_width" not in other_columns(sample) or not is_one_a_row:
        columns |= dict(zip(("image_width", "image_height"), pictures.sizes.T, strict=True))
    return {name: column for name, column in columns.items() if name not in table}


def _frame_of(table: Table, source: str, options: ReadOptions) -> tuple[Frame, Description]:
    sample = _sample_of(table)
    if not any(isinstance(cell, list | dict) for cell in sample.values()):
        description = description_of_records([sample], source, options)
        if table.keys() >= set(description.fields.values()) and not description.boxes:
            count = len(next(iter(table.values())))
            cells = {role: table[name] for role, name in description.paths.items()}
            others = table.keys() - set(description.fields.values())
            unused = {name for name in others if not all(map(is_blank, table[name].tolist()))}
            cells |= {attribute_role(name): table[name] for name in unused}
            return Frame(cells, np.arange(count), [count], unused=unused), description
    records = _records(table)
    description = description_of_records(records, source, options)
    return frame_of_records(records, range(len(records)), description, source), description


def _of_images(
    table: Table, frame: Frame, description: Description, pictures: EmbeddedPictures
) -> Table:
    """Each row's picture; and where a row is an image, its id and whatever else is said of it."""
    columns = {_PICTURE: objects(pictures.paths)} if any(pictures.paths) else {}
    if description.boxes:
        sample = _sample_of(table)
        others = [name for name in table if name in frame.unused and type(sample[name]) in _SCALARS]
        frame.unused -= set(others)
        columns |= {name: table[name].astype(object) for name in others}
        if (id_column := _id_column(table)) and id_column != description.fields.get("image"):
            columns[_ID] = table[id_column]
    return columns


def _with_ids_and_pictures(dataset: Dataset) -> Dataset:
    attributes = dict(dataset.images.attributes)
    ids, pictures = attributes.pop(_ID, None), attributes.pop(_PICTURE, None)
    images = replace(
        dataset.images,
        ids=dataset.images.ids if ids is None else list(map(as_id, ids.tolist())),
        pictures=None if pictures is None else pictures.tolist(),
        attributes=attributes,
    )
    return replace(dataset, images=images)
