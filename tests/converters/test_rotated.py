"""Rotated boxes in COCO, YOLO and DOTA."""

import math
from pathlib import Path

import numpy as np
import pytest

import boxscore
from boxscore.core.shapes.rotated import RotatedBoxes
from tests.support.files import assert_mentions, boxes, load, make, picture, refusal, snapshot

pytestmark = pytest.mark.usefixtures("here")

# 50 x 10 about (100, 50), turned so that its long side runs 4 right for 3 down.
CORNERS, EXTENT = [83, 31, 123, 61, 117, 69, 77, 39], [77, 31, 46, 38]
RADIANS = math.atan2(3, 4)
DEGREES = math.degrees(RADIANS)
PIXELS = " ".join(map(str, CORNERS))
FRACTIONS = " ".join(str(n / side) for n, side in zip(CORNERS, [200, 100] * 4, strict=True))
PICTURE = picture(200, 100)


def coco(*records):
    return {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 100}],
        "categories": [{"id": 1, "name": "ship"}],
        "annotations": [{"image_id": 1, "category_id": 1, "area": 500} | r for r in records],
    }


def yolo(row, settings=""):
    settings += "val: images\nnames: [ship]\n"
    make({"y/data.yaml": settings, "y/images/a.jpg": PICTURE, "y/labels/a.txt": row})
    return "y"


def assert_is_the_ship(table):
    np.testing.assert_allclose(table.rotated.rows.ravel(), CORNERS, atol=1e-6)
    np.testing.assert_allclose(table.xywh.ravel(), EXTENT, atol=1e-6)


COCO_FORMS = [
    ({"bbox": EXTENT, "obb": [100, 50, 50, 10, RADIANS]}, {}),
    ({"rbox": [100, 50, 50, 10, RADIANS]}, {}),
    ({"rbox": [100, 50, 50, 10, DEGREES]}, {"angle": "degrees"}),
    ({"bbox": EXTENT, "rbox": [100, 50, 50, 10, 0.6], "poly": CORNERS}, {}),
    ({"bbox": [100, 50, 50, 10, -DEGREES]}, {}),
    ({"bbox": [100, 50, 50, 10, -DEGREES], "bbox_mode": 4}, {}),
    ({"bbox": [100, 50, 50, 10, RADIANS]}, {"angle": "radians"}),
    ({"bbox": [75, 45, 50, 10, -RADIANS]}, {"angle": "radians-anticlockwise", "box": "xywh"}),
    ({"bbox": [75, 45, 50, 10], "segmentation": [], "attributes": {"rotation": DEGREES}}, {}),
]


@pytest.mark.parametrize(("record", "options"), COCO_FORMS)
def test_coco_forms_are_read_and_are_not_turned_again_once_written(record, options):
    make({"in.json": coco(record)})
    assert_is_the_ship(boxscore.read("in.json", **options).boxes)
    assert_is_the_ship(boxscore.read(coco(record), **options).boxes)
    boxscore.convert("in.json", "out.json", **options)
    [written] = load("out.json")["annotations"]
    assert written["obb"] == pytest.approx([100, 50, 50, 10, RADIANS])
    assert written["segmentation"] == [pytest.approx(CORNERS)]
    assert_is_the_ship(boxscore.read("out.json").boxes)


@pytest.mark.parametrize("record", [record for record, options in COCO_FORMS if not options])
def test_a_reader_that_spares_itself_the_masks_still_finds_rotated_boxes(record):
    from boxscore.converters.options import Purpose, ReadOptions
    from boxscore.converters.reading import open_labels

    document = coco(record)
    make({"gt.json": document, "dt.json": [document["annotations"][0] | {"score": 0.5}]})
    for source in ("gt.json", "dt.json", document, load("dt.json")):
        options = ReadOptions(purpose=Purpose(shapes=False))
        assert_is_the_ship(open_labels(source, options).read().boxes)


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ({"bbox": [100, 50, 50, 10, 0.6]}, ["five numbers", "--angle radians"]),
        ({"rbox": [100, 50, 50, 10, 37]}, ["too large for radians", "--angle degrees"]),
        ({"bbox": EXTENT, "rotation": 30}, ["'rotation'", "--box xywh"]),
        ({"bbox": EXTENT, "rotation": 30, "attributes": {"rotation": 30}}, ["'rotation'"]),
    ],
)
def test_an_angle_of_unknown_unit_is_refused(record, words):
    make({"in.json": coco(record)})
    assert_mentions(refusal(boxscore.read, "in.json"), *words)


