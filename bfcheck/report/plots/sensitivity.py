"""Bayes factors of informative hypotheses against the fraction."""

from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from bfcheck.report.plots.style import as_bayes_factors, axes, literal, require, series

if TYPE_CHECKING:
    from bfcheck.closed_form.informative.sensitivity import Sensitivity


def plot_sensitivity(result: "Sensitivity", *, ax: Axes | None = None) -> Axes:
    """Draw each hypothesis's BF.u against the fraction.

    Parameters
    ----------
    result : Sensitivity
    ax : Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import bfcheck as bf
    >>> ax = bf.plot_sensitivity(bf.sensitivity(bf.TwoSample([1, 2, 4], [0, 1, 1]), "x = y"))
    """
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
