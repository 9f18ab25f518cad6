"""Choose the empty scene from thumbnails in even light, and see what covers it in each.

Thumbnails are (samples, 3, rows, columns). The commonest colour is often someone who waits, so
quiet frames count for more, and a region whose outline shows in the plate is taken out of it.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.compiled import kernel
from rpca_bgsub.scene.light import GLARE
from rpca_bgsub.scene.scale import Flags, Floats, blurred, grown, square

SAME_COLOUR = 8.0  # levels, summed over luma and chroma
SAME_SHARE = 0.03  # of the luma, on top of that: the light is never removed exactly
SAME_DEVIATIONS = 4.0  # of a cell's usual change between samples, where that is more
RESTLESS = 0.3  # tolerances of change nearby that halve a sample's vote; people sway
LASTING_SHARE = 0.05  # of the best colour's support, for another to be considered
WEAKER_OUTLINE = 0.8  # a colour replaces the plate's if it leaves this share of the outline
NEW_EDGE_SHARE = 0.4  # of a region's edges; light and swaying leaves keep the old ones
SMALLEST_REGION = 4  # cells; fewer have no outline to judge
CALM = 0.08
CALM_GAIN = 1.5
WIDE = 15


def distance(first: Floats, second: Floats) -> Floats:
    difference = np.abs(first - second)
    return np.asarray(
        difference[..., 0, :, :] + difference[..., 1, :, :] + difference[..., 2, :, :]
    )


def colour_floor(luma: Floats) -> Floats:
    """The tolerance of a cell without noise."""
    return SAME_COLOUR + SAME_SHARE * np.abs(luma)


def choose_plate(thumbnails: Floats) -> tuple[Floats, Floats]:
    """The empty scene, and for each cell the distance within which colours are the same."""
    count = len(thumbnails)
    change = distance(thumbnails[1:], thumbnails[:-1])
    ordered = np.sort(change, axis=0)
    calm, usual = (blurred(ordered[int(share * (count - 1))], 3) for share in (CALM, 0.3))
    wide = cv2.medianBlur(np.minimum(4 * usual, 255).astype(np.uint8), WIDE) / np.float32(4)
    usual = np.minimum(usual, np.maximum(1.5 * wide, CALM_GAIN * calm))
    tolerance = np.maximum(colour_floor(thumbnails[:, 0].mean(axis=0)), SAME_DEVIATIONS * usual)
    around = np.concatenate([change[:1], np.maximum(change[1:], change[:-1]), change[-1:]])
    unrest = np.stack([blurred(cells, 5) for cells in np.minimum(around / tolerance, 2)])
    quiet = 1 / (1 + (unrest / RESTLESS) ** 2) + np.float32(0.02)

    support = np.zeros_like(quiet)
    _add_support(thumbnails, quiet, tolerance, support)
    plate = _pick(thumbnails, support)
    lasting = support > np.maximum(LASTING_SHARE * support.max(axis=0), 1.5 * quiet)
    for sample in [*range(0, count, 2), *range(count - 1, 0, -2)]:
        plate = _without_ghosts(plate, thumbnails[sample], lasting[sample], tolerance)

    # A stray cell takes its colour from the samples that show the plate all around it.
    same = distance(thumbnails, plate) < tolerance
    fit = np.stack([blurred(cells.astype(np.float32), 5) for cells in same]) ** 4 * lasting
    stray = fit.max(axis=0) > 1.5 * (fit * same).max(axis=0)
    plate = np.where(stray, _pick(thumbnails, fit), plate)

    weights = (distance(thumbnails, plate) < tolerance) * quiet
    return np.einsum("tcyx,tyx->cyx", thumbnails, weights / weights.sum(axis=0)), tolerance


def covered_cells(thumbnails: Floats, plate: Floats, tolerance: Floats) -> Flags:
    """(samples, rows, columns): where something with edges of its own hides the plate."""
    covered = distance(thumbnails, plate) > tolerance
    for sample in np.flatnonzero(covered.mean(axis=(1, 2)) > 0.5):
        # What changes most of the picture and then holds still is a lamp, not an object.
        neighbours = thumbnails[[sample - 1, (sample + 1) % len(covered)]]
        still = (distance(neighbours, thumbnails[sample]) < tolerance).any(axis=0)
        if still[covered[sample]].mean() > 0.8:
            covered[sample] &= ~still
    old = _slopes(plate)
    for cells, thumbnail in zip(covered, thumbnails, strict=True):
        if cells.any():
            labels, reach = regions(cells)
            new = _slopes(thumbnail)
            changed = totals(reach, np.abs(new - old).sum(axis=0))
            present = totals(reach, (np.abs(new) + np.abs(old)).sum(axis=0))
            cells[:] = _filled(cells & (changed > NEW_EDGE_SHARE * present)[labels])
    return covered


def trust(covered: Flags) -> Floats:
    """Each cell's weight in a fit: whole in the open, little beside an object, none under it."""
    beside = np.stack([grown(cells) for cells in covered])
    return np.array([1, 0.02, 1e-7], np.float32)[beside.view(np.uint8) + covered.view(np.uint8)]


def _pick(thumbnails: Floats, merit: Floats) -> Floats:
    return np.take_along_axis(thumbnails, merit.argmax(axis=0)[None, None], axis=0)[0]


def _without_ghosts(plate: Floats, thumbnail: Floats, lasting: Flags, tolerance: Floats) -> Floats:
    """Take from a thumbnail the regions that join their surroundings better than the plate's."""
    differs = (distance(thumbnail, plate) > tolerance) & lasting
    if np.count_nonzero(differs) < SMALLEST_REGION:
        return plate
    labels, reach = regions(differs)
    outline = reach * (cv2.erode(labels, square(3)) == 0)
    seams = np.maximum(_edges(thumbnail), _edges(np.where(reach > 0, thumbnail, plate)))
    better = totals(outline, seams) < WEAKER_OUTLINE * totals(outline, _edges(plate))
    better &= np.bincount(labels.ravel())[: len(better)] >= SMALLEST_REGION
    better[0] = False
    return np.where(better.take(labels, mode="clip"), thumbnail, plate)


def regions(cells: Flags) -> tuple[NDArray[Any], NDArray[Any]]:
    """Connected regions' labels, and the same grown by one cell."""
    _, labels = cv2.connectedComponents(cells.view(np.uint8), ltype=cv2.CV_16U)
    return labels, cv2.dilate(labels, square(3))


def totals(labels: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    return np.bincount(labels.ravel(), values.ravel())


def _edges(picture: Floats) -> Floats:
    edges = np.zeros(picture.shape[1:], np.float32)
    edges[:, 1:] = distance(picture[:, :, 1:], picture[:, :, :-1])
    edges[1:] += distance(picture[:, 1:], picture[:, :-1])
    return edges


def _slopes(picture: Floats) -> Floats:
    """Gradients of log luma, which shade leaves as they are."""
    log = np.log(np.maximum(picture[0], 0) + GLARE)
    return np.stack([cv2.Sobel(log, -1, *order, ksize=1) for order in ((1, 0), (0, 1))])


def _filled(cells: Flags) -> Flags:
    outside = cv2.copyMakeBorder(cells.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    cv2.floodFill(outside, None, (0, 0), (2,))
    return np.asarray(outside[1:-1, 1:-1] != 2)


@kernel
def _add_support(thumbnails: Floats, votes: Floats, tolerance: Floats, support: Floats) -> None:
    """For each sample and cell, add up the votes of the samples with a like colour."""
    count, _, rows, columns = thumbnails.shape
    likeness = np.empty(columns, np.float32)
    for y in range(rows):
        for t in range(count):
            for u in range(t + 1):
                for x in range(columns):
                    apart = (
                        abs(thumbnails[t, 0, y, x] - thumbnails[u, 0, y, x])
                        + abs(thumbnails[t, 1, y, x] - thumbnails[u, 1, y, x])
                        + abs(thumbnails[t, 2, y, x] - thumbnails[u, 2, y, x])
                    )
                    likeness[x] = max(np.float32(1) - apart / tolerance[y, x], np.float32(0))
                for x in range(columns):
                    support[t, y, x] += likeness[x] * votes[u, y, x]
                if u < t:
                    for x in range(columns):
                        support[u, y, x] += likeness[x] * votes[t, y, x]
