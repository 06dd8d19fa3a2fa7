"""Every curve from one cumulative count, with a point at each distinct score."""

from dataclasses import dataclass

import numpy as np

from boxscore.core.arrays import Array, Floats, Ints, ratio, run_starts
from boxscore.evaluator.engine.matching import Matches
from boxscore.evaluator.engine.tally import IGNORED, TRUE, Tally


def f_score(true: Array, false: Array, positives: Array | int, beta: float = 1) -> Floats:
    """(1 + b²) TP / ((1 + b²) TP + b² FN + FP), which needs no defined precision."""
    return ratio((1 + beta**2) * true, true + false + beta**2 * positives)


@dataclass(frozen=True, eq=False)
class Curve:
    """Counts among the detections with at least each `score`, so ties stand or fall together."""

    score: Floats  # falling
    true: Ints
    false: Ints
    positives: int
    image_count: int

    @staticmethod
    def of(score: Floats, is_true: Array, positives: int, image_count: int) -> "Curve":
        """From detections in order of falling score."""
        last_of_tie = np.flatnonzero(run_starts(score[::-1])[::-1])
        true = np.cumsum(is_true)[last_of_tie]
        return Curve(score[last_of_tie], true, last_of_tie + 1 - true, positives, image_count)

    @property
    def precision(self) -> Floats:
        return ratio(self.true, self.true + self.false)

    @property
    def recall(self) -> Floats:
        return ratio(self.true, self.positives)

    @property
    def miss_rate(self) -> Floats:
        return 1 - self.recall

    @property
    def fppi(self) -> Floats:
        return self.false / self.image_count

    def f_beta(self, beta: float = 1) -> Floats:
        return f_score(self.true, self.false, self.positives, beta)

    def counts_at(self, thresholds: Array | float) -> tuple[Ints, Ints]:
        """True and false positives among the detections with at least these scores."""
        points = np.searchsorted(-self.score, -np.asarray(thresholds), "right")
        return np.append(0, self.true)[points], np.append(0, self.false)[points]

    def miss_rates_within(self, fppi: Floats) -> Floats:
        """For each of these FPPIs, the miss rate of the last point that is within it."""
        return np.append(1, self.miss_rate)[np.searchsorted(self.fppi, fppi, "right")]

    def at(self, thresholds: Floats) -> "Curve":
        """The same curve with a point at each of these falling thresholds instead."""
        return Curve(thresholds, *self.counts_at(thresholds), self.positives, self.image_count)


def class_curves(matches: Matches) -> list[Curve]:
    """At the protocol's first IoU threshold, over all sizes."""
    tally = Tally(matches)
    status, starts = tally.status(), matches.class_starts
    image_count, curves = len(matches.selection.scene.truth.images), []
    for label, positives in enumerate(tally.positives().tolist()):
        of_class = slice(starts[label], starts[label + 1])
        counts = status[of_class] != IGNORED
        score, is_true = matches.detection_score[of_class][counts], status[of_class][counts] == TRUE
        curves.append(Curve.of(score, is_true, positives, image_count))
    return curves


def pooled_curve(matches: Matches) -> Curve:
    """All classes together, as the micro average counts them."""
    tally = Tally(matches)
    status = tally.status()
    rows = np.flatnonzero(status != IGNORED)
    rows = rows[np.argsort(-matches.detection_score[rows])]
    image_count, positives = len(matches.selection.scene.truth.images), int(tally.positives().sum())
    return Curve.of(matches.detection_score[rows], status[rows] == TRUE, positives, image_count)
