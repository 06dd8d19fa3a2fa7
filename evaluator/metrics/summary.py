"""The pieces from which protocols put their numbers together."""

from collections.abc import Sequence
from dataclasses import field
from typing import NamedTuple

import numpy as np

from boxscore.core.arrays import Array, Floats, Ints
from boxscore.core.records import record
from boxscore.evaluator.engine.matching import Matches
from boxscore.evaluator.engine.rules import Rules
from boxscore.evaluator.engine.tally import Hits, Tally
from boxscore.evaluator.metrics.average_precision import precision_samples


@record
class Scores:
    metrics: dict[str, float] = field(default_factory=dict)
    per_class: dict[str, Array] = field(default_factory=dict)  # a column for each key

    def add(self, key: str, values: Floats, present: Array) -> None:
        """`values` has the classes that are `present` on its last axis."""
        # pycocotools takes this mean over the same values in the same order.
        self.metrics[key] = float(values.ravel().mean()) if values.size else np.nan
        column = self.per_class[key] = np.full(len(present), np.nan)
        if values.size:
            column[present] = values.reshape(-1, values.shape[-1]).mean(axis=0)


class BandScores(NamedTuple):
    """For the classes that are `present`, on the last axis."""

    present: Array
    precision: Floats  # threshold, sample, class
    recall: dict[int | None, Floats]  # for each cap: threshold, class


def rows_at_threshold(threshold: float | None, rules: Rules) -> slice:
    if threshold is None:
        return slice(None)
    rows = [n for n, value in enumerate(rules.iou_thresholds) if abs(value - threshold) < 1e-12]
    return slice(rows[0], rows[0] + 1) if rows else slice(0)


def band_scores(matches: Matches, band: int) -> BandScores:
    rules, tally = matches.selection.rules, Tally(matches, band)
    positives = tally.positives()
    present = positives > 0
    precision = precision_samples(tally.hits(), positives, rules.interpolation)
    caps = rules.max_dets[-1:] if band else rules.max_dets
    true = {cap: tally.true_counts(cap).compress(present, axis=1) for cap in caps}
    return BandScores(present, precision, {cap: n / positives[present] for cap, n in true.items()})


def first_threshold_ap(tally: Tally) -> Floats:
    return class_aps([next(tally.hits())], tally.positives(), tally.matches.selection.rules)


def class_aps(settings: Sequence[Hits], positives: Ints, rules: Rules) -> Floats:
    scores = np.full(len(positives), np.nan)
    samples = precision_samples(settings, positives, rules.interpolation)
    scores[positives > 0] = samples.mean(axis=(0, 1))
    return scores


def mean_of_defined(values: Floats) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan
