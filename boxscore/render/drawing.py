"""Labels drawn on pictures, so that a conversion can be checked by eye."""

import io
import warnings

import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, ImageOps

from boxscore.converters.formats.destination import safe_part
from boxscore.converters.io.output import write_folder
from boxscore.converters.options import StrPath
from boxscore.core.arrays import Bools, Ints
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, counted
from boxscore.core.names.files import stem_of
from boxscore.core.runtime.process_state import drawing_lock
from boxscore.core.spelling import spell
from boxscore.render.overlay import draw_objects
from boxscore.render.style import PALETTE

SAMPLES = 24
_LONGEST_SIDE = 1024


def thumbnail(path: str, longest: int, labelled_size: ArrayLike = ()) -> Image.Image | None:
    """The picture as it was labelled: turned by EXIF, unless the labels have the stored size."""
    try:
        with drawing_lock, warnings.catch_warnings(action="ignore"), Image.open(path) as stored:
            is_as_stored = stored.width != stored.height and np.array_equal(
                stored.size, labelled_size
            )
            picture = _in_eight_bits(stored)
            picture.thumbnail((longest, longest))
            picture.load()
            if picture.getexif().get(ExifTags.Base.Orientation, 1) != 1:
                turned = ImageOps.exif_transpose(picture) or picture
                picture = picture if is_as_stored and turned.size != picture.size else turned
            return picture if picture.mode == "RGB" else picture.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None


def _in_eight_bits(picture: Image.Image) -> Image.Image:
    """Deeper greys, as of a thermal camera, are stretched from the darkest to the lightest."""
    if not picture.mode.startswith(("I", "F")):
        return picture
    greys = np.nan_to_num(np.asarray(picture, np.float32), posinf=0, neginf=0)
    stretched = Image.fromarray(
        ((greys - greys.min()) * 255 / (np.ptp(greys) or 1)).astype(np.uint8)
    )
    stretched.info = picture.info  # which holds the EXIF orientation
    return stretched


def jpeg(picture: Image.Image, quality: int) -> bytes:
    out = io.BytesIO()
    picture.save(out, "JPEG", quality=quality)
    return out.getvalue()


def picture_of(dataset: Dataset, row: int) -> Image.Image | None:
    """An image's picture at a size to draw on, if it has one that can be read."""
    path = dataset.images.pictures[row] if dataset.images.pictures else None
    return thumbnail(path, _LONGEST_SIDE, dataset.images.sizes[row]) if path else None


def numbered_name(number: int, image: str) -> str:
    return f"{number:02d}-{safe_part(stem_of(image))}.jpg"


def require_pictures(dataset: Dataset) -> Bools:
    """(I,): which images have one. It is an error if none has."""
    has_picture = np.array([bool(path) for path in dataset.images.pictures or []])
    if not has_picture.any():
        raise InputError(
            f"Found no pictures of {dataset.source} to draw on. Pass {spell('images')}."
        )
    return has_picture


def _sample_rows(dataset: Dataset) -> list[int]:
    """An image of each kind of shape and each class first, then others spread evenly."""
    has_picture = require_pictures(dataset)
    boxes = dataset.boxes.take(has_picture[dataset.boxes.image])
    of_shapes = [boxes.image[shapes.present][:1] for shapes in boxes.shapes.values()]
    of_classes = boxes.image[np.unique(boxes.label, return_index=True)[1]]
    rows = np.flatnonzero(has_picture)
    spread = rows[np.linspace(0, len(rows) - 1, SAMPLES).round().astype(int)]
    wanted = np.concatenate([*of_shapes, of_classes, spread]).tolist()
    return sorted(list(dict.fromkeys(wanted))[:SAMPLES])


def draw_samples(dataset: Dataset, path: StrPath, *, overwrite: bool) -> str:
    rows, drawn = _sample_rows(dataset), 0
    with write_folder(path, "draw", dataset.inputs, overwrite=overwrite) as folder:
        for row in rows:
            if (picture := picture_of(dataset, row)) is not None:
                own = np.flatnonzero(dataset.boxes.image == row)
                draw_objects(picture, dataset, own, _class_colours(dataset, own))
                drawn += 1
                folder.write(numbered_name(drawn, dataset.images.names[row]), jpeg(picture, 90))
    return f"Drew labels on {counted(drawn, 'picture')} in {path}."


def _class_colours(dataset: Dataset, rows: Ints) -> list[str]:
    """Where there are more classes than colours, those in one picture share them out."""
    places = dataset.boxes.label[rows]
    if len(dataset.classes) > len(PALETTE):
        places = np.unique(places, return_inverse=True)[1]
    return [PALETTE[place % len(PALETTE)] for place in places]
