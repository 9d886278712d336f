"""What each kind of result found, in a paper's words."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from bfcheck import __version__
from bfcheck.designs import design_of
from bfcheck.problems.model_space import NULL
from bfcheck.problems.priors.effect import Mixture
from bfcheck.report.wording.priors import SYMBOLS, prior_words
from bfcheck.report.wording.protocol import Sources, joined, omissions, were
from bfcheck.report.wording.references import REFERENCES
from bfcheck.report.wording.regression import predictors_sentence
from bfcheck.support.display import bound_from_log, counted, from_log, strength


def _factors(low: float, high: float, name: str = "BF10") -> str:
    if low == high:
        return f"{name} = {from_log(low, 3)}"
    return f"{name} from {bound_from_log(low, upper=False)} to {bound_from_log(high, upper=True)}"


def estimators_words(text: str, sources: Sources) -> str:
    """The description of a sampled estimate, with its method's source."""
    if text.startswith("bridge sampling"):
        return text.replace("bridge sampling", f"bridge sampling {sources.cite('Meng and Wong, 1996')}", 1)
    name = "sequential Monte Carlo" if text.startswith("sequential") else "a tempered pilot"
    return text.replace(name, f"{name} {sources.cite('Del Moral et al., 2006')}", 1) if name in text else text


def _effect(effect: Any) -> str:
    (lower, median, upper), symbol = effect.numbers(), SYMBOLS[effect.data.symbol]
    if effect.precise:
        return f"the posterior median of {symbol} was {median}, 95% credible interval [{lower}, {upper}]"
    return (
        f"the posterior median of {symbol} ranged from {median} over the set; the lower end of its 95% credible "
        f"interval ranged from {lower}, and the upper end from {upper}"
    )


def _design(data: Any, priors: Any, null: Any, sources: Sources) -> str:
    return sources.quote(design_of(data).wording(data, priors, null))


def bayes_factor_words(result: Any, sources: Sources) -> list[str]:
    """One Bayes factor or a robust interval, with the effect."""
    low, high = result.log_ends
    priors = result.priors if hasattr(result, "priors") else result.prior.span()
    sentences = [_design(result.data, priors, result.null, sources)]
    if 0 < len(lines := [each for each in result.descriptives if "AnovaPrior" not in each]) < 3:
        sentences.append(f"The data gave {'; '.join(lines).replace('is higher', 'was higher')}.")
    name = (
        "The Bayes factor"
        if low == high
        else f"Over this set, the robust Bayes factor {sources.cite('Ebner et al., 2019')}"
    )
    inverse = f" ({_factors(-high, -low, 'BF01')})" * bool(high < 0)
    meaning = (
        f"which is {strength(low, high)} {sources.cite('Jeffreys, 1961')}"
        if result.reliable
        else "but a diagnostic failed, so it supports no conclusion"
    )
    sentences.append(f"{name} was {_factors(low, high)}{inverse}, {meaning}.")
    if result.reliable and low < 0 < high:
        sentences.append("Which hypothesis the data favour thus depends on the prior.")
    if result.posterior:
        sentences.append(f"Under H1, {_effect(result.posterior)}.")
    if other := result.unequal_variances:
        sentences.append(
            f"The data favoured unequal variances, and allowing for them {sources.cite('Maier et al., 2024')} gave "
            f"{_factors(*other.log_ends)}, which is {strength(*other.log_ends)}."
        )
    if result.method:
        sentences.append(f"The marginal likelihoods were estimated by {estimators_words(result.method, sources)}.")
        if len(moves := getattr(result, "influence", {})) > 1:
            sentences.append(f"Of the parts that varied, {next(iter(moves))} mattered most.")
    if result.mcse and result.reliable:
        sentences.append(f"The numerical standard error of ln BF10 was {result.mcse:.1g}.")
    return sentences


def posterior_words(result: Any, sources: Sources) -> list[str]:
    """The effect alone."""
    return [_design(result.data, result.priors, None, sources), f"Under H1, {_effect(result)}."]


