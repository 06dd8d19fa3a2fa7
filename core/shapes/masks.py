"""Masks, as COCO's run-length encoding: `size` is height and width, and runs go down columns."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Annotated, Any, Self, TypedDict

import msgspec
import numpy as np

from boxscore.core import limits
from boxscore.core.arrays import (
    Array,
    Bools,
    Floats,
    Ints,
    firsts_of,
    objects,
    spans,
    take_rows,
)
from boxscore.core.errors import InputError, quote
from boxscore.core.runtime.workers import map_each
from boxscore.core.shapes.column import EncodedColumn, Transform
from boxscore.core.shapes.run_text import SPARE
from boxscore.core.shapes.runs import Runs

Rle = dict[str, Any]  # compressed, as pycocotools.mask takes it

_CHARACTERS_AT_ONCE = 1 << 18
_LEAST_BATCHES_TO_SHARE = 4
_Side = Annotated[int, msgspec.Meta(ge=1, le=int(limits.MASK_PIXELS**0.5))]


class _Compressed(TypedDict):
    size: Annotated[list[_Side], msgspec.Meta(min_length=2, max_length=2)]
    counts: str


_decode_compressed: Callable[[bytes], Any] = msgspec.json.Decoder(list[_Compressed | None]).decode


def rle_of(bitmap: Array) -> Rle:
    """From an (H, W) array that is not 0 inside. Its counts are text, as JSON needs them."""
    from pycocotools import mask as coco_mask

    rle = coco_mask.encode(np.asfortranarray(bitmap != 0, np.uint8))
    return {"size": list(rle["size"]), "counts": rle["counts"].decode()}


def bitmap_of(rle: Rle) -> Array:
    """(H, W) of 0 and 1."""
    height, width = rle["size"]
    refuse_unpacking(width, height)
    runs, is_broken = CompressedMasks.of_rles([rle]).runs()
    if is_broken.any():
        raise InputError(f"The runs of the mask {quote(rle)} do not fit its size.")
    flips = np.column_stack([runs.starts, runs.ends]).ravel()
    lengths = np.diff(flips, prepend=0, append=height * width)
    return (np.arange(len(lengths)) % 2).astype(np.uint8).repeat(lengths).reshape(width, height).T


def refuse_unpacking(width: int, height: int) -> None:
    """A few bytes can claim a mask of any size."""
    if width * height > limits.MASK_WINDOW_PIXELS:
        raise InputError(
            f"A mask of {width}x{height} is beyond the limit of {limits.MASK_WINDOW_PIXELS:,} "
            "pixels that can be unpacked. It can be written as COCO, and scored as segm."
        )


class Masks(EncodedColumn):
    """A row's `counts` is a list of runs, or their compressed text."""

    def rles(self) -> list[Rle | None]:
        # Most are compressed, and still JSON text. Those decode at once, far faster.
        with suppress(TypeError, msgspec.DecodeError):
            rows = (b"null" if row is None else row for row in self.rows.tolist())
            return list(_decode_compressed(b"[%b]" % b",".join(rows)))
        return [_compressed(mask) if mask else None for mask in self.decoded()]

    def compressed(self) -> "CompressedMasks":
        return self._in_one_buffer

    @cached_property
    def _in_one_buffer(self) -> "CompressedMasks":
        return CompressedMasks.of_rles(self.rles())

    def transform(self, transform: Transform) -> Self:
        """Each mask comes to have its image's new size."""
        rows = self.rows.copy()
        swaps = np.zeros(len(self), bool) if transform.swaps is None else transform.swaps
        moving = np.flatnonzero(self.present & (swaps | (transform.scale != 1).any(axis=1)))
        for row, rle in zip(moving, filter(None, self.take(moving).rles()), strict=True):
            bitmap = bitmap_of(rle).T if swaps[row] else bitmap_of(rle)
            for axis, side, scale in zip(
                (1, 0), transform.sizes[row], transform.scale[row], strict=True
            ):
                nearest = (
                    (np.arange(round(side)) + 0.5) * bitmap.shape[axis] / round(side)
                ).astype(int)
                bitmap = bitmap.take(nearest[::-1] if scale < 0 else nearest, axis)
            rows[row] = rle_of(bitmap)
        return type(self)(rows)

    def bounds(self) -> Floats:
        return self.compressed().measures[:, :4].copy()

    def area(self, xywh: Floats, sizes: Floats) -> Floats:
        return self.compressed().measures[:, 4].copy()


class CompressedMasks(Masks):
    """Masks whose texts share one buffer, as run_text.py has them, with no Python object for each.

    Attributes:
        sizes: (N, 2) height and width, 0 for an object without a mask.
    """

    def __init__(
        self,
        text: bytes,
        lengths: Ints,
        sizes: Ints,
        starts: Ints | None = None,
        measures: Floats | None = None,
    ) -> None:
        self._text, self._lengths, self.sizes, self._measures = text, lengths, sizes, measures
        self._starts = firsts_of(lengths) if starts is None else starts

    @classmethod
    def of_rles(cls, rles: Sequence[Rle | None]) -> Self:
        given = [rle or {"size": (0, 0), "counts": b"0"} for rle in rles]
        counts = (rle["counts"] for rle in given)
        texts = [c.encode(errors="backslashreplace") if isinstance(c, str) else c for c in counts]
        sizes = np.fromiter(chain.from_iterable(rle["size"] for rle in given), np.int64)
        lengths = np.fromiter(map(len, texts), np.int64) + len(SPARE)
        return cls(SPARE.join([*texts, b""]), lengths, sizes.reshape(-1, 2))

    @classmethod
    def of_runs(cls, runs: Runs) -> Self:
        return cls(*runs.text(), runs.sizes, measures=_measures_of(runs))

    @classmethod
    def blank(cls, count: int) -> Self:
        return cls.of_rles([None] * count)

    @classmethod
    def concatenate(cls, parts: Sequence[Masks]) -> Self:
        each = [part.compressed() for part in parts]
        known = [part._measures for part in each if part._measures is not None]
        return cls(
            b"".join(part._own_text() for part in each),
            np.concatenate([part._lengths for part in each]),
            np.concatenate([part.sizes for part in each]),
            measures=np.concatenate(known) if len(known) == len(each) else None,
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def take(self, rows: Ints | slice) -> Self:
        measures = None if self._measures is None else take_rows(self._measures, rows)
        sizes = take_rows(self.sizes, rows)
        return type(self)(self._text, self._lengths[rows], sizes, self._starts[rows], measures)

    def only(self, kept: Bools) -> Self:
        """The other objects have no mask."""
        return type(self)(self._text, self._lengths, self.sizes * kept[:, None], self._starts)

    @cached_property
    def rows(self) -> Array:  # type: ignore[override]
        return objects(self.rles())

    @property
    def present(self) -> Bools:
        return np.asarray(self.sizes[:, 0] > 0)

    def compressed(self) -> Self:
        return self

    def rles(self) -> list[Rle | None]:
        ends = self._starts + self._lengths - len(SPARE)
        return [
            {"size": size, "counts": self._text[start:end].decode()} if size[0] else None
            for size, start, end in zip(
                self.sizes.tolist(), self._starts.tolist(), ends.tolist(), strict=True
            )
        ]

    def transform(self, transform: Transform) -> Self:
        return self.concatenate([Masks(self.rows).transform(transform)])

    def runs(self) -> tuple[Runs, Bools]:
        """Also (N,): which are broken, in that their runs do not add up to their size."""
        return Runs.of_text(self._own_text(), self._lengths, self.sizes)

    @property
    def measures(self) -> Floats:
        """(N, 5): x, y, width, height and pixels; NaN where a mask is missing or broken."""
        if self._measures is None:
            measures, rows = np.full((len(self), 5), np.nan), np.flatnonzero(self.present)
            batches = [rows[a:b] for a, b in spans(self._lengths[rows], _CHARACTERS_AT_ONCE)]
            if batches:
                measured = map_each(self._measured, batches, "masks", _LEAST_BATCHES_TO_SHARE)
                measures[rows] = np.concatenate(measured)
            self._measures = measures
        return self._measures

    def _measured(self, rows: Ints) -> Floats:
        runs, is_broken = self.take(rows).runs()
        if not is_broken.any():
            return _measures_of(runs)
        measures = np.full((len(rows), 5), np.nan)
        measures[~is_broken] = self._measured(rows[~is_broken])
        return measures

    def _own_text(self) -> bytes | memoryview:
        """Of these masks alone, in their order."""
        text, starts, ends = memoryview(self._text), self._starts, self._starts + self._lengths
        if len(self) and (starts[1:] == ends[:-1]).all():
            return text[starts[0] : ends[-1]]
        return b"".join([text[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)])


def _measures_of(runs: Runs) -> Floats:
    start, end = runs.extents[:, :2], runs.extents[:, 2:]
    return np.column_stack([start, end - start, runs.areas])


def _compressed(mask: Any) -> Rle:
    from pycocotools import mask as coco_mask

    try:
        height, width = map(int, mask["size"])
        counts = mask["counts"]
        if min(height, width) < 1 or height * width > limits.MASK_PIXELS:
            raise ValueError
        if isinstance(counts, str | bytes):
            return {"size": [height, width], "counts": counts}
        return dict(
            coco_mask.frPyObjects({"size": [height, width], "counts": counts}, height, width)
        )
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError(
            f"The mask {quote(mask)} needs `counts` of whole numbers from 0, and a `size` of up to "
            f"{limits.MASK_PIXELS:,} pixels. Mend it."
        ) from None
