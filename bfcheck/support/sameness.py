"""Whether two descriptions of an analysis, made apart, are of the same thing."""

from collections.abc import Mapping

import numpy as np


def same(first: object, second: object) -> bool:
    """Compare containers, arrays and plain objects by their contents."""
    if first is second:
        return True
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return first.keys() == second.keys() and all(same(value, second[key]) for key, value in first.items())
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(same, first, second))
    if hasattr(first, "__array__") or hasattr(second, "__array__"):
        return np.array_equal(np.asarray(first), np.asarray(second))
    if hasattr(first, "__dict__") and hasattr(second, "__dict__"):
        return repr(first) == repr(second) and same(vars(first), vars(second))
    return bool(first == second)
