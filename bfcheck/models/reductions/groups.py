"""Finds groups of latent values that are independent given the rest, and each group's own share of the density."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from bfcheck.models.density.model_density import ModelDensity
from bfcheck.models.reductions.layout import Layout, Variable, filled


class Groups:
    """A density as a sum over the groups, which are the rows of `latent`, plus a part that they share."""

    def __init__(
        self, density: ModelDensity, base: np.ndarray, latent: np.ndarray, owners: Sequence[np.ndarray]
    ) -> None:
        self._density, self.base, self.latent = density, base, latent
        self.kept = np.setdiff1d(np.arange(len(base)), latent)
        self._adders = [
            sparse.csr_array((np.ones(len(each)), (each, np.arange(len(each)))), (len(latent) + 1, len(each)))
            for each in owners
        ]

    def __call__(self, points: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From (points, groups, nodes, width) values: each one's log density, and each point's shared part."""
        full = filled(self.base, self.kept, points, values.shape[2])
        full[:, :, self.latent] = values.swapaxes(1, 2)
        chunks = self._density.terms(full.reshape(-1, len(self.base)))
        sums = np.hstack([sum(add @ term.T for add, term in zip(self._adders, terms)) for terms in chunks])
        sums = sums.reshape(-1, *full.shape[:2])
        return sums[:-1].swapaxes(0, 1), sums[-1, :, 0]


def _owners(density: ModelDensity, base: np.ndarray, latent: np.ndarray, others: np.ndarray) -> list[np.ndarray] | None:
    """Each term's group, or their number for a term of none. None if a term depends on two groups.

    The groups whose number has a certain bit are moved together, and then the rest, so that the changes spell out
    each term's group. `others` are several sets of values to move them to.
    """
    count = len(latent)
    bits = (np.arange(count) >> np.arange(count.bit_length())[:, None] & 1).astype(bool)
    before, changed = next(density.terms(base[None])), None
    for values in others:
        points = np.tile(base, (2 * len(bits), 1))
        points[:, latent] = np.where(np.concatenate([bits, ~bits])[..., None], values, base[latent])
        moved = np.concatenate(
            [~np.isclose(np.hstack(chunk), np.hstack(before), 1e-13, 0) for chunk in density.terms(points)]
        )
        changed = moved if changed is None else changed | moved
    if changed is None:
        return None
    ones, zeros = np.split(changed, 2)
    if np.any((ones == zeros) & changed.any(axis=0)):
        return None
    owners = np.where(changed.any(axis=0), 2 ** np.arange(len(bits)) @ ones, count)
    return np.split(owners, np.cumsum([each.shape[1] for each in before])[:-1])


@np.errstate(all="ignore")
def find_groups(
    density: ModelDensity, layout: Layout, base: np.ndarray, candidates: Sequence[Variable], widest: int
) -> tuple[Groups, list[Variable]] | None:
    """Group the first candidate along one of its axes, with those of the others that fit in `widest` per group."""
    random = np.random.default_rng(0)
    others = base + random.standard_normal((4, len(base))) * [[0.1], [0.5], [1], [2]]
    if values := candidates[0].values:
        others = np.repeat(np.array(values)[:, None], len(base), axis=1)
    for count in sorted(set(candidates[0].shape) - {1}, reverse=True):
        latent, owners, members = np.empty((count, 0), int), None, list[Variable]()
        for variable in candidates:
            for more in layout.by_group(variable, count):
                wider = np.hstack([latent, more])
                if wider.shape[1] <= widest and (found := _owners(density, base, wider, others[:, wider])):
                    latent, owners, members = wider, found, [*members, variable]
                    break
            if not members:
                break
        if owners:
            return Groups(density, base, latent, owners), members
    return None
