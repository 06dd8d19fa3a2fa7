"""What `evaluate` returns: an evaluation that can show and save itself."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from boxscore.api.inputs import with_image_attributes
from boxscore.converters.options import StrPath
from boxscore.core.errors import InputError
from boxscore.core.objects import Boxes
from boxscore.core.spelling import spell
from boxscore.evaluator.evaluation import DEFAULT_SCORE_THRESHOLD, Evaluation
from boxscore.evaluator.options import EngineOptions
from boxscore.evaluator.overlap.table import overlap_for
from boxscore.evaluator.protocols.protocol import Protocol
from boxscore.evaluator.scene import Scene
from boxscore.render import text
from boxscore.render.json_data import json_data

if TYPE_CHECKING:
    from pandas import DataFrame

    from boxscore.render.gates import Gates

_IOU_TYPES = {"rotated": "rotated", "masks": "segm", "polygons": "segm", "keypoints": "keypoints"}


class Result(Evaluation):
    """Scores as fractions, NaN where undefined, and the analyses of them.

    Curves and analyses use the protocol's first IoU threshold: 0.5, unless it was changed.

    Attributes:
        metrics: The protocol's numbers, such as `AP50`.
        per_class: The same for each class, with its counts of `truths` and `detections`.
        notes: What the command would say beside the numbers.
        slices: With `by`, a result of its own for each slice, by the slice's name.
        scene: Truth and detections as they were joined.
    """

    slices: Mapping[str, Result]

    @classmethod
    def of(cls, scene: Scene, protocol: Protocol, options: EngineOptions | None = None) -> Self:
        """Where neither the options nor the protocol name a shape, the data chooses."""
        if (options and options.iou_type) or protocol.overlap.name != "bbox":
            return super().of(scene, protocol, options)
        iou_type, notes = called_for(scene)
        if iou_type != protocol.overlap.name:
            protocol = protocol.with_overlap(overlap_for(iou_type))
        result = super().of(scene, protocol, options)
        return replace(result, notes=[*result.notes, *notes])

    def sliced(
        self, by: str, image_attributes: Any = None, bins: int | Sequence[float] | None = None
    ) -> Self:
        """This result with `slices` by another key, without reading the files again.

        Args:
            by: As for `evaluate`. To save time, `evaluate` reads the attributes in a COCO file only
                if it is given some `by` itself.
            image_attributes: A table with one row an image: a path, a data frame, or
                `{"a.jpg": {"weather": "rain"}}`.
            bins: For a key of numbers: how many slices, or the edges between them.

        Example:
            >>> result.sliced("height", bins=[32, 96]).slices["under 32"].metrics["AP"]
        """
        [scene] = with_image_attributes([self.scene], image_attributes, None)
        notes = [*self.notes, *scene.notes[len(self.scene.notes) :]]
        return replace(self, scene=scene, notes=notes, _matches=self.matches).with_slices(by, bins)

    def __str__(self) -> str:
        return text.of_evaluation(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return text.html_of_evaluation(self)

    def to_dict(self) -> dict[str, Any]:
        """What `eval --json` prints, with None for NaN."""
        content = {
            "protocol": self.protocol,
            "engine": self.engine,
            "iou_type": self.iou_type,
            "iou_thresholds": self.rules.iou_thresholds,
            "metrics": self.metrics,
            "per_class": self.per_class,
            "notes": self.notes,
        }
        if self.by is not None:
            slices = {
                name: {
                    key: getattr(part, key) for key in ("images", "truths", "metrics", "per_class")
                }
                for name, part in self.slices.items()
            }
            content |= {"by": self.by, "slices": slices}
        return dict(
            json_data(content | ({"verify": self.verification} if self.verification else {}))
        )

    def flat(self, prefix: str = "", *, per_class: bool = False) -> dict[str, float]:
        """The defined numbers for a logger: `AP50`, and `AP50_by_class/cat` for a class.

        Keys hold only what MLflow allows, so `MR@0.01` is `MR_at_0.01`.
        """
        values = {key.replace("@", "_at_"): value for key, value in self.metrics.items()}
        taken: set[str] = set()
        for place, (name, row) in enumerate(self.per_class.items() if per_class else ()):
            safe = re.sub(r"[^\w. -]|^\.", "_", name)[:150]
            safe += f"_{place}" * (safe.casefold() in taken or not safe)
            taken.add(safe.casefold())
            for key in self.class_columns:
                values[f"{key.replace('@', '_at_')}_by_class/{safe}"] = row[key]
        return {prefix + key: value for key, value in values.items() if not np.isnan(value)}

    def require(
        self, *conditions: str, score_threshold: float = DEFAULT_SCORE_THRESHOLD, beta: float = 1
    ) -> Gates:
        """Check conditions, as `--require` does. The outcome is true if all are met.

        Args:
            *conditions: Such as `AP50>=0.6`, `cat:recall>=0.8` or `slice=*:AP>=0.3`.
            score_threshold: For precision, recall, F and the counts.
            beta: Of the F-beta that a condition names as `F`.

        Example:
            >>> assert result.require("AP50>=0.6", "*:recall>=0.5", score_threshold=0.25)
        """
        from boxscore.api.requirements import check_result

        return check_result(self, conditions, score_threshold, beta)

    def to_pandas(
        self,
        table: str = "classes",
        score_threshold: float = DEFAULT_SCORE_THRESHOLD,
        beta: float = 1,
    ) -> DataFrame:
        """One of the tables that `export` writes, as a data frame. This needs pandas.

        Args:
            table: `classes`, `images`, `detections`, `slices`, `curves`, `roc`, `confusion` or
                `label_suspects`.
            score_threshold: For `images` and `confusion`.
            beta: For `curves`.

        Example:
            >>> result.to_pandas("images").nlargest(10, "fn")
        """
        from pandas import DataFrame

        from boxscore.render.export import TABLES

        if table not in TABLES:
            raise InputError(f"{table!r} is no table. Use one of {', '.join(TABLES)}.")
        if table == "slices" and self.by is None:
            raise InputError(f"There are no slices. Pass {spell('by')} to `evaluate`.")
        return DataFrame(TABLES[table](self, score_threshold, beta))

    def export(
        self,
        folder: StrPath,
        score_threshold: float = DEFAULT_SCORE_THRESHOLD,
        beta: float = 1,
        *,
        overwrite: bool = False,
    ) -> None:
        """Write each of the tables that `to_pandas` offers as a CSV file."""
        from boxscore.render.export import export

        export(self, folder, score_threshold, beta, overwrite=overwrite)


def called_for(scene: Scene) -> tuple[str, list[str]]:
    """The IoU type where none was asked for, and notes on the other choices."""
    is_rotated = "rotated" in iou_types_of(scene.truth.boxes)
    detected = iou_types_of(scene.detected)
    if is_rotated and ("rotated" in detected or not len(scene.detected)):
        upright = spell("iou_type", "bbox")
        return "rotated", [f"Scoring rotated boxes; {upright} scores their upright extents."]
    if is_rotated or "rotated" in detected:
        side = scene.truth.source if is_rotated else scene.source
        return "bbox", [f"Only {side} has rotated boxes, so their upright extents are scored."]
    return "bbox", [
        f"Scoring boxes; {spell('iou_type', name)} scores the detections' own shapes."
        for name in [*detected, *map(_IOU_TYPES.get, scene.offered_shapes)][:1]
    ]


def iou_types_of(boxes: Boxes) -> list[str]:
    """Those beyond `bbox` for which some object has a shape."""
    shapes = boxes.shapes
    return [
        name for kind, name in _IOU_TYPES.items() if kind in shapes and shapes[kind].present.any()
    ]
