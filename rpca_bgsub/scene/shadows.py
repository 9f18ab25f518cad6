"""Trim cast shadows from a mask.

A shadow darkens moderately, keeps the ground's colour and has soft edges. So do dark clothes, but
they lie between pixels that are surely the object's, and a shadow has such pixels on one side only.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.compiled import kernel
from rpca_bgsub.frames import Mask
from rpca_bgsub.scene.light import GLARE
from rpca_bgsub.scene.scale import Floats, square

DEEPEST_SHADOW = 0.4  # share of the light that is left in it
SHARP_EDGE = 0.25  # change of that share across two pixels; a penumbra is gentler
NEW_COLOUR = 6.0  # levels of chroma beyond what darkening explains,
COLOUR_DEVIATIONS = 4.5  # and this many of its noise
BRIGHTER = 8.0  # levels
LEAST_LEFT = 0.1  # share of a region; if less is left, it was a plain dark object after all


def without_shadows(
    mask: Mask, picture: Floats, background: Floats, variance: Floats, box: tuple[slice, slice]
) -> Mask:
    """`mask` covers only `box` of the other arrays."""
    sure = _surely_object(mask, picture, background, variance, box[0].start, box[1].start)
    body = cv2.morphologyEx(_between(mask, sure), cv2.MORPH_OPEN, square(3))
    count, labels = cv2.connectedComponents(mask)
    return _trimmed(labels, count, cv2.dilate(body, square(3)))


@kernel
def _surely_object(
    mask: Mask, picture: Floats, background: Floats, variance: Floats, top: int, left: int
) -> Mask:
    sure = np.zeros(mask.shape, np.uint8)
    last_row, last_column = picture.shape[1] - 1, picture.shape[2] - 1
    for row in range(mask.shape[0]):
        for column in range(mask.shape[1]):
            if not mask[row, column]:
                continue
            y, x = top + row, left + column
            lit = max(background[0, y, x], 0) + GLARE
            share = (picture[0, y, x] + GLARE) / lit
            if share < DEEPEST_SHADOW or picture[0, y, x] - background[0, y, x] > BRIGHTER:
                sure[row, column] = 1
                continue
            plain = shaded = 0.0
            for channel in (1, 2):
                plain += (picture[channel, y, x] - background[channel, y, x]) ** 2
                shaded += (picture[channel, y, x] - share * background[channel, y, x]) ** 2
            if min(plain, shaded) > NEW_COLOUR**2 + COLOUR_DEVIATIONS**2 * variance[1, y, x]:
                sure[row, column] = 1
                continue
            up, down = max(y - 1, 0), min(y + 1, last_row)
            before, after = max(x - 1, 0), min(x + 1, last_column)
            for y0, x0, y1, x1 in ((up, x, down, x), (y, before, y, after)):
                step = picture[0, y1, x1] - picture[0, y0, x0]
                old_step = share * (background[0, y1, x1] - background[0, y0, x0])
                if min(abs(step), abs(step - old_step)) > SHARP_EDGE * lit:
                    sure[row, column] = 1
    return sure


@kernel
def _between(mask: Mask, sure: Mask) -> Mask:
    """The masked pixels with sure ones on both sides of them, across or down."""
    rows, columns = mask.shape
    body = np.zeros(mask.shape, np.uint8)
    above = np.full(columns, -1)  # the last sure pixel in each column's present run
    for y in range(rows):
        before = -1
        for x in range(columns):
            if not mask[y, x]:
                before = above[x] = -1
            elif sure[y, x]:
                for between in range(x if before < 0 else before + 1, x + 1):
                    body[y, between] = 255
                for between in range(y if above[x] < 0 else above[x] + 1, y):
                    body[between, x] = 255
                before, above[x] = x, y
    return body


@kernel
def _trimmed(labels: NDArray[Any], count: int, body: NDArray[Any]) -> Mask:
    spare = np.zeros(count)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x]:
                spare[labels[y, x]] += (body[y, x] > 0) - LEAST_LEFT
    mask = np.zeros(labels.shape, np.uint8)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x] and (body[y, x] or spare[labels[y, x]] < 0):
                mask[y, x] = 255
    return mask
