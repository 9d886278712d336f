"""ln BF10 on a grid over a set of priors, as a labelled array."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from bfcheck.closed_form.bounds.extremes import extremes, plausible_effects
from bfcheck.closed_form.regression import RegressionTest
from bfcheck.closed_form.t_test.bayes_factor import TTest, log_mix
from bfcheck.problems.priors.effect import Normal, Prior
from bfcheck.problems.priors.sets import Contaminated, PriorBox

if TYPE_CHECKING:
    import xarray as xr

_POINTS = 41


def contaminating_points(test: TTest, priors: Contaminated, points: int) -> np.ndarray:
    """Effect sizes across the likelihood's peak on which the free share of the prior may sit."""
    low, high = plausible_effects(test, np.arange(math.prod(test.data.shape)))
    return np.unique(np.clip(np.linspace(np.min(low), np.max(high), points), priors.lower, priors.upper))


def surface(test: TTest | RegressionTest, priors: Any) -> "xr.DataArray":
    """Return ln BF10 over a box's two axes, a regression prior's scale, or the members of another set."""
    import xarray as xr

    if isinstance(test, RegressionTest):
        scales = priors.grid(_POINTS)
        return xr.DataArray(test.log_bf10(scales), {priors.axis: scales}, name="log_bf10")
    cases = np.arange(math.prod(test.data.shape))
    coords: dict[str, Any]
    if isinstance(priors, PriorBox):
        locs, scales = priors.grid(_POINTS)
        grid = Prior(priors.df, locs[:, None, None], scales[:, None], priors.lower, priors.upper)
        values = test.log_bf10(grid, cases)
        coords = dict(zip(priors.axes, (locs, priors.spread(scales))))
    elif isinstance(priors, Contaminated):
        points = contaminating_points(test, priors, _POINTS)
        moved = test.log_bf10(Normal(mean=points[:, None], sd=0), cases)
        values = log_mix(extremes(test, priors.base).values[:, None], moved, priors.epsilon)
        coords = {"bound": ["lower", "upper"], "point": points}
    else:
        values = np.stack([extremes(test, member).values for member in priors.members.values()], axis=1)
        coords = {"bound": ["lower", "upper"], "expert": list(priors.members)}
    dims = [*coords, *(f"case_{axis}" for axis in range(len(test.data.shape)))]
    return xr.DataArray(values.reshape(*values.shape[:2], *test.data.shape), coords, dims, name="log_bf10")
