"""Boundary IoU (Cheng et al., 2021), which large masks cannot earn by their interior alone."""

import math

import numpy as np

from boxscore.core.arrays import Bools, Floats, Ints
from boxscore.core.objects import Boxes
from boxscore.core.records import value_record
from boxscore.core.shapes.masks import refuse_unpacking
from boxscore.core.shapes.runs import Runs
from boxscore.evaluator.overlap.mask import MaskOverlap

_SHARE_OF_DIAGONAL = 0.02  # a boundary's thickness


@value_record
class BoundaryOverlap(MaskOverlap):
    name = "boundary"

    def ignored(self, truth: Boxes) -> Bools:
        return truth.flagged("ignore")

    def ious(
        self, truths: Runs, t: Ints, detected: Runs, d: Ints, covers: Bools, threshold: float
    ) -> Floats:
        """The smaller of the masks' IoU and their boundaries'. A region goes by its mask alone."""
        ious = super().ious(truths, t, detected, d, covers, threshold)
        pairs = np.flatnonzero((ious >= threshold) & ~covers)
        if len(pairs):
            sides = *_boundaries(truths, t[pairs]), *_boundaries(detected, d[pairs])
            ious[pairs] = np.minimum(ious[pairs], super().ious(*sides, covers[pairs], threshold))
        return ious


def _boundaries(runs: Runs, masks: Ints) -> tuple[Runs, Ints]:
    """Those of some masks, each once, and the place of each of `masks` among them."""
    needed, places = np.unique(masks, return_inverse=True)
    edges = [_boundary(runs, mask) for mask in needed.tolist()]
    starts, ends = np.concatenate(edges).T
    return Runs(starts, ends, np.array(list(map(len, edges))), runs.sizes[needed]), places


def _boundary(runs: Runs, mask: int) -> Ints:
    """(R, 2) starts and ends of what erosion takes off a mask. Only its own window is drawn."""
    height, width = runs.sizes[mask].tolist()
    left, top, right, bottom = runs.extents[mask].astype(int).tolist()
    own = slice(runs.firsts[mask], runs.firsts[mask] + runs.counts[mask])
    edges = np.column_stack([runs.starts[own], runs.ends[own]])
    thickness = max(round(_SHARE_OF_DIAGONAL * math.sqrt(height**2 + width**2)), 1)
    if min(right - left, bottom - top) <= 2 * thickness:
        return edges

    rows = bottom - top
    refuse_unpacking(right - left, rows)
    flips = edges.ravel() - (edges[:, 0] // height * (height - rows)).repeat(2) - left * rows - top
    lengths = np.diff(flips, prepend=0, append=(right - left) * rows)
    window = (np.arange(len(lengths)) % 2 == 1).repeat(lengths).reshape(-1, rows)  # by column
    interior = _eroded(_eroded(window, 2 * thickness + 1).T, 2 * thickness + 1).T
    window[thickness:-thickness, thickness:-thickness] &= ~interior

    flips = np.flatnonzero(np.diff(window, prepend=False, append=False))
    column, row = np.divmod(flips, rows + 1)
    return np.asarray((left + column) * height + top + row).reshape(-1, 2)


def _eroded(bitmap: Bools, length: int) -> Bools:
    """Along the first axis: where `length` pixels in a row are set. Each step doubles the span."""
    span = 1
    while span < length:
        step = min(span, length - span)
        bitmap, span = bitmap[:-step] & bitmap[step:], span + step
    return bitmap
