"""Several results side by side, one row each: a result's slices, or several models."""

from collections.abc import Mapping
from typing import Any

from boxscore.evaluator.evaluation import Evaluation

Row = dict[str, Any]


def main_numbers(result: Evaluation, more: Row | None = None) -> Row:
    """The metrics worth a column, with the headline first, and its interval beside it."""
    headline, more = result.rules.summary.headline, more or {}
    keys = [key for key in result.metrics if key in result.class_columns or key.startswith("AP")]
    numbers = {headline: result.metrics[headline]}
    numbers |= {key: more[key] for key in ("low", "high") if key in more}
    return numbers | {key: result.metrics[key] for key in keys} | more


def classes_with_truths(result: Evaluation) -> int:
    return sum(row["truths"] > 0 for row in result.per_class.values())


def slice_rows(result: Evaluation, more: Mapping[str, Row] | None = None) -> list[Row]:
    """A mean is over the `classes` that have truths in the slice, so these are counted too."""
    return [
        {
            "slice": name,
            "images": part.images,
            "truths": part.truths,
            "classes": classes_with_truths(part),
            **main_numbers(part, (more or {}).get(name)),
        }
        for name, part in result.slices.items()
    ]
