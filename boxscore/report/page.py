"""Assemble the report: one HTML file that needs nothing else."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from boxscore import __version__
from boxscore.api.checking import check_dataset
from boxscore.api.difference import difference_of
from boxscore.api.evaluation import load_scenes, results_of
from boxscore.api.models import Models, named_models
from boxscore.api.result import Result
from boxscore.api.slice_options import SliceOptions
from boxscore.converters.io.output import write_file
from boxscore.converters.options import OutputOptions, StrPath
from boxscore.converters.reading import Readable
from boxscore.core.errors import InputError
from boxscore.core.options import Keywords
from boxscore.core.spelling import spell
from boxscore.evaluator.analysis.bootstrap import FEW_TRUTHS
from boxscore.evaluator.options import EngineOptions, OverlapOptions
from boxscore.evaluator.protocols.protocol import Protocol
from boxscore.render.tables import number, printable
from boxscore.render.text import rules_text
from boxscore.report import wording
from boxscore.report.content import content_of, packed
from boxscore.report.model import Model

_ASSETS = Path(__file__).parent / "assets"
_STYLES = ("page", "tables", "charts", "pictures", "print")
# The files that make the page's script. Each uses names from those before it.
_SCRIPTS = (
    *("unpack", "text", "elements", "state", "views", "controls", "threshold", "scores", "bars"),
    *("models", "classes", "axes", "chart", "curves", "breakdowns", "confusion", "marks", "scene"),
    *("examples", "gallery", "labels", "viewer", "start"),
)


def write_report(
    truth: Readable,
    detections: Models,
    path: StrPath,
    protocol: str | Protocol | None = None,
    *,
    title: str | None = None,
    score_threshold: float | None = None,
    beta: float = 1,
    link_images: bool = False,
    resamples: int = 1000,
    seed: int = 0,
    **options: Any,
) -> dict[str, Result]:
    """Write one HTML page, which opens offline, on one model or several.

    Args:
        truth: As for `evaluate`.
        detections: One model's, a list of models', or a dict that names them.
        path: The page to write.
        protocol: As for `evaluate`.
        title: The page's heading.
        score_threshold: Where the page starts; by default the threshold with the best F.
        beta: The beta of F-beta.
        link_images: Refer to all the pictures where they lie, instead of embedding the worst.
        resamples: How many resamples of the images, for the interval on each model's change.
        seed: The seed of those resamples.
        **options: `evaluate`'s options on reading, joining, subsets, rules and slices; and
            `iou_type`, `sigmas` and `overwrite`.

    Returns:
        Each model's result, by its name.
    """
    keywords, named = Keywords(options), named_models(detections)
    output, slicing = keywords.take(OutputOptions), keywords.take(SliceOptions)
    shapes = EngineOptions(**keywords.values_for(OverlapOptions))
    scenes, rules = load_scenes(
        truth, list(named.values()), keywords, protocol, shapes, pictures=True, slicing=slicing
    )
    if len({tuple(scene.truth.images.names) for scene in scenes}) > 1:
        raise InputError(f"The models were run on different images. Pass {spell('split')}.")
    results = dict(zip(named, results_of(scenes, rules, shapes, slicing), strict=True))
    models = [Model(name, result, score_threshold, beta) for name, result in results.items()]
    first, *others = results.values()
    differences = [difference_of(first, other, resamples, seed) for other in others]
    link_from = os.path.dirname(os.path.abspath(path)) if link_images else None
    content, labelled = content_of(models, differences, link_from), scenes[0].truth
    page = _template().render(
        title=title or "Detection report",
        version=__version__,
        truth=labelled,
        check=check_dataset(labelled, decode=False),
        rules=rules_text(first.rules),
        models=models,
        notes=_notes(models),
        truths_that_count=wording.which_truths_count(models[0]),
        figure_keys=list(wording.curve_figures(models[0])),
        has_pictures=bool(content["pictures"]),
        is_linked=link_images,
        lacks_outlines=any(marks["lacksOutlines"] for marks in content["marks"]),
        few_truths=FEW_TRUTHS,
        resamples=resamples,
        seed=seed,
        options=_stated(options),
        content=packed(content),
        addresses=content["addresses"],
        style=_joined(_STYLES, "css"),
        script=_joined(_SCRIPTS, "js"),
    )
    inputs_read = [*labelled.inputs, *(file for scene in scenes for file in scene.files)]
    write_file(
        path, page.encode(errors="backslashreplace"), inputs_read, overwrite=output.overwrite
    )
    return results


def _notes(models: Sequence[Model]) -> list[str]:
    """A note that is not true of every model starts with its model's name."""
    notes = (
        note if all(note in other.result.notes for other in models) else f"{model.name}: {note}"
        for model in models
        for note in model.result.notes
    )
    return list(dict.fromkeys(notes))


def _stated(options: dict[str, Any]) -> dict[str, object]:
    """The options that were given. A table's content is not for those who get the report."""
    return {
        key: "(a table)" if key == "image_attributes" and not isinstance(value, str) else value
        for key, value in options.items()
        if value is not None and value is not False and key != "overwrite"
    }


def _joined(names: Sequence[str], suffix: str) -> str:
    return "\n".join((_ASSETS / f"{name}.{suffix}").read_text("utf-8") for name in names)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=number,
        printable=lambda value: printable(str(value)),
        basename=os.path.basename,
        # A report is sent to others, who have no need of the sender's folders.
        place=lambda text: str(text).replace(os.path.expanduser("~") + os.sep, "~" + os.sep),
    )
    return environment.get_template("report.html")
