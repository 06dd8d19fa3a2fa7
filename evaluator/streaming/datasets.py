"""A training loop's predictions and targets as data sets.

Targets must be right, as any truth must. Predictions may be whatever a poor model makes.
"""

from dataclasses import replace

import numpy as np

from boxscore.core.arrays import Array, Ints
from boxscore.core.catalog import Classes, Images
from boxscore.core.checks import checked_boxes
from boxscore.core.dataset import Dataset
from boxscore.core.errors import counted, examples
from boxscore.core.finite import all_finite, is_finite
from boxscore.core.objects import FLAGS, Boxes
from boxscore.core.per_object import classes_of, with_class_names
from boxscore.core.shapes.boxes import BoxFormat, to_xywh
from boxscore.core.spelling import spell
from boxscore.evaluator.streaming.batches import OPTIONAL_KEYS, Batch, Side
from boxscore.evaluator.streaming.records import refuse_pixels
from boxscore.evaluator.streaming.shapes import have_finite_points, matching_nothing, with_shapes


def detections_of(batch: Batch, box_format: BoxFormat, names: dict[int, str] | None) -> Dataset:
    side = batch.predictions
    numbers = np.asarray(side.columns.get("boxes", np.empty((0, 4))), np.float64)
    if box_format.relative:
        refuse_pixels(numbers, box_format, "predictions")
    columns = {"score": np.asarray(side.columns.get("scores", ()), np.float64)}
    classes, label = _classes(side, "predictions")
    boxes, notes = _made_finite(
        with_shapes(Boxes(side.image_rows, label, numbers, columns), side.shapes)
    )
    boxes = replace(boxes, xywh=to_xywh(boxes.xywh, box_format.order))
    if names is not None and not classes.named:
        unnamed = {
            n: f"label {n}" for n in classes.ids or [] if isinstance(n, int) and n not in names
        }
        classes, boxes = with_class_names(classes, boxes, names | unnamed, str, "")
    dataset = Dataset(
        _images(batch), classes, boxes, "the model's output", tuple(notes), box_format.relative
    )
    return dataset.with_provenance(box_format=box_format)


def _made_finite(boxes: Boxes) -> tuple[Boxes, list[str]]:
    """What a model that diverged predicts is kept, as false positives."""
    numbers, score, has_points = boxes.xywh, boxes.score, have_finite_points(boxes)
    if has_points.all() and all_finite(numbers) and all_finite(score):
        return boxes, []
    is_ranked = is_finite(score)
    is_broken = ~(has_points & is_ranked & is_finite(numbers).all(axis=1))
    boxes = boxes.with_columns(score=np.where(is_ranked, score, score[is_ranked].min(initial=0)))
    return matching_nothing(boxes, is_broken), [
        f"Found a NaN or infinite number in {counted(is_broken.sum(), 'prediction')}. Such "
        "predictions count as false positives."
    ]


def unused_key_notes(batch: Batch) -> list[str]:
    """A key that is misspelt would otherwise change the score without a word."""
    sides = {"predictions": batch.predictions, "targets": batch.targets}
    return [
        f"Made no use of {examples(sorted(side.unused_keys, key=str), 12)} in the {what}."
        for what, side in sides.items()
        if side.unused_keys
    ]


def truth_of(
    batch: Batch,
    box_format: BoxFormat,
    names: dict[int, str] | None,
    predicted: Classes,
) -> Dataset:
    """Without `names`, the classes are those of the targets and the `predicted` ones."""
    (side, padding_notes), images = _without_padding(batch.targets), _images(batch)
    image, (classes, label) = side.image_rows, _classes(side, "targets")
    if names is None and (predicted.named == classes.named or not len(classes)):
        keys = [*(classes.ids or classes.names), *(predicted.ids or predicted.names)]
        keys = list(dict.fromkeys(keys))
        classes = Classes(list(map(str, keys))) if predicted.named else Classes.numbered(keys)
    columns: dict[str, Array] = {
        name: side.columns[key].astype(bool if name in FLAGS else np.float64)
        for key, (name, _) in OPTIONAL_KEYS.items()
        if key in side.columns
    }
    numbers = np.asarray(side.columns.get("boxes", np.empty((0, 4))), np.float64)

    def locate(row: int) -> str:
        return f"the targets of image {images.names[image[row]]}"

    boxes = Boxes(image, label, numbers, columns)
    boxes, notes = checked_boxes(
        boxes, box_format, locate, box_option="gt_box", are_detections=False
    )
    boxes = with_shapes(boxes, side.shapes)
    if names is not None and not classes.named:
        classes, boxes = with_class_names(
            classes, boxes, names, locate, f"Add it to {spell('names')}."
        )
        classes = replace(classes, numbering="id")  # the labels are the ids, also from 0
    dataset = Dataset(
        images, classes, boxes, "the list of targets", (*padding_notes, *notes), box_format.relative
    )
    return dataset.with_provenance(box_format=box_format)


def _without_padding(targets: Side) -> tuple[Side, list[str]]:
    """Batches are often filled up with empty boxes, whose label is -1 or 0."""
    if not targets.columns or not (is_blank := (targets.columns["boxes"] <= 0).all(axis=1)).any():
        return targets, []
    labels = targets.columns["labels"]
    is_padding = (
        is_blank & (labels < 0) if labels.dtype.kind in "fi" else np.zeros(len(labels), bool)
    )
    counts = np.bincount(targets.image_rows[~is_padding], minlength=len(targets.counts))
    notes = []
    if padding := int(is_padding.sum()):
        notes.append(
            f"Left out {counted(padding, 'target')} as padding: no box, and a label below 0."
        )
    if empty := int((is_blank & ~is_padding).sum()):
        notes.append(
            f"{counted(empty, 'target')} with a box of zeros will be missed. If they are padding, "
            "label them -1."
        )
    return targets.of_objects(np.flatnonzero(~is_padding), counts), notes


def _images(batch: Batch) -> Images:
    ids = [id_ for id_ in batch.ids if id_ is not None]
    images = Images.unsized(ids, are_ids=all(isinstance(id_, int) for id_ in ids))
    if not any(batch.sizes):
        return images
    return replace(images, sizes=np.array([size or (np.nan, np.nan) for size in batch.sizes]))


def _classes(side: Side, what: str) -> tuple[Classes, Ints]:
    labels = side.columns.get("labels", np.empty(0, np.int64))
    if labels.dtype.kind == "f" and what == "predictions":  # a model that diverged names no class
        labels = np.where(np.isfinite(labels), labels, -1)
    return classes_of(labels, lambda _: f"The {what}", "id")
