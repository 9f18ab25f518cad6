"""The light that the time courses miss, such as a drifting cloud's shade, as a smooth gain."""

import numpy as np

from rpca_bgsub.compiled import kernel
from rpca_bgsub.scene.light import gain_between
from rpca_bgsub.scene.scale import Floats

GAIN_STEP = 0.1  # a jump in log brightness above this is an object's edge, not a change of light
GAIN_REACHES = (4, 6, 9, 12, 16)  # each pass smooths over the grid's width divided by this


def smooth_gain(luma: Floats, expected: Floats, sensitivity: float) -> Floats:
    """The gain that takes `expected` to `luma`, following slopes and stopping at steps.

    It starts from the commonest ratio and grows outwards, so an object of any size is left out.
    """
    ratio = np.log(gain_between(luma, expected))
    ordered = np.sort(ratio, axis=None)
    third = len(ordered) // 3
    widths = ordered[third:] - ordered[:-third]
    densest = widths.argmin()
    field = np.full_like(ratio, ordered[densest + third // 2])
    _grow_field(ratio, np.float32(max(GAIN_STEP / sensitivity, 3 * widths[densest])), field)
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
