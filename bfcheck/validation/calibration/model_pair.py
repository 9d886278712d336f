"""Data drawn from two PyMC models' priors, with the Bayes factor that `evidence` gives them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor

from bfcheck.models.estimators.table import estimator_name
from bfcheck.models.user.evidence import evidence
from bfcheck.models.user.fit import observed_values
from bfcheck.models.user.model import UserModel, simulate
from bfcheck.models.user.prior_audit import audit
from bfcheck.support.errors import InputError, listing
from bfcheck.validation.calibration.protocol import Runs, Simulator
from bfcheck.validation.claims import Claim

# Far below the errors that calibration can see.
_TARGET_MCSE = 0.02


def _require_simulable(model: pm.Model) -> None:
    user = UserModel.of(model)
    prior = audit(user, user.initial_point()[0], {}) if user.free else None
    # A circular variable is renormalised only because its coordinates were changed.
    causes = [*prior.improper, *(() if user.unrolled else prior.causes)] if prior else []
    if causes := causes + [each.name for each in model.potentials]:
        raise InputError(
            f"Calibration draws data from the prior, which needs proper priors without Potentials or constraining "
            f"transforms. Rewrite {listing(causes)}."
        )


def _runs(models: list[pm.Model], truth: np.ndarray, method: str, rng: np.random.Generator) -> Runs:
    """Simulate each data set from H0 or H1, and estimate both evidences. Each model is compiled once."""
    if len(models) != 2:
        raise InputError(f"calibrate takes two PyMC models, H0 and then H1, but got {len(models)}.")
    for model in models:
        _require_simulable(model)
    given = [observed_values(model) for model in models]
    layouts = [{name: values.shape for name, values in each.items()} for each in given]
    if layouts[0] != layouts[1] or not layouts[0]:
        raise InputError(f"Both models must observe the same variables, but they have {layouts[0]} and {layouts[1]}.")
    draws = [simulate(model.observed_RVs, len(truth), int(rng.integers(2**31))) for model in models]
    # The containers belong to copies of the models, so the user's own data stay as they are.
    copies = []
    for model in models:
        holders = {
            rv.name: pytensor.shared(np.array(given[0][rv.name], rv.dtype), shape=rv.type.shape)
            for rv in model.observed_RVs
        }
        copies.append(pm.observe(model, holders))
    values = np.empty(len(truth))
    reliable = np.empty(len(truth), dtype=bool)
    summaries = []
    for at, from_h1 in enumerate(truth):
        data = {name: drawn[at] for name, drawn in draws[int(from_h1)].items()}
        for model in copies:
            for name, value in data.items():
                holder = model.rvs_to_values[model[name]]
                holder.set_value(np.asarray(value, holder.dtype))
        h0, h1 = (evidence(model, method=method, rng=rng, target_mcse=_TARGET_MCSE) for model in copies)
        values[at] = h1.log_ml - h0.log_ml
        reliable[at] = h0.reliable and h1.reliable
        summaries.append([summary(value) for value in data.values() for summary in (np.mean, np.std)])
    names = [f"the {summary} of {name}" for name in data for summary in ("mean", "spread")]
    return Runs(truth, values, reliable, dict(zip(names, np.transpose(summaries))))


class ModelPairSimulator(Simulator):
    """Two PyMC models, H0 and then H1, as a list or a dictionary."""

    options = ("method",)

    def runs(
        self, prior: Any, truth: np.ndarray, claim: Claim | None, rng: np.random.Generator, **options: Any
    ) -> Runs:
        if claim is not None:
            raise InputError("claim= replaces a closed form, and a pair of PyMC models has none. Leave it out.")
        models = list(prior.values() if isinstance(prior, Mapping) else prior)
        return _runs(models, truth, estimator_name(options.get("method", "smc")), rng)
