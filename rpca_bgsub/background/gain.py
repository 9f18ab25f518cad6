"""The light that the temporal basis misses, such as a drifting cloud's shade, as a smooth gain."""

from functools import lru_cache

import cv2
import numpy as np

from rpca_bgsub.background.filters import Floats
from rpca_bgsub.background.light import LOG_OFFSET, WIDEST, gain_between
from rpca_bgsub.runtime.compiled import kernel

GAIN_STEP = 0.1  # a jump in log brightness above this is an object's edge, not a change of light
SMOOTHING_DIVISORS = (4, 6, 9, 12, 16)  # each pass smooths over the grid's width divided by this
STRONG_EDGE = 0.1  # in log brightness; a stronger edge has no more votes on the exposure
EDGE_CHANGE = 3  # an edge has no vote once it has changed by one part in this many
FLAT_VOTE = 0.0002  # the vote of a point without an edge
SAME_LIGHT = 1.0  # levels, summed over luma and chroma; a fifth of the least change that counts
NEWLY_COVERED = 0.05  # of the picture; a lamp that the basis knows lights more than this
_PARTS = 3  # along each side of the picture
_BIN_WIDTH, _BINS = 0.01, 641  # of the histogram of log ratios, which lie within ±3.2


def smooth_gain(luma: Floats, expected: Floats, sensitivity: float = 1.0) -> Floats:
    """The gain that takes `expected` to `luma`, following slopes and stopping at steps.

    It starts from the commonest ratio and grows outwards, so an object of any size is left out.
    Each pass is a local mean of what is still unexplained, under Tukey's weights.
    """
    ratio = _log_ratio(luma, expected)
    start, width = _mode(ratio, expected, np.zeros(_BINS))
    field: Floats = np.full(ratio.shape, start, np.float32)
    step = np.float32(max(GAIN_STEP / sensitivity, 3 * width))
    terms = np.empty((*ratio.shape, 2), np.float32)
    for divisor in SMOOTHING_DIVISORS:
        window = (2 * max(1, max(ratio.shape) // divisor) + 1,) * 2
        _weigh_errors(ratio, field, step, terms)
        inside = _share_inside(ratio.shape, window)
        means = cv2.blur(terms, window, borderType=cv2.BORDER_CONSTANT)
        # Where few points agree with the field, it stays as it is.
        correction = means[..., 0] / (means[..., 1] + 0.05 * inside)
        field += cv2.blur(correction, window, borderType=cv2.BORDER_CONSTANT) / inside
    return np.exp(field)


def exposure(luma: Floats, expected: Floats) -> float:
    """The one gain that holds where the expected pattern still shows."""
    return float(np.exp(_mode(_log_ratio(luma, expected), expected, np.zeros(_BINS))[0]))


def is_same_light(grid: Floats, earlier: Floats, empty: Floats, sensitivity: float) -> bool:
    """Whether the light that made `empty` of an `earlier` light grid still holds, objects aside."""
    return _has_kept(grid, earlier, empty, np.float32(max(sensitivity, 1)))


@lru_cache(maxsize=32)
def _share_inside(shape: tuple[int, ...], window: tuple[int, ...]) -> Floats:
    """How much of the window around each point lies on the grid."""
    return np.asarray(cv2.blur(np.ones(shape, np.float32), window, borderType=cv2.BORDER_CONSTANT))


def _log_ratio(luma: Floats, expected: Floats) -> Floats:
    return np.log(gain_between(luma, expected))


@kernel
def _has_kept(grid: Floats, earlier: Floats, empty: Floats, strictness: np.float32) -> bool:
    """Faint changes must cancel out in each part of the picture, and few may be strong and new."""
    f = np.float32
    _, rows, columns = grid.shape
    newly = 0
    for part in range(_PARTS**2):
        down, across = part // _PARTS, part % _PARTS
        luma = blue = red = count = f(0)
        for y in range(down * rows // _PARTS, (down + 1) * rows // _PARTS):
            for x in range(across * columns // _PARTS, (across + 1) * columns // _PARTS):
                now = before = f(0)
                for channel in range(3):
                    now += abs(grid[channel, y, x] - empty[channel, y, x])
                    before += abs(earlier[channel, y, x] - empty[channel, y, x])
                if before < WIDEST and now < WIDEST:
                    luma += grid[0, y, x] - earlier[0, y, x]
                    blue += grid[1, y, x] - earlier[1, y, x]
                    red += grid[2, y, x] - earlier[2, y, x]
                elif before < WIDEST:
                    newly += 1
                count += f(1)
        if strictness * (abs(luma) + abs(blue) + abs(red)) > SAME_LIGHT * count:
            return False
    return newly < NEWLY_COVERED * rows * columns


@kernel
def _mode(ratio: Floats, luma: Floats, votes: Floats) -> tuple[float, float]:
    """The middle and the width of the densest third of the log ratios.

    A ratio votes where it leaves an edge of the expected `luma` as it is, which no object does.
    """
    votes[_BINS // 2] = FLAT_VOTE * ratio.size / 5  # a flat picture leans towards no change
    for y in range(ratio.shape[0] - 1):
        for x in range(ratio.shape[1] - 1):
            edge = abs(luma[y, x + 1] - luma[y, x]) + abs(luma[y + 1, x] - luma[y, x])
            edge /= abs(luma[y, x]) + LOG_OFFSET
            change = abs(ratio[y, x + 1] - ratio[y, x]) + abs(ratio[y + 1, x] - ratio[y, x])
            place = min(max(int(ratio[y, x] / _BIN_WIDTH + _BINS // 2 + 0.5), 0), _BINS - 1)
            votes[place] += min(max(edge - EDGE_CHANGE * change, 0), STRONG_EDGE) + FLAT_VOTE
    third = 0.0
    for vote in votes:
        third += vote / 3
    best, first, total, moment = (0.0, _BINS), 0, 0.0, 0.0
    for last in range(_BINS):
        total, moment = total + votes[last], moment + last * votes[last]
        while total - votes[first] >= third:
            total, moment = total - votes[first], moment - first * votes[first]
            first += 1
        if total >= third and last - first < best[1]:
            best = moment / total, last - first
    return (best[0] - _BINS // 2) * _BIN_WIDTH, best[1] * _BIN_WIDTH


@kernel
def _weigh_errors(ratio: Floats, field: Floats, step: np.float32, terms: Floats) -> None:
    """Each point's weighted error and its weight, which is low on a steep slope."""
    f = np.float32
    rows, columns = ratio.shape
    for y in range(rows):
        for x in range(columns):
            across = ratio[y, min(x + 1, columns - 1)] - ratio[y, max(x - 1, 0)]
            down = ratio[min(y + 1, rows - 1), x] - ratio[max(y - 1, 0), x]
            error = ratio[y, x] - field[y, x]
            weight = max(f(1) - (error / step) ** 2, f(0)) ** 2
            weight /= f(1) + f(4) * (across**2 + down**2) / step**2
            terms[y, x, 0], terms[y, x, 1] = weight * error, weight
