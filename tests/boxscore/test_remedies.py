"""Messages spell options as the caller does, and every remedy that they name works."""

import ast
import inspect
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import boxscore
from boxscore.cli.main import boxscore as group
from boxscore.converters.options import SourceOptions
from boxscore.core.options import options_of
from tests.support.files import make, picture, xml
from tests.support.scenes import document, realistic

ROOT = Path(__file__).parents[2]
LIBRARY = [
    path
    for folder in ("boxscore", "core", "converters", "evaluator")
    for path in (ROOT / folder).rglob("*.py")
    if "cli" not in path.parts
]
TRUTH, FOUND = realistic(images=12, classes=3)
TABLE = "filename,class,score,xmin,ymin,xmax,ymax\n"


def changed(key, change):
    return {"t.json": TRUTH, "d.json": [record | {key: change(record[key])} for record in FOUND]}


# Files, and a command that they make stop.
REFUSALS = [
    (changed("bbox", lambda b: [*b[:2], b[0] + b[2], b[1] + b[3]]), "eval t.json d.json"),
    (
        changed("bbox", lambda b: [*b[:2], b[0] + b[2], b[1] + b[3]]),
        "convert d.json --like t.json -o o.json",
    ),
    (changed("category_id", lambda n: n - 1), "eval t.json d.json"),
    (changed("category_id", lambda n: ["c1", "c2", "my c3s"][n - 1]), "eval t.json d.json"),
    (changed("image_id", lambda n: n + 1), "eval t.json d.json"),
    (
        changed("score", float) | {"n.txt": "c1\nc2\nc3\nc4"},
        "eval t.json d.json --dt-names n.txt --as-is",
    ),
    ({"t.json": TRUTH, "d.txt": "img001.jpg c1 0.9 10 20 50 60"}, "eval t.json d.txt"),
    (
        {"t.json": TRUTH, "d.txt": "img001.jpg c1 0.9 10 20 50 60"},
        "convert d.txt --like t.json -o o.json",
    ),
    ({"t.json": TRUTH, "d.csv": TABLE + 'img001.jpg,c1,1,1,1,"1,024",9'}, "eval t.json d.csv"),
    (
        {
            "t.json": TRUTH,
            "d.csv": (TABLE + "img001.jpg,c1,1,1,1,9,9\nimg001.jpg,狗,1,1,1,9,9").encode("gbk"),
        },
        "eval t.json d.csv",
    ),
    (
        {
            "t.json": TRUTH,
            "d.csv": "pred_class,"
            + TABLE
            + "c2,img001.jpg,c1,1,1,1,9,9\nc1,img001.jpg,c1,1,1,1,9,9",
        },
        "eval t.json d.csv",
    ),
    (
        {"s/val.json": TRUTH, "s/test.json": realistic(1, 12, 3)[0], "d.json": [FOUND[0]]},
        "eval s d.json",
    ),
    ({"a.xml": xml(("cat", 1, 1, 9, 9), size=None)}, "convert a.xml -o o.json"),
    ({"v/a.xml": xml(("cat", 1, 1, 9, 9)), "v/a.jpg": picture(64, 40)}, "convert v -o o.json"),
    ({"t.json": document([(1, 1, (0.1, 0.1, 0.2, 0.3))])}, "convert t.json -o o.json"),
    ({"t.json": TRUTH, "o/data.yaml": "mine"}, "convert t.json --to yolo -o o"),
]
FLAG = re.compile(
    r"""(--[a-z-]+) ("[^"]+"|'[^']+'|[\w,.=+-]*[\w,.])|(--as-is|--overwrite|--skip-unknown)"""
)
PROSE = {"and", "or", "name", "if", "to", "with"}


def flags_in(message):
    """Those that come with a value or need none."""
    remedies = []
    for flag, value, switch in FLAG.findall(re.sub(r"(?<=\w)[.,](?= |$)", " ", message.strip())):
        if switch or flag in ("--as-is", "--overwrite", "--skip-unknown"):
            remedies.append([switch or flag])
        elif value not in PROSE:
            remedies.append([flag, *shlex.split(value)])
    return remedies


@pytest.mark.usefixtures("here")
@pytest.mark.parametrize(("files", "line"), REFUSALS)
def test_each_remedy_gets_past_its_refusal(files, line, cli):
    make(files)
    first, *others = flags_in(message := cli(*line.split(), status=2).stderr)
    cli(*line.split(), *first)
    for remedy in others:  # one that does not suit these files may meet another refusal
        outcome = CliRunner().invoke(group, [*line.split(), *remedy])
        assert outcome.exit_code == 0 or outcome.stderr.startswith("error: ")
        assert outcome.stderr != message


@pytest.mark.usefixtures("here")
@pytest.mark.parametrize(("files", "line"), [pair for pair in REFUSALS if pair[1].count(" ") == 2])
def test_so_does_the_first_in_python(files, line):
    make(files)
    with pytest.raises(boxscore.InputError) as caught:
        boxscore.evaluate(*line.split()[1:])
    assert "--" not in str(caught.value)
    name, value = re.search(r'(\w+)=("[^"]+"|\{[^}]+\}|True|\d)', str(caught.value)).groups()
    assert (
        boxscore.evaluate(*line.split()[1:], **{name: ast.literal_eval(value)}).metrics["AP"] >= 0
    )


@pytest.mark.usefixtures("here")
@pytest.mark.parametrize(
    "remedy", [{"sizes": "unknown"}, {"sizes": "640x480"}, {"images": "photos"}]
)
def test_write_takes_the_options_that_its_messages_name(remedy):
    make({"set/a.xml": xml(("cat", 1, 1, 9, 9), size=None), "photos/a.jpg": picture()})
    with pytest.raises(boxscore.InputError, match=f"{next(iter(remedy))}="):
        boxscore.write(boxscore.read("set"), "out.json")
    boxscore.write(boxscore.read("set"), "out.json", **remedy)
    assert len(boxscore.read("out.json").boxes) == 1


def test_every_option_that_a_message_names_exists():
    code = "".join(path.read_text("utf-8") for path in LIBRARY)
    named = set(re.findall(r"""(?<![.\w])spell\(["'](\w+)""", code))
    commands = [group.get_command(None, name) for name in group.list_commands(None)]
    assert named <= {parameter.name for command in commands for parameter in command.params}
    functions = boxscore.convert, boxscore.split_images, boxscore.Evaluator
    keywords = {name for function in functions for name in inspect.signature(function).parameters}
    keywords |= set(re.findall(r"(?m)^    (\w+): .+ = option\(", code))
    sides = ("gt", "dt", "a", "b")
    keywords |= {f"{side}_{d.name}" for side in sides for d in options_of(SourceOptions)}
    assert named - keywords == {"require"}  # in Python it is a method
