"""The evidence of every member of a family of models, from fits to a few of them.

Members are first standardised, which makes them nearly alike even when their posteriors lie far apart. One
anchor's points are then reweighted to each member, and a member whose weights are poor becomes an anchor too.
"""

from dataclasses import dataclass

import numpy as np

from bfcheck.models.density.densities import Densities, Member, Standardised, symmetrised
from bfcheck.models.estimators.bridge import Bridge
from bfcheck.models.estimators.laplace import standardise
from bfcheck.models.estimators.nuts import nuts
from bfcheck.models.estimators.proposal import Proposal
from bfcheck.models.estimators.smc import Pilot
from bfcheck.models.estimators.weights import BLOCKS, Anchor, Integral, integrate
from bfcheck.support.diagnostics import failures

METHODS = ("bridge", "smc")
MAX_ANCHORS = 16


@dataclass(frozen=True)
class Family:
    """Standardised densities. Anchors are fitted to `smooth`, which lacks any walls that `densities` have."""

    densities: Standardised
    smooth: Standardised

    @classmethod
    def of(cls, smooth: Densities, starts: np.ndarray, widths: np.ndarray, walled: Densities | None = None) -> "Family":
        """Standardise a family, from a rough place and width for each member."""
        framed = standardise(smooth, starts, widths)
        return cls(framed if walled is None else Standardised(walled, framed.centres, framed.factors), framed)

    def __len__(self) -> int:
        return len(self.smooth.centres)


def _anchor(method: str, target: Member, rng: np.random.Generator) -> Anchor:
    dim = target.family.dim
    if method == "bridge":
        return Bridge(target, nuts(target, np.zeros(dim), draws=max(300, 15 * dim), tune=100, rng=rng), rng)
    # The nuisance priors are improper, so the tempering starts from a wide proper reference.
    reference = Proposal(np.ones(1), np.zeros((1, dim)), (1 + dim**-0.5) * np.eye(dim)[None], 6.0)
    return Pilot(target, reference, reference.sample(1, 512 << (dim // 32), rng)[0], rng).from_proposal()


class FamilyEvidence:
    """One method's current estimate for each member, which `refine` improves."""

    def __init__(self, family: Family, method: str, rng: np.random.Generator) -> None:
        self._family, self._method, self._rng = family, method, rng
        self.anchors: list[Anchor] = []
        self._anchored: set[int] = set()
        self._anchor_of = np.zeros(len(family), dtype=int)
        self._integrals: dict[int, Integral] = {}
        #: Quasi-random points in each block. A small family can afford many from the start.
        self.count = int(np.clip(2 ** (16 - (len(family) * family.smooth.dim // 3).bit_length()), 64, 512))
        self._add_anchors(list(range(len(family))))

    @property
    def integrals(self) -> list[Integral]:
        """The members' current estimates, in order."""
        return list(self._integrals.values())

    def _add_anchors(self, poor: list[int]) -> None:
        """Fit one of the `poor` members after another, until the weights of all are good."""
        while (poor := [each for each in poor if each not in self._anchored]) and len(self.anchors) < MAX_ANCHORS:
            chosen = poor[len(poor) // (4 if self.anchors else 2)]
            self._anchored.add(chosen)
            self.anchors.append(_anchor(self._method, Member(self._family.smooth, chosen), self._rng))
            found = self._reweigh(self.anchors[-1], np.array(poor))
            for member, integral in found.items():
                if _quality(integral) >= _quality(self._integrals.get(member, integral)):
                    self._integrals[member], self._anchor_of[member] = integral, len(self.anchors) - 1
            # No anchor can do much better for a member than the member's own does.
            bar = 0.75 * found[chosen].efficiency
            ranked = sorted((_quality(self._integrals[member]), member) for member in poor)
            poor = [member for quality, member in ranked if quality < bar]

    def _reweigh(self, anchor: Anchor, members: np.ndarray) -> dict[int, Integral]:
        cloud = anchor.cloud(self.count)
        flat = cloud.points.reshape(1, cloud.log_weights.size, -1)
        sides = [flat] if cloud.mirror is None else [flat, 2 * cloud.mirror - flat]
        integrals = []
        for some in np.array_split(members, min(len(members), 1 + len(members) * flat.shape[1] // 2**15)):
            values = [self._family.densities.log_p(side, some) for side in sides]
            log_p = values[0] if len(values) == 1 else symmetrised(*values)
            integrals += integrate(cloud, log_p.reshape(len(some), *cloud.log_weights.shape))
        return dict(zip(members.tolist(), integrals))

    def cost(self, members: np.ndarray) -> int:
        """How many coordinates the next `refine` of these members would evaluate."""
        return len(members) * BLOCKS * 4 * self.count * self._family.smooth.dim

    def refine(self, members: np.ndarray) -> None:
        """Estimate these members afresh with four times the points, and new anchors where diagnostics fail."""
        self.count *= 4 if len(members) else 1
        for place in np.unique(self._anchor_of[members]):
            self._integrals |= self._reweigh(self.anchors[place], members[self._anchor_of[members] == place])
        self._add_anchors([member for member in members.tolist() if _quality(self._integrals[member]) < 0])


def _quality(integral: Integral) -> float:
    """The efficiency of the weights, made negative if a diagnostic failed."""
    return integral.efficiency - bool(failures(integral.diagnostics))
