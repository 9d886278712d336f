"""The reliability diagram."""

from matplotlib.axes import Axes

from bfcheck.report.plots.style import COLOURS, axes, dataset_of


def plot_calibration(result: object, *, ax: Axes | None = None) -> Axes:
    """Draw how often H1 made the data against the probability that the Bayes factor gave it.

    Parameters
    ----------
    result : Calibration
    ax : Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import bfcheck as bf
    >>> ax = bf.plot_calibration(bf.calibrate(bf.Cauchy(), rng=1))
    """
    data = dataset_of(result, "predicted", "calibrate")
    ax = axes(ax)
    ax.plot([0, 1], [0, 1], color="black", linewidth=0.8, label="calibrated")
    ax.errorbar(
        data["predicted"],
        data["observed"],
        2 * data["observed_mcse"],
        fmt="o",
        color=COLOURS[0],
        capsize=3,
        label="simulated, ± 2 standard errors",
    )
    ax.set(
        xlabel="P(H1 | data) by the Bayes factor",
        ylabel="share of data sets from H1",
        xlim=(-0.02, 1.02),
        ylim=(-0.02, 1.02),
    )
    ax.set_title(f"Verdict: {data.attrs['verdict']} ({data.sizes['simulation']:,} data sets)", fontsize="medium")
    ax.legend(loc="upper left", frameon=False)
    return ax
