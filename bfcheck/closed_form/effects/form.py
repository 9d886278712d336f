"""The closed form of any design with one effect. Interval nulls and contamination follow from the point null."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from bfcheck.closed_form.effects.integral import Likelihood, log_bf_under
from bfcheck.closed_form.effects.priors import EffectPrior, log_mass, parameters
from bfcheck.closed_form.numerics.quadrature import in_chunks, log_mix
from bfcheck.closed_form.protocol import ClosedForm
from bfcheck.problems.priors.effect import Mixture, Prior
from bfcheck.problems.priors.null import Null
from bfcheck.support.checks import Numbers
from bfcheck.support.errors import InputError

# How many priors to integrate at once, so that their nodes stay in the processor's cache.
_CHUNK = 64


def _within(against_zero: Callable[[Any], Numbers], prior: EffectPrior, pieces: list[tuple[float, float]]) -> Numbers:
    """ln BF against no effect for the prior restricted to a union of intervals."""
    parts = [prior.cut(*piece) for piece in pieces]
    masses = np.array([log_mass(part) for part in parts])
    shares = masses - masses.max(axis=0)
    shares -= np.logaddexp.reduce(shares)
    return np.logaddexp.reduce([share + against_zero(part) for share, part in zip(shares, parts)])


def both_sides(
    against_zero: Callable[[Any], Numbers], prior: EffectPrior | Mixture, null: Null | None
) -> tuple[Numbers, Numbers]:
    """ln evidence of H1 and of H0, each over that of no effect, given that ratio for any plain prior."""
    if isinstance(prior, Mixture):
        if null is not None:
            raise InputError("An interval null is not defined for a contaminated prior. Leave out one.")
        point = Prior(math.inf, prior.point, 0.0, -math.inf, math.inf)
        moved = against_zero(point) if math.isfinite(prior.point) else -math.inf
        return log_mix(both_sides(against_zero, prior.base, None)[0], moved, prior.epsilon), 0.0
    if null is None:
        return against_zero(prior), 0.0
    outside, inside = null.split(prior)
    return _within(against_zero, prior, outside), _within(against_zero, prior, inside)


class EffectForm(ClosedForm):
    """One data set, or several studies, whose likelihood is integrated under each prior."""

    def __init__(self, likelihood: Likelihood, null: Null | None, describe: Callable[[], list[str]]) -> None:
        self._exact, self.null, self._describe = likelihood, null, describe
        self._asked = False

    @cached_property
    def likelihood(self) -> Likelihood:  # type: ignore[override]
        return self._exact.interpolated()

    def descriptives(self) -> list[str]:
        return self._describe()

    @cached_property
    def _scan(self) -> tuple[np.ndarray, np.ndarray]:
        _, peak, width, reach, _ = self.likelihood
        effects = peak + width * np.sinh(np.linspace(-1, 1, 401) * math.asinh(reach / width))
        return effects, self.likelihood.log_ratio(np.zeros(1, int), effects)

    @property
    def single_peaked(self) -> bool:  # type: ignore[override]
        heights = self._scan[1]
        dips = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1]) - heights
        return self.null is None and bool(dips.max() < 1e-6)

    def against_zero(self, prior: EffectPrior) -> Numbers:
        """ln BF10 against the point null."""
        # The copy pays for itself from the second integral on.
        likelihood = self.likelihood if self._asked or np.ndim(prior.scale) else self._exact
        self._asked = True
        return in_chunks(partial(log_bf_under, prior, lambda: likelihood), _CHUNK, *parameters(prior))

    def log_bf10(self, prior: EffectPrior | Mixture, cases: np.ndarray | None = None) -> Numbers:
        h1, h0 = both_sides(self.against_zero, prior, self.null)
        return h1 - h0

    def standard_error(self, cases: np.ndarray) -> Numbers:
        return self._exact.width

    def plausible_effects(self, cases: np.ndarray) -> tuple[Numbers, Numbers]:
        if self._exact.levels_off or not self.single_peaked:
            raise InputError(
                "A contamination class needs the point null, and a likelihood with one peak. Use a box of priors."
            )
        effects, heights = self._scan
        near = np.flatnonzero(heights > heights.max() - 4.5)
        return effects[max(near[0] - 1, 0)], effects[min(near[-1] + 1, len(effects) - 1)]


def p_text(p: float) -> str:
    """A p value as a paper prints it."""
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
