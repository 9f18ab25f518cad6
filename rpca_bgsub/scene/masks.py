"""From a picture and its background to a mask, at working size.

Pixels vote on the outline with a low threshold. A region is then kept only if its core passes a
higher one, which swaying leaves and ripples do not.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.compiled import kernel
from rpca_bgsub.frames import Mask
from rpca_bgsub.scene.evidence import UNIT, Bytes, weigh
from rpca_bgsub.scene.noise import Noise
from rpca_bgsub.scene.scale import Floats
from rpca_bgsub.scene.shadows import without_shadows

OWN_VOTE = 1 / 3  # the rest is its 5x5 neighbourhood's; with less, corners are rounded off
CORE_LEVEL = 1.4  # thresholds; evidence counts from here,
CORE_CAP = 3.0  # and for no more than this many above it
CORE_MASS = 6.0  # the evidence that a region needs,
CORE_SHARE = 0.05  # and more for each of its pixels
GAP = 7  # working pixels; an object's parts that lie closer are joined
CAMOUFLAGE = 0.4  # thresholds; an object that looks like the background still differs this much
HOLE_SHARE = 0.6  # of a hole's pixels must differ so for it to be filled,
PINHOLE = 40  # unless it has fewer than this


def find_mask(picture: Floats, background: Floats, noise: Noise, sensitivity: float) -> Mask:
    """0 or 255 for each working pixel."""
    evidence = weigh(picture, background, noise, sensitivity)
    around = cv2.blur(evidence.votes, (5, 5))
    votes = cv2.addWeighted(evidence.votes, OWN_VOTE, around, 1 - OWN_VOTE, 0)
    mask = np.asarray(cv2.threshold(votes, UNIT, 255, cv2.THRESH_BINARY)[1])

    # All that follows costs only the rows and columns that hold something.
    if box := _bounds(mask):
        count, labels = cv2.connectedComponents(mask[box])
        mask[box] = _cored(labels, count, cv2.blur(evidence.core[box] & mask[box], (3, 3)))
    if box := _bounds(mask):
        whole = _mended(mask[box], evidence.outline[box])
        mask[box] = without_shadows(whole, picture, background, noise.pixel, box)
    return mask


def _bounds(mask: Mask) -> tuple[slice, slice] | None:
    left, top, width, height = cv2.boundingRect(mask)
    rows = slice(max(0, top - GAP), top + height + GAP)
    return (rows, slice(max(0, left - GAP), left + width + GAP)) if width else None


def _mended(mask: Mask, outline: Bytes) -> Mask:
    """Close gaps and fill holes, except where the background plainly shows through."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (GAP, GAP))
    _, faint = cv2.threshold(cv2.medianBlur(outline, 3), CAMOUFLAGE * UNIT, 255, cv2.THRESH_BINARY)
    mask = mask | np.asarray(cv2.bitwise_and(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, disc), faint))
    borders, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for hole in (borders[index] for index in np.flatnonzero(nesting[0, :, 3] >= 0)):
        left, top, width, height = cv2.boundingRect(hole)
        box = np.s_[top : top + height, left : left + width]
        if (
            cv2.contourArea(hole) < PINHOLE
            or cv2.mean(faint[box], ~mask[box])[0] > 255 * HOLE_SHARE
        ):
            cv2.drawContours(mask, [hole], 0, (255,), cv2.FILLED)
    return mask


@kernel
def _cored(labels: NDArray[Any], count: int, core: NDArray[Any]) -> Mask:
    """The labelled regions that hold enough evidence."""
    surplus = np.full(count, -CORE_MASS)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x]:
                above = min(max(core[y, x] / UNIT - CORE_LEVEL, 0), CORE_CAP)
                surplus[labels[y, x]] += above - CORE_SHARE
    mask = np.zeros(labels.shape, np.uint8)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x] and surplus[labels[y, x]] > 0:
                mask[y, x] = 255
    return mask
