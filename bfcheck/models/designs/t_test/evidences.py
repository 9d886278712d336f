"""Which evidences the sampled route needs for a list of t-test Bayes factors, and how they combine."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from bfcheck.models.density.model_density import ModelDensity
from bfcheck.models.designs.t_test.model import Summary, compiled_t_test, summarise
from bfcheck.models.estimators.bayes_factors import Decomposition
from bfcheck.models.estimators.protocol import Family
from bfcheck.models.estimators.standardised import StandardisedFamily
from bfcheck.problems.data.t_test import Imputed, Sample
from bfcheck.problems.priors.effect import Mixture, Normal, Prior
from bfcheck.problems.priors.null import Null


class Piece(NamedTuple):
    """Data under a prior whose standardised effect, (delta - loc) / scale, is confined to [low, high]."""

    data: Summary
    prior: str
    loc: float = 0.0
    scale: float = 1.0
    low: float = -math.inf
    high: float = math.inf
    df: float = 1.0

    @property
    def model(self) -> tuple[bool, str, int]:
        """The arguments of this piece's PyMC model."""
        return self.data.m > 0, self.prior, math.isfinite(self.low) + math.isfinite(self.high)

    def cut(self, low: float, high: float) -> "Piece":
        """The part between two values of the standardised effect, mirrored if it has only an upper end."""
        if math.isinf(low) and math.isfinite(high):
            return self._replace(scale=-self.scale, low=-high, high=math.inf)
        return self._replace(low=low, high=high)


#: An evidence, as pieces with ln coefficients.
type Terms = list[tuple[Piece, float]]


def _scan(piece: Piece) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A rough ln posterior from the prior's centre to the estimate: the model's z, its height, and sigma."""
    data, student = piece.data, piece.prior == "student"
    ends = np.clip([0, (data.difference - piece.loc) / piece.scale], piece.low, piece.high)
    first, last = np.arcsinh(ends) if student else ends
    z = np.linspace(first, last, 1 if piece.prior == "point" else 65)
    shift = math.sqrt(data.information) * (piece.loc + piece.scale * (np.sinh(z) if student else z))
    t = data.difference * math.sqrt(data.information)
    k = data.df + 1
    precision = np.sqrt(k / (data.df + t * t)) * np.exp(np.arcsinh(shift * t / math.sqrt(4 * k * (data.df + t * t))))
    height = k * np.log(precision) - (data.df * precision**2 + (t * precision - shift) ** 2) / 2
    if student:
        height += np.log(np.cosh(z)) - (piece.df + 1) / 2 * np.log1p(np.sinh(z) ** 2 / piece.df)
    return z, height - (z * z / 2 if piece.prior == "normal" else 0), 1 / precision


def _unimodal(piece: Piece) -> list[Piece]:
    """A heavy-tailed prior far from the data gives two modes. Each side of the valley becomes a piece."""
    if piece.prior != "student":
        return [piece]
    z, height, _ = _scan(piece)
    depth = np.minimum(np.maximum.accumulate(height), np.maximum.accumulate(height[::-1])[::-1]) - height
    if depth.max() < 0.5:
        return [piece]
    valley = math.sinh(z[depth.argmax()])
    return [piece.cut(piece.low, valley), piece.cut(valley, piece.high)]


def _log_mass(df: float, low: float, high: float) -> float:
    if math.isinf(low) and math.isinf(high):
        return 0.0
    ends = np.array([-high, -low] if low + high > 0 else [low, high])
    below, up_to = special.log_ndtr(ends) if math.isinf(df) else stats.t.logcdf(ends, df)
    return float(up_to + np.log(-np.expm1(below - up_to)))


def _terms(data: Summary, prior: Prior | Mixture, support: Sequence[tuple[float, float]] | None = None) -> Terms:
    """The evidence under a prior, renormalised on a union of intervals."""
    if isinstance(prior, Mixture):
        parts = [(prior.base, 1 - prior.epsilon)]
        parts += [(Normal(mean=prior.point, sd=0), prior.epsilon)] if math.isfinite(prior.point) else []
        return [(piece, log + math.log(share)) for part, share in parts if share for piece, log in _terms(data, part)]
    if prior.scale == 0:
        return [(Piece(data, "point", prior.loc), 0.0)]
    whole = Piece(data, "normal", prior.loc, prior.scale)
    whole = whole if math.isinf(prior.df) else whole._replace(prior="student", df=prior.df)
    intervals = [
        ((lower - prior.loc) / prior.scale, (upper - prior.loc) / prior.scale)
        for lower, upper in support or [(prior.lower, prior.upper)]
    ]
    log_mass = float(np.logaddexp.reduce([_log_mass(prior.df, *ends) for ends in intervals]))
    return [(piece, -log_mass) for ends in intervals for piece in _unimodal(whole.cut(*ends))]


def _setup(piece: Piece) -> tuple[dict[str, float], dict[str, tuple[float, float]]]:
    """The model's data, and for each variable a place near the mode and a rough width."""
    data, student = piece.data, piece.prior == "student"
    zs, heights, sigmas = _scan(piece)
    z, sigma = zs[heights.argmax()], sigmas[heights.argmax()]
    width = min(1, 1 / (abs(piece.scale) * (math.cosh(z) if student else 1) * math.sqrt(data.information)))
    low, high = np.arcsinh([piece.low, piece.high]) if student else (piece.low, piece.high)
    stretch = high - low if math.isfinite(high) else width
    if math.isfinite(high):
        z = special.ndtri((z - low + width / 2) / (stretch + width))
        width = min(1, width / stretch)
    elif math.isfinite(low):
        z, width = (z - low) / width, 1
    n, m, difference, _ = data
    values = {"n": n, "m": m, "difference": difference, "x": difference * m / (n + m), "y": -difference * n / (n + m)}
    values |= {
        "residual_df": data.df,
        "loc": piece.loc,
        "scale": piece.scale,
        "df": piece.df,
        "low": low,
        "stretch": stretch,
    }
    return values, {"sigma": (math.log(sigma), data.df**-0.5), "z": (z, width), "mu": (0, (n + m) ** -0.5)}


