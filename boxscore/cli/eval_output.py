"""What `eval` prints and writes, for one model or several."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from boxscore.api.ranking import Ranking
from boxscore.api.result import Result
from boxscore.cli.console import say, say_notes, show_json
from boxscore.evaluator.evaluation import DEFAULT_SCORE_THRESHOLD
from boxscore.render import tables, text
from boxscore.render.json_data import json_data
from boxscore.render.overview import Row, slice_rows

if TYPE_CHECKING:
    from boxscore.render.sections import Section


class Wanted(NamedTuple):
    """What was asked for beyond the protocol's own numbers, and in what form."""

    as_json: bool
    table: str | None
    require: tuple[str, ...]
    score_threshold: float | None
    beta: float | None
    demand: str | None
    roc: bool
    analysis: bool
    bootstrap: int | None
    seed: int
    export: str | None
    plots: str | None
    plot_format: str
    overwrite: bool | None

    @property
    def point(self) -> tuple[float, float]:
        """The score threshold and beta."""
        score = DEFAULT_SCORE_THRESHOLD if self.score_threshold is None else self.score_threshold
        return score, 1.0 if self.beta is None else self.beta


class _Model:
    """A result with the sections that were asked for. Each slice is one too."""

    def __init__(self, result: Result, wanted: Wanted) -> None:
        self.result, self.sections = result, _sections(result, wanted)
        of_slices = wanted._replace(require=(), roc=False, analysis=False)
        self.slices = {name: _Model(part, of_slices) for name, part in result.slices.items()}
        self.gates = None
        if wanted.require:
            score, beta = wanted.point
            self.gates = result.require(*wanted.require, score_threshold=score, beta=beta)

    @property
    def ok(self) -> bool:
        check = self.result.verification
        return (self.gates is None or bool(self.gates)) and (check is None or check.ok)

    @property
    def columns(self) -> Row:
        return {key: value for part in self.sections for key, value in part.columns.items()}

    @property
    def slice_columns(self) -> dict[str, Row]:
        return {name: part.columns for name, part in self.slices.items()}

    @property
    def verdicts(self) -> list[str]:
        lines = [] if self.gates is None else [str(self.gates)]
        if check := self.result.verification:
            verdict = "agree" if check.ok else "DISAGREE"
            lines.append(
                f"The engines {verdict}: the largest difference is {check.largest_difference:g}."
            )
        return lines

    def completed(self, content: dict[str, Any]) -> dict[str, Any]:
        """The result's JSON object, with the sections in it."""
        for name, part in self.slices.items():
            content["slices"][name] = part.completed(content["slices"][name])
        content |= {part.key: json_data(part.content) for part in self.sections}
        return content if self.gates is None else content | {"gates": json_data(self.gates.checked)}


def show_ranking(ranking: Ranking, wanted: Wanted) -> bool:
    """Returns whether every model meets every condition."""
    say_notes(ranking.notes)
    models = {name: _Model(result, wanted) for name, result in ranking.results.items()}
    for name, result in ranking.results.items():
        _write_files(result, wanted, [name] * (len(models) > 1))
    ranking = replace(ranking, columns={name: model.columns for name, model in models.items()})
    if wanted.as_json:
        content = ranking.to_dict()
        content["models"] = {n: m.completed(content["models"][n]) for n, m in models.items()}
        show_json(content if len(models) > 1 else content["models"][ranking.best])
    elif wanted.table:
        click.echo(_table(ranking, models, wanted.table), nl=False)
    elif len(models) > 1:
        click.echo(str(ranking))
    else:
        [model] = models.values()
        click.echo(text.of_evaluation(model.result, model.slice_columns))
    for name in ranking.ranks:
        _show_details(models[name], wanted, name if len(models) > 1 else None)
    return all(model.ok for model in models.values())


def _table(ranking: Ranking, models: dict[str, _Model], form: str) -> str:
    model = models[ranking.best]
    if len(models) > 1 or not model.slices:
        return ranking.to_csv() if form == "csv" else ranking.to_markdown()
    write = tables.csv_table if form == "csv" else tables.markdown_table
    return write(*tables.of_rows(slice_rows(model.result, model.slice_columns)))


def _show_details(model: _Model, wanted: Wanted, heading: str | None) -> None:
    """A table of models has the gist of some sections, and that is enough."""
    is_brief = heading is not None or wanted.table is not None
    shown = [part for part in model.sections if not (is_brief and part.columns)]
    blocks = [part.text for part in shown if not wanted.as_json] + model.verdicts
    if blocks and heading is not None:
        blocks[0] = f"{tables.printable(heading)}:\n{blocks[0]}"
    for block in blocks:
        if wanted.as_json or wanted.table:
            say(block)
        else:
            click.echo(f"\n{block}")


def _sections(result: Result, wanted: Wanted) -> list[Section]:
    has_points = (wanted.score_threshold, wanted.beta, wanted.demand) != (None, None, None)
    if not (has_points or wanted.roc or wanted.analysis or wanted.bootstrap is not None):
        return []
    from boxscore.render import sections

    (score, beta), parts = wanted.point, []
    if has_points:
        parts.append(sections.operating_points(result, score, beta, wanted.demand))
    if wanted.roc:
        parts.append(sections.roc(result, score))
    if wanted.analysis:
        parts.append(sections.analysis(result, score))
    if wanted.bootstrap is not None:
        parts.append(sections.bootstrap(result, wanted.bootstrap, wanted.seed))
    return parts


def _write_files(result: Result, wanted: Wanted, subfolder: list[str]) -> None:
    (score, beta), overwrite = wanted.point, bool(wanted.overwrite)
    if wanted.export:
        result.export(os.path.join(wanted.export, *subfolder), score, beta, overwrite=overwrite)
    if wanted.plots:
        from boxscore.report.plots import save_plots

        folder, form = os.path.join(wanted.plots, *subfolder), wanted.plot_format
        say_notes(
            save_plots(result, folder, form, wanted.score_threshold, beta, overwrite=overwrite)
        )
