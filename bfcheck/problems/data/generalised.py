"""Logistic and Poisson regression on a formula's design, as estimates for informative hypotheses."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bfcheck.problems.data.estimates import Estimates
from bfcheck.problems.data.regression import LinearModel
from bfcheck.support.errors import InputError


class Generalised(Estimates):
    """Estimates that know which model they come from."""

    def __init__(self, found: Estimates, model: LinearModel, text: str) -> None:
        vars(self).update(vars(found))
        self.predictors, self.aliases, self.dropped, self._text = model.predictors, model.aliases, model.dropped, text

    def __repr__(self) -> str:
        return self._text


def generalised(model: LinearModel, family: str, n: float | None) -> Generalised:
    """Fit by maximum likelihood, with the logit or the log link."""
    from statsmodels.genmod import families, generalized_linear_model

    logistic = family == "logistic"
    if len(wrong := model.y[~np.isin(model.y, (0, 1)) if logistic else (model.y < 0) | (model.y % 1 > 0)]):
        wanted = "0 or 1; for labels write I(y == 'yes')" if logistic else "counts"
        raise InputError(f"The outcome of a {family} regression holds {wrong[0]:g}, and must be {wanted}.")
    design = pd.DataFrame(model.design, columns=model.names)
    with warnings.catch_warnings(action="ignore"):
        fit = generalized_linear_model.GLM(
            model.y, design, (families.Binomial if logistic else families.Poisson)()
        ).fit()
    # One more step of a finite estimate is tiny. Under separation, each step moves the linear predictor by about 1.
    if abs(model.design @ fit.cov_params().to_numpy() @ fit.model.score(fit.params.to_numpy())).max() > 0.1:
        raise InputError(
            "The predictors separate the outcome, as when a group has no events, so an estimate is infinite. Merge "
            "groups, or use a PyMC model."
        )
    try:
        found = Estimates.from_statsmodels(fit, n=n)
    except InputError as error:
        raise InputError(str(error).replace("Estimates.from_statsmodels(fit, n=...)", "--n")) from None
    text = f"{family} regression {model}, on the scale of the log {'odds' if logistic else 'rate'}"
    if (
        not logistic
        and (dispersion := fit.pearson_chi2 / fit.df_resid) > 1.5
        and chdtrc(fit.df_resid, fit.pearson_chi2) < 1e-3
    ):
        raise InputError(
            f"The counts vary {dispersion:.3g} times as much as a Poisson model allows, so it would overstate the "
            "evidence. Fit a negative binomial model in statsmodels, and pass it to Estimates.from_statsmodels."
        )
    return Generalised(found, model, text if n is None else f"{text}, counted as {n:g} observations")
