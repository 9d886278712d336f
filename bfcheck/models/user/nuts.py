"""Posterior draws of a whole model by nutpie's compiled NUTS."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from bfcheck.models.estimators.chains import CHAINS, Chains, diagnose
from bfcheck.models.user.fit import require_enough
from bfcheck.models.user.model import UserModel
from bfcheck.support.diagnostics import failures
from bfcheck.support.errors import InputError

# Each try: how many times longer, and the target acceptance.
_TRIES = ((1, 0.8), (2, 0.9), (4, 0.95))
_DRAWS, _TUNE = 1000, 400


def _run(user: UserModel, seed: int, options: Mapping[str, Any]) -> Any:
    import nutpie

    fixed = {"seed": seed, "progress_bar": False, "save_warmup": False, "store_unconstrained": True}
    if taken := fixed.keys() & options.keys():
        raise InputError(f"sampler cannot set {taken.pop()!r}. Use rng= for the seed, and progress= for the display.")
    with warnings.catch_warnings(action="ignore"):
        compiled = user.kept("nutpie", lambda: nutpie.compile_pymc_model(user.itself(), var_names=[]))
        try:
            return nutpie.sample(compiled, **fixed, **options)
        except (AttributeError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"sampler takes options of nutpie.sample, which refused these: {error}") from error
        except RuntimeError as error:
            raise InputError(
                f"NUTS could not sample the model ({str(error).splitlines()[0]}). Check it with model.debug(), "
                "set initial values where the density is finite, or use method='smc'."
            ) from error


def nuts(
    user: UserModel, labels: list[str], walls: bool, rng: np.random.Generator, options: Mapping[str, Any] | None
) -> Chains:
    """Sample with the user's `options`, or else again with longer chains and smaller steps if a diagnostic fails."""
    for longer, acceptance in _TRIES:
        draws = longer * max(_DRAWS, 2 * len(labels))
        settings = {"chains": CHAINS, "draws": draws, "tune": longer * _TUNE, "target_accept": acceptance}
        statistics = _run(user, int(rng.integers(2**63)), settings | dict(options or {}))["sample_stats"]
        require_enough(statistics["diverging"].shape, len(labels))
        divergent = None if walls else float(statistics["diverging"].values.mean())
        chains = diagnose(statistics["unconstrained_draw"].values, divergent, labels)
        if options is not None or not failures(chains.diagnostics):
            break
    return chains
