"""How many objects each piece holds: none in a fragment or a speck, one, or a group."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rpca_bgsub.objects.tracking.blobs import Array, Window
from rpca_bgsub.objects.tracking.pieces import Pieces
from rpca_bgsub.runtime.compiled import kernel

_WHOLE = 0.6  # of the usual area; a smaller piece must show that it is an object of its own
_LASTING = 0.5  # seconds; it does so by lasting this long, away from larger blobs
_SHARE = 0.65  # of its area alone, that an object must have in a group which it enters or leaves
_SAMPLE = 200  # blobs that sizes are learnt from
_STEEPEST = 1.0  # pixels that an object's size may grow with each row


class Sizes(NamedTuple):
    """An object's usual area at each height in the picture."""

    area: float  # at `row`
    row: float
    growth: float  # of its sides with each row further down, as a share of those at `row`

    def at(self, rows: Array) -> Array:
        return self.area * np.maximum(1 + self.growth * (rows - self.row), 0.25) ** 2


def usual_sizes(blobs: Array, weights: Array) -> Sizes:
    """Fit the perspective by the median of slopes, which groups and fragments hardly move."""
    total = np.cumsum(weights * np.where(blobs["at_edge"], 1e-3, 1))
    sample = blobs[np.searchsorted(total, (np.arange(_SAMPLE) + 0.5) / _SAMPLE * total[-1])]
    rows, sides = sample["centroid_y"].astype(float), np.sqrt(sample["area"], dtype=float)
    row, side, climbs = np.median(rows), np.median(sides), rows[:, None] - rows
    apart = climbs > side / 2
    slope = np.median((sides[:, None] - sides)[apart] / climbs[apart]) if apart.mean() > 0.1 else 0
    growth = float(np.clip(slope, 0, _STEEPEST) / side)
    return Sizes(np.median(sides**2 / Sizes(1, row, growth).at(rows)), row, growth)


def count_objects(window: Window, pieces: Pieces, relative: Array, rate: float) -> Array:
    """Objects are conserved: as many leave a junction as enter it, if the areas allow.

    `relative` is each blob's area over the usual one.
    """
    _mark_beside_larger(window.blobs, window.first_blob, beside := np.zeros(len(relative)))
    beside_larger = pieces.mean(beside) > 0.5
    lasts = pieces.lengths >= max(3, _LASTING * rate)
    counts = ((pieces.mean(relative) >= _WHOLE) | (lasts & ~beside_larger)).astype(int).tolist()
    areas = relative[pieces.last].tolist(), relative[pieces.first].tolist()
    means = pieces.mean(relative).tolist()
    units = means.copy()  # the area of one of a piece's objects
    junctions, changed = _junctions(pieces), True
    while changed:
        changed = False
        for sides in junctions:
            totals = [sum(counts[piece] for piece in side) for side in sides]
            if totals[0] != totals[1]:
                few = int(totals[1] < totals[0])
                each = sum(counts[piece] * units[piece] for piece in sides[1 - few]) / max(totals)
                room, piece = max((areas[few][p] / (counts[p] + 1), p) for p in sides[few])
                if counts[piece] and room >= _SHARE * each:
                    counts[piece], units[piece] = counts[piece] + 1, each
                    changed = True
        junctions.reverse()
    # Where groups trade members, the sums miss some. A brief, large piece there is no one object.
    for ending, beginning in junctions:
        if max(sum(counts[piece] for piece in side) for side in (ending, beginning)) > 1:
            for piece in ending + beginning:
                if not lasts[piece] and means[piece] > 2 * _SHARE:
                    counts[piece] = max(counts[piece], 2)
    return np.array(counts)


def _junctions(pieces: Pieces) -> list[tuple[list[int], list[int]]]:
    """The pieces that end in each junction, and those that begin there."""
    count = len(pieces.lengths)
    ends, beginnings = pieces.meetings[:, 0], pieces.meetings[:, 1] + count
    graph = coo_array((np.ones(len(ends)), (ends, beginnings)), shape=(2 * count, 2 * count))
    labels = connected_components(graph, directed=False)[1]
    junctions = defaultdict[int, tuple[list[int], list[int]]](lambda: ([], []))
    for node in np.union1d(ends, beginnings).tolist():
        junctions[labels[node]][node // count].append(node % count)
    return list(junctions.values())


@kernel
def _mark_beside_larger(blobs: Array, first_blob: Array, beside: Array) -> None:
    """Mark each blob that could be a part of one near it, as a tail or a pair of legs is."""
    for frame in range(len(first_blob) - 1):
        for number in range(first_blob[frame], first_blob[frame + 1]):
            own = blobs[number]
            for other in blobs[first_blob[frame] : first_blob[frame + 1]]:
                across = max(own.x - other.x - other.width, other.x - own.x - own.width)
                down = max(own.y - other.y - other.height, other.y - own.y - own.height)
                if other.area > own.area and max(across, down) < math.sqrt(other.area):
                    beside[number] = 1
