"""Follow the light: its time courses by Robust PCA, and what they miss as a smooth gain."""

import numpy as np

from rpca_bgsub import rpca
from rpca_bgsub.compiled import kernel
from rpca_bgsub.scene.options import SceneOptions
from rpca_bgsub.scene.scale import Flags, Floats

GLARE = np.float32(12)  # levels added before a ratio is taken, so that black has a steady one
MOST_COURSES = 6  # more begin to follow the objects
FAINTEST_COURSE = 0.4  # levels, root mean square; fainter ones cost time and change no mask
# Light spreads over the picture and a missed object does not: median over root mean square.
LEAST_SPREAD = 0.25
COURSE_TOLERANCE = 1e-3  # the refit supplies the last digits
GAIN_STEP = 0.1  # a jump in log brightness above this is an object's edge, not a change of light
GAIN_REACHES = (4, 6, 8, 10, 12, 12)  # each pass smooths over the grid's width divided by this


def time_courses(
    changes: Floats, hidden: Flags, options: SceneOptions
) -> tuple[Floats, "rpca.Decomposition"]:
    """How the light varied, as (samples, 1 + rank) with a constant first, and the solver's result.

    `changes` is (samples, 3, rows, columns) less the plate. Its `hidden` cells count as missing.
    """
    count = len(changes)
    matrix = np.where(hidden[:, None], np.float32("nan"), changes).reshape(count, -1)
    found = rpca.solve(
        options.method,
        np.ascontiguousarray(matrix.T),
        lam=options.lam,
        max_rank=min(options.max_rank or MOST_COURSES, count),
        tol=COURSE_TOLERANCE,
        threads=1,
    )
    pixels = len(found.left) // 3
    size = np.abs(found.left).reshape(3, pixels, -1).sum(axis=0)
    spread = np.median(size, axis=0) / np.sqrt((size**2).mean(axis=0) + 1e-12)
    strength = found.singular_values / np.sqrt(pixels * count)
    courses = found.right[(spread > LEAST_SPREAD) & (strength > FAINTEST_COURSE)] * np.sqrt(count)
    return np.c_[np.ones(count), courses.T].astype(np.float32), found


def gain_between(luma: Floats, reference: Floats) -> Floats:
    return (np.maximum(luma, 0) + GLARE) / (np.maximum(reference, 0) + GLARE)


def relit(picture: Floats, gain: Floats) -> Floats:
    """Pictures (..., 3, rows, columns) under `gain` (..., rows, columns) times the light."""
    lit = picture * gain[..., None, :, :]
    lit[..., 0, :, :] += GLARE * (gain - 1)
    return lit


def smooth_gain(luma: Floats, expected: Floats) -> Floats:
    """The gain that takes `expected` to `luma`, following slopes and stopping at steps.

    It starts from the commonest ratio and grows outwards, so an object of any size is left out.
    """
    ratio = np.log(gain_between(luma, expected))
    ordered = np.sort(ratio, axis=None)
    third = len(ordered) // 3
    widths = ordered[third:] - ordered[:-third]
    densest = widths.argmin()
    field = np.full_like(ratio, ordered[densest + third // 2])
    _grow_field(ratio, np.float32(max(GAIN_STEP, 3 * widths[densest])), field)
    return np.exp(field)


@kernel
def _grow_field(ratio: Floats, step: np.float32, field: Floats) -> None:
    rows, columns = ratio.shape
    smooth = np.empty_like(ratio)
    for y in range(rows):
        for x in range(columns):
            across = ratio[y, min(x + 1, columns - 1)] - ratio[y, max(x - 1, 0)]
            down = ratio[min(y + 1, rows - 1), x] - ratio[max(y - 1, 0), x]
            smooth[y, x] = 1 / (1 + 4 * (across**2 + down**2) / step**2)
    pull, weight, scratch = np.empty_like(ratio), np.empty_like(ratio), np.empty_like(ratio)
    for divisor in GAIN_REACHES:
        radius = max(1, max(rows, columns) // divisor)
        for y in range(rows):
            for x in range(columns):
                miss = ratio[y, x] - field[y, x]
                trust = max(np.float32(1) - (miss / step) ** 2, np.float32(0))
                weight[y, x] = trust * trust * smooth[y, x]
                pull[y, x] = weight[y, x] * miss
        _box_mean(pull, radius, scratch)
        _box_mean(weight, radius, scratch)
        for y in range(rows):
            for x in range(columns):
                pull[y, x] /= weight[y, x] + np.float32(0.05)
        _box_mean(pull, radius, scratch)
        for y in range(rows):
            for x in range(columns):
                field[y, x] += pull[y, x]


@kernel
def _box_mean(image: Floats, radius: int, scratch: Floats) -> None:
    """Replace each value by the mean of those within `radius` of it."""
    rows, columns = image.shape
    _means_down(image, radius, scratch.reshape(columns, rows))
    _means_down(scratch.reshape(columns, rows), radius, image)


@kernel
def _means_down(image: Floats, radius: int, transposed: Floats) -> None:
    rows, columns = image.shape
    total = np.zeros(columns, np.float32)
    for y in range(-radius, rows):
        if y + radius < rows:
            for x in range(columns):
                total[x] += image[y + radius, x]
        if y > radius:
            for x in range(columns):
                total[x] -= image[y - radius - 1, x]
        if y >= 0:
            share = np.float32(1 / (min(y + radius, rows - 1) - max(y - radius, 0) + 1))
            for x in range(columns):
                transposed[x, y] = total[x] * share


def frame_light(grid: Floats, basis: Floats, guesses: Floats) -> Floats:
    """The coefficients of `basis` that best explain a frame's light grid, objects aside."""
    flat, target = basis.reshape(len(basis), -1), grid.ravel()
    misses = [_misses(target - guess @ flat) for guess in guesses]
    best = int(np.argmin([scale for _, scale in misses]))
    coefficients, (miss, scale) = guesses[best], misses[best]
    # The ridge draws every course to zero and the plate's own gain to one, but only faintly.
    ridge, rest = np.eye(len(basis)), np.zeros(len(basis))
    ridge[0, 0], rest[0] = 2000, 2000
    for remaining in range(3, -1, -1):
        weighted = (flat.reshape(len(basis), 3, -1) / (1 + (miss / scale) ** 2) ** 2).reshape(
            flat.shape
        )
        normal = weighted @ flat.T + scale**2 * ridge
        coefficients = np.linalg.solve(normal, weighted @ target + scale**2 * rest)
        coefficients = coefficients.astype(np.float32)
        if remaining:
            miss, scale = _misses(target - coefficients @ flat)
    return coefficients


def _misses(residual: Floats) -> tuple[Floats, float]:
    """Each point's error, and the error up to which a point still counts as background."""
    miss = np.abs(residual).reshape(3, -1).sum(axis=0)
    rank = len(miss) * 2 // 5
    return miss, 2.5 * float(np.partition(miss, rank)[rank]) + 0.5
