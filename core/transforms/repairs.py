"""Mend the faults that have one sensible repair, and list each change."""

from collections import Counter
from dataclasses import replace

import numpy as np

from boxscore.core.arrays import Bools, Floats, Ints, ratio
from boxscore.core.dataset import Dataset
from boxscore.core.errors import counted
from boxscore.core.faults import Faults, described
from boxscore.core.objects import Boxes
from boxscore.core.shapes.boxes import from_xywh, to_xywh
from boxscore.core.shapes.clipping import DECIMALS, are_flat, clipped
from boxscore.core.shapes.keypoints import Keypoints
from boxscore.core.shapes.masks import Masks
from boxscore.core.shapes.polygons import Polygons
from boxscore.core.shapes.rotated import RotatedBoxes
from boxscore.core.spelling import spell
from boxscore.core.transforms.units import with_areas, with_sizes_of_masks

_ROUNDING = 1e-6  # of a pixel. Some trainers allow no slack, so neither does a repair.


def repaired(dataset: Dataset, *, needs_outlines: bool) -> Dataset:
    """The data set, with a note for each change.

    With `needs_outlines`, an object whose mask or polygon is empty goes, although it has a box.
    """
    dataset = with_sizes_of_masks(dataset)
    faults = Faults(dataset, _ROUNDING)
    lacks_box = faults.empty_box & ~np.isnan(faults.outline_extents[:, 0])
    lacks_box &= ~(faults.misfit_mask | faults.is_rotated)
    xywh = np.where(lacks_box[:, None], faults.outline_extents, dataset.boxes.xywh)
    boxes = replace(dataset.boxes, xywh=xywh)
    boxes = _with_areas(boxes, np.flatnonzero(lacks_box & (dataset.boxes.area <= 0)), np.nan)
    for mend in (_mended_polygons, _mended_masks, _mended_rotated, _mended_keypoints):
        boxes = mend(boxes, faults)
    boxes = _clipped_boxes(boxes, faults)

    is_empty = Faults(replace(dataset, boxes=boxes)).empty_box
    if needs_outlines and faults.has_outlines:
        is_empty |= _are_outlined(dataset.boxes) & ~_are_outlined(boxes)
    is_repeat = np.zeros_like(is_empty)
    is_repeat[~is_empty] = Faults(replace(dataset, boxes=boxes.take(~is_empty))).duplicate
    stays = ~(is_empty | is_repeat)

    was_outside = faults.box_outside | faults.polygon_outside | faults.rotated_outside
    had_empty_part = faults.empty_mask | faults.degenerate_polygon
    changes = {
        "Took the box from the outline": stays & lacks_box,
        "Removed an empty mask or polygon part": stays & had_empty_part,
        "Clipped to the image": stays & was_outside,
        "Unlabelled keypoints outside the image": stays & faults.keypoint_outside,
        "Dropped as empty or wholly outside": is_empty,
        "Dropped as a duplicate": is_repeat,
    }
    lines = Counter(
        f"{change}: {described(dataset, row)}"
        for change, is_at in changes.items()
        for row in np.flatnonzero(is_at).tolist()
    )
    notes = [line if count == 1 else f"{line} ({count} times)" for line, count in lines.items()]
    mended = int((stays & np.logical_or.reduce(list(changes.values()))).sum())
    notes.append(f"Mended {counted(mended, 'object')}, and dropped {(~stays).sum():,}.")
    notes += _left_undone(faults, stays)
    return with_areas(replace(dataset, boxes=boxes.take(stays))).noting(*notes)


def noting_faults(dataset: Dataset) -> Dataset:
    """Say what can be seen cheaply of the faults that `repaired` would mend in truth."""
    faults = () if dataset.boxes.scored else Faults(dataset).at_a_glance()
    counts = [
        f"{kind} ({is_at.sum():,})" for kind, is_at, is_error in faults if is_error and is_at.any()
    ]
    if not counts:
        return dataset
    return dataset.noting(
        f"{dataset.source} has {', '.join(counts)}, which can stop or mislead a trainer. "
        f"{spell('fix', True)} mends them, and check shows them."
    )


def _left_undone(faults: Faults, stays: Bools) -> list[str]:
    notes = []
    if count := int(((faults.misfit_mask | faults.damaged_mask) & stays).sum()):
        notes.append(
            f"Left {counted(count, 'mask')} with a wrong size or damaged runs unmended; "
            "check lists them."
        )
    if count := int(np.isinf(faults.limits[:, 0]).sum()):
        notes.append(
            f"Could not clip {counted(count, 'object')} at the right and bottom, for want of image "
            f"sizes; see {spell('images')} and {spell('sizes')}."
        )
    return notes


