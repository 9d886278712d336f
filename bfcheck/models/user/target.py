"""A user's model, or the part of its prior that must be integrated, as the estimators see it."""

from dataclasses import replace

import numpy as np

from bfcheck.models.estimators.chains import Chains
from bfcheck.models.estimators.laplace import ridge_axes
from bfcheck.models.estimators.nuts import nuts
from bfcheck.models.estimators.proposal_fit import robust_fit
from bfcheck.models.estimators.protocol import Start, Target
from bfcheck.models.estimators.weights import BLOCKS
from bfcheck.models.user.fit import chains_of, observed_values
from bfcheck.models.user.model import UserModel, simulate, stacked
from bfcheck.models.user.prior_audit import PriorAudit
from bfcheck.support.errors import InputError

_PRIOR_DRAWS = 1024
_MODE_STARTS = 32


class UserTarget:
    """Some of a model's terms as a density over some of its variables. It is a family of one, and its own target."""

    def __init__(
        self, user: UserModel, prior: PriorAudit, target_mcse: float, fit: object = None, prior_only: bool = False
    ) -> None:
        self._user, self._prior = user, prior
        self._initial, declared = user.initial_point()
        self._variables = prior.variables if prior_only else user.free
        parts = (prior.variables + prior.potentials, prior.variables) if prior_only else ()
        self.density = user.density(self._initial, *parts)
        self.densities = self.density.family
        values = [(rv.name, self._initial[rv.name]) for rv in self._variables]
        self._labels = [f"{name}{list(at) or ''}" for name, value in values for at in np.ndindex(value.shape)]
        self._chains = None if fit is None else chains_of(user, self.density, declared, fit, self._labels, prior.walls)
        # Where points are cheap, a few thousand would take less time than the checks around them.
        work = sum(each.size for each in observed_values(user.model).values()) + 4 * len(self._labels)
        affordable = min(2**18 // (work + 1000 * bool(user.model.potentials)), 4 / target_mcse)
        self.first_count = 1 << int(np.clip(affordable, 64, 2048)).bit_length() - 1

    def __len__(self) -> int:
        return 1

    def target(self, member: int) -> Target:
        """The one member."""
        return self

    def _prior_points(self) -> np.ndarray:
        """Forward draws inside the model's support; none if the prior cannot be simulated."""
        size = max(_PRIOR_DRAWS, 8 * sum(value.size for value in self._initial.values()))
        if (draws := self._user.prior_draws(size)) is None:
            return np.empty((0, len(self._labels)))
        points = stacked(draws, self._variables)
        return points[np.isfinite(points).all(axis=1)]

    def far_points(self) -> np.ndarray:
        """A few draws from the prior."""
        return self._prior_points()[:_MODE_STARTS]

    def chains(self, rng: np.random.Generator) -> Chains:
        """The user's fit, or else draws by NUTS."""
        if self._chains is not None:
            return self._chains
        target = self.density
        start = np.concatenate([self._initial[rv.name].ravel() for rv in self._variables])
        candidates = start + rng.uniform(-1, 1, (64, len(start))) * np.linspace(0, 3, 64)[:, None]
        if not np.isfinite(target.log_p(candidates)).any():
            candidates = np.concatenate([candidates, self._prior_points()])
        if not np.isfinite(log_p := target.log_p(candidates)).any():
            kind = "NaN" if np.isnan(log_p).any() else "infinite"
            raise InputError(f"The log density is {kind} at and around the initial point. Check it with model.debug().")
        start = candidates[np.isfinite(log_p).argmax()]
        options = {"labels": self._labels, "walls": self._prior.walls, "axes": ridge_axes(target, start)}
        self._chains = nuts(target, start, draws=max(1000, 2 * len(start)), tune=400, rng=rng, **options)  # type: ignore[arg-type]
        return self._chains

    def start(self, rng: np.random.Generator) -> Start:
        """The prior if it can be simulated, and otherwise a wide distribution around some draws."""
        points, dim, user = self._prior_points(), len(self._labels), self._user
        size = max(_PRIOR_DRAWS, 8 * dim)
        if np.isfinite(self.density.log_p(points)).sum() <= 20 + 2 * dim:
            fit = robust_fit(self.chains(rng).draws.reshape(-1, dim))
            reference = replace(fit, factors=2 * fit.factors, df=4.0)
            return Start(reference, reference.sample(1, 1 << (size - 1).bit_length(), rng)[0])

        def draw(count: int) -> np.ndarray:
            draws = simulate(user.free, BLOCKS * count, int(rng.integers(2**31)))
            return stacked(user.unconstrain(draws), user.free).reshape(BLOCKS, count, -1)

        # Only then do forward draws follow the prior's density exactly, and is that density normalised.
        plain = not (self._prior.variables or self._prior.improper or user.conditions_on_data)
        prior = user.density(self._initial, self._variables, self._variables)
        return Start(prior, np.resize(points, (size, dim)), draw if plain else None)
