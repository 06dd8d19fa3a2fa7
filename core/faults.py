"""The faults that objects can have. `check` reports them, and `convert` notes or mends them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from boxscore.core.arrays import Bools, Floats, Ints, objects
from boxscore.core.dataset import Dataset
from boxscore.core.objects import Boxes
from boxscore.core.runtime.workers import map_batches
from boxscore.core.shapes.boxes import from_xywh
from boxscore.core.shapes.clipping import are_flat
from boxscore.core.shapes.polygons import BATCH, Polygons
from boxscore.core.transforms.units import mask_sizes

_PIXEL_OF_SLACK = 1.0  # VOC counts from 1, so its last pixel is the image's size
_NOMINAL_SIDE = 1000  # the pixels that a fraction is taken to span
# A box disagrees with its outline if an edge is off by more than both of these.
_LOOSE_PIXELS, _LOOSE_SHARE = 2, 0.1
_MIXING = np.sqrt([2.0, 3.0, 5.0, 7.0, 11.0, 13.0])


class Fault(NamedTuple):
    kind: str  # in the plural
    is_at: Bools  # (N,)
    is_error: bool = True  # in truth; otherwise it may be meant


class _Measures(NamedTuple):
    extents: Floats  # (N, 4) as xywh, of the parts that have an area
    flat_parts: Ints  # (N,)


class Faults:
    """Each property is (N,), and true for the objects with that fault."""

    def __init__(self, dataset: Dataset, slack: float = _PIXEL_OF_SLACK) -> None:
        """`slack` is how many pixels a shape may leave its image by."""
        self._boxes, self._images = dataset.boxes, dataset.images
        self._pixel = 1 / _NOMINAL_SIDE if dataset.relative else 1
        self._slack = slack * self._pixel
        sizes = np.where(self._images.sized[:, None], self._images.sizes, np.inf)
        # (N, 2): where each object's image ends
        self.limits = (np.ones_like(sizes) if dataset.relative else sizes).take(
            self._boxes.image, 0
        )

    def at_a_glance(self) -> Iterator[Fault]:
        """Those that can be found without decoding every outline."""
        what = "detections" if self._boxes.scored else "boxes"
        # Data sets that record visibility draw the whole body, also beyond the picture.
        is_amodal = "visibility" in self._boxes.columns
        yield Fault(f"{what} outside the image", self.box_outside, not is_amodal)
        yield Fault(f"empty {what}", self.empty_box)
        yield Fault(f"duplicate {what}", self.duplicate)
        yield Fault("keypoints outside the image", self.keypoint_outside, not is_amodal)
        # One that is aligned with an object at the edge rightly has a corner outside.
        yield Fault("rotated boxes outside the image", self.rotated_outside, is_error=False)

    def of_outlines(self) -> Iterator[Fault]:
        yield Fault("polygons outside the image", self.polygon_outside & ~self.is_rotated)
        # Where none is any good, they are an exporter's placeholders in a set of boxes.
        yield Fault("degenerate polygons", self.degenerate_polygon, self.has_outlines)
        yield Fault("empty masks", self.empty_mask, self.has_outlines)
        yield Fault("masks whose runs do not fill their size", self.damaged_mask)
        yield Fault("masks of another size than their image", self.misfit_mask)
        if not self._boxes.scored:  # a model predicts the two apart
            yield Fault("boxes that disagree with their mask", self.loose_box, is_error=False)

    @cached_property
    def is_rotated(self) -> Bools:
        return self._boxes.rotated.present if self._boxes.rotated else self._nowhere

    @property
    def box_outside(self) -> Bools:
        return self._leave_image(self._boxes.xywh) & ~self.is_rotated

    @property
    def rotated_outside(self) -> Bools:
        rotated = self._boxes.rotated
        return self._leave_image(rotated.bounds()) if rotated else self._nowhere

    @property
    def polygon_outside(self) -> Bools:
        return self._leave_image(self._polygons.extents)

    @property
    def keypoint_outside(self) -> Bools:
        return np.asarray(self.points_outside.any(axis=1))

    @cached_property
    def points_outside(self) -> Bools:
        """(N, K), for each labelled point."""
        points = (
            self._boxes.keypoints.rows
            if self._boxes.keypoints
            else np.empty((len(self._boxes), 0, 3))
        )
        places, limits = points[:, :, :2], self.limits[:, None]
        is_outside = ((places < -self._slack) | (places > limits + self._slack)).any(axis=2)
        return np.asarray(is_outside & (points[:, :, 2] > 0))

    @property
    def empty_box(self) -> Bools:
        _, _, width, height = self._boxes.xywh.T
        is_empty: Bools = (width <= 0) | (height <= 0)
        if self._boxes.rotated:
            corners = self._boxes.rotated.rows
            is_empty |= self.is_rotated & are_flat(corners.reshape(-1, 2), np.full(len(corners), 4))
        return is_empty

    @property
    def degenerate_polygon(self) -> Bools:
        """Some part has fewer than three points, or has them all on one line."""
        return self._polygons.flat_parts > 0

    @property
    def empty_mask(self) -> Bools:
        return np.asarray(self._mask_extents[:, 2] == 0)

    @property
    def damaged_mask(self) -> Bools:
        masks = self._boxes.masks
        return masks.present & np.isnan(self._mask_extents[:, 0]) if masks else self._nowhere

    @property
    def has_outlines(self) -> bool:
        return not np.isnan(self.outline_extents[:, 0]).all()

    @cached_property
    def misfit_mask(self) -> Bools:
        masks, image = self._boxes.masks, self._boxes.image
        if masks is None:
            return self._nowhere
        differs = (mask_sizes(masks) != self._images.sizes[image].round()).any(axis=1)
        return np.asarray(masks.present & self._images.sized[image] & differs)

    @property
    def loose_box(self) -> Bools:
        """Only what lies within the image is compared, since a mask has nothing else."""
        box, outline = (
            from_xywh(xywh, "xyxy").clip(0, np.tile(self.limits, 2))
            for xywh in (self._boxes.xywh, self.outline_extents)
        )
        sides = np.tile(outline[:, 2:] - outline[:, :2], 2)
        allowed = np.maximum(_LOOSE_PIXELS * self._pixel, _LOOSE_SHARE * sides)
        return np.asarray((np.abs(box - outline) > allowed).any(axis=1) & ~self.misfit_mask)

    @property
    def duplicate(self) -> Bools:
        """It repeats the image, class and every shape of an earlier or better-scored object."""
        boxes, is_repeat = self._boxes, self._nowhere
        columns = (*boxes.xywh.T, boxes.image, boxes.label)
        # Sorting one number for each object leaves few to compare in full.
        mixed = sum(map(np.multiply, columns, _MIXING), np.zeros(len(boxes)))
        ordered = np.sort(mixed)
        rows = np.flatnonzero(np.isin(mixed, ordered[1:][ordered[1:] == ordered[:-1]]))
        rows = rows[np.argsort(-boxes.column("score", 0)[rows], kind="stable")]
        first: dict[bytes, int] = {}
        for row, identity in zip(rows.tolist(), _identities(boxes.take(rows)), strict=True):
            is_repeat[row] = first.setdefault(identity, row) != row
        return is_repeat

    @cached_property
    def outline_extents(self) -> Floats:
        """(N, 4) as xywh, of each mask or else polygon; NaN where none has an area."""
        return np.where(self._mask_extents[:, 2:3] > 0, self._mask_extents, self._polygons.extents)

    @cached_property
    def _mask_extents(self) -> Floats:
        masks = self._boxes.masks
        return masks.bounds() if masks else np.full((len(self._boxes), 4), np.nan)

    @cached_property
    def _polygons(self) -> _Measures:
        polygons, count = self._boxes.polygons, len(self._boxes)
        if not polygons:
            return _Measures(np.full((count, 4), np.nan), np.zeros(count, np.int64))

        def measure(rows: Sequence[int]) -> _Measures:
            return _measured(polygons.take(slice(rows[0], rows[-1] + 1)))

        batches = map_batches(measure, range(count), "polygons", BATCH)
        return _Measures(*map(np.concatenate, zip(*batches, strict=True)))

    @property
    def _nowhere(self) -> Bools:
        return np.zeros(len(self._boxes), bool)

    def _leave_image(self, xywh: Floats) -> Bools:
        (x, y, w, h), (width, height) = xywh.T, self.limits.T
        overshoot = np.maximum(-np.minimum(x, y), np.maximum(x + w - width, y + h - height))
        return np.asarray(overshoot > self._slack)


def _measured(polygons: Polygons) -> _Measures:
    rings = polygons.rings()
    is_flat = are_flat(rings.points, rings.point_counts)
    owners = np.arange(len(polygons)).repeat(rings.ring_counts)
    solid = rings._replace(
        points=rings.points[~is_flat.repeat(rings.point_counts)],
        point_counts=rings.point_counts * ~is_flat,
    )
    return _Measures(solid.bounds(), np.bincount(owners[is_flat], minlength=len(polygons)))


def _identities(boxes: Boxes) -> Iterator[bytes]:
    """All that makes an object the one it is. Each number is spelled in one way."""
    columns = [boxes.image, boxes.label, boxes.flagged("crowd"), boxes.xywh + 0.0]
    columns += [column.rows for column in (boxes.rotated, boxes.keypoints) if column]
    if boxes.polygons:
        parts = boxes.polygons.rings().by_object()
        columns.append(objects([[part.tolist() for part in own] for own in parts]))
    if boxes.masks:
        runs = (rle["counts"] if rle else "" for rle in boxes.masks.rles())
        columns.append(objects([r.decode() if isinstance(r, bytes) else r for r in runs]))
    return map(msgspec.json.encode, zip(*(column.tolist() for column in columns), strict=True))


def described(dataset: Dataset, row: int) -> str:
    """An object, so that it can be found in its file."""
    boxes = dataset.boxes
    image, label = dataset.images.names[boxes.image[row]], dataset.classes.names[boxes.label[row]]
    return f"{image}: {label} {boxes.xywh[row].round(3).tolist()}"
