"""Which objects take part, and which truths are ignore regions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from boxscore.core.arrays import Bools, Ints, factorize, repeated_rows
from boxscore.core.catalog import Classes
from boxscore.core.errors import InputError, counted
from boxscore.core.objects import Boxes
from boxscore.core.ordering import order_by, ranks_in_runs, stable_sort
from boxscore.core.records import value_record
from boxscore.core.transforms.class_lists import lists_classes
from boxscore.evaluator.options import Range
from boxscore.evaluator.scene import Scene

_RANK_IN_IMAGE = "rank_in_image"  # a column: among the detections of all classes


@value_record
class Selector:
    """The defaults are COCO's. A benchmark with further rules overrides the steps."""

    is_federated: ClassVar[bool] = False  # the truth says which classes each image was searched for

    ignored: tuple[str, ...] = ("crowd",)  # the flags that make a truth an ignore region
    deleted: tuple[str, ...] = ()  # flags, or "duplicate"
    class_agnostic: bool = False
    max_dets_per_image: int | None = None
    cap_grows: bool = False  # that cap rises to the most truths in one image
    max_dets_per_class: int | None = None  # in all the images together

    def taking_part(self, scene: Scene) -> tuple[Scene, list[str]]:
        """The objects that are scored, and notes."""
        scene = _as_one_class(scene) if self.class_agnostic else scene
        truth, detections = scene.truth.boxes, scene.detected
        notes: list[str] = []
        truth = truth.take(~truth.flagged(*self.deleted))
        if "duplicate" in self.deleted:
            truth = truth.take(~_is_duplicate(truth))
        if cap := self.max_dets_per_image:
            cap = int(np.bincount(truth.image).max(initial=cap)) if self.cap_grows else cap
            ranks = detections.columns.get(_RANK_IN_IMAGE) if self.is_federated else None
            if ranks is None:
                ranks = _ranks(detections, detections.image, cap)
            detections = _capped(detections, ranks, cap, "an image", notes)
        if cap := self.max_dets_per_class:
            ranks = _ranks(detections, detections.label, cap)
            detections = _capped(detections, ranks, cap, "a class", notes)
        return scene.with_boxes(truth, detections), notes

    def verified(self, scene: Scene) -> tuple[Ints, Ints] | None:
        """If federated, (P,) images and (P,) classes: the pairs that were searched."""
        return None

    def regions(self, truth: Boxes) -> Bools:
        """(truths,): which are ignore regions."""
        return truth.flagged(*self.ignored)

    def measured(self, scene: Scene, is_region: Bools) -> Scene:
        """The same objects, in the shape in which their overlaps are taken."""
        return scene

    def with_ranges(self, heights: Range | None, visibility: Range | None) -> Self:
        raise InputError("Height and visibility ranges belong to mr2 and the pedestrian protocols.")


def _as_one_class(scene: Scene) -> Scene:
    def pooled(boxes: Boxes) -> Boxes:
        by_class = boxes.take(stable_sort(boxes.label.copy())[0])  # pycocotools' order for ties
        return replace(by_class, label=np.zeros_like(boxes.label))

    truth = replace(scene.truth, classes=Classes(["all"]), boxes=pooled(scene.truth.boxes))
    return replace(scene, truth=truth, detected=pooled(scene.detected))


def _is_duplicate(truth: Boxes) -> Bools:
    """(truths,): which equal an earlier one in image, class, box and every other shape."""
    keys = [*truth.xywh.T, truth.label, truth.image]
    is_repeat = repeated_rows(*keys)
    if not truth.shapes or not is_repeat.any():
        return is_repeat
    rows = np.flatnonzero(is_repeat | repeated_rows(*(key[::-1] for key in keys))[::-1])
    alike = truth.take(rows)
    points = alike.keypoints.lists() if alike.keypoints else [None] * len(rows)
    shapes = zip(alike.segmentations(decoded=True), points, strict=True)
    _, shape = factorize(list(map(repr, shapes)))
    is_repeat[rows] = repeated_rows(*(key[rows] for key in keys), shape)
    return is_repeat


def of_classes(scene: Scene, rows: Sequence[int]) -> Scene:
    """Some of the classes. Under LVIS's cap, the others' detections still use their places."""
    if lists_classes(scene.truth.images):
        detections = scene.detected
        ranks = _ranks(detections, detections.image, cap=0)
        scene = replace(scene, detected=detections.with_columns(**{_RANK_IN_IMAGE: ranks}))
    return scene.take_classes(rows)


def _ranks(detections: Boxes, group: Ints, cap: int) -> Ints:
    """(detections,): places by falling score within each group, or all 0 if none reaches `cap`."""
    ranks = np.zeros(len(group), np.int64)
    if np.bincount(group).max(initial=0) > cap:
        order = order_by(group, detections.score)
        ranks[order] = ranks_in_runs(group[order])
    return ranks


def _capped(detections: Boxes, ranks: Ints, cap: int, each: str, notes: list[str]) -> Boxes:
    kept = detections.take(ranks < cap)
    if cut := len(detections) - len(kept):
        notes.append(f"The cap of {cap} {each} cut off {counted(cut, 'detection')}.")
    return kept
