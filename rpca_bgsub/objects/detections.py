"""The objects in one frame's mask."""

import threading
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from rpca_bgsub.frames import Mask, Plane, Separation, empty_mask


class Detection(NamedTuple):
    """A group of mask pixels that touch, also at a corner. Everything is in pixels."""

    x: int
    y: int
    width: int
    height: int
    area: int
    centroid_x: float
    centroid_y: float


class FrameObjects:
    """A separated frame and what its mask holds, measured once for all the outputs."""

    def __init__(self, separation: Separation) -> None:
        self.separation = separation
        is_empty = separation.mask is empty_mask(separation.mask.shape)
        self.area = 0 if is_empty else cv2.countNonZero(separation.mask)
        self._detections: list[Detection] | None = None if self.area else []
        self._labelling = threading.Lock()

    @property
    def detections(self) -> list[Detection]:
        """Found by the first output that asks, on its own thread; most runs never ask."""
        with self._labelling:
            if self._detections is None:
                self._detections = detect(self.separation.mask)
            return self._detections


def detect(mask: Mask) -> list[Detection]:
    """The mask's connected components, from the top down and then from left to right."""
    detections = [
        Detection(left + x, top + y, width, height, area, left + centre_x, top + centre_y)
        for left, top, _, stats, centroids in labelled_bands(mask)
        for (x, y, width, height, area), (centre_x, centre_y) in zip(
            stats.tolist(), centroids.tolist(), strict=True
        )
    ]
    return sorted(detections, key=lambda detection: (detection.y, detection.x))


def labelled_bands(mask: Mask) -> Iterator[tuple[int, int, Plane, Plane, Plane]]:
    """Label the bounding box of each band of rows that holds foreground.

    Yields its left and top, its labels from 1, and OpenCV's statistics and centroids for those.
    Labelling visits every pixel that it is given, and most of a mask is empty.
    """
    occupied = cv2.reduce(mask, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel() > 0
    edges = np.flatnonzero(np.diff(occupied, prepend=False, append=False))
    for top, bottom in edges.reshape(-1, 2).tolist():
        left, _, width, _ = cv2.boundingRect(mask[top:bottom])
        crop = mask[top:bottom, left : left + width]
        _, labels, stats, centroids = cv2.connectedComponentsWithStats(crop, connectivity=8)
        yield left, top, labels, stats[1:], centroids[1:]
