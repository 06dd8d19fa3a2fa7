"""Everything that the page's script looks up, packed into one string."""

import base64
import zlib
from collections.abc import Sequence

import msgspec

from boxscore.api.difference import Difference
from boxscore.core.arrays import Floats
from boxscore.core.runtime.workers import Job
from boxscore.evaluator.analysis.bootstrap import FEW_TRUTHS
from boxscore.evaluator.analysis.confusion import Mixups, mixups_at
from boxscore.render.tables import printable
from boxscore.report import wording
from boxscore.report.lookups import DEMANDS, Table, ladder_table, model_tables
from boxscore.report.marks import MARK_KINDS, Marks
from boxscore.report.model import FPPI_RANGE, Model
from boxscore.report.pictures import CROP_MARGIN, SMALLEST_CROP, choose_pictures, marks_on
from boxscore.report.stops import stop_count, stops_for

_COMPRESSION = 3  # higher levels save a tenth, and take several times as long


def content_of(
    models: Sequence[Model], differences: Sequence[Difference], link_from: str | None
) -> Table:
    """`differences` lead from the first model to each other. See `choose_pictures` on links."""
    first, stops = models[0], _stops(models)
    mixups = [mixups_at(model.result.outcomes, stops) for model in models]
    sides = zip(models, mixups, [None, *differences], strict=True)
    parts = (
        lambda: list(map(ladder_table, models)),
        lambda: [model_tables(model, stops, mixed, change) for model, mixed, change in sides],
    )
    job = Job(lambda part: parts[part](), len(parts))  # runs while the pictures are read
    gallery = _gallery(models, stops, mixups, link_from)
    ladders, tables = job
    return {
        "classes": [printable(row.name) for row in first.rows],
        "imageCount": len(first.result.selection.scene.truth.images),
        "stops": stops.tolist(),
        "demands": {key: bounds.tolist() for key, (_, bounds) in DEMANDS.items()},
        "fppiRange": FPPI_RANGE,
        "crop": {"margin": CROP_MARGIN, "smallest": SMALLEST_CROP},
        "fewTruths": FEW_TRUTHS,
        "words": _words(first),
        "slices": [
            {"name": printable(name), "images": part.images}
            for name, part in first.result.slices.items()
        ],
        "ladders": ladders,
        "models": tables,
        **gallery,
    }


def packed(content: Table) -> str:
    """Its letters can end no element, whatever names it holds. JPEGs would not shrink."""
    tables = {key: table for key, table in content.items() if key != "addresses"}
    return base64.b64encode(zlib.compress(msgspec.json.encode(tables), _COMPRESSION)).decode()


def _stops(models: Sequence[Model]) -> Floats:
    """One list for all the models. Each class's best threshold is in it, if there is room."""
    rows = [row for model in models for row in model.rows]
    count = stop_count(len(rows))
    favoured = [model.overall for model in models] + (rows if len(rows) <= count // 2 else [])
    wanted = [model.threshold for model in models] + [r.best.threshold for r in favoured if r.best]
    return stops_for([model.overall.curve for model in models], wanted, count)


def _words(model: Model) -> Table:
    rules = model.result.rules
    return {
        "protocol": rules.name,
        "overlap": wording.overlap_name(rules),
        "atIou": wording.at_iou(model),
        "atIous": wording.at_ious(rules),
        "hasSeveralIous": len(rules.iou_thresholds) > 1,
        "headline": wording.metric_name(rules.summary.headline),
        "classHeadline": wording.metric_name(rules.summary.class_headline),
        "ap": model.ap_name,
        "f": model.f_name,
        "isMissRate": model.is_miss_rate,
        "missRateProtocol": model.miss_rate and model.miss_rate.protocol,
        "pooled": wording.POOLED,
        "mean": wording.MEAN,
        "metrics": [
            {"name": wording.metric_name(key), "meaning": wording.metric_meaning(key, rules)}
            for key in model.result.metrics
        ],
        "figures": {key: text._asdict() for key, text in wording.curve_figures(model).items()},
        "errors": [[kind, wording.error_meanings(model)[kind]] for kind in model.errors.counts],
        "kinds": MARK_KINDS,
    }


def _gallery(
    models: Sequence[Model], stops: Floats, mixups: Sequence[Mixups], link_from: str | None
) -> Table:
    images = models[0].result.selection.scene.truth.images
    if not any(images.pictures or []):
        return {"pictures": [], "addresses": [], "marks": []}
    marks = [Marks.of(model, stops, mixed) for model, mixed in zip(models, mixups, strict=True)]
    pictures, note = choose_pictures(images, marks, link_from)
    return {
        "pictures": [
            {
                "name": printable(images.names[picture.image]),
                "window": picture.window.round(1).tolist(),
                "isWhole": picture.subject is None,
            }
            for picture in pictures
        ],
        "addresses": [picture.address for picture in pictures],
        "otherPicturesNote": note,
        "marks": [marks_on(pictures, *numbered) for numbered in enumerate(marks) if pictures],
    }
