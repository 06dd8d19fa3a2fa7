"""Results go to standard output, and all else to standard error."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Protocol

import click

from boxscore.render.json_data import json_data
from boxscore.render.tables import printable

if TYPE_CHECKING:
    from boxscore.render.gates import Gates


class Outcome(Protocol):
    @property
    def notes(self) -> list[str]: ...

    def to_dict(self) -> dict[str, Any]: ...


def say(message: str) -> None:
    click.echo("\n".join(map(printable, message.split("\n"))), err=True)


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"note: {printable(note)}")


def show_json(content: dict[str, Any]) -> None:
    click.echo(json.dumps(content, allow_nan=False))


def show(outcome: Outcome, *, as_json: bool, ok: bool = True) -> None:
    say_notes(outcome.notes)
    if as_json:
        show_json(outcome.to_dict())
    else:
        click.echo(str(outcome))
    if not ok:
        raise click.exceptions.Exit(1)


def show_gated(outcome: Outcome, gates: "Gates", *, as_json: bool) -> None:
    """With the verdict on each condition of `--require`, and status 1 if one is not met."""
    if not gates.checked:
        show(outcome, as_json=as_json)
        return
    say_notes(outcome.notes)
    if as_json:
        show_json(outcome.to_dict() | {"gates": json_data(gates.checked)})
        say(str(gates))
    else:
        click.echo(f"{outcome}\n\n{gates}")
    if not gates:
        raise click.exceptions.Exit(1)
