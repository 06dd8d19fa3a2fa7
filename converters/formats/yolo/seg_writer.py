"""Write YOLO's segmentation rows: a class, and the points of one ring."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from boxscore.converters.formats.destination import Destination
from boxscore.converters.formats.mask_sizes import refuse_misfit_masks
from boxscore.converters.formats.yolo import writer
from boxscore.converters.formats.yolo.cells import Cells, leave_range
from boxscore.core.arrays import Floats
from boxscore.core.dataset import Dataset
from boxscore.core.objects import Boxes
from boxscore.core.shapes.boxes import from_xywh
from boxscore.core.shapes.masks import Masks
from boxscore.core.shapes.outlines import bridged, overlapping_unions, traced
from boxscore.core.shapes.polygons import Polygons
from boxscore.core.transforms.units import MASK_AREAS, are_bare_outlines

_BOXED = "Wrote the box as the polygon of {} with no outline."
_EMPTY = "Wrote a line across the box as the polygon of {} with an empty mask."
_MOVED = "A polygon's box is its extent, which moves the box of {} by over a pixel."


def write(splits: Mapping[str, Dataset], destination: Destination) -> list[str]:
    settings: dict[str, object] = {"task": "segment"}
    if all(are_bare_outlines(dataset.boxes) for dataset in splits.values()):
        settings[MASK_AREAS] = True
    return writer.write(splits, destination, _cells, settings)


def _cells(dataset: Dataset, units: Floats) -> Cells:
    refuse_misfit_masks(dataset)
    rings, notes = _rings(dataset.boxes, np.full_like(units, np.nan) if dataset.relative else units)
    counts = np.fromiter(map(len, rings), np.int64, len(rings))
    points, starts = np.concatenate(rings), np.cumsum(counts) - counts
    extents = np.hstack([end.reduceat(points, starts) for end in (np.minimum, np.maximum)])
    notes[_MOVED] = (np.abs(extents - from_xywh(dataset.boxes.xywh, "xyxy")) > 1).any(axis=1).sum()
    is_outside = leave_range(extents / np.tile(units, 2))
    return Cells((points / units.repeat(counts, axis=0)).ravel(), 2 * counts, is_outside, notes)


def _rings(boxes: Boxes, sizes: Floats) -> tuple[list[Floats], Counter[str]]:
    """One (P, 2) ring for each object, and how often each note applies."""
    masks = (boxes.masks or Masks.blank(len(boxes))).rles()
    polygons = (boxes.polygons or Polygons.blank(len(boxes))).rings()
    for row, union in overlapping_unions(polygons, sizes).items():
        masks[row] = masks[row] or union
    is_rotated = boxes.rotated.present if boxes.rotated else np.zeros(len(boxes), bool)
    corners, rings, notes = boxes.corners(), [], Counter[str]()
    for row, (mask, parts) in enumerate(zip(masks, polygons.by_object(), strict=True)):
        if not mask and len(parts) == 1 and len(parts[0]) > 2:  # as most are
            rings.append(parts[0])
        elif not mask and not any(map(len, parts)):
            notes[_BOXED] += not is_rotated[row]
            rings.append(corners[row])
        else:
            parts = traced(mask) if mask else [part for part in parts if len(part) > 2]
            notes[_EMPTY] += not parts
            rings.append(bridged(parts) if parts else corners[row, [0, 2, 0]])
    return rings, notes
