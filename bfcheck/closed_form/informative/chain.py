"""The probability of constraints that each correlate only with their neighbours, as in an ordering of groups.

The Cholesky factor is then bidiagonal, so each coordinate is bounded by the one before it alone, and the coordinates
can be integrated one at a time on a grid.
"""

import math

import numpy as np

from bfcheck.problems.hypotheses.polyhedra import HalfSpaces

# Shorter chains are as quick by other means.
_SHORTEST = 9
_FIRST_POINTS, _MOST_POINTS = 2**10, 2**18
_FIRST_REACH, _MOST_REACH = 10.0, 100.0
# The mass beyond the grid must be this far below the result, on the log scale.
_MARGIN = 25


def _log_mass(factor: np.ndarray, bounds: np.ndarray, reach: float, points: int) -> float:
    z, step = np.linspace(-reach, reach, points, retstep=True)
    log_normal, log_rest = -(z * z + math.log(2 * math.pi)) / 2, np.zeros(points)
    for at in reversed(range(len(bounds))):
        heights = log_normal + log_rest
        # Each cell is integrated as an exponential.
        drops = abs(np.diff(heights)) + 1e-12
        cells = np.maximum(heights[1:], heights[:-1]) + np.log(-step * np.expm1(-drops) / drops)
        above = np.logaddexp.accumulate(cells[::-1])[::-1]
        least = (bounds[at] - (factor[at, at - 1] if at else 0) * z) / factor[at, at]
        log_rest = np.interp(least, z[:-1], above, right=-1e6)
    return float(log_rest[0])


def log_chain(region: HalfSpaces, tolerance: float) -> tuple[float, float] | None:
    """ln of the probability, and the change from a grid half as fine. None if this is no chain, or too far out."""
    gram = region.rows @ region.rows.T
    if len(gram) < _SHORTEST or (linked := abs(gram) > 1e-12).sum(axis=1).max() > 3:
        return None
    from scipy.sparse import csgraph, csr_array

    order = csgraph.reverse_cuthill_mckee(csr_array(linked), symmetric_mode=True)
    gram = gram[np.ix_(order, order)]
    if abs(np.triu(gram, 2)).max() > 1e-12 or np.linalg.eigvalsh(gram)[0] < 1e-8:
        return None
    factor, reach, points, before = np.linalg.cholesky(gram), _FIRST_REACH, _FIRST_POINTS, math.inf
    while points <= _MOST_POINTS and reach <= _MOST_REACH:
        found = _log_mass(factor, region.bounds[order], reach, points)
        if (needed := math.sqrt(2 * (_MARGIN - found))) > reach:
            reach, before = min(needed + 1, 2 * reach), math.inf
        elif abs(found - before) < tolerance:
            return min(found, 0.0), abs(found - before)
        else:
            points, before = 2 * points, found
    return None
