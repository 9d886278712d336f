"""`evidence` beside R's bridgesampling and `pm.sample_smc`. The ratio is of mean squared error times CPU seconds."""

import logging
import os
import sys
import tempfile
import time
import warnings
from functools import partial

import numpy as np
import nutpie
import pymc as pm

import bfcheck as bf
from benchmarks.harness import Row, command, has_r, peak_megabytes, run_r
from bfcheck.models.user.model import UserModel, stacked
from tests.conftest import reference
from tests.models import hard_models
from tests.models.known_models import regression, regression_data

# The tests use data seed 0, so these data played no part in tuning.
DATA_SEED = 1
BRIDGE_RUNS, HARD_RUNS, SMC_RUNS = 12, 8, 4
evidence = partial(bf.evidence, progress=False)


def cpu_seconds(call):
    """A call's result, and its CPU time in every thread and child process."""

    def now():
        return time.process_time() + sum(os.times()[2:4])

    start = now()
    return call(), now() - start


def score(runs, truth):
    """The root mean squared error and the mean seconds of (estimate, seconds) pairs."""
    estimates, seconds = np.array(runs, dtype=float).T
    return np.sqrt(np.mean((estimates - truth) ** 2)), seconds.mean()


def compared(name, ours, peer, theirs, goal, megabytes, note):
    if theirs is None:
        return Row(name, ours[1], megabytes, ours[0], peer, note=note)
    ratio = theirs[0] ** 2 * theirs[1] / (ours[0] ** 2 * ours[1])
    return Row(name, ours[1], megabytes, ours[0], peer, theirs[1], theirs[0], ratio, goal, note)


def bridgesampling(name, model, data, fits, truth):
    """The name and the score of R's better method on these fits' draws, or no score if R is not installed."""
    user, scores = UserModel.of(model), {}
    with tempfile.TemporaryDirectory() as folder:
        for at, fit in enumerate(fits):
            draws = {rv.name: np.concatenate(fit["posterior"][rv.name].values) for rv in user.free}
            (points := stacked(user.unconstrain(draws), user.free)).tofile(f"{folder}/{at}")
        shared = {"model": name, "data": {key: each.tolist() for key, each in data.items()}, "columns": points.shape[1]}
        for method in ("normal", "warp3"):
            # The first call also compiles R's functions, and is not counted.
            cases = [
                shared | {"method": method, "once": True, "draws": f"{folder}/{at}"} for at in [0, *range(len(fits))]
            ]
            runs = [(each["value"][0], each["seconds"]) for each in run_r("bridgesampling", cases)[1:] if each["value"]]
            # A run that fails gives NA, and is left out in R's favour.
            if runs := [each for each in runs if each[0] != "NA"]:
                scores[method] = score(runs, truth)
    best = min(scores, key=lambda method: scores[method][0] ** 2 * scores[method][1], default="")
    return f"bridgesampling {best}", scores.get(best)


def bridge_row(title, name, model, data, truth, goal, runs):
    compiled = nutpie.compile_pymc_model(model)
    fits = [nutpie.sample(compiled, chains=4, draws=1000, seed=seed, progress_bar=False) for seed in range(runs)]
    first = cpu_seconds(lambda: evidence(model, fits[0], rng=runs))[1]
    ours = score([cpu_seconds(lambda at=at: evidence(model, fits[at], rng=at).log_ml) for at in range(runs)], truth)
    peer, theirs = bridgesampling(name, model, data, fits, truth)
    failed = theirs is None and has_r("bridgesampling")
    note = f"cold: {first:.1f} s" + "; bridgesampling gave no value" * failed
    return compared(title, ours, "" if failed else peer, theirs, goal, None, note)


def regression_row(parameters, rows, goal):
    model, truth = regression(parameters, rows, DATA_SEED)
    data = dict(zip(("design", "y"), regression_data(parameters, rows, DATA_SEED)))
    return bridge_row(
        f"bridge, regression with {parameters} parameters", "regression", model, data, truth, goal, BRIDGE_RUNS
    )


