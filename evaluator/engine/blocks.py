"""Match a block of images at a time. Images are independent, and a block stays in cache."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore.core.arrays import Array, Bools, Ints, counting_up, run_starts, spans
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
    turns: Ints  # (images,): each one's place in the order of matching
    first_turn: int


class Matched(NamedTuple):
    ranks: Array  # of the block's detections, each among those of its image and class
    rows: Ints  # of the candidates: the detections that overlap some truth enough
    true: Array  # the settings in which each is a true positive
    absorbed: Array  # ... and those in which it matched an ignored truth
    partners: Pairs  # the true positives of the first setting, by their rows


def by_image(image: Ints) -> Ints | None:
    """The rows in order of image, or None if they stand so."""
    if not (image[1:] < image[:-1]).any():
        return None
    starts = np.flatnonzero(run_starts(image))  # an image's rows mostly stand together
    order = stable_sort(image[starts])[0]
    return counting_up(np.diff(starts, append=len(image))[order], starts[order])


def blocks_of(selection: Selection) -> Iterator[Block]:
    """Images take their turns as their detections stand, so that those need not be gathered."""
    truth, detections = selection.scene.truth.boxes, selection.scene.detected
    count = len(selection.scene.truth.images)
    starts = np.flatnonzero(run_starts(detections.image))
    shown = detections.image[starts]
    is_shown = np.zeros(count, bool)
    is_shown[shown] = True
    if stand_together := len(shown) == is_shown.sum():
        in_turn = np.append(shown, np.flatnonzero(~is_shown))
        detection_starts = np.append(starts, np.full(count + 1 - len(starts), len(detections)))
    else:
        in_turn, detection_starts = np.arange(count), _starts(detections.image, count)
    turns = np.empty(count, np.int64)
    turns[in_turn] = np.arange(count)
    truth_turns = turns[truth.image]
    orders = by_image(truth_turns), None if stand_together else by_image(detections.image)
    sides = _starts(truth_turns, count), detection_starts
    for first, last in list(spans(np.diff(sides[0] + sides[1]), selection.block_size)) or [(0, 0)]:
        parts = (slice(side[first], side[last]) for side in sides)
        rows = [p if order is None else order[p] for p, order in zip(parts, orders, strict=True)]
        yield Block(rows[0], rows[1], turns, first)


def _starts(image: Ints, count: int) -> Ints:
    """(images + 1,): where each image's objects would start if they were in order."""
    return np.append(0, np.cumsum(np.bincount(image, minlength=count)))


def rank_type(rules: Rules) -> np.dtype[Any]:
    return np.min_scalar_type(max(rules.max_dets, default=1))


def match_block(selection: Selection, counted: Bools, block: Block) -> Matched:
    """`counted` is (bands, truths)."""
    rules, scene, rule = selection.rules, selection.scene, selection.rules.matching
    classes = len(scene.truth.classes)
    truth_group = _groups(scene.truth.boxes, block.truth, block, classes)
    detection_group = _groups(scene.detected, block.detection, block, classes)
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


def _groups(boxes: Boxes, rows: Rows, block: Block, classes: int) -> Ints:
    """One small number for each image and class."""
    groups = block.turns.take(boxes.image[rows])
    groups -= block.first_turn
    groups *= classes
    groups += boxes.label[rows]
    return groups


def _thresholds(rules: Rules) -> list[float]:
    if rules.matching.strict:
        return [float(np.nextafter(threshold, 2)) for threshold in rules.iou_thresholds]
    return [min(threshold, _HIGHEST_THRESHOLD) for threshold in rules.iou_thresholds]
