"""Posterior draws by nutpie's NUTS, and ArviZ's diagnostics of any draws."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from arviz_stats.base import array_stats

from bfcheck.models.density.densities import Member, Pointwise
from bfcheck.support.diagnostics import Diagnostic, failures
from bfcheck.support.errors import InputError

CHAINS = 4


@dataclass(frozen=True)
class Chains:
    """Unconstrained draws, as (chain, draw, dim), with their diagnostics."""

    draws: np.ndarray
    diagnostics: tuple[Diagnostic, ...]


def effective_size(values: np.ndarray) -> float:
    """The effective sample size for the mean of (chain, draw) values."""
    if np.ptp(values) == 0:
        return float(values.size)
    return float(array_stats.ess((values - values.mean()) / np.ptp(values), method="mean"))


def diagnose(draws: np.ndarray, divergent: float | None, labels: Sequence[str] = ()) -> Chains:
    """Check draws for R-hat, effective size and the share of `divergent` transitions, where that is known."""
    by_coordinate = np.moveaxis(draws, -1, 0)
    if len(draws) == 1:
        by_coordinate = by_coordinate[..., : draws.shape[1] // 2 * 2].reshape(draws.shape[-1], 2, -1)
    with warnings.catch_warnings(action="ignore"):
        r_hat = np.nan_to_num(array_stats.rhat(by_coordinate), nan=np.inf)
        ess = np.nan_to_num(array_stats.ess(by_coordinate, method="bulk"))
    checks = [
        Diagnostic.of("r_hat", r_hat.max(), 1.02, labels[r_hat.argmax()] if labels else ""),
        Diagnostic.of("ess", ess.min(), 400, labels[ess.argmin()] if labels else ""),
    ]
    if divergent is not None:
        checks.append(Diagnostic.of("divergences", divergent, 0.005, "the share of draws"))
    return Chains(draws, tuple(checks))


def _along(axes: np.ndarray, log_p: Pointwise) -> Pointwise:
    def turned(coordinates: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = log_p(axes @ coordinates)
        return value, slope @ axes

    return turned


def _run(
    log_p: Pointwise, start: np.ndarray, axes: np.ndarray | None, draws: int, tune: int, seed: int, **settings: Any
) -> Any:
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    dim = len(start)

    def jittered(chain_seed: int) -> np.ndarray:
        random = np.random.default_rng(chain_seed)
        tries = (start + random.uniform(-width, width, dim) for width in 0.5 ** (np.arange(60) // 3))
        point = next((each for each in tries if np.isfinite(log_p(each)[0])), start)
        return point if axes is None else np.linalg.solve(axes, point)

    model = from_pyfunc(
        dim,
        lambda: log_p if axes is None else _along(axes, log_p),
        lambda *_: lambda point: {"point": point if axes is None else axes @ point},
        [np.dtype("float64")],
        [(dim,)],
        ["point"],
        make_initial_point_fn=jittered,
    )
    try:
        # The density holds the interpreter's lock, so further threads would only contend for it.
        return nutpie.sample(
            model,
            draws=draws,
            tune=tune,
            chains=CHAINS,
            cores=1,
            seed=seed,
            progress_bar=False,
            save_warmup=False,
            **settings,
        )
    except RuntimeError as error:
        raise InputError(
            f"NUTS could not sample the model ({str(error).splitlines()[0]}). Check it with model.debug(), "
            "set initial values where the density is finite, or use method='smc'."
        ) from error


def nuts(
    target: Member,
    start: np.ndarray,
    *,
    draws: int,
    tune: int,
    rng: np.random.Generator,
    labels: Sequence[str] = (),
    walls: bool = False,
    axes: np.ndarray | None = None,
) -> Chains:
    """Sample a density, again with longer chains and smaller steps if a diagnostic fails.

    With `walls`, the density drops to 0 at a constraint. NUTS reports each bounce as a divergence, which then
    says nothing about its accuracy. NUTS moves along the columns of `axes`, if there are any.
    """
    log_p = target.family.pointwise(target.index)
    for longer, acceptance in ((1, 0.8), (2, 0.9), (4, 0.95)):
        fit = _run(
            log_p, start, axes, draws * longer, tune * longer, int(rng.integers(2**63)), target_accept=acceptance
        )
        divergent = None if walls else float(fit["sample_stats"]["diverging"].values.mean())
        chains = diagnose(fit["posterior"]["point"].values, divergent, labels)
        if not failures(chains.diagnostics):
            break
    return chains
