from typing import Any

import click

from boxscore.cli import options
from boxscore.cli.console import say, say_notes, show_json
from boxscore.cli.options import PATH, flags, option
from boxscore.converters.formats.coco.packing import prefetched
from boxscore.evaluator.options import OverlapOptions


@click.command("report", cls=options.Command)
@click.argument("truth", type=PATH)
@click.argument("detections", type=PATH, nargs=-1, required=True)
@options.section(
    "Options",
    option("-o --output", "The page to write.", "FILE.html", type=PATH, required=True),
    options.OVERWRITE,
    options.JSON,
    *flags(OverlapOptions),
    option("--title", "The page's heading.", "TEXT"),
    option(
        "--score-threshold",
        "The threshold at which the page starts; by default the one with the best F.",
        "T",
        type=float,
    ),
    option("--beta", "The beta of F-beta.", "B", type=float, default=1.0),
    option(
        "--link-images", "Refer to all the pictures where they lie, instead of embedding the worst."
    ),
    option(
        "--resamples",
        "How many resamples of the images, for the interval on each model's change.",
        "N",
        type=int,
        default=1000,
        show_default=True,
    ),
    options.SEED,
)
@options.rules
@options.slices
@options.inputs
def command(
    truth: str, detections: tuple[str, ...], output: str, as_json: bool, **given: Any
) -> None:
    """Write one HTML page, which opens offline, on one model or several.

    \b
    Examples:
      boxscore report VOC2007 results/ -o report.html
      boxscore report val.json old.json new.json --images val/ -o report.html
      boxscore report val.json new.json --by folder --link-images -o report.html
    """
    first = prefetched(detections[0], given["encoding"], given["iou_type"])

    from boxscore.report.page import write_report

    results = write_report(truth, [first, *detections[1:]], output, **given)
    say_notes(dict.fromkeys(note for result in results.values() for note in result.notes))
    if as_json:
        show_json({"report": output, "models": {n: r.to_dict() for n, r in results.items()}})
    say(f"Wrote {output}.")
