"""What a caller can say about joining and scoring."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from boxscore.core.options import option, options_group
from boxscore.evaluator.overlap.table import OVERLAPS, overlap_for

if TYPE_CHECKING:
    from boxscore.evaluator.overlap.pairs import Overlap

Range = tuple[float, float]
Interpolation = Literal[
    "101-point",
    "11-point",
    "11-point-numpy",
    "all-point",
    "uninterpolated",
    "trapezoid",
    "trapezoid-sloped",
    "raw-trapezoid",
]


@options_group
class JoinOptions:
    match_images: str | None = option(
        None, "How detections refer to images: id, name, basename, number, id+1 or id-1.", "HOW"
    )
    match_classes: str | None = option(
        None,
        "How they refer to classes: name, id, index, index1, id+1, id-1, coco80 or coco91.",
        "HOW",
    )
    skip_unknown: bool = option(
        False, "Leave out detections on images or classes that the truth lacks."
    )
    as_is: bool = option(
        False, "Score the files as they are, even if another reading fits far better."
    )


@options_group
class RuleOptions:
    """Changes to a protocol's rules."""

    iou: float | Sequence[float] | None = option(
        None, "IoU thresholds: 0.5, 0.5,0.75 or 0.5:0.95:0.05.", "T"
    )
    max_dets: int | Sequence[int] | None = option(
        None, "The cap on detections: 300, or 1,10,300.", "N"
    )
    size_bands: Range | None = option(
        None, "The side lengths that part small, medium and large.", "32,96"
    )
    class_agnostic: bool = option(False, "Score as if there were one class.")
    ignore_difficult: bool = option(False, "Treat difficult and ignore boxes as ignore regions.")
    interpolation: Interpolation | None = option(
        None, "How a precision-recall curve becomes AP.", "NAME"
    )
    heights: Range | None = option(
        None, "For the miss rate: the truths' heights that count.", "LOW:HIGH"
    )
    visibility: Range | None = option(None, "For the miss rate: their visibility.", "LOW:HIGH")


@options_group
class OverlapOptions:
    iou_type: str | None = option(
        None,
        "What is compared. By default rotated boxes if both sides have them, else boxes.",
        choices=OVERLAPS,
    )
    sigmas: float | Sequence[float] | None = option(
        None,
        "For keypoints: the tolerance of each, or one for all. By default the truth's, or COCO's.",
        "S[,S...]",
    )


@options_group
class EngineOptions(OverlapOptions):
    engine: Literal["native", "pycocotools"] | None = option(None, "By default native.")
    verify: bool = option(False, "Run both engines, and hold their arrays against each other.")


def asked_for(options: OverlapOptions, usual: "Overlap") -> "Overlap":
    """The overlap that the options name, or else the `usual` one."""
    overlap = usual
    if options.iou_type is not None and options.iou_type != usual.name:
        overlap = overlap_for(options.iou_type)
    return overlap if options.sigmas is None else overlap.with_sigmas(options.sigmas)
