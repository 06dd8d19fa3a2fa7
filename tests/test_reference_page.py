"""docs/reference.md is current, and leaves nothing out."""

import re

import click
import pytest

import boxscore
from boxscore.cli.main import boxscore as group
from scripts.reference import PAGE, page

TEXT = PAGE.read_text("utf-8")
CONTEXT = click.Context(group)


def test_it_is_current():
    assert page() == TEXT, "run python scripts/reference.py"


@pytest.mark.parametrize("name", group.list_commands(CONTEXT))
def test_it_has_every_option_of_the_help(name, cli):
    flags = re.findall(r"(?m)^  (?:-\w, )?--(?:gt-|dt-|a-|b-)?([\w-]+)", cli(name, "-h").stdout)
    assert {flag for flag in flags if not re.search(rf"--{flag}[ `]", TEXT)} <= {"help", "format"}


@pytest.mark.parametrize("name", boxscore.__all__)
def test_each_public_name_is_described(name):
    """A dataclass without a docstring would show its signature."""
    assert re.search(rf"(?m)^\| `{name}(\(.*\))?` \| (?!{name}\().+\. \|$", TEXT)
