"""The PyMC models of two proportions: reduced for any number of studies, and plain."""

from collections.abc import Callable, Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bfcheck.models.density.densities import Tensor
from bfcheck.models.designs.effects.pieces import Setup
from bfcheck.models.designs.effects.several import Several
from bfcheck.models.designs.plain import Likelihood
from bfcheck.problems.data.proportions import TwoProportions
from bfcheck.support.checks import refuse_unused


class ProportionStudies(Several):
    """Rows of both groups' successes, and then their sizes."""

    @staticmethod
    def row(study: TwoProportions) -> Sequence[float]:
        return *study.successes, *study.n

    def _log_odds(self) -> tuple[np.ndarray, np.ndarray]:
        """Each group's, and the precision of that."""
        won, n = self.columns[:2] + 0.5, self.columns[2:] + 1
        return np.log(won / (n - won)), won * (n - won) / n

    def estimates(self) -> tuple[np.ndarray, np.ndarray]:
        odds, precisions = self._log_odds()
        return odds[0] - odds[1], 1 / (1 / precisions).sum(axis=0)

    def setup(self, effect: float) -> Setup:
        odds, precisions = self._log_odds()
        total = precisions.sum(axis=0) + 1
        start = (precisions * (odds - np.array([[effect], [-effect]]) / 2)).sum(axis=0) / total
        return dict(zip(("won_x", "won_y", "n_x", "n_y"), self.columns)), {"beta": (start, total**-0.5)}

    @staticmethod
    def observe(effect: Tensor, statistics: Callable[[str], Tensor]) -> None:
        won, n = ([statistics(f"{name}_{group}") for group in "xy"] for name in ("won", "n"))
        beta = pm.Normal("beta", shape=n[0].shape)
        for side, odds in enumerate((beta + effect / 2, beta - effect / 2)):
            pm.Potential(
                f"successes_{side}", -won[side] * pt.softplus(-odds) - (n[side] - won[side]) * pt.softplus(odds)
            )


def observe_proportions(data: TwoProportions, psi: Tensor, likelihood: Likelihood | None, suffix: str = "") -> None:
    """Add two groups with this log odds ratio to a plain model."""
    refuse_unused("on counts", likelihood=likelihood)
    log_odds = pm.Normal(f"beta{suffix}") + psi * np.array([0.5, -0.5])
    pm.Binomial(f"successes{suffix}", data.n, logit_p=log_odds, observed=data.successes)
