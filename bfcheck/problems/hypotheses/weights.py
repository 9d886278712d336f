"""Prior weights of hypotheses."""

from collections.abc import Mapping, Sequence

import numpy as np

from bfcheck.support.checks import numbers
from bfcheck.support.errors import InputError, listing, unknown

type Weights = Sequence[float] | Mapping[str, float] | None


def log_prior_weights(prior_weights: Weights, labels: list[str]) -> np.ndarray:
    """ln prior weights of the hypotheses, then of Hu, then of Hc."""
    if prior_weights is None:
        return np.zeros(len(labels) + 2)
    if hasattr(prior_weights, "keys") and all(isinstance(each, str) for each in prior_weights.keys()):  # noqa: SIM118
        prior_weights = dict(prior_weights.items())  # type: ignore[union-attr]
    if not isinstance(prior_weights, Mapping):
        given = np.ravel(numbers(prior_weights, "prior_weights"))
        if len(given) not in (len(labels), len(labels) + 1):
            raise InputError(
                f"prior_weights needs one value for each of {listing(labels)}, and may add one for Hu and Hc."
            )
        prior_weights = dict(zip([*labels, "Hu", "Hc"], [*given, *given[len(labels) :]]))
    if strangers := set(prior_weights) - {*labels, "Hu", "Hc"}:
        raise unknown("hypothesis", strangers.pop(), [*labels, "Hu", "Hc"], " in prior_weights")
    if absent := [label for label in labels if label not in prior_weights]:
        raise InputError(f"prior_weights has no value for {listing(absent)}. Give one for each hypothesis.")
    own = numbers([prior_weights[label] for label in labels], "prior_weights", minimum=0)
    if not own.any():
        raise InputError("prior_weights are all 0. Give at least one hypothesis a positive weight.")
    others = numbers([prior_weights.get(label, own.mean()) for label in ("Hu", "Hc")], "prior_weights", minimum=0)
    with np.errstate(divide="ignore"):
        return np.log(np.concatenate([own, others]))
