"""The table of formats. Any other that a description can express is a file in custom/shipped/."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

if TYPE_CHECKING:
    from boxscore.converters.formats.destination import Destination
    from boxscore.converters.io.source import Source
    from boxscore.converters.options import ReadOptions
    from boxscore.core.dataset import Dataset


class Reader(Protocol):
    """A module with `splits` too can list each split's files without reading them."""

    def recognises(self, source: "Source", options: "ReadOptions") -> bool: ...

    def read(self, source: "Source", options: "ReadOptions") -> "Dataset": ...


class Writer(Protocol):
    def write(self, splits: Mapping[str, "Dataset"], destination: "Destination") -> list[str]: ...


class Format(NamedTuple):
    """`reads` and `writes` name modules in formats/, which are imported when they are needed."""

    title: str
    reads: str | None = None
    writes: str | None = None
    holds: frozenset[str] = frozenset()  # what is written beside boxes; see losses.py
    keeps: frozenset[tuple[str, str]] = frozenset()  # single attributes, by table and name
    has_bare_results: bool = False  # detections go to rows of another kind, without attributes
    drops_crowds: bool = False  # which a trainer would take for single objects
    is_labelling_tool: bool = False  # and so shows a pre-label's score
    is_folder: bool = False
    takes_fractions: bool = False
    is_variant: bool = False  # of another, which is detected in its place

    @property
    def reader(self) -> Reader:
        return cast(Reader, import_module(f"{__package__}.formats.{self.reads}"))

    @property
    def writer(self) -> Writer:
        return cast(Writer, import_module(f"{__package__}.formats.{self.writes}"))


_ALL_SHAPES = frozenset(["masks", "polygons", "rotated", "keypoints"])
_ALL_FLAGS = frozenset(["crowd", "difficult", "ignore"])
# Of objects and images, with one value each. `attributes` is any, of anything.
PLAIN_ATTRIBUTES = "plain attributes"
_COCO = Format(
    "COCO JSON: a data set, or a list of results",
    "coco.reader",
    "coco.writer",
    _ALL_SHAPES | _ALL_FLAGS | {"truncated", "area", "measures", "attributes", PLAIN_ATTRIBUTES},
)
_YOLO = Format(
    "YOLO text labels: an Ultralytics, Roboflow or Darknet tree, or predictions",
    "yolo.reader",
    "yolo.writer",
    drops_crowds=True,
    is_folder=True,
    takes_fractions=True,
)


def _tool(title: str, package: str, *, is_folder: bool = False) -> Format:
    holds = _ALL_SHAPES | _ALL_FLAGS | {"truncated", "area", PLAIN_ATTRIBUTES}
    keeps = [("classes", "keypoints"), ("classes", "skeleton")]
    reads, writes = f"{package}.reader", f"{package}.writer"
    return Format(
        title, reads, writes, holds, frozenset(keeps), is_labelling_tool=True, is_folder=is_folder
    )


def _yolo_variant(task: str, rows: str, shapes: set[str]) -> Format:
    return _YOLO._replace(
        title=f"YOLO text labels whose rows are {rows}",
        writes=f"yolo.{task}_writer",
        holds=_YOLO.holds | shapes,
        is_variant=True,
    )


# In the order in which they are tried.
FORMATS = {
    "coco": _COCO,
    "coco-roboflow": _COCO._replace(
        title="COCO JSON in a folder for each split, beside its pictures",
        writes="coco.roboflow_writer",
        is_folder=True,
        is_variant=True,
    ),
    "voc": Format(
        "PASCAL VOC XML: a folder of files, or a devkit tree",
        "voc.reader",
        "voc.writer",
        _ALL_FLAGS | {"truncated", PLAIN_ATTRIBUTES},
        has_bare_results=True,
        is_folder=True,
    ),
    "cvat": _tool("CVAT XML 1.1, for images or for video", "cvat"),
    "labelme": _tool(
        "LabelMe and X-AnyLabeling JSON, one file an image", "labelme", is_folder=True
    ),
    "label-studio": _tool("Label Studio's JSON and JSON-MIN exports", "label_studio"),
    "dota": Format(
        "DOTA's labelTxt, one file an image, or its Task1 results",
        "dota.reader",
        "dota.writer",
        _ALL_FLAGS | {"rotated"},
        frozenset([("images", "imagesource"), ("images", "gsd")]),
        is_folder=True,
    ),
    "yolo": _YOLO,
    "yolo-seg": _yolo_variant("seg", "polygons", {"masks", "polygons"}),
    "yolo-obb": _yolo_variant("obb", "rotated boxes", {"rotated"}),
    "yolo-pose": _yolo_variant("pose", "boxes with keypoints", {"keypoints"})._replace(
        keeps=frozenset(
            [("classes", "keypoints"), ("data set", "flip_idx"), ("data set", "kpt_oks_sigmas")]
        )
    ),
    "yolo-ndjson": Format("Ultralytics' NDJSON", "yolo.ndjson"),
    "csv": Format(
        "Any table, Parquet file or JSON list with recognisable column names",
        writes="csv",
        holds=frozenset(["crowd", "difficult", PLAIN_ATTRIBUTES]),
    ),
}
READABLE = [name for name, entry in FORMATS.items() if entry.reads]
DETECTABLE = [name for name in READABLE if not FORMATS[name].is_variant]
WRITABLE = [name for name, entry in FORMATS.items() if entry.writes]
