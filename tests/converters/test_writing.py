"""Round trips, reshaping, and what a writer must never do."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import boxscore
from boxscore.converters.io.output import Folder
from tests.support.files import (
    HARBOUR,
    HARBOUR_BOXES,
    assert_mentions,
    boxes,
    load,
    make,
    refusal,
    snapshot,
    xml,
)
from tests.support.scenes import document, official, realistic

pytestmark = pytest.mark.usefixtures("here")
TARGETS = {"coco": "out.json", "csv": "out.csv", "voc": "out", "yolo": "out"}


@pytest.mark.parametrize("target", TARGETS)
@given(
    st.lists(
        st.tuples(
            st.integers(1, 3),
            st.integers(1, 2),
            st.lists(st.integers(0, 10_000), min_size=4, max_size=4),
        )
    ),
    st.sampled_from(
        ["red car", "行人", "=1+1", "'@x", 'a,"b"', "<b>&amp;", "no", "1e3", "# 1", "-", "a: b"]
    ),
)
def test_round_trips_keep_boxes_names_sizes_and_empty_images(target, rows, name):
    rows = [(1, 1, [900] * 4), *rows]  # a table of nothing but specks would be taken for fractions
    truth = document([(image, label, [n / 100 for n in box]) for image, label, box in rows], 4, 2)
    truth["categories"][0]["name"] = name
    truth["images"][1]["file_name"] = "sub/my photo.v2.png"
    source = boxscore.read(truth)
    boxscore.write(source, TARGETS[target], target)
    back = boxscore.read(TARGETS[target])
    assert boxes(back) == boxes(source)
    assert sorted(back.images.names) == sorted(source.images.names)
    assert back.images.sizes.tolist() == [[200, 200]] * 4


def test_voc_corners_come_back_to_the_digit(here):
    make({"in/a.xml": xml(("cat", 0.1, 1.1, 0.3, 333.3, "<difficult>1</difficult>"))})
    boxscore.write(boxscore.read("in"), "middle.json")
    [annotation] = load("middle.json")["annotations"]
    assert (annotation["difficult"], annotation["iscrowd"]) == (1, 0)
    boxscore.write(boxscore.read("middle.json"), "out", "voc")
    assert_mentions(
        (here / "out/Annotations/a.xml").read_text(),
        ">0.1<",
        ">1.1<",
        ">0.3<",
        ">333.3<",
        "<difficult>1<",
    )


@pytest.mark.parametrize("source", ["voc", "data.yaml", "tfod.csv"])
def test_output_is_repeatable_and_scores_one_in_stock_pycocotools(source, cli, here):
    for name in ("a.json", "b.json"):
        cli("convert", HARBOUR / source, "-o", name)
    assert (here / "a.json").read_bytes() == (here / "b.json").read_bytes()
    truth = load("a.json")
    assert official(truth, [a | {"score": 1} for a in truth["annotations"]]).stats[
        0
    ] == pytest.approx(1)


@pytest.mark.parametrize("found", ["predictions.json", "table.csv", "devkit", "yolo"])
def test_like_gives_a_results_list_with_the_truths_ids(found, cli):
    truth = load(HARBOUR / "coco.json")
    for record, key in [(c, "id") for c in truth["categories"]] + [
        (a, "category_id") for a in truth["annotations"]
    ]:
        record[key] *= 1 if found == "predictions.json" else 10
    make({"truth.json": truth})
    cli("convert", HARBOUR / "found" / found, "--like", "truth.json", "-o", "out.json")
    written = sorted(load("out.json"), key=lambda record: -record["score"])
    ids = [category["id"] for category in truth["categories"]]
    for ours, known in zip(written, load(HARBOUR / "found/results.json"), strict=True):
        assert [ours[key] for key in known] == list(
            (known | {"category_id": ids[known["category_id"] - 1]}).values()
        )


@pytest.mark.parametrize("target", ["voc", "yolo", "csv"])
def test_detections_keep_their_score_through_any_format(target):
    truth, found = realistic()
    expected = boxscore.evaluate(truth, found)
    boxscore.write(expected.scene.detections(), TARGETS[target], target)
    assert boxscore.evaluate(truth, TARGETS[target]).metrics == pytest.approx(expected.metrics)


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("yolo", ["1 crowd box", "difficult", "polygons"]),
        ("voc", ["as difficult", "polygons"]),
        ("csv", ["polygons", 'to="coco" or to="yolo-seg" can']),
    ],
)
def test_a_writer_says_what_it_cannot_hold(target, words):
    truth = document(
        [
            (1, 1, (0, 0, 9, 9), {"iscrowd": 1}),
            (1, 1, (0, 0, 9, 9), {"difficult": 1, "segmentation": [[1] * 6]}),
        ]
    )
    assert_mentions(" ".join(boxscore.write(boxscore.read(truth), TARGETS[target], target)), *words)


def test_sources_merge_by_class_name_and_are_reshaped(cli):
    make({"more/x.xml": xml(("Ship", 1, 1, 5, 5), ("anchor", 2, 2, 6, 6))})
    cli(
        "convert",
        HARBOUR / "data.yaml",
        "more",
        "--rename",
        "Ship=boat",
        "--drop",
        "buoy",
        "-o",
        "out.json",
    )
    assert [c["name"] for c in load("out.json")["categories"]] == ["anchor", "boat"]
    assert boxes("out.json") == [
        *HARBOUR_BOXES[::2],
        ("x", "anchor", 2, 2, 4, 4),
        ("x", "boat", 1, 1, 4, 4),
    ]
    assert (
        "'shp'" in cli("convert", "more", "--rename", "shp=boat", "-o", "out.json", status=2).stderr
    )


def test_a_seeded_split(cli):
    make({"all.json": realistic()[0]})
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        cli("convert", "all.json", "--val-fraction", 0.25, "--seed", seed, "-o", folder)
    assert load("a/val.json") == load("b/val.json") != load("c/val.json")
    assert [len(load(f"a/{name}.json")["images"]) for name in ("train", "val")] == [45, 15]
    assert sorted(boxes("a/train.json") + boxes("a/val.json")) == boxes("all.json")


def test_a_yolo_tree_with_pictures_and_splits(cli):
    cli(
        "convert",
        HARBOUR / "voc",
        "--val-fraction",
        0.34,
        "--to",
        "yolo",
        "--copy-images",
        "-o",
        "out",
    )
    os.remove("out/image_sizes.csv")
    assert sorted(boxes("out", split="train") + boxes("out", split="val")) == HARBOUR_BOXES


def test_unknown_sizes_are_never_written_as_zero(cli):
    make({"a.xml": xml(("cat", 1, 1, 5, 5), size=(0, 0))})
    assert "--images" in cli("convert", "a.xml", "-o", "out.json", status=2).stderr
    cli("convert", "a.xml", "--sizes", "unknown", "-o", "out.json")
    assert "width" not in load("out.json")["images"][0]


class TestSafety:
    def named(self, *names):
        return boxscore.Dataset.from_arrays(
            names,
            np.ones((len(names), 4)),
            ["c"] * len(names),
            box_format="xywh",
            sizes=dict.fromkeys(names, (9, 9)),
        )

    @pytest.mark.parametrize("target", ["voc", "yolo"])
    def test_no_file_name_leaves_the_output_folder(self, target, here):
        names = (
            "../../up.jpg",
            f"{here}/rooted.jpg",
            "C:/drive.jpg",
            "..\\..\\back.jpg",
            ".hidden.jpg",
            "a/../../b.jpg",
        )
        boxscore.write(self.named(*names), "deep/out", target)
        assert {path.relative_to(here).parts[:2] for path in snapshot(here)} == {("deep", "out")}
        assert len(boxscore.read("deep/out").boxes) == len(names)

    @pytest.mark.parametrize("target", ["voc", "yolo"])
    @pytest.mark.parametrize("other", ["a.png", "A.jpg", "../a.jpg"])
    def test_no_image_overwrites_anothers_labels(self, target, other, here):
        assert "share one label file" in refusal(
            boxscore.write, self.named("a.jpg", other), "out", target
        )
        assert not list(here.iterdir())

    @pytest.mark.parametrize(
        "line",
        [
            "convert coco.json -o coco.json",
            "convert coco.json -o ./voc/../coco.json",
            "convert labelme -o labelme/dock.json",
            "convert data.yaml --to yolo -o . --overwrite",
            "convert found/results.json --like coco.json -o coco.json",
            "report coco.json found/results.json -o found/results.json",
        ],
    )
    def test_no_command_overwrites_its_input(self, line, cli, here):
        shutil.copytree(HARBOUR, here, dirs_exist_ok=True)
        before = snapshot(here)
        assert "replace the input" in cli(*line.split(), status=2).stderr
        assert snapshot(here) == before

    def test_other_files_in_the_output_folder_are_not_lost(self, here):
        make({"out/labels/mine.txt": "0 .5 .5 .1 .1", "out/images/mine.jpg": b"x"})
        assert "--overwrite" in refusal(boxscore.write, self.named("a.jpg"), "out", "yolo")
        boxscore.write(self.named("a.jpg"), "out", "yolo", overwrite=True)
        assert os.listdir("out/labels") == ["a.txt"]
        assert os.listdir("out/images") == ["mine.jpg"]

    @pytest.mark.parametrize("step", ["path", "move"])
    def test_a_failure_leaves_what_was_there(self, step, here, monkeypatch):
        boxscore.write(self.named("a.jpg", "b.jpg"), "out", "yolo")
        before, owner, calls = snapshot(here), Folder if step == "path" else shutil, []
        real = getattr(owner, step)

        def fail_the_fourth(*arguments):
            calls.append(arguments)
            if len(calls) == 4:
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments)

        monkeypatch.setattr(owner, step, fail_the_fourth)
        assert "No space left" in refusal(
            boxscore.write, self.named("a.jpg", "b.jpg", "c.jpg"), "out", "yolo"
        )
        assert snapshot(here) == before

    def test_csv_holds_no_formula(self, here):
        boxscore.write(self.named("=cmd().jpg"), "out.csv")
        assert "\n'=cmd().jpg," in (here / "out.csv").read_text("utf-8")


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_yolo_boxes_turn_with_their_picture(orientation):
    stored, exif = Image.new("L", (320, 200)), Image.Exif()
    stored.paste(255, (240, 16, 304, 48))
    exif[0x0112] = orientation
    make({"in/a.xml": xml(("cat", 240, 16, 304, 48))})
    stored.save("in/a.jpg", exif=exif, quality=100)
    boxscore.write(boxscore.read("in"), "out", "yolo", copy_images=True)
    with Image.open("out/images/a.jpg") as copied:
        left, top, right, bottom = (
            ImageOps.exif_transpose(copied).point(lambda v: v > 128).getbbox()
        )
    assert boxes("out") == [("a", "cat", left, top, right - left, bottom - top)]


def test_the_pictures_of_a_coco_download_are_found_for_copying(cli):
    for split in ("train2017", "val2017"):
        make({f"coco/annotations/instances_{split}.json": load(HARBOUR / "coco.json")})
        shutil.copytree(HARBOUR / "images", f"coco/{split}")
    cli("convert", "coco", "--to", "yolo", "--copy-images", "-o", "out")
    assert len(os.listdir("out/images/val2017")) == 3


def test_labels_beside_the_input_are_not_replaced_unasked(cli, here):
    make({"set/Annotations/a.xml": xml(("cat", 1, 1, 5, 5)), "set/data.yaml": "mine"})
    assert (
        "--overwrite"
        in cli("convert", "set/Annotations", "--to", "yolo", "-o", "set", status=2).stderr
    )
    assert (here / "set/data.yaml").read_text() == "mine"


def test_roboflows_layout_has_each_splits_pictures_beside_its_labels():
    source = HARBOUR / "coco.json"
    notes = boxscore.convert(
        source, "out", "coco-roboflow", copy_images=True, val_fraction=0.34
    ).notes
    assert not any("To train" in note or "Trainers" in note for note in notes)
    for split, count in ("train", 2), ("valid", 1):
        names = {
            image["file_name"] for image in load(f"out/{split}/_annotations.coco.json")["images"]
        }
        assert len(names) == count
        assert {path.name for path in Path("out", split).glob("*.jpg")} == names
    assert boxes("out") == boxes("out", format="coco-roboflow") == boxes(source)


def test_roboflows_layout_says_what_a_trainer_would_miss():
    notes = boxscore.convert(HARBOUR / "coco.json", "out", "coco-roboflow").notes
    assert Path("out/train/_annotations.coco.json").exists()
    assert_mentions(" ".join(notes), "'valid'", "val_fraction", "copy_images")


@pytest.mark.parametrize(
    ("format", "words"),
    [
        ("yolo-obb", ["left out 2 crowd boxes", "upright box of 2 objects"]),
        ("yolo-seg", ["polygon of 2 objects"]),
        ("dota", ["wrote 2 boxes as difficult", "upright box of 4 objects"]),
        ("voc", ["wrote 2 boxes as difficult"]),
    ],
)
def test_a_writers_notes_count_all_the_splits(format, words):
    split = boxscore.read(document([(1, 1, (0, 0, 9, 9), {"iscrowd": 1}), (1, 1, (5, 5, 9, 9))]))
    assert_mentions(" ".join(boxscore.write({"train": split, "val": split}, "out", format)), *words)


def test_convert_returns_what_it_wrote():
    make({"a.json": document([(1, 1, (0, 0, 9, 9), {"iscrowd": 1}), (1, 1, (5, 5, 9, 9))])})
    [written] = boxscore.convert("a.json", "out", "yolo").splits.values()
    assert written.boxes.xywh.tolist() == [[5, 5, 9, 9]]


def test_json_is_not_written_under_the_name_of_xml():
    dataset = boxscore.read(document([(1, 1, (0, 0, 9, 9))]))
    assert_mentions(refusal(boxscore.write, dataset, "out.xml"), "--to cvat")
