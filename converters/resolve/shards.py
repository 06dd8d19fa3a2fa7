"""The Parquet or Arrow files of a source, as Hugging Face lays them out."""

import os
import re

from boxscore.converters.io.source import Source
from boxscore.core.names.files import suffix_of
from boxscore.core.names.splits import is_split_name, split_in
from boxscore.core.transforms.splits import UNLISTED

_SUFFIXES = ("parquet", "arrow", "feather")
_SHARD = re.compile(r"(.+)-\d{5}-of-\d{5}[^/]*")
_SIDE_FILES = ("dataset_dict.json", "dataset_info.json", "dataset_infos.json", "state.json")
_OTHER_LABELS = ("csv", "tsv", "txt", "xml", "json", "jsonl", "ndjson", "odgt")


def shards(source: Source) -> list[str]:
    """`cache-*.arrow` holds what some `map` made of the data."""
    names = source.data_files(*_SUFFIXES)
    return [n for n in names if not (source.is_folder and os.path.basename(n).startswith("cache-"))]


def side_files(source: Source) -> list[str]:
    """What Hugging Face saves beside the tables repeats what those say of themselves."""
    return [name for name in source.with_suffix("json") if os.path.basename(name) in _SIDE_FILES]


def is_sharded(source: Source) -> bool:
    """Whether such files are its only labels."""
    if not source.is_folder:
        return suffix_of(source.path) in _SUFFIXES
    return bool(shards(source)) and source.with_suffix(*_OTHER_LABELS) == side_files(source)


def shards_by_split(source: Source) -> dict[str, list[str]]:
    """Of `data/train-00000-of-00002.parquet` or `train/data-00000-of-00002.arrow`."""
    splits: dict[str, list[str]] = {}
    for name in shards(source):
        folder, _, file = name.rpartition("/")
        folder, shard = folder.rpartition("/")[2], _SHARD.fullmatch(file)
        if is_split_name(folder) or (shard and shard[1] == "data"):
            split = folder or UNLISTED
        else:
            split = shard[1] if shard else split_in(file) or UNLISTED
        splits.setdefault(split, []).append(name)
    return splits
