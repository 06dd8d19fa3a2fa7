"""Notice a file that was read as it stands but means something else.

A mistake is named only when another reading fits the truth far better. A model that is just bad
fits no reading, and is scored.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from boxscore.core.arrays import Bools, Floats, repeated_rows
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, examples
from boxscore.core.shapes.boxes import (
    BOX_COLUMNS,
    from_xywh,
    layout_that_fits,
    look_like_fractions,
    nearly_all,
    to_xywh,
)
from boxscore.core.spelling import spell
from boxscore.evaluator.joining.evidence import Sample, Shapes, is_convincing, is_far_better
from boxscore.evaluator.joining.mappings import IdMapping, numbers_differ_from_ids, worth_trying
from boxscore.evaluator.joining.network_size import refuse_network_sizes
from boxscore.evaluator.overlap.pairs import Pairs

_BOX_MEANINGS = {
    "xywh": "a corner, width and height",
    "xyxy": "two corners",
    "cxcywh": "a centre, width and height",
    "yxyx": "two corners with y first",
}
_HIGH_SCORE_FLOOR = 0.1

Rival = tuple[str, str, Pairs]  # a claim, the option that applies it, and the overlaps then


class Suspicion(NamedTuple):
    claim: str
    option: str
    hits: Bools  # among the sampled detections, if the claim is true
    hits_now: Bools

    @property
    def note(self) -> str:
        return (
            f"Scored as it stands, though by a few detections {self.claim}; {self.option} applies "
            "that."
        )

    def refusal(self, source: str) -> InputError:
        return InputError(
            f"{source}: {self.claim}. Read so, {self.hits.sum()} of {len(self.hits)} of its best "
            f"detections match the truth, against {self.hits_now.sum()} as it stands. Pass "
            f"{self.option} to apply that, or {spell('as_is', True)} to score the file as it is."
        )


def diagnose_boxes(
    truth: Dataset, detections: Dataset, images: list[IdMapping], fewest_hits: int
) -> list[str]:
    """Stop at a wrong reading of images or boxes, and return notes on what is only odd.

    The first reading of the images is the one in use, and the others are its rivals.
    """
    sample = Sample.of_best(truth, detections)
    fit = sample.fit(sample.pairs(images[0].places))
    notes = [*_ids_that_are_also_names(sample, detections, images, fit), *_odd_scores(detections)]
    if fit.mean() >= 0.5:  # then nothing can be twice as good
        return notes
    rival = _best_rival(sample, detections, images)
    if rival and is_far_better(best := sample.fit(rival[2]), fit):
        claim, option, pairs = rival
        suspicion = Suspicion(claim, option, best > 0, fit > 0)
        if min(suspicion.hits.sum(), len(np.unique(pairs.truth))) >= fewest_hits:
            raise suspicion.refusal(detections.source)
        notes.append(suspicion.note)
    _refuse_fractions(detections, sample.shapes.xywh, truth, "dt_box")
    if len(np.unique(sample.shapes.xywh)) > 4:
        _refuse_fractions(truth, truth.boxes.xywh[:1000], detections, "gt_box")
    _refuse_corners(sample, detections, images[0], fit)
    refuse_network_sizes(sample, detections.source, images[0].places, fit)
    return notes


def _best_rival(sample: Sample, detections: Dataset, images: list[IdMapping]) -> Rival | None:
    """A shifted detection and a truth shifted the other way look alike; the first is likelier."""
    weighted = [
        *((1.0, rival) for rival in _other_images(sample, detections, images)),
        *((1.0, rival) for rival in _other_detection_boxes(sample, detections, images[0])),
        *((0.8, rival) for rival in _other_truth_boxes(sample, images[0])),
    ]
    if not weighted:
        return None
    return max(weighted, key=lambda each: each[0] * sample.fit(each[1][2]).sum())[1]


def _ids_that_are_also_names(
    sample: Sample, detections: Dataset, images: list[IdMapping], fit: Floats
) -> list[str]:
    """Where both readings place the detections, a slightly better fit is reason enough to ask."""
    if images[0].option != "id" or not numbers_differ_from_ids(sample.truth.images):
        return []
    for rival in (mapping for mapping in images[1:] if mapping.option == "name"):
        if nearly_all(rival.places >= 0) and (rival.places != images[0].places).any():
            other = sample.fit(sample.pairs(rival.places))
            if is_convincing(other) and other.sum() > fit.sum():
                raise InputError(
                    f"{detections.source}: its image ids ({examples(detections.images.names)}) are "
                    "the truth's ids and also the numbers of its files "
                    f"({examples(sample.truth.images.names)}), and the files fit better. Pass "
                    f"{spell('match_images', 'name')} or {spell('match_images', 'id')}."
                )
            return ["Took the image ids as the truth's ids, though they also number its files."]
    return []


def _odd_scores(detections: Dataset) -> Iterator[str]:
    scores, first = detections.boxes.score, detections.boxes.take(slice(1000))
    if len(scores) >= 100 and _HIGH_SCORE_FLOOR <= scores.min() < scores.max() <= 1:
        yield (
            f"No score is below {scores.min():.3g}, so detections look cut at a threshold. "
            "That lowers AP; published figures keep scores down to about 0.001."
        )
    is_repeat = repeated_rows(first.score, *first.xywh.T, first.label, first.image)
    if len(first) <= 3 or is_repeat.mean() <= 0.4:
        return
    if detections.provenance.alternative is None or len(np.unique(first.score)) < 2:
        yield "Many detections stand more than once, and each repeat is a false positive."
        return
    raise InputError(
        f"{detections.source}: its detections stand more than once, as when Ultralytics appends to "
        f"an old run's files. Predict into an empty folder, or pass {spell('as_is', True)} to "
        "score each repeat as a false positive."
    )


def _other_images(sample: Sample, detections: Dataset, images: list[IdMapping]) -> Iterator[Rival]:
    for mapping in worth_trying(images, detections.images, sample.truth.images):
        if (mapping.places >= 0).mean() > 0.5:
            option = spell("match_images", mapping.option)
            option += f" with {spell('skip_unknown', True)}" * (not mapping.covers)
            yield f"its image ids look like {mapping.meaning}", option, sample.pairs(mapping.places)


def _other_detection_boxes(
    sample: Sample, detections: Dataset, images: IdMapping
) -> Iterator[Rival]:
    numbers = from_xywh(sample.shapes.xywh, detections.provenance.box_format.order)
    is_small = nearly_all(np.asarray((np.abs(numbers) <= 2).all(axis=1))) and bool(
        (numbers % 1).any()
    )
    for order in BOX_COLUMNS:
        xywh = to_xywh(numbers, order)
        for relative in {detections.relative, is_small} if _run_forwards(xywh) else ():
            box_format = order + "n" * relative
            claim = (
                f"its boxes, such as {numbers[0].round(4).tolist()}, look like {box_format} "
                f"({_BOX_MEANINGS[order]}{', as fractions of the image' * relative})"
            )
            yield (
                claim,
                spell("dt_box", box_format),
                sample.pairs(images.places, Shapes(xywh, relative)),
            )


def _other_truth_boxes(sample: Sample, images: IdMapping) -> Iterator[Rival]:
    truth = sample.truth
    numbers = from_xywh(truth.boxes.xywh, truth.provenance.box_format.order)
    for order in BOX_COLUMNS:
        xywh = to_xywh(numbers, order)
        if order != truth.provenance.box_format.order and _run_forwards(xywh):
            claim = f"the boxes of {truth.source} look like {order} ({_BOX_MEANINGS[order]})"
            option = spell("gt_box", order + "n" * truth.provenance.box_format.relative)
            yield claim, option, sample.pairs(images.places, truth_xywh=xywh)


def _run_forwards(xywh: Floats) -> bool:
    return nearly_all(np.asarray((xywh[:, 2:] >= 0).all(axis=1)))


def _refuse_fractions(side: Dataset, xywh: Floats, other: Dataset, option: str) -> None:
    """Fractions are plain to see, however poor the model. Boxes that collapsed to 0 are none."""
    if (
        side.provenance.box_format.is_stated
        or side.relative
        or other.relative
        or not len(other.boxes)
        or not look_like_fractions(xywh)
    ):
        return
    is_varied = len(np.unique(xywh)) > 4 and np.median(np.abs(xywh[:, :2] + xywh[:, 2:])) > 0.05
    if is_varied and np.median(other.boxes.xywh[:1000, 2:]) > 4:
        example = from_xywh(xywh[:1], side.provenance.box_format.order)[0].round(4).tolist()
        choices = " or ".join(spell(option, f"{order}n") for order in ("xyxy", "xywh", "cxcywh"))
        raise InputError(
            f"{side.source}: its boxes, such as {example}, look like fractions of the image, and "
            f"those of {other.source} like pixels. Pass {choices}, or {spell('as_is', True)} to "
            "score the file as it is."
        )


def _refuse_corners(sample: Sample, detections: Dataset, images: IdMapping, fit: Floats) -> None:
    """So are corners, unless the boxes fit the truth as well as they stand."""
    if (
        detections.provenance.box_format.is_stated
        or detections.relative
        or detections.provenance.box_format.order != "xywh"
    ):
        return
    xywh, sizes = sample.shapes.xywh, sample.truth.images.sizes[images.places[sample.boxes.image]]
    if not sample.truth.relative and layout_that_fits(xywh, sizes) == "xyxy":
        other = sample.fit(sample.pairs(images.places, Shapes(to_xywh(xywh, "xyxy"), False)))
        if other.sum() > fit.sum() or (len(xywh) >= 8 and not fit.any()):
            claim = f"boxes such as {xywh[0].tolist()} run off their images, unless xyxy"
            suspicion = Suspicion(claim, spell("dt_box", "xyxy"), other > 0, fit > 0)
            raise suspicion.refusal(detections.source)
