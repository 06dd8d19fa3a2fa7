"""The ways in which detections can refer to the truth's images and classes."""

import re
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cache, cached_property, partial

import numpy as np

from boxscore.core.arrays import Ints
from boxscore.core.catalog import Classes, Id, Images
from boxscore.core.names.classes import as_id, loosely
from boxscore.core.names.files import stem_of
from boxscore.core.names.images import AMBIGUOUS, MISSING, match_names
from boxscore.core.records import record

# The ids of COCO's 80 classes, which skip ten numbers.
COCO_IDS: list[Id] = [n for n in range(1, 91) if n not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]
# COCO's names for the classes that VOC calls otherwise.
_SYNONYMS = {"airplane": "aeroplane", "motorcycle": "motorbike", "couch": "sofa", "tv": "tvmonitor"}
_DIGITS = re.compile(r"(\d{1,30})", re.ASCII)
_GROUPED_DIGITS = re.compile(r"(\d[\d_]{0,30})", re.ASCII)
_LAST_DIGITS = re.compile(r"(?:.*\D)?(\d{1,30})", re.ASCII)
_DIGITS_TO_ZERO = str.maketrans("123456789", "000000000")


class Plausibility(IntEnum):
    STANDARD = 0  # what the formats mean
    PLAUSIBLE = 1  # taken if it alone fits
    GUESS = 2  # taken only if the boxes confirm it
    SUSPECT = 3  # a known mistake: named, never taken


@record
class IdMapping:
    option: str  # the value of --match-images or --match-classes
    meaning: str
    plausibility: Plausibility
    find: Callable[[], Sequence[int]]

    @cached_property
    def places(self) -> Ints:
        """For each of the detections' images or classes, the truth's row, or below 0."""
        return np.array(self.find(), np.int64)

    @property
    def covers(self) -> bool:
        return bool((self.places >= 0).all())


def _places(asked: Sequence[object], known: Sequence[object]) -> list[int]:
    if asked == known and len({*known, None}) > len(known):  # the usual case
        return list(range(len(known)))
    rows = dict(zip(known, range(len(known)), strict=True))
    if len(rows) < len(known):
        rows |= {key: AMBIGUOUS for row, key in enumerate(known) if rows[key] != row}
    rows.pop(None, None)
    return [rows.get(key, MISSING) for key in asked]


def _shifted(ids: Sequence[Id | None], shift: int) -> Sequence[Id | None]:
    return [n + shift if isinstance(n, int) else n for n in ids] if shift else ids


def _number(name: str, pattern: re.Pattern[str] = _DIGITS) -> int | None:
    """A stem such as 000042 as the number that tools turn it into."""
    digits = pattern.fullmatch(stem_of(name))
    return int(digits[1].replace("_", "")) if digits else None


def _numbers_of_files(names: Sequence[str]) -> list[int | None]:
    """2007_000027 is a number too, if no other stem has its `_` in another place."""
    patterns = {stem_of(name).translate(_DIGITS_TO_ZERO) for name in names if "_" in name}
    is_regular = sum(set(pattern) == {"0", "_"} for pattern in patterns) == 1
    return [_number(name, _GROUPED_DIGITS if is_regular else _DIGITS) for name in names]


def _without_zeros(name: str) -> str:
    number = _number(name)
    return name if number is None else f"{name.rpartition('/')[0]}/{number}".removeprefix("/")


