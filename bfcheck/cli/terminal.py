"""What reaches the terminal: plain text, JSON, and a progress line on standard error."""

import errno
import json
import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from bfcheck.support.tables import printable

#: What went wrong in writing to standard output. It must not stop a command from writing its files.
output_errors: list[OSError] = []


def _write(text: str, stream: TextIO | None) -> OSError | None:
    if stream is None or stream.closed:
        return OSError(errno.EBADF, "It is closed")
    encoding = stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except OSError as error:
        # What is left in the buffer would fail again as Python exits, and change the exit status.
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return error
    return None


def say(text: object) -> None:
    """Print text as text: control characters are shown, not obeyed, and any encoding will do."""
    if error := _write(printable(str(text)), sys.stdout):
        output_errors.append(error)


def remark(text: object) -> None:
    """Like `say`, on standard error."""
    _write(printable(str(text)), sys.stderr)


def _plain(value: object) -> object:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, range):
        return [value[0], value[-1]]
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def say_json(value: object) -> None:
    """Print one JSON value. JSON has no infinity or NaN, so they become null."""
    say(json.dumps(_plain(value), indent=2, allow_nan=False))


@contextmanager
def progress_display(first: str) -> Iterator[Callable[[str], None]]:
    """Show the current stage beside a spinner, or as lines where standard error is not a terminal."""
    if sys.stderr is None or not sys.stderr.isatty():
        remark(f"{first}...")
        yield lambda stage: remark(f"{stage}...")
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task(first, total=None)
        yield lambda stage: display.update(task, description=stage)
