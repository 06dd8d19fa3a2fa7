"""The manual's examples run, print what they show, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from boxscore.cli.main import boxscore
from boxscore.converters.custom.description import from_toml

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    result = CliRunner().invoke(boxscore, ["demo", "-o", str(folder)], catch_exceptions=False)
    assert result.exit_code == 0
    assert "synthetic" in result.stdout
    assert (folder / "report.html").exists()
    return folder


def run_console(block, cli):
    for example in block.split("$ ")[1:]:
        line, *shown = example.splitlines()
        program, *words = shlex.split(line)
        if program == "echo":
            Path(words[2]).write_text(words[0] + "\n", "utf-8")
        else:
            printed = cli(*words).stdout.splitlines()
            assert [row for row in shown if row != "..." and row not in printed] == []


# The recipes in inputs.md need optional libraries, and have tests of their own.
@pytest.mark.parametrize("page", [p for p in PAGES if p.name != "inputs.md"], ids=lambda p: p.name)
def test_examples(page, demo, here, cli):
    shutil.copytree(demo, here, dirs_exist_ok=True)
    names = {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if language == "console":
            run_console(block, cli)
        elif language == "python":
            exec(block, names)
        elif language == "toml":
            (here / "example.toml").write_text(block)
            from_toml("example.toml")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([^)#]+)(?:#([^)]+))?\)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", (page.parent / target).read_text("utf-8"))
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
