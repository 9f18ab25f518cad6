"""Principal Component Pursuit and its variants, by the augmented Lagrangian method."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from rpca_bgsub.rpca import schedules
from rpca_bgsub.rpca.blocks import Array
from rpca_bgsub.rpca.groups import Groups
from rpca_bgsub.rpca.problem import DEFAULT_TOL, Problem, check_number, choose, read_only
from rpca_bgsub.rpca.proximal import RANK_PENALTIES, SOFT, SPARSE_PENALTIES, Shrinkage, Step
from rpca_bgsub.rpca.result import Decomposition
from rpca_bgsub.rpca.workspace import Workspace, open_workspace

FIRST_MU = 1.25  # over ‖M‖₂, so that the first L has only the largest singular values
MOST_GROWTH = 1e7  # of μ over the whole run; beyond it the thresholds are lost in rounding


def pcp(
    matrix: ArrayLike,
    *,
    lam: float | None = None,
    tol: float = DEFAULT_TOL,
    max_iter: int = 1000,
    growth: float | None = None,
    noise: float = 0.0,
    weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    sparse_penalty: str = "l1",
    rank_penalty: str = "nuclear",
    max_rank: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Decomposition:
    """Minimise ‖L‖* + λ‖S‖₁ subject to L + S = M, by the inexact augmented Lagrangian method.

    An iteration costs O(m·n·rank), and the solver holds up to three arrays of M's size.

    Args:
        matrix: M, real and m × n, with NaN for missing entries. It is left unchanged.
        lam: λ; by default 1/√max(m, n). Infinity forbids outliers, which is matrix completion.
        tol: the bound on ‖M − L − S‖/‖M‖, in Frobenius norms over the observed entries.
        max_iter: the iterations after which to give up, with `converged` false.
        growth: by default the penalty μ follows the dual residual, and `converged` means that the
            optimum is reached. A number gives the textbook loop, in which μ grows by that factor
            and only `tol` is tested: it is faster, but may freeze short of the optimum.
        noise: the standard deviation σ of dense noise. This is stable PCP: the constraint becomes
            the cost ‖M − L − S‖²/2ν, where ν = σ(√m + √n).
        weights: a factor on λ for each entry, broadcast to m × n. Zero ignores the entry.
        groups: an integer label for each entry, broadcast to m × n. The penalty on S becomes the
            sum over groups of √size times the 2-norm, so a group is an outlier as a whole.
        sparse_penalty: "l1", or the non-convex "mcp" or "scad", which spare large entries.
        rank_penalty: "nuclear", or the non-convex "mcp" or "logdet".
        max_rank: a limit on the rank of L. Where it binds, or with a non-convex penalty, no
            optimum can be certified, so μ grows steadily and only `tol` is tested.
        seed: for the randomized SVD.
        threads: by default one for each core. The result is the same for any number.

    Raises:
        ValueError: for an infinite entry, a wrong shape or type, or a parameter out of range.
    """
    shrinkage = choose("sparse_penalty", sparse_penalty, SPARSE_PENALTIES)
    shrink_values = choose("rank_penalty", rank_penalty, RANK_PENALTIES)
    problem = Problem(matrix, tol, approximate=growth is not None)
    if growth is None and (shrinkage, shrink_values) != (SOFT, SOFT):
        growth = schedules.CAREFUL_GROWTH
    if growth is not None:
        check_number("growth", growth, least=1)
    schedule = schedules.Balanced(tol) if growth is None else schedules.Steady(tol, growth)
    entry_weights = None if weights is None else _checked_weights(problem, weights)
    sparse_weight, noise_norm, grouping = problem.lam(lam), problem.noise_norm(noise), None
    if groups is not None:
        observed = ~np.isnan(problem.values)
        counted = observed if entry_weights is None else observed * entry_weights
        grouping = Groups(problem.entrywise("groups", groups), counted)
        if lam is None:
            sparse_weight = grouping.limit_lambda(sparse_weight)
    with open_workspace(
        problem, max_rank=max_rank, max_iter=max_iter, seed=seed, threads=threads
    ) as space:
        space.weights = entry_weights
        return _iterate(
            space, schedule, sparse_weight, noise_norm, max_iter, shrinkage, shrink_values, grouping
        )


def exact_alm(
    matrix: ArrayLike,
    *,
    lam: float | None = None,
    tol: float = DEFAULT_TOL,
    max_iter: int = 10000,
    noise: float = 0.0,
    max_rank: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Decomposition:
    """Solve the same problem as `pcp`, moving the multiplier only once L and S have settled.

    The arguments are those of `pcp`. Each inner step counts as an iteration, and costs as much as
    one of `pcp`'s; there are several times as many.
    """
    problem = Problem(matrix, tol)
    lam, noise_norm = problem.lam(lam), problem.noise_norm(noise)
    with open_workspace(
        problem, max_rank=max_rank, max_iter=max_iter, seed=seed, threads=threads
    ) as space:
        return _iterate(space, schedules.Staged(tol), lam, noise_norm, max_iter)


def _checked_weights(problem: Problem, weights: ArrayLike) -> Array:
    spread = problem.entrywise("weights", weights)
    if spread.dtype.kind not in "biuf" or not (np.isfinite(spread) & (spread >= 0)).all():
        raise ValueError("weights must be finite real numbers of at least 0")
    return read_only(spread, problem.values.dtype)


def _iterate(
    space: Workspace,
    schedule: schedules.Balanced,
    lam: float,
    noise_norm: float,
    max_iter: int,
    shrinkage: Shrinkage = SOFT,
    shrink_values: Callable[[Array, float], Array] = SOFT,
    groups: Groups | None = None,
) -> Decomposition:
    space.multiplier = np.zeros(space.target.shape, space.dtype)
    mu = first_mu = FIRST_MU / space.spectral_norm
    progress = schedules.Progress(primal=1, dual=1)
    residuals: list[float] = []
    converged = False
    while not converged and len(residuals) < max_iter:
        space.svd.widen(1 / mu)
        values = shrink_values(space.svd.values, 1 / mu)
        estimate = space.shrunk(values)
        # The sweep prepares the next target, so the move is chosen from the iteration before.
        move = schedule.move(progress)
        advance = move.advance or len(residuals) == max_iter - 1
        most_mu = MOST_GROWTH * first_mu * space.norm / space.reference_norm(values)
        step = Step(
            lam / mu, shrinkage, 1 + mu * noise_norm, advance, min(move.growth, most_mu / mu)
        )
        if groups:
            low_rank = estimate(slice(None)).copy()
            free = space.problem.values - low_rank + space.multiplier
            space.weights = groups.as_weights(free, step)
            estimate, step = low_rank.__getitem__, step._replace(shrinkage=SOFT)
        norms = space.sweep(estimate, step)
        residuals.append(norms.residual / space.norm)
        progress = space.progress(norms, values)
        converged = advance and schedule.done(progress)
        mu *= step.growth
    return space.finish(partial(_undo_step, space, step), step, residuals, converged)


def _undo_step(space: Workspace, step: Step, rows: slice) -> Array:
    """The estimate from which `step` gives the last S again, which was never stored."""
    assert space.multiplier is not None
    return space.target[rows] - step.growth * space.multiplier[rows]
