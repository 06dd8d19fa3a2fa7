"""Whether a score of 0.8 is right eight times in ten."""

from dataclasses import dataclass

import numpy as np

from boxscore.core.arrays import Floats, Ints, ratio
from boxscore.evaluator.analysis.outcomes import Outcomes
from boxscore.evaluator.engine.tally import IGNORED, TRUE


@dataclass(frozen=True, eq=False)
class Calibration:
    """The reliability curve, over bins of equal width. Undefined if scores leave 0 to 1."""

    edges: Floats
    count: Ints
    mean_score: Floats
    precision: Floats
    expected_error: float  # the mean over detections of |precision - mean score| in their bin


def calibration(outcomes: Outcomes, bins: int = 10, label: int | None = None) -> Calibration:
    """Of all the detections, or of one class's."""
    matches = outcomes.matches
    chosen = slice(None) if label is None else slice(*matches.class_starts[label : label + 2])
    status, score = outcomes.status[chosen], matches.detection_score[chosen]
    is_scored = status != IGNORED
    is_scored &= bool(((score >= 0) & (score <= 1)).all())
    edges = np.arange(bins + 1) / bins
    place = np.searchsorted(edges[1:-1], score[is_scored], "right")
    count = np.bincount(place, minlength=bins)
    total = np.bincount(place, score[is_scored], bins)
    true = np.bincount(place, status[is_scored] == TRUE, bins)
    error = ratio(np.abs(true - total).sum(), count.sum())
    return Calibration(edges, count, ratio(total, count), ratio(true, count), float(error))
