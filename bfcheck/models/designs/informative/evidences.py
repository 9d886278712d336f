"""Which evidences the sampled route needs for the table of informative hypotheses, and how they combine.

Each mass is a ratio Z(H) / Z(Hu) of a constrained model's evidence to the free one's: under the likelihood for the
fit, under its fraction for the complexity, and under the raw data's likelihood for the full model.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from bfcheck.models.designs.informative.integrals import Integrand, RegionIntegral, as_families, region_integral
from bfcheck.models.designs.informative.outside import Outside
from bfcheck.models.designs.informative.summaries import approximation, invert
from bfcheck.models.estimators.bayes_factors import Decomposition
from bfcheck.problems.hypotheses.hypothesis_set import HypothesisSet
from bfcheck.problems.hypotheses.polyhedra import HalfSpaces
from bfcheck.problems.hypotheses.question import Question

# Above this share, the outside is found well enough as 1 less the inside. Rarer ones get evidences of their own.
_COMMON = 0.2
# Above this share, counting the free model's points is cheaper than sampling pieces. Below the second it is hopeless.
_COUNTABLE, _TOO_RARE_TO_COUNT = 0.5, 0.002

#: The columns of the table, as `combine` gives them for each row: the hypotheses, then Hu, then Hc.
COLUMNS = ("fit", "complexity", "bf_u", "bf_c", "pmp_a", "pmp_b", "pmp_c")

#: A mass as a function of all ln evidences.
type _Mass = Callable[[np.ndarray], np.ndarray]


def _constant(value: float) -> _Mass:
    return lambda log_z: np.full(log_z.shape[:-1], value)


class _Masses:
    """Collects the integrals that the masses of one set of hypotheses need."""

    def __init__(self, hypotheses: HypothesisSet) -> None:
        self.integrals: list[RegionIntegral] = []
        #: Whether Hc was too rare to count and had too many pieces to sample.
        self.without_complement = False
        self.complement_is_empty = False
        self._hypotheses = hypotheses.hypotheses
        self._open = [at for at, each in enumerate(self._hypotheses) if not len(each.equalities)]
        self._outsides = {
            some: Outside([self._hypotheses[at].inequalities for at in some])
            for some in [*((at,) for at in self._open), tuple(self._open)]
            if some
        }
        self._no_rows = np.zeros((0, len(hypotheses.names)))

    def _add(self, integral: RegionIntegral) -> int:
        self.integrals.append(integral)
        return len(self.integrals) - 1

    def under(
        self, integrand: Integrand, mean: np.ndarray, cov: np.ndarray, known: Sequence[_Mass] | None = None
    ) -> list[_Mass]:
        """The mass of each hypothesis, of the outside of each, and of Hc. The integrand is roughly N(mean, cov).

        `known` holds those under the same integrand at another scale, which a cone about its centre keeps.
        """
        everywhere, count = HalfSpaces(self._no_rows, np.zeros(0)), len(self._hypotheses)
        whole = self._add(region_integral(integrand, self._no_rows, everywhere))

        def is_cone(some: Sequence[int]) -> bool:
            return all(at in self._open and not self._hypotheses[at].inequalities.bounds.any() for at in some)

        def share_of(places: list[int]) -> _Mass:
            return lambda log_z: np.logaddexp.reduce(log_z[..., places], axis=-1) - log_z[..., whole]

        def outside_of(some: tuple[int, ...]) -> _Mass:
            outside = self._outsides[some]
            share = outside.rough_share(mean, cov)
            if share > _COMMON and outside.disjoint:
                return lambda log_z: np.log(1 - sum(np.exp(inside[at](log_z)) for at in some))
            if share > _COUNTABLE or (outside.pieces is None and share > _TOO_RARE_TO_COUNT):
                return share_of([self._add(region_integral(integrand, self._no_rows, everywhere, outside))])
            if outside.pieces is None:
                self.without_complement = True
                return _constant(math.nan)
            parts = [
                region_integral(integrand, self._no_rows, outside.piece(each), outside, outside.pieces)
                for each in outside.pieces
            ]
            self.complement_is_empty |= not parts
            return share_of([self._add(each) for each in parts]) if parts else _constant(-math.inf)

        inside = [
            known[at]
            if known and is_cone([at])
            else share_of([self._add(region_integral(integrand, each.equalities, each.inequalities))])
            for at, each in enumerate(self._hypotheses)
        ]
        rest = [
            _constant(0.0)
            if at not in self._open
            else known[count + at]
            if known and is_cone([at])
            else outside_of((at,))
            for at in range(count)
        ]
        if len(self._open) < 2:
            return [*inside, *rest, rest[self._open[0]] if self._open else _constant(0.0)]
        return [*inside, *rest, known[-1] if known and is_cone(self._open) else outside_of(tuple(self._open))]


def _table(fit: np.ndarray, complexity: np.ndarray, log_weights: np.ndarray) -> np.ndarray:
    """The COLUMNS, as (..., column, row) logs, from masses in the order of `_Masses.under`. NaN does not apply."""
    count = len(log_weights) - 2
    table = np.full((*fit.shape[:-1], len(COLUMNS), count + 2), np.nan)
    for column, masses in enumerate((fit, complexity)):
        table[..., column, :count], table[..., column, count], table[..., column, -1] = (
            masses[..., :count],
            0,
            masses[..., -1],
        )
    table[..., 2, :] = table[..., 0, :] - table[..., 1, :]
    table[..., 3, :count] = table[..., 2, :count] - (fit - complexity)[..., count:-1]
    for column, rivals in enumerate(([], [count], [count + 1]), 4):
        rows = [*range(count), *rivals]
        weighted = (table[..., 2, :] + log_weights)[..., rows]
        table[..., column, rows] = weighted - special.logsumexp(weighted, axis=-1, keepdims=True)
    return table


def _whitener(cov: np.ndarray) -> np.ndarray:
    return linalg.solve_triangular(np.linalg.cholesky(cov), np.eye(len(cov)), lower=True)


class HypothesisEvidences(NamedTuple):
    """`combine` gives (..., model, fraction, column, row): bain's model, and then the full one if there is one."""

    decomposition: Decomposition
    has_full_model: bool
    #: Whether Hc could not be sampled, and whether it has nothing to sample.
    without_complement: bool
    complement_is_empty: bool


