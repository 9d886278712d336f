"""Linear models in a paper's words."""

from collections.abc import Iterable
from typing import Any

from bfcheck.problems.data.anova import Anova, compared
from bfcheck.problems.priors.anova import AnovaPrior
from bfcheck.problems.priors.protocol import PriorSet
from bfcheck.report.wording.priors import prior_words
from bfcheck.report.wording.protocol import Sources, Wording, joined, omissions


def predictors_sentence(predictors: Iterable[str]) -> str:
    """How each predictor was taken, after a space."""
    return f" We took {joined(taken)}." if (taken := dict.fromkeys(predictors)) else ""


def regression_wording(data: Any, priors: PriorSet, null: None) -> Wording:
    """Two models, or the full and the null model of an `Anova`."""
    sources, is_anova = Sources(), any(isinstance(box, AnovaPrior) for box in priors.boxes())
    kinds = {each.kind for model in compared(data) for each in (*model.terms, *model.data.random)} if is_anova else ()
    if isinstance(data, Anova):
        opening = (
            f"We compared the linear model {data.formula} (H1) with the one without its tested terms (H0), on "
            f"{data.n:,} rows."
        )
        opening += omissions(data.dropped) + predictors_sentence(data.predictors)
    elif data.reported:
        opening = f"From a published summary we compared two linear models, {data.reported}."
    else:
        h1, h0 = data.model, data.baseline
        opening = f"We compared the linear models {h1.formula} (H1) and {h0.formula} (H0) on {h1.n:,} rows."
        opening += omissions(max(h1.dropped, h0.dropped)) + predictors_sentence([*h1.predictors, *h0.predictors])
        if (h1.has_factor or h0.has_factor) and not is_anova:
            opening += " The indicators of a factor counted as slopes, unlike in the default Bayesian ANOVA."
    return Wording(f"{opening} We used {prior_words(priors, sources, kinds=kinds)}.", sources)
