"""LabelMe JSON, one file an image.

{"imagePath": "yard.jpg", "imageWidth": 200, "imageHeight": 100,
 "shapes": [{"label": "cat", "shape_type": "rectangle", "points": [[20, 10], [60, 50]]}]}
"""

import math
from typing import Any

from boxscore.converters.formats.labelled_attributes import Values
from boxscore.converters.formats.labelled_groups import Grouping, assemble
from boxscore.converters.formats.labelled_images import gather, parse_each, quick_json
from boxscore.converters.formats.labelled_shapes import (
    LabelledImage,
    Shape,
    ellipse,
    flat_points,
    keypoint,
    label_of,
    skeletons_in,
)
from boxscore.converters.io.decoding import read_text
from boxscore.converters.io.rows import is_yes
from boxscore.converters.io.source import Source
from boxscore.converters.options import ReadOptions
from boxscore.converters.resolve.unread import unused_keys
from boxscore.core.dataset import Dataset
from boxscore.core.names.files import clean_path, is_picture, without_suffix
from boxscore.core.shapes.boxes import extent

_ROTATED = ("rotation", "oriented_rectangle", "quadrilateral")
_OBJECT_TYPES = frozenset([*_ROTATED, "polygon", "rectangle", "circle", "mask", "cuboid"])
_NO_CLASSES = ("__ignore__", "_background_")
_DESCRIBING_KEYS = ("flags", "attributes", "description")
_FILE_KEYS = frozenset(
    [
        *("version", "shapes", "imagePath", "imageData", "imageWidth", "imageHeight", "skeletons"),
        *("lineColor", "fillColor", *_DESCRIBING_KEYS),
    ]
)
_SHAPE_KEYS = frozenset(
    [
        *("label", "points", "mask", "shape_type", "group_id", "score", "difficult"),
        *("line_color", "fill_color", *_DESCRIBING_KEYS),
        "direction",  # X-AnyLabeling's points are turned already
    ]
)


def recognises(source: Source, options: ReadOptions) -> bool:
    heads = (source.head(name) for name in source.data_files("json")[:20])
    return any(head[:1] == "{" and ('"shapes"' in head or '"imageData"' in head) for head in heads)


def read(source: Source, options: ReadOptions) -> Dataset:
    names = source.data_files("json")
    paths = [source.path_of(name) for name in names]
    unused: set[str] = set()
    images = parse_each(
        lambda name: _image(source, name, options, unused), names, paths.__getitem__
    )
    return gather(images, source.path, options, unused=unused).read_from(paths)


def _image(source: Source, name: str, options: ReadOptions, unused: set[str]) -> LabelledImage:
    path = source.path_of(name)
    content = quick_json(read_text(path, options.encoding), path)
    # Files get renamed together with their pictures, so imagePath only gives the extension.
    picture = clean_path(content.get("imagePath") or "")
    suffix = "." + picture.rpartition(".")[2] if is_picture(picture) else ""
    size = float(content.get("imageWidth") or "nan"), float(content.get("imageHeight") or "nan")
    stem = without_suffix(name)
    image = LabelledImage(stem if is_picture(stem) else stem + suffix, path, size)
    image.attributes = _attributes(content)
    if not _FILE_KEYS.issuperset(content):
        unused |= unused_keys([content], _FILE_KEYS)
    records = content["shapes"]
    shapes = parse_each(
        lambda record: _shape(record, unused), records, lambda row: f"{path}, shape {row + 1}"
    )
    for record, shape in zip(records, shapes, strict=True):
        if isinstance(shape, str) or shape.label in _NO_CLASSES:
            image.skipped.append(shape if isinstance(shape, str) else shape.label)
        else:
            shape.group = record.get("group_id")
            image.shapes.append(shape)
    assemble(image, Grouping(unites_boxes=True), options, skeletons_in(content.get("skeletons")))
    return image


def _attributes(record: dict[str, Any]) -> Values:
    """LabelMe has flags and a description, and X-AnyLabeling `attributes` too."""
    values: Values = {}
    for key in ("flags", "attributes"):
        if given := record.get(key):
            values |= {**given}
    for key in ("description", "difficult"):
        if given := record.get(key):
            values[key] = given
    return values


def _shape(record: dict[str, Any], unused: set[str]) -> Shape | str:
    """The shape, or the words for what it is if it makes no object."""
    if not _SHAPE_KEYS.issuperset(record):
        unused |= unused_keys([record], _SHAPE_KEYS)
    kind: str = (record.get("shape_type") or "polygon").strip().lower()
    score, attributes = record.get("score"), _attributes(record)
    if kind == "point":
        unused |= {f"{name} of a point" for name in unused_keys([attributes], ["difficult"])}
        is_hidden = is_yes(attributes.get("difficult"))
        return keypoint(label_of(record["label"]), flat_points(record["points"]), is_hidden, score)
    shape = _geometry(kind, record, unused)
    if isinstance(shape, Shape):
        shape.score = None if score is None else float(score)
        if attributes:
            shape.describe(attributes)
    return shape


def _geometry(kind: str, record: dict[str, Any], unused: set[str]) -> Shape | str:
    if kind not in _OBJECT_TYPES:
        if kind in ("points", "line", "linestrip"):
            return kind
        raise ValueError(f"{kind!r} is no shape_type")
    label, points = label_of(record["label"]), flat_points(record["points"])
    if kind == "mask":
        return _mask(label, points, record.get("mask"), unused)
    if record.get("mask"):
        unused.add("mask")
    if kind == "circle":
        cx, cy, x, y = points
        radius = math.hypot(x - cx, y - cy)
        return Shape(label, ellipse(cx, cy, radius, radius), "polygon")
    if kind in _ROTATED and len(points) == 8:
        return Shape(label, points, "rotated")
    return Shape(label, points, "polygon" if kind == "polygon" and len(points) >= 6 else "box")


def _mask(label: str, corners: list[float], png: str | None, unused: set[str]) -> Shape | str:
    """Both corners are pixels of the window that the PNG shows."""
    from base64 import b64decode

    from boxscore.converters.formats.labelled_masks import from_png, mask_shape

    left, top, right, bottom = map(round, extent(corners))
    if not png:
        unused.add("shape_type mask without a PNG")
        return Shape(label, [left, top, right + 1, bottom + 1])
    window = from_png(b64decode(png)) != 0
    if window.ndim != 2:
        raise ValueError("a mask's PNG has colours")
    height, width = window.shape
    # The corners of a mask that was dragged are fractions, and can round apart.
    if max(abs(right + 1 - left - width), abs(bottom + 1 - top - height)) > 1:
        raise ValueError(f"a mask's PNG is {width}x{height}, which its corners do not span")
    return mask_shape(label, window, left, top) or "empty mask"
