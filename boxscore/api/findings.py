"""The faults that `check` looks for in a data set."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from boxscore.converters.resolve.sizes import conflicting_sizes, picture_sizes
from boxscore.core.dataset import Dataset
from boxscore.core.faults import Faults, described
from boxscore.core.names.classes import loosely
from boxscore.core.names.splits import usual_name
from boxscore.core.runtime.scratch import as_named
from boxscore.core.runtime.workers import map_each

_EXAMPLES = 5


@dataclass(frozen=True)
class Finding:
    level: Literal["error", "warning"]
    kind: str
    count: int
    examples: list[str]


def _finding(
    level: Literal["error", "warning"], kind: str, cases: Iterable[str]
) -> Iterator[Finding]:
    if listed := list(cases):
        yield Finding(level, kind, len(listed), list(map(as_named, listed[:_EXAMPLES])))


def object_findings(dataset: Dataset) -> Iterator[Finding]:
    """Faults are errors in truth. Detectors make such objects all the time."""
    faults = Faults(dataset)
    for kind, is_at, is_error in (*faults.at_a_glance(), *faults.of_outlines()):
        if len(rows := np.flatnonzero(is_at)):
            cases = [described(dataset, row) for row in rows[:_EXAMPLES]]
            is_error &= not dataset.boxes.scored
            yield Finding("error" if is_error else "warning", kind, len(rows), cases)


def class_findings(dataset: Dataset) -> Iterator[Finding]:
    names = dataset.classes.names if dataset.classes.named else []
    yield from _finding("warning", "near-duplicate class names", _similar_names(names))
    counts = np.bincount(dataset.boxes.label, minlength=len(dataset.classes))
    unused = (dataset.classes.names[row] for row in np.flatnonzero(counts == 0))
    yield from _finding("warning", "classes with no boxes", unused)


def _similar_names(names: list[str]) -> list[str]:
    """Names that are the same but for case, spacing, a plural, or one slip in a long word."""
    groups: dict[str, list[int]] = {}
    for row, name in enumerate(names):
        plain = loosely(name)
        slips = {plain[:n] + plain[n + 1 :] for n in range(len(plain)) if not plain[n].isdigit()}
        for key in {plain, plain.removesuffix("s"), *(slips if 6 <= len(plain) <= 40 else ())}:
            groups.setdefault(key, []).append(row)
    pairs = {pair for rows in groups.values() if len(rows) < 6 for pair in combinations(rows, 2)}
    return [f"{names[first]!r} and {names[second]!r}" for first, second in sorted(pairs)]


def picture_findings(dataset: Dataset, *, decode: bool) -> Iterator[Finding]:
    images = dataset.images
    yield from _finding("error", "labels without an image", dataset.provenance.orphans)
    if not images.pictures:
        return
    pictured = list(zip(images.names, images.pictures, strict=True))
    yield from _finding("error", "missing images", (name for name, path in pictured if not path))
    if not decode:
        return
    actual = picture_sizes(images)
    is_whole = ~np.isnan(actual[:, 0]) & map_each(_decodes, images.pictures, "pictures")
    unreadable = (
        path for path, whole in zip(images.pictures, is_whole, strict=True) if path and not whole
    )
    yield from _finding("error", "unreadable images", unreadable)
    conflicts = (
        "{}: recorded {:g}x{:g}, picture {:g}x{:g}".format(
            images.names[n], *images.sizes[n], *actual[n]
        )
        for n in np.flatnonzero(conflicting_sizes(images, actual))
    )
    yield from _finding("error", "recorded sizes that are not the picture's", conflicts)


def _decodes(path: str | None) -> bool:
    from boxscore.render.drawing import thumbnail

    return path is not None and thumbnail(path, 64) is not None


def split_findings(splits: Mapping[str, Dataset]) -> Iterator[Finding]:
    """An image is shared if its file is the same, or without pictures, its name and boxes."""
    apart = {name: data for name, data in splits.items() if usual_name(name) != "trainval"}
    if len(apart) < 2:
        return
    owners: dict[object, tuple[str, str, bytes]] = {}
    shared: list[str] = []
    lookalike: list[str] = []
    for split, dataset in apart.items():
        pictures = dataset.images.pictures or [None] * len(dataset.images)
        digests = map_each(_digest, pictures, "pictures")
        for name, digest, boxes in zip(
            dataset.images.names, digests, _boxes_by_image(dataset), strict=True
        ):
            first, other, its_boxes = owners.setdefault(
                digest or (name, boxes), (split, name, boxes)
            )
            if first != split:
                is_same = other == name or (boxes and boxes == its_boxes)
                (shared if is_same else lookalike).append(
                    f"{other} in {first} and {name} in {split}"
                )
    yield from _finding("error", "images shared between splits", shared)
    yield from _finding("warning", "pictures in two splits under other names and labels", lookalike)


def _digest(path: str | None) -> bytes | None:
    if not (path and os.access(path, os.R_OK)):
        return None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha1").digest()


def _boxes_by_image(dataset: Dataset) -> list[bytes]:
    boxes = dataset.boxes.take(np.argsort(dataset.boxes.image, kind="stable"))
    cuts = np.searchsorted(boxes.image, np.arange(1, len(dataset.images)))
    return [part.tobytes() for part in np.split(boxes.xywh, cuts)]
