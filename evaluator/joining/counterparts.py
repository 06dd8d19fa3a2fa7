"""Which images and classes of two label sets are the same. Neither set comes first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boxscore.core.catalog import Classes
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, examples
from boxscore.core.names.files import without_picture_suffix
from boxscore.core.names.images import AMBIGUOUS
from boxscore.core.spelling import spell
from boxscore.evaluator.joining.mappings import (
    Plausibility,
    class_mappings,
    image_mappings,
    places_by_name,
)

_IMAGE_KEYS = ("name", "id", "basename", "number")

Links = set[tuple[int, int]]  # a row of A's with a row of B's


def image_links(a: Dataset, b: Dataset, key: str | None) -> Links:
    """By `key`; by default by name, or by id where one side has nothing else."""
    if key is None and not (a.images.named and b.images.named):
        key = _key_for_unnamed(a, b)
    if key in (None, "name") and (plain := _plain_links(a.images.names, b.images.names)):
        return plain
    there, back = _image_places(a, b, key or "name")
    links = _links(there, back, a, b, "images")
    if not links and len(a.images) and len(b.images):
        fitting = (k for k in _IMAGE_KEYS if max(map(max, _image_places(a, b, k))) >= 0)
        remedy = " or ".join(spell("match_images", k) for k in fitting)
        raise InputError(
            f"{a.source} and {b.source} have no image in common: one has "
            f"{examples(a.images.names, 2)} and the other {examples(b.images.names, 2)}. "
            + (f"If they are the same, pass {remedy}." if remedy else "Check the files.")
        )
    return links


def _plain_links(a: list[str], b: list[str]) -> Links | None:
    """The usual case, found fast: but for extensions, one list is the other or a part of it."""
    if a == b:
        return {(row, row) for row in range(len(a))}
    in_a, in_b = (
        {without_picture_suffix(name): row for row, name in enumerate(names)} for names in (a, b)
    )
    shared = in_a.keys() & in_b.keys()
    if (len(in_a), len(in_b), len(shared)) != (len(a), len(b), min(len(a), len(b))):
        return None
    return {(in_a[name], in_b[name]) for name in shared}


def _key_for_unnamed(a: Dataset, b: Dataset) -> str:
    for side, other in ((a, b), (b, a)):
        are_numbers = any(isinstance(id_, int) for id_ in side.images.ids or ())
        if not side.images.named and not are_numbers and other.images.named:
            return "name"  # such ids are the stems of file names
        if not side.images.named and other.images.ids is None:
            raise InputError(
                f"{side.source} only numbers its images, and {other.source} has no ids. Pass "
                f"{spell('match_images', 'name')} if the numbers are file names, or "
                f"{spell('match_images', 'id')} if they are the ids that `convert` gives."
            )
    return "id"


def _image_places(a: Dataset, b: Dataset, key: str) -> list[Sequence[int]]:
    """Of A's images in B, and of B's in A."""
    sides = [a.images, b.images]
    if key == "id":
        sides = [replace(images, ids=images.coco_ids()) for images in sides]
    return [
        next(way for way in image_mappings(*tables) if way.option == key).find()
        for tables in (sides, sides[::-1])
    ]


def _links(there: Sequence[int], back: Sequence[int], a: Dataset, b: Dataset, what: str) -> Links:
    """Those found both ways round, and among the rest those found one way. Doubt is refused."""
    forth = {(row, place) for row, place in enumerate(there) if place >= 0}
    reverse = {(place, row) for row, place in enumerate(back) if place >= 0}
    links = forth & reverse
    taken_a, taken_b = {row for row, _ in links}, {row for _, row in links}
    links |= {(i, j) for i, j in forth ^ reverse if i not in taken_a and j not in taken_b}
    uses = Counter(row for row, _ in links), Counter(row for _, row in links)
    for end, (side, places, other) in enumerate(((a, there, b), (b, back, a))):
        has_choice = len(uses[1 - end]) < len(getattr(other, what))
        doubtful = [
            name
            for row, name in enumerate(getattr(side, what).names)
            if uses[end][row] > 1
            or (places[row] == AMBIGUOUS and has_choice and not uses[end][row])
        ]
        if doubtful:
            remedy = (
                f"Give their folders too, pick one {spell('split')}, or pass "
                f"{spell('match_images', 'id')}"
                if what == "images"
                else f"Spell them alike with {spell('rename')}"
            )
            raise InputError(
                f"{side.source}: {examples(doubtful)} could each be several of the {what} of "
                f"{other.source}. {remedy}."
            )
    return links


def class_links(a: Dataset, b: Dataset, key: str | None) -> tuple[Links, list[str]]:
    """By name, or by `key` where one side only numbers its classes. The second value is notes."""
    if a.classes.implied or b.classes.implied:
        used = [np.unique(side.boxes.label).tolist() for side in (a, b)]
        if len(used[0]) == len(used[1]) == 1:
            return {(used[0][0], used[1][0])}, []
    if _detail(a.classes) < _detail(b.classes):
        return _by_number(a, b, key)
    if _detail(b.classes) < _detail(a.classes):
        links, notes = _by_number(b, a, key)
        return {(i, j) for j, i in links}, notes
    if key not in (None, "name"):
        raise InputError(
            f"{spell('match_classes')} is for a side that only numbers its classes. Map classes "
            f"with {spell('rename')}."
        )
    there, back = places_by_name(a.classes, b.classes), places_by_name(b.classes, a.classes)
    links = _links(there, back, a, b, "classes")
    spellings = (sorted({a.classes.names[i], b.classes.names[j]}) for i, j in links)
    respelt = sorted(" = ".join(names) for names in spellings if len(names) > 1)
    note = f"Matched class names that differ in spelling or are synonyms: {examples(respelt)}."
    return links, [note] * bool(respelt)


def _detail(classes: Classes) -> int:
    """Places in a list say least, ids more, and names most."""
    return 2 if classes.named else int(classes.numbering != "index")


def _by_number(numbered: Dataset, other: Dataset, key: str | None) -> tuple[Links, list[str]]:
    """Without `key`, only what the two formats mean by their numbers will do."""
    ways, used = class_mappings(numbered.classes, other.classes), np.unique(numbered.boxes.label)
    fitting = [way for way in ways if (way.places[used] >= 0).all()]
    meanings = {way.option: way.meaning.replace("the truth", other.source) for way in ways}
    if key is None and other.classes.named:
        chosen = [way for way in fitting if way.plausibility == Plausibility.STANDARD]
    else:
        chosen = [way for way in ways if way.option == key]
    if not len(used):
        return set(), []
    if not chosen:
        choices = (
            f"\n  {spell('match_classes', way.option)}   ({meanings[way.option]})"
            for way in fitting or ways
        )
        raise InputError(
            f"{numbered.source} only numbers its classes ({examples(numbered.classes.names)}), "
            f"and {other.source} has {examples(other.classes.names)}. Name them with "
            f"{spell('a_names')} or {spell('b_names')}, or pass{''.join(choices)}"
        )
    links = {(row, place) for row, place in enumerate(chosen[0].places.tolist()) if place >= 0}
    return links, [f"Took the class numbers of {numbered.source} as {meanings[chosen[0].option]}."]
