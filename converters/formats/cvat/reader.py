"""CVAT XML 1.1, for images or for video.

<annotations>
  <image name="yard.jpg" width="200" height="100">
    <box label="cat" xtl="20" ytl="10" xbr="60" ybr="50"/>
  </image>
</annotations>
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from boxscore.converters.formats.cvat.shapes import ShapeReader, unused_attributes
from boxscore.converters.formats.cvat.skeletons import gather_point_tracks
from boxscore.converters.formats.labelled_images import gather, parse_each
from boxscore.converters.formats.labelled_shapes import LabelledImage
from boxscore.converters.io.source import Source
from boxscore.converters.io.xml import stream_xml
from boxscore.converters.options import ReadOptions
from boxscore.core import limits
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, examples
from boxscore.core.names.files import clean_path

if TYPE_CHECKING:
    from lxml.etree import _Element as Element


LABELS_FILE = "labels.json"  # for the tool's Raw editor; the XML has the same
_IMAGE_ATTRIBUTES = frozenset(["id", "name", "width", "height", "subset", "task_id"])
_TRACK_ATTRIBUTES = _IMAGE_ATTRIBUTES | {"label", "source", "group_id"}


def recognises(source: Source, options: ReadOptions) -> bool:
    names = source.data_files("xml")
    return len(names) == 1 and re.search(r"<annotations[\s>]", source.head(names[0])) is not None


def read(source: Source, options: ReadOptions) -> Dataset:
    names = source.data_files("xml")
    if len(names) != 1:
        raise InputError(f"{source.path} must hold one CVAT file, not {examples(names)}.")
    path = source.path_of(names[0])
    shapes, lines, roots = ShapeReader(options), [], []

    def image_elements() -> Iterator[Element]:
        for element in stream_xml(path, options.encoding, "image"):
            if element.getparent() is None:
                roots.append(element)
            else:
                lines.append(element.sourceline)
                yield element

    images = parse_each(
        lambda element: _image(element, path, shapes),
        image_elements(),
        lambda row: f"{path}, line {lines[row]}",
    )
    [root] = roots
    if root.find("track") is not None:
        [frames] = parse_each(lambda video: _frames(video, path, shapes), [root], lambda _: path)
        images += frames
    if {image.split for image in images} == {"default"}:
        for image in images:
            image.split = ""
    shapes.unused |= {str(child.tag) for child in root} - {"version", "meta", "track"}
    declared = [
        label.findtext("name") or ""
        for label in root.iterfind("meta/*/labels/label")
        if label.findtext("type") not in ("tag", "points", "polyline", "skeleton")
    ]
    files = [path, *[source.path_of(LABELS_FILE)] * (LABELS_FILE in source.files)]
    return gather(images, path, options, declared, unused=shapes.unused).read_from(files)


def _image(element: Element, path: str, shapes: ShapeReader) -> LabelledImage:
    size = float(element.get("width") or "nan"), float(element.get("height") or "nan")
    name = clean_path(str(element.attrib["name"]))
    image = LabelledImage(name, f"{path}, line {element.sourceline}", size)
    image.split = element.get("subset", "")
    shapes.unused |= unused_attributes(dict(element.items()), _IMAGE_ATTRIBUTES)
    for child in element[:]:  # a slice is quicker than an iterator
        shapes.add(image, child)
    shapes.assemble(image)
    return image


def _frames(root: Element, path: str, shapes: ShapeReader) -> list[LabelledImage]:
    """A project numbers the frames of each subset on from one video to the next."""
    frames: dict[tuple[str, int], LabelledImage] = {}
    sizes: dict[str, tuple[float, float]] = {}
    ends: Counter[str] = Counter()

    def frame(split: str, number: int, task: str) -> LabelledImage:
        size = sizes.get(task) or next(iter(sizes.values()))
        image = LabelledImage(f"frame_{number:06d}", f"{path}, frame {number}", size, split=split)
        return frames.setdefault((split, number), image)

    tasks = root.findall("meta/project/tasks/task")
    for task in tasks or [root]:
        width, height = (task.findtext(f".//original_size/{side}") for side in ("width", "height"))
        sizes[task.findtext("id", "")] = float(width or "nan"), float(height or "nan")
        split = (task.findtext("subset") or "default") if tasks else ""
        first, count = (int(task.findtext(f".//{key}") or 0) for key in ("start_frame", "size"))
        step = re.fullmatch(r"step=([1-9]\d*)", task.findtext(".//frame_filter") or "")
        stride = int(step[1]) if step else 1
        if len(frames) + count > limits.VIDEO_FRAMES:
            raise InputError(f"{path} has more than the limit of {limits.VIDEO_FRAMES:,} frames.")
        first += ends[split]
        ends[split] = first + count * stride
        for number in range(first, ends[split], stride):
            frame(split, number, task.findtext("id", ""))
    for track in root.iterfind("track"):
        split = (track.get("subset") or next(iter(ends))) if tasks else ""
        shapes.unused |= unused_attributes(dict(track.items()), _TRACK_ATTRIBUTES)
        gather_point_tracks(track)
        for shape in (shape for shape in track if shape.get("outside") != "1"):
            image = frame(split, int(shape.attrib["frame"]), track.get("task_id", ""))
            shapes.add(image, shape, track)
    for image in frames.values():
        shapes.assemble(image)
    return [frames[key] for key in sorted(frames)]
