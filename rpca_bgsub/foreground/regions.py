"""The regions that the network has found, less those that their surroundings explain."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.background.dynamic import credible_pixels
from rpca_bgsub.background.filters import Flags, Floats, Pyramid, square
from rpca_bgsub.background.gain import EDGE_CHANGE, GAIN_STEP, STRONG_EDGE
from rpca_bgsub.background.light import LOG_OFFSET
from rpca_bgsub.foreground.components import Box, holes
from rpca_bgsub.foreground.network import EMPTY, GATE_DEVIATIONS
from rpca_bgsub.frames import Mask
from rpca_bgsub.runtime.compiled import kernel, subroutine

SURE_LOGIT = 4.0  # a pixel adds no more than this to its region's evidence
# Among leaves, a region needs this share of credible pixels, or a mean logit that is `CERTAIN`.
CREDIBLE_SHARE, CERTAIN = 0.15, 3.0
LIT_SHARE = 0.6  # of the background's edges show unchanged in a patch of light
FEWEST_EDGES = 40  # that can tell a patch of light from an object
_BLOCK = 4  # pixels across which such an edge is measured


class Region(NamedTuple):
    """Pixels with positive logits that touch, also at a corner."""

    box: Box
    labels: NDArray[np.int32]  # within the box
    label: int
    first: tuple[int, int]  # the x and y of one of its pixels
    area: int
    mean_logit: float
    ghost_logit: float  # also a mean
    evidence: float  # the logits of its pixels that rise above the noise, summed

    @property
    def pixels(self) -> Flags:
        return np.equal(self.labels, self.label)


def plausible_regions(
    logits: Floats, changes: Mask, seen: Pyramid, empty: Pyramid, dynamic: Flags
) -> Iterator[Region]:
    """The regions that are no gust and no patch of light, from what the sparse step gave."""
    credible, is_static = None, not dynamic.any()
    for region in _regions(logits, changes):
        if region.mean_logit <= CERTAIN and not is_static:
            if credible is None:
                credible = credible_pixels(seen, empty, dynamic)
            share = np.count_nonzero(credible[region.box] & region.pixels) / region.area
            if share <= CREDIBLE_SHARE:
                continue
        if not _is_light(region, seen, empty):
            yield region


def keep_only(logits: Floats, kept: Sequence[Region]) -> tuple[Floats, Mask]:
    """The logits with no regions but these and the thin parts that hang on them, and their mask."""
    lifted, mask = np.empty_like(logits), np.empty(logits.shape, np.uint8)
    _lift_ridges(logits, np.empty(logits.shape[1] + 4, np.float32), lifted, mask)
    others = cv2.dilate(mask, square(5))
    for x, y in (region.first for region in kept):
        if others[y, x]:
            cv2.floodFill(others, None, (x, y), (0,), flags=8)
    dropped = np.flatnonzero(cv2.bitwise_and(others, mask).view(np.bool_))
    lifted.ravel()[dropped], mask.ravel()[dropped] = EMPTY, 0
    return lifted, mask


def fill_holes(
    logits: Floats, mask: Mask, picture: Floats, background: Floats, noise: Floats
) -> None:
    """Close the holes in the logits' mask through which the background does not show."""
    places, labels = holes(mask)
    if len(places):
        change = np.abs(picture.take(places) - background.take(places))  # luma comes first
        differs = change > GATE_DEVIATIONS * noise[2].take(places)
        is_filled = 2 * np.bincount(labels, differs) > np.bincount(labels)
        logits.put(places[is_filled[labels]], CERTAIN)


def _regions(logits: Floats, changes: Mask) -> Iterator[Region]:
    positive = (logits[0] > 0).view(np.uint8)
    left, top, width, height = cv2.boundingRect(positive)
    if not width:
        return
    count, labels = cv2.connectedComponents(positive[top : top + height, left : left + width])
    table = np.zeros((count, 9))
    _measure(labels, top, left, logits, changes, table)
    for label, (*whole, total, ghost, evidence) in enumerate(table[1:].tolist(), 1):
        area, first, x0, y0, x1, y1 = map(int, whole)
        box, own = np.s_[top + y0 : top + y1, left + x0 : left + x1], labels[y0:y1, x0:x1]
        start = left + first, top + y0
        yield Region(box, own, label, start, area, total / area, ghost / area, evidence)


