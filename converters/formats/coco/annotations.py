"""COCO's annotation records, of truth or of results, to boxes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np

from boxscore.converters.building import build_dataset
from boxscore.converters.formats.coco.angles import with_cvat_rotation, with_fifth_numbers
from boxscore.converters.formats.coco.records import ROTATED_KEYS, AnnotationRecord
from boxscore.converters.options import ReadOptions, SourceOptions
from boxscore.core.arrays import (
    Array,
    Bools,
    Floats,
    Ints,
    factorize,
    factorize_ints,
    objects,
)
from boxscore.core.catalog import Catalog, Classes, Id, Images
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, Locate, examples, quote, refuse_rows
from boxscore.core.names.classes import as_id, tidy
from boxscore.core.names.files import clean_path
from boxscore.core.objects import Boxes
from boxscore.core.records import record
from boxscore.core.transforms.units import with_shape_areas

FLAG_KEYS = {
    "crowd": "iscrowd",
    "ignore": "ignore",
    "difficult": "difficult",
    "truncated": "truncated",
}
_NUMBER_KEYS = {"area": "area", "height": "height", "visibility": "vis_ratio"}
_STATED_WHEN_UNSET = {"ignore", "difficult"}  # scripts look these up, so a 0 is carried along
_ROTATED_MODE = 4
_FOUR_NUMBERS = (
    "It must be four numbers: x, y, width, height. Or every box must have five, with an angle."
)
_USED_KEYS = {
    *("image_id", "category_id", "bbox", "bbox_mode", "id", "score", "confidence", "occlusion"),
    *FLAG_KEYS.values(),
    *_NUMBER_KEYS.values(),
}


@record
class Fields:
    """The keys that some record has: an array from the fast path, or else a list."""

    values: dict[str, Any]
    further: Mapping[str, Any] | None = None  # the other keys, if they are decoded already
    reshaping: Collection[str] = ()  # further keys that may turn the boxes
    may_be_rotated: bool = False  # by further keys, which scoring boxes must then read too

    @staticmethod
    def of(records: list[AnnotationRecord]) -> "Fields":
        lists = {
            key: list(map(attrgetter(key), records)) for key in AnnotationRecord.__struct_fields__
        }
        return Fields(
            {k: values for k, values in lists.items() if values.count(None) < len(values)}
        )

    def __len__(self) -> int:
        return len(self.values.get("image_id", ()))

    def __contains__(self, key: str) -> bool:
        return key in self.values

    @cached_property
    def lacks_box(self) -> Bools:
        boxes = self.values.get("bbox")
        if isinstance(boxes, list) and not all(boxes):
            return np.array([not box for box in boxes])
        return np.full(len(self), boxes is None)

    @property
    def carried(self) -> set[str]:
        """Known keys that some record has with a meaning of its own."""
        keys = (key for key in ("occlusion", "truncated") if key in self)
        return {key for key in keys if not set(self.values[key]) <= {0, 1, None}}

    def ids(self, key: str) -> tuple[list[Id], Ints]:
        """The distinct values, and each record's place among them."""
        values = self.values.get(key, [])
        if not isinstance(values, list):
            numbers, place = factorize_ints(values)
            return numbers.tolist(), place
        distinct, index = factorize(values)
        ids, place = factorize([as_id(value) for value in distinct])
        return ids, place[index]

    def numbers(self, key: str) -> Floats:
        values = self.values[key]
        if key == "occlusion" and isinstance(values, list):  # of no use unless a whole number
            ids = map(as_id, values)
            values = [n if isinstance(n, int) and abs(n) < 1 << 53 else None for n in ids]
        return np.asarray(values, np.float64)

    def flags(self, key: str) -> Bools:
        values = self.values[key]
        if not isinstance(values, list):
            return np.asarray(values == 1)
        from boxscore.converters.io.rows import flags_of

        return flags_of(values)

    def texts(self, key: str) -> list[str]:
        """Nothing, unless every record has one."""
        return texts if all(texts := self.values.get(key, [])) else []


