"""How the hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough freedom for vector sums, while NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile a loop on first use, cache it on disk, and release the GIL while it runs."""
    compile_loop = numba.njit(nogil=True, cache=True, fastmath=_FAST_MATH, error_model="numpy")
    return cast(Function, compile_loop(function))
