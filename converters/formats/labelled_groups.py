"""The objects that one image's shapes make: grouped parts are united, and take their points."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from boxscore.converters.formats.labelled_attributes import Values
from boxscore.converters.formats.labelled_shapes import LabelledImage, Pose, Shape, Skeleton
from boxscore.converters.options import ReadOptions
from boxscore.core.errors import InputError, examples
from boxscore.core.names.classes import tidy


class Grouping(NamedTuple):
    """What a group means in one tool."""

    unites_boxes: bool = False  # else two boxes in a group are two related objects
    shares_points: bool = False  # among all its objects, as they are one region's several labels


def assemble(
    image: LabelledImage,
    grouping: Grouping,
    options: ReadOptions,
    recorded: Mapping[str, Skeleton] | None = None,
) -> bool:
    """Make the image's shapes its objects. True if some group linked objects that stay apart.

    `recorded` are skeletons by class, for keypoints that have none of their own.
    """
    if all(shape.group is None and shape.pose is None for shape in image.shapes):
        return False
    objects, has_links = [], False
    for group in _sorted_by(lambda s: id(s) if s.group is None else (s.group,), image.shapes):
        owners = _objects([shape for shape in group if not shape.pose], grouping)
        posed = [shape for shape in group if shape.pose]
        if not owners:
            owners, posed = [shape for shape in posed if shape.kind == "skeleton"], []
            image.skipped += ["point not grouped with an object"] * (len(group) - len(owners))
        has_links |= len(owners) > 1
        for some in [[owner] for owner in owners] if grouping.shares_points else [owners]:
            objects += _with_keypoints(some, posed, image, options)
    image.shapes = objects
    for shape in image.shapes:
        if recorded and shape.pose and shape.pose.skeleton is None:
            shape.pose = Pose(shape.pose.joints, recorded.get(tidy(shape.label)))
    return has_links


def _sorted_by(key: Callable[[Shape], Hashable], shapes: Sequence[Shape]) -> list[list[Shape]]:
    """In the order of their first shapes."""
    groups: dict[Hashable, list[Shape]] = {}
    for shape in shapes:
        groups.setdefault(key(shape), []).append(shape)
    return list(groups.values())


def _objects(group: Sequence[Shape], grouping: Grouping) -> list[Shape]:
    objects = []
    for parts in _sorted_by(lambda shape: tidy(shape.label), group):
        box_count = sum(part.kind in ("box", "rotated") for part in parts)
        objects += parts if box_count > 1 and not grouping.unites_boxes else [_united(parts)]
    return objects


def _united(parts: Sequence[Shape]) -> Shape:
    """One object of the first part's class, whose box goes round the parts that are no points."""
    if len(parts) == 1:
        return parts[0]
    own_boxes = [part for part in parts if part.kind == "own box"]
    bounded = own_boxes or [part for part in parts if not part.pose]
    attributes: Values = {}
    for part in parts:  # the first value counts, unless a later part is ticked
        for name, value in (part.attributes or {}).items():
            attributes[name] = value if value is True else attributes.get(name, value)
    return replace(
        parts[0],
        points=[number for part in bounded for number in part.points],
        score=max((part.score for part in parts if part.score is not None), default=None),
        attributes=attributes,
        parts=parts,
    )


def _with_keypoints(
    owners: list[Shape], posed: Sequence[Shape], image: LabelledImage, options: ReadOptions
) -> list[Shape]:
    if not posed:
        return owners
    doubt = _doubt_about(owners, [shape.pose for shape in posed if shape.pose])
    if doubt is None:
        return [_posed(owners[0], posed)]
    if options.purpose.shapes:
        raise InputError(
            f"{image.where} has {doubt}. Group one object with one point of each name."
        )
    image.skipped += ["point in an unclear group"] * len(posed)  # no box depends on them
    return owners


def _doubt_about(owners: Sequence[Shape], poses: Sequence[Pose]) -> str | None:
    """Why one group's keypoints cannot be given to its object, if they cannot."""
    if len(owners) > 1:
        labels = examples(owner.label for owner in owners)
        return f"keypoints grouped with several objects ({labels})"
    if len({pose.skeleton for pose in poses}) > 1:
        return "an object grouped with several skeletons"
    uses = Counter(name for pose in poses for name in pose.joints)
    twice = [name for name, count in uses.items() if count > 1]
    return f"an object with several keypoints named {examples(twice)}" if twice else None


def _posed(owner: Shape, posed: Sequence[Shape]) -> Shape:
    poses = [shape.pose for shape in posed if shape.pose]
    joints = {name: joint for pose in poses for name, joint in pose.joints.items()}
    whole = _united([*(owner.parts or [owner]), *posed])
    return replace(whole, pose=Pose(joints, poses[0].skeleton))
