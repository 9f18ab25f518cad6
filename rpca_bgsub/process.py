"""Process-wide state: set for good in our own processes, only borrowed in a caller's."""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from .values import MIB

BASE_MEMORY = 200 * MIB  # measured: Python, NumPy, OpenCV, PyAV and Numba with every kernel loaded
COMPILER_MEMORY = 65 * MIB  # measured: what a first run holds on top of that

_POOL_SIZES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h
_libc = ctypes.CDLL(None) if sys.platform == "linux" else None

_borrowing = threading.Lock()
_borrowers = 0
_restore = ExitStack()


def dedicate() -> None:
    """Tune a process that does nothing but our work. Call it before NumPy is imported."""
    os.environ.update(dict.fromkeys(_POOL_SIZES, "1"))
    if _libc and hasattr(_libc, "mallopt"):
        # With a heap for each thread, what one stage frees is of no use to the next.
        _libc.mallopt(_M_ARENA_MAX, 1)
        # Each frame's arrays would otherwise be fresh pages from the system.
        _libc.mallopt(_M_TRIM_THRESHOLD, 32 * MIB)
        _libc.mallopt(_M_MMAP_THRESHOLD, 16 * MIB)


def release_memory() -> None:
    """Hand the heap's free pages back to the system, which glibc seldom does unasked."""
    if _libc and hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)


@contextmanager
def no_thread_pools() -> Iterator[None]:
    """Keep BLAS and OpenCV on the calling thread, as the stages have threads of their own.

    Uses may overlap in any order; the last to leave restores what the first found.
    """
    import cv2
    from threadpoolctl import threadpool_limits

    global _borrowers
    with _borrowing:
        if not _borrowers:
            _restore.enter_context(threadpool_limits(1))
            _restore.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(1)
        _borrowers += 1
    try:
        yield
    finally:
        with _borrowing:
            _borrowers -= 1
            if not _borrowers:
                _restore.close()
