"""What a YOLO set's settings say of keypoints: their names, mirror images and sigmas."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from boxscore.core import limits
from boxscore.core.arrays import objects
from boxscore.core.catalog import Classes
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError
from boxscore.core.transforms.skeletons import SIGMAS

POSE_KEYS = ("kpt_shape", "kpt_names", "flip_idx", SIGMAS)

_SIDE = re.compile(r"left|right")


def pose_settings(dataset: Dataset, count: int) -> dict[str, object]:
    """For rows of `count` keypoints."""
    mirrors = dataset.attributes.get("flip_idx")
    places = sorted(map(str, range(count)))
    is_order = isinstance(mirrors, list) and sorted(map(str, mirrors)) == places
    settings = {
        "kpt_shape": [count, 3],
        "flip_idx": mirrors if is_order else _mirrors_by_name(dataset.classes, count),
        "kpt_names": _keypoint_names(dataset.classes),
        SIGMAS: dataset.attributes.get(SIGMAS),
    }
    return {key: value for key, value in settings.items() if value}


def with_pose_settings(dataset: Dataset, settings: Mapping[str, object]) -> Dataset:
    """The sigmas are carried along, and so is a `flip_idx` that the names do not imply."""
    dataset = _with_keypoint_names(dataset, settings.get("kpt_names"))
    carried = {key: _numbers(settings[key]) for key in ("flip_idx", SIGMAS) if settings.get(key)}
    if unfit := [key for key, numbers in carried.items() if not numbers]:
        raise InputError(f"{dataset.source}: {unfit[0]} must be a list of numbers. Mend it.")
    mirrors = carried.get("flip_idx")
    if mirrors and mirrors == _mirrors_by_name(dataset.classes, len(mirrors)):
        del carried["flip_idx"]
    return replace(dataset, attributes={**dataset.attributes, **carried})


def _numbers(listed: object) -> list[float]:
    """From a list of numbers, or of lists of one. Empty if it holds anything else."""
    cells: list[Any] = listed if isinstance(listed, list) else [listed]
    cells = [cell[0] if isinstance(cell, list) and len(cell) == 1 else cell for cell in cells]
    try:
        numbers = list(map(float, cells))
    except (TypeError, ValueError, OverflowError):
        return []
    return [int(number) if number.is_integer() else number for number in numbers]


def _with_keypoint_names(dataset: Dataset, kpt_names: object) -> Dataset:
    """The settings give a list of names for each class, by its number or its name."""
    if not kpt_names:
        return dataset
    classes, keypoints = dataset.classes, dataset.boxes.keypoints
    given = {str(key): v for key, v in kpt_names.items()} if isinstance(kpt_names, dict) else {}
    most = keypoints.rows.shape[1] if keypoints else limits.MAGNITUDE
    lists = {
        key: names
        for key, names in given.items()
        if isinstance(names, list) and len(names) <= most and set(map(type, names)) == {str}
    }
    keys = zip(classes.ids_or_blanks(), classes.names, strict=True)
    column = [lists.get(str(id_)) or lists.get(name) for id_, name in keys]
    if not any(column) or len(lists) < len(given):
        return dataset.noting(f"{dataset.source}: made no use of 'kpt_names', which do not fit.")
    attributes = {**classes.attributes, "keypoints": objects(column)}
    return replace(dataset, classes=replace(classes, attributes=attributes))


def _mirrors_by_name(classes: Classes, count: int) -> list[int] | None:
    """If all classes with named keypoints agree on them."""
    mirrors = [_mirrored_places(names, count) for names in _keypoint_names(classes).values()]
    return mirrors[0] if mirrors and mirrors.count(mirrors[0]) == len(mirrors) else None


def _keypoint_names(classes: Classes) -> dict[int, list[str]]:
    """By YOLO's class index."""
    column = classes.take(classes.real_rows).attributes.get("keypoints", ())
    lists = ((index, names) for index, names in enumerate(column) if isinstance(names, list))
    return {index: list(map(str, names)) for index, names in lists if names}


def _mirrored_places(names: list[str], count: int) -> list[int] | None:
    """Which keypoint each becomes in a mirror, if the names say so by left and right."""
    names = [name.lower() for name in names]
    twins = [_SIDE.sub(lambda side: "left" if side[0] == "right" else "right", n) for n in names]
    if twins == names or set(twins) != set(names) or len(set(names)) != count:
        return None
    return list(map(names.index, twins))
