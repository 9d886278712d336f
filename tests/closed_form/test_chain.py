import math

import numpy as np
import pytest

import bfcheck as bf
from bfcheck.closed_form.informative import probability as module
from bfcheck.closed_form.informative.chain import log_chain
from bfcheck.problems.hypotheses.polyhedra import HalfSpaces


def ordering(means, sds):
    differences = -np.diff(np.eye(len(means)), axis=0)
    norms = np.linalg.norm(differences * sds, axis=1)
    return HalfSpaces(differences * sds / norms[:, None], -differences @ means / norms)


@pytest.mark.parametrize("groups", [10, 50, 120])
def test_every_order_of_like_groups_is_equally_probable(groups):
    names = [f"g{at}" for at in np.random.default_rng(0).permutation(groups)]
    source = bf.Estimates(dict.fromkeys(sorted(names), 0.0), np.eye(groups), n=1000)
    row = bf.informative(source, " > ".join(names)).table.loc["H1"]
    assert abs(math.log(row["fit"]) + math.lgamma(groups + 1)) < row["rel_error"] < 1e-3


@pytest.mark.parametrize("slope", [-6, -2, 0, 1, 5])
def test_unlike_groups_agree_with_tilted_sampling(slope, monkeypatch):
    rng = np.random.default_rng(abs(slope))
    region = ordering(slope * np.arange(11) / 2 + rng.normal(size=11), rng.lognormal(0, 0.7, 11))
    found, error = log_chain(region, 7e-4)
    monkeypatch.setattr(module, "log_chain", lambda *_: None)
    sampled = module.probability(region)
    assert abs(found - sampled.log) < error + sampled.error
