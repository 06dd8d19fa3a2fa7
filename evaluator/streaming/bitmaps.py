"""A model's bitmaps as run lengths, which are a thousandth of their size.

Beyond one look for the rows in use, only each mask's own window is touched. So only that much
leaves a GPU.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from boxscore.core.arrays import Array, Bools, Ints
from boxscore.core.errors import InputError
from boxscore.core.ordering import sorted_numbers
from boxscore.core.shapes.masks import CompressedMasks
from boxscore.core.shapes.runs import Runs, offsets_of
from boxscore.evaluator.streaming.tensors import as_array


def masks_of_bitmaps(given: Any, what: str) -> CompressedMasks:
    """From an (N, H, W) or (N, 1, H, W) array or tensor of 0 and 1, or of 0 and 255."""
    bitmaps = given if _is_on_a_device(given) else as_array(given)
    if bitmaps.ndim == 4 and bitmaps.shape[1] == 1:
        bitmaps = bitmaps[:, 0]
    shape = tuple(bitmaps.shape)
    if len(shape) != 3 or not all(shape) or as_array(bitmaps[0, 0]).dtype.kind not in "biuf":
        raise InputError(f"The {what}' masks must be N x H x W or RLE, not {shape}.")
    count, height, width = shape
    corners, flips = [], []
    for top, left, window in _windows(bitmaps):
        corners.append((top, left, window.shape[1]))
        flips.append(_flips(_binary(window, what)))

    # Runs go down columns. One sort of all the flips is faster than turning each window.
    counts = np.fromiter(map(len, flips), np.int64, count)
    tops, lefts, window_widths = (side.repeat(counts) for side in np.array(corners).T)
    rows, columns = np.divmod(np.concatenate(flips), window_widths)
    sizes = np.tile([height, width], (count, 1))
    offsets = offsets_of(sizes).repeat(counts)
    positions = sorted_numbers((lefts + columns) * height + tops + rows + offsets)
    return CompressedMasks.of_runs(Runs.laid_end_to_end(positions[::2], positions[1::2], sizes))


def _is_on_a_device(given: Any) -> bool:
    return not getattr(given, "is_cpu", True)


def _windows(bitmaps: Any) -> Iterator[tuple[int, int, Array]]:
    """The top, the left and the pixels of each mask's extent."""
    is_array = isinstance(bitmaps, np.ndarray)
    # NumPy scans booleans several times as fast as other bytes.
    scanned = bitmaps.view(bool) if is_array and bitmaps.itemsize == 1 else bitmaps
    # A device is best asked once for all, and an array only about the rows in use.
    used_columns = None if is_array else as_array(scanned.any(1))
    for mask, rows in enumerate(as_array(scanned.any(2))):
        top, bottom = _span(rows)
        columns = scanned[mask, top:bottom].any(0) if used_columns is None else used_columns[mask]
        left, right = _span(columns)
        yield top, left, as_array(bitmaps[mask, top:bottom, left:right])


def _span(is_used: Bools) -> tuple[int, int]:
    flags = is_used.tobytes()
    return max(flags.find(1), 0), flags.rfind(1) + 1


def _binary(window: Array, what: str) -> Bools:
    if window.dtype == bool:
        return window
    is_set: Bools = window > 0
    if ((window < 0) | (is_set & (window != 1) & (window != 255))).any():
        raise InputError(
            f"The {what}' masks hold more than 0 and 1. Threshold them, as with masks > 0.5."
        )
    return is_set


def _flips(window: Bools) -> Ints:
    """The pixels, counted row by row, that differ from the one above; with one row more."""
    padded = np.zeros((len(window) + 2, window.shape[1]), bool)
    padded[1:-1] = window
    return np.flatnonzero(padded[1:] != padded[:-1])
