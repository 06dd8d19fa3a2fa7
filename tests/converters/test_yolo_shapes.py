"""Masks and keypoints through YOLO's rows, and which formats hold which shapes."""

import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

import boxscore
from boxscore.converters.table import FORMATS, WRITABLE
from boxscore.core.objects import SHAPES
from boxscore.core.shapes.masks import rle_of
from tests.support.files import assert_mentions, load, make, picture, refusal

pytestmark = pytest.mark.usefixtures("here")

WIDTH, HEIGHT = 53, 37
BOX = {"bbox": [10, 5, 20, 20]}
POSE = BOX | {"keypoints": [15, 10, 2, 25, 10, 1, 0, 0, 0]}
JOINTS = ["left_paw", "right_paw", "tail"]


def coco(*records, **category):
    return {
        "images": [{"id": 1, "file_name": "a.jpg", "width": WIDTH, "height": HEIGHT}],
        "categories": [{"id": 1, "name": "cat"} | category],
        "annotations": [{"image_id": 1, "category_id": 1} | record for record in records],
    }


def through(format, document):
    """What pycocotools loads after the round trip, and the notes on the way out."""
    notes = boxscore.write(boxscore.read(document), "out", format)
    boxscore.convert("out", "back.json")
    return COCO("back.json"), " ".join(notes)


def masks_in(index):
    return [index.annToRLE(record) for record in index.dataset["annotations"]]


@pytest.mark.parametrize("seed", range(4))
def test_any_mask_keeps_every_pixel(seed):
    random = np.random.default_rng(seed)
    # From specks to holes within holes, both as single pixels and as blocks.
    bitmaps = [
        (random.random((HEIGHT, WIDTH)) < share).repeat(block, 0).repeat(block, 1)[:HEIGHT, :WIDTH]
        for share in (0, 0.02, 0.3, 0.5, 0.7, 0.98, 1)
        for block in (1, 2, 7)
    ]
    back, _ = through("yolo-seg", coco(*({"segmentation": rle_of(b)} for b in bitmaps)))
    for bitmap, record in zip(bitmaps, back.dataset["annotations"], strict=True):
        assert len(record["segmentation"]) == 1
        assert back.annToRLE(record)["counts"].decode() == rle_of(bitmap)["counts"]


@pytest.mark.parametrize("seed", range(4))
def test_parts_keep_every_pixel_whether_or_not_they_overlap(seed):
    random = np.random.default_rng(seed)
    centres = random.uniform(8, [WIDTH - 8, HEIGHT - 8], (30, 3, 1, 2))
    polygons = (centres + random.uniform(-8, 8, (30, 3, 5, 2))).round(1).reshape(30, 3, 10).tolist()
    back, _ = through("yolo-seg", coco(*({"segmentation": parts} for parts in polygons)))
    wanted = [coco_mask.merge(coco_mask.frPyObjects(parts, HEIGHT, WIDTH)) for parts in polygons]
    assert masks_in(back) == wanted


@pytest.mark.parametrize("as_masks", [False, True])
def test_real_masks_keep_every_pixel(reference, as_masks):
    truth = COCO(reference / "coco_shapes/instances_val2014_100.json")
    records = truth.dataset["annotations"]
    records.sort(key=lambda record: truth.imgs[record["image_id"]]["file_name"])
    wanted = masks_in(truth)
    for record, mask in zip(records, wanted, strict=True):
        record["iscrowd"] = 0
        if as_masks:
            record["segmentation"] = mask | {"counts": mask["counts"].decode()}
    assert masks_in(through("yolo-seg", truth.dataset)[0]) == wanted


