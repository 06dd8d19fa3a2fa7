"""Conditions such as `AP50>=0.6`, for gates and for demands on an operating point."""

import operator
import re
from typing import Any, NamedTuple

from boxscore.core.errors import InputError

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}

_COUNTS = re.compile(
    r"(?i)(^|:)(images|truths|detections|tp|fp|fn|fppi"
    r"|matched|differences|other_class|other_flags|(images_only|only|objects)_[ab])$"
)
# Only a class or a slice, which stands before a colon, can have signs in its name.
_CONDITION = re.compile(
    r"(?P<key>(.*:)?[^<>=:]+?)\s*(?P<comparison>[<>]=?)\s*"
    r"(?P<bound>[+-]?(\d+\.?\d*|\.\d+)(e-?\d+)?)\s*(?P<percent>%?)"
)


class Condition(NamedTuple):
    key: str
    comparison: str
    bound: float

    @staticmethod
    def parse(text: str) -> "Condition":
        if not isinstance(text, str):
            raise InputError(f"Pass each condition as an argument of its own, not {text!r}.")
        if not (parts := _CONDITION.fullmatch(text.strip())):
            raise InputError(
                f"{text!r} is no condition. Write each like 'AP50>=0.6', in quotes, since the "
                "shell takes a bare > for a redirection."
            )
        bound = float(parts["bound"]) / (100 if parts["percent"] else 1)
        is_count = _COUNTS.search(parts["key"])
        if is_count and parts["percent"]:
            raise InputError(f"{text!r}: {is_count[2]} is a count. Write it without %.")
        # No change falls below -1, so whoever writes that means one point.
        if not (-1 < bound <= 1 or is_count):
            raise InputError(
                f"{text!r}: values are fractions. Write {bound / 100:g} or {bound:g}%."
            )
        return Condition(parts["key"], parts["comparison"], bound)

    def holds(self, value: Any) -> Any:
        """An undefined value meets no condition."""
        return _COMPARISONS[self.comparison](value, self.bound)
