"""Tables of images and classes from arrays that hold one entry an object."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore.core.arrays import Array, Ints, factorize, factorize_ints
from boxscore.core.catalog import Classes, Id, Images
from boxscore.core.errors import InputError, Locate, examples, refuse_rows
from boxscore.core.names.classes import as_id, tidy_classes
from boxscore.core.objects import FLAGS, Boxes

_NUMBER_COLUMNS = ("boxes", "score", "area", "height", "visibility", "occlusion")


def factorize_ids(
    values: Array, what: str, locate: Locate, out: Ints | None = None
) -> tuple[list[Id], Ints]:
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int64, copy=False)
    refuse_rows(
        whole != values,
        lambda row: f"{locate(row)}: the {what} {values[row]} is not a whole number.",
        "Check the order of the columns.",
    )
    distinct, place = factorize_ints(whole, out)
    return distinct.tolist(), place


def images_of(
    keys: Array, sizes: Mapping[Id, tuple[float, float] | None], locate: Locate
) -> tuple[Images, Ints]:
    """The images of names or ids (N,), with any that only `sizes` lists, and each row's place."""
    if keys.dtype.kind in "fiu":
        used, image = factorize_ids(keys, "image id", locate)
    else:
        used, image = factorize(keys.tolist())
    listed = [key if isinstance(key, str) else as_id(key) for key in dict.fromkeys([*used, *sizes])]
    images = Images.unsized(listed, are_ids=all(isinstance(key, int) for key in listed))
    known = [(np.nan, np.nan) if sizes.get(key) is None else sizes[key] for key in listed]
    return replace(images, sizes=np.array(known, np.float64).reshape(-1, 2)), image


def classes_of(labels: Array, locate: Locate, numbering: str = "number") -> tuple[Classes, Ints]:
    """The classes of names or numbers (N,), and each row's place."""
    if labels.dtype.kind not in "fiub":
        return tidy_classes(list(map(str, labels.tolist())))
    numbers, label = factorize_ids(labels, "label", locate)
    return Classes.numbered(numbers, numbering), label


def number_columns(given: Mapping[str, Any]) -> dict[str, Array]:
    if unknown := [name for name in given if name not in (*FLAGS, *_NUMBER_COLUMNS)]:
        raise InputError(f"No column is called {examples(unknown)}.")
    try:
        return {
            name: np.array(c, bool if name in FLAGS else np.float64) for name, c in given.items()
        }
    except (TypeError, ValueError) as error:
        raise InputError(f"Boxes, scores and flags must be numbers ({error}).") from None


def with_class_names(
    classes: Classes, boxes: Boxes, names: Mapping[int, str], locate: Locate, remedy: str
) -> tuple[Classes, Boxes]:
    """Give numbered classes their names. Every name becomes a class, with objects or not."""
    numbers, used = sorted(names), classes.ids or []
    place: dict[Id, int] = {number: row for row, number in enumerate(numbers)}
    places = np.array([place.get(number, -1) for number in used], np.int64)
    if (places < 0).any():
        refuse_rows(
            places[boxes.label] < 0,
            lambda row: f"{locate(row)}: the class {used[boxes.label[row]]} has no name.",
            f"The names are numbered {numbers[0]} to {numbers[-1]}. {remedy}",
        )
    named = Classes(
        [names[n] for n in numbers], list(numbers), numbering="id" if numbers[0] else "index"
    )
    return classes.moved_to(named, places), boxes.renumbered(label=places)


def by_number(names: Sequence[str] | Mapping[int, str], base: int | None = None) -> dict[int, str]:
    """`base` is the first name's number: by default 0, or what a map says."""
    # JSON has no other keys than text, so a model's config.json numbers its classes "0", "1", ...
    pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
    try:
        numbered = {int(number): name for number, name in pairs}
    except ValueError:
        raise InputError(f"Names must be keyed by numbers, unlike {examples(names)}.") from None
    shift = 0 if base is None else base - min(numbered)
    return {number + shift: name for number, name in numbered.items()}
