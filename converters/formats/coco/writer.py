"""Write COCO JSON that stock pycocotools loads."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
import numpy as np

from boxscore.converters.formats.coco.annotations import FLAG_KEYS
from boxscore.converters.formats.coco.further_keys import add_further_keys, shape_keys
from boxscore.converters.formats.coco.records import CONVERTED
from boxscore.converters.formats.destination import Destination, write_one_file_a_split
from boxscore.core.arrays import objects
from boxscore.core.catalog import Catalog, Id
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError
from boxscore.core.names.splits import usual_name
from boxscore.core.objects import Boxes
from boxscore.core.runtime.workers import map_batches
from boxscore.core.shapes.masks import Masks
from boxscore.core.transforms.units import MASK_AREAS, are_bare_outlines, require_sizes

_OPTIONAL_NUMBERS = {"height": "height", "visibility": "vis_ratio", "occlusion": "occlusion"}


def write(splits: Mapping[str, Dataset], destination: Destination) -> list[str]:
    encode = Encoder(splits, results_list=destination.results_list)
    notes = write_one_file_a_split(splits, destination, encode, "json", "annotations/instances_{}")
    return notes + encode.notes


class Encoder:
    """Gives each split's JSON in pieces, and gathers notes."""

    def __init__(self, splits: Mapping[str, Dataset], *, results_list: bool = False) -> None:
        self.notes: list[str] = []
        self._image_ids = _image_ids(splits)
        self._results_list = results_list

    def __call__(self, split: str, dataset: Dataset) -> list[bytes]:
        images, classes = dataset.images, dataset.classes
        if self._results_list or (dataset.boxes.scored and not images.named):
            # pycocotools would take the area of an added box, and fill size bands otherwise.
            are_bare = are_bare_outlines(dataset.boxes)
            dataset = _with_masks_alone(dataset) if are_bare else dataset
            results = partial(_results, with_boxes=not are_bare)
            return _encoded(dataset, images.coco_ids(), classes.coco_ids(), results)
        require_sizes(dataset, np.array(True), "COCO", can_waive=True)
        for what, catalog, ids in (
            ("image", images, self._image_ids[split]),
            ("category", classes, _whole_ids(classes)),
        ):
            if catalog.ids is not None and ids != catalog.coco_ids():
                self.notes.append(
                    f'Replaced {what} ids, which are kept as "original_id": each must be a whole '
                    "number that no other has, in any split."
                )
        image_ids, class_ids = self._image_ids[split], _whole_ids(classes)
        head = _to_json(_document(dataset, image_ids, class_ids)).removesuffix(b"}")
        annotations = _encoded(_with_annotation_ids(dataset), image_ids, class_ids, _annotations)
        return [head, b',"annotations":', *annotations, b"}"]


def _image_ids(splits: Mapping[str, Dataset]) -> dict[str, list[Id]]:
    """Splits share one range, so that results on one cannot be scored against another.

    `val` comes first, and so has the ids that it would have by itself.
    """
    wanted = {split: _whole_ids(dataset.images) for split, dataset in splits.items()}
    given = [wanted[split] for split, dataset in splits.items() if dataset.images.ids is not None]
    free = max((int(max(ids, default=0)) for ids in given), default=0) + 1
    taken: set[Id] = set()
    for split in sorted(splits, key=lambda split: usual_name(split) != "val"):
        if not taken.isdisjoint(wanted[split]):
            wanted[split] = list(range(free, free + len(wanted[split])))
        taken.update(wanted[split])
        free = max(free, int(max(wanted[split], default=0)) + 1)
    return wanted


def _to_json(content: Any) -> bytes:
    try:
        data = msgspec.json.encode(content, enc_hook=lambda value: value.tolist())
    except UnicodeError as error:
        raise InputError(f"A name is not valid Unicode ({error}). Rename it.") from None
    if data.isascii():
        return data
    # pycocotools opens files in the locale's encoding, and ASCII is right in all of them.
    escaped = re.sub(r"[^\x00-\x7f]+", lambda text: json.dumps(text[0])[1:-1], data.decode())
    return escaped.encode()


def _whole_ids(catalog: Catalog) -> list[Id]:
    ids = catalog.coco_ids()
    return ids if all(isinstance(id_, int) for id_ in ids) else list(range(1, len(ids) + 1))


def _entries(catalog: Catalog, ids: list[Id], name_key: str) -> list[dict[str, Any]]:
    entries: list[dict[str, Any]] = [
        {"id": id_, name_key: name} for id_, name in zip(ids, catalog.names, strict=True)
    ]
    for entry, original in zip(entries, catalog.coco_ids(), strict=True) if catalog.ids else ():
        if entry["id"] != original:
            entry["original_id"] = original
    add_further_keys(entries, catalog.attributes)
    return entries


