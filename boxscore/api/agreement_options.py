"""The options of `agree`."""

from typing import Literal

from boxscore.converters.options import OutputOptions, StrPath
from boxscore.core.options import option, options_group
from boxscore.evaluator.options import OverlapOptions


@options_group
class AgreementOptions(OverlapOptions):
    iou: float = option(0.5, "The least overlap at which two objects are one. By default 0.5.", "T")


@options_group
class AgreementOutputOptions(OutputOptions):
    export: StrPath | None = option(None, "Write classes, images and every object as CSV.", "DIR")
    draw: StrPath | None = option(None, "Draw the images that differ most, A beside B.", "DIR")


@options_group
class CounterpartOptions:
    match_images: Literal["name", "id", "basename", "number"] | None = option(
        None, "What makes two images one. By default their names, where both sides have them."
    )
    match_classes: str | None = option(
        None, "What one side's class numbers are: id, index, index1, coco80 or coco91.", "HOW"
    )
    shared_images: bool = option(False, "Leave out the images that only one side has.")
