"""Notice masks, keypoints or rotated boxes that mean something else than they were read as.

Only a few of the best detections are looked at, with the truths in their images.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from boxscore.core.arrays import Floats, Ints, distinct_ints
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError
from boxscore.core.objects import Boxes
from boxscore.core.records import record
from boxscore.core.spelling import spell
from boxscore.evaluator.joining import shape_readings
from boxscore.evaluator.joining.evidence import Sample, fit_of, is_convincing, is_far_better
from boxscore.evaluator.joining.shape_readings import Reading
from boxscore.evaluator.overlap.box import box_pairs
from boxscore.evaluator.overlap.pairs import NO_PAIRS, Grouped, Overlap, Pairs
from boxscore.evaluator.overlap.table import overlap_for

_SIGMA = 0.07  # about COCO's mean; a misreading shows under any
_NEAR = 0.1  # the IoU of upright boxes from which a truth is near a detection
_FEWEST_IMAGES = 3
# A detection's fit runs from 0, at an overlap of 0.5 or less, to 1. These two are mean fits.
_GOOD_FIT = 0.5  # from here on, no other reading can fit twice as well
_TIGHT_FIT = 0.4  # too high to come by chance, even in one image
_TRUTH_WEIGHT = 0.8  # a mistake on either side can look the same, and the detections' is likelier


class _Kind(NamedTuple):
    """How one kind of shape is looked at."""

    noun: str
    readings: Callable[[Boxes, Floats], Iterator[Reading]]
    overlap: Overlap
    measured: Callable[[Boxes], Boxes] = lambda boxes: boxes  # what the overlap is taken of
    most: int = 200  # detections to look at
    good_fit: float = _GOOD_FIT  # beyond which no other reading is tried


def diagnose_shapes(
    truth: Dataset, detections: Dataset, places: Ints, fewest_hits: int, *, scores_shapes: bool
) -> list[str]:
    """Stop at a wrong reading, or return a note if too few detections speak for it.

    Rotated boxes are always looked at, since they are scored without being asked for.
    """
    notes: list[str] = []
    for kind in () if truth.relative else _kinds(truth.boxes, detections.boxes, scores_shapes):
        trial = _Trial.of(kind, truth, detections, places)
        if suspect := trial.suspect():
            notes.append(suspect.note_or_refusal(fewest_hits))
    return notes


def _kinds(truth: Boxes, detections: Boxes, scores_shapes: bool) -> Iterator[_Kind]:
    def both_have(*shapes: str) -> bool:
        return all(not side.shapes.keys().isdisjoint(shapes) for side in (truth, detections))

    if both_have("rotated"):
        # Boxes that are nearly square or upright fit well under a wrong angle too.
        readings = shape_readings.of_rotated_boxes
        yield _Kind("rotated boxes", readings, overlap_for("rotated"), good_fit=0.8)
    elif scores_shapes and both_have("masks", "polygons"):
        extents = shape_readings.by_extents
        yield _Kind("masks", shape_readings.of_masks, overlap_for("bbox"), extents, most=50)
    if scores_shapes and both_have("keypoints"):
        overlap = overlap_for("keypoints").with_sigmas(_SIGMA)
        yield _Kind("keypoints", shape_readings.of_keypoints, overlap)


@record
class _Trial:
    """The best detections, and the truths in their images, whatever their classes."""

    kind: _Kind
    truth: Dataset
    detections: Dataset  # on the truth's images, and in pixels

    @staticmethod
    def of(kind: _Kind, truth: Dataset, detections: Dataset, places: Ints) -> "_Trial":
        found = Sample.of_best(truth, detections, kind.most).boxes.renumbered(places)
        if detections.relative:
            found = found.take(truth.images.sized[found.image])
        found = replace(found, label=np.zeros_like(found.label))  # classes are not joined yet
        detections = replace(detections, images=truth.images, boxes=found).in_pixels()
        known = truth.boxes.take(np.isin(truth.boxes.image, found.image))
        known = known.take(~(known.flagged("crowd") | kind.overlap.ignored(known)))
        return _Trial(kind, replace(truth, boxes=known), detections)

    def suspect(self) -> "_Suspect | None":
        """The reading that fits best, if it is far better than the one in use."""
        if not (len(self.truth.boxes) and len(self.detections.boxes)):
            return None
        # An unfit shape is named later, if it is to be scored. A reading may give absurd numbers.
        with suppress(InputError), np.errstate(all="ignore"):
            near = self._with_near_truths()
            if near.fit.mean() >= self.kind.good_fit:
                return None
            suspects = (near if is_convincing(near.fit) else self)._suspects()
            return max(suspects, key=lambda suspect: suspect.weight, default=None)
        return None

    def _with_near_truths(self) -> "_Trial":
        """They are far fewer, and are all that matter if the detections are about in place."""
        known, found = self.truth.boxes, self.detections.boxes
        pairs = box_pairs(known.image, known.xywh, found.image, found.xywh.__getitem__, _NEAR)
        return replace(
            self, truth=replace(self.truth, boxes=known.take(distinct_ints(pairs.truth)))
        )

    @cached_property
    def _measured(self) -> tuple[Boxes, Boxes]:
        return self.kind.measured(self.truth.boxes), self.kind.measured(self.detections.boxes)

    @cached_property
    def fit(self) -> Floats:
        """Of each detection, as it stands."""
        return self._fit(self.detections, self._measured[1])[0]

    def _suspects(self) -> Iterator["_Suspect"]:
        for side in [self.detections, self.truth][: 1 if self.fit.mean() >= _GOOD_FIT else 2]:
            for reading in self.kind.readings(side.boxes, side.images.sizes[side.boxes.image]):
                fit, pairs = self._fit(side, reading.boxes)
                is_better = is_far_better(fit, self.fit) or _is_clear_gain(fit, self.fit)
                if not is_better or (fit > 0).sum() < reading.fewest_hits:
                    continue
                control = reading.control
                if control is None or _is_steadily_better(fit, self._fit(side, control)[0]):
                    yield _Suspect(self, side, reading, fit, np.unique(pairs.truth))

    def _fit(self, side: Dataset, boxes: Boxes) -> tuple[Floats, Pairs]:
        """With `boxes` in place of one side's."""
        truth, found = self._measured
        truth, found = (boxes, found) if side is self.truth else (truth, boxes)
        pairs = NO_PAIRS
        if np.isfinite(boxes.xywh).all():
            with suppress(InputError):  # as where a reading needs image sizes that are unknown
                find_pairs = self.kind.overlap.between(replace(self.truth, boxes=truth), found)
                sides = (Grouped(np.arange(len(each)), each.image) for each in (truth, found))
                pairs = find_pairs(next(sides), next(sides), 0.5, None)
        return fit_of(pairs, len(found)), pairs


