"""The robust interval as the observations come in."""

import math
from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from bfcheck.report.plots.style import COLOURS, as_bayes_factors, axes, require
from bfcheck.support.checks import number

if TYPE_CHECKING:
    from bfcheck.analysis.sequential import Sequential


def plot_sequential(result: "Sequential", *, threshold: float = 10.0, ax: Axes | None = None) -> Axes:
    """Draw the robust interval as the observations come in.

    Parameters
    ----------
    result : Sequential
    threshold : float
        Lines mark it and its inverse.
    ax : Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import bfcheck as bf
    >>> ax = bf.plot_sequential(bf.sequential(bf.OneSample([1.2, 2.4, 1.3, 0.1, 1.8]), bf.Cauchy()))
    """
    require(result, "first_past", "sequential")
    ax = axes(ax)
    level = math.log(number(threshold, "threshold", minimum=1))
    steps = result.landmarks(2000)
    x, lower, upper = result.observations[steps], result.log_lower[steps], result.log_upper[steps]
    ax.fill_between(x, lower, upper, color=COLOURS[0], alpha=0.25, label="robust interval")
    ax.plot(x, lower, x, upper, color=COLOURS[0], linewidth=1.2)
    ax.axhline(0, color="black", linewidth=0.8)
    ax.axhline(level, color="black", linestyle="--", linewidth=0.8, label=f"{threshold:g} and 1/{threshold:g}")
    ax.axhline(-level, color="black", linestyle="--", linewidth=0.8)
    if passed := result.first_past(threshold):
        ax.axvline(
            passed[0], color=COLOURS[1], linestyle=":", linewidth=2, label=f"first past, for {passed[1]}: {passed[0]}"
        )
    ax.set(xlabel="observations", ylabel="BF10 (above 1 favours H1)")
    as_bayes_factors(ax.yaxis)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return ax
