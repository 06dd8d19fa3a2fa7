"""Between fractions and pixels, picture sizes, and VOC's extra pixel."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from boxscore.core.arrays import Bools, Floats
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, counted, examples
from boxscore.core.objects import Boxes
from boxscore.core.shapes.boxes import with_extra_pixel
from boxscore.core.shapes.column import Transform
from boxscore.core.spelling import spell

if TYPE_CHECKING:
    from boxscore.core.shapes.masks import Masks

# A key in written files: the detections came without boxes, so their areas are their masks'.
MASK_AREAS = "mask_areas"


def require_sizes(
    dataset: Dataset, needed: Bools, purpose: str, *, can_waive: bool = False
) -> None:
    missing = np.flatnonzero(needed & ~dataset.images.sized).tolist()
    if missing and not (can_waive and dataset.provenance.sizes_waived):
        names = examples(dataset.images.names[row] for row in missing)
        waiver = f"; {spell('sizes', 'unknown')} does without" * can_waive
        raise InputError(
            f"{dataset.source}: {purpose} needs image sizes, and none was recorded or readable for "
            f"{counted(len(missing), 'image')} ({names}). Give the pictures' folder with "
            f"{spell('images')}, or sizes with {spell('sizes', '640x480')} or a table's "
            f"path{waiver}."
        )


def mask_sizes(masks: Masks) -> Floats:
    """(N, 2): the width and height at which each was drawn, NaN where there is none."""
    sizes = [rle["size"][::-1] if rle else (np.nan, np.nan) for rle in masks.rles()]
    return np.array(sizes, np.float64).reshape(-1, 2)


def with_sizes_of_masks(dataset: Dataset) -> Dataset:
    """An image of unknown size takes that of its first mask."""
    boxes, images = dataset.boxes, dataset.images
    if boxes.masks is None or images.sized.all():
        return dataset
    rows = np.flatnonzero(boxes.masks.present & ~images.sized[boxes.image])
    unsized, firsts = np.unique(boxes.image[rows], return_index=True)
    sizes = images.sizes.copy()
    sizes[unsized] = mask_sizes(boxes.masks.take(rows[firsts]))
    return replace(dataset, images=replace(images, sizes=sizes))


def set_inclusive(dataset: Dataset, inclusive: bool) -> Dataset:
    """Add VOC's extra pixel to every box, or take it off again."""
    if dataset.inclusive == inclusive:
        return dataset
    xywh = with_extra_pixel(dataset.boxes.xywh, 1 if inclusive else -1)
    return replace(dataset, boxes=replace(dataset.boxes, xywh=xywh), inclusive=inclusive)


def rescaled(dataset: Dataset, sizes: Floats) -> Dataset:
    """As if each image had been resized to its row of `sizes` (images, 2), unless that is NaN."""
    old = dataset.images.sizes
    sizes = np.where(np.isnan(sizes), old, sizes)
    if dataset.relative:
        return replace(dataset, images=replace(dataset.images, sizes=sizes))
    scale = np.divide(sizes, old, np.ones_like(old), where=dataset.images.sized[:, None])
    return dataset.transform(Transform(scale, sizes))


def are_bare_outlines(boxes: Boxes) -> bool:
    """Whether these are detections that came without boxes, and so have their outlines' areas."""
    if not boxes.scored or np.isnan(boxes.column("area", np.nan)).any():
        return False
    outlines = boxes.masks or boxes.polygons
    return bool(outlines and outlines.present.all())


def with_areas(dataset: Dataset) -> Dataset:
    """Where ground truth gives no area, take that of its shape."""
    return dataset if dataset.boxes.scored else with_shape_areas(dataset)


def with_shape_areas(dataset: Dataset) -> Dataset:
    """Each object without an area takes that of its shape."""
    boxes = dataset.boxes
    if not boxes.shapes or dataset.relative:
        return dataset
    area = boxes.column("area", np.nan).copy()
    for shapes in boxes.shapes.values():
        if len(rows := np.flatnonzero(np.isnan(area))):
            sizes = dataset.images.sizes[boxes.image[rows]]
            area[rows] = shapes.take(rows).area(boxes.xywh[rows], sizes)
    area[(area == 0) & np.isnan(boxes.column("area", np.nan))] = (
        np.nan
    )  # the box's is the better guide
    return replace(dataset, boxes=boxes.with_columns(area=area))