class _Suspect(NamedTuple):
    """A reading of one side's shapes that fits better than the one in use."""

    trial: _Trial
    side: Dataset
    reading: Reading
    fit: Floats
    found_truths: Ints

    @property
    def weight(self) -> float:
        return float(self.fit.sum()) * (_TRUTH_WEIGHT if self.side is self.trial.truth else 1)

    def note_or_refusal(self, fewest_hits: int) -> str:
        trial, side, reading, fit, truths = self
        hits, claim = int((fit > 0).sum()), f"{trial.kind.noun} of {side.source} {reading.claim}"
        # The objects of one image often stand alike, so that one bias mimics a mistake.
        is_general = len(np.unique(trial.truth.boxes.image[truths])) >= _FEWEST_IMAGES
        is_plain = is_far_better(fit, trial.fit) and fit.mean() >= _TIGHT_FIT
        is_sure = is_plain or (is_general and _is_steadily_better(fit, trial.fit))
        if not is_sure or min(hits, len(truths)) < fewest_hits:
            return f"Scored as it stands, though by a few detections the {claim}."
        angle = spell("gt_angle" if side is trial.truth else "dt_angle")
        raise InputError(
            f"The {claim}, unless the other side's do. Read so, {hits} of the {len(fit)} best "
            f"detections match the truth, against {(trial.fit > 0).sum()} as they stand. "
            f"{reading.remedy.format(angle=angle)}; or pass {spell('as_is', True)} to score the "
            "files as they are."
        )


def _is_steadily_better(fit: Floats, rival: Floats) -> bool:
    """Detection by detection, by four standard errors."""
    gains = fit - rival
    return bool(gains.sum() > 4 * np.sqrt((gains**2).sum()))


def _is_clear_gain(fit: Floats, rival: Floats) -> bool:
    is_large = fit.sum() >= 1.25 * rival.sum()
    return bool(is_large and is_convincing(fit) and _is_steadily_better(fit, rival))
