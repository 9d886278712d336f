"""The one error that bad input raises, and the wording that its messages share."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The input cannot be analysed. The message names the cause and the next step.

    Examples
    --------
    >>> import bfcheck as bf
    >>> try:
    ...     bf.Normal(sd=-1)
    ... except bf.InputError as error:
    ...     print(error)
    sd cannot be negative, but it is -1.
    """


class ExactFitError(InputError):
    """An outcome leaves too little error to compute with. A simulation from a heavy-tailed prior meets a few."""


def nearest(name: object, available: Iterable[object]) -> str | None:
    """The available name that a mistyped one most likely means."""
    folded = {str(each).casefold(): str(each) for each in available}
    found = difflib.get_close_matches(str(name).casefold(), folded, n=1, cutoff=0.5)
    return folded[found[0]] if found else None


def unknown(kind: str, name: object, available: Iterable[object], where: str = "") -> InputError:
    """Return the error for a name that does not exist, with the nearest one that does."""
    names = list(available)
    hint = "" if (meant := nearest(name, names)) is None else f" Did you mean {meant!r}?"
    return InputError(f"Unknown {kind} {name!r}{where}.{hint} Available: {listing(names, 20)}.")


def choice(value: object, kind: str, available: Iterable[str]) -> str:
    """Return `value` if it is one of the available options."""
    options = list(available)
    if value not in options:
        raise unknown(kind, value, options)
    return str(value)


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items with commas, counting those past `most` instead of naming them."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest
