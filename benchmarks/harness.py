"""Timing, memory, peers and the table that every benchmark fills."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parent.parent
PEERS = Path(__file__).parent / "peers"
BFCHECK = [sys.executable, "-m", "bfcheck"]


@dataclass
class Row:
    """One measurement. `ratio` is the peer's cost over ours, and `goal` the least ratio that is wanted."""

    name: str
    seconds: float
    megabytes: float | None = None
    error: float | None = None
    peer: str = ""
    peer_seconds: float | None = None
    peer_error: float | None = None
    ratio: float | None = None
    goal: float | None = None
    note: str = ""

    def __post_init__(self):
        if self.ratio is None and self.peer_seconds is not None:
            self.ratio = self.peer_seconds / self.seconds

    def cells(self):
        def duration(seconds):
            if seconds is None:
                return "not installed" if self.peer else ""
            unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
            return f"{seconds * factor:.3g} {unit}" if seconds * factor < 999.5 else f"{seconds * factor:.0f} {unit}"

        def error(value):
            return "" if value is None else f"{value:.0e}"

        ratio = "" if self.ratio is None else f"{float(f'{self.ratio:.3g}'):,.10g}"
        if self.ratio is not None and self.ratio >= 1e5:
            # So large a ratio compares different algorithms, or a peer that failed. The errors say more.
            ratio = "see the errors"
        elif self.goal is not None and self.ratio is not None:
            ratio += f" (goal {self.goal:g}{'' if self.ratio >= self.goal else ', **missed**'})"
        memory = "" if self.megabytes is None else f"{self.megabytes:.1f}"
        ours = [self.name, duration(self.seconds), memory, error(self.error)]
        theirs = [self.peer, duration(self.peer_seconds), error(self.peer_error)]
        return [*ours, *theirs, ratio, self.note]


HEADER = ["Task", "Time", "MB", "Error", "Peer", "Its time", "Its error", "Ratio", "Note"]


def markdown(rows):
    """A table of the rows' cells, without the columns that none of them fills."""
    columns = [[title, "---", *cells] for title, *cells in zip(HEADER, *rows) if any(cells)]
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns))


def timed(call, budget=0.5, warm=True):
    """Return a call's result and its median time, over as many repeats as fit in the budget."""
    if warm:
        call()
    times = []
    while sum(times) < budget:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return result, statistics.median(times)


def peak_megabytes(call):
    """The most memory that a call allocates at once."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure(name, call, error=None, **fields):
    """Time a call. `error` turns its result into a distance from the truth."""
    result, seconds = timed(call)
    megabytes = peak_megabytes(call)
    return Row(name, seconds, megabytes, error and float(error(result)), **fields)


def command(arguments, repeats=3, **environment):
    """Return a command's median wall time, its peak resident memory in MB, and its output."""
    times = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            # A small launcher keeps this process's own size out of the child's peak.
            launcher = [sys.executable, "-S", str(PEERS / "launch.py"), f"{folder}/usage"]
            done = subprocess.run(
                [*launcher, *map(str, arguments)],
                capture_output=True,
                text=True,
                cwd=ROOT,
                env=os.environ | environment,
            )
            if done.returncode:
                raise RuntimeError(f"{arguments} failed:\n{done.stdout}{done.stderr}")
            seconds, kilobytes = json.loads(Path(folder, "usage").read_text())
        times.append(seconds)
    return statistics.median(times), kilobytes / 1e3, done.stdout


@cache
def has_r(package):
    """Whether Rscript is on the PATH, with this package and jsonlite."""
    if not shutil.which("Rscript"):
        return False
    probe = ["Rscript", "-e", f"library({package}); library(jsonlite)"]
    return subprocess.run(probe, capture_output=True).returncode == 0


def run_r(package, cases):
    """Run peers/<package>.R on the cases. Each answer has `seconds` and `value`, which are None without R."""
    if not has_r(package):
        return [{"seconds": None, "value": None} for _ in cases]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.json").write_text(json.dumps(cases))
        subprocess.run(["Rscript", PEERS / "run.R", package, folder], check=True, capture_output=True, cwd=PEERS)
        return json.loads(Path(folder, "out.json").read_text())
