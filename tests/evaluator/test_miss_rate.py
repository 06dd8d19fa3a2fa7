import copy
import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boxscore
from boxscore.evaluator.metrics.miss_rate import REFERENCE_FPPI
from tests.support import oracles
from tests.support.engine import small_pieces
from tests.support.scenes import crowded_scenes, document, ranked, results


@pytest.mark.parametrize(
    ("outcomes", "toolbox", "crowdhuman"),
    [
        ("FTTFT", 0.540029869446153, 0.583265),
        ("TTFTT", 2.0448117651147883e-06, 0),
        ("T", 0.75, 0.75),
        ("", 1, 1),
    ],
)
def test_the_cases_that_tell_implementations_apart(outcomes, toolbox, crowdhuman):
    scene = ranked(outcomes, truths=4, images=10)
    assert boxscore.evaluate(*scene, "mr2").metrics["MR2"] == pytest.approx(toolbox, rel=1e-12)
    assert boxscore.evaluate(*scene, "crowdhuman", classes=["c1"]).metrics["MR2"] == pytest.approx(
        crowdhuman, abs=1e-6
    )


def test_the_nine_reference_points():
    assert REFERENCE_FPPI[::4].tolist() == [0.01, 0.1, 1]
    assert REFERENCE_FPPI == pytest.approx(10 ** np.linspace(-2, 0, 9), rel=1e-15)  # noqa: SIM300
    metrics = boxscore.evaluate(*ranked("FTTFT", 4, 10), "mr2").metrics
    assert list(metrics.values())[1:] == [1, 1, 1, 1, 0.5, 0.5, 0.25, 0.25, 0.25]
    assert metrics["MR@1"] == 0.25


@given(crowded_scenes, st.sampled_from([None, (30, 90)]))
@small_pieces()
def test_equals_the_loop_by_loop_toolbox(scene, heights):
    truth, found = scene
    low, high = heights or (0, math.inf)

    def flagged(box):
        return oracles.is_flagged(box) or not low <= box["bbox"][3] <= high

    truths = oracles.of_class(truth["annotations"], 1)
    outcomes = oracles.free_outcomes(truths, oracles.of_class(found, 1), flagged=flagged)
    positives = sum(not flagged(box) for box in truths)
    expected = (
        oracles.log_average_miss_rate(outcomes, positives, len(truth["images"]))
        if positives
        else math.nan
    )
    result = boxscore.evaluate(truth, found, "mr2", heights=heights, as_is=True)
    assert result.per_class["c1"]["MR2"] == pytest.approx(expected, rel=1e-12, nan_ok=True)


def street(seed):
    """People of all heights and visibilities, some on the edge of a range or of the image."""
    random = np.random.default_rng(seed)
    truths, found = [], []
    for _ in range(150):
        height = float(random.choice([15, 20, 40, 50, 55, 60, 75, 93.75, 120]))
        x, y = (
            random.choice([-8, 4, 5, 100, 110, 300, 590, 625]),
            random.choice([4, 5, 90, 400, 440]),
        )
        box, image = (
            [float(x), float(y), height * random.uniform(0.2, 0.7), height],
            int(random.integers(1, 31)),
        )
        more = {
            "vis_ratio": float(random.choice([0.1, 0.2, 0.5, 0.65, 1, 1])),
            "occlusion": int(random.integers(3)),
        }
        if random.random() < 0.8:
            truths.append((image, 1, box, more | {"ignore": int(random.random() < 0.1)}))
        for _ in range(random.integers(3)):
            moved = box + random.normal(0, 0.06, 4) * height * (random.random(4) < 0.6)
            found.append(
                (image, 1, np.maximum(moved, [-99, -99, 1, 1]).tolist(), round(random.random(), 2))
            )
    truth = document(truths, 30, size=(640, 480))
    for image in truth["images"]:
        image["im_name"] = f"set{6 if image['id'] <= 18 else 9:02d}/V000/I{image['id']:05d}"
        del image["file_name"]
    return truth, results(found)