def hard_row(name):
    goal = 100 if name in ("funnel", "logistic", "slopes", "crossed") else 2
    truth, runs = reference("hard_models")[name]["log_ml"], 3 if name == "many_groups" else HARD_RUNS
    return bridge_row(f"bridge, `{name}`", name, hard_models.build(name), hard_models.DATA[name](1), truth, goal, runs)


def beside_sampling(name):
    """The whole default call on a model that is new to it, beside `pm.sample` with its compilation cached on disk."""
    result, seconds = cpu_seconds(lambda: evidence(hard_models.build(name), rng=0))
    with warnings.catch_warnings(action="ignore"):
        theirs = min(
            cpu_seconds(lambda: pm.sample(model=hard_models.build(name), random_seed=0, progressbar=False))[1]
            for _ in range(2)
        )
    error = abs(result.log_ml - reference("hard_models")[name]["log_ml"])
    return Row(
        f"no fit, cold, `{name}`", seconds, None, error, "`pm.sample`", theirs, goal=0.5, note=f"MCSE {result.mcse:.4f}"
    )


def many_groups(groups):
    script = (
        "import time, pymc as pm, bfcheck as bf; from tests.models.hard_models import grouped, intercepts\n"
        f"with pm.Model() as model: intercepts(**grouped({groups}, 5, 0.6)(2))\n"
        "bf.evidence; start = time.process_time(); print(bf.evidence(model, rng=0).mcse, time.process_time() - start)"
    )
    _, megabytes, output = command([sys.executable, "-c", script], repeats=1)
    mcse, seconds = map(float, output.split())
    return Row(f"no fit, cold, {groups:,} groups of 5", seconds, megabytes, note=f"MCSE {mcse:.4f}")


def sample_smc(model, seed):
    """PyMC's own estimate at its defaults, on one core so that its CPU time is this process's."""
    with warnings.catch_warnings(action="ignore"):
        fit = pm.sample_smc(model=model, random_seed=seed, cores=1, progressbar=False, compute_convergence_checks=False)
    chains = [
        np.hstack(np.ravel(chain)).astype(float) for chain in fit["sample_stats"]["log_marginal_likelihood"].values
    ]
    return np.mean([chain[np.isfinite(chain)][-1] for chain in chains])


def smc_row(parameters, rows):
    model, truth = regression(parameters, rows, DATA_SEED)
    first = cpu_seconds(lambda: evidence(model, method="smc", rng=0))[1]
    ours = score(
        [cpu_seconds(lambda at=at: evidence(model, method="smc", rng=at).log_ml) for at in range(SMC_RUNS)], truth
    )
    sample_smc(model, 0)
    theirs = score([cpu_seconds(lambda at=at: sample_smc(model, at)) for at in range(SMC_RUNS)], truth)
    memory = peak_megabytes(lambda: evidence(model, method="smc", rng=0))
    note = f"cold: {first:.1f} s"
    return compared(f"SMC, regression with {parameters} parameters", ours, "`pm.sample_smc`", theirs, 10, memory, note)


def many_rows(rows, method):
    script = (
        "import time, bfcheck as bf; from tests.models.known_models import regression\n"
        f"model, truth = regression(11, {rows}, {DATA_SEED}); bf.evidence; start = time.perf_counter()\n"
        f"print(abs(bf.evidence(model, method={method!r}, rng=0).log_ml - truth), time.perf_counter() - start)"
    )
    _, megabytes, output = command([sys.executable, "-c", script], repeats=1)
    error, seconds = map(float, output.split())
    return Row(f"{method}, no fit, cold, regression with {rows:,} rows", seconds, megabytes, error)


def rows():
    logging.getLogger("pymc").setLevel(logging.ERROR)
    yield from map(hard_row, hard_models.MODELS)
    yield from map(beside_sampling, hard_models.MODELS)
    yield from map(many_groups, (500, 5000))
    sizes = [(3, 100, 100), (11, 100, 100), (31, 500, 50)]
    yield from (regression_row(*size) for size in sizes)
    yield from (smc_row(*size[:2]) for size in sizes)
    yield from (many_rows(10_000, "smc"), many_rows(10_000, "bridge"), many_rows(100_000, "bridge"))