def _categories(dataset: Dataset, ids: list[Id]) -> list[dict[str, Any]]:
    """With the keys that pycocotools' `getCatIds` and `showAnns` look up."""
    categories, boxes = _entries(dataset.classes, ids, "name"), dataset.boxes
    counts = np.zeros(len(categories), np.int64)
    if boxes.keypoints:
        np.maximum.at(counts, boxes.label, boxes.keypoints.counts)
    for category, count in zip(categories, counts.tolist(), strict=True):
        category.setdefault("supercategory", "none")
        if count or category.get("keypoints"):
            category.setdefault("keypoints", [str(number + 1) for number in range(count)])
            category.setdefault("skeleton", [])
    return categories


def _document(dataset: Dataset, image_ids: list[Id], class_ids: list[Id]) -> dict[str, Any]:
    """All but the annotations."""
    images = _entries(dataset.images, image_ids, "file_name")
    sizes = np.nan_to_num(dataset.images.sizes).round().astype(np.int64).tolist()
    for image, (width, height) in zip(images, sizes, strict=True):
        if width > 0 and height > 0:
            image["width"], image["height"] = width, height
    info = dataset.attributes.get("info")
    info = dict(info) if isinstance(info, dict) else {"description": CONVERTED}
    if dataset.inclusive:
        info["voc_pixels"] = "inclusive"
    info.pop(MASK_AREAS, None)
    if are_bare_outlines(dataset.boxes):
        info[MASK_AREAS] = True
    return {
        "info": info,
        "licenses": [],
        **{key: value for key, value in dataset.attributes.items() if key != "info"},
        "images": [images[row] for row in dataset.images.source_order().tolist()],
        "categories": _categories(dataset, class_ids),
    }


def _encoded(
    dataset: Dataset,
    image_ids: list[Id],
    class_ids: list[Id],
    records_of: Callable[[Boxes], list[dict[str, Any]]],
) -> list[bytes]:
    """A JSON list in pieces, made a batch at a time so that its records never all exist at once."""
    images, classes = objects(image_ids), objects(class_ids)
    boxes = dataset.boxes.with_columns(
        image_id=images[dataset.boxes.image], category_id=classes[dataset.boxes.label]
    )

    def encode_batch(rows: Sequence[int]) -> bytes:
        some = boxes.take(slice(rows[0], rows[-1] + 1))
        records = records_of(some)
        add_further_keys(records, some.attributes)
        add_further_keys(records, shape_keys(some))
        return b"," * bool(rows[0]) + _to_json(records)[1:-1]

    return [b"[", *map_batches(encode_batch, range(len(boxes)), "writing", least=4000), b"]"]


def _annotations(boxes: Boxes) -> list[dict[str, Any]]:
    columns = [boxes.columns[key] for key in ("id", "image_id", "category_id")]
    cells = zip(*(column.tolist() for column in (*columns, boxes.xywh, boxes.area)), strict=True)
    records = [
        {"id": n, "image_id": image, "category_id": label, "bbox": box, "area": area, "iscrowd": 0}
        for n, image, label, box, area in cells
    ]
    for flag, key in FLAG_KEYS.items():
        for row in np.flatnonzero(boxes.flagged(flag)).tolist():
            records[row][key] = 1
    for name, key in {"score": "score", **_OPTIONAL_NUMBERS}.items():
        values = boxes.column(name, np.nan)
        rows = np.flatnonzero(~np.isnan(values))
        for row, value in zip(rows.tolist(), values[rows].tolist(), strict=True):
            records[row][key] = int(value) if name == "occlusion" else value
    return records


def _with_annotation_ids(dataset: Dataset) -> Dataset:
    """The source's own, unless one repeats or is 0, which pycocotools takes for no match."""
    boxes = dataset.boxes
    ids = boxes.columns.get("id", np.zeros(1, np.int64)).tolist()
    if set(map(type, ids)) == {int} and min(ids) > 0 and len(set(ids)) == len(ids):
        return dataset
    return replace(dataset, boxes=boxes.with_columns(id=np.arange(1, len(boxes) + 1)))


def _with_masks_alone(dataset: Dataset) -> Dataset:
    """pycocotools loads a result without a box only if its outline is a mask."""
    boxes = dataset.boxes
    if boxes.masks or not boxes.polygons:
        return dataset
    masks = Masks(objects(boxes.polygons.rles(dataset.images.sizes[boxes.image])))
    return replace(dataset, boxes=replace(boxes, masks=masks, polygons=None))


def _results(boxes: Boxes, *, with_boxes: bool) -> list[dict[str, Any]]:
    columns = boxes.columns["image_id"], boxes.columns["category_id"], boxes.xywh, boxes.score
    records = [
        {"image_id": image, "category_id": label, "bbox": box, "score": score}
        for image, label, box, score in zip(*(column.tolist() for column in columns), strict=True)
    ]
    for record in () if with_boxes else records:
        del record["bbox"]
    return records
