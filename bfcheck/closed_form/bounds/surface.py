"""ln BF10 on a grid over a set of priors, as a labelled array."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from bfcheck.closed_form.bounds.extremes import extremes
from bfcheck.closed_form.numerics.quadrature import log_mix
from bfcheck.closed_form.protocol import ClosedForm
from bfcheck.problems.priors.effect import Normal
from bfcheck.problems.priors.protocol import GRID, Box, Experts, Member, PriorSet, scattered_places
from bfcheck.problems.priors.sets import Contaminated
from bfcheck.support.checks import Numbers

if TYPE_CHECKING:
    import xarray as xr

# Enough for smooth contours.
_POINTS = 41
# An axis's influence is measured along so many lines, at so many places on each.
_BASES, _STEPS = 8, 6

type Measure = Callable[[Member, np.ndarray], Numbers]
type Coordinates = dict[str, Sequence[str] | np.ndarray]


def _over_box(closed_form: ClosedForm, box: Box, measure: Measure) -> tuple[np.ndarray, Coordinates]:
    cases, points = closed_form.cases, GRID if closed_form.costly else _POINTS
    if len(box.wide) > 2:
        along = np.linspace(0, 1, points)
        places = lines_through(np.full((1, len(box.wide)), 0.5), along)[0]
        values = measure(box.members(*(each[..., None] for each in box.values_at(places))), cases)
        return values, {"hyperparameter": [box.axes[at].name for at in box.wide], "position": along}
    ticks = [axis.ticks(points) for axis in box.axes]
    values = measure(box.members(*(each[..., None] for each in np.ix_(*ticks))), cases)
    return values, {axis.name: axis.shown(each) for axis, each in zip(box.axes, ticks)}


def lines_through(points: np.ndarray, along: np.ndarray) -> np.ndarray:
    """(points, axes, along, axes) places: a line through each point along each axis."""
    running = np.eye(points.shape[1], dtype=bool)[:, None]
    return np.where(running, along[:, None], points[:, None, None])


def surface(closed_form: ClosedForm, priors: PriorSet, errors: bool = False) -> "xr.DataArray":
    """Return ln BF10 over a box's axes, or its bounds over the experts or over the places of a free share.

    Over more than two axes, it is a line along each through the middle. With `errors`, give its standard errors.
    """
    import xarray as xr

    def error(prior: Member, cases: np.ndarray | None = None) -> Numbers:
        return closed_form.error(prior)[0]

    cases = closed_form.cases
    coords: Coordinates
    if isinstance(priors, Experts):
        found = [extremes(closed_form, member) for member in priors.members.values()]
        each = [[[error(one.prior(side, 0))] for side in range(2)] if errors else one.values for one in found]
        values, coords = np.stack(each, axis=1), {"bound": ["lower", "upper"], "expert": list(priors.members)}
    elif isinstance(priors, Contaminated):
        points = priors.points(_POINTS, closed_form.likely())
        moved = closed_form.log_bf10(Normal(mean=points[:, None], sd=0), cases)
        values = log_mix(extremes(closed_form, priors.base).values[:, None], moved, priors.epsilon)
        coords = {"bound": ["lower", "upper"], "point": points}
    else:
        values, coords = _over_box(closed_form, cast(Box, priors), error if errors else closed_form.log_bf10)
    dims = [*coords, *(f"case_{axis}" for axis in range(len(closed_form.shape)))]
    shape = *map(len, coords.values()), *closed_form.shape
    return xr.DataArray(np.reshape(values, shape), coords, dims, name="mcse" if errors else "log_bf10")


def influence(closed_form: ClosedForm, box: Box) -> dict[str, float]:
    """How far each wide axis moves ln BF10, on average over a few values of the others; the largest first."""
    if not box.wide:
        return {}
    dim = len(box.wide)
    # Rounded to a grid's own nodes, where the values may be known already.
    bases = (scattered_places(dim, 2 * _BASES)[-_BASES:] * (GRID - 1)).round() / (GRID - 1)
    places = lines_through(bases, np.linspace(0, 1, _STEPS))
    values = closed_form.log_bf10(box.members(*box.values_at(places)), np.array(0))
    ranges = zip((box.axes[at].name for at in box.wide), np.ptp(values, axis=2).mean(axis=0).tolist())
    return dict(sorted(ranges, key=lambda each: -each[1]))
