"""The tables that the page looks its numbers up in."""

import contextvars
import re
import shutil

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import boxscore
from boxscore.core.runtime.workers import processes
from boxscore.core.shapes.masks import rle_of
from boxscore.core.shapes.outlines import traced
from boxscore.evaluator.ladder import STEPS
from boxscore.evaluator.metrics.curves import Curve
from boxscore.report import marks as marks_module
from boxscore.report.canvas import short_names
from boxscore.report.content import content_of, packed
from boxscore.report.lookups import printed
from boxscore.report.model import Model
from boxscore.report.outlines import outlines_of
from boxscore.report.stops import stops_for
from boxscore.report.wording import LADDER_STEPS, metric_meaning, which_truths_count
from tests.support.files import make, picture
from tests.support.scenes import crowded, document, realistic, results
from tests.support.shapes import with_masks, with_rotated_boxes


def curve_of(scores):
    falling = np.sort(scores)[::-1]
    return Curve.of(falling, np.arange(len(falling)) % 2 == 0, len(falling), 1)


class TestStops:
    @given(st.lists(st.floats(-1e6, 1e6) | st.floats(0, 1, width=32), min_size=1, max_size=30))
    def test_where_there_is_room_they_reach_every_point(self, scores):
        curve = curve_of(scores)
        stops = stops_for([curve], [0.5], 200)
        assert set(curve.at(stops).true + curve.at(stops).false) >= set(curve.true + curve.false)
        assert (np.diff(stops) < 0).all()

    @pytest.mark.parametrize(
        "stretch", [lambda u: u**8, lambda u: 1 - u / 1e4, lambda u: 40 * u - 30]
    )
    def test_a_few_follow_the_scores_wherever_they_lie(self, stretch):
        curve = curve_of(stretch(np.random.default_rng(0).random(20_000)))
        stops = stops_for([curve], [0.123456789], 200)
        kept = curve.at(stops).true + curve.at(stops).false
        assert len(stops) <= 200
        assert 0.123456789 in stops
        assert kept[-1] == 20_000
        assert np.diff(kept).max() < 20_000 / 20


def test_numbers_are_rounded_as_eval_prints_them():
    ratios = np.append(np.arange(2001) / 2000, np.arange(81) / 80)
    assert [f"{value:.3f}" for value in printed(ratios)] == [f"{value:.3f}" for value in ratios]
    assert printed(ratios) != ratios.round(3).tolist()


def confusions_by_hand(result, threshold):
    """By falling score, each false positive takes the missed truth of another class that fits best."""
    outcomes, matches = result.outcomes, result.matches
    labels, background = result.selection.scene.truth.boxes.label, len(result.per_class)
    predicted = dict.fromkeys(np.flatnonzero(outcomes.counted), background)
    for truth, detection, _ in zip(*matches.partners, strict=True):
        if matches.detection_score[detection] >= threshold:
            predicted[truth] = labels[truth]
    matrix, near = (
        np.zeros((background + 1,) * 2, int),
        list(zip(*outcomes.near_misses, strict=True)),
    )
    for detection in np.argsort(-matches.detection_score, kind="stable"):
        label = matches.detection_label[detection]
        if outcomes.status[detection] != 0 or matches.detection_score[detection] < threshold:
            continue
        free = [
            (overlap, truth)
            for truth, other, overlap in near
            if other == detection and overlap >= 0.5
            if labels[truth] != label and predicted[truth] == background
        ]
        if free:
            predicted[max(free, key=lambda choice: choice[0])[1]] = label
        else:
            matrix[background, label] += 1
    for truth, label in predicted.items():
        matrix[labels[truth], label] += 1
    return matrix


@pytest.mark.parametrize("seed", [2, 4, 8])
def test_the_confusions_at_every_stop(seed):
    result = boxscore.evaluate(*crowded(seed, images=2, classes=4, truths=30), as_is=True)
    content = content_of([Model("", result)], [], None)
    runs, between = content["models"][0]["confusion"], 0
    for stop, threshold in list(enumerate(content["stops"]))[::3]:
        matrix = np.zeros((6, 6), int)
        for truth, predicted, first, end, count in zip(*runs.values(), strict=True):
            matrix[truth, predicted] += count * (first <= stop < end)
        assert matrix.tolist() == confusions_by_hand(result, threshold).tolist()
        between += matrix[:-1, :-1].sum() - matrix.trace()
    assert between > 0


