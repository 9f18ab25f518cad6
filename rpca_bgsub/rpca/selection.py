"""Choosing λ and the rank from the data, by quick solves on a sample of it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from rpca_bgsub.rpca.alm import pcp
from rpca_bgsub.rpca.blocks import Array
from rpca_bgsub.rpca.problem import as_matrix, default_lambda

SAMPLE_LENGTH = 2000  # rows of a tall matrix; they show its time courses as well as all would
HELD_OUT = 0.1  # share of the entries
TRIAL_GROWTH = 1.2  # slow enough that a trial ends near its optimum
TRIAL_TOL = 1e-4
LAMBDA_MARGIN = 0.01  # share by which a λ must score better than one nearer to the default
MOST_CHOSEN_RANK = 20
FAINTEST_COMPONENT = 0.005  # of the largest singular value; about a grey level in a picture


def choose_lambda(
    matrix: ArrayLike,
    *,
    factors: Sequence[float] = (0.5, 0.7, 1.0, 1.4, 2.0),
    noise: float = 0.0,
    max_rank: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> float:
    """The λ, among `factors` times the default, whose L best predicts entries hidden from it.

    The score is the median absolute error, which the outliers among those entries cannot sway. A
    near tie goes to the λ nearest the default. The cost is one `pcp` for each factor, on at most
    2,000 rows. The other arguments are `pcp`'s.
    """
    if not len(factors):
        raise ValueError("factors must hold at least one number")
    array = as_matrix(matrix)
    random = np.random.default_rng(seed)
    sample = _sample(array, random)
    hidden = (random.random(sample.shape) < HELD_OUT) & np.isfinite(sample)
    shown = np.where(hidden, np.nan, sample)
    scores = {}
    for factor in sorted(factors, key=lambda factor: abs(factor - 1)):
        trial = pcp(
            shown,
            lam=factor * default_lambda(sample.shape),
            tol=TRIAL_TOL,
            growth=TRIAL_GROWTH,
            noise=noise,
            max_rank=max_rank,
            seed=seed,
            threads=threads,
        )
        errors = np.abs(trial.low_rank - sample)[hidden]
        scores[factor] = np.median(errors) if errors.size else 0
    good_enough = min(scores.values()) * (1 + LAMBDA_MARGIN)
    best = next(factor for factor, score in scores.items() if score <= good_enough)
    return best * default_lambda(array.shape)


def choose_rank(
    matrix: ArrayLike, *, noise: float = 0.0, seed: int = 0, threads: int | None = None
) -> int:
    """A rank from 1 to 20: how many of PCP's singular values are at least 0.5% of the largest."""
    sample = _sample(as_matrix(matrix), np.random.default_rng(seed))
    values = pcp(
        sample, tol=TRIAL_TOL, growth=TRIAL_GROWTH, noise=noise, seed=seed, threads=threads
    ).singular_values[:MOST_CHOSEN_RANK]
    return max(1, int(np.count_nonzero(values >= FAINTEST_COMPONENT * values.max(initial=0))))


def _sample(array: Array, random: np.random.Generator) -> Array:
    tall = array if array.shape[0] >= array.shape[1] else array.T
    length = min(len(tall), max(SAMPLE_LENGTH, tall.shape[1]))
    return tall[np.sort(random.choice(len(tall), length, replace=False))]
