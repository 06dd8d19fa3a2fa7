"""In a federated data set, each image was searched for some of the classes only."""

from collections.abc import Mapping
from itertools import chain, repeat

import numpy as np

from boxscore.core.arrays import Bools, Ints
from boxscore.core.catalog import Id
from boxscore.core.errors import InputError
from boxscore.evaluator.scene import Scene

_MOST_CELLS = 1 << 27  # of a table of images by classes; beyond that, pairs are sorted
_DETECTIONS_AT_ONCE = 1 << 15  # so that their keys stay in cache


def was_searched(scene: Scene, image: Ints, label: Ints) -> Bools:
    """(detections,): whether its image has a truth of its class, or they are a verified pair."""
    truth = scene.truth.boxes
    return is_among(scene, np.append(truth.image, image), np.append(truth.label, label))


def listed(scene: Scene, attribute: str, class_rows: Mapping[Id, int]) -> tuple[Ints, Ints]:
    """The images and classes, (P,) each, where the image lists the class under an attribute."""
    column = scene.truth.images.attributes[attribute].tolist()
    lists = [keys if isinstance(keys, list) else [] for keys in column]
    image = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), np.int64))
    try:
        label = np.fromiter(map(class_rows.get, chain.from_iterable(lists), repeat(-1)), np.int64)
    except TypeError:
        raise InputError(f"{scene.truth.source}: {attribute} must be a flat list.") from None
    return image[label >= 0], label[label >= 0]


def is_among(scene: Scene, image: Ints, label: Ints) -> Bools:
    """(detections,): whether its image and class are one of these pairs."""
    boxes, classes = scene.detected, len(scene.truth.classes)
    if (cells := len(scene.truth.images) * classes) > _MOST_CELLS:
        return np.isin(boxes.image * classes + boxes.label, image * classes + label)
    table, found = np.zeros(cells, bool), np.empty(len(boxes), bool)
    table[image * classes + label] = True
    for start in range(0, len(boxes), _DETECTIONS_AT_ONCE):
        some = slice(start, start + _DETECTIONS_AT_ONCE)
        found[some] = table.take(boxes.image[some] * classes + boxes.label[some])
    return found
