"""What the numbers mean, in words."""

import re
from math import inf
from typing import NamedTuple

from boxscore.evaluator.analysis.outcomes import BACKGROUND_IOU
from boxscore.evaluator.metrics.roc import DEFINITION
from boxscore.evaluator.protocols.pedestrian import PedestrianSelector, Setup
from boxscore.evaluator.protocols.protocol import Protocol
from boxscore.render.text import iou_text
from boxscore.report.model import Model

POOLED, MEAN = "all classes, pooled", "mean of the classes"

LADDER_STEPS = {
    "VOC07": "The start: the mean precision at 11 recalls, at IoU 0.5.",
    "all points (VOC12)": "Take the whole area under the curve instead.",
    "101 points": "Sample the curve at 101 recalls.",
    "difficult and crowd handling": "Difficult boxes count, and crowds absorb what lies on them.",
    "no extra pixel": "A box is xmax - xmin wide, without VOC's + 1.",
    "COCO's matching rule": "A detection whose best truth is taken may have the next best.",
    "COCO's tie order": "Equal scores and equal overlaps are settled in COCO's order.",
    "cap of {cap} (COCO AP50)": "Keep only that many detections for each image and class.",
    "mean over IoU 0.50:0.95 (COCO AP)": "Average over ten thresholds, which asks for a tight fit.",
}
_SUBSETS = {
    "s": "small objects",
    "m": "medium objects",
    "l": "large objects",
    "r": "rare classes",
    "c": "common classes",
    "f": "frequent classes",
}


class CurveFigure(NamedTuple):
    title: str
    x_label: str
    y_label: str
    legend: str  # what the number beside each line's name is
    caption: str


def metric_name(key: str) -> str:
    return key.replace("MR2", "MR⁻²").replace("_", " ")


def step_meaning(step: str) -> str:
    return LADDER_STEPS[re.sub(r"^cap of \d+", "cap of {cap}", step)]


def overlap_name(rules: Protocol) -> str:
    names = {"keypoints": "OKS", "segm": "mask IoU", "bbox": "IoU"}
    return names.get(rules.overlap.name, f"{rules.overlap.name} IoU")


def at_iou(model: Model) -> str:
    return f"{overlap_name(model.result.rules)}\N{NO-BREAK SPACE}{model.iou:g}"


def at_ious(rules: Protocol) -> str:
    first, *others = rules.iou_thresholds
    return f"{overlap_name(rules)}\N{NO-BREAK SPACE}{iou_text(rules) if others else f'{first:g}'}"


def metric_meaning(key: str, rules: Protocol) -> str:
    """What sets one of the protocol's numbers apart from the others."""
    overlap = overlap_name(rules)
    if isinstance(selector := rules.selector, PedestrianSelector):
        for setup in selector.setups:
            if setup.metric == key:
                return ", ".join(_setup_terms(setup, selector)) or "all heights"
    if key.startswith("MR@"):
        return f"miss rate at {key.removeprefix('MR@')} FPPI"
    kind, suffix = key[:2], re.sub("^m?A[PR]", "", key)
    if kind == "AR" and suffix in map(str, (*rules.max_dets, rules.selector.max_dets_per_image)):
        return f"best {suffix} per image"
    if suffix.isdigit():
        return f"at {overlap} {int(suffix) / 100:g}"
    return _SUBSETS.get(suffix, at_ious(rules))


def which_truths_count(model: Model) -> str:
    """By the report's protocol, and by those of the cards that follow other rules."""
    selector, protocol = model.result.rules.selector, model.result.protocol
    boxes, count = model.result.selection.scene.truth.boxes, model.overall.truths
    terms = []
    if isinstance(selector, PedestrianSelector):
        terms = _setup_terms(selector.setups[0], selector)
        if border := selector.border:
            terms.append("within x {0:g} to {2:g} and y {1:g} to {3:g}".format(*border))
    if flags := [flag for flag in selector.ignored if boxes.flagged(flag).any()]:
        terms.append(f"not marked {' or '.join(flags)}")
    if count == len(boxes):
        sentences = [f"For {protocol}, every truth counts."]
    else:
        which = f": those {'; '.join(terms)}" if terms else ""
        sentences = [
            f"For {protocol}, {count:,} of {len(boxes):,} truths count{which}.",
            "The others need not be found, and a detection on one is no error.",
        ]
    difficult = boxes.flagged("difficult").sum()
    if difficult and "difficult" not in selector.ignored and not model.is_miss_rate:
        sentences.append(f"The voc07 and mr2 protocols leave out {difficult:,} marked difficult.")
    return " ".join(sentences)


def _setup_terms(setup: Setup, selector: PedestrianSelector) -> list[str]:
    def span(low: float, high: float, unit: str, up_to: str = "to") -> str:
        if high == inf:
            return f"at least {low:g}{unit}"
        return f"{max(low, 0):g} {up_to} {high:g}{unit}"

    terms = []
    if setup.heights != Setup().heights:
        terms.append(
            span(*setup.heights, " px tall", "to under" if selector.open_height_range else "to")
        )
    if setup.visibility != Setup().visibility:
        terms.append(span(setup.visibility[0] * 100, setup.visibility[1] * 100, "% visible"))
    if setup.most_occlusion < inf:
        terms.append(f"with an occlusion level of at most {setup.most_occlusion:g}")
    if setup.time_of_day:
        terms.append(f"by {setup.time_of_day}")
    return terms


def error_meanings(model: Model) -> dict[str, str]:
    overlap, enough = overlap_name(model.result.rules), f"{model.iou:g}"
    near = min(BACKGROUND_IOU, model.iou)
    return {
        "class": f"On a truth of another class, with {overlap} of {enough} or more.",
        "localisation": f"Right class, but {overlap} is below {enough}.",
        "both": "Near a truth of another class, but too loosely even for that.",
        "duplicate": "On a truth that a higher score had already taken.",
        "background": f"Near no truth: {overlap} is below {near:g}. If it is confident, a label "
        "may be missing.",
        "missed": "A truth that no detection found, or nearly found, at any score.",
    }


def curve_figures(model: Model) -> dict[str, CurveFigure]:
    """By key, in the order in which to show them."""
    rules = f"{model.result.protocol} rules, {at_iou(model)}."
    figures = {
        "precision-recall": CurveFigure(
            "Precision against recall", "recall", "precision", model.ap_name, rules
        ),
        "f-score": CurveFigure(
            f"{model.f_name} against the score threshold",
            "score threshold",
            model.f_name,
            f"best {model.f_name}, at score",
            rules,
        ),
    }
    if model.miss_rate:
        figures["miss-rate"] = CurveFigure(
            "Miss rate against false positives per image",
            "false positives per image",
            "miss rate",
            "MR⁻²",
            f"{model.miss_rate.protocol} rules, {at_iou(model)}. Lower is better; MR⁻² is the "
            "geometric mean over the shaded range.",
        )
    figures["roc"] = CurveFigure(
        "ROC over images",
        "false positive rate (images)",
        "true positive rate (images)",
        "AUC",
        DEFINITION,
    )
    return figures
