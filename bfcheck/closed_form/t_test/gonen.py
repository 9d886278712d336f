"""Bayes factors of a t value against delta = 0, for normal and Student-t priors.

Everything is in terms of the noncentrality, lambda = sqrt(n_eff) * delta. With c = t / sqrt(df + t^2) and
R ~ chi(df + 1), the likelihood ratio of lambda against 0 is E[exp(lambda c R - lambda^2 / 2)].
"""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from bfcheck.closed_form.effects.integral import REACH, Likelihood
from bfcheck.closed_form.numerics.quadrature import inverse_gamma_rule, largest, log_sum, with_node_axis
from bfcheck.support.checks import Numbers

#: Below this t, the share of a half-normal posterior on its side underflows.
LOWEST_T = -30.0

type Formula = Callable[[Numbers, Numbers, Numbers, Numbers], Numbers]


@cache
def _standard_nodes(octave: int) -> np.ndarray:
    """Trapezoid nodes, in posterior standard deviations of ln R, for chi distributions with at least 2^octave df.

    The range reaches where the integrand is below 1e-10: 7 to the right, and further to the left, where few degrees
    of freedom give a long tail. The step holds the trapezoid rule's error at that level too.
    """
    k = 2.0**octave
    return np.arange(-6.6 - 48 / k - 4 / math.sqrt(k), 7.0, 0.9 / (1 + 2 / math.sqrt(k)))


def log_chi_mgf(z: Numbers, k: Numbers) -> Numbers:
    """ln E[exp(z R)] for R ~ chi(k), by the trapezoid rule about the mode in ln R.

    Written so that nothing large cancels, whatever the sign of z and the size of k.
    """
    nodes = _standard_nodes(int(math.log2(-largest(-k))))

    def area(mode_squared: Numbers) -> Numbers:
        sd = (mode_squared + k) ** -0.5
        u = with_node_axis(sd) * nodes
        growth = np.expm1(u)
        return sd * np.exp(with_node_axis(k) * (u - growth) - with_node_axis(mode_squared / 2) * growth * growth).sum(
            axis=-1
        )

    shift = np.arcsinh(z / (2 * k**0.5))
    mode = k**0.5 * np.exp(shift)
    return k * shift + z * mode / 2 + np.log(area(mode * mode) / area(k))


def log_likelihood_ratio(t: Numbers, df: Numbers, noncentrality: Numbers) -> Numbers:
    """ln of the density of t at a noncentrality, over its density at 0. It is concave in the noncentrality."""
    return log_chi_mgf(noncentrality * t / np.sqrt(df + t * t), df + 1) - noncentrality**2 / 2


def likelihood_peak(t: Numbers, df: Numbers) -> tuple[Numbers, Numbers]:
    """Roughly where the likelihood of the noncentrality peaks, and a width that it never exceeds."""
    return t * np.sqrt(1 + 1 / df), np.sqrt(1 + t * t / df)


def log_bf_normal(t: Numbers, df: Numbers, mean: Numbers, var: Numbers) -> Numbers:
    """Gönen's ln BF10 (Ebner et al., equation 11) for lambda ~ N(mean, var)."""
    ratio, total = t * t / df, 1 + var
    log_bf = (df + 1) / 2 * np.log1p(ratio * var / (total + ratio)) - np.log(total) / 2
    if largest(abs(mean)) == 0:
        return log_bf + mean
    z = mean * t / np.sqrt(df * total * (total + ratio))
    return log_bf - mean * mean / (2 * total) + log_chi_mgf(z, df + 1)


def log_bf_student(
    t: Numbers, df: Numbers, loc: Numbers, scale: Numbers, prior_df: float, of_normal: Formula = log_bf_normal
) -> Numbers:
    """ln BF10 for a Student-t prior on lambda, as an inverse-gamma mixture of normal priors' Bayes factors."""
    reach = math.ceil(math.log1p(largest(2 * (t * t + loc * loc) / (scale * scale))))
    g, log_weights = inverse_gamma_rule(prior_df, reach)
    return log_sum(
        of_normal(with_node_axis(t), with_node_axis(df), with_node_axis(loc), with_node_axis(scale * scale) * g)
        + log_weights
    )


def log_bf_half_normal(t: Numbers, df: Numbers, mean: Numbers, var: Numbers) -> Numbers:
    """ln BF10 for the positive half of N(0, var): the whole prior's, times twice the posterior's positive share.

    `mean` is 0. The share underflows below t = `LOWEST_T`.
    """
    # Imported here because SciPy would double the start-up time of the commonest command.
    from scipy import special

    share = special.stdtr(df + 1, t * np.sqrt((df + 1) * var / (df * (1 + var) + t * t)))
    return log_bf_normal(t, df, mean, var) + np.log(2 * share)


def _log_ratio(t: np.ndarray, df: np.ndarray, root: np.ndarray, case: np.ndarray, delta: np.ndarray) -> np.ndarray:
    return log_likelihood_ratio(t[case], df[case], root[case] * delta)


def t_likelihood(t: np.ndarray, df: np.ndarray, n_eff: np.ndarray) -> Likelihood:
    """The likelihood of delta in each of some t-tests."""
    root = np.sqrt(n_eff)
    peak, width = likelihood_peak(t, df)
    return Likelihood(partial(_log_ratio, t, df, root), peak / root, width / root, REACH * width / root)
