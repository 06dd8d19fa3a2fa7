"""Intervals by resampling images. Matching is within an image, so one matching is reweighted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from boxscore.core.arrays import Floats, Ints, ratio
from boxscore.core.errors import InputError
from boxscore.core.runtime.workers import map_batches, processes
from boxscore.evaluator.analysis.reweighting import CREDITS, Reweighting
from boxscore.evaluator.engine.matching import Matches
from boxscore.evaluator.engine.tally import Tally
from boxscore.evaluator.protocols.protocol import Summary

FEW_TRUTHS = 20  # below this, one truth moves a class's recall by five points or more
FEWEST_IMAGES = 10  # fewer give an interval that is far too narrow
_MOST_RESAMPLES = 100_000
_MOST_AT_ONCE = 500
_MOST_WEIGHTS = 1 << 23


@dataclass(frozen=True)
class Interval:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Intervals:
    metric: str
    resamples: int
    seed: int
    overall: Interval
    per_class: dict[str, Interval]
    too_few_truths: list[str]


def _scores(all_matches: Sequence[Matches], summary: Summary, resamples: int, seed: int) -> Floats:
    """Shaped (1 + resamples, all_matches, classes + 1): the data itself first, the mean last."""
    if not (2 <= resamples <= _MOST_RESAMPLES and seed >= 0):
        raise InputError(f"Use 2 to {_MOST_RESAMPLES:,} resamples, and a seed of 0 or more.")
    tallies = [Tally(matches) for matches in all_matches]
    count = len(all_matches[0].selection.scene.truth.images)

    scorers = [_scorer(tally, summary) for tally in tallies]

    def resampled(numbers: Sequence[int]) -> Floats:
        weights = np.array([_weights(count, seed, number) for number in numbers])
        return np.stack([score(weights) for score in scorers], axis=1)

    at_once = min(-(-resamples // processes.get()), _MOST_AT_ONCE, _MOST_WEIGHTS // (count + 1) + 1)
    actual = np.array([[summary.class_scores(tally) for tally in tallies]])
    scores = np.vstack([actual, *map_batches(resampled, range(resamples), "resamples", at_once)])
    mean = ratio(np.nansum(scores, axis=2), (~np.isnan(scores)).sum(axis=2))
    return np.dstack([scores, mean])


def _weights(count: int, seed: int, number: int) -> Ints:
    """(images,): how often one resample draws each."""
    drawn = np.random.default_rng([seed, number]).integers(count or 1, size=count)
    return np.bincount(drawn, minlength=count)


def _scorer(tally: Tally, summary: Summary) -> Callable[[Ints], Floats]:
    """It takes (resamples, images) weights, and gives (resamples, classes) scores."""
    is_ap = type(summary).class_scores is Summary.class_scores
    if is_ap and tally.matches.selection.rules.interpolation in CREDITS:
        return Reweighting(tally).class_aps
    return lambda weights: np.array([summary.class_scores(tally, row) for row in weights])


def _interval(scores: Floats) -> Interval:
    value, drawn = scores[0], scores[1:][~np.isnan(scores[1:])]
    low, high = np.percentile(drawn, [2.5, 97.5]) if len(drawn) else (np.nan, np.nan)
    return Interval(float(value), float(low), float(high))


def _intervals(matches: Matches, summary: Summary, scores: Floats, seed: int) -> Intervals:
    names = matches.selection.scene.truth.classes.distinct_names()
    *per_class, overall = map(_interval, scores.T)
    positives = Tally(matches).positives().tolist()
    return Intervals(
        summary.headline,
        len(scores) - 1,
        seed,
        overall,
        dict(zip(names, per_class, strict=True)),
        [name for name, count in zip(names, positives, strict=True) if 0 < count < FEW_TRUTHS],
    )


def bootstrap(matches: Matches, summary: Summary, resamples: int, seed: int) -> Intervals:
    return _intervals(matches, summary, _scores([matches], summary, resamples, seed)[:, 0], seed)


def paired_bootstrap(
    first: Matches, second: Matches, summary: Summary, resamples: int, seed: int
) -> Intervals:
    """Intervals on the second's score less the first's, with both on the same resamples."""
    scores = _scores([first, second], summary, resamples, seed)
    return _intervals(first, summary, scores[:, 1] - scores[:, 0], seed)
