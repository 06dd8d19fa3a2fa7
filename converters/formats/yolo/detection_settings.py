"""The settings that boxscore adds to a folder of detections, so that they score as they did."""

from collections.abc import Mapping
from dataclasses import replace

from boxscore.core.catalog import Classes
from boxscore.core.dataset import Dataset
from boxscore.core.transforms.units import MASK_AREAS

NUMBERING = "names_are"  # their classes had only numbers: ids, indices or bare numbers


def as_first_given(detections: Dataset, settings: Mapping[str, object]) -> Dataset:
    names, numbering = detections.classes.names, str(settings.get(NUMBERING))
    if numbering in ("id", "index", "number") and all(map(_is_number, names)):
        classes = Classes.numbered(list(map(int, names)), numbering)
        detections = replace(detections, classes=classes)
    if str(settings.get(MASK_AREAS)).lower() == "true":
        return _with_mask_areas(detections.in_pixels())
    return detections


def _is_number(name: str) -> bool:
    return name.isdecimal() and len(name) < 19


def _with_mask_areas(detections: Dataset) -> Dataset:
    boxes = detections.boxes
    if boxes.polygons is None:
        return detections
    if detections.relative:
        return detections.noting(
            f"{detections.source} has lost its image sizes, so size bands go by boxes, not masks."
        )
    areas = boxes.polygons.area(boxes.xywh, detections.images.sizes[boxes.image])
    return replace(detections, boxes=boxes.with_columns(area=areas))
