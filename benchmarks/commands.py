"""Whole commands, from start to exit, and the main job beside plain PyMC. Memory is the process's peak."""

import logging
import shlex
import sys
import tempfile
import time
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

import bfcheck as bf
from benchmarks.harness import BFCHECK, PEERS, Row, command, measure
from benchmarks.peers.plain_pymc import fit

COLUMNS = "--outcome decrease --group group --groups calcium placebo --mean 0 1 --sd 0.1 1"
OTHERS = [
    "one-sample --t 2.2 --n 40 --scale 0.3 1 --lower 0",
    "paired examples/sleep.csv --columns drug2 drug1 --scale 0.5 1 --sequential",
    "regression examples/simulated.csv --formula 'y ~ x1 + x2' --hypothesis 'x1 > x2 > 0; x1 = x2'",
    "regression examples/simulated.csv --formula 'y ~ x1 + x2' --hypothesis 'x1 > x2 > 0; x1 = x2' --impute 100",
    "compare examples/simulated.csv --formula 'y ~ x1 + x2' --scale 0.1 1",
    "plan --effect 0.5 --mean 0 1 --sd 0.3 1",
    "proportions --successes 18 9 --n 40 40 --sd 0.5 2",
    "correlation --r 0.4 --n 50 --kappa 0.3 1",
    "anova examples/teeth.csv --formula 'length ~ supplement * factor(dose)'",
    "models examples/coin_models.py",
    "calibrate --prior cauchy",
    "replicate",
]
UNCHECKED = [
    "proportions --successes 18 9 --n 40 40 --sd 1",
    "correlation --r 0.4 --n 50",
    "two-sample 't(58) = 1.4, n = 30/30' --given 't(38) = 2.9, n = 20/20' --prior cauchy",
    "two-sample --means 10 12 --sds 1 5 --n 60 10 --unequal-variances --prior cauchy",
]


def ours(name, line, repeats=3, environment=None, **fields):
    seconds, megabytes, _ = command([*BFCHECK, *shlex.split(line)], repeats, **(environment or {}))
    return Row(name, seconds, megabytes, **fields)


def whole_set():
    trial = pd.read_csv("examples/calcium.csv")
    data = bf.TwoSample.from_frame(trial, "decrease", "group", ("calcium", "placebo"))
    logging.getLogger("pymc").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        fit(0.5, 0.5)
        start = time.perf_counter()
        for mean, sd in [(0, 0.1), (0.5, 0.55), (1, 1), (0.25, 0.3)]:
            fit(mean, sd)
    peer = {"peer": "`pm.sample_smc` for each prior", "peer_seconds": (time.perf_counter() - start) / 4 * 443}
    return measure(
        "`crosscheck`, calcium, 443 priors, both methods",
        lambda: bf.crosscheck(data, bf.NormalSet(mean=(0, 1), sd=(0.1, 1)), rng=1),
        lambda check: max(check.max_abs_diff.values()),
        goal=200,
        note="a warm call; the peer is extrapolated from four fits",
        **peer,
    )


def main_job(folder):
    line = f"two-sample examples/calcium.csv {COLUMNS} --seed 1"
    plain = [sys.executable, PEERS / "plain_pymc.py"]
    caches = [
        {"PYTENSOR_FLAGS": f"base_compiledir={folder / name}", "NUMBA_CACHE_DIR": str(folder / name)} for name in "ab"
    ]
    for cache, repeats in (("cold", 1), ("warm", 3)):
        peer = {"peer": "plain PyMC, one prior", "peer_seconds": command(plain, repeats, **caches[0])[0]}
        yield ours(f"`two-sample`, calcium, {cache} cache", line, repeats, caches[1], goal=1, **peer)


def large_file(folder):
    rng = np.random.default_rng(20270102)
    path = folder / "million.csv"
    columns = {"group": rng.choice(["calcium", "placebo"], 10**6), "decrease": rng.normal(size=10**6).round(4)}
    pd.DataFrame(columns).to_csv(path, index=False)
    start = time.perf_counter()
    pd.read_csv(path)
    reading = time.perf_counter() - start
    for option in ("--seed 1", "--no-check"):
        allowed = 1.5 * (ours("", f"two-sample examples/calcium.csv {COLUMNS} {option}").seconds + reading)
        peer = {"peer": "1.5 × (example + `read_csv`)", "peer_seconds": allowed, "goal": 1}
        yield ours(f"`two-sample {option}`, a million rows", f"two-sample {path} {COLUMNS} {option}", **peer)


def studies(folder):
    def run(name, repetitions, methods, workers, **fields):
        path = folder / f"{repetitions}-{workers}.toml"
        grid = "sizes = [15, 150]\neffects = [0.3]\n[prior_sets.box]\nmean = [0, 0.6]\nsd = [0.2, 1]"
        path.write_text(f"repetitions = {repetitions}\nmethods = {methods}\n{grid}")
        return ours(name, f"study {path} --out {path.with_suffix('')} --workers {workers}", 1, **fields)

    yield ours("`study examples/study.toml`", f"study examples/study.toml --out {folder / 'example'}", 1)
    alone = run("", 50, ["bridge", "smc"], 1)
    yield run(
        "`study`, 200 sampled cells, two workers",
        50,
        ["bridge", "smc"],
        2,
        peer="one worker",
        peer_seconds=alone.seconds,
        goal=1.7,
    )
    for name, cells, method in (("closed-form", 4000, "closed_form"), ("sampled", 80, "smc")):
        usual, larger = (
            run(f"`study`, {cells:,} {name} cells", each // 2, [method], 2) for each in (cells, 10 * cells)
        )
        usual.note = f"at ten times: {larger.seconds / usual.seconds:.1f} × the time, {larger.megabytes:.1f} MB"
        yield usual


def rows():
    importing = command([sys.executable, "-c", "import pingouin"], 5)[0] if find_spec("pingouin") else None
    for line in ("--help", "two-sample --t 1.46 --n 10 10 --mean 0 0.5 --var 0.5 3 --no-check"):
        name = f"`{' '.join(word for word in line.split() if word in ('--help', 'two-sample', '--t', '--no-check'))}`"
        yield ours(name, line, 5, peer="`import pingouin`", peer_seconds=importing, goal=2)
    usual = ours("", "two-sample --t 1.46 --n 10 10 --prior cauchy --no-check", 5).seconds
    for line in UNCHECKED:
        name = " ".join(word for word in line.split() if word in (line.split()[0], "--given", "--unequal-variances"))
        peer = {"peer": "1.5 × `two-sample --t`", "peer_seconds": 1.5 * usual, "goal": 1}
        yield ours(f"`{name} --no-check`", f"{line} --no-check", 5, **peer)
    yield whole_set()
    with tempfile.TemporaryDirectory() as folder:
        yield from main_job(Path(folder))
        yield from large_file(Path(folder))
        for line in OTHERS:
            yield ours(f"`{line.split()[0]}{' --impute 100' * ('--impute' in line)}`", f"{line} --seed 1", 1)
        yield from studies(Path(folder))
