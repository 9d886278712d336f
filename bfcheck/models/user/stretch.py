"""A stretch of a variable's prior, added to a model as the Potential that turns the old prior into the new."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import support_point
from pymc.distributions.transforms import _default_transform

from bfcheck.models.density.densities import Tensor
from bfcheck.models.user.distributions import core, fixed, has_distribution
from bfcheck.support.errors import InputError

_ON_THE_LINE = {"ordered", "zerosum"}
_NO_KNOWN_CENTRE = ("Custom", "AutoRegressive", "RandomWalk", "GARCH", "EulerMaruyama", "CAR")
_BOUNDED = ("Uniform", "BetaRV", "Triangular", "Kumaraswamy", "Truncated", "Pareto", "Interpolated")


def _is_positive(rv: Tensor, transform: Any) -> bool | None:
    """Whether a transform's range is the positive numbers, or else the whole line. None if it is neither."""
    names = {each.name for each in getattr(transform, "transform_list", [transform]) if each is not None}
    if names == {"interval"}:
        ends = (
            transform.args_fn(*rv.owner.inputs) if hasattr(transform, "args_fn") else (transform.lower, transform.upper)
        )
        low, high = (
            open_end if end is None else fixed(pt.as_tensor(end)) for end, open_end in zip(ends, (-np.inf, np.inf))
        )
        if low is None or high is None or np.any(high < np.inf):
            return None
        return True if np.all(low == 0) else False if np.all(low == -np.inf) else None
    return None if names - _ON_THE_LINE - {"log"} else "log" in names


def add_stretch(model: pm.Model, name: str, coordinates: int) -> tuple[Tensor, Tensor]:
    """Give a variable with so many free `coordinates` a stretch. Return its data container and its Potential."""
    rv = model[name]
    if hasattr(rv.type, "dims"):
        raise InputError(f"{name} comes from pymc.dims, which PriorScale cannot stretch. Put its scale in pm.Data.")
    kinds = [_is_positive(rv, each) for each in (_default_transform(core(rv), rv), model.rvs_to_transforms[rv])]
    if has_distribution(model, rv, ["FlatRV"]):
        raise InputError(f"The prior of {name} is improper, so it has no width to stretch. Give it a proper prior.")
    if has_distribution(model, rv, _NO_KNOWN_CENTRE):
        raise InputError(
            f"The prior of {name} is of a kind whose centre or support is not known, so it cannot be stretched. Put "
            "its scale in pm.Data, and vary that with Hyperparameters."
        )
    shifted = type(core(rv)).__name__ == "WaldRV" and np.any(fixed(rv.owner.inputs[-1]) != 0)
    mixes_bounded = has_distribution(model, rv, ["Mixture"]) and has_distribution(model, rv, _BOUNDED)
    if None in kinds or not rv.dtype.startswith("float") or shifted or mixes_bounded:
        raise InputError(
            f"The prior of {name} is bounded, discrete or constrained, so a stretch would move its support. Put its "
            "parameters in pm.Data, and vary them with Hyperparameters."
        )
    with model:
        factor = pm.Data(f"{name} stretch", 1.0)
        centre = 0.0 if any(kinds) else support_point(rv)
        before, after = (pm.logp(rv, value, warn_rvs=False) for value in (rv, centre + (rv - centre) / factor))
        return factor, pm.Potential(f"{name} stretched", after - before - coordinates / before.size * pt.log(factor))
