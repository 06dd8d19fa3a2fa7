"""What the labelling tools get is what they expect, with flags, scores, splits and pictures."""

import base64
import io
from pathlib import Path

import numpy as np
import pytest
from lxml import etree
from PIL import Image

import boxscore
from boxscore.converters.options import ReadOptions
from boxscore.converters.reading import open_labels
from boxscore.core.shapes.masks import rle_of
from tests.support.files import (
    HARBOUR,
    HARBOUR_BOXES,
    assert_mentions,
    boxes,
    load,
    make,
    refusal,
    snapshot,
)

pytestmark = pytest.mark.usefixtures("here")

TOOLS = ["cvat", "labelme", "label-studio"]
BOX = {"bbox": [20, 10, 40, 40]}
TURNED = {"obb": [100, 50, 40, 20, np.pi / 2], "bbox": [90, 30, 20, 40]}
POSE = BOX | {"keypoints": [30, 20, 2, 0, 0, 0, 50, 40, 1]}
ELL = np.array([[1, 0, 0], [1, 1, 1]], bool)
MASK = {"segmentation": rle_of(np.pad(ELL, ((10, 88), (20, 177)))), "bbox": [20, 10, 3, 2]}


def dataset(*records, name="cat", file_name="a.jpg"):
    category = {"id": 1, "name": name, "keypoints": ["nose", "ear", "paw"], "skeleton": [[1, 3]]}
    return boxscore.read(
        {
            "images": [{"id": 1, "file_name": file_name, "width": 200, "height": 100}],
            "categories": [category],
            "annotations": [{"image_id": 1, "category_id": 1} | record for record in records],
        }
    )


def test_labelmes_shapes():
    boxscore.write(dataset(POSE | {"difficult": 1}, MASK, TURNED), "out", "labelme")
    content = load("out/a.json")
    assert [content[f"image{key}"] for key in ("Path", "Data", "Width")] == ["a.jpg", None, 200]
    assert [
        (s["label"], s["shape_type"], s["points"], s["group_id"]) for s in content["shapes"]
    ] == [
        ("cat", "rectangle", [[20, 10], [60, 50]], 1),
        ("nose", "point", [[30, 20]], 1),
        ("paw", "point", [[50, 40]], 1),
        ("cat", "mask", [[20, 10], [22, 11]], None),
        ("cat", "oriented_rectangle", [[110, 30], [110, 70], [90, 70], [90, 30]], None),
    ]
    box, _, hidden, mask, _ = content["shapes"]
    assert (box["flags"], hidden["difficult"]) == ({"difficult": True}, True)
    assert np.array_equal(Image.open(io.BytesIO(base64.b64decode(mask["mask"]))), ELL)


def test_cvats_shapes_and_labels():
    boxscore.write(dataset(POSE | {"iscrowd": 1}, MASK, TURNED), "out", "cvat")
    box, skeleton, mask, turned = etree.parse("out/annotations.xml").find("image")
    assert (box.get("group_id"), box.findtext("attribute[@name='is_crowd']")) == ("1", "true")
    assert skeleton.get("group_id") == "1"
    assert [(p.get("label"), p.get("outside"), p.get("occluded")) for p in skeleton] == [
        ("nose", "0", "0"),
        ("ear", "1", "0"),
        ("paw", "0", "1"),
    ]
    assert [mask.get(key) for key in ("rle", "left", "width")] == ["0, 1, 2, 3", "20", "3"]
    keys = "xtl", "ytl", "xbr", "ybr", "rotation"
    assert [float(turned.get(key)) for key in keys] == [80, 40, 120, 60, 90]
    cat, figure = load("out/labels.json")
    assert [(a["name"], a["input_type"]) for a in cat["attributes"]] == [("is_crowd", "checkbox")]
    assert (figure["name"], figure["type"]) == (skeleton.get("label"), "skeleton")
    assert [sublabel["name"] for sublabel in figure["sublabels"]] == ["nose", "ear", "paw"]
    assert 'data-node-from="1" data-node-to="3"' in figure["svg"]


def test_label_studios_predictions_and_config():
    records = [record | {"score": 0.5} for record in (POSE | {"colour": "$red"}, MASK, TURNED)]
    boxscore.write(dataset(*records, file_name="a b.jpg"), "out", "label-studio")
    [task] = load("out/tasks.json")
    assert (task["data"], "annotations" in task) == (
        {"image": "/data/local-files/?d=a%20b.jpg"},
        False,
    )
    box, colour, nose, *_, turned = results = task["predictions"][0]["result"]
    assert [box["value"][key] for key in ("x", "y", "width", "height")] == [10, 10, 20, 40]
    assert (box["score"], colour["id"], nose["parentID"]) == (0.5, box["id"], box["id"])
    keys = "x", "y", "width", "height", "rotation"
    assert [turned["value"][key] for key in keys] == pytest.approx([55, 30, 20, 20, 90])
    config = etree.parse("out/label_config.xml")
    for result in results:
        control = config.find(f".//*[@name='{result['from_name']}']")
        assert (control.tag.lower(), control.get("toName")) == (result["type"], result["to_name"])
        [answer] = result["value"][result["type"]]
        assert answer in [choice.get("alias") or choice.get("value") for choice in control]
    assert [e.get("value") for e in config.iter() if "$" in e.get("value", "")] == ["$image"]


