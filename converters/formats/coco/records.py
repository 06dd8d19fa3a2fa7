"""The shape of COCO's records, and decoding to it with errors that name the record."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from boxscore.converters.io.decoding import parse_json
from boxscore.converters.io.source import Source
from boxscore.core.errors import InputError

Shape = TypeVar("Shape")

CONVERTED = "Converted by boxscore"
LISTS = ("images", "categories", "annotations")
ANGLE_KEYS = ("angle", "rotation", "theta")
ROTATED_KEYS = {"rbox": 5, "obb": 5, "poly": 8}  # their lengths; the later is the more exact
NOT_DECODED = (msgspec.DecodeError, UnicodeError, RecursionError)

Key = int | float | str
Flag = bool | int | float | str | None


class ImageRecord(msgspec.Struct, gc=False):
    id: Key | None = None
    file_name: Key | None = None
    im_name: str | None = None  # CityPersons, KAIST
    filename: str | None = None
    coco_url: str | None = None  # LVIS, as is the next
    neg_category_ids: Any = None
    width: float | None = None
    height: float | None = None


class CategoryRecord(msgspec.Struct, gc=False):
    id: Key
    name: Key | None = None
    supercategory: Any = None


class AnnotationRecord(msgspec.Struct, gc=False):
    """A truth or a detection."""

    image_id: Key
    category_id: Key | None = None
    bbox: list[float] | None = None
    score: float | None = None
    confidence: float | None = None
    id: Key | None = None
    area: float | None = None
    iscrowd: Flag = None
    ignore: Flag = None
    difficult: Flag = None
    truncated: Flag = None
    height: float | None = None
    vis_ratio: float | None = None
    occlusion: Flag = None
    bbox_mode: float | None = None  # detectron2
    file_name: str | None = None  # Ultralytics
    category_name: str | None = None


class Document(msgspec.Struct):
    images: list[ImageRecord] | None = None
    categories: list[CategoryRecord] | None = None
    annotations: list[AnnotationRecord] | None = None
    info: Any = None


def decode_as(source: Source, shape: type[Shape]) -> Shape:
    try:
        return msgspec.json.decode(source.data, type=shape, strict=False)
    except NOT_DECODED:
        # The standard parser takes byte order marks and NaN, and names the line of an error.
        return convert_to(parse_json(source.text(), source.path), shape, source.path)


def convert_to(content: Any, shape: type[Shape], source: str) -> Shape:
    try:
        return msgspec.convert(content, shape, strict=False)
    except msgspec.ValidationError as error:
        reason, _, path = str(error).partition(" - at ")
        parts = re.match(r"`\$\.?(\w*)\[(\d+)\]\.?(\w*)", path)
        place = f", {parts[1]} record {int(parts[2]) + 1} {parts[3]}" if parts else f" {path}"
        place = " ".join(place.split())
        raise InputError(f"{source}{place}: {reason}. Mend that record.") from None
    except UnicodeError:
        raise InputError(f"{source} holds half of a Unicode character. Mend that text.") from None


def undecoded(source: Source, abridged: bytes | None = None) -> dict[str, Any]:
    """A file's top-level keys. Its `LISTS` may stay JSON text: see `records_in`."""
    try:
        if source.head().startswith("["):
            return {"annotations": _raw_list(source.data)}
        top = msgspec.json.decode(abridged or source.data, type=dict[str, msgspec.Raw])
        return {key: raw if key in LISTS else msgspec.json.decode(raw) for key, raw in top.items()}
    except NOT_DECODED:
        content = parse_json(source.text(), source.path)
        return content if isinstance(content, dict) else {"annotations": content}


def records_in(document: dict[str, Any], listing: str) -> list[Any]:
    """Each is a dict, or its JSON text."""
    records = document.get(listing)
    return (_raw_list(records) if isinstance(records, msgspec.Raw) else records) or []


_raw_list: Callable[[Any], Any] = msgspec.json.Decoder(list[msgspec.Raw] | None).decode
