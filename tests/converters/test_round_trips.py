"""Each shape comes back from every format that holds it, and so does its score."""

import shutil
import tempfile
from contextlib import chdir, contextmanager
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools import mask as coco_mask

import boxscore
from boxscore.converters.table import FORMATS, WRITABLE
from boxscore.core.arrays import objects
from boxscore.core.shapes.masks import Masks, rle_of
from boxscore.core.shapes.rotated import RotatedBoxes

WIDTH, HEIGHT = 97, 61
JOINTS = ["tail", "nose", "left paw"]
TOOLS = ["cvat", "labelme", "label-studio"]
# One example has many objects, and costs a conversion each way.
few = settings(max_examples=max(settings().max_examples // 20, 2))
seeds = st.integers(0, 2**32 - 1)


def holding(kind):
    return [name for name in WRITABLE if kind in FORMATS[name].holds]


def box(random):
    start = random.uniform(0, (WIDTH / 2, HEIGHT / 2))
    return {"bbox": [*start.round(2).tolist(), *random.uniform(1, 30, 2).round(2).tolist()]}


def extent(points):
    low, high = np.min(points, axis=0), np.max(points, axis=0)
    return [*low.tolist(), *(high - low).tolist()]


def polygon(random):
    """Of one to three parts, which may overlap and cross themselves."""
    counts = random.integers(3, 8, random.integers(1, 4))
    parts = [random.uniform(0, (WIDTH, HEIGHT), (count, 2)).round(2) + 0.003 for count in counts]
    return {"segmentation": [p.ravel().tolist() for p in parts], "bbox": extent(np.vstack(parts))}


def mask(random):
    """Speckled or solid, and often at the image's edge."""
    bitmap = np.zeros((HEIGHT, WIDTH), bool)
    top, left = random.integers(-20, (HEIGHT, WIDTH)).clip(0)
    window = bitmap[top : top + random.integers(1, 80), left : left + random.integers(1, 120)]
    window[:] = random.random(window.shape) < random.choice([0.02, 0.98, 1])
    window[0, 0] = True
    rle = rle_of(bitmap)
    return {"segmentation": rle, "bbox": coco_mask.toBbox(rle).tolist()}


def rotated(random):
    """A rectangle at any angle, either way round, or four corners that form none."""
    angle = random.choice([random.uniform(-7, 7), np.pi / 2], p=[0.8, 0.2])
    obb = [*random.uniform(25, 35, 2), *random.uniform(4, 30, 2), angle]
    corners = RotatedBoxes.of_obb(np.array([obb])).rows[0][:: random.choice([1, -1])]
    corners = corners + random.uniform(-1, 1, (4, 2)) * (random.random() < 0.3)
    return {"poly": corners.ravel().tolist(), "bbox": extent(corners)}


def pose(random):
    flags = random.integers(0, 3, (len(JOINTS), 1))
    points = random.uniform(1, (WIDTH - 1, HEIGHT - 1), (len(JOINTS), 2)).round(2) * (flags > 0)
    return box(random) | {"keypoints": np.hstack([points, flags]).ravel().tolist()}


MAKERS = {"boxes": box, "polygons": polygon, "masks": mask, "rotated": rotated, "keypoints": pose}


def scene(kind, seed, count=12):
    """Its objects are listed image by image, and the last image has none."""
    random = np.random.default_rng(seed)
    more = {"keypoints": JOINTS, "skeleton": [[1, 2]]} if kind == "keypoints" else {}
    return {
        "images": [
            {"id": n, "file_name": f"{n}.jpg", "width": WIDTH, "height": HEIGHT} for n in (1, 2, 3)
        ],
        "categories": [{"id": n, "name": name} | more for n, name in enumerate(["cat", "dog"], 1)],
        "annotations": [
            {"id": n + 1, "image_id": 1 + 2 * n // count, "category_id": 1 + n % 2}
            | MAKERS[kind](random)
            for n in range(count)
        ],
    }


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def through(dataset, format, **options):
    shutil.rmtree("out", ignore_errors=True)
    boxscore.write(dataset, "out", format)
    return boxscore.read("out", **options)


def there_and_back(kind, seed, format):
    before = boxscore.read(scene(kind, seed))
    with scratch():
        after = through(before, format, **{"sizes": (WIDTH, HEIGHT)} if format == "dota" else {})
    assert after.images.sizes.tolist() == before.images.sizes.tolist()
    assert after.boxes.image.tolist() == before.boxes.image.tolist()
    assert [after.classes.names[n] for n in after.boxes.label] == ["cat", "dog"] * 6
    return before, after


def filled(dataset):
    """Each object's pixels, as COCO would score them."""
    boxes = dataset.boxes
    sizes, masks = dataset.images.sizes[boxes.image], boxes.masks or Masks.blank(len(boxes))
    drawn = boxes.polygons.rles(sizes) if boxes.polygons else [None] * len(boxes)
    return [mask or outline for mask, outline in zip(masks.rles(), drawn, strict=True)]


def ious(before, after):
    pairs = zip(filled(before), filled(after), strict=True)
    return np.array([coco_mask.iou([one], [other], [0])[0, 0] for one, other in pairs])


@pytest.mark.parametrize("format", [name for name in WRITABLE if name != "yolo-pose"])
@few
@given(seeds)
def test_boxes(format, seed):
    before, after = there_and_back("boxes", seed, format)
    np.testing.assert_allclose(after.boxes.xywh, before.boxes.xywh, atol=1e-6)


@pytest.mark.parametrize("format", holding("masks"))
@pytest.mark.parametrize("kind", ["masks", "polygons"])
@few
@given(seeds)
def test_outlines(format, kind, seed):
    before, after = there_and_back(kind, seed, format)
    assert (ious(before, after)[before.boxes.area > 0] == 1).all()
    assert after.boxes.area.tolist() == before.boxes.area.tolist()
    if format != "yolo-seg":  # whose box is its ring's
        np.testing.assert_allclose(after.boxes.xywh, before.boxes.xywh, atol=1e-6)


@pytest.mark.parametrize("format", holding("rotated"))
@few
@given(seeds)
def test_rotated_boxes(format, seed):
    before, after = there_and_back("rotated", seed, format)
    corners, again = before.boxes.corners(), after.boxes.corners()
    errors = [np.abs(corners - way).max(axis=(1, 2)) for way in (again, again[:, ::-1])]
    assert np.minimum(*errors).max() < 1e-5
    np.testing.assert_allclose(after.boxes.xywh, before.boxes.xywh, atol=1e-5)


@pytest.mark.parametrize("format", holding("keypoints"))
@few
@given(seeds)
def test_keypoints(format, seed):
    before, after = there_and_back("keypoints", seed, format)
    np.testing.assert_allclose(after.boxes.keypoints.rows, before.boxes.keypoints.rows, atol=1e-6)
    np.testing.assert_allclose(after.boxes.xywh, before.boxes.xywh, atol=1e-6)
    assert after.classes.attributes["keypoints"].tolist() == [JOINTS] * 2
    if format != "yolo-pose":
        assert after.classes.attributes["skeleton"].tolist() == [[[1, 2]]] * 2


IOU_TYPES = {
    "boxes": "bbox",
    "polygons": "segm",
    "masks": "segm",
    "rotated": "rotated",
    "keypoints": "keypoints",
}


@pytest.mark.usefixtures("here")
@pytest.mark.parametrize("format", TOOLS)
@pytest.mark.parametrize("kind", [*MAKERS, "bare masks"])
def test_no_score_changes_on_the_way_through_a_tool(kind, format):
    is_bare, kind = kind == "bare masks", kind.removeprefix("bare ")
    truth, found = scene(kind, 1, 30), scene(kind, 2, 30)
    found["annotations"][::3] = [dict(record) for record in truth["annotations"][::3]]
    truth["annotations"][1]["iscrowd"] = 1
    for record, area in zip(truth["annotations"][:12], [1024, 1023.9, 1500, 9217] * 3, strict=True):
        record["area"] = area
    for number, record in enumerate(found["annotations"]):
        record["score"] = (7 * number % 31) / 31
        if is_bare:
            del record["bbox"]
        elif kind in ("masks", "polygons"):  # a model's box is not its mask's
            record["bbox"] = [0.9 * side for side in record["bbox"]]
    truth, found = boxscore.read(truth), boxscore.read(found)
    boxscore.write(truth, "truth", format)
    boxscore.write(found, "found", format)
    for iou_type in dict.fromkeys(["bbox", IOU_TYPES[kind]]):
        options = {"iou_type": iou_type} | (
            {"sigmas": [0.3] * 3} if iou_type == "keypoints" else {}
        )
        expected = boxscore.evaluate(truth, found, **options).metrics
        assert 0 < expected["AP"] < 1
        metrics = boxscore.evaluate("truth", "found", **options).metrics
        assert metrics == pytest.approx(expected, nan_ok=True, abs=1e-12)


@pytest.mark.usefixtures("here")
@pytest.mark.parametrize("format", [name for name in holding("masks") if name != "coco-roboflow"])
@pytest.mark.parametrize("as_masks", [False, True])
def test_real_masks_come_back(reference, format, as_masks):
    before = boxscore.read(reference / "coco_shapes/instances_val2014_100.json")
    boxes = before.boxes.take(np.argsort(before.boxes.image, kind="stable"))
    boxes = boxes.take(~boxes.flagged("crowd")) if format == "yolo-seg" else boxes
    before = replace(before, boxes=boxes)
    if as_masks:
        masks = Masks(
            objects(
                [
                    r | {"counts": str(r["counts"], "ascii")}
                    if isinstance(r["counts"], bytes)
                    else r
                    for r in filled(before)
                ]
            )
        )
        before = replace(before, boxes=replace(boxes, masks=masks, polygons=None))
    overlaps = ious(before, through(before, format))[before.boxes.area > 100]
    assert len(overlaps) > 700
    assert (overlaps >= 0.97).mean() >= 0.98


@pytest.mark.usefixtures("here")
@pytest.mark.parametrize("format", TOOLS)
def test_real_truth_scores_the_same(reference, format):
    """Its areas are not its pixels, and some of these IoUs lie just at a threshold."""
    truth = boxscore.read(reference / "coco_shapes/instances_val2014_100.json")
    found = reference / "coco_shapes/instances_val2014_fakebbox100_results.json"
    expected = boxscore.evaluate(truth, found)
    metrics = boxscore.evaluate(through(truth, format), expected.scene.detections()).metrics
    assert metrics == pytest.approx(expected.metrics, abs=1e-12)
