"""Read a training loop's dicts, one an image, into a batch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from boxscore.core.arrays import Array
from boxscore.core.catalog import Id
from boxscore.core.errors import InputError, quote
from boxscore.core.shapes.boxes import BoxFormat, from_xywh
from boxscore.core.shapes.column import ShapeColumn
from boxscore.core.shapes.masks import CompressedMasks
from boxscore.core.spelling import spell
from boxscore.evaluator.streaming.batches import OPTIONAL_KEYS, Batch, Side, Size, end_to_end
from boxscore.evaluator.streaming.shapes import boxes_round, shapes_of
from boxscore.evaluator.streaming.tensors import as_array, as_image_id

Record = Mapping[str, Any]
SizeOf = Callable[[Id | None], Size | None]

_REQUIRED_KEYS = {"predictions": ("boxes", "scores", "labels"), "targets": ("boxes", "labels")}
_OTHER_SPELLINGS = {"is_crowd": "iscrowd", "class_labels": "labels"}
_BOX_OPTIONS = {"predictions": "dt_box", "targets": "gt_box"}


@dataclass(frozen=True)
class RecordReader:
    box_formats: Mapping[str, BoxFormat]  # of "predictions" and "targets"
    shape_key: str | None

    def stored_format(self, what: str) -> BoxFormat:
        """Shapes are in pixels, so the boxes beside them are stored in pixels too."""
        given = self.box_formats[what]
        return given._replace(relative=False) if self.shape_key else given

    def read(
        self, predictions: Sequence[Record], targets: Sequence[Record] | None, size_of: SizeOf
    ) -> Batch:
        """`size_of` is asked about an image whose dicts do not show its size, if that is needed."""
        if not all(hasattr(record, "get") for record in (*predictions, *(targets or ()))):
            raise InputError("update() takes lists with one dict an image: boxes, labels, scores.")
        if targets is not None and len(targets) != len(predictions):
            raise InputError(
                f"There are {len(predictions)} predictions for {len(targets)} targets."
            )
        ids = _agreed_ids(_ids(predictions), _ids(targets)) if targets else _ids(predictions)
        pairs = zip(predictions, targets or predictions, strict=True)
        stated = [t.get("orig_size", p.get("orig_size")) for p, t in pairs]
        sizes = [None if size is None else _size(size) for size in stated]
        given: dict[str, Sequence[Record]] = {}
        if targets:
            given["targets"] = [
                self._with_stored_area(_respelt(target), size, partial(size_of, id_))
                for target, size, id_ in zip(targets, sizes, ids, strict=True)
            ]
        given["predictions"] = predictions
        sides = {"targets": Side([0] * len(ids))}
        for what, records in given.items():
            if not self.shape_key:
                sides[what] = _side(records, what)
                continue
            shapes = _shapes(records, self.shape_key, what)
            shown = [size or _mask_size(own) for size, own in zip(sizes, shapes, strict=True)]
            boxed = [
                {**record, "boxes": self._pixels(record, own, what, size, id_, size_of)}
                for record, own, size, id_ in zip(records, shapes, shown, ids, strict=True)
            ]
            counted = "boxes" if "boxes" in records[0] else self.shape_key
            sides[what] = _with_shapes(_side(boxed, what, counted), shapes, self.shape_key, what)
            if targets:  # a truth that was read knows the sizes better than masks do
                sizes = shown
        return Batch(ids, sizes, sides["predictions"], sides["targets"])

    def _with_stored_area(
        self, target: Record, size: Size | None, find_size: Callable[[], Size | None]
    ) -> Record:
        """Beside boxes in fractions, an area is still in pixels unless it is a fraction too.

        DETR measures it in the resized picture, whose height and width it gives as `size`.
        """
        if "area" not in target or not self.box_formats["targets"].relative:
            return target
        area, others = as_array(target["area"]).astype(np.float64), dict(target)
        resized, size = others.pop("size", None), size or find_size()
        if self.shape_key and (resized is None or size is None):
            return target
        if (area > 1).any():
            measured_in = size if resized is None else _size(resized)
            area = area / np.prod(measured_in or np.nan)
        return others | {"area": area * np.prod(size or np.nan) if self.shape_key else area}

    def _pixels(
        self,
        record: Record,
        shapes: ShapeColumn | None,
        what: str,
        size: Size | None,
        image_id: Id | None,
        size_of: SizeOf,
    ) -> Array:
        """(N, 4): the record's boxes, or else the extents of its shapes."""
        box_format = self.box_formats[what]
        if "boxes" not in record:
            return from_xywh(boxes_round(shapes) if shapes else np.empty((0, 4)), box_format.order)
        [boxes] = _box_tables([record], what)
        if not (box_format.relative and len(boxes)):
            return boxes
        refuse_pixels(boxes, box_format, what)
        if not (size := size or size_of(image_id)):
            raise InputError(
                f"The {what}' boxes are fractions and their {self.shape_key} pixels, which needs "
                f"each image's size. Add an orig_size (height, width), or pass {spell('sizes')}."
            )
        return np.asarray(boxes * np.tile(size[::-1] if box_format.order == "yxyx" else size, 2))


