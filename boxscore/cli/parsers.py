"""From an option's text to its value, where that is more than a word or a number."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import click


def _range(text: str) -> tuple[float, float]:
    low, high = text.replace(",", ":").split(":")
    return float(low or -math.inf), float(high or math.inf)


def _thresholds(texts: Sequence[str]) -> list[float]:
    import numpy as np

    thresholds: list[float] = []
    for part in ",".join(texts).split(","):
        first, *more = map(float, part.split(":"))
        last, step = [*more, 0.05][:2] if more else (first, 1)
        count = round((last - first) / step) + 1
        if len(more) > 2 or not 0 < count <= 1000 or abs(first + (count - 1) * step - last) > 1e-9:
            raise ValueError
        thresholds += np.linspace(first, last, count).tolist()
    return thresholds


def _renames(texts: Sequence[str]) -> dict[str, str]:
    pairs = [(old.strip(), new.strip()) for old, _, new in (t.rpartition("=") for t in texts)]
    if not all(old and new for old, new in pairs):
        raise ValueError
    return dict(pairs)


def _listed(texts: Sequence[str]) -> list[str]:
    """Values given one by one or joined by commas; quotes keep a comma in a name."""
    import csv

    return [name.strip() for row in csv.reader(texts) for name in row]


def _whole_numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(",")))


def _numbers(text: str) -> tuple[float, ...]:
    return tuple(map(float, text.split(",")))


def _bins(text: str) -> int | tuple[float, ...]:
    return int(text) if text.isdigit() else _numbers(text.strip(","))


def _kpt_shape(text: str) -> tuple[int, ...]:
    points, width = _whole_numbers(text)
    if not (0 < points < 10_000 and width in (2, 3)):
        raise ValueError
    return points, width


class Parser(NamedTuple):
    parse: Callable[[Any], Any]
    example: str
    repeats: bool = False  # the option may be given several times

    def __call__(self, ctx: click.Context, parameter: click.Parameter, text: Any) -> Any:
        try:
            return self.parse(text) if text else None
        except (ValueError, ArithmeticError):
            raise click.BadParameter(f"write it like {self.example}") from None


PARSERS = {
    "kpt_shape": Parser(_kpt_shape, "17,3"),
    "rename": Parser(_renames, "auto=car", repeats=True),
    "classes": Parser(_listed, "cat,dog", repeats=True),
    "drop": Parser(_listed, "cat,dog", repeats=True),
    "iou": Parser(_thresholds, "0.5 or 0.5:0.95:0.05", repeats=True),
    "max_dets": Parser(_whole_numbers, "300"),
    "sigmas": Parser(_numbers, "0.05 or 0.03,0.03,0.08"),
    "bins": Parser(_bins, "4 for a count, 32,96 for edges, or 32, for one edge"),
    "size_bands": Parser(_range, "32,96"),
    "heights": Parser(_range, "50: or 50:75"),
    "visibility": Parser(_range, "0.65: or 0.2:0.65"),
}
