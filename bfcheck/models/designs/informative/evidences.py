"""Which evidences the sampled route needs for fit and complexity, and how they combine."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from bfcheck.models.density.model_density import ModelDensity
from bfcheck.models.designs.informative.model import KINDS, compiled_constrained, coordinates
from bfcheck.models.designs.regression.evidences import rotate
from bfcheck.models.designs.t_test.model import summarise
from bfcheck.models.estimators.bayes_factors import SamplingPlan
from bfcheck.models.estimators.reweighting import Family
from bfcheck.problems.data.estimates import Estimates, inverse
from bfcheck.problems.data.t_test import Sample
from bfcheck.problems.hypotheses.hypothesis_set import HypothesisSet
from bfcheck.problems.hypotheses.polyhedra import HalfSpaces


class RawData(NamedTuple):
    """A linear model in units of its estimated sigma: design @ theta = projected + noise of `sigma_of` @ sigma."""

    design: np.ndarray
    projected: np.ndarray
    sigma_of: np.ndarray
    residual_df: np.ndarray


def raw_data(source: Any) -> RawData | None:
    """This route's own summary of data that have a linear model, or None."""
    if isinstance(source, Sample):
        summary, sizes = summarise(source), np.array(source.sizes, dtype=float)
        means = source.means or (
            [values.mean() for values in source.values] if source.values else [summary.difference, 0]
        )
        if source.equal_var:
            sds, sigma_of = np.full(len(sizes), summary.unit), np.ones((len(sizes), 1))
        else:
            sds = np.array(source.sds or [values.std(ddof=1) for values in source.values or ()])
            sigma_of = np.eye(2)
        weights = np.sqrt(sizes) / sds
        return RawData(np.diag(weights), weights * means[: len(sizes)], sigma_of, (sizes - 1) @ sigma_of)
    if getattr(source, "standardize", True):
        return None
    design, projected, squares = rotate(source.design, source.y)
    df = source.n - len(projected)
    sigma = math.sqrt(squares / df)
    return RawData(design / sigma, projected / sigma, np.ones((len(projected), 1)), np.array([df], dtype=float))


class _Integral(NamedTuple):
    """One evidence: its model's data, a start, and what to add to its log."""

    data: dict[str, Any]
    start: dict[str, np.ndarray]
    log_constant: float
    #: Integrals with the same layout share a compiled model and can share anchors.
    layout: tuple[Any, ...]


def _integral(
    equalities: np.ndarray, region: HalfSpaces, whiten: np.ndarray, mean: np.ndarray, raw: RawData | None = None
) -> _Integral:
    """The integral over a hypothesis of the standard normal density at whiten @ (theta - mean), times `raw`."""
    stacked = whiten if raw is None else np.vstack([whiten, raw.design])
    rotation, triangle = np.linalg.qr(stacked)
    factor = linalg.solve_triangular(triangle, np.eye(len(triangle)))
    peak = mean if raw is None else factor @ rotation.T @ np.concatenate([whiten @ mean, raw.projected])
    place = coordinates(equalities, region, peak, factor)
    linear = {"white": (whiten @ (place.origin - mean), whiten @ place.axes)}
    sizes, start = place.sizes, place.start
    if raw is not None:
        linear["misfit"] = raw.design @ place.origin - raw.projected, raw.design @ place.axes
    if len(place.walls.bounds):
        linear["walls"] = -place.walls.bounds, place.walls.rows
    if not sum(sizes):
        # A hypothesis that is a single point gets one standard normal variable, which integrates to 1.
        linear = {name: (offset, np.zeros((len(offset), 1))) for name, (offset, _) in linear.items()}
        linear["white"] = np.append(linear["white"][0], 0), np.vstack([linear["white"][1], 1])
        sizes, start = (0, 0, 1), np.zeros(1)
    cuts = np.cumsum(sizes)[:-1]
    data: dict[str, Any] = {f"{kind}_size": size for kind, size in zip(KINDS, sizes)}
    for name, (offset, matrix) in linear.items():
        data |= {name: offset} | {f"{name}_{kind}": part for kind, part in zip(KINDS, np.split(matrix, cuts, axis=1))}
    starts = {kind: part for kind, part in zip(KINDS, np.split(start, cuts)) if len(part)}
    if raw is not None:
        data |= {"sigma_of": raw.sigma_of, "residual_df": raw.residual_df}
        starts["sigma"] = np.zeros(len(raw.residual_df))
    return _Integral(data, starts, place.log_jacobian, tuple((name, np.shape(value)) for name, value in data.items()))


