"""Fit and complexity: the mass that the posterior and the fractional prior give to each hypothesis."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bfcheck.closed_form.informative.complement import NormalVector, Outside
from bfcheck.closed_form.informative.fitting import estimates_of
from bfcheck.closed_form.informative.probability import Probability
from bfcheck.problems.data.estimates import Estimates, inverse
from bfcheck.problems.hypotheses.hypothesis_set import Hypothesis
from bfcheck.problems.hypotheses.question import Question


class Masses(NamedTuple):
    """Under one distribution: each hypothesis, the rest of the space for each (1 if it has an equality), and Hc."""

    inside: list[Probability]
    outside: list[Probability]
    complement: Probability


def _mass(hypothesis: Hypothesis, normal: NormalVector) -> Probability:
    """The density of the equalities' rows at 0, times the probability of the inequalities given that."""
    count = len(hypothesis.equalities)
    if not count:
        return normal.of(hypothesis.inequalities)
    axes, triangle = np.linalg.qr((hypothesis.equalities @ normal.factor).T, mode="complete")
    fixed = np.linalg.solve(triangle[:count].T, -hypothesis.equalities @ normal.mean)
    log_density = -(fixed @ fixed + count * math.log(2 * math.pi)) / 2 - np.log(abs(triangle.diagonal())).sum()
    given = NormalVector(
        normal.mean + normal.factor @ axes[:, :count] @ fixed, normal.factor @ axes[:, count:], normal.seed
    )
    conditional = given.of(hypothesis.inequalities)
    return Probability(float(log_density) + conditional.log, conditional.error)


class FitAndComplexity:
    """The closed form of a question. Its estimates and its geometry serve every fraction."""

    def __init__(self, question: Question) -> None:
        self.question, self.set, self.estimates = question, question.set, estimates_of(question.source)
        self.index = np.array([self.estimates.names.index(name) for name in self.set.names])
        self._open = [at for at, each in enumerate(self.set.hypotheses) if not len(each.equalities)]
        self._alone = {at: Outside([self.set.hypotheses[at].inequalities]) for at in self._open}
        self._union = Outside([self.set.hypotheses[at].inequalities for at in self._open])

    def fractions(self, estimates: Estimates, fraction: float) -> np.ndarray:
        """The share b of each group's information that goes into the prior."""
        sizes = np.array(estimates.sizes)
        return (
            fraction
            * self.set.rank
            / (np.full_like(sizes, sizes.sum()) if self.question.single_fraction else len(sizes) * sizes)
        )

    def prior_cov(self, estimates: Estimates, b: np.ndarray) -> np.ndarray:
        """The covariance of the fractional prior over all parameters."""
        return inverse(estimates.precision(b)) if len(b) > 1 else estimates.cov / b[0]

    def _masses(self, mean: np.ndarray, cov: np.ndarray, seed: int) -> Masses:
        normal = NormalVector(mean, np.linalg.cholesky(cov[self.index[:, None], self.index]), seed)
        inside = [_mass(hypothesis, normal) for hypothesis in self.set.hypotheses]
        everything = Probability(0.0, 0.0)
        outside = [
            self._alone[at].probability(normal, [each]) if at in self._alone else everything
            for at, each in enumerate(inside)
        ]
        if len(self._open) > 1:
            return Masses(inside, outside, self._union.probability(normal, [inside[at] for at in self._open]))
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
