"""What the numbers in YOLO label rows mean: a box, polygon, rotated box or pose, and a score."""

import numpy as np

from boxscore.converters.formats.yolo import polygons, poses
from boxscore.converters.formats.yolo.rows import Rows, Spans
from boxscore.converters.formats.yolo.scores import scores_of, without_track_ids
from boxscore.converters.options import ReadOptions
from boxscore.core.arrays import Array, Bools, Floats
from boxscore.core.errors import Locate, collecting, refuse_rows
from boxscore.core.objects import Boxes


def interpret(
    given: Rows,
    kpt_shape: poses.KptShape | None,
    locate: Locate,
    options: ReadOptions,
    unused: set[str],
) -> tuple[Floats, Boxes]:
    """Each row's class number, and its object with the box as `cxcywh`. Bad rows are noted."""
    if options.expects_scores and not kpt_shape:
        given = polygons.with_specks_as_polygons(given)
    rows = _long_enough(given, locate)
    kpt_shape = poses.kpt_shape_of(rows, kpt_shape, locate, options)
    pose_length = kpt_shape and 5 + kpt_shape[0] * kpt_shape[1]
    tails = rows.tails
    # No fraction is as large as 2, so such a number shows tracking in a source of either kind.
    if options.expects_scores or (
        options.role == "source" and not options.box and tails.max(initial=0) >= 2
    ):
        rows = without_track_ids(rows, pose_length)
    is_tracked = rows.lengths < given.lengths

    is_pose, has_tail = np.zeros(len(rows.lengths), bool), rows.lengths % 2 == 0
    if pose_length:
        is_pose = poses.pose_rows(rows, pose_length, locate)
        has_tail = np.where(is_pose, rows.lengths > pose_length, has_tail)
    scores = scores_of(rows, has_tail, locate, options)
    if scores is None and (tails[has_tail] > 1).any():
        is_tracked = has_tail
    elif scores is None and has_tail.any():
        unused.add("score or track id")

    boxes, bare = rows.table(1, 4), rows.shortened(has_tail)
    keypoints = outlines = None
    if kpt_shape and is_pose.any():
        keypoints = poses.keypoints_of(rows, is_pose, kpt_shape)
    if (is_polygon := rows.are_long & ~is_pose).any():
        poses.refuse_hidden_poses(rows, locate, options)
        outlines, boxes[is_polygon] = polygons.polygons_of(bare, is_polygon)
    image = np.arange(len(given.counts)).repeat(np.array(given.counts, np.int64))
    return rows.values[rows.starts], Boxes(
        image,
        image,
        boxes,
        {} if scores is None else {"score": scores},
        {"track_id": _track_ids(tails, is_tracked)} if is_tracked.any() else {},
        polygons=None if options.format == "yolo-obb" else outlines,
        rotated=polygons.rotated_of(bare, is_polygon, locate, options),
        keypoints=keypoints,
    )


def _track_ids(tails: Floats, is_tracked: Bools) -> Array:
    """(N,), with None for a row that has none."""
    ids = np.full(len(tails), None)
    ids[is_tracked] = list(map(int, tails[is_tracked].tolist()))
    return ids


def _long_enough(rows: Rows, locate: Locate) -> Spans:
    """Short rows are problems, and stand in as zeros so that the other rows' problems show too."""
    values, starts, lengths = spans = rows.spans()
    is_short = lengths < 5
    with collecting(rows.problems):
        refuse_rows(
            is_short,
            lambda row: f"{locate(row)} has {lengths[row]} numbers.",
            "A row is a class, then centre x, centre y, width and height.",
        )
    if not is_short.any():
        return spans
    return Spans(
        np.append(values, np.zeros(6)),
        np.where(is_short, len(values), starts),
        np.where(is_short, 6 if (lengths == 6).any() else 5, lengths),
    )
