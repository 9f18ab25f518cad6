"""Follow a shaking camera by landmarks, and warp pictures to and from the reference."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.background.filters import Floats, box_blur
from rpca_bgsub.runtime.compiled import kernel

Motion = NDArray[np.float64]  # (2, 3): from the reference's pixel positions to a frame's

TILES = (6, 8)  # one landmark in each, so that no single object owns many
PATCH_RADIUS = 5  # working pixels
PATTERN_REACH = 41  # working pixels; coarse enough to keep what a blurred or far-shaken frame shows
FEWEST_LANDMARKS = 12  # that must agree on a motion
CORNER_STRENGTH = 1.0  # least structure-tensor eigenvalue, in squared levels; below it lies noise
# Of the landmarks; leaves and people may disturb the rest, and like windows may match by chance.
UNMOVED_SHARE = 0.36
MATCH_ERROR = 30  # mean difference of two patches of local contrast; unrelated ones differ by 50
UNCHANGED = 4.0  # levels, on average over a landmark's patch
AGREEMENT = 1.5  # working pixels; motion blur and rolling shutters leave this much
BORDER = 2  # working pixels
_MARGIN = PATCH_RADIUS + 2  # keeps a shifted patch inside the picture


class Landmarks:
    """Corners spread over a reference picture's luma."""

    def __init__(self, luma: Floats) -> None:
        self._luma = luma
        self._points = _corners(luma)

    @cached_property
    def _pattern(self) -> NDArray[np.uint8]:
        return local_contrast(self._luma)

    @cached_property
    def has_room(self) -> bool:
        """Whether the picture is large enough to hold landmarks, if it has corners."""
        return _tile_counts(self._luma.shape).prod() >= FEWEST_LANDMARKS

    def are_in_place(self, luma: Floats) -> bool:
        """A quick test that the camera is within half a pixel of the reference."""
        count = len(self._points)
        enough = max(UNMOVED_SHARE * count, FEWEST_LANDMARKS / 2)
        return _count_unmoved(self._luma, luma, self._points, enough) >= enough

    def show_through(self, luma: Floats, before: Floats) -> bool:
        """Whether a few are as they were `before`, away from the text at the top and bottom."""
        x, y = self._points[np.abs(self._points[:, 1] / len(luma) - 0.5) < 1 / 3].T
        change = box_blur(np.abs(luma - before), 2 * PATCH_RADIUS + 1)[y, x]
        return bool(np.count_nonzero(change < UNCHANGED) >= FEWEST_LANDMARKS / 3)

    def track(self, pattern: NDArray[np.uint8]) -> Motion | None:
        """How the camera has turned, shifted or zoomed; None if the landmarks do not agree.

        `pattern` is the picture's `local_contrast`.
        """
        if len(self._points) < FEWEST_LANDMARKS:
            return None
        points: Any = self._points.astype(np.float32)
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
        moved, status, error = cv2.calcOpticalFlowPyrLK(
            self._pattern, pattern, points, points.copy(), winSize=(19, 19), criteria=stop
        )
        tracked = (status.ravel() > 0) & (error.ravel() < MATCH_ERROR)
        if tracked.sum() < FEWEST_LANDMARKS:
            return None
        motion, agree = cv2.estimateAffinePartial2D(
            points[tracked], moved[tracked], ransacReprojThreshold=AGREEMENT, maxIters=200
        )
        return None if motion is None or agree.sum() < FEWEST_LANDMARKS else np.asarray(motion)


def to_reference(
    planes: NDArray[Any], motion: Motion | None, rows: slice | None = None
) -> NDArray[Any]:
    """Some rows of a frame's planes, as the reference camera would have seen them."""
    top, bottom, _ = (rows or slice(None)).indices(planes.shape[1])
    if motion is None:
        return planes[:, top:bottom]
    from_top = np.c_[motion[:, :2], motion[:, 2] + top * motion[:, 1]]
    size = (planes.shape[2], bottom - top)
    return np.stack([_warp(plane, from_top, size, cv2.WARP_INVERSE_MAP) for plane in planes])


def from_reference(plane: NDArray[Any], motion: Motion | None) -> NDArray[Any]:
    """A plane of the reference, as the shaken camera sees it."""
    return plane if motion is None else _warp(plane, motion, plane.shape[::-1], 0)