def _are_outlined(boxes: Boxes) -> Bools:
    is_outlined = np.zeros(len(boxes), bool)
    for column in filter(None, (boxes.masks, boxes.polygons)):
        is_outlined |= column.present
    return is_outlined


def _mended_polygons(boxes: Boxes, faults: Faults) -> Boxes:
    """Each part is clipped, and goes if it has no area. A box that was tight stays so."""
    rows = np.flatnonzero(faults.polygon_outside | faults.degenerate_polygon)
    if boxes.polygons is None or not len(rows):
        return boxes
    polygons = Polygons(boxes.polygons.rows.copy())
    for row, parts in zip(rows.tolist(), polygons.take(rows).rings().by_object(), strict=True):
        rings = (clipped(part, faults.limits[row]) for part in parts)
        solid = (ring for ring in rings if not are_flat(ring, np.array([len(ring)]))[0])
        polygons.rows[row] = [ring.ravel().tolist() for ring in solid]
    follows = faults.polygon_outside & ~faults.loose_box & ~faults.is_rotated
    xywh = boxes.xywh.copy()
    xywh[follows] = np.nan_to_num(polygons.take(np.flatnonzero(follows)).bounds()).round(DECIMALS)
    return replace(boxes, xywh=xywh, polygons=polygons)


def _mended_masks(boxes: Boxes, faults: Faults) -> Boxes:
    if boxes.masks is None:
        return boxes
    rows = boxes.masks.rows.copy()
    rows[faults.empty_mask] = None
    return replace(boxes, masks=Masks(rows))


def _mended_rotated(boxes: Boxes, faults: Faults) -> Boxes:
    """A true cut would add corners, so each is pulled into the extent of the part in view."""
    rows = np.flatnonzero(faults.rotated_outside)
    if boxes.rotated is None or not len(rows):
        return boxes
    rotated, xywh = RotatedBoxes(boxes.rotated.rows.copy()), boxes.xywh.copy()
    for row in rows.tolist():
        seen = clipped(rotated.rows[row], faults.limits[row])
        low, high = (seen.min(axis=0), seen.max(axis=0)) if len(seen) else (0, 0)
        rotated.rows[row] = rotated.rows[row].clip(low, high)
    xywh[rows] = rotated.take(rows).bounds().round(DECIMALS)
    areas = rotated.take(rows).area(xywh[rows], faults.limits[rows])
    return _with_areas(replace(boxes, xywh=xywh, rotated=rotated), rows, areas)


def _mended_keypoints(boxes: Boxes, faults: Faults) -> Boxes:
    """A point moved to the edge would be a wrong label."""
    is_outside = faults.points_outside
    if boxes.keypoints is None or not is_outside.any():
        return boxes
    keypoints = Keypoints(np.where(is_outside[:, :, None], 0, boxes.keypoints.rows))
    return with_keypoints(boxes, keypoints, faults.keypoint_outside)


def with_keypoints(boxes: Boxes, keypoints: Keypoints, is_changed: Bools) -> Boxes:
    """Where points have changed, COCO's count of them is left for the writer to make anew."""
    attributes = dict(boxes.attributes)
    if "num_keypoints" in attributes:
        attributes["num_keypoints"] = np.where(
            is_changed, np.array(None), attributes["num_keypoints"]
        )
    return replace(boxes, keypoints=keypoints, attributes=attributes)


def _clipped_boxes(boxes: Boxes, faults: Faults) -> Boxes:
    """An outline's area counts only the pixels in the image. Any other shrinks with its box."""
    rows, xywh = np.flatnonzero(faults.box_outside), boxes.xywh.copy()
    corners = from_xywh(xywh[rows], "xyxy").clip(0, np.tile(faults.limits[rows], 2))
    xywh[rows] = to_xywh(corners, "xyxy").round(DECIMALS)
    rows = rows[~_are_outlined(boxes.take(rows))]
    share = ratio(xywh[rows, 2:].prod(axis=1), boxes.xywh[rows, 2:].prod(axis=1))
    return _with_areas(replace(boxes, xywh=xywh), rows, boxes.area[rows] * share)


def _with_areas(boxes: Boxes, rows: Ints, areas: Floats | float) -> Boxes:
    if "area" not in boxes.columns:
        return boxes
    column = boxes.columns["area"].copy()
    column[rows] = areas
    return boxes.with_columns(area=column)
