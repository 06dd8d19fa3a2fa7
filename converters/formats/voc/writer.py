"""Write a VOC devkit tree, or for detections the devkit's result files."""

import re
from collections.abc import Mapping

from boxscore.converters.formats.destination import (
    Destination,
    copy_pictures,
    notes_on_regions,
    rows_by_image,
    safe_names,
    safe_part,
)
from boxscore.converters.formats.labelled_attributes import (
    Values,
    as_text,
    by_row,
    plain_attributes,
)
from boxscore.converters.io.output import Folder
from boxscore.converters.io.xml import escaped
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, examples
from boxscore.core.names.files import without_picture_suffix
from boxscore.core.shapes.boxes import from_xywh
from boxscore.core.spelling import spell
from boxscore.core.transforms.units import require_sizes, set_inclusive

_OBJECT = """\
  <object>
    <name>{}</name>
    <pose>{}</pose>
    <truncated>{:d}</truncated>
    <difficult>{:d}</difficult>
    <bndbox>
      <xmin>{}</xmin>
      <ymin>{}</ymin>
      <xmax>{}</xmax>
      <ymax>{}</ymax>
    </bndbox>
{}  </object>
"""
_ATTRIBUTE = "  <attribute><name>{}</name><value>{}</value></attribute>"
_FILE = """\
<annotation>
  <filename>{}</filename>
  <size>
    <width>{}</width>
    <height>{}</height>
    <depth>3</depth>
  </size>
{}</annotation>
"""


def write(splits: Mapping[str, Dataset], destination: Destination) -> list[str]:
    written: dict[str, bytes] = {}
    with destination.folder() as folder:
        for split, dataset in splits.items():
            dataset = set_inclusive(dataset, False)
            if dataset.boxes.scored:
                _write_results(dataset, safe_part(split or "test"), folder)
            else:
                _write_truth(dataset, split, folder, written)
            if destination.options.copy_images:
                copy_pictures(dataset, safe_names(dataset), folder, "JPEGImages")
    return notes_on_regions(splits, "VOC") + folder.notes


def _plain_number(value: float) -> int | float:
    """48 rather than 48.0, on which other readers' `int()` fails."""
    return int(value) if value.is_integer() else value


def _corners(dataset: Dataset) -> list[list[int | float]]:
    return [list(map(_plain_number, box)) for box in from_xywh(dataset.boxes.xywh, "xyxy").tolist()]


def _tags(values: Values, indent: str) -> str:
    """`occluded` is VOC's own. The others are listed as CVAT lists them."""
    if not values:
        return ""
    lines, others = [], dict(values)
    if isinstance(others.get("occluded"), int):
        lines.append(f"<occluded>{others.pop('occluded'):d}</occluded>")
    entries = [
        _ATTRIBUTE.format(escaped(name), escaped(as_text(value))) for name, value in others.items()
    ]
    lines += ["<attributes>", *entries, "</attributes>"] if entries else []
    return "".join(f"{indent}{line}\n" for line in lines)


def _write_truth(dataset: Dataset, split: str, folder: Folder, written: dict[str, bytes]) -> None:
    require_sizes(dataset, ~dataset.images.sized, "VOC", can_waive=True)
    boxes, names = dataset.boxes, safe_names(dataset)
    classes = list(map(escaped, dataset.classes.distinct_names()))
    columns = plain_attributes(boxes.attributes)
    poses = [
        escaped(as_text(p)) if p is not None else "Unspecified"
        for p in columns.pop("pose", [None] * len(boxes))
    ]
    objects = [
        _OBJECT.format(classes[label], pose, truncated, difficult, *corners, _tags(values, "    "))
        for pose, values, label, truncated, difficult, corners in zip(
            poses,
            by_row(columns, len(boxes)),
            boxes.label.tolist(),
            boxes.flagged("truncated").tolist(),
            boxes.flagged("difficult", "crowd", "ignore").tolist(),
            _corners(dataset),
            strict=True,
        )
    ]
    stems = [without_picture_suffix(name) for name in names]
    of_images = by_row(plain_attributes(dataset.images.attributes), len(names))
    images = zip(names, stems, dataset.images.sizes.tolist(), of_images, strict=True)
    for (name, stem, size, values), rows in zip(
        images, rows_by_image(dataset, objects), strict=True
    ):
        width, height = (_plain_number(side) if side > 0 else "" for side in size)
        body = "".join([*rows, _tags(values, "  ")])
        xml = _FILE.format(escaped(name.rpartition("/")[2]), width, height, body).encode()
        # Splits may share an image, as train and trainval do, but not just its name.
        if stem not in written:
            folder.write(f"Annotations/{stem}.xml", written.setdefault(stem, xml))
        elif written[stem] != xml:
            raise InputError(
                f"Two splits have an image {name!r}. Write each with its {spell('split')}."
            )
    listing = "".join(f"{stem}\n" for stem in stems).encode()
    folder.write(f"ImageSets/Main/{safe_part(split or 'default')}.txt", listing)


def _write_results(dataset: Dataset, split: str, folder: Folder) -> None:
    stems = [without_picture_suffix(name) for name in dataset.images.names]
    classes = dataset.classes.distinct_names()
    bad = [name for name in classes if safe_part(name) != name]
    if bad := bad + [stem for stem in stems if re.search(r'[\r\n"]', stem)]:
        raise InputError(f"VOC result files cannot hold the name {examples(bad)}. Rename it.")
    stems = [f'"{stem}"' if re.search(r"[\s,;|]", stem) else stem for stem in stems]
    lines: list[list[str]] = [[] for _ in classes]
    boxes = dataset.boxes
    rows = zip(boxes.image.tolist(), boxes.score.tolist(), _corners(dataset), strict=True)
    for label, (image, score, corners) in zip(boxes.label.tolist(), rows, strict=True):
        lines[label].append("{} {} {} {} {} {}\n".format(stems[image], score, *corners))
    for name, of_class in zip(classes, lines, strict=True):
        folder.write(f"comp4_det_{split.replace('_', '-')}_{name}.txt", "".join(of_class).encode())
