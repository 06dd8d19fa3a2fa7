"""How an `Evaluator` reads its batches and joins them to the truth."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from boxscore.api.inputs import Inputs
from boxscore.api.libraries import as_batch
from boxscore.api.options import SubsetOptions
from boxscore.api.reading import open_labels
from boxscore.converters.options import Names, ReadOptions, StrPath
from boxscore.converters.reading import Readable
from boxscore.converters.resolve.classes import numbered_names
from boxscore.converters.resolve.images import resolve_images, with_given_sizes
from boxscore.core.catalog import Id, Images
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, counted
from boxscore.core.names.files import stem_of
from boxscore.core.names.splits import usual_name
from boxscore.core.shapes.boxes import BoxFormat
from boxscore.core.spelling import spell
from boxscore.evaluator.joining.choice import Undecided
from boxscore.evaluator.joining.evidence import is_far_better
from boxscore.evaluator.joining.join import FEWEST_HITS, JoinContext
from boxscore.evaluator.joining.splits import SplitFit
from boxscore.evaluator.scene import Scene
from boxscore.evaluator.streaming.batches import Batch, Size
from boxscore.evaluator.streaming.datasets import detections_of, truth_of, unused_key_notes
from boxscore.evaluator.streaming.layout import lay_out
from boxscore.evaluator.streaming.records import Record, RecordReader
from boxscore.evaluator.streaming.shapes import TO_RADIANS, refuse_fractions

_HITS_IN_A_TRIAL = 8  # a batch is small and a run is long, so it takes more to stop one


class SetUp:
    """All that stays the same from one epoch to the next."""

    def __init__(
        self,
        inputs: Inputs,
        truth: Readable | None,
        box_format: str,
        names: StrPath | Names | None,
        shape_key: str | None,
    ) -> None:
        sides = {"predictions": inputs.detections, "targets": inputs.truth}
        box_formats = {
            what: BoxFormat.parse(side.box or box_format, is_stated=bool(side.box))
            for what, side in sides.items()
        }
        if inputs.detections.angle or (inputs.truth.angle and truth is None):
            raise InputError(
                f"{spell('dt_angle')} and {spell('gt_angle')} are for files. {TO_RADIANS}"
            )
        self.inputs, self.reader = inputs, RecordReader(box_formats, shape_key)
        self.names = {
            what: numbered_names(replace(side, names=side.names or names))
            for what, side in sides.items()
        }
        self.truth: Dataset | None
        self.truth, self._other_splits = (
            (None, {}) if truth is None else _read_truth(truth, inputs.truth)
        )

    @cached_property
    def image_rows(self) -> dict[Id | None, int]:
        """The truth's images, by name and by id."""
        images = self.truth.images if self.truth else Images.unsized([])
        return {
            key: row for keys in (images.names, images.ids or ()) for row, key in enumerate(keys)
        }

    def dicts(
        self, predictions: Sequence[Any], targets: Sequence[Any] | None
    ) -> tuple[list[Record], list[Record] | None]:
        """With dicts in place of Ultralytics' and supervision's objects."""
        # A model numbers its classes in its own way, so against a truth they go by their names.
        has_names = self.truth is not None and self.truth.classes.named
        by_name = has_names and not self.names["predictions"]
        return as_batch(predictions, targets, self.reader, by_name)

    def batch(self, predictions: Sequence[Record], targets: Sequence[Record] | None) -> Batch:
        batch = self.reader.read(predictions, targets, self._size_of)
        if self.truth is not None and None in batch.ids:
            raise InputError("Each prediction needs an image_id, to find its image in the truth.")
        return batch

    def _size_of(self, image_id: Id | None) -> Size | None:
        if self.truth is not None and image_id in self.image_rows:
            images = self.truth.images.take([self.image_rows[image_id]])
        else:
            images = with_given_sizes(Images.unsized([str(image_id)]), self.inputs.truth)
        return tuple(images.sizes[0]) if images.sized[0] else None

    def has_bad_targets(self, batch: Batch) -> bool:
        """A quick look, for the updates that get no trial."""
        boxes, labels = (batch.targets.columns[key] for key in ("boxes", "labels"))
        names = self.names["targets"]
        return not np.isfinite(boxes).all() or bool(names and set(labels.tolist()) - names.keys())

    def trial_scene(self, batches: Sequence[Batch]) -> Scene | None:
        """None if it takes more batches to tell how they join the truth."""
        # These need not have the classes and images that the options name.
        inputs = replace(self.inputs, subset=SubsetOptions(rename=self.inputs.subset.rename))
        with suppress(Undecided):
            return self._joined(lay_out([[batch] for batch in batches]), inputs, _HITS_IN_A_TRIAL)
        return None

    def scene(self, shards: Sequence[Sequence[Batch]], *, is_trusted: bool) -> Scene:
        """Once the set-up `is_trusted`, whatever is odd is the model's doing."""
        inputs, whole = self.inputs, lay_out(shards)
        if is_trusted:
            inputs = replace(inputs, joining=replace(inputs.joining, as_is=True))
        scene = self._joined(whole, inputs, FEWEST_HITS)
        notes = (*_background_notes(whole, scene), *scene.notes, *unused_key_notes(whole))
        return replace(scene, notes=notes)

    def _joined(self, whole: Batch, inputs: Inputs, fewest_hits: int) -> Scene:
        if not inputs.joining.as_is:
            refuse_fractions(whole.targets.shapes, "targets")
            refuse_fractions(whole.predictions.shapes, "predictions")
        names = self.names["predictions"]
        detections = detections_of(whole, self.reader.stored_format("predictions"), names)
        context = JoinContext(
            names_start=min(names or (), default=None), fewest_hits=fewest_hits, in_training=True
        )
        if self.truth is None:
            return self._with_targets(whole, detections, inputs, context)
        return self._with_truth(self.truth, detections, inputs, context)

    def _with_targets(
        self, whole: Batch, detections: Dataset, inputs: Inputs, context: JoinContext
    ) -> Scene:
        box_format = self.reader.stored_format("targets")
        truth = truth_of(whole, box_format, self.names["targets"], detections.classes)
        truth = resolve_images(truth, None, inputs.truth)
        label = _only_label(whole)
        if label is not None and label not in list(whole.targets.columns.get("labels", ())):
            context = replace(context, doubts_classes=False)  # it may be the background
        joining = replace(inputs.joining, match_images="name" if detections.images.named else "id")
        return replace(inputs, joining=joining).join(
            truth, detections, replace(context, usual_classes="id")
        )

    def _with_truth(
        self, truth: Dataset, detections: Dataset, inputs: Inputs, context: JoinContext
    ) -> Scene:
        ids = truth.images.ids or []
        if ids and (not detections.images.named or {*map(str, ids)} >= {*detections.images.names}):
            context = replace(context, usual_images="id")
        if truth.classes.ids:
            usual = "index" if truth.classes.numbering == "index" else "id"
            context = replace(context, usual_classes=usual)
        self._refuse_other_split(truth, detections)
        unseen = len(truth.images) - len(detections.images)
        if unseen > 0 and inputs.subset.only_images is None:
            note = f"No update named {counted(unseen, 'image')}; their truths count as missed."
            detections = detections.noting(note)
        return inputs.join(truth, detections, context)

    def _refuse_other_split(self, truth: Dataset, detections: Dataset) -> None:
        for name, other in self._other_splits.items() if len(detections.boxes) else ():
            fit, fit_now = (SplitFit.of(split, detections).fit for split in (other, truth))
            if is_far_better(fit, fit_now) and (fit > 0).sum() >= _HITS_IN_A_TRIAL:
                raise InputError(
                    f"The predictions fit the {name!r} split far better than the validation one. "
                    f"Pass {spell('split', name)}."
                )


