"""Join detections to truth: map their images and classes to the truth's, and align units."""

from dataclasses import replace
from functools import cache

import numpy as np

from boxscore.core.arrays import Floats, Ints
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, counted, examples, quote
from boxscore.core.names.images import AMBIGUOUS, MISSING
from boxscore.core.records import record
from boxscore.core.spelling import spell
from boxscore.core.transforms.skeletons import points_differ
from boxscore.evaluator.joining.choice import Choice
from boxscore.evaluator.joining.class_diagnosis import ClassDiagnosis
from boxscore.evaluator.joining.diagnosis import diagnose_boxes
from boxscore.evaluator.joining.evidence import ClassEvidence, Sample, is_convincing, is_far_better
from boxscore.evaluator.joining.mappings import (
    IdMapping,
    Plausibility,
    class_mappings,
    image_mappings,
)
from boxscore.evaluator.joining.named_ids import check_named_ids
from boxscore.evaluator.joining.units import in_units_of, with_agreed_sizes
from boxscore.evaluator.options import JoinOptions
from boxscore.evaluator.scene import Scene

FEWEST_HITS = 3  # fewer can fit another reading by chance


@record
class JoinContext:
    """What the calling function knows, beside its user's options."""

    size_conflict: str = "refuse"
    names_start: int | None = None  # the first number of the names that the caller gave
    fewest_hits: int = FEWEST_HITS
    scores_shapes: bool = False  # masks or keypoints, and not only the boxes that come with them
    # A training loop has its own conventions, and must outlive whatever its model predicts.
    in_training: bool = False
    usual_images: str | None = None
    usual_classes: str | None = None
    doubts_classes: bool = True  # whether other numberings of the classes are tried


def join(truth: Dataset, detections: Dataset, options: JoinOptions, context: JoinContext) -> Scene:
    return _Join(truth, detections, options, context).scene()


