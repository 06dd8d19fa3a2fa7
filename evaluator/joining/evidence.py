"""How well a small sample of the best detections fits the truth under some reading."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from boxscore.core.arrays import Bools, Floats, Ints, take_rows
from boxscore.core.dataset import Dataset
from boxscore.core.ordering import order_by, ranks_in_runs
from boxscore.evaluator.overlap.box import box_pairs
from boxscore.evaluator.overlap.pairs import Pairs

_BEST = 200
_OF_EACH_CLASS = 400  # shared among the classes, with at least three for each
_CONSIDERED = 20_000


class Shapes(NamedTuple):
    xywh: Floats
    relative: bool


class Sample:
    def __init__(self, truth: Dataset, detections: Dataset, rows: Ints) -> None:
        self.truth = truth
        self.boxes = detections.boxes.take(np.sort(rows))
        self.shapes = Shapes(self.boxes.xywh, detections.relative)

    @staticmethod
    def of_best(truth: Dataset, detections: Dataset, most: int = _BEST) -> "Sample":
        stride = len(detections.boxes) // _CONSIDERED | 1
        # Beyond one detection for each truth, even a good model's are false.
        count, scores = (
            min(most, max(len(truth.boxes) // stride, 5)),
            detections.boxes.score[::stride],
        )
        best = (
            np.argpartition(-scores, count)[:count]
            if count < len(scores)
            else np.arange(len(scores))
        )
        return Sample(truth, detections, best * stride)

    @staticmethod
    def of_each_class(truth: Dataset, detections: Dataset) -> "Sample":
        stride = len(detections.boxes) // _CONSIDERED | 1
        label = detections.boxes.label[::stride]
        order = order_by(label, detections.boxes.score[::stride])
        most = min(max(_OF_EACH_CLASS // len(detections.classes), 3), 40)
        return Sample(truth, detections, order[ranks_in_runs(label[order]) < most] * stride)

    def __len__(self) -> int:
        return len(self.boxes)

    def pairs(
        self, image_places: Ints, shapes: Shapes | None = None, truth_xywh: Floats | None = None
    ) -> Pairs:
        """Overlaps of 0.5 and more, whatever the class."""
        truth, image = self.truth, image_places[self.boxes.image].clip(-1)
        xywh, relative = shapes or self.shapes
        if relative != truth.relative:
            sizes = np.tile(np.vstack([truth.images.sizes, [np.nan, np.nan]])[image], 2)
            with np.errstate(divide="ignore", invalid="ignore"):
                xywh = xywh * sizes if relative else xywh / sizes
            xywh = np.nan_to_num(xywh, nan=0, posinf=0, neginf=0)
        is_sampled = np.zeros(len(truth.images) + 1, bool)
        is_sampled[image] = True
        rows = np.flatnonzero(is_sampled[truth.boxes.image] & ~truth.boxes.flagged("crowd"))
        boxes = take_rows(truth.boxes.xywh if truth_xywh is None else truth_xywh, rows)
        pairs = box_pairs(truth.boxes.image[rows], boxes, image, xywh.__getitem__, 0.5)
        return pairs._replace(truth=rows[pairs.truth])

    def fit(self, pairs: Pairs) -> Floats:
        return fit_of(pairs, len(self))


def fit_of(pairs: Pairs, detections: int) -> Floats:
    """For each detection, from just above 0 at an overlap of 0.5 to 1 for an exact shape."""
    fit = np.zeros(detections)
    np.maximum.at(fit, pairs.detection, np.maximum(2 * pairs.overlap - 1, 1e-9))
    return fit


def is_convincing(fit: Floats) -> bool:
    """More than the chance overlaps of a model that has learnt nothing."""
    is_tight = fit.sum() >= max(0.12 * len(fit), 0.8)
    return bool(is_tight or ((fit > 0).sum() >= max(0.4 * len(fit), 2) and fit.mean() >= 0.08))


def is_far_better(fit: Floats, rival: Floats) -> bool:
    gain, noise = fit.sum() - rival.sum(), np.sqrt((rival**2).sum())
    return is_convincing(fit) and bool(fit.sum() >= 2 * rival.sum() and gain > 2 * noise)


class ClassEvidence:
    """The classes of the truths on which each class's best detections lie."""

    def __init__(self, truth: Dataset, detections: Dataset, image_places: Ints) -> None:
        sample = Sample.of_each_class(truth, detections)
        self._pairs, self._truth_label = sample.pairs(image_places), truth.boxes.label
        self.label, self.placed = sample.boxes.label, sample.fit(self._pairs) > 0

    def right(self, places: Ints) -> Bools:
        """For each sampled detection, whether it lies on a truth of the class it is read as."""
        pairs, right = self._pairs, np.zeros(len(self.label), bool)
        right[
            pairs.detection[places[self.label[pairs.detection]] == self._truth_label[pairs.truth]]
        ] = True
        return right

    def contradicted(self, places: Ints) -> Bools:
        """For each class, whether its well-placed detections are nearly all on other classes."""
        placed, right = (
            np.bincount(self.label, counts, len(places))
            for counts in (self.placed, self.right(places))
        )
        return np.asarray(
            (places >= 0)
            & (((placed >= 2) & (right == 0)) | ((placed >= 5) & (right < placed / 4)))
        )

    def pairings(self) -> dict[int, tuple[int, int]]:
        """For each class that lies mostly on one of the truth's: that one, and on how many."""
        detections: dict[tuple[int, int], set[int]] = defaultdict(set)
        truths: dict[tuple[int, int], set[int]] = defaultdict(set)
        for row, truth in zip(
            self._pairs.detection.tolist(), self._pairs.truth.tolist(), strict=True
        ):
            pairing = int(self.label[row]), int(self._truth_label[truth])
            detections[pairing].add(row)
            truths[pairing].add(truth)
        placed = Counter(self.label[self.placed].tolist())
        return {
            label: (target, min(len(rows), len(truths[label, target])))
            for (label, target), rows in sorted(detections.items(), key=lambda item: len(item[1]))
            if len(rows) >= 0.75 * placed[label]
        }

    def confirms(self, places: Ints) -> bool:
        judged = self.placed & (places[self.label] >= 0)
        is_mostly_right = self.right(places).sum() >= max(0.6 * judged.sum(), 1)
        # Among many classes, a few are always confused with their like.
        return bool(is_mostly_right and self.contradicted(places).sum() <= len(places) // 12)

    def favours(self, places: Ints, rival: Ints) -> int:
        """How many detections speak for one reading, or 0 unless they far outnumber the rival's.

        Only well-placed ones count, whose class the two readings give differently.
        """
        disputed = self.placed & (places != rival)[self.label]
        right, rival_right = (
            int((self.right(mapping) & disputed).sum()) for mapping in (places, rival)
        )
        return right if right >= max(0.6 * disputed.sum(), 4 * rival_right) else 0

    def is_absurd(self, places: Ints, rival: Ints) -> bool:
        """Whether, wherever the two differ, a reading gives classes that the truth never has."""
        return not np.isin(places[places != rival], self._truth_label).any()
