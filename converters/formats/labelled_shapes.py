"""Shapes and images as a labelling tool has them: what its reader finds and its writer gets."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from boxscore.converters.formats.labelled_attributes import Values
from boxscore.core.arrays import Ints
from boxscore.core.names.classes import tidy
from boxscore.core.shapes.boxes import rotated

# A skeleton can be an object by itself. Points are only ever some object's keypoints.
Kind = Literal["box", "own box", "polygon", "rotated", "mask", "skeleton", "points"]

# Attributes by which boxscore's writers say what the tools have no word for. The prefix keeps a
# project's own attributes from being taken for them.
OWN_BOX = "boxscore_box"  # this box is that of its group, whatever lies outside it
QUADRILATERAL = "boxscore_rotated"  # this polygon is a rotated box that is no rectangle
# An object's stated area over that of its shape. Unlike the area, it stays true if that is edited.
AREA_RATIO = "boxscore_area_ratio"

_ELLIPSE_POINTS = 72  # which stray from the curve by a thousandth of the radius


class Joint(NamedTuple):
    x: float
    y: float
    flag: int = 2  # COCO's: 0 unlabelled, 1 hidden, 2 visible
    score: float | None = None


class Skeleton(NamedTuple):
    names: tuple[str, ...]
    edges: tuple[tuple[int, int], ...] = ()  # places among the names, from 1
    # The tool holds its user to one that is declared, but not to one that boxscore recorded
    # beside the shapes. A list of points with no names is only counted.
    origin: Literal["declared", "recorded", "counted"] = "declared"

    @staticmethod
    def counted(count: int) -> Skeleton:
        return Skeleton(tuple(str(number + 1) for number in range(count)), (), "counted")


class Pose(NamedTuple):
    joints: dict[str, Joint]
    skeleton: Skeleton | None = None


@dataclass(slots=True)
class Shape:
    label: str
    points: list[float]  # x, y, x, y, ...; their extent is the box
    kind: Kind = "box"
    score: float | None = None
    attributes: Values | None = None  # flags among them
    runs: Ints | None = None  # a mask's pixels; see labelled_masks.py
    pose: Pose | None = None
    group: object = None  # what it shares with the shapes that belong with it
    parts: Sequence[Shape] = ()  # of an object that was drawn as several shapes

    def describe(self, attributes: Values) -> None:
        """Take these attributes, of which some say what the shape is."""
        if attributes.pop(OWN_BOX, None) is True and self.kind == "box":
            self.kind = "own box"
        is_marked = attributes.pop(QUADRILATERAL, None) is True
        if is_marked and self.kind == "polygon" and len(self.points) == 8:
            self.kind = "rotated"
        self.attributes = attributes

    def parts_of(self, kind: Kind) -> list[Shape]:
        return [part for part in self.parts or [self] if part.kind == kind]

    @property
    def masks(self) -> list[Ints]:
        return [part.runs for part in self.parts or [self] if part.runs is not None]

    @property
    def corners(self) -> list[float] | None:
        """Its rotated box, if it has just one."""
        turned = self.parts_of("rotated")
        return turned[0].points if len(turned) == 1 else None

    @property
    def rings(self) -> list[list[float]]:
        """Its polygon's parts. Several rotated boxes can only be kept as such."""
        turned = [] if self.corners else self.parts_of("rotated")
        return [part.points for part in self.parts_of("polygon") + turned]


@dataclass(slots=True)
class LabelledImage:
    name: str
    where: str  # for messages
    size: tuple[float, float] = (np.nan, np.nan)
    shapes: list[Shape] = field(default_factory=list)
    attributes: Values = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)  # the kinds of shape that have no box
    split: str = ""
    frame: int | None = None  # of a video, whose name `name` is until it is settled


def label_of(given: object) -> str:
    label = given if isinstance(given, str) else str(given) if isinstance(given, int) else ""
    if not label or label.isspace():
        raise ValueError("a shape has no label")
    return label


def keypoint(name: str, point: list[float], is_hidden: bool, score: Any = None) -> Shape:
    x, y = point
    joint = Joint(x, y, 1 if is_hidden else 2, None if score is None else float(score))
    return Shape(name, point, "points", pose=Pose({tidy(name): joint}))


def skeletons_in(record: Any) -> dict[str, Skeleton]:
    """By class, as `DrawnImage.skeletons` recorded them."""
    return {
        tidy(name): Skeleton(
            tuple(map(label_of, entry["keypoints"])),
            tuple((int(start), int(end)) for start, end in entry["skeleton"]),
            "recorded",
        )
        for name, entry in (record or {}).items()
    }


def flat_points(pairs: Any) -> list[float]:
    points: list[float] = []
    for x, y in pairs:
        points += float(x), float(y)
    if not points or not math.isfinite(sum(points)):
        raise ValueError("a shape has no points, or one that is NaN or infinite")
    return points


def degrees_of(rotation: Any) -> float:
    """A shape with no rotation is upright."""
    if not math.isfinite(degrees := float(rotation or 0)):
        raise ValueError(f"a shape's rotation is {degrees}")
    return degrees


def ellipse(cx: float, cy: float, rx: float, ry: float, degrees: float = 0) -> list[float]:
    """A polygon that has the ellipse's four extremes among its points, and so the same box."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    extremes = np.arctan2([-ry * sin, ry * cos], [rx * cos, rx * sin]) / math.tau
    even = np.arange(_ELLIPSE_POINTS) / _ELLIPSE_POINTS
    turns = np.concatenate([even, extremes, extremes + 0.5])
    angles = math.tau * np.unique((turns % 1).round(12) % 1)
    points = flat_points((cx + rx * math.cos(a), cy + ry * math.sin(a)) for a in angles.tolist())
    return rotated(points, degrees, (cx, cy))
