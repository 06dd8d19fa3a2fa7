"""Matching is within an image, so the matches of some images are a part of those of all."""

import numpy as np

from boxscore.core.arrays import Bools, Ints
from boxscore.core.objects import Boxes
from boxscore.evaluator.engine.matching import Matches
from boxscore.evaluator.engine.rules import Selection
from boxscore.evaluator.overlap.pairs import Pairs


def narrowed(matches: Matches, images: Bools, selection: Selection) -> Matches | None:
    """The matches of `selection`, which the same rules made from these `images` alone.

    It is None where the rules then let other objects take part, as a cap on a whole class does.
    """
    whole, part = matches.selection.scene, selection.scene
    if (len(whole.truth.images), len(part.truth.images)) != (len(images), images.sum()):
        return None
    has_truth, has_detection = (
        images.take(whole.truth.boxes.image),
        images.take(whole.detected.image),
    )
    truths, detections = np.flatnonzero(has_truth), np.flatnonzero(has_detection)
    if not (
        _are_same(whole.truth.boxes, truths, part.truth.boxes)
        and _are_same(whole.detected, detections, part.detected)
        and np.array_equal(matches.selection.is_region[truths], selection.is_region)
    ):
        return None
    has_position = images.take(matches.detection_image)
    positions = np.flatnonzero(has_position)
    candidates = np.flatnonzero(has_position.take(matches.positions))
    new_row = np.empty(len(has_detection), np.int64)
    new_row[detections] = np.arange(len(detections))
    truth, position, overlap = matches.partners.take(has_truth.take(matches.partners.truth))
    partners = Pairs(np.searchsorted(truths, truth), new_row[matches.rows[position]], overlap)
    return Matches(
        selection,
        matches.counted[:, truths],
        new_row[matches.rows[positions]],
        np.searchsorted(positions, matches.class_starts),
        matches.ranks[detections],
        matches.in_bands.take(detections, axis=1),
        np.searchsorted(positions, matches.positions[candidates]),
        matches.true[candidates],
        matches.absorbed[candidates],
        [partners],
    )


def _are_same(whole: Boxes, rows: Ints, part: Boxes) -> bool:
    """Rules choose among objects and give them columns, such as areas. They move none."""
    return len(rows) == len(part) and all(
        np.array_equal(whole.columns[name][rows], part.columns[name], equal_nan=True)
        for name in {"score", "area"} & {*whole.columns, *part.columns}
    )