def test_objects_without_a_proper_outline_are_noted():
    empty = BOX | {"segmentation": rle_of(np.zeros((HEIGHT, WIDTH)))}
    loose = BOX | {"segmentation": [[12, 8, 20, 8, 12, 15]]}
    back, notes = through("yolo-seg", coco(BOX, empty, loose))
    assert coco_mask.area(masks_in(back)).tolist()[:2] == [400, 0]
    assert [r["bbox"] for r in back.dataset["annotations"]] == [BOX["bbox"]] * 2 + [[12, 8, 8, 7]]
    assert_mentions(notes, "1 object with no outline", "1 object with an empty", "box of 1 object")


def test_a_mask_of_another_size_is_refused():
    dataset = boxscore.read(coco({"segmentation": rle_of(np.ones((10, 20)))}))
    assert_mentions(refusal(boxscore.write, dataset, "out", "yolo-seg"), "a.jpg", "20x10", "53x37")
    assert not Path("out").exists()


def test_polygons_in_fractions_need_no_sizes():
    row = "0 0.1 0.1 0.4 0.1 0.1 0.7 0.25\n"
    make({"in/a.txt": row})
    boxscore.convert("in", "out", "yolo-seg")
    assert Path("out/labels/a.txt").read_text() == row


@pytest.mark.parametrize("track", ["", " 3"])
def test_predicted_polygons_with_too_few_points_are_false_positives(track):
    triangle = "0 0.1 0.1 0.4 0.1 0.1 0.7"
    make({"gt/labels/a.txt": triangle, "gt/images/a.jpg": picture(), "gt/classes.txt": "cat"})
    rows = ["0 0.99", f"{triangle} 0.5"]
    rows += [] if track else ["0 0.8 0.8 0.98", "0 0.8 0.8 0.801 0.8 0.97"]
    make({"dt/a.txt": "".join(f"{row}{track}\n" for row in rows)})
    assert boxscore.evaluate("gt", "dt").metrics["AP"] == pytest.approx(1 / len(rows))


def test_poses_come_back_with_their_names():
    back, notes = through("yolo-pose", coco(POSE, BOX, keypoints=JOINTS))
    settings = yaml.safe_load(Path("out/data.yaml").read_text())
    assert (settings["kpt_shape"], settings["flip_idx"]) == ([3, 3], [1, 0, 2])
    assert [r["keypoints"] for r in back.dataset["annotations"]] == [POSE["keypoints"], [0] * 9]
    assert [r["bbox"] for r in back.dataset["annotations"]] == [BOX["bbox"]] * 2
    assert (back.cats[1]["keypoints"], back.cats[1]["skeleton"]) == (JOINTS, [])
    assert "unlabelled ones to 1 object" in notes
    assert "cannot hold" not in notes


@pytest.mark.parametrize("is_scored", [False, True])
def test_any_poses_come_back(is_scored):
    random = np.random.default_rng(2)
    points = random.uniform(0, [WIDTH, HEIGHT, 1], (40, 5, 3)).round(2)
    if not is_scored:
        points[:, :, 2] = random.integers(0, 3, (40, 5))
        points[points[:, :, 2] == 0] = 0
    lists, more = points.reshape(40, 15).tolist(), {"score": 0.5} if is_scored else {}
    back, _ = through("yolo-pose", coco(*(BOX | more | {"keypoints": row} for row in lists)))
    assert [record["keypoints"] for record in back.dataset["annotations"]] == lists


def test_names_that_do_not_pair_up_give_no_flip_idx():
    through("yolo-pose", coco(POSE, keypoints=["left_paw", "nose", "tail"]))
    assert "flip_idx" not in Path("out/data.yaml").read_text()


def test_pose_rows_need_keypoints():
    assert_mentions(
        refusal(boxscore.write, boxscore.read(coco(BOX)), "o", "yolo-pose"), "--to yolo"
    )


def test_a_truth_with_keypoints_makes_no_poses_of_predicted_polygons():
    triangle = "0 0.1 0.1 0.4 0.1 0.1 0.7"
    make({"gt.json": coco(POSE, keypoints=JOINTS)})
    stem = Path(load("gt.json")["images"][0]["file_name"]).stem
    make({f"dt/{stem}.txt": f"{triangle} 0.9\n{triangle} 0.1 0.5 0.1 0.3 0.8"})
    result = boxscore.evaluate("gt.json", "dt", match_classes="index")
    assert "polygons' extents are scored" in " ".join(result.notes)


