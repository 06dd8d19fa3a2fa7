"""The `CocoEvaluator` of torchvision's reference scripts, which DETR and its heirs have copied."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from boxscore.core.arrays import Floats
from boxscore.core.catalog import Classes, Id, Images
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, examples
from boxscore.core.objects import Boxes
from boxscore.core.shapes.column import ShapeColumn
from boxscore.dropin.evaluation import COCOeval
from boxscore.dropin.index import COCO, adopted, results_on
from boxscore.evaluator.reference.silence import SilentCOCO
from boxscore.evaluator.streaming.shapes import keypoints_of, masks_of, with_shapes
from boxscore.evaluator.streaming.tensors import as_array, as_image_id, from_every_rank

_SHAPE_KEYS = {"bbox": "boxes", "segm": "masks", "keypoints": "keypoints"}

# An image's detections for each IoU type. Their labels are category ids, and their image is 0.
_Found = dict[str, Boxes]


class CocoEvaluator:
    """Scores a model's batches as torchvision's and DETR's class of this name does, natively.

    Args:
        coco_gt: The truth, as a `COCO` object of pycocotools or of `boxscore.coco`.
        iou_types: Any of "bbox", "segm" and "keypoints".

    Attributes:
        coco_eval: A `COCOeval` for each IoU type. Change its `params` before
            `synchronize_between_processes`, and read its `eval` and `stats` at the end.

    Example:
        >>> evaluator = CocoEvaluator(dataset.coco, ["bbox", "segm"])
        >>> for images, targets in loader:
        ...     evaluator.update({t["image_id"]: out for t, out in zip(targets, model(images))})
        >>> evaluator.synchronize_between_processes()
        >>> evaluator.accumulate()
        >>> evaluator.summarize()
    """

    def __init__(self, coco_gt: Any, iou_types: Sequence[str]) -> None:
        if isinstance(iou_types, str) or not set(iou_types) <= _SHAPE_KEYS.keys():
            raise InputError(
                f"iou_types is a list with any of {examples(_SHAPE_KEYS)}, unlike {iou_types!r}."
            )
        self.coco_gt, self.iou_types = _own_copy(coco_gt), iou_types
        self.cleanup()

    def cleanup(self) -> None:
        """Start another epoch, with no predictions and the usual `params`."""
        self.coco_eval = {name: COCOeval(self.coco_gt, iouType=name) for name in self.iou_types}
        self.img_ids: list[Id] = []
        self._found: dict[Id, _Found] = {}
        self._is_synchronized = False

    def update(self, predictions: Mapping[Any, Mapping[str, Any]]) -> None:
        """Add a dict for each image id. Of an image that comes twice, the first counts.

        A dict has `scores` (N), `labels` (N category ids) and, as the IoU types need them, `boxes`
        (N x 4 corners), `masks` (N x 1 x H x W, inside where above 0.5) and `keypoints`
        (N x K x 3). An empty dict is an image on which nothing was found.
        """
        given = {as_image_id(key): prediction for key, prediction in predictions.items()}
        if unknown := [image_id for image_id in given if image_id not in self.coco_gt.imgs]:
            raise InputError(f"The truth has no image with the id {examples(unknown)}.")
        for image_id, prediction in given.items():
            if image_id not in self._found:
                found = _found(prediction, self.iou_types, image_id)
                _check_mask_size(found, self.coco_gt.imgs[image_id])
                self._found[image_id] = found
        self.img_ids += sorted(given)
        self._is_synchronized = False

    def synchronize_between_processes(self) -> None:
        """Take in the predictions of all `torch.distributed` ranks. Every rank must call it.

        Only the images that some update named are scored. Of one that a `DistributedSampler`
        repeats, the lowest rank's predictions count.
        """
        found: dict[Id, _Found] = {}
        for own in reversed(from_every_rank(self._found)):
            found |= own
        if not found:
            raise InputError("No update() has named an image.")
        for iou_type, evaluation in self.coco_eval.items():
            parts = {image_id: own[iou_type] for image_id, own in found.items() if own}
            evaluation.cocoDt = _results(self.coco_gt, parts)
            evaluation.params.imgIds = list(found)
            evaluation.evaluate_silently()
        self._is_synchronized = True

    def accumulate(self) -> None:
        """Fill the `eval` of each `coco_eval`."""
        if not self._is_synchronized:
            raise InputError("Call synchronize_between_processes() first, also in one process.")
        for evaluation in self.coco_eval.values():
            evaluation.accumulate()

    def summarize(self) -> None:
        """Print pycocotools' lines, and fill the `stats` of each `coco_eval`."""
        for iou_type, evaluation in self.coco_eval.items():
            print(f"IoU metric: {iou_type}")
            evaluation.summarize()