def _family(pieces: Sequence[Piece]) -> Family:
    compiled = compiled_t_test(*pieces[0].model)
    values, starts = zip(*map(_setup, pieces))
    data = {name: [each[name] for each in values] for name in values[0]}
    guesses = np.array([[start[name] for name in compiled.names] for start in starts])
    return StandardisedFamily(
        ModelDensity(compiled, dict.fromkeys(compiled.names, ()), data), *np.moveaxis(guesses, 2, 0)
    )


def t_test_evidences(cases: Sequence[tuple[Sample | Imputed, Prior | Mixture]], null: Null | None) -> Decomposition:
    """Plan ln BF10 for each pair of data and prior.

    With imputed data, each side's evidence is the mean over imputations of its ratio to the evidence under
    the imputation model.
    """
    summaries: dict[Sample | Imputed, list[Summary]] = {}
    rows: list[Terms] = []
    for data, prior in cases:
        if data not in summaries:
            summaries[data] = [summarise(each) for each in getattr(data, "samples", [data])]
        for summary in summaries[data]:
            if null is None or isinstance(prior, Mixture):
                h1 = _terms(summary, prior)
                h0 = [(Piece(summary, "point"), 0.0)]
            else:
                h1, h0 = (_terms(summary, prior, support) for support in null.split(prior))
            flat = [(Piece(summary, "flat"), math.log(summary.unit))]
            rows += [h1, h0, {"unconstrained": flat, "null": h0, "alternative": h1}[getattr(data, "model", "null")]]

    by_model: dict[tuple[bool, str, int], list[Piece]] = defaultdict(list)
    for piece in dict.fromkeys(piece for terms in rows for piece, _ in terms):
        by_model[piece.model].append(piece)
    place = {piece: at for at, piece in enumerate(piece for pieces in by_model.values() for piece in pieces)}
    index = [place[piece] for terms in rows for piece, _ in terms]
    log_coefficients = np.array([log for terms in rows for _, log in terms])
    row_starts = np.cumsum([0, *map(len, rows[:-1])])

    def combine(log_z: np.ndarray) -> np.ndarray:
        evidence = np.logaddexp.reduceat(log_z[..., index] + log_coefficients, row_starts, axis=-1)
        evidence = evidence.reshape(*log_z.shape[:-1], len(cases), -1, 3)
        h1, h0 = (np.logaddexp.reduce(evidence[..., side] - evidence[..., 2], axis=-1) for side in range(2))
        return h1 - h0

    return Decomposition([_family(pieces) for pieces in by_model.values()], combine)
