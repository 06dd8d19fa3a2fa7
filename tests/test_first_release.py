"""What release 0.1.0 wrote still opens, and its JSON has only gained keys."""

import json
import shlex
import shutil

import pytest

from tests.support.files import FIXTURES, HARBOUR_BOXES, boxes, load

RELEASE = FIXTURES / "release-0.1.0"
PROSE = ("notes", "definition", "explanation", "verdict")  # which may be worded anew
COMMANDS = {
    "eval": "eval coco.json detections.json --score-threshold 0.5 --roc --analysis --bootstrap 20 "
    "--require AP50>=0.5 --verify",
    "eval-voc07": "eval voc devkit --protocol voc07",
    "diff": "diff coco.json detections.json devkit --resamples 20",
    "compare": "compare voc devkit",
    "check": "check coco.json",
}


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("coco.json", [(True, False), (False, True), (False, False)]),
        ("table.csv", [(True, False), (False, True), (False, False)]),
        ("voc", [(True, False), (True, False), (False, False)]),
        ("yolo", [(False, False), None, (False, False)]),  # the crowd was left out
    ],
)
def test_converted_labels(name, flags):
    expected = [(*box, *own) for box, own in zip(HARBOUR_BOXES, flags, strict=True) if own]
    assert boxes(RELEASE / name, "difficult", "crowd") == expected


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("caltech", "caltech"),
        ("crowdhuman", "crowdhuman.odgt"),
        ("kaggle-wheat", "wheat.csv"),
        ("mot", "mot"),
        ("visdrone", "visdrone"),
        ("wider-face", "wider-face.txt"),
    ],
)
def test_a_description_reads_as_todays_does(name, labels):
    path = FIXTURES / "benchmarks" / labels
    found = boxes(path, "crowd", format=RELEASE / f"descriptions/{name}.toml")
    assert found == boxes(path, "crowd", format=name) != []


def shaped_like(old, new):
    """`new`, less the keys that `old` lacks."""
    if isinstance(old, dict):
        return {k: old[k] if k in PROSE and k in new else shaped_like(old[k], new[k]) for k in old}
    if isinstance(old, list):
        return [shaped_like(*pair) for pair in zip(old, new, strict=True)]
    return pytest.approx(new, abs=1e-12) if isinstance(old, float) else new


@pytest.mark.parametrize("name", COMMANDS)
def test_result_json_keeps_its_keys_and_values(name, cli, here):
    shutil.copytree(RELEASE, here, dirs_exist_ok=True)
    old, new = load(f"results/{name}.json"), cli(*shlex.split(COMMANDS[name]), "--json").stdout
    assert old == shaped_like(old, json.loads(new))
