"""What a YOLO folder must carry for scores to stay, and what its notes and errors say."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from pycocotools.coco import COCO

import boxscore
from boxscore.converters.io.output import write_folder
from boxscore.core.shapes.masks import rle_of
from tests.support.files import assert_mentions, load, make, refusal
from tests.support.one_image import SIZE, coco

pytestmark = pytest.mark.usefixtures("here")


def mask(bitmap, **more):
    whole = np.zeros((SIZE, SIZE))
    whole[: len(bitmap), : len(bitmap)] = bitmap
    return {"image_id": 1, "category_id": 1, "segmentation": rle_of(whole)} | more


@pytest.mark.parametrize(("box", "small_ap"), [({}, 0.5), ({"bbox": [0, 0, 60, 60]}, 1)])
def test_mask_detections_keep_their_size_bands(box, small_ap):
    """A thin false positive is small by its pixels, and not by its box."""
    hit = mask(np.ones((20, 20)))
    found = [mask(np.eye(60), score=0.9) | box, hit | {"score": 0.5}]
    found[1] |= {"bbox": [0, 0, 20, 20]} if box else {}
    make({"gt.json": coco(hit), "dt.json": found})
    boxscore.convert("dt.json", "yolo", "yolo-seg")  # the masks give the sizes
    boxscore.convert("yolo", "back.json", like="gt.json")
    for source in ("dt.json", "yolo", "yolo/labels", "back.json"):
        metrics = boxscore.evaluate("gt.json", source, iou_type="segm").metrics
        assert metrics["APs"] == pytest.approx(small_ap)
    areas = [r["area"] for r in COCO("gt.json").loadRes("back.json").dataset["annotations"]]
    assert areas == [3600 if box else 60, 400]


@pytest.mark.parametrize(
    ("to", "shape"),
    [
        ("yolo", lambda x: {"bbox": [x - 5, 10, 10, 10]}),
        ("yolo-seg", lambda x: {"segmentation": [[x, 10, 50, 10, 50, 50]]}),
        ("yolo-obb", lambda x: {"poly": [x, 30, 30, 10, 50, 30, 30, 50]}),
        ("yolo-pose", lambda x: {"bbox": [5, 5, 20, 20], "keypoints": [x, 10, 2]}),
    ],
)
def test_coordinates_beyond_the_range_are_noted(to, shape):
    dataset = boxscore.read(coco(*map(shape, (-3, 0, 10, SIZE, SIZE + 3))))
    assert "reject 2 objects outside the image" in " ".join(boxscore.write(dataset, "out", to))


def test_objects_in_any_order_reach_their_own_files():
    images = np.random.default_rng(0).integers(450, size=900).tolist()
    xywh = [[row / 10, 1, 2, 2] for row in range(900)]
    sizes = dict.fromkeys(map(str, range(450)), (SIZE, SIZE))
    dataset = boxscore.Dataset.from_arrays(
        list(map(str, images)), xywh, ["cat"] * 900, box_format="xywh", sizes=sizes
    )
    boxscore.write(dataset, "out", "yolo")
    for image in range(450):
        rows = Path(f"out/labels/{image}.txt").read_text().splitlines()
        wanted = [(row / 10 + 1) / SIZE for row in range(900) if images[row] == image]
        assert [float(row.split()[1]) for row in rows] == pytest.approx(wanted)


def test_own_pose_output_is_read_without_a_note():
    pose = {"bbox": [5, 5, 20, 20], "keypoints": [9, 9, 2, 12, 9, 2]}
    boxscore.write(boxscore.read(coco(pose, keypoints=["left", "right"])), "out", "yolo-pose")
    back = boxscore.read("out")
    assert (back.notes, back.attributes) == ((), {})


@pytest.mark.parametrize("sigmas", ["[0.1, 0.25]", "[[0.1], [0.25]]"])
def test_mirrors_and_sigmas_come_back_through_coco(sigmas):
    settings = f"names: [cat]\nkpt_shape: [2, 3]\nflip_idx: [1, 0]\nkpt_oks_sigmas: {sigmas}"
    make({"in/data.yaml": settings, "in/labels/a.txt": "0 .5 .5 .4 .4 .4 .4 2 .6 .6 2"})
    assert boxscore.convert("in", "coco.json", sizes=(SIZE, SIZE)).notes == []
    assert load("coco.json")["kpt_oks_sigmas"] == [0.1, 0.25]
    boxscore.convert("coco.json", "out", "yolo-pose")
    written = yaml.safe_load(Path("out/data.yaml").read_text())
    assert (written["flip_idx"], written["kpt_oks_sigmas"]) == ([1, 0], [0.1, 0.25])
    make({"in/data.yaml": settings.replace("0.25", "wide")})
    assert_mentions(refusal(boxscore.read, "in"), "kpt_oks_sigmas", "numbers")


@pytest.mark.parametrize(("scored", "bare"), [(1, 3), (3, 1)])
def test_the_role_says_which_rows_should_have_scores(scored, bare):
    row = "0 .5 .5 .2 .2"
    make({"mixed/scored.txt": f"{row} .9\n" * scored, "mixed/bare.txt": f"{row}\n" * bare})
    make({"gt.json": coco({"bbox": [1, 1, 5, 5]})})
    as_detections = refusal(boxscore.evaluate, "gt.json", "mixed")
    assert_mentions(as_detections, "bare.txt, line 1 has no", "compare mixed/scored.txt")
    as_truth = refusal(boxscore.check, "mixed")
    assert_mentions(as_truth, "scored.txt, line 1 has a", "compare mixed/bare.txt")


def test_a_rerun_removes_pictures_that_boxscore_made_itself():
    for name in ("first.jpg", "second.jpg"):
        with write_folder("out", "draw") as folder:
            folder.write(name, name.encode())
    assert [path.name for path in Path("out").glob("*.jpg")] == ["second.jpg"]
