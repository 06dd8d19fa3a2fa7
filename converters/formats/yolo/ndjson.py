"""Ultralytics' NDJSON: a header line, then a line an image whose lists are YOLO label rows.

{"type": "dataset", "task": "detect", "class_names": {"0": "cat"}}
{"type": "image", "file": "yard.jpg", "width": 200, "height": 100, "split": "val",
 "annotations": {"boxes": [[0, 0.2, 0.3, 0.2, 0.4]]}}
"""

from dataclasses import replace
from typing import Any

import numpy as np

from boxscore.converters.formats.labelled_images import parse_each
from boxscore.converters.formats.yolo.files import kpt_shape_in
from boxscore.converters.formats.yolo.pose_settings import POSE_KEYS, with_pose_settings
from boxscore.converters.formats.yolo.reader import dataset_of, for_task
from boxscore.converters.formats.yolo.rows import Rows
from boxscore.converters.io.decoding import load_json
from boxscore.converters.io.rows import locate_in_files
from boxscore.converters.io.source import Source
from boxscore.converters.options import ReadOptions
from boxscore.converters.resolve.class_lists import names_from
from boxscore.converters.resolve.unread import unused_keys
from boxscore.core.catalog import Images
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError
from boxscore.core.transforms.splits import with_splits

_HEADER_KEYS = (
    *("type", "task", "class_names", *POSE_KEYS, "name", "description", "url", "path"),
    *("version", "bytes", "created_at", "updated_at"),
)
_IMAGE_KEYS = ("type", "file", "url", "width", "height", "split", "annotations")


def recognises(source: Source, options: ReadOptions) -> bool:
    first_line = source.head().partition("\n")[0]
    return first_line.startswith("{") and '"class_names"' in first_line


def _records(source: Source) -> list[dict[str, Any]]:
    records = load_json(source.path, source.encoding)
    if not (isinstance(records, list) and records and all(isinstance(r, dict) for r in records)):
        raise InputError(f"{source.path} needs a header line, then a line for each image.")
    return records


def _image(record: dict[str, Any]) -> tuple[str, list[float], list[list[float]]]:
    rows: Any = next(iter((record.get("annotations") or {}).values()), [])  # as a trainer does
    size = [float(record.get(side) or "nan") for side in ("width", "height")]
    return str(record["file"]), size, [list(map(float, row)) for row in rows]


def read(source: Source, options: ReadOptions) -> Dataset:
    header, *records = _records(source)
    if header.get("task") == "classify":
        raise InputError(f"{source.path} classifies whole images, and so has no boxes.")
    places = [f"{source.path}, image {record.get('file')!r}" for record in records]
    parsed = parse_each(_image, records, places.__getitem__)
    lines = [row for *_, label_rows in parsed for row in label_rows]
    rows = Rows(
        np.array([value for row in lines for value in row], np.float64),
        np.array(list(map(len, lines)), np.int64),
        [len(label_rows) for *_, label_rows in parsed],
    )
    sizes = np.array([size for _, size, _ in parsed], np.float64).reshape(-1, 2)
    images = Images([name for name, *_ in parsed], sizes=sizes)
    unused = unused_keys([header], _HEADER_KEYS) | unused_keys(records, _IMAGE_KEYS)
    unused |= {key for record in records for key in list(record.get("annotations") or ())[1:]}
    options = replace(options, kpt_shape=options.kpt_shape or kpt_shape_in(header, source.path))
    dataset = dataset_of(
        rows,
        with_splits(images, [str(record.get("split", "train")) for record in records]),
        None if options.names is not None else names_from(header.get("class_names"), source.path),
        source.path,
        locate_in_files(rows.counts, lambda image, row: f"{places[image]}, row {row + 1}"),
        for_task(header.get("task"), options),
        unused,
    )
    return with_pose_settings(dataset, header).read_from([source.path])
