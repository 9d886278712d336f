"""Bayes factors of informative hypotheses against the fraction."""

from matplotlib.axes import Axes

from bfcheck.report.plots.style import as_bayes_factors, axes, dataset_of, legend_above, literal, series


def plot_sensitivity(result: object, *, ax: Axes | None = None) -> Axes:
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
    data = dataset_of(result, "fraction", "sensitivity").sortby("fraction")
    ax, fractions = axes(ax), data["fraction"].values
    ax.axhline(0, color="black", linewidth=0.8)
    for place, label in enumerate(data["row"].values[:-2]):
        own = data.sel(row=label)
        ax.plot(
            fractions, own["log_bf_u"].values, **series(place), label=f"{label}: {literal(own['text'].values[0], 32)}"
        )
    ax.set(xlabel="fraction", ylabel="BF.u (above 1 favours the hypothesis over Hu)")
    as_bayes_factors(ax.yaxis)
    legend_above(ax, 2, handles=ax.lines[1:13])
    return ax
