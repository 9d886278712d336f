"""Posterior draws by short chains, tried again with more care for as long as a diagnostic fails."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bfcheck.models.estimators.adaptation import adapt_proposal
from bfcheck.models.estimators.chains import Chains, diagnose
from bfcheck.models.estimators.hamiltonian import short_chains
from bfcheck.models.estimators.proposal import Proposal
from bfcheck.models.estimators.protocol import Target
from bfcheck.models.estimators.smc import Pilot
from bfcheck.support.diagnostics import failures

# Each try: how many times longer, and its share of accepted moves, which is high so that few points repeat.
TRIES = ((1, 0.85), (3, 0.95), (10, 0.99))


def sample(
    target: Target,
    near: Proposal | None,
    rng: np.random.Generator,
    *,
    jumps: bool = False,
    tries: Sequence[tuple[int, float]] = TRIES,
    labels: Sequence[str] = (),
    walls: bool = False,
) -> Chains:
    """Sample a target that is roughly like `near`, if anything is known of it. With `jumps`, also jump by `near`.

    With `walls`, the density drops to 0 at a constraint. Each bounce is a divergence, which then means nothing.
    """
    guided = not target.density.has_gradient
    if guided and near and not jumps:
        near, jumps = adapt_proposal(target.density, near, rng), True
    for thin, acceptance in tries:
        if near is None:
            # The density may have a long tail or a second mode, which a tempered pilot finds and jumps then reach.
            near, jumps = Pilot(target.density, target.start(rng), rng).proposal, True
        draws, divergent = short_chains(target.density, near, rng, thin, acceptance, jumps)
        if not failures((chains := diagnose(draws, None if walls else divergent, labels)).diagnostics):
            break
        near = near if jumps else None
    return replace(chains, proposal=near if guided else None)
