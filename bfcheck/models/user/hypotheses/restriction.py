"""A density's integral over a rare region or along equalities, in coordinates that keep to it.

Equalities are solved for some of the coordinates. An inequality whose boundary is flat in the coordinates that remain,
as is that of any comparison between like variables, becomes a bound on a single one. Any other stays a wall.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytensor.tensor as pt
from scipy import linalg, optimize, special, stats

from bfcheck.models.density.densities import Density, Wrapper, defined
from bfcheck.models.density.numpy_backend import NumpyFunction
from bfcheck.models.designs.bounded import onto_positive, onto_unit
from bfcheck.models.designs.informative.coordinates import Coordinates, coordinates
from bfcheck.models.designs.informative.masses import Part
from bfcheck.models.estimators.laplace import laplace
from bfcheck.models.estimators.proposal_fit import robust_fit
from bfcheck.models.estimators.protocol import Family
from bfcheck.models.estimators.standardised import StandardisedFamily
from bfcheck.problems.hypotheses.polyhedra import HalfSpaces

#: From (count, dim) points to (count, rows) values.
type Rows = Callable[[np.ndarray], np.ndarray]

# The step of a slope by differences, and the last step of Newton's method, in standard deviations.
_DIFFERENCE, _SOLVED = 1e-3, 1e-7
# A bounded variable saturates, so no step in its coordinate is longer than this.
_LONGEST, _MOST_STEPS = 2.0, 60
# Boundaries are sought up to so many standard deviations away.
_FARTHEST = 1e4
_BISECTIONS, _FLAT = 60, 1e-7
# A soft wall falls over this share of its constraint's standard deviation.
_WALL_WIDTH = 0.15
# An integral is infinite if its density falls by less than this between two places far out on a bounded coordinate.
_FAR_OUT, _LEAST_FALL = (8.0, 14.0), 0.15


@cache
def _bounded_maps() -> Callable[..., list[np.ndarray]]:
    inputs = [pt.dmatrix(), pt.dmatrix()]
    return NumpyFunction(inputs, [], [*onto_positive(inputs[0]), *onto_unit(inputs[1])]).bind([])


def _slopes(rows: Rows, points: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """(count, rows, steps) changes for each unit of each (steps, dim) direction."""
    offsets = _DIFFERENCE * np.concatenate([steps, -steps])
    values = rows((points[:, None] + offsets).reshape(-1, points.shape[1])).reshape(len(points), 2, len(steps), -1)
    return (values[:, 0] - values[:, 1]).mT / (2 * _DIFFERENCE)


class Plane(Wrapper):
    """A density where some `gaps` are 0, as a density of those gaps. Its own coordinates are roughly standard normal.

    `bounded` marks the density's coordinates that belong to bounded variables.
    """

    def __init__(self, density: Density, gaps: Rows, count: int, draws: np.ndarray, bounded: np.ndarray) -> None:
        fit = robust_fit(draws)
        self._density, self._gaps, self._centre, cov = density, gaps, fit.centres[0], fit.factors[0] @ fit.factors[0].T
        sds, dim = np.sqrt(cov.diagonal()), len(cov)
        self._pivots, self._rest, self._factor = np.empty(0, int), np.arange(dim), fit.factors[0]
        self._tangent, self.exists = np.zeros((0, dim)), True
        if count:
            slopes = _slopes(gaps, self._centre[None], np.diag(sds))[0]
            slopes /= np.linalg.norm(slopes, axis=1, keepdims=True).clip(1e-300)
            order = linalg.qr(slopes, mode="r", pivoting=True)[1]
            self._pivots, self._rest = order[:count], np.sort(order[count:])
            self._steps = np.diag(np.where(bounded, np.minimum(sds, 1), sds))[self._pivots]
            self._longest = np.where(bounded[self._pivots], _LONGEST / self._steps.sum(axis=1), np.inf)
            self.exists = np.linalg.matrix_rank(slopes, tol=1e-7) == count and self._settle(cov)
        self.bounded = bounded[self._rest]
        # A single point gets one standard normal coordinate, which integrates to 1.
        self.dim = max(len(self._rest), 1)

    def _settle(self, cov: np.ndarray) -> bool:
        """Move the centre to the solution nearest the draws, and take the spread of a normal distribution there."""
        factor, noise = np.linalg.cholesky(cov), np.random.default_rng(0).standard_normal((512, len(cov)))
        solved, log_factors = self._solved(self._centre + (noise * np.geomspace(1e-3, 30, 512)[:, None]) @ factor.T)
        if not np.isfinite(heights := defined(self._density.log_p(np.nan_to_num(solved)) + log_factors)).any():
            return False
        self._centre, sds = solved[heights.argmax()], np.sqrt(cov.diagonal())
        slopes = _slopes(self._gaps, self._centre[None], np.diag(sds))[0] / sds
        self._tangent = -np.linalg.solve(slopes[:, self._pivots], slopes[:, self._rest])
        along = linalg.null_space(slopes @ factor)
        self._factor = np.linalg.qr((factor @ along)[self._rest].T, mode="r").T
        return True

    @np.errstate(all="ignore")
    def _solved(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Move the pivots until the gaps close. Also return ln of the volume for each unit of gap, or -inf."""
        points, log_factors, active = points.copy(), np.full(len(points), -np.inf), np.arange(len(points))
        for _ in range(_MOST_STEPS):
            slopes = _slopes(self._gaps, points[active], self._steps)
            log_slopes = np.linalg.slogdet(slopes).logabsdet
            active, slopes, log_slopes = (each[np.isfinite(log_slopes)] for each in (active, slopes, log_slopes))
            if not len(active):
                break
            moves = -np.linalg.solve(slopes, self._gaps(points[active])[..., None])[..., 0]
            points[active] += moves.clip(-self._longest, self._longest) @ self._steps
            done = abs(moves).max(axis=1) < _SOLVED * np.exp(np.minimum(-log_slopes / 2, 8).clip(0))
            log_factors[active[done]] = np.log(self._steps.sum(axis=1)).sum() - log_slopes[done]
            if not len(active := active[~done]):
                break
        return points, log_factors

    def lifted(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The density's own points, and ln of the volume that each stands for."""
        offsets = points[:, : len(self._rest)] @ self._factor.T
        whole, log_volume = np.tile(self._centre, (len(points), 1)), np.linalg.slogdet(self._factor).logabsdet
        whole[:, self._rest] += offsets
        if not len(self._pivots):
            return whole, np.full(len(points), log_volume)
        whole[:, self._pivots] += offsets @ self._tangent.T
        whole, log_factors = self._solved(whole)
        spare = 0 if len(self._rest) else stats.norm.logpdf(points[:, 0])
        return np.where(np.isfinite(log_factors)[:, None], whole, self._centre), log_factors + log_volume + spare

    def at(self, points: np.ndarray) -> np.ndarray:
        whole, log_volume = self.lifted(points)
        return self._density.log_p(whole) + log_volume

    def is_infinite(self) -> bool:
        """Whether the integral diverges towards an end of some bounded variable, as where a common scale may be 0."""
        if not len(self._pivots) or not self.bounded.any():
            return False
        inverse = np.linalg.inv(self._factor)
        for place, side in itertools.product(np.flatnonzero(self.bounded)[:8], (-1, 1)):
            # The other coordinates are integrated by Laplace's method, in steps that follow a funnel down.
            axes = inverse @ np.delete(np.diag(np.linalg.norm(self._factor, axis=1)), place, axis=1)
            start, factor, heights = np.zeros((1, self.dim - 1)), np.eye(self.dim - 1)[None], {}
            for distance in (2.0, 5.0, *_FAR_OUT):
                held = _Slice(self, side * distance * inverse[:, place], axes)
                if held.dim:
                    start, factor, _ = laplace(held, np.zeros(1, int), start, factor)
                heights[distance] = held.at(start)[0] + np.linalg.slogdet(factor[0]).logabsdet
                if not heights[distance] > heights[2.0] - 5:
                    break
            else:
                if heights[_FAR_OUT[1]] > heights[_FAR_OUT[0]] - _LEAST_FALL:
                    return True
        return False


class _Slice(Wrapper):
    def __init__(self, density: Wrapper, origin: np.ndarray, axes: np.ndarray) -> None:
        self._density, self._origin, self._axes, self.dim = density, origin, axes, axes.shape[1]

    @np.errstate(all="ignore")
    def at(self, points: np.ndarray) -> np.ndarray:
        return self._density.at(self._origin + points @ self._axes.T)


def _flat_boundary(
    slack: Callable[[np.ndarray], np.ndarray], scan: np.ndarray, values: np.ndarray
) -> np.ndarray | None:
    """A row and then a bound such that the slack is positive where row @ x > bound, if there are any."""
    count = scan.shape[1] + 8
    inside, outside = (np.resize(scan[side][:count], (count, scan.shape[1])) for side in (values > 0, values < 0))
    for _ in range(_BISECTIONS):
        holds = slack(middle := (inside + outside) / 2)[:, None] > 0
        inside, outside = np.where(holds, middle, inside), np.where(holds, outside, middle)
    centre = inside.mean(axis=0)
    row = np.linalg.svd(inside - centre)[2][-1] if len(centre) > 1 else np.ones(1)
    distances, size = (scan - centre) @ row, 1 + abs(inside).max()
    # Far out, bounded variables round to their bounds and to each other.
    clear = (abs(distances) > 1e3 * _FLAT * size) & (abs(values) > 1e-9 * np.nanmedian(abs(values[:count])))
    signs = np.unique(np.sign(distances[clear] * values[clear]))
    if abs((inside - centre) @ row).max() > _FLAT * size or len(signs) != 1:
        return None
    return signs[0] * np.append(row, row @ centre)


@dataclass(frozen=True)
class _Restricted(Wrapper):
    """A plane's density in the coordinates of a region, times a weight for each of the plane's own points."""

    plane: Plane
    density: Density
    place: Coordinates
    log_weight: Callable[[np.ndarray], np.ndarray]

    @property
    def dim(self) -> int:
        return self.plane.dim

    def at(self, points: np.ndarray) -> np.ndarray:
        positive, ranged, free = np.split(points, np.cumsum(self.place.sizes)[:2], axis=1)
        positive, stretch, ranged, squeeze = _bounded_maps()(positive, ranged)
        whole, log_volume = self.plane.lifted(
            self.place.origin + np.hstack([positive, ranged, free]) @ self.place.axes.T
        )
        log_volume += self.place.log_jacobian + stretch.sum(axis=1) + squeeze.sum(axis=1)
        return np.where(log_volume > -np.inf, self.density.log_p(whole) + log_volume + self.log_weight(whole), -np.inf)


def log_weights(part: Part, values: np.ndarray) -> np.ndarray:
    """ln of the share with which a part counts points that have these values: -inf beyond its inequalities."""
    inside = np.where((values @ part.region.rows.T > part.region.bounds).all(axis=1), 0.0, -np.inf)
    return inside if part.outside is None else inside + part.outside.log_weights(values, part.pieces)


@np.errstate(all="ignore")
def restricted(plane: Plane, density: Density, values: Rows, part: Part) -> Family | None:
    """The family of one whose integral is the density's over a part; None if no point lies in that."""

    def slacks(whole: np.ndarray) -> np.ndarray:
        return values(whole) @ part.region.rows.T - part.region.bounds

    def on_plane(points: np.ndarray) -> np.ndarray:
        whole, log_volume = plane.lifted(points)
        return np.where(np.isfinite(log_volume)[:, None], slacks(whole), np.nan)

    noise = np.random.default_rng(0).standard_normal((1024 + 16 * plane.dim, plane.dim))
    scan = noise * np.geomspace(1, _FARTHEST, len(noise))[:, None]
    scanned, near = on_plane(scan), on_plane(noise)
    for at in np.flatnonzero(~(scanned > 0).any(axis=0)).tolist():
        # A thin region can lie between all those points.
        def shortfall(point: np.ndarray, at: int = at) -> float:
            return float(np.nan_to_num(-on_plane(point[None])[0, at], nan=np.inf))

        best = optimize.minimize(
            shortfall, noise[defined(near[:, at]).argmax()], method="Nelder-Mead", options={"maxfev": 400}
        )
        if best.fun >= 0:
            return None
        scan, scanned = np.vstack([scan, best.x]), np.vstack([scanned, on_plane(best.x[None])])
    crossed = np.flatnonzero((scanned < 0).any(axis=0))
    flat = {at: _flat_boundary(lambda x, at=at: on_plane(x)[:, at], scan, scanned[:, at]) for at in crossed}  # type: ignore[misc]
    both = np.reshape([each for each in flat.values() if each is not None], (-1, plane.dim + 1))
    if len(both) and HalfSpaces(both[:, :-1], both[:, -1]).empty:
        return None
    place = coordinates(both[:0, 1:], HalfSpaces(both[:, :-1], both[:, -1]), np.zeros(plane.dim), np.eye(plane.dim))
    # Mass that is pressed against a wall from afar lies in a thinner layer.
    walls = [at for at, each in flat.items() if each is None or len(place.walls.bounds)]
    low, middle, high = np.nanquantile(near[:, walls], [0.16, 0.5, 0.84], axis=0) if walls else np.zeros((3, 0))
    spreads = np.maximum((high - low) / 2, 1e-9 * abs(middle) + 1e-300)
    widths = _WALL_WIDTH * spreads / np.maximum(1, -middle / spreads / 2)

    def softly(whole: np.ndarray) -> np.ndarray:
        return special.log_expit(slacks(whole)[:, walls] / widths).sum(axis=1) if walls else np.zeros(len(whole))

    smooth, exact = (
        _Restricted(plane, density, place, each) for each in (softly, lambda x: log_weights(part, values(x)))
    )
    starts = place.start + np.concatenate([np.zeros((1, plane.dim)), noise[:256] * np.geomspace(0.1, 10, 256)[:, None]])
    # A curved region may come in pieces, and the best starts lie near each of them.
    ranked = starts[np.argsort(-defined(smooth.at(starts)))]
    far = np.concatenate([ranked[:32], place.start + 2 * noise[:32]])
    return StandardisedFamily(smooth, ranked[:1], np.ones((1, plane.dim)), exact, far=far)
