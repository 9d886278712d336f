"""Exchangeable components, held in one order. Of their k! labellings none can then be lost."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from bfcheck.models.density.densities import FamilyMember
from bfcheck.models.reductions.layout import Layout, Variable, scattered

# More variables than this with an axis of one length are not tried in every combination.
_MOST_CANDIDATES = 6

#: A variable, and the axis along which it follows the components. A weight of one of two has none.
type Follower = tuple[Variable, int | None]


def _relabelled(points: np.ndarray, layout: Layout, followers: Sequence[Follower], orders: np.ndarray) -> np.ndarray:
    """Put each point's components in its own row of `orders`."""
    result = points.copy()
    for variable, axis in followers:
        at = layout.places[variable]
        if axis is None:
            result[:, at] *= np.where(orders[:, 0], -1, 1)
            continue
        at = np.moveaxis(at, axis, -1).reshape(-1, at.shape[axis])
        values = points[:, at]
        if at.shape[1] < orders.shape[1]:
            # A simplex's coordinates are its centred logs, without the last.
            values = np.concatenate([values, -values.sum(axis=2, keepdims=True)], axis=2)
        result[:, at] = np.take_along_axis(values, orders[:, None], axis=2)[..., : at.shape[1]]
    return result


class Ordered:
    """A density in which one coordinate of the components rises, by the logs of its steps, times k!."""

    def __init__(self, density: FamilyMember, layout: Layout, followers: Sequence[Follower], key: np.ndarray) -> None:
        self._density, self._layout, self.followers, self.key = density, layout, followers, key
        self.dim, self.has_gradient = layout.dim, density.has_gradient

    @np.errstate(divide="ignore")
    def project(self, points: np.ndarray) -> np.ndarray:
        """The same points in these coordinates. Ties are parted."""
        result = _relabelled(points, self._layout, self.followers, np.argsort(points[:, self.key], axis=1))
        steps = np.diff(result[:, self.key], axis=1)
        result[:, self.key[1:]] = np.log(np.where(steps > 0, steps, 1))
        return result

    @np.errstate(over="ignore", invalid="ignore")
    def placed(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same points in the density's own coordinates, and ln of the volume that each stands for."""
        placed, logs = points.copy(), points[..., self.key[1:]]
        placed[..., self.key[1:]] = points[..., self.key[:1]] + np.exp(logs).cumsum(axis=-1)
        return placed, logs.sum(axis=-1) + math.lgamma(len(self.key) + 1)

    def log_p(self, points: np.ndarray, members: np.ndarray) -> np.ndarray:
        placed, log_volume = self.placed(points)
        return self._density.family.log_p(placed, members) + log_volume

    @np.errstate(over="ignore", invalid="ignore")
    def with_gradient(self, points: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        placed, log_volume = self.placed(points)
        log_p, slope = self._density.family.with_gradient(placed, members)
        slope[..., self.key] = slope[..., self.key[::-1]].cumsum(axis=-1)[..., ::-1]
        slope[..., self.key[1:]] = slope[..., self.key[1:]] * np.exp(points[..., self.key[1:]]) + 1
        return log_p + log_volume, slope


def _ways_to_follow(variable: Variable, count: int) -> list[Follower]:
    last = len(variable.shape) - 1
    ways: list[Follower] = [
        (variable, axis)
        for axis, length in enumerate(variable.shape)
        if length + (variable.transform == "simplex" and axis == last) == count
    ]
    flips = count == 2 and not variable.shape and variable.transform in ("logodds", "interval")
    return [*ways, (variable, None)] if flips else ways


def ordered(density: FamilyMember, layout: Layout, base: np.ndarray) -> Ordered | None:
    """Look for variables whose components can be relabelled together without changing the density."""
    points = scattered(base, 24)
    log_p = density.log_p(points)
    points, log_p = points[np.isfinite(log_p)], log_p[np.isfinite(log_p)]
    keys = sorted(
        (each for each in layout.variables if each.transform != "simplex"), key=lambda each: bool(each.transform)
    )
    for count in sorted({length for each in keys for length in each.shape if length > 1}):
        ways = [way for each in layout.variables for way in _ways_to_follow(each, count)]
        if len(points) < 4 or len(ways) > _MOST_CANDIDATES:
            continue
        # A swap and a rotation generate every order.
        orders = [np.tile(each, (len(points), 1)) for each in ([1, 0, *range(2, count)], np.roll(range(count), 1))]
        for followers in (some for size in range(len(ways), 0, -1) for some in itertools.combinations(ways, size)):
            axes = dict(followers)
            key = next((each for each in keys if axes.get(each) is not None), None)
            if key is None or len(axes) < len(followers):
                continue
            moved = (density.log_p(_relabelled(points, layout, followers, each)) for each in orders)
            if all(np.allclose(each, log_p, rtol=1e-11, atol=1e-9) for each in moved):
                return Ordered(
                    density,
                    layout,
                    followers,
                    np.moveaxis(layout.places[key], axes[key] or 0, -1).reshape(-1, count)[0],
                )
    return None
