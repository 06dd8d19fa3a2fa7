from typing import Any

import click

from boxscore.cli import options
from boxscore.cli.console import show_gated
from boxscore.cli.options import PATH, flags, option
from boxscore.converters.formats.coco.packing import prefetched
from boxscore.evaluator.options import OverlapOptions


@click.command("diff", cls=options.Command)
@click.argument("truth", type=PATH)
@click.argument("detections_a", type=PATH)
@click.argument("detections_b", type=PATH)
@options.section(
    "Options",
    options.JSON,
    *flags(OverlapOptions),
    option(
        "--require",
        "Exit 1 unless it holds: 'change>=-0.01', 'low>=-0.02', 'cat:high>=0', 'slice=*:high>=0'.",
        "CONDITION",
        multiple=True,
    ),
    option(
        "--resamples",
        "How many resamples of the images.",
        "N",
        type=int,
        default=1000,
        show_default=True,
    ),
    options.SEED,
    option(
        "--score-threshold",
        "The score at which each image's mistakes are counted.",
        "T",
        type=float,
        default=0.5,
        show_default=True,
    ),
)
@options.slices
@options.rules
@options.inputs
def command(
    truth: str,
    detections_a: str,
    detections_b: str,
    as_json: bool,
    require: tuple[str, ...],
    **given: Any,
) -> None:
    """Tell whether model B is really better than model A.

    \b
    Examples:
      boxscore diff val.json baseline.json candidate.json
      boxscore diff val.json baseline.json candidate.json --by folder --require 'change>=-0.01'
    """
    a, b = (
        prefetched(path, given["encoding"], given["iou_type"])
        for path in (detections_a, detections_b)
    )

    from boxscore.api.difference import diff

    difference = diff(truth, a, b, **given)
    show_gated(difference, difference.require(*require), as_json=as_json)
