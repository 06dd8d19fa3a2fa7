"""`agree` across formats, names and units, and what it prints, writes and draws."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import boxscore
from boxscore.core.shapes.masks import rle_of
from tests.support.files import HARBOUR, assert_mentions, make, picture, refusal, snapshot

BOX, ELSEWHERE = [10, 10, 40, 20], [60, 40, 30, 30]


def labels(*objects, images=("a.jpg",), size=(100, 80), **category):
    """COCO JSON from (image, class, box) or that and a dict of further keys."""
    classes = list(dict.fromkeys(name for _, name, *_ in objects))
    return {
        "images": [
            {"id": n, "file_name": name, "width": size[0], "height": size[1]}
            for n, name in enumerate(images, 1)
        ],
        "categories": [{"id": n, "name": name, **category} for n, name in enumerate(classes, 1)],
        "annotations": [
            {"id": n, "image_id": image + 1, "category_id": classes.index(name) + 1, "bbox": box}
            | dict(*more)
            for n, (image, name, box, *more) in enumerate(objects, 1)
        ],
    }


def counts(a, b, **options):
    """Matched, of another class, only in A and only in B, once they hold both ways round."""
    there, back = (
        [*boxscore.agree(*sides, **options).metrics.values()][2:] for sides in ((a, b), (b, a))
    )
    assert there == [*back[:2], back[3], back[2]]
    return there


def table(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    "name", ["voc", "data.yaml", "cvat.xml", "labelme", "label-studio.json", "open-images.csv"]
)
def test_one_data_set_in_two_formats(name):
    assert counts(HARBOUR / "coco.json", HARBOUR / name, iou=0.999) == [3, 0, 0, 0]


@pytest.mark.parametrize("name", ["results.json", "yolo", "devkit"])
def test_detections_are_a_label_set(name):
    assert counts(HARBOUR / "coco.json", HARBOUR / "found" / name) == [3, 0, 0, 2]


def test_the_best_overlap_wins_and_an_own_class_comes_first():
    a = labels((0, "cat", BOX))
    b = labels((0, "dog", BOX), (0, "cat", [10, 10, 24, 20]), (0, "cat", [10, 10, 30, 20]))
    assert counts(a, b) == [1, 0, 0, 2]
    assert boxscore.agree(a, b).metrics["mean_IoU"] == 0.75
    assert counts(a, b, iou=0.8) == [0, 1, 0, 2]


def test_sets_without_objects():
    found = boxscore.agree(labels(), labels())
    assert (found.to_dict()["metrics"]["F1"], bool(found.require("F1>=0"))) == (None, False)
    assert counts(labels((0, "cat", BOX)), labels()) == [0, 0, 1, 0]


class TestImages:
    def test_other_ids_folders_and_extensions(self):
        a = labels((0, "cat", BOX), (1, "cat", ELSEWHERE), images=["day/1.jpg", "night/1.jpg"])
        names = ["images/night/1.png", "images/day/1.png"]
        b = labels((1, "cat", BOX), (0, "cat", ELSEWHERE), images=names)
        assert counts(a, b) == [2, 0, 0, 0]

    def test_those_of_one_side_count_unless_left_out(self):
        a = labels((0, "cat", BOX), (1, "cat", BOX), images=["a.jpg", "b.jpg", "empty.jpg"])
        b = labels((0, "cat", BOX))
        assert counts(a, b) == [1, 0, 1, 0]
        assert counts(a, b, shared_images=True) == [1, 0, 0, 0]
        assert counts(a, b, only_images=["b.jpg"]) == [0, 0, 1, 0]
        assert boxscore.agree(a, b).counts["images_only_a"] == 2
        assert boxscore.agree(a, b).counts["differences"] == 3  # one object and two images

    def test_renamed_files_need_their_ids(self):
        a, b = labels((0, "cat", BOX)), labels((0, "cat", BOX), images=["z.jpg"])
        assert_mentions(refusal(boxscore.agree, a, b), "no image in common", "--match-images id")
        assert counts(a, b, match_images="id") == [1, 0, 0, 0]

    def test_a_name_that_could_be_two_images(self):
        a, b = labels(), labels(images=["day/a.jpg", "night/a.jpg"])
        assert "could each be several" in refusal(boxscore.agree, a, b)
        assert "could each be several" in refusal(boxscore.agree, b, a)

    def test_ids_against_a_side_without_them(self):
        sides = HARBOUR / "voc", HARBOUR / "found/results.json"
        assert_mentions(refusal(boxscore.agree, *sides), "--match-images name", "--match-images id")

    def test_one_file_against_one_split(self, here):
        train, val = labels((0, "cat", BOX), images=["t.jpg"]), labels((0, "cat", ELSEWHERE))
        boxscore.write({"train": boxscore.read(train), "val": boxscore.read(val)}, "yolo", "yolo")
        assert counts(val, "yolo") == [1, 0, 0, 1]
        assert counts(val, "yolo", split="val") == [1, 0, 0, 0]
        assert "no split" in refusal(boxscore.agree, val, val, split="val")


class TestClasses:
    def test_spellings_renames_and_subsets(self):
        a = labels((0, "Traffic_Light", BOX), (0, "auto", ELSEWHERE))
        b = labels((0, "car", ELSEWHERE), (0, "traffic light", BOX))
        assert counts(a, b) == [1, 1, 0, 0]
        assert boxscore.agree(a, b).class_disagreements == [("auto", "car", 1)]
        assert list(boxscore.agree(a, b).per_class) == list(boxscore.agree(b, a).per_class)
        assert counts(a, b, rename={"auto": "car"}) == [2, 0, 0, 0]
        assert counts(a, b, classes=["car"]) == [0, 0, 0, 1]

    def test_two_classes_of_one_name_stay_apart(self):
        a = labels((0, "crane", BOX), (0, "bird", ELSEWHERE))
        b = labels((0, "crane", ELSEWHERE), (0, "bird", BOX))
        a["categories"][1]["name"] = b["categories"][1]["name"] = "crane"
        assert counts(a, a) == [2, 0, 0, 0]
        assert counts(a, b) == [0, 2, 0, 0]

    def test_bare_numbers_are_not_guessed_at(self):
        sides = HARBOUR / "coco.json", HARBOUR / "keras-yolo3.txt"
        assert_mentions(refusal(boxscore.agree, *sides), "--b-names", "--match-classes index")
        assert counts(*sides, match_classes="index") == [3, 0, 0, 0]
        assert boxscore.agree(*sides, b_names=["buoy", "boat"]).metrics["other_class"] == 3


class TestUnits:
    def test_fractions_take_the_other_sides_sizes(self, here):
        make({"labels/a.txt": "0 0.3 0.25 0.4 0.25\n", "labels/b.txt": "0 0.5 0.5 0.1 0.1\n"})
        assert counts(labels((0, "cat", BOX)), "labels", iou=1) == [1, 0, 0, 1]
        assert counts("labels", "labels", iou=1) == [2, 0, 0, 0]

    def test_fractions_against_pixels_need_a_size(self, here):
        make({"labels/a.txt": "0 0.3 0.25 0.4 0.25\n"})
        pixels = boxscore.Dataset.from_arrays(["a.jpg"], [BOX], ["cat"], box_format="xywh")
        assert "needs image sizes" in refusal(boxscore.agree, pixels, "labels", b_names=["cat"])

    def test_resized_pictures(self):
        bitmap = np.zeros((80, 100))
        bitmap[10:30, 10:50] = 1
        a = labels((0, "cat", BOX, {"segmentation": rle_of(bitmap)}))
        outline = {"segmentation": [[20, 20, 100, 20, 100, 60, 20, 60]]}
        b = labels((0, "cat", [20, 20, 80, 40], outline), size=(200, 160))
        assert_mentions(refusal(boxscore.agree, a, b), "100x80", "--size-conflict rescale")
        assert counts(a, b, size_conflict="rescale", iou_type="segm", iou=1) == [1, 0, 0, 0]
        assert counts(a, b, size_conflict="keep") == [0, 0, 1, 1]


class TestShapes:
    TRIANGLE = labels((0, "cat", BOX, {"segmentation": [[10, 10, 50, 10, 10, 25]]}))

    def test_a_lost_shape_is_named_or_refused(self):
        plain = labels((0, "cat", BOX))
        assert (
            "has masks, so they are not compared" in boxscore.agree(self.TRIANGLE, plain).notes[0]
        )
        assert "has no masks" in refusal(boxscore.agree, self.TRIANGLE, plain, iou_type="segm")

    @pytest.mark.parametrize("other", [labels((0, "cat", BOX)), TRIANGLE])
    def test_no_gate_passes_over_shapes_unasked(self, other):
        message = refusal(boxscore.agree(self.TRIANGLE, other).require, "F1>=1")
        assert_mentions(message, "masks", "--iou-type bbox")
        assert boxscore.agree(self.TRIANGLE, other, iou_type="bbox").require("F1>=1")

    def test_the_corners_of_a_rotated_box_are_no_further_shape(self, here):
        make({"dota/a.txt": "20 10 50 40 40 50 10 20 ship 0\n"})
        boxscore.convert("dota", "coco.json", sizes="100x80")
        assert boxscore.agree("dota", "coco.json", iou=0.99).require("differences<=0")

    def test_rotated_boxes_are_compared_if_both_sides_have_them(self):
        a, b = (labels((0, "cat", BOX, {"obb": [40, 40, 50, 5, turn]})) for turn in (0.7, -0.7))
        assert (boxscore.agree(a, b).iou_type, counts(a, b)) == ("rotated", [0, 0, 1, 1])
        assert counts(a, b, iou_type="bbox") == [1, 0, 0, 0]

    def test_keypoints_in_another_order_go_by_name(self):
        def pose(names, points):
            return labels((0, "fish", BOX, {"keypoints": points}), keypoints=names)

        a = pose(["head", "tail"], [10, 20, 2, 50, 20, 2])
        b = pose(["tail", "fin", "head"], [50, 20, 2, 0, 0, 0, 10, 20, 2])
        assert counts(a, b, iou_type="keypoints", sigmas=0.05, iou=1) == [1, 0, 0, 0]
        assert "--sigmas 0.05" in refusal(boxscore.agree, a, b, iou_type="keypoints")
        unnamed = pose([], [10, 20, 2, 50, 20, 2, 30, 20, 2])
        message = refusal(boxscore.agree, a, unnamed, iou_type="keypoints", sigmas=0.05)
        assert "number 2 on one side and 3" in message

    def test_sigmas_come_from_whichever_side_gives_them(self):
        def pose(x, **stated):
            dataset = boxscore.read(labels((0, "fish", BOX, {"keypoints": [x, 20, 2, 50, 20, 2]})))
            return replace(dataset, attributes=stated)

        loose, strict = pose(20, kpt_oks_sigmas=[1, 1]), pose(20, kpt_oks_sigmas=[0.01, 0.01])
        assert counts(pose(10), loose, iou_type="keypoints", iou=0.9) == [1, 0, 0, 0]
        assert counts(pose(10), strict, iou_type="keypoints", iou=0.9) == [0, 0, 1, 1]
        assert "--sigmas" in refusal(boxscore.agree, loose, strict, iou_type="keypoints")

    @pytest.mark.parametrize("iou", [0, 1.5, [0.5, 0.75], "0.5", np.nan])
    def test_a_bad_threshold(self, iou):
        assert "--iou takes one number" in refusal(boxscore.agree, labels(), labels(), iou=iou)


class TestCommand:
    @pytest.fixture(autouse=True)
    def files(self, here):
        images = ["a.jpg", "b.jpg", "c.jpg"]
        a = [(0, "cat", BOX), (1, "cat", BOX), (1, "=dog", ELSEWHERE), (2, "cat", BOX)]
        b = [(0, "cat", BOX), (1, "=dog", BOX), (2, "cat", BOX, {"iscrowd": 1})]
        make({"a.json": labels(*a, images=images), "b.json": labels(*b, images=images)})
        make({name: picture(100, 80, shade=0) for name in images})

    def test_json(self, cli):
        content = json.loads(cli("agree", "a.json", "b.json", "--json").stdout)
        assert content["metrics"] == {
            "F1": 4 / 7,
            "mean_IoU": 1,
            "matched": 2,
            "other_class": 1,
            "only_a": 1,
            "only_b": 0,
        }
        assert content["per_class"]["cat"]["F1"] == 0.8
        assert content["counts"]["other_flags"] == 1
        assert content["class_disagreements"] == [{"a": "cat", "b": "=dog", "objects": 1}]
        assert [row["image"] for row in content["images"]] == ["b.jpg", "c.jpg"]

    @pytest.mark.parametrize(
        ("condition", "status"),
        [
            *[("F1>=0.5", 0), ("matched>=2", 0), ("cat:F1>=0.8", 0), ("images_only_b<=0", 0)],
            *[("F1>=1", 1), ("only_a<=0", 1), ("*:F1>=0.5", 1), ("other_flags<=0", 1)],
            *[("differences<=3", 0), ("differences<=2", 1), ("images_only_a<=5", 0)],
            *[("AP>=0.5", 2), ("F1>=50", 2)],
        ],
    )
    def test_gates(self, cli, condition, status):
        cli("agree", "a.json", "b.json", "--require", "F1>0", "--require", condition, status=status)

    def test_export(self, cli):
        cli("agree", "a.json", "b.json", "--export", "out")
        keys = ("image", "outcome", "class_a", "class_b", "id_a", "x_b")
        assert [[row[key] for key in keys] for row in table("out/objects.csv")] == [
            ["a.jpg", "matched", "cat", "cat", "1", "10"],
            ["b.jpg", "other_class", "cat", "'=dog", "2", "10"],
            ["b.jpg", "only_a", "'=dog", "", "3", ""],
            ["c.jpg", "matched", "cat", "cat", "4", "10"],
        ]
        assert [row["image"] for row in table("out/images.csv")] == ["b.jpg", "c.jpg", "a.jpg"]
        cli("agree", "a.json", "a.json", "--export", "out")
        assert table("out/class_disagreements.csv") == []

    def test_an_export_never_replaces_an_input(self, cli, here):
        boxscore.convert("b.json", "objects.csv")
        before = snapshot(here)
        cli("agree", "a.json", "objects.csv", "--export", ".", "--overwrite", status=2)
        assert snapshot(here) == before

    def test_drawing(self, cli):
        cli("agree", "a.json", "b.json", "--draw", "out")
        assert sorted(path.name for path in Path("out").glob("*.jpg")) == ["01-b.jpg", "02-c.jpg"]
        with Image.open("out/01-b.jpg") as sheet:
            top, left_of_b = sheet.height - 80, (sheet.width + 6) // 2
            in_a, in_b = (sheet.getpixel((left + 90, top + 62)) for left in (0, left_of_b))
        assert in_a[0] > 100 > in_a[2]  # the edge of the box that only A has
        assert max(in_b) < 30
