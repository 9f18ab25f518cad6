"""Pieces: runs of blobs, one a frame, that surely show the same thing.

A piece ends wherever there is a doubt: blobs merge or split, two could be confused, or the area
jumps. The pieces that meet in such a place form a junction.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rpca_bgsub.objects.tracking.blobs import Array, Window
from rpca_bgsub.runtime.compiled import kernel, subroutine

_GATE = 5.0  # of `_distance`; blobs further apart do not overlap
_CLEAR_LEAD = 0.5  # of `_distance`, that a sure link has over the next best
_SLACK = 0.25  # how far a blob may be from its predicted place, in its size and its step
_MINOR = 0.2  # a part with less than this share of a blob's area may come and go
_AREA_JUMP = 1.5  # from one frame to the next; more ends a piece
_LEAP = 6.0  # the furthest that a lone blob is followed in one frame, in its lengths
_ALONE = 2.5  # and how many times further every other blob must then be


class Pieces(NamedTuple):
    of_blob: Array  # each blob's piece; pieces are numbered in the order of their first frames
    blobs: Array  # the blobs, piece after piece
    bounds: Array  # where each piece begins among those, and where the last one ends
    meetings: Array  # pairs of pieces, the first of which ends in the second's beginning

    @property
    def lengths(self) -> Array:
        return np.diff(self.bounds)

    @property
    def first(self) -> Array:
        return self.blobs[self.bounds[:-1]]

    @property
    def last(self) -> Array:
        return self.blobs[self.bounds[1:] - 1]

    def mean(self, values: Array) -> Array:
        """Each piece's mean of a value that every blob has."""
        return np.bincount(self.of_blob, values) / self.lengths


def link(window: Window) -> Pieces:
    count = len(window.blobs)
    of_blob, overlaps = np.full(count, -1), np.empty((2 * count, 2), int)
    # Row 0 looks to the next frame, and row 1 to the frame before.
    nearest = (np.full((2, count), start) for start in (-1, 0, _GATE, np.inf))
    pairs = _link(
        window.blobs, window.first_blob, of_blob, overlaps, np.zeros((count, 2)), *nearest
    )
    bounds = np.r_[0, np.cumsum(np.bincount(of_blob))]
    return Pieces(of_blob, np.argsort(of_blob, kind="stable"), bounds, of_blob[overlaps[:pairs]])


@kernel
def _link(
    blobs: Array,
    first_blob: Array,
    piece: Array,
    overlaps: Array,
    velocity: Array,
    best: Array,
    suitors: Array,
    least: Array,
    second: Array,
) -> int:
    """Find each blob's piece, and count the pairs of blobs that overlap where pieces end."""
    pieces = pairs = 0
    for frame in range(len(first_blob) - 1):
        before = range(first_blob[max(frame - 1, 0)], first_blob[frame])
        now = range(first_blob[frame], first_blob[frame + 1])
        for old in before:
            for new in now:
                distance = _distance(blobs[old], blobs[new], velocity[old, 0], velocity[old, 1])
                if distance >= _GATE:
                    continue
                for side in range(2):
                    own, other = (new, old) if side else (old, new)
                    if distance < least[side, own]:
                        second[side, own] = least[side, own] if best[side, own] >= 0 else np.inf
                        least[side, own], best[side, own] = distance, other
                    else:
                        second[side, own] = min(second[side, own], distance)
        for old in before:
            if best[0, old] < 0:
                new = _leap(blobs, old, first_blob[frame - 1 :], velocity[old])
                if new >= 0 and best[1, new] < 0:
                    best[0, old], best[1, new] = new, old
        for side in range(2):
            for own in now if side else before:
                other = best[side, own]
                if other >= 0 and blobs[own].area > _MINOR * blobs[other].area:
                    suitors[1 - side, other] += 1
        for new in now:
            old = best[1, new]
            if (
                old >= 0
                and best[0, old] == new
                and suitors[0, old] == suitors[1, new] == 1
                and min(second[0, old], second[1, new]) > least[1, new] + _CLEAR_LEAD
                and _alike(blobs[old], blobs[new])
            ):
                piece[new] = piece[old]
                gain = 0.5 if velocity[old, 0] or velocity[old, 1] else 1.0
                step_x = blobs[new].centroid_x - blobs[old].centroid_x
                step_y = blobs[new].centroid_y - blobs[old].centroid_y
                velocity[new, 0] = velocity[old, 0] + gain * (step_x - velocity[old, 0])
                velocity[new, 1] = velocity[old, 1] + gain * (step_y - velocity[old, 1])
                best[0, old] = best[1, new] = -2
            else:
                piece[new], pieces = pieces, pieces + 1
        for side in range(2):
            for own in now if side else before:
                other = best[side, own]
                if other >= 0 and best[1 - side, other] != -2:
                    overlaps[pairs, side], overlaps[pairs, 1 - side] = own, other
                    pairs += 1
    return pairs


@subroutine
def _distance(old: Any, new: Any, step_x: float, step_y: float) -> float:
    """Eight times the Bhattacharyya distance of two ellipses, the first moved by a step."""
    dx, dy = new.centroid_x - old.centroid_x - step_x, new.centroid_y - old.centroid_y - step_y
    slack = _SLACK**2 * (min(old.area, new.area) + step_x**2 + step_y**2) + 1
    if dx * dx + dy * dy > _GATE * ((old.major**2 + new.major**2) / 4 + 2 * slack):
        return np.inf
    xx = yy = 2 * slack
    xy, own = 0.0, 1.0
    for blob in (old, new):
        cos, sin = math.cos(blob.angle), math.sin(blob.angle)
        along, across = blob.major**2 / 4, blob.minor**2 / 4
        xx += along * cos * cos + across * sin * sin
        yy += along * sin * sin + across * cos * cos
        xy += (along - across) * cos * sin
        own *= (along + slack) * (across + slack)
    both = xx * yy - xy * xy
    apart = (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / both
    return apart + math.log(both / 4 / math.sqrt(own))


@subroutine
def _alike(old: Any, new: Any) -> bool:
    # A few pixels more or less are no jump, and nor is coming into the picture.
    jump = 1 / _MINOR if old.at_edge or new.at_edge else _AREA_JUMP
    return max(old.area, new.area) < jump * min(old.area, new.area) + 8


@subroutine
def _leap(blobs: Array, old: int, bounds: Array, velocity: Array) -> int:
    """Where a blob went that moves more than its length in a frame; -1 unless that is plain."""
    x, y = blobs[old].centroid_x + velocity[0], blobs[old].centroid_y + velocity[1]
    nearest, least, second = -1, np.inf, np.inf
    for other in range(bounds[0], bounds[2]):
        way = math.hypot(blobs[other].centroid_x - x, blobs[other].centroid_y - y)
        if other != old:
            nearest = other if way < least else nearest
            least, second = min(least, way), min(second, max(least, way))
    plain = least < min(2 * _LEAP * blobs[old].major, second / _ALONE) and nearest >= bounds[1]
    return nearest if plain and _alike(blobs[old], blobs[nearest]) else -1
