"""Stable sorts, done by packing key and position into one integer: `np.sort` is vectorised."""

import numpy as np

from boxscore.core.arrays import Array, Floats, Ints, counting_up, run_starts


def sorted_numbers(numbers: Ints) -> Ints:
    """They are not negative. In 32 bits, they sort over twice as fast."""
    narrow = numbers.astype(np.uint32 if numbers.max(initial=0) < 1 << 32 else np.int64)
    narrow.sort()
    return narrow.astype(np.int64, copy=False)


def stable_sort(keys: Ints) -> tuple[Ints, Ints]:
    """The order of non-negative `keys`, and the keys in that order. It reuses their memory."""
    position_bits = len(keys).bit_length()
    keys <<= position_bits
    keys |= np.arange(len(keys))
    keys.sort()
    order = keys & ((1 << position_bits) - 1)
    keys >>= position_bits
    return order, keys


def order_by(group: Ints, value: Floats) -> Ints:
    """By rising group, then falling value; ties keep their places."""
    if not len(value):
        return np.empty(0, np.int64)
    value_bits = min(62 - len(value).bit_length() - int(group.max()).bit_length(), 48)
    high = value.max()
    steps = high - value
    steps *= ((1 << value_bits) - 1) / max(high - value.min(), 1e-200)
    keys = steps.astype(np.int64)
    keys |= np.left_shift(group, value_bits, out=steps.view(np.int64))
    del steps
    order, keys = stable_sort(keys)

    # Values too close for the key's bits share a key, and may have come out in the wrong order.
    tied = np.flatnonzero(keys[1:] == keys[:-1])
    wrong = tied[value[order[tied]] < value[order[tied + 1]]]
    if len(wrong):
        shared = keys[wrong][run_starts(keys[wrong])]
        starts = np.searchsorted(keys, shared)
        places = counting_up(np.searchsorted(keys, shared, "right") - starts, starts)
        order[places] = order[places][np.lexsort((-value[order[places]], keys[places]))]
    return order


def ranks_in_runs(sorted_keys: Array) -> Ints:
    """0, 1, 2, ... starting anew wherever the key changes."""
    places = np.arange(len(sorted_keys))
    return places - np.maximum.accumulate(places * run_starts(sorted_keys))
