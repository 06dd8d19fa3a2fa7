"""`CocoEvaluator` gives the arrays that pycocotools gives for the same predictions."""

import copy
import pickle

import numpy as np
import pytest

from boxscore import InputError
from boxscore.coco import CocoEvaluator
from tests.support.model_outputs import IOU_TYPES, expected_of, outputs_of, shaped_scene
from tests.support.scenes import index_of

TRUTH, FOUND = shaped_scene()
OUTPUTS = outputs_of(TRUTH, FOUND)


def finished(evaluator, *batches):
    for batch in batches:
        evaluator.update(batch)
    evaluator.synchronize_between_processes()
    evaluator.accumulate()
    evaluator.summarize()
    return evaluator.coco_eval


def assert_as_pycocotools(evaluations, outputs, truth=TRUTH, **params):
    for iou_type, ours in evaluations.items():
        stock = expected_of(truth, outputs, iou_type, **params)
        assert 0 < stock.stats[0] < 1
        for key in ("precision", "recall", "scores"):
            np.testing.assert_array_equal(ours.eval[key], stock.eval[key])
        np.testing.assert_array_equal(ours.stats, stock.stats)


@pytest.mark.filterwarnings("error::UserWarning")
def test_batches_with_repeats_gaps_and_empty_images(capsys):
    outputs = {n: OUTPUTS[n] for n in (7, 2, 5, 1, 4)}
    outputs |= {3: {}, 6: {key: value[:0] for key, value in OUTPUTS[6].items()}}
    batches = [{np.int64(n): output} for n, output in outputs.items()] + [{2: OUTPUTS[8]}]
    evaluations = finished(CocoEvaluator(index_of(TRUTH), IOU_TYPES), *batches)
    printed = capsys.readouterr().out
    assert_as_pycocotools(evaluations, outputs)
    assert "IoU metric: segm\n" + expected_of(TRUTH, outputs, "segm").printed in printed
    assert "Running per image" not in printed


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_tensors_are_rounded_as_torch_rounds_them(dtype):
    torch = pytest.importorskip("torch")
    outputs = {
        n: {
            key: torch.tensor(value, dtype=None if key == "labels" else getattr(torch, dtype))
            for key, value in output.items()
        }
        for n, output in OUTPUTS.items()
    }
    assert_as_pycocotools(finished(CocoEvaluator(index_of(TRUTH), IOU_TYPES), outputs), outputs)


def test_params_count_and_cleanup_starts_anew():
    evaluator, params = CocoEvaluator(index_of(TRUTH), ("bbox",)), {"useCats": 0, "catIds": [2]}
    vars(evaluator.coco_eval["bbox"].params).update(params)
    assert_as_pycocotools(finished(evaluator, OUTPUTS), OUTPUTS, **params)
    evaluator.cleanup()
    later = {1: OUTPUTS[2], 2: OUTPUTS[2]}
    assert_as_pycocotools(finished(evaluator, later), later)


def test_it_keeps_no_bitmap_and_none_of_the_callers_buffers():
    evaluator, outputs = CocoEvaluator(index_of(TRUTH), IOU_TYPES), copy.deepcopy(OUTPUTS)
    before = len(pickle.dumps(evaluator))
    evaluator.update(outputs)
    pixels = sum(output["masks"].size for output in outputs.values())
    assert len(pickle.dumps(evaluator)) - before < pixels / 20
    for output in outputs.values():
        for value in output.values():
            value[:] = 0
    assert_as_pycocotools(finished(evaluator), OUTPUTS)


@pytest.mark.filterwarnings("ignore:.*nnotation ids")
def test_falling_back_on_pycocotools_leaves_the_truth_as_it_was():
    truth = copy.deepcopy(TRUTH)
    truth["annotations"][0]["id"] = 0
    index = index_of(truth)
    assert_as_pycocotools(finished(CocoEvaluator(index, IOU_TYPES), OUTPUTS), OUTPUTS, truth)
    assert index.dataset == truth


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_model_that_finds_nothing_scores_zero():
    evaluations = finished(CocoEvaluator(index_of(TRUTH), IOU_TYPES), {n: {} for n in OUTPUTS})
    assert [evaluation.stats[0] for evaluation in evaluations.values()] == [0, 0, 0]


def test_mistakes_are_named():
    with pytest.raises(InputError, match="iou_types is a list"):
        CocoEvaluator(index_of(TRUTH), "bbox")
    evaluator = CocoEvaluator(index_of(TRUTH), IOU_TYPES)
    with pytest.raises(InputError, match="no image with the id 99"):
        evaluator.update({99: OUTPUTS[1]})
    with pytest.raises(InputError, match=r"image 1 .* 'masks': 1"):
        evaluator.update({1: OUTPUTS[1] | {"masks": OUTPUTS[1]["masks"][:1]}})
    with pytest.raises(InputError, match=r"size \[85, 200\]"):
        evaluator.update({1: OUTPUTS[1] | {"masks": OUTPUTS[1]["masks"][:, :, ::2]}})
    with pytest.raises(InputError, match="No update"):
        evaluator.synchronize_between_processes()
    evaluator.update(OUTPUTS)
    with pytest.raises(InputError, match="Call synchronize"):
        evaluator.accumulate()
