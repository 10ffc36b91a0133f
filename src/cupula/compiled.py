"""The one way that a hot loop is compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., object])


def kernel(function: F) -> F:
    """Compile on first call, keep the machine code on disk, and let other threads run."""
    try:
        return cast(F, numba.njit(function, cache=True, nogil=True, error_model="numpy"))
    except RuntimeError:  # numba found no folder that it may write to
        return cast(F, numba.njit(function, nogil=True, error_model="numpy"))
