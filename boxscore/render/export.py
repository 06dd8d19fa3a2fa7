"""A result's tables and curves as CSV files."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from boxscore.converters.io.output import write_folder
from boxscore.converters.io.spreadsheet import csv_bytes
from boxscore.converters.options import StrPath
from boxscore.core.arrays import Columns, objects
from boxscore.evaluator.analysis.listings import detection_columns, image_columns
from boxscore.evaluator.evaluation import Evaluation
from boxscore.render.overview import slice_rows
from boxscore.render.tables import as_columns, of_rows


def export(
    result: Evaluation, path: StrPath, score_threshold: float, beta: float, *, overwrite: bool
) -> None:
    with write_folder(path, "export", result.scene.files, overwrite=overwrite) as folder:
        for name, make in TABLES.items():
            if name != "slices" or result.slices:
                folder.write(f"{name}.csv", csv_bytes(make(result, score_threshold, beta)))


def _classes(result: Evaluation) -> Columns:
    rows = [{"class": name, **row} for name, row in result.per_class.items()]
    return as_columns(*of_rows(rows)) or {"class": objects([])}


def _slices(result: Evaluation) -> Columns:
    every_metric = {name: part.metrics for name, part in result.slices.items()}
    return as_columns(*of_rows(slice_rows(result, every_metric)))


def _curves(result: Evaluation, beta: float) -> Columns:
    curves = {
        name: {
            "score": curve.score,
            "tp": curve.true,
            "fp": curve.false,
            "precision": curve.precision,
            "recall": curve.recall,
            f"f{beta:g}": curve.f_beta(beta),
            "fppi": curve.fppi,
            "miss_rate": curve.miss_rate,
        }
        for name, curve in result.curves.items()
    }
    return _stacked(curves)


def _rocs(result: Evaluation) -> Columns:
    rocs = result.roc().items()
    return _stacked({name: {"score": r.score, "tpr": r.tpr, "fpr": r.fpr} for name, r in rocs})


def _confusions(result: Evaluation, score_threshold: float) -> Columns:
    confusion = result.confusion(score_threshold)
    names = objects(confusion.classes)
    return {
        "truth": names[confusion.truth],
        "predicted": names[confusion.predicted],
        "count": confusion.count,
    }


# Each takes a result, the score threshold and beta.
TABLES: dict[str, Callable[[Evaluation, float, float], Columns]] = {
    "classes": lambda result, *_: _classes(result),
    "slices": lambda result, *_: _slices(result),
    "curves": lambda result, _, beta: _curves(result, beta),
    "roc": lambda result, *_: _rocs(result),
    "images": lambda result, score, _: image_columns(result.outcomes, score),
    "detections": lambda result, *_: detection_columns(result.outcomes),
    "label_suspects": lambda result, *_: detection_columns(
        result.outcomes, result.outcomes.label_suspects()
    ),
    "confusion": lambda result, score, _: _confusions(result, score),
}


def _stacked(by_class: Mapping[str, Columns]) -> Columns:
    """One table from a table for each class."""
    tables = list(by_class.values())
    lengths = np.array([len(next(iter(table.values()))) for table in tables], np.int64)
    columns = {
        key: np.concatenate([table[key] for table in tables]) for key in next(iter(tables), {})
    }
    return {"class": objects(list(by_class)).repeat(lengths), **columns}
