"""The cross-check of informative hypotheses: every number of their tables, and what is derived from those."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from bfcheck.closed_form.informative.evaluation import ACCURACY, Informative
from bfcheck.closed_form.informative.product import Product
from bfcheck.closed_form.informative.sensitivity import Sensitivity
from bfcheck.closed_form.informative.table import TITLES
from bfcheck.models.designs.informative.evidences import HypothesisEvidences, hypothesis_evidences
from bfcheck.models.designs.informative.masses import COLUMNS
from bfcheck.models.estimators.bayes_factors import Decomposition
from bfcheck.problems.data.estimates import Estimates
from bfcheck.problems.hypotheses.hypothesis_set import labels_by_meaning
from bfcheck.problems.hypotheses.question import Question
from bfcheck.support.errors import InputError
from bfcheck.validation.crosscheck.full_model import with_full_model
from bfcheck.validation.crosscheck.result import CrossCheck
from bfcheck.validation.crosscheck.two_routes import Printed, Settings, compare_routes
from bfcheck.validation.verdict import as_printed

_BF_U, _BF_C = COLUMNS.index("bf_u"), COLUMNS.index("bf_c")


def _reach(question: Question, evidences: HypothesisEvidences) -> tuple[str, ...]:
    """What a check of this question leaves out."""
    left_out = {
        "the estimates and their covariance, which were taken on trust": isinstance(question.data, Estimates),
        "the imputations themselves": question.data is not question.source,
        "Hc and PMPc, since Hc is rare and has too many pieces to sample": evidences.without_complement,
    }
    return tuple(text for text, applies in left_out.items() if applies)


def _table_numbers(
    result: Informative, places: np.ndarray, with_complement: bool, sampled_empty: bool
) -> Iterator[Printed]:
    """Each cell of a table that holds a number, or should. `places` is (column, row)."""
    table, logs, count = result.table, result.log_table, len(result.hypotheses)
    own = list(range(count))
    rows_of = {"bf_c": own, "pmp_a": own, "pmp_b": [*own, count], "pmp_c": [*own, count + 1]}
    # A posterior probability is only as good as the roughest row.
    rough = table["rel_error"].where(table["rel_error"] > 2 * ACCURACY, 0).to_numpy()
    for column, name in enumerate(COLUMNS):
        for row in rows_of.get(name, range(count + 2)):
            needs_complement = row > count or name == "pmp_c"
            value = as_printed(logs[name][row], table[name].iloc[row])
            if needs_complement and (not with_complement or (sampled_empty and column >= _BF_U and math.isnan(value))):
                continue
            stated = rough[: count + 2 * (name == "pmp_c")].max() if name.startswith("pmp") else rough[row]
            label = f"{TITLES[name]} of {table.index[row]} at fraction {result.fraction:g}"
            yield Printed(label, value, int(places[column, row]), float(stated))


def _derived_numbers(result: Sensitivity, first: int) -> Iterator[Printed]:
    """The pairs of hypotheses and the robust intervals, in the order of `_derived_values`."""
    labels, values = list(result.hypotheses), []
    for fraction, each in result.results.items():
        logs, plain = each.log_bf_matrix.to_numpy(), each.bf_matrix.to_numpy()
        for row, column in np.ndindex(logs.shape):
            values.append(
                (
                    f"{labels[row]} against {labels[column]} at fraction {fraction:g}",
                    as_printed(logs[row, column], plain[row, column]),
                )
            )
    interval = result.interval
    for (suffix, title), end, label in itertools.product((("", "BF.u"), ("_c", "BF.c")), ("lower", "upper"), labels):
        values.append(
            (
                f"the {end} end of {title} of {label}",
                as_printed(interval[f"log_{end}{suffix}"][label], interval[f"{end}{suffix}"][label]),
            )
        )
    return (Printed(label, value, place) for place, (label, value) in enumerate(values, first))


def _derived_values(table: np.ndarray) -> list[np.ndarray]:
    """From sampled (..., fraction, column, row) tables. No sampled fraction passes an end that is their extreme."""
    bf_u, bf_c = (table[..., column, :-2] for column in (_BF_U, _BF_C))
    pairs = bf_u[..., :, None] - bf_u[..., None, :]
    return [pairs, *(extreme(each, axis=-2) for each in (bf_u, bf_c) for extreme in (np.min, np.max))]


def _claimed_bf_u(claim: Callable[..., ArrayLike], source: object, result: Sensitivity) -> np.ndarray:
    text, count = result.main.question.text, len(result.hypotheses)
    values = [np.ravel(claim(source, text, fraction)) for fraction in result.results]
    if any(each.shape != (count,) or each.dtype.kind not in "fiu" for each in values):
        raise InputError(f"claim must return {count} numbers: the ln BF.u of each hypothesis.")
    return np.array(values)


def check_hypotheses(
    result: Sensitivity, claim: Callable[..., ArrayLike] | None, settings: Settings, source: object = None
) -> CrossCheck:
    """Check a table at each fraction, or a claimed formula for BF.u, which is given `source` as the user gave it."""
    question, fractions = result.main.question, list(result.results)
    settings.progress("Building the PyMC models")
    evidences = hypothesis_evidences(question, fractions)
    tables, count = evidences.decomposition.combine, len(question.set.labels)

    def combine(log_z: np.ndarray) -> np.ndarray:
        both = tables(log_z)
        parts = [both[..., 0, :, _BF_U, :count], both, *_derived_values(both[..., 0, :, :, :])]
        return np.concatenate([part.reshape(*log_z.shape[:-1], -1) for part in parts], axis=-1)

    shape = (1 + evidences.has_full_model, len(fractions), len(COLUMNS), count + 2)
    places = len(fractions) * count + np.arange(math.prod(shape)).reshape(shape)
    empty = evidences.complement_is_empty
    others: list[Printed] = []
    if claim is None:
        main = np.array([each.log_bf_u for each in result.results.values()])
        for each, own in zip(result.results.values(), places[0]):
            others += _table_numbers(each, own, not evidences.without_complement, empty)
        others += _derived_numbers(result, int(places.max()) + 1)
    else:
        main = _claimed_bf_u(claim, question.source if source is None else source, result)
    coords = {"fraction": fractions, "hypothesis": question.set.labels, "text": ("hypothesis", question.set.texts)}
    full = places[1] if evidences.has_full_model else None
    check, runs = compare_routes(
        xr.DataArray(main, coords, ("fraction", "hypothesis")),
        others,
        Decomposition(evidences.decomposition.families, combine),
        settings,
        []
        if full is None
        else [
            *full[:, [_BF_U, _BF_C], :count].flat,
            *([] if empty or evidences.without_complement else full[:, _BF_U, -1]),
        ],
    )
    covered = (
        "your formula for BF.u"
        if claim
        else "each fit, complexity, BF.u, BF.c, probability, pair and interval, Hc included"
    )
    check = replace(
        check,
        covered=(covered.removesuffix(", Hc included" * evidences.without_complement),),
        not_covered=_reach(question, evidences),
    )
    sampled = (
        None if full is None else [(np.where(run.reliable, run.values, np.nan)[full], run.mcse[full]) for run in runs]
    )
    return with_full_model(check, result, sampled, describe=claim is None)


def check_product(result: Product, settings: Settings) -> CrossCheck:
    """Check each study's BF.c for the hypotheses that all of them tested, and the products."""
    settings.progress("Building the PyMC models")
    parts = [hypothesis_evidences(study.question, [study.fraction]) for study in result.studies]
    sets = [study.question.set for study in result.studies]
    common = [labels for labels in labels_by_meaning(sets).values() if len(labels) == len(sets)]
    rows = [[hypotheses.labels.index(labels[at]) for labels in common] for at, hypotheses in enumerate(sets)]
    ends = np.cumsum([sum(map(len, part.decomposition.families)) for part in parts])

    def combine(log_z: np.ndarray) -> np.ndarray:
        own = np.split(log_z, ends[:-1], axis=-1)
        each = np.stack(
            [part.decomposition.combine(z)[..., 0, 0, _BF_C, :][..., at] for part, z, at in zip(parts, own, rows)],
            axis=-1,
        )
        return np.concatenate([each.reshape(*log_z.shape[:-1], -1), each.sum(axis=-1)], axis=-1)

    by_study = xr.DataArray(result.by_study.rename_axis(index="hypothesis", columns="study"))
    products = [
        Printed(f"the product for {label}", as_printed(row["log_product"], row["product"]), place)
        for place, (label, row) in enumerate(result.table.iterrows(), by_study.size)
    ]
    families = [family for part in parts for family in part.decomposition.families]
    check, _ = compare_routes(by_study, products, Decomposition(families, combine), settings)
    left_out = (
        text
        for study, part in zip(result.studies, parts)
        for text in _reach(study.question, part._replace(without_complement=False))
    )
    return replace(check, covered=("each study's BF.c, and their product",), not_covered=tuple(dict.fromkeys(left_out)))
