"""Part the images, or the objects, into slices by a key such as `folder` or `occluded`."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boxscore.core.arrays import Array, Bools, Columns, Floats, objects, ratio
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, examples
from boxscore.core.names.files import below_shared_folder
from boxscore.core.objects import Boxes
from boxscore.core.spelling import spell
from boxscore.core.transforms.splits import UNLISTED
from boxscore.core.transforms.subsets import image_paths
from boxscore.core.transforms.units import require_sizes
from boxscore.evaluator.analysis.grouping import Bins, grouped

_MEASURES: dict[str, Callable[[Boxes], Floats]] = {
    "width": lambda boxes: boxes.xywh[:, 2],
    "height": lambda boxes: boxes.column("height", boxes.xywh[:, 3]),
    "area": lambda boxes: boxes.area,
    "aspect-ratio": lambda boxes: ratio(boxes.xywh[:, 2], boxes.xywh[:, 3]),
}
SHARED_FALSE_POSITIVES = (
    "Only truths have this key, so every false positive counts in every slice, and weighs most in "
    "the small ones. Compare their recall instead."
)


class ImageSlice(NamedTuple):
    images: Bools  # (images,): its members


class ObjectSlice(NamedTuple):
    truths: Bools  # (truths,): its members
    detections: Bools  # (detections,): all, unless they have the key too, as they have a height


Slices = dict[str, ImageSlice] | dict[str, ObjectSlice]


def slices_by(key: str, truth: Dataset, detections: Boxes, bins: Bins = None) -> Slices:
    """The slices by their names, in the order in which to show them. None is empty."""
    if not isinstance(key, str):
        raise InputError(f"{spell('by')} takes one key as text, such as 'folder'; not {key!r}.")
    if not len(truth.images):
        return {}
    known = {f"image:{name}": make for name, make in _image_keys(truth, bins).items()}
    known |= {f"object:{name}": m for name, m in _object_keys(truth, detections, bins).items()}
    known |= {
        f"class:{name}": partial(_class_slices, name, column, bins, truth.boxes, detections)
        for name, column in _flattened(truth.classes.attributes).items()
    }
    meanings = [key] if key in known else [k for k in known if _is_called(k.partition(":")[2], key)]
    if len(meanings) > 1:
        choices = " or ".join(spell("by", meaning) for meaning in meanings)
        raise InputError(f"{key!r} has several meanings in {truth.source}. Pass {choices}.")
    if meanings:
        return known[meanings[0]]()
    if not re.search(r"[(\[\\^$|*+?]", key):
        names = dict.fromkeys(name.partition(":")[2] for name in known)
        raise InputError(
            f"{spell('by')}: {truth.source} has no {key!r}. Choose from {examples(names, 30)}; add "
            f"a table with {spell('image_attributes')}; or give a regular expression on the "
            "images' names, such as '(day|night)'."
        )
    return _image_slices(key, _captured(key, truth.images.names), bins)


def share_detections(slices: Slices) -> bool:
    parts = [part for part in slices.values() if isinstance(part, ObjectSlice)]
    return len(parts) > 1 and all(part.detections.all() and len(part.detections) for part in parts)


def _is_called(name: str, key: str) -> bool:
    """`occluded` also finds CVAT's `attributes.occluded`, and `aspect_ratio` `aspect-ratio`."""
    name, key = (re.sub("[ _]", "-", text.casefold()) for text in (name, key))
    return key in (name, name.split(".", 1)[-1])


def _image_keys(truth: Dataset, bins: Bins) -> dict[str, Callable[[], Slices]]:
    images = truth.images
    counts = np.bincount(truth.boxes.image, minlength=len(images))
    usual: dict[str, Callable[[], Slices]] = {
        "folder": lambda: _image_slices("folder", _folders(truth), bins),
        "split": partial(_splits, truth),
        "objects": partial(_image_slices, "objects", counts, bins),
    }
    return usual | {
        name: partial(_image_slices, name, column, bins)
        for name, column in _flattened(images.attributes).items()
    }


