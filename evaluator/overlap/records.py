"""Name the objects whose shapes cannot be scored."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from boxscore.core.arrays import Bools, Ints
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, quote, refuse_rows
from boxscore.core.objects import Boxes

Shapes = TypeVar("Shapes")


def record_name(truth: Dataset, boxes: Boxes, row: int) -> str:
    """`boxes` are the truth's own, or detections on its images."""
    name, image = truth.classes.names[boxes.label[row]], truth.images.names[boxes.image[row]]
    image = image if truth.images.named else f"image {image}"
    place = f"{name!r} at {boxes.xywh[row].round(2).tolist()} in {image}"
    if boxes is not truth.boxes:
        return f"The detection of {place}, with score {boxes.score[row]:g},"
    id_ = boxes.columns["id"][row : row + 1].tolist()[0] if "id" in boxes.columns else None
    return f"{truth.source}: the {place}" + ("" if id_ is None else f", with id {quote(id_)},")


def refuse_objects(
    truth: Dataset, boxes: Boxes, bad: Bools, fault: str | Callable[[int], str], remedy: str
) -> None:
    def describe(row: int) -> str:
        return (
            f"{record_name(truth, boxes, row)} {fault if isinstance(fault, str) else fault(row)}."
        )

    if len(bad) > 1 and bad.all():
        raise InputError(f"{describe(0)} So it is with all {len(bad):,}. {remedy}")
    refuse_rows(bad, describe, remedy)


def naming_faults(
    truth: Dataset, boxes: Boxes, rows: Ints, read: Callable[[Ints], Shapes]
) -> Shapes:
    """`read` the rows' shapes all at once, and if that fails, find the one to blame."""
    try:
        return read(rows)
    except InputError as error:
        if len(rows) == 1:
            name = record_name(truth, boxes, rows[0])
            raise InputError(f"{name} cannot be read. {error}") from None
        for half in np.array_split(rows, 2):
            naming_faults(truth, boxes, half, read)
        raise
