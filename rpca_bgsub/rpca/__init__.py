"""Robust PCA: split a matrix into a low-rank part and a sparse part. Knows no video.

The solvers load on first use, so that `METHODS` and `PEAK_ARRAYS` cost neither NumPy nor Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, get_args

if TYPE_CHECKING:
    from rpca_bgsub.rpca.accelerated import apg
    from rpca_bgsub.rpca.alm import exact_alm, pcp
    from rpca_bgsub.rpca.fixed_rank import altproj, factorized, pca
    from rpca_bgsub.rpca.methods import solve
    from rpca_bgsub.rpca.result import Decomposition
    from rpca_bgsub.rpca.selection import choose_lambda, choose_rank

Method = Literal["pcp", "exact_alm", "apg", "altproj", "factorized", "pca"]
METHODS: tuple[Method, ...] = get_args(Method)

# Arrays of a tall float32 matrix's size that `solve` holds at once, beside the matrix itself, up
# to and including the forming of `low_rank`. This is the worst case, at full rank.
PEAK_ARRAYS: dict[str, int] = dict.fromkeys(METHODS, 3)

_MODULES = {
    "Decomposition": "result",
    "altproj": "fixed_rank",
    "apg": "accelerated",
    "choose_lambda": "selection",
    "choose_rank": "selection",
    "exact_alm": "alm",
    "factorized": "fixed_rank",
    "pca": "fixed_rank",
    "pcp": "alm",
    "solve": "methods",
}
__all__ = [
    "METHODS",
    "PEAK_ARRAYS",
    "Decomposition",
    "Method",
    "altproj",
    "apg",
    "choose_lambda",
    "choose_rank",
    "exact_alm",
    "factorized",
    "pca",
    "pcp",
    "solve",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
