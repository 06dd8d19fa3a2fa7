"""Parquet and Arrow files, pyarrow's tables, and Hugging Face's data sets."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import unquote

from boxscore.converters.custom.typed_tables import Table, plain_column, read_table, refuse_repeats
from boxscore.converters.io.source import Source
from boxscore.converters.options import ReadOptions
from boxscore.converters.resolve.shards import shards_by_split, side_files
from boxscore.core.arrays import Array, objects
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, examples
from boxscore.core.transforms.splits import join_splits

_ROWS_WITH_PICTURES = 64
_ROWS_WITHOUT = 1 << 16


def read(source: Source, options: ReadOptions) -> Dataset:
    splits = {
        split: _read_shards(list(map(source.path_of, names)), source, options)
        for split, names in shards_by_split(source).items()
    }
    if not splits:
        raise InputError(f"{source.path} holds no .parquet or .arrow files.")
    whole = join_splits(splits) if len(splits) > 1 else next(iter(splits.values()))
    return whole.read_from(map(source.path_of, side_files(source)))


def _read_shards(paths: list[str], source: Source, options: ReadOptions) -> Dataset:
    if len(folders := sorted({_partition_of(path)[0] for path in paths})) > 1:
        raise InputError(f"{source.path} has tables in {examples(folders)}. Name one of those.")
    schema, *others = (_opened(path)[0] for path in paths)
    names = _class_names(_features_of(schema))
    first_columns = [*schema.names, *_partition_of(paths[0])[1]]
    for path, other in zip(paths[1:], others, strict=True):
        columns = [*other.names, *_partition_of(path)[1]]
        if columns != first_columns or _class_names(_features_of(other)) != names:
            raise InputError(
                f"{paths[0]} and {path} differ in their columns or classes. Name one of them."
            )
    shown = paths[0] if len(paths) == 1 else source.path
    batches = (_with_partition(batch, path) for path in paths for batch in _opened(path)[1])
    return read_table(batches, shown, options, names, folders[0]).read_from(paths)


def _partition_of(path: str) -> tuple[str, dict[str, str | None]]:
    """Folders such as `label=cat` hold a column of the files in them. Also the folder above."""
    folder, values = os.path.dirname(path), dict[str, str | None]()
    while part := re.fullmatch(r"(\w+)=(.*)", os.path.basename(folder)):
        values[part[1]] = None if part[2] == "__HIVE_DEFAULT_PARTITION__" else unquote(part[2])
        folder = os.path.dirname(folder)
    return folder, values


def _with_partition(batch: Table, path: str) -> Table:
    count, values = len(next(iter(batch.values()), ())), _partition_of(path)[1]
    return {name: objects([value] * count) for name, value in values.items()} | batch


def _opened(path: str) -> tuple[Any, Iterator[Table]]:
    """A file's schema, and its rows in batches."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError(f"{path} needs pyarrow: pip install pyarrow.") from None

    def tables() -> Iterator[Table]:
        with _worded(path):
            yield from _tables(batches(_rows_at_once(schema)), path)

    with _worded(path):
        mapped = pyarrow.memory_map(path)  # and never a path, which pyarrow may take for a URL
        if path.lower().endswith((".arrow", ".feather")):
            is_stream = mapped.read_at(6, 0) != b"ARROW1"
            table = (pyarrow.ipc.open_stream if is_stream else pyarrow.ipc.open_file)(mapped)
            schema, batches = table.schema, table.read_all().to_batches
        else:
            file = pyarrow.parquet.ParquetFile(mapped)
            schema, batches = file.schema_arrow, file.iter_batches
    return schema, tables()


@contextmanager
def _worded(path: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, UnicodeError, OverflowError) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{path} cannot be read ({reason}). Save or download it again.") from None


def from_object(data: Any, options: ReadOptions) -> Dataset:
    """From a `pyarrow.Table`, or a `datasets.Dataset` as it is selected, without its transform."""
    if hasattr(data, "features"):
        source, features = "the data set", data.features.to_dict()
        batches = data.with_format("arrow").iter(_rows_at_once(data.features.arrow_schema))
    else:
        source, features = "the table", _features_of(data.schema)
        batches = data.to_batches(_rows_at_once(data.schema))
    return read_table(_tables(batches, source), source, options, _class_names(features))


def _rows_at_once(schema: Any) -> int:
    has_bytes = any("binary" in str(kind) for kind in schema.types)
    return _ROWS_WITH_PICTURES if has_bytes else _ROWS_WITHOUT


def _tables(batches: Iterable[Any], source: str) -> Iterator[Table]:
    for batch in batches:
        refuse_repeats(batch.schema.names, source)
        batch.validate(full=True)
        yield dict(zip(batch.schema.names, map(_column_of, batch.columns), strict=True))


def _column_of(column: Any) -> Array:
    from pyarrow import types

    kind = column.type
    is_number = types.is_integer(kind) or types.is_floating(kind)
    if (
        (is_number and not column.null_count)
        or types.is_string(kind)
        or types.is_large_string(kind)
    ):
        values: Array = column.to_numpy(zero_copy_only=False)
        return values
    return plain_column(column.to_pylist())


def _features_of(schema: Any) -> Any:
    with suppress(KeyError, TypeError, ValueError, RecursionError):
        return json.loads(schema.metadata[b"huggingface"])["info"]["features"]
    return {}


def _class_names(feature: Any, path: str = "") -> dict[str, list[str]]:
    """The names of each `ClassLabel`, by a path such as `objects.category`."""
    if isinstance(feature, list) and feature:
        return _class_names(feature[0], path)
    if not isinstance(feature, dict):
        return {}
    if feature.get("_type") == "ClassLabel":
        return {path: feature.get("names") or []}
    if isinstance(feature.get("_type"), str):  # some kind of list, or a value
        return _class_names(feature.get("feature"), path)
    inner = (_class_names(value, f"{path}.{key}".lstrip(".")) for key, value in feature.items())
    return {column: names for found in inner for column, names in found.items()}
