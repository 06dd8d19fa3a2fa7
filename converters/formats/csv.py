"""Write one row a box. An image without boxes gets a row with the box left blank.

filename,width,height,class,xmin,ymin,xmax,ymax
yard.jpg,200,100,cat,20,10,60,50
"""

from collections.abc import Mapping

import numpy as np

from boxscore.converters.formats.destination import Destination, write_one_file_a_split
from boxscore.converters.formats.labelled_attributes import Value, as_text, plain_attributes
from boxscore.converters.io.spreadsheet import csv_bytes
from boxscore.core.arrays import Array, objects
from boxscore.core.dataset import Dataset
from boxscore.core.shapes.boxes import BOX_COLUMNS, from_xywh
from boxscore.core.transforms.units import set_inclusive

_EXACT = 2**53  # beyond this, a whole number loses digits as a float


def write(splits: Mapping[str, Dataset], destination: Destination) -> list[str]:
    return write_one_file_a_split(splits, destination, _encode, "csv")


def _encode(split: str, dataset: Dataset) -> bytes:
    dataset = set_inclusive(dataset, False)
    images, boxes = dataset.images, dataset.boxes
    empty = np.flatnonzero(~dataset.has_boxes)
    image, blanks = np.append(boxes.image, empty), np.full(len(empty), np.nan)
    sizes = np.where(images.sizes > 0, images.sizes, np.nan)[image]
    numbers = dict(zip(BOX_COLUMNS["xyxy"], from_xywh(boxes.xywh, "xyxy").T, strict=True))
    if boxes.scored:
        numbers["score"] = boxes.score
    for flag, name in (("difficult", "difficult"), ("crowd", "iscrowd")):
        if boxes.flagged(flag).any():
            numbers[name] = boxes.flagged(flag)
    columns = {
        "filename" if images.named else "image_id": objects(images.names)[image],
        "width": sizes[:, 0],
        "height": sizes[:, 1],
        "class": objects([*dataset.classes.distinct_names(), None])[
            np.append(boxes.label, np.full(len(empty), -1))
        ],
        **{name: np.append(values, blanks) for name, values in numbers.items()},
    }
    for name, values in plain_attributes(boxes.attributes).items():
        _add(columns, name, values + [None] * len(empty))
    for name, values in plain_attributes(images.attributes).items():
        _add(columns, name, objects(values)[image].tolist())
    return csv_bytes(columns)


def _add(columns: dict[str, Array], name: str, values: list[Value | None]) -> None:
    """An attribute's column gets a prefix if a reader would take it for a class, score or such."""
    from boxscore.converters.custom.columns import MAYBE_CLASS, other_columns, plain_name

    example = next(value for value in values if value is not None)
    roles = other_columns({"filename": "a.jpg", "class": "cat", name: example})
    if any(column == name and not role.startswith(MAYBE_CLASS) for role, column in roles.items()):
        name = f"attribute_{name.replace('.', '_')}"
    while plain_name(name) in map(plain_name, columns):
        name = f"attribute_{name}"
    if all(v is None or (not isinstance(v, bool | str) and abs(v) < _EXACT) for v in values):
        columns[name] = np.array(values, np.float64)
    else:
        texts = ("" if value is None else as_text(value) for value in values)
        # A row is one line.
        columns[name] = objects([" ".join(text.splitlines()) for text in texts])
