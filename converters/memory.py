"""Data sets from arrays that are already in memory."""

import numpy as np

from boxscore.converters.building import build_dataset
from boxscore.converters.options import LabelOptions
from boxscore.core.arrays import Array
from boxscore.core.catalog import Classes, Images
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError
from boxscore.core.objects import Boxes
from boxscore.core.per_object import factorize_ids

_ROWS_IN_CACHE = 4096


def is_from(value: object, library: str, *classes: str) -> bool:
    """Whether a value is of one of a library's classes, known without importing the library."""
    kinds = type(value).__mro__
    return any(k.__name__ in classes and k.__module__.partition(".")[0] == library for k in kinds)


def from_result_array(array: Array, options: LabelOptions) -> Dataset:
    """pycocotools' N x 7 array: image id, x, y, w, h, score, category id."""
    if array.dtype.kind not in "fiu" or (array.size and array.shape[1:] != (7,)):
        raise InputError(
            f"The array has the shape {array.shape} and type {array.dtype}, but must hold N x 7 "
            "numbers: image id, x, y, w, h, score, category id."
        )
    rows = array.reshape(-1, 7)
    columns = np.empty(rows.shape[::-1])
    for start in range(0, len(rows), _ROWS_IN_CACHE):  # half the time of one transposition
        columns[:, start : start + _ROWS_IN_CACHE] = rows[start : start + _ROWS_IN_CACHE].T
    source, locate = "the array", "the array, row {}".format
    # The rows of ids are overwritten, to spare memory.
    image_keys, image = factorize_ids(columns[0], "image id", locate, columns[0].view(np.int64))
    class_keys, label = factorize_ids(columns[6], "category id", locate, columns[6].view(np.int64))
    return build_dataset(
        Images.unsized(image_keys, are_ids=True),
        Classes.numbered(class_keys),
        Boxes(image, label, columns[1:5].T, {"score": columns[5]}),
        box_format="xywh",
        source=source,
        locate=locate,
        options=options,
    )
