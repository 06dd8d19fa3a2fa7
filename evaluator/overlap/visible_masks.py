"""Masks as Ultralytics holds the truth: in one picture, where each pixel has one owner."""

from dataclasses import replace

import numpy as np

from boxscore.core.arrays import Ints, counting_up, spans
from boxscore.core.dataset import Dataset
from boxscore.core.objects import Boxes
from boxscore.core.shapes.masks import Masks
from boxscore.core.shapes.runs import Runs
from boxscore.evaluator.overlap.mask import MaskOverlap
from boxscore.evaluator.overlap.outlines import Outlines
from boxscore.evaluator.overlap.pairs import FindPairs

_MASKS_AT_ONCE = 512


class VisibleMaskOverlap(MaskOverlap):
    """A truth loses the pixels that a smaller one of any class covers."""

    def between(self, truth: Dataset, detections: Boxes) -> FindPairs:
        super().between(truth, detections.take(slice(0)))  # to refuse truths that are unfit
        boxes = replace(truth.boxes, masks=_visible_masks(truth))
        return super().between(replace(truth, boxes=boxes), detections)


def _visible_masks(truth: Dataset) -> Masks:
    boxes, outlines = truth.boxes, Outlines.of(truth, truth.boxes)
    masks = (boxes.masks or Masks.blank(len(boxes))).rows.copy()
    order, counts = np.argsort(boxes.image, kind="stable"), np.bincount(boxes.image)
    firsts = np.append(0, np.cumsum(counts))
    for first, last in spans(counts, _MASKS_AT_ONCE):
        rows = order[firsts[first] : firsts[last]]
        runs = outlines.runs(rows)
        owner, starts, ends = _visible_runs(runs, boxes.image[rows] - first)
        visible_areas = np.bincount(owner, ends - starts, len(rows))
        edges = np.column_stack([starts, ends])
        bounds = np.searchsorted(owner, np.arange(len(rows) + 1))
        for mask in np.flatnonzero(visible_areas < runs.areas).tolist():
            size, own = runs.sizes[mask], edges[bounds[mask] : bounds[mask + 1]]
            lengths = np.diff(own.ravel(), prepend=0, append=size.prod())
            masks[rows[mask]] = {"size": size.tolist(), "counts": lengths.tolist()}
    return Masks(masks)


def _visible_runs(runs: Runs, image: Ints) -> tuple[Ints, Ints, Ints]:
    """The mask, start and end of each run that stays in sight, by mask and then by position.

    With the images laid end to end, the runs' ends cut the line into stretches. Each goes to the
    smallest mask on it, and of equal ones to the last.
    """
    pixels = int(runs.sizes.prod(axis=1).max(initial=0)) + 1
    offsets = (image * pixels).repeat(runs.counts)
    cuts, places = np.unique(np.array([runs.starts, runs.ends]) + offsets, return_inverse=True)
    first, last = places.reshape(2, -1)
    by_depth = np.argsort(-runs.areas, kind="stable")
    depths = np.argsort(by_depth).repeat(runs.counts).repeat(last - first)
    top = np.full(len(cuts), -1)
    np.maximum.at(top, counting_up(last - first, first), depths)
    changes = np.flatnonzero(np.diff(top, prepend=-1))
    is_filled = top[changes[:-1]] >= 0
    starts, ends = changes[:-1][is_filled], changes[1:][is_filled]
    owner = by_depth[top[starts]]
    order = np.argsort(owner, kind="stable")
    return owner[order], cuts[starts[order]] % pixels, cuts[ends[order]] % pixels
