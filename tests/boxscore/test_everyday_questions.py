"""Slices, several models and gates, from the command and from Python."""

import csv
import io
import json
import os

import pytest

import boxscore
from boxscore.api.models import named_models
from tests.support.scenes import document, realistic, results


@pytest.fixture(autouse=True)
def files(here):
    """`good` is the better model, but finds nothing at night."""
    truth, good = realistic(images=40, classes=2, noise=0.01)
    for image in truth["images"]:
        image["file_name"] = f"{'night' if image['id'] > 30 else 'day'}/{image['id']}.jpg"
    for path, content in {
        "truth.json": truth,
        "runs/good/predictions.json": [found for found in good if found["image_id"] <= 30],
        "runs/poor/predictions.json": realistic(images=40, classes=2, noise=0.09)[1],
    }.items():
        (here / path).parent.mkdir(parents=True, exist_ok=True)
        (here / path).write_text(json.dumps(content))


GOOD, POOR = "runs/good/predictions.json", "runs/poor/predictions.json"


@pytest.fixture
def as_json(cli):
    return lambda *words, status=0: json.loads(cli(*words, "--json", status=status).stdout)


def test_a_slice_has_the_numbers_and_intervals_of_its_pattern(as_json):
    more = ("--bootstrap", 30, "--score-threshold", 0.4)
    slices = as_json("eval", "truth.json", POOR, "--by", "folder", *more)["slices"]
    assert {name: part["images"] for name, part in slices.items()} == {"day": 30, "night": 10}
    alone = as_json("eval", "truth.json", POOR, "--only-images", "night/*", *more)
    for key in ("metrics", "per_class", "bootstrap", "operating_points"):
        assert slices["night"][key] == alone[key]


@pytest.mark.parametrize(
    ("wanted", "count"),
    [("*/3?.jpg", 10), (["night/*", "day/1.jpg"], 11), ("[12].jpg", 2), (["day/*", 40], 31)],
)
def test_patterns_among_names(wanted, count):
    assert boxscore.evaluate("truth.json", POOR, only_images=wanted).images == count


def test_a_name_with_brackets_is_no_pattern_and_a_pattern_must_match():
    truth = document([(1, 1, (0, 0, 9, 9))], images=2)
    truth["images"][0]["file_name"], truth["images"][1]["file_name"] = "a[1].jpg", "a1.jpg"
    result = boxscore.evaluate(truth, [], only_images=["a[1].jpg"])
    assert result.scene.truth.images.names == ["a[1].jpg"]
    with pytest.raises(boxscore.InputError, match="matches no image"):
        boxscore.evaluate("truth.json", POOR, only_images="ight/*")


def test_each_model_has_its_usual_object(as_json):
    more = ("--by", "folder", "--bootstrap", 10, "--require", "AP>0")
    content = as_json("eval", "truth.json", POOR, GOOD, *more)
    assert content["ranks"] == {"good": 1, "poor": 2}
    assert content["models"]["poor"] == as_json("eval", "truth.json", POOR, *more)


def test_the_table_of_models(cli):
    ranking = boxscore.rank("truth.json", [POOR, GOOD], by="folder")
    printed = cli("eval", "truth.json", POOR, GOOD, "--by", "folder", "--table", "csv").stdout
    rows = list(csv.DictReader(io.StringIO(printed)))
    assert [(row["model"], row["rank"]) for row in rows] == [("good", "1"), ("poor", "2")]
    assert float(rows[1]["AP night"]) == ranking.results["poor"].slices["night"].metrics["AP"]
    assert printed == ranking.to_csv()
    assert cli("eval", "truth.json", POOR, GOOD, "--by", "folder").stdout == f"{ranking}\n"
    assert [note.partition(":")[0] for note in ranking.notes] == ["good"]


def test_a_lower_miss_rate_ranks_first_and_equals_share_a_rank():
    ranking = boxscore.rank("truth.json", {"none": [], "a": POOR, "b": POOR}, "mr2")
    assert (ranking.best, ranking.ranks) == ("a", {"a": 1, "b": 1, "none": 3})


