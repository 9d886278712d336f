"""The one driver of the estimators: the evidence of every member of a family, from fits to a few of them.

One anchor's points are reweighted to each member, and a member whose weights are poor becomes an anchor too.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bfcheck.models.density.densities import defined, symmetrised
from bfcheck.models.estimators.adaptation import with_tails
from bfcheck.models.estimators.integrals import Integral, integrate
from bfcheck.models.estimators.modes import missed_modes
from bfcheck.models.estimators.protocol import Anchor, Family, Target
from bfcheck.models.estimators.table import ESTIMATORS
from bfcheck.models.estimators.weights import BLOCKS
from bfcheck.support.diagnostics import Diagnostic, failures

MAX_ANCHORS = 16
_MOST_MODES = 24
# A member is served well enough if its weights are this efficient, relative to those of the anchor's own member.
_GOOD_SHARE = 0.75
# Below this efficiency, a fit of its own costs a member less than more points would.
_WASTEFUL = 0.5
# Members are evaluated together up to this many points, which stay in the cache.
_BATCH = 2**15
# Failures that more points can cure.
THIN = ("overlap", "pareto_k")
# The error of quasi-random points falls about as this power of their number, a little faster than the square root.
_CONVERGENCE = 0.55
# A poor first estimate of the error must not ask for the whole budget at once.
_MOST_GROWTH = 16


def _quality(integral: Integral) -> float:
    """The efficiency of the weights: halved if they are thin, and made negative if any other diagnostic failed."""
    failed = {each.code for each in failures(integral.diagnostics)}
    return integral.efficiency / (2 if failed else 1) - bool(failed - set(THIN))


def _failed(integral: Integral) -> bool:
    return bool(failures(integral.diagnostics))


@dataclass
class _Fit:
    """An anchor, the member that it was fitted to, and the checks for mass that it misses."""

    anchor: Anchor
    member: int
    target: Target
    unseen: tuple[Diagnostic, ...] | None = None


class FamilyEvidence:
    """One estimator's current estimate for each member, which `refine` improves within `most_points` at a time."""

    def __init__(self, family: Family, estimator: str, rng: np.random.Generator, most_points: int) -> None:
        self._family, self._fit, self._rng, self._most_points = family, ESTIMATORS[estimator], rng, most_points
        self._fits: list[_Fit] = []
        self._fit_of = np.zeros(len(family), dtype=int)
        self._counts = np.full(len(family), family.first_count)
        self._integrals: dict[int, Integral] = {}
        self._add_anchors(list(range(len(family))))

    @property
    def integrals(self) -> list[Integral]:
        """The members' current estimates, in order."""
        return list(self._integrals.values())

    @property
    def anchors(self) -> list[Anchor]:
        """The fits made so far."""
        return [fit.anchor for fit in self._fits]

    def _most_count(self, fit: _Fit) -> int:
        """The largest power of two of points in each block that the budget allows."""
        return 1 << max(self._most_points // BLOCKS // fit.anchor.cost, BLOCKS).bit_length() - 1

    def _add_anchors(self, poor: list[int]) -> None:
        """Fit one of the `poor` members after another, until the weights of all are good."""
        while len(self._fits) < MAX_ANCHORS:
            if not (poor := [each for each in poor if all(each != fit.member for fit in self._fits)]):
                return
            # The first is central in the family. Later ones lie among the worst, but not at their very edge.
            chosen = poor[len(poor) // (4 if self._fits else 2)]
            target = self._family.target(chosen)
            self._fits.append(fit := _Fit(self._fit(target, self._rng), chosen, target))
            count = min(int(self._counts[poor].max()), self._most_count(fit))
            found = self._reweigh(fit, np.array(poor), count)
            for member, integral in found.items():
                before = self._integrals.get(member, integral)
                if _quality(integral) >= _quality(before) or (member == chosen and _failed(before)):
                    self._integrals[member], self._fit_of[member], self._counts[member] = (
                        integral,
                        len(self._fits) - 1,
                        count,
                    )
            bar = _GOOD_SHARE * found[chosen].efficiency
            poor = sorted(
                (each for each in poor if _quality(self._integrals[each]) < bar),
                key=lambda each: _quality(self._integrals[each]),
            )

    def _reweigh(self, fit: _Fit, members: np.ndarray, count: int) -> dict[int, Integral]:
        weighted, densities = fit.anchor.weighted_points(count), self._family.densities
        if members.tolist() == [fit.member] and densities is fit.target.density.family:
            integrals = integrate(weighted, weighted.log_own[None])
        else:
            flat = weighted.points.reshape(1, weighted.log_weights.size, -1)
            sides = [flat] if weighted.mirror is None else [flat, 2 * weighted.mirror - flat]
            integrals = []
            for some in np.array_split(members, min(len(members), 1 + len(members) * flat.shape[1] // _BATCH)):
                values = [densities.log_p(side, some) for side in sides]
                log_p = values[0] if len(values) == 1 else symmetrised(*values)
                integrals += integrate(weighted, log_p.reshape(len(some), *weighted.log_weights.shape))
        if fit.unseen is None:
            log_z = float(special.logsumexp(defined(weighted.log_own + weighted.log_weights)))
            # Where there are two modes there are often more.
            starts = fit.target.far_points(8 if fit.anchor.proposal.is_multimodal else 1)
            modes, wider = missed_modes(fit.target.density, fit.anchor.proposal, starts, log_z)
            # A peak's curvature says little of its tails.
            wider = wider and with_tails(fit.target.density, wider, self._rng)
            if wider and len(wider.weights) <= _MOST_MODES and (other := fit.anchor.widened(wider)):
                fit.anchor = other
                return self._reweigh(fit, members, min(count, self._most_count(fit)))
            fit.unseen = (modes, *fit.anchor.unseen(log_z))
        checked = (replace(each, diagnostics=(*each.diagnostics, *fit.unseen)) for each in integrals)
        return dict(zip(members.tolist(), checked))

    def wanting(self, mcse: np.ndarray | float) -> np.ndarray:
        """The members whose error is above `mcse`, or which failed a check. An infinite `mcse` asks for nothing."""
        goals = np.broadcast_to(mcse, len(self._counts))
        return np.flatnonzero(
            [goal < math.inf and (each.mcse > goal or _failed(each)) for each, goal in zip(self.integrals, goals)]
        )

    def _growth(self, member: int, goal: float) -> int:
        """By what power of two to raise a member's points."""
        integral = self._integrals[member]
        thin = any(each.code in THIN for each in failures(integral.diagnostics))
        needed = (
            min(integral.mcse / max(goal, 1e-300), _MOST_GROWTH) ** (1 / _CONVERGENCE) if integral.mcse > goal else 1
        )
        return min(max(1 << math.ceil(math.log2(needed)), 4 if thin else 1), _MOST_GROWTH)

    def cost(self, mcse: np.ndarray | float) -> int:
        """How many coordinates the next `refine` would evaluate."""
        goals = np.broadcast_to(mcse, len(self._counts))
        counts = [self._counts[each] * self._growth(each, goals[each]) for each in self.wanting(mcse)]
        return int(sum(counts)) * BLOCKS * self._family.densities.dim

    def refine(self, mcse: np.ndarray | float) -> bool:
        """Estimate the wanting members afresh, by fits of their own or with more points. False if spent."""
        fits, found = len(self._fits), self._integrals
        self._add_anchors(
            [each for each in self.wanting(mcse).tolist() if _failed(found[each]) or found[each].efficiency < _WASTEFUL]
        )
        goals, members, changed = np.broadcast_to(mcse, len(self._counts)), self.wanting(mcse), len(self._fits) > fits
        for place in np.unique(self._fit_of[members]):
            fit, own = self._fits[place], members[self._fit_of[members] == place]
            counts = np.minimum(
                [self._counts[each] * self._growth(each, goals[each]) for each in own], self._most_count(fit)
            )
            if np.all(counts <= self._counts[own]):
                if all(not _failed(self._integrals[each]) for each in own) or not (other := fit.anchor.fallback()):
                    continue
                fit.anchor, fit.unseen = other, None
                self._counts[own], counts = 0, np.full(len(own), min(self._family.first_count, self._most_count(fit)))
            for count in np.unique(counts[counts > self._counts[own]]):
                some = own[(counts == count) & (counts > self._counts[own])]
                self._integrals |= self._reweigh(fit, some, int(count))
                self._counts[some], changed = count, True
        return changed