@kernel
def _measure(
    labels: NDArray[np.int32], top: int, left: int, logits: Floats, changes: Mask, table: Floats
) -> None:
    """For each label: its area, first column and box, and the sums for a `Region`."""
    u = np.uint64
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            n = u(labels[y, x])
            if not n:
                continue
            if not table[n, 0]:
                table[n, 1], table[n, 2], table[n, 3] = x, x, y
            table[n, 0] += 1
            table[n, 2], table[n, 4] = min(table[n, 2], x + 0.0), max(table[n, 4], x + 1.0)
            table[n, 5] = y + 1
            row, column = u(top + y), u(left + x)
            logit = logits[0, row, column]
            table[n, 6] += logit
            table[n, 7] += logits[1, row, column]
            if changes[row // u(2), column // u(2)]:
                table[n, 8] += min(logit, np.float32(SURE_LOGIT))


@kernel
def _lift_ridges(logits: Floats, sums: Floats, lifted: Floats, mask: Mask) -> None:
    """The network is shy of tails and legs. This helps those, and leaves edges in place."""
    f, u = np.float32, np.uint64
    rows, columns = logits.shape
    for y in range(rows):
        for x in range(u(columns)):
            total = f(0)
            for step in range(5):
                total += min(max(logits[u(min(max(y + step - 2, 0), rows - 1)), x], EMPTY), -EMPTY)
            sums[x + u(2)] = total
        sums[0] = sums[1] = sums[2]
        sums[-1] = sums[-2] = sums[-3]
        for x in range(u(columns)):
            logit, total = logits[y, x], f(0)
            for across in range(u(5)):
                total += sums[x + across]
            logit += f(abs(logit) < f(CERTAIN)) * max(logit - total / f(25), f(0))
            lifted[y, x], mask[y, x] = logit, logit > 0


def _is_light(region: Region, seen: Pyramid, empty: Pyramid) -> bool:
    """Whether a region is much brighter or darker, and keeps the background's own pattern."""
    if region.area < _BLOCK**2 * FEWEST_EDGES:
        return False
    lumas, (rows, columns) = (seen.mean(_BLOCK)[0], empty.mean(_BLOCK)[0]), region.box
    voters, lit = _count_lit(
        *lumas, np.ascontiguousarray(region.labels), region.label, rows.start, columns.start
    )
    return voters >= FEWEST_EDGES and lit > LIT_SHARE * voters


@kernel
def _count_lit(
    seen: Floats, empty: Floats, labels: NDArray[np.int32], label: int, top: int, left: int
) -> tuple[int, int]:
    """The background's strong edges between blocks within a region, and those that still show."""
    voters = lit = 0
    for y in range(-(-top // _BLOCK) + 1, (top + labels.shape[0]) // _BLOCK):
        for x in range(-(-left // _BLOCK) + 1, (left + labels.shape[1]) // _BLOCK):
            is_inside = True
            for step in range(2 * _BLOCK):
                row, column = _BLOCK * (y - 1) - top + step, _BLOCK * (x - 1) - left + step
                is_inside &= labels[row, column] == label
            if not is_inside:
                continue
            edge = change = np.float32(0)
            pattern, ratio = _log(empty[y, x]), _log(seen[y, x]) - _log(empty[y, x])
            for i, j in ((y - 1, x), (y, x - 1)):
                edge += abs(pattern - _log(empty[i, j]))
                change += abs(ratio - _log(seen[i, j]) + _log(empty[i, j]))
            if edge > STRONG_EDGE:
                voters += 1
                if EDGE_CHANGE * change < edge and abs(ratio) > GAIN_STEP:
                    lit += 1
    return voters, lit


@subroutine
def _log(luma: np.float32) -> np.float32:
    return np.float32(np.log(max(luma, np.float32(0)) + LOG_OFFSET))
