"""Truths and detections in one table, with all that the page needs to draw each at any stop."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from boxscore.core.arrays import Bools, Floats, Ints
from boxscore.core.objects import Boxes
from boxscore.core.ordering import order_by, ranks_in_runs
from boxscore.evaluator.analysis.confusion import Mixups
from boxscore.evaluator.analysis.outcomes import CLASS, KINDS
from boxscore.report.lookups import Table, printed, stop_of
from boxscore.report.model import Model
from boxscore.report.outlines import outlines_of

MARK_KINDS = (*KINDS, "truth", "ignored truth")
TRUTH, IGNORED_TRUTH = range(len(KINDS), len(MARK_KINDS))
_MANY = 200_000  # marks, from which tenths of a pixel would take megabytes
_MOST_OUTLINES = 4000  # each takes a millisecond to trace, and up to a few kilobytes


@dataclass(frozen=True, eq=False)
class Marks:
    """One model's truths, and then its ranked detections. Each array is (N,) but `xywh`."""

    model: Model
    stops: Floats
    mixups: Mixups
    image: Ints
    label: Ints
    xywh: Floats  # (N, 4), in pixels
    kind: Ints  # an index into MARK_KINDS
    score: Floats  # for a truth, that of the detection that found it, or NaN
    about: Ints  # for a detection, the class of the truth that its kind is about; else -1
    overlap: Floats  # with that truth

    @classmethod
    def of(cls, model: Model, stops: Floats, mixups: Mixups) -> Self:
        outcomes, scene = model.result.outcomes, model.result.selection.scene
        truth, matches = scene.truth.boxes, outcomes.matches
        image = np.append(truth.image, matches.detection_image)
        xywh = np.vstack([truth.xywh, scene.detected.xywh[matches.rows]])
        if scene.truth.relative:
            xywh = xywh * np.tile(scene.truth.images.sizes[image], 2)
        return cls(
            model,
            stops,
            mixups,
            image,
            np.append(truth.label, matches.detection_label),
            np.nan_to_num(xywh).clip([-np.inf, -np.inf, 0, 0]),
            np.append(np.where(outcomes.counted, TRUTH, IGNORED_TRUTH), outcomes.verdicts.kind),
            np.append(outcomes.found_scores, matches.detection_score),
            np.append(truth.label, -1)[np.append(np.full(len(truth), -1), outcomes.verdicts.truth)],
            np.append(np.full(len(truth), np.nan), outcomes.verdicts.overlap),
        )

    @property
    def truth_count(self) -> int:
        return len(self.model.result.outcomes.counted)

    @property
    def is_false(self) -> Bools:
        return (self.kind >= CLASS) & (self.kind < TRUTH)

    @property
    def is_mistake(self) -> Bools:
        """At the model's own threshold."""
        is_kept = self.score >= self.model.threshold
        return np.where(self.kind == TRUTH, ~is_kept, self.is_false & is_kept)

    def examples(self, among: Bools) -> tuple[Ints, Ints]:
        """The mistakes worth a crop, and the turn of each: every group's first has turn 0.

        The groups are each class's false alarms by score, its misses by size, and each confusion.
        """
        classes = len(self.model.rows)
        false = np.flatnonzero(self.is_false)
        missed = np.flatnonzero(self.is_mistake & (self.kind == TRUTH))
        holds = self.mixups.holds[:, stop_of(self.stops, self.model.threshold)]
        mixed, taken = self.mixups.detection[holds] + self.truth_count, self.mixups.truth[holds]
        rows = np.concatenate([false, missed, mixed])
        part = np.concatenate([np.zeros_like(false), np.ones_like(missed), 2 + self.label[taken]])
        weight = np.where(part == 1, self.xywh[rows, 2:].prod(axis=1), self.score[rows])
        rows, part, weight = (column[among[rows]] for column in (rows, part, weight))
        _, group = np.unique(part * classes + self.label[rows], return_inverse=True)
        order = order_by(group, weight)
        rows, group = rows[order], group[order]
        # The many confusions that happened once or twice wait for the classes' second examples.
        mistakes = np.bincount(group, self.is_mistake[rows])[group]
        turn = ranks_in_runs(group) + 2 * ((part[order] > 1) & (mistakes < 3))
        order = np.lexsort((-mistakes, turn))
        return rows[order], turn[order]

    def table(self, rows: Ints, picture: Ints, is_listed: Bools) -> Table:
        """These marks, by rising `picture`. Those that are `listed` may stand as examples."""
        has_shapes = self.model.result.iou_type != "bbox"
        outlines = self._outlines(rows, picture) if has_shapes else {}
        boxes = self.xywh[rows]
        boxes = boxes.round(1) if len(rows) < _MANY else boxes.round().astype(np.int64)
        return {
            "picture": picture.tolist(),
            "label": self.label[rows].tolist(),
            "box": boxes.ravel().tolist(),
            "kind": self.kind[rows].tolist(),
            "score": printed(self.score[rows]),
            "about": self.about[rows].tolist(),
            "overlap": printed(self.overlap[rows]),
            "firstStop": stop_of(self.stops, self.score[rows]).tolist(),
            "isListed": is_listed.astype(int).tolist(),
            "mixups": self._mixups(rows),
            "outlines": outlines,
            "lacksOutlines": has_shapes and len(outlines) < len(rows),
        }

    def _mixups(self, rows: Ints) -> dict[int, list[list[int]]]:
        """By place in `rows`: the first stop, the end, and the class on the other side."""
        edges = np.diff(self.mixups.holds.astype(np.int8), prepend=0, append=0)
        (pair, first), end = np.nonzero(edges > 0), np.nonzero(edges < 0)[1]
        sides = self.mixups.truth[pair], self.mixups.detection[pair] + self.truth_count
        spans = defaultdict(list)
        for own, other in (sides, sides[::-1]):
            for row, *span in np.column_stack([own, first, end, self.label[other]]).tolist():
                spans[row].append(span)
        places = np.flatnonzero(np.isin(rows, list(spans))).tolist()
        return {place: spans[rows[place]] for place in places}

    def _outlines(self, rows: Ints, picture: Ints) -> dict[int, Any]:
        """By place in `rows`. Examples go first, then what is drawn at the start, by picture."""
        result = self.model.result
        is_hidden = (self.kind[rows] < TRUTH) & (self.score[rows] < self.model.threshold)
        most = len(rows) if result.iou_type == "rotated" else _MOST_OUTLINES
        examples, _ = self.examples(np.isin(np.arange(len(self.kind)), rows))
        is_example = np.isin(rows, examples[: most // 4])
        places = np.lexsort((picture, is_hidden, ~is_example))[:most]
        scene = result.selection.scene
        is_truth = rows[places] < self.truth_count
        positions = rows[places[~is_truth]] - self.truth_count
        sides: list[tuple[Ints, Boxes]] = [
            (places[is_truth], scene.truth.boxes.take(rows[places[is_truth]])),
            (places[~is_truth], scene.detected.take(result.matches.rows[positions])),
        ]
        return {
            place: outline
            for own, boxes in sides
            for place, outline in zip(
                own.tolist(), outlines_of(boxes, scene.truth, result.iou_type), strict=True
            )
        }
