"""Whether model B is really better than model A."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from boxscore.api.evaluation import load_scenes, results_of
from boxscore.api.result import Result
from boxscore.api.slice_options import SliceOptions
from boxscore.converters.reading import Readable
from boxscore.core.errors import counted
from boxscore.core.options import Keywords
from boxscore.evaluator.analysis.bootstrap import (
    FEWEST_IMAGES,
    Interval,
    Intervals,
    paired_bootstrap,
)
from boxscore.evaluator.evaluation import DEFAULT_SCORE_THRESHOLD
from boxscore.evaluator.options import EngineOptions, OverlapOptions
from boxscore.evaluator.protocols.protocol import Protocol
from boxscore.render.gates import Gates, Numbers, gates
from boxscore.render.json_data import json_data
from boxscore.render.sections import footnote, starred
from boxscore.render.tables import number, printable, table
from boxscore.render.text import left_out, rules_text, shown_classes

_MOST_IMAGES = 20
_TITLES = ("A", "B", "B - A", "low", "high")


class Change(NamedTuple):
    """B less A, with its paired 95% interval."""

    a: float
    b: float
    change: float
    low: float
    high: float

    def cells(self) -> list[object]:
        return [self.a, self.b, *(number(value, signed=True) for value in self[2:])]


class ImageChange(NamedTuple):
    """Mistakes are false positives and misses together."""

    image: str
    mistakes_a: int
    mistakes_b: int
    change: int


@dataclass(frozen=True, repr=False)
class Difference:
    """Model B against model A, by the protocol's headline number.

    Attributes:
        overall: Both numbers, their `change`, and its interval from `low` to `high`.
        per_class: The same for each class.
        slices: With `by`, a difference of its own for each slice.
    """

    a: Result
    b: Result
    overall: Change
    per_class: dict[str, Change]
    images: list[ImageChange]  # those that changed most
    intervals: Intervals
    score_threshold: float
    notes: list[str]
    slices: dict[str, "Difference"]

    @property
    def verdict(self) -> str:
        if (count := self.a.images) < FEWEST_IMAGES:
            return f"With {counted(count, 'image')}, the intervals are not to be trusted."
        if (direction := self.direction(self.overall)) == "unclear":
            return "The interval includes 0: this data does not tell A and B apart."
        return f"B is {direction} than A: the interval excludes 0."

    def direction(self, change: Change) -> Literal["better", "worse", "unclear"]:
        """What B is. It is unclear if the interval includes 0, or there are too few images."""
        change = self._trusted(change)
        if not (change.low > 0 or change.high < 0):
            return "unclear"
        return "better" if (change.low > 0) != self.a.rules.summary.lower_is_better else "worse"

    def _trusted(self, change: Change) -> Change:
        """Too few images give no interval."""
        is_enough = self.a.images >= FEWEST_IMAGES
        return change if is_enough else change._replace(low=math.nan, high=math.nan)

    def require(self, *conditions: str) -> Gates:
        """Check conditions, as `diff --require` does. The outcome is true if all are met.

        Args:
            *conditions: On `change`, `low`, `high`, `a` or `b`, such as `low>=-0.01`,
                `cat:change>=0` or `slice=*:high>=0`. Under ten images, `low` and `high` are
                undefined.
        """
        return gates(conditions, self._numbers())

    def _numbers(self) -> Numbers:
        return Numbers(
            self._trusted(self.overall)._asdict() | {"truths": self.a.truths},
            {
                name: self._trusted(change)._asdict() | {"truths": self.a.per_class[name]["truths"]}
                for name, change in self.per_class.items()
            },
            {name: part._numbers() for name, part in self.slices.items()},
        )

    def to_dict(self) -> dict[str, Any]:
        """What `diff --json` prints."""
        content = {
            "protocol": self.a.protocol,
            "metric": self.intervals.metric,
            "overall": self.overall,
            "per_class": self.per_class,
            "metrics": {"a": self.a.metrics, "b": self.b.metrics},
            "too_few_truths": self.intervals.too_few_truths,
            "images": self.images,
            "score_threshold": self.score_threshold,
            "resamples": self.intervals.resamples,
            "seed": self.intervals.seed,
            "verdict": self.verdict,
            "notes": self.notes,
        }
        if self.a.by is not None:
            slices = {name: part._as_slice() for name, part in self.slices.items()}
            content |= {"by": self.a.by, "slices": slices}
        return dict(json_data(content))

    def _as_slice(self) -> dict[str, Any]:
        content = self.to_dict()
        keys = ("overall", "per_class", "metrics", "too_few_truths", "verdict")
        return {"images": self.a.images, "truths": self.a.truths} | {k: content[k] for k in keys}

    def _slice_cells(self) -> list[object]:
        change = self._trusted(self.overall)
        return [self.a.images, self.a.truths, *change.cells(), self.direction(change)]

    def __str__(self) -> str:
        per_class = [(name, self.per_class[name]) for name in shown_classes(self.a)]
        rows = [
            [starred(name, self.intervals), *change.cells()]
            for name, change in [("(all)", self.overall), *per_class]
        ]
        lines = [
            f"{self.intervals.metric} ({rules_text(self.a.rules)}), with paired 95% intervals from "
            f"{self.intervals.resamples:,} resamples of the images",
            table(["class", *_TITLES], rows),
            *footnote(self.intervals),
            *left_out(self.a),
        ]
        if self.a.by is not None:
            rows = [[name, *part._slice_cells()] for name, part in self.slices.items()]
            header = ["slice", "images", "truths", *_TITLES, "B is"]
            lines += [f"\nBy {printable(self.a.by)}", table(header, rows)]
        if self.images:
            lines += [
                f"\nFalse positives plus misses at a score of {self.score_threshold:g} and above",
                table(
                    ["image", "A", "B", "B - A"], [[*i[:3], f"{i.change:+}"] for i in self.images]
                ),
            ]
        return "\n".join([*lines, "", self.verdict])

    __repr__ = __str__


def diff(
    truth: Readable,
    detections_a: Readable,
    detections_b: Readable,
    protocol: str | Protocol | None = None,
    *,
    resamples: int = 1000,
    seed: int = 0,
    score_threshold: float = DEFAULT_SCORE_THRESHOLD,
    **options: Any,
) -> Difference:
    """Tell whether model B is really better than model A.

    Args:
        truth: As for `evaluate`.
        detections_a: The baseline's.
        detections_b: The candidate's.
        protocol: Its headline number is the one compared.
        resamples: How many resamples of the images, the same for both models.
        seed: The seed of those resamples.
        score_threshold: The score at which each image's mistakes are counted.
        **options: `evaluate`'s options on reading, joining, subsets, rules and slices, and
            `iou_type` and `sigmas`.

    Returns:
        B less A with a paired 95% interval, `overall` and `per_class`, and a `verdict`.
    """
    keywords = Keywords(options)
    shapes = EngineOptions(**keywords.values_for(OverlapOptions))
    slicing, models = keywords.take(SliceOptions), [detections_a, detections_b]
    scenes, rules = load_scenes(truth, models, keywords, protocol, shapes, slicing=slicing)
    a, b = results_of(scenes, rules, shapes, slicing)
    return difference_of(a, b, resamples, seed, score_threshold)


def difference_of(
    a: Result,
    b: Result,
    resamples: int,
    seed: int,
    score_threshold: float = DEFAULT_SCORE_THRESHOLD,
) -> Difference:
    """Of two results on one truth, by one protocol."""
    rules = a.rules
    intervals = paired_bootstrap(a.matches, b.matches, rules.summary, resamples, seed)
    metric, class_metric = rules.summary.headline, rules.summary.class_headline

    def change(before: float, after: float, interval: Interval) -> Change:
        return Change(before, after, after - before, interval.low, interval.high)

    images = [
        ImageChange(old.image, old.fp + old.fn, new.fp + new.fn, new.fp + new.fn - old.fp - old.fn)
        for old, new in zip(a.per_image(score_threshold), b.per_image(score_threshold), strict=True)
    ]
    return Difference(
        a,
        b,
        change(a.metrics[metric], b.metrics[metric], intervals.overall),
        {
            name: change(a.per_class[name][class_metric], b.per_class[name][class_metric], interval)
            for name, interval in intervals.per_class.items()
        },
        sorted((i for i in images if i.change), key=lambda i: -abs(i.change))[:_MOST_IMAGES],
        intervals,
        score_threshold,
        list(dict.fromkeys(a.notes + b.notes)),
        {
            name: difference_of(part, b.slices[name], resamples, seed, score_threshold)
            for name, part in a.slices.items()
        },
    )