def test_a_missing_corner_is_not_passed_over():
    record = {"poly": [*CORNERS[:7], None]}
    assert_mentions(refusal(boxscore.read, coco(record)), "record 1", "poly")


def test_corners_that_are_nearly_a_rectangle_come_back_exactly():
    corners = [83.01, *CORNERS[1:]]
    boxscore.write(boxscore.read(coco({"poly": corners})), "out.json")
    assert boxscore.read("out.json").boxes.rotated.rows.ravel().tolist() == corners


@pytest.mark.parametrize(
    ("settings", "format", "shapes"),
    [
        ("", None, {"polygons", "rotated"}),
        ("task: obb\n", None, {"rotated"}),
        ("task: segment\n", None, {"polygons"}),
        ("task: segment\n", "yolo-obb", {"rotated"}),
        ("", "yolo-seg", {"polygons"}),
    ],
)
def test_what_four_points_in_a_yolo_row_are(settings, format, shapes):
    dataset = boxscore.read(yolo(f"0 {FRACTIONS}\n", settings), format)
    assert set(dataset.boxes.shapes) == shapes
    assert any("four points" in note for note in dataset.notes) == (len(shapes) == 2)
    if "rotated" in shapes:
        assert_is_the_ship(dataset.boxes)


def test_four_points_among_other_polygons_are_a_polygon():
    source = yolo(f"0 {FRACTIONS}\n0 0.1 0.1 0.4 0.1 0.1 0.7\n")
    assert set(boxscore.read(source).boxes.shapes) == {"polygons"}
    assert_mentions(refusal(boxscore.read, source, "yolo-obb"), "line 2", "--from yolo-seg")


def test_tracked_rotated_predictions():
    make({"found/a.txt": f"0 {FRACTIONS} 0.9 7\n0 0.1 0.1 0.2 0.1 0.2 0.2 0.1 0.2 0.95\n"})
    result = boxscore.evaluate(yolo(f"0 {FRACTIONS}\n"), "found")
    assert result.metrics["AP"] == pytest.approx(0.5)


@pytest.mark.parametrize("folder", ["labelTxt", "anything"])
def test_dota_labels(folder):
    rows = f"imagesource:GoogleEarth\r\ngsd:0.25\r\n{PIXELS} ship 2\r\n{PIXELS} small-vehicle\r\n"
    make({f"d/{folder}/a.1.txt": rows, f"d/{folder}/b.txt": "", "d/images/a.1.png": PICTURE})
    assert boxes("d", "difficult") == [
        ("a.1", "ship", *EXTENT, True),
        ("a.1", "small-vehicle", *EXTENT, False),
    ]
    dataset = boxscore.read("d")
    assert dataset.images.attributes["gsd"].tolist() == ["0.25", None]
    assert dataset.boxes.area.tolist() == [500, 500]


def test_roboflows_dota_labels_beside_a_data_yaml():
    make({"r/data.yaml": "train: train/images\nval: valid/images\nnames: ['7']\n"})
    for split in ("train", "valid"):
        make({f"r/{split}/images/a.jpg": PICTURE, f"r/{split}/labelTxt/a.txt": f"{PIXELS} 7 0"})
    assert_is_the_ship(boxscore.read("r", split="valid").boxes)
    assert_mentions(refusal(boxscore.read, "r/data.yaml"), "DOTA", "folder")


