"""The recipes in docs/inputs.md run, each where its library is installed."""

import gzip
import re
import shutil
from pathlib import Path

import pytest

import boxscore
from boxscore.converters.io.output import write_folder
from boxscore.demo.synthetic import write_demo_data
from tests.test_docs import ROOT, run_console

BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/inputs.md").read_text("utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The demo's data, without the time that its report takes."""
    path = tmp_path_factory.mktemp("recipes") / "demo"
    with write_folder(path, "demo") as folder:
        write_demo_data(folder)
    boxscore.convert(path / "voc", path / "truth.json", overwrite=True)
    return path


@pytest.mark.parametrize(("language", "block"), BLOCKS, ids=range(len(BLOCKS)))
def test_recipe(language, block, demo, here, cli):
    shutil.copytree(demo, here, dirs_exist_ok=True)
    if language == "console":
        shutil.make_archive("export", "zip", "yolo")
        boxscore.convert("model-a", "results.json", like="truth.json")
        Path("results.json.gz").write_bytes(gzip.compress(Path("results.json").read_bytes()))
        run_console(block, cli)
    else:
        for library in block.partition("\n")[0].removeprefix("import ").split(", "):
            pytest.importorskip(library)
        exec(block, {})


def test_the_rules_in_custom_formats_do_what_their_table_says(here):
    section = (ROOT / "docs/custom-formats.md").read_text("utf-8").partition("### Rules")[2]
    Path("a.toml").write_text(re.search(r"```toml\n(.*?)```", section, re.DOTALL)[1])
    rows = re.findall(r"(?m)^\| `(\d.*?)` \| (.*) \|", section)
    assert len(rows) == 4
    for row, meaning in rows:
        Path("a.txt").write_text(row)
        dataset = boxscore.read("a.txt", format="a.toml")
        [name], [is_region] = dataset.classes.names, dataset.boxes.flagged("crowd")
        assert name in meaning
        assert is_region == ("ignore region" in meaning)
