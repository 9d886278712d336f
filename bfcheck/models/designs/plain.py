"""What the textbook PyMC models of all designs share."""

import math
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bfcheck.models.density.densities import Tensor
from bfcheck.problems.data.columns import uncorrelated
from bfcheck.problems.priors.effect import Prior
from bfcheck.problems.priors.protocol import Box
from bfcheck.support.errors import InputError

#: Makes the observed variable, when called as likelihood(name, mu=, sigma=, observed=).
type Likelihood = Callable[..., object]

_MOST_STAND_INS = 10**6


class PlainModels(NamedTuple):
    """H1 and H0, and the name of the `pm.Data` for each axis of the prior's family."""

    h1: pm.Model
    h0: pm.Model
    hyperparameters: tuple[str, ...]


def jeffreys_scale(name: str = "sigma") -> Tensor:
    """A scale with the improper prior 1 / scale."""
    scale = pm.HalfFlat(name)
    pm.Potential(f"{name}_prior", -pt.log(scale))
    return scale


def effect_names(prior: Prior) -> tuple[str, ...]:
    """What a prior's location and spread are called."""
    return tuple(axis.name for axis in cast(Box, prior.span()).axes)


def effect(name: str, prior: Prior) -> Tensor:
    """A variable under a prior on an effect size, whose location and spread are `pm.Data`."""
    loc, scale = (pm.Data(*each) for each in zip(effect_names(prior), prior.single()))
    if not prior.scale:
        return pm.Deterministic(name, loc)
    family, parameters = (pm.Normal, {}) if math.isinf(prior.df) else (pm.StudentT, {"nu": prior.df})
    ends = {side: end for side, end in (("lower", prior.lower), ("upper", prior.upper)) if math.isfinite(end)}
    if not ends:
        return family(name, mu=loc, sigma=scale, **parameters)
    return pm.Truncated(name, family.dist(mu=loc, sigma=scale, **parameters), **ends)


def stand_ins(size: float, likelihood: Likelihood | None, columns: int = 1) -> np.ndarray:
    """Uncorrelated columns with a mean of 0 and an sd of 1, for data that were given by their sufficient statistics."""
    if likelihood is not None:
        raise InputError(
            "Another likelihood needs the raw observations, and these data are summaries. Give the values."
        )
    if size > _MOST_STAND_INS:
        raise InputError(
            f"A plain model holds every observation, and the limit is {_MOST_STAND_INS:,}. Use crosscheck."
        )
    return uncorrelated(int(size), columns)
