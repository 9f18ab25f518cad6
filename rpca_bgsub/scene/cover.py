"""Find the cells that objects cover in each thumbnail, and weigh the samples accordingly."""

import cv2
import numpy as np

from rpca_bgsub.scene.light import GLARE
from rpca_bgsub.scene.plate import distance, regions, totals
from rpca_bgsub.scene.scale import Flags, Floats, blurred, grown

NEW_EDGE_SHARE = 0.4  # of a region's edges; light and swaying leaves keep the old ones
SMALL_OBJECT = 100  # cells; a smaller object is too blurred to show its own edges,
STRIKING = 1.8  # and is known by standing out this many tolerances on average
LAMP_STILLNESS = 0.8  # share of a picture-wide change that must last until a neighbouring sample
SHADOW_REACH = 11  # cells across which an object's shadow and reflection may fall
CROWDING = 30  # a sample's weight is halved when one in this many of those cells is covered


def covered_cells(
    thumbnails: Floats, plate: Floats, tolerance: Floats, *, light_known: bool
) -> Flags:
    """(samples, rows, columns): where something with edges of its own hides the plate.

    Until the light's courses are known, a small striking region may be a sunlit roof.
    """
    excess = distance(thumbnails, plate) / tolerance
    covered: Flags = excess > 1
    for sample in np.flatnonzero(covered.mean(axis=(1, 2)) > 0.5).tolist():
        # What changes most of the picture and then holds still is a lamp, not an object.
        neighbours = thumbnails[[sample - 1, (sample + 1) % len(covered)]]
        still = distance(neighbours, thumbnails[sample]).min(axis=0) < tolerance
        if still[covered[sample]].mean() > LAMP_STILLNESS:
            covered[sample] &= ~still
    old = _slopes(plate)
    for cells, thumbnail, size in zip(covered, thumbnails, excess, strict=True):
        if cells.any():
            labels, reach = regions(cells)
            new = _slopes(thumbnail)
            novelty = (np.abs(new - old) - NEW_EDGE_SHARE * (np.abs(new) + np.abs(old))).sum(axis=0)
            objects = totals(reach, novelty) > 0
            if light_known:
                striking = totals(reach, cells * (size - STRIKING)) > 0
                objects |= striking & (totals(reach, cells) < SMALL_OBJECT)
            cells[:] = _filled(cells & objects[labels])
    return covered


def trust(covered: Flags) -> Floats:
    """Each cell's weight in a fit: whole in the open, little beside an object, none under it."""
    beside = np.stack([grown(cells) for cells in covered])
    return np.array([1, 0.02, 1e-7], np.float32)[beside.view(np.uint8) + covered.view(np.uint8)]


def clearance(covered: Flags) -> Floats:
    """Near 1 far from objects, and less near them, where their shadows and reflections fall."""
    crowding = np.stack([blurred(cells.astype(np.float32), SHADOW_REACH) for cells in covered])
    return 1 / (1 + CROWDING * crowding)


def _slopes(picture: Floats) -> Floats:
    """Gradients of log luma, which shade leaves as they are."""
    log = np.log(np.maximum(picture[0], 0) + GLARE)
    return np.stack([cv2.Sobel(log, -1, *order, ksize=1) for order in ((1, 0), (0, 1))])


def _filled(cells: Flags) -> Flags:
    outside = cv2.copyMakeBorder(cells.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    cv2.floodFill(outside, None, (0, 0), (2,))
    return np.asarray(outside[1:-1, 1:-1] != 2)
