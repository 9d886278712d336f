"""This route's summary of t-test data."""

from typing import NamedTuple

import numpy as np

from bfcheck.problems.data.t_test import MAX_T, Sample
from bfcheck.support.checks import Numbers, numbers


class Statistic(NamedTuple):
    """The t value, its degrees of freedom, and the effective sample size (Ebner et al., equation 12)."""

    t: Numbers
    df: Numbers
    n_eff: Numbers


def moments(sample: Sample) -> tuple[tuple[Numbers, ...], tuple[Numbers, ...]]:
    """Return each group's mean and standard deviation. A bare t value gets those of standardised data."""
    if sample.means is not None and sample.sds is not None:
        return sample.means, sample.sds
    if sample.values is None:
        difference = sample.t / np.sqrt(statistic(sample).n_eff)
        return (difference, 0.0)[: len(sample.sizes)], (1.0,) * len(sample.sizes)
    # Dividing by a power of two is exact, and keeps the squares of very large or small data in range.
    unit = 2.0 ** np.frexp(max(np.abs(group).max() for group in sample.values))[1] / 2
    scaled = [group / unit for group in sample.values]
    return tuple(group.mean() * unit for group in scaled), tuple(group.std(ddof=1) * unit for group in scaled)


def pooled_sd(sds: tuple[Numbers, ...], sizes: tuple[Numbers, ...]) -> Numbers:
    """Return the standard deviation within one or two groups."""
    if len(sizes) == 1:
        return sds[0]
    (n, m), df = sizes, sum(sizes) - 2
    return np.hypot(sds[0] * np.sqrt((n - 1) / df), sds[1] * np.sqrt((m - 1) / df))


def statistic(sample: Sample) -> Statistic:
    """Return the t statistic of a sample, however it was given."""
    sizes = sample.sizes
    n_eff = sizes[0] if len(sizes) == 1 else sizes[0] * sizes[1] / (sizes[0] + sizes[1])
    t = sample.t
    if t is None:
        means, sds = moments(sample)
        difference = means[0] - (means[1] if len(means) == 2 else sample.mu)
        t = numbers(difference / pooled_sd(sds, sizes) * np.sqrt(n_eff), "The t value", limit=MAX_T)
    return Statistic(t, sum(sizes) - len(sizes), n_eff)
