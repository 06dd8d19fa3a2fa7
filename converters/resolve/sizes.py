"""Image sizes, from pictures or tables."""

import os
import re
from dataclasses import replace

import numpy as np

from boxscore.converters.io.decoding import read_text
from boxscore.converters.io.jpeg import plain_jpeg_size
from boxscore.converters.io.spreadsheet import from_text
from boxscore.converters.options import ImageOptions
from boxscore.converters.resolve.pictures import with_suffix_of
from boxscore.core.arrays import Bools, Floats
from boxscore.core.catalog import Images
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, counted, refuse_rows
from boxscore.core.names.files import clean_path, suffix_of
from boxscore.core.names.images import match_names
from boxscore.core.runtime.workers import map_each
from boxscore.core.spelling import spell
from boxscore.core.transforms.units import rescaled

SIZE_TABLE = "image_sizes.csv"
_REMEDIES = {
    "keep": "Kept the recorded sizes.",
    "replace": "Took the pictures' sizes, and left the labels as they are.",
    "rescale": "Rescaled the labels to the pictures.",
}

_UNREADABLE = (np.nan, np.nan)


def picture_size(path: str, *, as_shown: bool = True) -> tuple[float, float]:
    """Width and height from the file's header, after EXIF rotation; NaN if it is unreadable."""
    if (size := plain_jpeg_size(path)) and min(size) > 0:
        return size

    import imagesize

    # A path in bytes is never taken for a URL.
    width, height = imagesize.get(os.fsencode(path), exif_rotation=as_shown)
    if min(width, height) <= 0:
        return _UNREADABLE
    # imagesize reads no EXIF in these two.
    is_turned = as_shown and suffix_of(path) in ("png", "webp") and exif_orientation(path) >= 5
    return (height, width) if is_turned else (width, height)


def exif_orientation(path: str) -> int:
    """From the header alone. 5 to 8 swap width and height."""
    from PIL import ExifTags, Image

    try:
        with Image.open(path) as picture:
            # Asked for EXIF that it has not met yet, a PNG is decoded in full.
            has_none = picture.format == "PNG" and "exif" not in picture.info
            orientation = None if has_none else picture.getexif().get(ExifTags.Base.Orientation)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return 1
    return orientation if isinstance(orientation, int) and 1 <= orientation <= 8 else 1


def picture_sizes(images: Images) -> Floats:
    paths = images.pictures or []
    sizes = map_each(lambda path: picture_size(path) if path else _UNREADABLE, paths, "pictures")
    return np.array(sizes, np.float64)


def conflicting_sizes(images: Images, actual: Floats) -> Bools:
    """Where the recorded size is the picture's neither as shown nor as stored."""
    conflict: Bools = images.sized & (actual > 0).all(axis=1) & (actual != images.sizes).any(axis=1)
    for row in np.flatnonzero(conflict):
        stored = picture_size((images.pictures or [])[row] or "", as_shown=False)
        conflict[row] = stored != tuple(images.sizes[row])
    return conflict


def measure_pictures(dataset: Dataset, options: ImageOptions) -> Dataset:
    """Fill in sizes from the pictures, and hold recorded sizes against them."""
    images = dataset.images
    if not images.pictures or not any(images.pictures):
        return dataset
    actual = picture_sizes(images)
    conflict = conflicting_sizes(images, actual)
    sizes = np.where(images.sized[:, None], images.sizes, actual)
    dataset = replace(dataset, images=replace(images, sizes=sizes))
    return _settle_conflicts(dataset, conflict, actual, options) if conflict.any() else dataset


