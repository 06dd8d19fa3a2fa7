import json

import numpy as np
import pytest
from hypothesis import given

import boxscore
from boxscore.evaluator import ladder
from tests.support.scenes import crowded, crowded_scenes, document, official, realistic, results
from tests.support.shapes import with_keypoints, with_masks, with_rotated_boxes


@given(crowded_scenes)
def test_the_ladder_closes_on_crowded_scenes(scene):
    comparison, stock = boxscore.compare(*scene, as_is=True), official(*scene)
    assert comparison.cross_check.ok
    ends = [comparison.ladder[place].mAP for place in (-1, -2)]
    assert np.nan_to_num(ends, nan=-1) == pytest.approx(stock.stats[:2], abs=1e-12)
    for place, protocol in enumerate(["voc07", "voc12"]):
        expected = boxscore.evaluate(*scene, protocol, as_is=True).metrics["mAP"]
        assert comparison.ladder[place].mAP == pytest.approx(expected, nan_ok=True)


RULES = [
    "difficult and crowd handling",
    "no extra pixel",
    "COCO's matching rule",
    "COCO's tie order",
    "cap of {cap} (COCO AP50)",
]


@pytest.mark.parametrize("forgotten", RULES)
def test_the_cross_check_fails_when_a_rule_is_wrong(forgotten, monkeypatch, cli, here):
    truth, found = crowded(1, images=2, classes=1, truths=120, detections=600, grid=4)
    (here / "truth.json").write_text(json.dumps(truth))
    (here / "found.json").write_text(json.dumps(found))
    assert json.loads(cli("compare", "truth.json", "found.json", "--json").stdout)["cross_check"][
        "ok"
    ]
    monkeypatch.setitem(ladder.STEPS, forgotten, lambda protocol: protocol)
    assert "DISAGREE" in cli("compare", "truth.json", "found.json", status=1).stdout


def test_the_explanation_names_the_step_and_the_class_that_matter():
    boxes = [(1, 1, (0, 0, 50, 50)), (1, 2, (0, 0, 50, 50))]
    truth = document([*boxes, (1, 2, (99, 0, 50, 50), {"difficult": 1})], classes=2)
    comparison = boxscore.compare(truth, results([(*box, 0.9) for box in boxes]))
    changes = {step.step: step.per_class_change["c2"] for step in comparison.ladder}
    assert changes["difficult and crowd handling"] == pytest.approx(51 / 101 - 1)
    assert 'c2 (-0.495), chiefly through "difficult and crowd handling"' in comparison.explanation
    assert "depends on the order" in comparison.explanation


def test_the_cross_check_keeps_ties_and_the_cap_on_images_without_truth():
    truth, found = realistic(images=90, classes=2, truths=1)
    found += results([(n % 90 + 1, 1, (0, 0, 9, 9), 0.6) for n in range(900)])
    found += results([(n % 3 + 1, 2, (0, 0, 9, 9), 0.7) for n in range(330)])
    found = [record | {"score": round(record["score"], 1)} for record in found]
    check = boxscore.compare(truth, found, as_is=True).cross_check
    assert check.ok
    assert check.pycocotools == pytest.approx(official(truth, found).stats[1], abs=1e-12)


@pytest.mark.parametrize(
    ("iou_type", "with_shapes", "is_checked"),
    [
        ("segm", with_masks, True),
        ("boundary", with_masks, False),
        ("keypoints", with_keypoints, True),
        ("rotated", with_rotated_boxes, False),
    ],
)
def test_the_ladder_joins_the_protocols_for_every_shape(iou_type, with_shapes, is_checked):
    scene = with_shapes(crowded(2, images=2, classes=1, truths=16, detections=60))
    options = {"iou_type": iou_type, "as_is": True}
    comparison = boxscore.compare(*scene, **options)
    voc07, voc12, coco = (
        boxscore.evaluate(*scene, name, **options).metrics for name in ("voc07", "voc12", "coco")
    )
    expected = [voc07["mAP"], voc12["mAP"], coco["AP50"], coco["AP"]]
    assert list(comparison.metrics.values()) == pytest.approx(expected, abs=1e-12)
    for name, metrics in comparison.ultralytics.items():
        assert metrics == boxscore.evaluate(*scene, name, **options).metrics
    assert ("pycocotools' agree" if is_checked else "No cross-check") in str(comparison)
    assert "extra pixel" not in str(comparison)


def test_the_command_compares_rotated_boxes_unless_told_otherwise(cli, here):
    for name, content in zip("ab", with_rotated_boxes(realistic(images=3)), strict=True):
        (here / f"{name}.json").write_text(json.dumps(content))
    for flags, iou_type in [((), "rotated"), (("--iou-type", "bbox"), "bbox")]:
        output = cli("compare", "a.json", "b.json", "--json", *flags).stdout
        assert json.loads(output)["iou_type"] == iou_type


def test_a_very_large_set_is_cross_checked_on_a_spread_of_its_images(monkeypatch):
    truth, found = realistic(images=30)
    monkeypatch.setattr(ladder, "MOST_CROSS_CHECKED", len(found) // 3 + 1)
    check = boxscore.compare(truth, found).cross_check
    spread = boxscore.evaluate(truth, found, only_images=list(range(1, 31, 3)))
    assert (check.ok, check.images) == (True, 10)
    assert check.pycocotools == pytest.approx(spread.metrics["AP50"], abs=1e-12)
