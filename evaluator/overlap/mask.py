"""The IoU of masks, in pixels."""

from functools import partial

import numpy as np

from boxscore.core.arrays import Bools, Floats, Ints
from boxscore.core.dataset import Dataset
from boxscore.core.objects import Boxes
from boxscore.core.records import value_record
from boxscore.core.shapes.runs import Runs
from boxscore.core.spelling import spell
from boxscore.core.transforms.units import require_sizes
from boxscore.evaluator.overlap.extents import Comparison, iou, shape_pairs, shared_area
from boxscore.evaluator.overlap.outlines import Outlines
from boxscore.evaluator.overlap.pairs import FindPairs, Overlap

_MASKS_AT_ONCE = 2048


@value_record
class MaskOverlap(Overlap):
    name = "segm"

    def between(self, truth: Dataset, detections: Boxes) -> FindPairs:
        is_used = truth.has_boxes
        is_used[detections.image] = True
        sides = Outlines.of(truth, truth.boxes), Outlines.of(truth, detections)
        require_sizes(truth, is_used, spell("iou_type", self.name))
        for side in sides:
            side.check_sizes()
        return partial(shape_pairs, partial(self._compare, *sides), _MASKS_AT_ONCE)

    def _compare(
        self,
        truths: Outlines,
        detections: Outlines,
        truth_rows: Ints,
        detection_rows: Ints,
        threshold: float,
    ) -> Comparison:
        labelled = truths.runs(truth_rows)
        extents, areas = detections.measures(detection_rows)

        def measure(t: Ints, d: Ints, covers: Bools) -> Floats:
            shared = shared_area(labelled.extents[t], extents[d])
            pairs = np.flatnonzero(iou(shared, labelled.areas[t], areas[d], covers) >= threshold)
            needed, d = np.unique(d[pairs], return_inverse=True)
            detected, ious = detections.runs(detection_rows[needed]), np.zeros(len(t))
            ious[pairs] = self.ious(labelled, t[pairs], detected, d, covers[pairs], threshold)
            return ious

        return Comparison(labelled.extents, extents, measure)

    def ious(
        self, truths: Runs, t: Ints, detected: Runs, d: Ints, covers: Bools, threshold: float
    ) -> Floats:
        """(P,), for the pairs `t` and `d`. Below the threshold they need not be exact."""
        return iou(truths.shared_pixels(t, detected, d), truths.areas[t], detected.areas[d], covers)
