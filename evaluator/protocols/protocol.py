"""Protocols are data: what takes part, the overlap, the matching rule, and the summary."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from boxscore.core.arrays import Floats, Ints
from boxscore.core.records import value_record
from boxscore.core.shapes.boxes import with_extra_pixel
from boxscore.core.transforms.units import require_sizes
from boxscore.evaluator.engine.matching import Matches
from boxscore.evaluator.engine.rules import Rules, Selection
from boxscore.evaluator.engine.tally import Tally
from boxscore.evaluator.metrics.summary import Scores, class_aps
from boxscore.evaluator.overlap.box import BoxOverlap
from boxscore.evaluator.overlap.pairs import FindPairs, Overlap
from boxscore.evaluator.protocols.selection import Selector
from boxscore.evaluator.scene import Scene


@value_record
class Summary(ABC):
    """The numbers that a benchmark reports, and how it prints them."""

    headline: ClassVar[str] = "AP"  # its key among the metrics
    class_headline: ClassVar[str] = "AP"  # ... and among a class's
    lower_is_better: ClassVar[bool] = False
    takes_one_threshold: ClassVar[bool] = False

    @abstractmethod
    def scores(self, matches: Matches, protocol: Protocol, scene: Scene) -> Scores:
        """`scene` is the one from which the `matches` were selected."""

    def class_scores(self, tally: Tally, image_weights: Ints | None = None) -> Floats:
        """(classes,): the headline number, NaN for a class without truths that count."""
        hits, positives = list(tally.hits(image_weights)), tally.positives(image_weights)
        return class_aps(hits, positives, tally.matches.selection.rules)

    def class_columns(self, metrics: Mapping[str, float]) -> list[str]:
        """The per-class numbers worth a column."""
        return [key for key in metrics if key.startswith("AP")] or [self.class_headline]

    def method(self, protocol: Protocol) -> str:
        return protocol.interpolation

    def official_lines(self, metrics: Mapping[str, float], protocol: Protocol) -> list[str]:
        """What the benchmark's own script prints, if people know it by that."""
        return []

    def for_overlap(self, protocol: Protocol) -> Protocol:
        """The protocol, with any rules that the benchmark changes for its kind of shape."""
        return protocol

    def notes(self, selection: Selection) -> list[str]:
        """On why the benchmark's own script may print other numbers."""
        return []


@dataclass(frozen=True, kw_only=True)
class Protocol(Rules):
    """A benchmark's rules. Make your own from one in `PROTOCOLS` with `dataclasses.replace`.

    Attributes:
        selector: Which objects take part, and which truths are ignore regions.
        overlap: How a detection is measured against a truth.
        extra_pixel: Count both end pixels of a box, as VOC does.
        summary: The numbers that are reported.
    """

    name: str
    summary: Summary
    selector: Selector = field(default_factory=Selector)
    overlap: Overlap = field(default_factory=BoxOverlap)
    extra_pixel: bool = False

    def with_matching(self, **changes: Any) -> Protocol:
        """With some fields of its `MatchingRule` changed, such as `strict=True`."""
        return replace(self, matching=replace(self.matching, **changes))

    def with_selector(self, **changes: Any) -> Protocol:
        """With some fields of its `Selector` changed, such as `ignored=()`."""
        return replace(self, selector=replace(self.selector, **changes))

    def with_overlap(self, overlap: Overlap) -> Protocol:
        """The benchmark's rules for another kind of shape."""
        if overlap == self.overlap:
            return self
        extra_pixel = self.extra_pixel and overlap.name == "bbox"
        return self.summary.for_overlap(replace(self, overlap=overlap, extra_pixel=extra_pixel))

    def select(self, scene: Scene, find_pairs: FindPairs | None = None) -> Selection:
        """Apply the rules on which objects take part, and in what shape.

        `find_pairs` may come from another selection of the same objects in the same shape.
        """
        rules = self
        if scene.truth.relative:  # without sizes, no box is known to be in a band
            if self.extra_pixel:
                require_sizes(scene.truth, scene.truth.has_boxes, f"the {self.name} protocol")
            unknown = (band._replace(low=np.inf) for band in self.bands[1:])
            rules = replace(self, bands=(self.bands[0], *unknown))
        scene = replace(scene, detected=self.overlap.with_areas(scene.detected))
        scene, notes = self.selector.taking_part(scene)
        truth = scene.truth.boxes
        is_region = self.selector.regions(truth)
        find_pairs = find_pairs or self._between(self.selector.measured(scene, is_region))
        # COCO's rules, which hold where there are size bands, put some shapes outside them all.
        if self.bands[0].low >= 0 and (is_ignored := self.overlap.ignored(truth)).any():
            truth = truth.with_columns(outside=truth.flagged("outside") | is_ignored)
            scene = scene.with_boxes(truth, scene.detected)
        return Selection(scene, rules, find_pairs, is_region, tuple(notes), self.overlap.block_size)

    def _between(self, scene: Scene) -> FindPairs:
        if self.extra_pixel and not scene.truth.inclusive:
            sides = scene.truth.boxes, scene.detected
            scene = scene.with_xywh(*(with_extra_pixel(boxes.xywh) for boxes in sides))
        return self.overlap.between(scene.truth, scene.detected)
