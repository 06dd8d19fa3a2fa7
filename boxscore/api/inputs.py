"""From what a caller names as truth and detections to a joined scene."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from boxscore.api.options import ImageLabelOptions, SubsetOptions
from boxscore.api.reading import open_labels, paired
from boxscore.api.slice_options import SliceOptions
from boxscore.converters.io.decoding import read_text, split_lines
from boxscore.converters.labels import Labels
from boxscore.converters.options import Purpose, ReadOptions
from boxscore.converters.reading import Readable
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, counted, examples
from boxscore.core.names.files import suffix_of
from boxscore.core.names.splits import usual_name
from boxscore.core.options import Keywords
from boxscore.core.records import record
from boxscore.core.spelling import spell
from boxscore.core.transforms.splits import take_split
from boxscore.core.transforms.subsets import (
    check_renames,
    class_rows,
    image_rows,
    is_pattern,
    rename_classes,
)
from boxscore.evaluator.joining.join import JoinContext, join
from boxscore.evaluator.joining.splits import split_of
from boxscore.evaluator.options import JoinOptions
from boxscore.evaluator.protocols.selection import of_classes
from boxscore.evaluator.protocols.table import PROTOCOLS
from boxscore.evaluator.scene import Scene


@record
class Inputs:
    """How to read and join: the one way in for every function that scores."""

    truth: ReadOptions
    detections: ReadOptions
    joining: JoinOptions
    subset: SubsetOptions
    labelling: ImageLabelOptions

    @staticmethod
    def of(keywords: Keywords, purpose: Purpose | None = None) -> "Inputs":
        """From the last of a call's keywords: any that are left then are mistakes."""
        purpose = purpose or Purpose(shapes=False)
        inputs = Inputs(
            ReadOptions.of(keywords, "truth", purpose),
            ReadOptions.of(keywords, "detections", purpose),
            keywords.take(JoinOptions),
            keywords.take(SubsetOptions),
            keywords.take(ImageLabelOptions),
        )
        keywords.refuse_unclaimed()
        if inputs.labelling.image_labels and purpose.benchmark in set(PROTOCOLS) - {"open-images"}:
            raise InputError(f"{spell('image_labels')} is for {spell('protocol', 'open-images')}.")
        return inputs

    def load(
        self, truth: Readable, detections: Sequence[Readable], slicing: SliceOptions | None = None
    ) -> list[Scene]:
        """One scene for each of `detections`, all on the same truth."""
        truth, detections = paired(truth, detections, self.truth, self.detections)
        options = self.truth
        if slicing and slicing.by is not None:  # the key may be an attribute, read with the shapes
            options = replace(options, purpose=options.purpose._replace(shapes=True))
        labels = open_labels(truth, options)
        splits = [] if self.truth.split else labels.split_names
        likeliest = min(
            splits, key=lambda name: usual_name(name) != "val", default=self.truth.split
        )
        models = [
            self._read_detections(source, partial(labels.read, likeliest)) for source in detections
        ]
        labelled = _split_for(labels, models) if splits else labels.read(likeliest)
        check_renames(self.subset.rename or {}, [labelled, *models])
        labelled, expanded = self._expanded(labelled, models)
        scenes = [self._joined(labelled, model, self._context_of(model)) for model in expanded]
        return with_image_attributes(scenes, slicing and slicing.image_attributes, options.encoding)

    def _read_detections(self, source: Readable, read_truth: Callable[[], Dataset]) -> Dataset:
        """Text files say so little that the truth must help to tell their formats apart."""
        options = self.detections
        if isinstance(source, str | os.PathLike) and suffix_of(os.fspath(source)) not in (
            "json",
            "csv",
        ):
            truth = read_truth()
            keypoints = truth.boxes.keypoints.rows.shape[1] if truth.boxes.keypoints else 0
            purpose = options.purpose._replace(
                truth_classes=truth.classes.names, truth_keypoints=keypoints
            )
            options = replace(options, purpose=purpose)
        return open_labels(source, options).read()

    def _context_of(self, detections: Dataset) -> JoinContext:
        first = next(iter(detections.classes.ids or ()), None)
        if self.detections.names is None or not isinstance(first, int):
            return JoinContext()
        return JoinContext(names_start=first)

    def join(self, truth: Dataset, detections: Dataset, context: JoinContext) -> Scene:
        """Expand, rename, join, and take the subset that was asked for."""
        truth, [detections] = self._expanded(truth, [detections])
        return self._joined(truth, detections, context)

    def _expanded(
        self, truth: Dataset, models: Sequence[Dataset]
    ) -> tuple[Dataset, Sequence[Dataset]]:
        if not any(vars(self.labelling).values()):
            return truth, models
        from boxscore.api.image_labels import expanded

        renames = self.subset.rename or {}
        return expanded(truth, models, self.labelling, renames, self.truth.encoding)

    def _joined(self, truth: Dataset, detections: Dataset, context: JoinContext) -> Scene:
        renames, split = self.subset.rename or {}, self.truth.split or ""
        if len(detections.images.splits) > 1 and split in detections.images.splits:
            note = f"Took the {split!r} split of {detections.source}."
            detections = take_split(detections, split).noting(note)
        context = replace(
            context,
            size_conflict=self.truth.size_conflict,
            scores_shapes=self.detections.purpose.shapes,
        )
        # Numbered detections go by the truth's classes as they were, so they are renamed after.
        if detections.classes.named:
            truth, detections = rename_classes(truth, renames), rename_classes(detections, renames)
        scene = join(truth, detections, self.joining, context)
        scene = scene if detections.classes.named else _renamed(scene, renames)
        scene = only_images(scene, self.subset, self.truth.encoding)
        if not context.in_training:
            scene = replace(scene, notes=(*scene.notes, *_coverage(scene)))
        return only_classes(scene, self.subset)


