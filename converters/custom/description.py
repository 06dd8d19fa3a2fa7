"""What a custom format is, as data: from a TOML file, or from a layout such as `class xyxy`."""

import os
import re
from functools import cache
from typing import Annotated, Literal

import msgspec
from msgspec import Struct, field

from boxscore.converters.io.decoding import read_text
from boxscore.converters.options import Angle
from boxscore.core import limits
from boxscore.core.errors import InputError, examples
from boxscore.core.shapes.boxes import BOX_COLUMNS

SKIP = "_"
MAYBE_ATTRIBUTE = "maybe_attribute"
UNORDERED_BOX = "box"  # four numbers whose order only their values can tell
QUADRILATERAL = "xyxyxyxy"
TURNED_BOX = "cxcywha"
CORNERS = tuple(f"{axis}{number}" for number in range(1, 5) for axis in "xy")
TEXT_ROLES = ("image", "frame", "folder", "split", "class", "difficult", "ignore")
NUMBER_ROLES = (
    *("score", "image_width", "image_height", "visibility", "occlusion"),
    *("visible_w", "visible_h", "xmin", "ymin", "xmax", "ymax", "w", "h", "cx", "cy"),
    *CORNERS,
)
# Descriptions that are older than these words may have them as their own, for a rule's field.
SHAPE_ROLES = ("angle", "area", "segmentation", "keypoints")
_SYNONYMS = {"x": "xmin", "y": "ymin"}
_WORD_COLUMNS = BOX_COLUMNS | {QUADRILATERAL: CORNERS, TURNED_BOX: ("cx", "cy", "w", "h", "angle")}
_BOX_WORDS = (
    *_WORD_COLUMNS,
    *CORNERS,
    *_SYNONYMS,
    "xmin",
    "ymin",
    "xmax",
    "ymax",
    "w",
    "h",
    "cx",
    "cy",
)
_SHIPPED = os.path.join(os.path.dirname(__file__), "shipped")

Value = int | float | str | bool
Size = Annotated[int, msgspec.Meta(gt=0, lt=1 << 31)]


class Section(Struct, forbid_unknown_fields=True, frozen=True):
    pass


class Rule(Section, frozen=True):
    """Holds for the rows whose `field` has one of the `values`, or none of `unless`."""

    field: str
    values: list[Value] = []
    unless: list[Value] = []
    applies_to: str | None = None  # an ignore region's class: its own, "all", or a name
    path: str | None = None  # a pattern, for a rule that holds in some files only


class ImageRules(Section, frozen=True):
    name: str | None = None  # a template of {image}, {file}, {folder}, {sequence}, {frame_file}
    base: int = 0  # taken off a numbered image
    are_ids: bool = False
    size: tuple[Size, Size] | None = None
    sizes: str | None = None  # a table, relative to the labels
    sequence_info: str | None = None  # MOT's seqinfo.ini, relative to each file
    backgrounds: bool = False


class ClassRules(Section, frozen=True):
    names: list[str] = []
    names_file: str | None = None  # relative to the labels; if it exists, it replaces `names`
    base: int = 0
    default: str | None = None  # for rows with no class column
    from_file: str | None = None  # a pattern whose first group is the class
    rename: dict[str, str] = {}
    keep: list[str] = []


class Signature(Section, frozen=True):
    """How a shipped format is recognised. All that is given must hold."""

    keys: list[str] = []
    first_rows: str | None = None
    path: str | None = None


