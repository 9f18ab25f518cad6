"""A follower: an object's own silhouette, moved by a Kalman filter.

The silhouette is the object's ellipse, with its radius corrected in each of several directions.
That is enough to tell a fish's head from its tail.
"""

import math
from typing import Any

import numpy as np

from rpca_bgsub.objects.tracking.blobs import Array
from rpca_bgsub.objects.tracking.motion import FILTER, Motion, Triple, observe, predict
from rpca_bgsub.runtime.compiled import subroutine

_RAYS = 16  # directions in which a silhouette's radius is kept
STATE = np.dtype(
    [
        ("anchor", np.int64),
        ("frame", np.int64),
        ("pose", np.float64, 3),
        ("step", np.float64, 2),  # x and y of its velocity
        ("major", np.float64),  # its radius along its axis
        ("minor", np.float64),
        ("area", np.float64),
        ("support", np.float64),  # the share of its outline that the mask shows
        ("at_edge", np.int64),  # whether the last blob that it lay on touches the picture's edge
        ("unseen", np.int64),  # frames on end in which it has lain on no blob
    ]
)
FOLLOWER = np.dtype(
    [
        ("shown", STATE),
        *FILTER,
        ("radii", np.float64, _RAYS),  # of its silhouette, over those of its ellipse
        ("perimeter", np.float64),
        ("misfit", np.float64),  # the variance of its outline about the silhouette, in pixels
        ("doubt", np.float64),  # minus the log of the chance that it is still on its object
        ("strain", np.float64),  # the share of its outline that fits badly
        ("blob", np.int64),  # that shows the most of its outline, or -1
        ("most", np.float64),  # the share that it shows
        ("patience", np.int64),  # frames that it may yet spend on no blob
        ("age", np.int64),  # frames in which it has been seen alone
        ("rays", np.float64, (2, _RAYS)),  # the sum and the count of one outline's radii
    ]
)
_SHAPE_FRAMES = 16  # at an anchor's end; earlier ones would hardly count
_SHAPE_GAIN = 0.15  # the weight of the latest blob in a silhouette
_AXES = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)


@subroutine
def ride(follower: Any, blob: Any, outline: Array, begins: bool, left: int, motion: Motion) -> None:
    """Learn an object's motion and silhouette from the next blob of its anchor.

    `left` is the number of blobs after this one.
    """
    state, covariance = follower.state, follower.covariance
    x, y, area = np.float64(blob.centroid_x), np.float64(blob.centroid_y), np.float64(blob.area)
    angle = np.float64(blob.angle) * motion.turns
    if not follower.age:
        state[0], state[1], state[2] = x, y, angle
        for ray in range(_RAYS):
            follower.radii[ray] = 1
        for part in range(3):
            covariance[3 + part, 3 + part] = 4 * motion.spread[part] * (area if part < 2 else 1.0)
    if begins:  # the follower that arrived brings its velocity, and may have been another's
        follower.age = min(follower.age, 3)
        for part in range(6):
            covariance[part, part] += (
                area if part < 2 else 1.0 if part == 2 else covariance[part, part]
            )
    else:
        predict(follower, math.sqrt(follower.shown.area), motion)
    pose = x, y, state[2] + axis_turn(angle - state[2])
    for part in range(3):
        noise = motion.noise[part] * (area if part < 2 else motion.turns + 1e-6)
        observe(follower, _AXES[part], pose[part], noise)
    follower.age += 1
    if begins or left < _SHAPE_FRAMES:
        _learn_shape(follower, blob, outline, pose, min(follower.age, _SHAPE_FRAMES + 1 - left))
    show(follower)


@subroutine
def _learn_shape(follower: Any, blob: Any, outline: Array, pose: Triple, seen: int) -> None:
    """`seen` is the number of blobs that the silhouette is learnt from, with this one."""
    shown = follower.shown
    follower.blob, shown.at_edge = -1, blob.at_edge
    gain = max(_SHAPE_GAIN, 1 / max(seen, 1))
    cos, sin = math.cos(blob.angle - pose[2]), math.sin(blob.angle - pose[2])
    shown.major += gain * (math.hypot(cos * blob.major, sin * blob.minor) - shown.major)
    shown.minor += gain * (math.hypot(sin * blob.major, cos * blob.minor) - shown.minor)
    shown.area += gain * (blob.area - shown.area)
    follower.perimeter += gain * (blob.perimeter - follower.perimeter)
    sums, squares = follower.rays, 0.0
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    for point in range(len(outline)):
        dx, dy = outline[point, 0] - pose[0], outline[point, 1] - pose[1]
        along, across = cos * dx + sin * dy, cos * dy - sin * dx
        radius, ray = _polar(along / shown.major, across / shown.minor)
        sums[0, int(ray + 0.5) % _RAYS] += radius
        sums[1, int(ray + 0.5) % _RAYS] += 1
        squares += outside(follower, along, across)[0] ** 2
    for ray in range(_RAYS):
        if sums[1, ray]:
            follower.radii[ray] += gain * (sums[0, ray] / sums[1, ray] - follower.radii[ray])
        sums[0, ray] = sums[1, ray] = 0
    follower.misfit += gain * (squares / blob.points - follower.misfit)


@subroutine
def axis_turn(angle: float) -> float:
    """The least turn that takes an axis as far as `angle` does."""
    return (angle + math.pi / 2) % math.pi - math.pi / 2


@subroutine
def show(follower: Any) -> None:
    """Copy the filter's pose and velocity to the part that is kept."""
    state = follower.state
    x, y, angle, along, across = state[0], state[1], state[2], state[3], state[4]
    cos, sin, shown = math.cos(angle), math.sin(angle), follower.shown
    shown.pose[0], shown.pose[1], shown.pose[2] = x, y, angle
    shown.step[0], shown.step[1] = cos * along - sin * across, sin * along + cos * across


@subroutine
def _polar(x: float, y: float) -> tuple[float, float]:
    """A point's radius, and its direction in rays."""
    quarters = y / (abs(x) + abs(y) + 1e-9)
    # This makes it the angle in right angles, to a degree, at a fraction of the cost of atan2.
    quarters -= 0.9 * quarters * (1 - abs(quarters)) * (0.5 - abs(quarters))
    return math.sqrt(x * x + y * y) + 1e-6, (4 + quarters if x > 0 else 2 - quarters) * _RAYS / 4


@subroutine
def outside(follower: Any, along: float, across: float) -> tuple[float, float, float]:
    """How far a point lies outside a silhouette, and the outward normal, in the body's axes."""
    major, minor = follower.shown.major, follower.shown.minor
    x, y = along / major, across / minor
    radius, ray = _polar(x, y)
    before, after = follower.radii[int(ray) % _RAYS], follower.radii[int(ray + 1) % _RAYS]
    edge = before + (after - before) * (ray - int(ray))
    slope = (after - before) * _RAYS / math.tau / max(radius, edge)
    normal_x, normal_y = (x + slope * y) / major, (y - slope * x) / minor
    length = math.sqrt(normal_x**2 + normal_y**2) + 1e-9
    return (radius - edge) * radius / length, normal_x / length, normal_y / length
