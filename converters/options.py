"""What a caller can say about reading and writing. A function takes the group that it uses."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from boxscore.core.options import Keywords, option, options_group
from boxscore.core.spelling import spell

StrPath = str | os.PathLike[str]
# A list, whose first number the format decides, or names by their own numbers.
Names = Sequence[str] | Mapping[int, str]
Role = Literal["source", "truth", "detections", "first set", "second set"]
Angle = Literal["degrees", "radians", "degrees-anticlockwise", "radians-anticlockwise"]

PREFIXES = {
    "source": "",
    "truth": "gt_",
    "detections": "dt_",
    "first set": "a_",
    "second set": "b_",
}


@options_group
class TextOptions:
    encoding: str | None = option(
        None, "The encoding of text that is not UTF-8, such as gbk.", "NAME"
    )
    decimal: Literal[".", ","] | None = option(
        None, "The decimal mark, where numbers leave it open."
    )


@options_group
class SourceOptions:
    """Truth and detections each have their own, whose keywords start with `gt_` and `dt_`."""

    format: StrPath | None = option(
        None,
        'A name, a .toml description, a layout such as "class score xyxy", or class=COLUMN.',
        "FORMAT",
    )
    names: StrPath | Names | None = option(
        None, "Class names: text, YAML, CSV, .pbtxt or a model's config.json.", "FILE"
    )
    class_base: int | None = option(None, "The number of the first of those names.", "N")
    box: str | None = option(
        None,
        "What the box numbers are: xywh, xyxy, cxcywh or yxyx, with a final n for fractions.",
        "BOX",
    )
    angle: Angle | None = option(
        None,
        "The unit of a table's angle or a COCO box's fifth number; by default clockwise.",
        "UNIT",
    )
    role: Role = "source"

    def keyword(self, name: str) -> str:
        return PREFIXES[self.role] + name

    def spell(self, name: str, value: object = None) -> str:
        return spell(self.keyword(name), value)


@options_group
class ShapeOptions:
    voc_pixels: Literal["as-written", "inclusive"] = option(
        "as-written", "With inclusive, corners give x = xmin - 1 and w = xmax - xmin + 1."
    )
    kpt_shape: tuple[int, int] | None = option(
        None, "The keypoints in a YOLO pose row, and the numbers for each.", "POINTS,NUMBERS"
    )


@options_group
class ImageOptions:
    images: StrPath | None = option(None, "The folder of pictures.", "DIR")
    split: str | None = option(None, "The split to use, or all.", "NAME")
    sizes: StrPath | tuple[int, int] | None = option(
        None, "Image sizes: 640x480, a table of name, width and height, or unknown.", "SIZES"
    )
    size_conflict: Literal["refuse", "keep", "replace", "rescale"] = option(
        "refuse", "What to do where a recorded size is not the picture's."
    )
    backgrounds: bool = option(
        False, "Add the pictures that the labels do not mention, as empty images."
    )


@options_group
class LabelOptions(SourceOptions, TextOptions):
    """All that bears on one label file's text."""


class Purpose(NamedTuple):
    """What the caller needs and knows, which is no choice of its user's."""

    shapes: bool = True  # and attributes; scoring boxes needs neither
    pictures: bool = False  # look for them even where the labels have no need of them
    scores: bool = False  # the source is detections, although no truth is at hand
    benchmark: str | None = None  # whose result rows are likely
    truth_classes: Sequence[str] = ()
    truth_keypoints: int = 0


@options_group
class ReadOptions(LabelOptions, ShapeOptions, ImageOptions):
    purpose: Purpose = Purpose()

    @property
    def wants_attributes(self) -> bool:
        return self.purpose.shapes and self.role != "detections"

    @property
    def expects_scores(self) -> bool:
        return self.role == "detections" or self.purpose.scores

    @staticmethod
    def of(
        keywords: Keywords, role: Role = "source", purpose: Purpose | None = None
    ) -> "ReadOptions":
        """Pictures, sizes and splits are the truth's, so detections take none."""
        values = keywords.values_for(SourceOptions, PREFIXES[role])
        for group in (TextOptions, ShapeOptions, *[ImageOptions] * (role != "detections")):
            values |= keywords.values_for(group)
        return ReadOptions(role=role, purpose=purpose or Purpose(), **values)


@options_group
class OutputOptions:
    overwrite: bool = option(
        False, "Replace files that boxscore did not write, or that changed since."
    )


@options_group
class WriteOptions(OutputOptions):
    copy_images: bool = option(False, "Copy the pictures into the output folder.")
    link_images: bool = option(False, "The same with symbolic links, which take no room.")

    @property
    def with_pictures(self) -> bool:
        return self.copy_images or self.link_images
