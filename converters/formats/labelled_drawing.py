"""A data set as the shapes that a labelling tool's user would have drawn, an image at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from boxscore.converters.formats.destination import notes_on_objects
from boxscore.converters.formats.labelled_attributes import (
    FLAG_NAMES,
    Value,
    Values,
    by_row,
    plain_attributes,
)
from boxscore.converters.formats.labelled_images import areas_of_shapes
from boxscore.converters.formats.labelled_shapes import (
    AREA_RATIO,
    OWN_BOX,
    QUADRILATERAL,
    Joint,
    Pose,
    Skeleton,
)
from boxscore.converters.formats.mask_sizes import refuse_misfit_masks
from boxscore.core.arrays import Bools, Floats, Ints, ratio
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, counted, examples
from boxscore.core.names.classes import tidy
from boxscore.core.names.files import is_picture
from boxscore.core.shapes.boxes import extent, from_xywh
from boxscore.core.shapes.masks import Rle
from boxscore.core.shapes.outlines import window_of
from boxscore.core.shapes.polygons import Polygons
from boxscore.core.shapes.rotated import RotatedBoxes
from boxscore.core.spelling import spell
from boxscore.core.transforms.units import set_inclusive

_SAME_AREA = 1e-6  # as a share of it
_SAME_PLACE = 1e-6  # pixels
_SAME_CORNER = 0.011  # files round a rotated box's corners to hundredths of a pixel

_NO_RECTANGLE = (
    f"Wrote a polygon marked {QUADRILATERAL!r} for {{}} whose rotated box is no rectangle."
)
_EMPTY_MASK = "Wrote only the box of {} with an empty mask."


class Part(NamedTuple):
    """`numbers` are xyxy, or cx, cy, w, h and clockwise radians, or x, y, x, y, ..., or the xyxy
    of a mask's `window` (H, W)."""

    kind: Literal["box", "rotated", "polygon", "mask"]
    numbers: list[float]
    attributes: Values
    window: Bools | None = None


class DrawnObject(NamedTuple):
    label: str
    parts: list[Part]  # the first has the object's attributes
    score: float | None
    pose: Pose | None  # with the labelled points only

    @property
    def is_group(self) -> bool:
        return len(self.parts) > 1 or self.pose is not None


class DrawnImage(NamedTuple):
    size: tuple[int, int] | None
    attributes: Values
    objects: list[DrawnObject]

    @property
    def skeletons(self) -> dict[str, Any]:
        """For the tools that keep no order of keypoints, but do keep keys that they do not know."""
        return {
            drawn.label: {"keypoints": skeleton.names, "skeleton": skeleton.edges}
            for drawn in self.objects
            if drawn.pose and (skeleton := drawn.pose.skeleton)
        }


class Drawing:
    def __init__(self, dataset: Dataset) -> None:
        if not dataset.images.named:
            raise InputError(
                f"{dataset.source} knows its images only by id, and a labelling tool needs their "
                f"names. Give the truth that has them with {spell('like', 'truth.json')}."
            )
        refuse_misfit_masks(dataset)
        self.dataset = dataset = set_inclusive(dataset, False)
        self._boxes = boxes = dataset.boxes
        self._labels = dataset.classes.distinct_names()
        self.classes = [self._labels[row] for row in dataset.classes.real_rows]
        self.skeletons = _skeletons(dataset)
        self.object_columns = _object_columns(dataset)
        self._values = by_row(self.object_columns, len(boxes))
        self._image_values = by_row(
            plain_attributes(dataset.images.attributes), len(dataset.images)
        )
        self._order = np.argsort(boxes.image, kind="stable")
        self._starts = np.searchsorted(boxes.image[self._order], np.arange(len(dataset.images) + 1))
        # A backwards detection can match nothing, and must not come back as one that can.
        self._xyxy = from_xywh(np.hstack([boxes.xywh[:, :2], boxes.xywh[:, 2:].clip(0)]), "xyxy")
        self._scores = boxes.score.tolist() if boxes.scored else [None] * len(boxes)
        self._rotated = boxes.rotated or RotatedBoxes.blank(len(boxes))
        self._obb = _rectangles(self._rotated)

    def __iter__(self) -> Iterator[DrawnImage]:
        return map(self.image, range(len(self.dataset.images)))

    def image(self, image: int) -> DrawnImage:
        width, height = self.dataset.images.sizes[image].tolist()
        rows = self._order[self._starts[image] : self._starts[image + 1]]
        cells = zip(rows.tolist(), self._xyxy[rows].tolist(), self._outlines(rows), strict=True)
        return DrawnImage(
            (round(width), round(height)) if width > 0 and height > 0 else None,
            self._image_values[image],
            [self._object(*cell) for cell in cells],
        )

    def count_changes(self) -> Counter[str]:
        """How many objects each note is true of."""
        masks = self._boxes.masks
        is_askew = self._rotated.present & np.isnan(self._obb[:, 0])
        empty_masks = int((masks.bounds()[:, 2] == 0).sum()) if masks else 0
        return Counter({_NO_RECTANGLE: int(is_askew.sum()), _EMPTY_MASK: empty_masks})

    def _outlines(self, rows: Ints) -> list[list[Part]]:
        """For each of these objects."""
        outlines: list[list[Part]] = [[] for _ in range(len(rows))]
        boxes = self._boxes
        if not boxes.shapes:
            return outlines
        masks = boxes.masks.take(rows).rles() if boxes.masks else [None] * len(rows)
        column = boxes.polygons.take(rows) if boxes.polygons else Polygons.blank(len(rows))
        polygons = column.rings().by_object()
        for parts, row, mask, polygon in zip(outlines, rows, masks, polygons, strict=True):
            rings = [ring.ravel().tolist() for ring in polygon]
            corners = self._rotated.rows[row].ravel().tolist()
            if not np.isnan(self._obb[row, 0]):
                parts.append(Part("rotated", self._obb[row].tolist(), {}))
            elif not np.isnan(corners[0]):
                parts.append(Part("polygon", corners, {QUADRILATERAL: True}))
            if mask:
                parts += _mask_parts(mask)
            elif rings != [corners]:  # YOLO's rows of four points are read as both
                parts += [Part("polygon", ring, {}) for ring in rings if len(ring) >= 6]
        return outlines

    def _object(self, row: int, box: list[float], parts: list[Part]) -> DrawnObject:
        if not parts:
            parts = [Part("box", box, self._values[row])]
        else:
            if not _is_extent(box, parts):
                parts = [Part("box", box, {OWN_BOX: True}), *parts]
            parts[0].attributes.update(self._values[row])
        label = self._boxes.label[row]
        pose = self._pose(row, self.skeletons[label]) if label in self.skeletons else None
        return DrawnObject(self._labels[label], parts, self._scores[row], pose)

    def _pose(self, row: int, skeleton: Skeleton) -> Pose | None:
        """A detection's third number is a score, and all of its points count."""
        assert self._boxes.keypoints is not None
        points = zip(skeleton.names, self._boxes.keypoints.rows[row].tolist(), strict=False)
        if self._boxes.scored:
            joints = {
                name: Joint(x, y, 2, v)
                for name, (x, y, v) in points
                if abs(x) + abs(y) + abs(v) > 0
            }
        else:
            joints = {name: Joint(x, y, 1 if v == 1 else 2) for name, (x, y, v) in points if v > 0}
        return Pose(joints, skeleton) if joints else None


