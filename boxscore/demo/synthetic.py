"""The demo's data: drawn shapes, two sets of labels, and two imperfect detectors."""

from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw

from boxscore.converters.io.output import Folder
from boxscore.converters.io.spreadsheet import csv_bytes
from boxscore.converters.writing import write
from boxscore.core.catalog import Classes, Images
from boxscore.core.dataset import Dataset
from boxscore.core.objects import Boxes
from boxscore.render.drawing import jpeg

_CLASSES = ["circle", "diamond", "square", "triangle"]
_SHARES = [0.4, 0.15, 0.25, 0.2]
_SIZE = np.array([480, 320])
_IMAGES = 80
_ABOUT = b"Synthetic data, drawn by `boxscore demo`.\n"


def write_demo_data(folder: Folder, seed: int = 7) -> None:
    random = np.random.default_rng(seed)
    truth = _truth(random)
    models = {
        "model-a": _detections(truth, random, 0.085),
        "model-b": _detections(truth, random, 0.06),
    }
    folder.write("ABOUT.txt", _ABOUT)
    for row, name in enumerate(truth.images.names):
        picture = _picture(truth.boxes.take(truth.boxes.image == row), random)
        folder.write(f"voc/JPEGImages/{name}", picture)
        folder.write(f"yolo/images/val/{name}", picture)
    write({"val": truth}, folder.path("voc"), "voc")
    write({"val": truth}, folder.path("yolo"), "yolo")
    for name, detections in models.items():
        write(detections, folder.path(name), "voc")
    folder.write("images.csv", csv_bytes({"image": truth.images.names, "view": _views(truth)}))
    write(_second_pass(truth, random), folder.path("second-pass.json"))


def _random_boxes(random: np.random.Generator, most: int) -> Boxes:
    image = np.repeat(np.arange(_IMAGES), random.integers(0, most + 1, _IMAGES))
    side = np.exp(random.uniform(np.log(16), np.log(150), (len(image), 1)))
    size = (side * random.uniform(0.85, 1.15, (len(image), 2))).round()
    start = (1 + random.random(size.shape) * (_SIZE - size - 2)).round()
    return Boxes(
        image, random.choice(len(_CLASSES), len(image), p=_SHARES), np.hstack([start, size])
    )


def _truth(random: np.random.Generator) -> Dataset:
    boxes = _random_boxes(random, 6)
    names = [f"shapes_{number:03d}.jpg" for number in range(1, _IMAGES + 1)]
    images = Images(names, sizes=np.tile(_SIZE, (_IMAGES, 1)).astype(np.float64))
    return Dataset(images, Classes(_CLASSES), boxes.with_columns(difficult=boxes.area < 20**2))


def _views(truth: Dataset) -> list[str]:
    """An image is a close view if it has a large shape."""
    is_close = np.isin(np.arange(_IMAGES), truth.boxes.image[truth.boxes.area > 80**2])
    return ["close" if close else "far" for close in is_close]


def _second_pass(truth: Dataset, random: np.random.Generator) -> Dataset:
    """The labels once more: a little off, with a few lost and some diamonds taken for squares."""
    boxes = truth.boxes.take(random.random(len(truth.boxes)) < 0.96)
    is_confused = (boxes.label == 1) & (random.random(len(boxes)) < 0.15)
    xywh = boxes.xywh + random.integers(-1, 2, boxes.xywh.shape)
    return replace(
        truth, boxes=replace(boxes, label=np.where(is_confused, 2, boxes.label), xywh=xywh)
    )


def _detections(truth: Dataset, random: np.random.Generator, blur: float) -> Dataset:
    """Small shapes are missed more, diamonds pass for squares, and some are found twice."""
    boxes, tries = truth.boxes, []
    for share, looseness in ((0.97, 1), (0.25, 2.2)):
        detections = boxes.take(
            random.random(len(boxes)) < share - 5 / np.sqrt(boxes.area) * (looseness == 1)
        )
        noise = random.normal(0, blur * looseness, detections.xywh.shape)
        xywh = detections.xywh + noise * np.tile(detections.xywh[:, 2:], 2)
        is_confused = (detections.label == 1) & (random.random(len(detections)) < 3 * blur)
        score = 0.95 / looseness**0.5 - 1.2 * np.abs(noise).sum(axis=1) * random.random(
            len(detections)
        )
        tries.append(
            Boxes(
                detections.image, np.where(is_confused, 2, detections.label), xywh, {"score": score}
            )
        )
    false = _random_boxes(random, 4)
    tries.append(false.with_columns(score=random.beta(1.1, 2.6, len(false))))
    detections = Boxes.concatenate(tries)
    detections = detections.with_columns(score=detections.score.clip(0.01, 0.99).round(3))
    return replace(truth, boxes=replace(detections, xywh=detections.xywh.round(1)))


def _picture(boxes: Boxes, random: np.random.Generator) -> bytes:
    tint = random.integers(0, 22, (3, 4, 3), np.uint8) + np.array([52, 60, 74], np.uint8)
    picture = Image.fromarray(tint).resize(_SIZE.tolist(), Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(picture)
    for row in np.argsort(-boxes.area):  # small shapes on top
        x, y, w, h = boxes.xywh[row].tolist()
        colour = tuple(random.integers(130, 200, 3).tolist())
        corners = {
            "diamond": [(x + w / 2, y), (x + w, y + h / 2), (x + w / 2, y + h), (x, y + h / 2)],
            "square": [(x, y), (x + w, y), (x + w, y + h), (x, y + h)],
            "triangle": [(x + w / 2, y), (x + w, y + h), (x, y + h)],
        }.get(_CLASSES[boxes.label[row]])
        if corners:
            pen.polygon(corners, colour)
        else:
            pen.ellipse((x, y, x + w, y + h), colour)
    return jpeg(picture, 88)