def test_names_stay_text():
    ranking = boxscore.rank("truth.json", {"=a|*b*_c\n": POOR})
    assert ranking.to_markdown().splitlines()[2].startswith(r"| =a\|\*b\*\_c\\n | 1 | 0.")
    assert ranking.to_csv().splitlines()[1] == "\"'=a|*b*_c"


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["runs/a/val/p.json", "runs/b/val/p.json"], ["a", "b"]),
        (["a/epoch_1.json", "a/epoch_1.5.json.gz"], ["epoch_1", "epoch_1.5"]),
        (["a/best.json", "a/last.json", "b/best.json"], ["a/best", "a/last", "b/best"]),
        (["a.json", "a.csv"], ["a.json", "a.csv"]),
        (["a.json", "./a.json"], ["a (1)", "a (2)"]),
        (["a.json", []], ["model 1", "model 2"]),
        (results([(1, 1, (0, 0, 1, 1), 0.5)] * 2), ["model 1"]),
    ],
)
def test_model_names(paths, names):
    assert list(named_models(paths)) == names


def test_each_model_exports_to_its_own_folder(cli, here):
    cli("eval", "truth.json", GOOD, POOR, "--by", "folder", "--export", "tables")
    assert sorted(path.parent.name for path in here.glob("tables/*/slices.csv")) == ["good", "poor"]


@pytest.mark.parametrize(
    ("condition", "status"),
    [
        ("day:AP>0.5", 0),
        ("night:AP>0", 1),
        ("slice=*:AP>0", 1),
        ("slice=day:*:recall>0.5", 0),
        ("day:c1:F1>0.5", 0),
        ("night:precision>=0", 1),
        ("slice=*:images>=10", 0),
        ("dusk:AP>0", 2),
        ("F2>0", 2),
    ],
)
def test_gates_on_slices(condition, status, cli):
    cli("eval", "truth.json", GOOD, "--by", "folder", "--require", condition, status=status)


def test_every_model_must_meet_a_condition(cli):
    words = ("eval", "truth.json", GOOD, POOR, "--by", "folder", "--require", "night:AP>0")
    assert "good:\nNOT MET" in cli(*words, status=1).stdout


def test_gates_at_the_score_threshold(as_json):
    words = ["--score-threshold", 0.7, "--beta", 2]
    words += [f"--require={key}>=0" for key in ("precision", "recall", "F", "c2:f1")]
    content = as_json("eval", "truth.json", POOR, *words)
    points = content["operating_points"]["at_threshold"]
    micro = [points["micro"][key] for key in ("precision", "recall", "f_beta")]
    assert [gate["value"] for gate in content["gates"]] == [*micro, points["per_class"]["c2"]["f1"]]


def test_a_name_that_is_both_a_class_and_a_slice():
    result = boxscore.evaluate("truth.json", GOOD, rename={"c1": "night"}, by="folder")
    with pytest.raises(boxscore.InputError, match="both a class and a slice"):
        result.require("night:AP>0")
    assert result.require("class=night:AP>0")
    assert not result.require("slice=night:AP>0")


def test_diff_shows_where_b_gained_and_lost(as_json, cli):
    words = ("diff", "truth.json", POOR, GOOD, "--resamples", 50)
    slices = as_json(*words, "--by", "folder")["slices"]
    assert slices["day"]["overall"] == as_json(*words, "--only-images", "day/*")["overall"]
    rows = [line.split() for line in cli(*words, "--by", "folder").stdout.splitlines()]
    outcomes = {row[0]: row[-1] for row in rows if row[:1] in (["day"], ["night"])}
    assert outcomes == {"day": "better", "night": "worse"}


@pytest.mark.parametrize(
    ("condition", "status"),
    [
        ("change>=-0.01", 0),
        ("*:low>0", 0),
        ("slice=*:high>=-1%", 1),
        ("change>=-1", 2),
        ("AP>0", 2),
    ],
)
def test_gates_on_a_change(condition, status, cli):
    words = ("--resamples", 50, "--by", "folder", "--require", condition)
    cli("diff", "truth.json", POOR, GOOD, *words, status=status)


def test_data_frames():
    pytest.importorskip("pandas")
    result = boxscore.evaluate("truth.json", POOR, by="folder")
    assert result.to_pandas().set_index("class").loc["c2", "AP"] == result.per_class["c2"]["AP"]
    assert list(result.to_pandas("images", 0.3).itertuples(index=False)) == result.per_image(0.3)
    assert list(result.to_pandas("detections").fate) == [d.fate for d in result.per_detection()]
    assert list(result.to_pandas("slices").images) == [30, 10]
    assert list(boxscore.rank("truth.json", [POOR, GOOD]).to_pandas().model) == ["good", "poor"]
    with pytest.raises(boxscore.InputError, match="no table"):
        result.to_pandas("boxes")


