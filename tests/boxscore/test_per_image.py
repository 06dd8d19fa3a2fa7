"""Outputs that come one image at a time score as the same objects do in COCO JSON."""

import subprocess
import sys

import numpy as np
import pytest

import boxscore
from boxscore.core.shapes.masks import bitmap_of
from boxscore.core.shapes.rotated import RotatedBoxes
from tests.support.files import HARBOUR, assert_mentions, boxes, load, make, picture, refusal
from tests.support.per_image import every_shape, scene_of, sides_of

pytestmark = pytest.mark.usefixtures("here")
CAT = {"boxes": np.array([[10, 10, 50, 50]]), "labels": np.array([1])}
FOUND_CAT = CAT | {"scores": np.array([0.9])}


def metrics(truth, found, iou_type="bbox", **options):
    return boxscore.evaluate(truth, found, iou_type=iou_type, **options).metrics


@every_shape
def test_dicts_go_by_position_by_name_or_by_id(iou_type):
    (truth, _, expected), (targets, predictions) = scene_of(iou_type), sides_of(iou_type)
    with_ids = [own | {"image_id": n} for n, own in enumerate(predictions.values(), 1)]
    assert metrics(list(targets.values()), list(predictions.values()), iou_type) == expected
    assert metrics(targets, dict(reversed(predictions.items())), iou_type) == expected
    assert metrics(truth, predictions, iou_type) == expected
    assert metrics(truth, iter(with_ids[::-1]), iou_type) == expected


@every_shape
def test_tensors(iou_type):
    torch = pytest.importorskip("torch")
    targets, predictions = (
        [{key: torch.from_numpy(array) for key, array in own.items()} for own in side.values()]
        for side in sides_of(iou_type)
    )
    assert metrics(targets, predictions, iou_type) == scene_of(iou_type)[2]


def test_several_shapes_are_read_and_written_together():
    shapes = {"masks": np.ones((1, 60, 80), bool), "keypoints": np.array([[[20, 30, 2]]])}
    boxscore.write(boxscore.read({"a.jpg": CAT | shapes}, names=["-", "cat"]), "out.json")
    [record] = load("out.json")["annotations"]
    assert (record["segmentation"]["size"], record["keypoints"]) == ([60, 80], [20, 30, 2])


def test_a_label_that_no_target_has_is_a_class_without_truth():
    result = boxscore.evaluate([CAT, CAT], [FOUND_CAT, FOUND_CAT | {"labels": np.array([7])}])
    assert result.metrics["AR100"] == 0.5
    assert list(result.per_class) == ["1", "7"]


def test_the_box_format_and_a_models_names_can_be_stated():
    make({"config.json": {"model_type": "detr", "id2label": {"0": "buoy", "1": "boat"}}})
    found = {"dock.jpg": FOUND_CAT | {"boxes": np.array([[32, 20, 64, 50]])}}
    for names in ("config.json", load("config.json")["id2label"]):
        result = boxscore.evaluate(HARBOUR / "coco.json", found, dt_box="xywh", dt_names=names)
        assert result.per_class["boat"]["AR100"] == 0.5
    dataset = boxscore.Dataset.from_arrays(["a"], CAT["boxes"], [1], names={"1": "cat"})
    assert dataset.classes.names == ["cat"]


@pytest.mark.parametrize(
    ("truth", "found", "words"),
    [
        (HARBOUR / "coco.json", [FOUND_CAT] * 3, "predictions do not say which image"),
        ([CAT], HARBOUR / "found/results.json", "targets do not say which image"),
        ([CAT] * 2, [FOUND_CAT], "predictions for 1 images and targets for 2"),
        ([CAT] * 2, [FOUND_CAT | {"image_id": 1}] * 2, "more than once"),
        ([CAT] * 2, [FOUND_CAT | {"image_id": 1}, FOUND_CAT], "every image an image_id"),
        ([CAT] * 2, [FOUND_CAT, None], "image 1 is None"),
        ([CAT], [CAT], "needs 'scores'"),
        ([CAT], iter([]), "iterator is empty"),
    ],
)
def test_refusals(truth, found, words):
    assert words in refusal(boxscore.evaluate, truth, found)


def test_no_library_is_imported_unasked():
    program = (
        "import sys, boxscore; one = {'boxes': [[1, 1, 5, 5]], 'labels': [1], 'scores': [1]};"
        "boxscore.evaluate([one], [one]); print(*sys.modules)"
    )
    run = subprocess.check_output(
        [sys.executable, "-c", program], cwd=HARBOUR.parents[1], text=True
    )
    optional = ["torch", "pandas", "polars", "pyarrow", "datasets", "supervision", "ultralytics"]
    assert set(run.split()).isdisjoint(optional)


