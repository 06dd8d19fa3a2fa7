"""What follows the shape in a YOLO row: a score, a track id, or both."""

from dataclasses import replace

import numpy as np

from boxscore.converters.formats.yolo.rows import ROUNDING, STATED_FORMATS, Spans
from boxscore.converters.options import SourceOptions
from boxscore.core.arrays import Bools, Floats
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, Locate, refuse_rows
from boxscore.core.objects import Boxes
from boxscore.core.provenance import Alternative
from boxscore.core.shapes.boxes import from_xywh, to_xywh

_CLEAR_OVERSHOOT = 0.02  # for each box, on average
_ENOUGH_ROWS = 20_000  # to take that average


def _are_whole(numbers: Floats) -> Bools:
    return np.asarray(np.isfinite(numbers) & (numbers == np.floor(numbers)))


def without_track_ids(rows: Spans, pose_length: int | None) -> Spans:
    """Tracking adds a whole number after the score."""
    lengths, tails = rows.lengths, rows.tails
    if pose_length and lengths.max(initial=0) >= pose_length:
        is_scored, is_longer = lengths == pose_length + 1, lengths == pose_length + 2
    else:
        is_scored, is_longer = lengths % 2 == 0, (lengths % 2 == 1) & rows.are_long
    is_tracked = is_longer & (tails >= 1) & _are_whole(tails)
    return rows.shortened(is_tracked) if (is_tracked | is_scored).all() else rows


def scores_of(
    rows: Spans, has_tail: Bools, locate: Locate, options: SourceOptions
) -> Floats | None:
    """A number after the shape is a score, or in truth a track id."""
    tails = rows.take(has_tail).tails
    if not len(tails) or (
        _are_whole(tails).all() and (options.role != "detections" or tails.max() > 1)
    ):
        return None
    # Where the role does not say which kind of row is wrong, the rarer is the likelier.
    are_wanted = {"truth": False, "detections": True}.get(options.role, has_tail.mean() >= 0.5)
    is_odd = has_tail != are_wanted
    if not has_tail.all():
        refuse_rows(
            is_odd,
            lambda row: f"{locate(row)} has {'no' if are_wanted else 'a'} number after its shape.",
            f"Either every row ends with a score or none does; compare {locate(is_odd.argmin())}.",
        )
    return tails


def _overshoot(xywh: Floats) -> float:
    x, y, w, h = xywh.T
    return float(
        sum(np.maximum(side - ROUNDING, 0).mean() for side in (-x, -y, x + w - 1, y + h - 1))
    )


def _score_to_second(boxes: Boxes) -> Boxes:
    """The same rows, if what was taken for the box's first number is the score."""
    numbers = from_xywh(boxes.xywh, "cxcywh").round(15)
    return _reread(boxes, numbers[:, 0].round(12), np.column_stack([numbers[:, 1:], boxes.score]))


def _score_to_last(boxes: Boxes) -> Boxes:
    numbers = from_xywh(boxes.xywh, "cxcywh").round(15)
    return _reread(boxes, numbers[:, 3].copy(), np.column_stack([boxes.score, numbers[:, :3]]))


def _reread(boxes: Boxes, score: Floats, numbers: Floats) -> Boxes:
    return replace(boxes.with_columns(score=score), xywh=to_xywh(numbers, "cxcywh"))


def with_score_column(dataset: Dataset, where: str, options: SourceOptions) -> Dataset:
    """In six-column rows, Ultralytics puts the score last and other tools second.

    From rows read with the score last, take the order in which the boxes fit their images.
    """
    sample = dataset.boxes.take(slice(None, None, len(dataset.boxes) // _ENOUGH_ROWS + 1))
    last, second = _overshoot(sample.xywh), _overshoot(_score_to_second(sample).xywh)
    note, doubt = f"In {dataset.source} the score stands second, before the box.", None
    if options.format not in STATED_FORMATS and last * 3 >= second:
        if last > max(second * 3, _CLEAR_OVERSHOOT):
            alternative = Alternative(_score_to_last, note, None, None)
            as_second = _score_to_second(dataset.boxes)
            return replace(dataset, boxes=as_second).with_provenance(alternative=alternative)
        doubt = (
            f"{where}: the score could stand second or last, since the boxes fit their images "
            f"either way. Pass {options.spell('format', 'yolo')} for last, as Ultralytics writes "
            f"it, or {options.spell('format', 'class score cxcywhn')}."
        )
        if options.role != "detections":
            raise InputError(doubt)
    return dataset.with_provenance(alternative=Alternative(_score_to_second, None, note, doubt))
