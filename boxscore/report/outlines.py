"""The shapes that were scored, as SVG paths in the image's pixels."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from boxscore.core.arrays import Floats, run_starts
from boxscore.core.dataset import Dataset
from boxscore.core.objects import Boxes
from boxscore.core.runtime.workers import map_each
from boxscore.core.shapes.outlines import traced
from boxscore.render.overlay import limbs

_GRID = 120  # cells across a ring


class Outline(NamedTuple):
    lines: str
    joints: str = ""


def outlines_of(boxes: Boxes, truth: Dataset, iou_type: str) -> list[Outline]:
    """One for each of the `boxes`, which lie on the truth's images. Each lacking shape is a box."""
    scale = truth.images.sizes[boxes.image] if truth.relative else np.ones((len(boxes), 2))
    corners = boxes.corners() * scale[:, None]
    skeletons = truth.classes.attributes.get("skeleton", [None] * len(truth.classes))

    def outline(row: int) -> Outline:
        one, rings = boxes.take(slice(row, row + 1)), [corners[row]]
        if iou_type == "keypoints" and one.keypoints is not None:
            if pose := _pose(
                one.keypoints.rows[0], scale[row], skeletons[one.label[0]], one.scored
            ):
                return pose
        elif one.masks is not None and (rle := one.masks.rles()[0]):
            rings = traced(rle) or rings
        elif one.polygons is not None and one.polygons.present[0]:
            rings = [part * scale[row] for part in next(one.polygons.rings().by_object())]
        return _closed(rings)

    if iou_type == "rotated":
        return [_closed([ring]) for ring in corners]
    return map_each(outline, range(len(boxes)), "outlines")


def _pose(keypoints: Floats, scale: Floats, skeleton: Any, is_detected: bool) -> Outline | None:
    """A detection's flags play no part in its score, so all its points but 0, 0 are drawn."""
    points = np.nan_to_num(keypoints[:, :2]) * scale
    shown = np.flatnonzero(points.any(axis=1) if is_detected else keypoints[:, 2] > 0).tolist()
    lines = "".join(_line(points[ends]) for ends in limbs(skeleton) if set(ends) <= set(shown))
    return Outline(lines, "".join(f"{_line(points[[row]])}h0" for row in shown)) if shown else None


def _closed(rings: Iterable[Floats]) -> Outline:
    return Outline("".join(f"{_line(_thinned(ring))}Z" for ring in rings if len(ring)))


def _thinned(ring: Floats) -> Floats:
    """A long ring keeps one point in each cell of a grid that it passes, and so its corners."""
    if len(ring) <= _GRID:
        return ring
    cells = ring * _GRID // (np.ptp(ring, axis=0).max() or 1)
    return ring[run_starts(cells[:, 0]) | run_starts(cells[:, 1])]


def _line(points: Floats) -> str:
    return "M" + " ".join(f"{value:g}" for value in points.round(1).ravel().tolist())