def in_view(shape: tuple[int, ...], motion: Motion) -> NDArray[np.bool_]:
    """Which of the reference's pixels the shaken camera sees.

    The outermost pixels of both do not count: many cameras have a dark border, which moves along.
    """
    inner, flags = np.zeros(shape, np.uint8), cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    inner[BORDER:-BORDER, BORDER:-BORDER] = 1
    return np.logical_and(cv2.warpAffine(inner, motion, shape[::-1], flags=flags), inner)


def rescaled(motion: Motion | None, zoom: tuple[float, float]) -> Motion | None:
    """The same motion in the pixels of a plane that is `zoom` times as large."""
    if motion is None:
        return None
    return np.asarray(np.diag(zoom) @ motion @ np.diag([1 / zoom[0], 1 / zoom[1], 1]))


def displacement(motion: Motion, shape: tuple[int, ...]) -> float:
    """How far the motion carries the furthest corner, as a share of the picture's longer side."""
    rows, columns = shape
    corners = np.array([(0, columns, 0, columns), (0, 0, rows, rows), (1, 1, 1, 1)])
    return float(np.hypot(*(motion @ corners - corners[:2])).max() / max(shape))


def _warp(plane: NDArray[Any], motion: Motion, size: tuple[int, ...], flags: int) -> NDArray[Any]:
    flags |= cv2.INTER_LINEAR
    return cv2.warpAffine(plane, motion, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def local_contrast(luma: Floats) -> NDArray[np.uint8]:
    """Local contrast alone, which a change of light leaves as it is."""
    detail = luma - box_blur(luma, PATTERN_REACH)
    detail /= box_blur(np.abs(detail), PATTERN_REACH) + 3
    return np.clip(128 + 50 * detail, 0, 255).astype(np.uint8)


def _tile_counts(shape: tuple[int, ...]) -> NDArray[np.int64]:
    """Fewer tiles in a small picture, where one object would otherwise own several."""
    return np.clip((np.array(shape) - 2 * _MARGIN) // (2 * PATCH_RADIUS), 0, TILES)


def _corners(luma: Floats) -> NDArray[np.int64]:
    """The (x, y) of the best corner in each tile that has one."""
    strength = cv2.cornerMinEigenVal(cv2.GaussianBlur(luma, (5, 5), 1), 7)
    tops, lefts = (
        np.linspace(_MARGIN, side - _MARGIN, tiles + 1).astype(int)
        for side, tiles in zip(luma.shape, _tile_counts(luma.shape), strict=True)
    )
    corners = []
    for top, bottom in pairwise(tops):
        for left, right in pairwise(lefts):
            tile = strength[top:bottom, left:right]
            if tile.max() > CORNER_STRENGTH:
                row, column = np.unravel_index(tile.argmax(), tile.shape)
                corners.append((left + column, top + row))
    return np.array(corners, np.int64).reshape(-1, 2)


@kernel
def _count_unmoved(reference: Floats, luma: Floats, points: NDArray[np.int64], most: float) -> int:
    """Count the landmarks that match well in place, and better than a pixel to any side."""
    count, area = 0, (2 * PATCH_RADIUS + 1) ** 2
    for point in range(len(points)):
        x, y = points[point, 0], points[point, 1]
        in_place = 0.0
        for down, across in ((0, 0), (0, 1), (0, -1), (1, 0), (-1, 0)):
            a = b = aa = bb = ab = 0.0
            for row in range(y - PATCH_RADIUS, y + PATCH_RADIUS + 1):
                for column in range(x - PATCH_RADIUS, x + PATCH_RADIUS + 1):
                    p, q = float(reference[row, column]), float(luma[row + down, column + across])
                    a, b, aa, bb, ab = a + p, b + q, aa + p * p, bb + q * q, ab + p * q
            norm = np.sqrt(
                (aa - a * a / area + 1) * (bb - b * b / area + 1)
            )  # flat matches nothing
            match = (ab - a * b / area) / norm
            if down == across == 0:
                in_place = match
            if in_place < 0.6 or match > in_place:
                break
        else:
            count += 1
            if count >= most:
                break
    return count
