"""The table reader: text, CSV and TSV with one row a box."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from boxscore.converters.custom.columns import has_box_columns, is_attribute_name, plain_name
from boxscore.converters.custom.description import (
    MAYBE_ATTRIBUTE,
    NUMBER_ROLES,
    SKIP,
    Description,
    attribute_role,
    is_of_box,
)
from boxscore.converters.custom.frame import Frame
from boxscore.converters.io.decoding import decode, read_bytes
from boxscore.converters.io.plain_rows import distinct_texts, plain_columns
from boxscore.converters.io.rows import (
    SEPARATORS,
    WHITESPACE,
    data_lines,
    guess_separator,
    is_number,
    load_plain,
    locate_line,
    read_line_files,
    split_cells,
)
from boxscore.converters.options import LabelOptions, ReadOptions, TextOptions
from boxscore.converters.resolve.unread import is_blank, reshapes_box
from boxscore.core.arrays import factorize, objects
from boxscore.core.errors import InputError, examples, quote
from boxscore.core.names.files import is_picture
from boxscore.core.runtime.workers import map_batches

Header = tuple[int, str, list[str]]  # its row, separator and names

_MOST_TITLE_LINES = 20
_LARGE_FILE = 1 << 16
_OPTIONAL_AT_THE_END = ("difficult", "ignore")


def find_header(lines: Sequence[str], accepts: Callable[[list[str]], object]) -> Header | None:
    """The row, separator and names of the first header that `accepts` likes, below any title."""
    for row, line in enumerate(lines[:_MOST_TITLE_LINES]):
        for separator in SEPARATORS:
            names = split_cells([line], separator, "")[0]
            if len(names) > 1 and accepts(names):
                return row, separator, names
    return None


def has_columns(wanted: Sequence[str]) -> Callable[[list[str]], bool]:
    return lambda names: set(map(plain_name, wanted)) <= set(map(plain_name, names))


def read_batch(paths: Sequence[str], description: Description, options: LabelOptions) -> Frame:
    """Read files whose columns a layout gives by position."""
    problems: list[str] = []
    if len(paths) == 1 and (whole := _read_large(paths[0], description, options)) is not None:
        return whole
    files = read_line_files(paths, options.encoding, problems)
    lines = [line for file in files for line in file]
    separator = description.separator or guess_separator(lines)
    tidy = (_load_tidy(lines, separator, roles, options) for roles in description.layouts)
    frame = next((frame for frame in tidy if frame is not None), None)
    if frame is None:
        pairs = zip(paths, files, strict=True)
        frame = Frame.concatenate(
            [_read_untidy(p, file, description, options) for p, file in pairs]
        )
    else:
        frame.counts = list(map(len, files))
        frame.places = np.concatenate([np.arange(count) for count in frame.counts])
    frame.problems += problems
    return frame


def _read_large(path: str, description: Description, options: TextOptions) -> Frame | None:
    """One file of a layout's rows, if it is worth trying as bytes and proves tidy."""
    if options.encoding or not os.path.isfile(path) or os.path.getsize(path) < _LARGE_FILE:
        return None
    data = read_bytes(path)
    separator = description.separator or guess_separator(
        data_lines(data[:4096].decode(errors="replace"))
    )
    frames = (_load_bytes(data, 0, separator, roles, options) for roles in description.layouts)
    return next((frame for frame in frames if frame is not None), None)


def _load_bytes(
    data: bytes, start: int, separator: str, roles: list[str], options: TextOptions
) -> Frame | None:
    kinds = [None if role == SKIP else float if role in NUMBER_ROLES else bytes for role in roles]
    if kinds.count(float) < 4 or _may_group_digits(separator, options):
        return None
    if (columns := plain_columns(data, start, separator, kinds)) is None:
        return None
    cells = dict(zip((role for role in roles if role != SKIP), columns, strict=True))
    frame = Frame({}, np.arange(len(columns[0])), [len(columns[0])])
    for role, column in cells.items():
        if column.dtype.kind == "S":
            frame.add_texts(role, *distinct_texts(column))
        else:
            frame.cells[role] = column
    return frame


def _may_group_digits(separator: str, options: TextOptions) -> bool:
    """Whether the table may come from a spreadsheet that writes 1024 as 1.024."""
    return options.decimal == "," or separator == ";"


