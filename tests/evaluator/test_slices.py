"""A slice of images is `only_images`, and a slice of objects is a size band."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import boxscore
from boxscore.evaluator import evaluation
from tests.support.scenes import crowded, document, realistic, results
from tests.support.shapes import with_keypoints, with_masks, with_rotated_boxes

SHAPES = {
    "segm": with_masks,
    "boundary": with_masks,
    "keypoints": with_keypoints,
    "rotated": with_rotated_boxes,
}


def scene_for(protocol, seed, folder):
    """Images of three cameras, in a file that lists them out of order, with what each rule reads."""
    truth, found = crowded(seed, images=7, classes=2, truths=40, detections=150)
    random, options = np.random.default_rng(seed), {"protocol": protocol, "as_is": True}
    random.shuffle(truth["images"])
    for image in truth["images"]:
        image["camera"] = int(random.integers(3))
        image["file_name"] = f"set{random.choice([6, 9]):02}/{image['id']}.jpg"
        if protocol.startswith("lvis"):
            for key in ("neg_category_ids", "not_exhaustive_category_ids"):
                image[key] = [label for label in (1, 2) if random.random() < 0.4]
    if protocol == "open-images":
        rows = [f"{image['file_name']},c{image['id'] % 2 + 1},0" for image in truth["images"]]
        options["image_labels"] = folder / "labels.csv"
        options["image_labels"].write_text("\n".join(["ImageID,LabelName,Confidence", *rows]))
    return (
        *(with_rotated_boxes((truth, found)) if protocol == "dota" else (truth, found)),
        options,
    )


def assert_slices_are_subsets(truth, found, **options):
    result = boxscore.evaluate(truth, found, by="camera", **options)
    assert sum(part.images for part in result.slices.values()) == len(truth["images"])
    for name, part in result.slices.items():
        ids = [image["id"] for image in truth["images"] if image["camera"] == int(name)]
        alone = boxscore.evaluate(truth, found, only_images=ids, **options)
        np.testing.assert_equal((part.metrics, part.per_class), (alone.metrics, alone.per_class))
        np.testing.assert_equal(part.per_detection(), alone.per_detection())


@pytest.mark.parametrize("protocol", boxscore.PROTOCOLS)
@pytest.mark.parametrize(("seed", "rules"), [(1, {}), (2, {"max_dets": 6})])
def test_a_slice_equals_only_images(protocol, seed, rules, tmp_path):
    truth, found, options = scene_for(protocol, seed, tmp_path)
    assert_slices_are_subsets(truth, found, **options, **rules)


@settings(max_examples=settings().max_examples // 4)
@given(
    protocol=st.sampled_from(list(boxscore.PROTOCOLS)),
    seed=st.integers(0, 10**6),
    max_dets=st.none() | st.integers(1, 40),
    classes=st.sampled_from([None, ["c1"]]),
)
def test_under_any_cap_and_classes(protocol, seed, max_dets, classes, tmp_path):
    truth, found, options = scene_for(protocol, seed, tmp_path)
    assert_slices_are_subsets(truth, found, max_dets=max_dets, classes=classes, **options)


@pytest.mark.parametrize("iou_type", SHAPES)
def test_for_every_shape(iou_type, tmp_path):
    truth, found, options = scene_for("coco", 4, tmp_path)
    assert_slices_are_subsets(*SHAPES[iou_type]((truth, found)), iou_type=iou_type, **options)


def test_without_classes(tmp_path):
    truth, found, options = scene_for("coco", 5, tmp_path)
    assert_slices_are_subsets(truth, found, class_agnostic=True, **options)


def test_where_the_cap_grows_with_the_fullest_image(tmp_path):
    truth, found, options = scene_for("ultralytics", 2, tmp_path)
    options["protocol"] = boxscore.PROTOCOLS["ultralytics"].with_selector(max_dets_per_image=1)
    assert_slices_are_subsets(truth, found, **options)


def test_slices_of_images_share_one_matching(monkeypatch):
    matchings, match = [], evaluation.match
    monkeypatch.setattr(evaluation, "match", lambda s: matchings.append(s) or match(s))
    result = boxscore.evaluate(*realistic(), by=r"(\d)\.jpg")
    assert (len(result.slices), len(matchings)) == (10, 1)


@pytest.mark.parametrize("iou_type", ["bbox", *SHAPES])
def test_slices_by_area_equal_the_size_bands(iou_type):
    scene = realistic(images=12, size=(240, 240))
    scene = SHAPES[iou_type](scene) if iou_type in SHAPES else scene
    edges = [50.01, 90.01]  # no area lies on one, where it would be in both bands
    result = boxscore.evaluate(
        *scene, iou_type=iou_type, size_bands=edges, by="area", bins=[side**2 for side in edges]
    )
    for size, part in zip("sml", result.slices.values(), strict=True):
        if (iou_type, size) != ("keypoints", "s"):
            assert part.metrics["AP"] == result.metrics[f"AP{size}"]


@pytest.mark.parametrize("protocol", ["coco", "voc12", "ultralytics", "mr2"])
def test_other_truths_are_ignored_and_false_alarms_count_in_every_slice(protocol):
    places = [(40 * n, 0, 30, 60) for n in range(4)]
    flags = [{"attributes": {"occluded": n > 0}} for n in range(3)]
    truth = document([(1, 1, box, flag) for box, flag in zip(places, flags, strict=False)])
    found = results([(1, 1, places[n], 0.9) for n in (0, 1, 3)])
    slices = boxscore.evaluate(truth, found, protocol, by="occluded").slices
    counts = {name: part.per_image()[0][1:] for name, part in slices.items()}
    assert counts == {"false": (1, 1, 0), "true": (1, 1, 1)}
    assert [part.truths for part in slices.values()] == [1, 2]
