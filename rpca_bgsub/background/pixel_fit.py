"""Fit every pixel to the temporal basis, without the objects, and measure its noise.

Pixels are grouped in square cells that share their sample weights, so a cell needs one small
least-squares operator for all its pixels.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rpca_bgsub.background.filters import Floats, Indices, Pyramid, blocks, box_blur
from rpca_bgsub.background.light import LOG_OFFSET, OPEN_SHARE, Lighting, quantile
from rpca_bgsub.runtime.compiled import kernel

# Like the built-in `map`. A caller with threads may pass its own.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

HUBER_PASSES = 2  # after these, an unmarked object in a tenth of the samples has no effect
HUBER_LIMIT = 1.5  # mean absolute errors at which an error is clipped
MOST_EXCESS = 4.0  # times the usual noise; beyond it, an object covers most of the picture


class Patches(NamedTuple):
    """Cells that are fitted a second time, each to the samples that its weights select."""

    rows: Indices
    columns: Indices
    weights: Floats  # (patches, samples)


@dataclass(frozen=True)
class PixelFit:
    basis: Floats  # (1 + rank, 3, rows, columns); the first is the plate
    # (4, rows, columns), in levels: the typical error of luma and of chroma, then their root
    # mean square errors, which also count rare events such as a gust in a tree.
    noise: Floats
    patch_basis: Floats  # (patches, 1 + rank, 3, cell, cell)


def fit_pixels(
    read_rows: Callable[[slice], Floats],
    cell: int,
    lighting: Lighting,
    weights: Floats,
    noise_weights: Floats,
    *,
    patches: Patches | None = None,
    mapper: Mapper = map,
) -> PixelFit:
    """Weighted, outlier-resistant least squares, one row of cells at a time.

    `read_rows` gives some rows of all samples, as (3, samples, rows, columns). Both kinds of
    weights are (samples, cell rows, cell columns): `noise_weights` serve the root mean square
    errors, and `weights` all the rest.
    """
    _, rows, columns = weights.shape
    size, shape = lighting.temporal_basis.shape[1], (rows * cell, columns * cell)
    basis, variances = np.empty((size * 3, *shape), np.float32), np.empty((6, *shape), np.float32)
    patch_basis = np.empty((len(patches.rows) if patches else 0, size, 3, cell, cell), np.float32)

    def fit_row(row: int) -> None:
        band = read_rows(slice(row * cell, (row + 1) * cell))
        pixels = np.empty((columns, band.shape[1], 3 * cell * cell), np.float32)
        _group_by_cell(np.ascontiguousarray(band), 1 / lighting.gain[:, row], pixels)
        everywhere = np.arange(columns)
        fitted = _fit_cells(
            pixels, lighting, (row, everywhere), weights[:, row].T, noise_weights[:, row].T
        )
        for whole, part in zip((basis, variances), fitted, strict=True):
            blocks(whole, cell)[row] = part.reshape(columns, -1, cell, cell)
        if patches and (here := patches.rows == row).any():
            at, own = patches.columns[here], patches.weights[here]
            refitted, _ = _fit_cells(pixels[at], lighting, (row, at), own, own)
            patch_basis[here] = refitted.reshape(-1, *patch_basis.shape[1:])

    list(mapper(fit_row, range(rows)))
    parts = variances[0], variances[1] + variances[2], variances[3], variances[4] + variances[5]
    noise = np.sqrt(np.maximum([box_blur(part, 3) for part in parts], 0))
    return PixelFit(basis.reshape(size, 3, *shape), noise, patch_basis)


def frame_noise(usual: Pyramid, picture: Floats, background: Floats) -> Pyramid:
    """The noise, raised if a whole frame fits worse than usual.

    A starved keyframe, lost focus or new light raises the errors everywhere; an object does not.
    """
    probe, noise = np.s_[0, ::5, ::5], usual.picture
    ratios = (picture[probe] - background[probe]) / (noise[probe] + 1)
    # Blur and blocks err at scattered pixels, which a mean over each neighbourhood shows.
    nearby = box_blur(ratios**2, 5).ravel()
    excess = min(quantile(nearby, OPEN_SHARE) ** 0.5, MOST_EXCESS)
    return usual if excess <= 1 else Pyramid(noise * excess + (excess - 1))


def rows_of(pictures: Floats) -> Callable[[slice], Floats]:
    """A `read_rows` for samples that are held whole, as (samples, 3, rows, columns)."""
    return lambda rows: pictures[:, :, rows].swapaxes(0, 1)


def _fit_cells(
    pixels: Floats,
    lighting: Lighting,
    cells: tuple[int, Indices],
    weights: Floats,
    noise_weights: Floats,
) -> tuple[Floats, Floats]:
    """For (cells, samples, values): each cell's basis, and both variances of each value."""
    operator = lighting.least_squares(cells, weights)
    basis = operator @ pixels
    variances = np.zeros((len(pixels), 2, pixels.shape[2]), np.float32)
    shares = (np.ascontiguousarray(w / w.sum(axis=1)[:, None]) for w in (weights, noise_weights))
    errors, (typical, limit) = np.empty_like(pixels[0]), np.empty_like(variances[0])
    given = pixels, lighting.temporal_basis, operator, next(shares), next(shares)
    _huber_refit(*given, errors, typical, limit, basis, variances)
    return basis, variances


@kernel
def _huber_refit(
    pixels: Floats,
    temporal_basis: Floats,
    operator: Floats,
    shares: Floats,
    noise_shares: Floats,
    errors: Floats,
    typical: Floats,
    limit: Floats,
    basis: Floats,
    variances: Floats,
) -> None:
    """Correct each cell's basis by its clipped errors a few times, then measure what is left."""
    f = np.float32
    cells, count, values = pixels.shape
    for cell in range(cells):
        for i in range(values):
            limit[i] = np.inf
        for remaining in range(HUBER_PASSES, -1, -1):
            for i in range(values):
                typical[i] = 0
            for t in range(count):
                for i in range(values):
                    errors[t, i] = pixels[cell, t, i]
                for k in range(temporal_basis.shape[1]):
                    coefficient = temporal_basis[t, k]
                    for i in range(values):
                        errors[t, i] -= coefficient * basis[cell, k, i]
                share = shares[cell, t]
                for i in range(values):
                    typical[i] += share * min(abs(errors[t, i]), limit[i])
            if not remaining:
                break
            for i in range(values):
                limit[i] = f(HUBER_LIMIT) * typical[i] + f(0.5)
            for t in range(count):
                for k in range(temporal_basis.shape[1]):
                    pull = operator[cell, k, t]
                    for i in range(values):
                        basis[cell, k, i] += pull * min(max(errors[t, i], -limit[i]), limit[i])
        for i in range(values):
            variances[cell, 0, i] = typical[i] ** 2
        for t in range(count):
            share = noise_shares[cell, t]
            for i in range(values):
                variances[cell, 1, i] += share * errors[t, i] ** 2


@kernel
def _group_by_cell(band: Floats, gain: Floats, out: Floats) -> None:
    """Rearrange a row of cells as (cells, samples, values), relit by `gain` (samples, cells)."""
    _, count, cell, _ = band.shape
    for t in range(count):
        for index in range(len(out)):
            factor, values = gain[t, index], out[index, t]
            for channel in range(3):
                lift = LOG_OFFSET * (factor - np.float32(1)) if channel == 0 else np.float32(0)
                for y in range(cell):
                    start = np.uint64((channel * cell + y) * cell)
                    for x in range(np.uint64(cell)):
                        value = band[channel, t, y, np.uint64(index * cell) + x]
                        values[start + x] = value * factor + lift
