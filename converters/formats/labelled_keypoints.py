"""Named points, as labelling tools save them, as each object's row of keypoints."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from boxscore.converters.formats.labelled_shapes import Joint, Pose, Skeleton
from boxscore.core import limits
from boxscore.core.arrays import Ints, objects
from boxscore.core.catalog import Classes
from boxscore.core.errors import InputError, examples
from boxscore.core.shapes.keypoints import Keypoints

_UNLABELLED = Joint(0, 0, 0)
_PAIRED_JOINTS = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_COCO_ORDER = ("nose", *(f"{s}_{joint}" for joint in _PAIRED_JOINTS for s in ("left", "right")))


def keypoint_columns(
    poses: dict[int, Pose], label: Ints, classes: Classes, source: str, *, scored: bool
) -> tuple[Keypoints | None, Classes, list[str]]:
    """From poses by row and each object's class (N,): the column, classes with names, and notes."""
    by_class: dict[int, list[Pose]] = {}
    for row, pose in poses.items():
        by_class.setdefault(int(label[row]), []).append(pose)
    skeletons, notes = {}, []
    for place, own in by_class.items():
        name = classes.names[place]
        given = {pose.skeleton for pose in own if pose.skeleton}
        if len(given) > 1 and all(skeleton.origin == "counted" for skeleton in given):
            notes.append(
                f"Left out the points of {name!r} in {source}: they have no names, and their "
                "number differs between objects."
            )
            continue
        skeletons[place] = _skeleton_of(own, given, f"{source}: the class {name!r}")
        if skeletons[place] not in given and len(names := skeletons[place].names) > 1:
            order = examples(names, 20)
            notes.append(
                f"{source} gives the keypoints of {name!r} no order. They stand as {order}."
            )
    if not skeletons:
        return None, classes, notes

    table = np.full((len(label), max(len(s.names) for s in skeletons.values()), 3), np.nan)
    for place, skeleton in skeletons.items():
        table[label == place, : len(skeleton.names)] = 0  # unlabelled, as COCO has it
    for row, pose in poses.items():
        if label[row] in skeletons:
            joints = [pose.joints.get(name, _UNLABELLED) for name in skeletons[label[row]].names]
            table[row, : len(joints)] = [
                (x, y, score if scored and score is not None else flag)
                for x, y, flag, score in joints
            ]
    if (np.abs(table) > limits.MAGNITUDE).any():
        raise InputError(f"{source} has a keypoint beyond {limits.MAGNITUDE:g}. Mend it.")

    each = [skeletons.get(place) for place in range(len(classes))]
    attributes = {
        "keypoints": objects([s and list(s.names) for s in each]),
        "skeleton": objects([s and list(map(list, s.edges)) for s in each]),
    }
    return Keypoints(table), replace(classes, attributes=attributes), notes


def _skeleton_of(poses: Sequence[Pose], given: Collection[Skeleton], what: str) -> Skeleton:
    """The one that a class's poses give, with any further names that they use."""
    if len(given) > 1:
        raise InputError(f"{what} has skeletons of several kinds. Give each its own class.")
    skeleton = next(iter(given), Skeleton((), (), "recorded"))
    unknown = _in_order({name for pose in poses for name in pose.joints} - set(skeleton.names))
    if unknown and skeleton.origin != "recorded":
        raise InputError(f"{what} has keypoints that its skeleton lacks: {examples(unknown)}.")
    skeleton = skeleton._replace(names=skeleton.names + unknown)
    if len(skeleton.names) > limits.KEYPOINTS:
        raise InputError(f"{what} has more than the limit of {limits.KEYPOINTS:,} keypoint names.")
    return skeleton


def _in_order(names: Collection[str]) -> tuple[str, ...]:
    """An order that the names alone decide, so that it is the same in every split."""
    spelled = {name: re.sub(r"[ -]", "_", name.lower()) for name in sorted(names)}
    if set(spelled.values()) <= set(_COCO_ORDER):
        return tuple(sorted(spelled, key=lambda name: _COCO_ORDER.index(spelled[name])))
    return tuple(sorted(spelled, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(9), name)))
