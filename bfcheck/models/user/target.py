"""Drives the samplers on one user's model: where they start, how long they run, and what is checked after."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bfcheck.models.density.densities import Member, defined
from bfcheck.models.estimators.bridge import Bridge
from bfcheck.models.estimators.laplace import ridge_axes
from bfcheck.models.estimators.modes import missed_mode, unseen_mass
from bfcheck.models.estimators.nuts import Chains, nuts
from bfcheck.models.estimators.proposal import robust_fit
from bfcheck.models.estimators.smc import Pilot
from bfcheck.models.estimators.weights import BLOCKS, Anchor, Integral, integrate
from bfcheck.models.user.fit import chains_of, observed_values
from bfcheck.models.user.model import UserModel, simulate, stacked
from bfcheck.models.user.prior_audit import audit
from bfcheck.support.diagnostics import Diagnostic, failures
from bfcheck.support.errors import InputError

_PRIOR_DRAWS = 1024
_MODE_STARTS = 32
# Draws whose mean log density is this many of its standard deviations off are not this model's at all.
_FOREIGN_DRAWS = 3


def _with(result: Integral, *checks: Diagnostic) -> Integral:
    return replace(result, diagnostics=(*result.diagnostics, *checks))


class Estimator:
    """The samplers for one model at its current data."""

    def __init__(
        self,
        user: UserModel,
        potentials: Mapping[str, str],
        target_mcse: float,
        max_points: int,
        rng: np.random.Generator,
    ) -> None:
        self._user, self._target_mcse, self._max_points, self._rng = user, target_mcse, max_points, rng
        self._initial, self._declared = user.initial_point()
        self.prior = audit(user, self._initial, potentials)
        # Where points are cheap, a few thousand would take less time than the checks around them.
        work = sum(each.size for each in observed_values(user.model).values()) + 4 * len(self._labels(user.free))
        affordable = min(2**18 // (work + 1000 * bool(user.model.potentials)), 4 / target_mcse)
        self._first_size = 1 << int(np.clip(affordable, 64, 2048)).bit_length() - 1
        #: Whether forward draws follow the prior's density exactly, and that density is normalised.
        self._plain = not (self.prior.variables or self.prior.improper or user.conditions_on_data)

    def _labels(self, variables: Sequence[Any]) -> list[str]:
        values = [(rv.name, self._initial[rv.name]) for rv in variables]
        return [f"{name}{list(at) or ''}" for name, value in values for at in np.ndindex(value.shape)]

    def _prior_points(self, variables: Sequence[Any]) -> np.ndarray:
        """Forward draws inside the model's support; none if the prior cannot be simulated."""
        size = max(_PRIOR_DRAWS, 8 * sum(value.size for value in self._initial.values()))
        if (draws := self._user.prior_draws(size)) is None:
            return np.empty((0, len(self._labels(variables))))
        points = stacked(draws, variables)
        return points[np.isfinite(points).all(axis=1)]

    def _nuts(self, target: Member, variables: Sequence[Any], draws: int) -> Chains:
        start = np.concatenate([self._initial[rv.name].ravel() for rv in variables])
        candidates = start + self._rng.uniform(-1, 1, (64, len(start))) * np.linspace(0, 3, 64)[:, None]
        if not np.isfinite(target.log_p(candidates)).any():
            candidates = np.concatenate([candidates, self._prior_points(variables)])
        if not np.isfinite(log_p := target.log_p(candidates)).any():
            kind = "NaN" if np.isnan(log_p).any() else "infinite"
            raise InputError(f"The log density is {kind} at and around the initial point. Check it with model.debug().")
        start = candidates[np.isfinite(log_p).argmax()]
        draws, labels = max(draws, 2 * len(start)), self._labels(variables)
        axes = ridge_axes(target, start)
        return nuts(
            target, start, draws=draws, tune=400, rng=self._rng, labels=labels, walls=self.prior.walls, axes=axes
        )

    def _integral(self, anchor: Anchor, cost: int = 1) -> Integral:
        """Draw until the target error is met and the weights are sound, or until the budget is spent."""
        most = 1 << max(self._max_points // BLOCKS // cost, 32).bit_length() - 1
        size = min(self._first_size, most)
        while True:
            cloud = anchor.cloud(size)
            (result,) = integrate(cloud, cloud.log_own[None])
            thin = any(each.code in ("overlap", "pareto_k") for each in failures(result.diagnostics))
            if (result.mcse <= self._target_mcse and not thin) or size == most:
                return result
            size = min(size * (4 if result.mcse < 2.5 * self._target_mcse else 16), most)

    def _pilot(self, target: Member, variables: Sequence[Any], chains: Chains | None) -> Pilot:
        """Temper from the prior if it can be simulated, and otherwise from a wide law around some draws."""
        points = self._prior_points(variables)
        dim = target.family.dim
        size = max(_PRIOR_DRAWS, 8 * dim)
        if np.isfinite(target.log_p(points)).sum() > 20 + 2 * dim:
            prior = self._user.density(self._initial, variables, variables)
            return Pilot(target, prior, np.resize(points, (size, dim)), self._rng)
        fit = robust_fit((chains or self._nuts(target, variables, draws=400)).draws.reshape(-1, dim))
        reference = replace(fit, factors=2 * fit.factors, df=4.0)
        return Pilot(target, reference, reference.sample(1, size, self._rng)[0], self._rng)

    def _fresh_prior_draws(self, count: int) -> np.ndarray:
        draws = simulate(self._user.free, BLOCKS * count, int(self._rng.integers(2**31)))
        return stacked(self._user.unconstrain(draws), self._user.free).reshape(BLOCKS, count, -1)

    def _by_smc(self, target: Member, variables: Sequence[Any], chains: Chains | None = None) -> Integral:
        pilot = self._pilot(target, variables, chains)
        runs = pilot.from_proposal()
        result = self._integral(runs, 1 + 4 * len(runs.ladder))
        result = _with(
            result, unseen_mass(target, pilot.proposal, pilot.particles, -math.log(len(pilot.particles)), result.log_z)
        )
        if failures(result.diagnostics) and self._plain and isinstance(pilot.start, Member):
            runs = pilot.from_start(self._fresh_prior_draws)
            return self._integral(runs, 16 + 4 * len(runs.ladder))
        return result

    def _by_bridge(self, target: Member, chains: Chains) -> tuple[Integral, Bridge]:
        bridge = Bridge(target, chains, self._rng)
        free = self._user.free
        result = self._integral(bridge)
        if len(points := self._prior_points(free)):
            result = _with(result, missed_mode(target, bridge.proposal, points[:_MODE_STARTS], result.log_z))
        if len(points) and self._plain:
            with np.errstate(invalid="ignore"):
                log_likelihood = defined(
                    target.log_p(points) - self._user.density(self._initial, free, free).log_p(points)
                )
            log_shares = log_likelihood - result.log_z - math.log(len(points))
            if (weighty := log_shares > -15).any():
                result = _with(
                    result, unseen_mass(target, bridge.proposal, points[weighty], log_shares[weighty], result.log_z)
                )
        return result, bridge

    def posterior_integral(self, method: str, fit: Any) -> Integral:
        """Integrate the model's density as it is written."""
        user, target = self._user, self._user.density(self._initial)
        chains = None
        if fit is not None:
            chains = chains_of(user, target, self._declared, fit, self._labels(user.free), self.prior.walls)
        if method == "smc":
            return self._by_smc(target, user.free, chains)
        result, bridge = self._by_bridge(target, chains or self._nuts(target, user.free, draws=1000))
        if (
            chains
            and not failures(chains.diagnostics)
            and bridge.height_gap > _FOREIGN_DRAWS * math.sqrt(target.family.dim / 2)
        ):
            raise InputError(
                "The draws do not follow this model's posterior: the fit comes from another model, from other data, or "
                "from a sampler that failed. Leave out the fit to sample afresh."
            )
        return result

    def prior_integral(self) -> Integral:
        """Integrate the part of the prior that may not be normalised."""
        variables = self.prior.variables
        if not variables:
            return Integral(0.0, np.zeros(BLOCKS), 1.0, ())
        return self._by_smc(self._user.density(self._initial, variables + self.prior.potentials, variables), variables)
