"""Which pictures the page shows, whole or as crops, and the marks on each."""

import base64
import os
import warnings
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import quote

import numpy as np
from PIL import Image

from boxscore.converters.io.jpeg import plain_jpeg_size
from boxscore.converters.resolve.sizes import exif_orientation
from boxscore.core.arrays import Bools, Floats, Ints, run_starts
from boxscore.core.catalog import Images
from boxscore.core.errors import counted
from boxscore.core.runtime.process_state import drawing_lock
from boxscore.core.runtime.scratch import scratch_holding
from boxscore.core.runtime.workers import map_each
from boxscore.core.spelling import spell
from boxscore.render.drawing import jpeg, thumbnail
from boxscore.report.lookups import Table
from boxscore.report.marks import Marks

_BROWSER_FORMATS = ("JPEG", "MPO", "PNG", "WEBP", "GIF", "BMP")
_SWAPPING_TURNS = (5, 6, 7, 8)  # of EXIF: those that swap width and height
_QUALITY = 60
CROP_MARGIN = 1.5  # a crop's side over its object's
SMALLEST_CROP = 64
_SHARP_SIDE = 2048
_PIXELS_FOR_CROPS = 1e9  # of the pictures that are read for them: about ten seconds' work


class _Allowance(NamedTuple):
    most: int
    side: int  # the longest, in pixels
    characters: int  # of all their addresses together


_WHOLE, _CROPS = _Allowance(60, 1024, 4_000_000), _Allowance(240, 224, 2_400_000)


class Picture(NamedTuple):
    image: int
    window: Floats  # (4,): the part of the image that it shows, as xywh
    subject: tuple[int, int] | None = None  # of a crop: the model, and the row of its mark
    address: str = ""

    @property
    def is_embedded(self) -> bool:
        return self.address.startswith("data:")


def choose_pictures(
    images: Images, models: Sequence[Marks], link_from: str | None
) -> tuple[list[Picture], str]:
    """The pictures, and a note on the images that have none, if there are any.

    With `link_from`, the page's folder, those that a browser can show are linked.
    """
    paths = images.pictures or []
    is_left = np.array(list(map(bool, paths))) & images.sized
    worst = _worst_images(models, is_left)

    def whole(row: int, address: str = "") -> Picture:
        return Picture(row, np.append([0, 0], images.sizes[row]), address=address)

    pictures = []
    if link_from is not None:
        links = map_each(lambda row: _link(images, row, link_from), worst, "pictures")
        pictures = [whole(row, link) for row, link in zip(worst, links, strict=True) if link]
        worst = [row for row, link in zip(worst, links, strict=True) if not link]
    tried = _embedded(images, list(map(whole, worst[: _WHOLE.most])), _WHOLE)
    unreadable = [picture.image for picture in tried if not picture.address]
    pictures += [picture for picture in tried if picture.address]
    is_left[unreadable] = False
    can_link = any(_link(images, row, os.curdir) for row in worst[-1:])  # one stands for all
    note = _note(len(images), int(is_left.sum()), len(pictures), can_link)
    # The page cuts its own crops from a picture, unless that lost too much detail.
    is_sharp = images.sizes.max(axis=1) <= _SHARP_SIDE
    is_left[[p.image for p in pictures if is_sharp[p.image] or not p.is_embedded]] = False
    crops = _embedded(images, _crops(images, models, is_left), _CROPS)
    return pictures + [crop for crop in crops if crop.address], note


def _note(images: int, readable: int, shown: int, can_link: bool) -> str:
    sentences = []
    if lacking := images - readable:
        sentences.append(f"No readable picture was found for {counted(lacking, 'image')}.")
    if others := readable - shown:
        remedy = (
            f"; {spell('link_images')} refers to them" if can_link else ", nor can it link them"
        )
        sentences.append(f"The page has no room to embed {others:,} more{remedy}.")
    return " ".join(sentences)


def marks_on(pictures: Sequence[Picture], model: int, marks: Marks) -> Table:
    shown = np.array([picture.image for picture in pictures])
    on_shown = np.flatnonzero(np.isin(marks.image, shown))
    # Falling scores pack better.
    by_image = on_shown[np.lexsort((-marks.score[on_shown], marks.image[on_shown]))]
    starts, ends = np.searchsorted(marks.image[by_image], [shown, shown + 1])
    cropped = np.zeros(len(marks.image), bool)
    cropped[[p.subject[1] for p in pictures if p.subject and p.subject[0] == model]] = True
    rows, is_listed = [], []
    for picture, start, end in zip(pictures, starts, ends, strict=True):
        own = by_image[start:end]
        if picture.subject:
            own = own[_touches(marks.xywh[own], picture.window)]
            is_listed.append((own == picture.subject[1]) & (model == picture.subject[0]))
        else:
            is_listed.append(~cropped[own])
        rows.append(own)
    place = np.repeat(np.arange(len(pictures)), list(map(len, rows)))
    return marks.table(np.concatenate(rows), place, np.concatenate(is_listed))