def sequential_words(result: Any, sources: Sources) -> list[str]:
    """The path's end, and when it first passed 10."""
    ends, passed = (result.log_lower[-1], result.log_upper[-1]), result.first_past(10)
    return [
        _design(result.data, result.path.priors, result.path.null, sources),
        f"We recomputed the Bayes factor after each observation. It ended at {_factors(*ends)}, which is "
        f"{strength(*ends)} {sources.cite('Jeffreys, 1961')}.",
        f"It first favoured {passed[1]} by 10 to 1 under every prior after {passed[0]:,} observations."
        if passed
        else "At no point did it favour either hypothesis by 10 to 1 under every prior.",
    ]


def plan_words(result: Any, sources: Sources) -> list[str]:
    """The size, and its chances."""
    effect = (
        f"δ = {result.effect:g}"
        if not hasattr(result.effect, "span")
        else f"drawn from {prior_words(result.effect.span(), sources, 'δ')}"
    )
    return [
        f"We planned a {result.borderline.design} Bayesian t-test by simulation, giving the standardised effect δ "
        f"under H1 {prior_words(result.priors, sources, 'δ')}.",
        f"If the true effect is {effect}, then with {result.size_text} the data favour {result.favouring} by more "
        f"than {result.threshold:g} to 1 under every such prior with probability {result.probability:.2f} (simulation "
        f"standard error {result.mcse:.1g}).",
        f"The probability of evidence as strong for the wrong hypothesis is {result.misleading:.3f} "
        f"({result.misleading_mcse:.1g}).",
    ]


def _source(question: Any) -> tuple[str, str]:
    """What the hypotheses are about, and the sentences that follow it."""
    data = question.data
    rest = omissions(getattr(data, "dropped", 0), getattr(data, "notes", ())) + predictors_sentence(
        getattr(data, "predictors", ())
    )
    if hasattr(data, "formula"):
        kind = "standardised slopes" if data.standardize else "parameters"
        return f"the {kind} of the linear model {data.formula} (n = {data.n:,})", rest
    if hasattr(data, "sizes") and hasattr(data, "design"):
        groups = joined(f"{name} (n = {size:,.0f})" for name, size in zip(data.names, data.sizes))
        return f"the mean{'s' * (len(data.sizes) > 1)} of {groups}" + ", each with its own variance" * (
            not data.equal_var
        ), rest
    return "the " + re.sub(r"; [\d,]+ rows? with a missing value dropped", "", str(data)), rest


def hypotheses_words(result: Any, sources: Sources) -> list[str]:
    """A table of informative hypotheses, perhaps at several fractions."""
    main = getattr(result, "main", result)
    stated = "; ".join(f"{label}: {text}" for label, text in main.hypotheses.items())
    if hasattr(main, "question"):
        question, (about, rest), weights = main.question, _source(main.question), main.question.log_weights
        cited = sources.cite("Gu et al., 2018", *["Hoijtink et al., 2018"] * (len(main.b) > 1))
        sentences = [
            f"We evaluated informative hypotheses about {about} with the approximate adjusted fractional Bayes factor "
            f"{cited}.{rest}",
            f"The prior took {f'{main.fraction:g} times ' * (main.fraction != 1)}the minimal share of the data, for "
            f"{counted(main.J, 'independent constraint')}"
            + ", with one share for all groups" * question.single_fraction
            + ".",
        ]
        if imputations := getattr(question.source, "imputations", ()):
            sentences.append(
                f"Estimates were pooled over {len(imputations):,} imputations, with an effective sample size "
                f"{sources.cite('Hoijtink et al., 2019')}."
            )
    else:
        (observed, model), weights = (line.partition(": ")[2] for line in main.setting), main.log_weights
        sentences = [
            f"We evaluated informative hypotheses under the prior of a PyMC model of {observed}, with {model}, by the "
            f"ratio of their posterior to their prior mass {sources.cite('Klugkist et al., 2005')}.",
            f"The masses were estimated by {estimators_words(main.method, sources)}"
            + (
                f", with a standard error of at most {main.mcse:.1g} in ln BF."
                if main.reliable
                else ". A diagnostic failed, so the numbers support no conclusion."
            ),
        ]
    sentences.append(f"The {'hypotheses were' if len(main.hypotheses) > 1 else 'hypothesis was'} {stated}.")
    for label, row in main.table.iloc[:-2].iterrows():
        words = f" ({strength(row['log_bf_c'], row['log_bf_c'], ('it', 'the complement'))})" * getattr(
            main, "reliable", True
        )
        sentences.append(
            f"{label} had a Bayes factor of {from_log(row['log_bf_u'], 3)} against the unconstrained hypothesis and of "
            f"{from_log(row['log_bf_c'], 3)} against its complement{words}, and a posterior probability of "
            f"{row['pmp_b']:.3f}."
        )
    named = joined(f"{from_log(each)} for {label}" for label, each in zip(main.table.index[:-1], weights))
    sentences.append(
        "The probabilities count the unconstrained hypothesis (Hu) too, with "
        f"{f'the prior weights {named}' if weights.any() else 'equal prior weights'}."
    )
    if len(fractions := getattr(result, "results", ())) > 1:
        ranges = (
            f"{_factors(row['log_lower'], row['log_upper'], 'BF.u')} for {label}"
            for label, row in result.interval.round(9).iterrows()
        )
        sentences.append(
            f"Multiples of that share from {min(fractions):g} to {max(fractions):g} gave {joined(ranges)}."
        )
    return sentences


