"""Imputed values carry only the relations that their imputation knew of. Any other would be shrunk towards none."""

import pandas as pd

from bfcheck.problems.formulas.functions import FACTOR_MAKERS
from bfcheck.problems.formulas.model_frame import ModelFrame
from bfcheck.problems.formulas.syntax import sides
from bfcheck.problems.formulas.variables import column_uses, is_linear
from bfcheck.support.errors import InputError


def signature(variables: ModelFrame) -> list[str]:
    """A formula's outcome and terms, as text that a table's attributes can hold."""
    terms = [":".join(sorted(each.text for each in term)) for term in variables.formula.terms]
    return [text.replace(" ", "") for text in (variables.formula.outcome.text, *terms)]


def require_compatible_imputation(variables: ModelFrame, table: pd.DataFrame) -> None:
    """Refuse a model that has more than linear main effects, unless `impute` was told of them."""
    if not (made := table.attrs.get("imputation")):
        return
    formula = variables.formula
    for text in made["added"]:
        reads = {name for name, _ in column_uses(sides(f"{text} ~ 1")[0])}
        for each, missing in variables.missing.items():
            if each.text != text and missing.any() and reads & set(variables.variables.sources(each)):
                raise InputError(
                    f"The table was imputed for {text}, and {each.text} is still incomplete. Write it as {text}, or "
                    "impute again with this model's formula."
                )
    if not {name for each in variables.values for name in variables.variables.sources(each)} & set(made["columns"]):
        return
    for term, text in zip([(formula.outcome,), *formula.terms], signature(variables)):
        first = term[0].arguments[0] if term[0].head in FACTOR_MAKERS and term[0].arguments else term[0]
        if text not in made["terms"] and (len(term) > 1 or not is_linear(first)):
            raise InputError(
                f"The table was imputed without knowing of {text}, which would bias its estimate. "
                "Pass the model's formula to impute(): impute(frame, formula=...)."
            )
