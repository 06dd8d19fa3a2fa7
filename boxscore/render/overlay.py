"""One image's objects, with every shape that they have, laid over its picture."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageChops, ImageColor, ImageDraw, ImageFilter, ImageFont

from boxscore.core.arrays import Floats, Ints
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError
from boxscore.core.objects import FLAGS, Boxes
from boxscore.core.shapes.masks import bitmap_of
from boxscore.render.style import font_files
from boxscore.render.tables import printable

_TINT = 90  # the opacity of a filled shape, out of 255
_LINE = 2
_JOINT = 3  # a keypoint's radius
_FAR = 1e5  # Pillow walks a line even where it is off the picture
_MOST_EQUAL_CAPTIONS = 2  # in one picture: more would hide a crowded scene
CAPTION_HEIGHT = 17


def draw_objects(
    picture: Image.Image, dataset: Dataset, rows: Ints, colours: Sequence[str]
) -> None:
    """Draw the objects in `rows`, which are all of one image, each in its colour."""
    if not len(rows):
        return
    boxes = dataset.boxes.take(rows)
    size = dataset.images.sizes[boxes.image[0]]
    overlay = _Overlay(picture, np.array(picture.size) / (1 if dataset.relative else size))
    skeletons = dataset.classes.attributes.get("skeleton", [None] * len(dataset.classes))
    corners = boxes.corners()
    order = np.argsort(-boxes.area, kind="stable").tolist()  # small ones on top
    for row in order:
        one, colour = boxes.take(slice(row, row + 1)), colours[row]
        with suppress(InputError):  # `check` names a broken shape, and its box is drawn here
            overlay.segmentation(one, size, colour)
        is_filled = any(s is not None and s.present[0] for s in (one.masks, one.polygons))
        overlay.ring(corners[row], colour, 1 if is_filled else _LINE)
        if one.keypoints is not None:
            overlay.pose(one.keypoints.rows[0], skeletons[one.label[0]], colour)
    uses: Counter[tuple[str, str]] = Counter()
    for row in order:
        text = dataset.classes.names[boxes.label[row]][:60]
        text += "".join(f" ({flag})" for flag in FLAGS if boxes.flagged(flag)[row])
        uses[text, colours[row]] += 1
        if uses[text, colours[row]] <= _MOST_EQUAL_CAPTIONS:
            x, y = min(overlay.places(corners[row]), key=lambda place: place[::-1])  # the top one
            caption(picture, (x, y - CAPTION_HEIGHT), text, colours[row])


def caption(picture: Image.Image, place: tuple[float, float], text: str, colour: str) -> float:
    """White text on a coloured ground, moved so that it stays on the picture. Gives its end."""
    pen, text = ImageDraw.Draw(picture), printable(text)
    font = _font(text.isascii())
    width = pen.textlength(text, font) + 4
    x = max(min(place[0], picture.width - width), 0)
    y = max(min(place[1], picture.height - CAPTION_HEIGHT), 0)
    pen.rectangle((x, y, x + width, y + CAPTION_HEIGHT - 1), fill=colour)
    pen.text((x + 2, y), text, "white", font)
    return x + width


@cache
def _font(is_ascii: bool) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    if is_ascii:
        return ImageFont.load_default(14)
    return ImageFont.truetype(next(iter(font_files().values())), 14)


class _Overlay:
    def __init__(self, picture: Image.Image, scale: Floats) -> None:
        self._picture, self._scale = picture, scale
        self._pen = ImageDraw.Draw(picture, "RGBA")

    def places(self, points: Floats) -> list[tuple[float, float]]:
        """From (P, 2) in the labels' unit to the picture's pixels."""
        return [(x, y) for x, y in np.nan_to_num(points * self._scale).clip(-_FAR, _FAR).tolist()]

    def ring(self, points: Floats, colour: str, width: int = _LINE) -> None:
        places = self.places(points)
        self._pen.line([*places, *places[:2]], colour, width)

    def segmentation(self, one: Boxes, size: Floats, colour: str) -> None:
        """An object's mask, if it has its image's `size`, or else its polygon."""
        if one.masks is not None and (rle := one.masks.rles()[0]):
            if rle["size"] == size[::-1].round().tolist():
                self._mask(Image.fromarray(bitmap_of(rle) * np.uint8(255)), colour)
        elif one.polygons is not None:
            for part in filter(len, next(one.polygons.rings().by_object())):
                self._pen.polygon(self.places(part[[*range(len(part)), 0]]), _tinted(colour))
                self.ring(part, colour)

    def _mask(self, bitmap: Image.Image, colour: str) -> None:
        inside = bitmap.resize(self._picture.size, Image.Resampling.BOX)
        if window := inside.getbbox():
            left, top, right, bottom = window
            inside = inside.crop((left - 1, top - 1, right + 1, bottom + 1))  # with a border
            edge = ImageChops.subtract(inside, inside.filter(ImageFilter.MinFilter(2 * _LINE + 1)))
            opacity = ImageChops.lighter(edge, inside.point(lambda v: v * _TINT // 255))
            self._picture.paste(colour, (left - 1, top - 1, right + 1, bottom + 1), opacity)

    def pose(self, keypoints: Floats, skeleton: Any, colour: str) -> None:
        """(K, 3) points. A hidden one is hollow, and an unlabelled one is left out."""
        places = self.places(keypoints[:, :2])
        labelled = {row: places[row] for row in np.flatnonzero(keypoints[:, 2] > 0).tolist()}
        for start, end in limbs(skeleton):
            if start in labelled and end in labelled:
                self._pen.line([labelled[start], labelled[end]], "white")
        is_hidden = (keypoints[:, 2] == 1) & (np.nan_to_num(keypoints[:, 2]) % 1 == 0).all()
        for row, (x, y) in labelled.items():
            dot = (x - _JOINT, y - _JOINT, x + _JOINT, y + _JOINT)
            self._pen.ellipse(dot, None if is_hidden[row] else colour, "white")


def _tinted(colour: str) -> tuple[int, ...]:
    return (*ImageColor.getrgb(colour), _TINT)


def limbs(skeleton: Any) -> list[list[int]]:
    """Pairs of points, counted from 0. COCO counts from 1, but a skeleton that has a 0 does not."""
    try:
        ends = np.array(skeleton, np.int64).reshape(-1, 2)
    except (TypeError, ValueError, OverflowError):
        return []
    return list((ends - ends.min(initial=1).clip(0)).tolist())
