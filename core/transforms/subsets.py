"""Rename and drop classes, and find classes and images by what users call them."""

import fnmatch
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from boxscore.core.arrays import Columns, factorize
from boxscore.core.catalog import Images
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, examples, quote
from boxscore.core.names.files import below_shared_folder, clean_path
from boxscore.core.names.images import MISSING, match_names
from boxscore.core.transforms.merging import with_classes
from boxscore.core.transforms.skeletons import names_points, points_differ


def rename_classes(dataset: Dataset, renames: Mapping[str, str]) -> Dataset:
    """Give classes other names. Classes given one name become one class.

    Args:
        dataset: It is not changed.
        renames: The new name for each old one. Names that the data set lacks are passed over.

    Example:
        >>> rename_classes(dataset, {"car": "vehicle", "bus": "vehicle"})
    """
    classes = dataset.classes
    new_names = [renames.get(name, name) for name in classes.names]
    if new_names == classes.names:
        return dataset
    distinct, label = factorize(new_names)
    _, first_rows = np.unique(label, return_index=True)
    renamed = replace(classes.take(first_rows.tolist()), names=distinct, named=True, implied=False)
    renamed = replace(renamed, attributes={**renamed.attributes, **_skeletons(dataset, new_names)})
    return with_classes(dataset, renamed, new_names).ordered()


def _skeletons(dataset: Dataset, new_names: list[str]) -> Columns:
    """For each new class, the `keypoints` and `skeleton` on which its members must agree."""
    attributes = dataset.classes.attributes
    if "keypoints" not in attributes:
        return {}
    points = attributes["keypoints"]
    chosen: dict[str, int] = {}
    for row, name in enumerate(new_names):
        first = chosen.setdefault(name, row)
        if not names_points(points[first]):
            chosen[name] = row
        elif points_differ(points[row], points[first]):
            raise InputError(
                f"{dataset.source}: the classes that would become {name!r} have different "
                f"keypoints, {quote(points[first])} and {quote(points[row])}. Keep them apart."
            )
    rows = list(chosen.values())
    return {key: attributes[key][rows] for key in ("keypoints", "skeleton") if key in attributes}


def check_renames(renames: Mapping[str, str], datasets: Sequence[Dataset]) -> None:
    """A name that no source has is a slip of the keyboard."""
    known = dict.fromkeys(name for dataset in datasets for name in dataset.classes.names)
    if unknown := [name for name in renames if name not in known]:
        raise InputError(
            f"Cannot rename {examples(unknown)}: the classes are {examples(known, 12)}."
        )


def class_rows(dataset: Dataset, wanted: Collection[str | int]) -> list[int]:
    """Where the classes with these names, or else these ids, stand."""
    classes = dataset.classes
    known: dict[str, list[int]] = {}
    for row, name in enumerate(classes.names):
        known.setdefault(name, []).append(row)
    known = {str(id_): [row] for row, id_ in enumerate(classes.ids or [])} | known
    if unknown := [name for name in wanted if str(name) not in known]:
        raise InputError(
            f"{dataset.source} has no class {examples(unknown)}. "
            f"Its classes are {examples(classes.names, 12)}."
        )
    return sorted({row for name in wanted for row in known[str(name)]})


def image_rows(dataset: Dataset, wanted: Collection[str | int]) -> list[int]:
    """Where the images stand that these names, ids or patterns such as `night/*` mean."""
    marked = [key for key in wanted if isinstance(key, str) and is_pattern(key)]
    places = match_names(marked, dataset.images.names)  # a name may have brackets of its own
    patterns = {key for key, place in zip(marked, places, strict=True) if place < 0}
    rows = {row for pattern in sorted(patterns) for row in _matching_rows(dataset, pattern)}
    listed = [key for key in wanted if key not in patterns]
    return sorted(rows.union(_listed_rows(dataset, listed) if listed or not rows else ()))


def match_ids(keys: Sequence[str], images: Images) -> list[int]:
    """For each key, the row of the image that has it as its id, or `MISSING`."""
    by_id = {str(id_): row for row, id_ in enumerate(images.ids or [])}
    return [by_id.get(key, MISSING) for key in keys]


def is_pattern(text: str) -> bool:
    return any(mark in text for mark in "*?[")


def image_paths(images: Images) -> list[str]:
    """The names. If none has a folder, the pictures' paths below the folder that they share."""
    names, pictures = list(map(clean_path, images.names)), [*filter(None, images.pictures or [])]
    if len(pictures) < len(names) or any("/" in name for name in names):
        return names
    return below_shared_folder(pictures)


def _matching_rows(dataset: Dataset, pattern: str) -> list[int]:
    """It may start at any folder, and `*` also stands for `/`."""
    fits = re.compile(f"(?:.*/)?{fnmatch.translate(clean_path(pattern))}").match
    pairs = zip(dataset.images.names, image_paths(dataset.images), strict=True)
    rows = [row for row, (name, path) in enumerate(pairs) if fits(name) or fits(path)]
    if not rows:
        raise InputError(
            f"{pattern!r} matches no image of {dataset.source}, whose names are like "
            f"{examples(dataset.images.names, 2)}."
        )
    return rows


def _listed_rows(dataset: Dataset, wanted: Collection[str | int]) -> list[int]:
    images, keys = dataset.images, [str(key) for key in wanted]
    readings = [match_names(keys, images.names), match_ids(keys, images)]
    if all(isinstance(key, int | np.integer) for key in wanted):
        readings.reverse()
    for rows in readings:
        if min(rows, default=-1) >= 0:
            return sorted(set(rows))
    unknown = [key for key, *rows in zip(keys, *readings, strict=True) if max(rows) < 0]
    raise InputError(
        f"{dataset.source} has no image {examples(unknown or keys)}. "
        f"List names such as {examples(images.names, 2)}, or ids."
    )


def drop_classes(dataset: Dataset, unwanted: Collection[str | int]) -> Dataset:
    """Leave out some classes, with their objects. Every image stays.

    Args:
        dataset: It is not changed.
        unwanted: Class names, or else ids.

    Raises:
        InputError: If the data set lacks one of them.
    """
    dropped = set(class_rows(dataset, unwanted))
    return dataset.take_classes([row for row in range(len(dataset.classes)) if row not in dropped])
