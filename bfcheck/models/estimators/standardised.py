"""A built-in model under many priors, with each member moved and scaled to be nearly a standard normal.

That makes the members nearly alike even when their posteriors lie far apart, so that one fit serves many.
"""

from dataclasses import dataclass

import numpy as np

from bfcheck.models.density.densities import Densities, FamilyMember, Standardised
from bfcheck.models.estimators.chains import Chains
from bfcheck.models.estimators.laplace import standardise
from bfcheck.models.estimators.proposal import Proposal
from bfcheck.models.estimators.protocol import Start, Target
from bfcheck.models.estimators.sampling import sample

# The nuisance priors are improper, so tempering starts from a Student-t that is wider than any standardised member.
_REFERENCE_DF = 6.0
_NORMAL_DF = 400.0
_PILOT_PARTICLES = 512
# Searches for other modes start from so many points, this many standard deviations out.
_FAR_POINTS, _FAR = 16, 4.0
# The points in each block at first: as many as keep a family's first pass near this many coordinates, within limits.
_FIRST_COORDINATES, _FEWEST_POINTS, _MOST_POINTS = 3 * 2**15, 64, 512


@dataclass(frozen=True)
class _StandardTarget:
    density: FamilyMember
    far: np.ndarray | None = None

    def chains(self, rng: np.random.Generator, wider: Proposal | None = None) -> Chains:
        dim = self.density.family.dim
        standard = Proposal(np.ones(1), np.zeros((1, dim)), np.eye(dim)[None], _NORMAL_DF)
        return sample(self, wider or standard, rng, jumps=wider is not None)

    def start(self, rng: np.random.Generator) -> Start:
        dim = self.density.family.dim
        reference = Proposal(np.ones(1), np.zeros((1, dim)), (1 + dim**-0.5) * np.eye(dim)[None], _REFERENCE_DF)
        return Start(reference, reference.sample(1, max(_PILOT_PARTICLES, 1 << (8 * dim).bit_length()), rng)[0])

    def far_points(self, more: int) -> np.ndarray:
        if self.far is not None:
            return self.far
        return _FAR * np.random.default_rng(0).standard_normal((more * _FAR_POINTS, self.density.family.dim))


class StandardisedFamily:
    """Anchors are fitted to `smooth`. What is integrated is `exact`, if that has walls or steps that `smooth` lacks.

    `starts` and `widths` give a rough place and size for each member. Where `smooth` has kinks, its mode and
    curvature are taken from `rounded`. `far` holds points from which to look for other modes.
    """

    def __init__(
        self,
        smooth: Densities,
        starts: np.ndarray,
        widths: np.ndarray,
        exact: Densities | None = None,
        rounded: Densities | None = None,
        far: np.ndarray | None = None,
    ) -> None:
        self._far = far
        frame = standardise(rounded or smooth, starts, widths)
        self._smooth = Standardised(smooth, frame.centres, frame.factors)
        self.densities = self._smooth if exact is None else Standardised(exact, frame.centres, frame.factors)
        affordable = max(_FIRST_COORDINATES // starts.size, 1)
        self.first_count = min(max(1 << affordable.bit_length() - 1, _FEWEST_POINTS), _MOST_POINTS)

    def __len__(self) -> int:
        return len(self._smooth.centres)

    def target(self, member: int) -> Target:
        """One member's smooth density."""
        centre, factor = self._smooth.centres[member], self._smooth.factors[member]
        far = None if self._far is None else np.linalg.solve(factor, (self._far - centre).T).T
        return _StandardTarget(FamilyMember(self._smooth, member), far)
