"""Independent randomisations of Sobol points. The spread between them gives an integral's error."""

from functools import lru_cache

import numpy as np

_BITS = 30


@lru_cache(maxsize=32)
def _digits(dim: int, count: int) -> np.ndarray:
    from scipy.stats import qmc

    # One fixed scramble evens out the net; the random digital shifts below make each copy unbiased.
    points = qmc.Sobol(dim, bits=_BITS, rng=0).random_base2(count.bit_length() - 1)
    return (points * 2**_BITS).astype(np.uint32)


def digital_shifts(blocks: int, dim: int, rng: np.random.Generator) -> np.ndarray:
    """Return one randomisation for each block."""
    return rng.integers(2**_BITS, size=(blocks, 1, dim), dtype=np.uint32)


def shifted_sobol(shifts: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Return points start to stop of each block's sequence, as (blocks, points, dim) inside the unit cube."""
    digits = _digits(shifts.shape[2], 1 << (stop - 1).bit_length())[start:stop]
    return ((digits ^ shifts) + 0.5) / 2**_BITS


def sobol_blocks(blocks: int, count: int, dim: int, rng: np.random.Generator) -> np.ndarray:
    """Return the first `count` points, a power of two, of freshly randomised sequences."""
    return shifted_sobol(digital_shifts(blocks, dim, rng), 0, count)
