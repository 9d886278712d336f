"""The sampled Bayes factors against the closed form."""

import numpy as np
from matplotlib.axes import Axes

from bfcheck.report.plots.style import as_bayes_factors, axes, dataset_of, series


def plot_agreement(result: object, *, ax: Axes | None = None) -> Axes:
    """Draw each sampled value's gap from the closed form, with its 99.9% band, against the tolerance.

    Parameters
    ----------
    result : CrossCheck
    ax : Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import bfcheck as bf
    >>> ax = bf.plot_agreement(bf.crosscheck(bf.OneSample.from_t(2.5, 30), bf.NormalSet(sd=(0.5, 1)), rng=1))
    """
    data = dataset_of(result, "sampled", "crosscheck")
    ax, tolerance, reference = axes(ax), data.attrs["tolerance"], data.attrs.get("reference", "the closed form")
    closed_form = data["closed_form"].values.ravel()
    crowded = len(closed_form) > 60
    ax.axhspan(-tolerance, tolerance, color="0.92", label=f"tolerance ±{tolerance:g}")
    ax.axhline(0, color="black", linewidth=0.8)
    for place, method in enumerate(data["estimator"].values):
        own, style = data.isel(estimator=place), series(place)
        gap = own["sampled"].values.ravel() - closed_form
        band = own["band"].values.ravel()
        ax.vlines(closed_form, gap - band, gap + band, color=style["color"], alpha=0.2 if crowded else 0.8, linewidth=1)
        face = "none" if place else style["color"]
        ax.plot(
            closed_form,
            gap,
            style["marker"],
            color=style["color"],
            mfc=face,
            ms=3 if crowded else 6,
            label=method,
            zorder=3,
        )
    reach = max(1.3 * tolerance, *np.abs(ax.get_ylim()))
    ax.set(xlabel=f"Bayes factor by {reference}", ylabel=f"sampled − {reference} (ln BF)", ylim=(-reach, reach))
    if np.ptp(closed_form) < 0.1:
        ax.set_xlim(closed_form.mean() - 0.5, closed_form.mean() + 0.5)
    as_bayes_factors(ax.xaxis)
    ax.legend(
        title=f"Verdict: {data.attrs['verdict']}. Lines are 99.9% bands.",
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=3,
        frameon=False,
    )
    return ax
