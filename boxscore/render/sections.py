"""The optional parts of `eval`'s output, each as JSON content and as text."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from boxscore.evaluator.analysis.bootstrap import FEW_TRUTHS, FEWEST_IMAGES, Intervals
from boxscore.evaluator.evaluation import Evaluation
from boxscore.evaluator.metrics.operating_points import Average, Point, Points
from boxscore.evaluator.metrics.roc import DEFINITION
from boxscore.render.tables import number, of_rows, table, threshold
from boxscore.render.text import shown_classes

_LISTED = 10


class Section(NamedTuple):
    key: str
    content: Any
    text: str
    columns: Mapping[str, float] = {}  # its gist, for a table of models or slices


def operating_points(result: Evaluation, score: float, beta: float, demand: str | None) -> Section:
    points = result.operating_points(score, beta, demand)
    parts = {
        f"At a score of {score:g} and above": points.at_threshold,
        f"At the threshold with the best F{beta:g}": points.best,
        f"At the best threshold with {demand}": points.under_demand,
    }
    tables = (
        f"{title}, IoU {points.iou:g}\n{_points_table(part, shown_classes(result), beta)}"
        for title, part in parts.items()
        if part is not None
    )
    point = (points.under_demand or points.at_threshold).micro
    columns = {"threshold": point.threshold if point else math.nan} if demand else {}
    numbers = point_numbers(point, beta)
    columns |= {key: numbers[key] for key in ("precision", "recall", f"F{beta:g}")}
    return Section("operating_points", points, "\n\n".join(tables), columns)


def point_numbers(point: Point | Average | None, beta: float) -> dict[str, float]:
    """By the titles of their columns. What the point does not have is NaN."""
    titles = {"tp": "TP", "fp": "FP", "fn": "FN", "precision": "precision", "recall": "recall"}
    titles |= {"f1": "F1", "f_beta": f"F{beta:g}", "fppi": "FPPI"}
    return {title: getattr(point, key, math.nan) for key, title in titles.items()}


def _points_table(points: Points, names: list[str], beta: float) -> str:
    overall = [("(micro)", points.micro), *([("(macro)", points.macro)] if points.macro else [])]
    rows = [
        {"class": name, "threshold": point and threshold(point.threshold)}
        | point_numbers(point, beta)
        for name, point in [*((name, points.per_class[name]) for name in names), *overall]
    ]
    return table(*of_rows(rows))


def roc(result: Evaluation, score: float) -> Section:
    per_class = {
        name: {
            "AUC": r.auc,
            "TPR": r.tpr_at_threshold,
            "FPR": r.fpr_at_threshold,
            "accuracy": r.accuracy,
        }
        for name, r in result.roc(score).items()
    }
    rows = [[name, *per_class[name].values()] for name in shown_classes(result)]
    title = f"{DEFINITION}\nTPR, FPR and accuracy are at a score of {score:g} and above."
    content = {"definition": DEFINITION, "score_threshold": score, "per_class": per_class}
    return Section(
        "roc", content, f"{title}\n{table(['class', 'AUC', 'TPR', 'FPR', 'accuracy'], rows)}"
    )


def analysis(result: Evaluation, score: float) -> Section:
    errors, confusion, calibration = result.errors(), result.confusion(score), result.calibration()
    images, suspects = result.per_image(score), result.label_suspects()
    cells = [
        {
            "truth": confusion.classes[truth],
            "predicted": confusion.classes[predicted],
            "count": count,
        }
        for truth, predicted, count in zip(
            confusion.truth, confusion.predicted, confusion.count.tolist(), strict=True
        )
    ]
    content = {
        "errors": errors,
        "confusion": {"score_threshold": score, "iou": confusion.iou, "cells": cells},
        "calibration": calibration,
        "per_image": images,
        "label_suspects": suspects,
    }
    mistakes = sorted((c for c in cells if c["truth"] != c["predicted"]), key=lambda c: -c["count"])
    worst = sorted((row for row in images if row.fp + row.fn), key=lambda row: -row.fp - row.fn)
    parts = [
        f"Errors at IoU {errors.iou:g}, and what mending each adds to an AP of {number(errors.ap)}",
        table(["error", "count", "cost"], [[k, e.count, e.cost] for k, e in errors.errors.items()]),
        f"\nThe commonest confusions at a score of {score:g} and above",
        table(["truth", "predicted", "count"], [list(c.values()) for c in mistakes[:_LISTED]], 2),
        f"\nThe worst images at a score of {score:g} and above",
        table(["image", "TP", "FP", "FN"], worst[:_LISTED]),
        "\nConfident detections that suggest a missing or wrong label",
        table(
            ["image", "detected", "labelled", "score", "x", "y", "w", "h"],
            [
                [s.image, s.label, s.truth_label, s.score, s.x, s.y, s.w, s.h]
                for s in suspects[:_LISTED]
            ],
            3,
        ),
        f"\nExpected calibration error: {number(calibration.expected_error)}",
    ]
    return Section("analysis", content, "\n".join(parts))


def bootstrap(result: Evaluation, resamples: int, seed: int) -> Section:
    intervals = result.bootstrap(resamples, seed)
    overall = intervals.overall
    per_class = [(name, intervals.per_class[name]) for name in shown_classes(result)]
    rows = [
        [starred(name, intervals), interval.value, interval.low, interval.high]
        for name, interval in [("(all)", overall), *per_class]
    ]
    title = f"95% intervals from {resamples:,} resamples of the images (seed {seed})"
    parts = [title, table(["class", intervals.metric, "low", "high"], rows), *footnote(intervals)]
    ends = {"low": overall.low, "high": overall.high}
    columns = ends if result.images >= FEWEST_IMAGES else dict.fromkeys(ends, math.nan)
    return Section("bootstrap", intervals, "\n".join(parts), columns)


def starred(name: str, intervals: Intervals) -> str:
    return f"{name} *" if name in intervals.too_few_truths else name


def footnote(intervals: Intervals) -> list[str]:
    return (
        [f"* fewer than {FEW_TRUTHS} truths: too few to trust"] if intervals.too_few_truths else []
    )