def hypothesis_evidences(question: Question, fractions: Sequence[float]) -> HypothesisEvidences:
    """The table of a question at each fraction, from its raw data and the rows of its hypotheses."""
    data, hypotheses = approximation(question.source), question.set
    select = np.eye(len(question.names))[[question.names.index(name) for name in hypotheses.names]]
    sizes = np.full_like(data.sizes, data.sizes.mean()) if question.single_fraction else data.sizes
    unit_prior = (
        data.cov * sizes[0] / hypotheses.rank
        if len(sizes) == 1
        else invert(data.precision(hypotheses.rank / (len(sizes) * sizes)))
    )
    priors = [select @ unit_prior @ select.T / fraction for fraction in fractions]
    mean, cov = select @ data.values - hypotheses.centre, select @ data.cov @ select.T
    masses, origin, same = _Masses(hypotheses), np.zeros(len(select)), np.eye(len(select))

    fits = [[masses.under(Integrand(_whitener(cov), mean, same), mean, cov)] * len(priors)]
    complexities: list[list[_Mass]] = []
    for prior in priors:
        complexities.append(
            masses.under(Integrand(_whitener(prior), origin, same), origin, prior, next(iter(complexities), None))
        )
    without_complement = masses.without_complement
    if data.likelihood is not None:
        likelihood = data.likelihood
        likelihood = likelihood._replace(
            projected=likelihood.projected - likelihood.design @ select.T @ hypotheses.centre
        )
        rows = np.vstack([part for each in hypotheses.hypotheses for part in (each.equalities, each.inequalities.rows)])
        fits.append([])
        for prior in priors:
            # bain's prior on the contrasts that the hypotheses mention, and flat in every other direction.
            white = rows @ np.linalg.cholesky(prior)
            contrasts = linalg.orth((white / np.linalg.norm(white, axis=1, keepdims=True)).T, rcond=1e-9).T
            full = Integrand(contrasts @ _whitener(prior) @ select, np.zeros(select.shape[1]), select, likelihood)
            fits[1].append(masses.under(full, mean, cov))
    evidences = as_families(masses.integrals)

    def combine(log_z: np.ndarray) -> np.ndarray:
        logs = evidences.combine(log_z)

        def values(by_fraction: list[list[_Mass]]) -> np.ndarray:
            return np.stack([np.stack([mass(logs) for mass in each], axis=-1) for each in by_fraction], axis=-2)

        return np.stack([_table(values(fit), values(complexities), question.log_weights) for fit in fits], axis=-4)

    return HypothesisEvidences(
        Decomposition(evidences.families, combine), len(fits) > 1, without_complement, masses.complement_is_empty
    )
