"""A first plate and a first light for the samples, before any object has been marked."""

from itertools import cycle

import numpy as np

from rpca_bgsub.background import light
from rpca_bgsub.background.filters import (
    Floats,
    block_mean,
    box_blur,
    upsample,
)
from rpca_bgsub.background.gain import exposure, smooth_gain
from rpca_bgsub.background.plate import (
    SAME_COLOUR,
)


def first_guess(thumbnails: Floats, first_is_empty: bool) -> tuple[Floats, Floats]:
    """A median plate, and that plate in each sample's light."""
    few = thumbnails[:1] if first_is_empty else thumbnails[:: 1 + len(thumbnails) // 16]
    plate = np.median(few, axis=0)
    lit = _lit_like(few, plate)
    gain = light.gain_between(lit[:, 0], plate[0])
    plate = np.median(in_even_light(few, lit, plate, gain), axis=0)
    return plate, _lit_like(thumbnails, plate)


def in_even_light(thumbnails: Floats, expected: Floats, plate: Floats, gain: Floats) -> Floats:
    """The samples as they would be in the plate's light, which `gain` takes to the `expected`."""
    even = thumbnails - expected
    even /= gain[:, None]
    even += plate
    return even


def _lit_like(thumbnails: Floats, plate: Floats) -> Floats:
    """The plate with each sample's exposure, smooth gain and colour cast."""
    basis, exposed = block_mean(plate[None], 2), np.empty_like(thumbnails)
    for grid, out in zip(block_mean(thumbnails, 2), exposed, strict=True):
        guess = np.array([[exposure(grid[0], basis[0, 0])]], np.float32)
        (gain,), change = light.frame_coefficients(grid, basis, guess), grid[0] - basis[0, 0]
        offset = np.median(change)
        # A thermal camera adds a constant instead, when it recalibrates.
        errors = np.abs(change - offset), np.abs(grid[0] - gain * basis[0, 0])
        if 2 * np.median(errors[0]) < np.median(errors[1]):
            out[0], out[1:] = plate[0] + offset, plate[1:]
        else:
            out[:] = gain * plate
    expected = light.relit(exposed, smooth_gains(thumbnails, exposed))
    for thumbnail, guess in zip(thumbnails, expected, strict=True):
        _add_colour_cast(thumbnail, guess)
    return expected


def _add_colour_cast(thumbnail: Floats, expected: Floats) -> None:
    """A lamp tints what it lights. Take that from the cells whose brightness is explained."""
    residual, side = thumbnail - expected, max(thumbnail.shape) // 4 | 1
    is_open = (np.abs(residual[0]) < SAME_COLOUR / 2).astype(np.float32)
    for chroma in (1, 2):
        cast = box_blur(residual[chroma] * is_open, side) / (box_blur(is_open, side) + 0.01)
        expected[chroma] += cast


def smooth_gains(thumbnails: Floats, expected: Floats) -> Floats:
    pairs = zip(block_mean(thumbnails[:, 0], 2), cycle(block_mean(expected[:, 0], 2)))
    return np.stack([upsample(smooth_gain(*pair), 2) for pair in pairs])
