"""The one error that bad input raises, and the checks on plain values that raise it."""

import difflib
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

#: A float, or an array of floats that broadcasts against its neighbours.
type Numbers = Any
type Seed = int | np.random.Generator | np.random.SeedSequence | None


class InputError(ValueError):
    """The input cannot be analysed. The message names the cause and the next step."""


def numbers(
    value: Any, name: str, *, minimum: float = -math.inf, strict: bool = False, limit: float = 1e300
) -> Numbers:
    """Return a finite float, or an array of them, no smaller than `minimum` and no larger in size than `limit`."""
    if isinstance(value, int | float):
        # Kept apart because NumPy's overhead would dominate a single Bayes factor.
        low = high = result = float(value)
    else:
        try:
            array = np.array(value, dtype=float)
            low, high = float(array.min()), float(array.max())
        except (TypeError, ValueError):
            raise InputError(f"{name} must be a number, but it is {value!r}.") from None
        result = array if array.ndim else low  # type: ignore[assignment]
    if not (math.isfinite(low) and math.isfinite(high)):
        raise InputError(f"{name} must be a finite number, but it is {value!r}.")
    if low < minimum or (strict and low == minimum):
        wanted = "must be positive" if strict else "cannot be negative"
        if minimum:
            wanted = f"must be {'above' if strict else 'at least'} {minimum:g}"
        raise InputError(f"{name} {wanted}, but it is {low:g}.")
    if max(high, -low) > limit:
        raise InputError(f"{name} is {max(high, low, key=abs):g}, past the limit of {limit:g}. Check the value.")
    return result


def number(value: Any, name: str, *, minimum: float = -math.inf, strict: bool = False, limit: float = 1e300) -> float:
    """Like `numbers`, for exactly one value."""
    result = numbers(value, name, minimum=minimum, strict=strict, limit=limit)
    if not isinstance(result, float):
        raise InputError(f"{name} must be a single number, but it is {value!r}.")
    return result


def count(value: Any, name: str, *, minimum: int = 1, limit: float = 1e12) -> int:
    """Return a whole number between `minimum` and `limit`."""
    result = number(value, name, minimum=minimum, limit=limit)
    if result != int(result):
        raise InputError(f"{name} must be a whole number, but it is {result:g}.")
    return int(result)


def interval(
    value: Any, name: str, *, minimum: float = -math.inf, strict: bool = False, limit: float = 1e300
) -> tuple[float, float]:
    """Return (low, high) from a pair, or from one number, which is an interval of no width."""
    ends = np.ravel(numbers(value, name, minimum=minimum, strict=strict, limit=limit))
    if len(ends) > 2:
        raise InputError(f"{name} takes one value or two (low, high), but it has {len(ends)}.")
    low, high = float(ends[0]), float(ends[-1])
    if low > high:
        raise InputError(f"The interval for {name} is reversed: {low:g} is above {high:g}. Put the low end first.")
    return low, high


def generator(rng: Seed) -> np.random.Generator:
    """Return NumPy's generator for a seed."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(f"The seed must be a whole number of 0 or more, but it is {rng!r}.") from None


def unknown(kind: str, name: Any, available: Iterable[Any], where: str = "") -> InputError:
    """Return the error for a name that does not exist, with the nearest one that does."""
    names = [str(each) for each in available]
    folded = {each.casefold(): each for each in names}
    nearest = difflib.get_close_matches(str(name).casefold(), folded, n=1, cutoff=0.5)
    hint = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}{where}.{hint} Available: {listing(names, 20)}.")


def choice(value: Any, kind: str, available: Iterable[str]) -> str:
    """Return `value` if it is one of the available options."""
    options = list(available)
    if value not in options:
        raise unknown(kind, value, options)
    return str(value)


def listing(items: Iterable[Any], most: int = 8) -> str:
    """Join items with commas, counting those past `most` instead of naming them."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest
