"""The effect and its prior in a PyMC model."""

import math

import pymc as pm
import pytensor.tensor as pt

from bfcheck.models.density.densities import Tensor
from bfcheck.models.designs.bounded import between, positive


def _standard_effect(ends: int) -> Tensor:
    """A variable with a flat density on the line, above `low`, or from `low` to `low` + `stretch`."""
    if ends == 0:
        return pm.Flat("z")
    stretch = pm.Data("stretch", 1.0)
    pm.Potential("stretch_jacobian", pt.log(stretch))
    return pm.Data("low", 0.0) + stretch * (positive if ends == 1 else between)("z")


def effect_under(prior: str, ends: int, sigma: Tensor = None) -> Tensor:
    """The effect under its prior, cut at 0, 1 or 2 ends. The caller divides by the mass between them.

    `prior` is "point" (H0 at loc = 0), "normal", "student", "beta" for the atanh of a correlation, or "flat" on the
    effect times `sigma`.
    """
    loc, scale = pm.Data("loc", 0.0), pm.Data("scale", 1.0)
    if prior == "point":
        return loc
    z = _standard_effect(ends)
    if prior == "flat":
        pm.Potential("effect_prior", pt.log(sigma))
    elif prior == "normal":
        pm.Potential("effect_prior", pm.logp(pm.Normal.dist(), z))
    elif prior == "beta":
        # (rho + 1) / 2 is the logistic function of 2 z.
        shape = pm.Data("df", 1.0)
        log_beta = 2 * pt.gammaln(shape) - pt.gammaln(2 * shape)
        pm.Potential("effect_prior", math.log(2) - shape * (pt.softplus(2 * z) + pt.softplus(-2 * z)) - log_beta)
    else:
        # On the asinh scale a Student-t has exponential tails, which samplers handle well.
        z, slope = pt.sinh(z), pt.cosh(z)
        pm.Potential("effect_prior", pm.logp(pm.StudentT.dist(nu=pm.Data("df", 1.0)), z) + pt.log(slope))
    return loc + scale * z
