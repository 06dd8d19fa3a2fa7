"""Each option is declared once, as a dataclass field: a Python keyword and the command's flag."""

from collections.abc import Iterable
from dataclasses import Field, field, fields
from typing import Any, Literal, TypeVar, dataclass_transform, get_args, get_origin

from boxscore.core.errors import InputError
from boxscore.core.records import record
from boxscore.core.spelling import spell

Options = TypeVar("Options")


@dataclass_transform(frozen_default=True, kw_only_default=True)
def options_group(group: type[Options]) -> type[Options]:
    return record(group)


def option(default: Any, text: str, metavar: str | None = None, choices: Iterable[str] = ()) -> Any:
    """`text` and `metavar` are what `--help` shows. `choices` may be a table, by its keys."""
    return field(default=default, metadata={"text": text, "metavar": metavar, "choices": choices})


def options_of(group: Any) -> list[Field[Any]]:
    return [declared for declared in fields(group) if declared.metadata]


def choices_of(declared: Field[Any]) -> tuple[str, ...]:
    """The values of its `Literal` type, or else the choices that it was given."""
    kinds = (declared.type, *get_args(declared.type))
    literals = (get_args(kind) for kind in kinds if get_origin(kind) is Literal)
    return next(literals, tuple(declared.metadata["choices"]))


class Keywords:
    """A call's keyword arguments, to be shared out among groups of options."""

    def __init__(self, given: dict[str, Any]) -> None:
        self._given = given
        self._unclaimed = set(given)

    def values_for(self, group: Any, prefix: str = "") -> dict[str, Any]:
        """None stands for the default."""
        values = {}
        for declared in options_of(group):
            keyword, choices = prefix + declared.name, choices_of(declared)
            self._unclaimed.discard(keyword)
            if (value := self._given.get(keyword)) is not None:
                if choices and value not in choices:
                    raise InputError(f"{spell(keyword)} takes {', '.join(choices)}; not {value!r}.")
                values[declared.name] = value
        return values

    def take(self, group: type[Options]) -> Options:
        return group(**self.values_for(group))

    def refuse_unclaimed(self) -> None:
        if self._unclaimed:
            raise TypeError(f"unexpected keyword argument {min(self._unclaimed)!r}")