def _settle_conflicts(
    dataset: Dataset, conflict: Bools, actual: Floats, options: ImageOptions
) -> Dataset:
    images = dataset.images
    if options.size_conflict == "refuse":
        refuse_rows(
            conflict,
            lambda row: "{} gives {} as {:g}x{:g}, but the picture is {:g}x{:g}.".format(
                dataset.source, images.names[row], *images.sizes[row], *actual[row]
            ),
            f"If pictures were resized after labelling, pass {spell('size_conflict', 'rescale')}; "
            f"if only the recorded size is wrong, {spell('size_conflict', 'replace')}; to trust "
            f"it, {spell('size_conflict', 'keep')}.",
        )
    count = counted(int(conflict.sum()), "picture")
    remedy = _REMEDIES[options.size_conflict]
    dataset = dataset.noting(f"{count} had another size than recorded. {remedy}")
    if options.size_conflict == "keep":
        return dataset
    sizes = np.where(conflict[:, None], actual, images.sizes)
    if options.size_conflict == "rescale":
        return rescaled(dataset, sizes)
    _refuse_misfit_masks(dataset, conflict, sizes)
    return replace(dataset, images=replace(images, sizes=sizes))


def _refuse_misfit_masks(dataset: Dataset, conflict: Bools, sizes: Floats) -> None:
    """A mask records the size at which it was drawn."""
    boxes = dataset.boxes.take(conflict[dataset.boxes.image])
    for image, rle in zip(boxes.image, boxes.masks.rles(), strict=True) if boxes.masks else ():
        if rle and list(rle["size"]) != sizes[image, ::-1].tolist():
            raise InputError(
                f"{dataset.source}: a mask of {dataset.images.names[image]} was drawn at "
                f"{rle['size'][1]}x{rle['size'][0]}, so the picture has been resized since. Pass "
                f"{spell('size_conflict', 'rescale')}."
            )


def fixed_size(sizes: object) -> tuple[float, float] | None:
    """The one size that `640x480` or a pair gives every image."""
    text = "x".join(map(str, sizes)) if isinstance(sizes, tuple | list) else str(sizes)
    sides = re.fullmatch(r"([1-9]\d{0,8})[xX]([1-9]\d{0,8})", text)
    return (float(sides[1]), float(sides[2])) if sides else None


def fill_sizes(
    dataset: Dataset, sizes: str, encoding: str | None, paths: list[str] | None = None
) -> Dataset:
    """Take unknown sizes from `640x480` or from a table. `paths` say more than the names do."""
    images = dataset.images
    if fixed := fixed_size(sizes):
        given = np.array([fixed])
    else:
        table, dataset = (
            read_size_table(sizes, encoding),
            dataset.read_from([sizes]),
        )
        places = match_names(paths or images.names, table.names)
        listed = [table.names[place] if place >= 0 else None for place in places]
        images = replace(images, names=list(map(with_suffix_of, images.names, listed)))
        given = np.vstack([table.sizes, _UNREADABLE, _UNREADABLE])[places]  # for -2 and -1
    filled = np.where(images.sized[:, None], images.sizes, given)
    return replace(dataset, images=replace(images, sizes=filled))


def read_size_table(path: str, encoding: str | None) -> Images:
    """Rows of name, width and height, under a header or not."""
    from boxscore.converters.io.rows import data_lines, guess_separator, locate_line, split_cells

    if not os.path.isfile(path):
        raise InputError(
            f"{spell('sizes')} takes WIDTHxHEIGHT, a table or `unknown`, but got {path!r}."
        )
    lines = data_lines(read_text(path, encoding))
    rows = split_cells(lines, guess_separator(lines), path)
    start = 1 if rows and not any(cell.isdigit() for cell in rows[0]) else 0
    for row, cells in enumerate(rows[start:], start):
        if len(cells) != 3 or not all(re.fullmatch(r"\d{1,9}(\.0*)?", c) for c in cells[1:]):
            where = locate_line(path, row, encoding)
            raise InputError(f"{where}: a row must be a name, a width and a height.")
    sizes = np.array([cells[1:] for cells in rows[start:]], np.float64).reshape(-1, 2)
    return Images([clean_path(from_text(cells[0])) for cells in rows[start:]], sizes=sizes)
