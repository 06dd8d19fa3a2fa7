"""pycocotools' full arrays, which cost more than the twelve numbers and are built on request."""

from math import prod
from typing import NamedTuple

import numpy as np

from boxscore.core.arrays import Floats, Ints, ratio
from boxscore.evaluator.engine.matching import Matches
from boxscore.evaluator.engine.rules import Rules
from boxscore.evaluator.engine.tally import Tally
from boxscore.evaluator.metrics.average_precision import (
    COCO_RECALLS,
    RecallGrid,
    coco_precision,
)
from boxscore.evaluator.metrics.summary import BandScores


class CocoArrays(NamedTuple):
    """As in `COCOeval.eval`, with -1 where a class has no truths."""

    precision: Floats  # threshold, recall, class, band, cap
    recall: Floats  # threshold, class, band, cap
    scores: Floats  # like precision

    @staticmethod
    def empty(rules: Rules, class_count: int, recall_count: int = 101) -> "CocoArrays":
        rest = class_count, len(rules.bands), max(len(rules.max_dets), 1)
        thresholds = len(rules.iou_thresholds)
        # Stored with bands and caps first, since each of those is filled and read as a whole.
        shape = 2, *rest[1:], thresholds, recall_count, class_count
        # NumPy would ask for huge pages, which a virtual machine can be very slow to supply.
        cells = np.frombuffer(bytearray(8 * prod(shape)))
        precision, scores = cells.reshape(shape).transpose(0, 3, 4, 5, 1, 2)
        return CocoArrays(precision, np.empty((thresholds, *rest)), scores)

    def band_scores(self, rules: Rules, band: int) -> BandScores:
        present = self.recall[0, :, band, -1] > -1
        recall = self.recall[:, :, band].compress(present, axis=1)
        return BandScores(
            present,
            self.precision[:, :, :, band, -1].compress(present, axis=2),
            {cap: recall[..., n].copy() for n, cap in enumerate(rules.max_dets)},
        )

    def largest_difference(self, other: "CocoArrays") -> float:
        return float(
            np.max([np.abs(a - b).max(initial=0) for a, b in zip(self, other, strict=True)])
        )


def coco_arrays(matches: Matches, recalls: Floats = COCO_RECALLS) -> CocoArrays:
    rules, score, starts = matches.selection.rules, matches.detection_score, matches.class_starts
    arrays = CocoArrays.empty(rules, matches.class_count, len(recalls))
    # A recall of 0 is reached at a class's first detection, whatever became of it.
    best_score = np.where(np.diff(starts) > 0, np.append(score, 0)[starts[:-1]], 0)
    longest = int(matches.ranks.max(initial=0)) + 1
    caps = [min(cap, longest) for cap in rules.max_dets] or [longest]  # higher ones are all alike
    for band in range(len(rules.bands)):
        positives = Tally(matches, band).positives()
        grid = RecallGrid(positives, recalls)
        stretch = np.full((len(recalls), len(positives)), len(grid.label))  # which holds -1
        stretch[:, positives > 0] = grid.stretch
        by_cap = {cap: _by_stretch(Tally(matches, band, cap), grid) for cap in set(caps)}
        for column, (precision, scores, true) in enumerate(map(by_cap.__getitem__, caps)):
            precision.take(stretch, 1, arrays.precision[..., band, column], mode="clip")
            scores.take(stretch, 1, arrays.scores[..., band, column], mode="clip")
            arrays.scores[:, 0, :, band, column] = np.where(positives, best_score, -1)
            arrays.recall[..., band, column] = np.where(positives, ratio(true, positives), -1)
    return arrays


def _by_stretch(tally: Tally, grid: RecallGrid) -> tuple[Floats, Floats, Ints]:
    """Precision and scores as (thresholds, stretches + 1), and (thresholds, classes) hits."""
    settings, hit_scores = list(tally.hits()), tally.matches.detection_score[tally.positions]
    precision, scores = np.zeros((2, len(settings), len(grid.label) + 1))
    precision[:, -1] = scores[:, -1] = -1
    for threshold, hits in enumerate(settings):
        reached, firsts = grid.first_hits(hits)
        precision[threshold, :-1] = grid.best(hits, coco_precision(hits))
        scores[threshold, reached] = hit_scores[hits.rows[firsts]]
    return precision, scores, np.array([hits.counts for hits in settings])