def from_annotations(
    fields: Fields,
    records: Callable[[], Sequence[Any]],
    images: Images | None,
    classes: Classes | None,
    source: str,
    options: ReadOptions,
    *,
    keeps_areas: bool = False,
) -> Dataset:
    """Where the file lists no `images` or `classes`, the records imply them.

    `records` gives them whole, which costs time that scoring boxes can mostly spare. With
    `keeps_areas`, detections have the areas that they state.
    """
    noun = "record" if images is None else "annotation"

    def locate(row: int) -> str:
        return f"{source}, {noun} {row + 1}"

    named_ids: list[tuple[Id, str]] = []
    if images is None:
        images, image, named_ids = _images_of_results(fields)
    else:
        image = _look_up(fields, "image_id", images, "images", locate)
    classes, label = _classes(fields, classes, locate)
    numbers, angles = _numbers_of(fields, locate)
    boxes, notes = without_placeholder_areas(
        Boxes(image, label, numbers, _columns(fields, options, keeps_areas)), source
    )
    lack_areas = (keeps_areas or not boxes.scored) and np.isnan(boxes.column("area", np.nan)).any()
    unused = set(fields.reshaping)
    lack_boxes = fields.lacks_box.any()
    needs_shapes = lack_boxes or lack_areas or fields.may_be_rotated or "rotation" in unused
    if options.purpose.shapes or needs_shapes:
        from boxscore.converters.formats.coco.further_keys import with_shapes

        further = _further(fields, records, boxes, are_results=noun == "record")
        boxes = with_shapes(boxes, further, source, options)
    box_format = _box_format(fields, source)
    if angles is not None:
        is_detectron = "bbox_mode" in fields and _ROTATED_MODE in fields.values["bbox_mode"]
        boxes = with_fifth_numbers(boxes, angles, is_detectron, source, options)
        options = replace(options, box="xywh")
    elif box_format == "xywh" and not options.box and (turned := with_cvat_rotation(boxes)):
        boxes, unused = turned, unused - {"rotation"}
    if lack_boxes:
        boxes = _with_boxes_of_shapes(boxes, fields.lacks_box, locate)
    dataset = build_dataset(
        images,
        classes,
        boxes,
        box_format=box_format,
        source=source,
        locate=locate,
        options=options,
        unused=unused,
    )
    dataset = with_shape_areas(dataset) if keeps_areas and lack_areas else dataset
    return dataset.noting(*notes).with_provenance(named_ids=named_ids)


def _further(
    fields: Fields, records: Callable[[], Sequence[Any]], boxes: Boxes, *, are_results: bool
) -> Mapping[str, Any]:
    """The keys whose values the columns of `boxes` do not hold."""
    used = _USED_KEYS | ({"file_name", "category_name"} if are_results else set())
    used -= fields.carried | _STATED_WHEN_UNSET
    if fields.further is not None and fields.values.keys() <= used:
        return fields.further
    from boxscore.converters.formats.coco.further_keys import further_columns

    further = further_columns(records(), used)
    for key in _STATED_WHEN_UNSET & further.keys() - fields.carried:
        further[key][boxes.flagged(key)] = None  # the flag's own column has these
    return further


def _box_format(fields: Fields, source: str) -> str:
    """detectron2's `bbox_mode` is 0 for corners, 1 for COCO's own boxes and 4 for rotated ones."""
    modes = (
        set(np.nan_to_num(fields.numbers("bbox_mode"), nan=1).tolist())
        if "bbox_mode" in fields
        else {1}
    )
    if modes == {_ROTATED_MODE} and all(
        np.size(box) == 5 for box in fields.values.get("bbox", [0])
    ):
        return "xywh"  # once they are turned
    if modes not in ({0}, {1}):
        raise InputError(f"{source}: every bbox_mode must be 0, or every one 1. Mend the boxes.")
    return "xyxy" if modes == {0} else "xywh"