class _Join:
    def __init__(
        self, truth: Dataset, detections: Dataset, options: JoinOptions, context: JoinContext
    ) -> None:
        self.notes = [*truth.notes, *detections.notes]
        self.truth, self.options = self._without_scores(truth), options
        self.context = context
        self.declared = detections.classes
        self.detections = _in_use(_with_scores(detections, truth))

    def _without_scores(self, truth: Dataset) -> Dataset:
        if not truth.boxes.scored:
            return truth
        self.notes.append(f"The truth, {truth.source}, has scores. They play no part.")
        return replace(truth, boxes=truth.boxes.without_columns("score"))

    def scene(self) -> Scene:
        detections, options, files = (
            self.detections,
            self.options,
            [*self.truth.provenance.files, *self.detections.provenance.files],
        )
        if not len(detections.boxes):
            notes = (*self.notes, f"{detections.source} holds no detections.")
            return Scene(self.truth, detections.boxes, detections.source, notes, files)
        images = self._images()
        if detections.provenance.named_ids and not (options.as_is or options.match_images):
            self.notes += check_named_ids(self.truth, detections, images[0])
        places = images[0].places
        self.truth, detections = with_agreed_sizes(
            self.truth, detections, places, self.context.size_conflict
        )
        self.detections = detections = self._better_layout(detections, places)
        if not options.as_is:
            self.notes += self._diagnose_shapes(places)  # first, for boxes may come from shapes
            self.notes += diagnose_boxes(self.truth, detections, images, self.context.fewest_hits)
        diagnosis = ClassDiagnosis(
            self.truth, detections, places, self.declared, self.context.fewest_hits
        )
        classes = self._classes(places, diagnosis)
        is_open = self.context.doubts_classes and not (options.as_is or detections.classes.implied)
        if is_open and len(self.truth.classes) > 1:
            self.notes += diagnosis.check(classes, self.context.names_start)
        _refuse_reordered_keypoints(self.truth, detections, classes[0].places)
        boxes = detections.boxes.renumbered(places, classes[0].places)
        detections = in_units_of(
            self.truth, replace(detections, images=self.truth.images, boxes=boxes), self.notes
        )
        notes, shapes = tuple(dict.fromkeys(self.notes)), detections.provenance.offered_shapes
        return Scene(self.truth, detections.boxes, detections.source, notes, files, shapes)

    def _images(self) -> list[IdMapping]:
        sample = cache(lambda: Sample.of_best(self.truth, self.detections))

        def fit(mapping: IdMapping) -> Floats:
            return sample().fit(sample().pairs(mapping.places))

        return Choice(
            "image",
            self.truth,
            self.detections,
            image_mappings(self.detections.images, self.truth.images),
            support=lambda mapping: fit(mapping).sum(),
            confirmed=lambda mapping: is_convincing(fit(mapping)),
            skip_unknown=self.options.skip_unknown,
            notes=self.notes,
        ).make(self.options.match_images, self.context.usual_images)

    def _diagnose_shapes(self, image_places: Ints) -> list[str]:
        if not (self.truth.boxes.shapes and self.detections.boxes.shapes):
            return []
        from boxscore.evaluator.joining.shape_diagnosis import diagnose_shapes

        return diagnose_shapes(
            self.truth,
            self.detections,
            image_places,
            self.context.fewest_hits,
            scores_shapes=self.context.scores_shapes,
        )

    def _better_layout(self, detections: Dataset, image_places: Ints) -> Dataset:
        """Let the truth choose, where the detections' rows can be read in two ways."""
        alternative = detections.provenance.alternative
        if alternative is None:
            return detections

        def fit(dataset: Dataset) -> Floats:
            sample = Sample.of_best(self.truth, dataset)
            return sample.fit(sample.pairs(image_places))

        fit_now, note = fit(detections), alternative.note
        if fit_now.mean() < 0.5 and not self.options.as_is:
            other = replace(detections, boxes=alternative.reread(detections.boxes))
            if is_far_better(fit(other), fit_now):
                detections, note = other, alternative.note_if_reread
            elif alternative.refusal and not is_far_better(fit_now, fit(other)):
                raise InputError(alternative.refusal)
        self.notes += filter(None, [note])
        return detections

    def _classes(self, image_places: Ints, diagnosis: ClassDiagnosis) -> list[IdMapping]:
        truth, detections = self.truth.classes, self.detections.classes
        if detections.implied or (truth.implied and len(detections) == 1):
            only = self._only_class()
            return [IdMapping("name", "the only class", Plausibility.STANDARD, lambda: [only])]
        mappings = class_mappings(detections, truth)
        if detections.named and truth.named and self.options.match_classes in (None, "name"):
            return [self._by_name(mappings[0], diagnosis)]
        evidence = cache(lambda: ClassEvidence(self.truth, self.detections, image_places))

        def confirmed(mapping: IdMapping) -> bool:
            return (len(truth) == 1 and mapping.covers) or evidence().confirms(mapping.places)

        def support(mapping: IdMapping) -> float:
            return float(evidence().right(mapping.places).sum())

        skip_unknown = self.options.skip_unknown
        choice = Choice(
            "class",
            self.truth,
            self.detections,
            mappings,
            support,
            confirmed,
            skip_unknown,
            self.notes,
            self.context.in_training,
        )
        return choice.make(
            self.options.match_classes, None if detections.named else self.context.usual_classes
        )

    def _only_class(self) -> int:
        boxes = self.truth.boxes
        in_use = np.unique(boxes.label[~boxes.flagged("crowd", "ignore")])
        if len(in_use) == 1:
            return int(in_use[0])
        names = self.truth.classes.names

        from boxscore.evaluator.protocols.pedestrian import BYSTANDERS, person_class

        if names and (BYSTANDERS.intersection(names) or not len(in_use)):
            return person_class(self.truth)
        raise InputError(
            f"{self.detections.source} gives no classes, and the truth has {examples(names)}. Add "
            "a class column, or name the one class in a file and pass that with "
            f"{spell('dt_names')}."
        )

    def _by_name(self, mapping: IdMapping, diagnosis: ClassDiagnosis) -> IdMapping:
        """A named class that only the detector knows is reported, and not scored."""
        names, known = self.detections.classes.names, self.truth.classes.names
        places = mapping.places.tolist()
        is_open = not (self.options.skip_unknown or self.options.as_is)
        if is_open and MISSING in places and (renames := diagnosis.renames(mapping.places)):
            raise InputError(
                f"{self.detections.source} has classes that the truth lacks, whose boxes lie on "
                f"classes that only the truth has. Pass {spell('rename', renames)} if they are "
                f"the same, or else {spell('skip_unknown', True)}."
            )
        is_hopeless = max(places) < 0 and not (
            self.options.skip_unknown or self.context.in_training
        )
        if AMBIGUOUS in places or is_hopeless:
            raise InputError(
                f"The classes of {self.detections.source} ({examples(names)}) do not each name "
                f"one of the truth's ({examples(known)}). Map them with {spell('rename')}, number "
                f"them with {spell('gt_names')} and {spell('dt_names')}, or pass "
                f"{spell('skip_unknown', True)}."
            )
        if unknown := [name for name, place in zip(names, places, strict=True) if place < 0]:
            count = counted(
                int((mapping.places[self.detections.boxes.label] < 0).sum()), "detection"
            )
            self.notes.append(
                f"Not scored: {count} of classes that the truth lacks ({examples(unknown, 8)}). "
                f"{spell('rename')} maps a class."
            )
        pairs = (
            (name, known[place]) for name, place in zip(names, places, strict=True) if place >= 0
        )
        if respelt := [f"{name} = {other}" for name, other in pairs if name != other]:
            self.notes.append(
                f"Matched class names that differ in spelling or are synonyms: {examples(respelt)}."
            )
        return mapping


def _refuse_reordered_keypoints(truth: Dataset, detections: Dataset, places: Ints) -> None:
    known, given = (side.classes.attributes.get("keypoints") for side in (truth, detections))
    if known is None or given is None or detections.boxes.keypoints is None:
        return
    for names, place in zip(given, places.tolist(), strict=True):
        others = known[place] if place >= 0 else None
        if points_differ(names, others) and set(map(str, names)) == set(map(str, others or ())):
            raise InputError(
                f"{detections.source} has the keypoints of {truth.classes.names[place]!r} in "
                f"another order than the truth: {quote(names)} against {quote(others)}. Put them "
                "in the truth's order."
            )


def _with_scores(detections: Dataset, truth: Dataset) -> Dataset:
    if not len(detections.boxes):
        return replace(detections, boxes=detections.boxes.with_columns(score=np.empty(0)))
    if detections.boxes.scored:
        return detections
    if truth.boxes.scored:
        raise InputError(f"Only {truth.source} has scores. Give the truth first, then detections.")
    raise InputError(
        f"{detections.source} has no scores, so its detections cannot be ranked. Save them with "
        "their confidence (Ultralytics: save_conf=True), or name the score's column with "
        f"{spell('dt_format')}. A whole number after a YOLO box is taken for a track id."
    )


def _in_use(detections: Dataset) -> Dataset:
    """Only the images and classes that have detections need a place in the truth."""
    if detections.images.named and not (has_boxes := detections.has_boxes).all():
        detections = detections.take_images(np.flatnonzero(has_boxes).tolist())
    if (
        not detections.images.named
        and not detections.classes.named
        and detections.classes.numbering == "id"
    ):
        return detections
    used = np.flatnonzero(np.bincount(detections.boxes.label, minlength=len(detections.classes)))
    return detections.take_classes(used.tolist())
