"""From a picture and its background to a mask, at working size.

Pixels vote on the outline with a low threshold. A region is then kept only if its core passes a
higher one, which swaying leaves and ripples do not.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.compiled import kernel
from rpca_bgsub.frames import Mask
from rpca_bgsub.scene.scale import Floats, blurred, square
from rpca_bgsub.scene.shadows import without_shadows

Bytes = NDArray[np.uint8]

LUMA_FLOOR = 5.0  # levels; compression alone changes this much
LUMA_SHARE = 0.04  # of the background's luma, on top of that
CHROMA_FLOOR = 4.0  # levels
OUTLINE_DEVIATIONS = (2.8, 3.0)  # of a pixel's own noise, for luma and chroma
CORE_DEVIATIONS = 3.0  # where the background is still
SWAY_DEVIATIONS = 1.5  # more where it moves, as gusts are far from Gaussian
SWAY_NOISE = (5.0, 13.0)  # levels of noise between which a background goes from still to moving
SWAY_REACH = 15  # working pixels across which a moving background may shift its colours
DARKENING = 0.6  # a shadow darkens, so this much of a darkening counts
HALO = 0.22  # of the strongest contrast nearby; below it lie blur and ringing, not the object
HALO_REACH = 7  # working pixels
NEIGHBOURS = 2.0  # weight of a 5x5 neighbourhood's vote, against the pixel's own
CORE_LEVEL = 1.75  # thresholds; evidence counts from here,
CORE_CAP = 3.0  # and for no more than this many above it
CORE_MASS = 8.0  # the evidence that a region needs,
CORE_SHARE = 0.05  # and more for each of its pixels
GAP = 5  # working pixels; an object's parts that lie closer are joined
USUAL_THIRD = 0.3  # a third of the pixels have squared errors below this share of their variance
MOST_EXCESS = 4.0  # times the usual variance; beyond it, something covers most of the picture
UNIT = 32  # steps of a byte in one threshold


class Noise(NamedTuple):
    """How much each working pixel changes when nothing covers it."""

    variance: Floats  # (2, rows, columns): luma and chroma
    core_variance: Floats  # the same, widened and times the core's squared deviations
    below: Floats  # (3, rows, columns): how far its neighbours' colours may pull it down,
    above: Floats  # and up


def describe_noise(plate: Floats, variance: Floats) -> Noise:
    around = np.maximum(np.stack([blurred(channel, SWAY_REACH) for channel in variance]), 0)
    sway = np.interp(np.sqrt(around[0]), SWAY_NOISE, (0, 1)).astype(np.float32)
    reach = square(SWAY_REACH)
    return Noise(
        variance,
        np.maximum(variance, around) * (CORE_DEVIATIONS + SWAY_DEVIATIONS * sway) ** 2,
        sway * (plate - np.stack([cv2.erode(channel, reach) for channel in plate])),
        sway * (np.stack([cv2.dilate(channel, reach) for channel in plate]) - plate),
    )


def find_mask(picture: Floats, background: Floats, noise: Noise, sensitivity: float) -> Mask:
    """0 or 255 for each working pixel."""
    excess = _excess_noise(picture, background, noise.variance)
    dials = np.float32(excess), np.float32(sensitivity)
    strength, contrast, votes = np.empty((3, *picture.shape[1:]), np.uint8)
    _measure(picture, background, noise.variance, *dials, strength, contrast)
    _vote(strength, contrast, cv2.dilate(contrast, square(HALO_REACH)), votes)
    own = 1 / (1 + NEIGHBOURS)
    votes = cv2.addWeighted(votes, own, cv2.blur(votes, (5, 5)), 1 - own, 0)
    mask: Any = cv2.threshold(votes, 128, 255, cv2.THRESH_BINARY)[1]

    # All that follows costs only the rows and columns that hold something.
    box = _bounds(mask)
    if box is None:
        return np.asarray(mask)
    count, labels = cv2.connectedComponents(mask[box])
    corner = box[0].start, box[1].start
    evidence = _core_evidence(picture, background, noise, *dials, strength, labels, *corner)
    if _keep_cored(labels, count, cv2.blur(evidence, (3, 3)), mask, *corner):
        box = _bounds(mask) or box
        whole = _without_holes(cv2.morphologyEx(mask[box], cv2.MORPH_CLOSE, _DISC))
        mask[box] = without_shadows(whole, picture, background, noise.variance, box)
    return np.asarray(mask)


_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (GAP, GAP))


def _bounds(mask: Mask) -> tuple[slice, slice] | None:
    left, top, width, height = cv2.boundingRect(mask)
    rows = slice(max(0, top - GAP), top + height + GAP)
    return (rows, slice(max(0, left - GAP), left + width + GAP)) if width else None


def _without_holes(mask: NDArray[Any]) -> Mask:
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return np.asarray(cv2.drawContours(mask, outlines, -1, (255,), cv2.FILLED))


def _excess_noise(picture: Floats, background: Floats, variance: Floats) -> float:
    """This frame's variance over the usual: a keyframe, a gust or a rise in gain adds to it."""
    some = np.s_[0, ::7, ::7]
    ratios = ((picture[some] - background[some]) ** 2 / (variance[some] + 1)).ravel()
    rank = len(ratios) // 3
    return min(max(1, float(np.partition(ratios, rank)[rank]) / USUAL_THIRD), MOST_EXCESS)


