"""Assembles the page: the result, its figures, the diagnostics, a methods paragraph, versions and seed."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
from matplotlib.figure import Figure

from bfcheck.analysis.planning import Plan
from bfcheck.analysis.robust import RobustBayesFactor
from bfcheck.analysis.sequential import Sequential
from bfcheck.closed_form.informative.evaluation import Informative
from bfcheck.closed_form.informative.sensitivity import Sensitivity
from bfcheck.files.storage import recorded_seed, versions
from bfcheck.report.methods_text import methods_text
from bfcheck.report.plots.agreement import plot_agreement
from bfcheck.report.plots.posterior import plot_posterior
from bfcheck.report.plots.regions import plot_regions
from bfcheck.report.plots.sensitivity import plot_sensitivity
from bfcheck.report.plots.sequential import plot_sequential
from bfcheck.report.plots.style import SIZE
from bfcheck.report.plots.surface import plot_surface
from bfcheck.support.atomic import write_atomically
from bfcheck.support.checks import Seed
from bfcheck.support.display import printable
from bfcheck.support.errors import InputError

if TYPE_CHECKING:
    from bfcheck.validation.crosscheck.result import CrossCheck

_MOST_PICTURES = 6


def _drawings(result: object) -> dict[str, Callable[..., object]]:
    """Each figure's caption, and what draws it."""
    if isinstance(result, RobustBayesFactor):
        effect = (
            {"The prior and the posterior of the effect": partial(plot_posterior, result)} if result.posterior else {}
        )
        return {"The Bayes factor over the set of priors": partial(plot_surface, result)} | effect
    if isinstance(result, Sequential):
        return {"The robust interval after each observation": partial(plot_sequential, result)}
    if isinstance(result, Sensitivity):
        return _drawings(result.main) | {"Sensitivity to the fraction": partial(plot_sensitivity, result)}
    if isinstance(result, Informative):
        return {
            f"Prior and posterior over {label}": partial(plot_regions, result, label)
            for label in list(result.hypotheses)[:_MOST_PICTURES]
        }
    if isinstance(result, Plan):
        return {}
    raise InputError("A report takes the result of robust_bayes_factor, sequential, plan, informative or sensitivity.")


def _png(draw: Callable[..., object]) -> str:
    figure, image = Figure(SIZE, layout="constrained"), io.BytesIO()
    draw(ax=figure.subplots())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(image, format="png", dpi=200)
    return base64.b64encode(image.getvalue()).decode()


def write_report(
    result: object, path: str | Path, *, check: "CrossCheck | None" = None, seed: Seed = None, notes: str = ""
) -> None:
    """Write one HTML page that needs no other file: the result, its figures, and a paragraph for a paper.

    Parameters
    ----------
    result
        Of `robust_bayes_factor`, `sequential`, `plan`, `informative` or `sensitivity`.
    path : str or Path
    check : CrossCheck, optional
        The cross-check of this result. One of other data, priors or options is refused.
    seed : int or Generator, optional
    notes : str
        Further lines below the result.

    Returns
    -------
    None

    Examples
    --------
    >>> import bfcheck as bf
    >>> bf.write_report(bf.robust_bayes_factor(bf.OneSample.from_t(2.5, 30), bf.CauchySet(scale=(0.5, 1))), "t.html")
    """
    drawings = _drawings(result)
    if check is not None:
        if not hasattr(check, "require_about"):
            raise InputError(f"check takes the result of crosscheck(), but got {type(check).__name__}.")
        check.require_about(result)
        drawings["The sampled route against the closed form"] = partial(plot_agreement, check)
    shown = [result.main, result] if isinstance(result, Sensitivity) else [result]
    paragraph, references = methods_text(result, check)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("bfcheck.report"), autoescape=True, finalize=lambda value: printable(str(value))
    )
    page = pages.get_template("report.html").render(
        title=str(shown[0]).splitlines()[0],
        summary="\n\n".join([*map(str, shown), notes]).strip(),
        check=check,
        figures={caption: _png(draw) for caption, draw in drawings.items()},
        paragraph=paragraph,
        references=references,
        versions=versions(),
        seed=None if seed is None else recorded_seed(seed),
    )
    write_atomically(Path(path), page.encode(errors="replace"))
