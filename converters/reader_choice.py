"""Decide which reader a source gets."""

import os
from typing import Protocol

from boxscore.converters.io.source import Source
from boxscore.converters.options import ReadOptions
from boxscore.converters.resolve.shards import is_sharded
from boxscore.converters.table import DETECTABLE, FORMATS, READABLE
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError
from boxscore.core.names.files import is_picture, suffix_of

_COCO_LIKE = ("citypersons", "kaist", "caltech")  # benchmarks whose truth is COCO-like JSON


class Reads(Protocol):
    def read(self, source: Source, options: ReadOptions) -> Dataset: ...


def choose_reader(source: Source, options: ReadOptions) -> tuple[Reads, list[str]]:
    """The reader, and notes on the choice."""
    if options.format is not None:
        return _named_reader(os.fspath(options.format), source, options), []
    candidates = (name for name in DETECTABLE if FORMATS[name].reader.recognises(source, options))
    if not source.is_folder and (name := next(candidates, None)):
        return FORMATS[name].reader, []
    if source.is_folder and (names := list(candidates)):
        name = "yolo" if "yolo" in names and has_own_splits(source) else names[0]
        others = " and ".join(other for other in names if other != name)
        flag = options.spell("format")
        note = f"Read {source.path} as {name}. It also holds {others} labels; {flag} chooses."
        return FORMATS[name].reader, [note] if others else []

    if is_sharded(source):
        return _named_reader("parquet", source, options), []

    from boxscore.converters.custom.described import Described
    from boxscore.converters.custom.detect import detect

    description = detect(source, options)
    # Where columns have no names, say what they were taken for.
    is_by_look = description.layouts and source.files and not description.classes.from_file
    return Described(description), [
        f"Read {source.path} as {description.title}."
    ] if is_by_look else []


def has_own_splits(source: Source) -> bool:
    from boxscore.converters.formats.yolo.files import settings_file

    return settings_file(source) is not None


def _named_reader(given: str, source: Source, options: ReadOptions) -> Reads:
    name = given.strip().lower().replace("_", "-")
    if name in _COCO_LIKE and FORMATS["coco"].reader.recognises(source, options):
        name = "coco"
    if name == "voc" and not any(suffix_of(file) == "xml" for file in source.files):
        name = "voc-results" if source.with_suffix("txt") else name
    if name in READABLE:
        return FORMATS[name].reader
    if name in ("parquet", "arrow") or is_sharded(source):
        from boxscore.converters.custom import arrow

        return arrow

    from boxscore.converters.custom import description
    from boxscore.converters.custom.described import JSON_SUFFIXES, Described
    from boxscore.converters.custom.detect import by_column_names

    shipped = description.shipped_names()
    variants = [name, f"{name}-results"][:: -1 if options.role == "detections" else 1]
    if known := [variant for variant in variants if variant in shipped]:
        return Described(description.shipped(known[0]))
    if name in ("csv", "tsv", "json", "jsonl") or ("=" in name and not os.path.isfile(given)):
        return Described(by_column_names(source, options))
    if suffix_of(name) == "toml":
        return Described(description.from_toml(given))
    if len(given.replace(",", " ").split()) > 1 or name.startswith(("xy", "cxcy")):
        is_json = suffix_of(source.path) in JSON_SUFFIXES  # then each row is a list
        return Described(description.from_layout(given, "json" if is_json else "rows"))
    raise InputError(
        f"{given!r} is no format. Use one of {', '.join([*READABLE, 'csv', 'parquet', *shipped])}; "
        'a .toml description; or a layout such as "class score xyxy".'
    )


def without_derived(source: Source, options: ReadOptions) -> Source:
    """Labels that boxscore wrote beside others of another kind give way to those originals."""
    if options.format or not source.is_folder:
        return source

    from boxscore.converters.io.manifest import Manifest

    if not (jobs := Manifest.of(source.path).jobs):
        return source
    written = [name for files in jobs.values() for name in files if not is_picture(name)]
    rest = source.without(*written)
    kinds = set(map(suffix_of, rest.unpictured)) - set(map(suffix_of, written))
    readers = (FORMATS[name].reader for name in DETECTABLE)
    has_originals = kinds & {"xml", "json", "txt"} and any(
        r.recognises(rest, options) for r in readers
    )
    return rest if has_originals else source
