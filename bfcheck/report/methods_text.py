"""A paragraph on methods and results, with its references, to paste into a paper."""

import math
from typing import TYPE_CHECKING, cast

from bfcheck import __version__
from bfcheck.analysis.planning import Plan
from bfcheck.analysis.robust import RobustBayesFactor
from bfcheck.analysis.sequential import Sequential
from bfcheck.closed_form.informative.evaluation import Informative
from bfcheck.closed_form.informative.pooling import Pooled
from bfcheck.closed_form.informative.sensitivity import Sensitivity
from bfcheck.designs import design_of
from bfcheck.support.display import bound_from_log, counted, from_log

if TYPE_CHECKING:
    from bfcheck.validation.crosscheck.result import CrossCheck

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


def _interval(low: float, high: float) -> str:
    if low == high:
        return f"The Bayes factor for H1 against H0 was BF10 = {from_log(low, 3)}"
    return (
        "Over this set of priors the robust Bayes factor (Ebner et al., 2019) for H1 against H0 ranged from "
        f"BF10 = {bound_from_log(low, upper=False)} to {bound_from_log(high, upper=True)}"
    )


def _robust(result: RobustBayesFactor) -> str:
    opening = design_of(result.data).wording(result.data, result.priors, result.null).text
    readings = {"ambiguous": "does not favour either hypothesis throughout", "unreliable": "supports no conclusion"}
    reading = readings.get(result.reading, result.reading)
    noise = f" Imputation added a standard error of {result.mcse:.2g} to ln BF10." if result.diagnostics else ""
    doubt = "" if result.reliable else " Too few imputations carry this result for it to be reliable."
    return f"{opening} {_interval(result.log_lower, result.log_upper)}, which {reading}.{noise}{doubt}"


def _hypotheses(result: Informative | Sensitivity) -> str:
    main = result.main if isinstance(result, Sensitivity) else result
    values = "; ".join(
        f"{label} ({text}): BF.u = {from_log(log_bf, 3)}, BF.c = "
        f"{from_log(main.table['log_bf_c'][label], 3)}, posterior probability {main.table['pmp_b'][label]:.3f}"
        for (label, text), log_bf in zip(main.hypotheses.items(), main.log_bf_u)
    )
    text = (
        f"We evaluated informative hypotheses on {main.question.source} with the approximate adjusted "
        f"fractional Bayes factor (Hoijtink et al., 2018), at fraction {main.fraction:g} with J = {main.J}. Against "
        f"the unconstrained hypothesis (BF.u), which also counts in the probabilities, and against each one's "
        f"complement (BF.c), the results were {values}."
    )
    if isinstance(main.question.source, Pooled):
        text += (
            " Estimates were pooled over multiple imputations, with an effective sample size (Hoijtink et al., 2019)."
        )
    if isinstance(result, Sensitivity) and len(result.results) > 1:
        ranges = "; ".join(
            f"{label} {bound_from_log(row['log_lower'], upper=False)} to {bound_from_log(row['log_upper'], upper=True)}"
            for label, row in result.interval.iterrows()
        )
        text += f" Over fractions from {min(result.results):g} to {max(result.results):g}, BF.u was: {ranges}."
    return text


def _checked(check: "CrossCheck") -> str:
    names = {"bridge": "bridge sampling (Meng and Wong, 1996)", "smc": check.smc_description}
    gap = max(check.max_abs_diff.values())
    outcome = {
        "agree": "The two routes agreed",
        "disagree": "The two routes DISAGREED",
        "inconclusive": "The comparison was inconclusive",
    }
    size = f"the largest difference in ln BF was {gap:.2g}" if math.isfinite(gap) else "some values were not finite"
    sentences = [
        f"As a check, {counted(check.priors_checked, 'Bayes factor')} {'was' if check.priors_checked == 1 else 'were'} "
        f"recomputed from PyMC models by {' and by '.join(names[method] for method in check.max_abs_diff)}.",
        *(f"The comparison took in {each}." for each in check.covered),
        f"{outcome[check.verdict]} at a tolerance of {check.tolerance:g}: {size}.",
        *(f"The check did not cover {each}." for each in check.not_covered),
        *(
            note.replace("Full model:", "Beside a model with the raw data's own likelihood,")
            for note in check.notes[1:]
        ),
    ]
    return " ".join(sentences)


def methods_text(result: object, check: "CrossCheck | None") -> tuple[str, list[str]]:
    """Return the paragraph and the references that it cites."""
    if isinstance(result, RobustBayesFactor):
        text = _robust(result)
    elif isinstance(result, Sequential):
        path = result.path
        text = design_of(result.data).wording(result.data, path.priors, path.null).text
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
        text = _hypotheses(cast(Informative, result))
    text = " ".join(
        [text, *([_checked(check)] if check is not None else []), f"Computations used bfcheck {__version__}."]
    )
    return text, [reference for key, reference in _REFERENCES.items() if key in text]
