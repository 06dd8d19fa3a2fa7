"""Bring detections to the truth's units: its image sizes, pixels or fractions, and pixel rule."""

from dataclasses import replace

import numpy as np

from boxscore.core.arrays import Ints
from boxscore.core.dataset import Dataset
from boxscore.core.errors import examples, refuse_rows
from boxscore.core.shapes.boxes import CORNER_ORDERS
from boxscore.core.spelling import spell
from boxscore.core.transforms.image_labels import VERIFIED
from boxscore.core.transforms.units import require_sizes, rescaled, set_inclusive, with_areas


def with_agreed_sizes(
    truth: Dataset, detections: Dataset, places: Ints, on_conflict: str
) -> tuple[Dataset, Dataset]:
    """Detections may record image sizes, which the truth either lacks or must share."""
    given = detections.images.sized & (places >= 0)
    if not given.any():
        return truth, detections
    recorded, known = detections.images.sizes, truth.images.sizes[places]
    conflict = (
        given & truth.images.sized[places] & (np.sort(recorded) != np.sort(known)).any(axis=1)
    )
    if on_conflict == "refuse" and not detections.relative:
        refuse_rows(
            conflict,
            lambda row: "{} gives {} as {:g}x{:g}, but the truth as {:g}x{:g}.".format(
                detections.source, detections.images.names[row], *recorded[row], *known[row]
            ),
            f"If the model saw resized pictures, pass {spell('size_conflict', 'rescale')}; else "
            f"{spell('size_conflict', 'keep')}.",
        )
    if on_conflict == "rescale" and conflict.any():
        detections = rescaled(detections, np.where(conflict[:, None], known, np.nan))
    sizes = truth.images.sizes.copy()
    lacking = given & ~truth.images.sized[places]
    sizes[places[lacking]] = recorded[lacking]
    return with_areas(
        replace(truth, images=replace(truth.images, sizes=sizes)).in_pixels()
    ), detections


def in_units_of(truth: Dataset, detections: Dataset, notes: list[str]) -> Dataset:
    """`detections` already stand on the truth's images."""
    if truth.relative and not detections.relative:
        require_sizes(truth, truth.has_boxes, "scoring detections in pixels")
    if detections.relative and not truth.relative:
        if VERIFIED in truth.images.attributes:
            # Open Images has no size bands, so where there is no truth any size will do.
            is_free = ~(truth.has_boxes | truth.images.sized)
            sizes = np.where(is_free[:, None], 1.0, truth.images.sizes)
            detections = replace(detections, images=replace(truth.images, sizes=sizes))
        require_sizes(
            replace(detections, source=truth.source), detections.has_boxes, "scaling fractions"
        )
        return detections.in_pixels()
    if truth.relative:
        unsized = (truth.images.names[n] for n in np.flatnonzero(~truth.images.sized))
        notes.append(
            f"Found no readable picture for {examples(unsized, 2)}, so boxes stay fractions "
            f"and size bands are undefined. {spell('images')} or {spell('sizes')} gives the sizes."
        )
    # Corners are converted as the truth's were. Other boxes come from a model trained on it.
    if detections.inclusive or (
        truth.inclusive and detections.provenance.box_format.order in CORNER_ORDERS
    ):
        return set_inclusive(detections, truth.inclusive)
    return detections
