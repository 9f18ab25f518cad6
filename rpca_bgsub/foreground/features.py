"""The network's inputs. Training calls the same code, so any change here needs new weights."""

import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.background.filters import Floats
from rpca_bgsub.foreground.components import Box
from rpca_bgsub.runtime.compiled import kernel, subroutine

CHANNELS = 16
STEP, ZERO = 1 / 85, 128  # a byte means `STEP * (byte - ZERO)`
_SWAY = 3  # pixels by which a moving background may carry its own colours


def features(picture: Floats, background: Floats, noise: Floats, box: Box) -> NDArray[np.uint8]:
    """Describe each pixel's change by `CHANNELS` bytes.

    Returns (rows / 2, columns / 2, 4 * `CHANNELS`): the pixels of each square lie side by side.
    Where the box reaches past the picture, it shows the picture's mirror image.
    """
    rows, columns = box
    shape = (rows.stop - rows.start) // 2, (columns.stop - columns.start) // 2, CHANNELS
    words = np.empty(shape, np.uint32)
    lines = np.empty((7, 2 * shape[1] + 2 * _SWAY), np.float32)
    packed = np.empty((4, 2 * shape[1]), np.uint32)
    _describe(picture, background, noise, rows.start, columns.start, lines, packed, words)
    return words.view(np.uint8)


@kernel
def _describe(
    seen: Floats,
    empty: Floats,
    noise: Floats,
    top: int,
    left: int,
    lines: Floats,
    packed: NDArray[np.uint32],
    words: NDArray[np.uint32],
) -> None:
    """The numbers only set each channel's scale; the network learns what they mean."""
    f, u = np.float32, np.uint64
    _, height, width = seen.shape
    count = min(packed.shape[1], width - left)
    # The lines begin `_SWAY` pixels left of the box, and repeat the picture's edges.
    first, last = max(left - _SWAY, 0), min(left + count + _SWAY, width)
    begin, end = first - left + _SWAY, last - left + _SWAY
    for row in range(2 * len(words)):
        y = u(max(min(top + row, 2 * height - 1 - top - row), 0))
        above, below = u(max(int(y) - 1, 0)), u(min(int(y) + 1, height - 1))
        for channel in range(3):
            for i in range(u(last - first)):
                lines[0, u(begin) + i], lines[1, u(begin) + i] = f(np.inf), f(-np.inf)
            for near in range(u(max(int(y) - _SWAY, 0)), u(min(int(y) + _SWAY + 1, height))):
                for i in range(u(last - first)):
                    value, at = empty[channel, near, u(first) + i], u(begin) + i
                    lines[0, at], lines[1, at] = min(lines[0, at], value), max(lines[1, at], value)
            if not channel:
                for line, image in enumerate((seen, empty)):
                    for i in range(u(last - first)):
                        x = u(first) + i
                        column = image[0, above, x] + image[0, y, x] + image[0, below, x]
                        lines[2 + line, u(begin) + i] = column
            for line in range(4):
                for edge in range(_SWAY):
                    lines[line, min(edge, begin)] = lines[line, begin]
                    lines[line, max(count + _SWAY + edge, end - 1)] = lines[line, end - 1]
            for i in range(u(count)):  # how far the colour is from all that the background has near
                value = seen[channel, y, u(left) + i]
                low, high = lines[0, i], lines[1, i]
                for step in range(u(1), u(2 * _SWAY + 1)):
                    low, high = min(low, lines[0, i + step]), max(high, lines[1, i + step])
                lines[4 + channel, i] = max(max(low - value, value - high), f(0))
        for i in range(u(count)):
            x, a, b, c = u(left) + i, i + u(_SWAY - 1), i + u(_SWAY), i + u(_SWAY + 1)
            luma, ground = seen[0, y, x], empty[0, y, x]
            change = luma - ground
            blue, red = seen[1, y, x] - empty[1, y, x], seen[2, y, x] - empty[2, y, x]
            ratio = (max(luma, f(0)) + f(6)) / (max(ground, f(0)) + f(6))
            dimming = f(1) - min(ratio, f(1.5))
            spread = (change / (noise[2, y, x] + f(1))) ** 2
            spread += (blue**2 + red**2) / (noise[3, y, x] + f(1)) ** 2
            luma_mean = (lines[2, a] + lines[2, b] + lines[2, c]) / f(9)
            ground_mean = (lines[3, a] + lines[3, b] + lines[3, c]) / f(9)
            packed[0, i] = _pack(
                _squash(change, f(40)),  # the residual
                _squash(blue, f(16)),
                _squash(red, f(16)),
                _squash(blue + dimming * empty[1, y, x], f(6)),  # what light does not explain
            )
            packed[1, i] = _pack(
                _squash(red + dimming * empty[2, y, x], f(6)),
                f(1.5) * (ratio - f(1)) / (ratio + f(1)),
                _squash(change, f(5) * noise[0, y, x] + f(3)),  # against the typical noise
                _squash(np.sqrt(spread), f(4)),  # and against the gusts too
            )
            packed[2, i] = _pack(
                _squash(lines[4, i] + f(2.5) * (lines[5, i] + lines[6, i]), f(16)),
                luma / f(128) - f(1),
                ground / f(128) - f(1),
                # Fine texture, which a shadow keeps and an object hides.
                _squash(luma - luma_mean, f(0.04) * abs(luma_mean) + f(1.5)),
            )
            packed[3, i] = _pack(
                _squash(ground - ground_mean, f(0.04) * abs(ground_mean) + f(1.5)),
                f(2) * _squash(noise[0, y, x], f(3)) - f(0.5),
                f(2) * _squash(noise[1, y, x], f(2)) - f(0.5),
                f(2) * _squash(noise[2, y, x], f(8)) - f(0.5),
            )
        for column in range(packed.shape[1]):
            source = u(max(min(column, 2 * count - 1 - column), 0))
            place = u(row % 2 * 8 + column % 2 * 4)
            for word in range(u(4)):
                words[u(row // 2), u(column // 2), place + word] = packed[word, source]


@subroutine
def _squash(value: np.float32, scale: np.float32) -> np.float32:
    return np.float32(value / (abs(value) + scale))


@subroutine
def _pack(a: np.float32, b: np.float32, c: np.float32, d: np.float32) -> np.uint32:
    """Four bytes in one word, since vector code cannot write bytes that lie apart."""
    return np.uint32(_byte(a) | _byte(b) << 8 | _byte(c) << 16 | _byte(d) << 24)


@subroutine
def _byte(value: np.float32) -> np.int32:
    f = np.float32
    return np.int32(min(max(value * f(1 / STEP) + f(ZERO + 0.5), f(0)), f(255)))
