"""Match a block of images at a time. Images are independent, and a block stays in cache."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from boxscore.core.arrays import Array, Bools, Ints
from boxscore.core.objects import Boxes
from boxscore.core.ordering import order_by, ranks_in_runs, stable_sort
from boxscore.evaluator.engine.greedy import (
    Edges,
    first_choices,
    greedy_match,
    ordered_edges,
    settings_of,
)
from boxscore.evaluator.engine.rules import Rules, Selection
from boxscore.evaluator.overlap.pairs import Grouped, Pairs, rows_at

_HIGHEST_THRESHOLD = 1 - 1e-10  # pycocotools' guard, so that equal boxes match at 1

Rows = slice | Ints


class Block(NamedTuple):
    truth: Rows
    detection: Rows


class Matched(NamedTuple):
    ranks: Array  # of the block's detections, each among those of its image and class
    rows: Ints  # of the candidates: the detections that overlap some truth enough
    true: Array  # the settings in which each is a true positive
    absorbed: Array  # ... and those in which it matched an ignored truth
    partners: Pairs  # the true positives of the first setting, by their rows


def by_image(boxes: Boxes) -> Ints | None:
    """The rows in order of image, or None if they stand so."""
    is_sorted = not (boxes.image[1:] < boxes.image[:-1]).any()
    return None if is_sorted else stable_sort(boxes.image.copy())[0]


def blocks_of(selection: Selection, detection_order: Ints | None) -> Iterator[Block]:
    truth, detections = selection.scene.truth.boxes, selection.scene.detected
    images = np.arange(len(selection.scene.truth.images) + 1)
    orders = by_image(truth), detection_order
    starts = [
        np.searchsorted(b.image, images, sorter=o)
        for b, o in zip((truth, detections), orders, strict=True)
    ]
    marks = np.arange(selection.block_size, len(truth) + len(detections), selection.block_size)
    cuts = dict.fromkeys(np.searchsorted(starts[0] + starts[1], marks).tolist())
    for first, last in pairwise([0, *cuts, len(images) - 1]):
        spans = (slice(side[first], side[last]) for side in starts)
        yield Block(*(s if o is None else o[s] for s, o in zip(spans, orders, strict=True)))


def rank_type(rules: Rules) -> np.dtype[Any]:
    return np.min_scalar_type(max(rules.max_dets, default=1))


def match_block(selection: Selection, counted: Bools, block: Block) -> Matched:
    """`counted` is (bands, truths)."""
    rules, scene, rule = selection.rules, selection.scene, selection.rules.matching
    classes = len(scene.truth.classes)
    truth_group, detection_group = _groups(scene.truth.boxes, scene.detected, block, classes)
    order = order_by(detection_group, scene.detected.score[block.detection])
    detection_group, rows = detection_group[order], rows_at(block.detection, order)
    ranks = np.zeros(len(rows), rank_type(rules))
    if rules.max_dets:
        ranks[order] = capped = np.minimum(ranks_in_runs(detection_group), rules.max_dets[-1])
        if capped.max(initial=0) == rules.max_dets[-1]:
            kept = np.flatnonzero(capped < rules.max_dets[-1])
            detection_group, rows = detection_group[kept], rows[kept]
    is_region, thresholds = selection.is_region[block.truth], _thresholds(rules)
    covers = is_region & (rule.region_overlap == "covered")
    sides = Grouped(block.truth, truth_group), Grouped(rows, detection_group)
    candidates, edges = ordered_edges(
        selection.find_pairs(*sides, min(thresholds), covers), rule.iou_ties
    )
    if rule.choice == "best-only":
        edges = first_choices(edges, exempt=covers)  # covering is no IoU to be compared with
    if rule.regions == "count-once":
        edges = first_choices(edges, exempt=~is_region)
    wanted, counted_in = settings_of(edges.overlap, thresholds, counted[:, block.truth])
    rows, turns = rows[candidates], [counted_in[edges.truth]]
    if rule.regions == "count-once":
        to_region, score = is_region[edges.truth], scene.detected.score[rows[edges.candidate]]
        turns = [turns[0] * ~to_region, turns[0] * (to_region & (score > 0))]
    reusable = is_region & (rule.regions != "absorb-one")
    wins, true, absorbed = _match_in_turns(edges, turns, wanted, reusable)
    won = np.flatnonzero(wins & 1 != 0)
    partners = Pairs(
        rows_at(block.truth, edges.truth[won]), rows[edges.candidate[won]], edges.overlap[won]
    )
    return Matched(ranks, rows, true, absorbed, partners)


def _match_in_turns(
    edges: Edges, turns: Sequence[Array], wanted: Array, reusable: Bools
) -> tuple[Array, Array, Array]:
    """The settings that each edge wins, and in which each candidate is true, and is absorbed.

    Each turn is the settings in which each edge may give a true positive. A detection goes on to
    the next turn, and at last to the ignored truths, only where no truth was left for it.
    """
    used_once = np.zeros_like(reusable)
    wins, true = greedy_match(edges, wanted & turns[0], used_once)
    for turn in turns[1:]:
        more_wins, more = greedy_match(edges, wanted & turn & ~true[edges.candidate], used_once)
        wins, true = wins | more_wins, true | more
    _, absorbed = greedy_match(edges, wanted & ~(turns[0] | true[edges.candidate]), reusable)
    return wins, true, absorbed


def _groups(truth: Boxes, detections: Boxes, block: Block, classes: int) -> tuple[Ints, Ints]:
    """One small number for each image and class."""
    groups = [
        b.image[rows] * classes + b.label[rows]
        for b, rows in zip((truth, detections), block, strict=True)
    ]
    first = min((int(side[0]) // classes * classes for side in groups if len(side)), default=0)
    return groups[0] - first, groups[1] - first


def _thresholds(rules: Rules) -> list[float]:
    if rules.matching.strict:
        return [float(np.nextafter(threshold, 2)) for threshold in rules.iou_thresholds]
    return [min(threshold, _HIGHEST_THRESHOLD) for threshold in rules.iou_thresholds]
