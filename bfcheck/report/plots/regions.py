"""Prior and posterior over a hypothesis's region: the picture of fit and complexity."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from scipy import stats

from bfcheck.report.plots.style import COLOURS, axes, literal, require
from bfcheck.support.display import from_log
from bfcheck.support.errors import InputError, choice

if TYPE_CHECKING:
    from bfcheck.closed_form.informative.evaluation import Informative

_SHADE = "0.85"


def _slice(result: "Informative", label: str, shown: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """The hypothesis's equalities, rows and bounds that concern only the shown parameters, and whether that is all."""
    hypothesis = result.question.set.hypotheses[list(result.hypotheses).index(label)]
    rows, bounds = hypothesis.inequalities
    level, sided = (~np.delete(each, shown, axis=1).any(axis=1) for each in (hypothesis.equalities, rows))
    return (
        hypothesis.equalities[level][:, shown],
        rows[sided][:, shown],
        bounds[sided],
        bool(level.all() and sided.all()),
    )


def plot_regions(
    result: "Informative", hypothesis: str = "H1", *, parameters: Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the prior and the posterior of one or two parameters over a hypothesis.

    The fit is the posterior's mass in the shaded region, and the complexity is the prior's.

    Parameters
    ----------
    result : Informative
    hypothesis : str
        Its label.
    parameters : list of str, optional
        By default the first two that the hypothesis constrains.
    ax : Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import bfcheck as bf
    >>> ax = bf.plot_regions(bf.informative(bf.TwoSample([1, 2, 4], [0, 1, 1]), "x > y"))
    """
    require(result, "prior_cov", "informative")
    label = choice(hypothesis, "hypothesis", result.hypotheses)
    names = result.question.set.names
    own = result.question.set.hypotheses[list(result.hypotheses).index(label)]
    if parameters is None:
        involved = np.vstack([own.equalities, own.inequalities.rows]) != 0
        parameters = list(dict.fromkeys(names[at] for at in np.nonzero(involved)[1]))[:2] or names[:1]
    if not 1 <= len(parameters) <= 2:
        raise InputError(f"The picture shows one or two parameters, but got {len(parameters)}.")
    ax = axes(ax)
    shown = [names.index(choice(name, "parameter", names)) for name in parameters]
    centre = result.question.set.centre[shown]
    chosen = list(parameters)
    curves = {
        "prior": (centre, result.prior_cov.loc[chosen, chosen].to_numpy(), COLOURS[1], "--"),
        "posterior": (
            result.estimates[chosen].to_numpy(),
            result.posterior_cov.loc[chosen, chosen].to_numpy(),
            COLOURS[0],
            "-",
        ),
    }
    ends = np.array(
        [mean + side * 2.8 * np.sqrt(cov.diagonal()) for mean, cov, *_ in curves.values() for side in (-1, 1)]
    )
    grids = np.linspace(ends.min(axis=0), ends.max(axis=0), 2001 if len(shown) == 1 else 401).T
    equalities, rows, bounds, whole = _slice(result, label, shown)
    points = np.stack(np.meshgrid(*grids), axis=-1) - centre
    margin = (points @ rows.T - bounds).min(axis=-1, initial=np.ptp(ends))
    for name, (mean, cov, colour, dash) in curves.items():
        if len(shown) == 1:
            x = np.union1d(grids[0], mean[0] + np.sqrt(cov[0, 0]) * np.linspace(-4, 4, 201))
            ax.plot(x, stats.norm.pdf(x, mean[0], np.sqrt(cov[0, 0])), dash, color=colour, label=name)
            continue
        turn = np.linspace(0, 2 * np.pi, 200)
        for share in (0.5, 0.95):
            ring = np.linalg.cholesky(cov) @ [np.cos(turn), np.sin(turn)] * np.sqrt(-2 * np.log1p(-share))
            ax.plot(*(mean[:, None] + ring), dash, color=colour, label=f"{name} (50%, 95%)" if share == 0.5 else None)
    if len(equalities) == len(shown):
        ax.plot(centre[0], centre[-1] * (len(shown) - 1), "o", color="black", label=label, clip_on=False)
    elif len(equalities):
        ax.contour(*grids, np.ma.masked_where(margin < 0, points @ equalities[0]), [0], colors="black")
        ax.plot([], [], color="black", label=label)
    elif len(rows):
        if len(shown) == 1:
            ax.fill_between(grids[0], 0, 1, where=margin > 0, color=_SHADE, transform=ax.get_xaxis_transform())
        else:
            ax.contourf(*grids, margin, [0, np.inf], colors=[_SHADE])
        ax.fill([], [], color=_SHADE, label=label)
    row = result.table.loc[label]
    masses = ", ".join(f"{name} {from_log(row[f'log_{name}'], 3)}" for name in ("fit", "complexity"))
    partial = "" if whole else "\nConstraints on other parameters are not drawn."
    ax.set_title(
        f"{label}: {literal(result.hypotheses[label])}\n{masses}, BF.u {from_log(row['log_bf_u'], 3)}{partial}",
        fontsize="medium",
    )
    ax.set(xlabel=literal(chosen[0]), ylabel=literal(chosen[1]) if len(shown) == 2 else "density")
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=3, frameon=False)
    return ax
