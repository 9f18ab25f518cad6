"""Our own processes: how they are tuned, and the memory that they hold at rest."""

import ctypes
import os
import sys

_MIB = 1 << 20
BASE_MEMORY = 250 * _MIB  # measured: Python and the libraries, with the network and every kernel
COMPILER_MEMORY = 65 * _MIB  # measured: what a first run holds on top of that

_POOL_SIZES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h
_libc = ctypes.CDLL(None) if sys.platform == "linux" else None


def dedicate() -> None:
    """Tune a process that does nothing but our work. Call it before NumPy is imported."""
    os.environ.update(dict.fromkeys(_POOL_SIZES, "1"))
    # The processes that we start must not import a `signal.py` that lies among the user's clips.
    os.environ["PYTHONSAFEPATH"] = "1"
    if _libc and hasattr(_libc, "mallopt"):
        # With a heap for each thread, what one stage frees is of no use to the next.
        _libc.mallopt(_M_ARENA_MAX, 1)
        # Each frame's arrays would otherwise be fresh pages from the system.
        _libc.mallopt(_M_TRIM_THRESHOLD, 32 * _MIB)
        _libc.mallopt(_M_MMAP_THRESHOLD, 16 * _MIB)


def release_memory() -> None:
    """Hand the heap's free pages back to the system, which glibc seldom does unasked."""
    if _libc and hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)
