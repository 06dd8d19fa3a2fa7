"""Write tasks for Label Studio to import: truth as annotations, and detections as predictions."""

import math
import re
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Any
from urllib.parse import quote

import numpy as np

from boxscore.converters.formats.destination import (
    Destination,
    copy_pictures,
    is_file_path,
    safe_names,
    safe_part,
)
from boxscore.converters.formats.label_studio.answers import SAME_OBJECT
from boxscore.converters.formats.label_studio.brush import brush_of
from boxscore.converters.formats.label_studio.config import IMAGE, Config
from boxscore.converters.formats.label_studio.reader import CONFIG_FILE
from boxscore.converters.formats.label_studio.tasks import ATTRIBUTE_PREFIX, RECORD
from boxscore.converters.formats.labelled_attributes import Value
from boxscore.converters.formats.labelled_drawing import (
    Drawing,
    DrawnImage,
    DrawnObject,
    Part,
    corners_of,
    drawings_of,
    json_bytes,
    notes_on_names,
)
from boxscore.converters.formats.labelled_settings import write_with_settings
from boxscore.core.dataset import Dataset
from boxscore.core.errors import counted
from boxscore.core.shapes.boxes import from_xywh
from boxscore.core.spelling import spell
from boxscore.core.transforms.units import require_sizes

_LOCAL_FILES = "/data/local-files/?d="
_URL = re.compile(r"[a-z][a-z0-9+-]+://")
_POINT_WIDTH = 0.5  # of the dot, in percent

Size = tuple[int, int]


def write(splits: Mapping[str, Dataset], destination: Destination) -> list[str]:
    drawings, notes = drawings_of(splits)
    for dataset in splits.values():
        require_sizes(dataset, dataset.has_boxes, "Label Studio")
    config = _config(list(drawings.values()))
    if is_file_path(destination.path):
        [drawing] = drawings.values()
        tasks = _tasks(drawing, drawing.dataset.images.names, "", config)
        path = write_with_settings(destination, tasks, CONFIG_FILE, config.xml())
    else:
        path = CONFIG_FILE
        notes += _write_folder(drawings, config, destination)
    notes.append(
        f"In Label Studio, paste {path} as the labelling interface before the import. The tasks "
        "seek their pictures in local storage, below LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT."
    )
    return notes_on_names(splits) + _notes_on_edges(splits) + notes


def _notes_on_edges(splits: Mapping[str, Dataset]) -> list[str]:
    """Label Studio checks that no percentage of a prediction is over 100."""
    count = 0
    for dataset in (dataset for dataset in splits.values() if dataset.boxes.scored):
        boxes, sizes = dataset.boxes, dataset.images.sizes[dataset.boxes.image]
        is_beyond = (boxes.xywh > np.tile(sizes, 2)).any(axis=1)
        for column in filter(None, (boxes.polygons, boxes.rotated, boxes.keypoints)):
            is_beyond |= (from_xywh(column.bounds(), "xyxy")[:, 2:] > sizes).any(axis=1)
        count += int(is_beyond.sum())
    if not count:
        return []
    return [
        f"Label Studio may refuse {counted(count, 'detection')} for leaving the image. "
        f"{spell('fix', True)} clips shapes to their images."
    ]


def _write_folder(
    drawings: Mapping[str, Drawing], config: Config, destination: Destination
) -> list[str]:
    """Label Studio has no splits, so each gets all that a project needs."""
    folders = {split: f"{safe_part(split)}/" if split else "" for split in drawings}
    with destination.folder() as folder:
        for split, drawing in drawings.items():
            names, under = drawing.dataset.images.names, ""
            if destination.options.copy_images:
                names = safe_names(drawing.dataset, whole_names=True)
                under = f"{folders[split]}images/"
                copy_pictures(drawing.dataset, names, folder, under.rstrip("/"))
            folder.write(f"{folders[split]}tasks.json", _tasks(drawing, names, under, config))
        for prefix in folders.values():
            folder.write(prefix + CONFIG_FILE, config.xml())
    return folder.notes


def _config(drawings: list[Drawing]) -> Config:
    values: dict[str, list[Value | None]] = {}
    for drawing in drawings:
        for name, column in drawing.object_columns.items():
            values.setdefault(name, []).extend(column)
    joints = (
        name for d in drawings for skeleton in d.skeletons.values() for name in skeleton.names
    )
    return Config(drawings[0].classes, joints, values)