def _object_keys(truth: Dataset, detections: Boxes, bins: Bins) -> dict[str, Callable[[], Slices]]:
    def by_value(name: str, column: Array) -> Slices:
        every = np.ones(len(detections), bool)
        groups = grouped(name, column, bins)
        return {name: ObjectSlice(members, every) for name, members in groups.members.items()}

    def by_measure(name: str) -> Slices:
        if truth.relative:
            require_sizes(truth, truth.has_boxes, spell("by", name))
        groups = grouped(name, _MEASURES[name](truth.boxes), bins, are_measures=True)
        detected = groups.members_among(_MEASURES[name](detections))
        return {name: ObjectSlice(rows, detected[name]) for name, rows in groups.members.items()}

    columns = {name: column for name, column in truth.boxes.columns.items() if name != "id"}
    columns |= _flattened(truth.boxes.attributes)
    if "occlusion" in columns and not any(_is_called(name, "occluded") for name in columns):
        columns["occluded"] = columns["occlusion"] > 0
    return {name: partial(by_value, name, column) for name, column in columns.items()} | {
        name: partial(by_measure, name) for name in _MEASURES
    }


def _image_slices(key: str, values: Array, bins: Bins) -> dict[str, ImageSlice]:
    return {name: ImageSlice(rows) for name, rows in grouped(key, values, bins).members.items()}


def _class_slices(key: str, values: Array, bins: Bins, truth: Boxes, detections: Boxes) -> Slices:
    return {
        name: ObjectSlice(classes[truth.label], classes[detections.label])
        for name, classes in grouped(key, values, bins).members.items()
        if classes[truth.label].any()
    }


def _flattened(attributes: Columns) -> dict[str, Array]:
    """A column of dicts gives a column for each of their keys. Lists give none."""
    columns: dict[str, Array] = {}
    for name, column in attributes.items():
        cells = column.tolist()
        kinds = set(map(type, cells))
        if dict in kinds:
            records = [cell if isinstance(cell, dict) else {} for cell in cells]
            keys = dict.fromkeys(key for record in records for key in record)
            columns |= _flattened(
                {f"{name}.{key}": objects([record.get(key) for record in records]) for key in keys}
            )
        elif kinds == {bool, type(None)} and False not in cells:  # written only where it holds
            columns[name] = np.array(cells, bool)
        elif list not in kinds:
            columns[name] = column
    return columns


def _folders(truth: Dataset) -> Array:
    """Below the one that all the images share."""
    paths = below_shared_folder(image_paths(truth.images))
    folders = [path.rpartition("/")[0] or "." for path in paths]
    if len(set(folders)) < 2:
        raise InputError(
            f"The images of {truth.source} are all in one folder. To slice them by a part of their "
            f"names, such as {truth.images.names[0]!r}, pass {spell('by')} a regular expression."
        )
    return objects(folders)


def _splits(truth: Dataset) -> dict[str, ImageSlice]:
    """An image can be in several."""
    splits = {name: rows for name, rows in truth.images.splits.items() if rows.any()}
    if not splits:
        raise InputError(f"{truth.source} has no splits. Pass {spell('by')} another key.")
    if (rest := ~np.logical_or.reduce(list(splits.values()))).any():
        splits[UNLISTED] = splits.get(UNLISTED, False) | rest
    return {name: ImageSlice(rows) for name, rows in splits.items()}


def _captured(pattern: str, names: Sequence[str]) -> Array:
    """From each name, what the pattern's groups capture, or else all that it matches."""
    try:
        search = re.compile(pattern).search
    except re.error as error:
        raise InputError(f"{spell('by')}: {pattern!r} is no regular expression: {error}.") from None
    captured: list[Any] = [
        found and ("/".join(filter(None, found.groups())) or found[0])
        for found in map(search, names)
    ]
    if not any(captured):
        raise InputError(
            f"{spell('by')}: {pattern!r} matches no image's name, such as {examples(names, 2)}."
        )
    return objects(captured)
