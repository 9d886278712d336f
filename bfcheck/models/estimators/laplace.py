"""Each member's mode and curvature, by Newton's method on the whole family at once."""

import numpy as np

from bfcheck.models.density.densities import Densities, FamilyMember, Standardised, defined

# The step of the differences that give the curvature, in standard deviations of the current guess.
_DIFFERENCE = 1e-3
# Multiples of Newton's step to try, since far from the mode it can be much too short or too long.
_STEP_LENGTHS = np.array([1, 4, 0.5, 0.2, 0.05, 1e-2, 1e-3, 1e-5, 0])
# Beyond this, the curvature costs more than turning the coordinates saves.
_MOST_RIDGE_DIMENSIONS = 300
# The ratio of longest to shortest axis from which turning the coordinates saves NUTS many steps.
_RIDGE = 8


@np.errstate(invalid="ignore", over="ignore")
def laplace(
    family: Densities, members: np.ndarray, starts: np.ndarray, factors: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return modes, Cholesky factors of the inverse curvature there, and which searches converged.

    `factors` is a rough first guess. Differences are taken in the current guess's coordinates, so the
    variables' units do not matter.
    """
    modes, factors, dim = starts.copy(), factors.copy(), family.dim
    stencil = _DIFFERENCE * np.concatenate([np.zeros((1, dim)), np.eye(dim), -np.eye(dim)])
    active = np.arange(len(members))
    for _ in range(100):
        frame, here = factors[active], modes[active, None]
        slopes = np.nan_to_num(
            family.with_gradient(here + stencil @ frame.mT, members[active])[1] @ frame, posinf=0, neginf=0
        )
        curvature = (slopes[:, 1 + dim :] - slopes[:, 1 : 1 + dim]) / (2 * _DIFFERENCE)
        values, vectors = np.linalg.eigh((curvature + curvature.mT).clip(-1e100, 1e100) / 2)
        rescale = vectors / np.sqrt(np.maximum(abs(values), 1e-2))[:, None]
        ascent = slopes[:, :1] @ rescale
        factors[active] = frame @ rescale
        trials = here + _STEP_LENGTHS[:, None] * (ascent @ factors[active].mT)
        best = defined(family.log_p(trials, members[active])).argmax(axis=1)
        modes[active] = trials[np.arange(len(active)), best]
        settled = ((ascent**2).sum(axis=(1, 2)) < 1e-3) & (abs(values - 1).max(axis=1) < 0.2)
        active = active[~settled]
        if not len(active):
            break
    # A triangular factor with a positive diagonal is unique, so that neighbouring members get like axes.
    triangles = np.linalg.qr(factors.mT, mode="r").mT
    signs = np.sign(np.diagonal(triangles, axis1=1, axis2=2))
    return modes, triangles * signs[:, None], ~np.isin(np.arange(len(members)), active)


def standardise(family: Densities, starts: np.ndarray, widths: np.ndarray) -> Standardised:
    """Put each member in coordinates in which it is close to a standard normal, and so to the others."""
    guess = widths[:, :, None] * np.eye(family.dim)
    return Standardised(family, *laplace(family, np.arange(len(starts)), starts, guess)[:2])


def ridge_axes(target: FamilyMember, start: np.ndarray) -> np.ndarray | None:
    """Axes that straighten a strongly correlated density, such as an intercept's and an uncentred slope's.

    None if there is no such ridge, or if the mode says little about the bulk, as in a funnel.
    """
    dim = len(start)
    if not 1 < dim <= _MOST_RIDGE_DIMENSIONS:
        return None
    (mode,), (factor,), (converged,) = laplace(target.family, np.array([target.index]), start[None], np.eye(dim)[None])
    if not converged or np.linalg.cond(factor / np.linalg.norm(factor, axis=1, keepdims=True)) < _RIDGE:
        return None
    scores = np.random.default_rng(0).normal(size=(64, dim))
    misfit = defined(target.log_p(mode + scores @ factor.T)) - target.log_p(mode[None]) + (scores**2).sum(axis=1) / 2
    return factor if np.quantile(abs(misfit), 0.9) < 2 + dim / 8 else None
