"""Each member's mode and curvature, by Newton's method on the whole family at once."""

import numpy as np

from bfcheck.models.density.densities import Densities, FamilyMember, Standardised, defined
from bfcheck.models.estimators.curvature import derivatives, newton, stencil
from bfcheck.models.estimators.proposal import Proposal

# The step of the differences that give the curvature, in standard deviations of the current guess.
_DIFFERENCE = 1e-3
# Multiples of Newton's step to try, since far from the mode it can be much too short or too long.
_STEP_LENGTHS = np.array([1, 4, 0.5, 0.2, 0.05, 1e-2, 1e-3, 1e-5, 0])


def _derivatives(
    family: Densities, members: np.ndarray, here: np.ndarray, frame: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    dim = family.dim
    if not family.has_gradient:
        return derivatives(family.log_p(here + stencil(dim) @ frame.mT, members), dim)
    offsets = _DIFFERENCE * np.concatenate([np.zeros((1, dim)), np.eye(dim), -np.eye(dim)])
    slopes = np.nan_to_num(family.with_gradient(here + offsets @ frame.mT, members)[1] @ frame, posinf=0, neginf=0)
    return slopes[:, 0], (slopes[:, 1 + dim :] - slopes[:, 1 : 1 + dim]) / (2 * _DIFFERENCE)


@np.errstate(invalid="ignore", over="ignore")
def laplace(
    family: Densities, members: np.ndarray, starts: np.ndarray, factors: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return modes, Cholesky factors of the inverse curvature there, and which searches converged.

    `factors` is a rough first guess. Differences are taken in the current guess's coordinates, so the
    variables' units do not matter.
    """
    modes, factors = starts.copy(), factors.copy()
    active, converged = np.arange(len(members)), np.zeros(len(members), bool)
    for _ in range(100):
        frame, here = factors[active], modes[active, None]
        rescale, ascent, change = newton(*_derivatives(family, members[active], here, frame))
        factors[active] = frame @ rescale
        trials = here + _STEP_LENGTHS[:, None] * (ascent @ factors[active].mT)
        best = defined(family.log_p(trials, members[active])).argmax(axis=1)
        modes[active] = trials[np.arange(len(active)), best]
        settled = ((ascent**2).sum(axis=(1, 2)) < 1e-3) & (change < 0.2)
        converged[active[settled]] = True
        # With the right axes and no step that climbs, the next round would be this one again.
        active = active[~settled & ~((_STEP_LENGTHS[best] == 0) & (change < 0.01))]
        if not len(active):
            break
    # A triangular factor with a positive diagonal is unique, so that neighbouring members get like axes.
    triangles = np.linalg.qr(factors.mT, mode="r").mT
    signs = np.sign(np.diagonal(triangles, axis1=1, axis2=2))
    return modes, triangles * signs[:, None], converged


def standardise(family: Densities, starts: np.ndarray, widths: np.ndarray) -> Standardised:
    """Put each member in coordinates in which it is close to a standard normal, and so to the others."""
    guess = widths[:, :, None] * np.eye(family.dim)
    return Standardised(family, *laplace(family, np.arange(len(starts)), starts, guess)[:2])


def approximation(density: FamilyMember, start: np.ndarray) -> Proposal | None:
    """A Student-t at the peak nearest to `start`, with its curvature. None if there is no peak, as in a funnel."""
    modes, factors, (found,) = laplace(density.family, np.array([density.index]), start[None], np.eye(len(start))[None])
    return Proposal(np.ones(1), modes, factors, 4.0 + 2 * len(start)) if found else None
