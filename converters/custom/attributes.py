"""The columns that have no role, as attributes of the images or of the objects."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boxscore.converters.custom.cells import Cells
from boxscore.converters.custom.columns import is_attribute_name, plain_name
from boxscore.converters.custom.description import attribute_role
from boxscore.converters.custom.rivals import determines
from boxscore.converters.formats.labelled_attributes import apart_from_coco, typed, with_attributes
from boxscore.core.arrays import Array, Ints, objects
from boxscore.core.catalog import Images
from boxscore.core.errors import examples
from boxscore.core.objects import Boxes

_OF_OBJECTS = re.compile(r"(is)?(occlu|truncat|track|depict|inside|pose)").match


class Attributes(NamedTuple):
    """By the name of the column."""

    of_images: dict[str, Array]  # (I,) each
    of_objects: dict[str, Array]  # (N,) each

    @property
    def columns(self) -> set[str]:
        return {*self.of_images, *self.of_objects}

    def added_to(self, images: Images, boxes: Boxes) -> tuple[Images, Boxes]:
        of_images, of_objects = map(_as_before_writing, self)
        images = replace(images, attributes={**images.attributes, **apart_from_coco(of_images)})
        return images, with_attributes(replace(boxes, attributes=of_objects))[0]

    def notes(self, source: str) -> list[str]:
        return [
            f"{source}: kept {examples(columns, 12)} as attributes of the {owners}."
            for owners, columns in zip(("images", "objects"), self, strict=True)
            if columns
        ]


def attributes_in(
    cells: Cells,
    names: Collection[str],
    fields: Mapping[str, str],
    image: Ints,
    image_count: int,
    rows: Ints,
    *,
    are_of_objects: bool,
) -> Attributes:
    """Those of the columns `names` that hold plain values.

    `image` is each row's image, and `rows` are those that hold a box.
    """
    role_of = {name: role for role, name in fields.items()}
    found = Attributes({}, {})
    for name in sorted(filter(is_attribute_name, names)):
        texts, place = cells.text(role_of.get(name, attribute_role(name)))
        if not any(texts) or any(text.startswith(("[", "{")) for text in texts):
            continue
        values = objects([typed(text) if text else None for text in texts])[place]
        is_open = not (are_of_objects or _OF_OBJECTS(plain_name(name)))
        if is_open and _describes_images(values, place, image, rows):
            found.of_images[name] = np.full(image_count, None)
            found.of_images[name][image] = values
        else:
            found.of_objects[name] = values[rows]
    return found


def _describes_images(values: Array, place: Ints, image: Ints, rows: Ints) -> bool:
    """Each image's rows agree, and not just because it has one object or all values are equal."""
    if not determines(image, place):
        return False
    counts = np.bincount(image[rows], minlength=image.max() + 1)[image]
    is_on_empty_image = any(value is not None for value in values[counts == 0])
    return is_on_empty_image or bool((counts > 1).any() and np.ptp(place[rows]))


def _as_before_writing(columns: dict[str, Array]) -> dict[str, Array]:
    """Without the prefix that the CSV writer gives to a name that has a role."""
    renamed = {}
    for column, values in columns.items():
        name = column.removeprefix("attribute_")
        renamed[name if is_attribute_name(name) and name not in columns else column] = values
    return renamed
