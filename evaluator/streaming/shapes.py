"""The masks, keypoints or rotated boxes in a training loop's dicts."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxscore.core import limits
from boxscore.core.arrays import Array, Bools, Columns, Floats, objects
from boxscore.core.errors import InputError
from boxscore.core.objects import Boxes
from boxscore.core.shapes.column import extent_of
from boxscore.core.shapes.keypoints import Keypoints
from boxscore.core.shapes.masks import Masks
from boxscore.core.shapes.rotated import RotatedBoxes
from boxscore.evaluator.streaming.batches import Size
from boxscore.evaluator.streaming.bitmaps import masks_of_bitmaps
from boxscore.evaluator.streaming.tensors import as_array


class Shapes(NamedTuple):
    """Those of one image. Only masks have the last two."""

    rows: Array  # (N,) RLE, (N, K, 3) keypoints or (N, 4, 2) corners
    xywh: Floats  # (N, 4): their extents
    area: Floats = np.empty(0)  # (N,) pixels
    size: Size | None = None


def shapes_of(given: Any, key: str, what: str) -> Shapes:
    """`what` is "predictions" or "targets"."""
    if not len(given):
        return Shapes(np.empty(0), np.empty((0, 4)))
    if key == "masks":
        return masks_of(given, what)
    rows = (keypoints_of if key == "keypoints" else _corners_of)(as_array(given), what)
    if what == "targets" and not _are_finite(rows).all():
        raise InputError(f"The targets' {key} must be finite, and not NaN. Mend or remove them.")
    is_unlabelled = (rows[:, :, 2:] <= 0).any(axis=2, keepdims=True)
    with np.errstate(invalid="ignore"):
        xywh = extent_of(np.where(is_unlabelled, np.nan, rows[:, :, :2]))
    return Shapes(rows, np.nan_to_num(xywh, posinf=0, neginf=0))


def masks_of(given: Any, what: str) -> Shapes:
    """From one or more bitmaps, or RLE dicts."""
    if isinstance(given, list | tuple) and isinstance(given[0], Mapping):
        masks = Masks(objects(given)).compressed()
    else:
        masks = masks_of_bitmaps(given, what)
    if np.isnan(masks.measures).any():
        raise InputError(f"The runs of a mask among the {what} do not fit its size. Mend it.")
    height, width = masks.sizes[0].tolist()
    return Shapes(masks.rows, masks.measures[:, :4], masks.measures[:, 4], (width, height))


def keypoints_of(given: Array, what: str) -> Floats:
    """(N, K, 3). The third number of a predicted point is never read."""
    if given.ndim == 3 and given.size and given.dtype.kind in "fiu":
        if what == "predictions" and given.shape[2] in (2, 3):
            return np.dstack([given[:, :, :2], np.ones(given.shape[:2])])
        if given.shape[2] == 3:
            return given.astype(np.float64)
    raise InputError(f"The {what}' keypoints must be N x K x 3 (x, y, flag), not {given.shape}.")


def _corners_of(given: Array, what: str) -> Floats:
    """(N, 4, 2)."""
    if given.dtype.kind not in "fiu" or given.shape[1:] not in ((5,), (8,), (4, 2)):
        raise InputError(
            f"The {what}' rotated_boxes must be N x 5 (cx, cy, w, h, radians) or N x 4 x 2 "
            f"corners, not {given.shape}."
        )
    numbers = given.astype(np.float64)
    if given.shape[1] != 5:
        return numbers.reshape(-1, 4, 2)
    with np.errstate(invalid="ignore", over="ignore"):
        return RotatedBoxes.of_obb(numbers).rows


def _are_finite(points: Floats) -> Bools:
    return np.asarray((np.abs(points) <= limits.MAGNITUDE).all(axis=(1, 2)))


def with_shapes(boxes: Boxes, columns: Columns) -> Boxes:
    """The objects with whichever shapes a side's `columns` hold."""
    if "masks" in columns:
        return replace(boxes, masks=Masks(columns["masks"]))
    if "keypoints" in columns:
        return replace(boxes, keypoints=Keypoints(columns["keypoints"]))
    if "rotated_boxes" in columns:
        return replace(boxes, rotated=RotatedBoxes(columns["rotated_boxes"]))
    return boxes


def have_finite_points(boxes: Boxes) -> Bools:
    """(N,)."""
    points = boxes.keypoints or boxes.rotated
    return _are_finite(points.rows) if points else np.ones(len(boxes), bool)


def matching_nothing(boxes: Boxes, chosen: Bools) -> Boxes:
    """The `chosen` objects get an empty box and mask, and points that are far away."""
    shapes: dict[str, Any] = {name: type(s)(s.rows.copy()) for name, s in boxes.shapes.items()}
    for name, column in shapes.items():
        if name == "masks":
            sizes = [mask["size"] for mask in column.rows[chosen]]
            column.rows[chosen] = objects([{"size": [h, w], "counts": [h * w]} for h, w in sizes])
        else:
            column.rows[chosen] = limits.MAGNITUDE
    return replace(boxes, xywh=np.where(chosen[:, None], 0, boxes.xywh), **shapes)
