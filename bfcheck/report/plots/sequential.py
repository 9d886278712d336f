"""The robust interval as the observations come in."""

import math
from typing import Any

from matplotlib.axes import Axes

from bfcheck.report.plots.style import COLOURS, as_bayes_factors, axes, require
from bfcheck.support.checks import number


def plot_sequential(result: Any, *, threshold: float = 10.0, ax: Axes | None = None) -> Axes:
    """Draw the band of `sequential`, with lines at a threshold and its inverse."""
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
