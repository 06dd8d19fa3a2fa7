"""Outlines. An object's polygon may have several parts, which are filled and united."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, Self

import msgspec
import numpy as np

from boxscore.core import limits
from boxscore.core.arrays import Array, Floats, Ints, objects
from boxscore.core.errors import InputError, quote
from boxscore.core.runtime.workers import map_batches
from boxscore.core.shapes.column import EncodedColumn, Transform
from boxscore.core.shapes.masks import CompressedMasks, Rle
from boxscore.core.shapes.rings import Rings

BATCH = 2000  # objects
_decode_regular = msgspec.json.Decoder(list[list[list[float]]]).decode


class Polygons(EncodedColumn):
    """A row is a list of parts, each x, y, x, y, ..."""

    @classmethod
    def of_rings(cls, rings: Rings) -> Self:
        """Rows are kept as text, which takes a third of the memory of lists."""
        lists = ([part.ravel().tolist() for part in parts] for parts in rings.by_object())
        rows = [msgspec.Raw(msgspec.json.encode(parts)) if parts else None for parts in lists]
        return cls(objects(rows))

    @classmethod
    def of_arrays(cls, rings: Sequence[Floats]) -> Self:
        """From one (P, 2) ring for each object."""
        return cls(objects([[ring.ravel().tolist()] for ring in rings]))

    def quadrilaterals(self) -> Floats:
        """(N, 4, 2): the polygons that are one part of four points, and NaN for the others."""
        rings, corners = self.rings(), np.full((len(self), 4, 2), np.nan)
        rows = np.flatnonzero((rings.ring_counts == 1) & (rings.object_point_counts == 4))
        corners[rows] = rings.take(rows).points.reshape(-1, 4, 2)
        return corners

    def parts(self) -> list[list[list[float]]]:
        """For each object. As in pycocotools, an odd last number is dropped."""
        return list(map(_parts, self.decoded()))

    def rings(self) -> Rings:
        # Most are regular, and still JSON text. Those decode at once, far faster.
        with suppress(TypeError, msgspec.DecodeError):
            parts = _decode_regular(b"[%b]" % b",".join(self.rows.tolist()))
            if not any(len(part) % 2 for part in chain.from_iterable(parts)):
                return _rings_of(parts)
        return _rings_of(self.parts())

    def transform(self, transform: Transform) -> Self:
        def moved(rows: Ints) -> Array:
            rings = self.take(rows).rings()
            points = transform.take(rows[rings.owners]).points(rings.points[:, None])
            return self.of_rings(rings._replace(points=points[:, 0])).rows

        return type(self)(self._in_batches(moved))

    def bounds(self) -> Floats:
        return self.rings().bounds()

    def masks(self, sizes: Floats) -> CompressedMasks:
        """Filled by pycocotools' rule on images of these (N, 2) sizes; none if a size is NaN."""
        from boxscore.core.shapes.filling import filled

        runs, is_filled = filled(self.rings(), sizes)
        return CompressedMasks.of_runs(runs).only(is_filled)

    def rles(self, sizes: Floats) -> list[Rle | None]:
        return self.masks(sizes).rles()

    def area(self, xywh: Floats, sizes: Floats) -> Floats:
        from boxscore.core.shapes.filling import filled

        def areas(rows: Ints) -> Floats:
            runs, is_filled = filled(self.take(rows).rings(), sizes[rows])
            return np.where(is_filled, runs.areas, np.nan)

        return self._in_batches(areas)

    def _in_batches(self, work: Callable[[Ints], Array]) -> Array:
        """Decoded polygons are large, so only some exist at a time."""
        batches = map_batches(
            lambda rows: work(np.array(rows)), range(len(self)), "polygons", BATCH
        )
        return np.concatenate(batches) if batches else work(np.arange(0))


def _rings_of(parts: list[list[list[float]]]) -> Rings:
    rings = list(chain.from_iterable(parts))
    try:
        points = np.fromiter(chain.from_iterable(rings), np.float64).reshape(-1, 2)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"A polygon holds more than numbers ({error}). Mend it.") from None
    if not np.abs(points).max(initial=0) <= limits.MAGNITUDE:
        raise InputError("A polygon has a point that is not finite. Mend it.")
    counts = (np.fromiter(map(len, items), np.int64, len(items)) for items in (rings, parts))
    return Rings(points, next(counts) // 2, next(counts))


def _parts(polygon: Any) -> list[list[float]]:
    if not polygon:
        return []
    if not isinstance(polygon, list):
        raise InputError(f"The polygon {quote(polygon)} is no list of parts. Mend it.")
    parts = polygon if all(isinstance(part, list) for part in polygon) else [polygon]
    return [part[:-1] if len(part) % 2 else part for part in parts]
