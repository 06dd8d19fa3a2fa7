from typing import Any

import click

from boxscore.cli import options
from boxscore.cli.console import show
from boxscore.converters.formats.coco.packing import prefetched
from boxscore.evaluator.options import OverlapOptions


@click.command("compare", cls=options.Command)
@click.argument("truth", type=options.PATH)
@click.argument("detections", type=options.PATH)
@options.section("Options", options.JSON, *options.flags(OverlapOptions))
@options.inputs
def command(truth: str, detections: str, as_json: bool, **given: Any) -> None:
    """Explain why VOC, COCO and Ultralytics give different mAPs.

    Goes from VOC07 to COCO AP one rule a step, and exits 1 unless the steps land on pycocotools'
    own AP50.

    \b
    Example:
      boxscore compare VOC2007 results/
    """
    source = prefetched(detections, given["encoding"])

    from boxscore.api.comparison import compare

    comparison = compare(truth, source, **given)
    check = comparison.cross_check
    show(comparison, as_json=as_json, ok=check is None or check.ok)
