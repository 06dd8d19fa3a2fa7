"""Figures of curves, with a line for each drawn class and for all of them together."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from boxscore.core.arrays import Floats
from boxscore.render.style import GREY, INK, PALETTE
from boxscore.render.tables import number
from boxscore.report.canvas import legend_beside, note_below, short_names, unit_axes
from boxscore.report.model import FPPI_RANGE, ClassRow, Model, Points
from boxscore.report.wording import MEAN, POOLED, CurveFigure

_MOST_POINTS = 400
_LOWEST_MISS_RATE = 1e-3  # a log axis has no place for 0


class _Line(NamedTuple):
    label: str
    points: Points
    style: dict[str, Any]


def draw(key: str, text: CurveFigure, model: Model) -> Axes:
    axes = unit_axes(text.x_label, text.y_label)
    lines = _DRAWERS[key](axes, model)
    drawstyle = "steps-post" if key == "f-score" else "default"
    handles = [axes.plot(*line.points, drawstyle=drawstyle, **line.style)[0] for line in lines]
    legend_beside(axes, handles, [line.label for line in lines], text.legend)
    notes = [f"The classes drawn are {model.drawn_note}."] if model.drawn_note else []
    if key == "miss-rate":
        notes.append("Lower is better.")
        if model.overall.mr2_collapses:
            notes.append("† A miss rate of 0 pulls MR⁻² towards 0.")
    if lines and notes:
        note_below(axes, " ".join(notes))
    return axes


def _lines(
    model: Model,
    key: str,
    figure_of: Callable[[ClassRow], str],
    points_of: Callable[[ClassRow], Points | None],
) -> list[_Line]:
    """A mean score stands beside the mean curve that it sums up, and not beside the pooled one."""
    names, figure = short_names([row.name for row in model.drawn]), figure_of(model.overall)
    lines = [
        _Line(f"{figure_of(row)}  {name}", points, {"color": colour})
        for row, name, colour in zip(model.drawn, names, PALETTE, strict=False)
        if (points := points_of(row))
    ]
    if len(model.drawn) > 1:
        if mean := model.mean_curves.get(key):
            lines.append(_Line(f"{figure}  {MEAN}", mean, {"color": GREY, "linestyle": "--"}))
        if pooled := points_of(model.overall):
            lines.append(_Line(POOLED if mean else f"{figure}  {POOLED}", pooled, {"color": INK}))
    return lines


def _thinned(x: Floats, y: Floats) -> Points:
    """Points evenly spread along the curve's length, too close for the eye to miss the rest."""
    if len(x) <= _MOST_POINTS:
        return x, y
    travel = sum(np.abs(np.diff(v, prepend=v[0])) / (np.ptp(v) or 1) for v in (x, y))
    length = np.cumsum(travel)
    rows = np.unique(np.searchsorted(length, np.linspace(0, length[-1], _MOST_POINTS)))
    return x[rows], y[rows]


def _precision_recall(axes: Axes, model: Model) -> list[_Line]:
    def points(row: ClassRow) -> Points:
        heights = np.append(row.curve.precision[:1], row.curve.precision)
        return _thinned(np.append(0, row.curve.recall)[: len(heights)], heights)

    return _lines(model, "precision-recall", lambda row: number(row.ap), points)


def _f_against_score(axes: Axes, model: Model) -> list[_Line]:
    lines = _lines(
        model,
        "f-score",
        lambda row: f"{number(row.best.f_beta)} at {row.best.threshold}" if row.best else "-",
        lambda row: _thinned(row.curve.score, row.curve.f_beta(model.beta)) if row.best else None,
    )
    scores = np.concatenate([[0, 1.01], *(line.points[0] for line in lines)])
    axes.set_xlim(scores.min(), scores.max())
    return lines


def _mr2_text(row: ClassRow) -> str:
    if not row.mr2_collapses:
        return number(row.mr2)
    return "†" if np.isnan(row.mr2) else f"{number(row.mr2)}†"


def _miss_rate(axes: Axes, model: Model) -> list[_Line]:
    fppi = np.geomspace(*FPPI_RANGE, _MOST_POINTS)

    def points(row: ClassRow) -> Points | None:
        curve = row.miss_curve
        return (fppi, curve.miss_rates_within(fppi)) if curve and curve.positives else None

    lines = [
        line._replace(points=(line.points[0], line.points[1].clip(_LOWEST_MISS_RATE)))
        for line in _lines(model, "miss-rate", _mr2_text, points)
    ]
    lowest = min([0.25, *(line.points[1].min() for line in lines)]) * 0.8
    axes.set(xlim=FPPI_RANGE, ylim=(lowest, 1.05))
    axes.set(xscale="log", yscale="log")
    ticks = [0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1] + [0.3, 0.7] * bool(lowest > 0.02)
    axes.set_yticks([tick for tick in ticks if tick >= lowest])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.minorticks_off()
    axes.axvspan(0.01, 1, color=GREY, alpha=0.06, linewidth=0)
    return lines


def _roc(axes: Axes, model: Model) -> list[_Line]:
    def points(row: ClassRow) -> Points | None:
        return _thinned(row.roc.fpr, row.roc.tpr) if row.roc and row.auc >= 0 else None

    if lines := _lines(model, "roc", lambda row: number(row.auc), points):
        axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    return lines


_DRAWERS = {
    "precision-recall": _precision_recall,
    "f-score": _f_against_score,
    "miss-rate": _miss_rate,
    "roc": _roc,
}