def _family(integrals: Sequence[_Integral]) -> Family:
    first = integrals[0]
    data = {name: np.array([each.data[name] for each in integrals]) for name in first.data}
    shapes = {name: start.shape for name, start in first.start.items()}
    kinds = tuple(kind for kind in KINDS if kind in shapes)
    full = "sigma" in shapes
    smooth = ModelDensity(compiled_constrained(kinds, False, full), shapes, data)
    walled = ModelDensity(compiled_constrained(kinds, True, full), shapes, data) if "walls" in data else None
    starts = np.array([np.concatenate(list(each.start.values())) for each in integrals])
    return Family.of(smooth, starts, np.ones_like(starts), walled)


def _whitener(cov: np.ndarray) -> np.ndarray:
    return linalg.solve_triangular(np.linalg.cholesky(cov), np.eye(len(cov)), lower=True)


def hypothesis_plan(
    estimates: Estimates, hypotheses: HypothesisSet, fractions: Sequence[float], raw: RawData | None
) -> SamplingPlan:
    """Plan ln BF.u by fraction and hypothesis; with `raw`, the full model's values follow in the same order.

    Fit and complexity are each a ratio Z(H) / Z(Hu), under the likelihood and under its fraction.
    """
    select = np.eye(len(estimates.names))[[estimates.names.index(name) for name in hypotheses.names]]
    nothing = np.zeros((0, len(select)))
    regions = [(each.equalities, each.inequalities) for each in hypotheses.hypotheses]
    regions.append((nothing, HalfSpaces(nothing, np.zeros(0))))
    shares = [hypotheses.rank / (len(estimates.sizes) * size) for size in estimates.sizes]
    unit_prior = inverse(estimates.precision(shares)) if len(shares) > 1 else estimates.cov / shares[0]
    priors = [select @ unit_prior @ select.T / fraction for fraction in fractions]

    laws = [(select @ estimates.values - hypotheses.centre, select @ estimates.cov @ select.T)]
    laws += [(np.zeros(len(select)), cov) for cov in priors]
    integrals = [_integral(*region, _whitener(cov), mean) for mean, cov in laws for region in regions]
    if raw is not None:
        raw = raw._replace(projected=raw.projected - raw.design @ select.T @ hypotheses.centre)
        rows = np.vstack([part for equalities, region in regions for part in (equalities, region.rows)])
        for cov in priors:
            white = rows @ np.linalg.cholesky(cov)
            contrasts = linalg.orth((white / np.linalg.norm(white, axis=1, keepdims=True)).T, rcond=1e-9).T
            whiten = contrasts @ _whitener(cov) @ select
            origin = np.zeros(select.shape[1])
            for equalities, (matrix, bounds) in regions:
                integrals.append(
                    _integral(equalities @ select, HalfSpaces(matrix @ select, bounds), whiten, origin, raw)
                )

    by_layout: dict[Any, list[int]] = defaultdict(list)
    for place, integral in enumerate(integrals):
        by_layout[integral.layout].append(place)
    order = np.argsort([place for places in by_layout.values() for place in places])
    constants = np.array([integral.log_constant for integral in integrals])

    def combine(log_z: np.ndarray) -> np.ndarray:
        evidence = (log_z[..., order] + constants).reshape(*log_z.shape[:-1], -1, len(regions))
        fit, complexity, full = np.split(evidence[..., :-1] - evidence[..., -1:], [1, 1 + len(fractions)], axis=-2)
        factors = [fit - complexity] + ([] if raw is None else [full - complexity])
        return np.concatenate(factors, axis=-2).reshape(*log_z.shape[:-1], -1)

    return SamplingPlan([_family([integrals[place] for place in places]) for places in by_layout.values()], combine)
