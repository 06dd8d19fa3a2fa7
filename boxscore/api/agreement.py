"""Whether two label sets agree."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from boxscore.api.agreement_options import AgreementOptions, AgreementOutputOptions
from boxscore.api.label_sets import LabelSets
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
# What each IoU type compares, and the columns that can give it.
_SHAPES = {
    "segm": ("masks", ("masks", "polygons")),
    "keypoints": ("keypoints", ("keypoints",)),
    "rotated": ("rotated boxes", ("rotated",)),
}


@dataclass(frozen=True, repr=False)
class Agreement:
    """How far two label sets agree. A fraction is NaN where it is undefined.

    Attributes:
        metrics: `F1`, `mean_IoU`, and the counts `matched`, `other_class`, `only_a` and `only_b`.
        counts: `objects_a`, `objects_b`, `other_flags`, `images`, `images_only_a` and
            `images_only_b`.
        per_class: The same numbers for each class that has objects, but for those of images.
        class_disagreements: The class in A, the class in B and a count, the most frequent first.
        images: The same numbers for the 20 images that differ most.
    """

    iou_type: str
    iou_threshold: float
    metrics: dict[str, float]
    counts: dict[str, int]
    per_class: dict[str, dict[str, float]]
    class_disagreements: list[ClassDisagreement]
    images: list[dict[str, Any]]
    notes: list[str]

    def require(self, *conditions: str) -> Gates:
        """Check conditions, as `agree --require` does. The outcome is true if all are met.

        Args:
            *conditions: On any of `metrics` and `counts`, such as `F1>=1`, `cat:only_a<=0` or
                `*:mean_IoU>=0.9`.
        """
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
    iou_type, on_shapes = _shape_to_compare(sides, matching.iou_type)
    pairing = Pairing.of(sides, asked_for(matching, overlap_for(iou_type)), threshold)
    agreement = _summarised(pairing, iou_type, threshold, [*notes, *on_shapes])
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
        raise InputError(f"{spell('iou')} takes one number above 0 and up to 1, unlike {iou!r}.")
    return float(values[0])


def _shape_to_compare(sides: tuple[Dataset, Dataset], asked: str | None) -> tuple[str, list[str]]:
    """The IoU type, and notes on the shapes that it leaves unseen."""
    owners = {
        name: [side for side in sides if _has_any(side, kinds)]
        for name, (_, kinds) in _SHAPES.items()
    }
    needed = "segm" if asked == "boundary" else asked
    if needed in ("segm", "keypoints"):
        for side in sides:
            stand_ins = owners["rotated"] if needed == "segm" else []
            if len(side.boxes) and side not in owners[needed] + stand_ins:
                raise InputError(
                    f"{side.source} has no {_SHAPES[needed][0]}. Leave out {spell('iou_type')} to "
                    "compare boxes."
                )
    if asked is not None:
        return asked, []
    iou_type = "rotated" if len(owners["rotated"]) == 2 else "bbox"
    return iou_type, [
        f"Both sides have {_SHAPES[name][0]}, which {spell('iou_type', name)} compares."
        if len(having) == 2
        else f"Only {having[0].source} has {_SHAPES[name][0]}, so they are not compared."
        for name, having in owners.items()
        if having and name != iou_type
    ]


def _has_any(side: Dataset, kinds: tuple[str, ...]) -> bool:
    return any(shapes.present.any() for kind, shapes in side.boxes.shapes.items() if kind in kinds)


def _summarised(pairing: Pairing, iou_type: str, threshold: float, notes: list[str]) -> Agreement:
    images, classes = pairing.sides[0].images, pairing.sides[0].classes
    overall, by_class, by_image = _row(pairing.overall(), 0), pairing.by_class(), pairing.by_image()
    metrics = {key: overall.pop(key) for key in _METRICS}
    in_a, in_b = (images.attributes[key] for key in IS_IN)
    of_images = {
        "images": len(images),
        "images_only_a": int((~in_b).sum()),
        "images_only_b": int((~in_a).sum()),
    }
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
    )


def _row(columns: Columns, row: int) -> dict[str, Any]:
    return {key: column[row].item() for key, column in columns.items()}
