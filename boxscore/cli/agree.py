from typing import Any

import click

from boxscore.api.agreement_options import (
    AgreementOptions,
    AgreementOutputOptions,
    CounterpartOptions,
)
from boxscore.api.options import SubsetOptions
from boxscore.cli import options
from boxscore.cli.console import show_gated
from boxscore.cli.options import PATH, flags, option, section
from boxscore.converters.options import SourceOptions


@click.command("agree", cls=options.Command)
@click.argument("labels_a", type=PATH)
@click.argument("labels_b", type=PATH)
@section(
    "Options",
    options.JSON,
    *flags(AgreementOptions),
    option(
        "--require",
        "Exit 1 unless it holds: 'differences<=0', 'only_a<=0', '*:F1>=0.9'.",
        "CONDITION",
        multiple=True,
    ),
    *flags(AgreementOutputOptions),
)
@section(
    "Reading",
    *flags(SourceOptions, "first set"),
    *flags(SourceOptions, "second set"),
    *options.READING,
)
@section("Joining and subsets", *flags(CounterpartOptions), *flags(SubsetOptions))
def command(
    labels_a: str, labels_b: str, as_json: bool, require: tuple[str, ...], **given: Any
) -> None:
    """Tell how far two label sets agree. Neither needs scores.

    \b
    Examples:
      boxscore agree first-pass.xml second-pass.json --draw differences/
      boxscore agree val.json data.yaml --split val --iou 0.99 --require 'differences<=0'
    """
    from boxscore.api.agreement import agree

    agreement = agree(labels_a, labels_b, **given)
    show_gated(agreement, agreement.require(*require), as_json=as_json)
