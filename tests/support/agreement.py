"""A slow, obvious comparison of two COCO documents, and random documents full of ties."""

import math
from collections import Counter

import numpy as np

from tests.support.oracles import overlap as box_iou

SIDE, SIGMA = 24, 0.1


def label_set(random):
    """On a coarse grid, with empty shapes, and with images and classes that another may lack."""
    choice = random.choice
    images = ["shared.jpg", *random.sample(["p.jpg", "q.jpg"], random.randint(0, 2))]
    random.shuffle(images)
    classes = random.sample(["cat", "dog", "fox"], random.randint(1, 3))
    records = []
    for number in range(1, random.randint(2, 13)):
        x, y, w, h = *random.choices([4, 6, 8], k=2), *random.choices([0, 6, 8, 8, 8, 10], k=2)
        is_first = number == 1  # it has every shape, for a side that lacks one is refused
        points = [[x, y, 2], [x + w, y, 1], [x, y + h, 2]][: choice([2 * is_first, 2, 3, 3])]
        h, notch = h or 8 * is_first, choice([0, 2])
        records.append(
            {
                "id": number,
                "image_id": 1 + images.index(choice(["shared.jpg"] * 4 + images)),
                "category_id": random.randint(1, len(classes)),
                "bbox": [x, y, w, h],
                "area": choice([w * h, 200]),
                "iscrowd": choice([0, 0, 1]),
                "keypoints": np.ravel(points + [[0, 0, 0]] * (3 - len(points))).tolist(),
                "segmentation": [[x, y, x + w, y, x + w, y + h - notch, x, y + h - notch]][: h > 0],
            }
        )
    return {
        "images": [
            {"id": n, "file_name": name, "width": SIDE, "height": SIDE}
            for n, name in enumerate(images, 1)
        ],
        "categories": [{"id": n, "name": name} for n, name in enumerate(classes, 1)],
        "annotations": records,
    }


def _outline_box(record):
    """Each outline above is an upright rectangle on the pixel grid."""
    for x, y, right, _, _, bottom, *_ in record["segmentation"]:
        return [x, y, right - x, bottom - y]
    return record["bbox"]


def _oks(truth, other):
    terms = []
    for k in range(0, 9, 3):
        (x, y, flag), (u, v, other_flag) = (
            truth["keypoints"][k : k + 3],
            other["keypoints"][k : k + 3],
        )
        if flag:
            error = ((x - u) ** 2 + (y - v) ** 2) / (2 * SIGMA) ** 2 / max(truth["area"], 1) / 2
            terms.append(math.exp(-error) if other_flag else 0)
    return sum(terms) / len(terms)


def _overlap(a, b, iou_type):
    boxes = [r["bbox"] if iou_type == "bbox" else _outline_box(r) for r in (a, b)]
    is_empty = [not (box[2] and box[3]) for box in boxes]
    if iou_type == "keypoints":
        is_empty = [not any(record["keypoints"][2::3]) for record in (a, b)]
    if all(is_empty):
        return box_iou(*([x, y, max(w, 1), max(h, 1)] for x, y, w, h in (a["bbox"], b["bbox"])))
    if any(is_empty):
        return 0
    return min(_oks(a, b), _oks(b, a)) if iou_type == "keypoints" else box_iou(*boxes)


def _named(document):
    images = {image["id"]: image["file_name"] for image in document["images"]}
    classes = {category["id"]: category["name"] for category in document["categories"]}
    return [
        record | {"image": images[record["image_id"]], "class": classes[record["category_id"]]}
        for record in document["annotations"]
    ]


def compared(document_a, document_b, iou_type, threshold):
    """How often each (image, class in A, class in B) occurs, and the matched pairs' overlaps."""
    free_a, free_b, outcomes, overlaps = _named(document_a), _named(document_b), Counter(), []
    for same_class in (True, False):
        while True:
            best = None
            for a in free_a:
                for b in free_b:
                    if a["image"] == b["image"] and (a["class"] == b["class"]) == same_class:
                        merit = round(_overlap(a, b, iou_type), 9), a["iscrowd"] == b["iscrowd"]
                        if merit[0] >= threshold and (best is None or merit > best[0]):
                            best = merit, a, b
            if best is None:
                break
            (overlap, _), a, b = best
            free_a.remove(a)
            free_b.remove(b)
            outcomes[a["image"], a["class"], b["class"]] += 1
            overlaps += [overlap] * same_class
    outcomes.update((a["image"], a["class"], None) for a in free_a)
    outcomes.update((b["image"], None, b["class"]) for b in free_b)
    return outcomes, overlaps
