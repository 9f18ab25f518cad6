"""How the hot loops are compiled, and where they are kept."""

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import config, event

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough freedom for vector sums, while NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile a loop on first use, cache it on disk, and release the GIL while it runs."""
    loop = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    try:
        loop.enable_caching()  # beside the source, or else in the user's cache folder
    except RuntimeError:
        _cache_in_temporary_folder(loop)
    return cast(Function, loop)


def _cache_in_temporary_folder(loop: Any) -> None:
    """The last resort, for a read-only install and home. If it fails too, nothing is cached."""
    chosen = vars(config)["CACHE_DIR"]
    with suppress(OSError, RuntimeError):
        folder = Path(tempfile.gettempdir(), f"rpca-bgsub-kernels-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
        # The cache is code that we will run, so nobody else may have been able to write it.
        if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o77:
            vars(config)["CACHE_DIR"] = str(folder)
            loop.enable_caching()
    vars(config)["CACHE_DIR"] = chosen


class _FirstCompilation(event.Listener):
    def __init__(self, announce: Callable[[], None]) -> None:
        self._announce = announce
        self._heard = False

    def on_start(self, event: event.Event) -> None:
        if not self._heard:
            self._heard = True
            self._announce()

    def on_end(self, event: event.Event) -> None:
        pass


def on_compiling(announce: Callable[[], None]) -> AbstractContextManager[object]:
    """Within this context, call `announce` once if a kernel is not in the cache."""
    return event.install_listener("numba:compile", _FirstCompilation(announce))
