"""Turn `COCO` objects and `Params` into a selection, if the engine would give the same arrays."""

from dataclasses import replace
from typing import Any

import numpy as np

from boxscore.core.arrays import Floats
from boxscore.core.catalog import Classes, Images
from boxscore.core.dataset import Dataset
from boxscore.dropin.columns import detections_of, truths_of
from boxscore.dropin.fallback import require, warn_once
from boxscore.dropin.index import image_records
from boxscore.evaluator.engine.rules import Band, Selection
from boxscore.evaluator.overlap.pairs import NO_PAIRS, Overlap, Pairs
from boxscore.evaluator.overlap.table import overlap_for
from boxscore.evaluator.protocols.coco import COCO
from boxscore.evaluator.protocols.protocol import Protocol
from boxscore.evaluator.scene import Scene

IOU_TYPES = ("bbox", "segm", "keypoints")


def selection_of(truth: Any, results: Any, params: Any) -> Selection:
    """Raises `Unusual`, or any error that odd records cause, where the arrays might differ."""
    protocol, iou_type = _protocol(params), params.iouType
    image_ids, class_ids = (np.asarray(ids).tolist() for ids in (params.imgIds, params.catIds))
    truths = truths_of(truth, image_ids, class_ids, iou_type)
    detections = detections_of(results, image_ids, class_ids, iou_type)
    images = Images.unsized(image_ids)
    if iou_type == "segm":
        images = replace(images, sizes=_sizes(truth, results, image_ids))
    labelled = Dataset(images, Classes.numbered(class_ids), truths, "cocoGt")
    selection = protocol.select(Scene(labelled, detections))
    if iou_type != "keypoints" or params.useCats:
        return selection
    warn_once(
        "With useCats=0 pycocotools matches no keypoints. boxscore.coco reproduces that; "
        "boxscore.evaluate with class_agnostic=True gives the right score."
    )
    return replace(selection, find_pairs=_no_pairs)


def _protocol(params: Any) -> Protocol:
    recalls, caps = np.asarray(params.recThrs, np.float64), list(params.maxDets)
    thresholds, class_ids = np.asarray(params.iouThrs, np.float64), list(params.catIds)
    are_usual = {
        "useSegm": params.useSegm is None,
        "iouType": params.iouType in IOU_TYPES,
        "recThrs": recalls[0] == 0 and (np.diff(recalls) > 0).all(),
        "maxDets": caps and all(isinstance(cap, int | np.integer) and cap > 0 for cap in caps),
        "iouThrs": len(thresholds) and not np.isnan(thresholds).any(),
        "areaRng": params.areaRng[0][0] >= 0 or params.iouType != "keypoints",
        "imgIds": len(params.imgIds),
        "catIds": 0 < len(class_ids) == len(set(class_ids)),
        "useCats": params.useCats == 1 or (params.useCats == 0 and -1 not in class_ids),
    }
    for name, is_usual in are_usual.items():
        require(is_usual, f"params.{name} is unusual")
    return replace(
        COCO,
        overlap=_overlap(params),
        iou_thresholds=tuple(thresholds.tolist()),
        bands=tuple(Band("", low, high) for low, high in params.areaRng),
        max_dets=tuple(map(int, caps)),
    ).with_selector(class_agnostic=not params.useCats)


def _overlap(params: Any) -> Overlap:
    overlap = overlap_for(params.iouType)
    if params.iouType != "keypoints":
        return overlap
    sigmas = np.asarray(params.kpt_oks_sigmas)
    require(sigmas.itemsize == 8, "params.kpt_oks_sigmas is not in double precision")
    return overlap.with_sigmas(sigmas.tolist())


def _sizes(truth: Any, results: Any, image_ids: list[Any]) -> Floats:
    """(images, 2). TorchMetrics gives an image's size only on the side that has masks on it."""
    known, given = (
        np.array(
            [[images.get(id_, {}).get(key) for key in ("width", "height")] for id_ in image_ids],
            np.float64,
        )
        for images in map(image_records, (truth, results))
    )
    require(not (np.abs(known - given) > 0).any(), "an image has two sizes")
    return np.fmax(known, given)


def _no_pairs(*_: object) -> Pairs:
    return NO_PAIRS
