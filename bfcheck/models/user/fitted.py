"""One estimator's fit to one of a user's targets, with the checks that only such a target needs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from pytensor.graph.traversal import ancestors

from bfcheck.models.estimators.integrals import Integral
from bfcheck.models.estimators.proposal import Proposal
from bfcheck.models.estimators.protocol import Temperatures
from bfcheck.models.estimators.reweighting import FamilyEvidence
from bfcheck.models.estimators.weights import BLOCKS
from bfcheck.models.reductions.reduction import second_opinion
from bfcheck.models.user.target import Request, UserTarget
from bfcheck.support.diagnostics import Diagnostic
from bfcheck.support.errors import listing

# The most that integrating out latent values may cost in accuracy, however small an MCSE is asked for.
_LATENT_ERROR = 0.002


def exact(log_z: float) -> Integral:
    """An integral that needed no Monte Carlo."""
    return Integral(log_z, np.zeros(BLOCKS), 1.0, ())


def latent_check(request: Request, target: UserTarget, near: Proposal) -> list[Diagnostic]:
    """The error from integrating out latent values, if any were, where the posterior is roughly `near`."""
    if not (errors_at := target.reduction.errors):
        return []
    gap = second_opinion(target.density, errors_at, near)
    return [Diagnostic.of("latent_error", gap, max(request.target_mcse, _LATENT_ERROR))]


def with_checks(integral: Integral, checks: Sequence[Diagnostic]) -> Integral:
    """Add checks to an integral. The error of integrating out latent values joins its Monte Carlo error."""
    gap = max((each.value for each in checks if each.code == "latent_error"), default=0.0)
    errors = integral.errors * math.hypot(1, min(gap, 1) / max(integral.mcse, 1e-300))
    return replace(integral, errors=errors, diagnostics=(*integral.diagnostics, *checks))


def fitted(
    request: Request, target: UserTarget, estimator: str, mcse: float, rng: np.random.Generator
) -> FamilyEvidence:
    """Fit a target, and add points until its error is `mcse` and its checks pass, or the budget is spent."""
    request.stage("tempering" if estimator == "smc" else "fitting a proposal")
    found = FamilyEvidence(target, estimator, rng, target.most_points)
    while True:
        request.stage(f"adding points, at an MCSE of {found.integrals[0].mcse:.2g}")
        if not found.refine(mcse):
            return found


def integral_of(
    request: Request, target: UserTarget, estimator: str, rng: np.random.Generator
) -> tuple[Integral, Temperatures | None]:
    """A target's integral, and SMC's temperatures."""
    if not target.densities.dim:
        return exact(float(target.density.log_p(np.empty((1, 0)))[0])), None
    found = fitted(request, target, estimator, request.target_mcse, rng)
    anchor = found.anchors[0]
    return with_checks(found.integrals[0], latent_check(request, target, anchor.proposal)), anchor.temperatures


def tilts(request: Request, rng: np.random.Generator) -> Iterator[Diagnostic]:
    """A density whose missing constant depends on its parents changes their prior. Measure it at two values."""
    user = request.user
    for rv, parents in request.prior.tilting:
        variables, initial = (
            [each for each in user.free if each is rv or each in set(ancestors(parents))],
            user.initial_point()[0],
        )
        masses = []
        for shift in (0.0, 0.5):
            held = {each.name: initial[each.name] + shift for each in variables if each is not rv}
            masses.append(integral_of(request, UserTarget(request, [rv], variables, held), "smc", rng)[0])
        gap, limit = abs(masses[0].log_z - masses[1].log_z), 6 * math.hypot(masses[0].mcse, masses[1].mcse) + 1e-3
        yield Diagnostic.of("tilted_prior", gap, limit, f"{listing([each.name for each in parents])} (by {rv.name})")
