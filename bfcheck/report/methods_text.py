"""A paragraph on methods and results, with its references, to paste into a paper."""

import math
from typing import Any

from bfcheck import __version__
from bfcheck.analysis.planning import Plan
from bfcheck.analysis.robust import RobustBayesFactor
from bfcheck.analysis.sequential import Sequential
from bfcheck.closed_form.informative.pooling import Pooled
from bfcheck.closed_form.informative.sensitivity import Sensitivity
from bfcheck.problems.priors.effect import hypotheses_text
from bfcheck.support.display import from_log

# Keyed by the form in which the paragraph cites them.
_REFERENCES = {
    "Ebner et al., 2019": (
        "Ebner, L., Schwaferts, P., and Augustin, T. (2019). Robust Bayes factor for independent two-sample "
        "comparisons under imprecise prior information."
    ),
    "Gönen et al., 2005": (
        "Gönen, M., Johnson, W. O., Lu, Y., and Westfall, P. H. (2005). The Bayesian two-sample t test. The "
        "American Statistician, 59, 252–257."
    ),
    "Gronau et al., 2018": (
        "Gronau, Q. F., Ly, A., and Wagenmakers, E.-J. (2018). Informed Bayesian t-tests. arXiv:1704.02479."
    ),
    "Hoijtink et al., 2018": (
        "Hoijtink, H., Gu, X., and Mulder, J. (2018). Bayesian evaluation of informative hypotheses for multiple "
        "populations. British Journal of Mathematical and Statistical Psychology. doi:10.1111/bmsp.12145"
    ),
    "Hoijtink et al., 2019": (
        "Hoijtink, H., Gu, X., Mulder, J., and Rosseel, Y. (2019). Computing Bayes factors from data with missing "
        "values. Psychological Methods. doi:10.1037/met0000187"
    ),
    "Liang et al., 2008": (
        "Liang, F., Paulo, R., Molina, G., Clyde, M. A., and Berger, J. O. (2008). Mixtures of g priors for "
        "Bayesian variable selection. Journal of the American Statistical Association, 103, 410–423."
    ),
    "Meng and Wong, 1996": (
        "Meng, X.-L., and Wong, W. H. (1996). Simulating ratios of normalizing constants via a simple identity: A "
        "theoretical exploration. Statistica Sinica, 6, 831–860."
    ),
    "Morey and Rouder, 2011": (
        "Morey, R. D., and Rouder, J. N. (2011). Bayes factor approaches for testing interval null hypotheses. "
        "Psychological Methods, 16, 406–419."
    ),
    "Rouder et al., 2009": (
        "Rouder, J. N., Speckman, P. L., Sun, D., Morey, R. D., and Iverson, G. (2009). Bayesian t tests for "
        "accepting and rejecting the null hypothesis. Psychonomic Bulletin & Review, 16, 225–237."
    ),
}


def _t_test(data: Any, priors: Any, null: Any) -> str:
    cited = {"Normal": "Gönen et al., 2005", "Cauchy": "Rouder et al., 2009", "StudentT": "Gronau et al., 2018"}
    sources = [source for family, source in cited.items() if family in repr(priors)] + ["Morey and Rouder, 2011"] * (
        null is not None
    )
    return (
        f"We analysed the {data} with a Bayesian t-test ({'; '.join(sources)}). The effect size was "
        f"{data.effect}, with {hypotheses_text(null)}. Its prior was {priors}, "
        "and the nuisance parameters had Jeffreys' priors."
    )


def _interval(low: float, high: float) -> str:
    if low == high:
        return f"The Bayes factor for H1 against H0 was BF10 = {from_log(low, 3)}"
    return (
        "Over this set of priors the robust Bayes factor (Ebner et al., 2019) for H1 against H0 ranged from "
        f"BF10 = {from_log(low, 3)} to {from_log(high, 3)}"
    )


def _robust(result: RobustBayesFactor) -> str:
    if hasattr(result.data, "baseline"):
        opening = f"We compared {result.data}, under the conjugate prior {result.priors} (Liang et al., 2008)."
    else:
        opening = _t_test(result.data, result.priors, result.null)
    reading = "does not favour either hypothesis throughout" if result.reading == "ambiguous" else result.reading
    noise = f" Imputation added a standard error of {result.mcse:.2g} to ln BF10." if result.diagnostics else ""
    doubt = "" if result.reliable else " Too few imputations carry this result for it to be reliable."
    return f"{opening} {_interval(result.log_lower, result.log_upper)}, which {reading}.{noise}{doubt}"


def _hypotheses(result: Any) -> str:
    main = next(iter(result.results.values())) if isinstance(result, Sensitivity) else result
    values = "; ".join(
        f"{label} ({text}): BF.u = {from_log(log_bf, 3)}, posterior probability {main.table['pmp_b'][label]:.3f}"
        for (label, text), log_bf in zip(main.hypotheses.items(), main.log_bf_u)
    )
    text = (
        f"We evaluated informative hypotheses on {main.problem.description} with the approximate adjusted "
        f"fractional Bayes factor (Hoijtink et al., 2018), at fraction {main.fraction:g} with J = {main.J}. Against "
        f"the unconstrained hypothesis, which also counts in the probabilities, the results were {values}."
    )
    if isinstance(main.problem.estimates, Pooled):
        text += (
            " Estimates were pooled over multiple imputations, with an effective sample size (Hoijtink et al., 2019)."
        )
    if main is not result and len(result.results) > 1:
        ranges = "; ".join(
            f"{label} {from_log(row['log_lower'], 3)} to {from_log(row['log_upper'], 3)}"
            for label, row in result.interval.iterrows()
        )
        text += f" Over fractions from {min(result.results):g} to {max(result.results):g}, BF.u was: {ranges}."
    return text


def _checked(check: Any) -> str:
    names = {"bridge": "bridge sampling (Meng and Wong, 1996)", "smc": "sequential Monte Carlo"}
    gap = max(check.max_abs_diff.values())
    outcome = {
        "agree": "The two routes agreed",
        "disagree": "The two routes DISAGREED",
        "inconclusive": "The comparison was inconclusive",
    }
    size = f"the largest difference in ln BF was {gap:.2g}" if math.isfinite(gap) else "some values were not finite"
    return (
        f"As a check, {check.priors_checked} Bayes factors were recomputed from PyMC models by "
        f"{' and by '.join(names[method] for method in check.max_abs_diff)}. {outcome[check.verdict]} at a tolerance "
        f"of {check.tolerance:g}: {size}."
    )


def methods_text(result: Any, check: Any) -> tuple[str, list[str]]:
    """Return the paragraph and the references that it cites."""
    if isinstance(result, RobustBayesFactor):
        text = _robust(result)
    elif isinstance(result, Sequential):
        path = result.path
        text = _t_test(result.data, path.priors, path.null)
        text += " It was recomputed after each observation, and we give its last value."
        text += f" {_interval(result.log_lower[-1], result.log_upper[-1])}."
    elif isinstance(result, Plan):
        text = (
            f"We planned a {result.borderline.design} study by simulating the robust Bayes factor "
            f"(Ebner et al., 2019) over {result.priors}, at the true effect {result.effect}. With n = {result.n} "
            f"in each sample, the whole interval favours {result.favouring} by more than "
            f"{result.threshold:g} with probability {result.probability:.2f}."
        )
    else:
        text = _hypotheses(result)
    text = " ".join(
        [text, *([_checked(check)] if check is not None else []), f"Computations used bfcheck {__version__}."]
    )
    return text, [reference for key, reference in _REFERENCES.items() if key in text]