def _object_columns(dataset: Dataset) -> dict[str, list[Value | None]]:
    boxes = dataset.boxes
    columns = plain_attributes(boxes.attributes)
    for flag, name in FLAG_NAMES.items():
        if boxes.flagged(flag).any():
            columns[name] = [is_set or None for is_set in boxes.flagged(flag).tolist()]
    if "area" in boxes.columns:
        ratios = ratio(boxes.columns["area"], areas_of_shapes(dataset))
        # A detection with no ratio has its box's area, whatever its shape.
        is_needed = (ratios >= 0) & (boxes.scored | (np.abs(ratios - 1) > _SAME_AREA))
        columns[AREA_RATIO] = np.where(is_needed, ratios, np.array(None)).tolist()
    return columns


def _rectangles(rotated: RotatedBoxes) -> Floats:
    """(N, 5) as `obb` gives it, but NaN unless that has the same corners, in either direction."""
    obb = rotated.obb()
    again = RotatedBoxes.of_obb(obb).rows
    errors = [np.abs(rotated.rows - c).max(axis=(1, 2)) for c in (again, again[:, ::-1])]
    return np.where((np.minimum(*errors) <= _SAME_CORNER)[:, None], obb, np.nan)


def corners_of(obb: list[float]) -> list[float]:
    return list(RotatedBoxes.of_obb(np.array([obb])).rows.ravel().tolist())


def _mask_parts(mask: Rle) -> list[Part]:
    window, left, top = window_of(mask)
    height, width = window.shape
    return [Part("mask", [left, top, left + width, top + height], {}, window)] if width else []


def _is_extent(box: list[float], parts: list[Part]) -> bool:
    """Whether a reader would find this box by going round the parts."""
    points = [
        n for p in parts for n in (corners_of(p.numbers) if p.kind == "rotated" else p.numbers)
    ]
    leeway = _SAME_CORNER if parts[0].kind == "rotated" else _SAME_PLACE
    return all(abs(a - b) <= leeway for a, b in zip(box, extent(points), strict=True))


def _skeletons(dataset: Dataset) -> dict[int, Skeleton]:
    """By the row of each class that has keypoints. Points with no usable names are numbered."""
    boxes, attributes = dataset.boxes, dataset.classes.attributes
    counts = np.zeros(len(dataset.classes), np.int64)
    if boxes.keypoints:
        np.maximum.at(counts, boxes.label, boxes.keypoints.counts)
    skeletons = {}
    for row in np.flatnonzero(counts).tolist():
        given, edges = (
            value if key in attributes and isinstance(value := attributes[key][row], list) else []
            for key in ("keypoints", "skeleton")
        )
        names = tuple(tidy(str(name)) for name in given)
        if not len(set(names) - {""}) == len(names) == counts[row]:
            names = Skeleton.counted(counts[row]).names
        pairs = (
            edge for edge in edges if isinstance(edge, list) and list(map(type, edge)) == [int, int]
        )
        skeletons[row] = Skeleton(names, tuple((start, end) for start, end in pairs))
    return skeletons


def drawings_of(splits: Mapping[str, Dataset]) -> tuple[dict[str, Drawing], list[str]]:
    drawings = {split: Drawing(dataset) for split, dataset in splits.items()}
    counts = sum((drawing.count_changes() for drawing in drawings.values()), Counter[str]())
    return drawings, notes_on_objects(counts)


def notes_on_names(splits: Mapping[str, Dataset]) -> list[str]:
    """For a tool that opens each picture by its name."""
    names = [name for d in splits.values() for name in d.images.names if not is_picture(name)]
    if not names:
        return []
    return [
        f"The tool will find no picture for {counted(len(names), 'name')} without an extension "
        f"({examples(names, 2)}). Give the pictures' folder with {spell('images')}."
    ]


def json_bytes(content: Any) -> bytes:
    try:
        return msgspec.json.encode(content)
    except UnicodeError as error:
        raise InputError(f"A name is not valid Unicode ({error}). Rename it.") from None
