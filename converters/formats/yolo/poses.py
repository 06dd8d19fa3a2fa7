"""YOLO's pose rows: a class, a box, and two or three numbers for each keypoint."""

import numpy as np

from boxscore.converters.formats.yolo.rows import ROUNDING, STATED_FORMATS, Spans
from boxscore.converters.options import SourceOptions
from boxscore.core.arrays import Bools, Floats
from boxscore.core.errors import InputError, Locate, refuse_rows
from boxscore.core.shapes.keypoints import Keypoints
from boxscore.core.spelling import spell

KptShape = tuple[int, int]  # how many keypoints a row has, and how many numbers each


def kpt_shape_of(
    rows: Spans, given: KptShape | None, locate: Locate, options: SourceOptions
) -> KptShape | None:
    """None if the rows are no poses."""
    if options.format in ("yolo-seg", "yolo-obb"):
        return None
    kpt_shape = given or _evident_kpt_shape(_long_rows(rows))
    if options.format == "yolo-pose" and not kpt_shape and rows.are_long.any():
        raise InputError(
            f"{locate(0)}: the rows do not show how many numbers a keypoint has. Pass the count "
            f"of keypoints and that number, as in {spell('kpt_shape', (17, 3))}."
        )
    return kpt_shape


def pose_rows(rows: Spans, pose_length: int, locate: Locate) -> Bools:
    """Which rows are poses, with a score or without. The others must be boxes."""
    is_pose = (rows.lengths == pose_length) | (rows.lengths == pose_length + 1)
    refuse_rows(
        rows.are_long & ~is_pose,
        lambda row: f"{locate(row)} has {rows.lengths[row]} numbers.",
        f"By its kpt_shape a pose row has {pose_length}. Mend it, or pass the right "
        f"{spell('kpt_shape')}.",
    )
    return np.asarray(is_pose)


def keypoints_of(rows: Spans, is_pose: Bools, kpt_shape: KptShape) -> Keypoints:
    """Without flags, a point at the origin or left of it is unlabelled."""
    count, width = kpt_shape
    points = rows.take(is_pose).table(5, count * width).reshape(-1, count, width)
    if width == 2:
        points = np.dstack([points, 2.0 * (points > 0).any(axis=2)])
    table = np.full((len(is_pose), count, 3), np.nan)
    table[is_pose] = points
    return Keypoints(table)


def refuse_hidden_poses(rows: Spans, locate: Locate, options: SourceOptions) -> None:
    """Refuse rows that all read better as a box with keypoints inside it than as a polygon."""
    table = None if options.format in STATED_FORMATS else _long_rows(rows)
    if table is None or table.shape[1] < 11:
        return
    centre, size = table[:, 1:3], table[:, 3:5]
    if (np.abs(centre - 0.5) + size / 2 > 0.5 + ROUNDING).any():
        return
    for width in (2, 3):
        count = (table.shape[1] - 5) // width
        points = table[:, 5 : 5 + count * width].reshape(len(table), count, width)[:, :, :2]
        points = np.where(points == 0, centre[:, None], points)  # unlabelled ones
        are_inside = (np.abs(points - centre[:, None]) <= size[:, None] / 2 + ROUNDING).all()
        low, spread = points.min(axis=1), np.ptp(points, axis=1)
        # A polygon's second point lies near its others; a box's size has no reason to.
        strays = (size < low - spread) | (size > low + 2 * spread)
        if count > 2 and are_inside and (spread > size / 4).mean() > 0.5 and strays.any():
            raise InputError(
                f"{locate(0)}: the rows could be polygons, but look like boxes with keypoints. "
                f"Pass {spell('kpt_shape', (count, width))} for keypoints, or "
                f"{options.spell('format', 'yolo')}."
            )


def _long_rows(rows: Spans) -> Floats | None:
    """The rows that are more than a box, as a table, if they are all of one length."""
    long = rows.take(rows.are_long)
    if not len(long.lengths) or np.ptp(long.lengths):
        return None
    return long.table(0, long.lengths[0])


def _evident_kpt_shape(table: Floats | None) -> KptShape | None:
    """Rows whose every third number after the box is a visibility flag are poses."""
    if table is None or table.shape[1] < 8 or (table.shape[1] - 5) % 3:
        return None
    flags = table[:, 7::3]
    # A short polygon along the image's edge can also have only 0 and 1 in those places.
    is_telling = (flags == 2).any() or flags.size > 6
    return (flags.shape[1], 3) if is_telling and np.isin(flags, (0, 1, 2)).all() else None
