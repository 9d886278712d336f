"""The marginal likelihood of any PyMC model, with its Monte Carlo error and diagnostics."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pytensor.graph.traversal import ancestors

from bfcheck.models.estimators.integrals import Integral
from bfcheck.models.estimators.protocol import Temperatures
from bfcheck.models.estimators.reweighting import FamilyEvidence
from bfcheck.models.estimators.table import estimator_name
from bfcheck.models.estimators.weights import BLOCKS
from bfcheck.models.reductions.reduction import second_opinion
from bfcheck.models.user.bambi_models import unwrapped
from bfcheck.models.user.fit import observed_values
from bfcheck.models.user.model import UserModel
from bfcheck.models.user.prior_audit import audit
from bfcheck.models.user.result import Evidence
from bfcheck.models.user.target import Request, UserTarget
from bfcheck.support.checks import Seed, count, generator, number
from bfcheck.support.diagnostics import Diagnostic, failures
from bfcheck.support.errors import InputError, listing
from bfcheck.support.progress import stages
from bfcheck.support.threads import single_threaded

# The most that integrating out latent values may cost in accuracy, however small an MCSE is asked for.
_LATENT_ERROR = 0.002


def _digest(model: Any) -> str:
    """The same for any split or order of the same observed values."""
    values = [np.ravel(each).astype(float) for each in observed_values(model).values()]
    return (
        hashlib.sha256(np.sort(np.concatenate(values)) + 0.0).hexdigest()[:16]
        if values and not model.potentials
        else ""
    )


def _integral(
    target: UserTarget, estimator: str, request: Request, most_points: int | None, rng: np.random.Generator
) -> tuple[Integral, Temperatures | None]:
    if not target.densities.dim:
        return Integral(float(target.density.log_p(np.empty((1, 0)))[0]), np.zeros(BLOCKS), 1.0, ()), None
    request.stage("tempering" if estimator == "smc" else "fitting a proposal")
    found = FamilyEvidence(target, estimator, rng, most_points or target.most_points)
    while True:
        request.stage(f"adding points, at an MCSE of {found.integrals[0].mcse:.2g}")
        if not found.refine(request.target_mcse):
            break
    result, anchor = found.integrals[0], found.anchors[0]
    if errors_at := target.reduction.errors:
        gap = second_opinion(target.density, errors_at, anchor.proposal)
        check = Diagnostic.of("latent_error", gap, max(request.target_mcse, _LATENT_ERROR))
        errors = result.errors * math.hypot(1, min(gap, 1) / max(result.mcse, 1e-300))
        result = replace(result, errors=errors, diagnostics=(*result.diagnostics, check))
    return result, anchor.temperatures


def _tilts(request: Request, most_points: int | None, rng: np.random.Generator) -> Iterator[Diagnostic]:
    """A density whose missing constant depends on its parents changes their prior. Measure it at two values."""
    user = request.user
    initial = user.initial_point()[0]
    for rv, parents in request.prior.tilting:
        variables = [each for each in user.free if each is rv or each in set(ancestors(parents))]
        masses = []
        for shift in (0.0, 0.5):
            held = {each.name: initial[each.name] + shift for each in variables if each is not rv}
            masses.append(_integral(UserTarget(request, [rv], variables, held), "smc", request, most_points, rng)[0])
        gap, limit = abs(masses[0].log_z - masses[1].log_z), 6 * math.hypot(masses[0].mcse, masses[1].mcse) + 1e-3
        yield Diagnostic.of("tilted_prior", gap, limit, f"{listing([each.name for each in parents])} (by {rv.name})")


def _advice(result: Integral, mcse: float, target_mcse: float) -> str:
    if mcse <= target_mcse * math.sqrt(2) and result.mcse <= target_mcse:
        return ""
    remedy = "More posterior draws would help most" if result.short_of_draws else "A larger max_points would help most"
    return f"The MCSE misses the target of {target_mcse:g}. {remedy}."


def evidence(
    model: Any,
    idata: Any = None,
    method: str = "bridge",
    rng: Seed = None,
    *,
    target_mcse: float = 0.002,
    max_points: int | None = None,
    potentials: Mapping[str, str] | None = None,
    sampler: Mapping[str, Any] | None = None,
    progress: bool = True,
) -> Evidence:
    """Estimate the natural log of a PyMC model's marginal likelihood.

    Parameters
    ----------
    model : pm.Model or bambi.Model
    idata : DataTree, optional
        A fit of this model by any sampler. Without it the model is sampled here. SMC needs none.
    method : {"bridge", "smc"}
        Bridge sampling is the faster. SMC starts from the prior, and is a second opinion.
    rng : int or Generator, optional
    target_mcse, max_points
        Points are added until the standard error is this small, or until there are this many. By default that is
        524,288, or fewer for a model on which they would take more than some twenty seconds.
    potentials : dict, optional
        Says of a `pm.Potential`, by name, whether it is part of the "prior" or of the "likelihood".
    sampler : dict, optional
        Options of `nutpie.sample`, such as `draws`, `tune` and `target_accept`, with which to make the fit.
    progress : bool
        Whether a call that takes more than a few seconds says on standard error what it is doing.

    Returns
    -------
    Evidence
        `log_ml` with its `mcse`. Use it only if it is `reliable`.

    References
    ----------
    Meng and Wong (1996), Simulating ratios of normalizing constants via a simple identity; Del Moral, Doucet and Jasra
    (2006), Sequential Monte Carlo samplers.

    Examples
    --------
    >>> import pymc as pm
    >>> with pm.Model() as model:
    ...     _ = pm.Binomial("heads", n=9, p=pm.Beta("p", 1, 1), observed=7)
    >>> round(math.exp(evidence(model, rng=1).log_ml), 3)
    0.1
    """
    method, (model, idata, notes) = estimator_name(method), unwrapped(model, idata)
    user, target_mcse = UserModel.of(model), number(target_mcse, "target_mcse", minimum=0, strict=True)
    most = None if max_points is None else count(max_points, "max_points", minimum=1024, limit=2**26)
    if sampler is not None and (not isinstance(sampler, Mapping) or idata is not None or method != "bridge"):
        raise InputError(
            "sampler is a dictionary of options for making a fit, so it goes with bridge and without a fit."
        )
    if not user.free:
        log_p = float(model.logp(user.terms).eval(mode="FAST_COMPILE"))
        if math.isnan(log_p):
            raise InputError("The log density is NaN. Check the model with model.debug().")
        return Evidence(log_p, 0.0, method, data_digest=_digest(model))
    with single_threaded(), stages("evidence", progress) as stage:
        random, prior = generator(rng), audit(user, user.kept("initial", user.initial_point)[0], potentials or {})
        target = UserTarget(request := Request(user, prior, target_mcse, stage))
        if idata is not None or sampler is not None:
            target.use(idata, sampler, random)
        result, temperatures = _integral(target, method, request, most, random)
        mass = Integral(0.0, np.zeros(BLOCKS), 1.0, ())
        if prior.variables:
            only_prior = UserTarget(request, prior.variables + prior.potentials, prior.variables)
            mass, _ = _integral(only_prior, "smc", request, most, random)
        tilts = list(_tilts(request, most, random))
    mcse = math.hypot(result.mcse, mass.mcse)
    about_mass = [
        replace(each, subject=f"the prior mass of {listing(prior.causes)}") for each in failures(mass.diagnostics)
    ]
    size = Diagnostic.of("mcse", mcse, max(0.05, 2 * target_mcse))
    return Evidence(
        result.log_z - mass.log_z,
        mcse,
        method,
        (*result.diagnostics, *about_mass, *prior.diagnostics, *tilts, size),
        prior.improper,
        prior.causes,
        mass.log_z,
        _digest(model),
        temperatures,
        (*notes, *target.reduction.steps),
        _advice(result, mcse, target_mcse),
    )
