"""Seeded masks, keypoints, rotated boxes and LVIS labels, drawn into the boxes of workloads.py."""

import json
from pathlib import Path

import numpy as np
from pycocotools import mask as coco_mask
from workloads import (
    SIZE,
    Workload,
    grey_picture,
    made_once,
    make_detections,
    result_records,
    truth_document,
)

WORKLOADS = {
    "masks": Workload(5000, 80, 7.4, 50),
    "keypoints": Workload(5000, 1, 2.2, 20, sides=(30, 400)),
    "rotated": Workload(1000, 15, 60, 240, sides=(8, 80)),
    "bitmaps": Workload(100, 80, 7.4, 100),
    "lvis": Workload(20_000, 1203, 12, 300),
}
_SKELETON = np.random.default_rng(17).random((17, 2))


def outline(random, box, points=24):
    """A wobbly ellipse in a box, as x, y, x, y, ..."""
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    radii = random.uniform(0.8, 1, (points, 1))
    unit = (1 + radii * np.column_stack([np.cos(angles), np.sin(angles)])) / 2
    return (box[:2] + unit * box[2:]).round(2).ravel().tolist()


def _rle(random, box):
    [rle] = coco_mask.frPyObjects([outline(random, box)], *SIZE[::-1])
    return {"size": rle["size"], "counts": rle["counts"].decode()}


def _add_masks(random, truths, detections):
    for truth in truths:
        box = truth["bbox"]
        truth["segmentation"] = _rle(random, box) if truth["iscrowd"] else [outline(random, box)]
    for detection in detections:
        detection["segmentation"] = _rle(random, detection.pop("bbox"))


def _add_keypoints(random, truths, detections):
    for truth in truths:
        box, flags = truth["bbox"], random.choice(3, (17, 1), p=[0.3, 0.1, 0.6])
        points = np.hstack([box[:2] + _SKELETON * box[2:], flags]) * (flags > 0)
        truth["keypoints"] = points.astype(int).ravel().tolist()
        truth["num_keypoints"] = int((flags > 0).sum())
    for detection in detections:
        box = detection.pop("bbox")
        points = box[:2] + (_SKELETON + random.normal(0, 0.02, (17, 2))) * box[2:]
        points = np.hstack([points, random.random((17, 1))]).astype(np.float32)
        detection["keypoints"] = points.ravel().tolist()


def _add_rotated(random, truths, detections):
    """The angle goes by the place, so that a detection on a truth is turned much like it."""
    for record in [*truths, *detections]:
        x, y, width, height = record["bbox"]
        angle = float(np.sin(x / 200) + np.sin(y / 150) / 2 + random.normal(0, 0.03))
        centre, sides = np.array([x + width / 2, y + height / 2]), np.array([width, height])
        cos, sin = abs(np.cos(angle)), abs(np.sin(angle))
        extent = sides @ [[cos, sin], [sin, cos]]
        record["obb"] = [*centre.round(2).tolist(), *sides.round(2).tolist(), round(angle, 4)]
        record["bbox"] = np.hstack([centre - extent / 2, extent]).round(2).tolist()
    for truth in truths:
        truth["area"], truth["iscrowd"] = truth["obb"][2] * truth["obb"][3], 0
    for detection in detections:
        del detection["bbox"]


def _add_lvis_lists(random, document):
    present = {image["id"]: set() for image in document["images"]}
    for truth in document["annotations"]:
        present[truth["image_id"]].add(truth["category_id"])
        del truth["iscrowd"]
    count = len(document["categories"])
    for image in document["images"]:
        labelled = present[image["id"]]
        image["neg_category_ids"] = sorted({*random.integers(1, count, 10).tolist()} - labelled)
        image["not_exhaustive_category_ids"] = [
            n for n in sorted(labelled) if random.random() < 0.1
        ]
    for place, category in enumerate(document["categories"]):
        category["frequency"] = "fcr"[3 * place // count]


_ADD_SHAPES = {
    "masks": _add_masks,
    "bitmaps": _add_masks,
    "keypoints": _add_keypoints,
    "rotated": _add_rotated,
}


def shape_files(root: Path, name: str) -> Path:
    """A folder with truth.json and found.json, or for LVIS found.npy."""
    folder, workload = root / name, WORKLOADS[name]

    def write():
        random = np.random.default_rng(workload.seed + 200)
        document, array = truth_document(workload), make_detections(workload)
        if name == "lvis":
            _add_lvis_lists(random, document)
            np.save(folder / "found.npy", array)
        else:
            detections = result_records(array)
            _ADD_SHAPES[name](random, document["annotations"], detections)
            (folder / "found.json").write_text(json.dumps(detections))
        (folder / "truth.json").write_text(json.dumps(document))

    return made_once(folder, write)


def polygon_files(root: Path, count: int = 20_000) -> Path:
    """The same polygons in coco/ and in yolo/, about 7 an image. A tenth have two parts in COCO."""
    folder, workload = root / f"polygons{count}", Workload(count, 20, 7, 0, sides=(12, 400))

    def write():
        random, document = np.random.default_rng(300), truth_document(workload)
        rows, picture = {image["id"]: [] for image in document["images"]}, grey_picture()
        for truth in document["annotations"]:
            x, y, width, height = truth["bbox"]
            halves = [(x + width * shift, y, width * 0.4, height) for shift in (0, 0.6)]
            boxes = halves if random.random() < 0.1 else [truth["bbox"]]
            parts = [outline(random, box, random.integers(8, 41)) for box in boxes]
            truth.update(segmentation=parts, iscrowd=0)
            fractions = (np.concatenate(parts).reshape(-1, 2) / SIZE).ravel().tolist()
            cells = [str(truth["category_id"] - 1), *(f"{value:.6f}" for value in fractions)]
            rows[truth["image_id"]].append(" ".join(cells) + "\n")
        for part in ("coco", "yolo/images", "yolo/labels"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        (folder / "coco/instances_train.json").write_text(json.dumps(document))
        for id_, lines in rows.items():
            (folder / f"yolo/labels/{id_:012d}.txt").write_text("".join(lines))
            (folder / f"yolo/images/{id_:012d}.jpg").write_bytes(picture)
        names = "".join(f"  {c['id'] - 1}: {c['name']}\n" for c in document["categories"])
        (folder / "yolo/data.yaml").write_text(f"path: .\ntrain: images\nnames:\n{names}")

    return made_once(folder, write)
