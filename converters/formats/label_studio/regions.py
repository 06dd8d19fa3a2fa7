"""The geometry of Label Studio's regions, whose numbers are percentages of the image."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from boxscore.converters.formats.labelled_shapes import (
    Shape,
    degrees_of,
    ellipse,
    keypoint,
)
from boxscore.core.shapes.boxes import outline, rotated
from boxscore.core.shapes.column import PIXEL_DECIMALS

BOX_KEYS = ("x", "y", "width", "height", "rotation")
_FRACTION_DECIMALS = 12

Size = tuple[float, float] | None  # without one, numbers come out as fractions


def _scaled(size: Size, *pairs: Any) -> list[float]:
    width, height = size or (1.0, 1.0)
    steps = 10.0 ** (PIXEL_DECIMALS if size else _FRACTION_DECIMALS)
    across, down = width * steps / 100, height * steps / 100
    points: list[float] = []
    for x, y in pairs:  # rounding to a whole number is quicker, and refuses NaN and infinity
        points += round(float(x) * across) / steps, round(float(y) * down) / steps
    if not points:
        raise ValueError("a shape has no points")
    return points


def point_of(name: str, region: dict[str, Any], size: Size, score: Any) -> Shape:
    """`hidden` is how Label Studio's own COCO import marks a point that cannot be seen."""
    point = _scaled(size, (region["x"], region["y"]))
    return keypoint(name, point, region.get("hidden") is True, score)


def shape_of(label: str, region: dict[str, Any], size: Size) -> Shape | None:
    """None for a brush that was wholly erased."""
    if "rle" in region and size:
        from boxscore.converters.formats.label_studio.brush import painted
        from boxscore.converters.formats.labelled_masks import mask_shape

        return mask_shape(label, painted(region["rle"], *map(round, size)))
    if "points" in region:
        points = _scaled(size, *region["points"])
        return Shape(label, points, "polygon" if len(points) >= 6 else "box")
    x, y, angle = float(region["x"]), float(region["y"]), degrees_of(region.get("rotation"))
    if "radiusX" in region:
        cx, cy, rx, ry = _scaled(size, (x, y), (region["radiusX"], region["radiusY"]))
        return Shape(label, ellipse(cx, cy, rx, ry, angle), "polygon")
    corners = _scaled(size, (x, y), (x + float(region["width"]), y + float(region["height"])))
    if not angle:
        return Shape(label, corners)
    # A rectangle turns about its first corner, where an ellipse turns about its centre.
    return Shape(label, rotated(outline(*corners), angle, (corners[0], corners[1])), "rotated")


def track(key_frames: list[Any], count: int) -> Iterator[tuple[int, dict[str, float]]]:
    """A box on each key frame, and after an enabled one on the way to the next, or to the end."""
    keys = sorted(key_frames, key=lambda key: key["frame"])
    for key, following in zip(keys, [*keys[1:], None], strict=True):
        first, stop = int(key["frame"]), int(following["frame"]) if following else count + 1
        start, end = (
            np.array([float(k.get(n) or 0) for n in BOX_KEYS]) for k in (key, following or key)
        )
        change = end - start
        change[-1] = math.remainder(change[-1], 360)  # the editor turns the shorter way
        for frame in range(first, min(stop if key.get("enabled", True) else first + 1, count + 1)):
            numbers = start + change * (frame - first) / max(stop - first, 1)
            yield max(frame, 1), dict(zip(BOX_KEYS, numbers.tolist(), strict=True))
