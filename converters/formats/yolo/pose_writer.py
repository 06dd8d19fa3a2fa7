"""Write YOLO's pose rows: a class, a box, and x, y and a flag for each keypoint."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from boxscore.converters.formats.destination import Destination
from boxscore.converters.formats.yolo import writer
from boxscore.converters.formats.yolo.cells import Cells, box_fractions, leave_range
from boxscore.converters.formats.yolo.pose_settings import pose_settings
from boxscore.core.arrays import Floats
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError
from boxscore.core.spelling import spell

_PADDED = "Every pose row has {} keypoints: added unlabelled ones to {{}}."


def write(splits: Mapping[str, Dataset], destination: Destination) -> list[str]:
    columns = [dataset.boxes.keypoints for dataset in splits.values()]
    count = max((int(column.counts.max()) for column in columns if column), default=0)
    dataset = next(iter(splits.values()))  # all have the same classes
    if not count:
        raise InputError(f"{dataset.source} has no keypoints. {spell('to', 'yolo')} writes boxes.")
    return writer.write(splits, destination, partial(_cells, count), pose_settings(dataset, count))


def _cells(count: int, dataset: Dataset, units: Floats) -> Cells:
    boxes, points = dataset.boxes, np.zeros((len(dataset.boxes), count, 3))
    counts = np.zeros(len(boxes), np.int64)
    if boxes.keypoints:
        given, counts = boxes.keypoints.rows[:, :count], boxes.keypoints.counts
        points[:, : given.shape[1]] = np.nan_to_num(given)
    points[:, :, :2] /= units[:, None]
    if not boxes.scored:  # trainers check the range of unlabelled points too
        points[points[:, :, 2] == 0] = 0
    fractions = box_fractions(dataset, units)
    cells = Cells.of_table(np.hstack([fractions, points.reshape(len(boxes), -1)]))
    cells.notes[_PADDED.format(count)] = (counts < count).sum()
    coordinates = np.hstack([fractions, points[:, :, 0], points[:, :, 1]])  # without the flags
    return cells._replace(is_outside=leave_range(coordinates))
