"""The shapes on one image of a CVAT file, and their groups."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from boxscore.converters.formats.cvat.skeletons import declared_skeleton, skeleton_shape
from boxscore.converters.formats.labelled_attributes import Values, typed
from boxscore.converters.formats.labelled_groups import Grouping, assemble
from boxscore.converters.formats.labelled_shapes import (
    Joint,
    LabelledImage,
    Pose,
    Shape,
    Skeleton,
    degrees_of,
    ellipse,
    flat_points,
    keypoint,
    label_of,
)
from boxscore.converters.options import ReadOptions
from boxscore.converters.resolve.unread import is_blank, unused_keys
from boxscore.core.shapes.boxes import outline, rotated

if TYPE_CHECKING:
    from lxml.etree import _Element as Element


ATTRIBUTES_TAG = "attributes"  # a tag that only carries an image's attributes
_SHAPE_ATTRIBUTES = frozenset(
    [
        *("label", "source", "z_order", "frame", "keyframe", "outside", "occluded", "group_id"),
        *("xtl", "ytl", "xbr", "ybr", "rotation", "points", "cx", "cy", "rx", "ry"),
        *("left", "top", "width", "height", "rle", "subset"),
    ]
)
_NO_VALUE = "__undefined__"


def unused_attributes(given: dict[Any, Any], known: frozenset[str]) -> set[str]:
    return {key for key in given.keys() - known if not is_blank(given[key])}


class ShapeReader:
    """Reads one file's shapes, and keeps the names of what it had no use for."""

    def __init__(self, options: ReadOptions) -> None:
        self.unused: set[str] = set()
        self._options = options
        self._skeletons: dict[str, Skeleton | None] = {}

    def add(self, image: LabelledImage, element: Element, track: Element | None = None) -> None:
        tag = element.tag
        given: dict[Any, Any] = dict(element.items())
        owner: Any = given if track is None else track.attrib  # which has the label and the group
        if not _SHAPE_ATTRIBUTES.issuperset(given) and tag != "cuboid":
            self.unused |= unused_attributes(given, _SHAPE_ATTRIBUTES)
        if tag == "tag":
            image.attributes |= _tag_values(label_of(owner["label"]), element)
            return
        shape = self._shape(element, given, owner["label"])
        if isinstance(shape, str):
            # A skeleton's track ends where every point is outside.
            image.skipped += [shape] * (track is None or tag != "skeleton")
            return
        if (group := owner.get("group_id")) and group != "0":
            shape.group = group
        if len(element) or track is not None or given.get("occluded") == "1":
            attributes: Values = {"occluded": True} if given.get("occluded") == "1" else {}
            if track is not None and "id" in owner:
                attributes["track_id"] = typed(owner["id"])
            attributes |= _custom_attributes(element)
            if shape.kind == "points":
                self.unused |= unused_keys([attributes], ["occluded", "track_id"])
            else:
                shape.score = _take_score(attributes)
                shape.describe(attributes)
        image.shapes.append(shape)

    def _shape(self, element: Element, given: dict[str, str], label: str) -> Shape | str:
        """The shape, or the words for what it is if it makes no object."""
        tag = element.tag
        if tag == "box":
            return _box(label_of(label), given)
        if tag == "skeleton":
            return self._skeleton(element, label_of(label)) or "skeleton without points"
        if tag not in ("polygon", "points", "ellipse", "mask"):
            return str(tag)
        return _outline_or_points(str(tag), label_of(label), given)

    def _skeleton(self, element: Element, label: str) -> Shape | None:
        if label not in self._skeletons:
            self._skeletons[label] = declared_skeleton(element.getroottree().getroot(), label)
        scores = {}
        for point in element.iterfind("points"):
            attributes = _custom_attributes(point)
            scores[point.get("label")] = _take_score(attributes)
            self.unused |= unused_attributes(dict(point.items()), _SHAPE_ATTRIBUTES)
            self.unused |= unused_keys([attributes], ())
        return skeleton_shape(element, label, self._skeletons[label], scores)

    def assemble(self, image: LabelledImage) -> None:
        if assemble(image, Grouping(), self._options):
            self.unused.add("group_id")


def _custom_attributes(element: Element) -> Values:
    texts = ((item.get("name"), item.text) for item in element[:] if item.tag == "attribute")
    return {
        name: typed(text.strip()) for name, text in texts if name and text and text != _NO_VALUE
    }


def _take_score(attributes: Values) -> float | None:
    """A word, such as `high`, is an attribute like any other."""
    for name in ("score", "confidence"):
        if name in attributes and not isinstance(attributes[name], bool):
            with suppress(ValueError):
                score = float(attributes[name])
                del attributes[name]
                return score
    return None


def _tag_values(label: str, element: Element) -> Values:
    values = _custom_attributes(element)
    return values if label == ATTRIBUTES_TAG else {label: True} | values


def _box(label: str, given: dict[str, str]) -> Shape:
    corners = [float(given["xtl"]), float(given["ytl"]), float(given["xbr"]), float(given["ybr"])]
    if "rotation" not in given or not (angle := degrees_of(given["rotation"])):
        return Shape(label, corners)
    xmin, ymin, xmax, ymax = flat_points([corners[:2], corners[2:]])
    centre = (xmin + xmax) / 2, (ymin + ymax) / 2
    return Shape(label, rotated(outline(*corners), angle, centre), "rotated")


def _outline_or_points(tag: str, label: str, given: dict[str, str]) -> Shape | str:
    if tag == "ellipse":
        cx, cy, rx, ry = (float(given[key]) for key in ("cx", "cy", "rx", "ry"))
        return Shape(label, ellipse(cx, cy, rx, ry, degrees_of(given.get("rotation"))), "polygon")
    if tag == "mask":
        from boxscore.converters.formats.labelled_masks import from_row_runs, mask_shape

        left, top, width, height = (
            int(float(given[k])) for k in ("left", "top", "width", "height")
        )
        counts = list(map(int, given["rle"].split(",")))
        return mask_shape(label, from_row_runs(counts, width, height), left, top) or "empty mask"
    points = flat_points(pair.split(",") for pair in given["points"].split(";"))
    if tag == "polygon":
        return Shape(label, points, "polygon")
    is_hidden = given.get("occluded") == "1"
    if len(points) == 2:
        return keypoint(label, points, is_hidden)
    skeleton = Skeleton.counted(len(points) // 2)
    places = zip(skeleton.names, points[0::2], points[1::2], strict=True)
    joints = {name: Joint(x, y, 1 if is_hidden else 2) for name, x, y in places}
    return Shape(label, points, "points", pose=Pose(joints, skeleton))