def average_words(result: Any, sources: Sources) -> list[str]:
    """The best model, each term's inclusion, and the effects of the terms that the data favour."""
    data, best, terms = result.data, result.models.iloc[0], result.terms
    always = [*(data.terms[at].name for at in sorted(data.kept)), *(each.name for each in data.random)]
    kinds = {each.kind for each in (*data.terms, *data.random)}
    sentences = [
        f"We compared the {len(result.models):,} linear models that {data.formula} allows (n = {data.n:,}), "
        f"{result.space.prior_text}."
        + f" Every model held {joined(always)}." * bool(always)
        + omissions(data.dropped)
        + predictors_sentence(data.predictors),
        f"We used {prior_words(result.priors, sources, kinds=kinds)}.",
        *[f"Single values are given for {prior_words(result.prior, sources, kinds=kinds).rpartition(', at ')[2]}."]
        * (not result.precise),
        f"The most probable model was {'the null model' if best.name == NULL else best.name} (posterior probability "
        f"{best['probability']:.2f}"
        + (")." if best.name == NULL else f", BF = {from_log(best['log_bf10'], 3)} against the null model)."),
    ]

    def inclusion(name: str, row: Any) -> str:
        ranged = "" if result.precise else f"{_factors(row['log_lower'], row['log_upper'], '').strip()} over the set; "
        return f"{from_log(row['log_bf_inclusion'], 3)} for {name} ({ranged}{row['strength']})"

    across = "matched models" if result.matched else "all models"
    sentences.append(
        f"Across {across}, the inclusion Bayes factor was {joined(inclusion(*each) for each in terms.iterrows())}."
    )
    favoured = [
        label
        for term in data.terms
        if term.name in terms.index[terms["reading"] == "favours inclusion"]
        for label in term.labels
    ]
    effects = [
        f"{row['mean']:.3g} [{row['lower']:.3g}, {row['upper']:.3g}] for {name}"
        for name, row in result.estimates.loc[favoured[:8]].iterrows()
    ]
    if effects:
        which = "the first effects" if favoured[8:] else "the effects"
        sentences.append(
            f"Averaged over the models, {which} of the favoured terms, with their 95% credible intervals, were "
            f"{joined(effects)}."
        )
    return [*sentences, *result.notes()]


def calibration_words(result: Any, sources: Sources) -> list[str]:
    """The verdict of a calibration."""
    outcome = {
        "agree": "The posterior probabilities were calibrated",
        "disagree": "The posterior probabilities were not calibrated",
        "inconclusive": "No fault showed, but the simulations were too few to rule one out",
    }
    return [
        f"We simulated {result.dataset.sizes['simulation']:,} data sets from H0 and H1, and compared the posterior "
        "probability of H1 with how often H1 had made the data.",
        f"{outcome[result.verdict]}.",
    ]


