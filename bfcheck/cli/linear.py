"""The commands for linear models: informative hypotheses, and model comparison."""

import re
from argparse import Namespace
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

import bfcheck as bf
from bfcheck.cli.analysis import conclude, prepare, read, robust_fields
from bfcheck.problems.formulas.model_frame import ModelFrame
from bfcheck.problems.formulas.syntax import sides
from bfcheck.problems.formulas.terms import has_dot, variables_in
from bfcheck.problems.formulas.variables import column_uses
from bfcheck.problems.priors.regression import RegressionPrior
from bfcheck.support.display import counted
from bfcheck.support.errors import InputError

_OUTCOME = re.compile(r"(?:`[^`]*`|[^~])*")
# A column's first use in this order decides. A term of its own keeps the file's kind, whatever other terms do with it.
_KINDS = {"outcome": "number", "bare": "either"} | {use: use for use in ("number", "either", "label", "optional")}


def _frame(args: Namespace, formulas: Sequence[str], auxiliary: Sequence[str] = ()) -> pd.DataFrame:
    """Read each column as the formulas use it: in arithmetic as a number, and in factor() as labels."""
    uses: dict[str, set[str]] = defaultdict(set)
    for formula in formulas:
        outcome, right = sides(formula)
        if outcome.without_parentheses().kind == "name":
            uses[str(outcome.without_parentheses().head)].add("outcome")
        for variable in (outcome, *variables_in(right)):
            if variable.kind == "name":
                uses[str(variable.head)].add("bare")
            for name, use in column_uses(variable):
                uses[name].add(use)
    for name in auxiliary:
        uses[name].add("either")
    kinds = {name: next(kind for use, kind in _KINDS.items() if use in own) for name, own in uses.items()}
    numbers, labels, either, optional = (
        [name for name in kinds if kinds[name] == use] for use in ("number", "label", "either", "optional")
    )
    everything = any(map(has_dot, formulas))
    if everything and auxiliary:
        raise InputError("With '.' in the formula every column is a predictor, so none is left for --auxiliary.")
    return read(args, numbers=numbers, labels=labels, either=either, optional=optional, others=everything, groups=())


def regression(args: Namespace) -> int:
    """Run `regression`."""
    prepare(args)
    if args.auxiliary and args.impute is None:
        raise InputError("--auxiliary needs --impute.")
    frame = _frame(args, [args.formula], args.auxiliary)
    text = "; ".join(args.hypothesis)
    frames = [frame] if args.impute is None else bf.impute(frame, args.impute, args.seed, formula=args.formula)
    first = bf.LinearModel(args.formula, frames[0], args.standardize)
    source = (
        first
        if args.impute is None
        else bf.pool(bf.LinearModel(args.formula, each, args.standardize) for each in frames)
    )
    result = bf.sensitivity(
        source, text, args.fraction, prior_weights=args.prior_weights, single_fraction=args.single_fraction
    )
    main = result.main
    fields: dict[str, object] = {
        "hypotheses": main.hypotheses,
        "table": main.table.to_dict("index"),
        "bf_matrix": main.bf_matrix.to_dict("index"),
        "interval": result.interval.to_dict("index"),
        "estimates": main.estimates.to_dict(),
        "predictors": first.predictors,
        "parameters": first.parameters,
        "J": main.J,
        "b": main.b,
        "fractions": list(result.results),
        "dropped": first.dropped,
    } | {name.rstrip("_"): getattr(source, name) for name in ("lambda_", "n_eff") if hasattr(source, name)}
    shown = [str(main), main.matrix_text()] if len(main.hypotheses) > 1 else [str(main)]
    shown += [str(result)] if len(result.results) > 1 else []
    return conclude(args, result, fields, [f"File: {frame.attrs['source']}"], "\n\n".join(shown))


def _prior(args: Namespace, n: int) -> RegressionPrior:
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
    formulas = [args.formula, args.baseline or f"{_OUTCOME.findall(args.formula)[0].strip()} ~ 1"]
    frame = _frame(args, formulas)
    complete = np.logical_and.reduce([ModelFrame(formula, frame).complete for formula in formulas])
    data = bf.ModelComparison(*(bf.LinearModel(formula, frame, subset=complete) for formula in formulas))
    result = bf.robust_bayes_factor(data, _prior(args, data.model.n))
    fields, lines = robust_fields(args, result)
    fields["predictors"] = list(dict.fromkeys(data.model.predictors + data.baseline.predictors))
    fields["parameters"] = data.model.names
    fields["dropped"] = dropped = len(frame) - data.model.n
    lines += [f"{counted(dropped, 'row')} with a missing value dropped from both models"] * (dropped > 0)
    return conclude(args, result, fields, [*lines, f"File: {frame.attrs['source']}"])
