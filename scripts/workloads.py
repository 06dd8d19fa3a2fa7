"""Seeded synthetic data for the benchmarks, written with the standard library and NumPy alone."""

import io
import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

_MOST_RECORDS = 10_000_000  # more are kept only as an array
SIZE = np.array([640, 480])


@dataclass(frozen=True)
class Workload:
    images: int
    classes: int
    truths: float  # for each image, on average
    detections: int  # for each image
    sides: tuple[float, float] = (8, 400)
    score_decimals: int | None = None
    polygons: bool = False
    order: str = "id"  # of the detections: by image "id", "sampled" images, or "shuffled"
    seed: int = 0


VAL = Workload(5000, 80, 7.4, 100, polygons=True)
WORKLOADS = {
    "val": VAL,
    "sampled": replace(VAL, order="sampled"),
    "tied": replace(VAL, score_decimals=2),
    "many": Workload(1500, 1200, 12, 300),
    "dense": Workload(1500, 1, 150, 300, sides=(14, 60)),
    "small": replace(VAL, images=200),
    "val10": replace(VAL, images=50_000),
    "objects365": Workload(80_000, 365, 15, 300),
    # Workloads that the engine was not tuned on.
    "shuffled": Workload(8000, 20, 3, 40, order="shuffled", seed=1),
    "sparse": Workload(100_000, 3, 0.5, 3, seed=2),
    "one-image": Workload(1, 1, 20_000, 20_000, sides=(2, 6), seed=3),
}


def _boxes(random, count, sides):
    side = np.exp(random.uniform(*np.log(sides), (count, 1)))
    size = np.minimum(side * np.exp(random.normal(0, 0.3, (count, 2))), SIZE - 1)
    return np.hstack([random.random((count, 2)) * (SIZE - size), size])


def _labels(random, count, classes):
    weights = 1 / np.arange(1, classes + 1)  # a long tail
    return random.choice(classes, count, p=weights / weights.sum()) + 1


def make_truth(workload):
    """Image ids, and for each box its image's row, its category id and its xywh."""
    random = np.random.default_rng(workload.seed)
    ids = np.sort(random.choice(workload.images * 116, workload.images, replace=False)) + 1
    image = np.sort(random.integers(workload.images, size=round(workload.images * workload.truths)))
    labels = _labels(random, len(image), workload.classes)
    return ids, image, labels, _boxes(random, len(image), workload.sides).round(2)


def make_detections(workload, model=0):
    """An N x 7 array, in single precision as a network gives it.

    Most truths are found. A third of the rest are loose copies of a truth, and the others are
    scattered, half of them with the class of something in their image.
    """
    ids, truth_image, truth_label, truth_box = make_truth(workload)
    random = np.random.default_rng([workload.seed, model + 1])
    image = np.repeat(np.arange(workload.images), workload.detections)
    slot = np.tile(np.arange(workload.detections), workload.images)
    counts = np.bincount(truth_image, minlength=workload.images)
    present, first = counts[image], (np.cumsum(counts) - counts)[image]
    is_hit = (slot < present) & (random.random(len(image)) < 0.85)
    is_near = is_hit | ((present > 0) & (random.random(len(image)) < 1 / 3))
    some_truth = (first + np.where(is_hit, slot, slot % np.maximum(present, 1))).clip(
        0, len(truth_box) - 1
    )

    noise = random.normal(0, 1, (len(image), 4)) * np.where(is_hit, 0.06, 0.25)[:, None]
    near = truth_box[some_truth] + noise * np.tile(truth_box[some_truth, 2:], 2)
    near[:, 2:] = np.maximum(near[:, 2:], 1)
    box = np.where(is_near[:, None], near, _boxes(random, len(image), workload.sides))
    keeps_class = (present > 0) & (random.random(len(image)) < np.where(is_hit, 0.95, 0.5))
    label = np.where(
        keeps_class, truth_label[some_truth], _labels(random, len(image), workload.classes)
    )
    score = np.where(is_hit, random.beta(4, 2, len(image)), random.beta(0.8, 9, len(image)))

    array = np.column_stack([ids[image], box.astype(np.float32), score.astype(np.float32), label])
    if workload.score_decimals:
        array[:, 1:6] = array[:, 1:6].round(workload.score_decimals)
    if workload.order == "shuffled":
        return array[random.permutation(len(array))]
    turn = random.permutation(workload.images)[image] if workload.order == "sampled" else image
    return array[np.lexsort((-score, turn))]