def _load_tidy(
    lines: Sequence[str], separator: str, roles: list[str], options: TextOptions
) -> Frame | None:
    if not lines or _may_group_digits(separator, options):
        return None
    dtype = [(f"c{n}", "f8" if role in NUMBER_ROLES else "O") for n, role in enumerate(roles)]
    table = load_plain(lines, separator, dtype)
    if table is None and separator != WHITESPACE:
        # An image without objects leaves its box blank.
        blank, mark = separator * 4, re.escape(separator)
        fill = partial(re.compile(f"(?<={mark})(?={mark}|$)").sub, "nan")
        table = load_plain(
            [fill(line) if blank in line else line for line in lines], separator, dtype
        )
    if table is None:
        return None
    frame = Frame({}, np.arange(len(lines)), [len(lines)])
    for role, name in zip(roles, table.dtype.names or (), strict=True):
        if role in NUMBER_ROLES:
            frame.cells[role] = table[name].copy()
        elif role != SKIP:
            frame.add_texts(role, *factorize(table[name].tolist()))
    return frame


def _read_untidy(
    path: str, lines: list[str], description: Description, options: LabelOptions
) -> Frame:
    layouts = description.layouts
    separator = description.separator or guess_separator(lines)
    try:
        rows = split_cells(lines, separator, path)
    except InputError as error:
        return Frame(counts=[0], problems=[str(error)])
    start = _first_data_row(rows, layouts[0])
    records, places = [], []
    problems: list[str] = []
    for place in range(start, len(rows)):
        fits = (
            _fit(rows[place], roles, separator) for roles in _by_closeness(layouts, rows[place])
        )
        if (record := next((fit for fit in fits if fit is not None), None)) is not None:
            records.append(record)
            places.append(place)
        elif start and rows[place] == rows[start - 1]:  # files joined with their headers
            continue
        elif len(problems) < 3:
            problems.append(
                f"{locate_line(path, place, options.encoding)}: {quote(lines[place])} has "
                f"{len(rows[place])} columns, not the {len(layouts[0])} of "
                f'"{" ".join(layouts[0])}". Mend the row, or {options.spell("format")}.'
            )
    frame = Frame.of_rows(records, places)
    frame.problems = problems
    if start:
        frame.notes.append(f"Took {quote(lines[start - 1])} in {path} for a heading.")
    return frame


def _by_closeness(layouts: list[list[str]], cells: list[str]) -> list[list[str]]:
    return sorted(layouts, key=lambda roles: abs(len(roles) - sum(map(bool, cells))))


def _first_data_row(rows: list[list[str]], roles: list[str]) -> int:
    """Pass over titles and a header: leading rows with next to no numbers that name no picture."""
    for place, cells in enumerate(rows[:_MOST_TITLE_LINES]):
        is_background = roles[0] == "image" and not any(cells[1:]) and " " not in cells[0]
        if is_background and any(map(has_box_columns, rows[place : place + 4])):
            continue
        if sum(map(is_number, cells)) > 1 or is_background or any(map(is_picture, cells)):
            return place
    # A file of nothing but words is a header without rows, or it is no table at all.
    return len(rows) if rows and has_box_columns(rows[-1]) else 0


def _fit(cells: list[str], roles: list[str], separator: str) -> dict[str, str] | None:
    """The row's cells by role, or None if it has too many or too few."""
    while len(cells) > len(roles) and not cells[-1]:
        cells = cells[:-1]
    flags = {}
    if cells[-1].lower() == "difficult" and roles[-1] not in ("difficult", "class"):
        cells, flags = cells[:-1], {"difficult": "1"}
    if "image" in roles and not any(cells[1:]):
        return {"image": cells[0]} if roles[0] == "image" else None
    if roles[-1] in _OPTIONAL_AT_THE_END and (len(cells) < len(roles) or _lacks_flag(cells, roles)):
        cells = [*cells, ""]
    if len(cells) > len(roles) and separator == WHITESPACE:
        cells = _join_spaced_names(cells, roles)
    if len(cells) != len(roles):
        return None
    return {role: cell for role, cell in zip(roles, cells, strict=True) if role != SKIP} | flags


def _lacks_flag(cells: list[str], roles: list[str]) -> bool:
    """Whether a name with spaces makes a row without its flag look complete."""
    numbers = sum(role in NUMBER_ROLES for role in roles)
    return (
        roles[0] == "class"
        and all(map(is_number, cells[-numbers:]))
        and not (is_number(cells[-numbers - 1]))
    )


def _join_spaced_names(cells: list[str], roles: list[str]) -> list[str]:
    """Give surplus words to the image's name, up to its extension, and the rest to the class."""
    for place, role in enumerate(roles):
        words = cells[place : place + len(cells) - len(roles) + 1]
        if role == "image":
            ends = [n for n, word in enumerate(words, 1) if is_picture(word)]
            words = words[: ends[0] if ends else 1 if "class" in roles else None]
        # A bare number after a name is more likely a column that the layout lacks.
        is_name = role == "image" and is_picture(words[-1])
        if role in ("image", "class") and (is_name or not any(map(is_number, words[1:][-1:]))):
            cells = [*cells[:place], " ".join(words), *cells[place + len(words) :]]
    return cells


