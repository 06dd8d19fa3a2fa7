"""The work of pycocotools' `loadRes`, done on columns."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from boxscore.converters.formats.coco import reader
from boxscore.converters.formats.coco.annotations import Fields, from_annotations
from boxscore.converters.formats.coco.unpacking import packed_document
from boxscore.converters.io.source import Source
from boxscore.converters.memory import from_result_array
from boxscore.converters.options import Purpose, ReadOptions
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError
from boxscore.core.shapes.keypoints import Keypoints
from boxscore.evaluator.streaming.shapes import masks_of

_SHAPE_KEYS = {"segmentation", "keypoints"}
_PLAIN_KEYS = {"image_id", "category_id", "score", "bbox", "area", "id", "iscrowd", *_SHAPE_KEYS}


def read_columns(results: Any) -> tuple[Dataset | None, Callable[[], Any]]:
    """Plain results as columns, and a way to get the records even once their source is gone."""
    with suppress(InputError):
        if type(results) is np.ndarray and len(results):
            array = results.astype(np.float64)
            if results.dtype == array.dtype:  # narrower floats give pycocotools narrower areas
                return from_result_array(array, ReadOptions()), array.copy
        if isinstance(results, str):
            source = Source(results)
            has_shapes = not _SHAPE_KEYS.isdisjoint(source.first_record)
            if columns := (has_shapes and _with_shapes(source)) or _boxes(source):
                return columns, partial(json.loads, source.data)
    return None, list


def _boxes(source: Source) -> Dataset | None:
    """Names would be read as the command reads them, and not as pycocotools does."""
    first = source.first_record
    is_plain = "bbox" in first and type(first.get("score")) in (int, float)
    packed = is_plain and packed_document(source, every_key=False)
    if not packed or isinstance(packed.known["image_id"], list):
        return None
    columns = {key: packed.known[key] for key in ("image_id", "category_id", "bbox", "score")}
    options = ReadOptions(purpose=Purpose(shapes=False))
    return from_annotations(Fields(columns), list, None, None, source.path, options)


def _with_shapes(source: Source) -> Dataset | None:
    first = source.first_record
    has_numbers = all(type(first.get(key)) is int for key in ("image_id", "category_id"))
    if not (has_numbers and "score" in first and first.keys() <= _PLAIN_KEYS):
        return None
    columns = reader.read(source, ReadOptions(role="detections"))
    # The first of these keys gives the area: of each record here, of the first in pycocotools.
    for key in ("bbox", "segmentation", "keypoints"):
        if count := source.data.count(f'"{key}"'.encode()):
            return columns if first.get(key) and count == len(columns.boxes) else None
    return None


def complete(records: list[dict[str, Any]]) -> bool:
    """Give records without boxes what `loadRes` would. False where that is left to `loadRes`."""
    first = records[0] if records else {}
    if "caption" in first or "bbox" in first:
        return False
    if "segmentation" in first:
        return _complete_masks(records)
    return _complete_keypoints(records) if "keypoints" in first else not records


def _complete_masks(records: list[dict[str, Any]]) -> bool:
    masks = [record["segmentation"] for record in records]
    if not all(isinstance(mask, dict) for mask in masks):
        return False
    boxes, areas = np.hsplit(masks_of(masks, "results").measures, [4])
    rows = zip(records, areas.ravel().astype(np.uint32), boxes, strict=True)
    for number, (record, area, box) in enumerate(rows, 1):
        record.update(area=area, bbox=record.get("bbox", box), id=number, iscrowd=0)
    return True


def _complete_keypoints(records: list[dict[str, Any]]) -> bool:
    lists = [record["keypoints"] for record in records]
    is_double = np.asarray(lists[0]).itemsize == 8  # narrower floats give narrower areas
    if not is_double or set(map(len, lists)) != {len(lists[0])} or len(lists[0]) % 3:
        return False
    points = Keypoints.of_lists(lists)
    if not points.rows.size or np.isnan(points.rows).any():
        return False
    for number, (record, box) in enumerate(zip(records, points.bounds().tolist(), strict=True), 1):
        record.update(area=box[2] * box[3], id=number, bbox=box)
    return True
