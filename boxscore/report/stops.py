"""The score thresholds that the page offers. Each prints exactly, so `eval` can be given it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from boxscore.core.arrays import Floats
from boxscore.evaluator.metrics.curves import Curve
from boxscore.render.tables import rounded_down

_HUNDREDTHS = np.arange(101) / 100
_MOST_DIGITS = 17  # which tell any two doubles apart
# The page holds every class's counts at every stop, so more classes get fewer stops.
_CLASSES_BY_STOPS = 180_000
_FEWEST, _MOST = 140, 600


def shortest_between(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low` and at most `high`."""
    shorter = (rounded_down(high, digits) for digits in range(1, _MOST_DIGITS + 1))
    return next(number for number in shorter if number > low)


def short_threshold(curve: Curve, score: float) -> float:
    """The shortest threshold that keeps just the detections that `score` keeps."""
    return shortest_between(float(curve.score[curve.score < score].max(initial=-np.inf)), score)


def stop_count(classes: int) -> int:
    return int(np.clip(_CLASSES_BY_STOPS // max(classes, 1), _FEWEST, _MOST))


def stops_for(curves: Sequence[Curve], wanted: Iterable[float], count: int) -> Floats:
    """About `count` falling thresholds: the hundredths, those `wanted`, and more among the scores.

    Where there is room, they part every two scores of the `curves`.
    """
    scores = np.unique(np.concatenate([curve.score for curve in curves]))[::-1]
    are_fractions = bool(((scores >= 0) & (scores <= 1)).all())
    stops = np.union1d(list(wanted), _HUNDREDTHS if are_fractions else [])
    if len(scores) > (room := max(count - len(stops), 3)):
        scores = _spread(scores, curves, room)
    # A gap between two scores needs no second stop.
    gaps = [
        (low, high)
        for high, low in pairwise([*scores.tolist(), -np.inf])
        if not ((stops > low) & (stops <= high)).any()
    ]
    return np.union1d(stops, [shortest_between(*gap) for gap in gaps])[::-1]


def _spread(scores: Floats, curves: Sequence[Curve], count: int) -> Floats:
    """Half are even along the recall, and half along the logarithmic axis of false positives."""
    of_hits = np.sort(np.concatenate([c.score[np.diff(c.true, prepend=0) > 0] for c in curves]))
    by_recall = of_hits[
        np.linspace(0, len(of_hits), min(count // 2, len(of_hits)), False, dtype=int)
    ]
    by_rank = scores[np.geomspace(1, len(scores), count - count // 2).round().astype(int) - 1]
    return np.union1d(by_recall, by_rank)[::-1]
