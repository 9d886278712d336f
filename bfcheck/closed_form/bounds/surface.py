"""ln BF10 on a grid over a set of priors, as a labelled array."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from bfcheck.closed_form.bounds.extremes import extremes
from bfcheck.closed_form.numerics.quadrature import log_mix
from bfcheck.closed_form.protocol import ClosedForm
from bfcheck.problems.priors.effect import Normal
from bfcheck.problems.priors.protocol import Box, Experts, PriorSet
from bfcheck.problems.priors.sets import Contaminated

if TYPE_CHECKING:
    import xarray as xr

# Enough for smooth contours.
_POINTS = 41


def surface(closed_form: ClosedForm, priors: PriorSet) -> "xr.DataArray":
    """Return ln BF10 over a box's axes, or its bounds over the experts or over the places of a free share."""
    import xarray as xr

    cases = closed_form.cases
    coords: dict[str, Sequence[str] | np.ndarray]
    if isinstance(priors, Experts):
        values = np.stack([extremes(closed_form, member).values for member in priors.members.values()], axis=1)
        coords = {"bound": ["lower", "upper"], "expert": list(priors.members)}
    elif isinstance(priors, Contaminated):
        points = priors.points(_POINTS, closed_form.likely())
        moved = closed_form.log_bf10(Normal(mean=points[:, None], sd=0), cases)
        values = log_mix(extremes(closed_form, priors.base).values[:, None], moved, priors.epsilon)
        coords = {"bound": ["lower", "upper"], "point": points}
    else:
        box = cast(Box, priors)
        ticks = [axis.ticks(_POINTS) for axis in box.axes]
        values = closed_form.log_bf10(box.members(*(each[..., None] for each in np.ix_(*ticks))), cases)
        coords = {axis.name: axis.shown(each) for axis, each in zip(box.axes, ticks)}
    dims = [*coords, *(f"case_{axis}" for axis in range(len(closed_form.shape)))]
    return xr.DataArray(values.reshape(*map(len, coords.values()), *closed_form.shape), coords, dims, name="log_bf10")
