"""One scene with each kind of shape, and its records image by image."""

from functools import cache, partial

import numpy as np
import pytest
from pycocotools import mask as coco_mask

import boxscore
from tests.support.scenes import crowded
from tests.support.shapes import with_keypoints, with_masks, with_rotated_boxes

_MAKERS = {
    "bbox": tuple,
    "segm": partial(with_masks, has_boxes=False),
    "keypoints": with_keypoints,
    "rotated": with_rotated_boxes,
}
every_shape = pytest.mark.parametrize("iou_type", _MAKERS)


@cache
def scene_of(iou_type):
    """Truth and detections as COCO has them, and their metrics."""
    truth, found = crowded(6, images=4, truths=16, detections=30)
    kept = [record for record in found if min(record["bbox"][2:]) > 8 and record["image_id"] != 3]
    truth["annotations"] = [r for r in truth["annotations"] if r["image_id"] != 2]
    for image in truth["images"]:
        image |= {"width": 240, "height": 200}
    truth, found = _MAKERS[iou_type]((truth, kept))
    for record in truth["annotations"]:
        record.pop("num_keypoints", None), record.pop("difficult")
    metrics = boxscore.evaluate(truth, found, iou_type=iou_type).metrics
    assert 0.02 < metrics["AP"] < 0.98
    return truth, found, pytest.approx(metrics, abs=1e-12, nan_ok=True)


def by_image(truth, records):
    """Each image, with those of the records that are on it."""
    return [
        (image, [r for r in records if r["image_id"] == image["id"]]) for image in truth["images"]
    ]


def rle_of_record(record, image):
    outline, size = record["segmentation"], (image["height"], image["width"])
    if isinstance(outline, list):
        return coco_mask.merge(coco_mask.frPyObjects(outline, *size))
    return outline if isinstance(outline["counts"], str) else coco_mask.frPyObjects(outline, *size)


def arrays_of(image, records):
    """One image's records as a model or a loader has them."""
    extents = [r.get("bbox") or coco_mask.toBbox(r["segmentation"]) for r in records]
    xywh = np.array(extents, float).reshape(-1, 4)
    arrays = {"boxes": np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])}
    keys = {"category_id": "labels", "score": "scores", "obb": "rotated_boxes"}
    keys |= {key: key for key in ("iscrowd", "area", "keypoints")}
    arrays["labels"] = np.empty(0, int)
    first = records[0] if records else {}
    arrays |= {
        name: np.array([r[key] for r in records]) for key, name in keys.items() if key in first
    }
    if "keypoints" in arrays:
        arrays["keypoints"] = arrays["keypoints"].reshape(len(records), -1, 3)
    if "segmentation" in first:
        bitmaps = [coco_mask.decode(rle_of_record(record, image)) for record in records]
        arrays["masks"] = np.array(bitmaps, bool)
    return arrays


def sides_of(iou_type):
    """The targets and the predictions, by image name."""
    truth, found, _ = scene_of(iou_type)
    return [
        {image["file_name"]: arrays_of(image, own) for image, own in by_image(truth, records)}
        for records in (truth["annotations"], found)
    ]
