"""Dynamic background: leaves and water, whose gusts only rearrange the colours that are there.

A bough that swings against the sky looks much like an object. Once marked as one it would drop out
of the noise, and so be marked again. This test does not depend on earlier marks.
"""

import cv2
import numpy as np

from rpca_bgsub.background.filters import (
    Flags,
    Floats,
    Pyramid,
    box_blur,
    dilate,
    distance,
    square,
)
from rpca_bgsub.background.plate import SAME_COLOUR

CALM_SHARE = 0.15  # of the steps between samples; even a busy road is unchanged this often
UNREST = 2.0  # levels by which a dynamic cell changes even in those steps
STRAY = 3.0  # typical errors; a pixel's root mean square error is no more than this
SWAY = 9  # cells across which a gust may carry a colour


def find_dynamic(thumbnails: Floats) -> Flags:
    """The cells in and near which the samples are never at rest."""
    steps = np.sort(distance(thumbnails[1:], thumbnails[:-1]), axis=0)
    calm = box_blur(steps[int(CALM_SHARE * (len(steps) - 1))], 3)
    restless = calm > UNREST + np.quantile(calm, CALM_SHARE)
    # Leaves and water fill whole areas, and someone who lingers does not.
    return dilate(np.asarray(cv2.medianBlur(restless.view(np.uint8), SWAY)) > 0, 2 * SWAY - 1)


def without_strays(noise: Floats) -> Floats:
    """The noise, with its root mean squares limited by its typical errors.

    A rare, large error at a calm pixel was an object that went unmarked, and would hide the next.
    """
    return np.concatenate([noise[:2], np.minimum(noise[2:], STRAY * (noise[:2] + 1 / 2))])


def credible_pixels(picture: Pyramid, background: Pyramid, dynamic: Flags) -> Flags:
    """Where the background is static, or has no such colour nearby."""
    cell = picture.picture.shape[1] // len(dynamic)
    seen, empty = picture.mean(cell), background.mean(cell)
    low, high = (np.stack([op(p, square(SWAY)) for p in empty]) for op in (cv2.erode, cv2.dilate))
    is_new = distance(seen, np.minimum(np.maximum(seen, low), high)) > SAME_COLOUR
    return (is_new | ~dynamic).repeat(cell, axis=1).repeat(cell, axis=0)
