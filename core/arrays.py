"""Array types, and the few array idioms that several modules need."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

Columns = Mapping[str, Array]
Key = TypeVar("Key", bound=Hashable)

_BLANKS = {"f": np.nan, "O": None}
_TABLE_SLOTS_PER_VALUE = 16  # a table beats sorting, but an id of 10**12 must not size one


def keep_freed_memory() -> None:
    """Spare the page faults of temporary arrays.

    glibc hands each freed array back to the system until it has seen a larger one freed. The second
    then comes from the heap, which NumPy marks for huge pages. Neither is touched, so they cost
    nothing.
    """
    for _ in range(2):
        np.empty(30 << 20, np.uint8)


def factorize(values: Sequence[Key]) -> tuple[list[Key], Ints]:
    """The distinct values in order of appearance, and each value's place among them."""
    place = {value: index for index, value in enumerate(dict.fromkeys(values))}
    return list(place), np.fromiter(map(place.__getitem__, values), np.int64, len(values))


def factorize_ints(values: Ints, out: Ints | None = None) -> tuple[Ints, Ints]:
    """The distinct values in ascending order, and each value's place, if possible in `out`."""
    if not _suits_table(values, len(values)):
        return np.unique(values, return_inverse=True)
    present = np.zeros(values.max() + 1, bool)
    present[values] = True
    distinct = np.flatnonzero(present)
    place = np.empty(len(present), np.int64)
    place[distinct] = np.arange(len(distinct))
    return distinct, place.take(values, out=out, mode="clip")


def distinct_ints(values: Ints) -> Ints:
    """In ascending order. `np.unique` would import `numpy.ma`, which delays the command."""
    ordered = np.sort(values)
    return np.asarray(ordered[run_starts(ordered)])


def places_in(known: Ints, asked: Ints) -> tuple[Ints, Ints]:
    """Give equal values one number below `len(known)`; `asked` values that are not known get -1."""
    if not len(known) or not len(asked):
        return np.zeros(len(known), np.int64), np.full(len(asked), -1)
    largest = max(int(known.max()), int(asked.max()))
    if largest < _TABLE_SLOTS_PER_VALUE * (len(known) + len(asked)):
        table = np.full(largest + 2, -1)  # the spare slot answers -1 with -1
        table[known] = np.arange(len(known))
        return table.take(known), table.take(asked)
    distinct, known_places = np.unique(known, return_inverse=True)
    places = np.searchsorted(distinct, asked).clip(max=len(distinct) - 1)
    return known_places, np.where(distinct[places] == asked, places, -1)


def _suits_table(values: Ints, count: int) -> bool:
    return bool(count and values.min() >= 0 and values.max() < _TABLE_SLOTS_PER_VALUE * count)


def run_starts(values: Array) -> Bools:
    """True where a value differs from the one before it."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def counting_up(counts: Ints, starts: Ints | int = 0) -> Ints:
    """`arange(start, start + count)` for each count, end to end."""
    numbers = np.repeat(starts + counts - np.cumsum(counts), counts)
    numbers += np.arange(len(numbers))
    return numbers


def spans(sizes: Ints, at_once: int) -> Iterator[tuple[int, int]]:
    """Cut a row of items into spans whose sizes add up to about `at_once`."""
    cuts = np.searchsorted(np.cumsum(sizes), np.arange(at_once, sizes.sum(), at_once))
    return pairwise(dict.fromkeys([0, *cuts.tolist(), len(sizes)]))


def firsts_of(counts: Ints) -> Ints:
    """Where each of some consecutive stretches starts."""
    return np.cumsum(counts) - counts


def sums_of(values: Array, counts: Ints, dtype: type = np.int64) -> Array:
    """The sums of consecutive stretches, which may be empty."""
    sums: Array = np.zeros(len(counts), dtype)
    filled = np.flatnonzero(counts)
    sums[filled] = np.add.reduceat(values, firsts_of(counts)[filled], dtype=dtype)
    return sums


def take_rows(table: Array, rows: Array | slice) -> Array:
    """`table[rows]`, several times as fast, whether the table is stored by row or by column."""
    if isinstance(rows, slice):
        return table[rows]
    return table.T.take(rows, axis=-1).T if table.flags.f_contiguous else table.take(rows, axis=0)


def repeated_rows(*columns: Array) -> Bools:
    """True for each row that equals an earlier one in every column."""
    order = np.lexsort(columns)
    is_new = np.logical_or.reduce([run_starts(column[order]) for column in columns])
    repeated = np.empty(len(order), bool)
    repeated[order] = ~is_new
    return repeated


def objects(values: Sequence[Any]) -> Array:
    """A column of Python objects, also where they are lists of one length."""
    return np.fromiter(values, object, len(values))


def ratio(numerator: Array, denominator: Array | float) -> Floats:
    """The quotient, NaN where the denominator is 0."""
    return np.divide(numerator, np.where(denominator, denominator, np.nan), dtype=np.float64)


def trapezoid_area(heights: Floats, places: Floats) -> Floats:
    """The trapezoid rule along the last axis. NumPy 1 and 2 have no name for it in common."""
    return np.asarray((np.diff(places) * (heights[..., 1:] + heights[..., :-1]) / 2).sum(axis=-1))


def take_columns(columns: Columns, rows: Array | slice) -> dict[str, Array]:
    return {name: column[rows] for name, column in columns.items()}


def concatenate_columns(tables: Sequence[Columns], lengths: Sequence[int]) -> dict[str, Array]:
    """Where a table lacks a column, its rows get NaN, None or 0, as the column's type allows."""
    kinds = {name: column.dtype for table in tables for name, column in table.items()}
    return {
        name: np.concatenate(
            [
                table[name] if name in table else np.full(length, _BLANKS.get(kind.kind, 0), kind)
                for table, length in zip(tables, lengths, strict=True)
            ]
        )
        for name, kind in kinds.items()
    }


def places_of(rows: Sequence[int], count: int) -> Ints:
    """For each of `count` entries, its place in `rows`, or -1."""
    places = np.full(count, -1)
    places[list(rows)] = np.arange(len(rows))
    return places
