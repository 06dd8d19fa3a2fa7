"""Ultralytics' validation, in its three generations."""

from dataclasses import replace
from pkgutil import resolve_name

import numpy as np

from boxscore.core.errors import counted
from boxscore.evaluator.engine.matching import Matches
from boxscore.evaluator.engine.rules import ONE_BAND, MatchingRule, Selection
from boxscore.evaluator.metrics.summary import Scores, band_scores, rows_at_threshold
from boxscore.evaluator.protocols.protocol import Protocol, Summary
from boxscore.evaluator.protocols.selection import Selector
from boxscore.evaluator.scene import Scene

_OWN_OVERLAPS = {
    "segm": "boxscore.evaluator.overlap.visible_masks:VisibleMaskOverlap",
    "keypoints": "boxscore.evaluator.overlap.keypoints:UltralyticsKeypointOverlap",
    "rotated": "boxscore.evaluator.overlap.probiou:ProbiouOverlap",
}
_NOTES = {
    "segm": "Ultralytics draws the truth's masks at a quarter of its input's size, "
    "so the mAP that it prints can be several points lower.",
    "rotated": "Matched by probiou, as Ultralytics does. It is more lenient than the IoU.",
}


class UltralyticsSummary(Summary):
    def scores(self, matches: Matches, protocol: Protocol, scene: Scene) -> Scores:
        (present, precision, _), scores = band_scores(matches, 0), Scores()
        for key, threshold in (("AP", None), ("AP50", 0.5), ("AP75", 0.75)):
            scores.add(key, precision[rows_at_threshold(threshold, protocol)], present)
        return scores

    def for_overlap(self, protocol: Protocol) -> Protocol:
        if (own := _OWN_OVERLAPS.get(protocol.overlap.name)) is None:
            return protocol
        return replace(protocol, overlap=resolve_name(own)(**vars(protocol.overlap)))

    def notes(self, selection: Selection) -> list[str]:
        if isinstance(rules := selection.rules, Protocol) and rules.overlap.name != "bbox":
            return [_NOTES[rules.overlap.name]] if rules.overlap.name in _NOTES else []
        truth, detections = selection.scene.truth, selection.scene.detected
        start, size = np.hsplit(detections.xywh, 2)
        edges, slack = (1, 1e-5) if truth.relative else (truth.images.sizes[detections.image], 0.01)
        touch = ((np.abs(start) <= slack) | (np.abs(start + size - edges) <= slack)).any(axis=1)
        if not touch.any():
            return []
        return [
            f"Found {counted(touch.sum(), 'detection')} at the image's edge. Ultralytics saves "
            "boxes clipped but scores them unclipped, so its printed mAP can differ by half a "
            "point."
        ]


ULTRALYTICS = Protocol(
    name="ultralytics",
    selector=Selector((), deleted=("crowd", "duplicate"), max_dets_per_image=300, cap_grows=True),
    matching=MatchingRule(iou_ties="first"),
    bands=ONE_BAND,
    max_dets=(),
    interpolation="trapezoid",
    summary=UltralyticsSummary(),
)
ULTRALYTICS_GEN2 = replace(ULTRALYTICS, name="ultralytics-gen2").with_matching(choice="best-only")
ULTRALYTICS_GEN1 = replace(
    ULTRALYTICS_GEN2, name="ultralytics-gen1", interpolation="trapezoid-sloped"
)
