"""The one adapter round the real pycocotools: silent, and guarded against its accidents.

Annotations get fresh ids from 1, every record has `area` and `iscrowd`, an empty results list is
fine, and the twelve numbers are taken from its arrays, so that any cap on detections works.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from boxscore.core.arrays import Floats, Ints
from boxscore.core.catalog import Images
from boxscore.core.errors import InputError
from boxscore.core.objects import Boxes
from boxscore.core.runtime.workers import map_each
from boxscore.core.shapes.keypoints import Keypoints
from boxscore.core.spelling import spell
from boxscore.evaluator.engine.rules import Selection
from boxscore.evaluator.metrics.coco_arrays import CocoArrays
from boxscore.evaluator.protocols.coco import COCO
from boxscore.evaluator.protocols.protocol import Protocol
from boxscore.evaluator.scene import Scene

_IOU_TYPES = ("bbox", "segm", "keypoints")
_RULES_IT_CAN_VARY = ("name", "iou_thresholds", "bands", "max_dets", "summary")


def run_pycocotools(protocol: Protocol, selection: Selection) -> CocoArrays:
    """Classes are independent, so each is a run of its own, on the images that have it."""
    scene, overlap = selection.scene, protocol.overlap
    if overlap.name not in _IOU_TYPES:
        raise InputError(
            f"pycocotools scores {', '.join(_IOU_TYPES)}; not {overlap.name}. Leave out "
            f"{spell('engine')} and {spell('verify', True)}, or pass another {spell('iou_type')}."
        )
    plain = protocol.with_selector(ignored=("crowd",), class_agnostic=False)
    if overlap.name != "bbox":
        plain = replace(plain, overlap=COCO.overlap)
    if replace(plain, **{rule: getattr(COCO, rule) for rule in _RULES_IT_CAN_VARY}) != COCO:
        raise InputError(
            "pycocotools knows only the coco protocol with 101-point AP. Use the native engine; "
            "`boxscore compare` checks the VOC computation against pycocotools."
        )
    sigmas = None
    if overlap.name == "keypoints":
        sigmas = overlap.sigmas_for(scene.truth, scene.detected)  # type: ignore[attr-defined]
    if overlap.name == "segm":
        _refuse_broken_masks(scene)
    labels = range(len(scene.truth.classes))

    arrays = CocoArrays.empty(selection.rules, len(labels))
    for array in arrays:
        array.fill(-1)
    run = partial(_run_class, selection, overlap.name, sigmas)
    outcomes = map_each(run, labels, "pycocotools", least=1)
    for label, outcome in enumerate(outcomes):
        for name, values in outcome.items():
            getattr(arrays, name)[..., label, :, :] = values[..., 0, :, :]
    return arrays


def _refuse_broken_masks(scene: Scene) -> None:
    """pycocotools never returns from comparing masks whose runs do not fit their size."""
    from boxscore.evaluator.overlap.outlines import Outlines

    for boxes in (scene.truth.boxes, scene.detected):
        outlines = Outlines.of(scene.truth, boxes)
        for rows in np.array_split(np.arange(len(boxes)), len(boxes) // 512 + 1):
            outlines.runs(rows)


def _run_class(
    selection: Selection, iou_type: str, sigmas: Floats | None, label: int
) -> dict[str, Any]:
    from boxscore.evaluator.reference.silence import SilentCOCOeval

    scene, protocol = selection.scene, selection.rules
    is_of_class = scene.truth.boxes.label == label
    if not is_of_class.any():
        return {}
    truth, detected = (
        scene.truth.boxes.take(is_of_class),
        scene.detected.take(scene.detected.label == label),
    )
    truths = _records(truth, iou_type)
    detections = _records(detected, iou_type)
    for record, is_region in zip(truths, selection.is_region[is_of_class].tolist(), strict=True):
        record["iscrowd"] = int(is_region)
    for record, score in zip(detections, detected.score.tolist(), strict=True):
        record["score"] = score
    images = _image_records(scene.truth.images, np.union1d(truth.image, detected.image))
    evaluation = SilentCOCOeval(_indexed(images, truths), _indexed(images, detections), iou_type)
    params = evaluation.params
    params.iouThrs = np.array(protocol.iou_thresholds)
    params.maxDets = list(protocol.max_dets)
    params.areaRng = [[band.low, band.high] for band in protocol.bands]
    params.areaRngLbl = [band.name for band in protocol.bands]
    params.kpt_oks_sigmas = sigmas
    try:
        evaluation.evaluate()
    except Exception as error:  # it raises bare Exceptions for malformed masks
        if iou_type == "bbox":
            raise
        name = scene.truth.classes.names[label]
        raise InputError(f"pycocotools cannot read a shape of {name!r}: {error!r}.") from None
    evaluation.accumulate()
    return {name: evaluation.eval[name] for name in CocoArrays._fields}


def _records(boxes: Boxes, iou_type: str) -> list[dict[str, Any]]:
    rows = zip(boxes.image.tolist(), boxes.xywh.tolist(), boxes.area.tolist(), strict=True)
    records: list[dict[str, Any]] = [
        {"id": n, "image_id": image, "category_id": 1, "bbox": box, "area": area, "iscrowd": 0}
        for n, (image, box, area) in enumerate(rows, 1)
    ]
    if iou_type == "bbox":
        return records
    outlines = boxes.segmentations(decoded=True)
    points = (boxes.keypoints or Keypoints.blank(len(boxes))).lists()
    stated_counts = boxes.attributes.get("num_keypoints", [None] * len(boxes))
    for record, segmentation, flat, count in zip(
        records, outlines, points, stated_counts, strict=True
    ):
        record["segmentation"], record["keypoints"] = segmentation, flat
        if iou_type == "keypoints":
            record["num_keypoints"] = (
                sum(flag != 0 for flag in flat[2::3]) if count is None else count
            )
    return records


def _image_records(images: Images, rows: Ints) -> list[dict[str, int]]:
    sizes = np.nan_to_num(images.sizes[rows]).astype(int).tolist()
    return [
        {"id": n, "width": w, "height": h} for n, (w, h) in zip(rows.tolist(), sizes, strict=True)
    ]


def _indexed(images: list[dict[str, int]], annotations: list[dict[str, Any]]) -> Any:
    from boxscore.evaluator.reference.silence import SilentCOCO

    index = SilentCOCO()
    index.dataset = {"images": images, "categories": [{"id": 1}], "annotations": annotations}
    index.createIndex()
    return index
