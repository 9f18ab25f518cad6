"""Splits a blob among the objects in it.

A group's outline is made of its members' outlines. So each of its points goes to the silhouette
that it is nearest to, or deepest in, and each silhouette is moved to fit its points, as in
iterative closest points. What is hidden has no outline, and so goes on as predicted. Sharing out
the area instead would push overlapping bodies apart, and swap those that cross.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rpca_bgsub.objects.tracking.blobs import Array, Window
from rpca_bgsub.objects.tracking.follower import axis_turn, outside, show
from rpca_bgsub.objects.tracking.motion import Motion, observe_all, predict
from rpca_bgsub.runtime.compiled import subroutine

_ROUNDS = 4  # of fitting, in each frame
_MEASUREMENTS = 25  # a whole outline counts as so many independent points
_PIXEL_NOISE = 0.25  # the variance of an outline's place that even a rigid object has
_SOFTNESS = 1.5  # deviations; silhouettes whose distances differ by less share a point
_OUTLIER = 2.5  # deviations at which a point has half its weight
_LOST = 0.1  # with less support, a follower is hidden
_USUAL_STRAIN, _STRAIN_DOUBT = 0.1, 2.0  # the doubt in a frame, for strain above the usual
_TWIN_DOUBT = 0.3  # and for another follower in the same state
_UNLIKE = 10.0  # deviations apart, at which that is a millionth


class Scratch(NamedTuple):
    """Room for fitting. The first three have a row for each follower."""

    predicted: Array  # its state, below its covariance
    equations: Array  # the normal equations of its pose
    near: Array  # the followers that are near a blob
    # For each of those and each point: how its distance falls with the pose, that distance, and the
    # claim on it. Only the part that is used takes memory.
    terms: Array
    claims: Array  # on each point, by all

    @classmethod
    def of(cls, followers: int, window: Window) -> "Scratch":
        points = window.blobs["points"].max()
        shapes = (followers, 7, 6), (followers, 3, 4), (followers, points, 5), points
        predicted, equations, terms, claims = map(np.empty, shapes)
        return cls(predicted, equations, np.empty(followers, int), terms, claims)


@subroutine
def fit(
    followers: Array, window: Window, free: Array, motion: Motion, patience: int, scratch: Scratch
) -> None:
    """Move the followers on by one frame, and fit them to the outlines of the `free` blobs."""
    predicted, equations = scratch.predicted, scratch.equations
    for number in range(len(followers)):
        each = followers[number]
        predict(each, math.sqrt(each.shown.area), motion)
        for row in range(6):
            predicted[number, 6, row] = each.state[row]
            for column in range(6):
                predicted[number, row, column] = each.covariance[row, column]
    for _ in range(_ROUNDS):
        for number in range(len(followers)):
            each = followers[number]
            each.blob, each.most, each.shown.support, each.strain = -1, 0, 0, 0
            for entry in range(12):
                equations[number, entry // 4, entry % 4] = 0
        for blob in free:
            points = window.points[window.first_point[blob] : window.first_point[blob + 1]]
            _share(followers, blob, window.blobs[blob], points, scratch)
        for number in range(len(followers)):
            each = followers[number]
            for row in range(6):
                each.state[row] = predicted[number, 6, row]
                for column in range(6):
                    each.covariance[row, column] = predicted[number, row, column]
            if each.shown.support > _LOST:
                observe_all(each, equations[number])
    for each in followers:
        show(each)
    for each in followers:
        covered = each.shown.support > _LOST
        each.doubt += 2 / patience * (not covered)
        each.doubt += _STRAIN_DOUBT * max(0.0, each.strain - _USUAL_STRAIN)
        for other in followers:
            if other.shown.anchor != each.shown.anchor:
                each.doubt += _TWIN_DOUBT * _likeness(each, other)
        for blob in free:
            covered |= _is_near(each, window.blobs[blob], 0.0)
        if each.shown.support > _LOST:
            each.shown.at_edge = window.blobs[each.blob].at_edge
        each.shown.unseen = 0 if covered else each.shown.unseen + 1


@subroutine
def _is_near(follower: Any, blob: Any, reach: float) -> bool:
    x, y = follower.state[0] - blob.x, follower.state[1] - blob.y
    return -reach < x < blob.width + reach and -reach < y < blob.height + reach


@subroutine
def _likeness(one: Any, other: Any) -> float:
    """1 for followers with the same pose and velocity, and 0 for those that surely differ."""
    apart = 0.0
    for part in range(3):
        gap = one.state[part] - other.state[part]
        gap = axis_turn(gap) if part == 2 else gap
        variance = one.covariance[part, part] + other.covariance[part, part] + 1e-9
        if gap * gap > _UNLIKE**2 * variance:  # as most pairs in a crowd are
            return 0.0
        apart += gap * gap / variance
    for part in range(2):
        gap = one.shown.step[part] - other.shown.step[part]
        apart += gap**2 / (one.covariance[3, 3] + other.covariance[3, 3])
    return math.exp(-apart / 8)


@subroutine
def _share(followers: Array, number: int, blob: Any, points: Array, scratch: Scratch) -> None:
    """Share a blob's outline among the followers near it, and add to their normal equations."""
    _, equations, near, terms, claims = scratch
    count = 0
    for index in range(len(followers)):
        near[count] = index
        count += _is_near(followers[index], blob, followers[index].shown.major)
    if not count:
        return
    for point in range(len(points)):
        claims[point] = 1e-30
    for row in range(count):
        each = followers[near[row]]
        cos, sin = math.cos(each.state[2]), math.sin(each.state[2])
        major, minor = each.shown.major, each.shown.minor
        softness = _SOFTNESS * math.sqrt(each.misfit + _PIXEL_NOISE)
        for point in range(len(points)):
            dx, dy = points[point, 0] - each.state[0], points[point, 1] - each.state[1]
            along, across = cos * dx + sin * dy, cos * dy - sin * dx
            own = terms[row, point]
            own[4] = 0
            if max(abs(along) - major, abs(across) - minor) < max(major, minor):
                distance, out, side = outside(each, along, across)
                own[0], own[1] = cos * out - sin * side, sin * out + cos * side
                own[2], own[3] = along * side - across * out, distance
                own[4] = math.exp(-max(distance / softness, -3.0))
                claims[point] += own[4]
    for row in range(count):
        index = near[row]
        each, support = followers[index], 0.0
        share, noise = blob.perimeter / len(points) / each.perimeter, each.misfit + _PIXEL_NOISE
        for point in range(len(points)):
            own = terms[row, point]
            if not own[4]:
                continue
            variance, target = noise, own[3]
            for part in range(3):
                variance += own[part] ** 2 * each.covariance[part, part]
                target += own[part] * each.state[part]
            claim = share * own[4] / claims[point]
            weight = claim / (1 + own[3] ** 2 / (_OUTLIER**2 * variance))
            support, each.strain = support + weight, each.strain + claim - weight
            for part in range(3):
                pull = _MEASUREMENTS * weight / noise * own[part]
                for other in range(3):
                    equations[index, part, other] += pull * own[other]
                equations[index, part, 3] += pull * target
        each.shown.support += support
        if support > each.most:
            each.most, each.blob = support, number