def test_label_studio_would_refuse_a_prediction_beyond_the_image():
    wide = dataset({"bbox": [-5, 0, 210, 50], "score": 1}, BOX | {"score": 1})
    assert "may refuse 1 detection" in " ".join(boxscore.write(wide, "out", "label-studio"))


@pytest.mark.parametrize("tool", TOOLS)
class TestEveryTool:
    def test_flags_come_back(self, tool):
        keys = ["iscrowd", "difficult", "ignore", "truncated"]
        notes = boxscore.write(dataset(*(BOX | {key: 1} for key in keys)), "out", tool)
        back = boxscore.read("out").boxes
        assert [back.flagged(key.removeprefix("is")).tolist() for key in keys] == np.eye(4).tolist()
        assert "cannot hold" not in " ".join(notes)

    def test_splits_and_pictures(self, tool, cli):
        command = "convert", HARBOUR / "voc", "--to", tool, "--val-fraction", 0.4, "--copy-images"
        cli(*command, "-o", "out")
        back = boxscore.read("out")
        assert (boxes(back), back.notes) == (HARBOUR_BOXES, ())
        assert {name: rows.sum() for name, rows in back.images.splits.items()} == {
            "train": 2,
            "val": 1,
        }
        assert all(Path(path).is_relative_to("out") for path in back.images.pictures)
        before = snapshot("out")
        cli(*command, "-o", "out")
        assert snapshot("out") == before

    def test_results_become_pre_labels_on_the_truths_images(self, tool, cli):
        truth, found = HARBOUR / "coco.json", HARBOUR / "found/results.json"
        assert "--like" in cli("convert", found, "--to", tool, "-o", "out", status=2).stderr
        cli("convert", found, "--like", truth, "--to", tool, "-o", "out")
        assert boxscore.evaluate(truth, "out").metrics == pytest.approx(
            boxscore.evaluate(truth, found).metrics, nan_ok=True
        )

    def test_a_detected_points_score_is_kept(self, tool):
        points = [30, 20, 0.25, 0, 0, 0, 50, 40, 1]
        boxscore.write(dataset(BOX | {"keypoints": points, "score": 0.5}), "out", tool)
        assert open_labels(
            "out", ReadOptions(role="detections")
        ).read().boxes.keypoints.lists() == [points]
        assert boxscore.read("out").boxes.keypoints.rows[0, :, 2].tolist() == [2, 0, 2]

    def test_names_stay_text(self, tool):
        name, file_name = '<b> & "猫" $x', "day/50% & #1.jpg"
        boxscore.write(dataset(POSE, name=name, file_name=file_name), "out", tool)
        back = boxscore.read("out")
        assert (back.classes.names, back.images.names) == ([name], [file_name])

    def test_an_empty_mask_leaves_its_box(self, tool):
        empty = BOX | {"segmentation": rle_of(np.zeros((100, 200)))}
        assert "empty mask" in " ".join(boxscore.write(dataset(empty), "out", tool))
        assert boxes("out") == [("a", "cat", 20, 10, 40, 40)]

    def test_a_mask_of_another_size_is_refused(self, tool):
        misfit = dataset(BOX | {"segmentation": rle_of(ELL)})
        assert_mentions(refusal(boxscore.write, misfit, "out", tool), "a.jpg", "3x2", "200x100")


def test_a_pre_label_that_came_without_a_box_has_its_masks_area_as_truth_too():
    boxscore.write(dataset({"segmentation": MASK["segmentation"], "score": 1}), "out", "cvat")
    assert boxscore.read("out").boxes.area.tolist() == [ELL.sum()]


def test_a_stated_area_follows_a_correction():
    square = {"segmentation": [[20, 10, 60, 10, 60, 50, 20, 50]], "area": 1200}
    boxscore.write(dataset(BOX | square), "out", "labelme")
    assert boxscore.read("out").boxes.area.tolist() == [1200]
    content = load("out/a.json")
    content["shapes"][0]["points"] = [[20, 10], [60, 10], [60, 30], [20, 30]]
    make({"out/a.json": content})
    assert boxscore.read("out").boxes.area.tolist() == [600]


@pytest.mark.parametrize(
    ("tool", "path", "settings"),
    [("cvat", "a.xml", "a.labels.json"), ("label-studio", "a.json", "a.label_config.xml")],
)
def test_settings_beside_a_file_are_replaced_only_if_unchanged(tool, path, settings):
    assert settings in boxscore.write(dataset(BOX), path, tool)[-1]
    boxscore.write(dataset(BOX, name="dog"), path, tool)
    assert "dog" in Path(settings).read_text()
    make({settings: "my own"})
    assert_mentions(refusal(boxscore.write, dataset(BOX), path, tool), settings, "--overwrite")
    assert (Path(settings).read_text(), boxes(path)[0][1]) == ("my own", "dog")