def test_tracked_poses():
    row = "0 0.5 0.5 0.4 0.4 0.4 0.4 {0} 0.6 0.6 {0}"
    make({"gt/data.yaml": "val: images\nnames: [cat]\nkpt_shape: [2, 3]\n"})
    make({"gt/labels/a.txt": row.format(2), "gt/images/a.jpg": picture()})
    make({"dt/a.txt": row.format(0.8) + " 0.9 4"})
    assert boxscore.evaluate("gt", "dt").metrics["AP"] == pytest.approx(1)


def test_categories_have_what_pycocotools_looks_up():
    document = coco(POSE)
    document["categories"].append({"id": 2, "name": "dog", "supercategory": "animal"})
    boxscore.write(boxscore.read(document), "out.json")
    assert COCO("out.json").getCatIds(supNms=["animal"]) == [2]
    cat, dog = load("out.json")["categories"]
    assert (cat["keypoints"], cat["skeleton"], "keypoints" in dog) == (["1", "2", "3"], [], False)


EXAMPLES = {
    "masks": {"segmentation": rle_of(np.tri(HEIGHT, WIDTH))},
    "polygons": {"segmentation": [[12, 8, 20, 8, 12, 15]]},
    "rotated": {"obb": [20, 15, 16, 6, 0.5]},
    "keypoints": POSE,
}


@pytest.mark.parametrize(
    ("kind", "keeper"),
    list(zip(SHAPES, ["yolo-seg", "yolo-seg", "yolo-obb", "yolo-pose"], strict=True)),
)
def test_a_loss_names_the_format_that_keeps_the_shape(kind, keeper, cli):
    make({"in.json": coco(EXAMPLES[kind] | {"weather": "fog"})})
    notes = cli("convert", "in.json", "--to", "yolo", "-o", "out").stderr
    assert_mentions(notes, f"yolo cannot hold the {kind}", "--to coco", f"--to {keeper} keeps")


def documented_shapes():
    page = (Path(__file__).parents[2] / "docs/formats.md").read_text("utf-8")
    header, *rows = re.findall(r"(?m)^\| `(.+?)` \|(.*)\|$", page.partition("### Shapes")[2])
    assert header[1].replace("|", " ").split() == list(SHAPES)
    return {
        name: {kind for kind, cell in zip(SHAPES, cells.split("|"), strict=True) if cell.strip()}
        for name, cells in rows
    }


@pytest.mark.parametrize("format", WRITABLE)
def test_the_manuals_table_of_shapes_is_true(format):
    held = documented_shapes()[format]
    assert held == FORMATS[format].holds.intersection(SHAPES)
    for kind in held:
        dataset = boxscore.read(coco(EXAMPLES[kind]))
        assert "cannot hold" not in " ".join(boxscore.write(dataset, kind, format))
        back = boxscore.read(kind, sizes=(WIDTH, HEIGHT)).boxes
        [shape] = back.shapes.values()
        assert isinstance(shape, type(dataset.boxes.shapes[kind])) or kind == "masks"
        np.testing.assert_allclose(shape.bounds(), dataset.boxes.shapes[kind].bounds(), atol=1e-5)
        assert back.area == pytest.approx(dataset.boxes.area)


@pytest.mark.parametrize("box", [{}, BOX])
def test_results_get_no_box_that_would_change_their_masks_area(box):
    result = {"image_id": 1, "category_id": 1, "score": 0.5} | EXAMPLES["masks"] | box
    make({"gt.json": coco(BOX), "dt.json": [result]})
    boxscore.convert("dt.json", "out.json", like="gt.json")
    assert load("out.json") == [result]
