"""Ultralytics' measures of rotated boxes, keypoints and masks, against plain loops."""

import itertools
import math

import numpy as np
import pytest
from pycocotools import mask as coco_mask

import boxscore
from boxscore.core.shapes.masks import rle_of
from boxscore.evaluator.overlap.keypoints import COCO_SIGMAS
from boxscore.evaluator.overlap.pairs import Grouped
from tests.support.scenes import crowded, document, realistic, results
from tests.support.shapes import with_keypoints, with_masks

BOX = (0, 0, 100, 100)


def overlaps(truth, found, iou_type, threshold, **options):
    """Truths by detections, as the protocol measures them within each image."""
    result = boxscore.evaluate(
        truth, found, "ultralytics", iou_type=iou_type, as_is=True, **options
    )
    sides = result.selection.scene.truth.boxes, result.selection.scene.detected
    grouped = (Grouped(np.arange(len(boxes)), boxes.image) for boxes in sides)
    pairs = result.selection.find_pairs(*grouped, threshold, None)
    table = np.zeros(tuple(map(len, sides)))
    table[pairs.truth, pairs.detection] = pairs.overlap
    return table


def expected(truth, found, measure, threshold):
    table = np.array(
        [
            [measure(t, d) if t["image_id"] == d["image_id"] else 0 for d in found]
            for t in truth["annotations"]
        ]
    )
    return table * (table >= threshold)


def gaussian(record):
    points, rectangles = np.reshape(record["poly"], (4, 2)), []
    for a, b in itertools.combinations(points, 2):
        cos, sin = (b - a) / math.dist(a, b)
        axes = np.array([[cos, -sin], [sin, cos]])
        low, high = (points @ axes).min(axis=0), (points @ axes).max(axis=0)
        covariance = axes @ np.diag((high - low) ** 2 / 12) @ axes.T
        rectangles.append(((high - low).prod(), axes @ (low + high) / 2, covariance))
    return min(rectangles, key=lambda rectangle: round(rectangle[0], 6))[1:]


def probiou(truth, detection):
    (centre, covariance), (other, other_covariance) = gaussian(truth), gaussian(detection)
    mean, det = (covariance + other_covariance) / 2, np.linalg.det
    distance = (centre - other) @ np.linalg.inv(mean) @ (centre - other) / 8
    distance += math.log(det(mean) / math.sqrt(det(covariance) * det(other_covariance))) / 2
    return 1 - math.sqrt(1 - math.exp(-distance))


@pytest.mark.parametrize("threshold", [0.1, 0.5])
def test_probiou_is_of_the_smallest_rectangles(threshold):
    (truth, found), random = realistic(images=1, truths=12), np.random.default_rng(0)
    for record in truth["annotations"] + found:
        x, y, w, h = record.pop("bbox")
        corners = np.array([x, x + w, x + w, x]) + 1j * np.array([y, y, y + h, y + h])
        corners = corners * np.exp(0.6j) + random.normal(0, 3, (4, 2)) @ [1, 1j]
        record["poly"] = corners.view(float).tolist()
    table = expected(truth, found, probiou, threshold)
    assert table.any()
    assert overlaps(truth, found, "rotated", threshold) == pytest.approx(table, abs=1e-9)


def test_a_line_has_no_probiou():
    line = {"obb": [50, 50, 40, 0, 0]}
    found = [results([(1, 1, BOX, 0.9)])[0] | line]
    assert not overlaps(document([(1, 1, BOX, line)]), found, "rotated", 0.1).any()


def test_truths_are_duplicates_only_if_their_shapes_are():
    bars = [{"obb": [50, 50, 90, 8, sense * math.pi / 4]} for sense in (1, -1, 1)]
    found = [results([(1, 1, BOX, 0.9)])[0] | bars[0]]
    result = boxscore.evaluate(document([(1, 1, BOX, bar) for bar in bars]), found, "ultralytics")
    assert result.per_class["c1"]["truths"] == 2


@pytest.mark.parametrize(
    ("count", "stated", "given", "sigmas"),
    [
        (17, None, None, COCO_SIGMAS),
        (4, None, None, [0.25] * 4),
        (2, [0.1, 0.3], None, [0.1, 0.3]),
        (2, [0.1, 0.3], 0.2, [0.2, 0.2]),
    ],
)
def test_oks_takes_areas_from_boxes_and_finds_no_truth_without_points(count, stated, given, sigmas):
    truth, found = with_keypoints(realistic(images=2, truths=8), count=count)

    def oks(truth, detection):
        area = 0.53 * truth["bbox"][2] * truth["bbox"][3]
        points = (np.reshape(record["keypoints"], (-1, 3)) for record in (truth, detection))
        terms = [
            math.exp(-(math.dist(point[:2], other[:2]) ** 2) / (8 * sigma**2 * area))
            for point, other, sigma in zip(*points, sigmas, strict=True)
            if point[2]
        ]
        return np.mean(terms or [0])

    table = overlaps(truth | {"kpt_oks_sigmas": stated}, found, "keypoints", 0.3, sigmas=given)
    assert table.any()
    assert table == pytest.approx(expected(truth, found, oks, 0.3), abs=1e-12)


@pytest.mark.filterwarnings("ignore:__array__")
@pytest.mark.parametrize("seed", range(4))
def test_each_pixel_belongs_to_the_smallest_truth_on_it(seed):
    truth, found = with_masks(crowded(seed, truths=14, detections=14, flags=0), seed)
    height, width = truth["images"][0]["height"], truth["images"][0]["width"]
    truth["annotations"] = list({str(t["bbox"]): t for t in truth["annotations"]}.values())

    def bitmap(record):
        shape = record["segmentation"]
        if isinstance(shape, list):
            shape = coco_mask.merge(coco_mask.frPyObjects(shape, height, width))
        return coco_mask.decode(shape) > 0

    owners = {image["id"]: np.zeros((height, width), int) for image in truth["images"]}
    for record in sorted(truth["annotations"], key=lambda record: -bitmap(record).sum()):
        owners[record["image_id"]][bitmap(record)] = record["id"]

    def iou(truth, detection):
        own, other = owners[truth["image_id"]] == truth["id"], bitmap(detection)
        return (own & other).sum() / max((own | other).sum(), 1)

    table = expected(truth, found, iou, 0.05)
    assert table.any()
    assert overlaps(truth, found, "segm", 0.05) == pytest.approx(table, abs=1e-12)


def test_a_truth_that_is_wholly_covered_cannot_be_found():
    whole, left = np.ones((9, 9)), np.tri(9)
    shapes = [{"segmentation": rle_of(bitmap)} for bitmap in (whole, left, whole - left)]
    truth = document([(1, n + 1, (0, 0, 9, 9), s) for n, s in enumerate(shapes)], 1, 3, (9, 9))
    found = [results([(1, 1, (0, 0, 9, 9), 0.9)])[0] | shapes[0]]
    assert overlaps(truth, found, "segm", 0.01).ravel() == pytest.approx([0, 45 / 81, 36 / 81])
