"""Label Studio's JSON and JSON-MIN exports. Coordinates are percentages of the image.

[{"data": {"image": "/data/upload/1/yard.jpg"}, "annotations": [{"result": [
    {"type": "rectanglelabels", "original_width": 200, "original_height": 100,
     "value": {"x": 10, "y": 10, "width": 20, "height": 40, "rectanglelabels": ["cat"]}}]}]}]
"""

from dataclasses import dataclass, field
from typing import Any

from boxscore.converters.formats.label_studio.answers import ANSWER_KEYS, SAME_OBJECT, values_of
from boxscore.converters.formats.label_studio.pictures import (
    is_about,
    place_of,
    shorten_names,
    shown_in,
)
from boxscore.converters.formats.label_studio.regions import (
    BOX_KEYS,
    Size,
    point_of,
    shape_of,
    track,
)
from boxscore.converters.formats.label_studio.tasks import (
    ATTRIBUTE_PREFIX,
    Task,
    is_export,
    records_in,
    targets_in,
    task_of,
)
from boxscore.converters.formats.labelled_attributes import Values
from boxscore.converters.formats.labelled_groups import Grouping, assemble
from boxscore.converters.formats.labelled_images import gather, parse_each
from boxscore.converters.formats.labelled_shapes import LabelledImage, Shape, label_of, skeletons_in
from boxscore.converters.io.decoding import read_text
from boxscore.converters.io.source import Source
from boxscore.converters.options import ReadOptions
from boxscore.converters.resolve.pictures import pictures_for
from boxscore.converters.resolve.sizes import fixed_size
from boxscore.converters.resolve.unread import is_blank, unused_keys
from boxscore.core import limits
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, counted
from boxscore.core.names.files import clean_path
from boxscore.core.spelling import spell

CONFIG_FILE = "label_config.xml"
_SHAPES = ("rectangle", "polygon", "ellipse", "brush", "keypoint", "videorectangle")
_VALUE_KEYS = {
    *(*BOX_KEYS, "points", "closed", "radiusX", "radiusY", "sequence", "framesCount", "duration"),
    *("labels", "rectanglelabels", "polygonlabels", "ellipselabels", "brushlabels"),
    *("keypointlabels", "format", "rle", "hidden"),
}
_RESULT_KEYS = {
    *("id", "type", "from_name", "to_name", "item_index", "origin", "score", "readonly", "hidden"),
    *("parentID", "original_width", "original_height", "image_rotation", "value"),
}


def recognises(source: Source, options: ReadOptions) -> bool:
    return any(is_export(source.child(name)) for name in source.data_files("json")[:5])


def read(source: Source, options: ReadOptions) -> Dataset:
    paths = [source.path_of(name) for name in source.data_files("json")]
    project = _Project(options)
    tasks = [task for path in paths for task in project.tasks_in(path)]
    images = [image for task in tasks for image in task]
    shorten_names(images, project.addresses, pictures_for(source, options))
    if len(project.in_fractions) > 1:
        raise InputError(f"{source.path} records only some images' sizes. {_give_sizes()}")
    dataset = gather(
        images,
        source.path,
        options,
        unused=project.unused,
        relative=True in project.in_fractions,
        has_corners=False,
    )
    if skipped := tasks.count([]):
        dataset = dataset.noting(
            f"Left out {counted(skipped, 'task')}, skipped or not yet labelled."
        )
    configs = (name for name in source.with_suffix("xml") if name.endswith(CONFIG_FILE))
    return dataset.read_from([*paths, *map(source.path_of, configs)])


def _give_sizes() -> str:
    return f"Give the size as in {spell('sizes', '1920x1080')}."


@dataclass(slots=True)
class _Region:
    result: Any
    names: list[str] | None  # with several labels, it is several objects
    is_point: bool
    belongs_to_parent: bool
    attributes: Values


def _group_of(region: _Region, parents: set[Any]) -> object:
    if region.belongs_to_parent:
        return region.result.get("parentID") or None
    return region.result["id"] if parents and region.result.get("id") in parents else None


