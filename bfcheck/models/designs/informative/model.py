"""PyMC models whose parameters are confined to a hypothesis, and their coordinates."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import linalg, optimize, special

from bfcheck.models.density.model_density import CompiledModel
from bfcheck.models.designs.bounded import between, positive
from bfcheck.problems.hypotheses.polyhedra import HalfSpaces

KINDS = ("positive", "between", "free")


class Coordinates(NamedTuple):
    """theta = origin + axes @ x, where x stacks variables that are positive, between 0 and 1, and free.

    Constraints that depend on the others cannot be coordinates, and remain as `walls` on x.
    """

    origin: np.ndarray
    axes: np.ndarray
    sizes: tuple[int, int, int]
    log_jacobian: float
    walls: HalfSpaces
    #: A place near the mode, in the model's coordinates.
    start: np.ndarray


def _nearest(region: HalfSpaces) -> tuple[np.ndarray, np.ndarray]:
    """Each constraint's slack at the region's point nearest the origin, and whether it binds there."""
    if not len(region.bounds):
        return np.zeros(0), np.zeros(0, dtype=bool)
    unit = max(region.bounds.max(), 1.0)
    system = np.vstack([region.rows.T, region.bounds / unit])
    goal = np.eye(len(system))[-1]
    weights = optimize.nnls(system, goal, maxiter=30 * len(region.bounds))[0]
    residual = system @ weights - goal
    return region.rows @ (-unit * residual[:-1] / residual[-1]) - region.bounds, weights > 0


def coordinates(equalities: np.ndarray, region: HalfSpaces, mean: np.ndarray, factor: np.ndarray) -> Coordinates:
    """Choose coordinates for a hypothesis in which a law near N(mean, factor factor') is easy to sample."""
    plane = equalities @ factor
    log_jacobian = np.linalg.slogdet(factor).logabsdet
    if len(plane):
        lengths = np.linalg.norm(plane, axis=1)
        left, singular, right = np.linalg.svd(plane / lengths[:, None])
        mean = mean - factor @ right[: len(plane)].T @ (left.T @ (equalities @ mean / lengths) / singular)
        factor = factor @ right[len(plane) :].T
        log_jacobian = log_jacobian - np.log(singular * lengths).sum()
    rows = region.rows @ factor
    lengths = np.linalg.norm(rows, axis=1)
    rows = rows / lengths[:, None]
    bounds = (region.bounds - region.rows @ mean) / lengths
    slack, binds = _nearest(HalfSpaces(rows, bounds))

    # The tightest independent constraints become coordinates, so that the walls cut off little.
    partner = rows @ rows.T < -1 + 1e-12
    widths = np.where(partner, -bounds - bounds[:, None], np.inf).min(axis=1, initial=np.inf)
    priority = (1 + 1e3 * binds) * (1 + 1 / widths) / (1 + abs(slack))
    order = linalg.qr((rows * priority[:, None]).T, mode="r", pivoting=True)[1]
    basis = sorted(order[: np.linalg.matrix_rank(rows, tol=1e-9)], key=lambda row: np.isfinite(widths[row]))
    ranged = np.isfinite(widths[basis])
    free = linalg.null_space(rows[basis]).T if basis else np.eye(factor.shape[1])
    to_white = np.linalg.inv(np.vstack([rows[basis], free]))
    corner = to_white[:, : len(basis)] @ bounds[basis]
    to_white[:, : len(basis)] *= np.where(ranged, widths[basis], 1)

    walls = ~partner[basis].any(axis=0)
    walls[basis] = False
    start = np.where(ranged, special.ndtri((slack[basis] + 0.5) / (widths[basis] + 1)), slack[basis])
    return Coordinates(
        mean + factor @ corner,
        factor @ to_white,
        (int((~ranged).sum()), int(ranged.sum()), len(free)),
        float(log_jacobian + np.linalg.slogdet(to_white).logabsdet),
        HalfSpaces(rows[walls] @ to_white, bounds[walls] - rows[walls] @ corner),
        np.concatenate([start, np.zeros(len(free))]),
    )


def constrained_model(kinds: tuple[str, ...], walls: bool, full: bool) -> pm.Model:
    """A normal factor over the coordinates of a hypothesis; if `full`, times the likelihood of the raw data.

    In the same-model check the normal factor is the likelihood of the estimates, whitened, under a flat prior.
    In the full model it is bain's prior on the contrasts, and the error variances have Jeffreys' prior.
    """
    with pm.Model(check_bounds=False) as model:
        laws = {"positive": positive, "between": between, "free": pm.Flat}
        parts = {kind: laws[kind](kind, shape=pm.Data(f"{kind}_size", np.int64(1))) for kind in kinds}

        def linear(name: str) -> Any:
            return pm.Data(name, np.zeros(2)) + sum(
                pm.Data(f"{name}_{kind}", np.eye(2)) @ x for kind, x in parts.items()
            )

        pm.Potential("normal_factor", pm.logp(pm.Normal.dist(), linear("white")))
        if walls:
            pm.Potential("remaining_constraints", pt.switch(linear("walls") > 0, 0.0, -math.inf))
        if full:
            df = pm.Data("residual_df", np.ones(1))
            sigma = pm.HalfFlat("sigma", shape=df.shape)
            pm.Potential("jeffreys", -pt.log(sigma))
            # The data are in units of their estimated sigma, so each residual sum of squares equals its df.
            pm.Potential("residuals", -df * (pt.log(sigma) + (sigma**-2 - 1) / 2))
            pm.Potential(
                "rotated", pm.logp(pm.Normal.dist(0, pm.Data("sigma_of", np.eye(2)) @ sigma), linear("misfit"))
            )
    return model


@cache
def compiled_constrained(kinds: tuple[str, ...], walls: bool, full: bool) -> CompiledModel:
    """The model's log density, compiled once for any sizes and data."""
    model = constrained_model(kinds, walls, full)
    return CompiledModel(model, varying=[each.name for each in model.data_vars])
