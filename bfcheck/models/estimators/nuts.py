"""Posterior draws by nutpie's NUTS."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bfcheck.models.density.densities import FamilyMember, Pointwise
from bfcheck.models.estimators.chains import CHAINS, Chains, diagnose
from bfcheck.support.diagnostics import failures
from bfcheck.support.errors import InputError

# Each further try: how many times longer, and the target acceptance.
_TRIES = ((1, 0.8), (2, 0.9), (4, 0.95))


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
    target: FamilyMember,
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
    for longer, acceptance in _TRIES:
        fit = _run(
            log_p, start, axes, draws * longer, tune * longer, int(rng.integers(2**63)), target_accept=acceptance
        )
        divergent = None if walls else float(fit["sample_stats"]["diverging"].values.mean())
        chains = diagnose(fit["posterior"]["point"].values, divergent, labels)
        if not failures(chains.diagnostics):
            break
    return chains
