"""What a table holds beside upright boxes: an angle, outlines, keypoints and areas."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from boxscore.converters.custom.cells import Cells
from boxscore.converters.custom.columns import is_angle_name, spell_columns
from boxscore.converters.custom.description import Description
from boxscore.converters.custom.record_reader import nested_cell
from boxscore.converters.formats.coco.angles import with_fifth_numbers
from boxscore.converters.formats.coco.annotations import without_placeholder_areas
from boxscore.converters.formats.coco.further_keys import with_shapes
from boxscore.converters.options import SourceOptions
from boxscore.converters.resolve.unread import is_blank
from boxscore.core.arrays import Array, Ints, objects
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, examples, refuse_rows
from boxscore.core.objects import Boxes


def turned(
    boxes: Boxes,
    box_format: str,
    cells: Cells,
    rows: Ints,
    description: Description,
    source: str,
    options: SourceOptions,
) -> Boxes:
    """Boxes as written, turned about their centres. Their `xywh` becomes their extent."""
    unit = options.angle or description.angle
    if unit is None:
        raise InputError(f"{source} has an angle for each box. {_state_unit(options)}.")
    angles = cells.number("angle")[rows]
    refuse_rows(
        ~np.isfinite(angles),
        lambda row: f"{cells.locate(int(rows[row]))}: the angle is {angles[row]}.",
        "Write 0 for an upright box.",
    )
    stated = replace(options, box=options.box or box_format, angle=unit)
    return with_fifth_numbers(boxes, angles, False, source, stated)


def refuse_unknown_angle(
    unused: set[str], box_format: str, source: str, options: SourceOptions
) -> None:
    """For columns that are known by their names alone."""
    if options.angle and unused:
        raise InputError(
            f"{source}: none of {examples(sorted(unused), 12)} is known to be the angle. Name it "
            f"as in {spell_columns({'angle': min(unused)}, options)}, or state the angle's unit "
            "only for a source that has one."
        )
    if not options.box and (name := min(filter(is_angle_name, unused), default=None)):
        raise InputError(
            f"{source} has {name!r} beside its boxes. To take the four numbers for an upright box, "
            f"pass {options.spell('box', box_format)}. If it turns them: {_state_unit(options)}."
        )


def _state_unit(options: SourceOptions) -> str:
    return (
        f"Pass {options.spell('angle', 'degrees')} or {options.spell('angle', 'radians')} if it "
        "runs clockwise on the screen, or else degrees-anticlockwise or radians-anticlockwise"
    )


def shape_cells(cells: Cells, roles: set[str], rows: Ints) -> dict[str, Array]:
    """Of the `roles`, the columns whose every cell is as COCO has it, or blank."""
    columns = {"area": cells.number("area")[rows]} if "area" in roles else {}
    for role, decoded in (("segmentation", _outline), ("keypoints", _points)):
        if role in roles and role in cells:
            with suppress(ValueError, TypeError, KeyError, RecursionError, msgspec.DecodeError):
                given = cells.frame.cells[role][rows].tolist()
                columns[role] = objects([_decoded(cell, decoded) for cell in given])
    return columns


def _decoded(cell: Any, decoded: Callable[[Any], Any]) -> Any:
    if isinstance(cell, str) and not is_blank(cell):
        cell = nested_cell(cell) if cell.startswith("{") else msgspec.json.decode(cell)
    return None if is_blank(cell) else decoded(cell)


def _outline(cell: Any) -> Any:
    """A mask's RLE, or a polygon's parts."""
    if isinstance(cell, dict) and cell.keys() >= {"size", "counts"}:
        return cell
    parts = [np.array(part, np.float64) for part in (cell if isinstance(cell[0], list) else [cell])]
    if all(part.shape == (2,) for part in parts):  # one part, point by point
        parts = [np.concatenate(parts)]
    return [part.ravel().tolist() for part in parts]


def _points(cell: Any) -> Any:
    """Flat or in rows, x, y and a flag for each point."""
    points = np.array(cell, np.float64)
    if points.shape[1:] not in ((), (3,)) or points.size % 3:
        raise ValueError
    flags = points.reshape(-1, 3)[:, 2]
    if not (np.isfinite(points).all() and ((flags >= 0) & (flags <= 2)).all()):
        raise ValueError  # such as six points without flags
    return points.ravel().tolist()


def with_shape_cells(
    dataset: Dataset, columns: dict[str, Array], options: SourceOptions
) -> Dataset:
    """`columns` are those of `shape_cells`."""
    boxes, source = dataset.boxes, dataset.source
    further = {role: c for role, c in columns.items() if role != "area" and any(c.tolist())}
    if further:
        boxes = replace(with_shapes(boxes, further, source, options), rotated=boxes.rotated)
    if "area" in columns:
        boxes = boxes.with_columns(area=columns["area"])
    boxes, notes = without_placeholder_areas(boxes, source)
    return replace(dataset, boxes=boxes).noting(*notes)
