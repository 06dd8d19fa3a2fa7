"""A table with one row an image, such as each one's camera and weather."""

import os
import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from boxscore.converters.io.decoding import is_json_lines, parse_json, read_text, split_lines
from boxscore.converters.io.rows import SEPARATORS, data_lines, locate_line, split_cells
from boxscore.converters.io.spreadsheet import from_text
from boxscore.core.errors import InputError, examples, quote

Columns = dict[str, list[Any]]

_NUMBER = re.compile(r"[+-]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][+-]?\d+)?")  # 007 is a code
_NO_NUMBER = frozenset(["", "na", "n/a", "nan", "none", "null"])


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
    separator = next((mark for mark in SEPARATORS if lines and mark in lines[0]), ",")
    header, *rows = split_cells(lines, separator, path) or [[]]
    if len(set(header)) < len(header):
        raise InputError(f"{path}: the titles {examples(header, 12)} repeat. Make them differ.")
    for row, cells in enumerate(rows, 1):
        if len(cells) != len(header):
            raise InputError(
                f"{locate_line(path, row, encoding)}: {quote(lines[row])} must have {len(header)} "
                "cells, as the first line has."
            )
    return {
        title: _typed([from_text(cells[place]) for cells in rows], has_commas=separator == ";")
        for place, title in enumerate(header)
    }


def _typed(cells: list[str], *, has_commas: bool) -> list[Any]:
    """Numbers, if each cell is one or blank. Spreadsheets with decimal commas write `;` between."""
    texts = [cell.replace(",", ".") for cell in cells] if has_commas else cells
    filled = [text for text in texts if text.lower() not in _NO_NUMBER]
    if not (filled and all(map(_NUMBER.fullmatch, filled))):
        return cells
    number = int if all(text.lstrip("+-").isdigit() for text in filled) else float
    return [None if text.lower() in _NO_NUMBER else number(text) for text in texts]
