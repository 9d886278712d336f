"""Assembles the page: the result, its figures, the diagnostics, a methods paragraph, versions and seed."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from bfcheck.analysis.planning import Plan
from bfcheck.analysis.robust import RobustBayesFactor
from bfcheck.analysis.sequential import Sequential
from bfcheck.closed_form.informative.evaluation import Informative
from bfcheck.closed_form.informative.sensitivity import Sensitivity
from bfcheck.files.storage import versions
from bfcheck.report.methods_text import methods_text
from bfcheck.report.plots.agreement import plot_agreement
from bfcheck.report.plots.regions import plot_regions
from bfcheck.report.plots.sensitivity import plot_sensitivity
from bfcheck.report.plots.sequential import plot_sequential
from bfcheck.report.plots.style import SIZE
from bfcheck.report.plots.surface import plot_surface
from bfcheck.support.atomic import write_atomically
from bfcheck.support.display import printable
from bfcheck.support.errors import InputError

_MOST_PICTURES = 6


def _drawings(result: Any) -> dict[str, Callable[..., Any]]:
    """Each figure's caption, and what draws it."""
    if isinstance(result, RobustBayesFactor):
        return {"The Bayes factor over the set of priors": partial(plot_surface, result)}
    if isinstance(result, Sequential):
        return {"The robust interval after each observation": partial(plot_sequential, result)}
    if isinstance(result, Sensitivity):
        return _drawings(next(iter(result.results.values()))) | {
            "Sensitivity to the fraction": partial(plot_sensitivity, result)
        }
    if isinstance(result, Informative):
        return {
            f"Prior and posterior over {label}": partial(plot_regions, result, label)
            for label in list(result.hypotheses)[:_MOST_PICTURES]
        }
    if isinstance(result, Plan):
        return {}
    raise InputError("A report takes the result of robust_bayes_factor, sequential, plan, informative or sensitivity.")


def _png(draw: Callable[..., Any]) -> str:
    figure, image = Figure(SIZE, layout="constrained"), io.BytesIO()
    draw(ax=figure.subplots())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(image, format="png", dpi=200)
    return base64.b64encode(image.getvalue()).decode()


def write_report(result: Any, path: str | Path, *, check: Any = None, seed: int | None = None, notes: str = "") -> None:
    """Write one HTML page that needs no other file, for a result and optionally its cross-check."""
    drawings = _drawings(result)
    if check is not None:
        drawings["The sampled route against the closed form"] = partial(plot_agreement, check)
    shown = [next(iter(result.results.values())), result] if isinstance(result, Sensitivity) else [result]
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
        seed=seed,
    )
    write_atomically(Path(path), page.encode(errors="replace"))
