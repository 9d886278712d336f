"""Slopes and curvatures from values alone, and Newton's step from them, for many densities at once."""

from functools import cache

import numpy as np

#: In standard deviations of the current guess. It is long, so that a quadrature's small jumps do not matter.
_STEP = 0.1
# A direction with less curvature than this, relative to the guess, counts as having this much.
_FLATTEST = 1e-2


@cache
def stencil(dim: int) -> np.ndarray:
    """The offsets at which `derivatives` needs a function: none, each axis and pair of axes, and their opposites."""
    axes, (first, second) = np.eye(dim), np.triu_indices(dim, 1)
    forward = np.concatenate([axes, axes[first] + axes[second]])
    return _STEP * np.concatenate([np.zeros((1, dim)), forward, -forward])


@np.errstate(invalid="ignore", over="ignore")
def derivatives(values: np.ndarray, dim: int) -> tuple[np.ndarray, np.ndarray]:
    """The slope and the negated curvature, from values at the `stencil` along a last axis."""
    forward, backward = np.split(values[..., 1:], 2, axis=-1)
    slope = (forward[..., :dim] - backward[..., :dim]) / (2 * _STEP)
    bends = (2 * values[..., :1] - forward - backward) / _STEP**2
    curvature, (first, second) = bends[..., :dim, None] * np.eye(dim), np.triu_indices(dim, 1)
    mixed = (bends[..., dim:] - bends[..., first] - bends[..., second]) / 2
    curvature[..., first, second] = curvature[..., second, first] = mixed
    # A stencil that reaches outside the support is too wide, and a steep curvature narrows the next one.
    inside = np.isfinite(bends).all(axis=-1, keepdims=True)
    return np.where(inside, slope, 0), np.where(inside[..., None], curvature, np.eye(dim) / _FLATTEST)


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right`, which NumPy is slow at for stacks of single numbers."""
    return left * right if left.shape[-1] == 1 else left @ right


def newton(slope: np.ndarray, curvature: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return new axes in terms of the old, the step to the peak along them, and how far off the old curvature was."""
    if curvature.shape[-1] == 1:
        values, vectors = curvature[..., 0], np.ones(curvature.shape)
    else:
        values, vectors = np.linalg.eigh((curvature + curvature.mT).clip(-1e100, 1e100) / 2)
    axes = vectors / np.sqrt(np.maximum(abs(values), _FLATTEST))[..., None, :]
    return axes, product(slope[..., None, :], axes), abs(values - 1).max(axis=-1)
