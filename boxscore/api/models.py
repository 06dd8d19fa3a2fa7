"""Names for several models' detections."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from boxscore.converters.reading import Readable
from boxscore.core.dataset import Dataset
from boxscore.core.names.files import below_shared_folder
from boxscore.core.runtime.scratch import as_named

Models = Sequence[Readable] | Mapping[str, Readable] | Readable

_SUFFIX = re.compile(r"(?<=[^/])(\.(jsonl?|ndjson|csv|tsv|txt|xml|parquet|zip|gz))+$")


def named_models(detections: Models) -> dict[str, Readable]:
    """One model's detections, a list of models', or a dict that names them."""
    given: Any = detections
    if isinstance(given, Mapping) and "annotations" not in given and _are_models(given.values()):
        return {str(name): source for name, source in given.items()}
    sources = list(given) if isinstance(given, list | tuple) and _are_models(given) else [given]
    paths = [as_named(os.fspath(s)) for s in sources if isinstance(s, str | os.PathLike)]
    if len(paths) < len(sources):
        return {f"model {count}": source for count, source in enumerate(sources, 1)}
    names = _telling_parts(list(map(os.path.abspath, paths)))
    return dict(zip(_numbered_if_alike(names), sources, strict=True))


def _are_models(items: Collection[Any]) -> bool:
    """Else they are one model's records, or its outputs for each image."""
    kinds = (str, os.PathLike, list, np.ndarray, Dataset)
    return bool(items) and all(
        isinstance(item, kinds)
        or hasattr(item, "columns")
        or (isinstance(item, Mapping) and "annotations" in item)
        for item in items
    )


def _telling_parts(paths: list[str]) -> list[str]:
    """`a` and `b` for `runs/a/predictions.json` and `runs/b/predictions.json`."""
    names = below_shared_folder(paths)
    names = [name[::-1] for name in below_shared_folder([name[::-1] for name in names])]
    short = [_SUFFIX.sub("", name) for name in names]
    return short if len(set(short)) == len(set(names)) else names


def _numbered_if_alike(names: list[str]) -> list[str]:
    if len(set(names)) == len(names):
        return names
    return [f"{name} ({count})" for count, name in enumerate(names, 1)]
