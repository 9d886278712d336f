"""A Bambi model and its fit, as the PyMC model and draws behind them. Bambi itself is never imported."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from bfcheck.models.user.fit import require_same_data
from bfcheck.support.errors import InputError


def _as_sampled(model: Any, fit: xr.DataTree) -> xr.DataTree:
    """Bambi drops the standardised group effects from a fit, and moves its intercept to uncentred predictors."""
    backend, posterior = model.backend, fit["posterior"].to_dataset()
    for rv in backend.model.free_RVs:
        effect = rv.name.removesuffix("_offset")
        if rv.name not in posterior and effect in posterior:
            scales = [each.name for each in backend.model.free_RVs if each.name.startswith(f"{effect}_")]
            if scale := next((name for name in scales if name in posterior), None):
                posterior[rv.name] = posterior[effect] / posterior[scale]
        if rv.name in posterior and set(dims := backend.model.named_vars_to_dims.get(rv.name, ())) <= set(
            posterior[rv.name].dims
        ):
            posterior[rv.name] = posterior[rv.name].transpose("chain", "draw", *dims, ...)
    for part in backend.distributional_components.values():
        if (design := part.design_matrix_without_intercept) is not None:
            terms = [part.component.intercept_term, *part.component.common_terms.values()]
            intercept, *slopes = (term.alias or term.name for term in terms)
            if all(name in posterior for name in (intercept, *slopes)):
                shape = posterior[intercept].shape
                columns = [posterior[name].values.reshape(*shape[:2], -1, *shape[2:]) for name in slopes]
                shift = np.tensordot(np.concatenate(columns, axis=2), design.mean(axis=0), (2, 0))
                posterior[intercept] = posterior[intercept] + shift
    return xr.DataTree.from_dict(
        {name: group.dataset for name, group in fit.children.items()} | {"posterior": posterior}
    )


def unwrapped(model: Any, fit: Any) -> tuple[Any, Any, tuple[str, ...]]:
    """Return the PyMC model, the fit as that was sampled, and a note if the fit could not be used."""
    from_bambi = (
        "posterior" in getattr(fit, "children", ()) and fit["posterior"].attrs.get("modeling_interface") == "bambi"
    )
    if type(model).__module__.partition(".")[0] == "bambi":
        if not model.built:
            model.build()
        return model.backend.model, _as_sampled(model, fit) if from_bambi else fit, ()
    if from_bambi and hasattr(model, "observed_RVs"):
        require_same_data(model, fit)
        return model, None, ("sampled afresh, since only the Bambi model itself can undo the centring in its fit",)
    return model, fit, ()


def require_uncentred(model: Any, names: Sequence[str]) -> None:
    """Refuse to speak of an intercept that Bambi samples at the predictors' means, and reports at their zero."""
    for part in model.backend.distributional_components.values() if hasattr(model, "backend") else ():
        term = part.component.intercept_term
        if part.design_matrix_without_intercept is not None and (term.alias or term.name) in names:
            raise InputError(
                "Bambi centres the predictors, so the intercept that has the prior is not the one that it reports. "
                "Build the model with center_predictors=False, or leave the intercept out of the hypotheses."
            )
