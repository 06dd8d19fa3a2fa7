"""A file or folder to read, looked at once however many formats ask about it."""

from __future__ import annotations

import json
import os
import re
import sys
from bisect import bisect_left
from functools import cached_property
from itertools import chain, groupby
from typing import Any

from boxscore.converters.io.decoding import decode, read_bytes
from boxscore.core import limits
from boxscore.core.errors import InputError
from boxscore.core.names.files import PICTURE_SUFFIXES
from boxscore.core.runtime.scratch import scratch_holding

_HIDDEN = re.compile(r"(?i)\.|~\$|(__macosx|thumbs\.db|desktop\.ini|\$recycle\.bin|@eadir)$").match
_PROSE = re.compile(r"(?i)(readme|licen[sc]e)((\.\w+)?\.txt)?$").match
_ROW_OF_NUMBERS = re.compile(r"[^\n]*?([\s,;]+[-+]?[\d.]+){4}").match
_HEAD_BYTES = 1 << 16
_ARCHIVE_SUFFIX = re.compile(r"(?i)\.(zip|tar|tgz|gz)(?=$|[/\\])")


def list_files(folder: str, hidden: list[str] | None = None) -> list[str]:
    """Sorted paths below `folder`, relative and with `/`. Hidden ones go to `hidden` instead."""
    paths: list[str] = []

    def walk(path: str, prefix: str, ancestors: tuple[str, ...]) -> None:
        real = os.path.realpath(path)
        if real in ancestors:  # a link back to a parent
            return
        if len(ancestors) > limits.FOLDER_DEPTH or len(paths) > limits.FOLDER_FILES:
            raise InputError(
                f"{folder} is beyond the limit of {limits.FOLDER_DEPTH} levels and "
                f"{limits.FOLDER_FILES:,} files. Name the data set's own folder."
            )
        with os.scandir(path) as listing:
            listed = list(listing)
        entries = [entry for entry in listed if not _HIDDEN(entry.name)]
        if hidden is not None and len(entries) < len(listed):
            # macOS keeps each file's metadata in a twin whose name starts with `._`.
            hidden.extend(prefix + e.name for e in listed if re.match(r"\.[^_]", e.name))
        # A broken link is listed, so that reading it is reported.
        files = [e.name for e in entries if e.is_file() or not os.path.exists(e)]
        paths.extend([prefix + name for name in sorted(files)])
        for entry in entries if len(files) < len(entries) else ():
            if entry.is_dir():
                walk(entry.path, f"{prefix}{entry.name}/", (*ancestors, real))

    try:
        walk(folder, "", ())
    except OSError as error:
        raise InputError(f"{error.filename} cannot be listed: {error.strerror}.") from None
    return sorted(paths)


def child_named(folder: str, *names: str) -> str | None:
    """The path of the first of `names` that `folder` holds, in any letter case."""
    try:
        listed = os.listdir(folder or ".")
    except OSError:
        return None
    for name in map(str.lower, names):
        if held := [each for each in listed if len(each) == len(name) and each.lower() == name]:
            return os.path.join(folder, max(held))
    return None


def parent_of(path: str) -> str:
    return os.path.normpath(os.path.join(path, os.pardir))


def _archive_in(path: str) -> str | None:
    """The archive that a path is, or leads into as `export.zip/train` does."""
    starts = (path[: suffix.end()] for suffix in _ARCHIVE_SUFFIX.finditer(path))
    return next(filter(os.path.isfile, starts), None)


