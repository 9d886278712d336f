"""The command line. Each command imports what it needs only when it runs, so that --help is instant."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from bfcheck.cli.arguments import build_parser
from bfcheck.cli.terminal import output_errors, remark, say_json
from bfcheck.support.errors import InputError

BAD_INPUT, INTERNAL_ERROR, INTERRUPTED, BROKEN_PIPE = 2, 4, 130, 141


def _as_values(words: Sequence[str]) -> list[str]:
    """Shield values such as -1e-3 or "-1<a<1" with a space, since argparse would take them for options."""
    return [
        f" {word}" if word.startswith("-") and not word.startswith("--") and word != "-h" else word for word in words
    ]


def _run(words: Sequence[str]) -> int:
    args = build_parser().parse_args(_as_values(words))
    for name, value in vars(args).items():
        texts = [
            each[1:] if isinstance(each, str) and each.startswith(" -") else each
            for each in (value if isinstance(value, list) else [value])
        ]
        setattr(args, name, texts if isinstance(value, list) else texts[0])
    module, function = args.run
    return int(getattr(import_module(f"bfcheck.cli.{module}"), function)(args))


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    words = sys.argv[1:] if argv is None else argv
    output_errors.clear()
    try:
        status = _run(words or ["--help"])
        if not output_errors:
            return status
        if isinstance(output_errors[0], BrokenPipeError):
            return BROKEN_PIPE
        raise InputError(
            f"Cannot write to standard output: {output_errors[0].strerror}. Any files asked for were written."
        )
    except InputError as error:
        status, message = BAD_INPUT, str(error)
    except KeyboardInterrupt:
        status, message = INTERRUPTED, "Interrupted."
    except Exception as error:
        if os.environ.get("BFCHECK_DEBUG"):
            raise
        # Python's own status for a crash is 1, which would read as "disagree".
        status = INTERNAL_ERROR
        message = f"bfcheck failed ({error!r}). Please report this; BFCHECK_DEBUG=1 shows where."
    remark(f"Error: {message}")
    if "--json" in words:
        say_json({"error": message})
    return status
