"""What the wording of every design gives."""

from typing import NamedTuple


class Wording(NamedTuple):
    """The sentences that say what was analysed, and how. They cite sources by the keys of the list of references."""

    text: str
