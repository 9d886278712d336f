"""What reaches the terminal: plain text, JSON, and a progress line on standard error."""

import json
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from bfcheck.support.display import printable


def say(text: object, stream: TextIO | None = None) -> None:
    """Print text as text: control characters are shown, not obeyed, and any encoding will do."""
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    print(printable(str(text)).encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def say_json(value: Any) -> None:
    """Print one JSON value. JSON has no infinity or NaN, so they become null."""
    print(json.dumps(_plain(value), indent=2, allow_nan=False), flush=True)


@contextmanager
def progress_display(first: str) -> Iterator[Callable[[str], None]]:
    """Show the current stage beside a spinner, or as lines where standard error is not a terminal."""
    if not sys.stderr.isatty():
        say(f"{first}...", sys.stderr)
        yield lambda stage: say(f"{stage}...", sys.stderr)
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task(first, total=None)
        yield lambda stage: display.update(task, description=stage)
