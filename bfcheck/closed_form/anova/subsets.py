"""The share of variance that every subset of some numeric predictors leaves, by sweeping one term at a time."""

import numpy as np

from bfcheck.closed_form.numerics.interpolation import Interpolated
from bfcheck.closed_form.regression import log_bf_jzs
from bfcheck.problems.model_space import ModelSpace


def _swept(matrices: np.ndarray, columns: int) -> np.ndarray:
    """The partial cross products of the other columns, given the first few."""
    for _ in range(columns):
        matrices = matrices[:, 1:, 1:] - matrices[:, 1:, :1] * (matrices[:, :1, 1:] / matrices[:, :1, :1])
    return matrices


def unexplained_shares(space: ModelSpace) -> tuple[np.ndarray, np.ndarray]:
    """For each model of the space, 1 - R squared and its number of slopes."""
    data = space.data
    kept, tested = ([data.terms[at].columns for at in places] for places in (sorted(data.kept), space.tested))
    matrix = np.hstack([*kept, *tested, data.y[:, None]])
    matrix = (matrix - matrix.mean(axis=0)) / np.ptp(matrix, axis=0)
    # Extended precision, where there is any, keeps the digits that nearly collinear predictors would cost.
    root = np.linalg.qr(matrix / np.linalg.norm(matrix, axis=0), mode="r").astype(np.longdouble)
    slopes = np.array([sum(each.shape[1] for each in kept)])
    matrices, masks = _swept((root.T @ root)[None], slopes[0]), np.zeros(1, np.int64)
    for bit, columns in enumerate(each.shape[1] for each in tested):
        # The space lists its models in this very order: those so far, and then those of them that may take the term.
        allowed = np.isin(masks | 1 << bit, space.masks[len(masks) : 2 * len(masks)], assume_unique=True)
        matrices = np.concatenate([matrices[:, columns:, columns:], _swept(matrices[allowed], columns)])
        masks, slopes = (
            np.concatenate([masks, masks[allowed] | 1 << bit]),
            np.concatenate([slopes, slopes[allowed] + columns]),
        )
    return matrices[:, 0, 0].astype(float).clip(1e-300, 1), slopes


def log_bf_subsets(shares: np.ndarray, slopes: np.ndarray, n: int, scale: float) -> np.ndarray:
    """Each model's JZS Bayes factor against the intercept alone. For one size it is a smooth function of the share."""
    found = np.zeros(len(shares))
    for size in np.unique(slopes[slopes > 0]).tolist():
        logs = np.log(shares[chosen := slopes == size])

        def exact(log_shares: np.ndarray, size: int = size) -> np.ndarray:
            return log_bf_jzs(np.exp(log_shares), n, size, scale)

        # The first panel reaches sinh(1), a little over 1.175, of its width, and so just covers them.
        found[chosen] = (
            exact(logs) if len(logs) < 200 else Interpolated(exact, logs.min(), (np.ptp(logs) + 1e-9) / 1.175)(logs)
        )
    return found
