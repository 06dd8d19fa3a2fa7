"""Whether two label sets agree."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from boxscore.api.agreement_options import AgreementOptions, AgreementOutputOptions
from boxscore.api.label_sets import LabelSets
from boxscore.api.result import iou_types_of
from boxscore.converters.options import Purpose
from boxscore.converters.reading import Readable
from boxscore.core.arrays import Columns
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, counted
from boxscore.core.options import Keywords
from boxscore.core.spelling import spell
from boxscore.evaluator.analysis.agreement import OUTCOMES, ClassDisagreement, Pairing
from boxscore.evaluator.joining.sides import IS_IN
from boxscore.evaluator.options import asked_for
from boxscore.evaluator.overlap.table import overlap_for
from boxscore.render.gates import Gates, Numbers, gates
from boxscore.render.json_data import json_data
from boxscore.render.tables import table

_METRICS = ("F1", "mean_IoU", *OUTCOMES)
_MOST_LISTED = 20
_MOST_PRINTED = 10
_SHAPE_NAMES = {"segm": "masks", "keypoints": "keypoints", "rotated": "rotated boxes"}


@dataclass(frozen=True, repr=False)
class Agreement:
    """How far two label sets agree. A fraction is NaN where it is undefined.

    Attributes:
        metrics: `F1`, `mean_IoU`, and the counts `matched`, `other_class`, `only_a` and `only_b`.
        counts: `objects_a`, `objects_b`, `other_flags`, `images`, `images_only_a`,
            `images_only_b`, and `differences`, which adds up every kind of difference.
        per_class: The same numbers for each class that has objects, but for those of images.
        class_disagreements: The class in A, the class in B and a count, the most frequent first.
        images: The same numbers for the 20 images that differ most.
        not_compared: Unless `iou_type` was given, a note on each further shape, by its IoU type.
    """

    iou_type: str
    iou_threshold: float
    metrics: dict[str, float]
    counts: dict[str, int]
    per_class: dict[str, dict[str, float]]
    class_disagreements: list[ClassDisagreement]
    images: list[dict[str, Any]]
    notes: list[str]
    not_compared: dict[str, str]

    def require(self, *conditions: str) -> Gates:
        """Check conditions, as `agree --require` does. The outcome is true if all are met.

        Args:
            *conditions: On any of `metrics` and `counts`, such as `F1>=1`, `cat:only_a<=0` or
                `*:mean_IoU>=0.9`.

        Raises:
            InputError: If the sets have shapes that were not compared, and `iou_type` was not
                given. A conversion that lost its masks must not pass on its boxes.
        """
        if conditions and self.not_compared:
            raise InputError(
                f"{' '.join(self.not_compared.values())} Say which shape the conditions are on: "
                f"{spell('iou_type', self.iou_type)} passes over the others."
            )
        return gates(conditions, Numbers(self.metrics | self.counts, self.per_class))

    def to_dict(self) -> dict[str, Any]:
        """What `agree --json` prints, with None for NaN."""
        return dict(json_data(self))

    def __str__(self) -> str:
        columns = ["objects_a", "objects_b", *_METRICS]
        rows = [("(all)", self.metrics | self.counts), *self.per_class.items()]
        parts = [
            f"Matched one to one on {self.iou_type} at IoU {self.iou_threshold:g}, in "
            f"{counted(self.counts['images'], 'image')}\n"
            + table(
                ["class", "A", "B", *_METRICS],
                [[name, *(row[key] for key in columns)] for name, row in rows],
            )
        ]
        if disagreements := self.class_disagreements[:_MOST_PRINTED]:
            header = ["in A", "in B", "objects"]
            parts.append("Class disagreements\n" + table(header, disagreements, names=2))
        if images := self.images[:_MOST_PRINTED]:
            header = ["image", *OUTCOMES, *["other_flags"] * bool(self.counts["other_flags"])]
            lines = [[row[key] for key in header] for row in images]
            parts.append("Images that differ most\n" + table(header, lines))
        return "\n\n".join(parts)

    __repr__ = __str__


def agree(labels_a: Readable, labels_b: Readable, **options: Any) -> Agreement:
    """Tell how far two label sets of the same images agree. Neither needs scores.

    Objects are matched one to one by best overlap, first within each class. Swapping the two sets
    swaps only the sides.

    Args:
        labels_a: A path in any format, or anything else that `read` takes.
        labels_b: The same. Its format, ids, folders and units may differ.
        **options: The options of `boxscore agree`, such as `iou`, `iou_type`, `export`, `draw`,
            `rename` and `b_format`.

    Returns:
        F1, mean IoU and the counts behind them, overall and for each class, with the classes and
        images that differ most.

    Raises:
        InputError: If a set is bad, or it is unclear which images or classes are the same.

    Example:
        >>> assert agree("labels.json", "yolo/data.yaml", iou=0.99).require("F1>=1")
    """
    keywords = Keywords(options)
    matching, output = keywords.take(AgreementOptions), keywords.take(AgreementOutputOptions)
    threshold = _one_threshold(matching.iou)
    purpose = Purpose(shapes=matching.iou_type != "bbox", pictures=output.draw is not None)
    sides, notes = LabelSets.of(keywords, purpose).load(labels_a, labels_b)
    iou_type = _shape_to_compare(sides, matching.iou_type)
    not_compared = {} if matching.iou_type else _other_shapes(sides, iou_type)
    pairing = Pairing.of(sides, asked_for(matching, overlap_for(iou_type)), threshold)
    agreement = _summarised(pairing, iou_type, threshold, notes, not_compared)
    if output.draw is not None:
        from boxscore.render.disagreements import draw_differences

        agreement.notes.append(draw_differences(pairing, output.draw, overwrite=output.overwrite))
    if output.export is not None:
        from boxscore.render.disagreements import export_pairing

        export_pairing(pairing, output.export, overwrite=output.overwrite)
    return agreement


def _one_threshold(iou: object) -> float:
    values = np.ravel(np.asarray(iou))
    if len(values) != 1 or values.dtype.kind not in "if" or not 0 < values[0] <= 1:
        given = ", ".join(map(repr, values.tolist()))
        raise InputError(f"{spell('iou')} takes one number above 0 and up to 1; not {given}.")
    return float(values[0])


def _shape_to_compare(sides: tuple[Dataset, Dataset], asked: str | None) -> str:
    """The IoU type. A side that has objects must have its kind of shape."""
    kinds = [iou_types_of(side.boxes) for side in sides]
    if asked is None:
        return "rotated" if all("rotated" in own for own in kinds) else "bbox"
    needed = "segm" if asked == "boundary" else asked
    for side, own in zip(sides, kinds, strict=True):
        has_outlines = needed == "segm" and "rotated" in own
        if (
            needed in ("segm", "keypoints")
            and len(side.boxes)
            and not (needed in own or has_outlines)
        ):
            raise InputError(
                f"{side.source} has no {_SHAPE_NAMES[needed]}. Pass {spell('iou_type', 'bbox')} to "
                "compare boxes."
            )
    return asked


def _other_shapes(sides: tuple[Dataset, Dataset], iou_type: str) -> dict[str, str]:
    """By IoU type, a note on each further kind of shape that either side has."""
    notes = {}
    for kind, name in _SHAPE_NAMES.items():
        owners = [side.source for side in sides if kind in iou_types_of(side.boxes)]
        if owners and kind != iou_type:
            notes[kind] = (
                f"Both sides have {name}, which {spell('iou_type', kind)} compares."
                if len(owners) == 2
                else f"Only {owners[0]} has {name}, so they are not compared."
            )
    return notes


def _summarised(
    pairing: Pairing,
    iou_type: str,
    threshold: float,
    notes: list[str],
    not_compared: dict[str, str],
) -> Agreement:
    images, classes = pairing.sides[0].images, pairing.sides[0].classes
    overall, by_class, by_image = _row(pairing.overall(), 0), pairing.by_class(), pairing.by_image()
    metrics = {key: overall.pop(key) for key in _METRICS}
    in_a, in_b = (images.attributes[key] for key in IS_IN)
    of_images = {
        "images": len(images),
        "images_only_a": int((~in_b).sum()),
        "images_only_b": int((~in_a).sum()),
    }
    overall["differences"] += int((in_a != in_b).sum())
    notes = [*notes, *not_compared.values()]
    if other_flags := overall["other_flags"]:
        notes.append(
            f"Crowd, difficult or ignore flags differ in {counted(other_flags, 'matched pair')}."
        )
    used = np.flatnonzero(by_class["objects_a"] + by_class["objects_b"]).tolist()
    return Agreement(
        iou_type,
        threshold,
        metrics,
        overall | of_images,
        {classes.names[row]: _row(by_class, row) for row in used},
        pairing.class_disagreements(),
        [
            {"image": images.names[row], **_row(by_image, row)}
            for row in pairing.differing_images()[:_MOST_LISTED].tolist()
        ],
        notes,
        not_compared,
    )


def _row(columns: Columns, row: int) -> dict[str, Any]:
    return {key: column[row].item() for key, column in columns.items()}
