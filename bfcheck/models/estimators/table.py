"""The estimators by name."""

from collections.abc import Callable

import numpy as np

from bfcheck.models.estimators.bridge import Bridge
from bfcheck.models.estimators.protocol import Anchor, Target
from bfcheck.models.estimators.smc import fit_smc
from bfcheck.support.errors import choice

ESTIMATORS: dict[str, Callable[[Target, np.random.Generator], Anchor]] = {"bridge": Bridge, "smc": fit_smc}


def estimator_name(name: object) -> str:
    """Return a user's name for an estimator, if it is one."""
    return choice(name, "method", ESTIMATORS)
