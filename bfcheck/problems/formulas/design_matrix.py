"""The design matrix of a model's terms, with the names of its columns."""

import math
import re
from collections.abc import Sequence
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from bfcheck.problems.data.estimates import MAX_PARAMETERS
from bfcheck.problems.formulas.model_frame import Predictor
from bfcheck.support.errors import InputError

type Terms = Sequence[Sequence[Predictor]]


class DesignMatrix(NamedTuple):
    """`term_of` gives each column's place among the terms, and -1 for the intercept."""

    matrix: np.ndarray
    names: list[str]
    term_of: list[int]


def require_few_parameters(parameters: float) -> None:
    """Refuse a model past the limit."""
    if not 1 <= parameters <= MAX_PARAMETERS:
        raise InputError(
            f"The model has {'at least ' * (parameters > 0)}{parameters:,} parameters, and needs between 1 and "
            f"{MAX_PARAMETERS}. Check the formula, and that no column of identifiers or numbers is taken as a factor."
        )


def _parameters(terms: Terms, intercept: bool) -> int:
    """Count the columns without making them. A term spans its numbers times every subset of its factors."""
    spans: dict[frozenset[int], int] = {frozenset(): 1} if intercept else {}
    for term in terms:
        factors = [each for each in term if each.levels]
        require_few_parameters(math.prod(each.width + bool(each.levels) for each in term))
        for size in range(len(factors) + 1):
            for some in combinations(factors, size):
                parts = [*some, *(each for each in term if not each.levels)]
                spans[frozenset(map(id, parts))] = math.prod(each.width for each in parts)
    return sum(spans.values())


def by_formulaic(terms: Terms, intercept: bool, rows: int) -> DesignMatrix:
    """Have formulaic code the factors and multiply the variables, which it knows only as v0, v1 and so on."""
    import formulaic

    keys = {id(each): f"v{place}" for place, each in enumerate(chain.from_iterable(terms))}
    predictors = {keys[id(each)]: each for each in chain.from_iterable(terms)}
    context: dict[str, object] = {}
    for key, each in predictors.items():
        if each.levels:
            codes = pd.Series(pd.Categorical.from_codes(each.values, range(len(each.levels))))
            context[key] = formulaic.transforms.C(codes, each.contrasts)  # type: ignore[arg-type]
        else:
            context[key] = each.values if each.values.ndim == 1 else dict(enumerate(each.values.T, 1))
    written = [":".join(keys[id(each)] for each in term) for term in terms]
    built = formulaic.Formula(" + ".join([str(int(intercept)), *written]), _ordering="none").get_model_matrix(
        pd.DataFrame(index=range(rows)), context=context, output="numpy", na_action="ignore"
    )

    def part_name(part: str) -> str:
        key, coding, place = re.fullmatch(r"(\w+)(?:\[([A-Z]?\.?)(.*)\])?", part).groups("")  # type: ignore[union-attr]
        predictor = predictors[key]
        if not predictor.levels or not place.isdigit():
            return f"{predictor.name}[{coding}{place}]" if place else predictor.name
        if predictor.logical and coding:
            return predictor.name
        return f"{predictor.name}{coding.removeprefix('T.')}{predictor.levels[int(place)]}"

    spec = built.model_spec
    names = [name if name == "Intercept" else ":".join(map(part_name, name.split(":"))) for name in spec.column_names]
    term_of = [place for place, columns in enumerate(spec.term_indices.values(), -intercept) for _ in columns]
    return DesignMatrix(np.asarray(built, dtype=float).reshape(rows, -1), names, term_of)


def design_matrix(terms: Terms, intercept: bool, rows: int) -> DesignMatrix:
    """Return the columns of the terms, after a first one of ones if there is an intercept."""
    require_few_parameters(_parameters(terms, intercept))
    if any(each.levels or each.values.ndim > 1 for term in terms for each in term):
        return by_formulaic(terms, intercept, rows)
    # Products of numbers need no coding, and formulaic would be most of the time of a small analysis.
    matrix = np.ones((rows, intercept + len(terms)), order="F")
    for place, term in enumerate(terms, intercept):
        for each in term:
            matrix[:, place] *= each.values
    names = ["Intercept"] * intercept + [":".join(each.name for each in term) for term in terms]
    return DesignMatrix(matrix, names, list(range(-intercept, len(terms))))
