"""Line up the keypoints of two label sets, which may list them in different orders."""

from dataclasses import replace

import numpy as np

from boxscore.core.arrays import Floats
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, examples
from boxscore.core.shapes.keypoints import Keypoints
from boxscore.core.spelling import spell


def with_joints_lined_up(a: Dataset, b: Dataset, *, has_one_sigma: bool) -> tuple[Dataset, Dataset]:
    """By name where the two lists of a class share names, and else by place.

    Both are on one table of classes. The result has the same (N, K, 3) layout on both sides.
    """
    orders: dict[int, list[str]] = {}
    for label in np.intersect1d(a.boxes.label, b.boxes.label).tolist():
        mine, theirs = _names(a, label), _names(b, label)
        counts = {int(Keypoints(_points(s)[s.boxes.label == label]).counts.max()) for s in (a, b)}
        what = f"The keypoints of {a.classes.names[label]!r}"
        if mine != theirs and not set(mine).isdisjoint(theirs):
            if not has_one_sigma:
                raise InputError(
                    f"{what} are {examples(mine, 20)} in {a.source}, but {examples(theirs, 20)} in "
                    f"{b.source}. With one sigma for all, such as {spell('sigmas', 0.05)}, they "
                    "are paired by name."
                )
            orders[label] = sorted({*mine, *theirs})
        elif len(counts - {0}) > 1:
            raise InputError(
                f"{what} number {min(counts)} on one side and {max(counts)} on the other, and no "
                "names pair them. Give both sides the same points, or compare boxes."
            )
    width = max(_points(a).shape[1], _points(b).shape[1], *map(len, orders.values()))
    return _reordered(a, orders, width), _reordered(b, orders, width)


def _names(side: Dataset, label: int) -> list[str]:
    lists = side.classes.attributes.get("keypoints")
    names = None if lists is None else lists[label]
    return list(map(str, names)) if isinstance(names, list) else []


def _points(side: Dataset) -> Floats:
    return (side.boxes.keypoints or Keypoints.blank(len(side.boxes))).rows


def _reordered(side: Dataset, orders: dict[int, list[str]], width: int) -> Dataset:
    old = _points(side)
    new = np.pad(old, ((0, 0), (0, width - old.shape[1]), (0, 0)))
    for label, order in orders.items():
        rows = np.flatnonzero(side.boxes.label == label)
        places = [order.index(name) for name in _names(side, label)][: old.shape[1]]
        new[rows] = 0
        new[rows[:, None], places] = old[rows, : len(places)]
    return replace(side, boxes=replace(side.boxes, keypoints=Keypoints(new)))
