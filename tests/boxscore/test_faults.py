"""What `check` finds in each kind of shape, and what `convert --fix` makes of it."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import boxscore
from boxscore.core.shapes.clipping import are_flat, clipped
from tests.support.files import assert_mentions, load, make, refusal, xml
from tests.support.one_image import SIZE, block, coco

pytestmark = pytest.mark.usefixtures("here")

BOX = {"bbox": [10, 10, 20, 20]}
SQUARE, TRIANGLE, LINE = (
    [10, 10, 30, 10, 30, 30, 10, 30],
    [10, 10, 30, 10, 30, 30],
    [1, 1, 2, 2, 5, 5],
)
SOUND = {"bbox": [50, 50, 10, 10], "segmentation": block(50, 50, 10, 10)}
DIAMOND = [-5, 30, 15, 10, 35, 30, 15, 50]

# The objects, what check finds, and some keys of what is left of each after mending.
DAMAGED = BOX | {"segmentation": {"size": [100, 100], "counts": "55"}}
CASES = {
    "box outside": (
        [{"bbox": [90, -10, 20, 20], "area": 200}],
        {"boxes outside the image": "error"},
        [{"bbox": [90, 0, 10, 10], "area": 50}],
    ),
    "box just outside": ([{"bbox": [-0.5, 0, 10, 10]}], {}, [{"bbox": [0, 0, 9.5, 10]}]),
    "box wholly outside": ([{"bbox": [110, 0, 5, 5]}], {"boxes outside the image": "error"}, []),
    "empty box": ([{"bbox": [5, 5, 0, 9]}], {"empty boxes": "error"}, []),
    "empty box with an outline": (
        [{"bbox": [0, 0, 0, 0], "area": 0, "segmentation": [SQUARE]}],
        {"empty boxes": "error", "boxes that disagree with their mask": "warning"},
        [BOX | {"area": 400}],
    ),
    "flat rotated box": ([{"obb": [20, 20, 10, 0, 0.5]}], {"empty boxes": "error"}, []),
    "empty mask": ([BOX | {"segmentation": block(0, 0, 0, 0)}], {"empty masks": "error"}, []),
    "degenerate polygons": (
        [BOX | {"segmentation": parts} for parts in ([LINE], [[1, 1, 9, 5]], [[3, 3], SQUARE])],
        {"degenerate polygons": "error"},
        [{"segmentation": [SQUARE]}],
    ),
    "bow tie": ([BOX | {"segmentation": [[10, 10, 30, 30, 30, 10, 10, 30]]}], {}, [BOX]),
    "polygon outside": (
        [{"bbox": [-10, 0, 20, 40], "segmentation": [[-10, 0, 10, 20, -10, 40]], "area": 100}],
        {"boxes outside the image": "error", "polygons outside the image": "error"},
        [{"bbox": [0, 10, 10, 20], "segmentation": [[0, 10, 10, 20, 0, 30]], "area": 100}],
    ),
    "mask of another size": (
        [BOX | {"segmentation": block(5, 5, 10, 10, size=50)}],
        {"masks of another size than their image": "error"},
        [BOX],
    ),
    "damaged mask": (
        [DAMAGED],
        {"masks whose runs do not fill their size": "error"},
        [BOX],
    ),
    "box that is not the mask's": (
        [BOX | {"segmentation": block(10, 10, 20, 12)}],
        {"boxes that disagree with their mask": "warning"},
        [BOX],
    ),
    "box a pixel off": ([BOX | {"segmentation": block(11, 11, 20, 20)}], {}, [BOX]),
    "keypoint outside": (
        [BOX | {"keypoints": [12, 12, 2, 105, 12, 1, -9, -9, 0], "num_keypoints": 2}],
        {"keypoints outside the image": "error"},
        [{"keypoints": [12, 12, 2, 0, 0, 0, -9, -9, 0], "num_keypoints": 1}],
    ),
    "rotated box outside": (
        [{"poly": DIAMOND}],
        {"rotated boxes outside the image": "warning"},
        [{"poly": [0, *DIAMOND[1:]], "bbox": [0, 10, 35, 40], "area": 700}],
    ),
    "rotated box beyond the corner": (
        [{"poly": [-35, -15, -15, -35, 5, -15, -15, 5]}],
        {"rotated boxes outside the image": "warning"},
        [],
    ),
    "duplicates": ([BOX] * 3, {"duplicate boxes": "error"}, [{"id": 1}]),
    "one outline, written in two ways": (
        [BOX | {"segmentation": [SQUARE]}, BOX | {"segmentation": [list(map(float, SQUARE))]}],
        {"duplicate boxes": "error"},
        [{"id": 1}],
    ),
    "one box, other shapes": (
        [
            BOX | shape
            for shape in (
                {},
                {"iscrowd": 1},
                {"segmentation": [SQUARE]},
                {"segmentation": [TRIANGLE]},
                {"segmentation": block(10, 10, 20, 20)},
                {"segmentation": block(10, 10, 20, 19)},
                {"keypoints": [12, 12, 2]},
                {"keypoints": [12, 13, 2]},
                {"poly": [10, 12, 12, 10, 30, 28, 28, 30]},
                {"poly": [10, 28, 28, 10, 30, 12, 12, 30]},
            )
        ],
        {},
        [{"id": n} for n in range(1, 11)],
    ),
}


def found(source):
    return {finding.kind: finding.level for finding in boxscore.check(source).findings}


@pytest.mark.parametrize(("records", "faults", "left"), CASES.values(), ids=CASES)
def test_each_fault_is_found_and_mended(records, faults, left):
    make({"in.json": coco(*records, SOUND)})
    assert found("in.json") == faults
    boxscore.convert("in.json", "out.json", fix=True)
    *mended, sound = load("out.json")["annotations"]
    assert [{key: r[key] for key in keys} for r, keys in zip(mended, left, strict=True)] == left
    assert sound.items() >= SOUND.items()
    has_no_one_repair = {
        "masks whose runs do not fill their size",
        "masks of another size than their image",
        "boxes that disagree with their mask",
    }
    assert found("out.json").keys() <= has_no_one_repair & faults.keys()
    assert (
        "Mended 0 objects, and dropped 0."
        in boxscore.convert("out.json", "again.json", fix=True).notes
    )


def test_faults_are_noted_and_each_change_is_listed(cli):
    cat = ("cat", 1, 1, 9, 9)
    make({"in/a.xml": xml(cat, cat, ("cat", 5, 5, 5, 5), ("cat", 300, 1, 400, 9))})
    notes = cli("convert", "in", "-o", "out.json").stderr
    assert_mentions(notes, "outside the image (1), empty boxes (1), duplicate boxes (1)", "--fix")
    assert len(load("out.json")["annotations"]) == 4
    assert cli("convert", "in", "-o", "out.json", "--fix").stderr.splitlines()[:4] == [
        "note: Clipped to the image: a: cat [300.0, 1.0, 100.0, 8.0]",
        "note: Dropped as empty or wholly outside: a: cat [5.0, 5.0, 0.0, 0.0]",
        "note: Dropped as a duplicate: a: cat [1.0, 1.0, 8.0, 8.0]",
        "note: Mended 1 object, and dropped 2.",
    ]
    assert "note" not in cli("convert", "out.json", "-o", "again.json").stderr


@pytest.mark.parametrize(("others", "to"), [([], "coco"), ([SOUND], "yolo")])
def test_an_empty_outline_costs_no_box_where_outlines_are_not_wanted(others, to):
    make({"in.json": coco(BOX | {"segmentation": [[]]}, *others)})
    assert found("in.json") == {"degenerate polygons": "error" if others else "warning"}
    [written] = boxscore.convert("in.json", "out", to, fix=True).splits.values()
    assert len(written.boxes) == 1 + len(others)


def test_the_better_of_two_equal_detections_stays():
    make({"in.json": coco(BOX | {"score": 0.2}, BOX | {"score": 0.8})})
    assert boxscore.convert("in.json", "out.json").notes == []
    boxscore.convert("in.json", "out.json", fix=True)
    assert [record["score"] for record in load("out.json")["annotations"]] == [0.8]


def test_fractions_are_mended_without_sizes():
    make({"in/a.txt": "0 0.5 0.5 1.5 0.5 0.5 0.9\n"})
    boxscore.convert("in", "out", "yolo-seg", fix=True)
    assert Path("out/labels/a.txt").read_text() == "0 0.5 0.5 1 0.5 1 0.7 0.5 0.9\n"


def test_what_cannot_be_mended_is_said():
    make({"in.json": coco(BOX | {"segmentation": block(5, 5, 9, 9, size=50)})})
    assert "Left 1 mask" in " ".join(boxscore.convert("in.json", "out.json", fix=True).notes)
    make({"in/a.xml": xml(("cat", 1, 1, 9, 9), size=None)})
    assert "Could not clip 1" in " ".join(boxscore.convert("in", "out.csv", fix=True).notes)


def encloses(ring, x, y):
    """By the even-odd rule, edge by edge."""
    is_inside = False
    for (x1, y1), (x2, y2) in zip(ring, ring[1:] + ring[:1], strict=True):
        is_inside ^= (y1 > y) != (y2 > y) and x < x1 + (y - y1) * (x2 - x1) / (y2 - y1)
    return is_inside


def test_clipping_keeps_what_a_ring_encloses_in_the_image():
    random = np.random.default_rng(0)
    for count in random.integers(3, 12, 60):
        ring = random.uniform(-SIZE, 2 * SIZE, (count, 2))
        cut = clipped(ring, np.array([SIZE, SIZE / 2]))
        assert ((cut >= 0) & (cut <= [SIZE, SIZE / 2])).all()
        for x, y in random.uniform(0, [SIZE, SIZE / 2], (50, 2)).tolist():
            assert encloses(cut.tolist(), x, y) == encloses(ring.tolist(), x, y)


def test_flat_rings_have_no_triangle_with_an_area():
    random = np.random.default_rng(0)
    rings = [random.integers(0, 3, (count, 2)) * 0.1 + 7 for count in random.integers(0, 5, 300)]
    wanted = [
        all(abs(np.linalg.det([a - r[0], b - r[0]])) < 1e-9 for a, b in pairwise(r)) for r in rings
    ]
    assert are_flat(np.concatenate(rings), np.array(list(map(len, rings)))).tolist() == wanted


@pytest.mark.parametrize("name", ["instances_val2014_100.json", "person_keypoints_val2017_79.json"])
def test_cocos_own_labels_have_no_errors(reference, name):
    assert "error" not in found(reference / "coco_shapes" / name).values()


def test_masks_give_the_sizes_to_clip_to():
    found = {"bbox": [90, 0, 20, 9], "segmentation": block(90, 0, 10, 9), "score": 0.5}
    make({"in.json": coco(found)["annotations"]})
    boxscore.convert("in.json", "out.json", fix=True)
    assert load("out.json")[0]["bbox"] == [90, 0, 10, 9]


@pytest.mark.parametrize("to", ["yolo-seg", "cvat", "labelme", "label-studio"])
def test_a_damaged_mask_is_not_written_as_another_shape(to):
    make({"in.json": coco(DAMAGED | {"area": 400}, name="yard.jpg")})
    assert_mentions(refusal(boxscore.convert, "in.json", "out", to), "yard.jpg", "damaged")


def test_equal_changes_are_counted():
    make({"in.json": coco(BOX, BOX, BOX)})
    assert "(2 times)" in " ".join(boxscore.convert("in.json", "out.json", fix=True).notes)
