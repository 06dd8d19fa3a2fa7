"""VOC's XML files, a batch at a time, as columns."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from boxscore.converters.formats.labelled_attributes import Values, columns_of, typed
from boxscore.converters.io.rows import flags_of, locate_in_files, parse_numbers
from boxscore.converters.io.xml import read_xml
from boxscore.converters.options import TextOptions
from boxscore.converters.resolve.unread import is_blank
from boxscore.core import limits
from boxscore.core.arrays import Array, Floats, factorize
from boxscore.core.errors import InputError, Locate, refuse_rows
from boxscore.core.objects import Boxes
from boxscore.core.shapes.rotated import RotatedBoxes

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_ROTATED = ("cx", "cy", "w", "h", "angle")  # roLabelImg's: radians, clockwise about the centre
_FIELDS = ("name", "difficult", "truncated", "score")
# Where a picture came from, and the like.
_BOOKKEEPING = frozenset(["folder", "path", "source", "owner", "segmented"])
_SAYS_NOTHING = ("Unspecified", "bndbox", "robndbox")  # a <pose>, and roLabelImg's <type>


class _Texts:
    """What some files say, as columns."""

    def __init__(self) -> None:
        self.paths: list[str] = []
        self.file_names: list[str] = []
        self.sizes: list[str | None] = []
        self.counts: list[int] = []
        self.objects: list[str | None] = []  # for each: the four corners, then `_FIELDS`
        self.rotated: dict[int, list[str]] = {}  # `_ROTATED`, by the object's row
        self.values: dict[int, Values] = {}  # further ones, by the object's row
        self.image_values: list[Values] = []
        self.unused: set[str] = set()


class Batch(NamedTuple):
    problems: list[str]
    file_names: list[str]
    sizes: Floats
    classes: list[str]
    boxes: Boxes  # still as corners, and with any further flags among the attributes
    image_values: list[Values]
    unused: set[str]


def locator(paths: Sequence[str], counts: list[int]) -> Locate:
    return locate_in_files(counts, lambda file, row: f"{paths[file]}, object {row + 1}")


def parse_files(paths: Sequence[str], options: TextOptions) -> Batch:
    texts, problems = _Texts(), []
    for path in paths:
        try:
            _parse_annotation(read_xml(path, options.encoding), path, texts)
        except InputError as error:
            problems.append(str(error))
    try:
        return _typed(texts, options)._replace(problems=problems)
    except InputError as error:
        return _typed(_Texts(), options)._replace(problems=[*problems, *error.problems])


def _typed(texts: _Texts, options: TextOptions) -> Batch:
    paths = texts.paths
    locate, width = locator(paths, texts.counts), len(_CORNERS + _FIELDS)
    *corners, names, difficult, truncated, scores = (texts.objects[n::width] for n in range(width))
    count, sides = len(names), [side for column in corners for side in column]
    numbers = parse_numbers(sides, "corner", lambda n: locate(n % count), options.decimal)
    xyxy, rotated = numbers.reshape(4, count).T, None
    if texts.rotated:
        rotated = _rotated_boxes(texts.rotated, count, locate, options)
        start, size = np.hsplit(rotated.bounds(), 2)
        lacks_box = np.array([corner is None for corner in corners[0]])
        xyxy = np.where(lacks_box[:, None], np.hstack([start, start + size]), xyxy)
    columns: dict[str, Array] = {"difficult": flags_of(difficult), "truncated": flags_of(truncated)}
    if any(scores):
        columns["score"] = parse_numbers(scores, "score", locate, options.decimal)
    classes, label = factorize(names)
    image = np.repeat(np.arange(len(texts.counts)), np.array(texts.counts, np.int64))
    sizes = parse_numbers(texts.sizes, "size", lambda n: paths[n // 2], options.decimal)
    boxes = Boxes(image, label, xyxy, columns, columns_of(texts.values, count), rotated=rotated)
    return Batch(
        [],
        texts.file_names,
        sizes.reshape(-1, 2),
        list(map(str, classes)),
        boxes,
        texts.image_values,
        texts.unused,
    )


def _rotated_boxes(
    texts: dict[int, list[str]], count: int, locate: Locate, options: TextOptions
) -> RotatedBoxes:
    rows, cells = list(texts), [cell for five in texts.values() for cell in five]
    obb = parse_numbers(cells, "rotated box", lambda n: locate(rows[n // 5]), options.decimal)
    obb = obb.reshape(-1, 5)
    # Scripts write this tag too, and an angle beyond a full turn is one in degrees.
    largest = [limits.MAGNITUDE] * 4 + [math.tau + 0.01]
    refuse_rows(
        np.asarray(~(np.abs(obb) <= largest).all(axis=1)),
        lambda n: f"{locate(rows[n])}: the <robndbox> is {obb[n].tolist()}.",
        "Its numbers must be finite, and its angle in radians.",
    )
    column = RotatedBoxes.blank(count)
    column.rows[rows] = RotatedBoxes.of_obb(obb).rows
    return column


def _parse_annotation(root: Element, path: str, texts: _Texts) -> None:
    if root.tag != "annotation":
        raise InputError(f"{path} has <{root.tag!s}> where VOC has <annotation>. Mend or move it.")
    count, file_name, size = 0, "", {}
    objects: list[str | None] = []
    rotated: dict[int, list[str]] = {}  # by the object's number
    values: dict[int, Values] = {}  # likewise
    image_values: Values = {}
    for child in root[:]:  # a slice is quicker than an iterator
        tag = child.tag
        if tag == "object":
            count += 1
            objects += _parse_object(child, path, count, texts.unused, rotated, values)
        elif tag == "size":
            size = {side.tag: side.text for side in child[:]}
        elif tag == "filename":
            file_name = child.text or ""
        elif tag not in _BOOKKEEPING:
            if _holds_box(child):
                raise InputError(f"{path} has a box under <{tag!s}>. VOC wants <object> there.")
            image_values |= _values_in(child, texts.unused)
    before = len(texts.objects) // len(_CORNERS + _FIELDS) - 1
    for number, five in rotated.items():
        texts.rotated[before + number] = five
    for number, own in values.items():
        texts.values[before + number] = own
    texts.image_values.append(image_values)
    texts.objects += objects
    texts.paths.append(path)
    texts.counts.append(count)
    texts.file_names.append(file_name)
    texts.sizes += [_size_or_none(size.get("width")), _size_or_none(size.get("height"))]


def _holds_box(element: Element) -> bool:
    return any(str(inner.tag).lower() in ("bndbox", "robndbox", "xmin") for inner in element.iter())


def _values_in(element: Element, unused: set[str]) -> Values:
    """A tag's own text, or the attributes that it lists in CVAT's way."""
    if not len(element):
        text = (element.text or "").strip()
        return {str(element.tag): typed(text)} if text else {}
    if element.tag == "attributes" and element.find("attribute/name") is not None:
        pairs = ((item.findtext("name"), item.findtext("value")) for item in element)
        return {name: typed(text.strip()) for name, text in pairs if name and text}
    if element.tag not in unused:
        unused.update(_filled_tags(element))
    return {}


def _filled_tags(element: Element) -> list[str]:
    """Its own tag, if it says anything."""
    return [] if all(map(is_blank, element.itertext())) else [str(element.tag)]


def _size_or_none(text: str | None) -> str | None:
    return text if text and text.strip()[:1].isdigit() else None


def _parse_object(
    element: Element,
    path: str,
    number: int,
    unused: set[str],
    rotated: dict[int, list[str]],
    values: dict[int, Values],
) -> tuple[str | None, ...]:
    name = difficult = truncated = score = box = xmin = ymin = xmax = ymax = None
    for child in element[:]:
        tag = child.tag
        if tag == "name":
            name = child.text
        elif tag == "bndbox":
            if box is not None:
                raise InputError(f"{path}, object {number} has two <bndbox>. Make it two objects.")
            box = child[:]
        elif tag == "difficult":
            difficult = child.text
        elif tag == "truncated":
            truncated = child.text
        elif tag in ("score", "confidence"):
            score = child.text
        elif tag == "object":
            raise InputError(f"{path}, object {number} holds another <object>. Move that out.")
        elif tag == "robndbox":
            if number in rotated:
                raise InputError(
                    f"{path}, object {number} has two <robndbox>. Make it two objects."
                )
            rotated[number] = _parse_rotated(child, f"{path}, object {number}", unused)
        elif child.text not in _SAYS_NOTHING or len(child):
            values.setdefault(number, {}).update(_values_in(child, unused))
    for corner in box or ():
        tag = corner.tag
        if tag == "xmin":
            xmin = corner.text
        elif tag == "ymin":
            ymin = corner.text
        elif tag == "xmax":
            xmax = corner.text
        elif tag == "ymax":
            ymax = corner.text
        else:
            unused.update(_filled_tags(corner))
    if not name or name.isspace():
        raise InputError(f"{path}, object {number} has no <name>. Add its class.")
    if not (xmin and ymin and xmax and ymax) and (box or number not in rotated):
        lacking = _CORNERS[[*map(bool, (xmin, ymin, xmax, ymax))].index(False)] if box else "bndbox"
        raise InputError(
            f"{path}, object {number} has no <{lacking}>. Add it, or remove the object."
        )
    return xmin, ymin, xmax, ymax, name, difficult, truncated, score


def _parse_rotated(element: Element, where: str, unused: set[str]) -> list[str]:
    unused.update(
        tag for child in element if child.tag not in _ROTATED for tag in _filled_tags(child)
    )
    cells = [element.findtext(tag, "") for tag in _ROTATED]
    if not all(cells):
        raise InputError(
            f"{where} has no <{_ROTATED[cells.index('')]}>. Add it, or remove the object."
        )
    return cells
