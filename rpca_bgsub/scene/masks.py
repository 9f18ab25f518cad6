"""From a picture and its background to a mask, at working size.

Pixels vote on the outline with a low threshold. A region is then kept only if its core passes a
higher one, which swaying leaves and ripples do not.
"""

import cv2
import numpy as np

from rpca_bgsub.frames import Mask
from rpca_bgsub.scene.evidence import UNIT, Bytes, weigh
from rpca_bgsub.scene.noise import Noise
from rpca_bgsub.scene.regions import sift, sift_holes
from rpca_bgsub.scene.scale import Floats
from rpca_bgsub.scene.shadows import without_shadows

OWN_VOTE = 1 / 3  # the rest is its 5x5 neighbourhood's; with less, corners are rounded off
SURE = 2  # thresholds; a pixel sways its neighbours no more than this, but may carry itself
CORE_LEVEL = 1.4  # thresholds; evidence counts from here,
CORE_CAP = 3.0  # and for no more than this many above it
CORE_MASS = 6.0  # the evidence that a region needs,
CORE_SHARE = 0.05  # and more for each of its pixels
GAP = 7  # working pixels; an object's parts that lie closer are joined
CAMOUFLAGE = 0.4  # thresholds; an object that looks like the background still differs this much
HOLE_SHARE = 0.6  # of a hole's pixels must differ so for it to be filled,
PINHOLE = 30  # or it must have fewer pixels than this


_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (GAP, GAP))
_CORE_SCORES = np.clip(np.arange(256) - CORE_LEVEL * UNIT, 0, CORE_CAP * UNIT).astype(np.uint8)


def find_mask(picture: Floats, background: Floats, noise: Noise, sensitivity: float) -> Mask:
    """0 or 255 for each working pixel."""
    evidence = weigh(picture, background, noise, sensitivity)
    around = cv2.blur(cv2.threshold(evidence.votes, SURE * UNIT, 0, cv2.THRESH_TRUNC)[1], (5, 5))
    votes = cv2.addWeighted(evidence.votes, OWN_VOTE, around, 1 - OWN_VOTE, 0)
    mask = np.asarray(cv2.threshold(votes, UNIT, 255, cv2.THRESH_BINARY)[1], np.uint8)

    core = cv2.LUT(cv2.blur(evidence.core & mask, (3, 3)), _CORE_SCORES)
    if sift(mask, core, each=CORE_SHARE * UNIT, least=CORE_MASS * UNIT):
        # All that follows costs only the rows and columns that hold something.
        left, top, width, height = cv2.boundingRect(mask)
        box = np.s_[max(0, top - GAP) : top + height + GAP, max(0, left - GAP) : left + width + GAP]
        whole = _mended(mask[box], evidence.outline[box])
        mask[box] = without_shadows(whole, picture, background, noise.pixel, box)
    return mask


def _mended(mask: Mask, outline: Bytes) -> Mask:
    """Close gaps and fill holes, except where the background plainly shows through."""
    _, plain = cv2.threshold(
        cv2.medianBlur(outline, 3), CAMOUFLAGE * UNIT, 255, cv2.THRESH_BINARY_INV
    )
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _DISC, borderValue=(0,))
    whole = mask | np.asarray(cv2.subtract(closed, plain))
    each = 255 * (1 - HOLE_SHARE)
    sift_holes(whole, plain, each=each, least=(255 - each) * PINHOLE)
    return whole
