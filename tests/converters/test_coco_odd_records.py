"""One record that is unlike the first is never overlooked, in a file or in a list of dicts."""

import pytest

import boxscore
from boxscore.core.shapes.masks import bitmap_of
from tests.support.files import make
from tests.support.scenes import realistic
from tests.support.shapes import with_keypoints, with_masks, with_rotated_boxes


@pytest.fixture(params=["files", "dicts"])
def evaluate(request, here):
    def run(truth, found, **options):
        make({"truth.json": truth, "found.json": found})
        sources = ("truth.json", "found.json") if request.param == "files" else (truth, found)
        return boxscore.evaluate(*sources, **options)

    return run


@pytest.mark.parametrize(
    ("key", "fault"),
    [
        ({"angle": 30}, "'angle'"),
        ({"attributes": {"rotation": 30}}, None),
        ({"bbox_mode": 0}, "bbox_mode"),
    ],
)
def test_a_later_result_that_turns_or_redefines_its_box(evaluate, key, fault):
    truth, found = realistic(images=4)
    found[5] |= key
    if fault is None:
        assert evaluate(truth, found).scene.detected.rotated.present.sum() == 1
    else:
        with pytest.raises(boxscore.InputError, match=fault):
            evaluate(truth, found)


@pytest.mark.parametrize(
    ("add_shapes", "key", "value"),
    [
        (with_rotated_boxes, "obb", [1, 2, 3, 4]),
        (with_rotated_boxes, "obb", [1, 2, 3, 4, 1e300]),
        (with_keypoints, "keypoints", [[1, 2, 2]] * 17),
    ],
)
def test_one_unfit_shape_is_named_and_hides_no_other(evaluate, add_shapes, key, value):
    truth, found = add_shapes(realistic(images=4))
    found[5][key] = value
    with pytest.raises(boxscore.InputError, match=f"record 6: {key} is"):
        evaluate(truth, found, iou_type="keypoints" if key == "keypoints" else None)


def test_an_empty_rotated_box_is_none(evaluate):
    truth, found = with_rotated_boxes(realistic(images=4))
    found[5]["obb"] = []
    assert evaluate(truth, found).iou_type == "rotated"


def test_truth_in_which_some_have_scores(evaluate):
    truth, found = realistic(images=4)
    expected = evaluate(truth, found).metrics["AP"]
    truth["annotations"][2]["score"] = 0.7
    assert evaluate(truth, found).metrics["AP"] == expected


def test_a_polygon_of_pairs_is_named(evaluate):
    truth, found = with_masks(realistic(images=4))
    for record in truth["annotations"][3:]:
        record["segmentation"] = [[[1, 1], [20, 1], [20, 20]]]
    with pytest.raises(boxscore.InputError, match=r"with id \d+, cannot be read"):
        evaluate(truth, found, iou_type="segm")


def test_masks_that_are_not_read_are_still_pointed_out(evaluate):
    notes = evaluate(*with_masks(realistic(images=4))).notes
    assert any("segm" in note for note in notes)


def test_boxes_scored_as_masks_get_one_line(evaluate):
    truth, found = with_masks(realistic(images=4))[0], realistic(images=4)[1]
    with pytest.raises(boxscore.InputError, match=r"^[^\n]*So it is with all[^\n]*bbox[^\n]*$"):
        evaluate(truth, found, iou_type="segm")


def test_a_huge_mask_is_scored_but_not_unpacked(evaluate):
    truth, found = realistic(images=1)
    mask = {"size": [40_000, 40_000], "counts": [0, 40_000**2]}
    truth["images"][0].update(width=40_000, height=40_000)
    truth["annotations"] = [truth["annotations"][0] | {"segmentation": mask, "iscrowd": 0}]
    found = [truth["annotations"][0] | {"score": 1}]
    assert evaluate(truth, found, iou_type="segm").metrics["AP"] == pytest.approx(1)
    with pytest.raises(boxscore.InputError, match="can be unpacked"):
        evaluate(truth, found, iou_type="boundary")


def test_runs_that_end_short_are_not_unpacked():
    with pytest.raises(boxscore.InputError, match="do not fit"):
        bitmap_of({"size": [3, 4], "counts": "23"})
