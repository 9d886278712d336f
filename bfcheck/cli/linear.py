"""The commands for linear models: informative hypotheses, and model comparison."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import bfcheck as bf
from bfcheck.cli.analysis import conclude, prepare, read, robust_fields
from bfcheck.problems.data.regression import formula_columns
from bfcheck.support.display import counted, from_log, table
from bfcheck.support.errors import InputError


def _frame(args: Namespace, formulas: Sequence[str], auxiliary: Sequence[str] = ()) -> Any:
    used, wrapped = zip(*map(formula_columns, formulas))
    labels = [name for names in wrapped for name in names]
    return read(
        args, numbers=used[0][:1], labels=labels, either=[*(name for names in used for name in names), *auxiliary]
    )


def regression(args: Namespace) -> int:
    """Run `regression`."""
    prepare(args)
    if args.auxiliary and args.impute is None:
        raise InputError("--auxiliary needs --impute.")
    if args.single_fraction and not args.no_check:
        raise InputError("The single-fraction variant is for teaching and has no cross-check. Add --no-check.")
    frame = _frame(args, [args.formula], args.auxiliary)
    text = "; ".join(args.hypothesis)
    frames = [frame] if args.impute is None else bf.impute(frame, args.impute, args.seed)
    first = bf.LinearModel(args.formula, frames[0], args.standardize)
    source = (
        first
        if args.impute is None
        else bf.pool(bf.LinearModel(args.formula, each, args.standardize) for each in frames)
    )
    result = bf.sensitivity(
        source, text, args.fraction, prior_weights=args.prior_weights, single_fraction=args.single_fraction
    )
    main = result.results[args.fraction[0]]
    fields = {
        "hypotheses": main.hypotheses,
        "table": main.table.to_dict("index"),
        "bf_matrix": main.bf_matrix.to_dict("index"),
        "interval": result.interval.to_dict("index"),
        "estimates": main.estimates.to_dict(),
        "J": main.J,
        "b": main.b,
        "fractions": list(result.results),
        "dropped": first.dropped,
    } | {name.rstrip("_"): getattr(source, name) for name in ("lambda_", "n_eff") if hasattr(source, name)}
    shown, labels = [str(main)], list(main.hypotheses)
    if len(labels) > 1:
        rows = [
            [label, *(from_log(own - other, 4) for other in main.log_bf_u)] for label, own in zip(labels, main.log_bf_u)
        ]
        shown.append(table(["BF of row against column", *labels], rows))
    shown += [str(result)] if len(result.results) > 1 else []
    checked = {"data": source, "priors": text, "fractions": list(result.results)}
    return conclude(args, result, fields, [f"File: {frame.attrs['source']}"], checked, "\n\n".join(shown))


def _prior(args: Namespace, n: int) -> Any:
    conjugate = {
        name: getattr(args, name) for name in ("mean", "sd", "shape", "rate") if getattr(args, name) is not None
    }
    scale = {} if args.scale is None else {"scale": args.scale}
    if not ({"sd", "shape", "rate"} <= conjugate.keys() if args.prior == "conjugate" else not conjugate):
        raise InputError("--prior conjugate needs --sd, --shape and --rate, and only it takes them and --mean.")
    if args.prior == "conjugate":
        return bf.NormalInverseGamma(**conjugate, **scale)
    return bf.JZS(**scale) if args.prior == "jzs" else bf.GPrior(g=args.scale or n)


def compare(args: Namespace) -> int:
    """Run `compare`. Both models use the rows that are complete for both."""
    prepare(args)
    formulas = [args.formula, args.baseline or f"{args.formula.partition('~')[0].strip()} ~ 1"]
    frame = _frame(args, formulas)
    complete = frame.dropna()
    data = bf.ModelComparison(*(bf.LinearModel(formula, complete) for formula in formulas))
    result = bf.robust_bayes_factor(data, _prior(args, len(complete)))
    fields, lines = robust_fields(args, result)
    fields["dropped"] = dropped = len(frame) - len(complete)
    lines += [f"{counted(dropped, 'row')} with a missing value dropped from both models"] * (dropped > 0)
    return conclude(
        args, result, fields, [*lines, f"File: {frame.attrs['source']}"], {"data": data, "priors": result.priors}
    )
