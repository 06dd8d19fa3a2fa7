"""The log-average miss rate, MR⁻², and the pedestrian benchmarks that report it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from math import inf
from typing import Literal, NamedTuple, Self

import numpy as np

from boxscore.core.arrays import Bools, Floats, Ints
from boxscore.core.catalog import Images
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, counted, examples
from boxscore.core.objects import FLAGS, Boxes
from boxscore.core.records import value_record
from boxscore.core.spelling import spell
from boxscore.core.transforms.units import require_sizes
from boxscore.evaluator.engine.matching import Matches, match
from boxscore.evaluator.engine.rules import ONE_BAND, MatchingRule
from boxscore.evaluator.engine.tally import Tally
from boxscore.evaluator.metrics.miss_rate import (
    REFERENCE_FPPI,
    TOOLBOX_RULE,
    FppiRule,
    log_average,
    reference_miss_rates,
)
from boxscore.evaluator.metrics.summary import Scores, first_threshold_ap, mean_of_defined
from boxscore.evaluator.options import Range
from boxscore.evaluator.overlap.box import BoxOverlap
from boxscore.evaluator.protocols.protocol import Protocol, Summary
from boxscore.evaluator.protocols.selection import Selector
from boxscore.evaluator.scene import Scene

BYSTANDERS = frozenset(["people", "rider", "cyclist"])  # classes that mark a benchmark's truth
_PEOPLE = ("person", "pedestrian")
_KAIST_DAY_IMAGES = 1455


class Setup(NamedTuple):
    """Which truths count. The others become ignore regions."""

    metric: str = "MR2"
    heights: Range = (-inf, inf)
    visibility: Range = (-inf, inf)
    most_occlusion: float = inf
    time_of_day: Literal["day", "night"] | None = None


@value_record
class PedestrianSelector(Selector):
    ignored: tuple[str, ...] = FLAGS
    setups: tuple[Setup, ...] = (Setup(),)  # the first is the one in force
    people_only: bool = True
    open_height_range: bool = False
    unoccluded: float = 1  # the visibility of a truth that records none
    border: tuple[float, float, float, float] | None = None  # truths must lie within, as xyxy
    aspect_ratio: float | None = None
    height_slack: float | None = None  # detections this far outside the heights are deleted
    clip_to_image: bool = False

    def taking_part(self, scene: Scene) -> tuple[Scene, list[str]]:
        setup = self.setups[0]
        if scene.truth.relative and (self.people_only or setup.heights[0] > 0):
            require_sizes(scene.truth, scene.truth.has_boxes, "this protocol")
        if self.people_only and len(scene.truth.classes):
            scene = scene.take_classes([person_class(scene.truth)])
        if setup.time_of_day:
            is_wanted = _is_day(scene.truth.images) == (setup.time_of_day == "day")
            scene = scene.take_images(np.flatnonzero(is_wanted).tolist())
        scene, notes = super().taking_part(scene)
        if slack := self.height_slack:
            (low, high), height = setup.heights, scene.detected.xywh[:, 3]
            is_near = (height >= low / slack) & (height < high * slack)
            scene = scene.with_boxes(scene.truth.boxes, scene.detected.take(is_near))
        return scene, notes + self._missing_facts(scene)

    def _missing_facts(self, scene: Scene) -> list[str]:
        truth, notes = scene.truth, []
        if self.setups[0].visibility[0] > -inf and "visibility" not in truth.boxes.columns:
            notes.append(
                f"{truth.source} gives no visibility, so every box counts as fully visible."
            )
        unsized = scene.detections().has_boxes & ~truth.images.sized
        if self.clip_to_image and unsized.any():
            if (truth.boxes.xywh[:, :2] < 0).any():  # then boxes leave on the right too
                require_sizes(truth, unsized, "clipping boxes to their images", can_waive=True)
            notes.append(
                "Boxes were not clipped at the right and bottom of "
                f"{counted(unsized.sum(), 'image')} of unknown size. For the benchmark's own "
                f"number, pass {spell('images')} or {spell('sizes')}."
            )
        return notes

    def regions(self, truth: Boxes) -> Bools:
        setup, (x, y, width, height) = self.setups[0], truth.xywh.T
        tall, visible = truth.column("height", height), truth.column("visibility", self.unoccluded)
        low, high = setup.heights
        inside = (tall >= low) & (tall < high if self.open_height_range else tall <= high)
        inside &= (visible >= setup.visibility[0]) & (visible <= setup.visibility[1])
        inside &= truth.column("occlusion", 0) <= setup.most_occlusion
        if self.border:
            left, top, right, bottom = self.border
            inside &= (x >= left) & (y >= top) & (x + width <= right) & (y + height <= bottom)
        return super().regions(truth) | ~inside

    def measured(self, scene: Scene, is_region: Bools) -> Scene:
        truth, detections = scene.truth.boxes, scene.detected
        if ratio := self.aspect_ratio:
            standard = np.where(
                is_region[:, None], truth.xywh, _with_aspect_ratio(truth.xywh, ratio)
            )
            return scene.with_xywh(standard, _with_aspect_ratio(detections.xywh, ratio))
        if self.clip_to_image:
            sizes = np.where(scene.truth.images.sized[:, None], scene.truth.images.sizes, inf)
            return scene.with_xywh(*(_clipped(b.xywh, sizes[b.image]) for b in (truth, detections)))
        return scene

    def with_ranges(self, heights: Range | None, visibility: Range | None) -> Self:
        """The set-ups that differ only in their ranges give way to the one asked for."""
        setups = [
            setup._replace(
                heights=heights or setup.heights, visibility=visibility or setup.visibility
            )
            for setup in self.setups
            if setup is self.setups[0] or setup.time_of_day
        ]
        return replace(self, setups=tuple(setups))


def person_class(truth: Dataset) -> int:
    classes = truth.classes
    for row, name in enumerate(classes.names):
        if name.lower() in _PEOPLE or len(classes) == 1:
            return row
    if classes.ids and 1 in classes.ids and classes.numbering != "index":
        return classes.ids.index(1)
    raise InputError(
        f"This protocol scores people, and {truth.source} has only {examples(classes.names, 8)}. "
        f"Pick the class with {spell('classes')}, or use {spell('protocol', 'mr2')}."
    )


def _is_day(images: Images) -> Bools:
    """KAIST's sets 0 to 2 and 6 to 8 were filmed by day, and its test list starts with them."""
    sets = [re.search(r"set(\d\d)", name) for name in images.names]
    if all(sets):
        return np.array([int(number[1]) % 6 < 3 for number in sets if number], bool)
    if images.positions and max(images.positions) >= len(images):  # a subset of the list
        return np.array(images.positions) < _KAIST_DAY_IMAGES
    return np.arange(len(images)) < _KAIST_DAY_IMAGES


