"""Open Images' image-level labels, and its hierarchy of classes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boxscore.core.arrays import counting_up, objects, repeated_rows
from boxscore.core.catalog import Images
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, examples
from boxscore.core.names.images import AMBIGUOUS, MISSING, match_names
from boxscore.core.spelling import spell

VERIFIED = "verified_classes"  # an image attribute: those known to be present or absent
_FEW_IMAGES = 5  # that these have no labels may be chance

Ancestors = Mapping[str, Sequence[str]]  # for each class, all those above it


class ImageLabel(NamedTuple):
    image: str
    name: str
    is_present: bool


def expand_labels(labels: Iterable[ImageLabel], ancestors: Ancestors) -> list[ImageLabel]:
    """Where there is a dog there is an animal, and where there is no animal there is no dog."""
    descendants = defaultdict(list)
    for name, above in ancestors.items():
        for ancestor in above:
            descendants[ancestor].append(name)
    return [
        ImageLabel(image, other, is_present)
        for image, name, is_present in labels
        for other in (name, *(ancestors if is_present else descendants).get(name, ()))
    ]


def expand_objects(dataset: Dataset, ancestors: Ancestors) -> Dataset:
    """Copy each object to every class above its own, unless all those copies are there."""
    names = dataset.classes.names
    if unknown := [name for name in names if name not in ancestors]:
        raise InputError(
            f"The hierarchy lacks classes of {dataset.source}: {examples(unknown)}. It has "
            f"{examples(ancestors)}. Give the right one with {spell('hierarchy')}."
        )
    wider = _with_classes(dataset, (ancestor for name in names for ancestor in ancestors[name]))
    place = {name: row for row, name in enumerate(wider.classes.names)}
    above = np.array([place[other] for name in names for other in ancestors[name]], np.int64)
    counts, boxes = np.array([len(ancestors[name]) for name in names], np.int64), dataset.boxes
    starts, copies = (np.cumsum(counts) - counts)[boxes.label], counts[boxes.label]
    origins = np.append(np.arange(len(boxes)), np.repeat(np.arange(len(boxes)), copies))
    label = np.append(boxes.label, above[counting_up(copies, starts)])
    expanded = replace(boxes.take(origins), label=label)
    is_repeat = repeated_rows(*expanded.xywh.T, expanded.label, expanded.image)[len(boxes) :]
    if len(is_repeat) and is_repeat.all():
        return dataset.noting(f"{dataset.source} was already expanded by the hierarchy.")
    # Copies stand where their originals do, since the first truth wins a tie.
    return replace(wider, boxes=expanded.take(np.argsort(origins, kind="stable"))).ordered()


def with_image_labels(truth: Dataset, labels: Sequence[ImageLabel], source: str) -> Dataset:
    """Record what was verified in each image. Images and classes that have no box join."""
    verified: dict[str, list[str]] = defaultdict(list)
    for image, name, _ in labels:
        verified[image].append(name)
    rows = match_names(list(verified), truth.images.names)
    is_unrelated = max(rows, default=MISSING) < 0 and len(truth.images) > _FEW_IMAGES
    if AMBIGUOUS in rows or is_unrelated:
        raise InputError(
            f"The images of {source} ({examples(verified, 2)}) do not each name one of "
            f"{truth.source} ({examples(truth.images.names, 2)}). Give the labels of that split."
        )
    column = objects([[] for _ in truth.images.names])
    boxless = {}
    for (image, names), row in zip(verified.items(), rows, strict=True):
        if row == MISSING:
            boxless[image] = names
        else:
            column[row] = column[row] + names
    images = replace(truth.images, attributes={**truth.images.attributes, VERIFIED: column})
    if boxless:
        more = Images.unsized(
            [*boxless], are_ids=images.ids is not None
        )  # so the others keep theirs
        more = replace(more, attributes={VERIFIED: objects(list(boxless.values()))})
        images = Images.concatenate([images, more])
    return _with_classes(replace(truth, images=images), (label.name for label in labels)).ordered()


def _with_classes(dataset: Dataset, names: Iterable[str]) -> Dataset:
    """Those that are new come last, so that every object keeps its label."""
    classes = dataset.classes
    if not (new := sorted(set(names).difference(classes.names))):
        return dataset
    ids = classes.ids
    if ids is not None:  # an id that is a name catches no detection's stray number
        first = int(ids[-1]) + 1 if ids and classes.numbering == "index" else None
        ids = [*ids, *(new if first is None else range(first, first + len(new)))]
    wider = replace(classes, names=[*classes.names, *new], ids=ids)
    return replace(dataset, classes=classes.moved_to(wider, np.arange(len(classes))))
