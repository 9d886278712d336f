"""Priors that might pass the ends of a robust interval, from a plain search that shares nothing with the closed form's.

They only say where to sample. A fault in the values that guide this search shows on the cross-check's grid.
"""

import math
from collections.abc import Callable
from typing import cast

import numpy as np

from bfcheck.closed_form.protocol import ClosedForm
from bfcheck.problems.priors.effect import Mixture, Normal, Prior
from bfcheck.problems.priors.protocol import Box, Experts, Member, PriorSet
from bfcheck.problems.priors.sets import Contaminated
from bfcheck.support.checks import Numbers

_FIRST_POINTS, _ZOOM_POINTS = 17, 5
# Each zoom halves the bracket, so this many find a peak that is a millionth of the box wide.
_ZOOMS = 16
# The free share of a contamination class is sought up to this many standard deviations from 0.
_FARTHEST_EFFECT = 1e6


def _zoom(log_bf10: Callable[..., np.ndarray], brackets: list[tuple[float, float]], sign: int) -> list[float]:
    """The place of a function's maximum (sign 1) or minimum (sign -1), by ever finer grids around the best node."""
    for points in [_FIRST_POINTS, *[_ZOOM_POINTS] * _ZOOMS]:
        ticks = [np.unique(np.linspace(*ends, points)) for ends in brackets]
        nodes = np.meshgrid(*ticks, indexing="ij")
        values = np.broadcast_to(log_bf10(*(each.ravel() for each in nodes)), nodes[0].size)
        best = np.unravel_index(np.nan_to_num(sign * values, nan=-np.inf).argmax(), nodes[0].shape)
        brackets = [(each[max(at - 1, 0)], each[min(at + 1, len(each) - 1)]) for each, at in zip(ticks, best)]
    return [float(each[at]) for each, at in zip(ticks, best)]


def challengers(closed_form: ClosedForm, priors: PriorSet) -> list[Member]:
    """Members of a set at which the Bayes factor is as low and as high as this search can find."""
    if isinstance(priors, Experts):
        return [each for member in priors.members.values() for each in challengers(closed_form, member)]
    if isinstance(priors, Contaminated):
        ends = np.arcsinh(np.clip([priors.lower, priors.upper], -_FARTHEST_EFFECT, _FARTHEST_EFFECT))
        (peak,) = _zoom(lambda x: closed_form.log_bf10(Normal(mean=np.sinh(x), sd=0)), [(ends[0], ends[1])], 1)
        spots = [priors.lower, float(np.clip(math.sinh(peak), priors.lower, priors.upper)), priors.upper]
        return [
            Mixture(cast(Prior, base), priors.epsilon, spot)
            for base in challengers(closed_form, priors.base)
            for spot in spots
        ]
    box = cast(Box, priors)
    if box.precise:
        return [box.only_member()]
    factors = [axis.kind == "factor" for axis in box.axes]

    def values(*places: Numbers) -> list[Numbers]:
        return [
            np.clip(np.exp(x), axis.low, axis.high) if log else x for x, axis, log in zip(places, box.axes, factors)
        ]

    brackets = [
        (math.log(axis.low), math.log(axis.high)) if log else (axis.low, axis.high)
        for axis, log in zip(box.axes, factors)
    ]
    found = (
        _zoom(lambda *places: closed_form.log_bf10(box.members(*values(*places))), brackets, sign) for sign in (-1, 1)
    )
    return [box.member(*values(*places)) for places in found]
