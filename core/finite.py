"""Which numbers can be computed with: not NaN, and within the limit on magnitudes."""

import numpy as np

from boxscore.core import limits
from boxscore.core.arrays import Array, Bools


def is_finite(values: Array) -> Bools:
    """For each value."""
    return np.asarray(np.abs(values) <= limits.MAGNITUDE)


def all_finite(values: Array) -> bool:
    """As `is_finite(values).all()`, without a copy of the values."""
    return bool(is_finite(np.array([values.min(initial=0), values.max(initial=0)])).all())
