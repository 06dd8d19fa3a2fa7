"""Each format's sample gives its known boxes, also when saved as people really save it."""

import shutil

import pytest

import boxscore
from tests.support.files import FIXTURES, HARBOUR, HARBOUR_BOXES, boxes, make

SAMPLES = {
    "coco.json": {},
    "voc": {},
    "data.yaml": {},
    "labels": {},
    "kitti": {},
    "labelme": {},
    "cvat.xml": {},
    "label-studio.json": {},
    "keras-yolo3.txt": {"names": HARBOUR / "names.txt"},
    "retinanet.csv": {},
    "tfod.csv": {},
    "tianchi.json": {},
    "createml.json": {},
    "open-images.csv": {},
    "records.jsonl": {},
    "text": {"format": "class xyxy"},
    "via.json": {"format": HARBOUR / "via.toml"},
}
HAVE_NO_EMPTY_IMAGES = ("tfod.csv", "tianchi.json", "open-images.csv", "records.jsonl")
RESAVED = {
    "as it is": str.encode,
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("utf-8", "utf-16").encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("resave", RESAVED)
@pytest.mark.parametrize("sample", SAMPLES)
def test_the_harbour_in_every_format(sample, resave, here):
    shutil.copytree(HARBOUR, "copy")
    for path in (here / "copy").rglob("*.*"):
        if path.suffix != ".jpg" and not (
            resave == "UTF-16" and path.suffix == ".txt" and not path.stat().st_size
        ):
            path.write_bytes(RESAVED[resave](path.read_text()))
    for folder in ("voc", "labels", "text", "images", "labelme", "kitti"):
        make(
            {
                f"copy/{folder}/{junk}": b"\0\5\x16"
                for junk in (".DS_Store", "._dock.xml", "._dock.txt", "Thumbs.db")
            }
        )
    dataset = boxscore.read(f"copy/{sample}", **SAMPLES[sample])
    assert boxes(dataset) == HARBOUR_BOXES
    expected = (
        ["dock.jpg", "pier.jpg"]
        if sample in HAVE_NO_EMPTY_IMAGES
        else ["dock.jpg", "fog.jpg", "pier.jpg"]
    )
    assert dataset.images.names == expected
    assert dataset.images.sizes.tolist() == [[320, 200]] * len(expected)


@pytest.mark.parametrize("truth", ["coco.json", "voc", "data.yaml", "cvat.xml", "retinanet.csv"])
@pytest.mark.parametrize(
    "found", ["results.json", "predictions.json", "table.csv", "devkit", "yolo"]
)
def test_any_detections_on_any_truth(truth, found):
    metrics = boxscore.evaluate(HARBOUR / truth, HARBOUR / "found" / found).metrics
    # Boats: an exact hit, a false alarm, and a hit at IoU 0.62. The buoy's IoU is 0.725.
    loose, tight = (51 + 50 * 2 / 3) / 101, 51 / 101
    assert metrics["AP50"] == pytest.approx((loose + 1) / 2)
    assert metrics["AP"] == pytest.approx((0.3 * loose + 0.7 * tight + 0.5) / 2)


BENCHMARKS = FIXTURES / "benchmarks"


def test_kaggle_bbox_strings():
    assert boxes(BENCHMARKS / "wheat.csv") == [
        ("b6ab77fd7", "object", 10, 20, 130, 58),
        ("b6ab77fd7", "object", 834, 222, 56, 36),
    ]


def test_wider_face():
    assert len(boxscore.read(BENCHMARKS / "wider-face.txt").images) == 3
    assert boxes(BENCHMARKS / "wider-face.txt", "crowd") == [
        ("0--Parade/a", "face", 10, 20, 5, 6, True),
        ("0--Parade/a", "face", 449, 330, 122, 149, False),
        ("1--Handshaking/c", "face", 1, 2, 30, 40, False),
    ]


def test_crowdhuman(here):
    truth = BENCHMARKS / "crowdhuman.odgt"
    assert [row[1:] for row in boxes(truth, "crowd")] == [
        ("person", -5, 10, 40, 100, False),
        ("person", 100, 10, 40, 100, True),
        ("person", 200, 10, 90, 90, True),
    ]
    found = [
        {"box": [0, 10, 35, 100], "score": 0.9, "tag": 1},
        {"box": [210, 20, 9, 9], "score": 1, "tag": 1},
    ]
    make({"found.odgt": {"ID": "273271,1a0d", "width": 300, "height": 200, "dtboxes": found}})
    assert boxscore.evaluate(truth, "found.odgt", "crowdhuman", iou=0.95).metrics["MR2"] == 0


def test_visdrone_regions_apply_to_every_class(here):
    rows = boxes(BENCHMARKS / "visdrone", "crowd")
    assert [row for row in rows if not row[-1]] == [("0001", "car", 10, 20, 30, 40, False)]
    assert len({row[1] for row in rows if row[2:] == (100, 100, 80, 60, True)}) == 11
    make({"found/0001.txt": "110,110,20,20,0.9,4,-1,-1\n10,20,30,40,0.5,4,-1,-1\n"})
    assert boxscore.evaluate(BENCHMARKS / "visdrone", "found").metrics["AP"] == pytest.approx(1)


def test_kitti_dont_care_and_scores(here):
    row = "{} 0 0 0 {} 1 1 1 1 1 1 0"
    make(
        {
            "truth/0.txt": row.format("Car", "0 0 50 50")
            + "\n"
            + row.format("DontCare", "100 0 200 100"),
            "found/0.txt": row.format("Car", "110 0 150 50")
            + " 0.9\n"
            + row.format("Car", "0 0 50 50")
            + " 0.5",
        }
    )
    result = boxscore.evaluate("truth", "found")
    assert list(result.per_class) == ["Car"]
    assert result.metrics["AP"] == pytest.approx(1)


def test_mot_keeps_empty_frames_and_excuses_distractors(here):
    truth = boxscore.read(BENCHMARKS / "mot")
    assert truth.images.names == [f"SEQ-01/img1/00000{n}.jpg" for n in (1, 2, 3)]
    assert truth.images.sizes.tolist() == [[640, 480]] * 3
    make({"found/SEQ-01.txt": "1,-1,100,20,30,80,9,-1,-1,-1\n1,-1,10,20,30,80,-0.5,-1,-1,-1\n"})
    assert boxscore.evaluate(truth, "found", "voc12").metrics["mAP"] == 0.5


def test_caltech_text():
    assert [row[2:] for row in boxes(BENCHMARKS / "caltech", "crowd", "visibility")] == [
        (100, 100, 40, 100, False, 0),
        (200, 100, 40, 100, False, 0.5),
        (400, 100, 150, 100, True, 0),
    ]
    metrics = boxscore.evaluate(
        BENCHMARKS / "caltech", BENCHMARKS / "caltech-results", "caltech"
    ).metrics
    assert [metrics[key] for key in ("MR2", "MR2_heavy", "MR2_all")] == pytest.approx(
        [1e-10, 1, 0.5]
    )


def test_kaist_rows_count_images_from_one(here):
    images = [
        {"id": n, "im_name": f"set06/V000/I0000{n}", "width": 640, "height": 512} for n in (0, 1)
    ]
    person = {
        "id": 0,
        "image_id": 0,
        "category_id": 1,
        "bbox": [50, 50, 30, 60],
        "height": 60,
        "occlusion": 0,
        "ignore": 0,
    }
    classes = [
        {"id": n, "name": name} for n, name in enumerate(["__ignore__", "person", "cyclist"])
    ]
    make(
        {
            "truth.json": {"images": images, "annotations": [person], "categories": classes},
            "found.txt": "1,50,50,30,60,0.9\n",
        }
    )
    assert boxscore.evaluate("truth.json", "found.txt", "kaist").metrics["MR2_day"] < 1e-9


def test_cvat_shapes_and_tracks(here):
    make(
        {
            "shapes.xml": """<annotations><image name="a.jpg" width="99" height="99"><tag label="day"/>
            <box label="box" xtl="10" ytl="20" xbr="50" ybr="40" rotation="90"/>
            <polygon label="polygon" points="1,2;9,2;5,8"/>
            <ellipse label="ellipse" cx="50" cy="50" rx="20" ry="10"/>
            <mask label="mask" left="3" top="4" width="5" height="6" rle="0, 30"/></image></annotations>""",
            "video.xml": """<annotations><meta><task><size>3</size>
            <original_size><width>99</width><height>99</height></original_size></task></meta>
            <track label="car"><box frame="0" outside="0" xtl="1" ytl="1" xbr="5" ybr="5"/>
            <box frame="1" outside="1" xtl="1" ytl="1" xbr="5" ybr="5"/></track></annotations>""",
        }
    )
    assert [row[1:] for row in boxes("shapes.xml")] == [
        ("box", 20, 10, 20, 40),
        ("ellipse", 30, 40, 40, 20),
        ("mask", 3, 4, 5, 6),
        ("polygon", 1, 2, 8, 6),
    ]
    assert boxscore.read("shapes.xml").images.attributes["day"].tolist() == [True]
    assert boxes("video.xml") == [("frame_000000", "car", 1, 1, 4, 4)]
    assert len(boxscore.read("video.xml").images) == 3


def test_labelme_circles_and_groups(here):
    shapes = [
        {"label": "ball", "shape_type": "circle", "points": [[50, 50], [53, 54]]},
        {"label": "car", "group_id": 1, "points": [[0, 0], [10, 0], [5, 5]]},
        {"label": "car", "group_id": 1, "points": [[20, 0], [30, 0], [25, 9]]},
    ]
    make(
        {"a.json": {"shapes": shapes, "imagePath": "old.png", "imageWidth": 99, "imageHeight": 99}}
    )
    assert boxes("a.json") == [("a", "ball", 45, 45, 10, 10), ("a", "car", 0, 0, 30, 9)]


def test_label_studio_rotation_skipped_tasks_and_rival_annotations(here):
    value = {
        "x": 50,
        "y": 10,
        "width": 10,
        "height": 40,
        "rotation": 90,
        "rectanglelabels": ["bar"],
    }
    answer = {
        "result": [
            {
                "type": "rectanglelabels",
                "original_width": 200,
                "original_height": 100,
                "value": value,
            }
        ]
    }
    tasks = [
        {"data": {"image": "a.jpg"}, "annotations": [answer]},
        {"data": {"image": "b.jpg"}, "annotations": [{"was_cancelled": True, "result": []}]},
    ]
    make(
        {
            "tasks.json": tasks,
            "twice.json": [{"data": {"image": "a.jpg"}, "annotations": [answer] * 2}],
        }
    )
    assert boxes("tasks.json") == [("a", "bar", 60, 10, 40, 20)]
    assert boxscore.read("tasks.json").images.names == ["a.jpg"]
    with pytest.raises(boxscore.InputError, match="task 1 was labelled 2 times"):
        boxscore.read("twice.json")
