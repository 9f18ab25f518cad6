"""Any solver by its name, behind one set of options."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from numpy.typing import ArrayLike

from rpca_bgsub.rpca.accelerated import apg
from rpca_bgsub.rpca.alm import exact_alm, pcp
from rpca_bgsub.rpca.fixed_rank import altproj, factorized, pca
from rpca_bgsub.rpca.problem import DEFAULT_TOL, choose
from rpca_bgsub.rpca.result import Decomposition
from rpca_bgsub.rpca.schedules import TEXTBOOK_GROWTH
from rpca_bgsub.rpca.selection import choose_lambda, choose_rank

Solver = Callable[..., Decomposition]

_CONVEX: dict[str, Solver] = {
    "pcp": partial(pcp, growth=TEXTBOOK_GROWTH),
    "exact_alm": exact_alm,
    "apg": apg,
}
_FIXED_RANK: dict[str, Solver] = {"altproj": altproj, "factorized": factorized, "pca": pca}


def solve(
    method: str,
    matrix: ArrayLike,
    *,
    lam: float | Literal["auto"] | None = None,
    max_rank: int | None = None,
    noise: float = 0.0,
    tol: float | None = None,
    threads: int | None = None,
) -> Decomposition:
    """Run the solver that `method` names, one of `METHODS`, as the video pipeline does.

    "pcp" is the textbook loop with growth 1.5, which on footage ends near the optimum in a third of
    the iterations. The convex solvers take `lam`, for which "auto" calls `choose_lambda`. The
    others have no λ, and take `max_rank` as their rank, for which None calls `choose_rank`. The
    other arguments are `pcp`'s.
    """
    solver = choose("method", method, _CONVEX | _FIXED_RANK)
    solver = partial(solver, matrix, tol=DEFAULT_TOL if tol is None else tol, threads=threads)
    if method in _CONVEX:
        if lam == "auto":
            lam = choose_lambda(matrix, noise=noise, max_rank=max_rank, threads=threads)
        return solver(lam=lam, max_rank=max_rank, noise=noise)
    rank = choose_rank(matrix, noise=noise, threads=threads) if max_rank is None else max_rank
    return solver(rank=rank) if method == "pca" else solver(rank=rank, noise=noise)