def read_headed(path: str, description: Description, options: ReadOptions) -> Frame:
    """Read a file whose header names the columns that `description.fields` asks for."""
    data, wanted = read_bytes(path), required_columns(description)
    frame = None
    if header := None if options.encoding else _header_in_first_line(data, wanted):
        roles = _roles_under(header, description, options)
        frame = _load_bytes(data, data.index(b"\n") + 1, header[1], roles, options)
    if header and frame is not None:
        frame.places += 1
    elif lines := data_lines(decode(data, path, options.encoding)):
        del data
        header = required_header(lines, wanted, path)
        roles = _roles_under(header, description, options)
        frame = _read_under(header, lines, roles, path, options)
    else:
        return Frame(counts=[0])
    unused = {
        name
        for name, role in zip(header[2], roles, strict=True)
        if role in (SKIP, attribute_role(name))
        or (role == SKIP + name and not all(map(is_blank, frame.cells.pop(role, ()))))
    }
    return replace(frame, counts=[len(frame)], unused=unused - {""})


def _header_in_first_line(data: bytes, wanted: list[str]) -> Header | None:
    lines = data_lines(data[: data.find(b"\n") + 1].decode("utf-8-sig", "replace"))
    is_plain = len(lines) == 1 and "\N{REPLACEMENT CHARACTER}" not in lines[0]
    return find_header(lines, has_columns(wanted)) if is_plain and "\0" not in lines[0] else None


def _roles_under(header: Header, description: Description, options: ReadOptions) -> list[str]:
    names = header[2]
    # Whether these matter depends on their values, so they are read too.
    roles = [SKIP + name if reshapes_box(name) else SKIP for name in names]
    for place, name in enumerate(names) if options.wants_attributes else ():
        if is_attribute_name(name) and names.count(name) == 1:
            roles[place] = attribute_role(name)
    position = {plain_name(name): place for place, name in enumerate(names)}
    for role, name in description.paths.items():
        if plain_name(name) in position:
            roles[position[plain_name(name)]] = role
    return roles


def _read_under(
    header: Header, lines: list[str], roles: list[str], path: str, options: TextOptions
) -> Frame:
    start, separator, _ = header

    def read_rows(places: Sequence[int]) -> Frame:
        frame = _load_tidy(lines[places[0] : places[-1] + 1], separator, roles, options)
        if frame is not None:
            return replace(frame, places=frame.places + places[0])
        kept, rows = rows_under_header(lines, places, header, path, options, roles)
        columns = zip(roles, zip(*rows, strict=True), strict=False)
        cells = {role: objects(column) for role, column in columns if role != SKIP}
        return Frame(cells, np.array(kept, np.int64), [len(kept)])

    return Frame.concatenate(map_batches(read_rows, range(start + 1, len(lines)), "rows", 10_000))


def required_columns(description: Description) -> list[str]:
    """Of columns that were recognised in some file, another file need only have the box."""
    fields = description.fields
    if description.unit is None:
        fields = {role: name for role, name in fields.items() if is_of_box(role)}
    return [n.partition(".")[0] if description.nested else n for n in fields.values()]


def required_header(lines: list[str], wanted: list[str], path: str) -> Header:
    header = find_header(lines, has_columns(wanted))
    if header is None:
        raise InputError(
            f"{path} has no header with the columns {examples(wanted, 12)}; it starts "
            f"{quote(lines[0] if lines else '')}. Mend the header or the description."
        )
    return header


def rows_under_header(
    lines: list[str],
    places: Sequence[int],
    header: Header,
    path: str,
    options: TextOptions,
    roles: list[str] | None = None,
) -> tuple[list[int], list[list[str]]]:
    """The cells of the lines at `places`, each as long as the header, and where they stand."""
    _, separator, names = header
    body, width = split_cells([lines[place] for place in places], separator, path), len(names)
    is_needed = [r != SKIP and not r.startswith(MAYBE_ATTRIBUTE) for r in roles or names]
    needed = len(np.trim_zeros(np.array(is_needed, int), "b"))
    kept, rows = [], []
    for place, cells in zip(places, body, strict=True):
        if [cell.strip("\ufeff") for cell in cells] == names:  # files joined with their headers
            continue
        if separator == WHITESPACE and roles and len(cells) > width:
            cells = _join_spaced_names(cells, roles)
        is_short = len(cells) < needed and sum(map(is_number, cells)) > 2
        if any(cells[width:]) or is_short:
            raise InputError(
                f"{locate_line(path, place, options.encoding)}: {quote(lines[place])} has "
                f"{len(cells)} columns, but the header has {width}. Mend the row; a cell that "
                "holds the separator needs quotes."
            )
        kept.append(place)
        rows.append((cells + [""] * width)[:width])
    return kept, rows