def test_a_class_alone_has_the_same_errors_and_calibration():
    truth, found = realistic(images=30, classes=2, noise=0.15)
    for record in truth["annotations"] + found:  # so that no error involves both classes
        record["category_id"] = record["image_id"] % 2 + 1
    [tables] = content_of([Model("", boxscore.evaluate(truth, found))], [], None)["models"]
    alone = boxscore.evaluate(truth, found, classes=["c2"])
    errors = alone.errors().errors.values()
    assert tables["rows"][1]["errors"] == {
        "count": [error.count for error in errors],
        "cost": [round(error.cost, 3) for error in errors],
    }
    assert tables["rows"][1]["calibration"]["error"] == round(alone.calibration().expected_error, 3)


def test_pictures_that_a_browser_would_show_wrongly_are_embedded_and_not_linked(here):
    truth = document([(1, 1, (0, 0, 9, 9))], images=4, size=(320, 200))
    truth["images"][3]["file_name"] = "img004.png"
    truth["images"][2]["file_name"] = "img003.tif"
    stored = {"img001.jpg": picture(), "img002.jpg": picture(orientation=6)}
    stored["img003.tif"] = picture(kind="TIFF")
    make({f"my pictures/{name}": content for name, content in stored.items()})
    Image.new("I;16", (320, 200), 900).save("my pictures/img004.png")
    found = results([(1, 1, (0, 0, 9, 9), 0.9)])
    [result] = boxscore.write_report(truth, found, "r.html", images="my pictures").values()
    content = content_of([Model("", result)], [], str(here / "out"))
    pictures = zip(content["pictures"], content["addresses"], strict=True)
    assert {one["name"]: address.partition(",")[0] for one, address in pictures} == {
        "img001.jpg": "../my%20pictures/img001.jpg",
        "img002.jpg": "data:image/jpeg;base64",
        "img003.tif": "data:image/jpeg;base64",
        "img004.png": "data:image/jpeg;base64",
    }


def test_pictures_in_an_archive_are_embedded_too(here):
    make({"set/truth.json": document([(1, 1, (0, 0, 9, 9))]), "set/img001.jpg": picture(200, 200)})
    archive = shutil.make_archive("set", "zip", "set")
    found = results([(1, 1, (0, 0, 9, 9), 0.9)])
    [result] = boxscore.write_report(archive, found, "r.html").values()
    [address] = content_of([Model("", result)], [], str(here))["addresses"]
    assert address.startswith("data:")


@pytest.mark.parametrize(
    ("source", "remedy"),
    [("set", "; link_images= refers to them"), ("set.zip", ", nor can it link them")],
)
def test_links_are_advised_only_for_pictures_that_they_would_add(source, remedy, here):
    files = {f"set/img{n:03d}.jpg": picture(200, 200) for n in range(2, 63)}
    make(files | {"set/img001.jpg": b"no picture"})
    make({"set/truth.json": document([(1, 1, (0, 0, 9, 9))], images=63)})
    shutil.make_archive("set", "zip", "set")
    [result] = boxscore.write_report(source, {"idle": []}, "r.html").values()
    assert content_of([Model("", result)], [], None)["otherPicturesNote"] == (
        f"No readable picture was found for 2 images. The page has no room to embed 2 more{remedy}."
    )


def test_examples_keep_their_shapes_when_there_is_no_room_for_all(here, monkeypatch):
    monkeypatch.setattr(marks_module, "_MOST_OUTLINES", 4)
    box = (40, 60, 100, 50)
    truth = document([(2, 1, box)], images=2)
    found = results([*[(1, 1, box, 0.6)] * 6, (2, 1, (0, 0, 30, 30), 0.9)])
    make({f"pictures/img00{n}.jpg": picture(200, 200) for n in (1, 2)})
    options = {"images": "pictures", "iou_type": "segm", "as_is": True}
    [result] = boxscore.write_report(*with_masks((truth, found)), "r.html", **options).values()
    [marks] = content_of([Model("", result, 0.5)], [], None)["marks"]
    assert marks["lacksOutlines"]
    assert marks["score"].index(0.9) in marks["outlines"]