@kernel
def _measure(
    picture: Floats,
    background: Floats,
    variance: Floats,
    excess: np.float32,
    sensitivity: np.float32,
    strength: Bytes,
    contrast: Bytes,
) -> None:
    """Each pixel's change: `strength` in thresholds, `contrast` in levels."""
    f = np.float32
    luma_gain = f(OUTLINE_DEVIATIONS[0] ** 2) * excess
    chroma_gain = f(OUTLINE_DEVIATIONS[1] ** 2) * excess
    for y in range(picture.shape[1]):
        for x in range(picture.shape[2]):
            lit = max(background[0, y, x], f(0))
            dy = picture[0, y, x] - background[0, y, x]
            du = picture[1, y, x] - background[1, y, x]
            dv = picture[2, y, x] - background[2, y, x]
            luma = max(dy, -dy * f(DARKENING))
            floor = f(LUMA_FLOOR) + f(LUMA_SHARE) * lit
            luma_limit = luma_gain * variance[0, y, x] + floor * floor
            chroma_limit = chroma_gain * variance[1, y, x] + f(CHROMA_FLOOR**2)
            chroma = du * du + dv * dv
            size = np.sqrt(luma * luma / luma_limit + chroma / chroma_limit) * sensitivity
            strength[y, x] = np.int32(min(size * f(UNIT), f(255)))
            contrast[y, x] = np.int32(min(np.sqrt(dy * dy + f(2) * chroma), f(255)))


@kernel
def _vote(strength: Bytes, contrast: Bytes, strongest: NDArray[Any], votes: Bytes) -> None:
    """128 is undecided; 255 is twice the threshold or more."""
    f = np.float32
    for y in range(votes.shape[0]):
        for x in range(votes.shape[1]):
            against_halo = f(contrast[y, x]) / (f(HALO) * f(strongest[y, x]) + f(0.01))
            size = min(f(strength[y, x]) * f(1 / UNIT), against_halo)
            votes[y, x] = np.int32(min(size * f(128), f(255)))


@kernel
def _core_evidence(
    picture: Floats,
    background: Floats,
    noise: Noise,
    excess: np.float32,
    sensitivity: np.float32,
    strength: Bytes,
    labels: NDArray[Any],
    top: int,
    left: int,
) -> Bytes:
    """In labelled pixels, the change that no shift of the background explains, in thresholds."""
    evidence = np.zeros(labels.shape, np.uint8)
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            if labels[row, column]:
                y, x = top + row, left + column
                floor = LUMA_FLOOR + LUMA_SHARE * max(background[0, y, x], 0)
                total = 0.0
                for channel in range(3):
                    change = picture[channel, y, x] - background[channel, y, x]
                    up, down = noise.above[channel, y, x], noise.below[channel, y, x]
                    beyond = max(change - up, -change - down, 0)
                    limit = excess * noise.core_variance[min(channel, 1), y, x]
                    total += beyond**2 / (limit + (CHROMA_FLOOR if channel else floor) ** 2)
                size = min(np.sqrt(total) * sensitivity, 2 * CORE_CAP)
                evidence[row, column] = min(int(size * UNIT), strength[y, x])
    return evidence


@kernel
def _keep_cored(
    labels: NDArray[Any], count: int, evidence: NDArray[Any], mask: Mask, top: int, left: int
) -> bool:
    """Clear the regions that lack evidence; say whether any is left."""
    surplus = np.full(count, -CORE_MASS)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x]:
                above = min(max(evidence[y, x] / UNIT - CORE_LEVEL, 0), CORE_CAP)
                surplus[labels[y, x]] += above - CORE_SHARE
    kept = False
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x]:
                if surplus[labels[y, x]] > 0:
                    kept = True
                else:
                    mask[top + y, left + x] = 0
    return kept
