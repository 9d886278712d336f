"""Bayes factors of informative hypotheses against the fraction."""

from typing import Any

from matplotlib.axes import Axes

from bfcheck.report.plots.style import as_bayes_factors, axes, literal, require, series


def plot_sensitivity(result: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each hypothesis's BF.u at the fractions of `sensitivity`."""
    require(result, "interval", "sensitivity")
    ax, fractions = axes(ax), sorted(result.results)
    ax.axhline(0, color="black", linewidth=0.8)
    for place, (label, text) in enumerate(result.hypotheses.items()):
        values = [result.results[fraction].log_bf_u[place] for fraction in fractions]
        ax.plot(fractions, values, **series(place), label=f"{label}: {literal(text, 32)}")
    ax.set(xlabel="fraction", ylabel="BF.u (above 1 favours the hypothesis over Hu)")
    as_bayes_factors(ax.yaxis)
    ax.legend(handles=ax.lines[1:13], loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax
