"""Find the description that fits a source, or say what would."""

import os
import re
from functools import partial
from itertools import chain, islice, repeat

from boxscore.converters.custom.columns import (
    has_box_columns,
    plain_name,
    recognise,
    refuse_guesswork,
    stated_columns,
)
from boxscore.converters.custom.described import JSON_SUFFIXES, files_of, table_files
from boxscore.converters.custom.description import Description, shipped, shipped_names
from boxscore.converters.custom.json_shapes import for_records, sample_of
from boxscore.converters.custom.layouts import fitting_layouts
from boxscore.converters.custom.record_reader import nested_cell
from boxscore.converters.custom.table_reader import find_header, has_columns
from boxscore.converters.io.decoding import load_json
from boxscore.converters.io.rows import data_lines, guess_separator, is_number, split_cells
from boxscore.converters.io.source import Source
from boxscore.converters.options import LabelOptions, ReadOptions, SourceOptions
from boxscore.core.errors import InputError, examples, quote
from boxscore.core.names.files import suffix_of, without_suffix

_SAMPLE = 200
_HEADER_BYTES = 1 << 14


def detect(source: Source, options: ReadOptions) -> Description:
    # A folder with no files is what a detector that found nothing leaves behind.
    if options.role == "detections" and not source.files:
        return shipped("voc-results")
    for name in sorted(shipped_names(), key=lambda name: _rank(name, options)):
        if _has_signature(source, shipped(name)):
            return shipped(name)
    if _is_named_by_class(source, options):
        return shipped("voc-results")
    # A benchmark's protocol expects that benchmark's own rows, which have no other sign.
    if (its_results := f"{options.purpose.benchmark}-results") in shipped_names():
        rows = data_lines(_first_head(source, table_files(source))[1])
        if rows and rows[0][0].isdigit():
            return shipped(its_results)
    return by_column_names(source, options)


def _rank(name: str, options: SourceOptions) -> bool:
    """Where truth and results look alike, the source's role decides."""
    return name.endswith("-results") != (options.role == "detections")


def _is_named_by_class(source: Source, options: ReadOptions) -> bool:
    stems = {without_suffix(name) for name in source.with_suffix("txt")}
    return bool(stems) and stems <= set(options.purpose.truth_classes)


def _first_head(source: Source, names: list[str]) -> tuple[str, str]:
    """The name and start of the first file that is not empty."""
    heads = ((name, source.head(name)) for name in names)
    return next((pair for pair in heads if pair[1]), (names[0] if names else "", ""))


def _has_signature(source: Source, description: Description) -> bool:
    signature, names = description.detect, files_of(source, description)
    if signature is None or not names:
        return False
    name, head = _first_head(source, names)
    path = os.path.abspath(source.path_of(name)).replace(os.sep, "/")
    if signature.path and not re.search(signature.path, path):
        return False
    if signature.first_rows and not re.match(signature.first_rows, re.sub(r"\r\n?", "\n", head)):
        return False
    if description.container == "json":
        if not head.startswith(("[", "{")):
            return False
        # The first images may have no boxes, so the head need not show the keys.
        keys = (f'"{key}"' for key in signature.keys)
        return all(key in head or key.encode() in source.child(name).data for key in keys)
    return not signature.keys or bool(find_header(data_lines(head), has_columns(signature.keys)))


def by_column_names(source: Source, options: LabelOptions) -> Description:
    names = source.data_files(*JSON_SUFFIXES) or files_of(source, Description(fields={"": ""}))
    names = names or table_files(source)
    name, head = _first_head(source, names)
    path = source.path_of(name)
    if not head:
        reason = f"it holds {examples(source.files)}" if source.is_folder else "the file is empty"
        raise InputError(f"{source.path} has no labels: {reason}. Check the path.")
    if head.startswith(("[", "{")) or suffix_of(name) in JSON_SUFFIXES:
        if source.is_folder and (tables := _headed_tables(source, source.data_files("csv", "tsv"))):
            raise InputError(
                f"{source.path} has boxes both in JSON ({name}) and in tables "
                f"({examples(tables)}). Name the files to read, or put each kind in a folder of "
                "its own."
            )
        contents = [load_json(source.path_of(other), options.encoding) for other in names]
        return for_records(contents, path, options)
    if not (tables := _headed_tables(source, names, options)):
        raise InputError(_unrecognised(source, names, path, data_lines(head)[:_SAMPLE], options))
    # Any file may have columns that the others lack.
    rows = [dict(table) for table in reversed(tables.values())]
    nested = sorted({name for row in rows for name, cell in row.items() if isinstance(cell, dict)})
    sample = {k: v for k, v in sample_of(rows).items() if k not in nested}
    path = source.path_of(next(iter(tables)))
    fields = recognise(sample, path, options) or {}
    for table in {tuple(name for name, _ in table): table for table in tables.values()}.values():
        header = [name for name, _ in table if name not in nested]
        columns = header + [
            name for name in sample if plain_name(name) not in map(plain_name, header)
        ]
        refuse_guesswork(fields, columns, path, options, one_file=len(names) == 1)
    return Description(fields=fields, nested=nested)


def _headed_tables(
    source: Source, names: list[str], options: SourceOptions | None = None
) -> dict[str, list[tuple[str, object]]]:
    """For each file with a header that has a box, its columns and their first cells."""
    stated = [name for _, name in stated_columns(options)] if options else []
    tables, spelling = {}, dict[str, str]()
    for name in names:
        lines = data_lines(source.head(name)[:_HEADER_BYTES])
        header = find_header(lines, has_box_columns)
        if header := header or (find_header(lines, has_columns(stated)) if stated else None):
            start, separator, columns = header
            first = split_cells(lines[start + 1 : start + 2] or [""], separator, name)[0]
            columns = [spelling.setdefault(plain_name(column), column) for column in columns]
            tables[name] = list(
                zip(columns, map(nested_cell, chain(first, repeat(""))), strict=False)
            )
    return tables


def _unrecognised(
    source: Source, names: list[str], path: str, lines: list[str], options: SourceOptions
) -> str:
    spelled = partial(options.spell, "format")
    if not lines or "\0" in lines[0] or lines[0].startswith(("PK\x03", "<")):
        return (
            f"{path} is in no format that boxscore reads. Give a zip archive a name that ends in "
            ".zip, and save a workbook as CSV; `boxscore formats` lists the formats."
        )
    if "predictionstring" in lines[0].lower():
        return (
            f"{path} is a Kaggle submission. Pass {spelled('kaggle-wheat-results')} for groups of "
            f"score and xywh, or {spelled('kaggle-vinbigdata-results')} for class, score and xyxy."
        )
    more = (data_lines(source.head(name))[:20] for name in islice(names, 1, 20))
    sample = lines[: _SAMPLE - 1] + [line for file in more for line in file]
    separator = guess_separator(sample)
    rows = [split_cells([line], separator, path)[0] for line in sample]
    rows = [cells for cells in rows if sum(map(is_number, cells)) >= 4]
    layouts = fitting_layouts(rows, per_image=source.is_folder) if rows else []
    message = f"The format of {path} is not recognised. Its first row is\n  {quote(lines[0])}\n"
    if not layouts:
        return message + f"Name a format with {spelled()}; `boxscore formats` lists them."
    choices = [f"  {spelled(layout)}" for layout in layouts]
    if source.is_folder and layouts[0] == "class score xyxy":
        choices.append(
            f"  {spelled('voc-results')}   (if each file is a class, and rows name images)"
        )
    return message + "Say what its columns are. These layouts fit:\n" + "\n".join(choices)
