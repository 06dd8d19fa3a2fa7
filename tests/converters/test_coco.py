import json

import numpy as np
import pytest

import boxscore
from boxscore.converters.formats.coco import layout, packing, reader
from boxscore.converters.formats.coco.unpacking import packed_document
from boxscore.converters.io.source import Source
from boxscore.converters.options import Purpose, ReadOptions
from boxscore.converters.reading import open_labels
from tests.support.files import HARBOUR, HARBOUR_BOXES, assert_mentions, boxes, load, make, refusal
from tests.support.scenes import realistic
from tests.support.shapes import with_keypoints, with_masks, with_rotated_boxes

pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture
def harbour():
    return load(HARBOUR / "coco.json")


def test_coco_to_coco_keeps_everything(harbour):
    harbour |= {"info": {"year": 2020}, "licenses": [{"id": 1}], "custom": [1, None]}
    harbour["images"][0] |= {"license": 1, "camera": {"lens": "é"}}
    harbour["categories"][0] |= {"supercategory": "thing", "keypoints": ["top"], "skeleton": []}
    harbour["categories"][1] |= {"supercategory": "", "colour": "red"}
    harbour["annotations"][0] |= {
        "id": 900100000042,
        "area": 77.5,
        "keypoints": [1, 2, 2],
        "num_keypoints": 1,
        "segmentation": [[1, 2, 3, 4, 5, 6]],
    }
    harbour["annotations"][1] |= {
        "iscrowd": 1,
        "segmentation": {"size": [2, 2], "counts": [4]},
        "attributes": {"x": True},
    }
    make({"in.json": harbour})
    boxscore.write(boxscore.read("in.json"), "out.json")
    assert load("out.json") == harbour


def test_numbers_as_text_and_ids_from_zero(harbour):
    for annotation in harbour["annotations"]:
        annotation |= {
            "id": 0,
            "image_id": str(annotation["image_id"]),
            "iscrowd": False,
            "note": float("nan"),
        }
        annotation |= {
            "category_id": annotation["category_id"] + 0.0,
            "bbox": list(map(str, annotation["bbox"])),
        }
    make({"in.json": harbour})
    assert boxes("in.json") == HARBOUR_BOXES
    boxscore.write(boxscore.read("in.json"), "out.json")
    assert [a["id"] for a in load("out.json")["annotations"]] == [1, 2, 3]


def test_text_ids_are_replaced_and_kept(harbour):
    for record, key in [(i, "id") for i in harbour["images"]] + [
        (a, "image_id") for a in harbour["annotations"]
    ]:
        record[key] = f"uuid-{record[key]}"
    [note] = boxscore.write(boxscore.read(harbour), "out.json")
    assert "original_id" in note
    assert [(i["id"], i["original_id"]) for i in load("out.json")["images"]] == [
        (n, f"uuid-{n}") for n in (1, 2, 3)
    ]
    assert boxes("out.json") == HARBOUR_BOXES


def test_a_missing_box_comes_from_the_polygon_and_placeholder_areas_from_the_shapes(harbour):
    harbour["annotations"][0] |= {"bbox": [], "segmentation": [[32, 20, 96, 20, 50, 70]]}
    for annotation in harbour["annotations"]:
        annotation["area"] = 0
    make({"in.json": harbour})
    assert boxes("in.json") == HARBOUR_BOXES
    assert boxscore.read("in.json").boxes.area.tolist() == pytest.approx(
        [1600, 1600, 9600], abs=10
    )  # a triangle's pixels


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"image_id": 77}, ["annotation 2", "77"]),
        ({"image_id": 1.5}, ["annotation 2", "1.5"]),
        ({"category_id": 77}, ["annotation 2", "77"]),
        ({"category_id": None}, ["annotation 2", "category_id"]),
        ({"bbox": [1, 2, 3]}, ["annotation 2", "four numbers"]),
        ({"bbox": None}, ["annotation 2", "bbox"]),
        ({"bbox": [1, 2, 3, float("nan")]}, ["annotation 2", "nan"]),
        ({"bbox": [1, 2, 3, "wide"]}, ["record 2 bbox"]),
    ],
)
def test_bad_annotations_are_named(harbour, change, words):
    harbour["annotations"][1] |= change
    make({"in.json": harbour})
    assert_mentions(refusal(boxscore.read, "in.json"), "in.json", *words)


def test_two_images_cannot_share_an_id(harbour):
    harbour["images"][1]["id"] = 1
    assert_mentions(refusal(boxscore.read, harbour), "dock.jpg", "fog.jpg")


@pytest.mark.parametrize(
    "content", ['{"images": [{"file_name": "a", "id": 1}],\n"annotations": [', "[" * 100_000, ""]
)
def test_broken_files(content):
    make({"in.json": content})
    assert "in.json" in refusal(boxscore.read, "in.json")


