"""Match two label sets one to one, and count where they agree."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from boxscore.core.arrays import Array, Bools, Floats, Ints, objects, ratio
from boxscore.core.dataset import Dataset
from boxscore.core.objects import FLAGS, Boxes
from boxscore.evaluator.overlap.mutual import mutual_pairs
from boxscore.evaluator.overlap.pairs import Overlap, Pairs

OUTCOMES = ("matched", "other_class", "only_a", "only_b")
MATCHED, OTHER_CLASS, ONLY_A, ONLY_B = range(len(OUTCOMES))
_DIFFERENCES = ("other_class", "only_a", "only_b", "other_flags")


class ClassDisagreement(NamedTuple):
    """How often an object is of one class in A and of another in B."""

    a: str
    b: str
    objects: int


@dataclass(frozen=True, eq=False, repr=False)
class Pairing:
    """One entry for each pair, and for each object without a partner. Pairs come best first."""

    sides: tuple[Dataset, Dataset]  # A and B, on one table of images and classes
    a: Ints  # (E,), rows of A's objects, or -1
    b: Ints  # (E,)
    overlap: Floats  # (E,), NaN without a partner
    other_flags: Bools  # (E,): a matched pair differs in `crowd`, `difficult` or `ignore`

    @staticmethod
    def of(sides: tuple[Dataset, Dataset], overlap: Overlap, threshold: float) -> "Pairing":
        """Pairs of one class are made first, and then pairs of two classes from what is left."""
        a, b = (side.boxes for side in sides)
        pairs = mutual_pairs(*sides, overlap, threshold)
        other_class = a.label[pairs.truth] != b.label[pairs.detection]
        other_flags = _flag_bits(a)[pairs.truth] != _flag_bits(b)[pairs.detection]
        # Only the order of pairs that share an object decides. Ties among those go to the earlier
        # object at their other end, and so it does not matter which side is sorted by first.
        order = np.lexsort((pairs.detection, pairs.truth, other_flags, -pairs.overlap, other_class))
        won = order[_first_come(pairs.take(order))]
        pairs = pairs.take(won)
        lone_a = np.delete(np.arange(len(a)), pairs.truth)
        lone_b = np.delete(np.arange(len(b)), pairs.detection)
        lone = len(lone_a) + len(lone_b)
        return Pairing(
            sides,
            np.concatenate([pairs.truth, lone_a, np.full(len(lone_b), -1)]),
            np.concatenate([pairs.detection, np.full(len(lone_a), -1), lone_b]),
            np.append(pairs.overlap, np.full(lone, np.nan)),
            np.append((other_flags & ~other_class)[won], np.zeros(lone, bool)),
        )

    def of_both(self, column: str) -> tuple[Ints, Ints]:
        """(E,) each: A's and B's `image` or `label`, with -1 where that side has no object."""
        a, b = (np.append(getattr(side.boxes, column), -1) for side in self.sides)
        return a[self.a], b[self.b]

    @cached_property
    def image(self) -> Ints:
        return np.asarray(np.maximum(*self.of_both("image")))

    @cached_property
    def outcome(self) -> Ints:
        """(E,): places in `OUTCOMES`."""
        a, b = self.of_both("label")
        return np.select([a == b, b < 0, a < 0], [MATCHED, ONLY_A, ONLY_B], OTHER_CLASS)

    def overall(self) -> dict[str, Array]:
        everything = np.zeros(len(self.a), np.int64)
        return self._tally(everything, everything, 1)

    def by_image(self) -> dict[str, Array]:
        return self._tally(self.image, self.image, len(self.sides[0].images))

    def by_class(self) -> dict[str, Array]:
        """A pair of two classes counts under both."""
        return self._tally(*self.of_both("label"), len(self.sides[0].classes))

    def _tally(self, group_a: Ints, group_b: Ints, groups: int) -> dict[str, Array]:
        """Each entry counts for the group of its object in A, and for that of its object in B."""

        def count(is_counted: Bools, group: Ints = group_a) -> Ints:
            return np.bincount(group[is_counted], minlength=groups)

        is_matched, is_other = self.outcome == MATCHED, self.outcome == OTHER_CLASS
        matched, of_a, of_b = count(is_matched), count(self.a >= 0), count(self.b >= 0, group_b)
        total = np.bincount(group_a[is_matched], self.overlap[is_matched], groups)
        columns = {
            "objects_a": of_a,
            "objects_b": of_b,
            "F1": ratio(2 * matched, of_a + of_b),
            "mean_IoU": ratio(total, matched),
            "matched": matched,
            "other_class": count(is_other) + count(is_other & (group_a != group_b), group_b),
            "only_a": count(self.outcome == ONLY_A),
            "only_b": count(self.outcome == ONLY_B, group_b),
            "other_flags": count(self.other_flags),
        }
        return columns | {"differences": np.sum([columns[key] for key in _DIFFERENCES], axis=0)}

    def class_disagreements(self) -> list[ClassDisagreement]:
        """The most frequent first."""
        labels = np.column_stack(self.of_both("label"))[self.outcome == OTHER_CLASS]
        labels, counts = np.unique(labels, axis=0, return_counts=True)
        order = np.lexsort((labels.max(axis=1), labels.min(axis=1), -counts))
        names = objects(self.sides[0].classes.names)[labels[order]]
        return list(map(ClassDisagreement, *names.T, counts[order].tolist()))

    def differing_images(self) -> Ints:
        """Their rows: those with the most differences first, and of equals the lowest in F1."""
        table = self.by_image()
        differences = table["differences"]
        return np.lexsort((table["F1"], -differences))[: np.count_nonzero(differences)]


def _flag_bits(boxes: Boxes) -> Array:
    return np.packbits([boxes.flagged(flag) for flag in FLAGS], axis=0).ravel()


def _first_come(pairs: Pairs) -> Bools:
    """Which pairs are made, if each in turn is made where both its objects are still free."""
    wins = (np.bincount(pairs.truth)[pairs.truth] == 1) & (
        np.bincount(pairs.detection)[pairs.detection] == 1
    )
    contested = np.flatnonzero(~wins)  # few: most objects overlap only their partner
    taken_a, taken_b = set(), set()
    ends = (rows[contested].tolist() for rows in (pairs.truth, pairs.detection))
    for row, a, b in zip(contested.tolist(), *ends, strict=True):
        if a not in taken_a and b not in taken_b:
            wins[row] = True
            taken_a.add(a)
            taken_b.add(b)
    return np.asarray(wins)
