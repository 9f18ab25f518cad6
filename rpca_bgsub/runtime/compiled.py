"""Compiles the hot loops with Numba, and keeps the machine code on disk.

Numba's cache notices a change to a kernel's own file only, although it compiles other files'
constants and kernels in. So each module's kernels are kept in a folder that is named after the
source of that module and of all that it imports from its package.
"""

import gc
import hashlib
import os
import re
import stat
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from filelock import FileLock
from numba.core import event
from numba.core.compiler import Compiler
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


class _SeparateArrays(Compiler):
    """Tells LLVM that no arguments overlap. It gives up on vector code for a loop over many."""

    def compile_extra(self, function: Any) -> Any:
        self.state.flags.noalias = True
        return super().compile_extra(function)


_OPTIONS: dict[str, Any] = {
    # Enough freedom for vector sums, while NaN and infinity keep their meaning.
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    # Reference counts and wrappers take as long to compile as the loops themselves.
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
_COMPILING = "Compiling the numerical loops; they are kept, so only a first run waits for this."
_IMPORT = re.compile(r"^(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)

_config: Any = numba.config
_compiling = threading.RLock()  # taken before any file lock, so that threads cannot deadlock


def kernel(function: Function) -> Function:
    """Compile a loop on first use, cache it on disk, and release the GIL while it runs.

    It can neither make an array nor return one, and an array that it writes to must not overlap
    another of its arguments.
    """
    return _compiled(function, _SeparateArrays)


def aliasing_kernel(function: Function) -> Function:
    """A `kernel` whose arrays may overlap."""
    return _compiled(function, Compiler)


def _compiled(function: Function, compiler: type[Compiler]) -> Function:
    lock = _cache_lock(function.__module__)
    jit = partial(numba.njit, nogil=True, pipeline_class=compiler, **_OPTIONS)
    if lock is None or _config.DISABLE_JIT:
        return cast(Function, jit()(function))
    # Numba reads the setting here and not later, so the caller's own functions are unaffected.
    with _compiling:
        users_folder, _config.CACHE_DIR = _config.CACHE_DIR, str(Path(lock.lock_file).parent)
        try:
            loop: Any = jit(cache=True)(function)
        finally:
            _config.CACHE_DIR = users_folder
    loop.compile = partial(_compile_safely, loop.compile, lock)
    # Numba would first import all that it can compile, which a cached loop does not need.
    loop._cache.load_overload = loop._cache._load_overload
    return cast(Function, loop)


def subroutine(function: Function) -> Function:
    """Compile it into the kernels that call it; a call would keep a loop from vector code."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def _compile_safely(load_or_compile: Callable[[Any], Any], lock: FileLock, signature: Any) -> Any:
    """Load or compile one signature, whatever state the cache is in.

    Without the lock, two processes that save at once could pair one's index with the other's code.
    """
    with _compiling, _compiling_quickly():
        try:
            with lock:
                return load_or_compile(signature)
        except numba.NumbaError:
            raise
        except Exception:  # a damaged file can trip the unpickler anywhere; or the disk is full
            for file in Path(lock.lock_file).parent.rglob("*.nb[ic]"):
                with suppress(OSError):
                    file.unlink()
            return load_or_compile(signature)


@contextmanager
def _compiling_quickly() -> Iterator[None]:
    """Optimise less, which makes these loops no slower, and collect the garbage only afterwards."""
    level, was_collecting = _config.OPT, gc.isenabled()
    _config.OPT = type(level)(min(level, 2))
    gc.disable()
    try:
        yield
    finally:
        _config.OPT = level
        if was_collecting:
            gc.collect(1)
            gc.enable()


@cache
def _cache_lock(module: str) -> FileLock | None:
    """The lock of the folder for a module's kernels, or None if no folder can be written."""
    sources = sorted(map(_source, _dependencies(module)))
    fingerprint = hashlib.sha256("".join(sources).encode()).hexdigest()[:12]
    with suppress(OSError):
        for root in _cache_roots(module):
            with suppress(OSError):
                (folder := root / fingerprint).mkdir(parents=True, exist_ok=True)
                (folder / "lock").touch()
                return FileLock(folder / "lock")
    return None


def _cache_roots(module: str) -> Iterator[Path]:
    """The places for the cache, the best first."""
    if _config.CACHE_DIR:
        yield Path(_config.CACHE_DIR, "rpca-bgsub")
    yield Path(_file(module)).parent / "__pycache__"
    yield platformdirs.user_cache_path("rpca-bgsub", appauthor=False) / "kernels"
    yield _private_temporary_folder()


def _private_temporary_folder() -> Path:
    if sys.platform == "win32":  # each user has a temporary directory of their own
        return Path(tempfile.gettempdir(), "rpca-bgsub-kernels")
    folder = Path(tempfile.gettempdir(), f"rpca-bgsub-kernels-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o77:
        raise PermissionError(f"others could have put code in {folder}")
    return folder


def _dependencies(module: str) -> set[str]:
    """A module and those of its package that it imports at its top, directly or not."""
    package = module.partition(".")[0]
    seen, waiting = set(), {module}
    while waiting:
        seen.add(name := waiting.pop())
        for origin, names in _IMPORT.findall(_source(name)):
            words = re.findall(r"[\w.]+", names)
            imported = {origin, *(f"{origin}.{word}" if origin else word for word in words)}
            ours = {each for each in imported if each.partition(".")[0] == package}
            waiting |= {each for each in ours - seen if _file(each)}
    return seen


def _file(module: str) -> str:
    return getattr(sys.modules.get(module), "__file__", None) or ""


@cache
def _source(module: str) -> str:
    return Path(_file(module)).read_text(encoding="utf-8")


class _FirstCompilation(event.Listener):
    def __init__(self, announce: Callable[[str], None]) -> None:
        self._announce = announce
        self._announced = False

    def on_start(self, event: event.Event) -> None:
        if not self._announced:
            self._announced = True
            self._announce(_COMPILING)

    def on_end(self, event: event.Event) -> None:
        pass


def on_compiling(announce: Callable[[str], None]) -> AbstractContextManager[object]:
    """Within this context, give `announce` one line if a kernel is not in the cache."""
    return event.install_listener("numba:compile", _FirstCompilation(announce))