class TestSupervision:
    @pytest.fixture
    def sv(self):
        return pytest.importorskip("supervision")

    @staticmethod
    def as_detections(sv, own):
        if not len(own["boxes"]):
            return sv.Detections.empty()
        data = {key: own[key] for key in ("iscrowd", "area") if key in own}
        if "rotated_boxes" in own:
            data["xyxyxyxy"] = RotatedBoxes.of_obb(own["rotated_boxes"]).rows
        return sv.Detections(
            own["boxes"], own.get("masks"), own.get("scores"), own["labels"], data=data
        )

    @pytest.mark.parametrize("iou_type", ["bbox", "segm", "rotated"])
    def test_detections_and_data_sets(self, sv, iou_type):
        truth, _, expected = scene_of(iou_type)
        targets, found = (
            {name: self.as_detections(sv, own) for name, own in side.items()}
            for side in sides_of(iou_type)
        )
        labelled = sv.DetectionDataset(["c0", "c1", "c2"], list(targets), targets)
        assert metrics(truth, found, iou_type) == expected
        assert metrics(list(targets.values()), list(found.values()), iou_type) == expected
        assert metrics(labelled, list(found.values()), iou_type) == expected
        evaluator = boxscore.Evaluator(iou_type=iou_type)
        evaluator.update(list(found.values()), list(targets.values()))
        assert evaluator.compute().metrics == expected

    def test_keypoints(self, sv):
        truth, found, _ = scene_of("keypoints")
        given = {
            name: sv.KeyPoints(
                own["keypoints"][..., :2], own["labels"], detection_confidence=own["scores"]
            )
            if len(own["boxes"])
            else sv.KeyPoints.empty()
            for name, own in sides_of("keypoints")[1].items()
        }
        assert metrics(truth, given, "keypoints")["AP"] == metrics(truth, found, "keypoints")["AP"]

    def test_a_data_set_that_it_loaded_has_its_names_and_pictures(self, sv):
        labelled = sv.DetectionDataset.from_coco(
            str(HARBOUR / "images"), str(HARBOUR / "coco.json")
        )
        assert boxes(labelled) == boxes(HARBOUR / "coco.json")
        assert boxscore.read(labelled).images.sizes.tolist() == [[320, 200]] * 3
        found = HARBOUR / "found/table.csv"
        expected = pytest.approx(metrics(HARBOUR / "coco.json", found), nan_ok=True)
        assert metrics(labelled, found) == expected

    def test_class_names_count_for_more_than_numbers(self, sv):
        def boat(name):
            xyxy, data = np.array([[32.0, 20, 96, 70]]), {"class_name": np.array([name])}
            return sv.Detections(xyxy, None, np.array([0.9]), np.array([8]), data=data)

        assert metrics(HARBOUR / "coco.json", {"dock.jpg": boat("boat")})["AR100"] == 0.25
        message = refusal(boxscore.read, {"a": boat("boat"), "b": boat("ship")})
        assert_mentions(message, "'boat'", "'ship'")


class TestUltralytics:
    @pytest.fixture
    def results(self):
        torch, library = (
            pytest.importorskip("torch"),
            pytest.importorskip("ultralytics.engine.results"),
        )

        def made(path, own, shape=(200, 240)):
            last = [own.get("scores", []), own["labels"] - 1]
            rows = {"boxes": np.column_stack([own["boxes"], *last])}
            rows |= {key: own[key] for key in ("masks", "keypoints") if key in own}
            if "rotated_boxes" in own:
                rows = {"obb": np.column_stack([own["rotated_boxes"], *last])}
            tensors = {key: torch.from_numpy(array).double() for key, array in rows.items()}
            return library.Results(
                np.zeros((*shape, 3), np.uint8), path, {0: "c1", 1: "c2"}, **tensors
            )

        return made

    @every_shape
    def test_results(self, results, iou_type):
        truth, _, expected = scene_of(iou_type)
        stream = (results(f"/data/val/{name}", own) for name, own in sides_of(iou_type)[1].items())
        assert metrics(truth, stream, iou_type) == expected

    @every_shape
    def test_an_evaluator_takes_them(self, results, iou_type):
        truth, _, expected = scene_of(iou_type)
        evaluator = boxscore.Evaluator(truth=truth, iou_type=iou_type)
        for name, own in sides_of(iou_type)[1].items():
            evaluator.update([results(f"/data/val/{name}", own)])
        assert evaluator.compute().metrics == expected

    def test_an_evaluator_refuses_them_under_another_box_format(self, results):
        update = boxscore.Evaluator(box_format="xywh").update
        assert "xyxy" in refusal(update, [results("a.jpg", FOUND_CAT)], [CAT])

    def test_the_list_of_one_that_a_model_returns_for_a_picture(self, results):
        found = [results("a.jpg", FOUND_CAT)]
        assert boxes({"a.jpg": found}) == boxes([found]) == boxes(found)

    def test_masks_come_off_the_padded_input(self, results):
        on_input = np.zeros((1, 64, 64))  # a 128 x 64 picture, halved, with 16 rows above and below
        on_input[0, 26:36, 10:30] = 1
        read = boxscore.read(results("a.jpg", FOUND_CAT | {"masks": on_input}, (64, 128)))
        expected = np.zeros((64, 128))
        expected[20:40, 20:60] = 1
        np.testing.assert_array_equal(bitmap_of(read.boxes.masks.rles()[0]), expected)

    def test_results_of_arrays_name_no_image(self, results):
        found = [results("image0.jpg", FOUND_CAT)] * 2
        assert metrics([CAT | {"labels": np.array([0])}] * 2, found)["AP"] == pytest.approx(1)
        assert "do not say which image" in refusal(boxscore.evaluate, HARBOUR / "coco.json", found)

    def test_results_become_labels_with_their_pictures(self, results, here):
        make({"photos/a.jpg": picture(240, 200)})
        found = boxscore.read([results(str(here / "photos/a.jpg"), FOUND_CAT)])
        boxscore.write(found, "out", "voc", copy_images=True)
        assert boxes("out") == [("a", "c1", 10, 10, 40, 40)]
        assert (here / "out/JPEGImages/a.jpg").exists()


