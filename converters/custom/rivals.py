"""Where two columns could have one role, their values say whether the choice matters."""

from collections.abc import Mapping

import numpy as np

from boxscore.converters.custom.cells import Cells, comparable
from boxscore.converters.custom.columns import MAYBE_CLASS, MAYBE_FRAME, spell_columns
from boxscore.converters.options import SourceOptions
from boxscore.core.arrays import Ints
from boxscore.core.errors import InputError


def refuse_rivals(
    cells: Cells,
    fields: Mapping[str, str],
    rows: Ints,
    image: Ints,
    source: str,
    options: SourceOptions,
) -> None:
    """`rows` are those that hold a box, and `image` is each row's image."""
    for rival, name in fields.items():
        role, _, number = rival.partition(" ")
        if not number or (role == "score" and options.role == "truth"):
            continue
        if role == MAYBE_FRAME and not determines(image, cells.text(rival)[1]):
            raise InputError(
                f"{source}: rows of one image differ in {name!r}. Pass "
                f"{spell_columns({'frame': name}, options)} if that tells images apart, or else "
                f"{spell_columns({'_': name}, options)}."
            )
        if role == MAYBE_CLASS:
            (texts, place), names = cells.text(rival), list(filter(None, cells.text("class")[0]))
            role = "class" if np.isin(texts, names)[place].mean() > 0.5 else role
        if role == "image":
            is_harmless = determines(image, cells.text(rival)[1])
        else:
            is_harmless = role not in ("class", "score") or _say_the_same(cells, role, rival, rows)
        if not is_harmless:
            first, second = (spell_columns({role: n}, options) for n in (fields[role], name))
            raise InputError(
                f"{source}: the columns {fields[role]!r} and {name!r} could each be the {role}, "
                f"and they disagree. Pass {first} or {second}."
            )


def determines(keys: Ints, values: Ints) -> bool:
    """Whether rows with equal keys have equal values."""
    value_of = np.zeros(keys.max(initial=0) + 1, np.int64)
    value_of[keys] = values
    return bool((value_of[keys] == values).all())


def _say_the_same(cells: Cells, role: str, rival: str, rows: Ints) -> bool:
    """They are equal, or one is blank, or they are a class's name and its number."""
    (texts, place), (other_texts, other_place) = cells.text(role), cells.text(rival)
    place, other_place = place[rows], other_place[rows]
    words, other_words = (
        np.array([comparable(t) for t in side], object) for side in (texts, other_texts)
    )
    if not other_words[other_place].any() or (words[place] == other_words[other_place]).all():
        return True
    is_one_to_one = determines(place, other_place) and determines(other_place, place)
    return (
        role == "class" and is_one_to_one and set(words[place]).isdisjoint(other_words[other_place])
    )
