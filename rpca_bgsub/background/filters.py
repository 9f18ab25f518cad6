"""Small image operations, all done by OpenCV."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]  # float32
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]


def block_mean(images: Floats, side: int) -> Floats:
    """Means over squares whose `side` is a power of two that divides the last two axes."""
    *stack, rows, columns = images.shape
    tall = images.reshape(-1, columns)
    for _ in range(side.bit_length() - 1):  # halving is OpenCV's fast path
        tall = np.asarray(cv2.resize(tall, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return tall.reshape(*stack, rows // side, columns // side)


class Pyramid:
    """A picture with its means over whole blocks, each made once."""

    def __init__(self, picture: Floats) -> None:
        self.picture = picture
        self._means = {1: picture}

    def mean(self, side: int) -> Floats:
        if side not in self._means:
            finer = self.mean(side // 2)
            _, rows, columns = finer.shape
            self._means[side] = block_mean(finer[:, : rows & -2, : columns & -2], 2)
        return self._means[side]


def upsample(image: NDArray[Any], factor: int) -> Floats:
    return np.asarray(cv2.resize(image, None, fx=factor, fy=factor))


def blocks(picture: NDArray[Any], cell: int) -> NDArray[Any]:
    """A view of (planes, rows, columns) as (cell rows, cell columns, planes, cell, cell)."""
    planes, rows, _ = picture.shape
    return picture.reshape(planes, rows // cell, cell, -1, cell).transpose(1, 3, 0, 2, 4)


@cache
def square(side: int) -> NDArray[np.uint8]:
    return np.ones((side, side), np.uint8)


def box_blur(image: NDArray[Any], side: int) -> Floats:
    return np.asarray(cv2.blur(image, (side, side)))


def dilate(flags: Flags, side: int = 3) -> Flags:
    return np.asarray(cv2.dilate(flags.view(np.uint8), square(side))).view(np.bool_)


def component_means(flags: Flags, *images: Floats) -> Floats:
    """For each image and flagged pixel, the image's mean over the pixel's connected component."""
    labels = np.asarray(cv2.connectedComponents(flags.view(np.uint8))[1])[flags].astype(np.intp)
    areas = np.maximum(np.bincount(labels), 1)
    means = np.zeros((len(images), *flags.shape), np.float32)
    for image, out in zip(images, means, strict=True):
        out[flags] = (np.bincount(labels, image[flags]) / areas)[labels]
    return means


def distance(first: Floats, second: Floats) -> Floats:
    """For pictures (..., 3, rows, columns), the absolute differences summed over the channels."""
    gap = first - second
    return np.asarray(np.abs(gap, out=gap).sum(axis=-3))
