"""Follow the light: its temporal basis by Robust PCA, and each frame's coefficients."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from rpca_bgsub import rpca
from rpca_bgsub.background.filters import Flags, Floats, Indices, box_blur
from rpca_bgsub.runtime.compiled import kernel

LOG_OFFSET = np.float32(12)  # levels added before a ratio is taken, so that black has a steady one
MAX_RANK = 8  # of the light's changes; more would cost time, and change no mask
FAINTEST_COMPONENT = 0.4  # levels, root mean square; fainter ones cost time and change no mask
# Light spreads over the picture and a missed object does not. A component is kept if it has this
# share of its root mean square on half of the picture, or on a quarter if it shows in many samples.
# One that shows in a single sample would only copy that sample.
LEAST_SPREAD, MANY_SAMPLES = 0.25, 6
SOLVER_TOLERANCE = 1e-3  # the fit of each pixel supplies the last digits
REWEIGHTINGS = 5
OPEN_SHARE = 0.4  # of the picture; at least this much is taken to show the background
WIDEST = 8.0  # levels of error that still count, when an object covers more than that
PLATE_RIDGE = 2000  # draws the plate's coefficient to one about as faintly as the others to zero


@dataclass(frozen=True)
class Solver:
    """Which Robust PCA solver finds the low-rank part, with the arguments of `rpca.solve`."""

    method: str = "pcp"
    lam: float | Literal["auto"] | None = None
    max_rank: int | None = None


@dataclass(frozen=True)
class Lighting:
    """How the light varied over the samples."""

    temporal_basis: Floats  # (samples, 1 + rank); the first column is constant
    response: Floats  # (1 + rank, cell rows, cell columns): each column's gain around a cell
    gain: Floats  # (samples, cell rows, cell columns): the smooth gain that the basis misses

    @classmethod
    def of_gain(cls, gain: Floats) -> Self:
        """Light that is all in the smooth gain."""
        return cls(np.ones((len(gain), 1), np.float32), np.ones_like(gain[:1]), gain)

    @classmethod
    def of_basis(cls, temporal_basis: Floats, lumas: Floats) -> Self:
        """Light that is all in a temporal basis; `lumas` estimate the samples' backgrounds."""
        flat = np.linalg.pinv(temporal_basis) @ lumas.reshape(len(lumas), -1)
        response = flat.reshape(-1, *lumas.shape[1:])
        shares = response / np.maximum(response[0], LOG_OFFSET)
        response = np.stack([box_blur(each, 9) for each in shares])
        return cls(temporal_basis, response, np.ones_like(lumas))

    def least_squares(self, cells: tuple[int | Indices, Indices], weights: Floats) -> Floats:
        """For each of the cells, the matrix that turns a pixel's samples into its basis.

        `weights` are (cells, samples). A ridge, worth one sample, draws the pixel's response to
        each column towards that of its neighbourhood. So a pixel that was hidden whenever a lamp
        was on is lit by that lamp all the same.
        """
        basis, size = self.temporal_basis, self.temporal_basis.shape[1]
        products = (basis[:, :, None] * basis[:, None]).reshape(len(basis), -1)
        normals = (weights @ products.astype(np.float64)).reshape(-1, size, size)
        normals[:, 1:, 1:] += np.eye(size - 1)
        normals[:, 1:, 0] -= self.response[1:, *cells].T
        return np.linalg.inv(normals).astype(np.float32) @ (basis.T * weights[:, None])


def fit_temporal_basis(
    changes: Floats, occluded: Flags, solver: Solver
) -> tuple[Floats, "rpca.Decomposition"]:
    """The low-rank step: (samples, 1 + rank) with a constant first, and the solver's result.

    `changes` are the samples less the plate, (samples, 3, rows, columns). Their `occluded` cells
    count as missing entries.
    """
    count = len(changes)
    matrix = np.where(occluded[:, None], np.float32("nan"), changes).reshape(count, -1)
    matrix = np.ascontiguousarray(matrix.T)
    most = min((solver.max_rank or np.inf) - 1, MAX_RANK)  # the plate takes one of the ranks
    rank = int(np.clip(most, 1, count))
    if solver.method in rpca.FIXED_RANK_METHODS:
        rank = min(rank, rpca.choose_rank(matrix, threads=1))
    solution = rpca.solve(
        solver.method, matrix, lam=solver.lam, max_rank=rank, tol=SOLVER_TOLERANCE, threads=1
    )
    # What all samples share belongs to the plate, so the components are made to vary about zero.
    centred = solution.right - solution.right.mean(axis=1)[:, None]
    rotation, values, right = np.linalg.svd(solution.singular_values[:, None] * centred, False)
    pixels = len(solution.left) // 3
    size = np.abs(solution.left @ rotation).reshape(3, pixels, -1).sum(axis=0)
    showings = 1 / ((right**4).sum(axis=1) + 1e-12)  # the samples that a component shows in
    half, quarter = np.quantile(size, (1 / 2, 3 / 4), axis=0)
    spread = np.maximum((showings > 1.5) * half, (showings > MANY_SAMPLES) * quarter / 2)
    spread /= np.sqrt((size**2).mean(axis=0) + 1e-12)
    strength = values / np.sqrt(pixels * count)
    kept = right[(spread > LEAST_SPREAD) & (strength > FAINTEST_COMPONENT)] * np.sqrt(count)
    return np.ascontiguousarray(np.c_[np.ones(count), kept[: int(most)].T], np.float32), solution


