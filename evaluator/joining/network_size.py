"""Notice detections that were left at the size at which the network saw their images."""

from collections.abc import Iterator

import numpy as np

from boxscore.core.arrays import Floats, Ints
from boxscore.core.errors import InputError
from boxscore.core.spelling import spell
from boxscore.evaluator.joining.evidence import Sample, Shapes, is_far_better

_USUAL_SIDES = (320, 416, 512, 640, 800, 1024, 1280)
FEWEST_HITS_OF_A_RESIZING = 8  # so many are tried that a few hits would come by chance


def refuse_network_sizes(sample: Sample, source: str, image_places: Ints, fit: Floats) -> None:
    sizes = sample.truth.images.sizes[image_places[sample.boxes.image]]
    if (
        len(sample) < FEWEST_HITS_OF_A_RESIZING
        or sample.shapes.relative
        or sample.truth.relative
        or not (sizes > 0).all()
    ):
        return
    xywh, fits = sample.shapes.xywh, {}
    for claim, scale, padding in resizings(sizes):
        restored = np.hstack([xywh[:, :2] - padding, xywh[:, 2:]]) / np.tile(scale, 2)
        fits[claim] = sample.fit(sample.pairs(image_places, Shapes(restored, False)))
    claim = max(fits, key=lambda claim: fits[claim].sum())
    if (
        is_far_better(fits[claim], fit)
        and (hits := (fits[claim] > 0).sum()) >= FEWEST_HITS_OF_A_RESIZING
    ):
        raise InputError(
            f"{source}: the boxes look as if their images had been {claim}. Read so, {hits} of "
            f"{len(fit)} of the best match the truth, against {(fit > 0).sum()} as they stand. "
            f"Scale them back to the original sizes, or pass {spell('as_is', True)}."
        )


def resizings(sizes: Floats) -> Iterator[tuple[str, Floats, Floats]]:
    """Each in words, with its scale and its padding at the top left, both (N, 2)."""
    longer, shorter, none = (
        sizes.max(axis=1, keepdims=True),
        sizes.min(axis=1, keepdims=True),
        sizes * 0,
    )
    for side in _USUAL_SIDES:
        fitted = side / longer + none
        yield f"stretched to {side}x{side}", side / sizes, none
        yield f"scaled to a longer side of {side}", fitted, none
        yield f"letterboxed to {side}x{side}", fitted, (side - sizes * fitted) / 2
    yield "scaled to a shorter side of 800", np.minimum(800 / shorter, 1333 / longer) + none, none
