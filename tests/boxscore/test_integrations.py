"""With the real torch, TorchMetrics and Dask. Each test skips where its library is missing."""

import importlib.util
import os
import pickle
import subprocess
import sys
import types

import numpy as np
import pytest

import boxscore
from tests.support.batches import batches_of
from tests.support.files import load, make
from tests.support.model_outputs import IOU_TYPES, expected_of, outputs_of, shaped_scene
from tests.support.scenes import index_of, realistic

TRUTH, FOUND = realistic(images=21)
EXPECTED = boxscore.evaluate(TRUTH, FOUND).metrics
SHAPED_TRUTH, SHAPED_FOUND = shaped_scene()


def mask_batches():
    """Predictions and targets with boxes and bitmaps."""
    index, sides = index_of(SHAPED_TRUTH), batches_of(SHAPED_TRUTH, SHAPED_FOUND, "xywh")
    for side, records in zip(sides, (SHAPED_FOUND, SHAPED_TRUTH["annotations"]), strict=True):
        for image in side:
            own = [index.annToMask(r) for r in records if r["image_id"] == image["image_id"]]
            image["masks"] = np.array(own, bool).reshape(-1, 170, 200)
    return sides


def assert_scores_masks(metrics):
    without_boxes = [{k: v for k, v in record.items() if k != "bbox"} for record in SHAPED_FOUND]
    expected = boxscore.evaluate(SHAPED_TRUTH, without_boxes, iou_type="segm").metrics
    assert 0 < expected["AP"] < 1
    np.testing.assert_equal(metrics, expected)


def tensors(records, torch):
    return [{key: torch.tensor(value) for key, value in record.items()} for record in records]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_tensors_of_any_precision_that_need_gradients(dtype):
    torch = pytest.importorskip("torch")
    predictions, targets = (tensors(side, torch) for side in batches_of(TRUTH, FOUND, "xyxy"))
    for prediction in predictions:
        for key in ("boxes", "scores"):
            prediction[key] = prediction[key].to(getattr(torch, dtype)).requires_grad_()
    as_lists = [{key: value.tolist() for key, value in record.items()} for record in predictions]
    ours, plain = boxscore.Evaluator(), boxscore.Evaluator()
    ours.update(predictions, targets)
    plain.update(as_lists, targets)
    assert ours.compute().metrics == plain.compute().metrics
    assert ours.compute().metrics["AP50"] == pytest.approx(EXPECTED["AP50"], abs=0.05)


RANK = """
import json, pathlib, pickle, sys
import torch.distributed as dist
from torch.utils.data import DistributedSampler
import boxscore
from boxscore.coco import CocoEvaluator

rank = int(sys.argv[1])
dist.init_process_group("gloo", pathlib.Path("meeting").absolute().as_uri(), rank=rank, world_size=2)
batches, index, outputs = pickle.loads(pathlib.Path("given").read_bytes())

def shares(items):
    return DistributedSampler(items), range(len(items) * rank)  # padded; one rank idle

answers = {"bbox": [], "segm": [], "stats": []}
for iou_type, (predictions, targets) in batches.items():
    for rows in shares(targets):
        evaluator = boxscore.Evaluator(box_format="xywh", iou_type=iou_type)
        for row in rows:
            evaluator.update([predictions[row]], [targets[row]])
        answers[iou_type].append(evaluator.gather().compute().metrics)
for rows in shares(outputs):
    evaluator = CocoEvaluator(index, ["bbox", "segm", "keypoints"])
    for row in rows:
        evaluator.update({row + 1: outputs[row + 1]})
    evaluator.synchronize_between_processes()
    evaluator.accumulate()
    evaluator.summarize()
    answers["stats"].append([each.stats.tolist() for each in evaluator.coco_eval.values()])
pathlib.Path(f"{rank}.json").write_text(json.dumps(answers))
dist.destroy_process_group()
"""