def benchmark_oracle(
    truth, found, protocol, heights=(0, math.inf), visible=(0, math.inf), images=range(1, 31)
):
    truths = [box for box in copy.deepcopy(truth["annotations"]) if box["image_id"] in images]
    found = [box for box in copy.deepcopy(found) if box["image_id"] in images]
    for box in truths:
        x, y, w, h = box["bbox"]
        counts = heights[0] <= h <= heights[1] and visible[0] <= box["vis_ratio"] <= visible[1]
        if protocol in ("caltech", "kaist"):
            counts &= (
                min(x, y) >= 5 and x + w <= 635 and y + h <= (507 if protocol == "kaist" else 475)
            )
        counts &= not (protocol == "caltech" and h == heights[1])
        counts &= not (protocol == "kaist" and box["occlusion"] == 2)
        box["ignore"] |= not counts
    if protocol in ("caltech", "citypersons"):
        found = [box for box in found if heights[0] / 1.25 <= box["bbox"][3] < heights[1] * 1.25]
    for box in truths + found:
        x, y, w, h = box["bbox"]
        if protocol == "caltech" and not box.get("ignore"):
            box["bbox"] = [x + w / 2 - 0.205 * h, y, 0.41 * h, h]
        if protocol == "crowdhuman":
            left, top = min(max(x, 0), 639), min(max(y, 0), 479)
            box["bbox"] = [left, top, max(min(x + w, 640), 0) - left, max(min(y + h, 480), 0) - top]
    is_crowdhuman = protocol == "crowdhuman"
    outcomes = oracles.free_outcomes(truths, found, last=not is_crowdhuman, strict=is_crowdhuman)
    positives = sum(not box["ignore"] for box in truths)
    if not positives:
        return math.nan
    return oracles.log_average_miss_rate(outcomes, positives, len(images), is_crowdhuman)


PEDESTRIAN_SETUPS = {
    "MR2": {"heights": (50, math.inf), "visible": (0.65, math.inf)},
    "MR2_small": {"heights": (50, 75), "visible": (0.65, math.inf)},
    "MR2_heavy": {"heights": (50, math.inf), "visible": (0.2, 0.65)},
    "MR2_all": {"heights": (20, math.inf), "visible": (0.2, math.inf)},
}
SETUPS = {
    "caltech": PEDESTRIAN_SETUPS,
    "citypersons": PEDESTRIAN_SETUPS,
    "kaist": {
        "MR2": {"heights": (55, math.inf)},
        "MR2_day": {"heights": (55, math.inf), "images": range(1, 19)},
        "MR2_night": {"heights": (55, math.inf), "images": range(19, 31)},
    },
    "crowdhuman": {"MR2": {}},
}


@pytest.mark.parametrize("protocol", SETUPS)
@pytest.mark.parametrize("seed", range(8))
def test_each_benchmarks_set_ups(protocol, seed):
    truth, found = street(seed)
    metrics = boxscore.evaluate(truth, found, protocol, as_is=True).metrics
    for key, setup in SETUPS[protocol].items():
        expected = benchmark_oracle(truth, found, protocol, **setup)
        assert metrics[key] == pytest.approx(expected, rel=1e-12, nan_ok=True), key


def test_citypersons_caps_an_image_before_it_drops_short_detections():
    truth = document([(1, 1, (0, 0, 30, 80))])
    found = results([(1, 1, (100, 0, 5, 5), 0.9)] * 1000 + [(1, 1, (0, 0, 30, 80), 0.5)])
    assert boxscore.evaluate(truth, found, "citypersons").metrics["MR2"] == 1
    assert boxscore.evaluate(truth, found[1:], "citypersons").metrics["MR2"] < 1e-9


@pytest.mark.parametrize("order", list(permutations([1, 2, 3])))
def test_crowdhuman_takes_tied_scores_in_the_truth_files_order(order):
    box = (0, 0, 30, 80)
    truth = document([(1, 1, box)], images=3)
    truth["images"].sort(key=lambda image: order.index(image["id"]))
    detections = results([(image, 1, box, 0.5) for image in (1, 2, 3)])
    matches = boxscore.evaluate(truth, detections, "crowdhuman", as_is=True).matches
    ids = matches.selection.scene.truth.images.ids
    assert tuple(ids[row] for row in matches.detection_image) == order


def test_crowdhumans_padded_union_keeps_a_hair_above_half_from_matching():
    truth = document([(1, 1, (0, 0, 10, 10))])
    detections = results([(1, 1, (0, 0, 10, 5 + 1e-8), 0.9)])
    rates = [
        boxscore.evaluate(truth, detections, protocol, as_is=True).metrics["MR@1"]
        for protocol in ("mr2", "crowdhuman")
    ]
    assert rates == [0, 1]


def test_a_subset_of_kaists_list_keeps_each_images_time_of_day():
    people = [(image, 1, (50, 50, 40, 90)) for image in (1, 1456)]
    scene = document(people, images=1456), results([(*people[0], 0.9)])
    metrics = boxscore.evaluate(*scene, "kaist", only_images=[1, 1456]).metrics
    assert (metrics["MR2_day"], metrics["MR2_night"]) == pytest.approx((0, 1), abs=1e-9)
