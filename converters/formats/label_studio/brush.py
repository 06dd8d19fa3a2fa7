"""Label Studio's brush: an image's RGBA values, run-length encoded and packed bit by bit."""

from bisect import bisect_left

import numpy as np

from boxscore.converters.formats.labelled_masks import check_window, row_runs
from boxscore.core.arrays import Bools

_CHANNELS = 4  # the last, alpha, is the mask
_VALUE_WIDTH, _LENGTH_WIDTHS = 8, (3, 4, 8, 16)  # in bits, as Label Studio itself chooses them


class _Bits:
    """Numbers of any width from bytes, highest bit first."""

    def __init__(self, data: bytes) -> None:
        self._digits = f"{int.from_bytes(data):0{8 * len(data)}b}"
        self._place = 0

    def take(self, width: int) -> int:
        start, self._place = self._place, self._place + width
        if self._place > len(self._digits):
            raise ValueError("a brush's rle is cut short")
        return int(self._digits[start : self._place], 2)


def painted(rle: list[int], width: int, height: int) -> Bools:
    """(H, W). Strokes have soft edges, so a pixel counts from half of the strongest alpha."""
    check_window(width, height)
    bits = _Bits(bytes(iter(rle)))  # `bytes` would take a bare number for a length
    total, value_width = bits.take(32), bits.take(5) + 1
    length_widths = [bits.take(4) + 1 for _ in range(4)]
    if total != _CHANNELS * width * height:
        raise ValueError(f"a brush has {total // _CHANNELS:,} pixels, not {width}x{height}")
    values, ends = [], [0]
    while ends[-1] < total:
        repeats = bits.take(1)
        length = bits.take(length_widths[bits.take(2)]) + 1
        for step in [length] if repeats else [1] * length:
            values.append(bits.take(value_width))
            ends.append(ends[-1] + step)
    pixels = np.diff(np.minimum(ends, total) // _CHANNELS)  # how many alphas each value gives
    alphas = np.array(values)
    return np.repeat(2 * alphas > alphas[pixels > 0].max(), pixels).reshape(height, width)


def brush_of(window: Bools, left: int, top: int, size: tuple[int, int]) -> list[int]:
    """The bytes for an image of this width and height: white in the mask, and else clear."""
    (width, height), (rows, columns) = size, window.shape
    pixels = np.pad(window, ((top, height - top - rows), (left, width - left - columns)))
    header = [(_CHANNELS * pixels.size, 32), (_VALUE_WIDTH - 1, 5)]
    header += [(bits - 1, 4) for bits in _LENGTH_WIDTHS]
    digits, longest = [f"{number:0{bits}b}" for number, bits in header], 1 << _LENGTH_WIDTHS[-1]
    for place, run in enumerate((_CHANNELS * row_runs(pixels)).tolist()):
        value = "01"[place % 2] * _VALUE_WIDTH
        for start in range(0, run, longest):
            stored = min(run - start, longest) - 1
            choice = bisect_left(_LENGTH_WIDTHS, stored.bit_length())
            digits.append(f"1{choice:02b}{stored:0{_LENGTH_WIDTHS[choice]}b}{value}")
    return list(np.packbits(np.frombuffer("".join(digits).encode(), np.uint8) & 1).tolist())
