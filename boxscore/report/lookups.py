"""One model's numbers as tables in which the page looks them up: by class, and by stop."""

from typing import Any

import numpy as np

from boxscore.api.comparison import ORDER_CAVEAT, explain
from boxscore.api.difference import Difference
from boxscore.core.arrays import Floats, Ints
from boxscore.evaluator.analysis.bootstrap import FEW_TRUTHS
from boxscore.evaluator.analysis.calibration import calibration
from boxscore.evaluator.analysis.confusion import Mixups, cells_at
from boxscore.evaluator.conditions import Condition
from boxscore.evaluator.metrics.curves import Curve
from boxscore.evaluator.metrics.operating_points import places_under
from boxscore.render.tables import printable
from boxscore.report.model import ClassRow, Model
from boxscore.report.wording import step_meaning

Table = dict[str, Any]

_HUNDREDTHS = np.arange(1, 101) / 100
_FPPIS = [float(f"{digit}e{power}") for power in range(-3, 2) for digit in range(1, 10)]
# What a reader can ask of a threshold.
DEMANDS = {
    "precision": (">=", _HUNDREDTHS),
    "recall": (">=", _HUNDREDTHS),
    "fppi": ("<=", np.array(_FPPIS)),
}


def printed(values: Any, decimals: int = 3) -> Any:
    """A number or a list, rounded just as `eval` prints it. The page rounds nothing."""
    exact = np.asarray(values, float)
    rounded = np.array(exact.round(decimals))
    # NumPy scales before it rounds, which moves some of the values that lie near a half.
    is_near_half = np.abs(exact - rounded) * 10**decimals > 0.499999
    rounded[is_near_half] = [round(value, decimals) for value in exact[is_near_half].tolist()]
    return rounded.tolist()


def stop_of(stops: Floats, score: Any) -> Ints:
    """The first of the falling stops that keeps this score; past the last for NaN."""
    return np.asarray(np.searchsorted(-stops, -score))


def model_tables(
    model: Model, stops: Floats, mixups: Mixups, difference: Difference | None
) -> Table:
    """`rows` has each class and then all together. `difference` is from the first model."""
    rows = [
        _scores(model, row)
        | _analyses(model, row)
        | _by_stop(model, row, stops)
        | {"change": difference and _change(difference, row)}
        | {"slices": _slices(model, row, difference)}
        for row in (*model.rows, model.overall)
    ]
    return {
        "name": printable(model.name),
        "firstStop": int(stop_of(stops, model.threshold)),
        "rows": rows,
        "drawn": [row.label for row in model.drawn],
        "drawnNote": model.drawn_note,
        "means": {key: printed(points, 5) for key, points in model.mean_curves.items()},
        "confusion": _confusion(model, stops, mixups),
    }


def ladder_table(model: Model) -> Table:
    """`rows` has each step's score and change, for each class and then for all together."""
    steps, why_none = model.ladder, model.why_no_ladder
    by_class = [
        [(step.per_class[name], step.per_class_change[name]) for step in steps]
        for name in model.result.per_class
    ]
    return {
        "steps": [(step.step, step_meaning(step.step)) for step in steps],
        "rows": printed([*by_class, [(step.mAP, step.change) for step in steps]]),
        "note": f"Left out, since {why_none}." if why_none else ORDER_CAVEAT,
        "summary": printable(explain(steps)) if steps else "",
    }


def _scores(model: Model, row: ClassRow) -> Table:
    best_f = row.best.f_beta if row.best else np.nan
    scores = {
        "headline": row.headline,
        "ap": row.ap,
        "mr2": row.mr2,
        "auc": row.auc,
        "bestF": best_f,
    }
    return dict(zip(scores, printed(list(scores.values())), strict=True)) | {
        "truths": row.truths,
        "detections": row.detections,
        "hasFewTruths": row.has_few_truths,
        "mr2Collapses": row.mr2_collapses,
        "bestThreshold": row.best and row.best.threshold,
        "metrics": printed([row.metrics.get(key, np.nan) for key in model.result.metrics]),
    }


def _analyses(model: Model, row: ClassRow) -> Table:
    errors = model.errors.breakdown(row.label).errors.values()
    bins = calibration(model.result.outcomes, label=row.label)
    is_filled = bins.count > 0
    return {
        "errors": {
            "count": [error.count for error in errors],
            "cost": printed([error.cost for error in errors]),
        },
        "calibration": {
            "count": bins.count[is_filled].tolist(),
            "score": printed(bins.mean_score[is_filled]),
            "precision": printed(bins.precision[is_filled]),
            "error": printed(bins.expected_error),
        },
    }


def _by_stop(model: Model, row: ClassRow, stops: Floats) -> Table:
    curve = row.curve.at(stops)
    f_beta = curve.f_beta(model.beta)
    at = {
        "tp": curve.true.tolist(),
        "fp": curve.false.tolist(),
        "fn": (curve.positives - curve.true).tolist(),
        "precision": printed(curve.precision),
        "recall": printed(curve.recall),
        "f": printed(f_beta),
        "fppi": printed(curve.fppi),
    }
    if row.miss_curve:
        missing = row.miss_curve.at(stops)
        at |= {"missRate": printed(missing.miss_rate), "missFppi": printed(missing.fppi, 4)}
    if row.roc:
        at["fpr"], at["tpr"] = printed(row.roc.rates_at(stops))
    return {
        "at": at,
        "bestStop": row.best and _best_stop(stops, f_beta, row.best.threshold),
        "stopsUnder": {key: _stops_under(curve, key) for key in DEMANDS},
    }


def _best_stop(stops: Floats, f_beta: Floats, best_threshold: float) -> int:
    """Several stops may give the best counts; the one that the table names comes first."""
    return int((stops == best_threshold if best_threshold in stops else f_beta).argmax())


def _stops_under(curve: Curve, key: str) -> Any:
    """For each bound, the best stop that meets it, or -1."""
    comparison, bounds = DEMANDS[key]
    column: Any = bounds[:, None]
    return places_under(curve, [Condition(key, comparison, column)]).tolist()


def _confusion(model: Model, stops: Floats, mixups: Mixups) -> Table:
    """A cell has its `count` from the stop `first` to before the stop `end`."""
    cells = cells_at(model.result.outcomes, stops, mixups)
    cell, first = np.nonzero(np.diff(cells.counts, prepend=-1))
    end = np.roll(first, -1)
    end[end == 0] = len(stops)
    runs = {
        "truth": cells.truth[cell],
        "predicted": cells.predicted[cell],
        "first": first,
        "end": end,
        "count": cells.counts[cell, first],
    }
    return {key: column[runs["count"] > 0].tolist() for key, column in runs.items()}


def _change(difference: Difference, row: ClassRow) -> Table:
    change = difference.overall if row.label is None else difference.per_class[row.name]
    truths = (
        difference.a.truths if row.label is None else difference.a.per_class[row.name]["truths"]
    )
    verdict = difference.direction(change) if truths >= FEW_TRUTHS else "unclear"
    return dict(zip(change._fields, printed(change), strict=True)) | {"verdict": verdict}


def _slices(model: Model, row: ClassRow, difference: Difference | None) -> list[Table]:
    summary, slices = model.result.rules.summary, []
    for name, part in model.result.slices.items():
        if row.label is None:
            truths, headline = part.truths, part.metrics[summary.headline]
        else:
            scores = part.per_class[row.name]
            truths, headline = int(scores["truths"]), scores[summary.class_headline]
        change = difference and _change(difference.slices[name], row)
        slices.append({"truths": truths, "headline": printed(headline), "change": change})
    return slices
