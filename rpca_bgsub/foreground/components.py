"""Keep or drop the connected components of a mask."""

import cv2
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.background.filters import Indices
from rpca_bgsub.frames import Mask
from rpca_bgsub.runtime.compiled import kernel

Box = tuple[slice, slice]
_RUN = 64  # pixels that are searched for a component's start at once
_VISITED = 254


def holes(mask: Mask) -> tuple[Indices, Indices]:
    """The pixels that a mask of 0 and 1 encloses, as flat indices, and the hole of each."""
    left, top, width, height = cv2.boundingRect(mask)
    ground = np.ones((height + 2, width + 2), np.uint8)
    ground[1:-1, 1:-1] -= mask[top : top + height, left : left + width]
    count, labels = cv2.connectedComponents(ground, connectivity=4)
    found = np.flatnonzero(labels > 1) if count > 2 else np.zeros(0, np.intp)  # 1 is the outside
    rows, columns = np.divmod(found, width + 2)
    return (rows + top - 1) * mask.shape[1] + columns + left - 1, labels.take(found).astype(np.intp)


def remove_small(mask: Mask, least: int) -> None:
    """Clear each group of fewer than `least` pixels that touch, also at a corner."""
    if least > 1:
        _remove_small(mask, least, np.empty((min(least, mask.size) + 8, 2), np.int16))


@kernel
def _remove_small(mask: Mask, least: int, queue: NDArray[np.int16]) -> None:
    """Fill from each pixel with none before or above it, but only until the group proves large.

    That visits a small share of the pixels that labelling would.
    """
    u, byte = np.uint64, np.uint8
    rows, columns = mask.shape
    for y in range(rows):
        above, is_covered = u(max(y - 1, 0)), byte(255 * (y > 0))
        for left in range(0, columns, _RUN):
            right, rises = min(left + _RUN, columns), byte(0)
            for at in range(u(left), u(right)):
                rises = byte(rises | mask[y, at] & ~(mask[above, at] & is_covered))
            for x in range(left, right if rises else left):
                if not mask[y, x] or mask[above, x] & is_covered or (x and mask[y, x - 1]):
                    continue
                queue[0, 0], queue[0, 1], mask[y, x] = y, x, _VISITED
                done, found, is_large = 0, 1, False
                while done < found and not is_large:
                    row, column = queue[done, 0], queue[done, 1]
                    for i in range(max(row - 1, 0), min(row + 2, rows)):
                        for j in range(max(column - 1, 0), min(column + 2, columns)):
                            if mask[u(i), u(j)] == 255:
                                queue[found, 0], queue[found, 1], mask[i, j] = i, j, _VISITED
                                found += 1
                                # What lies in the rows above has been found large already.
                                is_large |= (found >= least) | (i < y)
                    done += 1
                for n in range(found):
                    mask[queue[n, 0], queue[n, 1]] = 255 * is_large
