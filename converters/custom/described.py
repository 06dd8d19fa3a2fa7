"""A description as a format: find its files, read them, and interpret the cells."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from boxscore.converters.custom import record_reader, table_reader
from boxscore.converters.custom.columns import has_box_columns
from boxscore.converters.custom.description import Description, from_toml
from boxscore.converters.custom.frame import Frame
from boxscore.converters.custom.interpret import Interpreter
from boxscore.converters.custom.json_shapes import for_records
from boxscore.converters.custom.sequences import beside
from boxscore.converters.custom.table_reader import find_header
from boxscore.converters.formats.yolo.files import label_files
from boxscore.converters.io.decoding import read_text
from boxscore.converters.io.rows import data_lines, holds_box, locate_in_files, locate_line
from boxscore.converters.io.source import Source
from boxscore.converters.options import ReadOptions
from boxscore.converters.resolve.sizes import fill_sizes
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, raise_problems
from boxscore.core.names.files import suffix_of
from boxscore.core.runtime.workers import map_batches

JSON_SUFFIXES = ("json", "jsonl", "ndjson", "odgt")


def table_files(source: Source) -> list[str]:
    names = label_files(source) or source.data_files("csv", "tsv")
    # KITTI keeps calibration files of the same kind beside its labels.
    return [name for name in names if "label_2/" in name] or names


def files_of(source: Source, description: Description) -> list[str]:
    if description.files and source.is_folder:
        pattern = "*/" + description.files.lower()
        return [name for name in source.files if fnmatchcase(f"/{name}".lower(), pattern)]
    if description.container == "json":
        return source.data_files(*JSON_SUFFIXES)
    names = (description.fields and source.data_files("csv", "tsv")) or table_files(source)
    if description.detect or not source.is_folder or any("label_2/" in name for name in names):
        return names
    # A table is no less one for its extension, and a list of classes or sizes is none.
    tables = sorted({*names, *label_files(source), *source.data_files("csv", "tsv")})
    is_sure = set() if description.fields else set(names)
    return [name for name in tables if name in is_sure or _may_hold_boxes(source.head(name))]


def _may_hold_boxes(head: str) -> bool:
    lines = data_lines(head[:4096])
    return not lines or any(map(holds_box, lines)) or bool(find_header(lines, has_box_columns))


@dataclass(frozen=True)
class Described:
    description: Description

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        description = self.description
        paths = [source.path_of(name) for name in files_of(source, description)]
        if isinstance(options.names, str | os.PathLike):
            paths = [p for p in paths if os.path.abspath(p) != os.path.abspath(options.names)]
        if not paths and (source.files or options.role != "detections"):
            raise InputError(f"{source.path} holds no {description.files or 'label'} files.")
        least = 1 if len(paths) < 400 and self._are_large(paths) else 400
        frames = map_batches(lambda some: self._read_batch(some, options), paths, "files", least)
        frame = Frame.concatenate(frames)
        raise_problems(frame.problems)
        in_file = locate_in_files(frame.counts, lambda file, _: paths[file])

        def locate(row: int) -> str:
            place = int(frame.places[row])
            if description.container == "json":
                return f"{in_file(row)}, record {place + 1}"
            return locate_line(in_file(row), place, options.encoding)

        sides = [beside(path, description.image.sequence_info) for path in paths]
        if paths and (names_file := beside(paths[0], description.classes.names_file)):
            description = description.with_class_names(read_text(names_file, options.encoding))
            sides += [beside(path, description.classes.names_file) for path in paths]
        dataset = Interpreter(frame, description, paths, source.path, locate, options).dataset()
        if description.image.sizes:
            dataset = fill_sizes(dataset, source.path_of(description.image.sizes), options.encoding)
        return dataset.read_from([*paths, *filter(None, sides)])

    @staticmethod
    def _are_large(paths: list[str]) -> bool:
        return sum(os.path.getsize(path) for path in paths if os.path.isfile(path)) > 1 << 20

    def _read_batch(self, paths: Sequence[str], options: ReadOptions) -> Frame:
        description = self.description
        is_table = description.container == "rows" and not (description.boxes or description.nested)
        if is_table and description.layouts:
            return table_reader.read_batch(paths, description, options)
        read_file = table_reader.read_headed if is_table else record_reader.read_file
        frames = []
        for path in paths:
            try:
                frames.append(read_file(path, description, options))
            except InputError as error:
                frames.append(Frame(counts=[0], problems=[str(error)]))
        return Frame.concatenate(frames)

    def read_frame(self, frame: Frame, source: str, options: ReadOptions) -> Dataset:
        """For records that are in no file of their own."""

        def locate(row: int) -> str:
            return f"{source}, record {frame.places[row] + 1}"

        return Interpreter(frame, self.description, [source], source, locate, options).dataset()


def description_of_records(records: list[Any], source: str, options: ReadOptions) -> Description:
    if options.format and suffix_of(os.fspath(options.format)) == "toml":
        return from_toml(os.fspath(options.format))
    return for_records([records], source, options)


def read_records(records: list[Any], source: str, options: ReadOptions) -> Dataset:
    description = description_of_records(records, source, options)
    frame = record_reader.frame_of_records(records, range(len(records)), description, source)
    return Described(description).read_frame(frame, source, options)
