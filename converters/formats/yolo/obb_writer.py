"""Write YOLO's oriented rows: a class, and four corners."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from boxscore.converters.formats.corners import corners_to_write
from boxscore.converters.formats.destination import Destination, notes_on_objects
from boxscore.converters.formats.yolo import writer
from boxscore.converters.formats.yolo.cells import Cells
from boxscore.core.arrays import Floats
from boxscore.core.dataset import Dataset
from boxscore.core.shapes.rotated import RotatedBoxes


def write(splits: Mapping[str, Dataset], destination: Destination) -> list[str]:
    turned, counts = {}, Counter[str]()
    for split, dataset in splits.items():
        corners, upright = corners_to_write(dataset.boxes)
        boxes = replace(dataset.boxes, rotated=RotatedBoxes(corners))
        turned[split] = replace(dataset, boxes=boxes)
        counts += upright
    return notes_on_objects(counts) + writer.write(turned, destination, _cells, {"task": "obb"})


def _cells(dataset: Dataset, units: Floats) -> Cells:
    return Cells.of_table((dataset.boxes.corners() / units[:, None]).reshape(-1, 8))
