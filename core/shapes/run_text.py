"""COCO's compressed text for run lengths, for many masks at once.

The lengths of a mask's gaps and runs alternate, starting with a gap. From the fourth on, each is
written as its difference from the last of its kind. A number is groups of five bits, lowest first,
one to a character, whose sixth bit says that another group follows.

Here the texts stand end to end, each followed by a spare "0". That is an empty run for a mask that
ends in a gap, so that all lengths come in pairs.
"""

from typing import NamedTuple

import numpy as np

from boxscore.core.arrays import Array, Bools, Ints, counting_up, firsts_of, run_starts, sums_of

SPARE = b"0"
_ZERO = np.uint8(ord("0"))
_SIGNED = bytes([*range(16), *range(240, 256)]).ljust(256)  # a last group's fifth bit is the sign
_LOWER_GROUPS = bytes(range(32, 256))
_MOST_GROUPS = 7  # for a number of 32 bits


class Lengths(NamedTuple):
    gaps: Array  # (R,)
    runs: Array  # (R,), each after its gap
    counts: Ints  # (N,): how many pairs each mask has; at least one


def decoded(text: bytes | memoryview, text_lengths: Ints) -> tuple[Lengths, Bools]:
    """Also (N,): which texts are malformed. `text_lengths` (N,) count the spare character."""
    steps, counts, has_spare, is_malformed = _numbers(text, text_lengths)
    firsts = firsts_of(counts)
    seconds = firsts[counts > 1] + 1
    steps[0, seconds] -= steps[0, seconds - 1]  # which makes the second gap a difference too
    gaps, runs = (running_sums(kind, firsts) for kind in steps)
    runs[(firsts + counts - 1)[has_spare]] = 0
    return Lengths(gaps, runs, counts), is_malformed


def running_sums(values: Array, firsts: Ints) -> Array:
    """In place, a cumulative sum that starts anew at each of `firsts`, which rise from 0."""
    values[firsts[1:]] -= np.add.reduceat(values, firsts, dtype=values.dtype)[:-1]
    return np.cumsum(values, out=values)


def _numbers(text: bytes | memoryview, text_lengths: Ints) -> tuple[Array, Ints, Bools, Bools]:
    """(2, R) numbers in pairs; and (N,) each text's count of pairs, whether its spare is among
    them, and whether it is malformed.
    """
    codes, ends = np.frombuffer(text, np.uint8) - _ZERO, np.cumsum(text_lengths)
    is_malformed = (text_lengths == 1) | (codes[ends - 2] >= 32)
    lower = np.flatnonzero(codes >= 32)  # the groups that are not the last of their number
    lower_counts = np.diff(np.searchsorted(lower, ends), prepend=0)
    counts = text_lengths - lower_counts
    has_spare = (counts % 2 == 0) | is_malformed
    if is_malformed.any():  # there the numbers are no longer in step with the texts
        return np.zeros((2, len(ends)), np.int32), np.ones_like(counts), has_spare, is_malformed
    codes[ends[~has_spare] - 1] = 32
    last_groups = np.frombuffer(codes.tobytes().translate(_SIGNED, _LOWER_GROUPS), np.int8)
    steps = last_groups.reshape(-1, 2).T.astype(np.int32, order="C")

    place = lower - np.arange(len(lower)) - firsts_of(~has_spare).repeat(lower_counts)
    place = (place & 1) * steps.shape[1] + (place >> 1)
    groups, numbers = codes[lower], steps.ravel()
    follows_group = ~run_starts(place)
    pending = np.flatnonzero(~np.roll(follows_group, -1))
    for _ in range(1, _MOST_GROUPS):
        if not len(pending):
            break
        places = place[pending]
        numbers[places] = numbers[places] * 32 + (groups[pending] & 31)
        pending = pending[follows_group[pending]] - 1
    is_malformed[np.searchsorted(ends, np.append(lower[pending], lower[groups > 63]), "right")] = 1
    return steps, counts // 2, has_spare, is_malformed


def encoded(lengths: Ints, counts: Ints) -> tuple[bytes, Ints]:
    """The reverse, from all the lengths in their order and (N,) how many each mask has."""
    numbers = lengths.copy()
    numbers[2:] -= lengths[:-2]
    plain = counting_up(np.minimum(counts, 3), firsts_of(counts))
    numbers[plain] = lengths[plain]
    numbers = np.insert(numbers, np.cumsum(counts), 0)

    bits = np.frexp(numbers ^ (numbers >> 63))[1]  # beside the sign
    group_counts = (bits // 5 + 1).astype(np.int64)
    codes = (numbers.repeat(group_counts) >> 5 * counting_up(group_counts)) & 31 | 32
    codes[np.cumsum(group_counts) - 1] -= 32
    return (codes.astype(np.uint8) + _ZERO).tobytes(), sums_of(group_counts, counts + 1)
