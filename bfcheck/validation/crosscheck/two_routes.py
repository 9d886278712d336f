"""Samples a plan until its agreement with the closed form is decided, and reports the outcome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy import special

from bfcheck.models.estimators.bayes_factors import LOOKS, SampledFactors, SamplingPlan
from bfcheck.models.estimators.reweighting import METHODS
from bfcheck.models.estimators.weights import BLOCKS
from bfcheck.support.diagnostics import Diagnostic, failures, worst_of_each
from bfcheck.support.display import Printable, counted
from bfcheck.validation.verdict import MISS_RATE, Verdict, judge, overall

type Progress = Callable[[str], None]


@dataclass(frozen=True)
class Settings:
    """What a caller of `crosscheck` chose."""

    methods: tuple[str, ...]
    tolerance: float
    rng: np.random.Generator
    progress: Progress


@dataclass(frozen=True, repr=False)
class CrossCheck(Printable):
    """Whether the sampled route agrees with the closed form.

    `dataset` holds `closed_form`, `sampled`, `mcse`, the half-width `band` of the simultaneous 99.9% band, and
    each comparison's `status`. All are natural logs of Bayes factors. `diagnostics` holds the worst value of
    each check.
    """

    verdict: Verdict
    dataset: xr.Dataset
    tolerance: float
    diagnostics: tuple[Diagnostic, ...]
    notes: tuple[str, ...] = ()

    @property
    def max_abs_diff(self) -> dict[str, float]:
        """The largest gap between the routes in ln BF, by method."""
        gaps = abs(self.dataset["sampled"] - self.dataset["closed_form"])
        return {str(method): float(gaps.sel({"method": method}).values.max()) for method in gaps["method"].values}

    @property
    def priors_checked(self) -> int:
        """How many Bayes factors each method checked."""
        return int(self.dataset["closed_form"].size)

    def to_dataset(self) -> xr.Dataset:
        """Return `dataset`."""
        return self.dataset

    def _cause(self) -> list[str]:
        data, status = self.dataset, self.dataset["status"]
        if self.verdict == Verdict.AGREE:
            return []
        share = f"{int((status == self.verdict).sum())} of {status.size} comparisons"
        if self.verdict == Verdict.INCONCLUSIVE:
            advice = [str(each) for each in failures(self.diagnostics)] or [
                "The budget ran out with a band across the tolerance. Check fewer priors, or rerun with another seed."
            ]
            return [f"{share} are inconclusive.", *advice]
        gaps = abs(data["sampled"] - data["closed_form"]).fillna(np.inf).where(status == self.verdict, 0)
        worst = data.isel(gaps.argmax(...))
        where = ", ".join(f"{dim} {worst['label' if dim == 'prior' else dim].item()}" for dim in status.dims)
        values = [worst[name].item() for name in ("closed_form", "sampled", "mcse")]
        return [
            f"{share} disagree. The worst is at {where}:",
            "  ln BF {:.4f} claimed, {:.4f} ± {:.4f} sampled.".format(*values),
        ]

    def summary(self) -> str:
        unit = "prior" if "prior" in self.dataset.dims else "Bayes factor"
        lines = [
            f"Cross-check: {self.verdict} ({counted(self.priors_checked, unit)}, tolerance {self.tolerance:g} in ln BF)"
        ]
        for method, gap in self.max_abs_diff.items():
            own = self.dataset.sel({"method": method})
            fits = counted(int(own["fits"]), "fit")
            lines.append(f"  {method:<6}  largest gap {gap:.4f}, largest MCSE {float(own['mcse'].max()):.4f}, {fits}")
        return "\n".join([*lines, *self._cause(), *self.notes])


def compare_routes(closed_form: xr.DataArray, plan: SamplingPlan, settings: Settings, extra: str = "") -> CrossCheck:
    """Estimate the plan's Bayes factors by each method, drawing more until the verdict is decisive.

    A plan may give a second value for each comparison, which is stored as `extra` and is not judged.
    """
    expected, tolerance = closed_form.values.ravel(), settings.tolerance
    judged, others = slice(expected.size), slice(expected.size, None)
    # The band holds over all comparisons and all looks. Errors come from few blocks, hence Student's t.
    reach = -special.stdtrit(BLOCKS - 1, MISS_RATE / 2 / (expected.size * len(settings.methods) * LOOKS))
    runs, statuses = [], []
    streams = dict(zip(METHODS, settings.rng.spawn(len(METHODS))))
    for method in settings.methods:
        settings.progress(f"Sampling by {method}")
        run = SampledFactors(plan, method, streams[method])
        while True:
            status = judge(run.values[judged] - expected, reach * run.mcse[judged], run.reliable[judged], tolerance)
            if overall(status) != Verdict.INCONCLUSIVE:
                break
            undecided = status == Verdict.INCONCLUSIVE
            settings.progress(f"Sampling by {method}: more points for {counted(undecided.sum(), 'comparison')}")
            room = np.nan_to_num(abs(tolerance - abs(run.values[judged] - expected))[undecided]).min()
            if not run.refine(room / reach / 4):
                break
        runs.append(run)
        statuses.append(status)

    def by_method(values: Sequence[np.ndarray]) -> tuple[tuple[str, ...], np.ndarray]:
        return ("method", *map(str, closed_form.dims)), np.reshape(values, (len(runs), *closed_form.shape))

    verdict = overall(np.array(statuses))
    variables = {
        "closed_form": closed_form,
        "sampled": by_method([run.values[judged] for run in runs]),
        "mcse": by_method([run.mcse[judged] for run in runs]),
        "band": by_method([reach * run.mcse[judged] for run in runs]),
        "status": by_method(statuses),
        "fits": ("method", [run.anchors for run in runs]),
    }
    if extra:
        for name, field in ((extra, "values"), (f"{extra}_mcse", "mcse")):
            sound = [np.where(run.reliable, getattr(run, field), np.nan)[others] for run in runs]
            variables[name] = by_method([each if len(each) else np.full(expected.size, np.nan) for each in sound])
    dataset = xr.Dataset(
        variables, {"method": list(settings.methods)}, {"verdict": str(verdict), "tolerance": tolerance}
    )
    return CrossCheck(verdict, dataset, tolerance, worst_of_each(each for run in runs for each in run.diagnostics))