def truth_document(workload):
    ids, image, labels, boxes = make_truth(workload)
    random = np.random.default_rng(workload.seed + 100)
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    circle = (1 + np.column_stack([np.cos(angles), np.sin(angles)])) / 2
    annotations = []
    for row, box in enumerate(boxes):
        record = {
            "area": float(box[2] * box[3] * 0.78),
            "iscrowd": int(random.random() < 0.01),
            "image_id": int(ids[image[row]]),
            "bbox": box.tolist(),
            "category_id": int(labels[row]),
            "id": row + 1,
        }
        if workload.polygons:
            record["segmentation"] = [(box[:2] + circle * box[2:]).round(2).ravel().tolist()]
        annotations.append(record)
    return {
        "info": {},
        "images": [
            {"id": n, "file_name": f"{n:012d}.jpg", "width": 640, "height": 480}
            for n in ids.tolist()
        ],
        "annotations": annotations,
        "categories": [{"id": n, "name": f"class {n}"} for n in range(1, workload.classes + 1)],
    }


def result_records(array):
    return [
        {"image_id": int(image), "category_id": int(label), "bbox": box, "score": score}
        for image, *box, score, label in array.tolist()
    ]


def made_once(path, write):
    """Workloads are slow to make, so they are kept."""
    if not (path / "done").exists():
        path.mkdir(parents=True, exist_ok=True)
        write()
        (path / "done").touch()
    return path


def evaluation_files(root: Path, name: str) -> Path:
    """A folder with truth.json, found.json and found.npy; val has more."""
    folder, workload = root / name, WORKLOADS[name]

    def write():
        array = make_detections(workload)
        np.save(folder / "found.npy", array)
        (folder / "truth.json").write_text(json.dumps(truth_document(workload)))
        if len(array) > _MOST_RECORDS:
            return
        results = result_records(array)
        (folder / "found.json").write_text(json.dumps(results))
        if name == "val":
            (folder / "other.json").write_text(
                json.dumps(result_records(make_detections(workload, 1)))
            )
            untidy = [{"note": "x", **dict(reversed(record.items()))} for record in results]
            (folder / "untidy.json").write_text(json.dumps(untidy, indent=2))

    return made_once(folder, write)


_OBJECT = (
    "\t<object>\n\t\t<name>class{}</name>\n\t\t<pose>Unspecified</pose>\n"
    "\t\t<truncated>0</truncated>\n\t\t<difficult>0</difficult>\n\t\t<bndbox>\n"
    "\t\t\t<xmin>{}</xmin>\n\t\t\t<ymin>{}</ymin>\n\t\t\t<xmax>{}</xmax>\n\t\t\t<ymax>{}</ymax>\n"
    "\t\t</bndbox>\n\t</object>\n"
)
_ANNOTATION = (
    "<annotation>\n\t<folder>images</folder>\n\t<filename>{}.jpg</filename>\n\t<size>\n"
    "\t\t<width>640</width>\n\t\t<height>480</height>\n\t\t<depth>3</depth>\n\t</size>\n"
    "\t<segmented>0</segmented>\n{}</annotation>\n"
)


def grey_picture():
    picture = io.BytesIO()
    Image.new("RGB", SIZE.tolist(), "grey").save(picture, "JPEG")
    return picture.getvalue()


def label_files(root: Path, count: int = 20_000) -> Path:
    """A folder with voc/Annotations, and yolo/ with pictures, about 7 boxes a file."""
    folder = root / f"labels{count}"

    def write():
        _, image, labels, boxes = make_truth(Workload(count, 20, 7, 0))
        picture = grey_picture()
        for part in ("voc/Annotations", "yolo/images", "yolo/labels"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]).round().astype(int).clip(1)
        fractions = np.hstack([boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]]) / np.tile(SIZE, 2)
        starts = np.searchsorted(image, np.arange(count + 1))
        for n in range(count):
            rows, stem = range(starts[n], starts[n + 1]), f"{n:06d}"
            objects = "".join(_OBJECT.format(labels[row], *corners[row]) for row in rows)
            lines = (
                "{} {:.6f} {:.6f} {:.6f} {:.6f}\n".format(labels[row] - 1, *fractions[row])
                for row in rows
            )
            (folder / f"voc/Annotations/{stem}.xml").write_text(_ANNOTATION.format(stem, objects))
            (folder / f"yolo/labels/{stem}.txt").write_text("".join(lines))
            (folder / f"yolo/images/{stem}.jpg").write_bytes(picture)
        names = ", ".join(f"class{n}" for n in range(1, 21))
        for place in ("yolo", "yolo/labels"):  # hotcoco wants it among the labels
            (folder / place / "data.yaml").write_text(f"train: images\nnc: 20\nnames: [{names}]\n")

    return made_once(folder, write)