def _touches(xywh: Floats, window: Floats) -> Bools:
    start, end = xywh[:, :2], xywh[:, :2] + xywh[:, 2:]
    return np.asarray(((start <= window[:2] + window[2:]) & (end >= window[:2])).all(axis=1))


def _worst_images(models: Sequence[Marks], among: Bools) -> list[int]:
    """All of them, but first in turns the worst overall and each class's worst."""
    image: Ints = np.concatenate([marks.image[marks.is_mistake] for marks in models])
    label: Ints = np.concatenate([marks.label[marks.is_mistake] for marks in models])
    image, label, count = image[among[image]], label[among[image]], len(among)
    worst = np.argsort(-np.bincount(image, minlength=count), kind="stable")
    pairs, counts = np.unique(label * count + image, return_counts=True)
    pairs = pairs[np.lexsort((-counts, pairs // count))]
    firsts = pairs[run_starts(pairs // count)]
    firsts = firsts[np.argsort(-np.bincount(label)[firsts // count], kind="stable")]
    queues = worst[among[worst]], firsts % count
    turns = np.concatenate([np.arange(len(queue)) for queue in queues])
    return list(dict.fromkeys(np.concatenate(queues)[np.argsort(turns, kind="stable")].tolist()))


def _crops(images: Images, models: Sequence[Marks], among: Bools) -> list[Picture]:
    queue = []
    for model, marks in enumerate(models):
        rows, turns = (part[: _CROPS.most].tolist() for part in marks.examples(among[marks.image]))
        queue += [(turn, place, model, rows[place]) for place, turn in enumerate(turns)]
    crops = []
    for model, row in list(dict.fromkeys(entry[2:] for entry in sorted(queue)))[: _CROPS.most]:
        image, box = int(models[model].image[row]), models[model].xywh[row]
        size = images.sizes[image]
        sides = np.minimum(max(box[2:].max() * CROP_MARGIN, SMALLEST_CROP), size)
        start = (box[:2] + box[2:] / 2 - sides / 2).clip(0, size - sides)
        crops.append(Picture(image, np.append(start, sides), (model, row)))
    pixels = np.cumsum([images.sizes[crop.image].prod() for crop in crops])
    return crops[: np.searchsorted(pixels, _PIXELS_FOR_CROPS, "right")]


def _embedded(images: Images, pictures: list[Picture], allowance: _Allowance) -> list[Picture]:
    """As many as the allowance holds. Those that cannot be read get no address."""

    def address(picture: Picture) -> str:
        size, window = images.sizes[picture.image], picture.window
        shrink = min(allowance.side / window[2:].max(), 1)
        # Shrinking a small picture before it is cut would cost more than reading it.
        longest = max(round(size.max() * shrink), _WHOLE.side)
        read = thumbnail((images.pictures or [])[picture.image] or "", longest, size)
        if read is None:
            return ""
        corners = np.array([window[:2], window[:2] + window[2:]]) * read.size / size
        width, height = (window[2:] * shrink).round().clip(1).astype(int).tolist()
        left, top, right, bottom = corners.clip(0, read.size).ravel().tolist()
        part = read.resize((width, height), Image.Resampling.BILINEAR, (left, top, right, bottom))
        return "data:image/jpeg;base64," + base64.b64encode(jpeg(part, _QUALITY)).decode()

    addresses = map_each(address, pictures, "pictures", least=8)
    used = accumulate(map(len, addresses))
    return [
        picture._replace(address=address)
        for picture, address, characters in zip(pictures, addresses, used, strict=True)
        if characters <= allowance.characters
    ]


def _link(images: Images, row: int, folder: str) -> str:
    """Empty where a browser would not show the picture as it was labelled."""
    path = (images.pictures or [])[row] or ""
    if scratch_holding(path):  # unpacked from an archive, and gone when the command ends
        return ""
    try:
        if not plain_jpeg_size(path) and not _shows_as_labelled(path, images.sizes[row]):
            return ""
        return quote(os.fsencode(os.path.relpath(path, folder).replace(os.sep, "/")))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return ""


def _shows_as_labelled(path: str, labelled_size: Floats) -> bool:
    """A browser always turns a picture by its EXIF, and shows most 16-bit greys as black."""
    with drawing_lock, warnings.catch_warnings(action="ignore"), Image.open(path) as stored:
        if stored.format not in _BROWSER_FORMATS or stored.mode.startswith("I"):
            return False
        is_as_stored = np.array_equal(stored.size, labelled_size)
    return not (is_as_stored and exif_orientation(path) in _SWAPPING_TURNS)