def test_two_gloo_processes(here):
    pytest.importorskip("torch")
    batches = {"bbox": batches_of(TRUTH, FOUND, "xywh"), "segm": mask_batches()}
    outputs = outputs_of(SHAPED_TRUTH, SHAPED_FOUND)
    make({"rank.py": RANK, "given": pickle.dumps((batches, index_of(SHAPED_TRUTH), outputs))})
    environment = os.environ | ({"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {})
    ranks = [subprocess.Popen([sys.executable, "rank.py", str(n)], env=environment) for n in (0, 1)]
    try:
        assert [rank.wait(120) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    stats = [expected_of(SHAPED_TRUTH, outputs, name).stats.tolist() for name in IOU_TYPES]
    for answers in (load("0.json"), load("1.json")):
        assert answers["bbox"] == [EXPECTED, EXPECTED]
        assert answers["stats"] == [stats, stats]
        np.testing.assert_equal(*answers["segm"])
        assert_scores_masks(answers["segm"][0])


def test_shards_on_a_dask_cluster(here):
    distributed = pytest.importorskip("distributed")
    import dask.bag

    def merged(predictions, targets, iou_type):
        def collect(shard):
            evaluator = boxscore.Evaluator(box_format="xywh", iou_type=iou_type)
            evaluator.update([shard[0]], [shard[1]])
            return evaluator

        shards = dask.bag.from_sequence(zip(predictions, targets, strict=True), npartitions=5)
        return shards.map(collect).fold(boxscore.Evaluator.merge).compute()

    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster):
        of_boxes = merged(*batches_of(TRUTH, FOUND, "xywh"), "bbox")
        of_masks = merged(*mask_batches(), "segm")
    assert of_boxes.compute().metrics == EXPECTED
    assert_scores_masks(of_masks.compute().metrics)


@pytest.fixture
def mean_average_precision(monkeypatch):
    pytest.importorskip("torchmetrics")
    from torchmetrics.detection import mean_ap

    if importlib.util.find_spec("torchvision") is None:
        # It wants torchvision only to convert boxes to xywh, which these are already.
        ops = types.SimpleNamespace(
            box_convert=lambda boxes, in_fmt, out_fmt: {out_fmt: boxes}[in_fmt]
        )
        monkeypatch.setitem(sys.modules, "torchvision", types.ModuleType("torchvision"))
        monkeypatch.setitem(sys.modules, "torchvision.ops", ops)
        monkeypatch.setattr(mean_ap, "_TORCHVISION_AVAILABLE", True)
    return mean_ap.MeanAveragePrecision


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"class_metrics": True, "average": "micro"},
        {"extended_summary": True},
        {"iou_thresholds": [0.3, 0.5], "max_detection_thresholds": [1, 3, 300]},
        {"iou_type": "segm", "class_metrics": True},
        {"iou_type": ("bbox", "segm")},
    ],
)
def test_as_the_backend_of_torchmetrics(options, mean_average_precision, monkeypatch, recwarn):
    import torch

    from boxscore.dropin import evaluation, fallback
    from boxscore.dropin.torchmetrics import with_boxscore

    fallback.SHOWN.clear()
    native_runs, match = [], evaluation.match
    monkeypatch.setattr(
        evaluation, "match", lambda selection: native_runs.append(1) or match(selection)
    )
    stock = mean_average_precision("xywh", **options)
    ours = with_boxscore(mean_average_precision("xywh", **options)).clone()
    sides = mask_batches() if "iou_type" in options else batches_of(TRUTH, FOUND, "xywh")
    for side, image in zip(sides, (0, 1), strict=True):  # one has no detection, and one no truth
        side[image] = {key: value[:0] for key, value in side[image].items() if key != "image_id"}
    for metric in (stock, ours):
        metric.update(*(tensors(side, torch) for side in sides))
    expected = stock.compute()
    assert not native_runs
    for key, value in ours.compute().items():
        pairs = (
            [(value[k], expected[key][k]) for k in value]
            if key == "ious"
            else [(value, expected[key])]
        )
        assert all(np.array_equal(*pair) for pair in pairs), key
    assert native_runs
    is_slow = any("at its speed" in str(each.message) for each in recwarn)
    assert is_slow == ("extended_summary" in options)
