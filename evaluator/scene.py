"""Truth and detections on one table of images and classes."""

from collections.abc import Sequence
from dataclasses import replace

from boxscore.core.arrays import Floats, places_of
from boxscore.core.dataset import Dataset
from boxscore.core.objects import Boxes
from boxscore.core.records import record


@record
class Scene:
    truth: Dataset
    detected: Boxes  # the detections, indexed by the truth's images and classes
    source: str = "the detections"
    notes: tuple[str, ...] = ()
    files: Sequence[str] = ()  # all that was read
    offered_shapes: Sequence[str] = ()  # kinds that the detections have, even if unread

    def take_images(self, rows: Sequence[int]) -> "Scene":
        detections = self.detected.renumbered(image=places_of(rows, len(self.truth.images)))
        return replace(self, truth=self.truth.take_images(rows), detected=detections)

    def take_classes(self, rows: Sequence[int]) -> "Scene":
        detections = self.detected.renumbered(label=places_of(rows, len(self.truth.classes)))
        return replace(self, truth=self.truth.take_classes(rows), detected=detections)

    def with_boxes(self, truth: Boxes, detections: Boxes) -> "Scene":
        return replace(self, truth=replace(self.truth, boxes=truth), detected=detections)

    def with_xywh(self, truth: Floats, detections: Floats) -> "Scene":
        return self.with_boxes(
            replace(self.truth.boxes, xywh=truth), replace(self.detected, xywh=detections)
        )

    def detections(self) -> Dataset:
        """The detections as a data set with the truth's ids."""
        return replace(self.truth, boxes=self.detected, source=self.source).with_provenance(
            files=self.files
        )
