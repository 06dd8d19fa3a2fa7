"""Give a frame's cells their meaning, as a description says."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from boxscore.converters.building import build_dataset
from boxscore.converters.custom.attributes import attributes_in
from boxscore.converters.custom.box_format import box_format
from boxscore.converters.custom.cells import Cells
from boxscore.converters.custom.columns import plain_name, stated_columns, used_columns
from boxscore.converters.custom.description import (
    CORNERS,
    NUMBER_ROLES,
    QUADRILATERAL,
    UNORDERED_BOX,
    Description,
    Rule,
    box_order,
    roles_of,
)
from boxscore.converters.custom.frame import Frame
from boxscore.converters.custom.naming import ImageNaming
from boxscore.converters.custom.rivals import refuse_rivals
from boxscore.converters.custom.shapes import (
    refuse_unknown_angle,
    shape_cells,
    turned,
    with_shape_cells,
)
from boxscore.converters.options import ReadOptions
from boxscore.converters.resolve.classes import name_classes, with_names
from boxscore.core.arrays import (
    Array,
    Bools,
    Floats,
    Ints,
    factorize,
    ratio,
    take_columns,
    take_rows,
)
from boxscore.core.catalog import Classes, Images
from boxscore.core.dataset import Dataset
from boxscore.core.errors import Locate, counted, quote, refuse_rows
from boxscore.core.names.classes import as_id, tidy_classes
from boxscore.core.names.files import is_picture, without_suffix
from boxscore.core.objects import Boxes
from boxscore.core.shapes.rotated import RotatedBoxes
from boxscore.core.transforms.subsets import rename_classes

_NO_OBJECT = ("", "nan", "none", "null", "background", "negative", "no finding")
_FOOTER = re.compile(r"(?i)(grand )?totals?$|sum$|\S+ \S+ \S+")
_ALL_CLASSES = "all"


@dataclass
class Interpreter:
    frame: Frame
    description: Description
    files: Sequence[str]
    source: str
    locate: Locate
    options: ReadOptions

    def __post_init__(self) -> None:
        self.shape_roles = self.description.shape_roles
        number_roles = {*NUMBER_ROLES, *self.shape_roles & {"angle", "area"}}
        self.cells = Cells(self.frame, self.locate, self.options.decimal, number_roles)

    @np.errstate(invalid="ignore", over="ignore")  # infinities are refused, in words, at the end
    def dataset(self) -> Dataset:
        order, numbers = self._box_numbers()
        sizes = self.cells.numbers(["image_width", "image_height"])
        if order == "xyxy" and "image_width" in self.cells and _are_box_sizes(sizes, numbers):
            sizes[:] = np.nan
        images, image = ImageNaming(self.cells, self.files, self.description, self.options).images(
            sizes
        )
        is_empty = self._is_empty(numbers)
        self._refuse_footers(is_empty)
        rows = np.flatnonzero(~is_empty)
        numbers = take_rows(numbers, rows)
        numbers /= 100 if self.description.unit == "percent" else 1
        refuse_rivals(self.cells, self.description.fields, rows, image, self.source, self.options)
        classes, label, regions = self._classes(rows)
        columns = {name: column[rows] for name, column in self._columns().items()}
        boxes = Boxes(image[rows], label, numbers, columns, rotated=self._rotated(rows))
        written = box_format(
            order, numbers, take_rows(sizes, rows), self.description, self.source, self.options
        )
        unused = self._unused()
        attributes = attributes_in(
            self.cells,
            unused if self.options.wants_attributes else (),
            self.description.fields,
            image,
            len(images),
            rows,
            are_of_objects=self.description.boxes is not None,
        )
        is_upright = "angle" not in self.shape_roles and boxes.rotated is None
        if is_upright and self.description.unit is None:
            refuse_unknown_angle(unused, written, self.source, self.options)
        images, boxes = attributes.added_to(self._with_record_columns(images, image), boxes)
        dataset = self._built(
            images, classes, boxes, rows, order, written, unused - attributes.columns
        )
        if self.description.origin and not dataset.relative:
            boxes = dataset.boxes
            rotated = boxes.rotated and RotatedBoxes(boxes.rotated.rows - 1)
            dataset = replace(
                dataset, boxes=replace(boxes, xywh=boxes.xywh - [1, 1, 0, 0], rotated=rotated)
            )
        dataset = self._with_class_rules(
            replace(dataset, boxes=dataset.boxes.with_columns(row=rows)), regions
        )
        dataset = with_names(dataset, self.options, self._locator(dataset))
        dataset = replace(dataset, boxes=dataset.boxes.without_columns("row"))
        return dataset.noting(*self.frame.notes[:3], *attributes.notes(self.source))

    def _built(
        self,
        images: Images,
        classes: Classes,
        boxes: Boxes,
        rows: Ints,
        order: str,
        written: str,
        unused: set[str],
    ) -> Dataset:
        """`boxes` are those of `rows`, in the `order` that is described, and `written` so."""
        description, source = self.description, self.source
        options = replace(self.options, names=None)  # they come after the description's rules
        if "angle" in self.shape_roles:
            boxes = turned(boxes, written, self.cells, rows, description, source, options)
            options = replace(options, box="xywh")
        roles = self.shape_roles - {"angle"} - ({"area"} if boxes.scored else set())
        # Outlines take time, and boxes need them only for a truth's area.
        if not options.purpose.shapes and (boxes.scored or "area" in roles):
            roles &= {"area"}
        is_in_pixels = not (description.origin or (options.box or written).endswith("n"))
        shapes = shape_cells(self.cells, roles, rows) if is_in_pixels else {}
        dataset = build_dataset(
            images,
            classes,
            boxes,
            box_format=written,
            source=source,
            locate=lambda row: self.locate(int(rows[row])),
            options=options,
            order_is_certain=description.unit is None and order != UNORDERED_BOX,
            unused=unused | {description.fields.get(role, role) for role in roles - shapes.keys()},
        )
        return with_shape_cells(dataset, shapes, options) if shapes else dataset

    def _with_record_columns(self, images: Images, image: Ints) -> Images:
        if not self.frame.of_records:
            return images
        record = np.zeros(len(images), np.int64)
        record[image] = self.frame.places
        return replace(images, attributes=take_columns(self.frame.of_records, record))

    def _locator(self, dataset: Dataset) -> Locate:
        return lambda row: self.locate(int(dataset.boxes.columns["row"][row]))

    def _box_numbers(self) -> tuple[str, Floats]:
        described = [*(self.description.layouts or [[]])[0], *self.description.fields]
        order = box_order(roles_of(described))
        roles = roles_of([order or "xywh"])
        numbers = self.cells.numbers(roles)
        if order == QUADRILATERAL:
            corners = numbers.reshape(-1, 4, 2)
            return "xyxy", np.hstack([corners.min(axis=1), corners.max(axis=1)])
        return order or UNORDERED_BOX, numbers

    def _unused(self) -> set[str]:
        fields = self.description.fields
        unused = self.frame.unused | (set(fields.values()) - used_columns(fields))
        return unused - {name for _, name in stated_columns(self.options)}

    def _rotated(self, rows: Ints) -> RotatedBoxes | None:
        if not self.cells.has_number(CORNERS[0]):
            return None
        corners = self.cells.numbers(CORNERS)[rows]
        return RotatedBoxes(
            corners.reshape(-1, 4, 2) / (100 if self.description.unit == "percent" else 1)
        )

    def _holds(self, rule: Rule) -> Bools:
        paths = (os.path.abspath(path).replace(os.sep, "/") for path in self.files)
        applies = [bool(re.search(rule.path or "", path)) for path in paths]
        in_files: Bools = np.repeat(np.array(applies, bool), self.frame.counts)
        return self.cells.holds(rule) & in_files

    def _is_empty(self, numbers: Floats) -> Bools:
        """The rows that only say that an image exists."""
        texts, place = self.cells.text("class")
        no_class = np.array([text.lower() in _NO_OBJECT for text in texts], bool)[place]
        is_empty = np.isnan(numbers).all(axis=1) & no_class & np.isnan(self.cells.number("score"))
        if "class" in self.cells:
            is_empty |= (numbers == 0).all(axis=1) & no_class
        for rule in self.description.empty:
            is_empty |= self._holds(rule)
        return np.asarray(is_empty)

    def _refuse_footers(self, is_empty: Bools) -> None:
        """A line of prose under a table must not become an image without objects."""
        if is_empty.any() and self.description.container == "rows":
            names, place = self.cells.text("image")
            has_pictures = sum(map(is_picture, names)) * 2 > len(names)
            is_prose = [
                not is_picture(n) and (has_pictures or _FOOTER.match(n) is not None) for n in names
            ]
            refuse_rows(
                is_empty & np.array(is_prose)[place],
                lambda row: (
                    f"{self.locate(row)}: {quote(names[place[row]])} has no box and is no image."
                ),
                "Remove that row.",
            )

    def _columns(self) -> dict[str, Array]:
        columns: dict[str, Array] = {
            role: self.cells.number(role)
            for role in ("score", "visibility", "occlusion")
            if not np.isnan(self.cells.number(role)).all()
        }
        if "visible_w" in self.cells:
            visible = self.cells.number("visible_w") * self.cells.number("visible_h")
            full = self.cells.number("w") * self.cells.number("h")
            columns["visibility"] = np.where(visible > 0, ratio(visible, full), np.nan)
        crowd = self.cells.flag("ignore")
        for rule in self.description.ignore:
            crowd |= self._holds(rule)
        flags = {"crowd": crowd, "difficult": self.cells.flag("difficult")}
        return columns | {name: flag for name, flag in flags.items() if flag.any()}

    def _classes(self, rows: Ints) -> tuple[Classes, Ints, dict[str, Bools]]:
        """The class table, each box's class (-1 for a region), and the regions by their target."""
        rules = self.description.classes
        regions: dict[str, Bools] = {}
        for rule in self.description.ignore:
            if rule.applies_to:
                regions[rule.applies_to] = (
                    regions.get(rule.applies_to, False) | self._holds(rule)[rows]
                )
        is_region = np.logical_or.reduce([np.zeros(len(rows), bool), *regions.values()])
        texts, place = self.cells.text("class")
        if rules.from_file:
            stems = [without_suffix(os.path.basename(path)) for path in self.files]
            matches = [re.fullmatch(rules.from_file, stem) for stem in stems]
            texts = [
                (match and match[1]) or stem for match, stem in zip(matches, stems, strict=True)
            ]
            place = np.repeat(np.arange(len(self.files)), self.frame.counts)
        elif "class" not in self.cells:
            only = Classes([rules.default or "object"], implied=rules.default is None)
            return only, np.zeros(len(rows), np.int64), regions
        texts = [text or rules.default or "" for text in texts]
        place = place[rows]
        refuse_rows(
            np.array([not text for text in texts], bool)[place] & ~is_region,
            lambda row: f"{self.locate(int(rows[row]))} has a box but no class.",
            "Add it, or remove the row.",
        )
        used = np.flatnonzero(np.bincount(place[~is_region], minlength=len(texts)))
        ids = [as_id(texts[row]) for row in used]
        if not rules.from_file and all(isinstance(id_, int) for id_ in ids):
            distinct, label = factorize(ids)
            is_id = plain_name(self.description.fields.get("class", "")) == "categoryid"
            classes = Classes.numbered(distinct, "id" if is_id else "number")
        else:
            classes, label = tidy_classes([texts[row] for row in used])
        labels = np.full(len(texts), -1)
        labels[used] = label
        return classes, np.where(is_region, -1, labels[place]), regions

    def _with_class_rules(self, dataset: Dataset, regions: dict[str, Bools]) -> Dataset:
        rules, everything = self.description.classes, dataset.boxes
        dataset = replace(dataset, boxes=everything.take(everything.label >= 0))
        if rules.names and not dataset.classes.named and not self.options.names:
            dataset = name_classes(
                dataset, rules.names, rules.base, self.options, self._locator(dataset)
            )
        dataset = rename_classes(dataset, rules.rename)
        if rules.keep:
            names, before = dataset.classes.names, len(dataset.boxes)
            dataset = dataset.take_classes(
                [n for n, name in enumerate(names) if name in rules.keep]
            )
            if dropped := before - len(dataset.boxes):
                dataset = dataset.noting(f"Left out {counted(dropped, 'box')} of other classes.")
        for target, rows in regions.items():
            if rows.any():
                dataset = _with_regions(dataset, everything.take(rows), target)
        return dataset


def _are_box_sizes(sizes: Floats, corners: Floats) -> bool:
    """Whether the columns called width and height only repeat the boxes' own."""

    def repeat(rows: slice) -> bool:
        own = corners[rows, 2:] - corners[rows, :2]
        return np.allclose(sizes[rows], own, atol=0.011, rtol=0, equal_nan=True)

    # The first rows mostly tell.
    return repeat(slice(100)) and repeat(slice(None)) and bool((corners[:, :2] > 0).any())


def _with_regions(dataset: Dataset, regions: Boxes, target: str) -> Dataset:
    """COCO's crowds belong to a class, so a region for all classes is repeated for each."""
    classes = dataset.classes
    if target not in classes.names and (target != _ALL_CLASSES or not len(classes)):
        classes = Classes([*classes.names, target if target != _ALL_CLASSES else "object"])
    labels = range(len(classes)) if target == _ALL_CLASSES else [classes.names.index(target)]
    copies = [replace(regions, label=np.full(len(regions), label)) for label in labels]
    return replace(dataset, classes=classes, boxes=Boxes.concatenate([dataset.boxes, *copies]))
