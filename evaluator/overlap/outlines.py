"""The masks of truths or detections, from whichever outline each has."""

from collections.abc import Callable

import numpy as np

from boxscore.core.arrays import Bools, Floats, Ints, objects
from boxscore.core.dataset import Dataset
from boxscore.core.objects import Boxes
from boxscore.core.records import record
from boxscore.core.shapes.filling import filled
from boxscore.core.shapes.masks import CompressedMasks
from boxscore.core.shapes.polygons import Polygons
from boxscore.core.shapes.runs import Runs
from boxscore.core.spelling import spell
from boxscore.evaluator.overlap.records import naming_faults, refuse_objects

_BROKEN = "has a mask whose runs do not fit its size"


@record
class Outlines:
    """Each object is a mask, or else a polygon. Both stay undecoded until they are asked for."""

    truth: Dataset
    boxes: Boxes  # the truth's own, or detections on its images
    masks: CompressedMasks
    polygons: Polygons | None

    @staticmethod
    def of(truth: Dataset, boxes: Boxes) -> "Outlines":
        """A rotated box's corners stand in for a polygon."""
        masks = _compressed(truth, boxes)
        if masks.present.all():
            return Outlines(truth, boxes, masks, None)
        polygons = Polygons((boxes.polygons or Polygons.blank(len(boxes))).rows.copy())
        lacks = ~(masks.present | polygons.present)
        if boxes.rotated is not None:
            rows = np.flatnonzero(lacks & boxes.rotated.present)
            polygons.rows[rows] = objects(boxes.rotated.rows[rows].reshape(-1, 1, 8).tolist())
            lacks[rows] = False
        remedy = f"Add it, or pass {spell('iou_type', 'bbox')}."
        refuse_objects(truth, boxes, lacks, "has no segmentation", remedy)
        return Outlines(truth, boxes, masks, polygons)

    def measures(self, rows: Ints) -> tuple[Floats, Floats]:
        """(N, 4) extents and (N,) pixels, which reading may have found already."""
        masks = self.masks.take(rows)
        if not masks.present.all():
            runs = self.runs(rows)
            return runs.extents, runs.areas
        start, size, area = np.hsplit(masks.measures, [2, 4])
        self._refuse(rows[np.isnan(area[:, 0])], _BROKEN)
        return np.hstack([start, start + size]), area[:, 0]

    def runs(self, rows: Ints) -> Runs:
        is_drawn = self.masks.sizes[rows, 0] == 0
        if not is_drawn.any():
            return self._decoded(rows)
        if is_drawn.all():
            return self._filled(rows)
        both = Runs.concatenate([self._decoded(rows[~is_drawn]), self._filled(rows[is_drawn])])
        return both.take(np.argsort(np.argsort(is_drawn, kind="stable")))

    def _decoded(self, rows: Ints) -> Runs:
        runs, is_broken = self.masks.take(rows).runs()
        self._refuse(rows[is_broken], _BROKEN)
        return runs

    def _filled(self, rows: Ints) -> Runs:
        polygons = self.polygons
        assert polygons is not None
        rings = naming_faults(self.truth, self.boxes, rows, lambda r: polygons.take(r).rings())
        runs, is_filled = filled(rings, self.truth.images.sizes[self.boxes.image[rows]])
        self._refuse(rows[~is_filled], "has a polygon too large to fill")
        return runs

    def check_sizes(self) -> None:
        """Every mask's, for one that meets no other shape says as much of a mistake."""
        stated = self.masks.sizes
        wanted = self.truth.images.sizes[:, ::-1].round().take(self.boxes.image, axis=0)
        differs = stated != wanted
        self._refuse(
            np.flatnonzero(self.masks.present & (differs[:, 0] | differs[:, 1])),
            lambda row: (
                f"has a mask of size {stated[row].tolist()}, but its image's height and width are "
                f"{wanted[row].astype(int).tolist()}"
            ),
            "Resize each mask to its image, or transpose it if the two are swapped.",
        )

    def _refuse(
        self, rows: Ints, fault: str | Callable[[int], str], remedy: str = "Mend it."
    ) -> None:
        if len(rows):
            is_bad: Bools = np.isin(np.arange(len(self.boxes)), rows)
            refuse_objects(self.truth, self.boxes, is_bad, fault, remedy)


def _compressed(truth: Dataset, boxes: Boxes) -> CompressedMasks:
    if boxes.masks is None:
        return CompressedMasks.blank(len(boxes))
    masks = boxes.masks

    def read(rows: Ints) -> CompressedMasks:
        return (masks if len(rows) == len(masks) else masks.take(rows)).compressed()

    return naming_faults(truth, boxes, np.arange(len(boxes)), read)
