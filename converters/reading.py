"""Read any source."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore.converters.formats.coco import reader as coco
from boxscore.converters.labels import LabelFiles, Labels
from boxscore.converters.memory import from_result_array, is_from
from boxscore.converters.options import ReadOptions, StrPath
from boxscore.converters.resolve.box_format import reinterpreted
from boxscore.converters.resolve.classes import with_names
from boxscore.converters.resolve.images import resolve_images
from boxscore.converters.resolve.sizes import measure_pictures
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, examples
from boxscore.core.names.splits import EVERYTHING, find_split
from boxscore.core.transforms.splits import join_splits

# A path, a Dataset, COCO JSON as a dict, pycocotools' N x 7 array, a list of dicts, or a table.
Readable = StrPath | Dataset | Iterable[Any]

_WHAT_IS_READ = (
    "Pass a path, COCO JSON, a data frame, a flat list of dicts, an N x 7 array of results, or a "
    "list or dict with an image's Results, Detections or dict of boxes and labels in each entry."
)


def open_labels(source: Readable, options: ReadOptions) -> Labels:
    if isinstance(source, str | os.PathLike):
        return LabelFiles(source, options)
    if isinstance(source, Dataset):
        if options.format:
            raise InputError("A Dataset is read already: give its format to `read`.")
        dataset = reinterpreted(source, options.box) if options.box else source
        dataset = with_names(dataset, options, lambda row: f"{source.source}, row {row}")
    elif is_from(source, "datasets", "DatasetDict"):
        dataset = _from_splits(source, options)
    else:
        dataset = measure_pictures(_from_memory(source, options), options)
    return Labels(resolve_images(dataset, None, options))


def _from_splits(splits: Any, options: ReadOptions) -> Dataset:
    source, names = "the DatasetDict", list(splits)
    if options.split not in (None, EVERYTHING):
        names = [find_split(str(options.split), names, source)]
    parts = {
        str(name): measure_pictures(_from_memory(splits[name], options), options) for name in names
    }
    return replace(join_splits(parts), source=source)


def _from_numbers(content: Any, options: ReadOptions) -> Dataset:
    try:
        rows = np.asarray(content)
    except (ValueError, TypeError):  # its rows differ in length
        rows = np.array(None)
    if rows.dtype.kind not in "fiuU":
        raise InputError(f"Cannot read this {type(content).__name__}. {_WHAT_IS_READ}")
    return from_result_array(rows, options)


def _from_memory(content: Any, options: ReadOptions) -> Dataset:
    if is_from(content, "pandas", "DataFrame") or is_from(content, "polars", "DataFrame"):
        from boxscore.converters.custom.typed_tables import columns_of_frame, read_table

        return read_table([columns_of_frame(content)], "the frame", options)
    if is_from(content, "datasets", "Dataset") or is_from(content, "pyarrow", "Table"):
        from boxscore.converters.custom.arrow import from_object

        return from_object(content, options)
    if is_from(content, "polars", "LazyFrame"):
        return _from_memory(content.collect(), options)
    if is_from(content, "datasets", "IterableDataset", "IterableDatasetDict"):
        raise InputError("A streamed data set cannot be read. Load it without streaming=True.")
    if isinstance(content, dict):
        if content and content.keys().isdisjoint(("images", "annotations")):
            raise InputError(
                f"A dict with the keys {examples(map(str, content))} is not COCO JSON, nor does it "
                f"give one output for each image. {_WHAT_IS_READ}"
            )
        return coco.from_document_dict(content, options)
    if isinstance(getattr(content, "dataset", None), dict):  # pycocotools' COCO object
        return coco.from_document_dict(content.dataset, options)
    if hasattr(content, "to_dict") and hasattr(content, "columns"):  # made after pandas' frames
        content = content.to_dict("records")
    if not isinstance(content, list | tuple) or not all(isinstance(r, dict) for r in content):
        return _from_numbers(content, options)
    if not content or coco.is_result(content[0]):
        return coco.from_result_dicts(list(content), options)

    from boxscore.converters.custom.described import read_records

    return read_records(list(content), "the list", options)
