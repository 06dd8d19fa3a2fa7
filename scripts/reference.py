"""Write docs/reference.md from the command's options and the public names' docstrings."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import click

from boxscore.cli.main import boxscore as group
from boxscore.converters.options import PREFIXES, Role, SourceOptions
from boxscore.core.options import options_of
from boxscore.core.spelling import as_flag

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
MODULES = ("boxscore", "boxscore.coco")
# These lack an underscore only because other modules of boxscore call them.
INTERNAL = (
    "Dataset.inputs",
    "Dataset.transform",
    "Protocol.select",
    "Result.of",
    "Result.with_slices",
)

_INTRODUCTION = """\
# Reference

`python scripts/reference.py` writes this page from the source.

An option is also a keyword of the command's Python function: `--dt-format` is `dt_format=`, and
`--from` is `format=`. The exceptions are `--require`, `--json`, `--table` and the options that
add output to `eval`, which are methods of the result.
The exit status is 0 when done, 1 if a gate, check or cross-check failed, and 2 for bad input."""

_COMPLETION = """\
## Shell completion

| Shell | Add to its start-up file |
|---|---|
| Bash | `eval "$(_BOXSCORE_COMPLETE=bash_source boxscore)"` |
| Zsh | `eval "$(_BOXSCORE_COMPLETE=zsh_source boxscore)"` |
| Fish | `_BOXSCORE_COMPLETE=fish_source boxscore \\| source` |"""


class Row(NamedTuple):
    """An option. Commands share one where both of these are the same."""

    usage: str
    meaning: str


def page() -> str:
    context = click.Context(group)
    names = group.list_commands(context)
    commands = {name: command for name in names if (command := group.get_command(context, name))}
    parts = [
        _INTRODUCTION,
        *_on_commands(commands),
        *_on_inputs(commands),
        _COMPLETION,
        "## Python",
        "`help(NAME)` describes the arguments and attributes of each.",
        *(part for module in MODULES for part in _on_module(module)),
    ]
    return "\n\n".join(parts) + "\n"


def _on_commands(commands: dict[str, click.Command]) -> Iterator[str]:
    users: dict[Row, list[str]] = defaultdict(list)
    sections: dict[Row, str] = {}
    for name, command in commands.items():
        for option in _options(command):
            if not _role_of(option):
                users[row := _row(option, command)].append(name)
                sections[row] = getattr(option, "section", "Options")

    yield "## Commands"
    for name, command in commands.items():
        words = [_placeholder(p) for p in command.params if isinstance(p, click.Argument)]
        yield f"### {name}"
        yield f"`{' '.join(['boxscore', name, *words])}`: {_summary(command.help)}"
        if rows := [row for row in users if users[row] == [name]]:
            yield _table(["Option", "Meaning"], rows)

    yield "## Shared options"
    shared = [row for row, names in users.items() if len(names) > 1]
    for section in dict.fromkeys(sections[row] for row in shared):
        rows = [row for row in shared if sections[row] == section]
        yield f"### {'General' if section == 'Options' else section}"
        if all(users[row] == users[rows[0]] for row in rows):
            yield f"For {', '.join(users[rows[0]])}."
            yield _table(["Option", "Meaning"], rows)
        else:
            yield _table(["Option", "Meaning", "For"], [(*r, ", ".join(users[r])) for r in rows])


def _on_inputs(commands: dict[str, click.Command]) -> Iterator[str]:
    users: dict[Role, dict[str, None]] = defaultdict(dict)
    rows = []
    for name, command in commands.items():
        for option in _options(command):
            if role := _role_of(option):
                users[role][name] = None
                rows += [_row(option, command)] * (role == "source")
    yield "### For each input"
    yield _table(["Option", "Meaning"], dict.fromkeys(rows))
    yield "Each input has its own, with its own prefix."
    yield _table(
        ["Input", "Spelled as in", "For"],
        [
            (role, ", ".join(f"`{flag}`" for flag in _examples(role)), ", ".join(names))
            for role, names in users.items()
        ],
    )


def _examples(role: Role) -> list[str]:
    prefix = PREFIXES[role]
    return [as_flag(f"{prefix}format" if prefix else "from"), as_flag(f"{prefix}names")]


def _options(command: click.Command) -> list[click.Option]:
    return [p for p in command.params if isinstance(p, click.Option) and not p.hidden]


def _role_of(option: click.Option) -> Role | None:
    """Which input an option is about, if it is one of those that each input has."""
    names = [declared.name for declared in options_of(SourceOptions)]
    roles = (
        role for role, prefix in PREFIXES.items() if option.name in [prefix + n for n in names]
    )
    return next(roles, None)


def _row(option: click.Option, command: click.Command) -> Row:
    option.get_help_record(click.Context(command))  # which fills in help that is slow to import
    choices = "|".join(map(str, getattr(option.type, "choices", ())))
    usage = f"{', '.join(option.opts)} {option.metavar or choices}".strip()
    default = f" By default {option.default}." * bool(option.show_default)
    return Row(f"`{usage}`", _plain(f"{option.help}{default}{' Required.' * option.required}"))


def _placeholder(argument: click.Parameter) -> str:
    word = str(argument.name).upper() + "..." * (argument.nargs == -1)
    return argument.metavar or (word if argument.required else f"[{word}]")


def _on_module(name: str) -> Iterator[str]:
    module = import_module(name)
    members = {key: getattr(module, key) for key in module.__all__}
    classes = {key: member for key, member in members.items() if inspect.isclass(member)}
    yield f"### {name}"
    yield _table(["Name", "Meaning"], [_entry(key, member) for key, member in members.items()])
    methods = [
        _entry(f"{key}.{method}", member)
        for key, kind in classes.items()
        for method, member in _documented_members(kind).items()
        if f"{key}.{method}" not in INTERNAL
    ]
    yield _table(["Method or property", "Meaning"], methods)


def _documented_members(kind: type) -> dict[str, Any]:
    """Those that boxscore defines, by a public name and with a docstring."""
    own = (base for base in reversed(kind.__mro__) if base.__module__.startswith("boxscore"))
    members = {name: getattr(kind, name, None) for base in own for name in vars(base)}
    return {
        name: member
        for name, member in sorted(members.items())
        if not name.startswith("_")
        and (inspect.isroutine(member) or isinstance(member, property))
        and member.__doc__
    }


def _entry(name: str, member: Any) -> tuple[str, str]:
    if isinstance(member, Mapping):
        return f"`{name}`", f"By name: {', '.join(member)}."
    is_called = inspect.isfunction(member) or inspect.ismethod(member)
    is_built = inspect.isclass(member) and not is_dataclass(member)
    call = _parameters(member) if is_called or is_built else ""
    origin = member.__module__.partition(".")[0] if inspect.isclass(member) else "boxscore"
    meaning = _summary(member.__doc__) if origin == "boxscore" else f"As in {origin}."
    return f"`{name}{call}`", meaning


def _parameters(function: Any) -> str:
    """Without types, whose text depends on the versions of Python and NumPy."""
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare))


def _summary(docstring: str | None) -> str:
    return _plain(" ".join(inspect.cleandoc(docstring or "").split("\n\n")[0].split()))


def _plain(text: str) -> str:
    """Quoted examples become code, so that Markdown takes no `*` or `<` in them for its own."""
    return re.sub(r"(?<![\w`])'([^'`]*[*<>][^'`]*)'", r"`'\1'`", text)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in [header, *rows]]
    return "\n".join(
        [f"| {lines[0]} |", "|---" * len(header) + "|", *(f"| {n} |" for n in lines[1:])]
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
