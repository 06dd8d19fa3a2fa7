"""Ultralytics' and supervision's objects as the dicts that an `Evaluator` takes, one an image.

Such a dict may also have `names`, for its labels.
"""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from boxscore.converters.memory import is_from
from boxscore.core.errors import InputError
from boxscore.evaluator.streaming.records import RecordReader
from boxscore.evaluator.streaming.tensors import as_array

_MASKS_AT_ONCE = 8  # each takes four bytes a pixel while it is resized


def is_output(value: object) -> bool:
    """Whether this is one image's objects, as one of the libraries holds them."""
    return not isinstance(value, dict) and (
        is_from(value, "ultralytics", "Results")
        or is_from(value, "supervision", "Detections", "KeyPoints")
    )


def unlisted(value: Any) -> Any:
    """For one picture, an Ultralytics model returns a list of one."""
    return value[0] if type(value) is list and len(value) == 1 and is_output(value[0]) else value


def is_labelled_set(value: object) -> bool:
    return is_from(value, "supervision", "DetectionDataset", "KeyPointsDataset")


def as_record(output: Any, *, with_masks: bool) -> dict[str, Any]:
    if is_from(output, "ultralytics", "Results"):
        record = _of_results(output, with_masks)
    else:
        record = _of_supervision(output, with_masks)
    return {key: value for key, value in record.items() if value is not None}


def as_batch(
    predictions: Sequence[Any], targets: Sequence[Any] | None, reader: RecordReader, by_name: bool
) -> tuple[list[Any], list[Any] | None]:
    """The arguments of `Evaluator.update`, with dicts in place of the libraries' objects.

    With `by_name`, labels become their class names. Else both sides must number the classes alike.
    """
    numbered: dict[int, str] = {}

    def as_dict(output: Any, what: str) -> Any:
        if not is_output(output := unlisted(output)):
            return output
        if (stated := reader.box_formats[what]).order != "xyxy" or stated.relative:
            raise InputError(f"{type(output).__name__} hold boxes as xyxy. State no other format.")
        record = as_record(output, with_masks=reader.shape_key == "masks")
        names, labels = record.pop("names", {}), as_array(record.get("labels", []))
        if not by_name:
            add_names(numbered, names.items())
        elif names:
            record["labels"] = np.array([names[int(label)] for label in labels], str)
        if targets is not None:  # they go together by position
            record.pop("image_id", None)
        if not len(labels):  # then there are no masks, and may be no scores
            keys = ("boxes", "labels", "scores" if what == "predictions" else "", reader.shape_key)
            record |= dict.fromkeys(filter(None, keys), np.empty(0, np.int64))
        return record

    return (
        [as_dict(output, "predictions") for output in predictions],
        None if targets is None else [as_dict(output, "targets") for output in targets],
    )


def _of_results(results: Any, with_masks: bool) -> dict[str, Any]:
    found = results.boxes if results.obb is None else results.obb
    if found is None:
        raise InputError("These Results hold no boxes. Use a detect, segment, pose or obb model.")
    path = os.fspath(results.path)
    # A picture that was given as an array is called after its place in the batch.
    is_made_up = re.fullmatch(r"image\d+\.jpg", path) and not os.path.isfile(path)
    has_masks = with_masks and results.masks is not None
    return {
        "image_id": None if is_made_up else path,
        "orig_size": results.orig_shape,
        "names": results.names,
        "boxes": found.xyxy,
        "scores": found.conf,
        "labels": found.cls,
        "masks": _on_picture(results.masks.data, results.orig_shape) if has_masks else None,
        "keypoints": None if results.keypoints is None else results.keypoints.data,
        "rotated_boxes": None if results.obb is None else found.xyxyxyxy,
    }


def _on_picture(masks: Any, shape: tuple[int, int]) -> Any:
    """(N, H, W). A model's masks are on its own input, which is resized and padded."""
    import torch
    from ultralytics.utils.ops import scale_masks

    parts = torch.as_tensor(masks).split(_MASKS_AT_ONCE)
    return torch.cat([scale_masks(part[None].float(), shape)[0] > 0.5 for part in parts])


def _of_supervision(found: Any, with_masks: bool) -> dict[str, Any]:
    data = {key: value for key, value in found.data.items() if key != "coco_raw_segmentation"}
    names, corners = data.pop("class_name", None), data.pop("xyxyxyxy", None)
    record = data | {"labels": names if found.class_id is None else found.class_id}
    if names is not None and found.class_id is not None:
        record["names"] = _names_by_number(found.class_id.tolist(), list(map(str, names)))
    if is_from(found, "supervision", "KeyPoints"):
        visible = getattr(found, "visible", None)
        flags = np.where(found.xy.any(axis=2) if visible is None else visible, 2, 0)
        scores = getattr(found, "detection_confidence", None)
        return record | {"keypoints": np.dstack([found.xy, flags]), "scores": scores}
    return record | {
        "boxes": found.xyxy,
        "scores": found.confidence,
        "masks": np.asarray(found.mask) if with_masks and found.mask is not None else None,
        "rotated_boxes": corners,
    }


def _names_by_number(numbers: list[int], names: list[str]) -> dict[int, str]:
    numbered: dict[int, str] = {}
    add_names(numbered, zip(numbers, names, strict=True))
    return numbered


def add_names(numbered: dict[int, str], more: Iterable[tuple[int, str]]) -> None:
    for number, name in more:
        if numbered.setdefault(number, name) != name:
            raise InputError(
                f"The class {number} is called both {numbered[number]!r} and {name!r}. Give each "
                "name a number of its own."
            )
