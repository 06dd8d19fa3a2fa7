"""The options that commands share, in the groups in which --help lists them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import Field
from typing import Any, get_args

import click

from boxscore.api.options import ImageLabelOptions, SubsetOptions
from boxscore.api.slice_options import SliceOptions
from boxscore.cli.parsers import PARSERS
from boxscore.converters.options import (
    PREFIXES,
    ImageOptions,
    OutputOptions,
    Role,
    ShapeOptions,
    SourceOptions,
    TextOptions,
)
from boxscore.core.options import choices_of, options_of
from boxscore.core.spelling import as_flag, spelled_by
from boxscore.evaluator.options import JoinOptions, RuleOptions

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

PATH = click.Path(readable=False)  # completes in the shell; the readers word any error


class Option(click.Option):
    def __init__(self, *args: Any, section: str = "Options", **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.section = section


class Command(click.Command):
    """Lists its options under their sections."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Of an option that comes twice, click would silently keep the last value."""
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for parameter, count in Counter(given).items():
            takes_one = isinstance(parameter, Option) and not (
                parameter.multiple or parameter.is_flag
            )
            if count > 1 and takes_one and not ctx.resilient_parsing:
                ctx.fail(f"{parameter.opts[-1]} takes one value, but is given {count} times.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with spelled_by(self.spell):
            return super().invoke(ctx)

    def spell(self, name: str, value: object) -> str:
        """How this command's user types an option."""
        return as_flag(name, value)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "section", "Options"), []).append(row)
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl(rows)


def option(
    flag: str, text: str, metavar: str | None = None, **settings: Any
) -> Callable[[str], Decorator]:
    """An option waiting for its section. Without a metavar or a type it is a switch."""
    if metavar is None and "type" not in settings:
        settings["is_flag"] = True
    return lambda title: click.option(
        *flag.split(), section=title, help=text, metavar=metavar, **{"cls": Option, **settings}
    )


def section(title: str, *options: Callable[[str], Decorator]) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for make in reversed(options):
            command = make(title)(command)
        return command

    return decorate


def flags(group: type, role: Role = "source") -> list[Callable[[str], Decorator]]:
    """The options that a dataclass declares. One that is not given is None, and so its default."""
    return [_flag(declared, role) for declared in options_of(group)]


def _flag(declared: Field[Any], role: Role) -> Callable[[str], Decorator]:
    name = PREFIXES[role] + declared.name
    text, metavar = declared.metadata["text"], declared.metadata["metavar"]
    settings: dict[str, Any] = {"default": None}
    if parser := PARSERS.get(declared.name):
        settings = {"callback": parser, "multiple": parser.repeats}
    elif choices := choices_of(declared):
        settings["type"] = click.Choice(choices)
        text += f" One of {', '.join(choices)}." * bool(metavar)
    elif metavar in ("FILE", "DIR", "TABLE"):
        settings["type"] = PATH
    elif number := {int, float} & {declared.type, *get_args(declared.type)}:
        [settings["type"]] = number
    text = text if role == "source" else f"For the {role}. {text}"
    return option("--from format" if name == "format" else as_flag(name), text, metavar, **settings)


class _ProtocolOption(Option):
    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        from boxscore.evaluator.protocols.table import PROTOCOLS

        self.help = f"One of {', '.join(PROTOCOLS)}. By default coco, or lvis for LVIS's truth."
        return super().get_help_record(ctx)


READING = [*flags(ImageOptions), *flags(ShapeOptions), *flags(TextOptions)]
[OVERWRITE] = flags(OutputOptions)
JSON = option("--json as_json", "Print one JSON object, at full precision.")
SEED = option(
    "--seed",
    "The seed of the random choices.",
    "N",
    type=click.IntRange(0),
    default=0,
    show_default=True,
)


def inputs(command: Callable[..., None]) -> Callable[..., None]:
    of_each = [*flags(SourceOptions, "truth"), *flags(SourceOptions, "detections")]
    joining = section("Joining and subsets", *flags(JoinOptions), *flags(SubsetOptions))
    return section("Reading", *of_each, *READING)(joining(command))


slices = section("Slices", *flags(SliceOptions))
rules = section(
    "Rules",
    option("--protocol", "", "NAME", cls=_ProtocolOption),
    *flags(RuleOptions),
    *flags(ImageLabelOptions),
)