def test_a_folder_of_splits_gets_one_class_table(harbour, cli):
    only_buoys = harbour | {
        "categories": [{"id": 0, "name": "buoy"}],
        "annotations": [harbour["annotations"][1] | {"category_id": 0}],
    }
    make(
        {
            "set/train/_annotations.coco.json": harbour,
            "set/valid/_annotations.coco.json": only_buoys,
        }
    )
    cli("convert", "set", "-o", "out")
    assert load("out/train.json")["categories"] == load("out/valid.json")["categories"]
    assert boxes("out", split="val") == HARBOUR_BOXES[1:2]
    assert [row[0] for row in boxes("set")] == [
        "train/dock",
        "train/dock",
        "train/pier",
        "valid/dock",
    ]


def as_scoring_reads_it(is_packed=True):
    assert is_packed in (None, packed_document(Source("found.json"), every_key=False) is not None)
    return open_labels("found.json", ReadOptions(purpose=Purpose(shapes=False))).read()


class TestResultsInPieces:
    @pytest.fixture(autouse=True)
    def tiny_pieces(self, monkeypatch):
        monkeypatch.setattr(layout, "PIECE_BYTES", 400)
        monkeypatch.setattr(packing, "_TASK_BYTES", 1600)

    @pytest.mark.parametrize(
        "save",
        [
            json.dumps,
            lambda found: json.dumps(found, indent=2) + "\n",
            lambda found: json.dumps(found, separators=(",", ":"), sort_keys=True),
            lambda found: json.dumps([{"more": {"a": [{"b": 1}, {"b": 2}]}, **r} for r in found]),
        ],
    )
    def test_the_fast_path_holds_and_agrees(self, save):
        _, found = realistic()
        make({"found.json": save(found)})
        fast = as_scoring_reads_it()
        assert boxes(fast, "score") == boxes(found, "score")
        assert fast.boxes.score.tolist() == [record["score"] for record in found]

    def test_it_holds_for_named_images(self):
        found = [
            r | {"image_id": f"x{r['image_id']}", "file_name": f"x{r['image_id']}.png"}
            for r in realistic()[1]
        ]
        make({"found.json": found})
        assert boxes(as_scoring_reads_it(), "score") == boxes(found, "score")

    def test_one_records_further_key_is_kept(self):
        _, found = realistic()
        found[100]["track"] = 7
        make({"found.json": found})
        boxscore.write(boxscore.read("found.json"), "out.json")
        assert load("out.json") == found

    @pytest.mark.parametrize(
        "change",
        [
            {"note": '}, {"image_id": 1' * 60},
            {"parts": [{"image_id": 1}] * 60},
            {"image_id": "7"},
            {"image_id": 2**53 + 1},
        ],
    )
    def test_anything_unusual_still_reads_right(self, change):
        _, found = realistic()
        found[100] |= change
        make({"found.json": found})
        assert boxes(as_scoring_reads_it(is_packed=None), "score") == boxes(found, "score")

    @pytest.mark.parametrize(
        "damage",
        [lambda text: text[:-1], lambda text: text + "]", lambda text: text[: len(text) // 2]],
    )
    def test_a_cut_file_is_refused(self, damage):
        make({"found.json": damage(json.dumps(realistic()[1]))})
        assert "broken JSON" in refusal(as_scoring_reads_it, is_packed=None)


def test_lists_may_hold_numpy_values_and_arrays_are_not_kept():
    truth, found = realistic()
    expected = boxscore.evaluate(truth, found)
    numpy_found = [
        r | {"bbox": np.array(r["bbox"]), "image_id": np.int64(r["image_id"])} for r in found
    ]
    assert boxscore.evaluate(truth, numpy_found).metrics == expected.metrics
    array = np.array([[r["image_id"], *r["bbox"], r["score"], r["category_id"]] for r in found])
    result = boxscore.evaluate(truth, array)
    array[:] = 0
    assert (result.metrics, result.errors()) == (expected.metrics, expected.errors())
    assert "N x 7" in refusal(boxscore.evaluate, truth, array[:, :6])


def everything_in(dataset):
    boxscore.write(dataset, "out.json", overwrite=True)
    return load("out.json"), dataset.boxes.xywh.tolist(), dataset.boxes.area.tolist()


@pytest.mark.parametrize("side", [0, 1], ids=["truth", "results"])
@pytest.mark.parametrize(
    "scene",
    [
        lambda: with_masks(realistic(images=6)),
        lambda: with_masks(realistic(images=6), has_boxes=False),
        lambda: with_keypoints(realistic(images=6), has_boxes=False),
        lambda: with_rotated_boxes(realistic(images=6)),
    ],
    ids=["masks", "masks alone", "keypoints", "rotated"],
)
def test_shapes_take_the_fast_path_and_read_as_on_the_slow_one(scene, side, monkeypatch):
    monkeypatch.setattr(layout, "PIECE_BYTES", 4000)
    monkeypatch.setattr(packing, "_TASK_BYTES", 16000)
    content = scene()[side]
    for number, record in enumerate(content if side else content["annotations"]):
        record["track id"] = [number] if number % 3 else None
    make({"in.json": content})
    assert packed_document(Source("in.json"), every_key=True).further is not None
    fast = everything_in(boxscore.read("in.json"))
    monkeypatch.setattr(reader, "packed_document", lambda *_, **__: None)
    assert fast == everything_in(boxscore.read("in.json"))


@pytest.mark.parametrize(
    "change",
    [
        lambda truth: truth,
        lambda truth: dict(reversed(truth.items())),
        lambda truth: {"info": {"annotations": truth["annotations"][:20]}, **truth},
        lambda truth: truth["annotations"][30].update(difficult=1, note="x") or truth,
        lambda truth: truth["annotations"][30].update(obb=[9, 9, 4, 2, 0.5]) or truth,
    ],
    ids=["plain", "annotations first", "nested list", "further keys", "one rotated"],
)
def test_a_data_set_in_pieces_reads_as_it_does_whole(change, monkeypatch):
    monkeypatch.setattr(layout, "PIECE_BYTES", 300)
    truth = realistic(images=12)[0]
    truth["annotations"] = [{"id": record["id"], **record} for record in truth["annotations"]]
    make({"found.json": change(truth)})

    def contents():
        scored = as_scoring_reads_it(is_packed=None)
        return boxes(scored, "difficult"), list(scored.boxes.shapes), everything_in(scored)

    in_pieces = contents()
    monkeypatch.setattr(reader, "packed_document", lambda *_, **__: None)
    assert in_pieces == contents()


def test_columns_grow_when_later_records_are_shorter_than_the_first(monkeypatch):
    monkeypatch.setattr(layout, "PIECE_BYTES", 400)
    monkeypatch.setattr(packing, "_TASK_BYTES", 1600)
    found = [
        {"image_id": n, "category_id": 1, "bbox": [n, 2, 3, 4], "score": 0.5} for n in range(300)
    ]
    padded = [json.dumps(found[0], indent=24), *map(json.dumps, found[1:])]
    make({"found.json": f"[{','.join(padded)}]"})
    assert as_scoring_reads_it().boxes.xywh.tolist() == [record["bbox"] for record in found]


@pytest.mark.parametrize("cell", ["NaN", "true", '"7"', "1e999", "7,", "12345678901234567890123"])
def test_an_odd_number_in_a_pose_reads_as_on_the_slow_path(cell, monkeypatch):
    pose = '{"image_id": 1, "category_id": 1, "score": 0.5, "keypoints": [1, 2, 1, %s, 5, 1]}'
    make({"in.json": f"[{pose % 4}, {pose % cell}]"})

    def outcome():
        try:
            return repr(everything_in(boxscore.read("in.json")))
        except boxscore.InputError as error:
            return str(error)

    fast = outcome()
    monkeypatch.setattr(reader, "packed_document", lambda *_, **__: None)
    assert fast == outcome()


@pytest.mark.parametrize("iou_type", ["segm", "bbox"])
@pytest.mark.parametrize("has_boxes", [False, True])
def test_masks_keep_their_size_bands_in_roboflows_layout(has_boxes, iou_type):
    truth, found = with_masks(realistic(images=12), has_boxes=has_boxes)
    make({"truth.json": truth, "found.json": found})
    boxscore.convert("found.json", "out", to="coco-roboflow", like="truth.json")
    before, after = (
        boxscore.evaluate("truth.json", path, iou_type=iou_type).metrics
        for path in ("found.json", "out")
    )
    assert after == pytest.approx(before, nan_ok=True)
    written = load("out/train/_annotations.coco.json")
    for record in written["annotations"][1::2]:
        del record["area"]
    make({"edited.json": written})
    edited = boxscore.evaluate("truth.json", "edited.json", iou_type=iou_type).metrics
    assert edited == pytest.approx(before, nan_ok=True)


def test_a_pose_without_points_or_box_is_refused_for_its_points():
    pose = {"image_id": 1, "category_id": 1, "score": 0.5}
    make({"in.json": [pose | {"keypoints": [1, 2, 1]}, pose | {"keypoints": []}]})
    assert_mentions(refusal(boxscore.read, "in.json"), "record 2", "no keypoints")
