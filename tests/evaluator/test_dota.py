import numpy as np
import pytest
from shapely import Polygon

import boxscore
from tests.support import oracles


def square(x, height=10):
    return f"{x} 0 {x + 10} 0 {x + 10} {height} {x} {height}"


@pytest.fixture
def mean_ap(tmp_path):
    def score(truths, detections, **options):
        for name, rows in {"labelTxt/a.txt": truths, "out/Task1_ship.txt": detections}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text("\n".join(rows))
        folders = tmp_path / "labelTxt", tmp_path / "out"
        return boxscore.evaluate(*folders, "dota", as_is=True, **options).metrics["mAP"]

    return score


@pytest.mark.parametrize(("height", "expected"), [(5, 0), (5.1, 1)])
def test_overlap_must_be_above_a_half_with_no_extra_pixel(mean_ap, height, expected):
    assert mean_ap([f"{square(0)} ship 0"], [f"a 0.9 {square(0, height)}"]) == expected


def test_boxes_that_cross_do_not_match(mean_ap):
    assert mean_ap(["0 2 2 0 20 18 18 20 ship 0"], ["a 0.9 18 0 20 2 2 20 0 18"]) == 0


def test_a_difficult_truth_absorbs_any_number_of_detections(mean_ap):
    detections = [f"a 0.9 {square(50)}", f"a 0.8 {square(50)}", f"a 0.7 {square(0)}"]
    assert mean_ap([f"{square(0)} ship 0", f"{square(50)} ship 2"], detections) == 1


def test_a_recall_of_exactly_six_tenths_misses_its_level(mean_ap):
    truths = [f"{square(20 * n)} ship 0" for n in range(5)]
    detections = [f"a 0.{9 - n} {square(20 * n)}" for n in range(3)]
    assert mean_ap(truths, detections) == pytest.approx(6 / 11)
    assert mean_ap(truths, detections, interpolation="11-point") == pytest.approx(7 / 11)


def devkit_ap(truths, detections):
    """Of one class. A truth is image, polygon and flag; a detection image, polygon and score."""
    taken, outcomes = set(), []
    for image, polygon, _ in sorted(detections, key=lambda detection: -detection[2]):
        best, most = None, 0
        for place, (truth_image, other, _) in enumerate(truths):
            shared = polygon.intersection(other).area if truth_image == image else 0
            if (iou := shared / (polygon.area + other.area - shared)) > most:
                best, most = place, iou
        if not most > 0.5:
            outcomes.append(False)
        elif not truths[best][2]:
            outcomes.append(best not in taken)
            taken.add(best)
    points = oracles.curve(outcomes, sum(not flag for *_, flag in truths))
    levels = [step * 0.1 for step in range(11)]
    return sum(max((p for r, p in points if r >= level), default=0) for level in levels) / 11


@pytest.mark.parametrize("seed", range(8))
def test_equals_the_loop_by_loop_rules(seed, tmp_path):
    random = np.random.default_rng(seed)

    def some(values):
        """Rough quadrilaterals of either winding, so close together that they compete."""
        for value in values:
            corners = np.array([-20 - 9j, 20 - 9j, 20 + 9j, -20 + 9j])[:: random.choice([1, -1])]
            corners = corners * np.exp(1j * random.normal(0.6, 0.2)) + random.uniform(50, 62)
            points = np.column_stack([corners.real, corners.imag + 50]) + random.normal(
                0, 2, (4, 2)
            )
            yield random.choice(["a", "b"]), Polygon(points.round(1)), value

    def text(polygon):
        return " ".join(map(str, np.ravel(polygon.exterior.coords[:4])))

    truths = {name: list(some([0] * 10 + [1, 2, 1])) for name in ("plane", "ship")}
    detections = {name: list(some(random.random(25))) for name in truths}
    for folder in ("labelTxt", "out"):
        (tmp_path / folder).mkdir()
    for image in "ab":
        rows = [
            f"{text(p)} {name} {flag}"
            for name in truths
            for i, p, flag in truths[name]
            if i == image
        ]
        (tmp_path / f"labelTxt/{image}.txt").write_text("\n".join(rows))
    for name, found in detections.items():
        rows = [f"{image} {score} {text(polygon)}" for image, polygon, score in found]
        (tmp_path / f"out/Task1_{name}.txt").write_text("\n".join(rows))
    result = boxscore.evaluate(tmp_path / "labelTxt", tmp_path / "out", "dota", as_is=True)
    expected = {name: devkit_ap(truths[name], detections[name]) for name in truths}
    assert {name: row["AP"] for name, row in result.per_class.items()} == pytest.approx(
        expected, abs=1e-12
    )
    assert result.metrics["mAP"] == pytest.approx(np.mean(list(expected.values())), abs=1e-12)
