"""The cross-check: the same Bayes factors by closed form and by sampling."""

from collections.abc import Callable, Sequence
from typing import Any

from bfcheck.analysis.sequential import Sequential
from bfcheck.models.estimators.reweighting import METHODS
from bfcheck.support.errors import InputError, Seed, choice, generator, number
from bfcheck.support.threads import single_threaded
from bfcheck.validation.crosscheck.prior_sets import check_priors, check_sequence
from bfcheck.validation.crosscheck.two_routes import CrossCheck, Progress, Settings


def crosscheck(
    data: Any,
    priors: Any = None,
    methods: str | Sequence[str] = METHODS,
    tolerance: float = 0.02,
    claim: Callable[..., Any] | None = None,
    rng: Seed = None,
    *,
    null: Any = None,
    fractions: float | Sequence[float] | None = None,
    progress: Progress | None = None,
) -> CrossCheck:
    """Compute Bayes factors by closed form and by sampling PyMC models, and say whether the two agree.

    Parameters
    ----------
    data
        Anything that `robust_bayes_factor` or `informative` takes, or the result of `sequential`.
    priors
        A prior or a set of them; or, as text, informative hypotheses.
    methods : "bridge", "smc" or both
    tolerance : float
        The largest difference in ln BF that counts as agreement.
    claim : callable, optional
        Your own formula, in the closed form's place: ``claim(data, prior)`` returns ln BF10. For hypotheses,
        ``claim(source, hypotheses, fraction)`` returns each one's ln BF.u.
    null : (lower, upper), optional
        An interval null, as in `bayes_factor`.
    fractions
        For hypotheses, the fractions to check; (1, 2, 3) by default.
    progress : callable, optional
        Receives a line of text at each stage.

    Examples
    --------
    >>> import bfcheck as bf
    >>> data = bf.TwoSample.from_t(t=1.46, n=10, m=10)
    >>> bf.crosscheck(data, bf.NormalSet(mean=(0, 0.5), var=(0.5, 3)), rng=1).verdict
    'agree'
    """
    chosen = [choice(method, "method", METHODS) for method in ([methods] if isinstance(methods, str) else methods)]
    if not chosen:
        raise InputError("Name at least one method: 'bridge' or 'smc'.")
    tolerance = number(tolerance, "tolerance", minimum=0, strict=True)
    settings = Settings(tuple(dict.fromkeys(chosen)), tolerance, generator(rng), progress or (lambda _: None))
    if (fractions is not None and not isinstance(priors, str)) or (null is not None and isinstance(priors, str)):
        raise InputError("fractions= goes with hypotheses given as text, and null= with priors. Leave it out.")
    with single_threaded():
        if isinstance(priors, str):
            from bfcheck.validation.crosscheck.informative import check_hypotheses

            return check_hypotheses(data, priors, (1, 2, 3) if fractions is None else fractions, claim, settings)
        if isinstance(data, Sequential):
            return check_sequence(data, claim, settings)
        return check_priors(data, priors, null, claim, settings)
