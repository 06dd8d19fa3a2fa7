"""Conditions such as `AP50>=0.6`, for gates and for demands on an operating point."""

import operator
import re
from typing import Any, NamedTuple

from boxscore.core.errors import InputError

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}

_COUNTS = re.compile(
    r"(?i)(^|:)(images|truths|detections|tp|fp|fn|fppi"
    r"|matched|other_class|other_flags|(only|objects)_[ab])$"
)


class Condition(NamedTuple):
    key: str
    comparison: str
    bound: float

    @staticmethod
    def parse(text: str) -> "Condition":
        parts = re.fullmatch(
            r"\s*(.+?)\s*([<>]=?)\s*([+-]?(?:\d+\.?\d*|\.\d+))(e-?\d+)?\s*(%?)\s*", text
        )
        if not parts:
            raise InputError(
                f"{text!r} is no condition. Write it like 'AP50>=0.6', in quotes, since the shell "
                "takes a bare > for a redirection."
            )
        bound = float(parts[3] + (parts[4] or "")) / (100 if parts[5] else 1)
        # No change falls below -1, so whoever writes that means one point.
        if not (-1 < bound <= 1 or _COUNTS.search(parts[1])):
            raise InputError(
                f"{text!r}: values are fractions. Write {bound / 100:g} or {bound:g}%."
            )
        return Condition(parts[1], parts[2], bound)

    def holds(self, value: Any) -> Any:
        """An undefined value meets no condition."""
        return _COMPARISONS[self.comparison](value, self.bound)