def _with_aspect_ratio(xywh: Floats, ratio: float) -> Floats:
    x, y, width, height = xywh.T
    growth = height * ratio - width
    return np.column_stack([x - growth / 2, y, width + growth, height])


def _clipped(xywh: Floats, sizes: Floats) -> Floats:
    start = xywh[:, :2].clip(0, sizes - 1)
    return np.hstack([start, (xywh[:, :2] + xywh[:, 2:]).clip(0, sizes) - start])


@value_record
class MissRateSummary(Summary):
    headline = class_headline = "MR2"
    lower_is_better = takes_one_threshold = True
    fppi_rule: FppiRule = TOOLBOX_RULE
    with_ap: bool = False

    def scores(self, matches: Matches, protocol: Protocol, scene: Scene) -> Scores:
        tally, setups = Tally(matches), getattr(protocol.selector, "setups", ())
        rates = self._miss_rates(tally)
        columns = {"MR2": log_average(rates, self.fppi_rule)}
        for setup in setups[1:]:
            selection = protocol.with_selector(setups=(setup,)).select(scene)
            columns[setup.metric] = self.class_scores(Tally(match(selection)))
        if self.with_ap:
            columns["AP"] = first_threshold_ap(tally)
        columns |= {f"MR@{fppi:.3g}": c for fppi, c in zip(REFERENCE_FPPI, rates.T, strict=True)}
        return Scores({key: mean_of_defined(column) for key, column in columns.items()}, columns)

    def class_scores(self, tally: Tally, image_weights: Ints | None = None) -> Floats:
        return log_average(self._miss_rates(tally, image_weights), self.fppi_rule)

    def _miss_rates(self, tally: Tally, image_weights: Ints | None = None) -> Floats:
        images = tally.matches.selection.scene.truth.images
        count = len(images) if image_weights is None else int(image_weights.sum())
        hits, positives = next(tally.hits(image_weights)), tally.positives(image_weights)
        return reference_miss_rates(hits, positives, count, self.fppi_rule)

    def class_columns(self, metrics: Mapping[str, float]) -> list[str]:
        return [key for key in metrics if "@" not in key or key == "MR@1"]

    def method(self, protocol: Protocol) -> str:
        return "log-average miss rate"


MR2 = Protocol(
    name="mr2",
    selector=PedestrianSelector(people_only=False),
    iou_thresholds=(0.5,),
    bands=ONE_BAND,
    max_dets=(),
    interpolation="all-point",
    summary=MissRateSummary(),
)
_BY_HEIGHT_AND_VISIBILITY = PedestrianSelector(
    height_slack=1.25,
    setups=(
        Setup("MR2", (50, inf), (0.65, inf)),
        Setup("MR2_small", (50, 75), (0.65, inf)),
        Setup("MR2_heavy", (50, inf), (0.2, 0.65)),
        Setup("MR2_all", (20, inf), (0.2, inf)),
    ),
)
CALTECH = replace(MR2, name="caltech", selector=_BY_HEIGHT_AND_VISIBILITY).with_selector(
    open_height_range=True, unoccluded=inf, border=(5, 5, 635, 475), aspect_ratio=0.41
)
CITYPERSONS = replace(MR2, name="citypersons", selector=_BY_HEIGHT_AND_VISIBILITY).with_selector(
    max_dets_per_image=1000
)
_KAIST_REASONABLE = Setup("MR2", (55, inf), most_occlusion=1)
KAIST = replace(
    MR2,
    name="kaist",
    selector=PedestrianSelector(
        border=(5, 5, 635, 507),
        setups=(
            _KAIST_REASONABLE,
            _KAIST_REASONABLE._replace(metric="MR2_day", time_of_day="day"),
            _KAIST_REASONABLE._replace(metric="MR2_night", time_of_day="night"),
        ),
    ),
)
CROWDHUMAN = replace(
    MR2,
    name="crowdhuman",
    selector=PedestrianSelector(clip_to_image=True),
    overlap=BoxOverlap(padding=1e-6),
    matching=MatchingRule(iou_ties="first", score_ties="truth-file", strict=True),
    interpolation="raw-trapezoid",
    # It takes the first point at or past each rounded reference: a false positive, which has just
    # the hits below the reference.
    summary=MissRateSummary(FppiRule(decimals=4, includes_reference=False, floor=0), with_ap=True),
)
