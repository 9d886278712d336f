"""The cross-check of informative hypotheses, and the price of bain's normal approximation."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from bfcheck.closed_form.informative.masses import Problem
from bfcheck.closed_form.informative.sensitivity import over_fractions
from bfcheck.models.designs.informative.evidences import hypothesis_plan, raw_data
from bfcheck.support.display import from_log
from bfcheck.support.errors import InputError
from bfcheck.validation.crosscheck.two_routes import CrossCheck, Settings, compare_routes

#: A gap between fit / complexity and the full model is material from this factor on.
MATERIAL = 1.25


def _approximation_notes(dataset: xr.Dataset) -> list[str]:
    best = dataset.isel(
        method=int(dataset["full_model_mcse"].fillna(np.inf).max(["fraction", "hypothesis"]).argmin("method"))
    )
    full, mcse, approximate = (best[name].values for name in ("full_model", "full_model_mcse", "closed_form"))
    if np.isnan(full).any():
        return ["The full model's diagnostics failed, so the normal approximation could not be judged."]
    labels = [*dataset["hypothesis"].values, "Hu"]
    fractions = dataset["fraction"].values
    gap = abs(full - approximate)
    row, column = np.unravel_index(gap.argmax(), gap.shape)
    size = f"a factor of {from_log(gap.max(), 3)}"
    notes = [f"Full model: bain's normal approximation is close (within {size})."]
    if np.any(gap - 3 * mcse > math.log(MATERIAL)):
        notes = [
            f"Full model: bain's normal approximation is materially off, by {size} for {labels[column]} at fraction "
            f"{fractions[row]:g} (ln BF.u {approximate[row, column]:.3f} against {full[row, column]:.3f} "
            f"± {mcse[row, column]:.3f})."
        ]
    for fraction, by_bain, by_model, noise in zip(
        fractions, *(np.pad(each, [(0, 0), (0, 1)]) for each in (approximate, full, mcse))
    ):
        first, second = by_bain.argmax(), by_model.argmax()
        if by_model[second] - by_model[first] > 3 * math.hypot(noise[first], noise[second]) + 1e-9:
            notes.append(
                f"At fraction {fraction:g} the approximation changes the winner: it picks {labels[first]}, "
                f"and the full model picks {labels[second]}."
            )
    return notes


def check_hypotheses(
    source: Any, text: str, fractions: float | Sequence[float], claim: Callable[..., Any] | None, settings: Settings
) -> CrossCheck:
    """Check each hypothesis's ln BF.u at each fraction."""
    problem = Problem(source, text)
    results = over_fractions(problem, fractions).results
    labels = problem.set.labels
    values = [np.ravel(claim(source, text, at) if claim else result.log_bf_u) for at, result in results.items()]
    if any(each.shape != (len(labels),) or each.dtype.kind not in "fiu" for each in values):
        raise InputError(f"claim must return {len(labels)} numbers: the ln BF.u of each hypothesis.")
    coords = {"fraction": list(results), "hypothesis": labels, "text": ("hypothesis", problem.set.texts)}
    settings.progress("Building the PyMC models")
    raw = raw_data(source)
    plan = hypothesis_plan(problem.estimates, problem.set, list(results), raw)
    check = compare_routes(
        xr.DataArray(np.array(values), coords, ("fraction", "hypothesis")), plan, settings, "full_model"
    )
    return check if raw is None or claim else replace(check, notes=tuple(_approximation_notes(check.dataset)))
