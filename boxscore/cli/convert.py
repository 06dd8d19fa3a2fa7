from typing import Any

import click

from boxscore.api.options import ReshapeOptions
from boxscore.cli import options
from boxscore.cli.console import say, say_notes
from boxscore.cli.options import PATH, flags, option, section
from boxscore.converters.options import SourceOptions, WriteOptions
from boxscore.converters.table import WRITABLE
from boxscore.core.options import options_of
from boxscore.evaluator.options import JoinOptions


class _Convert(options.Command):
    def spell(self, name: str, value: object) -> str:
        """Its sources, also as detections, take their options without a prefix."""
        name = name.removeprefix("dt_")
        return super().spell("from" if name == "format" else name, value)


@click.command("convert", cls=_Convert)
@click.argument("sources", metavar="SRC...", type=PATH, nargs=-1, required=True)
@section(
    "Options",
    option(
        "-o --output",
        "A file; or a folder, which gets a file for each split.",
        "OUT",
        type=PATH,
        required=True,
    ),
    option(
        "--to",
        "By default coco, or csv for a .csv file.",
        type=click.Choice(WRITABLE),
    ),
    *flags(WriteOptions),
)
@section("Reshaping", *flags(ReshapeOptions))
@section("Reading", *flags(SourceOptions), *options.READING)
@section(
    "Detections",
    option("--like", "Give the detections this truth's images and ids.", "TRUTH", type=PATH),
    *flags(SourceOptions, "truth"),
    *flags(JoinOptions),
)
def command(
    sources: tuple[str, ...], output: str, to: str | None, like: str | None, **given: Any
) -> None:
    """Convert labels or detections. Several sources merge by class name.

    \b
    Examples:
      boxscore convert VOC2007 --split test -o test.json
      boxscore convert data.yaml -o coco/
      boxscore convert boxes.txt --from "image class xyxy" --images pictures/ -o boxes.json
      boxscore convert instances.json --to yolo --images pictures/ --copy-images -o yolo/
      boxscore convert instances.json --to yolo-seg --fix --link-images -o yolo/
      boxscore convert runs/predict/labels --like val.json -o results.json
    """
    from boxscore.api.conversion import convert

    given = {key: value for key, value in given.items() if value is not None}
    of_source = {declared.name for declared in options_of(SourceOptions)}
    of_like = {f"gt_{name}" for name in of_source} | {d.name for d in options_of(JoinOptions)}
    if like is not None:
        given = {f"dt_{key}" if key in of_source else key: value for key, value in given.items()}
    elif of_like & given.keys():
        raise click.UsageError("The options under Detections need --like.")
    splits, notes = convert(sources, output, to, like=like, **given)
    say_notes(notes)
    for name, dataset in splits.items():
        say(f"Wrote {output}{f' ({name})' if name else ''}: {dataset.describe()}.")