class Description(Section, frozen=True):
    version: Literal[1] = 1
    title: str = ""
    container: Literal["rows", "lines", "blocks", "json"] = "rows"
    files: str | None = None
    separator: Annotated[str, msgspec.Meta(pattern=r'^[^\r\n"]$')] | None = None
    layout: str | list[str] = []
    fields: dict[str, str] = {}
    images: str | None = None
    boxes: str | None = None
    nested: list[str] = []  # columns whose cells hold a dict, for paths such as `box.x1`
    unit: Literal["pixels", "relative", "percent"] | None = None
    angle: Angle | None = None
    origin: Literal[0, 1] = 0
    image: ImageRules = field(default_factory=ImageRules)
    classes: ClassRules = field(default_factory=ClassRules)
    ignore: list[Rule] = []
    empty: list[Rule] = []
    detect: Signature | None = None

    @property
    def layouts(self) -> list[list[str]]:
        """The role of each column, for each length of row."""
        return [roles_of(layout.split()) for layout in self._layout_texts]

    @property
    def paths(self) -> dict[str, str]:
        """`fields` by role. A whole box in one cell keeps its word, and is split later."""
        return {
            word if len(roles_of([word])) > 1 else roles_of([word])[0]: path
            for word, path in self.fields.items()
        }

    @property
    def is_relative(self) -> bool:
        return self.unit in ("relative", "percent") or any(map(_is_relative, self._words))

    @property
    def _layout_texts(self) -> list[str]:
        return [self.layout] if isinstance(self.layout, str) else self.layout

    @property
    def _words(self) -> list[str]:
        return [*self.fields, *(word for text in self._layout_texts for word in text.split())]

    @property
    def shape_roles(self) -> set[str]:
        ruled = {rule.field for rule in (*self.ignore, *self.empty)}
        own = ruled - {"angle"} if self.angle else ruled
        return set(SHAPE_ROLES).intersection(roles_of(self._words)) - own

    def with_class_names(self, listing: str) -> "Description":
        """With one name a line. Rules that go by another list's numbers then have no meaning."""
        names = [line.strip() for line in listing.splitlines() if line.strip()]
        ignore = self.ignore
        if names != self.classes.names[: len(names)]:
            ignore = [rule for rule in ignore if rule.field != "class"]
        classes = msgspec.structs.replace(self.classes, names=names)
        return msgspec.structs.replace(self, classes=classes, ignore=ignore)

    def checked(self, where: str) -> "Description":
        ruled = [rule.field for rule in (*self.ignore, *self.empty)]
        known = {SKIP, UNORDERED_BOX, *TEXT_ROLES, *NUMBER_ROLES, *SHAPE_ROLES, *ruled}
        roles = roles_of(self._words)
        if unknown := [role for role in roles if role not in known]:
            raise InputError(
                f"{where}: {examples(unknown)} is no column. Use image, class, score, difficult, "
                "ignore, image_width, image_height, angle, _ (to skip one), and for the box xyxy, "
                "xywh, cxcywh or xyxyxyxy (with a final n for fractions) or xmin ymin xmax ymax x "
                "y w h cx cy."
            )
        if "angle" in self.shape_roles and box_order(roles) == QUADRILATERAL:
            raise InputError(f"{where}: corners are turned already. Skip the angle with _.")
        if unknown := [name for name in ruled if name not in roles]:
            raise InputError(f"{where}: a rule's field {unknown[0]!r} is in no layout or [fields].")
        for layout in self.layouts or [[]]:
            used = [role for role in (*layout, *roles_of(list(self.fields))) if role != SKIP]
            if len(set(used)) < len(used) or (box_order(used) is None and "box" not in used):
                raise InputError(f"{where} must give each column once, and one whole box.")
        if len({_is_relative(w) for w in self._words if _plain_word(w) in _BOX_WORDS}) > 1:
            raise InputError(f"{where} mixes pixels and fractions in one box.")
        try:
            if self.classes.from_file and re.compile(self.classes.from_file).groups != 1:
                raise InputError(f"{where}: from_file needs one group in brackets.")
            for rule in (*self.ignore, *self.empty):
                re.compile(rule.path or "")
        except re.error as error:
            raise InputError(
                f"{where}: from_file or a path is no regular expression ({error})."
            ) from None
        return self


def _is_relative(word: str) -> bool:
    return word not in _BOX_WORDS and word.removesuffix("n") in _BOX_WORDS


def _plain_word(word: str) -> str:
    return word[:-1] if _is_relative(word) else word


def roles_of(words: list[str]) -> list[str]:
    """One role a column: `xywhn` gives xmin, ymin, w, h."""
    plain = map(_plain_word, words)
    return [_SYNONYMS.get(name, name) for word in plain for name in _WORD_COLUMNS.get(word, [word])]


def attribute_role(column: str) -> str:
    """For a column that has no other role."""
    return f"{MAYBE_ATTRIBUTE} {column}"


def is_of_box(role: str) -> bool:
    return role in (*_BOX_WORDS, UNORDERED_BOX)


def is_of_image(role: str) -> bool:
    return role.split()[0] in ("image", "frame", "folder", "split", "image_width", "image_height")


def box_order(roles: list[str]) -> str | None:
    """The kind of box that the roles make up."""
    return next((order for order in _WORD_COLUMNS if set(roles_of([order])) <= set(roles)), None)


def from_layout(layout: str, container: Literal["rows", "json"]) -> Description:
    words = layout.replace(",", " ").lower()
    return Description(container=container, layout=words, unit="pixels").checked(
        f"The layout {layout!r}"
    )


def from_toml(path: str) -> Description:
    try:
        text = read_text(path, limit=limits.SETTINGS_BYTES)
        description = msgspec.toml.decode(text, type=Description)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: {error}. docs/custom-formats.md lists the keys.") from None
    return msgspec.structs.replace(description, unit=description.unit or "pixels").checked(path)


@cache
def shipped_names() -> list[str]:
    return sorted(name.removesuffix(".toml") for name in os.listdir(_SHIPPED))


def shipped_path(name: str) -> str:
    return os.path.join(_SHIPPED, f"{name}.toml")


@cache
def shipped(name: str) -> Description:
    return from_toml(shipped_path(name))
