"""A table with one row an image, such as each one's camera and weather."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from boxscore.converters.custom.columns import plain_name
from boxscore.converters.custom.table_reader import find_header, rows_under_header
from boxscore.converters.io.decoding import is_json_lines, parse_json, read_text, split_lines
from boxscore.converters.io.rows import data_lines, parse_numbers
from boxscore.converters.io.spreadsheet import from_text
from boxscore.converters.options import TextOptions
from boxscore.core.errors import InputError, examples

Columns = dict[str, list[Any]]

_CODE = re.compile(r"0\d+|\d{16,}|\d+(_\d+)+")  # as a number, it would lose digits
_TRUTH_VALUES = {"true": True, "false": False, "": None}
# From the surest to the least sure.
_IMAGE_TITLES = (
    *("image", "filename", "imagename", "imagepath", "filepath", "file", "path", "img"),
    *("imageid", "name", "id"),
)


def image_title(titles: Iterable[str]) -> str | None:
    """The title of the column that names the images."""
    known = {plain_name(title): title for title in titles}
    return next((known[title] for title in _IMAGE_TITLES if title in known), None)


def read_image_table(table: Any, source: str, encoding: str | None) -> Columns:
    """From a file of CSV or JSON, a data frame, or what JSON would hold."""
    if isinstance(table, str | os.PathLike):
        text = read_text(source, encoding)
        if not text.lstrip().startswith(("[", "{")):
            return _from_lines(data_lines(text), source, encoding)
        if is_json_lines(text):
            lines = enumerate(split_lines(text), 1)
            table = [parse_json(line, source, number) for number, line in lines if line.strip()]
        else:
            table = parse_json(text, source)
    if hasattr(table, "columns"):  # of pandas or Polars, whose blanks are of many kinds
        if hasattr(table, "reset_index") and image_title(map(str, table.index.names)):
            table = table.reset_index(drop=table.index.name in table.columns)
        return {str(title): _with_plain_blanks(table[title]) for title in table.columns}
    return _from_records(table, source)


def _with_plain_blanks(series: Any) -> list[Any]:
    is_blank = series.isna() if hasattr(series, "isna") else series.is_null()
    return [None if blank else cell for cell, blank in zip(series.to_list(), is_blank, strict=True)]


def _from_records(table: Any, source: str) -> Columns:
    """Columns by their titles, records by their images, or a list of records."""
    if isinstance(table, Mapping):
        if all(isinstance(record, Mapping) for record in table.values()):
            table = [{**record, "image": image} for image, record in table.items()]
        elif _are_columns(table.values()):
            return {str(title): list(column) for title, column in table.items()}
    if not isinstance(table, list | tuple) or not all(isinstance(row, Mapping) for row in table):
        raise InputError(
            f'{source} is no table of images. Write it like {{"a.jpg": {{"weather": "rain"}}}}, or '
            'like [{"image": "a.jpg", "weather": "rain"}].'
        )
    titles = dict.fromkeys(title for record in table for title in record)
    return {str(title): [record.get(title) for record in table] for title in titles}


def _are_columns(values: Collection[Any]) -> bool:
    are_lists = all(isinstance(value, list | tuple | np.ndarray) for value in values)
    return are_lists and len(set(map(len, values))) == 1


def _from_lines(lines: list[str], path: str, encoding: str | None) -> Columns:
    """Without a header that names the images, the columns are empty."""
    header = find_header(lines, image_title)
    if header is None:
        return {line: [] for line in lines[:1]}
    start, _, titles = header
    if len(set(filter(None, titles))) < len([*filter(None, titles)]):
        raise InputError(f"{path}: the titles {examples(titles, 12)} repeat. Make them differ.")
    places = range(start + 1, len(lines))
    _, rows = rows_under_header(lines, places, header, path, TextOptions(encoding=encoding))
    columns = {t: [from_text(cells[n]) for cells in rows] for n, t in enumerate(titles) if t}
    image = image_title(titles)
    return {title: cells if title == image else _typed(cells) for title, cells in columns.items()}


def _typed(cells: list[str]) -> list[Any]:
    """Numbers or truth values, if each cell is one or blank."""
    if all(cell.lower() in _TRUTH_VALUES for cell in cells):
        return [_TRUTH_VALUES[cell.lower()] for cell in cells]
    if not any(map(_CODE.fullmatch, cells)):
        with suppress(InputError):
            return list(parse_numbers(cells, "value", str, None).tolist())
    return cells
