"""Four corners for every object, for the formats of rotated boxes."""

from collections import Counter

import numpy as np

from boxscore.core.arrays import Floats
from boxscore.core.objects import Boxes

_UPRIGHT = "Wrote the upright box of {} with no rotated one."


def corners_to_write(boxes: Boxes) -> tuple[Floats, Counter[str]]:
    """(N, 4, 2) from a rotated box, or a polygon of four points, or the upright box.

    With them comes the number of objects that each note is true of.
    """
    corners = boxes.corners()
    is_upright = ~boxes.rotated.present if boxes.rotated else np.ones(len(boxes), bool)
    if boxes.polygons and is_upright.any():
        given = boxes.polygons.quadrilaterals()
        rows = is_upright & ~np.isnan(given[:, 0, 0])
        corners[rows], is_upright[rows] = given[rows], False
    return corners, Counter({_UPRIGHT: int(is_upright.sum())})
