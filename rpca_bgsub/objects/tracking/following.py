"""Follows each object from the end of its piece, through groups and behind things.

A follower has arrived when it lies on the first blob of another single object's piece. Run
backwards, the same finds where each piece came from.
"""

from typing import NamedTuple

import numpy as np

from rpca_bgsub.objects.tracking.blobs import Array, Window
from rpca_bgsub.objects.tracking.follower import FOLLOWER, STATE, ride
from rpca_bgsub.objects.tracking.motion import Motion
from rpca_bgsub.objects.tracking.splitting import Scratch, fit
from rpca_bgsub.runtime.compiled import aliasing_kernel, subroutine

_GONE = 3  # frames on no blob after which one at the picture's edge has left
_RUN_UP = 3  # times the patience: the frames in which those that begin in a group are sought
_CREDIT = 4  # frames on no blob for each that it was seen in; so specks are soon given up
_ARRIVED = 0.3  # the support that a follower needs from the piece that it reaches
_BLOCK = 4096  # states that are gathered at a time


class Followed(NamedTuple):
    """What became of each anchor's follower."""

    start: Array  # of `STATE`: in the anchor's last frame
    arrival: Array  # the anchor that it reached, or -1
    trust: Array  # the chance that this is right
    leaves: Array  # whether it left the picture or the window instead
    states: Array  # of `STATE`: in each frame on the way, anchor after anchor
    bounds: Array  # where each anchor's states begin, and where the last one's end

    @property
    def covered(self) -> Array:
        """The number of frames in which each follower lay on a blob."""
        return np.bincount(self.states["anchor"], self.states["unseen"] == 0, len(self.start))

    def path(self, anchor: int) -> Array:
        return self.states[self.bounds[anchor] : self.bounds[anchor + 1]]


def follow(
    window: Window, anchor: Array, ends: Array, motion: Motion, patience: int
) -> tuple[Followed, Followed]:
    """Follow all anchors, which are the pieces that hold one object, forwards and backwards.

    `anchor` is each blob's, or -1. `ends` has their first and their last blobs as two rows.
    A follower gives up after `patience` frames on no blob, in all.
    """
    frames, live, sweeps = np.arange(window.length), np.empty(0, FOLLOWER), []
    # Objects that begin in a group have no anchor yet, but their outlines must not mislead the
    # others. So each sweep starts with the followers that the one before ended with.
    for order, way in ((frames[: _RUN_UP * patience], -1), (frames, 1), (frames, -1)):
        live = live[(live["shown"]["unseen"] == 0) & (live["blob"] >= 0)]
        live["state"][:, 3:] *= -1
        live["shown"]["anchor"] = -1 - np.arange(len(live))
        followed, live = _sweep(window, order[::way], anchor, ends[::way], motion, patience, live)
        sweeps.append(followed)
    return sweeps[1], sweeps[2]


def _followed(start: Array, states: Array, arrival: Array, doubt: Array, end: int) -> Followed:
    states = states[np.argsort(states["anchor"], kind="stable")]
    bounds = np.searchsorted(states["anchor"], np.arange(len(start) + 1))
    final, went = start.copy(), np.diff(bounds) > 0
    final[went] = states[bounds[1:][went] - 1]
    leaves = (final["at_edge"] > 0) | ((final["frame"] == end) & (final["unseen"] == 0))
    return Followed(start, arrival, np.exp(-doubt), leaves & (arrival < 0), states, bounds)


def _sweep(
    window: Window,
    frames: Array,
    anchor: Array,
    ends: Array,
    motion: Motion,
    patience: int,
    unnamed: Array,
) -> tuple[Followed, Array]:
    """What became of the anchors' followers, and all those that are left at the end."""
    anchors, count = ends.shape[1], len(unnamed)
    followers = np.zeros(2 * anchors + count, FOLLOWER)  # each anchor's own, then the live ones
    own, live = followers[:anchors], followers[anchors:]
    live[:count] = unnamed
    arrival, doubt = np.full(anchors, -1), np.zeros(anchors)
    scratch, free = Scratch.of(len(live), window), np.empty(len(anchor), int)
    first, last = ends.copy()  # the copies have one layout to compile
    given = window, frames.copy(), anchor, first, last, motion, patience
    arrays = own, live, followers.view(np.int64).reshape(len(followers), -1), arrival, doubt
    blocks, done = [], 0
    while done < len(frames):
        states = np.empty((_BLOCK + len(live), STATE.itemsize // 8), np.int64)
        done, count, stored = _advance(*given, *arrays, scratch, free, states, done, count)
        blocks.append(states[:stored])
    path = np.concatenate(blocks).ravel().view(STATE)
    return _followed(own["shown"].copy(), path, arrival, doubt, frames[-1]), live[:count]


@aliasing_kernel
def _advance(
    window: Window,
    frames: Array,
    anchor: Array,
    first: Array,
    last: Array,
    motion: Motion,
    patience: int,
    own: Array,
    live: Array,
    words: Array,
    arrival: Array,
    doubt: Array,
    scratch: Scratch,
    free: Array,
    states: Array,
    done: int,
    count: int,
) -> tuple[int, int, int]:
    """Go on until `states` is full. Returns the frames done, and the live followers and states.

    `words` has the records of `own` and then of `live` as plain numbers, by which they are copied.
    """
    stored = 0
    while done < len(frames) and stored + count <= len(states):
        frame = frames[done]
        here = range(window.first_blob[frame], window.first_blob[frame + 1])
        if count and done:
            unclaimed = 0
            for blob in here:
                free[unclaimed] = blob
                unclaimed += anchor[blob] < 0 or first[anchor[blob]] == blob
            fit(live[:count], window, free[:unclaimed], motion, patience, scratch)
        kept = 0
        for number in range(count):
            follower, record = live[number], words[len(own) + number]
            shown = follower.shown
            reached = anchor[follower.blob] if follower.blob >= 0 else -1
            if reached >= 0 and shown.support > _ARRIVED:
                if shown.anchor >= 0:
                    arrival[shown.anchor], doubt[shown.anchor] = reached, follower.doubt
                if shown.support > own[reached].shown.support:
                    _copy(record, words[reached])
            elif follower.patience > 0 and not (shown.at_edge and shown.unseen > _GONE):
                follower.patience -= shown.unseen > 0
                shown.frame = frame
                _copy(record, states[stored])
                stored += shown.anchor >= 0
                _copy(record, words[len(own) + kept])
                kept += 1
        count = kept
        for blob in here:
            number = anchor[blob]
            if number >= 0:
                follower, left = own[number], abs(window.frame[last[number]] - frame)
                outline = window.points[window.first_point[blob] : window.first_point[blob + 1]]
                ride(follower, window.blobs[blob], outline, blob == first[number], left, motion)
                if not left:
                    follower.shown.anchor, follower.shown.frame = number, frame
                    follower.doubt = follower.shown.unseen = 0
                    follower.patience = min(patience, _CREDIT * follower.age)
                    _copy(words[number], words[len(own) + count])
                    count += 1
        done += 1
    return done, count, stored


@subroutine
def _copy(source: Array, target: Array) -> None:
    for word in range(len(target)):
        target[word] = source[word]