def test_dota_results():
    make({"labelTxt/007.txt": f"{PIXELS} ship 0\n{PIXELS} plane 0\n"})
    make({"found/Task1_ship.txt": f"007 0.9 {PIXELS}\n", "found/Task1_plane.txt": ""})
    assert_is_the_ship(boxscore.read("found").boxes)
    assert boxscore.evaluate("labelTxt", "found").metrics["AP"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    "row", ["1 2 3 4 ship 0", f"{PIXELS} ship 0.9", f"{PIXELS} red car 0", f"nan {PIXELS[3:]} ship"]
)
def test_a_bad_dota_row_is_named(row):
    make({"labelTxt/a.txt": f"gsd:null\n{PIXELS} ship 0\n{row}\n"})
    assert_mentions(refusal(boxscore.read, "labelTxt"), "a.txt, line 3")


def test_yolo_obb_and_dota_rows():
    box, four_points = {"bbox": [20, 10, 40, 40]}, {"segmentation": [CORNERS]}
    dataset = boxscore.read(coco({"poly": CORNERS, "difficult": 1}, four_points, box))
    notes = boxscore.write(dataset, "d", "dota")
    assert Path("d/labelTxt/a.txt").read_text().splitlines() == [
        f"{PIXELS} ship 1",
        f"{PIXELS} ship 0",
        "20 10 60 10 60 50 20 50 ship 0",
    ]
    assert_mentions(" ".join(notes), "upright box of 1 object")
    assert "polygons" not in " ".join(notes)
    boxscore.write(dataset, "y", "yolo-obb")
    assert Path("y/labels/a.txt").read_text().splitlines()[:2] == [f"0 {FRACTIONS}"] * 2


@pytest.mark.parametrize("format", ["coco", "yolo-obb", "dota"])
@pytest.mark.parametrize("is_scored", [False, True])
def test_any_corners_come_back(format, is_scored):
    random = np.random.default_rng(5)
    obb = random.uniform([0, 0, 2, 2, -3], [200, 100, 60, 40, 3], (60, 5))
    corners = RotatedBoxes.of_obb(obb).rows.reshape(-1, 8)
    corners[::2] = corners[::2].round()  # no rectangles any more
    scores = [{"score": score} if is_scored else {} for score in random.random(60).tolist()]
    records = [{"poly": row} | more for row, more in zip(corners.tolist(), scores, strict=True)]
    dataset = boxscore.read(coco(*records))
    boxscore.write(dataset, "out", format)
    back = boxscore.read("out", sizes=(200, 100)).boxes
    assert set(back.shapes) == {"rotated"}
    np.testing.assert_allclose(back.rotated.rows.reshape(-1, 8), corners, rtol=0, atol=1e-5)
    np.testing.assert_allclose(back.xywh, dataset.boxes.xywh, rtol=0, atol=1e-6)
    assert back.column("score", -1).tolist() == dataset.boxes.column("score", -1).tolist()


def test_dota_keeps_its_splits_headers_and_pictures():
    for split in ("train", "val"):
        rows = f"imagesource:GF\ngsd:0.5\n{PIXELS} ship 1\n"
        make(
            {f"in/{split}/labelTxt/{split}1.txt": rows, f"in/{split}/images/{split}1.png": PICTURE}
        )
    assert boxscore.convert("in", "out", "dota", copy_images=True).notes == []
    given, written = (
        {path.relative_to(top): data for path, data in snapshot(top).items() if path.suffix}
        for top in ("in", "out")
    )
    assert written == given


def test_dota_class_names_are_one_word():
    document = coco({"poly": CORNERS}) | {"categories": [{"id": 1, "name": "tug boat"}]}
    assert_mentions(" ".join(boxscore.write(boxscore.read(document), "d", "dota")), "hyphens")
    assert boxscore.read("d").classes.names == ["tug-boat"]
    document["categories"].append({"id": 2, "name": "tug-boat"})
    assert_mentions(refusal(boxscore.write, boxscore.read(document), "e", "dota"), "--rename")
