"""The price of bain's normal approximation: its Bayes factors beside those of the raw data's own likelihood."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bfcheck.closed_form.informative.sensitivity import Sensitivity
from bfcheck.models.designs.informative.masses import COLUMNS
from bfcheck.support.display import bound_from_log, counted, from_log
from bfcheck.support.tables import TextTable
from bfcheck.validation.crosscheck.result import CrossCheck

#: A gap is material from this factor on, where it could change the first digit of what people report.
MATERIAL = 1.25
# A gap or a change of winner counts only beyond this many standard errors.
_CLEAR = 3
_BF_U, _BF_C = COLUMNS.index("bf_u"), COLUMNS.index("bf_c")


def _pairs(result: Sensitivity, full: np.ndarray, mcse: np.ndarray) -> pd.DataFrame:
    """Each Bayes factor that bain's table has, with the full model's value."""
    records = []
    for place, (fraction, each) in enumerate(result.results.items()):
        rows = [*range(len(each.hypotheses)), -1]
        for (name, column), row in itertools.product((("bf_u", _BF_U), ("bf_c", _BF_C)), rows):
            if math.isfinite(bain := each.log_table[name][row]):
                title = f"BF.{name[-1]}"
                records.append(
                    (fraction, each.table.index[row], title, bain, full[place, column, row], mcse[place, column, row])
                )
    return pd.DataFrame(records, columns=["fraction", "row", "title", "bain", "full", "mcse"])


def _table(pairs: pd.DataFrame) -> str:
    first = pairs[pairs["fraction"] == pairs["fraction"][0]].set_index(["row", "title"])
    rows = []
    for label in first.index.unique("row"):
        cells = [first.loc[label, title] if (label, title) in first.index else None for title in ("BF.u", "BF.c")]
        rows.append(
            [
                label,
                *(
                    "-" if each is None else from_log(each[name], 3 + (name == "bain"))
                    for each in cells
                    for name in ("bain", "full")
                ),
            ]
        )
    header = (f"At fraction {pairs['fraction'][0]:g}", "BF.u", "full model", "BF.c", "full model")
    error = f"The full model's values have an MCSE of at most {first['mcse'].max():.2g} in ln BF."
    return f"{TextTable('', header, rows)}\n{error}"


def _sentence(pairs: pd.DataFrame) -> str:
    sound = pairs.dropna()
    if sound.empty:
        return "The full model's diagnostics failed, so the normal approximation could not be judged."
    gaps = abs(sound["full"] - sound["bain"])
    worst = sound.loc[gaps.idxmax()]
    where = f"{worst['title']} of {worst['row']} at fraction {worst['fraction']:g}"
    values = f"{from_log(worst['bain'], 4)} against {from_log(worst['full'], 3)}"
    failed = f" For {counted(len(pairs) - len(sound), 'Bayes factor')} it gave no sound value." * (
        len(sound) < len(pairs)
    )
    if np.any(gaps - _CLEAR * sound["mcse"] > math.log(MATERIAL)):
        factor = from_log(gaps.max(), 3)
        return (
            f"Full model: bain's normal approximation is materially off, by a factor of {factor} for {where} "
            f"({values}).{failed}"
        )
    factor = bound_from_log(gaps.max(), upper=True)
    if failed:
        return f"Full model: where it could be judged, the largest gap is a factor of {factor}, for {where}.{failed}"
    return (
        f"Full model: bain's normal approximation is close (within a factor of {factor}; the largest gap is {where})."
    )


def _changed_winners(pairs: pd.DataFrame) -> Iterator[str]:
    for fraction, own in pairs[(pairs["title"] == "BF.u") & (pairs["row"] != "Hc")].groupby("fraction", sort=False):
        labels = [*own["row"], "Hu"]
        bain, full, noise = (np.append(own[name], 0) for name in ("bain", "full", "mcse"))
        first, second = bain.argmax(), full.argmax()
        if full[second] - full[first] > _CLEAR * math.hypot(noise[first], noise[second]) + 1e-9:
            yield (
                f"At fraction {fraction:g} the approximation changes the winner: it picks {labels[first]}, "
                f"and the full model picks {labels[second]}."
            )


def with_full_model(
    check: CrossCheck, result: Sensitivity, sampled: Sequence[tuple[np.ndarray, np.ndarray]] | None, describe: bool
) -> CrossCheck:
    """Add the full model to a check. `sampled` holds each estimator's (fraction, column, row) values and errors."""
    count, estimators = len(result.hypotheses), check.dataset.sizes["estimator"]
    blank = np.full((2, estimators, len(result.results), len(COLUMNS), count + 2), np.nan)
    values, errors = blank if sampled is None else np.array(sampled).swapaxes(0, 1)
    errors = np.where(np.isnan(values), np.nan, errors)
    variables = {}
    for suffix, own in (("", values), ("_mcse", errors)):
        variables[f"full_model{suffix}"] = check.dataset["sampled"].dims, own[:, :, _BF_U, :count]
        variables[f"full_model_c{suffix}"] = check.dataset["sampled"].dims, own[:, :, _BF_C, :count]
        variables[f"full_model_hc{suffix}"] = ("estimator", "fraction"), own[:, :, _BF_U, -1]
    check = replace(check, dataset=check.dataset.assign(variables))
    if sampled is None or not describe:
        return check
    # Each number comes from the estimator that knows it better.
    best = np.nan_to_num(errors, nan=np.inf).argmin(axis=0)[None]
    pairs = _pairs(result, *(np.take_along_axis(each, best, axis=0)[0] for each in (values, errors)))
    return replace(check, notes=(_table(pairs), _sentence(pairs), *_changed_winners(pairs)))
