"""What the data of every design offer."""

from typing import Protocol

from bfcheck.problems.priors.null import Null
from bfcheck.problems.priors.protocol import PriorSet


class Data(Protocol):
    """Data whose Bayes factor depends on a prior. The table of designs finds the rest by their class."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an array of data sets, and empty for one."""

    def require_testable(self, priors: PriorSet, null: Null | None) -> None:
        """Refuse priors or a null hypothesis that these data cannot be tested under."""

    def setting(self, null: Null | None) -> list[str]:
        """The lines of a report that say what was compared."""
