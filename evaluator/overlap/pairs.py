"""An overlap finds and measures the pairs that may match. The engine knows no more of shapes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from boxscore.core.arrays import Bools, Floats, Ints
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError
from boxscore.core.objects import Boxes
from boxscore.core.records import value_record
from boxscore.core.spelling import spell


class Pairs(NamedTuple):
    """(P,) each, in the order of the truths."""

    truth: Ints
    detection: Ints
    overlap: Floats

    def take(self, rows: Ints | Bools) -> "Pairs":
        return Pairs(self.truth[rows], self.detection[rows], self.overlap[rows])

    @staticmethod
    def concatenate(parts: Sequence["Pairs"]) -> "Pairs":
        return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


NO_PAIRS = Pairs(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))


class Grouped(NamedTuple):
    """Some truths or detections. Only those of one group, such as an image and class, can pair."""

    rows: Ints | slice
    group: Ints  # one for each of the rows


# Takes truths, detections, the least overlap, and which of the truths are regions, whose overlap is
# the share of the detection inside them. Its pairs count places in the two `Grouped`.
FindPairs = Callable[[Grouped, Grouped, float, Bools | None], Pairs]


@value_record
class Overlap(ABC):
    name: ClassVar[str]  # the IoU type
    block_size: ClassVar[int] = 1 << 14  # objects that are matched at a time, by one process

    @abstractmethod
    def between(self, truth: Dataset, detections: Boxes) -> FindPairs:
        """Do what is done once for all the objects, such as checking that they have the shape."""

    def with_sigmas(self, sigmas: float | Sequence[float]) -> "Overlap":
        raise InputError(f"{spell('sigmas')} goes with {spell('iou_type', 'keypoints')}.")

    def ignored(self, truth: Boxes) -> Bools:
        """(truths,): those that COCO's rules ignore, though each absorbs one detection only."""
        return np.zeros(len(truth), bool)

    def with_areas(self, detections: Boxes) -> Boxes:
        """With the areas that put them in size bands."""
        return detections


def rows_at(rows: Ints | slice, places: Ints) -> Ints:
    return places + (rows.start or 0) if isinstance(rows, slice) else rows[places]
