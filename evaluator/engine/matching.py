"""Match every block, then rank the detections once: by class, then by falling score."""

from functools import cached_property, partial

import numpy as np

from boxscore.core.arrays import Array, Bools, Floats, Ints, keep_freed_memory
from boxscore.core.ordering import order_by, stable_sort
from boxscore.core.records import record
from boxscore.core.runtime.workers import map_each
from boxscore.evaluator.engine.blocks import blocks_of, by_image, match_block, rank_type
from boxscore.evaluator.engine.rules import Rules, Selection
from boxscore.evaluator.overlap.pairs import Pairs


@record
class Matches:
    """A detection's place in the ranking is its position. Those beyond the cap have none."""

    selection: Selection
    counted: Bools  # band by truth
    rows: Ints  # by position
    class_starts: Ints  # one more than there are classes
    ranks: Array  # by row: among those of the same image and class, where the protocol has a cap
    in_bands: Bools  # band by row
    positions: Ints  # of the candidates, rising
    true: Array  # for each candidate, the settings in which it is a true positive
    absorbed: Array  # ... and those in which it matched an ignored truth
    _partners: list[Pairs]  # of each block, by row

    @property
    def class_count(self) -> int:
        return len(self.class_starts) - 1

    @cached_property
    def detection_image(self) -> Ints:
        """By position, as are `detection_label` and `detection_score`."""
        return self.selection.scene.detected.image[self.rows]

    @cached_property
    def detection_label(self) -> Ints:
        return np.repeat(np.arange(self.class_count), np.diff(self.class_starts))

    @cached_property
    def detection_score(self) -> Floats:
        return self.selection.scene.detected.score[self.rows]

    @cached_property
    def partners(self) -> Pairs:
        """The truth and position of each true positive, at the first threshold."""
        pairs = Pairs.concatenate(self._partners)
        position = np.empty(len(self.ranks), np.int64)
        position[self.rows] = np.arange(len(self.rows))
        return pairs._replace(detection=position[pairs.detection])

    def band_bits(self, settings: Array, band: int) -> Array:
        """One band's settings, with its first threshold in the lowest bit."""
        width = len(self.selection.rules.iou_thresholds)
        bits = (settings >> band * width) & (1 << width) - 1
        return bits.astype(np.uint16) if width <= 16 else bits


def in_bands(area: Floats, rules: Rules) -> Bools:
    return np.array([(area >= band.low) & (area <= band.high) for band in rules.bands])


def match(selection: Selection) -> Matches:
    keep_freed_memory()
    rules, truth, detections = selection.rules, selection.scene.truth, selection.scene.detected
    counted = in_bands(truth.boxes.area, rules) & ~selection.is_ignored
    cap = rules.max_dets[-1] if rules.max_dets else 1
    ranks = np.zeros(len(detections), rank_type(rules))
    detection_in_bands = in_bands(detections.area, rules)
    spans = list(blocks_of(selection))
    blocks = map_each(partial(match_block, selection, counted), spans, "images", least=1)
    for span, block in zip(spans, blocks, strict=True):
        ranks[span.detection] = block.ranks

    detection_in_bands &= ~detections.flagged("excused", "outside")  # they count only if they match
    rows = by_image(detections.image) if rules.matching.score_ties == "image" else None
    if rules.matching.score_ties == "truth-file":
        rows = stable_sort(np.argsort(truth.images.source_order())[detections.image])[0]
    if ranks.max(initial=0) == cap:
        rows = np.flatnonzero(ranks < cap) if rows is None else rows[ranks[rows] < cap]
    label, score = (
        (detections.label, detections.score)
        if rows is None
        else (detections.label[rows], detections.score[rows])
    )
    rows = order_by(label, score) if rows is None else rows[order_by(label, score)]
    class_sizes = np.bincount(label, minlength=len(truth.classes))

    candidates = np.concatenate([block.rows for block in blocks])
    number = np.zeros(len(detections), np.min_scalar_type(len(candidates)))
    number[candidates] = np.arange(1, len(candidates) + 1)
    number = number.take(rows)
    positions = np.flatnonzero(number != 0)
    ranked = number[positions] - 1
    return Matches(
        selection,
        counted,
        rows,
        np.append(0, np.cumsum(class_sizes)),
        ranks,
        detection_in_bands,
        positions,
        np.concatenate([block.true for block in blocks]).take(ranked),
        np.concatenate([block.absorbed for block in blocks]).take(ranked),
        [block.partners for block in blocks],
    )
