"""The prior and the posterior of the effect."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bfcheck.report.plots.style import COLOURS, axes, require

_NAMES = {"delta": "effect size δ", "psi": "log odds ratio ψ", "rho": "correlation ρ"}


def plot_posterior(result: object, *, ax: Axes | None = None) -> Axes:
    """Draw the effect's prior and posterior under H1; for a set, under the priors of the lowest and highest median.

    Parameters
    ----------
    result : Posterior, BayesFactor or RobustBayesFactor
    ax : Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import bfcheck as bf
    >>> ax = bf.plot_posterior(bf.posterior("r(28) = .62", bf.StretchedBeta()))
    """
    effect: Any = getattr(result, "posterior", result)
    require(effect, "densities", "posterior")
    ax, (ranges, members) = axes(ax), effect.usual
    low, high = min(ranges.min(), 0), max(ranges.max(), 0)
    margin, limit = 0.4 * (high - low) or 1, 1 - 1e-6 if effect.data.symbol == "rho" else np.inf
    near = ranges.mean() + np.ptp(ranges) * np.linspace(-1.5, 1.5, 301)
    effects = np.union1d(np.linspace(low - margin, high + margin, 501), near.clip(low - margin, high + margin)).clip(
        -limit, limit
    )
    top = 0.0
    for place, (name, prior) in enumerate({repr(each[1]): each[1] for each in members}.items()):
        if not prior.scale:
            ax.axvline(prior.loc, color=COLOURS[place], label=name)
            continue
        before, after = effect.densities(effects, prior)
        ax.plot(effects, before, "--", color=COLOURS[place], linewidth=1.1, label=f"prior {name}")
        ax.plot(effects, after, color=COLOURS[place], linewidth=2.6 - place, label="its posterior")
        top = max(top, np.nanmax(after))
    ax.axvspan(
        ranges[0, 0], ranges[1, 2], color="0.92", label="95% credible interval" + "s of the set" * (not effect.precise)
    )
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set(xlabel=_NAMES[effect.data.symbol], ylabel="density", xlim=effects[[0, -1]], ylim=(0, 1.15 * top or 1))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, fontsize="small")
    return ax
