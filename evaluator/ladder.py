"""From VOC07 mAP to COCO AP, one rule a step, and the cross-check that the steps are right."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from boxscore.core.arrays import Bools, Floats, run_starts
from boxscore.core.ordering import stable_sort
from boxscore.evaluator.engine.matching import Matches, match
from boxscore.evaluator.engine.tally import Tally
from boxscore.evaluator.metrics.summary import mean_of_defined
from boxscore.evaluator.overlap.pairs import FindPairs, Grouped, Overlap, Pairs
from boxscore.evaluator.protocols.coco import COCO
from boxscore.evaluator.protocols.protocol import Protocol
from boxscore.evaluator.protocols.voc import VOC07
from boxscore.evaluator.reference.runner import run_pycocotools
from boxscore.evaluator.scene import Scene

TOLERANCE = 1e-12
MOST_CROSS_CHECKED = 500_000  # detections, as on COCO val; pycocotools takes seconds for these
_PYCOCOTOOLS_SCORES = ("bbox", "segm", "keypoints")
_EXTRA_PIXEL = "no extra pixel"

# Each step's name, and how it changes the protocol of the step before.
STEPS: dict[str, Callable[[Protocol], Protocol]] = {
    "VOC07": lambda p: p,
    "all points (VOC12)": lambda p: replace(p, interpolation="all-point"),
    "101 points": lambda p: replace(p, interpolation="101-point"),
    "difficult and crowd handling": lambda p: replace(
        p.with_matching(region_overlap="covered"), selector=COCO.selector, bands=COCO.bands[:1]
    ),
    _EXTRA_PIXEL: lambda p: replace(p, extra_pixel=False),
    "COCO's matching rule": lambda p: p.with_matching(choice="best-free"),
    "COCO's tie order": lambda p: p.with_matching(iou_ties="last", score_ties="image"),
    "cap of {cap} (COCO AP50)": lambda p: replace(p, max_dets=_ap50(p.overlap).max_dets),
    "mean over IoU 0.50:0.95 (COCO AP)": lambda p: replace(p, iou_thresholds=COCO.iou_thresholds),
}


@dataclass(frozen=True)
class Step:
    step: str
    mAP: float
    per_class: dict[str, float]
    change: float  # from the step before
    per_class_change: dict[str, float]


@dataclass(frozen=True)
class CrossCheck:
    """AP50 from the ladder and from the real pycocotools."""

    native: float
    pycocotools: float
    largest_difference: float  # over the classes
    ok: bool
    images: int  # that were checked: all, or an even spread of a very large set


def _ap50(overlap: Overlap) -> Protocol:
    coco = COCO.with_overlap(overlap)
    return replace(coco, iou_thresholds=(0.5,), bands=coco.bands[:1], max_dets=coco.max_dets[-1:])


def _protocols(overlap: Overlap) -> dict[str, Protocol]:
    protocol, protocols = VOC07.with_overlap(overlap), {}
    for name, change in STEPS.items():
        if name != _EXTRA_PIXEL or protocol.extra_pixel:  # only upright boxes have it
            protocol = protocols[name.format(cap=_ap50(overlap).max_dets[-1])] = change(protocol)
    return protocols


def climb(scene: Scene, overlap: Overlap = COCO.overlap) -> list[Step]:
    protocols, names = _protocols(overlap), scene.truth.classes.distinct_names()
    steps: list[Step] = []
    previous: Floats | None = None
    for name, matches in zip(protocols, matchings(scene, protocols.values()), strict=True):
        scores = VOC07.summary.class_scores(Tally(matches))
        changes = scores - (scores if previous is None else previous)
        mean = mean_of_defined(scores)
        steps.append(
            Step(
                name,
                mean,
                dict(zip(names, scores.tolist(), strict=True)),
                mean - steps[-1].mAP if steps else 0.0,
                dict(zip(names, changes.tolist(), strict=True)),
            )
        )
        previous = scores
    return steps


def matchings(scene: Scene, protocols: Iterable[Protocol]) -> Iterator[Matches]:
    """By protocols that select the same objects. Each shares what it can with the one before."""
    before: Protocol | None = None
    for protocol in protocols:
        if not before or protocol.extra_pixel != before.extra_pixel:
            selection = protocol.select(scene)
            matches = match(replace(selection, find_pairs=_remembering(selection.find_pairs)))
        elif replace(protocol, name=before.name, interpolation=before.interpolation) != before:
            matches = match(protocol.select(scene, matches.selection.find_pairs))
        else:
            matches = replace(matches, selection=replace(matches.selection, rules=protocol))
        before = protocol
        yield matches


def _remembering(find_pairs: FindPairs) -> FindPairs:
    """The engine asks about the same blocks of objects each time that it runs."""
    known: dict[Hashable, Pairs] = {}

    def remembered(
        truths: Grouped, detections: Grouped, threshold: float, covers: Bools | None
    ) -> Pairs:
        parts = truths.rows, detections.rows, threshold, covers
        key = tuple(p.tobytes() if isinstance(p, np.ndarray) else repr(p) for p in parts)
        if key not in known:
            known[key] = find_pairs(truths, detections, threshold, covers)
        return known[key]

    return remembered


def _with_false_alarms_pooled(scene: Scene, cap: int) -> Scene:
    """Fewer images for pycocotools, which is slow for each one, and the same ranking.

    Where neighbouring images lack a class, their detections of it move to the first of them, as
    far as the cap allows.
    """
    truth, images = scene.truth.boxes, len(scene.truth.images)
    order, group = stable_sort(scene.detected.label * images + scene.detected.image)
    starts = np.flatnonzero(run_starts(group))
    groups, sizes = group[starts], np.diff(starts, append=len(group))
    is_alone = np.isin(groups, truth.label * images + truth.image) | (sizes > cap // 2)
    leads = is_alone | np.roll(is_alone, 1)
    leads |= run_starts(groups // images) | run_starts(starts // (cap // 2))
    image = (groups[leads] % images)[np.cumsum(leads) - 1].repeat(sizes)
    return replace(scene, detected=replace(scene.detected.take(order), image=image))


def cross_check(scene: Scene, ap50: Step, overlap: Overlap) -> CrossCheck | None:
    """None for shapes that pycocotools cannot score."""
    if overlap.name not in _PYCOCOTOOLS_SCORES:
        return None
    protocol, native = _ap50(overlap), np.array(list(ap50.per_class.values()))
    if (stride := math.ceil(len(scene.detected) / MOST_CROSS_CHECKED)) > 1:
        scene = scene.take_images(range(0, len(scene.truth.images), stride))
        *_, last_at_half, _ = _protocols(overlap).values()
        native = VOC07.summary.class_scores(Tally(match(last_at_half.select(scene))))
    if overlap.name != "segm":  # a mask cannot move to an image of another size
        scene = _with_false_alarms_pooled(scene, protocol.max_dets[-1])
    precision = run_pycocotools(protocol, protocol.select(scene)).precision[0, :, :, 0, 0]
    official = np.where(precision[0] > -1, precision.mean(axis=0), np.nan)
    # A class that is undefined on one side only is as wrong as can be.
    differences = np.abs(np.nan_to_num(native, nan=-1) - np.nan_to_num(official, nan=-1))
    largest = float(differences.max(initial=0))
    means = mean_of_defined(native), mean_of_defined(official)
    return CrossCheck(*means, largest, largest <= TOLERANCE, len(scene.truth.images))
