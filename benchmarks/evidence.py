"""`evidence` beside R's bridgesampling and `pm.sample_smc`. The ratio is of mean squared error times CPU seconds."""

import logging
import sys
import time
import warnings

import numpy as np
import nutpie
import pymc as pm

import bfcheck as bf
from benchmarks.harness import Row, command, peak_megabytes, run_r
from tests.models.known_models import regression, regression_data

# The tests use data seed 0, so these data played no part in tuning.
DATA_SEED = 1
BRIDGE_RUNS, SMC_RUNS = 24, 6


def cpu_seconds(call):
    start = time.process_time()
    return call(), time.process_time() - start


def score(runs, truth):
    """The root mean squared error and the mean seconds of (estimate, seconds) pairs."""
    estimates, seconds = np.array(runs, dtype=float).T
    return np.sqrt(np.mean((estimates - truth) ** 2)), seconds.mean()


def compared(name, ours, peer, theirs, goal, megabytes, note):
    if theirs is None:
        return Row(name, ours[1], megabytes, ours[0], peer, note=note)
    ratio = theirs[0] ** 2 * theirs[1] / (ours[0] ** 2 * ours[1])
    return Row(name, ours[1], megabytes, ours[0], peer, theirs[1], theirs[0], ratio, goal, note)


def bridge_row(parameters, rows, goal):
    model, truth = regression(parameters, rows, DATA_SEED)
    design, y = regression_data(parameters, rows, DATA_SEED)
    compiled = nutpie.compile_pymc_model(model)
    fits = [nutpie.sample(compiled, chains=4, draws=1000, seed=seed, progress_bar=False) for seed in range(BRIDGE_RUNS)]
    first = cpu_seconds(lambda: bf.evidence(model, fits[0], rng=0))[1]
    ours = score(
        [cpu_seconds(lambda fit=fit, at=at: bf.evidence(model, fit, rng=at).log_ml) for at, fit in enumerate(fits)],
        truth,
    )
    shared = {"design": design.tolist(), "y": y.tolist(), "once": True}
    scores = {}
    draws = [
        np.column_stack([fit["posterior"][name].values.reshape(4000, -1) for name in ("variance", "beta")])
        for fit in fits
    ]
    for method in ("normal", "warp3"):
        answers = run_r(
            "bridgesampling", [shared | {"method": method, "draws": each.tolist()} for each in [draws[0], *draws]]
        )
        if answers[0]["value"]:
            scores[method] = score([(answer["value"][0], answer["seconds"]) for answer in answers[1:]], truth)
    best = min(scores, key=lambda method: scores[method][0] ** 2 * scores[method][1], default="")
    memory = peak_megabytes(lambda: bf.evidence(model, fits[0], rng=0))
    note = f"compiling: {first - ours[1]:.1f} s"
    return compared(
        f"`evidence`, bridge, {parameters} parameters",
        ours,
        f"bridgesampling {best}",
        scores.get(best),
        goal,
        memory,
        note,
    )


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
    first = cpu_seconds(lambda: bf.evidence(model, method="smc", rng=0))[1]
    ours = score(
        [cpu_seconds(lambda at=at: bf.evidence(model, method="smc", rng=at).log_ml) for at in range(SMC_RUNS)], truth
    )
    sample_smc(model, 0)
    theirs = score([cpu_seconds(lambda at=at: sample_smc(model, at)) for at in range(SMC_RUNS)], truth)
    memory = peak_megabytes(lambda: bf.evidence(model, method="smc", rng=0))
    note = f"compiling: {first - ours[1]:.1f} s"
    return compared(f"`evidence`, SMC, {parameters} parameters", ours, "`pm.sample_smc`", theirs, 10, memory, note)


def many_rows(rows, method):
    script = (
        "import time, bfcheck as bf; from tests.models.known_models import regression\n"
        f"model, truth = regression(11, {rows}, {DATA_SEED}); bf.evidence; start = time.perf_counter()\n"
        f"print(abs(bf.evidence(model, method={method!r}, rng=0).log_ml - truth), time.perf_counter() - start)"
    )
    _, megabytes, output = command([sys.executable, "-c", script], repeats=1)
    error, seconds = map(float, output.split())
    return Row(
        f"`evidence`, {method} without a fit, {rows:,} rows", seconds, megabytes, error, note="whole process's memory"
    )


def rows():
    logging.getLogger("pymc").setLevel(logging.ERROR)
    sizes = [(3, 100, 100), (11, 100, 100), (31, 500, 50)]
    for parameters, count, goal in sizes:
        yield bridge_row(parameters, count, goal)
    for parameters, count, _ in sizes:
        yield smc_row(parameters, count)
    for method in ("bridge", "smc"):
        yield from (many_rows(count, method) for count in (10_000, 100_000))
