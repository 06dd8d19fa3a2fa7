"""The annotations of a `COCO` object as columns, in the order in which `COCOeval` loads them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, repeat
from operator import is_, itemgetter
from typing import Any

import numpy as np

from boxscore.core.arrays import Array, Floats, Ints, objects
from boxscore.core.finite import all_finite
from boxscore.core.objects import Boxes
from boxscore.core.shapes.keypoints import Keypoints
from boxscore.core.shapes.masks import Masks
from boxscore.core.shapes.polygons import Polygons
from boxscore.dropin.fallback import require, require_stock, warn_once
from boxscore.dropin.index import COCO

Records = list[dict[str, Any]]

_SHAPE_COLUMNS = {"segm": ("masks", "polygons"), "keypoints": ("keypoints",)}


def truths_of(index: Any, images: list[Any], classes: list[Any], iou_type: str) -> Boxes:
    records = _records(index, images, classes)
    boxes = _boxes(records, images, classes, iou_type)
    crowds = [record.get("iscrowd", 0) for record in records]
    require(set(crowds) <= {0, 1}, "an iscrowd is neither 0 nor 1")
    boxes = boxes.with_columns(crowd=np.array(crowds, bool))
    if iou_type != "keypoints":
        return boxes
    require((boxes.area >= 0).all(), "an area is negative")
    require(
        all(np.asarray(record["keypoints"]).itemsize == 8 for record in records[:1]),
        "the truth's keypoints are not in double precision",
    )
    counts = np.array(_values(records, "num_keypoints"), np.float64)
    require((counts >= 0).all(), "a num_keypoints is no count")
    return replace(boxes, attributes={"num_keypoints": counts.astype(object)})


def detections_of(index: Any, images: list[Any], classes: list[Any], iou_type: str) -> Boxes:
    loaded = index.columns if isinstance(index, COCO) else None
    if loaded is not None and _has_shapes(loaded.boxes, iou_type):
        boxes = loaded.boxes.renumbered(
            _places(loaded.images.ids or [], images), _places(loaded.classes.ids or [], classes)
        )
    else:
        records = _records(index, images, classes)
        boxes = _boxes(records, images, classes, iou_type)
        boxes = boxes.with_columns(score=np.array(_values(records, "score"), np.float64))
    _require_finite(boxes.score, "score")
    _require_finite(boxes.xywh, "box")
    return boxes


def _has_shapes(boxes: Boxes, iou_type: str) -> bool:
    """Where results lack masks, their records have their boxes as polygons."""
    if iou_type == "bbox":
        return True
    present = [boxes.shapes[n].present for n in _SHAPE_COLUMNS[iou_type] if n in boxes.shapes]
    return bool(present and np.logical_or.reduce(present).all())


def _records(index: Any, images: list[Any], classes: list[Any]) -> Records:
    require_stock(index, "getAnnIds", "loadAnns", "annToRLE")
    records = list(chain.from_iterable(index.imgToAnns.get(image, ()) for image in images))
    ids, wanted = _values(records, "id"), set(classes)
    if 0 in ids or len(index.anns) < len(index.dataset.get("annotations", ())):
        warn_once(
            "Annotation ids repeat or include 0, which makes pycocotools miscount matches. "
            "boxscore.coco reproduces that; boxscore.evaluate gives the right score."
        )
    require(
        min(ids, default=1) > 0 and all(map(is_, map(index.anns.get, ids), records)),
        "annotation ids repeat, or are below 1",
    )
    return [record for record in records if record["category_id"] in wanted]


def _values(records: Records, key: str) -> list[Any]:
    return list(map(itemgetter(key), records))


def _places(keys: Sequence[Any], known: list[Any]) -> Ints:
    place = {key: row for row, key in enumerate(known)}
    return np.fromiter(map(place.get, keys, repeat(-1)), np.int64, len(keys))


def _require_finite(numbers: Array, what: str) -> None:
    require(all_finite(numbers), f"a {what} is not finite")


def _boxes(records: Records, images: list[Any], classes: list[Any], iou_type: str) -> Boxes:
    # Masks are scored without their boxes, which TorchMetrics then leaves out.
    xywh = np.zeros((len(records), 4)) if iou_type == "segm" else _xywh(records)
    areas = [r["area"] if "area" in r else r["bbox"][2] * r["bbox"][3] for r in records]
    image = _places(_values(records, "image_id"), images)
    label = _places(_values(records, "category_id"), classes)
    boxes = Boxes(image, label, xywh, {"area": np.array(areas, np.float64)})
    require(not np.isnan(boxes.columns["area"]).any(), "an area is NaN")
    if iou_type == "keypoints":
        boxes = replace(boxes, keypoints=Keypoints.of_lists(_values(records, "keypoints")))
    elif iou_type == "segm":
        outlines = objects(_values(records, "segmentation"))
        is_polygon = np.array([type(outline) is list for outline in outlines], bool)
        masks, polygons = outlines.copy(), outlines
        masks[is_polygon], polygons[~is_polygon] = None, None
        boxes = replace(boxes, masks=Masks(masks), polygons=Polygons(polygons))
    return boxes.take(image >= 0)


def _xywh(records: Records) -> Floats:
    boxes = _values(records, "bbox")
    require(set(map(len, boxes)) <= {4}, "a bbox is not four numbers")
    xywh = np.fromiter(chain.from_iterable(boxes), np.float64, 4 * len(boxes)).reshape(-1, 4)
    _require_finite(xywh, "box")
    return xywh
