"""Recognise columns by their names."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from boxscore.converters.custom.description import (
    CORNERS,
    NUMBER_ROLES,
    QUADRILATERAL,
    SHAPE_ROLES,
    SKIP,
    TEXT_ROLES,
    TURNED_BOX,
    UNORDERED_BOX,
    roles_of,
)
from boxscore.converters.io.rows import is_number
from boxscore.converters.options import SourceOptions
from boxscore.converters.resolve.unread import reshapes_box
from boxscore.core.errors import InputError, examples
from boxscore.core.names.files import is_picture
from boxscore.core.names.splits import is_split_name

# For each role, its usual names, the most telling first.
_BOX_NAMES = {
    "xmin": "xmin minx x0 x1 left xtl bboxx boxx bboxleft bbleft x",
    "ymin": "ymin miny y0 y1 top ytl bboxy boxy bboxtop bbtop y",
    "xmax": "xmax maxx x2 x1 right xbr",
    "ymax": "ymax maxy y2 y1 bottom ybr",
    "cx": "cx xc xcenter centerx xcentre centrex",
    "cy": "cy yc ycenter centery ycentre centrey",
    "w": "bboxwidth boxwidth bbwidth bboxw boxw w width",
    "h": "bboxheight boxheight bbheight bboxh boxh h height",
    "xyxy": "xyxy bboxxyxy",
    "xywh": "bboxxywh",
    QUADRILATERAL: "xyxyxyxy",
    TURNED_BOX: "cxcywha xywhr obb rbox",
    UNORDERED_BOX: "bbox box boundingbox xywh boxes bboxes",
}
_FRAME_NAMES = "frame frameid frameidx frameindex framenumber framenum frameno"
_OTHER_NAMES = {
    "image": "filename file imagename imagefilename imagefile imagepath filepath imgname imgpath "
    f"image img path picture imageid imgid patientid {_FRAME_NAMES}",
    "frame": f"{_FRAME_NAMES} page pageid pagenumber pagenum pageno slice sliceid tile tileid",
    "folder": "folder dir directory video videoid videoname sequence sequenceid seq camera "
    "cameraid cam scene sceneid clip clipid dataset study studyid series seriesid",
    "split": "split subset datasplit",
    "class": "classname labelname categoryname defectname objectname class label category cls "
    "species object classid categoryid labelid classindex labels categories type tag",
    "score": "score confidence conf probability prob scores",
    "difficult": "difficult",
    "ignore": "iscrowd crowd ignore isgroupof",
    "image_width": "imagewidth imgwidth imagew imgw width",
    "image_height": "imageheight imgheight imageh imgh height",
    "visibility": "visibility visratio",
}
# The roles of columns that are read only to see whether their values say more than their names.
MAYBE_CLASS, MAYBE_FRAME = "maybe_class", "maybe_frame"
_VAGUE_CLASS_NAMES = ("type", "tag")  # as likely to say "rectangle"
_VAGUE_SPLIT_NAMES = ("set", "partition", "stage", "phase", "fold", "dataset")
_VAGUE_FRAME_NAMES = ("timestamp", "time", "t", "z")  # as likely to say when it was labelled
_NO_RIVALS = (*_VAGUE_CLASS_NAMES, "object", "categories", "patientid")
_BOOKKEEPING = ("id", "index", "indexlevel0", "unnamed0", "", "area", "width", "height", "depth")
_HARMLESS = (*_BOOKKEEPING, "truncated")
# Words that say whose class, score or box a column holds.
_PREDICTED = {"pred", "preds", "predicted", "prediction", "det", "detected", "dt", "model"}
_PREDICTED |= {"output", "hat"}
_QUALIFIERS = _PREDICTED | {"true", "truth", "ground", "gt", "actual", "target", "real"}
_QUALIFIERS |= {"orig", "original", "old", "new", "corrected", "final"}
_ANGLE_NAME = re.compile(r"(b?box)?(angle|rotation|rot|theta)(deg(rees)?|rad(ians)?)?")
_ULTRALYTICS_SUMMARY = {"name", "class", "confidence", "box"}


def plain_name(name: str) -> str:
    """The same for `X_Min`, `x min` and `xmin`."""
    return re.sub(r"[\W_]", "", re.sub(r"\((px|pixels)\)", "", name.lower()))


def _qualified(name: str) -> tuple[str, str]:
    """`a.pred_x_min` is of the family `a.pred`, and plainly `xmin`."""
    parent, _, leaf = name.rpartition(".")
    if leaf.isdigit():  # how pandas tells two columns of one name apart
        parent, leaf = leaf, parent
    words = re.findall(
        r"[^\W_]+", re.sub(r"\((px|pixels)\)|(?<=[a-z])(?=[A-Z])", " ", leaf).lower()
    )
    family = [parent] * bool(parent) + [word for word in words if word in _QUALIFIERS]
    return ".".join(family), "".join(word for word in words if word not in _QUALIFIERS)


def _by_plain_name(names: Iterable[str]) -> dict[str, str]:
    """Of names such as `width`, `size.width` and `orig_width`, the barest."""
    ordered = sorted(names, key=lambda name: (bool(_qualified(name)[0]), "." in name))
    return {_qualified(name)[1]: name for name in reversed(ordered)}


def _claim(free: dict[str, str], usual: Mapping[str, str]) -> dict[str, str]:
    fields = {}
    for role, names in usual.items():
        if name := next((name for name in names.split() if name in free), None):
            fields[role] = free.pop(name)
    return fields


def _box_columns(names: Iterable[str]) -> dict[str, str]:
    free = _by_plain_name(names)
    for first in (1, 0):
        corners = [f"{axis}{number}" for number in range(first, first + 4) for axis in "xy"]
        if free.keys() >= set(corners) and free.keys().isdisjoint(
            [f"x{first - 1}", f"x{first + 4}"]
        ):
            return dict(zip(CORNERS, map(free.pop, corners), strict=True))
    claimed = _claim(free, _BOX_NAMES)
    for roles in (
        *(roles_of([order]) for order in ("xyxy", "xywh", "cxcywh")),
        ["xyxy"],
        ["xywh"],
        [UNORDERED_BOX],
        [QUADRILATERAL],
        [TURNED_BOX],
    ):
        if claimed.keys() >= set(roles):
            return {role: claimed[role] for role in roles}
    return {}


def _boxes(names: Collection[str]) -> list[dict[str, str]]:
    """Each whole box. Its numbers stand together: `bbox.width` is a box's, `width` the image's."""
    families: dict[str, list[str]] = {}
    for name in sorted(names, key=lambda name: "." not in name):
        families.setdefault(_qualified(name)[0], []).append(name)
    boxes = list(filter(None, map(_box_columns, families.values())))
    by_prefix: dict[str, dict[str, str]] = {}  # such as px1, py1, px2 and py2
    for name in names:
        if parts := re.fullmatch(r"(.+?)([xy])(1|2|min|max)", plain_name(name)):
            role = parts[2] + ("min" if parts[3] in ("1", "min") else "max")
            by_prefix.setdefault(parts[1], {})[role] = name
    taken = {name for box in boxes for name in box.values()}
    return boxes + [
        box for box in by_prefix.values() if len(box) == 4 and taken.isdisjoint(box.values())
    ]


def has_box_columns(names: Collection[str]) -> bool:
    return bool(_boxes(names))


def is_ultralytics_summary(names: Iterable[str]) -> bool:
    """What `Results.to_json` and `to_csv` write: one file an image, which it does not name."""
    return {name.partition(".")[0] for name in names} >= _ULTRALYTICS_SUMMARY


def other_columns(sample: Mapping[str, Any], beside_box: str = "") -> dict[str, str]:
    """The roles other than the box's, given one value of each column.

    Where several columns could have a role, the later ones get `class 2`, `class 3` and so on.
    Their values decide whether that matters.
    """
    free = _by_plain_name(sample)
    vague = (name for name in _VAGUE_SPLIT_NAMES if name in free)
    split = next((name for name in vague if is_split_name(str(sample[free[name]]))), None)
    fields = ({"split": free.pop(split)} if split else {}) | _claim(free, _OTHER_NAMES)
    if "class" not in fields and "" in free and _qualified(free[""])[0] in _PREDICTED:
        fields["class"] = free[""]
    if (key := free.get("name")) and not (beside_box and key.startswith(f"{beside_box}.")):
        fields |= _role_of_name(key, fields, sample)
    for name in sample:
        if name not in fields.values() and (role := _rival_role(name)) in fields:
            fields[f"{role} {len(fields)}"] = name
    for name, value in sample.items():
        if name not in fields.values() and plain_name(name) in _VAGUE_FRAME_NAMES:
            fields[f"{MAYBE_FRAME} {len(fields)}"] = name
        elif name not in fields.values() and "class" in fields and _is_word(value):
            fields[f"{MAYBE_CLASS} {len(fields)}"] = name
    return fields


def _is_word(value: object) -> bool:
    return isinstance(value, str) and any(map(str.isalpha, value)) and not is_picture(value)


def _role_of_name(key: str, fields: Mapping[str, str], sample: Mapping[str, Any]) -> dict[str, str]:
    """A column called `name` can name the image or the class."""
    label, names_picture = fields.get("class"), is_picture(str(sample[key]))
    is_vague = not label or plain_name(label) in _VAGUE_CLASS_NAMES
    is_class = is_vague or (is_ultralytics_summary([*sample, "box"]) and "confidence" in sample)
    if "image" not in fields and (names_picture or not is_class):
        return {"image": key}
    if not names_picture and (is_class or is_number(str(sample[label or key]))):
        return {"class": key}
    return {}


def _rival_role(name: str) -> str | None:
    family, plain = _qualified(name)
    if plain in ("", "y", "name", "id") and family in _PREDICTED:
        return "class"
    spellings = {plain, plain.rstrip("0123456789")} - {*_NO_RIVALS}
    roles = ("frame", "folder", "image", "class", "score")
    return next((r for r in roles if not spellings.isdisjoint(_OTHER_NAMES[r].split())), None)


def stated_columns(options: SourceOptions) -> list[tuple[str, str]]:
    """The roles and columns of a format such as `class=pred_label _=frame`."""
    text = os.fspath(options.format or "")
    if os.path.isfile(text):
        return []
    return re.findall(r"(\w+)=(.+?)(?=[\s,]+\w+=|\s*$)", text)


def recognise(
    sample: Mapping[str, Any], where: str, options: SourceOptions
) -> dict[str, str] | None:
    """For each role its column, given one value of each; None if the columns hold no box."""
    stated = [(role, name) for role, name in stated_columns(options) if name in sample]
    boxes = _boxes(sample)
    box = {role: name for role, name in stated if role not in (SKIP, *_OTHER_NAMES, *SHAPE_ROLES)}
    if not box and len(boxes) > 1:
        choices = (spell_columns(columns, options) for columns in boxes)
        raise InputError(f"{where} has several boxes a row. Pass {' or '.join(choices)}.")
    box = box or next(iter(boxes), {})
    if not box:
        return None
    spoken_for = {*box.values(), *(name for _, name in stated)}
    shapes = _shape_columns([name for name in sample if name not in spoken_for], box, options)
    spoken_for |= {name for name in sample if name.partition(".")[0] in shapes.values()}
    parent = next(iter(box.values())).rpartition(".")[0]
    fields = other_columns({k: v for k, v in sample.items() if k not in spoken_for}, parent)
    return with_stated(fields | shapes, stated) | box


def is_attribute_name(name: str) -> bool:
    """Whether a column that has no role may be carried along: it can change no box or score."""
    flags = f"{_OTHER_NAMES['difficult']} {_OTHER_NAMES['ignore']}".split()
    is_shape = name in SHAPE_ROLES or reshapes_box(name) or is_angle_name(name)
    return not (is_shape or plain_name(name) in (*_BOOKKEEPING, *flags))


def is_angle_name(name: str) -> bool:
    return _ANGLE_NAME.fullmatch(plain_name(name.rpartition(".")[2])) is not None


def _shape_columns(
    names: list[str], box: Collection[str], options: SourceOptions
) -> dict[str, str]:
    """An angle counts only once its unit is stated, and only if it is the one."""
    columns = (name.removesuffix(".counts") for name in names)  # a mask is a dict
    fields = {plain_name(n): n for n in columns if plain_name(n) in ("segmentation", "keypoints")}
    angles = list(filter(is_angle_name, names))
    is_turned = not {CORNERS[0], QUADRILATERAL, TURNED_BOX}.isdisjoint(box)
    if options.angle and len(angles) == 1 and not is_turned:
        fields["angle"] = angles[0]
    return fields


def with_stated(fields: Mapping[str, str], stated: Iterable[tuple[str, str]]) -> dict[str, str]:
    """What the user has said of a role stands against all its candidates."""
    settled = {role: name for role, name in stated if role != SKIP}
    return {
        role: n
        for role, n in fields.items()
        if role.split()[0].removeprefix("maybe_") not in settled
    } | settled


def used_columns(fields: Mapping[str, str]) -> set[str]:
    return {
        name for role, name in fields.items() if not role.startswith((MAYBE_CLASS, MAYBE_FRAME))
    }


def spell_columns(fields: Mapping[str, str], options: SourceOptions) -> str:
    """The option that states these columns, and those that it stated already."""
    pairs = [*stated_columns(options), *fields.items()]
    return options.spell("format", " ".join(f"{role}={name}" for role, name in pairs))


def refuse_guesswork(
    fields: Mapping[str, str],
    names: list[str],
    where: str,
    options: SourceOptions,
    *,
    one_file: bool,
) -> None:
    """A column that went unrecognised may be the very one that is missing."""
    roles = {SKIP, *_BOX_NAMES, "cxcywh", *TEXT_ROLES, *NUMBER_ROLES, *SHAPE_ROLES, "x", "y"}
    for role, name in stated_columns(options):
        if role not in roles or name not in names:
            raise InputError(
                f"{where}: in {role}={name}, the first word must be a layout's, such as class or "
                f"xmin, and the second one of {examples(names, 12)}."
            )
    plain = [plain_name(name) for name in names]
    if twice := [name for name in used_columns(fields) if plain.count(plain_name(name)) > 1]:
        raise InputError(f"{where} has two columns called {twice[0]!r}. Rename or remove one.")
    stated = {name for _, name in stated_columns(options)}
    unknown = [
        name
        for name in names
        if name not in {*used_columns(fields), *stated} and plain_name(name) not in _HARMLESS
    ]
    label = fields.get("class", "type")
    if unknown and label not in stated and plain_name(label) in _VAGUE_CLASS_NAMES:
        lacking = "class"
    elif one_file and "image" not in fields and not is_ultralytics_summary(names):
        lacking = "image"
    else:
        return
    raise InputError(
        f"{where}: none of {examples(names, 12)} is known to name the {lacking}. Rename it to "
        f"{lacking!r}, or name it as in "
        f"{spell_columns({lacking: [*unknown, 'NAME'][0]}, options)}; _=NAME skips a column."
    )
