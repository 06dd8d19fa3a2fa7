"""How a caller asks for slices."""

from collections.abc import Sequence
from typing import Any

from boxscore.core.errors import InputError
from boxscore.core.options import option, options_group
from boxscore.core.spelling import spell


@options_group
class SliceOptions:
    by: str | None = option(
        None,
        "Also score slices: by folder, split, objects (their number in the image), width, height, "
        "area, aspect-ratio, an attribute of images, objects or classes, or a regular expression "
        "on the image's name.",
        "KEY",
    )
    image_attributes: Any = option(
        None,
        "A table with an image column and a column for each key of --by, as CSV or JSON.",
        "TABLE",
    )
    bins: int | Sequence[float] | None = option(
        None, "For a key of numbers: how many slices, or the edges between them.", "N|A,B"
    )

    def __post_init__(self) -> None:
        for name in ("image_attributes", "bins"):
            if self.by is None and getattr(self, name) is not None:
                raise InputError(f"{spell(name)} goes with {spell('by')}, which names the key.")
