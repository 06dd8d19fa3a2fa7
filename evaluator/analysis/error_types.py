"""The error breakdown of TIDE (Bolya et al., 2020): the AP gained by mending one kind of error."""

from dataclasses import dataclass

import numpy as np

from boxscore.core.arrays import Bools, Floats, Ints, run_starts
from boxscore.core.ordering import order_by
from boxscore.evaluator.analysis.outcomes import (
    CLASS,
    CORRECT,
    EXCUSED,
    KINDS,
    LOCALISATION,
    Outcomes,
)
from boxscore.evaluator.engine.tally import Hits, Tally
from boxscore.evaluator.metrics.summary import class_aps, mean_of_defined


@dataclass(frozen=True)
class ErrorType:
    count: int
    cost: float  # the AP that mending these errors alone would gain


@dataclass(frozen=True)
class ErrorBreakdown:
    iou: float
    ap: float
    errors: dict[str, ErrorType]


@dataclass(frozen=True, eq=False)
class ClassErrors:
    """Each array is (classes,). A false positive counts under the class that it was given."""

    iou: float
    aps: Floats
    counts: dict[str, Ints]  # by kind
    mended_aps: dict[str, Floats]

    def breakdown(self, label: int | None = None) -> ErrorBreakdown:
        """Of all the classes, or of one."""
        chosen = slice(None) if label is None else slice(label, label + 1)
        base = mean_of_defined(self.aps[chosen])
        errors = {
            kind: ErrorType(
                int(self.counts[kind][chosen].sum()), mean_of_defined(aps[chosen]) - base
            )
            for kind, aps in self.mended_aps.items()
        }
        return ErrorBreakdown(self.iou, base, errors)


def error_breakdown(outcomes: Outcomes) -> ErrorBreakdown:
    return class_errors(outcomes).breakdown()


def class_errors(outcomes: Outcomes) -> ClassErrors:
    """Mending deletes a false positive, or turns it into a hit on a truth that nothing found."""
    matches, (kind_of, about, _) = outcomes.matches, outcomes.verdicts
    truth_label = matches.selection.scene.truth.boxes.label
    positives = Tally(matches).positives()
    is_scored, is_true = kind_of != EXCUSED, kind_of == CORRECT
    missed = outcomes.counted & ~outcomes.matched_truths()

    near = np.flatnonzero((kind_of == CLASS) | (kind_of == LOCALISATION))
    near = near[missed[about[near]]]
    near = near[order_by(about[near], matches.detection_score[near])]
    mendable = near[run_starts(about[near])]  # the best of them for each truth
    missed[about[near]] = False

    def by_class(labels: Ints) -> Ints:
        return np.bincount(labels, minlength=len(positives))

    counts, aps = {}, {}
    for kind in range(CLASS, len(KINDS)):
        mended = mendable[kind_of[mendable] == kind]
        kept, true = is_scored & (kind_of != kind), is_true.copy()
        label = matches.detection_label.copy()
        kept[mended], true[mended], label[mended] = True, True, truth_label[about[mended]]
        counts[KINDS[kind]] = by_class(matches.detection_label[kind_of == kind])
        aps[KINDS[kind]] = _aps(outcomes, kept, true, label, positives)
    counts["missed"] = by_class(truth_label[missed])
    fewer = positives - counts["missed"]
    aps["missed"] = _aps(outcomes, is_scored, is_true, matches.detection_label, fewer)
    # As in TIDE, a class left without truths stays in the mean, at 0, only if it has detections.
    has_detections = by_class(matches.detection_label[is_scored]) > 0
    aps["missed"][(fewer == 0) & (positives > 0) & has_detections] = 0
    base = _aps(outcomes, is_scored, is_true, matches.detection_label, positives)
    return ClassErrors(outcomes.iou, base, counts, aps)


def _aps(outcomes: Outcomes, kept: Bools, is_true: Bools, label: Ints, positives: Ints) -> Floats:
    rows = np.flatnonzero(kept)
    if (label != outcomes.matches.detection_label).any():
        rows = rows[order_by(label[rows], outcomes.matches.detection_score[rows])]
    label, position = label[rows], np.flatnonzero(is_true[rows])
    sizes = np.bincount(label, minlength=len(positives))
    counts = np.bincount(label[position], minlength=len(positives))
    seen = position + 1 - (np.cumsum(sizes) - sizes)[label[position]]
    hits = Hits(position, seen, counts, sizes)
    return class_aps([hits], positives, outcomes.matches.selection.rules)
