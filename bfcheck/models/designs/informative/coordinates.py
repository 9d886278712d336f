"""Coordinates in which the constraints of a hypothesis are bounds on single variables."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, special

from bfcheck.problems.hypotheses.polyhedra import HalfSpaces

# Each layer adds to the model that is compiled. Constraints that are left over become walls.
_MOST_LAYERS = 4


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
    #: How many standard deviations the region lies from the mean.
    distance: float


def _nearest(region: HalfSpaces) -> tuple[np.ndarray, np.ndarray]:
    """The region's point nearest the origin, and which constraints bind there."""
    if not len(region.bounds):
        return np.zeros(region.rows.shape[1]), np.zeros(0, dtype=bool)
    unit = max(region.bounds.max(), 1.0)
    system = np.vstack([region.rows.T, region.bounds / unit])
    goal = np.eye(len(system))[-1]
    weights = optimize.nnls(system, goal, maxiter=30 * len(region.bounds))[0]
    residual = system @ weights - goal
    return -unit * residual[:-1] / residual[-1], weights > 0


def coordinates(equalities: np.ndarray, region: HalfSpaces, mean: np.ndarray, factor: np.ndarray) -> Coordinates:
    """Choose coordinates for a hypothesis in which a distribution near N(mean, factor factor') is easy to sample."""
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
    closest, binds = _nearest(HalfSpaces(rows, bounds))
    slack = rows @ closest - bounds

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
        float(np.linalg.norm(closest)),
    )


class Layer(NamedTuple):
    """Parameters that are each bounded on one side only, by several constraints that hold no other of them."""

    #: A column for each parameter: the direction in which its constraints all slacken.
    directions: np.ndarray
    constraints: HalfSpaces
    #: Which constraints bound each parameter.
    owners: np.ndarray


def layers(equalities: np.ndarray, region: HalfSpaces) -> tuple[list[Layer], HalfSpaces]:
    """Peel off parameters such as a and b in (a, b) > (c, d) > 0, until the constraints that are left are independent.

    Each can be moved above the largest of its bounds, so its constraints need no walls. The innermost layer is first.
    """
    found: list[Layer] = []
    while len(region.rows) and np.linalg.matrix_rank(region.rows) < len(region.rows) and len(found) < _MOST_LAYERS:
        signs, taken, owners, directions = np.sign(region.rows), np.zeros(len(region.rows), bool), [], []
        for parameter in np.argsort(-abs(signs).sum(axis=0), kind="stable"):
            own = signs[:, parameter] != 0
            one_sided = own.any() and abs(signs[:, parameter].sum()) == own.sum()
            if one_sided and not equalities[:, parameter].any() and not (own & taken).any():
                taken |= own
                owners.append(own)
                directions.append(np.eye(signs.shape[1])[parameter] * signs[own, parameter][0])
        if not owners:
            break
        found.insert(0, Layer(np.transpose(directions), region.only(taken), np.array(owners)[:, taken]))
        region = region.only(~taken)
    return found, region
