"""Figures of one model's ladder, errors, confusions and calibration."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from boxscore.core.arrays import Ints, ratio
from boxscore.evaluator.analysis.confusion import Confusion
from boxscore.render.style import BLUE, GREEN, GREY, INK, VERMILION
from boxscore.render.tables import number
from boxscore.report.canvas import legend_beside, new_axes, short_names, unit_axes
from boxscore.report.model import Model

_MOST_CONFUSED = 20


def _horizontal_bars(axes: Axes, names: list[str], ends: list[float], texts: list[str]) -> None:
    """Name each bar on the left, and put its figure past its end."""
    axes.set_yticks(range(len(names)), names, color=INK)
    axes.tick_params(axis="y", length=0)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.set_xlim(0, max(*ends, 1e-3) * 1.3)
    axes.grid(True, axis="x")
    for row, (end, text) in enumerate(zip(ends, texts, strict=True)):
        axes.annotate(text, (end, row), (4, 0), textcoords="offset points", va="center")


def ladder(model: Model) -> Axes:
    """A waterfall, with full bars for VOC07, COCO AP50 and COCO AP."""
    first, *steps = model.ladder
    bars = [("VOC07 mAP", 0.0, first.mAP, BLUE, number(first.mAP))]
    totals = {len(steps) - 1: "COCO AP50", len(steps): "COCO AP"}
    for place, step in enumerate(steps, 1):
        text = number(step.change, signed=True)
        colour = GREY if text == "+0.000" else GREEN if step.change > 0 else VERMILION
        bars.append(
            (step.step.partition(" (COCO")[0], step.mAP - step.change, step.mAP, colour, text)
        )
        if place in totals:
            bars.append((totals[place], 0, step.mAP, BLUE, number(step.mAP)))
    names, starts, ends, colours, texts = (list(column) for column in zip(*bars, strict=True))
    starts, ends = np.nan_to_num([starts, ends])
    axes = new_axes("mAP", size=(3.4, 3.0))
    axes.barh(
        range(len(bars)),
        np.subtract(ends, starts),
        0.62,
        starts,
        color=colours,
        edgecolor=colours,
        linewidth=0.8,
    )
    _horizontal_bars(axes, names, np.maximum(starts, ends).tolist(), texts)
    return axes


def errors(model: Model) -> Axes:
    kinds = model.errors.breakdown().errors
    costs = np.nan_to_num([error.cost for error in kinds.values()]).clip(0).tolist()
    axes = new_axes(f"{model.ap_name} gained if mended", size=(3.7, 3.0))
    axes.barh(range(len(kinds)), costs, 0.55, color=VERMILION)
    names = [f"{kind} ({error.count:,})" for kind, error in kinds.items()]
    _horizontal_bars(axes, names, costs, [number(error.cost) for error in kinds.values()])
    return axes


def _condensed(confusion: Confusion) -> tuple[list[str], Ints]:
    """The most confused classes, with the rest pooled so that each row and column stays whole."""
    *names, background = confusion.classes
    if len(names) <= _MOST_CONFUSED + 1:
        return confusion.classes, confusion.matrix
    truth, predicted = confusion.truth, confusion.predicted
    is_between = (truth != predicted) & (np.maximum(truth, predicted) < len(names))
    weight = confusion.count * np.where(is_between, 1, 1e-6)
    involved = sum(np.bincount(side, weight, len(names) + 1)[:-1] for side in (truth, predicted))
    shown = np.sort(np.argsort(np.negative(involved), kind="stable")[:_MOST_CONFUSED])
    place = np.full(len(names) + 1, len(shown))
    place[shown], place[-1] = np.arange(len(shown)), len(shown) + 1
    matrix = np.zeros((len(shown) + 2,) * 2, np.int64)
    np.add.at(matrix, (place[truth], place[predicted]), confusion.count)
    return [
        *(names[row] for row in shown),
        f"({len(names) - len(shown):,} others)",
        background,
    ], matrix


def confusion(model: Model) -> Axes:
    names, matrix = _condensed(model.result.confusion(model.threshold))
    share = np.nan_to_num(ratio(matrix, matrix.sum(axis=1, keepdims=True))) ** 0.5
    side = max(2.7, 0.31 * len(names))
    axes = new_axes("detected as", "labelled as", (side * 1.25, side))
    colours = LinearSegmentedColormap.from_list("share", ["#FFFFFF", BLUE])
    edges = np.arange(len(names) + 1) - 0.5
    axes.pcolormesh(
        edges, edges, share, cmap=colours, vmin=0, vmax=1, edgecolor="#F2F4F7", linewidth=0.4
    )
    axes.invert_yaxis()
    labels = short_names(names)
    axes.set_xticks(
        range(len(names)), labels, rotation=40, ha="right", rotation_mode="anchor", color=INK
    )
    axes.set_yticks(range(len(names)), labels, color=INK)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    for row, column in zip(*np.nonzero(matrix), strict=True):
        colour = "white" if share[row, column] > 0.65 else INK
        text = axes.text(
            column,
            row,
            str(matrix[row, column]),
            ha="center",
            va="center",
            color=colour,
            fontsize=8,
        )
        text.set_in_layout(False)
    return axes


def calibration(model: Model) -> Axes:
    curve = model.result.calibration()
    axes = unit_axes("mean score in a bin", "share that is correct")
    ideal = axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    filled = curve.count > 0
    line = axes.plot(
        curve.mean_score[filled],
        curve.precision[filled],
        "o-",
        color=BLUE,
        markersize=4,
        clip_on=False,
    )
    labels = [f"{number(curve.expected_error)}  this model", "perfect"]
    legend_beside(axes, [*line, *ideal] if filled.any() else [], labels, "expected error")
    return axes