def check_words(check: Any, sources: Sources) -> list[str]:
    """What a cross-check compared, what it found, and what it left out."""
    methods = (
        estimators_words("bridge sampling" if each == "bridge" else check.smc_description, sources)
        for each in check.max_abs_diff
    )
    reference = {"your claim": "the claimed formula", "bridge": "bridge sampling", "smc": "the first estimator"}.get(
        check.reference, check.reference
    )
    outcome = {"agree": "agreed with", "disagree": "DISAGREED with", "inconclusive": "could not be shown to agree with"}
    gap = max(check.max_abs_diff.values())
    size = f"the largest difference was {gap:.2g}" if math.isfinite(gap) else "some values were not finite"
    covered = [each.replace("your ", "the claimed ") for each in check.covered]
    return [
        f"As a check, {were(check.priors_checked, 'Bayes factor')} recomputed from PyMC models by "
        f"{' and by '.join(methods)}.",
        f"The results {outcome[check.verdict]} {reference} within a tolerance of {check.tolerance:g} in ln BF: {size}.",
        *[f"The check took in {'; '.join(covered)}."] * bool(covered),
        *[f"It did not cover {joined(check.not_covered, 'or')}."] * bool(check.not_covered),
        *(
            note.replace("Full model:", "Beside a model with the raw data's own likelihood,")
            for note in check.notes[1:]
        ),
    ]


def product_words(result: Any, sources: Sources) -> list[str]:
    """Each hypothesis over all studies."""
    found = (f"{from_log(row['log_product'], 3)} for {row['hypothesis']}" for _, row in result.table.iterrows())
    return [
        f"We multiplied each hypothesis's Bayes factor against its complement {sources.cite('Gu et al., 2018')} over "
        f"{len(result.studies)} studies, which gave {joined(found)}."
    ]


def evidence_words(result: Any, sources: Sources) -> list[str]:
    """One marginal likelihood."""
    how = (
        estimators_words(result.smc_description if result.temperatures else "bridge sampling", sources)
        if result.mcse
        else "direct evaluation"
    )
    error = (
        f"Monte Carlo standard error {result.mcse:.1g}" if result.reliable else "unreliable, since a diagnostic failed"
    )
    return [f"By {how}, the natural log of the marginal likelihood was {result.log_ml:.3f} ({error})."]


def comparison_words(result: Any, sources: Sources) -> list[str]:
    """Models against the first."""
    found = (
        f"{from_log(row['log_bf'], 3)} for {name} (posterior probability {row['probability']:.3f})"
        for name, row in result.table.iloc[1:].iterrows()
    )
    weights = (
        f"the prior weights {joined(f'{each:g} for {name}' for name, each in result.prior_weights.items())}"
        if result.prior_weights
        else "equal prior weights"
    )
    doubt = ["A diagnostic failed, so these numbers support no conclusion."] * (not result.reliable)
    return [f"Against the model {result.table.index[0]}, the Bayes factor was {joined(found)}, with {weights}.", *doubt]


def replication_words(result: Any, sources: Sources) -> list[str]:
    """How many published numbers were matched."""
    counts = {status: result.count(status) for status in ("match", "erratum", "mismatch")}
    return [
        f"We recomputed {counted(len(result.rows), 'published number')}, allowing for the rounding of their inputs: "
        f"{counts['match']} matched, {counts['erratum']} matched a known correction, and {counts['mismatch']} did not "
        "match."
    ]


_BY_KIND = {
    "BayesFactor": bayes_factor_words,
    "RobustBayesFactor": bayes_factor_words,
    "Posterior": posterior_words,
    "Sequential": sequential_words,
    "Plan": plan_words,
    "Informative": hypotheses_words,
    "ModelInformative": hypotheses_words,
    "Sensitivity": hypotheses_words,
    "ModelAverage": average_words,
    "Calibration": calibration_words,
    "CrossCheck": check_words,
    "Product": product_words,
    "Evidence": evidence_words,
    "Comparison": comparison_words,
    "Replication": replication_words,
}


def paragraph(result: Any, check: object, statements: Sequence[str]) -> tuple[str, list[str]]:
    """Return the paragraph, and the references that it cites. Arrays and the ends of a class have none."""
    sources, words = Sources(), _BY_KIND.get(type(result).__name__)
    if (
        words is None
        or np.ndim(getattr(result, "log_ends", [0])[0])
        or isinstance(getattr(result, "prior", None), Mixture)
    ):
        return "", []
    sentences = [*words(result, sources), *statements, *(check_words(check, sources) if check else ())]
    return " ".join([*sentences, f"Computations used bfcheck {__version__}."]), sorted(
        {REFERENCES[key] for key in sources}
    )
