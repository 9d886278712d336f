"""Cross-checks over a set of priors: t-tests, sequential analyses and regression models."""

import math
from typing import Any

import numpy as np
import xarray as xr

from bfcheck.analysis.bayes_factor import is_regression
from bfcheck.analysis.robust import robust_bayes_factor
from bfcheck.analysis.sequential import Sequential
from bfcheck.closed_form.bounds.surface import contaminating_points
from bfcheck.closed_form.t_test.bayes_factor import TTest
from bfcheck.models.designs.t_test.evidences import t_test_plan
from bfcheck.problems.data.t_test import Imputed, Sample
from bfcheck.problems.priors.effect import Mixture, Null, Prior
from bfcheck.problems.priors.sets import Contaminated, PriorBox, PriorSet
from bfcheck.support.errors import InputError
from bfcheck.validation.claims import Claim, claimed
from bfcheck.validation.crosscheck.two_routes import CrossCheck, Settings, compare_routes

GRID = 21
# Each imputation multiplies the number of models.
_IMPUTED_GRID = 3
_SEQUENTIAL_STEPS = 12


def _members(data: Any, priors: PriorSet, points: int) -> list[Prior | Mixture]:
    if isinstance(priors, PriorBox):
        locs, scales = priors.grid(points)
        return [priors.member(loc, scale) for loc in locs.tolist() for scale in scales.tolist()]
    if isinstance(priors, Contaminated):
        bases = _members(data, priors.base, points)
        spots = contaminating_points(TTest(data), priors, points).tolist()
        # Every base prior and every spot appears, though not in every pairing.
        pairs = [(bases[at % len(bases)], spots[at % len(spots)]) for at in range(max(len(bases), len(spots)))]
        return [Mixture(base, priors.epsilon, spot) for base, spot in pairs]
    return [prior for member in priors.members.values() for prior in _members(data, member, points)]


def _check(
    cases: list[tuple[Any, Any]], null: Null | None, claim: Claim | None, settings: Settings, **labels: Any
) -> CrossCheck:
    values = [claimed(claim, *case, null) for case in cases]
    coords = {"prior": np.arange(len(cases)), "label": ("prior", [repr(prior) for _, prior in cases])}
    closed_form = xr.DataArray(values, coords | {name: ("prior", column) for name, column in labels.items()}, "prior")
    settings.progress("Building the PyMC models")
    if is_regression(*cases[0]):
        from bfcheck.models.designs.regression.evidences import regression_plan

        return compare_routes(closed_form, regression_plan(cases[0][0], [prior for _, prior in cases]), settings)
    return compare_routes(closed_form, t_test_plan(cases, null), settings)


def check_priors(data: Any, priors: Any, null: Any, claim: Claim | None, settings: Settings) -> CrossCheck:
    """Check a grid over the set, and the two priors at the ends of the robust interval."""
    if getattr(data, "shape", ()) and isinstance(data, Sample):
        raise InputError("A cross-check takes one data set, but the data are an array. Check one case at a time.")
    robust = robust_bayes_factor(data, priors, null=null)
    priors = robust.priors
    if is_regression(data, priors):
        members = [priors.at(scale) for scale in priors.grid(GRID)]
    else:
        members = _members(data, priors, _IMPUTED_GRID if isinstance(data, Imputed) else GRID)
    if len(members) > 1:
        # A limit in which the Bayes factor is 0 is not a prior.
        members += [robust.prior_at_lower, robust.prior_at_upper][math.isinf(robust.log_lower) :]
    if isinstance(priors, PriorBox):
        locs, scales = np.array([(prior.loc, prior.scale) for prior in members]).T
        labels = dict(zip(priors.axes, (locs, priors.spread(scales))))
    else:
        labels = {priors.axis: [prior.scale[0] for prior in members]} if is_regression(data, priors) else {}
    return _check([(data, prior) for prior in members], robust.null, claim, settings, **labels)


def check_sequence(result: Sequential, claim: Claim | None, settings: Settings) -> CrossCheck:
    """Check both ends of the interval at evenly spaced steps, from the raw values seen by then."""
    cases, seen = [], []
    for step in result.landmarks(_SEQUENTIAL_STEPS):
        prefix = result.data.head(result.sizes[:, step])
        ends = [result.path.prior_at_lower[step], result.path.prior_at_upper[step]]
        for prior, value in zip(ends, (result.log_lower[step], result.log_upper[step])):
            if math.isfinite(value):
                cases.append((prefix, prior, value))
                seen.append(result.observations[step])
    reported = {(id(prefix), id(prior)): value for prefix, prior, value in cases}
    claim = claim or (lambda prefix, prior: reported[id(prefix), id(prior)])
    return _check([case[:2] for case in cases], result.path.null, claim, settings, observations=seen)
