"""The Bayes factor over a set of priors."""

import math
from typing import Any, cast

import numpy as np
import xarray as xr
from matplotlib import patheffects
from matplotlib.axes import Axes

from bfcheck.analysis.robust import RobustBayesFactor
from bfcheck.problems.priors.effect import range_text
from bfcheck.problems.priors.protocol import Box, Member, PriorSet
from bfcheck.problems.priors.settings import SettingBox
from bfcheck.report.plots.style import COLOURS, DASHES, as_bayes_factors, axes, literal, require, series
from bfcheck.support.display import from_log
from bfcheck.support.errors import InputError

_NAMES = {
    "mean": "prior mean",
    "var": "prior variance",
    "sd": "prior standard deviation",
    "loc": "prior location",
    "scale": "prior scale",
    "g": "g",
    "point": "effect that holds the free share of the prior",
}


def _title(dim: str, priors: PriorSet) -> str:
    if isinstance(priors, SettingBox):
        return f"stretch of the prior of {literal(dim)}" if dim in priors.stretched else literal(dim)
    return _NAMES.get(str(dim), literal(dim))


def _place(box: Box, prior: Member, dim: str) -> float:
    return next(axis.shown(value) for axis, value in zip(box.axes, box.coordinates(prior)) if axis.name == dim)


def _mark_extremes(ax: Axes, result: RobustBayesFactor, dims: list[str]) -> None:
    ends = [
        ("lowest", "v", result.prior_at_lower, result.log_lower),
        ("highest", "^", result.prior_at_upper, result.log_upper),
    ]
    for name, marker, prior, value in ends:
        x, y = [*(_place(cast(Box, result.priors), prior, dim) for dim in dims), value][:2]
        label = f"{name}: {from_log(value, 3)}"
        ax.plot(x, y, marker, ms=11, mfc="white", mec="black", mew=1.5, clip_on=False, zorder=5, label=label)


def _box(ax: Axes, surface: xr.DataArray) -> None:
    x, y, values = *(surface[dim].values for dim in surface.dims), surface.values.T
    # A corner that the data rule out by hundreds of orders would leave one colour for all the rest.
    floor = max(values.min(), min(np.quantile(values, 0.1), 0) - 5)
    levels = np.linspace(floor, values.max() + 1e-12, 21)
    filled = ax.contourf(
        x, y, values, levels=levels, cmap="cividis", extend="min" if floor > values.min() else "neither"
    )
    bar = ax.figure.colorbar(filled, ax=ax, label="BF10 (above 1 favours H1)")
    as_bayes_factors(bar.ax.yaxis)
    if values.min() < 0 < values.max():
        halo: list[Any] = [patheffects.withStroke(linewidth=4, foreground="white")]
        ax.contour(x, y, values, levels=[0], colors="black", linewidths=1.8).set_path_effects(halo)
        ax.plot([], [], color="black", label="BF10 = 1")
        bar.ax.axhline(0, color="black")


def _experts(ax: Axes, surface: xr.DataArray) -> None:
    rows = np.arange(surface.sizes["expert"])
    ax.plot(surface.values, [rows, rows], color=COLOURS[0], marker="o", linewidth=3)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_yticks(rows, [literal(name, 30) for name in surface["expert"].values])
    ax.set(xlabel="BF10 (above 1 favours H1)", ylim=(len(rows) - 0.5, -0.5))
    as_bayes_factors(ax.xaxis)


def _lines(ax: Axes, result: RobustBayesFactor) -> None:
    """More than two axes: one line for each, the most influential first."""
    ranges = {axis.name: range_text((axis.low, axis.high)) for axis in cast(Box, result.priors).axes}
    for place, name in enumerate(result.influence):
        line = result.surface.sel(hyperparameter=name)
        ax.plot(line["position"], line, **series(place), markevery=5, label=f"{literal(name, 20)} {ranges[name]}")
    ax.axhspan(result.log_lower, result.log_upper, color="0.92", label="whole set")
    ax.set(xlabel="one hyperparameter from low to high, the others at their middle", ylabel="BF10 (above 1 favours H1)")
    ax.set_xticks([0, 0.5, 1], ["low", "middle", "high"])
    as_bayes_factors(ax.yaxis)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)


def _point(ax: Axes, result: RobustBayesFactor) -> None:
    """One prior: its Bayes factor on the scale of evidence."""
    value, reach = result.log_lower, max(1.2 * abs(result.log_lower), math.log(150))
    for low, shade in zip(np.log([3, 10, 30, 100]), ("0.95", "0.9", "0.85", "0.8")):
        ax.axvspan(low, reach, color=shade)
        ax.axvspan(-reach, -low, color=shade)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.errorbar(value, 0, xerr=2 * result.mcse, fmt="o", color=COLOURS[0], ms=9)
    ax.annotate(f"BF10 = {from_log(value, 3)}", (value, 0), (0, 12), textcoords="offset points", ha="center")
    ax.set(xlabel="BF10 (above 1 favours H1); shades begin at 3, 10, 30 and 100 to 1", xlim=(-reach, reach), yticks=[])
    as_bayes_factors(ax.xaxis)


def plot_surface(result: RobustBayesFactor, *, ax: Axes | None = None) -> Axes:
    """Draw BF10 over a set of priors, with its extremes and the line where it is 1.

    Parameters
    ----------
    result : RobustBayesFactor
    ax : Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import bfcheck as bf
    >>> ax = bf.plot_surface(bf.robust_bayes_factor(bf.OneSample.from_t(2.5, 30), bf.CauchySet(scale=(0.1, 2))))
    """
    require(result, "surface", "robust_bayes_factor")
    if result.data.shape:
        raise InputError("A surface shows one data set, but the data are an array. Pick one case.")
    ax, surface = axes(ax), result.surface
    if "expert" in surface.dims:
        _experts(ax, surface)
        return ax
    if "position" in surface.dims or surface.size == 1:
        (_point if surface.size == 1 else _lines)(ax, result)
        return ax
    dims = [str(dim) for dim in surface.dims if surface.sizes[dim] > 1 and dim != "bound"] or [str(surface.dims[-1])]
    own = result.priors.axes if isinstance(result.priors, Box) else ()
    scales = ["log" if any(axis.name == dim and axis.kind == "factor" for axis in own) else "linear" for dim in dims]
    titles = [_title(dim, result.priors) for dim in dims]
    if len(dims) == 2:
        _box(ax, surface.squeeze())
        ax.set(xlabel=titles[0], ylabel=titles[1], xscale=scales[0], yscale=scales[1])
    else:
        curves = np.unique(surface.values.reshape(-1, surface.sizes[dims[0]]), axis=0)
        for place, curve in enumerate(curves):
            label = ("least", "most")[place] + " favourable base prior" if len(curves) > 1 else None
            ax.plot(surface[dims[0]], curve, color=COLOURS[place], linestyle=DASHES[place], label=label)
        ax.axhline(0, color="black", linewidth=0.8, label="BF10 = 1")
        ax.set(xlabel=titles[0], ylabel="BF10 (above 1 favours H1)", xscale=scales[0])
        as_bayes_factors(ax.yaxis)
    if "point" not in dims:
        _mark_extremes(ax, result, dims)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1.03), ncols=3, frameon=False)
    return ax
