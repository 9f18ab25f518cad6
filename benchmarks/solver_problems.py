"""The matrices that the solver benchmarks share."""

from collections.abc import Iterable

import numpy as np

from rpca_bgsub.evaluation.scenarios import render


def planted(shape, rank, corruption, seed=0):
    """A random low-rank matrix with entries near 1, and the same with gross errors of up to ±5."""
    random = np.random.default_rng(seed)
    left, right = random.normal(size=(shape[0], rank)), random.normal(size=(rank, shape[1]))
    low_rank = left @ right / np.sqrt(rank)
    errors = random.uniform(-5, 5, shape) * (random.random(shape) < corruption)
    return low_rank, low_rank + errors


def stack(frames: Iterable[np.ndarray]):
    """8-bit grey frames as the columns of a float64 matrix, from 0 to 1."""
    return np.stack([frame.ravel() for frame in frames], axis=1) / 255


def corridor(size, frames):
    """The corridor of `rpca-bgsub synth`, which rounding to 8 bits makes a little noisy."""
    return stack(frame.mean(axis=2) for frame, _, _ in render("corridor", size, frames))


def relative_error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)