class Source:
    """An archive stands for what it holds, so `path` may lie in a temporary folder."""

    def __init__(self, path: str | os.PathLike[str], encoding: str | None = None) -> None:
        self.path = os.path.normpath(path)
        self.scratch = scratch_holding(self.path)  # which lasts as long as it is referred to
        if not self.scratch and (archive := _archive_in(self.path)):
            from boxscore.converters.io.archives import unpacked

            self.scratch, self.path = unpacked(archive, self.path[len(archive) + 1 :], encoding)
        self.encoding = encoding
        self.is_folder = os.path.isdir(self.path)
        self.folder = self.path if self.is_folder else os.path.dirname(self.path)
        self._prefix = os.path.join(self.folder, "")
        self.hidden: list[str] = []  # filled when the files are listed
        if not os.path.exists(self.path):
            raise InputError(f"{self.path} does not exist. Check the path.")
        if not (self.is_folder or os.path.isfile(self.path)):
            raise InputError(f"{self.path} is a pipe or device. Save its content to a file first.")

    def __fspath__(self) -> str:
        return self.path

    @property
    def home(self) -> str:
        """The folder near which pictures are sought: for `a.json.gz`, the one that holds it."""
        if self.scratch and self.scratch.path == self.path and not self.is_folder:
            return os.path.dirname(self.scratch.origin)
        return self.folder

    @cached_property
    def files(self) -> list[str]:
        """Paths relative to `folder`. A single file is a folder of one."""
        return (
            list_files(self.path, self.hidden) if self.is_folder else [os.path.basename(self.path)]
        )

    @cached_property
    def _files_by_suffix(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for suffix, names in groupby(self.files, lambda name: name.rpartition(".")[2]):
            groups.setdefault(suffix.lower(), []).extend(names)
        # A README is no data, but license.txt may label a picture of a plate.
        for suffix in groups.keys() & {"txt", "readme", "license", "licence"}:
            groups[suffix] = [
                name
                for name in groups[suffix]
                if not _PROSE(name) or _ROW_OF_NUMBERS(self.head(name))
            ]
        return groups

    @property
    def suffixes(self) -> list[str]:
        return list(self._files_by_suffix)

    @cached_property
    def unpictured(self) -> list[str]:
        """The files that may hold data."""
        return self.with_suffix(*set(self.suffixes).difference(PICTURE_SUFFIXES))

    def with_suffix(self, *suffixes: str) -> list[str]:
        groups = self._files_by_suffix
        return sorted(chain.from_iterable(groups.get(suffix, []) for suffix in suffixes))

    @cached_property
    def pictures(self) -> list[str]:
        return self.with_suffix(*PICTURE_SUFFIXES)

    def without(self, *names: str) -> Source:
        """The folder as if some files or subfolders were not there."""
        rest, gone = Source(self.path, self.encoding), set(names)
        unlisted = gone.difference(self.files)
        folders = tuple(f"{name}/" for name in unlisted if os.path.isdir(self.path_of(name)))
        rest.files = [
            name for name in self.files if name not in gone and not name.startswith(folders)
        ]
        return rest

    def other_folder(self, path: str) -> Source:
        """One that lies in this folder is not listed again."""
        other = Source(path, self.encoding)
        if "files" in vars(self) and other.path.startswith(self._prefix) and not self.hidden:
            prefix = other.path.removeprefix(self._prefix).replace(os.sep, "/") + "/"
            start = bisect_left(self.files, prefix)
            inside = self.files[start : bisect_left(self.files, prefix + chr(sys.maxunicode))]
            if inside:
                other.files = [name[len(prefix) :] for name in inside]
        return other

    def path_of(self, name: str) -> str:
        return self._prefix + name

    def child(self, name: str) -> Source:
        return Source(self.path_of(name), self.encoding) if self.is_folder else self

    def data_files(self, *suffixes: str) -> list[str]:
        """A folder's files with one of the extensions. A single file needs none."""
        return self.with_suffix(*suffixes) if self.is_folder else self.files

    def head(self, name: str | None = None) -> str:
        """The start of a file, to recognise it by. A folder has none."""
        if name is None and self.is_folder:
            return ""
        try:
            with open(self.path_of(name) if name else self.path, "rb") as file:
                start = file.read(_HEAD_BYTES)
        except OSError as error:
            raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None
        return start.decode(json.detect_encoding(start), "replace").lstrip()

    @cached_property
    def data(self) -> bytes:
        return read_bytes(self.path)

    def text(self) -> str:
        return decode(self.data, self.path, self.encoding)

    @property
    def is_empty_list(self) -> bool:
        return re.fullmatch(r"\[\s*\]\s*", self.head()) is not None

    @cached_property
    def first_record(self) -> dict[str, Any]:
        """The first object of a JSON list, or an empty one."""
        if not self.head().startswith("["):
            return {}
        try:
            record = _first_element(self.head())
        except (ValueError, RecursionError):
            try:
                record = _first_element(self.text())  # the record is longer than the head
            except (ValueError, RecursionError):
                return {}
        return record if isinstance(record, dict) else {}


def _first_element(json_list: str) -> Any:
    return json.JSONDecoder().raw_decode(json_list.lstrip()[1:].lstrip())[0]
