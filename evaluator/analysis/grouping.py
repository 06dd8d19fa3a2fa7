"""Group a column's rows: equal values together, or numbers in bins."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from boxscore.core.arrays import Array, Bools, Floats, factorize
from boxscore.core.errors import InputError, examples
from boxscore.core.spelling import spell

NO_VALUE = "(none)"
_USUAL_BINS = 4
_MOST_UNBINNED = 12  # so few distinct numbers are codes, such as months, and no measures
_MOST_GROUPS = 1000

Bins = int | Sequence[float] | None  # how many, or the edges between them


class Groups(NamedTuple):
    members: dict[str, Bools]  # (rows,) for each group that has any
    edges: Sequence[float] = ()

    def members_among(self, numbers: Floats) -> dict[str, Bools]:
        """Other numbers in the same bins."""
        return _binned(numbers, self.edges)


def grouped(key: str, column: Array, bins: Bins, *, are_measures: bool = False) -> Groups:
    """Measures are always binned, for other rows' measures will lie between them."""
    bins = _checked(bins)
    distinct, place = factorize([None if _is_blank(cell) else cell for cell in column.tolist()])
    values = [value for value in distinct if value is not None]
    are_numbers = all(isinstance(v, int | float) and not isinstance(v, bool) for v in values)
    if bins is not None and not are_numbers:
        raise InputError(f"{spell('bins')} is for numbers, and {key!r} has {examples(values)}.")
    most_unbinned = _MOST_UNBINNED if bins is None else bins if isinstance(bins, int) else 0
    if are_numbers and (are_measures or len(values) > most_unbinned):
        numbers = np.array(distinct, float)[place]
        edges = _edges(numbers, bins or _USUAL_BINS)
        return Groups({n: rows for n, rows in _binned(numbers, edges).items() if rows.any()}, edges)
    if len(values) > _MOST_GROUPS:
        raise InputError(
            f"{key!r} has {len(values):,} values, such as {examples(values)}: too many to slice "
            f"by. Pass {spell('by')} a key with at most {_MOST_GROUPS:,}."
        )
    names, merged = factorize([_name(value) for value in distinct])  # 1 and "1" are one value
    order = sorted(values) if are_numbers else sorted(map(_name, values), key=_in_natural_order)
    number, place = {name: n for n, name in enumerate(names)}, merged[place]
    listed = [*map(_name, order), *[NO_VALUE] * (None in distinct)]
    return Groups({name: place == number[name] for name in listed})


def _checked(given: Bins) -> Bins:
    """In Python's own types."""
    edges = np.asarray(given)
    bins: Bins = edges.tolist()
    if bins is None or (isinstance(bins, int) and 2 <= bins <= _MOST_GROUPS):
        return bins
    is_list = edges.ndim == 1 and edges.dtype.kind in "fiu" and 0 < len(edges) < _MOST_GROUPS
    if not (is_list and np.isfinite(edges).all() and (np.diff(edges) > 0).all()):
        raise InputError(
            f"{spell('bins')} takes a count from 2 to {_MOST_GROUPS:,}, or rising edges as in "
            f"{spell('bins', (32, 96))}; not {bins!r}."
        )
    return bins


def _is_blank(cell: Any) -> bool:
    return cell is None or cell == "" or (isinstance(cell, float) and math.isnan(cell))


def _name(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return NO_VALUE if value is None else str(value)


def _in_natural_order(name: str) -> list[tuple[int, str]]:
    """`cam2` comes before `cam10`."""
    parts = re.split("([0-9]+)", name.casefold())
    return [(len(part) * (place % 2), part) for place, part in enumerate(parts)]


def _edges(numbers: Floats, bins: int | Sequence[float]) -> list[float]:
    """A count gives bins about equally full, with edges that are short to write."""
    if not isinstance(bins, int):
        return [float(edge) for edge in bins]
    ordered = np.sort(numbers[np.isfinite(numbers)])
    if not len(ordered) or ordered[0] == ordered[-1]:
        return []
    # Where most rows share the lowest number, an edge there would part nothing.
    cuts = ordered[np.arange(1, bins) * len(ordered) // bins].clip(ordered[ordered > ordered[0]][0])
    narrowest = np.diff(np.unique([ordered[0], *cuts])).min()
    digits = 1 - math.floor(math.log10(narrowest))
    return sorted({round(cut, digits) for cut in cuts.tolist()})


def _binned(numbers: Floats, edges: Sequence[float]) -> dict[str, Bools]:
    marks = list(map(_name, edges))
    names = [f"{low} to under {high}" for low, high in pairwise(marks)]
    names = [f"under {marks[0]}", *names, f"{marks[-1]} and up"] if marks else ["any"]
    place = np.where(np.isnan(numbers), len(names), np.searchsorted(edges, numbers, "right"))
    return {name: place == n for n, name in enumerate([*names, NO_VALUE])}
