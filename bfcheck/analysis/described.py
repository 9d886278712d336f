"""What a result says beside its Bayes factor: the data, the effect, and the same test under unequal variances."""

import math
from functools import cached_property
from typing import Self, cast

from bfcheck.analysis.posterior import Posterior
from bfcheck.closed_form.protocol import ClosedForm
from bfcheck.closed_form.t_test.unequal import Unequal
from bfcheck.problems.data.protocol import Data
from bfcheck.problems.data.t_test import Sample
from bfcheck.problems.priors.null import Null
from bfcheck.problems.priors.protocol import PriorSet
from bfcheck.problems.priors.sets import has_contamination
from bfcheck.support.display import from_log


class Described:
    """A result over some `priors`, whose further parts are computed when they are first asked for."""

    data: Data
    null: Null | None
    _closed_form: ClosedForm

    @property
    def _set(self) -> PriorSet | None:
        """The priors as a set; None for an array of them."""
        raise NotImplementedError

    def _again(self, data: Data) -> Self:
        """The same analysis of other data."""
        raise NotImplementedError

    @cached_property
    def descriptives(self) -> list[str]:
        """Lines that describe the data and give the classical test."""
        return self._closed_form.descriptives()

    @cached_property
    def posterior(self) -> Posterior | None:
        """The effect under the prior, if the design has one."""
        if (priors := self._set) is None or self._closed_form.likelihood is None:
            return None
        if getattr(priors, "epsilon", 0) == 1 or has_contamination(getattr(priors, "base", priors)):
            return None
        return Posterior(self.data, priors, self._closed_form)

    @cached_property
    def _unequal_data(self) -> tuple[Sample | None, float]:
        other = self.data.with_unequal_variances() if isinstance(self.data, Sample) and self._set else None
        return other, math.nan if other is None else Unequal(other).log_bf_variances()

    @property
    def log_bf_variances(self) -> float:
        """ln BF for unequal against equal variances, with the means left free. NaN if that does not apply."""
        return self._unequal_data[1]

    @cached_property
    def unequal_variances(self) -> Self | None:
        """The same result under unequal variances, if the data favour those."""
        other, log_bf = self._unequal_data
        return self._again(cast(Data, other)) if log_bf > 0 else None

    def _setting_lines(self) -> list[str]:
        first, *rest = self.data.setting(self.null)
        return [first, *(f"  {each}" for each in self.descriptives), *rest]

    def _effect_lines(self) -> list[str]:
        if self.posterior is None:
            return []
        under = "H1" if self.null is None else "H1 and H0 together"
        lines = [f"{self.posterior.data.symbol} under {under}: {self.posterior.line()}"]
        if (other := self.unequal_variances) and other.posterior:
            lines.append(f"  with unequal variances: {other.posterior.line()}")
        return lines

    def _variances_line(self, factors: str) -> str:
        return f"The data favour unequal variances by {from_log(self.log_bf_variances, 3)} to 1. Under those, {factors}"