def _tasks(drawing: Drawing, names: list[str], under: str, config: Config) -> bytes:
    """One task a line. `under` is the pictures' folder."""
    scored, lines = drawing.dataset.boxes.scored, []
    for name, image in zip(names, drawing, strict=True):
        path = quote(under + name, errors="backslashreplace")
        data = {IMAGE: name if _URL.match(name) else _LOCAL_FILES + path}
        data |= {ATTRIBUTE_PREFIX + key: value for key, value in image.attributes.items()}
        answer: dict[str, Any] = {"result": list(_results(image, config))}
        if scores := [drawn.score for drawn in image.objects if drawn.score is not None]:
            answer["score"] = fmean(scores)  # by which tasks can be sorted
        key = "predictions" if scored else "annotations"
        lines.append(
            json_bytes({"data": data, key: [answer], "meta": {RECORD: _meta(name, image)}})
        )
    return b"[\n%b\n]\n" % b",\n".join(lines)


def _meta(name: str, image: DrawnImage) -> dict[str, Any]:
    """What an export would not tell otherwise. Label Studio gives it back unchanged."""
    meta: dict[str, Any] = {"file_name": name}
    if image.size:
        meta["width"], meta["height"] = image.size
    return meta | ({"skeletons": skeletons} if (skeletons := image.skeletons) else {})


def _results(image: DrawnImage, config: Config) -> Iterator[dict[str, Any]]:
    if image.size is None:  # then it has no objects
        return
    width, height = image.size
    common = {"original_width": width, "original_height": height, "image_rotation": 0}
    for number, drawn in enumerate(image.objects, 1):
        for result in _object_results(drawn, f"r{number}", image.size, config):
            yield result | common


def _object_results(
    drawn: DrawnObject, own_id: str, size: Size, config: Config
) -> Iterator[dict[str, Any]]:
    """Further parts and keypoints are the children of the first part."""
    for number, part in enumerate(drawn.parts):
        kind, geometry = _geometry(part, size)
        place = {"id": f"{own_id}_{number}", "parentID": own_id} if number else {"id": own_id}
        yield place | config.region(kind, drawn.label, geometry) | _score(drawn.score)
        for name, value in (part.attributes | ({SAME_OBJECT: True} if number else {})).items():
            yield place | config.answer(name, value)
    for number, (name, joint) in enumerate(drawn.pose.joints.items() if drawn.pose else ()):
        [[x, y]] = _percentages([joint.x, joint.y], size)
        geometry = {"x": x, "y": y, "width": _POINT_WIDTH}
        geometry |= {"hidden": True} if joint.flag == 1 else {}
        place = {"id": f"{own_id}_p{number}", "parentID": own_id}
        yield place | config.region("keypointlabels", name, geometry) | _score(joint.score)


def _score(score: float | None) -> dict[str, Any]:
    return {} if score is None else {"score": score}


def _percentages(numbers: list[float], size: Size) -> list[list[float]]:
    pairs = zip(numbers[0::2], numbers[1::2], strict=True)
    return [[100 * x / size[0], 100 * y / size[1]] for x, y in pairs]


def _geometry(part: Part, size: Size) -> tuple[str, dict[str, Any]]:
    """The type of region, and its value."""
    if part.window is not None:
        left, top = map(int, part.numbers[:2])
        return "brushlabels", {"format": "rle", "rle": brush_of(part.window, left, top, size)}
    if part.kind == "polygon":
        return "polygonlabels", {"points": _percentages(part.numbers, size), "closed": True}
    if part.kind == "rotated":  # it turns about its first corner
        *_, width, height, angle = part.numbers
        xywh, degrees = [*corners_of(part.numbers)[:2], width, height], math.degrees(angle) % 360
    else:
        xmin, ymin, xmax, ymax = part.numbers
        xywh, degrees = [xmin, ymin, xmax - xmin, ymax - ymin], 0.0
    (x, y), (width, height) = _percentages(xywh, size)
    return "rectanglelabels", {
        "x": x,
        "y": y,
        "width": width,
        "height": height,
        "rotation": degrees,
    }
