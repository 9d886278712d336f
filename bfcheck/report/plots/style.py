"""What the figures share. Series differ in marker or dash as well as colour, so they survive grey print."""

import math
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from bfcheck.support.display import from_log
from bfcheck.support.errors import InputError
from bfcheck.support.tables import printable

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
DASHES = ("-", "--", "-.", ":")
BF10 = "BF10 (above 1 favours H1)"
SIZE = (6.4, 4.4)


def axes(ax: Axes | None) -> Axes:
    """Return the given axes, or those of a new figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=SIZE, layout="constrained")[1]


def series(place: int) -> dict[str, Any]:
    """The colour, marker and dash of a series."""
    return {"color": COLOURS[place % 6], "marker": MARKERS[place % 7], "linestyle": DASHES[place % 4]}


def literal(text: object, most: int = 60) -> str:
    """A user's text, shortened, and escaped so that matplotlib does not read it as mathematics."""
    plain = printable(" ".join(str(text).split()))
    return (plain if len(plain) <= most else plain[: most - 1] + "…").replace("$", r"\$")


class _RoundFactors(ticker.Locator):
    """Ticks on an axis of ln BF, at round values of the Bayes factor itself."""

    def __call__(self) -> Any:
        assert self.axis is not None
        low, high = np.sort(self.axis.get_view_interval()) / math.log(10)
        if high - low > 4:
            return np.array(ticker.MaxNLocator(6, integer=True).tick_values(low, high)) * math.log(10)
        decade = math.floor(low)
        if high - low > 0.9:
            steps = np.log10([1, 3] if high - low > 2 else [1, 2, 5])
            return (decade + np.arange(6)[:, None] + steps).ravel() * math.log(10)
        values = np.array(
            ticker.MaxNLocator(8, steps=[1, 2, 5]).tick_values(10 ** (low - decade), 10 ** (high - decade))
        )
        return np.log(values[values > 0]) + decade * math.log(10)


def as_bayes_factors(axis: Axis) -> None:
    """Label an axis of ln BF with Bayes factors. Plotting the logs copes with values past the range of floats."""
    axis.set_major_locator(_RoundFactors())
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: from_log(value)))


def dataset_of(result: Any, variables: str, maker: str) -> xr.Dataset:
    """The numbers of a result, or a saved one, which must hold one of these `variables`."""
    dataset = result.to_dataset() if hasattr(result, "to_dataset") and not isinstance(result, xr.DataArray) else result
    if not isinstance(dataset, xr.Dataset) or not any(name in dataset for name in variables.split()):
        saved = " A file of the first format may lack what it needs." * isinstance(result, xr.Dataset)
        raise InputError(
            f"This plot takes the result of {maker}(), but got {type(result).__name__}.{saved} bf.plot takes any."
        )
    return dataset


def legend_above(ax: Axes, columns: int = 3, **options: Any) -> None:
    """Put the legend where it hides nothing."""
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1.02), ncols=columns, frameon=False, **options)
