"""`boxscore.coco` against stock pycocotools, running the same scripts."""

import copy
import os
import pickle
import re

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pycocotools import coco, cocoeval

from boxscore.coco import COCO, COCOeval
from boxscore.core.shapes.masks import rle_of
from boxscore.dropin import evaluation as dropin
from boxscore.dropin.fallback import SHOWN
from tests.support.files import make
from tests.support.scenes import crowded, crowded_scenes, index_of, official, realistic
from tests.support.shapes import with_keypoints, with_masks

STOCK, OURS = (coco.COCO, cocoeval.COCOeval), (COCO, COCOeval)


@pytest.fixture(autouse=True)
def _forget_warnings():
    SHOWN.clear()


def assert_same(ours, stock):
    for key in ("precision", "recall", "scores", "counts"):
        np.testing.assert_array_equal(ours.eval[key], stock.eval[key])
    np.testing.assert_array_equal(ours.stats, stock.stats)
    np.testing.assert_equal(vars(ours.params), vars(stock.params))
    assert ours.printed == stock.printed


PARAMS = {
    "imgIds": st.lists(st.integers(1, 7), min_size=1),
    "catIds": st.permutations([1, 2, 3, 9]),
    "maxDets": st.sampled_from([[100, 1, 10], [1, 10, 300], [5], [2, 2, 7]]),
    "iouThrs": st.sampled_from([[0.5], [0.75, 0.3, 1.0], [0.0, 0.5]]).map(np.array),
    "recThrs": st.sampled_from([np.linspace(0, 1, 11), np.array([0, 0.3, 2])]),
    "areaRng": st.just([[0, 1e10], [0, 900], [900, 900], [5000, 1e9]]),
    "useCats": st.just(0),
}


@given(
    crowded_scenes, st.fixed_dictionaries({}, optional=PARAMS), st.sampled_from([COCO, coco.COCO])
)
def test_any_params_run_natively_with_the_same_outcome(scene, params, index_class):
    ours = official(*scene, classes=(index_class, COCOeval), **params)
    assert ours._native is not None
    assert_same(ours, official(*scene, **params))


@pytest.mark.filterwarnings("ignore:With useCats=0")
@pytest.mark.parametrize("iou_type", ["segm", "keypoints"])
@given(
    seed=st.integers(0, 10**6),
    has_boxes=st.booleans(),
    params=st.fixed_dictionaries({}, optional=PARAMS),
    sigmas=st.none() | st.lists(st.floats(0.02, 0.3), min_size=1, max_size=5),
)
@example(seed=297, has_boxes=False, params={}, sigmas=None)  # a num_keypoints that is not true
def test_masks_and_keypoints_run_natively_with_any_params(
    iou_type, seed, has_boxes, params, sigmas
):
    scene = crowded(seed, detections=25)
    if iou_type == "segm":
        scene = with_masks(scene, seed, has_boxes)
    else:
        scene = with_keypoints(scene, seed, len(sigmas) if sigmas else 17, has_boxes)
        params = params | ({"kpt_oks_sigmas": np.array(sigmas)} if sigmas else {})
    ours = official(*scene, iou_type, OURS, **params)
    assert ours._native is not None
    assert_same(ours, official(*scene, iou_type, **params))


def shaped_results(kind):
    """In each of the ways in which `loadRes` gives results their areas, boxes and masks."""
    scene = with_keypoints(with_masks(realistic(images=6, classes=2, size=(200, 170))))
    keys = {"image_id", "category_id", "score", *kind.split()}
    found = [{key: record[key] for key in record if key in keys} for record in scene[1]]
    if "later-bbox" in keys:
        found[1:] = [record | {"bbox": [0, 0, 99, 99]} for record in found[1:]]
    if "first-segmentation" in keys:
        found[0]["segmentation"] = scene[1][0]["segmentation"]
    return scene[0], found


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("source", ["path", "list"])
@pytest.mark.parametrize(
    ("kind", "iou_types", "stays_columns"),
    [
        ("segmentation", "segm bbox", True),
        ("keypoints", "keypoints bbox", True),
        ("segmentation keypoints", "segm keypoints", True),
        ("bbox segmentation keypoints", "bbox segm keypoints", True),
        ("segmentation later-bbox", "segm bbox", False),
        ("keypoints later-bbox", "keypoints", False),
        ("bbox", "segm", False),
        ("bbox first-segmentation", "segm", False),
    ],
)
def test_results_with_shapes_load_as_in_pycocotools(kind, iou_types, stays_columns, source, here):
    truth, found = shaped_results(kind)
    make({"found.json": found})
    index = index_of(truth, COCO)
    results = index.loadRes("found.json" if source == "path" else copy.deepcopy(found))
    os.remove("found.json")
    for iou_type in iou_types.split():
        ours = COCOeval(index, results, iou_type)
        ours.evaluate()
        ours.accumulate()
        expected = official(truth, found, iou_type).eval["precision"]
        assert expected.max() > 0
        np.testing.assert_array_equal(ours.eval["precision"], expected)
    assert (results.columns is not None) == (stays_columns and source == "path")
    np.testing.assert_equal(results.anns, index_of(truth).loadRes(found).anns)


