"""Fit and complexity: the mass that the posterior and the fractional prior give to each hypothesis."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bfcheck.closed_form.informative.complement import Law, Outside
from bfcheck.closed_form.informative.fitting import describe, estimates_of
from bfcheck.closed_form.informative.probability import Probability
from bfcheck.problems.data.estimates import Estimates, inverse
from bfcheck.problems.data.t_test import Sample
from bfcheck.problems.hypotheses.hypothesis_set import Hypothesis, HypothesisSet
from bfcheck.support.errors import InputError


class Masses(NamedTuple):
    """Under one law: each hypothesis, the rest of the space for each (1 if it has an equality), and Hc."""

    inside: list[Probability]
    outside: list[Probability]
    complement: Probability


def _mass(hypothesis: Hypothesis, law: Law) -> Probability:
    """The density of the equalities' rows at 0, times the probability of the inequalities given that."""
    count = len(hypothesis.equalities)
    if not count:
        return law.of(hypothesis.inequalities)
    axes, triangle = np.linalg.qr((hypothesis.equalities @ law.factor).T, mode="complete")
    fixed = np.linalg.solve(triangle[:count].T, -hypothesis.equalities @ law.mean)
    log_density = -(fixed @ fixed + count * math.log(2 * math.pi)) / 2 - np.log(abs(triangle.diagonal())).sum()
    given = Law(law.mean + law.factor @ axes[:, :count] @ fixed, law.factor @ axes[:, count:], law.seed)
    conditional = given.of(hypothesis.inequalities)
    return Probability(float(log_density) + conditional.log, conditional.error)


class Problem:
    """A source and hypotheses about its parameters."""

    def __init__(self, source: Any, hypotheses: Any) -> None:
        if isinstance(hypotheses, list | tuple) and all(isinstance(each, str) for each in hypotheses):
            hypotheses = "; ".join(hypotheses)
        if not isinstance(hypotheses, str):
            raise InputError(f"Give the hypotheses as text, such as 'a > b; a = b', not as {hypotheses!r}.")
        self.source, self.estimates = source, estimates_of(source)
        names = dict(zip(self.estimates.names, self.estimates.names))
        if isinstance(source, Sample):
            # Two groups are x and y, and also go by their own labels, which take precedence.
            names |= dict(zip(source.names, self.estimates.names))
        self.set = HypothesisSet(hypotheses, names)
        self.index = np.array([self.estimates.names.index(name) for name in self.set.names])
        self._open = [at for at, each in enumerate(self.set.hypotheses) if not len(each.equalities)]
        self._alone = {at: Outside([self.set.hypotheses[at].inequalities]) for at in self._open}
        self._union = Outside([self.set.hypotheses[at].inequalities for at in self._open])
        if isinstance(source, Sample) and source.t is not None:
            self._require_unitless(two_groups=len(source.sizes) == 2)

    @property
    def description(self) -> str:
        """What the data are."""
        return describe(self.source, self.estimates)

    def _require_unitless(self, two_groups: bool) -> None:
        for each in self.set.hypotheses:
            rows = np.concatenate([each.equalities, each.inequalities.rows])
            if self.set.centre.any() or each.inequalities.bounds.any() or (two_groups and rows.sum(axis=1).any()):
                raise InputError(
                    f"A t value has no units, so it cannot test '{each.region.text}'. Give raw data or summaries."
                )

    def fractions(self, estimates: Estimates, fraction: float, single: bool) -> np.ndarray:
        """The share b of each group's information that goes into the prior."""
        sizes = np.array(estimates.sizes)
        return fraction * self.set.rank / (np.full_like(sizes, sizes.sum()) if single else len(sizes) * sizes)

    def prior_cov(self, estimates: Estimates, b: np.ndarray) -> np.ndarray:
        """The covariance of the fractional prior over all parameters."""
        return inverse(estimates.precision(b)) if len(b) > 1 else estimates.cov / b[0]

    def _masses(self, mean: np.ndarray, cov: np.ndarray, seed: int) -> Masses:
        law = Law(mean, np.linalg.cholesky(cov[self.index[:, None], self.index]), seed)
        inside = [_mass(hypothesis, law) for hypothesis in self.set.hypotheses]
        everything = Probability(0.0, 0.0)
        outside = [
            self._alone[at].probability(law, [each]) if at in self._alone else everything
            for at, each in enumerate(inside)
        ]
        if len(self._open) > 1:
            return Masses(inside, outside, self._union.probability(law, [inside[at] for at in self._open]))
        return Masses(inside, outside, outside[self._open[0]] if self._open else everything)

    def fit_of(self, estimates: Estimates) -> Masses:
        """The masses under the posterior that these estimates give."""
        return self._masses(estimates.values[self.index] - self.set.centre, estimates.cov, seed=0)

    @cached_property
    def fit(self) -> Masses:
        """The masses under the source's posterior."""
        return self.fit_of(self.estimates)

    def complexity(self, estimates: Estimates, b: np.ndarray) -> Masses:
        """The masses under the fractional prior."""
        return self._masses(np.zeros(len(self.index)), self.prior_cov(estimates, b), seed=1)
