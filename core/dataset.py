"""The one table: images, classes and objects, as columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from boxscore.core.arrays import Bools, places_of
from boxscore.core.catalog import Classes, Id, Images
from boxscore.core.checks import checked_boxes
from boxscore.core.errors import InputError, counted
from boxscore.core.objects import Boxes
from boxscore.core.per_object import (
    by_number,
    classes_of,
    images_of,
    number_columns,
    with_class_names,
)
from boxscore.core.provenance import Provenance
from boxscore.core.records import record
from boxscore.core.runtime.scratch import as_named
from boxscore.core.shapes.boxes import BoxFormat
from boxscore.core.shapes.column import Transform

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@record
class Dataset:
    """Ground truth or detections. Images and classes stand in the order of their ids, else names.

    Attributes:
        images: `names`, `ids`, `sizes` (I, 2) and attribute columns.
        classes: `names`, `ids` and attribute columns.
        boxes: One row an object: `xywh` (N, 4), `image` and `label` (N,), which index into
            `images` and `classes`, and any further shapes and columns.
        notes: What reading it mended or left out.
    """

    images: Images
    classes: Classes
    boxes: Boxes
    source: str = "the data"  # for messages
    notes: tuple[str, ...] = ()
    relative: bool = False  # shapes are fractions of images whose sizes are unknown
    inclusive: bool = False  # boxes already hold VOC's extra pixel
    attributes: Mapping[str, Any] = field(default_factory=dict)  # such as COCO's info and licenses
    provenance: Provenance = field(default_factory=Provenance)

    def __repr__(self) -> str:
        return f"<Dataset {self.source}: {self.describe()}>"

    def describe(self) -> str:
        kind = "detection" if self.boxes.scored else "box"
        counts = (len(self.images), "image"), (len(self.classes), "class"), (len(self.boxes), kind)
        return ", ".join(counted(*count) for count in counts)

    @property
    def has_boxes(self) -> Bools:
        """(I,): whether each image has an object."""
        return np.bincount(self.boxes.image, minlength=len(self.images)) > 0

    @property
    def inputs(self) -> list[str]:
        """The label files and pictures, over which nothing may be written."""
        return [*self.provenance.files, *filter(None, self.images.pictures or [])]

    def noting(self, *notes: str) -> Dataset:
        return replace(self, notes=(*self.notes, *map(as_named, notes)))

    def with_provenance(self, **changes: Any) -> Dataset:
        return replace(self, provenance=replace(self.provenance, **changes))

    def read_from(self, paths: Iterable[str]) -> Dataset:
        return self.with_provenance(files=[*self.provenance.files, *paths])

    def take_images(self, rows: Sequence[int]) -> Dataset:
        """These images, in this order, with their objects."""
        boxes = self.boxes.renumbered(image=places_of(rows, len(self.images)))
        return replace(self, images=self.images.take(rows), boxes=boxes)

    def take_classes(self, rows: Sequence[int]) -> Dataset:
        """These classes, in this order, with their objects."""
        boxes = self.boxes.renumbered(label=places_of(rows, len(self.classes)))
        return replace(self, classes=self.classes.take(rows), boxes=boxes)

    def ordered(self) -> Dataset:
        images, classes = self.images.order(), self.classes.order()
        dataset = self if images == list(range(len(images))) else self.take_images(images)
        return dataset.take_classes(classes)

    def transform(self, by_image: Transform) -> Dataset:
        """Move every shape with its image, which gets the transform's size."""
        images = replace(self.images, sizes=by_image.sizes)
        return replace(self, images=images, boxes=self.boxes.transform(by_image))

    def in_pixels(self) -> Dataset:
        """Fractions become pixels once every image that has an object has a size."""
        sizes = self.images.sizes
        if not self.relative or not self.images.sized[self.boxes.image].all():
            return self
        return replace(self.transform(Transform(sizes, sizes)), relative=False)

    @staticmethod
    def from_arrays(
        images: ArrayLike,
        boxes: ArrayLike,
        labels: ArrayLike,
        scores: ArrayLike | None = None,
        *,
        box_format: str = "xyxy",
        sizes: Mapping[Id, tuple[float, float] | None] | None = None,
        names: Sequence[str] | Mapping[int, str] | None = None,
        **columns: ArrayLike,
    ) -> Dataset:
        """Build a data set from one entry an object.

        Args:
            images: (N,) file names or image ids.
            boxes: (N, 4) numbers in `box_format`.
            labels: (N,) class names or numbers.
            scores: (N,), for detections.
            box_format: `xyxy`, `xywh`, `cxcywh` or `yxyx`, with a final `n` for fractions.
            sizes: Each image's width and height, or None. This also lists images without objects.
            names: The names of numbered classes.
            **columns: (N,) each: `area`, `crowd`, `difficult`, `ignore`, `height`, `visibility`
                or `occlusion`. `area` and `height` are in pixels, whatever `box_format` is.

        Example:
            >>> Dataset.from_arrays(["a.jpg"], [[20, 10, 60, 50]], ["cat"])
            <Dataset the arrays: 1 image, 1 class, 1 box>
        """
        given = number_columns(
            {"boxes": boxes, **columns} | ({} if scores is None else {"score": scores})
        )
        numbers, keys, labels = given.pop("boxes"), np.asarray(images), np.asarray(labels)
        shapes = {column.shape for column in (keys, labels, *given.values())}
        if shapes != {numbers.shape[:1]} or (numbers.size and numbers.shape[1:] != (4,)):
            raise InputError(
                f"Boxes must be N x 4 and the rest N long, not {numbers.shape}, {shapes}."
            )

        def locate(row: int) -> str:
            return f"the arrays, row {row} (image {keys[row]})"

        (image_table, image), (classes, label) = (
            images_of(keys, sizes or {}, locate),
            classes_of(labels, locate),
        )
        written, is_scored = BoxFormat.parse(box_format), scores is not None
        table, notes = checked_boxes(
            Boxes(image, label, numbers.reshape(-1, 4), given),
            written,
            locate,
            box_option="box_format",
            are_detections=is_scored,
            order_is_certain=is_scored,
        )
        if names and not classes.named:
            classes, table = with_class_names(classes, table, by_number(names), locate, "Add it.")
        dataset = Dataset(image_table, classes, table, "the arrays", tuple(notes), written.relative)
        in_pixels = {name: table.columns[name] for name in ("area", "height") if name in given}
        dataset = dataset.in_pixels()
        return replace(dataset, boxes=dataset.boxes.with_columns(**in_pixels)).ordered()

    @staticmethod
    def from_records(records: Iterable[Mapping[str, Any]], **options: Any) -> Dataset:
        """Build a data set from one dict an object, with keys such as a CSV header has.

        Args:
            records: Such as `{"image": "a.jpg", "class": "cat", "xyxy": [20, 10, 60, 50]}`.
            **options: Those of `boxscore.read`.
        """
        from boxscore.api.reading import read

        return read(list(records), **options)
