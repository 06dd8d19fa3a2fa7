"""Imports run one way, and the command imports only what it needs."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import boxscore
from tests.support.files import HARBOUR

ROOT = Path(__file__).parents[1]


LAYERS = ("core", "converters", "evaluator")
LATE_IMPORT = ("boxscore.core.dataset", "boxscore.api.reading")  # Dataset.from_records


def source_files():
    """By module name. The links in boxscore/ would give the three layers twice."""
    paths = [path.relative_to(ROOT) for top in LAYERS for path in (ROOT / top).rglob("*.py")]
    files = {("boxscore", *path.with_suffix("").parts): ROOT / path for path in paths}
    for path in (ROOT / "boxscore").rglob("*.py"):
        files.setdefault(path.relative_to(ROOT).with_suffix("").parts, path)
    return {".".join(parts).removesuffix(".__init__"): path for parts, path in files.items()}


def imports_in(path, modules):
    """Also those inside functions, and those for type checkers."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in modules else node.module for name in names)


FILES = source_files()
IMPORTS = {
    (module, imported)
    for module, path in FILES.items()
    for imported in imports_in(path, FILES)
    if imported in FILES
}


def within(module, *packages):
    return f"{module}.".startswith(tuple(f"boxscore.{package}." for package in packages))


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_itself_and_core(layer):
    used = {imported for module, imported in IMPORTS - {LATE_IMPORT} if within(module, layer)}
    assert len(used) > 10
    assert {imported for imported in used if not within(imported, layer, "core")} == set()


@pytest.mark.parametrize(
    ("package", "unknown"),
    [
        ("report", ["evaluator.engine", "cli"]),
        ("render", ["evaluator.engine", "cli"]),
        ("api", ["evaluator.engine", "cli"]),
        ("evaluator.engine", ["evaluator.protocols", "evaluator.overlap.box", "evaluator.metrics"]),
        ("evaluator.analysis", ["evaluator.overlap.box"]),
    ],
)
def test_a_package_does_not_know_what_is_not_its_business(package, unknown):
    used = {imported for module, imported in IMPORTS if within(module, package)}
    assert used
    assert {imported for imported in used if within(imported, *unknown)} == set()


def test_no_imports_run_in_a_circle():
    order = TopologicalSorter()
    for module, imported in IMPORTS - {LATE_IMPORT}:
        if module != "boxscore":  # it names the public interface, and loads it on demand
            order.add(module, imported)
    assert len(list(order.static_order())) > 150  # a circle raises CycleError


def test_each_protocol_stands_under_its_own_name():
    assert [protocol.name for protocol in boxscore.PROTOCOLS.values()] == list(boxscore.PROTOCOLS)


def test_every_public_name_loads():
    assert [name for name in boxscore.__all__ if getattr(boxscore, name) is None] == []


def test_scoring_json_loads_no_heavy_library():
    files = HARBOUR / "coco.json", HARBOUR / "found/results.json"
    line = [sys.executable, "-X", "importtime", "-m", "boxscore", "eval", *files]
    imported = set(subprocess.run(line, capture_output=True, text=True, check=True).stderr.split())
    assert "numpy" in imported
    assert imported.isdisjoint(
        ["matplotlib", "pycocotools", "lxml", "PIL", "yaml", "tqdm", "jinja2"]
    )


def test_the_command_can_start_its_helper_before_numpy_is_imported():
    program = "import sys, boxscore.cli.options; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
