"""Which of several models is best."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import field
from typing import TYPE_CHECKING, Any

from boxscore.api.evaluation import evaluate_each
from boxscore.api.models import Models, named_models
from boxscore.api.result import Result
from boxscore.converters.reading import Readable
from boxscore.core.errors import InputError
from boxscore.core.records import record
from boxscore.evaluator.protocols.protocol import Protocol
from boxscore.render import tables
from boxscore.render.overview import Row, main_numbers
from boxscore.render.text import rules_text

if TYPE_CHECKING:
    from pandas import DataFrame


@record
class Ranking:
    """Models on one truth, ranked by the protocol's headline number.

    Attributes:
        results: Each model's result by its name, in the order given.
        columns: Further columns for the table, by the model's name.
    """

    results: dict[str, Result]
    columns: Mapping[str, Row] = field(default_factory=dict)

    @property
    def ranks(self) -> dict[str, int]:
        """From the best, which is 1, to the worst. Equal numbers share a rank."""
        losses = {name: _loss(result) for name, result in self.results.items()}
        ordered = sorted(losses.values())
        return {
            name: ordered.index(losses[name]) + 1 for name in sorted(losses, key=losses.__getitem__)
        }

    @property
    def best(self) -> str:
        """The best model's name. Of equals, it is the first given."""
        return next(iter(self.ranks))

    @property
    def notes(self) -> list[str]:
        """One that does not hold for every model starts with its model's name."""
        results = self.results.values()
        notes = (
            note if all(note in other.notes for other in results) else f"{name}: {note}"
            for name, result in self.results.items()
            for note in result.notes
        )
        return list(dict.fromkeys(notes))

    def to_dict(self) -> dict[str, Any]:
        """What `eval --json` prints for several models."""
        models = {name: result.to_dict() for name, result in self.results.items()}
        return {"models": models, "ranks": self.ranks}

    def to_csv(self) -> str:
        """The table at full precision."""
        return tables.csv_table(*tables.of_rows(self._rows()))

    def to_markdown(self) -> str:
        """The table, for a pull request or a paper."""
        return tables.markdown_table(*tables.of_rows(self._rows()))

    def to_pandas(self) -> DataFrame:
        """The table as a data frame. This needs pandas."""
        from pandas import DataFrame

        return DataFrame(self._rows())

    def __str__(self) -> str:
        return f"{self._title()}\n{tables.table(*tables.of_rows(self._rows()))}"

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return tables.html_table(*tables.of_rows(self._rows()))

    def _title(self) -> str:
        result = self.results[self.best]
        return f"Ranked by {result.rules.summary.headline} ({rules_text(result.rules)})"

    def _rows(self) -> list[Row]:
        rows = []
        for name, place in self.ranks.items():
            result = self.results[name]
            key = result.rules.summary.headline
            slices = {f"{key} {n}": part.metrics[key] for n, part in result.slices.items()}
            numbers = main_numbers(result, self.columns.get(name))
            rows.append({"model": name, "rank": place, **numbers, **slices})
        return rows


def _loss(result: Result) -> float:
    summary = result.rules.summary
    value = result.metrics[summary.headline]
    return math.inf if math.isnan(value) else value if summary.lower_is_better else -value


def rank(
    truth: Readable, detections: Models, protocol: str | Protocol | None = None, **options: Any
) -> Ranking:
    """Score several models against one truth, which is read once, and rank them.

    Args:
        truth: As for `evaluate`.
        detections: A list of each model's, or a dict that names them. Paths are named by the part
            in which they differ.
        protocol: Its headline number ranks them.
        **options: Those of `evaluate`.

    Returns:
        Each model's result, the `ranks` and the `best`. It prints as one table.

    Example:
        >>> rank("val.json", ["runs/a/predictions.json", "runs/b/predictions.json"]).best
        'b'
    """
    if isinstance(detections, list | tuple | Mapping) and not detections:
        raise InputError("There are no models to rank. Give a list of their detections.")
    named = named_models(detections)
    results = evaluate_each(truth, list(named.values()), protocol, options)
    return Ranking(dict(zip(named, results, strict=True)))
