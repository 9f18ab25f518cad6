"""What tracking keeps of a frame: each blob's box, ellipse, colours and outline."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.frames import Mask, PixelLayout, Planes
from rpca_bgsub.objects.detections import labelled_bands
from rpca_bgsub.runtime.compiled import kernel, subroutine

Array = NDArray[Any]

MEASURES = ("x", "y", "width", "height", "area", "centroid_x", "centroid_y")
BLOB = np.dtype(
    [
        *((name, np.float32) for name in MEASURES),
        ("major", np.float32),  # half the axes of the ellipse with the same second moments
        ("minor", np.float32),
        ("angle", np.float32),  # of the major axis, in radians
        ("contrast", np.float32),  # with what lies around, as a share of the first plane's range
        ("looks", np.float32, 7),  # each plane's mean above and below the centroid; the spread
        ("points", np.int32),  # how many pixels of its outline are kept
        ("perimeter", np.int32),  # and how many there are
        ("at_edge", np.bool_),  # of the picture, so that part of the object may be missing
    ],
    align=True,
)
_POINTS = 100  # a blob or an outline with several times as many pixels is thinned
_AROUND = np.array([(x, y) for x in (0, 0.5, 1) for y in (0, 0.5, 1) if (x, y) != (0.5, 0.5)])
_MARGIN = 2  # pixels between a box and the places where its surroundings are measured


class Blobs(NamedTuple):
    """One frame's blobs."""

    blobs: Array  # of `BLOB`
    points: Array  # (x, y) along their outlines, blob after blob


NO_BLOBS = Blobs(np.empty(0, BLOB), np.empty((0, 2), np.uint16))


class Window(NamedTuple):
    """The blobs of consecutive frames, which are counted from 0."""

    blobs: Array
    points: Array
    frame: Array  # of each blob
    first_blob: Array  # of each frame, and of the frame after the last
    first_point: Array  # of each blob, and of the blob after the last

    @classmethod
    def of(cls, frames: Sequence[Blobs]) -> "Window":
        # Bytes are joined, since NumPy compares the fields of every array that it concatenates.
        blobs = np.frombuffer(bytearray().join(frame.blobs.data for frame in frames), BLOB)
        counts = [len(frame.blobs) for frame in frames]
        return cls(
            blobs,
            np.concatenate([frame.points for frame in frames]),
            np.repeat(np.arange(len(frames)), counts),
            np.r_[0, np.cumsum(counts)],
            np.r_[0, np.cumsum(blobs["points"])],
        )

    @property
    def length(self) -> int:
        return len(self.first_blob) - 1


