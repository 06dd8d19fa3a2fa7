"""A result as text."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from boxscore.evaluator.evaluation import Evaluation
from boxscore.evaluator.protocols.protocol import Protocol
from boxscore.render.overview import Row, classes_with_truths, slice_rows
from boxscore.render.tables import html_table, number, of_rows, printable, table

_MOST_CLASSES = 100  # more would push the headline far off the screen
_COMMONEST = 30


def iou_text(protocol: Protocol) -> str:
    first, last = protocol.iou_thresholds[0], protocol.iou_thresholds[-1]
    return f"{first:.2f}" if first == last else f"{first:.2f}:{last:.2f}"


def rules_text(protocol: Protocol) -> str:
    shape = "" if protocol.overlap.name == "bbox" else f" on {protocol.overlap.name}"
    return f"{protocol.name}{shape}, {protocol.summary.method(protocol)}, IoU {iou_text(protocol)}"


def shown_classes(result: Evaluation) -> list[str]:
    """Of very many classes, those that have truths, or else those that have the most."""
    truths = {name: row["truths"] for name, row in result.per_class.items()}
    if len(truths) <= _MOST_CLASSES:
        return list(truths)
    present = [name for name, count in truths.items() if count]
    if len(present) <= _MOST_CLASSES:
        return present
    return sorted(present, key=lambda name: -truths[name])[:_COMMONEST]


def left_out(result: Evaluation) -> list[str]:
    """A line on the classes that are not shown, if there are any."""
    shown, count = len(shown_classes(result)), len(result.per_class)
    which = "the most truths" if shown < classes_with_truths(result) else "truths"
    line = (
        f"Of {count:,} classes, these are the {shown} with {which}. "
        "The JSON and the exported tables have them all."
    )
    return [line] * (shown < count)


def _class_table(result: Evaluation) -> tuple[list[str], list[Sequence[object]]]:
    keys = ["truths", "detections", *result.class_columns]
    names, rows = shown_classes(result), result.per_class
    return ["class", *keys], [[name, *(rows[name][key] for key in keys)] for name in names]


def of_evaluation(result: Evaluation, slice_columns: Mapping[str, Row] | None = None) -> str:
    headline = "\n".join(result.rules.summary.official_lines(result.metrics, result.rules))
    if not headline:
        curve = {key[3:]: value for key, value in result.metrics.items() if "@" in key}
        values = [f"{k} = {_precise(v)}" for k, v in result.metrics.items() if "@" not in k]
        headline = "\n".join([rules_text(result.rules), *values])
        if curve:
            headline += "\n\n" + table(["FPPI", *curve], [["miss rate", *curve.values()]])
    lines = [headline, "", table(*_class_table(result)), *left_out(result)]
    if result.by is not None:
        slices = table(*of_rows(slice_rows(result, slice_columns)))
        lines += ["", f"By {printable(result.by)}", slices]
    return "\n".join(lines)


def _precise(value: float) -> str:
    return number(value) if math.isnan(value) else f"{value:.4f}"


def html_of_evaluation(result: Evaluation) -> str:
    from html import escape

    return "".join(
        [
            f"<p><b>{escape(rules_text(result.rules))}</b></p>",
            html_table(list(result.metrics), [list(result.metrics.values())]),
            html_table(*_class_table(result)),
            html_table(*of_rows(slice_rows(result))) if result.slices else "",
            *(f"<p>{escape(note)}</p>" for note in left_out(result) + result.notes),
        ]
    )
