"""Says on standard error what a long call is doing. A short one says nothing."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

#: Seconds before the first line, and the least between two.
PATIENCE = 4.0


@contextmanager
def stages(name: str, shown: bool) -> Iterator[Callable[[str], None]]:
    """Yield a function that names the current stage."""
    current, done, start = ["preparing the model"], threading.Event(), time.monotonic()

    def report() -> None:
        last, waited = "", 0
        while not done.wait(PATIENCE):
            # A stage that goes on is repeated ever more rarely.
            waited = waited + 1 if current[0] == last else 0
            if not waited & (waited - 1) and waited != 1 and sys.stderr is not None:
                last = current[0]
                with suppress(OSError, ValueError):
                    print(f"{name}: {last} ({time.monotonic() - start:.0f} s)", file=sys.stderr, flush=True)

    if shown:
        threading.Thread(target=report, daemon=True).start()
    try:
        yield lambda stage: current.__setitem__(0, stage)
    finally:
        done.set()
