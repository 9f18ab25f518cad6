"""Fit every working pixel to the light's time courses, with the objects left out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rpca_bgsub.compiled import kernel
from rpca_bgsub.scene.light import GLARE
from rpca_bgsub.scene.noise import NOISE_REACH
from rpca_bgsub.scene.scale import Floats, Scale, blocks
from rpca_bgsub.scene.stays import Stays
from rpca_bgsub.scene.survey import Survey, inverse_normals
from rpca_bgsub.scene.threads import Crew

OUTLIER = 2.5  # mean errors; beyond it lie objects that are too small for the thumbnails


@dataclass(frozen=True)
class Fit:
    basis: Floats  # (1 + rank, 3, rows, columns); the first is the plate
    variance: Floats  # (2, rows, columns): of luma, and of both chromas together
    stay_basis: Floats  # (stays, 1 + rank, 3, cell, cell)


def refit(
    band_of_samples: Callable[[slice], Floats],
    scale: Scale,
    survey: Survey,
    noise_weights: Floats,
    stays: Stays,
    crew: Crew,
) -> Fit:
    """`band_of_samples(rows)` gives (3, samples, rows, columns)."""
    cell, size = scale.cell, survey.courses.shape[1]
    fit = Fit(
        np.empty((size, 3, *scale.shape), np.float32),
        np.empty((2, *scale.shape), np.float32),
        np.empty((len(stays.rows), size, 3, cell, cell), np.float32),
    )
    basis = blocks(fit.basis.reshape(-1, *scale.shape), cell)
    variance = blocks(fit.variance, cell)

    def fit_row(row: int) -> None:
        band = band_of_samples(slice(row * cell, (row + 1) * cell))
        pixels = np.empty((scale.cells[1], band.shape[1], 3 * cell * cell), np.float32)
        _group_by_cell(band, 1 / survey.extra_gain[:, row], pixels)
        weights, spread = survey.weights[:, row].T, survey.spread[:, row].T
        found, errors, usual = _fit_cells(pixels, survey.courses, weights, spread)
        basis[row] = found.reshape(basis[row].shape)
        noise = _variance(errors, usual, noise_weights[:, row].T)
        variance[row] = noise.reshape(variance[row].shape)
        if (here := stays.rows == row).any():
            at = stays.columns[here]
            found, _, _ = _fit_cells(pixels[at], survey.courses, stays.weights[here], spread[at])
            fit.stay_basis[here] = found.reshape(-1, *fit.stay_basis.shape[1:])

    crew.map(fit_row, range(scale.cells[0]))
    return fit


def _fit_cells(
    pixels: Floats, courses: Floats, weights: Floats, spread: Floats
) -> tuple[Floats, Floats, Floats]:
    """For (cells, samples, values): each cell's basis, the errors' sizes, and their means."""
    operator = inverse_normals(courses, weights, spread) @ (courses.T * weights[:, None])
    basis = operator @ pixels
    errors = courses @ basis
    np.subtract(pixels, errors, out=errors)
    sizes = np.abs(errors)
    usual = _shares(weights) @ sizes
    _keep_excess(errors, OUTLIER * usual[:, 0] + 1)
    return basis - operator @ errors, sizes, usual


def _variance(errors: Floats, usual: Floats, weights: Floats) -> Floats:
    cells = len(errors)
    channels = usual.reshape(cells, 3, -1)
    reach = NOISE_REACH * np.maximum(channels, channels.mean(axis=2, keepdims=True))
    np.minimum(errors, reach.reshape(usual.shape), out=errors)
    squares = (_shares(weights) @ np.square(errors, out=errors)).reshape(cells, 3, -1)
    return np.stack([squares[:, 0], squares[:, 1] + squares[:, 2]], axis=1)


def _shares(weights: Floats) -> Floats:
    return np.ascontiguousarray(weights / weights.sum(axis=1, keepdims=True))[:, None]


@kernel
def _group_by_cell(band: Floats, gain: Floats, out: Floats) -> None:
    """Rearrange a row of cells as (cells, samples, values), relit by `gain` (samples, cells)."""
    _, count, cell, _ = band.shape
    for t in range(count):
        for index in range(len(out)):
            factor, values = gain[t, index], out[index, t]
            for channel in range(3):
                lift = GLARE * (factor - np.float32(1)) if channel == 0 else np.float32(0)
                for y in range(cell):
                    start = np.uint64((channel * cell + y) * cell)
                    for x in range(np.uint64(cell)):
                        value = band[channel, t, y, np.uint64(index * cell) + x]
                        values[start + x] = value * factor + lift


@kernel
def _keep_excess(errors: Floats, limits: Floats) -> None:
    for index in range(errors.shape[0]):
        for t in range(errors.shape[1]):
            for i in range(errors.shape[2]):
                error, limit = errors[index, t, i], limits[index, i]
                errors[index, t, i] = error - min(max(error, -limit), limit)