def only_images(scene: Scene, subset: SubsetOptions, encoding: str | None) -> Scene:
    wanted = subset.only_images
    if isinstance(wanted, str) and is_pattern(wanted) and not os.path.isfile(wanted):
        wanted = [wanted]
    elif isinstance(wanted, str | os.PathLike):
        scene = replace(scene, files=[*scene.files, os.fspath(wanted)])
        lines = split_lines(read_text(os.fspath(wanted), encoding))
        wanted = [line.strip() for line in lines if line.strip()]
    return scene if wanted is None else scene.take_images(image_rows(scene.truth, wanted))


def only_classes(scene: Scene, subset: SubsetOptions) -> Scene:
    if (classes := subset.classes) is None:
        return scene
    return of_classes(
        scene, class_rows(scene.truth, [classes] if isinstance(classes, str) else classes)
    )


def with_image_attributes(scenes: list[Scene], table: Any, encoding: str | None) -> list[Scene]:
    if table is None:
        return scenes
    from boxscore.api.image_attributes import ImageTable

    return list(map(ImageTable(table, encoding).added_to, scenes))


def _split_for(labels: Labels, models: list[Dataset]) -> Dataset:
    listings = {name: labels.images(name) for name in labels.split_names}
    chosen = {
        split_of(model, listings, labels.read, labels.name, names_are_paths=labels.lists_splits)
        for model in models
    }
    if len(chosen) > 1:
        raise InputError(
            f"The detections belong to the splits {examples(sorted(chosen))}. Pass "
            f"{spell('split')}."
        )
    [name] = chosen
    return labels.read(name).noting(f"Scoring the {name!r} split of {labels.name}.")


def _coverage(scene: Scene) -> list[str]:
    """A run that stopped half-way looks just like a poor model."""
    is_labelled, is_covered = scene.truth.has_boxes, scene.detections().has_boxes
    missed = ~is_covered[is_labelled]
    # The labelled images after the last one that has a detection.
    tail = int(np.argmin(missed[::-1])) if len(missed) else 0
    stops_short = tail >= 5 and missed[: len(missed) - tail].mean() < 0.1
    if not is_covered.any() or not (stops_short or missed.sum() > len(missed) / 5):
        return []
    return [
        f"Detections cover {is_covered.sum():,} of {counted(len(is_covered), 'image')}, and the "
        "truths of the others count as missed. If the model was not run on them all, list those "
        f"that it saw with {spell('only_images')}."
    ]


def _renamed(scene: Scene, renames: Mapping[str, str]) -> Scene:
    detections = rename_classes(scene.detections(), renames).boxes
    return replace(scene, truth=rename_classes(scene.truth, renames), detected=detections)
