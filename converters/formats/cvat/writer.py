"""Write CVAT XML 1.1 for images, as CVAT exports a task, or a project with its subsets."""

import math
from collections.abc import Iterator, Mapping
from itertools import count

import msgspec

from boxscore.converters.formats.cvat.labels import Labels
from boxscore.converters.formats.cvat.reader import LABELS_FILE
from boxscore.converters.formats.cvat.shapes import ATTRIBUTES_TAG
from boxscore.converters.formats.destination import (
    Destination,
    copy_pictures,
    is_file_path,
    safe_names,
    safe_part,
)
from boxscore.converters.formats.labelled_attributes import Values, as_text
from boxscore.converters.formats.labelled_drawing import (
    Drawing,
    DrawnImage,
    DrawnObject,
    Part,
    drawings_of,
    json_bytes,
)
from boxscore.converters.formats.labelled_masks import row_runs
from boxscore.converters.formats.labelled_settings import write_with_settings
from boxscore.converters.formats.labelled_shapes import Joint
from boxscore.converters.io.xml import escaped
from boxscore.core.dataset import Dataset
from boxscore.core.shapes.column import PIXEL_DECIMALS

_PROJECT = "<subsets>{}</subsets><tasks>{}</tasks>"
_TASK = "<task><id>{}</id><mode>annotation</mode><subset>{}</subset></task>"
_HEAD = """\
<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <version>1.1</version>
  <meta>
    <{owner}>
      {about}
      <labels>
{labels}      </labels>
    </{owner}>
  </meta>
"""


def write(splits: Mapping[str, Dataset], destination: Destination) -> list[str]:
    drawings, notes = drawings_of(splits)
    copies = destination.options.copy_images
    names = {
        split: safe_names(dataset, whole_names=True) if copies else dataset.images.names
        for split, dataset in splits.items()
    }
    labels = Labels(next(iter(drawings.values())).classes)
    document = _document(drawings, names, labels)
    settings = msgspec.json.format(json_bytes(labels.records())) + b"\n"
    if is_file_path(destination.path):
        path = write_with_settings(destination, document, LABELS_FILE, settings)
    else:
        with destination.folder() as folder:
            folder.write("annotations.xml", document)
            folder.write(path := LABELS_FILE, settings)
            for split, dataset in splits.items() if copies else ():
                under = f"images/{safe_part(split)}".rstrip("/")
                copy_pictures(dataset, names[split], folder, under)
        notes += folder.notes
    return [*notes, f"In CVAT, paste {path} into the Raw editor of labels before the upload."]


def _document(
    drawings: Mapping[str, Drawing], names: Mapping[str, list[str]], labels: Labels
) -> bytes:
    images: list[bytes] = []
    for split, drawing in drawings.items():
        subset = f' subset="{escaped(safe_part(split))}"' if split else ""
        for name, image in zip(names[split], drawing, strict=True):
            size = ' width="{}" height="{}"'.format(*image.size) if image.size else ""
            opening = f'  <image id="{len(images)}" name="{escaped(name)}"{subset}{size}>\n'
            lines = [opening, *_contents(image, subset, labels), "  </image>\n"]
            images.append("".join(lines).encode())
    if any(subsets := [escaped(safe_part(split)) for split in drawings]):
        # CVAT looks for the subsets in their list, and Datumaro among the tasks.
        tasks = "".join(map(_TASK.format, count(1), subsets))
        owner, about = "project", _PROJECT.format("\n".join(subsets), tasks)
    else:
        owner, about = "task", f"<size>{len(images)}</size><mode>annotation</mode>"
    head = _HEAD.format(owner=owner, about=about, labels=labels.xml())
    return b"".join([head.encode(), *images, b"</annotations>\n"])


def _contents(image: DrawnImage, subset: str, labels: Labels) -> Iterator[str]:
    for number, drawn in enumerate(image.objects, 1):
        common = f'source="{"manual" if drawn.score is None else "auto"}" z_order="0"'
        common += f' group_id="{number}"' * drawn.is_group
        for part in drawn.parts:
            attributes, is_occluded = dict(part.attributes), False
            if attributes.get("occluded") in (True, False):  # else it is a degree
                is_occluded = bool(attributes.pop("occluded"))
            if drawn.score is not None:
                attributes["score"] = drawn.score
            labels.use(drawn.label, attributes)
            tag, geometry = _geometry(part)
            keys = f'occluded="{is_occluded:d}" {geometry} {common}'
            yield _element(tag, drawn.label, keys, attributes)
        yield from _skeleton(drawn, common, labels)
    # CVAT's import of a project takes the subset from each tag.
    for label, attributes in _tags(image.attributes).items():
        labels.use(label, attributes)
        yield _element("tag", label, f'source="manual"{subset}', attributes)


def _tags(attributes: Values) -> dict[str, Values]:
    """Each that is true is a tag, and one more tag carries all the others."""
    tags: dict[str, Values] = {name: {} for name, value in attributes.items() if value is True}
    rest = {name: value for name, value in attributes.items() if value is not True}
    return tags | ({ATTRIBUTES_TAG: rest} if rest else {})


def _element(tag: str, label: str, keys: str, attributes: Values, indent: str = "    ") -> str:
    opening = f'{indent}<{tag} label="{escaped(label)}" {keys}'
    if not attributes:
        return f"{opening}/>\n"
    lines = (
        f'{indent}  <attribute name="{escaped(name)}">{escaped(as_text(value))}</attribute>\n'
        for name, value in attributes.items()
    )
    return f"{opening}>\n{''.join(lines)}{indent}</{tag}>\n"


def _geometry(part: Part) -> tuple[str, str]:
    """The tag, and its keys."""
    box = 'xtl="{}" ytl="{}" xbr="{}" ybr="{}"'
    if part.kind == "box":
        return "box", box.format(*part.numbers)
    if part.kind == "rotated":
        cx, cy, width, height, angle = part.numbers
        unturned = cx - width / 2, cy - height / 2, cx + width / 2, cy + height / 2
        keys = box.format(*(round(number, PIXEL_DECIMALS) for number in unturned))
        return "box", f'{keys} rotation="{round(math.degrees(angle) % 360, 6) % 360}"'
    if part.window is not None:
        (left, top, *_), (height, width) = part.numbers, part.window.shape
        runs = ", ".join(map(str, row_runs(part.window).tolist()))
        return "mask", f'rle="{runs}" left="{left}" top="{top}" width="{width}" height="{height}"'
    pairs = map("{},{}".format, part.numbers[0::2], part.numbers[1::2])
    return "polygon", f'points="{";".join(pairs)}"'


def _skeleton(drawn: DrawnObject, common: str, labels: Labels) -> Iterator[str]:
    if not (drawn.pose and (skeleton := drawn.pose.skeleton)):
        return
    label, joints = labels.skeleton_of(drawn.label, skeleton, drawn.pose), drawn.pose.joints
    unlabelled = Joint(*next(iter(joints.values()))[:2], 0)  # near, for whoever switches it on
    yield f'    <skeleton label="{escaped(label)}" {common}>\n'
    for name in skeleton.names:
        x, y, flag, score = joints.get(name, unlabelled)
        keys = f'outside="{flag == 0:d}" occluded="{flag == 1:d}" points="{x},{y}"'
        yield _element("points", name, keys, {} if score is None else {"score": score}, " " * 6)
    yield "    </skeleton>\n"
