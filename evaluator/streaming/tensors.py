"""What a training loop needs of torch, without importing it."""

import sys
from typing import Any, TypeVar

import numpy as np

from boxscore.core.arrays import Array
from boxscore.core.catalog import Id
from boxscore.core.errors import InputError, quote

Value = TypeVar("Value")


def as_array(value: Any) -> Array:
    """It may share the memory of `value`."""
    if type(value) is np.ndarray:
        return value
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        # NumPy has no bfloat16; float32 holds every narrower float exactly.
        return np.asarray(
            value.float() if value.is_floating_point() and value.itemsize < 4 else value
        )
    is_nested = isinstance(value, list | tuple) and len(value) and hasattr(value[0], "detach")
    try:
        return np.asarray([as_array(item) for item in value] if is_nested else value)
    except ValueError as error:
        raise InputError(f"{quote(value)} is no array ({error}).") from None


def as_image_id(value: Any) -> Id:
    if type(value) is int or type(value) is str:
        return value
    array = as_array(value)
    plain = array.item() if array.size == 1 else None
    if isinstance(plain, str):
        return plain
    if not (isinstance(plain, int | float) and plain % 1 == 0):
        raise InputError(f"An image_id is one whole number or a name, unlike {quote(value)}.")
    return int(plain)


def from_every_rank(value: Value, group: Any = None) -> list[Value]:
    """Each `torch.distributed` rank's `value`, in order. Outside such a run, this one alone."""
    distributed = sys.modules.get("torch.distributed")
    if not (distributed and distributed.is_available() and distributed.is_initialized()):
        return [value]
    values: list[Value] = [value] * distributed.get_world_size(group)
    distributed.all_gather_object(values, value, group=group)
    return values
