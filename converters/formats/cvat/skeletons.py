"""CVAT's skeletons: a label with a sublabel for each point, and a drawing of the edges."""

from __future__ import annotations

import html
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from boxscore.converters.formats.labelled_shapes import Joint, Pose, Shape, Skeleton, flat_points

if TYPE_CHECKING:
    from lxml.etree import _Element as Element


def declared_skeleton(root: Element, name: str) -> Skeleton | None:
    """What the file's header says of the skeleton label `name`."""
    labels = root.findall("meta/*/labels/label")
    points = tuple(p.findtext("name", "") for p in labels if p.findtext("parent") == name)
    if not points:
        return None
    drawing = "".join(e.findtext("svg", "") for e in labels if e.findtext("name") == name)
    nodes = {
        circle.get("data-node-id"): points.index(circle["data-label-name"]) + 1
        for circle in _tags(drawing, "circle")
        if circle.get("data-label-name") in points
    }
    ends = (
        (line.get("data-node-from"), line.get("data-node-to")) for line in _tags(drawing, "line")
    )
    return Skeleton(points, tuple((nodes[a], nodes[b]) for a, b in ends if {a, b} <= nodes.keys()))


def _tags(svg: str, tag: str) -> list[dict[str, str]]:
    """The attributes of each. The drawing is a fragment with no root, and need not be XML."""
    return [
        {key: html.unescape(value) for key, value in re.findall(r'\s([\w-]+)="([^"]*)"', inside)}
        for inside in re.findall(rf"<{tag}(\s[^<>]*)>", svg)
    ]


def gather_point_tracks(track: Element) -> None:
    """Early exports give each point a track of its own. Move its points into their skeletons."""
    inner_tracks = track.findall("track")
    skeletons = {e.get("frame"): e for e in track.iterfind("skeleton")} if inner_tracks else {}
    for inner in inner_tracks:
        for point in inner.findall("points"):
            if (skeleton := skeletons.get(point.get("frame"))) is not None:
                point.set("label", inner.attrib["label"])
                skeleton.append(point)
        track.remove(inner)


def skeleton_shape(
    element: Element,
    label: str,
    skeleton: Skeleton | None,
    scores: Mapping[str | None, float | None],
) -> Shape | None:
    """Its box goes round its labelled points. None if it has none."""
    joints: dict[str, Joint] = {}
    for point in element.iterfind("points"):
        name = str(point.attrib["label"])
        if name in joints:
            raise ValueError(f"a skeleton has two points named {name!r}")
        if point.get("outside") == "1":
            joints[name] = Joint(0, 0, 0)
        else:
            x, y = flat_points([str(point.attrib["points"]).split(",")])
            joints[name] = Joint(x, y, 1 if point.get("occluded") == "1" else 2, scores[name])
    points = [number for x, y, flag, _ in joints.values() if flag for number in (x, y)]
    return Shape(label, points, "skeleton", pose=Pose(joints, skeleton)) if points else None
