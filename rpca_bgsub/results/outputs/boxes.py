"""Where each object is: boxes.csv.

Objects are joined from the runs of foreground in each row, so the work follows the length of their
outlines. Labelling every pixel, as OpenCV does, would take longer than encoding the mask.
"""

from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.compiled import kernel
from rpca_bgsub.frames import PixelLayout, Separation

Integers = NDArray[np.int64]


class BoxTable:
    def __init__(self, file: TextIO, layout: PixelLayout) -> None:
        self._file = file
        # An empty border ends every run in its own row.
        self._bordered = np.zeros((layout.height, layout.width + 2), np.uint8)
        file.write("frame,time,x,y,width,height,area,centroid_x,centroid_y\n")

    def write(self, separation: Separation) -> None:
        self._bordered[:, 1:-1] = separation.mask
        pixels, stride = self._bordered.ravel(), self._bordered.shape[1]
        edges = np.flatnonzero(pixels[1:] != pixels[:-1])
        objects = np.empty((len(edges) // 2, 7), np.int64)
        count = _join_runs(edges, stride, np.arange(len(objects)), objects)
        when = f"{separation.frame.index},{separation.frame.time:.6f}"
        self._file.writelines(
            f"{when},{left},{top},{right - left},{bottom - top},{area},"
            f"{sum_x / area:.3f},{sum_y / area:.3f}\n"
            for left, top, right, bottom, area, sum_x, sum_y in objects[:count].tolist()
        )

    def finish(self) -> None:
        self._file.flush()


@kernel
def _join_runs(edges: Integers, stride: int, parents: Integers, objects: Integers) -> int:
    """Measure the 8-connected objects, in the order of their first pixels, and count them.

    `edges` holds each run's start and end as flat positions. Each row of `objects` becomes: left,
    top, right, bottom (the last two exclusive), area, sum of x, sum of y.
    """
    first_above = 0
    for run in range(len(parents)):
        while edges[2 * first_above + 1] < edges[2 * run] - stride:
            first_above += 1
        above = first_above
        while edges[2 * above] <= edges[2 * run + 1] - stride:
            mine, theirs = _root(parents, run), _root(parents, above)
            parents[max(mine, theirs)] = min(mine, theirs)
            above += 1

    count = 0
    for run in range(len(parents)):
        y, left = divmod(edges[2 * run], stride)
        length = edges[2 * run + 1] - edges[2 * run]
        # A parent comes before its children, so its entry already holds the object's number.
        if parents[run] == run:
            parents[run] = count
            found = objects[count]
            found[0], found[1], found[2], found[4], found[5], found[6] = left, y, left, 0, 0, 0
            count += 1
        else:
            parents[run] = parents[parents[run]]
            found = objects[parents[run]]
        found[0], found[2], found[3] = min(found[0], left), max(found[2], left + length), y + 1
        found[4] += length
        found[5] += length * (2 * left + length - 1) // 2
        found[6] += length * y
    return count


@kernel
def _root(parents: Integers, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run
