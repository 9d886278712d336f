"""Linear algebra on one thread, so that a seed gives the same bits on any number of cores."""

from contextlib import AbstractContextManager
from functools import cache

import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def single_threaded() -> AbstractContextManager[object]:
    """Limit BLAS to one thread. The matrices here are small, so more would mostly wait for each other."""
    return _controller().limit(limits=1, user_api="blas")
