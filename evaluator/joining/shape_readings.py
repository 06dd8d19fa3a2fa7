"""The usual mistakes in writing masks, keypoints and rotated boxes, each with its undoing."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boxscore.core.arrays import Floats, objects
from boxscore.core.objects import Boxes
from boxscore.core.shapes.keypoints import Keypoints
from boxscore.core.shapes.masks import Masks
from boxscore.core.shapes.rotated import RotatedBoxes
from boxscore.evaluator.joining.network_size import FEWEST_HITS_OF_A_RESIZING, resizings


class Reading(NamedTuple):
    claim: str  # follows "the masks of FILE" or the like
    remedy: str
    boxes: Boxes  # the objects, if the claim is true
    # A reading that would help a poor model just as much. This one must be better still.
    control: Boxes | None = None
    fewest_hits: int = 0  # where so many like it are tried that a few hits come by chance


def by_extents(boxes: Boxes) -> Boxes:
    """Upright boxes round the masks or polygons. They show a misreading, and need no bitmap."""
    xywh = np.full((len(boxes), 4), np.nan)
    for column in filter(None, (boxes.masks, boxes.polygons)):
        rows = np.flatnonzero(np.isnan(xywh[:, 0]))
        xywh[rows] = column.take(rows).bounds()
    return Boxes(boxes.image, boxes.label, np.nan_to_num(xywh))


def of_masks(boxes: Boxes, sizes: Floats) -> Iterator[Reading]:
    """`sizes` (N, 2) are those of the objects' images, here and below."""

    def transposed(extents: Boxes) -> Boxes:
        return replace(extents, xywh=extents.xywh[:, [1, 0, 3, 2]])

    extents = by_extents(boxes)
    yield Reading("look transposed", "Swap their x and y", transposed(extents))
    if boxes.masks is not None:
        turned = [rle and rle | {"size": rle["size"][::-1]} for rle in boxes.masks.rles()]
        along_rows = transposed(by_extents(replace(boxes, masks=Masks(objects(turned)))))
        remedy = "Encode them down the columns, as pycocotools does"
        yield Reading("look encoded along the rows", remedy, along_rows)
    scaled = replace(extents, xywh=extents.xywh * np.tile(sizes, 2))
    yield Reading("look like fractions of the image", "Give them in pixels", scaled)


def of_keypoints(boxes: Boxes, sizes: Floats) -> Iterator[Reading]:
    assert boxes.keypoints is not None
    points, flags = np.dsplit(boxes.keypoints.rows, [2])
    corner, size, image_size = boxes.xywh[:, None, :2], boxes.xywh[:, None, 2:], sizes[:, None]

    def at(points: Floats) -> Boxes:
        return replace(boxes, keypoints=Keypoints(np.dstack([points, flags])))

    yield Reading("look as if x and y were swapped", "Swap them back", at(points[:, :, ::-1]))
    in_pixels = "Give them in pixels of the whole image"
    yield Reading("look like fractions of the image", in_pixels, at(points * image_size))
    yield Reading("look like percentages of the image", in_pixels, at(points * image_size / 100))
    yield Reading("look like fractions of their boxes", in_pixels, at(corner + points * size))
    yield Reading("look measured from their boxes' corners", in_pixels, at(corner + points))
    for claim, scale, padding in resizings(sizes) if boxes.scored else ():
        yield Reading(
            f"look as if their images had been {claim}",
            "Scale them back to the original sizes",
            at((points - padding[:, None]) / scale[:, None]),
            fewest_hits=FEWEST_HITS_OF_A_RESIZING,
        )


def of_rotated_boxes(boxes: Boxes, sizes: Floats) -> Iterator[Reading]:
    rotated = boxes.rotated
    assert rotated is not None
    unturned, angle = np.hsplit(rotated.obb(), [4])

    def at(angle: Floats) -> Boxes:
        turned = RotatedBoxes.of_obb(np.hstack([unturned, angle]))
        return replace(boxes, rotated=rotated.under(turned))

    remedy = "Give clockwise radians, or say what a COCO file's angles are with {angle}"
    yield Reading("seem to turn the other way", remedy, at(-angle))
    swapped = at(angle + np.pi / 2)
    yield Reading("look as if width and height were swapped", "Swap them back", swapped)
    for sense, way in ((1, ""), (-1, ", and to turn the other way")):
        in_radians = at(sense * np.degrees(angle))
        yield Reading(f"seem to have radians that were read as degrees{way}", remedy, in_radians)
        in_degrees, upright = at(sense * np.radians(angle)), at(angle * 0)
        claim = f"seem to have degrees that were read as radians{way}"
        yield Reading(claim, remedy, in_degrees, control=upright)
    for order in ([0, 1, 3, 2], [0, 2, 1, 3]):
        yield Reading(
            "seem to have their corners in an order that crosses the box",
            "List them going round it",
            replace(boxes, rotated=RotatedBoxes(rotated.rows[:, order])),
        )
    # Fractions may have been given as corners, or as a centre, a size and an angle.
    of_obb = RotatedBoxes.of_obb(np.hstack([unturned * np.tile(sizes, 2), angle]))
    for scaled in (RotatedBoxes(rotated.rows * sizes[:, None]), of_obb):
        in_pixels = replace(boxes, rotated=rotated.under(scaled))
        yield Reading("look like fractions of the image", "Give them in pixels", in_pixels)