def _columns(fields: Fields, options: SourceOptions, keeps_areas: bool) -> dict[str, Array]:
    keys = _NUMBER_KEYS | {"occlusion": "occlusion"}
    keys["score"] = "score" if "score" in fields else "confidence"
    # As in pycocotools, a detection's area is its box's. A misread box's area is no use either.
    goes_by_boxes = keys["score"] in fields and options.role != "truth" and not keeps_areas
    if goes_by_boxes or options.box not in (None, "xywh"):
        del keys["area"]
    columns: dict[str, Array] = {n: fields.numbers(key) for n, key in keys.items() if key in fields}
    if options.role == "truth" and np.isnan(columns.get("score", 0)).any():
        del columns["score"]  # pre-labels, to which people added objects
    if "id" in fields:
        ids = fields.values["id"]
        columns["id"] = objects(list(map(as_id, ids))) if isinstance(ids, list) else ids
    return columns | {name: fields.flags(key) for name, key in FLAG_KEYS.items() if key in fields}


def _look_up(fields: Fields, key: str, catalog: Catalog, listing: str, locate: Locate) -> Ints:
    place = {id_: row for row, id_ in enumerate(catalog.ids or [])}
    ids, index = fields.ids(key)
    rows = np.array([place.get(id_, -1) for id_ in ids], np.int64)[index]
    refuse_rows(
        rows < 0,
        lambda row: f'{locate(row)}: {key} {quote(ids[index[row]])} is not in "{listing}".',
        f"Their ids are {examples(place)}. Add what is missing, or remove the annotation.",
    )
    return rows


