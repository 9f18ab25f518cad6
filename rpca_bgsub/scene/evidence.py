"""Measure how far each working pixel is from its background, in multiples of a threshold."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.compiled import kernel
from rpca_bgsub.scene.noise import Noise, pool
from rpca_bgsub.scene.scale import Floats, shrink, square, stretch

Bytes = NDArray[np.uint8]

UNIT = 32  # steps of a byte in one threshold
LUMA_FLOOR = 4.0  # levels; compression alone changes this much
LUMA_SHARE = 0.02  # of the background's luma, on top of that
CHROMA_FLOOR = 5.0  # levels
OUTLINE_DEVIATIONS = 2.8  # of a pixel's own noise
CORE_DEVIATIONS = 3.0  # of the widened noise
POOLED_DEVIATIONS = 4.0
HALO = 0.22  # of the strongest contrast nearby; below it lie blur and ringing, not the object
HALO_REACH = 7  # working pixels
PLAINLY_SEEN = 2.0  # thresholds at which single pixels draw a better outline than pooled ones
USUAL_THIRD = 0.3  # a third of the pixels have squared errors below this share of their variance
MOST_EXCESS = 4.0  # times the usual variance; beyond it, something covers most of the picture


class Evidence(NamedTuple):
    """Maps at working size, in UNITs."""

    outline: Bytes  # against a low threshold
    votes: Bytes  # the same without halos, up to two thresholds
    core: Bytes  # against a threshold that a moving background does not reach


def weigh(picture: Floats, background: Floats, noise: Noise, sensitivity: float) -> Evidence:
    dials = np.float32(_excess_noise(picture, background, noise.pixel)), np.float32(sensitivity)
    outline, core, contrast, votes = np.empty((4, *picture.shape[1:]), np.uint8)
    _weigh_pixels(picture, background, noise, *dials, outline, core, contrast)
    _without_halos(outline, contrast, cv2.dilate(contrast, square(HALO_REACH)), votes)

    # In grain or ripples an object may stand out only when some pixels are pooled.
    cell = picture.shape[1] // noise.cell.shape[1]
    small = shrink(background, cell)
    errors = pool(shrink(picture, cell) - small)
    pooled, unpooled, size = np.empty((3, *small.shape[1:]), np.float32)
    _weigh_cells(errors, small[0], noise, *dials, pooled, unpooled, size)
    if pooled.max() > 1:
        halfway = 2 * size / (cv2.dilate(size, square(5)) + np.float32(1e-3))
        needed = cv2.dilate(unpooled, square(5)) < PLAINLY_SEEN
        np.maximum(votes, _enlarged(np.minimum(pooled, halfway) * needed, cell), out=votes)
        np.maximum(core, _enlarged(pooled, cell), out=core)
    return Evidence(outline, votes, core)


def _enlarged(thresholds: Floats, cell: int) -> NDArray[Any]:
    return stretch(cv2.convertScaleAbs(thresholds, alpha=UNIT), cell)


def _excess_noise(picture: Floats, background: Floats, variance: Floats) -> float:
    """This frame's variance over the usual: a keyframe or a rise in gain adds to it."""
    some = np.s_[0, ::7, ::7]
    ratios = ((picture[some] - background[some]) ** 2 / (variance[some] + 1)).ravel()
    rank = len(ratios) // 3
    return min(max(1, float(np.partition(ratios, rank)[rank]) / USUAL_THIRD), MOST_EXCESS)


@kernel
def _thresholds(
    luma: np.float32,
    chroma: np.float32,
    lit: np.float32,
    luma_noise: np.float32,
    chroma_noise: np.float32,
) -> np.float32:
    """A change's size in thresholds. All but the background's luma, `lit`, come squared."""
    floor = np.float32(LUMA_FLOOR) + np.float32(LUMA_SHARE) * abs(lit)
    luma_limit = luma_noise + floor * floor
    chroma_limit = chroma_noise + np.float32(CHROMA_FLOOR**2)
    total = (luma * chroma_limit + chroma * luma_limit) / (luma_limit * chroma_limit)
    return np.float32(np.sqrt(total))


@kernel
def _weigh_pixels(
    picture: Floats,
    background: Floats,
    noise: Noise,
    excess: np.float32,
    sensitivity: np.float32,
    outline: Bytes,
    core: Bytes,
    contrast: Bytes,
) -> None:
    f = np.float32
    low, high = f(OUTLINE_DEVIATIONS**2) * excess, f(CORE_DEVIATIONS**2) * excess
    unit, own, wide = sensitivity * f(UNIT), noise.pixel, noise.core
    columns = picture.shape[2]
    luma, chroma = np.empty(columns, f), np.empty(columns, f)
    # Short loops over few arrays are what the compiler turns into vector code.
    for y in range(picture.shape[1]):
        for x in range(columns):
            luma[x] = (picture[0, y, x] - background[0, y, x]) ** 2
        for x in range(columns):
            u, v = picture[1, y, x] - background[1, y, x], picture[2, y, x] - background[2, y, x]
            chroma[x] = u * u + v * v
        for x in range(columns):
            contrast[y, x] = np.int32(min(np.sqrt(luma[x] + f(2) * chroma[x]), f(255)))
        for x in range(columns):
            lit = background[0, y, x]
            size = _thresholds(luma[x], chroma[x], lit, low * own[0, y, x], low * own[1, y, x])
            outline[y, x] = np.int32(min(size * unit, f(255)))
        for x in range(columns):
            lit = background[0, y, x]
            size = _thresholds(luma[x], chroma[x], lit, high * wide[0, y, x], high * wide[1, y, x])
            core[y, x] = np.int32(min(size * unit, f(255)))


@kernel
def _weigh_cells(
    errors: Floats,
    lit: Floats,
    noise: Noise,
    excess: np.float32,
    sensitivity: np.float32,
    pooled: Floats,
    unpooled: Floats,
    size: Floats,
) -> None:
    low, high = np.float32(OUTLINE_DEVIATIONS**2), np.float32(POOLED_DEVIATIONS**2) * excess
    own, wide = noise.cell, noise.pooled
    for y in range(lit.shape[0]):
        for x in range(lit.shape[1]):
            luma, chroma = errors[0, y, x] ** 2, errors[1, y, x] ** 2 + errors[2, y, x] ** 2
            change = luma, chroma, lit[y, x]
            size[y, x] = np.sqrt(luma + chroma + chroma)
            unpooled[y, x] = _thresholds(*change, low * own[0, y, x], low * own[1, y, x])
            pooled[y, x] = _thresholds(*change, high * wide[0, y, x], high * wide[1, y, x])
            pooled[y, x] *= sensitivity


@kernel
def _without_halos(outline: Bytes, contrast: Bytes, strongest: NDArray[Any], votes: Bytes) -> None:
    f = np.float32
    for y in range(votes.shape[0]):
        for x in range(votes.shape[1]):
            against_halo = f(UNIT / HALO) * f(contrast[y, x]) / (f(strongest[y, x]) + f(0.01))
            votes[y, x] = np.int32(min(f(outline[y, x]), against_halo, f(2 * UNIT)))
