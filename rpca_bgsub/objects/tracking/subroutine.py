"""The functions that the tracker's kernels call.

Numba takes long over allocation, array expressions, slice assignments and copies of records, and
over the reference counts and the Python wrapper of every function. So the tracker's loops use none
of those, and get their working arrays from Python.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def subroutine(function: Function) -> Function:
    """Compile it into the kernels that call it. It can neither make an array nor return one."""
    options = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
    return cast(Function, register_jitable(**options)(function))
