"""A set of Bayes factors as a function of many evidences, and its estimate by one method."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bfcheck.models.estimators.reweighting import Family, FamilyEvidence
from bfcheck.support.diagnostics import failures

#: Each look has four times the points of the last, within a budget of points times their coordinates.
LOOKS = 5
_BUDGET = 2**28


@dataclass(frozen=True)
class SamplingPlan:
    """`combine` maps ln evidences, the families' members end to end along the last axis, to ln Bayes factors."""

    families: list[Family]
    combine: Callable[[np.ndarray], np.ndarray]


class SampledFactors:
    """The ln Bayes factors of a plan by one method: `values`, `mcse`, and which are `reliable`."""

    def __init__(self, plan: SamplingPlan, method: str, rng: np.random.Generator) -> None:
        self._combine, self._looks = plan.combine, 1
        self._fits = [FamilyEvidence(family, method, rng.spawn(1)[0]) for family in plan.families]
        self._update()

    def _update(self) -> None:
        self.anchors = sum(len(fit.anchors) for fit in self._fits)
        integrals = [integral for fit in self._fits for integral in fit.integrals]
        log_z = np.array([integral.log_z for integral in integrals])
        self.values = self._combine(log_z)
        # Block by block, so that errors shared through an anchor or a common H0 cancel or add as they should.
        errors = self._combine(log_z + np.array([integral.errors for integral in integrals]).T) - self.values
        # Where shared errors cancel exactly, rounding remains.
        self.mcse = np.hypot(np.linalg.norm(errors, axis=0), 1e-9 + 1e-14 * abs(log_z).max())
        failed = [failures(integral.diagnostics) for integral in integrals]
        # A failed part spoils a Bayes factor unless even being 20 times too small would not matter.
        doubt = 3.0 * np.random.default_rng(0).uniform(1, 2, len(log_z)) * np.array([bool(each) for each in failed])
        self.reliable = abs(self._combine(log_z + doubt) - self.values) < 1e-6
        harmless = bool(self.reliable.all())
        self.diagnostics = [
            each for integral in integrals for each in integral.diagnostics if each.passed or not harmless
        ]

    def refine(self, mcse: float) -> bool:
        """Take more points for each evidence that failed or has an error above `mcse`. False if none can."""
        wanting = [
            np.flatnonzero([each.mcse > mcse or bool(failures(each.diagnostics)) for each in fit.integrals])
            for fit in self._fits
        ]
        if self._looks == LOOKS or not 0 < sum(map(FamilyEvidence.cost, self._fits, wanting)) <= _BUDGET:
            return False
        for fit, members in zip(self._fits, wanting):
            fit.refine(members)
        self._looks += 1
        self._update()
        return True
