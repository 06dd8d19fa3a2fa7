"""The one error that bad input raises, and the wording that messages share."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from operator import itemgetter
from typing import TYPE_CHECKING

from boxscore.core.runtime.scratch import as_named

if TYPE_CHECKING:
    from boxscore.core.arrays import Bools

# Names the place in the source of the box with a given row number.
Locate = Callable[[int], str]

MOST_PROBLEMS_LISTED = 20
_MOST_DESCRIBED = 500
_LONGEST_QUOTE = 120


class InputError(ValueError):
    """Input that cannot be read or scored. The message names the place and the remedy."""

    def __init__(self, message: str, problems: Sequence[str] = ()) -> None:
        super().__init__(as_named(message))
        # One by one, where the message lists several.
        self.problems = list(map(as_named, problems or [message]))


def raise_problems(problems: Sequence[str], remedy: str = "") -> None:
    """Raise one error for all of `problems`, so that a folder is mended in one go."""
    if not problems:
        return
    if len(problems) == 1:
        raise InputError(f"{problems[0]} {remedy}".strip())
    lines = [f"{len(problems):,} problems:"]
    lines += [f"  {problem}" for problem in _spread_over_files(problems)]
    if len(problems) > MOST_PROBLEMS_LISTED:
        lines.append(f"  ... and {len(problems) - MOST_PROBLEMS_LISTED:,} more")
    raise InputError(
        "\n".join([*lines, remedy]).strip(), [p and f"{p} {remedy}".strip() for p in problems]
    )


def refuse_rows(bad: "Bools", describe: Callable[[int], str], remedy: str) -> None:
    """Raise one error for the rows marked `bad`, if there are any."""
    [rows] = bad.nonzero()
    described = [describe(row) for row in rows[:: len(rows) // _MOST_DESCRIBED + 1].tolist()]
    raise_problems(described + [""] * (len(rows) - len(described)), remedy)


def _spread_over_files(problems: Sequence[str]) -> list[str]:
    """Each file's first problem before any file's second, so that one file hides no other."""
    seen: Counter[str] = Counter()
    turns: list[tuple[int, int, str]] = []
    for problem in filter(None, problems):
        file = re.split(r", \w+ \d", problem, maxsplit=1)[0]
        turns.append((seen[file], len(turns), problem))
        seen[file] += 1
    return [
        problem for *_, problem in sorted(sorted(turns)[:MOST_PROBLEMS_LISTED], key=itemgetter(1))
    ]


@contextmanager
def collecting(problems: list[str]) -> Iterator[None]:
    """Add what the block raises to `problems`, and go on."""
    try:
        yield
    except InputError as error:
        problems += error.problems


def quote(value: object) -> str:
    """A value from a user's file, short enough for a message."""
    text = repr(value)
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "..."


def examples(values: Iterable[object], most: int = 4) -> str:
    first = list(islice(values, most + 1))
    shown = ", ".join(quote(value) for value in first[:most])
    return shown + ", ..." if len(first) > most else shown or "none"


def counted(number: int, noun: str) -> str:
    """`1 box`, `2,500 boxes`."""
    plural = "es" if noun.endswith(("x", "ss")) else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"
