"""The Bayes factor over a set of priors."""

from collections.abc import Hashable
from typing import Any, cast

import numpy as np
import xarray as xr
from matplotlib import patheffects
from matplotlib.axes import Axes

from bfcheck.analysis.robust import RobustBayesFactor
from bfcheck.problems.priors.protocol import Box, Member
from bfcheck.report.plots.style import COLOURS, DASHES, as_bayes_factors, axes, literal, require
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


def _title(dim: Hashable) -> str:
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
    ax.set(xlabel=_title(surface.dims[0]), ylabel=_title(surface.dims[1]))


def _experts(ax: Axes, surface: xr.DataArray) -> None:
    rows = np.arange(surface.sizes["expert"])
    ax.plot(surface.values, [rows, rows], color=COLOURS[0], marker="o", linewidth=3)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_yticks(rows, [literal(name, 30) for name in surface["expert"].values])
    ax.set(xlabel="BF10 (above 1 favours H1)", ylim=(len(rows) - 0.5, -0.5))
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
    dims = [str(dim) for dim in surface.dims if surface.sizes[dim] > 1 and dim != "bound"] or [str(surface.dims[-1])]
    if len(dims) == 2:
        _box(ax, surface)
    else:
        curves = np.unique(surface.values.reshape(-1, surface.sizes[dims[0]]), axis=0)
        for place, curve in enumerate(curves):
            label = ("least", "most")[place] + " favourable base prior" if len(curves) > 1 else None
            ax.plot(surface[dims[0]], curve, color=COLOURS[place], linestyle=DASHES[place], label=label)
        ax.axhline(0, color="black", linewidth=0.8, label="BF10 = 1")
        ax.set(
            xlabel=_title(dims[0]), ylabel="BF10 (above 1 favours H1)", xscale="log" if surface.ndim == 1 else "linear"
        )
        as_bayes_factors(ax.yaxis)
    if "point" not in dims:
        _mark_extremes(ax, result, dims)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1.03), ncols=3, frameon=False)
    return ax