def refuse_pixels(numbers: Array, box_format: BoxFormat, what: str) -> None:
    """Of (N, 4) boxes that were only assumed to be fractions."""
    order, option = box_format.order, _BOX_OPTIONS[what]
    is_finite = np.isfinite(numbers).all(axis=1)
    if not box_format.is_stated and is_finite.sum() > 3 and np.median(abs(numbers[is_finite])) > 8:
        raise InputError(
            f"The {what}' boxes, such as {numbers[0].tolist()}, look like pixels. Pass "
            f"{spell(option, order)}, or {spell(option, order + 'n')} if they are fractions."
        )


def _respelt(target: Record) -> Record:
    """With the usual name for each key that some library spells otherwise."""
    if _OTHER_SPELLINGS.keys().isdisjoint(target):
        return target
    usual = {key: name for key, name in _OTHER_SPELLINGS.items() if name not in target}
    return {usual.get(key, key): value for key, value in target.items()}


def _side(records: Sequence[Record], what: str, counted: str = "boxes") -> Side:
    """All but the shapes of the "predictions" or the "targets". The boxes stand for `counted`."""
    required, keys = _REQUIRED_KEYS[what], frozenset[str]().union(*records)
    try:
        boxes = _box_tables(records, what)
        arrays = {key: _arrays(records, key) for key in required[1:]}
    except KeyError as error:
        raise InputError(f"Each of the {what} needs {error}: {', '.join(required)}.") from None
    counts = list(map(len, boxes))
    if what == "targets":
        for key in OPTIONAL_KEYS.keys() & keys:
            arrays[key] = [
                as_array(record[key]) if key in record else np.full(count, OPTIONAL_KEYS[key][1])
                for record, count in zip(records, counts, strict=True)
            ]
    for key, parts in arrays.items():
        _require_counts(counts, [part.size for part in parts], key, what, counted)
    # Concatenating copies, so the caller is free to reuse its buffers.
    columns = {key: np.concatenate(parts, axis=None) for key, parts in arrays.items()}
    columns["boxes"] = np.concatenate(boxes)
    return Side(counts, columns, keys - {*columns, "image_id", "orig_size"})


def _arrays(records: Sequence[Record], key: str) -> list[Array]:
    values = [record[key] for record in records]
    return values if set(map(type, values)) == {np.ndarray} else list(map(as_array, values))


def _box_tables(records: Sequence[Record], what: str) -> list[Array]:
    boxes = _arrays(records, "boxes")
    if {box.shape[1:] for box in boxes} == {(4,)}:
        return boxes
    if any(box.size and box.shape[-1:] != (4,) for box in boxes):
        raise InputError(f"The {what}' boxes must be N x 4, not {[box.shape for box in boxes]}.")
    return [box.reshape(-1, 4) for box in boxes]


def _require_counts(
    counts: list[int], found: list[int], key: str, what: str, counted: str = "boxes"
) -> None:
    if found != counts:
        raise InputError(f"The {what} have {counts} {counted} but {found} {key}.")


def _shapes(records: Sequence[Record], key: str, what: str) -> list[ShapeColumn | None]:
    if not all(key in record for record in records):
        raise InputError(f"Each of the {what} must be a dict with {key!r}.")
    return [shapes_of(record[key], key, what) for record in records]


def _mask_size(shapes: ShapeColumn | None) -> Size | None:
    return tuple(shapes.sizes[0, ::-1].tolist()) if isinstance(shapes, CompressedMasks) else None


def _with_shapes(side: Side, shapes: list[ShapeColumn | None], key: str, what: str) -> Side:
    _require_counts(side.counts, [len(own or ()) for own in shapes], key, what)
    return replace(side, shapes=end_to_end(shapes), unused_keys=side.unused_keys - {key})


def _ids(records: Sequence[Record]) -> list[Id | None]:
    given = [record.get("image_id") for record in records]
    return [None if id_ is None else as_image_id(id_) for id_ in given]


def _agreed_ids(predicted: list[Id | None], labelled: list[Id | None]) -> list[Id | None]:
    pairs = list(zip(predicted, labelled, strict=True))
    for one, other in pairs:
        if one != other and None not in (one, other):
            raise InputError(
                f"A prediction for image {one!r} stands beside the target for {other!r}."
            )
    return [other if one is None else one for one, other in pairs]


def _size(height_and_width: Any) -> Size:
    sides = as_array(height_and_width)
    if sides.size != 2 or sides.dtype.kind not in "fiu":
        raise InputError(
            f"An orig_size or size is a height and a width, unlike {quote(height_and_width)}."
        )
    return float(sides.flat[1]), float(sides.flat[0])
