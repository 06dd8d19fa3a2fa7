"""Where a data set came from, and how its source wrote it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from boxscore.core.catalog import Id
from boxscore.core.objects import Boxes
from boxscore.core.records import record
from boxscore.core.shapes.boxes import BoxFormat


class Alternative(NamedTuple):
    """Another way to read the same rows of detections, which the truth may show to be right."""

    reread: Callable[[Boxes], Boxes]
    note: str | None  # on the way in use
    note_if_reread: str | None
    refusal: str | None  # if the rows alone do not favour the way in use


@record
class Provenance:
    files: Sequence[str] = ()  # what was read, so that nothing is written over it
    orphans: Sequence[str] = ()  # label files that were left out for want of a picture
    box_format: BoxFormat = BoxFormat()
    sizes_waived: bool = False  # the user has said that the images' sizes are unknown
    alternative: Alternative | None = None
    named_ids: Sequence[tuple[Id, str]] = ()  # image ids and file names that records give together
    offered_shapes: Sequence[str] = ()  # kinds that results have, though they may not be read
