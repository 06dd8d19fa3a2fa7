"""What the engine is given: rules, and the objects that take part."""

from dataclasses import dataclass
from math import inf
from typing import Literal, NamedTuple

import numpy as np

from boxscore.core.arrays import Bools
from boxscore.core.records import record
from boxscore.evaluator.options import Interpolation
from boxscore.evaluator.overlap.pairs import FindPairs
from boxscore.evaluator.scene import Scene

# The very doubles that pycocotools uses: 0.9 is 0.8999999999999999 there.
COCO_THRESHOLDS = tuple(np.linspace(0.5, 0.95, 10).tolist())
_LARGEST_AREA = 1e5**2


class Band(NamedTuple):
    """Truths with an area outside it are ignored, and so are unmatched detections."""

    name: str
    low: float
    high: float


ONE_BAND = (Band("all", -inf, inf),)


def coco_bands(small: float = 32, large: float = 96) -> tuple[Band, ...]:
    """COCO's four bands, from the sides of the squares that part them."""
    return (
        Band("all", 0, _LARGEST_AREA),
        Band("small", 0, small**2),
        Band("medium", small**2, large**2),
        Band("large", large**2, _LARGEST_AREA),
    )


@dataclass(frozen=True)
class MatchingRule:
    """The defaults are COCO's."""

    choice: Literal["best-free", "best-only"] = "best-free"  # the truth that a detection takes
    iou_ties: Literal["last", "first"] = "last"
    score_ties: Literal["image", "file", "truth-file"] = "image"
    region_overlap: Literal["covered", "iou"] = "covered"
    # What a region does with the detections on it. With "count-once" it is one object to find,
    # by a score above 0.
    regions: Literal["absorb-all", "absorb-one", "count-once"] = "absorb-all"
    strict: bool = False  # an overlap must be above the threshold


@dataclass(frozen=True)
class Rules:
    """The defaults are COCO's. docs/metrics.md explains each rule."""

    iou_thresholds: tuple[float, ...] = COCO_THRESHOLDS
    matching: MatchingRule = MatchingRule()
    bands: tuple[Band, ...] = coco_bands()
    max_dets: tuple[int, ...] = (1, 10, 100)  # for each image and class; the last is the cap
    interpolation: Interpolation = "101-point"


@record
class Selection:
    scene: Scene  # the objects that take part, as they were written
    rules: Rules
    find_pairs: FindPairs  # among them, as the protocol measures them
    is_region: Bools  # (truths,): matched last, by the rule for regions
    notes: tuple[str, ...]
    block_size: int  # the overlap's

    @property
    def is_ignored(self) -> Bools:
        """(truths,): which count in no band. One marked `outside` absorbs one detection only."""
        is_passed_over = self.is_region & (self.rules.matching.regions != "count-once")
        return is_passed_over | self.scene.truth.boxes.flagged("outside")
