"""Decode records that are all alike into columns, with no Python step for each, and no NumPy.

Their numbers are decoded as floats and encoded again as MessagePack. There every record has the
same length, so NumPy can later view the bytes as columns. Other values are gathered in lists.

A file's first record says which keys there are, and of what type. A record with any other key fails
to decode, so nothing is overlooked: the caller then turns to a slower way.
"""

import re
from array import array
from collections.abc import Callable, Collection, Sequence
from functools import partial
from math import nan
from operator import attrgetter
from pickle import PickleBuffer
from types import GenericAlias
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from boxscore.converters.formats.coco.records import ROTATED_KEYS, AnnotationRecord
from boxscore.core import limits

KNOWN_TYPES: dict[str, Any] = AnnotationRecord.__annotations__
PIECE_BYTES = 1 << 17  # its records stay in the processor's cache
MASK_SIZE = "segmentation.size"
_NAMES = ("image_id", "file_name", "category_name")  # which many records share
_SCALARS = set(KNOWN_TYPES) - {"bbox", "file_name", "category_name"}
_pack = msgspec.msgpack.Encoder().encode

_Side = Annotated[float, msgspec.Meta(ge=1, le=int(limits.MASK_PIXELS**0.5), multiple_of=1)]


class _Mask(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    size: tuple[_Side, _Side]
    counts: str


class Piece(NamedTuple):
    """The columns of some records. Buffers go from a helper to the command without a copy."""

    numbers: PickleBuffer
    lists: dict[str, list[Any]]
    mask_text: PickleBuffer  # the masks' `counts`, each followed by a "0"
    mask_lengths: PickleBuffer  # of those, as 64-bit integers


class Layout:
    """The type of a file's records, going by its first.

    Attributes:
        widths: For each packed key, its count of numbers, or None for a single one.
        has_every_key: Whether further keys are decoded too, and not only `AnnotationRecord`'s.
    """

    def __init__(
        self,
        first: dict[str, Any],
        kind: Literal["results", "truths", "mixed truths"],
        *,
        every_key: bool,
    ) -> None:
        """Mixed truths may differ in their flags and measures, and in further keys, which are left
        for the caller to look for.
        """
        self.has_every_key = every_key and kind != "mixed truths"
        self.widths: dict[str, int | None] = {}
        self._listed: list[str] = []
        self._fields: dict[str, tuple[Any, ...]] = {}  # a type, and perhaps a default
        for key, value in first.items():
            if key in KNOWN_TYPES or self.has_every_key:
                # Ultralytics gives each image's name as its id, and as a number if it is one.
                is_name = key == "image_id" and "file_name" in first
                self._add(key, str(value) if is_name else value, packs_masks=kind == "results")
            elif kind != "mixed truths":
                self._fields[key] = (msgspec.Raw, msgspec.Raw())
        if kind == "mixed truths":
            for key in sorted(_SCALARS - {*self._listed, "image_id", "category_id"}):
                self.widths[key], self._fields[key] = None, (float, nan)
        # Keys are any text, so fields go by number.
        self._names = {key: f"field{number}" for number, key in enumerate(self._fields)}
        fields: Any = [(self._names[key], *field) for key, field in self._fields.items()]
        self.record: Any = msgspec.defstruct(
            "Record",
            fields,
            rename={name: key for key, name in self._names.items()},
            kw_only=True,
            forbid_unknown_fields=kind != "mixed truths",
            gc=False,
        )
        self._has_only_numbers = self._fields.keys() == self.widths.keys()
        records = GenericAlias(list, self.record)
        self._decode = (
            partial(_decoded_poses, records)
            if self._has_only_numbers and "keypoints" in self.widths
            else msgspec.json.Decoder(records).decode
        )
        self._shared: dict[Any, Any] = {}
        first_key = re.escape(msgspec.json.encode(next(iter(first))))
        self._boundary = re.compile(rb"\}\s*(,)\s*\{\s*" + first_key)

    def _add(self, key: str, value: Any, *, packs_masks: bool) -> None:
        kind: Any = KNOWN_TYPES.get(key, Any)
        if key in _SCALARS and _is_number(value):
            self.widths[key], kind = None, float
        elif width := _width_of(key, value):
            self.widths[key], kind = width, tuple[(float,) * width]  # type: ignore[misc]
        elif key == "segmentation" and packs_masks and _is_compressed(value):
            self.widths[MASK_SIZE], kind = 2, _Mask
        else:
            self._listed.append(key)
            kind = msgspec.Raw if key == "segmentation" else kind
        self._fields[key] = (kind,)

    def cut(self, data: bytes, start: int) -> int:
        """The position of the first comma between records from `start` on, else the end.

        A cut inside a string or nested value fails to decode, so a wrong cut is never silent.
        """
        boundary = self._boundary.search(data, start)
        return boundary.start(1) if boundary else len(data)

    def decoded(self, *parts: bytes | memoryview) -> Piece:
        """From the text of a list of records."""
        return self.piece(self._decode(b"".join(parts)))

    def piece(self, records: Sequence[Any]) -> Piece:
        lists = {key: list(map(self._getter([key]), records)) for key in self._listed}
        for key in lists.keys() & _NAMES:
            lists[key] = list(map(self._shared.setdefault, lists[key], lists[key]))
        counts = map(self._getter(["segmentation.counts"]), records) if self.has_masks else ()
        texts = list(map(str.encode, counts))
        numbers = (
            records if self._has_only_numbers else list(map(self._getter(self.widths), records))
        )
        return Piece(
            PickleBuffer(_pack(numbers)),
            lists,
            PickleBuffer(b"0".join([*texts, b""])),
            PickleBuffer(array("q", map(len, texts))),
        )

    @property
    def has_masks(self) -> bool:
        return MASK_SIZE in self.widths

    def packed_probe(self) -> bytes:
        """One packed record, whose first number for each key is that key's place in `widths`."""
        probe = {
            key: float(place) if width is None else [float(place), *[nan] * (width - 1)]
            for place, (key, width) in enumerate(self.widths.items())
        }
        if self._has_only_numbers:
            return _pack({key: probe[key] for key in self._fields})
        return _pack(list(probe.values()))

    def _getter(self, paths: Collection[str]) -> Callable[[Any], Any]:
        parts = ((path, "", "") if path in self._names else path.partition(".") for path in paths)
        return attrgetter(*(self._names[key] + dot + inner for key, dot, inner in parts))


def _decoded_poses(records: Any, text: bytes) -> Any:
    """orjson parses floats faster, which outweighs its dicts where each record has dozens."""
    import orjson

    try:
        return msgspec.convert(orjson.loads(text), records)
    except orjson.JSONDecodeError as error:
        raise msgspec.DecodeError(str(error)) from error


def suits(first: dict[str, Any]) -> bool:
    """Whether a layout can be made from this record."""
    has_box = _width_of("bbox", first["bbox"]) if "bbox" in first else "score" in first
    return (
        bool(has_box)
        and first.keys() >= {"image_id", "category_id"}
        and all(type(first[key]) in (int, float, str) for key in ("image_id", "category_id"))
        and any(_is_number(first.get(key)) for key in ("score", "image_id"))
        and _is_number(first["category_id"])
        and all(key.isascii() and key.isprintable() and not {*key} & {*'"\\'} for key in first)
    )


def needs_shapes(first: dict[str, Any]) -> bool:
    """Whether even the upright boxes, or their areas, depend on further keys."""
    lacks_area = first.keys().isdisjoint(["score", "area"])
    return "bbox" not in first or lacks_area or not first.keys().isdisjoint(ROTATED_KEYS)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_compressed(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("counts"), str) and len(value) == 2


def _width_of(key: str, value: Any) -> int:
    """How many numbers a box or shape has; 0 for anything else."""
    if not (isinstance(value, list) and all(map(_is_number, value))):
        return 0
    if key == "keypoints":
        return len(value) if len(value) % 3 == 0 and len(value) <= 3 * limits.KEYPOINTS else 0
    return len(value) if len(value) == {"bbox": 4, **ROTATED_KEYS}.get(key) else 0
