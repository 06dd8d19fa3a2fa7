"""The options that only the public functions act on."""

from collections.abc import Collection, Mapping

from boxscore.converters.options import StrPath
from boxscore.core.options import option, options_group


@options_group
class RenameOptions:
    rename: Mapping[str, str] | None = option(
        None, "Rename a class; two with one new name merge.", "OLD=NEW"
    )


@options_group
class SubsetOptions(RenameOptions):
    classes: Collection[str | int] | None = option(None, "Only these classes.", "A,B")
    only_images: Collection[str | int] | StrPath | None = option(
        None,
        "Only the images that this file lists, or that match a pattern such as 'night/*'.",
        "FILE",
    )


@options_group
class ImageLabelOptions:
    image_labels: StrPath | None = option(
        None, "For open-images: the table of the classes verified in each image.", "FILE"
    )
    hierarchy: StrPath | None = option(
        None, "Open Images' tree of classes: each truth also counts for those above it.", "FILE"
    )
    expand_detections: bool = option(False, "Each detection does so too.")


@options_group
class ReshapeOptions(RenameOptions):
    drop: Collection[str | int] = option((), "Leave out these classes.", "A,B")
    fix: bool = option(False, "Clip to the image, and drop empty and duplicate objects.")
    min_score: float | None = option(
        None, "Make labels of the detections that score at least this.", "T"
    )
    val_fraction: float | None = option(None, "Split the images into train and val.", "F")
    seed: int = option(0, "The seed of that split.", "N")
