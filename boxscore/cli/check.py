from typing import Any

import click

from boxscore.cli import options
from boxscore.cli.console import show


@click.command("check", cls=options.Command)
@click.argument("truth", type=options.PATH)
@click.argument("detections", type=options.PATH, required=False)
@options.section(
    "Options",
    options.JSON,
    options.option("--draw", "Draw the labels on sample pictures.", "DIR", type=options.PATH),
    options.OVERWRITE,
)
@options.inputs
def command(truth: str, detections: str | None, as_json: bool, **given: Any) -> None:
    """Count a data set's objects and find its faults. Exits 1 on errors.

    \b
    Examples:
      boxscore check data.yaml
      boxscore check train.json --images pictures/ --draw samples/
    """
    from boxscore.api.checking import check

    report = check(truth, detections, **given)
    show(report, as_json=as_json, ok=report.ok)