def test_helper_processes_give_the_same_tables():
    result = boxscore.evaluate(*realistic(images=10, classes=2))
    context = contextvars.copy_context()
    context.run(processes.set, 3)
    shared = context.run(content_of, [Model("", result)], [], None)
    assert packed(shared) == packed(content_of([Model("", result)], [], None))


def test_the_truths_that_count_are_told_apart_by_protocol():
    truth = document([(1, 1, (0, 0, 9, 9)), (1, 1, (50, 0, 9, 9), {"difficult": 1})])
    coco, voc = (Model("", boxscore.evaluate(truth, [], name)) for name in ("coco", "voc07"))
    assert which_truths_count(coco) == (
        "For coco, every truth counts. The voc07 and mr2 protocols leave out 1 marked difficult."
    )
    assert which_truths_count(voc).startswith("For voc07, 1 of 2 truths count: those not marked")


def test_a_large_picture_gets_sharp_crops_and_lists_each_mistake_once(here):
    truth = document([(1, 1, (0, 0, 90, 90)), (1, 1, (900, 0, 90, 90))], size=(3000, 200))
    make({"pictures/img001.jpg": picture(3000, 200)})
    found = results([(1, 1, (0, 0, 90, 90), 0.9)])
    [result] = boxscore.write_report(truth, found, "r.html", images="pictures").values()
    content = content_of([Model("", result)], [], None)
    assert [one["window"] for one in content["pictures"]] == [
        [0, 0, 3000, 200],
        [877.5, 0, 135, 135],
    ]
    [marks] = content["marks"]
    misses = [n for n, score in enumerate(marks["score"]) if np.isnan(score)]
    assert [(marks["picture"][n], marks["isListed"][n]) for n in misses] == [(0, 0), (1, 1)]


def test_a_ragged_mask_keeps_its_corners():
    rows, columns = np.mgrid[:600, :600]
    quarter = np.hypot(rows, columns) < 590 + 5 * np.sin(rows)
    truth = boxscore.read(
        document([(1, 1, (0, 0, 595, 595), {"segmentation": rle_of(quarter)})], size=(600, 600))
    )
    [outline] = outlines_of(truth.boxes, truth, "segm")
    rings = [
        np.array(ring.split(), float).reshape(-1, 2)
        for ring in re.findall(r"M(.*?)Z", outline.lines)
    ]
    assert sum(shapely.Polygon(ring).area for ring in rings if len(ring) > 2) == pytest.approx(
        quarter.sum(), rel=0.02
    )
    assert sum(map(len, rings)) < sum(map(len, traced(rle_of(quarter))))


def test_a_table_of_attributes_stays_out_of_the_page(here):
    table = {f"img{n:03d}.jpg": {"site": "north", "owner": "A. Secret"} for n in range(1, 6)}
    boxscore.write_report(*realistic(images=5), "r.html", by="site", image_attributes=table)
    assert "Secret" not in (here / "r.html").read_text("utf-8")


def test_long_names_stay_apart_in_a_legend():
    names = [f"a name that is far too {word} long for any legend" for word in ("very", "much")]
    assert short_names([*names, "x" * 40]) == [*names, "x" * 12 + "…" + "x" * 11]


def test_the_ladder_is_on_the_shapes_that_were_scored():
    scene = with_rotated_boxes(realistic(images=10, noise=0.1))
    result = boxscore.evaluate(*scene)
    assert Model("", result).ladder[-1].mAP == pytest.approx(result.metrics["AP"], abs=1e-12)
    assert "its own way" in Model("", boxscore.evaluate(*scene, "ultralytics")).why_no_ladder


def test_each_step_of_the_ladder_is_explained():
    assert list(LADDER_STEPS) == list(STEPS)


@pytest.mark.parametrize(
    ("protocol", "key", "words"),
    [
        ("coco", "AP75", "at IoU 0.75"),
        ("coco", "AR10", "best 10 per image"),
        ("lvis", "AR300", "best 300 per image"),
        ("lvis", "APr", "rare classes"),
        ("citypersons", "MR2_heavy", "at least 50 px tall, 20 to 65% visible"),
    ],
)
def test_each_number_says_what_it_is(protocol, key, words):
    assert metric_meaning(key, boxscore.PROTOCOLS[protocol]) == words
