"""A scene scored by a protocol. Beyond its numbers, everything is computed when asked for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from boxscore.core.arrays import Bools, Floats
from boxscore.core.errors import counted
from boxscore.core.records import record
from boxscore.core.spelling import spell
from boxscore.evaluator.engine.matching import Matches, match
from boxscore.evaluator.engine.rules import Selection
from boxscore.evaluator.engine.tally import Tally
from boxscore.evaluator.metrics.average_precision import COCO_RECALLS, best_from_recall, precision
from boxscore.evaluator.metrics.summary import Scores, first_threshold_ap
from boxscore.evaluator.options import EngineOptions, asked_for
from boxscore.evaluator.protocols.coco import CocoSummary
from boxscore.evaluator.protocols.protocol import Protocol
from boxscore.evaluator.scene import Scene

if TYPE_CHECKING:
    from boxscore.evaluator.analysis.bootstrap import Intervals
    from boxscore.evaluator.analysis.calibration import Calibration
    from boxscore.evaluator.analysis.confusion import Confusion
    from boxscore.evaluator.analysis.error_types import ErrorBreakdown
    from boxscore.evaluator.analysis.grouping import Bins
    from boxscore.evaluator.analysis.listings import DetectionRow, ImageRow
    from boxscore.evaluator.analysis.outcomes import Outcomes
    from boxscore.evaluator.metrics.coco_arrays import CocoArrays
    from boxscore.evaluator.metrics.curves import Curve
    from boxscore.evaluator.metrics.operating_points import OperatingPoints
    from boxscore.evaluator.metrics.roc import Roc

DEFAULT_SCORE_THRESHOLD = 0.5


class Verification(NamedTuple):
    """The two engines' precision, recall and scores arrays, held against each other."""

    largest_difference: float
    ok: bool


