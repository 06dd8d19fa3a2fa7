"""Every number that the report shows for one model, computed once for the page and the plots."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from boxscore.api.result import Result
from boxscore.core.arrays import Floats
from boxscore.evaluator.analysis.bootstrap import FEW_TRUTHS
from boxscore.evaluator.analysis.error_types import ClassErrors, class_errors
from boxscore.evaluator.evaluation import DEFAULT_SCORE_THRESHOLD
from boxscore.evaluator.ladder import Step, climb
from boxscore.evaluator.metrics.curves import Curve
from boxscore.evaluator.metrics.operating_points import Point, best_point, check_point
from boxscore.evaluator.metrics.roc import Roc
from boxscore.evaluator.metrics.summary import mean_of_defined
from boxscore.evaluator.options import EngineOptions
from boxscore.evaluator.overlap.table import overlap_for
from boxscore.evaluator.protocols.pedestrian import MR2
from boxscore.evaluator.protocols.table import PROTOCOLS
from boxscore.render.style import PALETTE
from boxscore.report.stops import short_threshold

FPPI_RANGE = (1e-3, 10)
_MEAN_POINTS = 200
_BEST_DRAWN = 3

Points = tuple[Floats, Floats]


@dataclass(frozen=True, eq=False)
class ClassRow:
    """One class, or all together: then scores are means over the classes, and counts are pooled.

    All but `metrics` is at the first IoU threshold.
    """

    name: str
    label: int | None  # None for all the classes
    truths: int
    detections: int
    metrics: dict[str, float]  # the protocol's own
    headline: float
    ap: float
    curve: Curve
    best: Point | None  # at the shortest threshold that gives the best F
    miss_curve: Curve | None  # by the rules of MR⁻²
    mr2: float
    mr2_collapses: bool  # a miss rate of 0 is among those whose geometric mean it is
    roc: Roc | None
    auc: float

    @property
    def has_few_truths(self) -> bool:
        return 0 < self.truths < FEW_TRUTHS


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    result: Result
    given_threshold: float | None = None
    beta: float = 1

    def __post_init__(self) -> None:
        check_point(self.given_threshold or 0, self.beta)

    @property
    def iou(self) -> float:
        return self.result.rules.iou_thresholds[0]

    @property
    def ap_name(self) -> str:
        return f"AP{self.iou * 100:g}"

    @property
    def f_name(self) -> str:
        return f"F{self.beta:g}"

    @property
    def is_miss_rate(self) -> bool:
        return "MR2" in self.result.metrics

    @property
    def threshold(self) -> float:
        if self.given_threshold is not None:
            return self.given_threshold
        return self.overall.best.threshold if self.overall.best else DEFAULT_SCORE_THRESHOLD

    @cached_property
    def errors(self) -> ClassErrors:
        return class_errors(self.result.outcomes)

    @property
    def _has_own_overlap(self) -> bool:
        return type(self.result.rules.overlap) is not type(overlap_for(self.result.iou_type))

    @cached_property
    def miss_rate(self) -> Result | None:
        """None where mr2 would take unlabelled classes for absent, or measure shapes otherwise."""
        if self.is_miss_rate:
            return self.result
        if self.result.rules.selector.is_federated or self._has_own_overlap:
            return None
        rules = MR2.with_selector(class_agnostic=self.result.rules.selector.class_agnostic)
        rules = replace(rules, iou_thresholds=(self.iou,), overlap=self.result.rules.overlap)
        return Result.of(self.result.scene, rules, EngineOptions(iou_type=self.result.iou_type))

    @property
    def why_no_ladder(self) -> str:
        """Empty if there is one. It must not contradict the other numbers."""
        rules = self.result.rules
        if self.result.scene.truth.relative:
            return "VOC's rules count pixels, and the images' sizes are unknown"
        if self._has_own_overlap:
            return f"the {rules.name} protocol measures these shapes in its own way"
        if rules.name not in PROTOCOLS or rules != PROTOCOLS[rules.name].with_overlap(
            rules.overlap
        ):
            return "an option changed the rules, so it would not end on this report's numbers"
        if rules.selector.is_federated or self.is_miss_rate:
            return f"the {rules.name} protocol counts other objects than VOC's and COCO's"
        return ""

    @cached_property
    def ladder(self) -> list[Step]:
        return [] if self.why_no_ladder else climb(self.result.scene, self.result.rules.overlap)

    @cached_property
    def rows(self) -> list[ClassRow]:
        result, miss_rate, rocs = self.result, self.miss_rate, self.result.roc()
        rows = []
        for label, (name, scores) in enumerate(result.per_class.items()):
            rates = miss_rate.per_class[name] if miss_rate else {"MR2": np.nan, "MR@1": np.nan}
            collapses = rates["MR@1"] == 0
            row = ClassRow(
                name=name,
                label=label,
                truths=int(scores["truths"]),
                detections=int(scores["detections"]),
                metrics=scores,
                headline=scores[result.rules.summary.class_headline],
                ap=float(result.class_aps[label]),
                curve=result.curves[name],
                best=self._best(result.curves[name]),
                miss_curve=miss_rate.curves[name] if miss_rate else None,
                mr2=np.nan if collapses and not self.is_miss_rate else rates["MR2"],
                mr2_collapses=collapses,
                roc=rocs[name],
                auc=rocs[name].auc,
            )
            rows.append(row)
        return rows

    @cached_property
    def overall(self) -> ClassRow:
        result, miss_rate = self.result, self.miss_rate
        collapses = any(row.mr2_collapses for row in self.rows)
        is_mr2_shown = self.is_miss_rate or not collapses
        return ClassRow(
            name="all classes",
            label=None,
            truths=sum(row.truths for row in self.rows),
            detections=sum(row.detections for row in self.rows),
            metrics=result.metrics,
            headline=result.metrics[result.rules.summary.headline],
            ap=mean_of_defined(result.class_aps),
            curve=result.pooled_curve,
            best=self._best(result.pooled_curve),
            miss_curve=miss_rate.pooled_curve if miss_rate else None,
            mr2=miss_rate.metrics["MR2"] if miss_rate and is_mr2_shown else np.nan,
            mr2_collapses=collapses,
            roc=None,
            auc=mean_of_defined(np.array([row.auc for row in self.rows])),
        )

    def _best(self, curve: Curve) -> Point | None:
        best = best_point(curve, self.beta)
        return best and replace(best, threshold=short_threshold(curve, best.threshold))

    @cached_property
    def mean_curves(self) -> dict[str, Points]:
        """By figure, the mean of the classes' curves: the one that the mean score belongs to."""
        means: dict[str, Points] = {}
        if self.overall.truths:
            means["precision-recall"] = self.result.mean_precision
        fppi = np.geomspace(*FPPI_RANGE, _MEAN_POINTS)
        if curves := [r.miss_curve for r in self.rows if r.miss_curve and r.miss_curve.positives]:
            means["miss-rate"] = fppi, np.mean([c.miss_rates_within(fppi) for c in curves], axis=0)
        fpr = np.linspace(0, 1, _MEAN_POINTS) ** 2
        if rocs := [row.roc for row in self.rows if row.roc and row.auc >= 0]:
            means["roc"] = fpr, np.mean([np.interp(fpr, r.fpr, r.tpr) for r in rocs], axis=0)
        return means

    @cached_property
    def drawn(self) -> list[ClassRow]:
        """As many classes as have a colour: the best and the weakest, best first."""
        ranked = sorted((row for row in self.rows if row.truths), key=lambda row: -row.ap)
        if len(ranked) <= len(PALETTE):
            return ranked
        trusted = [row for row in ranked if not row.has_few_truths]
        ranked = trusted if len(trusted) >= len(PALETTE) else ranked
        return ranked[:_BEST_DRAWN] + ranked[_BEST_DRAWN - len(PALETTE) :]

    @property
    def drawn_note(self) -> str:
        count = sum(row.truths > 0 for row in self.rows)
        if count == len(self.drawn):
            return ""
        among = ""
        if any(r.has_few_truths for r in self.rows) and not any(
            r.has_few_truths for r in self.drawn
        ):
            among = f", among those with {FEW_TRUTHS} truths or more"
        weakest = len(self.drawn) - _BEST_DRAWN
        return f"the {_BEST_DRAWN} best and {weakest} weakest of {count:,} classes{among}"