def _read_truth(truth: Readable, options: ReadOptions) -> tuple[Dataset, dict[str, Dataset]]:
    """Of several splits, the validation one, and those whose images could pass for its own."""
    labels = open_labels(truth, options)
    if options.split or len(labels.split_names) < 2:
        return labels.read(options.split), {}

    def keys(split: str) -> set[Id]:
        images = labels.images(split)
        return {*map(stem_of, images.names), *(images.ids or ())}

    validation = labels.read("val")
    [chosen] = validation.images.splits
    others = (name for name in labels.split_names if usual_name(name) not in ("val", "trainval"))
    lookalikes = {name: labels.read(name) for name in others if keys(name) & keys(chosen)}
    return validation.noting(f"Scoring the {chosen!r} split of {labels.name}."), lookalikes


def _only_label(batch: Batch) -> Id | None:
    """The label of the predictions, if they all have the same."""
    labels = batch.predictions.columns.get("labels", np.arange(0))
    return labels[:1].tolist()[0] if len(labels) and (labels == labels[0]).all() else None


def _background_notes(batch: Batch, scene: Scene) -> list[str]:
    """One class that is numbered wrongly looks just like a model that predicts only background."""
    label, wanted = _only_label(batch), scene.truth.boxes.label
    if label is None or not len(wanted) or np.isin(scene.detected.label[:1], wanted).any():
        return []
    return [
        f"Every prediction has the label {label!r}, which no truth has, so none can match. Unless "
        "that is the background, the classes are numbered differently: "
        f"{spell('match_classes', 'id+1')} adds 1 to the predicted labels, and "
        f"{spell('match_classes', 'id-1')} takes 1 off."
    ]
