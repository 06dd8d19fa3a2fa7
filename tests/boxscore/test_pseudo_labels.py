"""`convert --min-score`: detections become labels."""

from pathlib import Path

import pytest

import boxscore
from tests.support.files import assert_mentions, load, make, picture, refusal
from tests.support.one_image import SIZE, block, coco

pytestmark = pytest.mark.usefixtures("here")

BOX = {"bbox": [10, 10, 20, 20]}


def results(*records):
    return coco(*records)["annotations"]


@pytest.mark.parametrize(
    ("to", "shape", "row"),
    [
        ("yolo", BOX, "0.2 0.2 0.2 0.2"),
        ("yolo-seg", {"segmentation": [[10, 10, 30, 10, 30, 30]]}, "0.1 0.1 0.3 0.1 0.3 0.3"),
        ("yolo-obb", {"poly": [10, 20, 20, 10, 30, 20, 20, 30]}, "0.1 0.2 0.2 0.1 0.3 0.2 0.2 0.3"),
        (
            "yolo-pose",
            BOX | {"keypoints": [12, 12, 0.9, 15, 15, 0.1]},
            "0.2 0.2 0.2 0.2 0.12 0.12 2 0 0 0",
        ),
    ],
)
def test_a_trainer_gets_the_confident_ones_without_scores(to, shape, row):
    make({"gt.json": coco(name="yard.jpg"), "yard.jpg": picture(SIZE, SIZE)})
    make({"dt.json": results(shape | {"score": 0.5}, shape | {"score": 0.49})})
    notes = boxscore.convert(
        "dt.json", "out", to, like="gt.json", min_score=0.5, copy_images=True
    ).notes
    assert Path("out/labels/yard.txt").read_text() == f"0 {row}\n"
    assert Path("out/images/yard.jpg").exists()
    assert "Kept 1 of 2 detections" in " ".join(notes)


def test_pre_labels_keep_their_scores():
    make({"gt.json": coco(), "dt.json": results(BOX | {"score": 0.9}, BOX | {"score": 0.1})})
    boxscore.convert("dt.json", "out", "labelme", like="gt.json", min_score=0.5)
    assert [shape["score"] for shape in load("out/1.json")["shapes"]] == [0.9]


def test_masks_become_truth_with_their_own_areas():
    make({"dt.json": coco(BOX | {"segmentation": block(10, 10, 20, 5), "score": 0.9})})
    boxscore.convert("dt.json", "out.json", min_score=0.5)
    [record] = load("out.json")["annotations"]
    assert (record["area"], "score" in record) == (100, False)


def test_keypoints_without_confidences_are_all_visible():
    make({"dt.json": coco(BOX | {"keypoints": [12, 12, 0, 15, 15, 0, 0, 0, 0], "score": 0.9})})
    boxscore.convert("dt.json", "out.json", min_score=0.5)
    [record] = load("out.json")["annotations"]
    assert (record["keypoints"], record["num_keypoints"]) == ([12, 12, 2, 15, 15, 2, 0, 0, 0], 2)


@pytest.mark.parametrize("options", [{}, {"like": "gt.json"}])
def test_a_results_list_is_only_thinned(options):
    make({"gt.json": coco(BOX), "dt.json": results(BOX | {"score": 0.9}, BOX | {"score": 0.1})})
    boxscore.convert("dt.json", "out.json", min_score=0.5, **options)
    assert [record["score"] for record in load("out.json")] == [0.9]


def test_an_image_that_loses_every_detection_is_a_background():
    make({"dt.json": coco(BOX | {"score": 0.1})})
    boxscore.convert("dt.json", "out", "yolo", min_score=0.5, fix=True)
    assert Path("out/labels/1.txt").read_text() == ""


def test_refusals():
    make({"gt.json": coco(BOX), "dt.json": results(BOX | {"score": 0.9})})
    assert "no scores" in refusal(boxscore.convert, "gt.json", "out.json", min_score=0.5)
    message = refusal(boxscore.convert, "dt.json", "out", like="gt.json", copy_images=True)
    assert_mentions(message, "results list", "--min-score")


@pytest.mark.parametrize("min_score", [50, float("nan")])
def test_a_threshold_off_the_scale_of_the_scores_is_refused(min_score):
    make({"dt.json": coco(BOX | {"score": 0.9})})
    message = refusal(boxscore.convert, "dt.json", "out", "yolo", min_score=min_score)
    assert_mentions(message, "keep nothing", "0.9")


@pytest.mark.parametrize("tool", ["cvat", "labelme", "label-studio"])
def test_a_tools_pre_labels_need_no_truth(tool):
    make({"dt.json": coco(BOX | {"score": 0.9}, BOX | {"score": 0.1})})
    boxscore.convert("dt.json", "pre-labels", tool)
    boxscore.convert("pre-labels", "out", "yolo", min_score=0.5)
    assert Path("out/labels/1.txt").read_text() == "0 0.2 0.2 0.2 0.2\n"


@pytest.mark.parametrize(("track_id", "options"), [(1, {"min_score": 0.5}), (2, {})])
def test_tracked_predictions_keep_their_ids(track_id, options):
    make({"dt/a.txt": f"0 0.2 0.2 0.2 0.2 0.9 {track_id}\n"})
    boxscore.convert("dt", "out.json", sizes="100x100", **options)
    [record] = load("out.json")["annotations"]
    assert (record["bbox"], record["track_id"]) == (BOX["bbox"], track_id)


def test_rows_with_scores_beside_pictures_are_no_training_set():
    make({"dt.json": coco(BOX | {"score": 0.9}), "1.jpg": picture(SIZE, SIZE)})
    notes = boxscore.convert("dt.json", "out", "yolo", copy_images=True).notes
    assert_mentions(" ".join(notes), "no trainer reads", "min_score")
