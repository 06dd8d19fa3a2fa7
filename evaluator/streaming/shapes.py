"""The masks, keypoints or rotated boxes in a training loop's dicts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore.core import limits
from boxscore.core.arrays import Array, Bools, Floats, objects
from boxscore.core.errors import InputError
from boxscore.core.finite import all_finite, is_finite
from boxscore.core.objects import Boxes
from boxscore.core.shapes.column import ShapeColumn
from boxscore.core.shapes.keypoints import Keypoints
from boxscore.core.shapes.masks import CompressedMasks, Masks
from boxscore.core.shapes.rotated import FULL_TURN, RotatedBoxes
from boxscore.core.spelling import spell
from boxscore.evaluator.streaming.bitmaps import masks_of_bitmaps
from boxscore.evaluator.streaming.tensors import as_array

_OBJECTS_LOOKED_AT = 1000
_FIELDS = {CompressedMasks: "masks", Keypoints: "keypoints", RotatedBoxes: "rotated"}
TO_RADIANS = (
    "Give rotated_boxes in radians: convert degrees with np.deg2rad, and negate angles that turn "
    "anticlockwise on the screen."
)


def shapes_of(given: Any, key: str, what: str) -> ShapeColumn | None:
    """One image's value for `key`, unless it is empty. `what` is "predictions" or "targets"."""
    if given is None or not len(given):
        return None
    if key == "masks":
        return masks_of(given, what)
    points = (keypoints_of if key == "keypoints" else _rotated_of)(as_array(given), what)
    if what == "targets" and not all_finite(points.rows):
        raise InputError(f"The targets' {key} must be finite, and not NaN. Mend or remove them.")
    return points


def masks_of(given: Any, what: str) -> CompressedMasks:
    """From one or more bitmaps, or RLE dicts."""
    if not (isinstance(given, list | tuple) and isinstance(given[0], Mapping)):
        return masks_of_bitmaps(given, what)
    masks = Masks(objects(given)).compressed()
    if np.isnan(masks.measures).any():
        raise InputError(f"The runs of a mask among the {what} do not fit its size. Mend it.")
    return masks


def keypoints_of(given: Array, what: str) -> Keypoints:
    """The third number of a predicted point is never read."""
    if given.ndim == 3 and given.size and given.dtype.kind in "fiu":
        if what == "predictions" and given.shape[2] in (2, 3):
            return Keypoints(np.dstack([given[:, :, :2], np.ones(given.shape[:2])]))
        if given.shape[2] == 3:
            return Keypoints(given.astype(np.float64))
    raise InputError(f"The {what}' keypoints must be N x K x 3 (x, y, flag), not {given.shape}.")


def _rotated_of(given: Array, what: str) -> RotatedBoxes:
    if given.dtype.kind not in "fiu" or given.shape[1:] not in ((5,), (8,), (4, 2)):
        raise InputError(
            f"The {what}' rotated_boxes must be N x 5 (cx, cy, w, h, radians) or N x 4 x 2 "
            f"corners, not {given.shape}."
        )
    numbers = given.astype(np.float64)
    if given.shape[1] != 5:
        return RotatedBoxes(numbers.reshape(-1, 4, 2))
    if what == "targets" and (np.abs(numbers[:, 4]) > FULL_TURN).any():
        raise _in_degrees(what)
    with np.errstate(invalid="ignore", over="ignore"):
        return RotatedBoxes.of_obb(numbers)


def refuse_predicted_degrees(given: Sequence[Any]) -> None:
    """Of each image's `rotated_boxes`. A model that diverged does not stay within 360."""
    tables = [table for table in map(as_array, given) if table.shape[1:] == (5,)]
    angles = np.abs(np.concatenate([np.empty(0), *(table[:, 4] for table in tables)]))
    if len(angles) > 3 and angles.max() <= 360 and np.median(angles) > FULL_TURN:
        raise _in_degrees("predictions")


def _in_degrees(what: str) -> InputError:
    return InputError(f"The {what}' angles are too large for radians. {TO_RADIANS}")


def refuse_fractions(shapes: ShapeColumn | None, what: str) -> None:
    """Fractions spread from 0 to 1. The output of an untrained model lies round 0 instead."""
    if not (shapes and isinstance(shapes, Keypoints | RotatedBoxes)):
        return
    points = shapes.rows[:_OBJECTS_LOOKED_AT, :, :2]
    if np.abs(points).max() <= 1.5 and np.ptp(points) > 0.2 and np.quantile(points, 0.1) >= 0:
        key = "keypoints" if isinstance(shapes, Keypoints) else "rotated_boxes"
        raise InputError(
            f"The {what}' {key} look like fractions of the image. Give them in pixels, whatever "
            f"the format of the boxes; or pass {spell('as_is', True)} to score them as they are."
        )


def boxes_round(shapes: ShapeColumn) -> Floats:
    """(N, 4) xywh, to stand in for boxes. Unlabelled keypoints play no part."""
    if isinstance(shapes, Keypoints):
        shapes = Keypoints(np.where(shapes.rows[:, :, 2:] > 0, shapes.rows, np.nan))
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(shapes.bounds(), copy=False, posinf=0, neginf=0)


def with_shapes(boxes: Boxes, shapes: ShapeColumn | None) -> Boxes:
    """A detection's size band goes by its mask's pixels, even if it has a box."""
    if shapes is None:
        return boxes
    if isinstance(shapes, CompressedMasks) and boxes.scored:
        boxes = boxes.with_columns(area=shapes.measures[:, 4])
    named: dict[str, Any] = {_FIELDS[type(shapes)]: shapes}
    return replace(boxes, **named)


def have_finite_points(boxes: Boxes) -> Bools:
    """(N,): whether each object's keypoints or corners are all finite, if it has any."""
    if points := boxes.keypoints or boxes.rotated:
        return np.asarray(is_finite(points.rows).all(axis=(1, 2)))
    return np.ones(len(boxes), bool)


def matching_nothing(boxes: Boxes, chosen: Bools) -> Boxes:
    """The `chosen` objects get an empty box and mask, and points that are far away."""
    boxes = replace(boxes, xywh=np.where(chosen[:, None], 0, boxes.xywh))
    if points := boxes.keypoints or boxes.rotated:
        moved = np.where(chosen[:, None, None], limits.MAGNITUDE, points.rows)
        return with_shapes(boxes, type(points)(moved))
    if boxes.masks is None:
        return boxes
    rles = boxes.masks.rows.copy()
    sizes = [rle["size"] for rle in rles[chosen]]
    rles[chosen] = objects([{"size": [h, w], "counts": [h * w]} for h, w in sizes])
    return replace(boxes, masks=Masks(rles))
