"""COCO, as pycocotools has it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from boxscore.core.arrays import factorize
from boxscore.core.records import value_record
from boxscore.evaluator.engine.matching import Matches
from boxscore.evaluator.engine.rules import Rules, Selection
from boxscore.evaluator.metrics.summary import BandScores, Scores, band_scores, rows_at_threshold
from boxscore.evaluator.overlap.pairs import Grouped
from boxscore.evaluator.protocols.protocol import Protocol, Summary
from boxscore.evaluator.scene import Scene

_KINDS = {"AP": "Average Precision  (AP)", "AR": "Average Recall     (AR)"}
_BAND_SUFFIXES = {"all": "", "small": "s", "medium": "m", "large": "l"}


class CocoLine(NamedTuple):
    """One of the official twelve."""

    key: str
    kind: str  # AP or AR
    threshold: float | None
    band: int
    cap: int | None

    def printed(self, value: float, rules: Rules, area: str, max_dets: str) -> str:
        """As pycocotools prints it. lvis-api differs only in `area` and `max_dets`."""
        every_iou = f"{rules.iou_thresholds[0]:0.2f}:{rules.iou_thresholds[-1]:0.2f}"
        iou = every_iou if self.threshold is None else f"{self.threshold:0.2f}"
        return (
            f" {_KINDS[self.kind]} @[ IoU={iou:<9} | area={area:>6} | maxDets={max_dets}] = "
            f"{-1 if math.isnan(value) else value:0.3f}"
        )


@value_record
class CocoSummary(Summary):
    recall_by_threshold: bool = False  # as for keypoints; else it is by the cap

    def lines(self, rules: Rules) -> list[CocoLine]:
        cap = rules.max_dets[-1] if rules.max_dets else None

        def at_thresholds(kind: str) -> list[CocoLine]:
            named = (("", None), ("50", 0.5), ("75", 0.75))
            return [CocoLine(kind + suffix, kind, threshold, 0, cap) for suffix, threshold in named]

        def in_bands(kind: str) -> list[CocoLine]:
            suffixes = [_BAND_SUFFIXES.get(band.name, f"_{band.name}") for band in rules.bands]
            return [CocoLine(kind + s, kind, None, n, cap) for n, s in enumerate(suffixes) if n]

        at_caps = [CocoLine(f"AR{n}", "AR", None, 0, n) for n in rules.max_dets]
        recalls = at_thresholds("AR") if self.recall_by_threshold else at_caps
        return [*at_thresholds("AP"), *in_bands("AP"), *recalls, *in_bands("AR")]

    def scores(self, matches: Matches, protocol: Protocol, scene: Scene) -> Scores:
        return self.scores_of_bands(partial(band_scores, matches), protocol)

    def scores_of_bands(self, of_band: Callable[[int], BandScores], rules: Rules) -> Scores:
        """Both engines end here."""
        lines, scores = self.lines(rules), Scores()
        for band in range(len(rules.bands)):
            present, precision, recall = of_band(band)
            for line in (line for line in lines if line.band == band):
                values = precision if line.kind == "AP" else recall[line.cap]
                scores.add(line.key, values[rows_at_threshold(line.threshold, rules)], present)
        keys = [line.key for line in lines]
        return Scores({k: scores.metrics[k] for k in keys}, {k: scores.per_class[k] for k in keys})

    def class_columns(self, metrics: Mapping[str, float]) -> list[str]:
        recalls = [key for key in metrics if key.startswith("AR") and key[2:].isdigit()]
        return super().class_columns(metrics) + ([] if self.recall_by_threshold else recalls[-1:])

    def official_lines(self, metrics: Mapping[str, float], protocol: Protocol) -> list[str]:
        """COCOeval's summary, character for character."""
        return [
            line.printed(
                metrics[line.key], protocol, protocol.bands[line.band].name, f"{line.cap!s:>3} "
            )
            for line in self.lines(protocol)
        ]

    def for_overlap(self, protocol: Protocol) -> Protocol:
        """For keypoints there is no small band, and one cap: 20, unless it was changed."""
        if protocol.overlap.name != "keypoints":
            return protocol
        return replace(
            protocol,
            max_dets=(20,) if protocol.max_dets == Rules.max_dets else protocol.max_dets[-1:],
            bands=tuple(band for band in protocol.bands if band.name != "small"),
            summary=replace(self, recall_by_threshold=True),
        )

    def notes(self, selection: Selection) -> list[str]:
        """pycocotools takes a match to the id 0 for none, and keeps one annotation for each id."""
        truth = selection.scene.truth
        ids = truth.boxes.columns.get("id", np.empty(0, np.int64))
        if ids.dtype == object:
            ids = np.where(ids == 0, 0, factorize(ids.tolist())[1] + 1)
        is_one_file = len(truth.images.splits) < 2
        faults = ["repeat"] * bool(is_one_file and (np.diff(np.sort(ids)) == 0).any())
        faults += ["include 0"] * any(
            _is_overlapped(selection, n) for n in np.flatnonzero(ids == 0)[:1]
        )
        if not faults:
            return []
        return [
            f"The annotation ids of {truth.source} {' and '.join(faults)}, so stock pycocotools "
            "miscounts matches and prints other numbers. `boxscore convert` mends the ids."
        ]


def _is_overlapped(selection: Selection, row: int) -> bool:
    truth, detections = selection.scene.truth.boxes, selection.scene.detected
    rivals = np.flatnonzero(
        (detections.image == truth.image[row]) & (detections.label == truth.label[row])
    )
    sides = (Grouped(rows, np.zeros_like(rows)) for rows in (np.array([row]), rivals))
    return bool(len(selection.find_pairs(next(sides), next(sides), 0.5, None).truth))


COCO = Protocol(name="coco", summary=CocoSummary())
