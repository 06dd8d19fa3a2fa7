"""LVIS, as lvis-api has it, and the fixed AP of Dave et al. (2021)."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from boxscore.core.arrays import Ints
from boxscore.core.catalog import Id
from boxscore.core.errors import InputError
from boxscore.core.spelling import spell
from boxscore.core.transforms.class_lists import NEGATIVE, NOT_EXHAUSTIVE, lists_classes
from boxscore.evaluator.engine.matching import Matches
from boxscore.evaluator.engine.rules import MatchingRule, Rules, Selection
from boxscore.evaluator.metrics.summary import Scores, mean_of_defined
from boxscore.evaluator.protocols.coco import CocoLine, CocoSummary
from boxscore.evaluator.protocols.federated import is_among, listed, was_searched
from boxscore.evaluator.protocols.protocol import Protocol
from boxscore.evaluator.protocols.selection import Selector
from boxscore.evaluator.scene import Scene

_FREQUENCY_KEYS = {"APr": "r", "APc": "c", "APf": "f"}  # rare, common, frequent


class LvisSelector(Selector):
    is_federated = True

    def taking_part(self, scene: Scene) -> tuple[Scene, list[str]]:
        class_rows = self._class_rows(scene)
        # The cap comes first: a detection that is then discarded has still used its place.
        scene, notes = super().taking_part(scene)
        truth, detections = scene.truth.boxes, scene.detected
        scene = scene.with_boxes(truth.take(truth.area > 0), detections)
        detections = detections.take(was_searched(scene, *listed(scene, NEGATIVE, class_rows)))
        scene = replace(scene, detected=detections.take(detections.area > 0))
        excused = is_among(scene, *listed(scene, NOT_EXHAUSTIVE, class_rows))
        return replace(scene, detected=scene.detected.with_columns(excused=excused)), notes

    def verified(self, scene: Scene) -> tuple[Ints, Ints]:
        return listed(scene, NEGATIVE, self._class_rows(scene))

    def _class_rows(self, scene: Scene) -> dict[Id, int]:
        truth = scene.truth
        if self.class_agnostic:
            raise InputError(
                f"LVIS says class by class where labels are complete: leave out "
                f"{spell('class_agnostic', True)}, or pass {spell('protocol', 'coco')}."
            )
        is_lvis = lists_classes(truth.images) and NOT_EXHAUSTIVE in truth.images.attributes
        if truth.classes.ids is None or not is_lvis:
            raise InputError(
                f"Images of {truth.source} lack LVIS's {NEGATIVE} and {NOT_EXHAUSTIVE}. "
                f"Give LVIS's own JSON file as the truth, or pass {spell('protocol', 'coco')}."
            )
        # An id that was written as text has been read as a number, but not in the lists.
        return {key: row for row, id_ in enumerate(truth.classes.ids) for key in (id_, str(id_))}


class LvisSummary(CocoSummary):
    def scores(self, matches: Matches, protocol: Protocol, scene: Scene) -> Scores:
        scores, classes = super().scores(matches, protocol, scene), scene.truth.classes
        frequency = classes.attributes.get("frequency", np.full(len(classes), None))
        by_frequency = {
            key: mean_of_defined(scores.per_class["AP"][frequency == group])
            for key, group in _FREQUENCY_KEYS.items()
        }
        precisions = {key: value for key, value in scores.metrics.items() if key.startswith("AP")}
        return Scores(precisions | by_frequency | scores.metrics, scores.per_class)

    def class_columns(self, metrics: Mapping[str, float]) -> list[str]:
        return [key for key in super().class_columns(metrics) if key not in _FREQUENCY_KEYS]

    def official_lines(self, metrics: Mapping[str, float], protocol: Protocol) -> list[str]:
        """LVISEval's summary, character for character."""
        lines = {line.key: line for line in self.lines(protocol)}
        cap, printed = protocol.selector.max_dets_per_image or -1, []
        for key, value in metrics.items():
            line = lines.get(key, lines["AP"])
            area = protocol.bands[line.band].name[0] if line.band else "all"
            max_dets = f"{cap:>3} catIds={_FREQUENCY_KEYS.get(key, 'all'):>3}"
            printed.append(line.printed(value, protocol, area, max_dets))
        return printed

    def notes(self, selection: Selection) -> list[str]:
        return []  # COCO's are about pycocotools


class FixedLvisSummary(LvisSummary):
    def lines(self, rules: Rules) -> list[CocoLine]:
        """No image has a cap, so recall is not named after one."""
        return [
            line._replace(key="AR") if line.kind == "AR" and not line.band else line
            for line in super().lines(rules)
        ]

    def for_overlap(self, protocol: Protocol) -> Protocol:
        if protocol.overlap.name not in ("segm", "boundary"):
            return super().for_overlap(protocol)
        from boxscore.evaluator.overlap.pixel_areas import with_pixel_areas

        return replace(protocol, overlap=with_pixel_areas(protocol.overlap))


LVIS = Protocol(
    name="lvis",
    selector=LvisSelector(ignored=("ignore",), max_dets_per_image=300),
    matching=MatchingRule(region_overlap="iou", regions="absorb-one"),
    max_dets=(300,),
    summary=LvisSummary(),
)
LVIS_FIXED = Protocol(
    name="lvis-fixed",
    selector=LvisSelector(ignored=("ignore",), max_dets_per_class=10_000),
    matching=LVIS.matching,
    max_dets=(10_000,),
    summary=FixedLvisSummary(),
)
