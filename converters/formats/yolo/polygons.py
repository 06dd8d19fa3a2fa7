"""YOLO's rows of points: a polygon, or the four corners of a rotated box."""

import numpy as np

from boxscore.converters.formats.yolo.rows import Rows, Spans
from boxscore.converters.options import SourceOptions
from boxscore.core.arrays import Bools, Floats, counting_up
from boxscore.core.errors import Locate, refuse_rows
from boxscore.core.shapes.polygons import Polygons
from boxscore.core.shapes.rings import Rings
from boxscore.core.shapes.rotated import RotatedBoxes

_NEIGHBOURS = 0.01  # of the image: two points of a speck's outline lie no further apart


def polygons_of(rows: Spans, is_polygon: Bools) -> tuple[Polygons, Floats]:
    """The column, and the extents (polygons, 4) as `cxcywh`. The rows are without scores."""
    own = rows.take(is_polygon)
    counts = own.lengths // 2
    points = own.values[counting_up(2 * counts, own.starts + 1)].reshape(-1, 2)
    firsts = np.cumsum(counts) - counts
    low, high = np.minimum.reduceat(points, firsts), np.maximum.reduceat(points, firsts)
    with np.errstate(invalid="ignore", over="ignore"):  # infinities are refused, in words, later
        extents = np.hstack([(low + high) / 2, high - low])
    return Polygons.of_rings(Rings(points, counts, is_polygon.astype(np.int64))), extents


def rotated_of(
    rows: Spans, is_polygon: Bools, locate: Locate, options: SourceOptions
) -> RotatedBoxes | None:
    """Rows, without their scores, may be rotated boxes if all of them have four points."""
    has_four = is_polygon & (rows.lengths == 9)
    if options.format == "yolo-obb":
        refuse_rows(
            ~has_four,
            lambda row: f"{locate(row)} has {rows.lengths[row] - 1} numbers for its shape.",
            f"A rotated box has 8. Mend it, or pass {options.spell('format', 'yolo-seg')}.",
        )
    if options.format == "yolo-seg" or not (len(has_four) and has_four.all()):
        return None
    return RotatedBoxes(rows.table(1, 8).reshape(-1, 4, 2))


def with_specks_as_polygons(rows: Rows) -> Rows:
    """Among predicted polygons, give three points to those of masks too small to have them."""
    _, starts, lengths = spans = rows.spans()
    if lengths.max(initial=0) < 8:
        return rows
    is_speck = (lengths > 1) & (lengths < 5)  # a class, at most one point, a score, a track id
    pairs = np.flatnonzero(lengths == 6)  # a box, unless its numbers are two neighbouring points
    x1, y1, x2, y2 = spans.take(pairs).table(1, 4).T
    is_speck[pairs] = np.isclose(x1, x2, 0, _NEIGHBOURS) & np.isclose(y1, y2, 0, _NEIGHBOURS)
    if not is_speck.any():
        return rows
    specks = np.flatnonzero(is_speck)
    missing = 6 - (lengths[specks] - 2) // 2 * 2
    places = counting_up(missing)
    first_points = rows.values.take(starts[specks].repeat(missing) + 1 + places % 2, mode="clip")
    added = np.where((missing < 6).repeat(missing), first_points, 0)
    values = np.insert(rows.values, (starts[specks] + 1).repeat(missing), added)
    lengths = lengths.copy()
    lengths[specks] += missing
    return Rows(values, lengths, rows.counts, rows.problems)
