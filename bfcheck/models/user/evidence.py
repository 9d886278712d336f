"""The marginal likelihood of any PyMC model, with its Monte Carlo error and diagnostics."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from bfcheck.models.estimators.integrals import Integral
from bfcheck.models.estimators.protocol import Family, Temperatures, smc_description
from bfcheck.models.estimators.reweighting import FamilyEvidence
from bfcheck.models.estimators.table import estimator_name
from bfcheck.models.estimators.weights import BLOCKS
from bfcheck.models.user.fit import observed_values
from bfcheck.models.user.model import UserModel
from bfcheck.models.user.prior_audit import audit
from bfcheck.models.user.target import UserTarget
from bfcheck.support.checks import Seed, count, generator, number
from bfcheck.support.diagnostics import Diagnostic, failures
from bfcheck.support.display import Printable
from bfcheck.support.errors import InputError, listing
from bfcheck.support.threads import single_threaded


@dataclass(frozen=True, repr=False)
class Evidence(Printable):
    """A model's marginal likelihood, as `evidence` returns it.

    Attributes
    ----------
    log_ml, mcse : float
        Its natural log, and the Monte Carlo standard error of that.
    reliable : bool
        False if one of the `diagnostics` failed.
    """

    log_ml: float
    mcse: float
    method: str
    diagnostics: tuple[Diagnostic, ...] = ()
    #: The improper parts of the prior. With any, only ratios between models that share them have a meaning.
    improper: tuple[str, ...] = ()
    #: The variables and Potentials whose prior was renormalised, and ln of the mass that it had.
    renormalised: tuple[str, ...] = ()
    log_prior_mass: float = 0.0
    #: A digest of the observed values; empty if a Potential may hold data too.
    data_digest: str = ""
    #: Those of SMC's pilot and of its final runs.
    temperatures: Temperatures | None = None

    @property
    def reliable(self) -> bool:
        """Whether every diagnostic passed."""
        return not failures(self.diagnostics)

    def to_dataset(self) -> xr.Dataset:
        """Return the estimate and its diagnostics as a dataset."""
        fields = ("code", "subject", "value", "threshold", "passed")
        checks = {name: ("diagnostic", [getattr(each, name) for each in self.diagnostics]) for name in fields}
        numbers = {name: getattr(self, name) for name in ("log_ml", "mcse", "reliable", "log_prior_mass")}
        about = {"method": self.method, "improper": "; ".join(self.improper)}
        if self.temperatures:
            about["temperatures"] = json.dumps([self.temperatures._asdict()])
        return xr.Dataset(numbers | checks, attrs=about)

    def summary(self) -> str:
        lines = [
            f"ln marginal likelihood = {self.log_ml:.4f} ± {self.mcse:.2g} (MCSE, {self.method}); diagnostics pass"
        ]
        if not self.reliable:
            lines = [f"UNRELIABLE: ln marginal likelihood near {self.log_ml:.2f} ({self.method}), with no sound error"]
        lines += [f"  {each}" for each in failures(self.diagnostics)]
        if self.temperatures:
            lines.append(f"smc was {smc_description([self.temperatures])}.")
        if self.renormalised:
            lines.append(
                f"The prior on {listing(self.renormalised)} was renormalised from ln mass {self.log_prior_mass:.4f}."
            )
        if self.improper:
            lines.append(f"Improper prior, so only ratios have a meaning: {'; '.join(self.improper)}.")
        return "\n".join(lines)


def _digest(model: Any) -> str:
    """The same for any split or order of the same observed values."""
    values = [np.ravel(each).astype(float) for each in observed_values(model).values()]
    return (
        hashlib.sha256(np.sort(np.concatenate(values)) + 0.0).hexdigest()[:16]
        if values and not model.potentials
        else ""
    )


def _integral(
    family: Family, estimator: str, mcse: float, most_points: int, rng: np.random.Generator
) -> tuple[Integral, Temperatures | None]:
    found = FamilyEvidence(family, estimator, rng, most_points)
    while found.refine(mcse):
        pass
    return found.integrals[0], found.anchors[0].temperatures


def evidence(
    model: Any,
    idata: Any = None,
    method: str = "bridge",
    rng: Seed = None,
    *,
    target_mcse: float = 0.002,
    max_points: int = 2**19,
    potentials: Mapping[str, str] | None = None,
) -> Evidence:
    """Estimate the natural log of a PyMC model's marginal likelihood.

    Parameters
    ----------
    model : pm.Model
    idata : DataTree, optional
        A fit of this model by any sampler. Without it the model is sampled here. SMC needs none.
    method : {"bridge", "smc"}
        Bridge sampling is the faster. SMC starts from the prior, and so finds separate modes.
    rng : int or Generator, optional
    target_mcse, max_points
        Points are added until the standard error is this small, or until there are this many.
    potentials : dict, optional
        Says of a `pm.Potential`, by name, whether it is part of the "prior" or of the "likelihood".

    Returns
    -------
    Evidence
        `log_ml` with its `mcse`. Use it only if it is `reliable`.

    References
    ----------
    Meng and Wong (1996), Simulating ratios of normalizing constants via a simple identity; Del Moral, Doucet and Jasra
    (2006), Sequential Monte Carlo samplers.

    Examples
    --------
    >>> import pymc as pm
    >>> with pm.Model() as model:
    ...     _ = pm.Binomial("heads", n=9, p=pm.Beta("p", 1, 1), observed=7)
    >>> round(math.exp(evidence(model, rng=1).log_ml), 3)
    0.1
    """
    method, user = estimator_name(method), UserModel.of(model)
    limits = (
        number(target_mcse, "target_mcse", minimum=0, strict=True),
        count(max_points, "max_points", minimum=1024, limit=2**26),
    )
    if not user.free:
        log_p = float(model.logp().eval(mode="FAST_COMPILE"))
        if math.isnan(log_p):
            raise InputError("The log density is NaN. Check the model with model.debug().")
        return Evidence(log_p, 0.0, method, data_digest=_digest(model))
    with single_threaded():
        random, prior = generator(rng), audit(user, user.initial_point()[0], potentials or {})
        result, temperatures = _integral(UserTarget(user, prior, target_mcse, idata), method, *limits, random)
        mass = Integral(0.0, np.zeros(BLOCKS), 1.0, ())
        if prior.variables:
            mass, _ = _integral(UserTarget(user, prior, target_mcse, prior_only=True), "smc", *limits, random)
    mcse = math.hypot(result.mcse, mass.mcse)
    about_mass = [
        replace(each, subject=f"the prior mass of {listing(prior.causes)}") for each in failures(mass.diagnostics)
    ]
    checks = (
        *result.diagnostics,
        *about_mass,
        *prior.diagnostics,
        Diagnostic.of("mcse", mcse, max(0.05, 2 * target_mcse)),
    )
    return Evidence(
        result.log_z - mass.log_z,
        mcse,
        method,
        checks,
        prior.improper,
        prior.causes,
        mass.log_z,
        _digest(model),
        temperatures,
    )
