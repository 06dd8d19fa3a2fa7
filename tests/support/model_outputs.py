"""What a torchvision model returns, and what pycocotools makes of it."""

import numpy as np

from boxscore.core.shapes.masks import bitmap_of, rle_of
from tests.support.scenes import official, realistic
from tests.support.shapes import with_keypoints, with_masks

IOU_TYPES = ["bbox", "segm", "keypoints"]


def shaped_scene(images=9):
    return with_keypoints(with_masks(realistic(images=images, classes=2, size=(200, 170))))


def outputs_of(truth, found):
    """By image id, in single precision, with masks as probabilities."""

    def output(own):
        boxes = np.float32([record["bbox"] for record in own])
        return {
            "boxes": np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]),
            "scores": np.float32([record["score"] for record in own]),
            "labels": np.array([record["category_id"] for record in own]),
            "masks": np.float32([[0.5 + bitmap_of(r["segmentation"]) / 4] for r in own]),
            "keypoints": np.float32([np.reshape(r["keypoints"], (-1, 3)) for r in own]),
        }

    ids = [image["id"] for image in truth["images"]]
    return {n: output([record for record in found if record["image_id"] == n]) for n in ids}


def expected_of(truth, outputs, iou_type, **params):
    """One record a detection, with nothing but the shape that is scored."""

    def shape(output, n):
        if iou_type == "segm":
            return {"segmentation": rle_of(np.asarray(output["masks"][n, 0] > 0.5))}
        if iou_type == "keypoints":
            return {"keypoints": output["keypoints"][n].flatten().tolist()}
        left, top, right, bottom = output["boxes"][n]
        return {"bbox": [float(side) for side in (left, top, right - left, bottom - top)]}

    records = [
        {"image_id": image, "category_id": int(output["labels"][n]), "score": float(score)}
        | shape(output, n)
        for image, output in outputs.items()
        for n, score in enumerate(output.get("scores", ()))
    ]
    return official(truth, records, iou_type, imgIds=list(outputs), **params)
