"""Hold numbers against conditions such as `AP50>=0.6`, for `--require`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from boxscore.core.errors import InputError, examples
from boxscore.core.spelling import spell
from boxscore.evaluator.conditions import Condition
from boxscore.render.tables import printable

Row = Mapping[str, float]
RowFilter = Callable[[Row], bool]

_EACH = "*"
_SLICE, _CLASS = "slice=", "class="
_NEED_NO_TRUTHS = ("fp", "fppi")  # for the others, `*` passes over a class or slice without any


@dataclass(frozen=True)
class Numbers:
    """What a condition can name."""

    metrics: Row
    per_class: Mapping[str, Row]
    slices: Mapping[str, Numbers] = field(default_factory=dict)


class Gate(NamedTuple):
    require: str
    value: float
    ok: bool

    def __str__(self) -> str:
        value = "undefined" if math.isnan(self.value) else self.value
        return f"{'met' if self.ok else 'NOT MET'}: {printable(self.require)} (it is {value})"


@dataclass(frozen=True, repr=False)
class Gates:
    """It is true if every condition is met, so it can be asserted."""

    checked: list[Gate]

    def __bool__(self) -> bool:
        return all(gate.ok for gate in self.checked)

    def __str__(self) -> str:
        return "\n".join(map(str, self.checked))

    __repr__ = __str__


def gates(requirements: Iterable[str], numbers: Numbers) -> Gates:
    """Before a condition can stand `cat:`, `night:`, `night:cat:`, `*:` or `slice=*:`."""
    conditions = map(Condition.parse, requirements)
    return Gates([gate for condition in conditions for gate in _gates(condition, numbers)])


def plain_key(key: str) -> str:
    """Case does not matter, and `mAP` is `AP`."""
    return "ap" if key.lower() == "map" else key.lower()


def _gates(condition: Condition, numbers: Numbers) -> Iterator[Gate]:
    scope, _, key = condition.key.rpartition(":")

    def is_included(row: Row) -> bool:
        return row.get("truths") != 0 or plain_key(key) in _NEED_NO_TRUTHS

    for prefix, row in _rows(scope, numbers, is_included).items():
        known = {plain_key(known): known for known in row}.get(plain_key(key))
        if known is None:
            raise InputError(f"{spell('require')}: {key!r} is none of {examples(row, 30)}.")
        require = f"{prefix}{known}{condition.comparison}{condition.bound:g}"
        yield Gate(require, row[known], bool(condition.holds(row[known])))


def _rows(scope: str, numbers: Numbers, is_included: RowFilter) -> dict[str, Row]:
    """The rows that `scope` names, each under its own prefix. `*` names the included ones."""
    readings = [_class_rows(scope, numbers, is_included)]
    starts = [(name, mark + name) for name in numbers.slices for mark in (_SLICE, "")]
    for name, start in [*starts, (_EACH, _SLICE + _EACH)]:
        if f"{scope}:".startswith(f"{start}:"):  # a name can hold colons, so nothing is split
            readings.append(_slice_rows(name, scope[len(start) + 1 :], numbers, is_included))
    found = [rows for rows in readings if rows]
    if len(found) > 1:
        raise InputError(
            f"{spell('require')}: {scope!r} is both a class and a slice. Write "
            f"{_CLASS + scope!r} or {_SLICE + scope!r}."
        )
    if not found:
        slices = f" The slices are {examples(numbers.slices, 12)}." * bool(numbers.slices)
        raise InputError(
            f"{spell('require')}: no class, or slice of {spell('by')}, is called {scope!r}. The "
            f"classes are {examples(numbers.per_class)}.{slices}"
        )
    return found[0]


def _slice_rows(name: str, scope: str, numbers: Numbers, is_included: RowFilter) -> dict[str, Row]:
    is_each = name == _EACH
    return {
        f"{_SLICE}{each}:{prefix}": row
        for each in (numbers.slices if is_each else [name])
        for prefix, row in _class_rows(scope, numbers.slices[each], is_included).items()
        if not is_each or is_included(row)
    }


def _class_rows(scope: str, numbers: Numbers, is_included: RowFilter) -> dict[str, Row]:
    name = scope if scope in numbers.per_class else scope.removeprefix(_CLASS)
    if name in numbers.per_class:
        return {f"{name}:": numbers.per_class[name]}
    if name == _EACH:
        rows = {f"{each}:": row for each, row in numbers.per_class.items() if is_included(row)}
        return rows or {"": numbers.metrics}
    return {} if scope else {"": numbers.metrics}
