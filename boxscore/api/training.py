"""Evaluation inside a training loop, on one process or several."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from boxscore.api.inputs import Inputs
from boxscore.api.result import Result
from boxscore.api.training_setup import SetUp
from boxscore.converters.options import Names, Purpose, StrPath
from boxscore.converters.reading import Readable
from boxscore.core.errors import InputError
from boxscore.core.options import Keywords
from boxscore.core.spelling import spell
from boxscore.evaluator.options import EngineOptions, RuleOptions, asked_for
from boxscore.evaluator.protocols.customising import customise
from boxscore.evaluator.protocols.protocol import Protocol
from boxscore.evaluator.protocols.table import usual_protocol
from boxscore.evaluator.streaming.batches import SHAPE_KEYS, Batch
from boxscore.evaluator.streaming.records import Record
from boxscore.evaluator.streaming.shapes import refuse_predicted_degrees
from boxscore.evaluator.streaming.tensors import from_every_rank

_TRIAL_UPDATES = (1, 8)  # after which the set-up is tried out
_TRUTHS_IN_A_FULL_TRIAL = 64  # on images with predictions; then no other trial follows
_SCORE_OF_A_SOUND_SETUP = 0.05


class Evaluator:
    """Collects batches, and scores them as `evaluate` would score the whole.

    A mistake in the set-up raises, if possible in the first `update`. Nothing that a poor model
    predicts does.

    Args:
        protocol: As for `evaluate`.
        truth: Without it, `update` takes targets too. With it, predictions need an `image_id`: the
            truth's id, or a file name.
        box_format: Of predictions and targets alike, unless `dt_box` or `gt_box` says otherwise.
        names: The names of numbered labels, unless `dt_names` or `gt_names` gives them. Without
            any, labels are the truth's category ids, or its class indices for YOLO.
        **options: Those of `evaluate`.

    Example:
        >>> evaluator = Evaluator()
        >>> for images, targets in loader:
        ...     evaluator.update(model(images), targets)
        >>> evaluator.compute().metrics["AP"]
    """

    def __init__(
        self,
        protocol: str | Protocol | None = None,
        *,
        truth: Readable | None = None,
        box_format: str = "xyxy",
        names: StrPath | Names | None = None,
        **options: Any,
    ) -> None:
        keywords = Keywords(options)
        changes, self._engine = keywords.take(RuleOptions), keywords.take(EngineOptions)
        rules = customise(protocol or "coco", changes)
        overlap = asked_for(self._engine, rules.overlap)
        if truth is None and rules.selector.is_federated:
            raise InputError(
                f"The {rules.name} protocol needs more than targets hold. Give the Evaluator "
                "the data set's own file as its truth."
            )
        shape_key = SHAPE_KEYS.get(overlap.name)
        inputs = Inputs.of(keywords, Purpose(shapes=bool(shape_key)))
        self._setup = SetUp(inputs, truth, box_format, names, shape_key)
        self._options, self.truth = options, self._setup.truth
        if protocol is None:
            rules = customise(usual_protocol(self.truth), changes)
        self.rules = rules.with_overlap(overlap)
        self._updates, self._is_tried_out = 0, False
        self._ids_are_known = True  # as the truth's own names or ids, and not by another rule
        self._has_scored = [False]  # shared with the copies that `gather` makes
        self.reset()

    def reset(self) -> None:
        """Forget the batches, to start another epoch."""
        self._shards: list[list[Batch]] = [[]]  # its own batches, then those merged in

    def update(self, predictions: Sequence[Any], targets: Sequence[Any] | None = None) -> None:
        """Add one dict an image: `boxes`, `labels` and, for predictions, `scores`.

        Optional keys are `image_id`, `orig_size` (height and width) and, for targets, `iscrowd`,
        `area`, `difficult`, `ignore`, `visibility` and `occlusion`. Values are arrays, tensors or
        lists, and are copied. Ultralytics' `Results` or supervision's `Detections` may stand in
        for a dict.

        With an `iou_type`, each dict has `masks` (N x H x W, or RLE), `keypoints` (N x K x 3) or
        `rotated_boxes` (N x 5: cx, cy, w, h, radians), and `boxes` may be left out.
        """
        if (targets is None) == (self.truth is None):
            raise InputError("Give either a truth to the Evaluator or targets to update().")
        if not len(predictions) and not len(targets or ()):
            return
        predictions, targets = self._setup.dicts(predictions, targets)
        self._refuse_unasked_shapes(predictions)
        batch = self._setup.batch(predictions, targets)
        if self._updates + 1 in _TRIAL_UPDATES and not (self._is_tried_out or self._has_scored[0]):
            if self._setup.reader.shape_key == "rotated_boxes":
                refuse_predicted_degrees([record["rotated_boxes"] for record in predictions])
            self._try_out([*self._shards[0][: self._updates], batch])
        elif self._looks_wrong(batch):
            self._try_out([batch])
        self._updates += 1
        self._shards[0].append(batch)

    def _refuse_unasked_shapes(self, predictions: Sequence[Record]) -> None:
        """Without an `iou_type` boxes are scored, which misleads if objects are rotated."""
        first = next(iter(predictions), None)
        if self._engine.iou_type or self._setup.reader.shape_key or not isinstance(first, Mapping):
            return
        for iou_type, key in SHAPE_KEYS.items():
            if key in first and (iou_type == "rotated" or "boxes" not in first):
                raise InputError(
                    f"The predictions have {key}. Pass {spell('iou_type', iou_type)}, or give "
                    f"their boxes and pass {spell('iou_type', 'bbox')}."
                )

    def _knows_ids(self, batch: Batch) -> bool:
        return self._setup.image_rows.keys() >= set(batch.ids)

    def _looks_wrong(self, batch: Batch) -> bool:
        if self.truth is None:
            return self._setup.has_bad_targets(batch)
        return self._ids_are_known and not self._knows_ids(batch)

    def _try_out(self, batches: list[Batch]) -> None:
        scene = self._setup.trial_scene(batches)
        self._ids_are_known &= self._knows_ids(batches[-1])
        if scene is None:
            return
        if self.truth is not None or self._setup.reader.shape_key:
            self.rules.select(scene)
        is_seen = scene.detections().has_boxes[scene.truth.boxes.image]
        self._is_tried_out |= bool(is_seen.sum() >= _TRUTHS_IN_A_FULL_TRIAL)

    def merge(self, other: "Evaluator") -> Self:
        """Take in what `other` has collected, and return this evaluator."""
        if self._settings != other._settings:
            raise InputError("Only evaluators with the same protocol and options can be merged.")
        self._shards += [list(shard) for shard in other._shards]
        return self

    @property
    def _settings(self) -> tuple[object, ...]:
        truth = self.truth and (self.truth.images.names, self.truth.classes.names)
        return self.rules, self._setup.reader, self._setup.names, self._options, truth

    def gather(self, group: Any = None) -> Self:
        """A copy that holds the batches of all `torch.distributed` ranks. Every rank must call it.

        Outside a distributed run it holds this evaluator's alone.
        """
        states = from_every_rank(self._compact_shards(), group)
        gathered = object.__new__(type(self))
        vars(gathered).update(vars(self), _shards=[shard for state in states for shard in state])
        return gathered

    def _compact_shards(self) -> list[list[Batch]]:
        return [[Batch.concatenate(shard)] for shard in self._shards]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_shards": self._compact_shards()}

    def compute(self) -> Result:
        """Score what this evaluator holds. For all ranks, use `gather().compute()`."""
        scene = self._setup.scene(self._shards, is_trusted=self._has_scored[0])
        result = Result.of(scene, self.rules, self._engine)
        summary = self.rules.summary
        headline = result.metrics[summary.headline]
        score = 1 - headline if summary.lower_is_better else headline
        self._has_scored[0] |= score > _SCORE_OF_A_SOUND_SETUP
        return result
