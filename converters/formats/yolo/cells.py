"""What stands between the class and the score of each YOLO row that is written."""

from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from boxscore.core.arrays import Bools, Floats, Ints
from boxscore.core.dataset import Dataset
from boxscore.core.shapes.boxes import from_xywh

_DECIMALS = 12  # so that pixels come back to their seven decimals
_HALF_A_DIGIT = 0.5 * 10**-_DECIMALS


class Cells(NamedTuple):
    numbers: Floats  # of all the rows, end to end
    lengths: Ints  # (N,)
    is_outside: Bools  # (N,): some coordinate is no fraction between 0 and 1
    notes: Counter[str]  # how many objects each is true of; `{}` stands for them

    @staticmethod
    def of_table(table: Floats) -> "Cells":
        """From (N, K) fractions."""
        lengths = np.full(len(table), table.shape[1])
        return Cells(table.ravel(), lengths, leave_range(table), Counter())

    def texts(self) -> list[str]:
        """With spaces between the numbers. JSON's encoder is the fastest way to them."""
        rounded = self.numbers.round(_DECIMALS)
        numbers = rounded.tolist()
        for place in np.flatnonzero(rounded == np.floor(rounded)).tolist():
            numbers[place] = int(numbers[place])
        ends = pairwise([0, *np.cumsum(self.lengths).tolist()])
        listed = msgspec.json.encode([numbers[start:end] for start, end in ends])
        return listed.replace(b",", b" ").decode()[2:-2].split("] [")


# From some objects, and the (N, 2) width and height by which to divide each one's shape.
CellsOf = Callable[[Dataset, Floats], Cells]


def leave_range(fractions: Floats) -> Bools:
    """(N,): which rows of an (N, K) table have a number outside 0 to 1."""
    return np.asarray((np.abs(fractions - 0.5) > 0.5 + _HALF_A_DIGIT).any(axis=1))


def box_fractions(dataset: Dataset, units: Floats) -> Floats:
    return from_xywh(dataset.boxes.xywh, "cxcywh") / np.tile(units, 2)


def box_cells(dataset: Dataset, units: Floats) -> Cells:
    return Cells.of_table(box_fractions(dataset, units))
