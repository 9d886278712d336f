"""Flat PyMC variables on a half-line or an interval, in coordinates that keep normal tails.

PyMC's log and logit transforms give a posterior that touches its bound an exponential tail, and bend one that
does not. These maps leave both close to normal, so that NUTS and the proposals need far fewer points.
"""

import math

import pymc as pm
import pytensor.tensor as pt

from bfcheck.models.density.densities import Tensor


def _normal_cdf(u: Tensor) -> Tensor:
    return pt.erfc(-u / math.sqrt(2)) / 2


def _log_normal_pdf(u: Tensor) -> Tensor:
    return -(u**2 + math.log(2 * math.pi)) / 2


def positive(name: str, shape: Tensor = ()) -> Tensor:
    """A flat variable above 0. Well above 1 it equals its coordinate."""
    return made_positive(name, pm.Flat(name, shape=shape))


def onto_positive(u: Tensor) -> tuple[Tensor, Tensor]:
    """Map the line onto the positive numbers. Return the value, and ln of the map's slope."""
    return u * _normal_cdf(u) + pt.exp(_log_normal_pdf(u)), pt.log(_normal_cdf(u))


def onto_unit(u: Tensor) -> tuple[Tensor, Tensor]:
    """The same onto the numbers between 0 and 1."""
    return _normal_cdf(u), _log_normal_pdf(u)


def made_positive(name: str, u: Tensor) -> Tensor:
    """Map the line onto the positive numbers, and add that map's Jacobian to the model."""
    value, log_slope = onto_positive(u)
    pm.Potential(f"{name}_jacobian", log_slope)
    return value


def between(name: str, shape: Tensor = ()) -> Tensor:
    """A flat variable between 0 and 1, whose coordinate is its probit."""
    value, log_slope = onto_unit(pm.Flat(name, shape=shape))
    pm.Potential(f"{name}_jacobian", log_slope)
    return value
