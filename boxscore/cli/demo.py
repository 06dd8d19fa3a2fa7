import os
import shlex
from contextlib import chdir

import click

from boxscore.cli import options

_TOUR = [
    ("Convert VOC labels to COCO", "convert voc -o truth.json"),
    ("Convert YOLO labels to COCO", "convert yolo/data.yaml -o truth-from-yolo.json"),
    ("Check the data set", "check voc"),
    ("Get the official COCO numbers, from both engines", "eval truth.json model-a --verify"),
    ("Score by the VOC rules, straight from the XML", "eval voc model-a --protocol voc07"),
    ("See why the two differ", "compare voc model-a"),
    ("Where is the model weak?", "eval voc model-a --by view --image-attributes images.csv"),
    ("Is model B really better?", "diff voc model-a model-b"),
    ("Do two label sets agree?", "agree voc second-pass.json --draw differences"),
    ("Write a report", "report voc model-a model-b --title 'Synthetic shapes' -o report.html"),
]


@click.command("demo", cls=options.Command)
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=options.PATH,
    default="boxscore-demo",
    show_default=True,
    help="Where to put its files.",
)
@options.section("Options", options.OVERWRITE)
@click.pass_context
def command(ctx: click.Context, output: str, overwrite: bool) -> None:
    """Draw a small synthetic data set, and run each command on it.

    \b
    Example:
      boxscore demo -o /tmp/boxscore-demo
    """
    from boxscore.converters.io.output import write_folder
    from boxscore.demo.synthetic import write_demo_data

    click.echo(
        "This data is synthetic: drawn shapes, with detections made by disturbing their labels.\n"
        f"To repeat a command:\n$ cd {shlex.quote(output)}"
    )
    root = ctx.find_root().command
    with write_folder(output, "demo", overwrite=overwrite) as folder, chdir(folder.root):
        write_demo_data(folder)
        for title, line in _TOUR:
            click.echo(f"\n# {title}\n$ boxscore {line}")
            if status := root.main(shlex.split(line), "boxscore", standalone_mode=False):
                ctx.exit(status)
    click.echo(f"\nOpen {os.path.join(output, 'report.html')} in a browser.")
