"""Runs cells on local processes or on a Dask cluster, a few at a time, so that memory stays flat."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice

from bfcheck.support.errors import InputError
from bfcheck.validation.study.cell import Outcome, run_cell
from bfcheck.validation.study.spec import Study


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed outright."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _local(workers: int) -> Iterator[tuple[Executor, int]]:
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _follow_parent) as pool:
        yield pool, workers


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs Dask. Install bfcheck with its extra: pip install '.[dask]'.") from None
    try:
        client = Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address!r} ({error}). Check the address.") from None
    try:
        with client:
            yield client.get_executor(pure=False), max(sum(client.nthreads().values()), 8)
    except KilledWorker as error:
        raise BrokenExecutor from error


def run_cells(
    study: Study, indices: Iterator[int], workers: int, scheduler: str | None
) -> Iterator[tuple[int, Outcome]]:
    """Yield each cell's outcome as it finishes. Dask itself repeats the cells of a worker that it loses."""
    running: dict[Future[Outcome], int] = {}
    try:
        with _local(workers) if scheduler is None else _cluster(scheduler) as (pool, width):
            try:
                while True:
                    running |= {
                        pool.submit(run_cell, study, at): at for at in islice(indices, 3 * width - len(running))
                    }
                    if not running:
                        return
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        yield running.pop(future), future.result()
            finally:
                for future in running:
                    future.cancel()
    except BrokenExecutor:
        raise InputError(
            "A worker died, perhaps for lack of memory. Finished cells are kept: run the same command to resume. "
            "A script must call study() under `if __name__ == '__main__':`."
        ) from None