def numbers_differ_from_ids(truth: Images, pattern: re.Pattern[str] = _DIGITS) -> bool:
    """Whether files are numbered, and otherwise than by their ids. A spread of them tells."""
    ids, rows = truth.coco_ids(), range(0, len(truth), len(truth) // 50 + 1)
    return any(_number(truth.names[row], pattern) not in (None, ids[row]) for row in rows)


def worth_trying(mappings: list[IdMapping], detections: Images, truth: Images) -> list[IdMapping]:
    """The rivals of the first image mapping. Names are slow to match, and may only spell ids."""
    by_id = mappings[0].option == "id" and not detections.named
    if by_id and not numbers_differ_from_ids(truth, _LAST_DIGITS):
        return [mapping for mapping in mappings[1:] if mapping.option.startswith("id")]
    return mappings[1:]


def image_mappings(detections: Images, truth: Images) -> list[IdMapping]:
    @cache
    def by_name(*, any_folder: bool = False) -> list[int]:
        if any_folder and not any("/" in name for name in detections.names):
            return by_name()
        if not detections.named and detections.ids and set(map(type, detections.ids)) == {int}:
            places = _places(detections.ids, _numbers_of_files(truth.names))
            if AMBIGUOUS not in places:
                return places
        places = match_names(detections.names, truth.names, any_folder=any_folder)
        if MISSING not in places or all(_number(name) is None for name in detections.names):
            return places
        bare = (list(map(_without_zeros, table.names)) for table in (detections, truth))
        others = match_names(*bare, any_folder=any_folder)
        if max(others) < 0 and not any("/" in name for name in detections.names):
            others = _places([_number(n) for n in detections.names], _numbers_of_files(truth.names))
        taken = set(places) - {MISSING, AMBIGUOUS}
        return [
            other if place == MISSING and other not in taken else place
            for place, other in zip(places, others, strict=True)
        ]

    def numbers() -> list[Id | None]:
        """Where both sides give folders, a file's number does not say which image it is."""
        has_folders = "/" in "".join(truth.names[:100])
        return [
            None
            if has_folders and "/" in name
            else as_id(stem_of(name))
            if (n := _number(name)) is None
            else n
            for name in detections.names
        ]

    def by_id(shift: int = 0) -> list[int]:
        return _places(detections.ids or numbers(), _shifted(truth.coco_ids(), shift))

    def by_last_number() -> list[int]:
        return _places(numbers(), [_number(name, _LAST_DIGITS) for name in truth.names])

    both_named = detections.named and truth.named
    if truth.ids is None:
        id_meaning, id_plausibility = "the ids that `convert` gives the truth", Plausibility.GUESS
    elif both_named:
        id_meaning = "the truth's ids"
        id_plausibility = Plausibility.PLAUSIBLE if detections.ids is None else Plausibility.GUESS
    else:
        id_meaning, id_plausibility = "the truth's ids", Plausibility.STANDARD
    name_plausibility = Plausibility.STANDARD if both_named else Plausibility.PLAUSIBLE
    return sorted(
        [
            IdMapping("id", id_meaning, id_plausibility, by_id),
            IdMapping("name", "file names or their numbers", name_plausibility, by_name),
            IdMapping(
                "basename",
                "file names in other folders",
                Plausibility.SUSPECT,
                partial(by_name, any_folder=True),
            ),
            IdMapping(
                "number", "the numbers that end file names", Plausibility.GUESS, by_last_number
            ),
            IdMapping("id+1", "one below the truth's ids", Plausibility.SUSPECT, lambda: by_id(-1)),
            IdMapping("id-1", "one above the truth's ids", Plausibility.SUSPECT, lambda: by_id(1)),
        ],
        key=lambda mapping: mapping.plausibility,
    )


def places_by_name(detections: Classes, truth: Classes) -> list[int]:
    """Exact names first, then other spellings and synonyms, for the classes that are left."""
    known = [name if row in truth.real_rows else "" for row, name in enumerate(truth.names)]
    places = _places(detections.names, known)
    for normalised in (loosely, lambda name: _SYNONYMS.get(loosely(name), loosely(name))):
        if MISSING not in places:
            break
        taken, others = (
            set(places),
            _places([*map(normalised, detections.names)], [*map(normalised, known)]),
        )
        places = [
            other if place == MISSING and other not in taken else place
            for place, other in zip(places, others, strict=True)
        ]
    return places


def class_mappings(detections: Classes, truth: Classes) -> list[IdMapping]:
    real = truth.real_rows

    def numbered(known: Sequence[Id | None], shift: int = 0) -> Callable[[], list[int]]:
        return lambda: _places(detections.ids or [None] * len(detections), _shifted(known, shift))

    ids = truth.coco_ids()
    in_order: list[Id | None] = [*[None] * real.start, *range(len(real))]
    positions = truth.ids if truth.ids and truth.numbering == "index" else in_order
    listing = (
        "COCO's 80 classes, not its ids 1 to 90" if ids == COCO_IDS else "the truth's class list"
    )
    plausibilities = _class_plausibilities(detections, truth)
    ways = {
        "name": ("class names", lambda: places_by_name(detections, truth)),
        "id": ("the truth's category ids", numbered(ids)),
        "index": (f"places from 0 in {listing}", numbered(positions)),
        "index1": (f"places from 1 in {listing}", numbered(positions, 1)),
        "id+1": ("one below the truth's category ids", numbered(ids, -1)),
        "id-1": ("one above the truth's category ids", numbered(ids, 1)),
    }
    if len(truth) == len(COCO_IDS):
        ways["coco91"] = "COCO's own ids, 1 to 90, for its 80 classes", numbered(COCO_IDS)
    elif not truth.named:
        official = [
            COCO_IDS[n] if isinstance(n, int) and 0 <= n < len(COCO_IDS) else None for n in ids
        ]
        ways["coco91"] = "COCO's own ids, 1 to 90, for its 80 classes", numbered(official)
    if len(ids) <= 92 and (set(ids) >= set(COCO_IDS) or not truth.named):
        eighty = [COCO_IDS.index(n) if n in COCO_IDS else None for n in ids]
        ways["coco80"] = "places among COCO's 80 classes, from 0", numbered(eighty)
        ways["coco80+1"] = "places among COCO's 80 classes, from 1", numbered(eighty, 1)
    mappings = [
        IdMapping(option, meaning, plausibilities.get(option, Plausibility.SUSPECT), find)
        for option, (meaning, find) in ways.items()
    ]
    return sorted(mappings, key=lambda mapping: mapping.plausibility)


def _class_plausibilities(detections: Classes, truth: Classes) -> dict[str, Plausibility]:
    standard, plausible, guess = Plausibility.STANDARD, Plausibility.PLAUSIBLE, Plausibility.GUESS
    if detections.named and truth.named:
        return {"name": standard}
    if truth.ids is None:  # a list of names in alphabetical order, which the model need not share
        return {"name": plausible, "index": guess, "id": guess}
    if detections.numbering == "index":
        return {"index" if truth.named or truth.numbering == "index" else "id": standard}
    if truth.numbering == "index" and detections.numbering == "id":
        # Ultralytics has written the index, the index plus one, and COCO's ids.
        return {"id": plausible, "index": plausible, "coco91": plausible}
    if truth.numbering == "index":
        return {"index": standard}
    if detections.numbering == "id" or not truth.named:
        return {"id": standard}
    return {"name": plausible, "id": plausible, "index": plausible}
