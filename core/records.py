"""Frozen dataclasses that cost nothing to define.

`dataclass` compiles several methods for each class, which takes a tenth of a small job's time.
These classes share theirs.
"""

from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

Record = TypeVar("Record")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def record(cls: type[Record]) -> type[Record]:
    """As `dataclass(frozen=True, eq=False, repr=False)`."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` makes one up, slowly
    cls.__init__, cls.__setattr__ = _initialise, _refuse_change  # type: ignore[method-assign]
    return dataclass(init=False, eq=False, repr=False)(cls)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def value_record(cls: type[Record]) -> type[Record]:
    """As `dataclass(frozen=True)`: it is compared and shown by its fields."""
    cls.__eq__, cls.__hash__, cls.__repr__ = _equals, _hash, _text  # type: ignore[method-assign]
    return record(cls)


def _values(self: Any) -> dict[str, Any]:
    return {declared.name: getattr(self, declared.name) for declared in fields(self)}


def _equals(self: Any, other: object, /) -> bool:
    return type(self) is type(other) and _values(self) == _values(other)


def _hash(self: Any) -> int:
    return hash(tuple(_values(self).values()))


def _text(self: Any) -> str:
    listed = ", ".join(f"{name}={value!r}" for name, value in _values(self).items())
    return f"{type(self).__name__}({listed})"


def _initialise(self: Any, *values: Any, **named: Any) -> None:
    declared, given = {each.name: each for each in fields(self)}, vars(self)
    given.update(zip(self.__match_args__[: len(values)], values, strict=True), **named)
    if unknown := named.keys() - declared.keys():
        raise TypeError(f"{type(self).__name__} has no field {min(unknown)!r}")
    for name in declared.keys() - given.keys():
        default, factory = declared[name].default, declared[name].default_factory
        if default is MISSING and factory is MISSING:
            raise TypeError(f"{type(self).__name__} needs {name!r}")
        given[name] = default if factory is MISSING else factory()
    if hasattr(self, "__post_init__"):
        self.__post_init__()


def _refuse_change(self: Any, name: str, value: Any) -> None:
    raise FrozenInstanceError(f"cannot assign to field {name!r}")
