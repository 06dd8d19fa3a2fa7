"""Mask overlaps under which a detection's size band goes by its pixels, even if it has a box."""

import numpy as np

from boxscore.core.objects import Boxes
from boxscore.evaluator.overlap.boundary import BoundaryOverlap
from boxscore.evaluator.overlap.mask import MaskOverlap
from boxscore.evaluator.overlap.pairs import Overlap


class PixelAreaMaskOverlap(MaskOverlap):
    def with_areas(self, detections: Boxes) -> Boxes:
        if detections.masks is None:
            return detections
        pixels = detections.masks.area(detections.xywh, detections.xywh[:, 2:])
        return detections.with_columns(area=np.where(np.isnan(pixels), detections.area, pixels))


class PixelAreaBoundaryOverlap(PixelAreaMaskOverlap, BoundaryOverlap):
    pass


def with_pixel_areas(overlap: Overlap) -> Overlap:
    return PixelAreaBoundaryOverlap() if overlap.name == "boundary" else PixelAreaMaskOverlap()