def test_predictions_that_are_all_empty_stay_predictions():
    nothing = {key: array[:0] for key, array in FOUND_CAT.items()}
    assert boxscore.read({"a.jpg": nothing}).boxes.scored
    assert not boxscore.read({"a.jpg": nothing, "b.jpg": CAT}).boxes.scored


def test_two_label_sets_go_together_by_position_only_if_both_are_lists_of_one_length():
    assert boxscore.agree([CAT], {"a.jpg": CAT}).metrics["matched"] == 1
    assert boxscore.agree({"a.jpg": CAT}, [CAT]).metrics["matched"] == 1
    assert "Give as many" in refusal(boxscore.agree, [CAT, CAT], [CAT])
    assert "which image" in refusal(boxscore.agree, HARBOUR / "coco.json", [CAT])
    assert "which image" in refusal(boxscore.agree, [CAT], HARBOUR / "coco.json")


@pytest.mark.parametrize(
    "record",
    [
        {"boxes": [[30, 30, 10, 10]], "labels": ["cat"], "masks": ["a.png"]},
        {"bbox_xywh": [30, 30, 10, 10], "labels": "cat", "keypoints": [31, 31, 2]},
    ],
)
def test_json_records_stay_records_beside_a_key_that_an_evaluator_knows(record):
    assert boxes([{"image": "a.jpg", **record}]) == [("a", "cat", 30, 30, 10, 10)]


def test_one_dict_is_one_image():
    assert boxscore.evaluate(CAT, FOUND_CAT).metrics["AR100"] == 1


@pytest.mark.parametrize(
    "found",
    [{"dock.jpg": FOUND_CAT, "sea.jpg": None}, {"dock.jpg": [1]}, {"image": ["dock.jpg"]}, [[CAT]]],
)
def test_what_is_not_understood_does_not_score_as_nothing_found(found):
    assert "image" in refusal(boxscore.evaluate, HARBOUR / "coco.json", found)


def test_the_values_of_a_dict_go_by_position():
    assert boxscore.evaluate({1: CAT}.values(), {2: FOUND_CAT}.values()).metrics["AR100"] == 1


@pytest.mark.parametrize("told_by", ["sizes", "table", "picture", "prediction"])
def test_an_area_in_pixels_holds_beside_fractions(told_by):
    target = {"boxes": np.array([[0.05, 0.05, 0.25, 0.25]]), "labels": [1], "area": [100.0]}
    prediction = FOUND_CAT | ({"orig_size": (200, 200)} if told_by == "prediction" else {})
    make({"sizes.csv": "name,width,height\na.jpg,200,200\n"})
    if told_by == "picture":
        make({"a.jpg": picture(200, 200)})
    sizes = {"sizes": "200x200", "table": "sizes.csv"}.get(told_by)
    options = {"gt_box": "xyxyn", "dt_box": "xyxy", "sizes": sizes}
    assert metrics({"a.jpg": target}, {"a.jpg": prediction}, **options)["APs"] == pytest.approx(1)


def test_a_list_of_conditions_is_refused_in_words():
    result = boxscore.evaluate([CAT], [FOUND_CAT])
    assert_mentions(refusal(result.require, ["AP>=0.5"]), "argument of its own")