def measure(mask: Mask, planes: Planes, layout: PixelLayout) -> Blobs:
    """The blobs of a mask, with the colours that they have in `planes`."""
    bands = [_sample(*band, *mask.shape) for band in labelled_bands(mask)]
    if not bands:
        return NO_BLOBS
    boxes, points, outlines, around = map(np.concatenate, zip(*bands, strict=True))
    colours = np.zeros((3, len(points)), np.float32)
    colours[0] = planes[0][points[:, 1], points[:, 0]]
    columns, rows = (points // layout.chroma_step).T
    for colour, plane in zip(colours[1:], planes[1:], strict=False):
        colour[:] = plane[rows, columns]
    surroundings = planes[0][around[..., 1], around[..., 0]].astype(np.float32)
    blobs = np.zeros(len(boxes), BLOB)
    _describe(blobs, boxes, points, colours, surroundings, 2**layout.bits, *mask.shape)
    return Blobs(blobs, outlines)


def _sample(
    left: int, top: int, labels: Array, stats: Array, centroids: Array, rows: int, columns: int
) -> tuple[Array, Array, Array, Array]:
    """Each blob's `MEASURES` and counts; then pixels in it, on its outline and around it."""
    boxes, around = np.empty((len(stats), 10)), np.empty((len(stats), len(_AROUND), 2), int)
    points, outlines = np.empty((2, stats[:, 4].sum(), 2), np.uint16)
    band = left, top, labels, stats, centroids, rows, columns
    count, traced = _fill_samples(*band, boxes, points, outlines, around)
    return boxes, points[:count], outlines[:traced], around


@kernel
def _fill_samples(
    left: int,
    top: int,
    labels: Array,
    stats: Array,
    centroids: Array,
    rows: int,
    columns: int,
    boxes: Array,
    points: Array,
    outlines: Array,
    around: Array,
) -> tuple[int, int]:
    count = traced = 0
    for blob in range(len(stats)):
        x, y, width, height = stats[blob, 0], stats[blob, 1], stats[blob, 2], stats[blob, 3]
        area = stats[blob, 4]
        step, first = max(1, int(math.sqrt(area / _POINTS))), count
        while count == first:  # a grid can miss a thin line altogether
            for row in range(y + step // 2, y + height, step):
                for column in range(x + step // 2, x + width, step):
                    if labels[row, column] == blob + 1:
                        points[count, 0], points[count, 1] = left + column, top + row
                        count += 1
            step //= 2
        perimeter = _trace(labels[y : y + height, x : x + width], blob + 1, outlines[traced:])
        step = perimeter // _POINTS | 1  # odd, since points on the left and the right alternate
        kept = -(-perimeter // step)
        x, y = left + x, top + y
        for point in range(kept):
            outlines[traced + point, 0] = x + outlines[traced + point * step, 0]
            outlines[traced + point, 1] = y + outlines[traced + point * step, 1]
        traced += kept
        centre_x, centre_y = left + centroids[blob, 0], top + centroids[blob, 1]
        box = boxes[blob]
        box[0], box[1], box[2], box[3], box[4] = x, y, width, height, area
        box[5], box[6], box[7], box[8], box[9] = centre_x, centre_y, count - first, kept, perimeter
        for place in range(len(_AROUND)):
            column = int(x - _MARGIN + _AROUND[place, 0] * (width + 2 * _MARGIN - 1))
            row = int(y - _MARGIN + _AROUND[place, 1] * (height + 2 * _MARGIN - 1))
            around[blob, place, 0] = min(max(column, 0), columns - 1)
            around[blob, place, 1] = min(max(row, 0), rows - 1)
    return count, traced


@subroutine
def _trace(labels: Array, label: int, outline: Array) -> int:
    """Put a blob's outline into `outline`, row by row, and return its length."""
    count, (rows, columns) = 0, labels.shape
    for row in range(rows):
        for column in range(columns):
            if labels[row, column] == label and not (
                0 < row < rows - 1
                and 0 < column < columns - 1
                and labels[row - 1, column] == labels[row + 1, column] == label
                and labels[row, column - 1] == labels[row, column + 1] == label
            ):
                outline[count, 0], outline[count, 1] = column, row
                count += 1
    return count


@kernel
def _describe(
    blobs: Array,
    boxes: Array,
    points: Array,
    colours: Array,
    surroundings: Array,
    levels: int,
    rows: int,
    columns: int,
) -> None:
    first = 0
    for number in range(len(blobs)):
        blob, box = blobs[number], boxes[number]
        x, y, width, height, blob.area = box[0], box[1], box[2], box[3], box[4]
        centre_x, centre_y, count = box[5], box[6], box[7]
        blob.points, blob.perimeter = box[8], box[9]
        blob.x, blob.y, blob.width, blob.height = x, y, width, height
        blob.centroid_x, blob.centroid_y = centre_x, centre_y
        blob.at_edge = x == 0 or y == 0 or x + width == columns or y + height == rows
        xx = xy = yy = total = squares = below = 0.0
        for point in range(first, first + int(count)):
            dx, dy = points[point, 0] - centre_x, points[point, 1] - centre_y
            xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
            total, squares = total + colours[0, point], squares + float(colours[0, point]) ** 2
            below += dy > 0
            for plane in range(3):
                blob.looks[3 * (dy > 0) + plane] += colours[plane, point] / levels
        for plane in range(3):
            blob.looks[plane] /= max(count - below, 1)
            blob.looks[3 + plane] /= max(below, 1)
        mean = total / count
        blob.looks[6] = math.sqrt(max(squares / count - mean**2, 0)) / levels
        for level in surroundings[number]:
            blob.contrast += abs(level - mean) / levels / len(_AROUND)
        middle, split = (xx + yy) / 2 / count + 1 / 12, math.hypot((xx - yy) / 2, xy) / count
        blob.major, blob.minor = 2 * math.sqrt(middle + split), 2 * math.sqrt(middle - split)
        blob.angle = math.atan2(2 * xy, xx - yy) / 2
        first += int(count)