@pytest.mark.parametrize(("labelled", "shown"), [(40, 40), (120, 30)])
def test_of_very_many_classes_the_text_shows_some(labelled, shown):
    labels = [*range(1, labelled + 1), labelled]
    result = boxscore.evaluate(document([(1, n, (0, 0, 9, 9)) for n in labels], classes=300), [])
    names = [line.split()[0] for line in str(result).splitlines() if line[:2].startswith("c")]
    assert (len(names) - 1, f"c{labelled}" in names) == (shown, True)
    assert f"Of 300 classes, these are the {shown} with" in str(result)
    assert len(result.to_dict()["per_class"]) == 300


def test_the_truth_and_its_side_files_are_read_once(here, monkeypatch):
    (here / "labels.csv").write_text("ImageID,LabelName,Confidence\nday/1.jpg,c1,0")
    (here / "tree.json").write_text(
        '{"LabelName": "all", "Subcategory": [{"LabelName": "c1"}, {"LabelName": "c2"}]}'
    )
    (here / "views.csv").write_text("image,view\nday/1.jpg,far")
    files = {
        "image_labels": "labels.csv",
        "hierarchy": "tree.json",
        "image_attributes": "views.csv",
    }

    def opened(*models):
        paths, real_open = [], os.open
        with monkeypatch.context() as patch:
            patch.setattr(os, "open", lambda p, *a, **k: paths.append(p) or real_open(p, *a, **k))
            boxscore.rank("truth.json", models, "open-images", by="view", **files)
        return [paths.count(path) for path in ("truth.json", *files.values())]

    assert opened(GOOD, POOR) == opened(GOOD)
    assert min(opened(GOOD)) > 0


def test_a_slice_of_a_few_images_shows_no_interval(cli):
    words = ("--by", r"day/\d\.|night", "--bootstrap", 10, "--table", "csv")
    rows = csv.DictReader(io.StringIO(cli("eval", "truth.json", POOR, *words).stdout))
    assert {row["images"]: bool(row["low"]) for row in rows} == {"1": False, "10": True, "21": True}


@pytest.mark.parametrize("flag", ["--by", "--only-images", "--protocol"])
def test_no_value_of_a_repeated_option_is_dropped(cli, flag):
    output = cli("eval", "truth.json", POOR, flag, "day/*", f"{flag}=night/*", status=2)
    assert f"{flag} takes one value" in output.stderr


@pytest.mark.parametrize("condition", ["AP=>0.4", "AP>0.1,AP50>0.9", "FP<=10%"])
def test_a_mistyped_condition_is_quoted_whole(cli, condition):
    assert (
        repr(condition) in cli("eval", "truth.json", POOR, "--require", condition, status=2).stderr
    )


def test_false_positives_are_gated_where_there_are_no_truths():
    truth = document([(1, 1, (0, 0, 9, 9))], images=2)
    hit = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9], "score": 0.9}
    result = boxscore.evaluate(truth, [hit, hit | {"image_id": 2}], by="objects")
    assert result.require("slice=*:precision>=1")
    for condition in ("slice=*:FP<=0", "slice=*:*:fppi<=0"):
        assert not result.require(condition)


def test_an_interval_from_too_few_images_meets_no_condition():
    for pattern, is_met in (("day/1*", True), ("day/?.jpg", False)):  # 11 images, and 9
        difference = boxscore.diff("truth.json", POOR, GOOD, resamples=20, only_images=pattern)
        assert bool(difference.require("low>=-0.9")) == is_met
        assert bool(difference.require("*:high>=-0.9")) == is_met
        assert difference.require("change>=-0.9")


def test_lists_of_models_in_the_wrong_place():
    with pytest.raises(boxscore.InputError, match="no models"):
        boxscore.rank("truth.json", [])
    with pytest.raises(boxscore.InputError, match="use `rank`"):
        boxscore.evaluate("truth.json", [GOOD, POOR])


def test_a_better_fitting_protocol_is_named_unless_one_was_chosen():
    truth = document([(1, 1, (0, 0, 9, 9))], images=1)
    for category in truth["categories"]:
        category["name"] = f"/m/0{category['id']}"
    for protocol, is_named in ((None, True), ("coco", False)):
        assert ("open-images" in str(boxscore.evaluate(truth, [], protocol).notes)) == is_named
