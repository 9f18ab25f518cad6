"""How the clip's objects move, learnt from those that are alone; and a Kalman filter for that.

A state is a pose (x, y, angle) and a velocity (along the body, across it, and of turning). Each
part of the velocity fades and is disturbed at its own rate. So a fish keeps to its heading, and a
person stays upright, with no rule for either.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rpca_bgsub.objects.tracking.blobs import Array
from rpca_bgsub.runtime.compiled import subroutine

_UPRIGHT = 0.8  # objects whose axes agree this well are taken not to turn
_ELONGATED = 1.6  # and so are those with less length over width, whose axes mean little
_LAGS = 5  # frames over which steps are compared
_FEWEST_STEPS = 30  # with less to learn from, objects are taken to be as brisk as a walker:
_WALK = 2.0  # sizes a second
_TURN_MEMORY = 0.85  # at most; turns are steady for long, but begin and end abruptly
_LEAST_ERROR = 0.2  # sizes; the centroid shifts so far where a piece ends
_LEAST_NOISE = 0.01  # sizes, or radians

Triple = tuple[float, ...]
# The fields of a record that is to be filtered.
FILTER = [("state", np.float64, 6), ("covariance", np.float64, (6, 6)), ("gain", np.float64, 6)]


class Motion(NamedTuple):
    """Each tuple has the three parts of the velocity, in sizes (roots of areas) and radians."""

    turns: bool  # if not, the angle stays 0, and the body's axes are the picture's
    spread: Triple  # the variance of a step
    memory: Triple  # the share of a step that is left in the next
    noise: Triple  # the variance of a measured pose


def learn_motion(blobs: Array, anchor: Array, rate: float) -> Motion:
    """`blobs` are those of single objects, in the order of their `anchor` and then of time."""
    axes = np.exp(2j * blobs["angle"].astype(float))
    elongation = np.median(blobs["major"] / blobs["minor"])
    turns = bool(abs(axes.mean()) < _UPRIGHT and elongation > _ELONGATED)
    angle = np.unwrap(blobs["angle"].astype(float), period=np.pi) * turns
    step = np.diff(blobs["centroid_x"] + 1j * blobs["centroid_y"]) / np.sqrt(blobs["area"][1:])
    step = step * np.exp(-0.5j * (angle[1:] + angle[:-1]))
    steps = np.c_[step.real, step.imag, np.diff(angle)]
    runs = np.flatnonzero(anchor[:-_LAGS] == anchor[_LAGS:])
    if len(runs) < _FEWEST_STEPS:
        spread = np.array([1, 1, turns]) * (_WALK / rate) ** 2 + 1e-8
        return Motion(turns, tuple(spread), (0.9,) * 3, ((5 * _LEAST_NOISE) ** 2,) * 3)
    limit = 2 * np.quantile(abs(steps[runs]), 0.95, axis=0)
    steps = steps.clip(-limit, limit)
    # Noise in the poses enters the covariances at lags 0 and 1 only.
    now, soon, later = ((steps[runs] * steps[runs + lag]).mean(axis=0) for lag in (0, 2, 4))
    memory = np.sqrt((later / np.maximum(soon, 1e-12)).clip(0.5, 0.97))
    spread = np.clip(soon / memory**2, now / 10, now) + (_LEAST_NOISE / 2) ** 2
    noise = np.maximum(now - spread, 0) / 2 + _LEAST_NOISE**2
    memory[2] = min(memory[2], _TURN_MEMORY)
    return Motion(turns, tuple(spread * [1, 1, turns + 1e-6]), tuple(memory), tuple(noise))


def prediction_errors(blobs: Array, anchor: Array, length: int) -> Array:
    """How far steady motion usually errs after each number of frames below `length`, in sizes."""
    place = blobs["centroid_x"] + 1j * blobs["centroid_y"]
    lags, errors = [0], [0.0]
    for lag in (1, 2, 4, 8, 16, 32):
        now = 3 + np.flatnonzero(anchor[: -lag - 3] == anchor[lag + 3 :])
        if len(now) >= _FEWEST_STEPS:
            miss = place[now] + lag * (place[now] - place[now - 3]) / 3 - place[now + lag]
            lags.append(lag)
            errors.append(np.quantile(abs(miss) / np.sqrt(blobs["area"][now]), 0.6))
    slope, far = errors[-1] / lags[-1] if lags[-1] else _LEAST_ERROR, length + lags[-1]
    return _LEAST_ERROR + np.interp(np.arange(length), [*lags, far], [*errors, slope * far])


@subroutine
def predict(body: Any, size: float, motion: Motion) -> None:
    """Move a state on by one frame."""
    state, covariance = body.state, body.covariance
    for part in range(3):
        memory = motion.memory[part]
        state[3 + part] *= memory
        for other in range(6):
            covariance[3 + part, other] *= memory
            covariance[other, 3 + part] *= memory
        disturbance = motion.spread[part] * (1 - memory * memory)
        covariance[3 + part, 3 + part] += disturbance * (size * size if part < 2 else 1.0)
    heading = state[2] + state[5] / 2
    cos, sin = math.cos(heading), math.sin(heading)
    dx, dy = cos * state[3] - sin * state[4], sin * state[3] + cos * state[4]
    state[0], state[1], state[2] = state[0] + dx, state[1] + dy, state[2] + state[5]
    for step in range(12):  # the Jacobian from the left on each column, then from the right
        line = covariance[:, step] if step < 6 else covariance[step - 6]
        turn = line[2] + line[5] / 2
        line[0] += cos * line[3] - sin * line[4] - dy * turn
        line[1] += sin * line[3] + cos * line[4] + dx * turn
        line[2] += line[5]


@subroutine
def observe(body: Any, direction: Triple, value: float, noise: float) -> None:
    """Take in a measurement of the pose's dot product with `direction`."""
    state, covariance, gain = body.state, body.covariance, body.gain
    x, y, angle = direction
    for row in range(6):
        gain[row] = covariance[row, 0] * x + covariance[row, 1] * y + covariance[row, 2] * angle
    noise += gain[0] * x + gain[1] * y + gain[2] * angle
    value -= state[0] * x + state[1] * y + state[2] * angle
    for row in range(6):
        state[row] += gain[row] * value / noise
        for column in range(6):
            covariance[row, column] -= gain[row] * gain[column] / noise


@subroutine
def observe_all(body: Any, equations: Array) -> None:
    """Take in the normal equations of a least-squares fit of the pose: a 3 by 4 matrix [A | b].

    Elimination turns them into three independent measurements.
    """
    for row in range(3):
        own = equations[row]
        if own[row] > 1e-9:
            for below in range(row + 1, 3):
                factor = equations[below, row] / own[row]
                for column in range(4):
                    equations[below, column] -= factor * own[column]
            observe(body, (own[0], own[1], own[2]), own[3], own[row])
