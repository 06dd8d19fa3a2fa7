"""Why VOC, COCO and Ultralytics give the same boxes different mAPs."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any

from boxscore.api.inputs import Inputs
from boxscore.api.result import called_for
from boxscore.converters.options import Purpose
from boxscore.converters.reading import Readable
from boxscore.core.errors import counted
from boxscore.core.options import Keywords
from boxscore.evaluator.ladder import CrossCheck, Step, climb, cross_check, matchings
from boxscore.evaluator.options import OverlapOptions, asked_for
from boxscore.evaluator.overlap.pairs import Overlap
from boxscore.evaluator.overlap.table import overlap_for
from boxscore.evaluator.protocols.coco import COCO
from boxscore.evaluator.protocols.table import PROTOCOLS, usual_protocol
from boxscore.evaluator.scene import Scene
from boxscore.render.json_data import json_data
from boxscore.render.tables import number, printable, table

ORDER_CAVEAT = "A step's size depends on the order of the steps; only their sum does not."
_SIDE_BY_SIDE = {"VOC07": 0, "VOC12": 1, "COCO AP50": -2, "COCO AP": -1}
_ULTRALYTICS = {
    "ultralytics": "current (8.4.190)",
    "ultralytics-gen2": "8.4.50 to 8.4.150",
    "ultralytics-gen1": "up to 8.4.30",
}
_NOTICEABLE = 0.001


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` returns: one set of detections by VOC's, COCO's and Ultralytics' rules."""

    iou_type: str
    metrics: dict[str, float]  # VOC07, VOC12, COCO AP50 and COCO AP
    per_class: dict[str, dict[str, float]]
    ladder: list[Step]
    cross_check: CrossCheck | None  # None for shapes that pycocotools cannot score
    ultralytics: dict[str, dict[str, float]]  # by protocol
    explanation: str
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """What `compare --json` prints."""
        return dict(json_data(self))

    def __str__(self) -> str:
        present = {
            name: row
            for name, row in self.per_class.items()
            if not all(map(math.isnan, row.values()))
        }
        rows = [[name, *row.values()] for name, row in [*present.items(), ("(mean)", self.metrics)]]
        steps = [
            [f"{n}. {step.step}", step.mAP, number(step.change, signed=True) if n else ""]
            for n, step in enumerate(self.ladder)
        ]
        changes = [
            [name, *(number(step.per_class_change[name], signed=True) for step in self.ladder[1:])]
            for name in present
        ]
        releases = [[_ULTRALYTICS[p], m["AP50"], m["AP"]] for p, m in self.ultralytics.items()]
        parts = [
            table(["class", *self.metrics], rows),
            table(["From VOC07 to COCO AP, one rule a step", "mAP", "change"], steps),
            table(["Each step, by class", *map(str, range(1, len(self.ladder)))], changes),
            table(["Ultralytics' own rule", "mAP50", "mAP50-95"], releases) if releases else "",
            textwrap.fill(printable(self.explanation), 100),
            self._verdict(),
        ]
        return "\n\n".join(filter(None, parts))

    def _verdict(self) -> str:
        if (check := self.cross_check) is None:
            return f"No cross-check: pycocotools does not score the {self.iou_type} overlap."
        verdict = "agree" if check.ok else "DISAGREE"
        return (
            f"Cross-check on {counted(check.images, 'image')}: the ladder's AP50 and pycocotools' "
            f"{verdict} (largest difference in a class: {check.largest_difference:.1e})."
        )

    __repr__ = __str__


def compare(truth: Readable, detections: Readable, **options: Any) -> Comparison:
    """Explain why VOC, COCO and Ultralytics give the same boxes different mAPs.

    Args:
        truth: As for `evaluate`.
        detections: As for `evaluate`.
        **options: `evaluate`'s options on reading, joining and subsets; and `iou_type` and
            `sigmas`.

    Returns:
        The `ladder` from VOC07 to COCO AP, one rule a step, and its `cross_check` by pycocotools.
    """
    keywords = Keywords(options)
    asked = keywords.take(OverlapOptions)
    overlap = asked_for(asked, COCO.overlap)
    [scene] = Inputs.of(keywords, Purpose(shapes=overlap != COCO.overlap)).load(truth, [detections])
    iou_type, notes = (asked.iou_type, []) if asked.iou_type else called_for(scene)
    overlap = overlap if iou_type == overlap.name else overlap_for(iou_type)
    if (usual := usual_protocol(scene.truth)) != "coco":
        notes += [f"These rules take every unlabelled class for absent; `eval` applies {usual}'s."]
    ladder = climb(scene, overlap)
    shown = {title: ladder[place] for title, place in _SIDE_BY_SIDE.items()}
    return Comparison(
        iou_type=iou_type,
        metrics={title: step.mAP for title, step in shown.items()},
        per_class={
            name: {title: step.per_class[name] for title, step in shown.items()}
            for name in ladder[0].per_class
        },
        ladder=ladder,
        cross_check=cross_check(scene, shown["COCO AP50"], overlap),
        ultralytics={} if iou_type == "boundary" else _by_ultralytics(scene, overlap),
        explanation=explain(ladder),
        notes=[*scene.notes, *notes],
    )


def _by_ultralytics(scene: Scene, overlap: Overlap) -> dict[str, dict[str, float]]:
    protocols = [PROTOCOLS[name].with_overlap(overlap) for name in _ULTRALYTICS]
    return {
        protocol.name: protocol.summary.scores(matches, protocol, scene).metrics
        for protocol, matches in zip(protocols, matchings(scene, protocols), strict=True)
    }


def explain(ladder: list[Step]) -> str:
    """Name the steps and the class that matter for this data."""
    voc, *rules, coco = ladder
    ap50 = rules[-1]
    gaps = {name: ap50.per_class[name] - value for name, value in voc.per_class.items()}
    gaps = {name: gap for name, gap in gaps.items() if not math.isnan(gap)}
    if not gaps:
        return "No class has truths that count under both rules, so there is nothing to compare."
    sentence = f"At IoU 0.5, VOC07 gives {voc.mAP:.3f} and COCO {ap50.mAP:.3f}"
    largest = sorted(rules, key=lambda step: -abs(step.change))[:2]
    if named := [f'"{s.step}" ({s.change:+.3f})' for s in largest if abs(s.change) >= _NOTICEABLE]:
        sentence += f"; what matters most is {' and '.join(named)}"
    sentences = [sentence + "."]
    name = max(gaps, key=lambda name: abs(gaps[name]))
    if len(gaps) > 1 and abs(gaps[name]) >= _NOTICEABLE:
        cause = max(rules, key=lambda step: abs(step.per_class_change[name]))
        sentences.append(
            f"The class that differs most is {name} ({gaps[name]:+.3f}), chiefly through "
            f'"{cause.step}" ({cause.per_class_change[name]:+.3f}).'
        )
    sentences.append(f"Demanding a tighter fit, up to IoU 0.95, then takes it to {coco.mAP:.3f}.")
    return " ".join([*sentences, ORDER_CAVEAT])
