"""The rule that turns differences and their errors into agree, disagree or inconclusive."""

import math
from enum import StrEnum

import numpy as np

#: The chance that any band of a cross-check misses its true difference.
MISS_RATE = 0.001
# Floats reach e to about this power.
_LOG_RANGE = 700


class Verdict(StrEnum):
    """A verdict. It compares equal to its name in lower case.

    Attributes
    ----------
    AGREE, DISAGREE, INCONCLUSIVE
    """

    AGREE = "agree"
    DISAGREE = "disagree"
    INCONCLUSIVE = "inconclusive"

    def __repr__(self) -> str:
        return repr(self.value)


def difference(sampled: np.ndarray, claimed: np.ndarray) -> np.ndarray:
    """Sampled less claimed. Two logs of 0 agree."""
    with np.errstate(invalid="ignore"):
        return np.where(sampled == claimed, 0, sampled - claimed)


def judge(difference: np.ndarray, band: np.ndarray, reliable: np.ndarray | bool, tolerance: float) -> np.ndarray:
    """Return each comparison's verdict. Noise cannot earn `agree`, and a failed diagnostic decides nothing.

    A difference that is not a number, as when a claimed formula returns NaN, is outside any tolerance.
    """
    inside = abs(difference) + band < tolerance
    outside = ~(abs(difference) - band <= tolerance)
    return np.select([reliable & inside, reliable & outside], [Verdict.AGREE, Verdict.DISAGREE], Verdict.INCONCLUSIVE)


def overall(verdicts: np.ndarray) -> Verdict:
    """One sound disagreement decides. Agreement needs every comparison."""
    if np.any(verdicts == Verdict.DISAGREE):
        return Verdict.DISAGREE
    return Verdict.AGREE if np.all(verdicts == Verdict.AGREE) else Verdict.INCONCLUSIVE


def as_printed(log_value: float, value: float) -> float:
    """The log of a number that a result holds on both scales. The plain one decides, unless a float cannot hold it."""
    if abs(log_value) > _LOG_RANGE or math.isclose(value, math.exp(log_value)) or math.isnan(log_value):
        return float(log_value)
    return math.log(value) if value > 0 else math.nan
