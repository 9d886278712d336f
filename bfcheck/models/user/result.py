"""What `evidence` returns."""

import json
from dataclasses import dataclass

import xarray as xr

from bfcheck.models.estimators.protocol import Temperatures, smc_description
from bfcheck.support.diagnostics import Diagnostic, diagnostics_tables, failures
from bfcheck.support.errors import listing
from bfcheck.support.tables import Parts, Printable, TextTable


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
    #: What was integrated or summed out before any Monte Carlo, in words.
    reductions: tuple[str, ...] = ()
    #: If the MCSE missed its target, what would help.
    advice: str = ""

    @property
    def reliable(self) -> bool:
        """Whether every diagnostic passed."""
        return not failures(self.diagnostics)

    @property
    def smc_description(self) -> str:
        """What the estimator "smc" really ran."""
        return smc_description([self.temperatures] if self.temperatures else [])

    def to_dataset(self) -> xr.Dataset:
        """Return the estimate and its diagnostics as a dataset."""
        fields = ("code", "subject", "value", "threshold", "passed")
        checks = {name: ("diagnostic", [getattr(each, name) for each in self.diagnostics]) for name in fields}
        numbers = {name: getattr(self, name) for name in ("log_ml", "mcse", "reliable", "log_prior_mass")}
        about = {"method": self.method, "improper": "; ".join(self.improper), "reductions": "; ".join(self.reductions)}
        if self.temperatures:
            about["temperatures"] = json.dumps([self.temperatures._asdict()])
        return xr.Dataset(numbers | checks, attrs=about)

    def parts(self) -> Parts:
        lines: Parts = [
            f"ln marginal likelihood = {self.log_ml:.4f} ± {self.mcse:.2g} (MCSE, {self.method}); diagnostics pass"
        ]
        if not self.reliable:
            lines = [f"UNRELIABLE: ln marginal likelihood near {self.log_ml:.2f} ({self.method}), with no sound error"]
        lines += [f"  {each}" for each in failures(self.diagnostics)]
        if self.advice and self.reliable:
            lines.append(self.advice)
        if self.reductions:
            lines.append(f"Before sampling: {'; '.join(self.reductions)}.")
        if self.temperatures:
            lines.append(f"smc was {self.smc_description}.")
        if self.renormalised:
            lines.append(
                f"The prior on {listing(self.renormalised)} was renormalised from ln mass {self.log_prior_mass:.4f}."
            )
        if self.improper:
            lines.append(f"Improper prior, so only ratios have a meaning: {'; '.join(self.improper)}.")
        return lines

    def page_parts(self) -> Parts:
        row = [self.method, f"{self.log_ml:.4f}", f"{self.mcse:.2g}" if self.reliable else "unreliable"]
        estimate = TextTable("The estimate", ["method", "ln marginal likelihood", "MCSE"], [row])
        return ["Marginal likelihood", estimate, *self.parts()[1:], *diagnostics_tables(self.diagnostics)]
