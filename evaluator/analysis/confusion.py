"""Which classes are taken for which."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from boxscore.core.arrays import Bools, Floats, Ints
from boxscore.evaluator.analysis.outcomes import Outcomes
from boxscore.evaluator.engine.greedy import greedy_match, ordered_edges
from boxscore.evaluator.engine.tally import FALSE

BACKGROUND = "(background)"
_BITS = 64  # thresholds that are matched at once


@dataclass(frozen=True, eq=False)
class Confusion:
    """The cells that are not 0. The last class is the background."""

    classes: list[str]
    score_threshold: float
    iou: float
    truth: Ints
    predicted: Ints
    count: Ints

    @property
    def matrix(self) -> Ints:
        """Truth by predicted. The diagonal holds each class's true positives."""
        matrix = np.zeros((len(self.classes),) * 2, np.int64)
        matrix[self.truth, self.predicted] = self.count
        return matrix


class Mixups(NamedTuple):
    """False positives that take a missed truth of another class, at some score thresholds."""

    detection: Ints  # (M,) positions
    truth: Ints  # (M,)
    holds: Bools  # (M, thresholds)


class Cells(NamedTuple):
    """The cells that are not 0 at every threshold, by truth and then by predicted class."""

    truth: Ints  # (C,)
    predicted: Ints  # (C,)
    counts: Ints  # (C, thresholds)


def confusion(outcomes: Outcomes, score_threshold: float) -> Confusion:
    thresholds = np.array([score_threshold], float)
    cells = cells_at(outcomes, thresholds, mixups_at(outcomes, thresholds))
    names = [*outcomes.matches.selection.scene.truth.classes.distinct_names(), BACKGROUND]
    return Confusion(
        names, score_threshold, outcomes.iou, cells.truth, cells.predicted, cells.counts[:, 0]
    )


def mixups_at(outcomes: Outcomes, thresholds: Floats) -> Mixups:
    """After the protocol's own matches, false positives take missed truths of other classes."""
    matches, pairs = outcomes.matches, outcomes.near_misses
    score, truth_label = matches.detection_score, matches.selection.scene.truth.boxes.label
    pairs = pairs.take(
        (truth_label[pairs.truth] != matches.detection_label[pairs.detection])
        & (pairs.overlap >= outcomes.iou)
        & ~(outcomes.found_scores[pairs.truth] >= score[pairs.detection])
    )
    rivals, place = np.unique(pairs.detection, return_inverse=True)
    by_score = np.argsort(-score[rivals], kind="stable")
    _, edges = ordered_edges(pairs._replace(detection=np.argsort(by_score)[place]), "first")
    detection = rivals[by_score][edges.candidate]

    holds = np.zeros((len(detection), len(thresholds)), bool)
    for start in range(0, len(thresholds), _BITS):
        some = thresholds[start : start + _BITS]
        bits = np.uint64(1) << np.arange(len(some), dtype=np.uint64)
        is_missed = ~(outcomes.found_scores[edges.truth, None] >= some)
        wanted = ((score[detection, None] >= some) & is_missed) @ bits
        won, _ = greedy_match(edges, wanted, np.zeros(len(truth_label), bool))
        holds[:, start : start + _BITS] = won[:, None] & bits != 0
    ever = holds.any(axis=1)
    return Mixups(detection[ever], edges.truth[ever], holds[ever])


def cells_at(outcomes: Outcomes, thresholds: Floats, mixups: Mixups) -> Cells:
    """The matrix at each of the falling `thresholds`, for which the `mixups` were found."""
    matches, background = outcomes.matches, outcomes.matches.class_count
    truth_label, classes = matches.selection.scene.truth.boxes.label, np.arange(background)
    is_false, is_found = outcomes.status == FALSE, outcomes.counted & outcomes.matched_truths()

    def kept(label: Ints, score: Floats) -> Ints:
        """(classes, thresholds): how many have at least that score."""
        width = len(thresholds) + 1
        cell = label * width + np.searchsorted(-thresholds, -score)
        counts = np.bincount(cell, minlength=background * width).reshape(background, width)
        return counts.cumsum(axis=1)[:, :-1]

    found = kept(truth_label[is_found], outcomes.found_scores[is_found])
    false = kept(matches.detection_label[is_false], matches.detection_score[is_false])
    missed = np.bincount(truth_label[outcomes.counted], minlength=background)[:, None] - found
    labelled, taken_for = truth_label[mixups.truth], matches.detection_label[mixups.detection]
    between, cell = np.unique(labelled * (background + 1) + taken_for, return_inverse=True)
    parts = [
        (between, _sums(cell, mixups.holds, len(between))),
        (classes * (background + 2), found),
        (
            classes * (background + 1) + background,
            missed - _sums(labelled, mixups.holds, background),
        ),
        (
            background * (background + 1) + classes,
            false - _sums(taken_for, mixups.holds, background),
        ),
    ]
    cells, counts = (np.concatenate(side) for side in zip(*parts, strict=True))
    order = np.argsort(cells)
    order = order[counts[order].any(axis=1)]
    return Cells(*np.divmod(cells[order], background + 1), counts[order])


def _sums(group: Ints, holds: Bools, group_count: int) -> Ints:
    """(groups, thresholds): how many of each group's mix-ups hold."""
    return np.column_stack([np.bincount(group[at], minlength=group_count) for at in holds.T])
