"""The estimates, covariance and sample size of a statsmodels fit, however that fit was written."""

from typing import Any

import numpy as np

from bfcheck.support.errors import InputError

#: statsmodels' results share no base class, and are read by their attributes.
type Fit = Any

_COUNT_MODELS = ("Poisson", "NegativeBinomial")
# A predictor with no more distinct values than this could label the cells of a table.
_MOST_TABLE_LEVELS = 12


def _require_sound(fit: Fit) -> None:
    if not (hasattr(fit, "params") and hasattr(fit, "cov_params")):
        raise InputError(f"Expected a fitted statsmodels result, but got {type(fit).__name__}. Call .fit().")
    exog = getattr(fit.model, "exog", None)
    if exog is not None and np.linalg.matrix_rank(exog / abs(exog).max(axis=0).clip(1e-300)) < exog.shape[1]:
        raise InputError("Collinear predictors: the fit's design matrix is singular. Remove one and refit.")
    run = getattr(fit, "results_constrained", fit)
    if not (getattr(run, "mle_retvals", None) or {}).get("converged", getattr(run, "converged", True)):
        raise InputError("The statsmodels fit did not converge, so its covariance means nothing. Refit it.")


def _names(fit: Fit) -> np.ndarray:
    """The parameters' names in the shape of `params`. Equations are labelled as in the fit's summary."""
    model, params = fit.model, fit.params
    names = getattr(params, "index", None)
    names = [
        str(name) for name in ((getattr(fit, "exog_names", None) or model.data.param_names) if names is None else names)
    ]
    if np.ndim(params) == 1:
        return np.array(names, dtype=object)
    equations = fit._get_endog_name(None, None)[1] if hasattr(model, "_ynames_map") else model.endog_names
    return np.array([[f"{name}:{equation}" for equation in equations] for name in names], dtype=object)


def fitted_estimates(fit: Fit) -> tuple[dict[str, float], np.ndarray]:
    """Return the named estimates and their covariance, which must give the fit's own standard errors."""
    _require_sound(fit)
    unusable = "Pass its estimates, their covariance and n to Estimates() yourself."
    try:
        names, params, errors = _names(fit), np.asarray(fit.params), np.asarray(fit.bse)
        cov = np.asarray(fit.cov_params())
    except (AttributeError, NotImplementedError, TypeError, ValueError) as error:
        raise InputError(f"The {type(fit.model).__name__} fit has no usable covariance ({error}). {unusable}") from None
    if hasattr(fit, "fe_params"):
        # A mixed model's other parameters are variances over the scale, and have no normal approximation.
        fixed = len(fit.fe_params)
        names, params, errors, cov = names[:fixed], params[:fixed], errors[:fixed], cov[:fixed, :fixed]
    # With several equations, some fits order the covariance by equation and others by predictor.
    for order in ("F", "C"):
        same_size = cov.shape == (params.size,) * 2 and names.shape == errors.shape == params.shape
        if same_size and np.allclose(cov.diagonal(), errors.ravel(order) ** 2, rtol=1e-6, atol=0):
            if len(set(names.flat)) < names.size:
                raise InputError(f"Two of the fit's parameters share a name. {unusable}")
            return dict(zip(names.ravel(order), params.ravel(order))), cov
    raise InputError(
        f"The covariance of the {type(fit.model).__name__} fit does not give its standard errors. {unusable}"
    )


def _ask_for_n(reason: str) -> InputError:
    return InputError(
        f"The fit does not settle the number of independent observations: {reason}. "
        "Give it with Estimates.from_statsmodels(fit, n=...)."
    )


def _clusters(fit: Fit) -> int | None:
    if hasattr(fit.model, "group_labels"):
        if len(fit.model.group_labels) == 1:
            raise _ask_for_n("it has one group, and its clusters are in its variance components")
        return len(fit.model.group_labels)
    kind, options = str(getattr(fit, "cov_type", "")).lower(), getattr(fit, "cov_kwds", {})
    groups: Any = options.get("groups") if kind == "cluster" else getattr(fit.model, "groups", None)
    if kind.startswith(("hac-", "nw-")) or np.size(groups) > np.shape(np.atleast_1d(groups))[0]:
        raise _ask_for_n("its errors are clustered in two ways, or follow a panel")
    return None if groups is None else len(np.unique(groups))


def _could_be_a_table(model: Fit) -> bool:
    """Whether counts may each sum many units: they have an exposure, or a row stands for a cell of a design."""
    if any(np.any(getattr(model, name, None)) for name in ("exposure", "offset")):
        return True
    rows, values = len(model.exog), max(len(np.unique(each)) for each in model.exog.T)
    # A model may leave out some of the table's margins, and then has many rows for each of its own cells.
    return values <= _MOST_TABLE_LEVELS or (values <= rows // 2 and rows <= 2 * len(np.unique(model.exog, axis=0)))


def independent_observations(fit: Fit) -> float:
    """The n behind a fit: its clusters, its binomial trials, or its rows, each counted by its frequency weight."""
    if (clusters := _clusters(fit)) is not None:
        return clusters
    model = fit.model
    family = type(getattr(model, "family", model)).__name__
    if model.endog is None:
        raise _ask_for_n("its data were removed")
    # An autoregression spends its first rows on the lags.
    rows = np.ones(int(fit.nobs) if type(model).__name__ in ("VAR", "AutoReg", "ARDL") else len(model.endog))
    frequencies, weights = (np.asarray(getattr(model, name, rows)) for name in ("freq_weights", "var_weights"))
    if family == "Binomial":
        trials = frequencies * weights * getattr(model, "n_trials", 1)
        if not np.allclose(trials, np.round(trials)):
            raise _ask_for_n("its weights are not whole numbers of trials")
        return float(trials.sum())
    counts = any(name in family for name in _COUNT_MODELS)
    if counts and (np.any(weights != 1) or (np.all(frequencies == 1) and _could_be_a_table(model))):
        raise _ask_for_n("each count may stand for one unit or, as in a table, for many")
    # A robust fit's weights are its own judgement of the rows, and not the user's.
    given = 1 if type(model).__name__ == "RLM" else getattr(model, "weights", 1)
    return float((frequencies * (weights * given > 0)).sum())