def _own_copy(truth: Any) -> COCO:
    """Should pycocotools' code run, it would replace the polygons that the data loader needs."""
    annotations = list(map(dict, chain.from_iterable(truth.imgToAnns.values())))
    index = SilentCOCO()
    index.dataset = {**truth.dataset, "annotations": annotations}
    index.createIndex()
    return adopted(index)


def _found(prediction: Mapping[str, Any], iou_types: Sequence[str], image_id: Id) -> _Found:
    if not len(prediction):
        return {}
    keys = ["scores", "labels", *(_SHAPE_KEYS[name] for name in iou_types)]
    counts = {key: len(prediction[key]) if key in prediction else None for key in keys}
    if None in counts.values() or len(set(counts.values())) > 1:
        raise InputError(
            f"The prediction for image {image_id!r} needs as many of each of {examples(keys, 5)}, "
            f"but has {counts}."
        )
    if not (count := counts["scores"]):
        return {}
    # These are copies, so the caller is free to reuse its buffers.
    score = as_array(prediction["scores"]).astype(np.float64).reshape(count)
    label = as_array(prediction["labels"]).reshape(count).copy()
    plain = Boxes(np.zeros(count, np.int64), label, np.empty((count, 4)), {"score": score})
    return {name: _shaped(plain, name, prediction[_SHAPE_KEYS[name]]) for name in iou_types}


def _check_mask_size(found: _Found, image: Mapping[str, Any]) -> None:
    """The original scores masks of another size as false positives, without a word."""
    if "segm" in found and (masks := found["segm"].masks):
        size, wanted = (
            masks.compressed().sizes[0].tolist(),
            [image.get("height"), image.get("width")],
        )
        if size != wanted:
            raise InputError(
                f"The masks for image {image['id']!r} have the size {size}, but its height and "
                f"width are {wanted}. Resize them to the image."
            )


def _shaped(boxes: Boxes, iou_type: str, given: Any) -> Boxes:
    """As in the original, masks and keypoints take their size bands from their own areas."""
    given = given if hasattr(given, "detach") else as_array(given)
    if iou_type == "bbox":
        return replace(boxes, xywh=_xywh(given))
    shapes: ShapeColumn
    if iou_type == "keypoints":
        shapes = keypoints_of(as_array(given), "predictions")
    else:
        is_binary = str(given.dtype).endswith("bool")
        shapes = masks_of(given if is_binary else given > 0.5, "predictions")
    return with_shapes(replace(boxes, xywh=shapes.bounds()), shapes)


def _xywh(corners: Any) -> Floats:
    """The sides are rounded to the precision of the `corners`, as in the original."""
    if tuple(corners.shape[1:]) != (4,):
        raise InputError(f"The predictions' boxes must be N x 4, not {tuple(corners.shape)}.")
    start, size = corners[:, :2], corners[:, 2:] - corners[:, :2]
    return np.hstack([as_array(start), as_array(size)]).astype(np.float64)


def _results(truth: Any, by_image: dict[Id, Boxes]) -> COCO:
    nothing = Boxes(np.arange(0), np.arange(0), np.empty((0, 4)), {"score": np.empty(0)})
    boxes = Boxes.concatenate(list(by_image.values()) or [nothing])
    image = np.repeat(np.arange(len(by_image)), np.fromiter(map(len, by_image.values()), np.int64))
    category_ids, label = np.unique(boxes.label, return_inverse=True)
    columns = Dataset(
        Images.unsized(list(by_image), are_ids=True),
        Classes.numbered(category_ids.tolist()),
        replace(boxes, image=image, label=label),
    )
    return results_on(truth, columns, partial(_records, columns))


def _records(columns: Dataset) -> list[dict[str, Any]]:
    boxes, image_ids, category_ids = columns.boxes, columns.images.ids, columns.classes.ids
    shapes: Sequence[Any]
    if boxes.masks:
        key, shapes = "segmentation", boxes.masks.rles()
    elif boxes.keypoints:
        key, shapes = "keypoints", boxes.keypoints.rows.reshape(len(boxes), -1).tolist()
    else:
        key, shapes = "bbox", boxes.xywh.tolist()
    rows = zip(
        np.array(image_ids, object)[boxes.image],
        np.array(category_ids, object)[boxes.label],
        shapes,
        boxes.score.tolist(),
        strict=True,
    )
    return [dict(zip(("image_id", "category_id", key, "score"), row, strict=True)) for row in rows]