@dataclass
class _Project:
    options: ReadOptions
    targets: set[str] = field(default_factory=set)  # the tags on which something was drawn
    addresses: set[str] = field(default_factory=set)
    unused: set[str] = field(default_factory=set)
    in_fractions: set[bool] = field(default_factory=set)

    def tasks_in(self, path: str) -> list[list[LabelledImage]]:
        """Each task's images: none if it was skipped, or is not yet labelled."""

        def where(row: int) -> str:
            return f"{path}, task {row + 1}"

        def images(numbered: tuple[int, Any]) -> list[LabelledImage]:
            task = task_of(numbered[1], where(numbered[0]), self.options)
            return [] if task.results is None else self._images(task, task.results)

        text = read_text(path, self.options.encoding)
        self.targets |= targets_in(text, path)
        return parse_each(images, enumerate(records_in(text, path)), where)

    def _images(self, task: Task, results: list[Any]) -> list[LabelledImage]:
        shown = shown_in(task, self.targets)
        if len(shown) == 1 and (name := task.recorded.get("file_name")):
            shown = {key: [clean_path(name)] for key in shown}
        else:
            self.addresses.update(address for addresses in shown.values() for address in addresses)
        size = float(task.recorded.get("width", "nan")), float(task.recorded.get("height", "nan"))
        attributes = self._attributes_in({k: v for k, v in task.data.items() if k not in shown})
        images = {
            (key, page): LabelledImage(address, task.where, size, attributes=dict(attributes))
            for key, addresses in shown.items()
            for page, address in enumerate(addresses)
        }
        regions, answers = self._regions_and_answers(results)
        for answer in answers:
            for place, image in images.items():
                if is_about(answer, place, shown):
                    image.attributes |= values_of(answer)
        parents = {r.result.get("parentID") for r in regions if r.belongs_to_parent} - {None, ""}
        frames: dict[int, LabelledImage] = {}
        first, *others = images.values()
        for region in regions:
            is_sole = not (others or region.result.get("item_index"))
            image = first if is_sole else images[place_of(region.result, shown, task)]
            if region.names:
                self._add_shapes(region, _group_of(region, parents), image, frames)
            elif region.is_point:
                image.skipped.append("point with no label")
            else:
                raise InputError(f"{task.where} has a shape with no label. Label or delete it.")
        skeletons = skeletons_in(task.recorded.get("skeletons"))
        for image in images.values():
            assemble(image, Grouping(shares_points=True), self.options, skeletons)
        return [frames[number] for number in sorted(frames)] or list(images.values())

    def _attributes_in(self, data: Values) -> Values:
        attributes = {}
        for key, value in data.items():
            if key.startswith(ATTRIBUTE_PREFIX):
                attributes[key.removeprefix(ATTRIBUTE_PREFIX)] = value
            elif not is_blank(value):
                self.unused.add(f"{key} of a task")
        return attributes

    def _regions_and_answers(self, results: list[Any]) -> tuple[list[_Region], list[Any]]:
        """Answers about a region, which have its id, go to it. The rest are about whole images."""
        regions, others, answers = [], [], []
        for result in results:
            kind, value = result["type"].strip().lower(), result.get("value", {})
            if kind.removesuffix("labels") in _SHAPES:
                names = value.get(kind) or value.get("labels")
                is_point = kind.startswith("keypoint")
                regions.append(_Region(result, names, is_point, is_point, {}))
            elif "rectanglelabels" in value:
                raise ValueError(f"a box has the type {kind!r}")
            else:
                others.append((kind, result))
        by_id = {region.result.get("id"): region for region in regions} if others else {}
        for kind, result in others:
            region = by_id.get(result.get("id"))
            if kind == "labels" and region:  # with separate Rectangle and Labels controls
                region.names = region.names or result["value"]["labels"]
            elif kind not in ANSWER_KEYS:
                self.unused.add(str(result.get("from_name") or kind))
            elif region and "id" in result:
                region.attributes |= values_of(result)
                region.belongs_to_parent |= region.attributes.pop(SAME_OBJECT, None) is True
            else:
                answers.append(result)
        return regions, answers

    def _add_shapes(
        self, region: _Region, group: object, image: LabelledImage, frames: dict[int, LabelledImage]
    ) -> None:
        result, value, score = region.result, region.result["value"], region.result.get("score")
        size: Size
        if "original_width" in result:
            size = image.size = float(result["original_width"]), float(result["original_height"])
        else:
            size = fixed_size(self.options.sizes)
        self.in_fractions.add(size is None)
        if not (_RESULT_KEYS.issuperset(result) and _VALUE_KEYS.issuperset(value)):
            self.unused |= unused_keys([result], _RESULT_KEYS)
            self.unused |= unused_keys([value], _VALUE_KEYS, "value.")
        if result.get("parentID") and not region.belongs_to_parent:
            self.unused.add("parentID")
        attributes = region.attributes
        if region.is_point:
            self.unused.update(f"{name} of a point" for name in attributes)
        places = [(image, value)]
        if "sequence" in value:
            places = _on_frames(value, image, frames)
            attributes |= {"track_id": result["id"]} if "id" in result else {}
        for target, drawn in places:
            if size is None and (drawn.get("rotation") or "rle" in drawn):
                what = "brush" if "rle" in drawn else "turned box"
                raise InputError(f"{image.where} has a {what} and no size. {_give_sizes()}")
            for name in map(label_of, region.names or ()):
                if region.is_point:
                    shape: Shape | None = point_of(name, drawn, size, score)
                elif shape := shape_of(name, drawn, size):
                    shape.score = None if score is None else float(score)
                    if attributes:
                        shape.describe(dict(attributes))
                if shape:
                    shape.group = group
                    target.shapes.append(shape)
                else:
                    target.skipped.append("empty mask")


def _on_frames(
    value: Any, video: LabelledImage, frames: dict[int, LabelledImage]
) -> list[tuple[LabelledImage, Any]]:
    """A track's box on each frame. The video's frames are added to `frames`."""
    count = int(value.get("framesCount") or max(key["frame"] for key in value["sequence"]))
    if count > limits.VIDEO_FRAMES:
        raise InputError(f"{video.where} is beyond the limit of {limits.VIDEO_FRAMES:,} frames.")
    for number in range(len(frames) + 1, count + 1):
        frames[number] = LabelledImage(
            video.name, video.where, attributes=video.attributes, frame=number
        )
    return [(frames[number], box) for number, box in track(value["sequence"], count)]