def gain_between(luma: Floats, reference: Floats) -> Floats:
    return (np.maximum(luma, 0) + LOG_OFFSET) / (np.maximum(reference, 0) + LOG_OFFSET)


def relit(picture: Floats, gain: Floats) -> Floats:
    """Pictures (..., 3, rows, columns) under `gain` (..., rows, columns) times the light."""
    lit = picture * gain[..., None, :, :]
    lit[..., 0, :, :] += LOG_OFFSET * (gain - 1)
    return lit


def frame_coefficients(grid: Floats, basis: Floats, guesses: Floats) -> Floats:
    """The coefficients of `basis` that best explain a frame's light grid, objects aside.

    Iteratively reweighted least squares, from the best of the `guesses`.
    """
    size = len(basis)
    # With the frame as one more row, one Gram matrix holds both sides of the normal equations.
    rows = np.concatenate([basis, grid[None]]).reshape(size + 1, 3, -1)
    weights, errors = np.empty((2, rows.shape[2]), np.float32)

    def inliers(guess: Floats) -> float:
        scale = _weigh_points(rows, guess, errors, weights)
        return float(weights.sum()) / scale

    coefficients = max(guesses, key=inliers)
    # A ridge draws the plate's coefficient to one and the others to zero.
    ridge = np.eye(size, size + 1)
    ridge[0, 0] = ridge[0, size] = PLATE_RIDGE
    flat = rows.reshape(size + 1, -1)
    for _ in range(REWEIGHTINGS):
        scale = _weigh_points(rows, coefficients, errors, weights)
        equations = (rows[:size] * weights).reshape(size, -1) @ flat.T + scale**2 * ridge
        coefficients = np.linalg.solve(equations[:, :size], equations[:, size]).astype(np.float32)
    return coefficients


@kernel
def _weigh_points(rows: Floats, coefficients: Floats, error: Floats, weights: Floats) -> float:
    """Geman-McClure weights for the points' errors; returns the scale that they were given."""
    for channel in range(3):
        for i in range(len(error)):
            error[i] = rows[len(coefficients), channel, i]
        for k in range(len(coefficients)):
            for i in range(len(error)):
                error[i] -= coefficients[k] * rows[k, channel, i]
        for i in range(len(error)):
            weights[i] = abs(error[i]) + (weights[i] if channel else np.float32(0))
    scale = np.float32(min(2.5 * quantile(weights, OPEN_SHARE) + 0.5, WIDEST))
    for i in range(len(error)):
        weights[i] = np.float32(1) / (np.float32(1) + (weights[i] / scale) ** 2) ** 2
    return float(scale)


@kernel
def quantile(values: Floats, share: float) -> float:
    """To 1%, for values between 0.01 and 1,000. Counting is far quicker than sorting."""
    low, high = 0.01, 1000.0
    for _ in range(10):
        middle = np.float32((low * high) ** 0.5)
        below = 0
        for i in range(len(values)):
            below += values[i] < middle
        low, high = (float(middle), high) if below < share * len(values) else (low, float(middle))
    return high


@kernel
def combine(basis: Floats, coefficients: Floats, gain: Floats, out: Floats) -> None:
    """Sum the basis pictures by their coefficients, and light the sum by `gain`."""
    for channel in range(3):
        offset = LOG_OFFSET if channel == 0 else np.float32(0)
        for y in range(out.shape[1]):
            row = out[channel, y]
            for x in range(len(row)):
                row[x] = offset
            for k in range(len(basis)):
                weight, source = coefficients[k], basis[k, channel, y]
                for x in range(len(row)):
                    row[x] += weight * source[x]
            for x in range(len(row)):
                row[x] = row[x] * gain[y, x] - offset
