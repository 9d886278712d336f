"""What the analysis commands share: reading the file, the seed, the cross-check and the outputs."""

import os
import secrets
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

import bfcheck as bf
from bfcheck.cli.terminal import progress_display, say, say_json
from bfcheck.support.errors import InputError, count, number

EXIT_STATUS = {"agree": 0, "unchecked": 0, "disagree": 1, "inconclusive": 3}


def prepare(args: Namespace) -> None:
    """Fix the seed, and refuse outputs that cannot be written or would overwrite something in use."""
    args.seed = secrets.randbelow(10**6) if args.seed is None else count(args.seed, "--seed", minimum=0, limit=2**53)
    number(getattr(args, "tolerance", 1), "--tolerance", minimum=0, strict=True)
    taken = [Path(args.file)] if getattr(args, "file", None) else []
    for option in ("save", "report"):
        if getattr(args, option, None) is None:
            continue
        path = Path(getattr(args, option))
        for other in taken:
            if path.resolve() == other.resolve() or (path.exists() and other.exists() and path.samefile(other)):
                raise InputError(
                    f"--{option} would overwrite {str(other)!r}, which this command uses. Choose another name."
                )
        if (path.exists() and not path.is_file()) or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise InputError(
                f"--{option} needs a file name in a folder that exists and is writable, but got {str(path)!r}."
            )
        taken.append(path)


def read(args: Namespace, **columns: Any) -> Any:
    """Read columns of the command's file with its reading options."""
    options = {name: getattr(args, name) for name in ("delimiter", "decimal", "encoding", "sheet", "na")}
    return bf.read_table(args.file, **columns, **options)


def robust_fields(args: Namespace, result: Any) -> tuple[dict[str, Any], list[str]]:
    """A robust Bayes factor as JSON fields, and the lines that answer --prior-odds and --exceeds."""
    fields = {
        name: getattr(result, name) for name in ("log_lower", "log_upper", "lower", "upper", "reading", "reliable")
    }
    fields |= {name: repr(getattr(result, name)) for name in ("data", "priors", "prior_at_lower", "prior_at_upper")}
    fields["imputation_mcse"], lines = result.mcse, []
    if args.prior_odds is not None:
        fields["posterior_odds"] = odds = result.posterior_odds(args.prior_odds)
        lines.append(f"Posterior odds of H1 to H0: [{odds[0]:.5g}, {odds[1]:.5g}]")
    if args.exceeds is not None:
        fields["exceeds"] = asdict(answer := result.exceeds(args.exceeds))
        lines.append(str(answer))
    return fields, lines


def conclude(
    args: Namespace, result: Any, fields: dict[str, Any], lines: list[str], checked: dict[str, Any], shown: Any = None
) -> int:
    """Print the result, cross-check it with the arguments in `checked`, write the outputs, and return the status."""
    if not args.json:
        say("\n".join([str(result if shown is None else shown), *lines]))
    check = None
    if not args.no_check:
        with progress_display("Loading PyMC") as progress:
            methods = args.method or ("bridge", "smc")
            check = bf.crosscheck(
                **checked, methods=methods, tolerance=args.tolerance, rng=args.seed, progress=progress
            )
    verdict = "unchecked" if check is None else str(check.verdict)
    if not args.json and check is not None:
        say(f"\n{check}")
    if not args.json and (check is not None or getattr(args, "impute", None) or hasattr(args, "effect")):
        say(f"Seed: {args.seed}")
    if args.save:
        bf.save(result, args.save, check=check, seed=args.seed)
    if args.report:
        bf.write_report(result, args.report, check=check, seed=args.seed, notes="\n".join(lines))
    if args.json:
        fields = fields | {"verdict": verdict, "priors_checked": 0, "max_abs_diff": {}, "seed": args.seed}
        if check is not None:
            fields |= {"priors_checked": check.priors_checked, "max_abs_diff": check.max_abs_diff, "notes": check.notes}
            fields["diagnostics"] = [asdict(each) for each in check.diagnostics]
            if "full_model" in check.dataset:
                names = ("closed_form", "sampled", "mcse", "full_model", "full_model_mcse")
                fields["crosscheck"] = {name: check.dataset[name].values for name in names}
        say_json(fields)
    return EXIT_STATUS[verdict] or (0 if getattr(result, "reliable", True) else EXIT_STATUS["inconclusive"])