def _images_of_results(fields: Fields) -> tuple[Images, Ints, list[tuple[Id, str]]]:
    """Also the ids and file names that records give together."""
    ids, image = fields.ids("image_id")
    given, by_name = factorize(fields.texts("file_name"))
    names = [clean_path(name) for name in given]
    pairs = np.unique(by_name * len(ids) + image).tolist() if names else []
    named_ids = [(ids[pair % len(ids)], names[pair // len(ids)]) for pair in pairs]
    # Images in different folders can share a base name, and then only the id tells them apart.
    if names and len(pairs) == len(names):
        return Images.unsized(names), by_name, named_ids
    return Images.unsized(ids, are_ids=True), image, named_ids


def _classes(fields: Fields, listed: Classes | None, locate: Locate) -> tuple[Classes, Ints]:
    if "category_id" not in fields and len(listed or [0]) == 1:
        return listed or Classes(["object"], implied=True), np.zeros(len(fields), np.int64)
    if isinstance(given := fields.values.get("category_id", [None] * len(fields)), list):
        is_missing = np.array([value is None for value in given] if None in given else [], bool)
        refuse_rows(is_missing, lambda row: f"{locate(row)} has no category_id.", "Add it.")
    if listed is not None:
        return listed, _look_up(fields, "category_id", listed, "categories", locate)
    is_named = bool(fields.texts("category_name"))
    ids, label = fields.ids("category_name" if is_named else "category_id")
    if is_named and len(np.unique(fields.ids("category_id")[1] * len(ids) + label)) > len(
        fields.ids("category_id")[0]
    ):
        raise InputError(
            f"{locate(0)} and on: one category_id has several category_name. Remove the wrong key."
        )
    if is_named or any(isinstance(id_, str) for id_ in ids):
        return Classes([tidy(str(id_)) for id_ in ids]), label
    return Classes.numbered(ids), label


def _numbers_of(fields: Fields, locate: Locate) -> tuple[Floats, Floats | None]:
    """(N, 4), NaN where a record has no box; and (N,) fifth numbers, if there are any."""
    bboxes = fields.values.get("bbox")
    if not isinstance(bboxes, list):
        return np.full((len(fields), 4), np.nan, order="F") if bboxes is None else bboxes, None
    bboxes = bboxes if all(bboxes) else [box or [np.nan] * 4 for box in bboxes]
    lengths = np.fromiter(map(len, bboxes), np.int64, len(bboxes))
    width = 5 if (lengths == 5).sum() > (lengths == 4).sum() else 4
    _refuse_bboxes(lengths != width, bboxes, locate)
    table = np.fromiter(chain.from_iterable(bboxes), np.float64, lengths.sum()).reshape(-1, width)
    if width == 4:
        return table, None
    _refuse_bboxes(~np.isfinite(table[:, 4]), bboxes, locate)
    return table[:, :4], table[:, 4]


def _refuse_bboxes(bad: Bools, bboxes: list[Any], locate: Locate) -> None:
    refuse_rows(
        bad,
        lambda row: f"{locate(row)}: the bbox is {quote(bboxes[row] or None)}.",
        _FOUR_NUMBERS,
    )


def _with_boxes_of_shapes(boxes: Boxes, lacks_box: Bools, locate: Locate) -> Boxes:
    """A missing box is the extent of the shape, and a mask gives its area, as in `loadRes`."""
    xywh, area, lacks_box = boxes.xywh, boxes.column("area", np.nan).copy(), lacks_box.copy()
    for column in boxes.shapes.values():
        is_taken = lacks_box & column.present
        rows = slice(None) if is_taken.all() else np.flatnonzero(is_taken)
        shapes = column if is_taken.all() else column.take(rows)
        xywh[rows], lacks_box[rows] = shapes.bounds(), False
        if column is boxes.masks:
            pixels = shapes.area(xywh[rows], xywh[rows, 2:])
            area[rows] = np.where(np.isnan(area[rows]), pixels, area[rows])
            refuse_rows(
                is_taken & np.isnan(xywh[:, 0]),
                lambda row: f"{locate(row)} has a mask whose runs do not fit its size.",
                "Mend it.",
            )
    unfit = [key for key in ("keypoints", *ROTATED_KEYS) if key in boxes.attributes]
    fault, remedy = ": the bbox is None", _FOUR_NUMBERS
    if unfit:
        fault = f" has no bbox, and its {unfit[0]} is no flat list of the right length"
        remedy = "Keypoints are x, y, flag, x, y, flag, ..." if "keypoints" in unfit else remedy
    elif boxes.shapes:
        fault = f" has no bbox, and no {' or '.join(boxes.shapes)}"
        remedy = "Add one, or remove the record."
    refuse_rows(lacks_box, lambda row: f"{locate(row)}{fault}.", remedy)
    return boxes.with_columns(area=area)


def without_placeholder_areas(boxes: Boxes, source: str) -> tuple[Boxes, list[str]]:
    if "area" not in boxes.columns or not len(boxes):
        return boxes, []
    area = boxes.columns["area"]
    useless = (area < 0) | np.isinf(area)
    # Converters write 0, 1 or a fraction where they did not care, or one number for every box.
    if area.max() <= 1 or (len(area) > 2 and area.min() == area.max()):
        with np.errstate(invalid="ignore", over="ignore"):
            of_boxes = boxes.xywh[:, 2] * boxes.xywh[:, 3]
        is_tiny = not area.any() or (area.max() <= 1 and np.median(of_boxes) > 16)
        fits_none = (
            area.min() == area.max() > of_boxes.min() and of_boxes.max() > 4 * of_boxes.min()
        )
        useless |= ~(of_boxes <= 0) & (is_tiny or fits_none)
    elif (area <= 1).mean() > 0.05:  # as after merging with such a file
        useless |= (area <= 1) & (boxes.xywh[:, 2:] > 8).all(axis=1)
    if not useless.any():
        return boxes, []
    note = (
        f"{source}: took {useless.sum():,} areas from their shapes, in place of placeholders such "
        f"as {area[useless][0]:g}. Stock pycocotools would fill its size bands otherwise."
    )
    return boxes.with_columns(area=np.where(useless, np.nan, area)), [note]