def test_masks_of_the_wrong_size_get_pycocotools_answer():
    truth, found = shaped_results("segmentation")
    found[-1]["segmentation"] = rle_of(np.ones((3, 3)))
    with pytest.warns(UserWarning, match=r"size \[3, 3\]"):
        ours = official(truth, found, "segm", OURS)
    assert_same(ours, official(truth, found, "segm"))


@pytest.mark.parametrize("source", ["path", "list", "array", "float32"])
def test_a_whole_script_prints_the_same(source, here, capsys):
    truth, found = realistic()
    found[0]["category_id"] = 77  # the command would refuse it; pycocotools does not
    array = np.array([[r["image_id"], *r["bbox"], r["score"], r["category_id"]] for r in found])
    outputs = []
    for index_class, evaluation_class in (STOCK, OURS):
        make({"truth.json": truth, "found.json": found})
        index = index_class("truth.json")
        given = {
            "path": "found.json",
            "list": copy.deepcopy(found),
            "array": array,
            "float32": array.astype("f"),
        }
        results = index.loadRes(given[source])
        os.remove("found.json")
        evaluation = evaluation_class(index, results, "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
        printed = re.sub(r"t=[\d.]+|Converting.*\n.*\n.*\n", "", capsys.readouterr().out)
        records = pickle.loads(pickle.dumps(results)).loadAnns(results.getAnnIds(imgIds=[3]))
        outputs.append(
            (printed, evaluation.stats.tolist(), records, results.getCatIds(), len(results.anns))
        )
    assert outputs[0] == outputs[1]


def test_edits_to_loaded_results_count(here):
    truth, found = realistic()
    make({"found.json": found})
    stats = []
    for index_class, evaluation_class in (STOCK, OURS):
        index = index_of(truth, index_class)
        results = index.loadRes("found.json")
        for record in results.dataset["annotations"][::2]:
            record["score"] = 0
        evaluation = evaluation_class(index, results, "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        stats.append(evaluation.eval["precision"])
    np.testing.assert_array_equal(*stats)


def test_per_image_records_are_pycocotools_own():
    ours, stock = official(*crowded(2), classes=OURS), official(*crowded(2))
    with pytest.warns(UserWarning, match="at its speed, as its evalImgs is used"):
        np.testing.assert_equal(ours.evalImgs, stock.evalImgs)
    np.testing.assert_equal(ours.ious, stock.ious)


def test_code_that_replaces_eval_imgs_runs_one_engine_and_is_told_once(monkeypatch, recwarn):
    monkeypatch.delattr(dropin, "match")
    truth, found = realistic(images=6)
    index = index_of(truth, COCO)
    evaluation, parts = COCOeval(index, iouType="bbox"), []
    for images in ([1, 2, 3], [4, 5, 6]):
        evaluation.cocoDt = COCO.loadRes(index, [dict(r) for r in found if r["image_id"] in images])
        evaluation.params.imgIds = images
        evaluation.evaluate()
        parts.append(np.asarray(evaluation.evalImgs).reshape(-1, 4, 3))
    evaluation.evalImgs = list(np.concatenate(parts, 2).flatten())
    evaluation.params.imgIds = [1, 2, 3, 4, 5, 6]
    evaluation._paramsEval = copy.deepcopy(evaluation.params)
    evaluation.accumulate()
    np.testing.assert_array_equal(
        evaluation.eval["precision"], official(truth, found).eval["precision"]
    )
    assert ["boxscore.coco.CocoEvaluator" in str(each.message) for each in recwarn] == [True]


def test_subclasses_and_odd_recalls_get_pycocotools_behaviour_with_a_warning(recwarn):
    def halved(base):
        class Halved(base):
            def computeIoU(self, image, category):
                return np.multiply(super().computeIoU(image, category), 0.8)

        return Halved

    truth, found = realistic(images=8)
    assert_same(
        *(official(truth, found, classes=(index, halved(base))) for index, base in (OURS, STOCK))
    )
    assert_same(
        *(official(truth, found, classes=c, recThrs=np.array([0.5, 0.1])) for c in (OURS, STOCK))
    )
    reasons = [str(each.message).partition(", as ")[2] for each in recwarn]
    assert reasons == ["Halved replaces computeIoU.", "params.recThrs is unusual."]


def test_annotation_id_zero_is_reproduced_with_a_warning():
    truth, found = realistic(images=4)
    for number, annotation in enumerate(truth["annotations"]):
        annotation["id"] = number
    with pytest.warns(UserWarning, match="(?i)annotation ids") as caught:
        ours = official(truth, found, classes=OURS)
    assert "include 0" in str(caught[0].message)
    assert_same(ours, official(truth, found))


def test_empty_results_score_zero():
    assert official(realistic()[0], [], classes=OURS).stats[0] == 0
