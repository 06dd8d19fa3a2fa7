"""What became of each detection and each truth, at the protocol's first IoU threshold."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from boxscore.core.arrays import Array, Bools, Floats, Ints, run_starts
from boxscore.core.ordering import order_by
from boxscore.evaluator.engine.matching import Matches
from boxscore.evaluator.engine.tally import FALSE, IGNORED, TRUE, Tally
from boxscore.evaluator.overlap.pairs import Grouped, Pairs

BACKGROUND_IOU = 0.1
KINDS = ("correct", "ignored", "class", "localisation", "both", "duplicate", "background")
CORRECT, EXCUSED, CLASS, LOCALISATION, BOTH, DUPLICATE, BACKGROUND = range(len(KINDS))


class Verdicts(NamedTuple):
    """By position in the ranking."""

    kind: Array  # an index into KINDS
    truth: Ints  # the truth that the outcome is about, or -1
    overlap: Floats


class ImageCounts(NamedTuple):
    tp: Ints
    fp: Ints
    fn: Ints


@dataclass(frozen=True, eq=False)
class Outcomes:
    matches: Matches

    @property
    def iou(self) -> float:
        return self.matches.selection.rules.iou_thresholds[0]

    @property
    def counted(self) -> Bools:
        return np.asarray(self.matches.counted[0])

    @cached_property
    def status(self) -> Array:
        """By position: TRUE, FALSE or IGNORED."""
        return Tally(self.matches).status()

    @cached_property
    def near_misses(self) -> Pairs:
        """Each false positive's overlaps with counted truths of any class."""
        selection, rows = self.matches.selection, np.flatnonzero(self.counted)
        false = np.flatnonzero(self.status == FALSE)
        pairs = selection.find_pairs(
            Grouped(rows, selection.scene.truth.boxes.image[rows]),
            Grouped(self.matches.rows[false], self.matches.detection_image[false]),
            min(BACKGROUND_IOU, self.iou),
            None,
        )
        return Pairs(rows[pairs.truth], false[pairs.detection], pairs.overlap)

    @cached_property
    def found_scores(self) -> Floats:
        """(truths,): the score of the detection that matched each, or NaN."""
        scores, partners = np.full(len(self.counted), np.nan), self.matches.partners
        np.fmax.at(scores, partners.truth, self.matches.detection_score[partners.detection])
        return scores

    def matched_truths(self, score_threshold: float = -np.inf) -> Bools:
        """The truths that a detection with at least that score matched."""
        return self.found_scores >= score_threshold

    @cached_property
    def verdicts(self) -> Verdicts:
        """TIDE's tests, applied from the weakest claim to the strongest."""
        kind_of = np.where(self.status == IGNORED, EXCUSED, BACKGROUND)
        truth, overlap = np.full(len(kind_of), -1), np.full(len(kind_of), np.nan)

        def assign(kind: int, pairs: Pairs) -> None:
            kind_of[pairs.detection], truth[pairs.detection] = kind, pairs.truth
            overlap[pairs.detection] = pairs.overlap

        pairs = self.near_misses.take(
            order_by(self.near_misses.detection, self.near_misses.overlap)
        )
        is_same = (
            self.matches.selection.scene.truth.boxes.label[pairs.truth]
            == self.matches.detection_label[pairs.detection]
        )
        same_class, other = _best(pairs.take(is_same)), _best(pairs.take(~is_same))
        assign(BOTH, other.take(other.overlap > BACKGROUND_IOU))
        assign(DUPLICATE, same_class.take(same_class.overlap >= self.iou))
        assign(CLASS, other.take(other.overlap >= self.iou))
        assign(LOCALISATION, same_class.take(same_class.overlap < self.iou))
        assign(CORRECT, self.matches.partners)
        return Verdicts(kind_of, truth, overlap)

    def image_counts(self, score_threshold: float) -> ImageCounts:
        truth = self.matches.selection.scene.truth
        is_kept, count = self.matches.detection_score >= score_threshold, len(truth.images)
        tp, fp = (
            np.bincount(
                self.matches.detection_image[is_kept & (self.status == kind)], minlength=count
            )
            for kind in (TRUE, FALSE)
        )
        return ImageCounts(
            tp, fp, np.bincount(truth.boxes.image[self.counted], minlength=count) - tp
        )

    def label_suspects(self, most: int = 50) -> Ints:
        """Positions of confident detections on background or on a truth of another class.

        Confident means a score at least as high as the median among the true positives.
        """
        score, kind_of = self.matches.detection_score, self.verdicts.kind
        if not len(self.matches.partners.detection):
            return np.empty(0, np.int64)
        is_confident = score >= np.median(score[self.matches.partners.detection])
        # A second opinion on a truth that was also found rightly says nothing against its label.
        is_disputed = (kind_of == CLASS) & ~self.matched_truths()[self.verdicts.truth]
        rows = np.flatnonzero(is_confident & (is_disputed | (kind_of == BACKGROUND)))
        return rows[np.argsort(-score[rows], kind="stable")[:most]]


def _best(ordered: Pairs) -> Pairs:
    return ordered.take(run_starts(ordered.detection))
