"""Finds the groups of a table in long form."""

import difflib
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bfcheck.problems.data.columns import as_frame, column, label_key, label_text, numeric
from bfcheck.support.display import counted
from bfcheck.support.errors import InputError, listing, unknown


def refuse_slips(name: str, sizes: Mapping[str, int], sound: Mapping[str, int]) -> None:
    """A rare label that nearly matches a `sound` group's is a slip of the keys. Both map labels to their rows."""
    keys = {label_key(label): label for label in sorted(sound, key=sound.__getitem__)}
    for label, size in sizes.items():
        key = label_key(label)
        for near in difflib.get_close_matches(key, keys, n=1, cutoff=0.85):
            if 4 * size <= sound[keys[near]] and re.findall(r"\d+", key) == re.findall(r"\d+", near):
                raise InputError(
                    f"Column {name!r} has {label!r} in {counted(size, 'row')}. "
                    f"Correct it if it means {keys[near]!r}, or rename it."
                )


def split_groups(
    frame: Any, outcome: str, group: str, groups: Sequence[Any] | None
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return the outcome, each row's group (0, 1, 2 for any other, -1 for none), and the two groups' names."""
    table = as_frame(frame)
    values = numeric(column(table, outcome), f"Column {outcome!r}")
    codes, labels = column(table, group).factorize()
    spellings: dict[str, str] = {}
    for label in labels:
        spellings.setdefault(label_key(label), label_text(label).strip())
    spellings.pop("", None)
    wanted = sorted(spellings) if groups is None else [label_key(label) for label in groups]
    if groups is None and len(wanted) != 2:
        raise InputError(
            f"Column {group!r} must hold exactly two groups, but it has {len(wanted)}: "
            f"{listing(map(repr, spellings.values()))}. Check the column, or name two with --groups (groups=)."
        )
    if len(set(wanted)) != 2 or len(wanted) != 2:
        raise InputError(f"Name two different groups, but got {groups!r}.")
    for key, label in zip(wanted, groups if groups is not None else ()):
        if key not in spellings:
            raise unknown("group", label, spellings.values(), f" in column {group!r}")
    places = {"": -1, wanted[0]: 0, wanted[1]: 1}
    # A missing label has code -1, which picks the entry appended last.
    membership = np.array([*(places.get(label_key(label), 2) for label in labels), -1])[codes]
    if len(spellings) > 2:
        sizes = zip(labels, np.bincount(codes[codes >= 0]).tolist())
        others = {label_text(label): size for label, size in sizes if label_key(label) not in wanted}
        refuse_slips(group, others, {spellings[key]: int(np.sum(membership == places[key])) for key in wanted})
    return values, membership, [spellings[key] for key in wanted]
