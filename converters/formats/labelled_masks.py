"""Masks that a tool stores as a window of the image, as COCO's run-length encoding and back.

Until the image's size is known a mask is its runs: (R, 3) of x, first y and last y + 1.
"""

import io
from collections.abc import Sequence

import numpy as np

from boxscore.converters.formats.labelled_shapes import Shape
from boxscore.core import limits
from boxscore.core.arrays import Array, Bools, Floats, Ints, objects
from boxscore.core.shapes.masks import Masks, Rle
from boxscore.core.shapes.polygons import Polygons


def check_window(width: int, height: int) -> None:
    """A few bytes can claim a window of any size."""
    if not (0 < min(width, height) <= max(width, height) <= limits.MASK_SIDE):
        raise ValueError(f"a mask is {width}x{height}")
    if width * height > limits.MASK_WINDOW_PIXELS:
        limit = limits.MASK_WINDOW_PIXELS
        raise ValueError(f"a mask of {width}x{height} is beyond the limit of {limit:,} pixels")


def from_row_runs(counts: Sequence[int], width: int, height: int) -> Bools:
    """(H, W) from runs along the rows, which alternate and start with background."""
    check_window(width, height)
    if min(counts) < 0 or sum(counts) != width * height:
        raise ValueError(f"the runs of a mask do not fill its {width}x{height} pixels")
    return np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(height, width)


def row_runs(window: Bools) -> Ints:
    """The reverse of `from_row_runs`."""
    flips = np.flatnonzero(np.diff(window.ravel(), prepend=False))
    return np.diff(flips, prepend=0, append=window.size)


def to_png(window: Bools) -> bytes:
    """With the values 0 and 1, as LabelMe writes it."""
    from PIL import Image

    out = io.BytesIO()
    Image.fromarray(window.astype(np.uint8)).save(out, "PNG")
    return out.getvalue()


def from_png(data: bytes) -> Array:
    """(H, W) of grey values or palette indices, or (H, W, C) of colours."""
    from PIL import PngImagePlugin

    try:
        with PngImagePlugin.PngImageFile(io.BytesIO(data)) as png:
            check_window(*png.size)
            return np.asarray(png)
    except (OSError, SyntaxError):
        raise ValueError("a mask is no whole PNG") from None


def mask_shape(label: str, window: Bools, left: int = 0, top: int = 0) -> Shape | None:
    """From an (H, W) window whose first pixel is at `left`, `top`. None if it is empty."""
    if max(abs(left), abs(top)) > limits.MASK_SIDE:
        raise ValueError(f"a mask starts at {left}, {top}")
    xs, ys = np.flatnonzero(window.any(axis=0)), np.flatnonzero(window.any(axis=1))
    if not len(xs):
        return None
    columns = window[ys[0] : ys[-1] + 1, xs[0] : xs[-1] + 1].T
    edges = np.diff(columns, prepend=False, append=False)
    if np.count_nonzero(edges) > 2 * limits.MASK_RUNS:
        raise ValueError(f"a mask has more than the limit of {limits.MASK_RUNS:,} runs")
    x, y = edges.nonzero()
    left, top = left + xs[0], top + ys[0]
    corners = left, top, left + columns.shape[0], top + columns.shape[1]
    runs = np.column_stack([x[::2] + left, y.reshape(-1, 2) + top])
    return Shape(label, list(map(float, corners)), "mask", runs=runs)


def encoded(shape: Shape, size: Floats) -> Rle:
    """The union of an object's masks and polygons, cut to an image of this width and height."""
    from pycocotools import mask as coco_mask

    width, height = map(round, size)
    if not 0 < width * height <= limits.MASK_PIXELS or max(size) > limits.MASK_SIDE:
        raise ValueError(f"a mask's image of {width}x{height} is beyond the limit")
    masks = [
        {"size": [height, width], "counts": _counts(runs, width, height)} for runs in shape.masks
    ]
    parts = Masks(objects(masks)).rles()
    if shape.rings:
        parts += Polygons(objects([shape.rings])).rles(size[None])
    if None in parts:
        raise ValueError("a polygon lies far outside the image")
    return {"size": [height, width], "counts": coco_mask.merge(parts)["counts"].decode()}


def _counts(runs: Ints, width: int, height: int) -> list[int]:
    inside = runs[(runs[:, 0] >= 0) & (runs[:, 0] < width)]
    edges = inside[:, :1] * height + inside[:, 1:].clip(0, height)
    # Two edges in one place are an empty run, or a run that goes on in the next column.
    places, repeats = np.unique(edges, return_counts=True)
    flips = places[(repeats % 2 == 1) & (places < width * height)]
    return list(np.diff(flips, prepend=0, append=width * height).tolist())
