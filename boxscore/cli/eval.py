from typing import Any

import click

from boxscore.cli import options
from boxscore.cli.options import PATH, flags, option, section
from boxscore.converters.formats.coco.packing import prefetched
from boxscore.evaluator.options import EngineOptions


@click.command("eval", cls=options.Command)
@click.argument("truth", type=PATH)
@click.argument("detections", type=PATH, nargs=-1, required=True)
@section(
    "Options",
    options.JSON,
    option(
        "--table",
        "Print only the table of the models, or of one model's slices.",
        type=click.Choice(["csv", "markdown"]),
    ),
    *flags(EngineOptions),
    option(
        "--require",
        "Exit 1 unless it holds: 'AP50>=0.6', 'cat:recall>=0.8', '*:AP>=0.2' for each class, "
        "'slice=*:AP>=0.3' for each slice.",
        "CONDITION",
        multiple=True,
    ),
)
@options.slices
@options.rules
@section(
    "More output",
    option(
        "--score-threshold",
        "Add TP, FP, FN, precision, recall and F at this score, and the best thresholds. "
        "Other output uses it too, or else 0.5.",
        "T",
        type=float,
    ),
    option("--beta", "The beta of F-beta.", "B", type=float),
    option(
        "--demand", "Add the best thresholds with 'precision>=0.9' or 'fppi<=0.1'.", "CONDITION"
    ),
    option("--roc", "Add image-level ROC AUC, TPR, FPR and accuracy."),
    option(
        "--analysis",
        "Add error types, confusions, calibration, the worst images and doubtful labels.",
    ),
    option("--bootstrap", "Add 95% intervals from N resamples of the images.", "N", type=int),
    options.SEED,
    option(
        "--export", "Write curves, images and each detection's outcome as CSV.", "DIR", type=PATH
    ),
    option("--plots", "Save the report's figures.", "DIR", type=PATH),
    option(
        "--plot-format",
        "The file type of those figures.",
        type=click.Choice(["png", "svg", "pdf"]),
        default="png",
    ),
    options.OVERWRITE,
)
@options.inputs
def command(truth: str, detections: tuple[str, ...], **given: Any) -> None:
    """Score DETECTIONS against TRUTH, each in any format. Several models are ranked.

    \b
    Examples:
      boxscore eval instances_val.json results.json
      boxscore eval VOC2007 results/ --protocol voc07
      boxscore eval data.yaml runs/predict/labels --score-threshold 0.25
      boxscore eval val.json results.json --by weather --image-attributes weather.csv
      boxscore eval val.json runs/*/predictions.json --table markdown
      boxscore eval truth.json found/ --dt-format "class score xyxy" --require 'AP50>=0.6'
    """
    if given["as_json"] and given["table"]:
        raise click.UsageError("Pass --json or --table, not both.")
    first = prefetched(detections[0], given["encoding"], given["iou_type"])

    from boxscore.api.ranking import rank
    from boxscore.cli.eval_output import Wanted, show_ranking

    wanted = Wanted(*map(given.pop, Wanted._fields))
    if not show_ranking(rank(truth, [first, *detections[1:]], **given), wanted):
        raise click.exceptions.Exit(1)
