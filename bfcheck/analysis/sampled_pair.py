"""The Bayes factor of a user's pair of models. It has no formula, so a reweighted sample stands in for one."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bfcheck.analysis.model_pair import ModelPair
from bfcheck.closed_form.protocol import ClosedForm
from bfcheck.models.estimators.bayes_factors import SampledFactors
from bfcheck.models.estimators.protocol import method_text
from bfcheck.models.estimators.table import estimator_name
from bfcheck.models.user.model import UserModel
from bfcheck.models.user.pair import PairEvidence
from bfcheck.problems.priors.protocol import GRID, Member, PriorSet
from bfcheck.problems.priors.settings import Setting
from bfcheck.support.checks import Numbers, generator, number
from bfcheck.support.diagnostics import TARGET_MCSE, Diagnostic, size_check, worst_of_each
from bfcheck.support.progress import stages
from bfcheck.support.threads import single_threaded


class SampledPair(ClosedForm):
    """ln BF10 as a smooth function of the setting. Only `prepare` and `sharpen` add to the sample."""

    costly = True

    def __init__(
        self,
        data: ModelPair,
        rng: np.random.Generator,
        method: str = "bridge",
        target_mcse: float = TARGET_MCSE,
        progress: bool = True,
    ) -> None:
        self.data, self.estimator, self._progress = data, estimator_name(method), progress
        self._target = number(target_mcse, "target_mcse", minimum=0, strict=True)
        self._seed, self._sides = int(rng.integers(2**63)), data.sides()
        self._fingerprints = [UserModel.of(side.model).fingerprint for side in self._sides]
        #: The settings that span the set, and those that were sharpened, from which the sample can be made again.
        self._members: list[Setting] = []
        self._sharpened: list[list[Setting]] = []
        self._checked: tuple[int, tuple[Diagnostic, ...]] = -1, ()

    def prepare(self, priors: PriorSet) -> None:
        self._members = [self.data.setting_of(each) for each in priors.grid(GRID, self.likely)]

    @cached_property
    def _evidence(self) -> PairEvidence:
        with single_threaded(), stages("bfcheck", self._progress) as stage:
            evidence = PairEvidence(
                self._sides, self._members, self.estimator, generator(self._seed), self._target, stage
            )
            stage("reweighting over the set" if len(self._members) > 1 else "adding points")
            evidence.at(evidence.table(self._members)).reach(self._target)
            for members in self._sharpened:
                self._sharpen(evidence, members)
        return evidence

    def _sharpen(self, evidence: PairEvidence, members: list[Setting]) -> bool:
        settings = evidence.table(members)
        return evidence.vet(settings) | evidence.at(settings).reach(self._target)

    def sharpen(self, priors: Sequence[Member]) -> bool:
        evidence, members = self._evidence, [self.data.setting_of(each) for each in priors]
        self._sharpened.append(members)
        with single_threaded():
            return self._sharpen(evidence, members)

    def _factors(self, prior: Member) -> tuple[SampledFactors, tuple[int, ...]]:
        settings, shape = self._evidence.unpacked(self.data.setting_of(prior))
        with single_threaded():
            return self._evidence.at(settings), shape

    def log_bf10(self, prior: Member, cases: np.ndarray | None = None) -> Numbers:
        factors, shape = self._factors(prior)
        return factors.values.reshape(shape)

    def error(self, prior: Member) -> tuple[Numbers, tuple[Diagnostic, ...]]:
        """The checks take in the whole set, since an end may lie wherever the sample is unsound."""
        factors, shape = self._factors(prior)
        checks = [*factors.diagnostics(np.arange(len(factors.values))), *self._checks_of_set()]
        return factors.mcse.reshape(shape), worst_of_each([*checks, size_check(factors.mcse.max(), self._target)])

    def _checks_of_set(self) -> tuple[Diagnostic, ...]:
        if self._checked[0] != len(self._sharpened):
            factors = self._evidence.at(self._evidence.table(self._members))
            checks = worst_of_each(
                [*factors.diagnostics(np.arange(len(self._members))), size_check(factors.mcse.max(), self._target)]
            )
            self._checked = len(self._sharpened), checks
        return self._checked[1]

    @property
    def method(self) -> str:  # type: ignore[override]
        use = " reweighted over the set" * (len(self._members) > 1)
        return method_text(self.estimator, self._evidence.anchors, self._evidence.steps, use)

    @property
    def subject(self) -> dict[str, object]:
        return {"models' data": self._fingerprints}

    def __getstate__(self) -> dict[str, object]:
        # What was compiled cannot be pickled. The seed makes it again.
        return {name: value for name, value in vars(self).items() if name not in ("_evidence", "_sides")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _sides=state["data"].sides())
