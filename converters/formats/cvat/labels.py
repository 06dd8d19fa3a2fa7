"""The labels that a CVAT task needs: classes with their attributes, skeletons, and tags."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from boxscore.converters.formats.labelled_attributes import Values
from boxscore.converters.formats.labelled_shapes import Pose, Skeleton
from boxscore.converters.io.xml import escaped
from boxscore.core.arrays import Floats


class Labels:
    """Gathered while the shapes are written, since CVAT drops an attribute that no label has."""

    def __init__(self, classes: list[str]) -> None:
        self._types = dict.fromkeys(classes, "any")
        self._attributes: dict[str, dict[str, bool]] = {}  # by label: whether each is a checkbox
        self._skeleton_names: dict[tuple[str, Skeleton], str] = {}
        self._fullest_poses: dict[str, Pose] = {}
        self._scored_skeletons: set[str] = set()

    def use(self, label: str, attributes: Values) -> None:
        """A label that is no class is a tag."""
        self._types.setdefault(label, "tag")
        known = self._attributes.setdefault(label, {})
        for name, value in attributes.items():
            known[name] = known.get(name, True) and isinstance(value, bool)

    def skeleton_of(self, label: str, skeleton: Skeleton, pose: Pose) -> str:
        """A label for a class's keypoints. It cannot be the class's, which is that of boxes."""
        if (label, skeleton) not in self._skeleton_names:
            name = f"{label} skeleton"
            while name in self._types:
                name += "_"
            self._types[name], self._skeleton_names[label, skeleton] = "skeleton", name
        name = self._skeleton_names[label, skeleton]
        if len(pose.joints) >= len(self._fullest_poses.get(name, pose).joints):
            self._fullest_poses[name] = pose
        if any(joint.score is not None for joint in pose.joints.values()):
            self._scored_skeletons.add(name)
        return name

    def records(self) -> list[dict[str, Any]]:
        """As CVAT's Raw editor takes them."""
        records = {
            name: _record(name, kind, self._attributes.get(name, {}))
            for name, kind in self._types.items()
        }
        for (_, skeleton), name in self._skeleton_names.items():
            attributes = {"score": False} if name in self._scored_skeletons else {}
            records[name]["sublabels"] = [_record(n, "points", attributes) for n in skeleton.names]
            records[name]["svg"] = _svg(skeleton, self._fullest_poses[name])
        return list(records.values())

    def xml(self) -> str:
        return "".join(line for record in self.records() for line in _label_lines(record))


def _record(name: str, kind: str, attributes: dict[str, bool]) -> dict[str, Any]:
    """Numbers are text, since CVAT would fill in a number for each shape that has none."""
    specs = [
        {
            "name": attribute,
            "mutable": False,
            "input_type": "checkbox" if is_checkbox else "text",
            "default_value": "false" * is_checkbox,
            "values": ["false" * is_checkbox],
        }
        for attribute, is_checkbox in attributes.items()
    ]
    return {"name": name, "type": kind, "attributes": specs}


def _label_lines(record: dict[str, Any], parent: str = "") -> Iterator[str]:
    yield f"        <label>\n          <name>{escaped(record['name'])}</name>\n"
    yield f"          <type>{record['type']}</type>\n          <attributes>\n"
    for spec in record["attributes"]:
        yield (
            f"            <attribute><name>{escaped(spec['name'])}</name><mutable>False</mutable>"
            f"<input_type>{spec['input_type']}</input_type>"
            f"<default_value>{spec['default_value']}</default_value>"
            f"<values>{spec['default_value']}</values></attribute>\n"
        )
    yield "          </attributes>\n"
    for tag, text in (("svg", record.get("svg")), ("parent", parent)):
        yield f"          <{tag}>{escaped(text)}</{tag}>\n" if text else ""
    yield "        </label>\n"
    for sublabel in record.get("sublabels", ()):
        yield from _label_lines(sublabel, record["name"])


def _svg(skeleton: Skeleton, example: Pose) -> str:
    """The figure that CVAT puts down for a new skeleton, on a square of 100."""
    places = _layout(skeleton, example).round(1).tolist()
    lines = [
        '<line x1="{}" y1="{}" x2="{}" y2="{}" '.format(*places[start - 1], *places[end - 1])
        + f'data-type="edge" data-node-from="{start}" data-node-to="{end}"></line>'
        for start, end in skeleton.edges
        if 1 <= min(start, end) <= max(start, end) <= len(places)
    ]
    circles = [
        f'<circle r="0.75" cx="{x}" cy="{y}" data-type="element node" data-element-id="{number}" '
        f'data-node-id="{number}" data-label-name="{escaped(name)}"></circle>'
        for number, (name, (x, y)) in enumerate(zip(skeleton.names, places, strict=True), 1)
    ]
    return "".join(lines + circles)


def _layout(skeleton: Skeleton, example: Pose) -> Floats:
    """(K, 2) from 10 to 90: the example's points, with any that it lacks in the middle."""
    points = np.array([example.joints.get(name, (np.nan,) * 2)[:2] for name in skeleton.names])
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    centred = (points - (low + high) / 2) / max(*(high - low), 1)
    return np.asarray(50 + 80 * np.nan_to_num(centred))
