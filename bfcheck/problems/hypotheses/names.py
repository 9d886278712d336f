"""Parameter names as they are typed in a hypothesis."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from bfcheck.support.errors import InputError, listing, nearest

#: A name that needs no back quotes. It may end in a subscript.
BARE_NAME = r"(?![0-9.:])(?:[\w.:]|[^\x00-\x7f\s≤≥−≠])+(?:\[[^\[\]`\n]+\])?"


def pasteable(name: str) -> str:
    """A name in the form in which it can be pasted into a hypothesis."""
    return name if re.fullmatch(BARE_NAME, name) else f"`{name.replace('`', '')}`"


def names_listing(names: Iterable[str]) -> str:
    """Names for a report or a message, each ready to be pasted."""
    return listing(map(pasteable, names), 20)


def _loose(name: str) -> list[str]:
    """Spaces, the kind of quotes, the sign for a power and the order of an interaction do not tell names apart."""
    return sorted(re.sub(r"[\s`]", "", name).replace('"', "'").replace("**", "^").split(":"))


class Names:
    """Maps what may be written to the parameter that it means."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self._names = {unicodedata.normalize("NFC", written): name for written, name in names.items()}

    def parameter(self, written: str) -> str:
        """The parameter that a name in a hypothesis stands for."""
        written = unicodedata.normalize("NFC", written)
        alike = (
            [written] if written in self._names else [name for name in self._names if _loose(name) == _loose(written)]
        )
        if len(alike) == 1:
            return self._names[alike[0]]
        hint = ""
        if (meant := nearest(written, self._names)) is not None:
            hint = f" Did you mean {repr(meant) if pasteable(meant) == meant else pasteable(meant)}?"
        raise InputError(f"Unknown name {written!r} in the hypotheses.{hint} Available: {names_listing(self._names)}.")

    def require_quoted(self, text: str) -> None:
        """Refuse a name with a symbol outside back quotes. Read as arithmetic, dose1-2 would mean something else."""
        bare = re.sub("`[^`]*`", "`", unicodedata.normalize("NFC", text))
        for name in sorted((name for name in self._names if name in bare), key=len, reverse=True):
            is_number = re.fullmatch(r"[-+]?[\d.]+", name)
            if (
                name.strip()
                and pasteable(name) != name
                and not is_number
                and re.search(rf"(?<![\w.:]){re.escape(name)}(?![\w.:])", bare)
            ):
                raise InputError(
                    f"The name {name!r} has a symbol, a space or a leading digit, so it needs back quotes: "
                    f"{pasteable(name)}. If you mean arithmetic, space it differently."
                )
