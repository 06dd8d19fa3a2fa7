"""What a detector does at one score threshold, from real counts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from boxscore.core.arrays import Bools, Ints, ratio
from boxscore.core.errors import InputError
from boxscore.evaluator.conditions import Condition
from boxscore.evaluator.metrics.curves import Curve, f_score
from boxscore.evaluator.metrics.summary import mean_of_defined

_DEMANDS = ("precision", "recall", "fppi", "miss_rate")


@dataclass(frozen=True)
class Point:
    """Detections with a score of at least `threshold` are kept."""

    threshold: float
    tp: int
    fp: int
    fn: int
    precision: float
    recall: float
    f1: float
    f_beta: float
    fppi: float


@dataclass(frozen=True)
class Average:
    threshold: float
    precision: float
    recall: float
    f1: float
    f_beta: float


@dataclass(frozen=True)
class Points:
    """A point for each class and one for all of them pooled; None where there is none."""

    per_class: dict[str, Point | None]
    micro: Point | None
    macro: Average | None = None


@dataclass(frozen=True)
class OperatingPoints:
    iou: float
    beta: float
    at_threshold: Points
    best: Points  # each at the threshold that maximises its F-beta
    demand: str | None
    under_demand: Points | None


def point_at(curve: Curve, threshold: float, beta: float = 1) -> Point:
    true, false = curve.counts_at(threshold)
    return Point(
        threshold=float(threshold),
        tp=int(true),
        fp=int(false),
        fn=curve.positives - int(true),
        precision=float(ratio(true, true + false)),
        recall=float(ratio(true, curve.positives)),
        f1=float(f_score(true, false, curve.positives)),
        f_beta=float(f_score(true, false, curve.positives, beta)),
        fppi=float(ratio(false, curve.image_count)),
    )


def macro_at(curves: Sequence[Curve], threshold: float, beta: float) -> Average:
    """The mean over the classes that have truths. An undefined precision stays out."""
    points = [point_at(curve, threshold, beta) for curve in curves if curve.positives]
    values = np.array([(p.precision, p.recall, p.f1, p.f_beta) for p in points]).reshape(-1, 4)
    return Average(float(threshold), *map(mean_of_defined, values.T))


def best_point(curve: Curve, beta: float) -> Point | None:
    """Of equally good thresholds, the highest."""
    if not (curve.positives and len(curve.score)):
        return None
    return point_at(curve, curve.score[curve.f_beta(beta).argmax()], beta)


def _best_macro(curves: Sequence[Curve], beta: float) -> Average | None:
    """Each class's F-beta is a step function of the threshold; sum the steps in one sweep."""
    scored = [curve for curve in curves if curve.positives and len(curve.score)]
    if not scored:
        return None
    scores = np.concatenate([curve.score for curve in scored])
    steps = np.concatenate([np.diff(curve.f_beta(beta), prepend=0) for curve in scored])
    thresholds, place = np.unique(-scores, return_inverse=True)
    totals = np.cumsum(np.bincount(place, steps))
    return macro_at(curves, -thresholds[np.argmax(totals >= totals.max() - 1e-12)], beta)


def places_under(curve: Curve, demands: Sequence[Condition]) -> Ints:
    """Of the points that meet the demands, the one that is best at what they leave free, or -1.

    A demand's bound may be a (B, 1) column, which gives (B,) places.
    """
    met: Bools = (curve.true + curve.false > 0) & (curve.positives > 0)
    for demand in demands:
        met = met & demand.holds(getattr(curve, demand.key))
    is_recall_fixed = all(demand.key in ("recall", "miss_rate") for demand in demands)
    goal = curve.precision if is_recall_fixed else curve.recall
    return np.where(met.any(axis=-1), np.where(met, goal, -1).argmax(axis=-1), -1)


def _point_under(curve: Curve, demands: Sequence[Condition], beta: float) -> Point | None:
    place = int(places_under(curve, demands)) if len(curve.score) else -1
    return None if place < 0 else point_at(curve, curve.score[place], beta)


def _parse_demands(demand: str) -> list[Condition]:
    demands = [Condition.parse(text.lower()) for text in re.split(r",| and ", demand)]
    if not all(demand.key in _DEMANDS for demand in demands):
        raise InputError(f"A demand is on {', '.join(_DEMANDS)}, such as 'precision>=0.9'.")
    return demands


def check_point(threshold: float, beta: float) -> None:
    if not (0 < beta < 1e6 and np.isfinite(threshold)):
        raise InputError("Beta must be above 0, and the score threshold a number.")


def operating_points(
    curves: Mapping[str, Curve],
    pooled: Curve,
    iou: float,
    threshold: float,
    beta: float,
    demand: str | None,
) -> OperatingPoints:
    check_point(threshold, beta)
    listed, under_demand = list(curves.values()), None
    if demand:
        demands = _parse_demands(demand)
        under_demand = Points(
            {name: _point_under(curve, demands, beta) for name, curve in curves.items()},
            _point_under(pooled, demands, beta),
        )
    at_threshold = Points(
        {name: point_at(curve, threshold, beta) for name, curve in curves.items()},
        point_at(pooled, threshold, beta),
        macro_at(listed, threshold, beta),
    )
    best = Points(
        {name: best_point(curve, beta) for name, curve in curves.items()},
        best_point(pooled, beta),
        _best_macro(listed, beta),
    )
    return OperatingPoints(iou, beta, at_threshold, best, demand, under_demand)