@record
class Evaluation:
    metrics: dict[str, float]
    per_class: dict[str, dict[str, float]]
    notes: list[str]
    rules: Protocol
    scene: Scene  # as it was joined
    selection: Selection  # as the protocol saw it
    engine: str = "native"
    verification: Verification | None = None
    by: str | None = None  # the key of the `slices`
    slices: Mapping[str, Evaluation] = field(default_factory=dict)
    _matches: Matches | None = None
    _arrays: CocoArrays | None = None

    @classmethod
    def of(cls, scene: Scene, protocol: Protocol, options: EngineOptions | None = None) -> Self:
        options = options or EngineOptions()
        protocol = protocol.with_overlap(asked_for(options, protocol.overlap))
        first, second = cls._native, cls._reference
        if options.engine == "pycocotools":
            first, second = second, first
        evaluation = first(scene, protocol)
        if not options.verify:
            return evaluation
        difference = evaluation.arrays.largest_difference(second(scene, protocol).arrays)
        return replace(evaluation, verification=Verification(difference, ok=difference == 0))

    @classmethod
    def _native(cls, scene: Scene, protocol: Protocol) -> Self:
        selection = protocol.select(scene)
        matches = match(selection)
        evaluation = cls._of_matches(matches, protocol, scene)
        evaluation.notes.extend(_notes(selection, protocol))
        if cut := len(selection.scene.detected) - len(matches.rows):
            evaluation.notes.append(
                f"The cap of {protocol.max_dets[-1]} for each image and class cut off "
                f"{counted(cut, 'detection')}; {spell('max_dets')} raises it."
            )
        return evaluation

    @classmethod
    def _reference(cls, scene: Scene, protocol: Protocol) -> Self:
        from boxscore.evaluator.reference.runner import run_pycocotools

        selection = protocol.select(scene)
        arrays = run_pycocotools(protocol, selection)
        summary = CocoSummary(recall_by_threshold=protocol.overlap.name == "keypoints")
        scores = summary.scores_of_bands(partial(arrays.band_scores, protocol), protocol)
        evaluation = cls._of_scores(
            scores, protocol, scene, selection, engine="pycocotools", _arrays=arrays
        )
        return replace(evaluation, notes=_notes(selection, protocol))

    @classmethod
    def _of_matches(cls, matches: Matches, protocol: Protocol, scene: Scene) -> Self:
        scores = protocol.summary.scores(matches, protocol, scene)
        return cls._of_scores(scores, protocol, scene, matches.selection, _matches=matches)

    @classmethod
    def _of_scores(
        cls, scores: Scores, protocol: Protocol, scene: Scene, selection: Selection, **more: Any
    ) -> Self:
        truth, count = selection.scene.truth, len(selection.scene.truth.classes)
        counts = ~selection.is_ignored
        columns = scores.per_class | {
            "truths": np.bincount(truth.boxes.label[counts], minlength=count),
            "detections": np.bincount(selection.scene.detected.label, minlength=count),
        }
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        per_class = {
            name: dict(zip(columns, row, strict=True))
            for name, row in zip(truth.classes.distinct_names(), rows, strict=True)
        }
        return cls(scores.metrics, per_class, [], protocol, scene, selection, **more)

    def with_slices(self, by: str, bins: Bins = None) -> Self:
        """The same evaluation, with `slices` by a key that its truth has."""
        from boxscore.evaluator.analysis import slices

        detections = self.rules.overlap.with_areas(self.scene.detected)
        parts, scored = slices.slices_by(by, self.scene.truth, detections, bins), {}
        for name, part in parts.items():
            if isinstance(part, slices.ImageSlice):
                scored[name] = self._of_images(part.images)
            elif (evaluation := self._of_objects(*part)).truths:
                scored[name] = evaluation
        notes = [note for note in self.notes if note != slices.SHARED_FALSE_POSITIVES]
        notes += [slices.SHARED_FALSE_POSITIVES] * slices.share_detections(parts)
        return replace(self, notes=notes, by=by, slices=scored)

    def _of_images(self, images: Bools) -> Self:
        from boxscore.evaluator.engine.narrowing import narrowed

        scene = self.scene.take_images(np.flatnonzero(images).tolist())
        selection = self.rules.select(scene)
        matches = narrowed(self.matches, images, selection) or match(selection)
        return self._of_matches(matches, self.rules, scene)

    def _of_objects(self, truths: Bools, detections: Bools) -> Self:
        """As in a size band, a detection prefers a truth that counts, so they are matched anew."""
        scene = self.scene.with_boxes(
            self.scene.truth.boxes.with_columns(outside=~truths),
            self.scene.detected.with_columns(outside=~detections),
        )
        return self._of_matches(match(self.rules.select(scene)), self.rules, scene)

    @property
    def images(self) -> int:
        """How many were scored."""
        return len(self.scene.truth.images)

    @property
    def truths(self) -> int:
        """How many count."""
        return int(sum(row["truths"] for row in self.per_class.values()))

    @property
    def protocol(self) -> str:
        return self.rules.name

    @property
    def iou_type(self) -> str:
        return self.rules.overlap.name

    @property
    def class_columns(self) -> list[str]:
        """The per-class numbers worth a column."""
        return self.rules.summary.class_columns(self.metrics)

    @cached_property
    def matches(self) -> Matches:
        return self._matches or match(self.selection)

    @cached_property
    def arrays(self) -> CocoArrays:
        """`precision`, `recall` and `scores`, as in pycocotools' `COCOeval.eval`."""
        from boxscore.evaluator.metrics.coco_arrays import coco_arrays

        return self._arrays or coco_arrays(self.matches)

    @property
    def precision(self) -> Floats:
        """(thresholds, recalls, classes, bands, caps), with -1 where undefined."""
        return self.arrays.precision

    @property
    def recall(self) -> Floats:
        """(thresholds, classes, bands, caps), with -1 where undefined."""
        return self.arrays.recall

    @property
    def scores(self) -> Floats:
        """The score at each point of `precision`."""
        return self.arrays.scores

    @cached_property
    def curves(self) -> dict[str, Curve]:
        """For each class: `score`, `precision`, `recall`, `f_beta()`, `fppi`, `miss_rate`."""
        from boxscore.evaluator.metrics.curves import class_curves

        return dict(zip(self.per_class, class_curves(self.matches), strict=True))

    @cached_property
    def pooled_curve(self) -> Curve:
        """The curve of all classes' detections together."""
        from boxscore.evaluator.metrics.curves import pooled_curve

        return pooled_curve(self.matches)

    @cached_property
    def class_aps(self) -> Floats:
        """(classes,): AP at the first IoU threshold."""
        return first_threshold_ap(Tally(self.matches))

    @cached_property
    def mean_precision(self) -> tuple[Floats, Floats]:
        """101 recalls, and at each the mean over the classes of the precision's envelope."""
        tally = Tally(self.matches)
        table = best_from_recall([next(tally.hits())], tally.positives(), COCO_RECALLS, precision)
        return COCO_RECALLS, table[0].mean(axis=1)

    def operating_points(
        self,
        score_threshold: float = DEFAULT_SCORE_THRESHOLD,
        beta: float = 1,
        demand: str | None = None,
    ) -> OperatingPoints:
        """Counts at a threshold, the best thresholds, and those under `precision>=0.9` or so."""
        from boxscore.evaluator.metrics.operating_points import operating_points

        iou = self.rules.iou_thresholds[0]
        return operating_points(self.curves, self.pooled_curve, iou, score_threshold, beta, demand)

    def roc(self, score_threshold: float = DEFAULT_SCORE_THRESHOLD) -> dict[str, Roc]:
        """For each class, over images: see `roc.DEFINITION`."""
        from boxscore.evaluator.metrics.roc import class_rocs

        verified = self.rules.selector.verified(self.selection.scene)
        rocs = class_rocs(self.matches, score_threshold, verified)
        return dict(zip(self.per_class, rocs, strict=True))

    @cached_property
    def outcomes(self) -> Outcomes:
        from boxscore.evaluator.analysis.outcomes import Outcomes

        return Outcomes(self.matches)

    def errors(self) -> ErrorBreakdown:
        """False positives and misses by kind, with the AP that each kind costs."""
        from boxscore.evaluator.analysis.error_types import error_breakdown

        return error_breakdown(self.outcomes)

    def confusion(self, score_threshold: float = DEFAULT_SCORE_THRESHOLD) -> Confusion:
        """Which classes are taken for which, among the detections with at least that score."""
        from boxscore.evaluator.analysis.confusion import confusion

        return confusion(self.outcomes, score_threshold)

    def calibration(self, bins: int = 10) -> Calibration:
        """How well the scores foretell that a detection is right, in `bins` of scores."""
        from boxscore.evaluator.analysis.calibration import calibration

        return calibration(self.outcomes, bins)

    def per_image(self, score_threshold: float = DEFAULT_SCORE_THRESHOLD) -> list[ImageRow]:
        """Each image's TP, FP and FN, among the detections with at least that score."""
        from boxscore.evaluator.analysis.listings import ImageRow, as_rows, image_columns

        return as_rows(ImageRow, image_columns(self.outcomes, score_threshold))

    def per_detection(self) -> list[DetectionRow]:
        """The outcome of each detection that the protocol's cap let through."""
        from boxscore.evaluator.analysis.listings import DetectionRow, as_rows, detection_columns

        return as_rows(DetectionRow, detection_columns(self.outcomes))

    def label_suspects(self, most: int = 50) -> list[DetectionRow]:
        """Confident detections that suggest a missing label, or a wrong one."""
        from boxscore.evaluator.analysis.listings import DetectionRow, as_rows, detection_columns

        return as_rows(
            DetectionRow, detection_columns(self.outcomes, self.outcomes.label_suspects(most))
        )

    def bootstrap(self, resamples: int = 1000, seed: int = 0) -> Intervals:
        """95% intervals on the headline number, overall and for each class."""
        from boxscore.evaluator.analysis.bootstrap import bootstrap

        return bootstrap(self.matches, self.rules.summary, resamples, seed)


def _notes(selection: Selection, protocol: Protocol) -> list[str]:
    notes = [*selection.scene.notes, *selection.notes]
    counts = ~selection.is_ignored
    if flagged := int((selection.scene.truth.boxes.flagged("difficult", "ignore") & counts).sum()):
        notes.append(
            f"By this protocol's rules, {counted(flagged, 'box')} marked difficult or ignore "
            f"count as ordinary; {spell('ignore_difficult', True)} sets them aside."
        )
    return notes + protocol.summary.notes(selection)
