"""The sizes at which a scene is studied: full, working, thumbnail and light grid.

Every clip is brought to about the same working size, so that one set of defaults serves all.
"""

from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.frames import PixelLayout, Plane, Planes

Reduced = NDArray[Any]  # (planes, rows, columns) at working size, still in the clip's own values

MOST_WORKING_PIXELS = 150_000  # 1080p becomes 480x270, 720p 320x180, and 640x480 320x240
MOST_CELLS = 10_000  # a thumbnail then is 60 to 130 cells wide
FEWEST_CELLS_ACROSS = 4  # of the shorter side, so that every neighbourhood exists


@dataclass(frozen=True)
class Scale:
    layout: PixelLayout
    step: int  # full-size pixels along a working pixel
    cell: int  # working pixels along a thumbnail's cell
    used: tuple[int, int]  # working rows and columns that show the frame
    shape: tuple[int, int]  # the same, padded to whole squares of the light grid

    @classmethod
    def of(cls, layout: PixelLayout) -> Self:
        step = _divisor(layout.width * layout.height, MOST_WORKING_PIXELS)
        used = -(-layout.height // step), -(-layout.width // step)
        cell = _divisor(used[0] * used[1], MOST_CELLS)
        rows, columns = (max(-(-n // (2 * cell)) * 2, FEWEST_CELLS_ACROSS) * cell for n in used)
        return cls(layout, step, cell, used, (rows, columns))

    @property
    def cells(self) -> tuple[int, int]:
        return self.shape[0] // self.cell, self.shape[1] // self.cell

    @property
    def luminous_plane(self) -> int:
        """The plane that shows brightness best: luma, grey or green."""
        return 1 if self.layout.model == "rgb" else 0

    def magnification(self, plane: int) -> tuple[float, float]:
        """A plane's samples along a working pixel, across and down."""
        across, down = self.layout.chroma_step if plane else (1, 1)
        return self.step / across, self.step / down

    def reduce(self, planes: Planes) -> Reduced:
        reduced = np.empty((len(planes), *self.shape), self.layout.dtype)
        for index, (plane, out) in enumerate(zip(planes, reduced, strict=True)):
            across, down = self.magnification(index)
            while min(across, down) >= 2 and min(plane.shape) >= 2:  # halving is OpenCV's fast path
                plane = cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
                across, down = across / 2, down / 2
            if (across, down) != (1, 1):
                size = max(1, round(plane.shape[1] / across)), max(1, round(plane.shape[0] / down))
                plane = cv2.resize(plane, size, out if size[::-1] == out.shape else None)
            if plane is not out:
                _fit(plane, out)
        return reduced

    def enlarge(self, working: Plane, plane: int) -> Plane:
        """A smooth full-size plane from a working one."""
        across, down = self.magnification(plane)
        rows, columns = self.layout.shapes[plane]
        part = working[: int(np.ceil(rows / down)), : int(np.ceil(columns / across))]
        size = int(np.ceil(part.shape[1] * across)), int(np.ceil(part.shape[0] * down))
        return np.ascontiguousarray(cv2.resize(part, size)[:rows, :columns])


def _divisor(pixels: int, most: int) -> int:
    divisor = 1
    while pixels > most * divisor**2:
        divisor *= 2
    return divisor


def _fit(plane: Plane, out: Plane) -> None:
    """Copy a plane into `out`, cropping it or repeating its edges."""
    plane = plane[: out.shape[0], : out.shape[1]]
    below, right = out.shape[0] - plane.shape[0], out.shape[1] - plane.shape[1]
    cv2.copyMakeBorder(plane, 0, below, 0, right, cv2.BORDER_REPLICATE, dst=out)
