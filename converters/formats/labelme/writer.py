"""Write LabelMe JSON: one file an image, in the folder of its split, beside its picture."""

from base64 import b64encode
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import msgspec

from boxscore.converters.formats.destination import (
    Destination,
    copy_pictures,
    safe_names,
    safe_part,
)
from boxscore.converters.formats.labelled_attributes import Values
from boxscore.converters.formats.labelled_drawing import (
    Drawing,
    DrawnObject,
    Part,
    corners_of,
    drawings_of,
    json_bytes,
    notes_on_names,
)
from boxscore.converters.formats.labelled_masks import to_png
from boxscore.core.dataset import Dataset
from boxscore.core.names.files import without_picture_suffix
from boxscore.core.spelling import spell

_VERSION = "5.4.0"  # the first with masks; LabelMe only warns of another
_SHAPE_TYPES = {"box": "rectangle", "rotated": "oriented_rectangle"}


def write(splits: Mapping[str, Dataset], destination: Destination) -> list[str]:
    drawings, notes = drawings_of(splits)
    with destination.folder() as folder:
        for split, drawing in drawings.items():
            names, under = safe_names(drawing.dataset), f"{safe_part(split)}/" if split else ""
            files = [f"{under}{without_picture_suffix(name)}.json" for name in names]
            folder.write_each(files, partial(_file, drawing, names))
            if destination.options.copy_images:
                copy_pictures(drawing.dataset, names, folder, safe_part(split) or ".")
    if not destination.options.copy_images:
        copying = spell("copy_images", True)
        notes.append(f"LabelMe needs each picture beside its file. {copying} puts it there.")
    return notes + notes_on_names(splits) + folder.notes


def _file(drawing: Drawing, names: list[str], row: int) -> bytes:
    image = drawing.image(row)
    width, height = image.size or (None, None)
    content = {
        "version": _VERSION,
        "shapes": [s for n, drawn in enumerate(image.objects, 1) for s in _shapes(drawn, n)],
        "imagePath": names[row].rpartition("/")[2],
        "imageData": None,
        "imageHeight": height,
        "imageWidth": width,
        **_described(image.attributes),
    }
    if skeletons := image.skeletons:
        content["skeletons"] = skeletons
    return msgspec.json.format(json_bytes(content)) + b"\n"


def _described(attributes: Values) -> dict[str, Any]:
    """LabelMe shows flags and a description. It keeps the rest, which X-AnyLabeling shows."""
    flags = {name: value for name, value in attributes.items() if isinstance(value, bool)}
    rest = {name: value for name, value in attributes.items() if name not in flags}
    keys: dict[str, Any] = {"flags": flags}
    if isinstance(rest.get("description"), str):
        keys["description"] = rest.pop("description")
    return keys | ({"attributes": rest} if rest else {})


def _shapes(drawn: DrawnObject, number: int) -> Iterator[dict[str, Any]]:
    group = {"group_id": number if drawn.is_group else None}
    for part in drawn.parts:
        yield {
            "label": drawn.label,
            **_geometry(part),
            **group,
            **_described(part.attributes),
            **_score(drawn.score),
        }
    for name, joint in drawn.pose.joints.items() if drawn.pose else ():
        point = {"label": name, "shape_type": "point", "points": [[joint.x, joint.y]], "flags": {}}
        yield point | group | _score(joint.score) | ({"difficult": True} if joint.flag == 1 else {})


def _score(score: float | None) -> dict[str, Any]:
    return {} if score is None else {"score": score}


def _geometry(part: Part) -> dict[str, Any]:
    numbers = corners_of(part.numbers) if part.kind == "rotated" else part.numbers
    points = list(zip(numbers[0::2], numbers[1::2], strict=True))
    keys = {"shape_type": _SHAPE_TYPES.get(part.kind, part.kind), "points": points}
    if part.window is None:
        return keys
    first, (right, bottom) = points  # LabelMe's second corner is the window's last pixel
    png = b64encode(to_png(part.window)).decode()
    return keys | {"points": [first, (right - 1, bottom - 1)], "mask": png}
