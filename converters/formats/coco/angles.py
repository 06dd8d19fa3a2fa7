"""Rotated boxes that COCO records give as a box and an angle, whose unit no record states."""

from dataclasses import replace
from typing import Any

import numpy as np

from boxscore.converters.options import SourceOptions
from boxscore.converters.resolve.unread import is_blank
from boxscore.core.arrays import Floats, objects
from boxscore.core.errors import InputError
from boxscore.core.objects import Boxes
from boxscore.core.shapes.boxes import BoxFormat, from_xywh, to_xywh
from boxscore.core.shapes.rotated import FULL_TURN, RotatedBoxes

_TO_CLOCKWISE_RADIANS = {
    "degrees": np.pi / 180,
    "radians-anticlockwise": -1.0,
    "degrees-anticlockwise": -np.pi / 180,
}


def of_five_numbers(numbers: Floats, key: str, source: str, options: SourceOptions) -> RotatedBoxes:
    """From the (N, 5) values of `obb` or `rbox`, which are clockwise radians as a rule."""
    if options.angle is None and (np.abs(numbers[:, 4]) > FULL_TURN).any():
        raise InputError(
            f"{source}: the angles in {key} are too large for radians. Pass "
            f"{options.spell('angle', 'degrees')} if they turn clockwise on the screen, or "
            f"{options.spell('angle', 'degrees-anticlockwise')}."
        )
    return _rotated(numbers, options.angle or "radians")


def with_fifth_numbers(
    boxes: Boxes, angles: Floats, is_detectron: bool, source: str, options: SourceOptions
) -> Boxes:
    """For a `bbox` of centre, size and angle: `boxes` hold the first four, as written."""
    is_in_degrees = is_detectron or (np.abs(angles) > FULL_TURN).any()
    if options.angle is None and not is_in_degrees:
        raise InputError(
            f"{source}: a bbox has five numbers. If they are a centre, a size and an angle, pass "
            f"{options.spell('angle', 'degrees-anticlockwise')} for detectron2's or "
            f"{options.spell('angle', 'radians')} for mmrotate's. Else remove the fifth."
        )
    written = BoxFormat.parse(options.box or "cxcywh")
    if written.relative:
        raise InputError(f"{source}: a box with an angle must be in pixels. Convert it to them.")
    unturned = from_xywh(to_xywh(boxes.xywh, written.order), "cxcywh")
    numbers = np.column_stack([unturned, angles])
    return _turned(boxes, _rotated(numbers, options.angle or "degrees-anticlockwise"))


def with_cvat_rotation(boxes: Boxes) -> Boxes | None:
    """CVAT writes the unturned box, and clockwise degrees as `attributes.rotation`.

    None if no box is turned so, or if an angle is left over.
    """
    records: list[Any] = list(boxes.attributes.get("attributes", ()))
    given = [record.get("rotation") if isinstance(record, dict) else None for record in records]
    angles = np.array([n if isinstance(n, int | float) else np.nan for n in given], np.float64)
    for column in boxes.shapes.values() if records else ():
        angles[column.present] = np.nan
    is_used = np.isfinite(angles)
    left = [*objects(given)[~is_used], *boxes.attributes.get("rotation", ())]
    if not angles[is_used].any() or not all(map(is_blank, left)):
        return None
    for row in np.flatnonzero(is_used).tolist():  # or a reader of the output would turn it again
        records[row] = {key: value for key, value in records[row].items() if key != "rotation"}
    boxes = replace(boxes, attributes={**boxes.attributes, "attributes": objects(records)})
    numbers = np.column_stack([from_xywh(boxes.xywh, "cxcywh"), angles])
    return _turned(boxes, _rotated(numbers, "degrees"))


def _rotated(numbers: Floats, unit: str) -> RotatedBoxes:
    """From (N, 5): centre, size and angle."""
    if unit != "radians":
        numbers = numbers * [1, 1, 1, 1, _TO_CLOCKWISE_RADIANS[unit]]
    with np.errstate(invalid="ignore"):  # infinities are refused, in words, later
        return RotatedBoxes.of_obb(numbers)


def _turned(boxes: Boxes, rotated: RotatedBoxes) -> Boxes:
    """The upright box of each object that has one of `rotated` becomes its extent."""
    xywh = np.where(rotated.present[:, None], rotated.bounds(), boxes.xywh)
    return replace(boxes, xywh=xywh, rotated=rotated.under(boxes.rotated))
