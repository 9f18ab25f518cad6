"""Joins anchors, the pieces that hold one object, into tracks by one optimal assignment.

Every cost is in nats: minus the log of how likely it is that one anchor continues another.
"""

import math

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from rpca_bgsub.objects.tracking.blobs import Array
from rpca_bgsub.objects.tracking.following import Followed
from rpca_bgsub.runtime.compiled import kernel

_CANDIDATES = 20  # links that are weighed at each end of an anchor
_UNFOLLOWED = 3.0  # a link that one of its two followers does not confirm
_HIDDEN = 2.0  # and each second of it in which the object would lie on no blob
_ASTRAY, _NEAR, _FAR = 2.0, 0.5, 3.0  # and more, as they pass between so many sizes apart
_COASTING = 2.0  # seconds after which an object's last velocity says no more


def candidates(forward: Followed, backward: Followed, frames: Array, errors: Array) -> Array:
    """The links worth weighing, as two rows of anchors: the earlier and the later.

    They are those that followers made, and those to the nearest and longest anchors.
    """
    links = []
    for way, own, other in ((1, forward, backward), (-1, backward, forward)):
        times, (x, y, _) = way * other.start["frame"], other.start["pose"].T.copy()
        bonus = np.log(frames) / 2
        for anchor, end in enumerate(own.start):
            gaps = times - way * end["frame"]
            beyond = np.flatnonzero(gaps > 0)
            apart = np.hypot(x[beyond] - end["pose"][0], y[beyond] - end["pose"][1])
            costs = np.log(apart / np.sqrt(end["area"]) + errors[gaps[beyond]]) - bonus[beyond] / 2
            nearest = beyond[np.argsort(costs + np.log(gaps[beyond]) / 2)[:_CANDIDATES]]
            chosen = [*nearest.tolist(), own.arrival[anchor]]
            links += [(anchor, target)[::way] for target in chosen if target >= 0]
    return np.unique(np.array(links, int).reshape(-1, 2), axis=0).T


def motion_costs(
    links: Array,
    forward: Followed,
    backward: Followed,
    errors: Array,
    rate: float,
    *,
    may_leave: bool,
) -> Array:
    """How badly the motion on each side of a link predicts the other, and followers disagree.

    `errors` has the usual error of such a prediction after each number of frames, in sizes.
    """
    ends = forward.start[links[0]], backward.start[links[1]]
    frames = ends[1]["frame"] - ends[0]["frame"]
    size = np.sqrt(np.maximum(ends[0]["area"], ends[1]["area"]))
    usual, ahead = errors[frames], np.minimum(frames, _COASTING * rate + 1)[:, None]
    cost, trust = np.zeros(len(frames)), np.zeros(len(frames))
    for followed, (own, other), (source, target) in (
        (forward, ends, links),
        (backward, ends[::-1], links[::-1]),
    ):
        miss = np.hypot(*((own["pose"] - other["pose"])[:, :2] + ahead * own["step"]).T) / size
        cost += 1.5 * np.log1p((miss / usual) ** 2 / 2) + np.log1p(usual)  # Student's t
        trust += (followed.arrival[source] == target) * followed.trust[source]
    hidden = np.maximum(frames - 1 - forward.covered[links[0]] - backward.covered[links[1]], 0)
    waiting = _HIDDEN * hidden / rate if may_leave else np.log1p(hidden / rate)
    paths = [(each.states["pose"].copy(), each.bounds) for each in (forward, backward)]
    closest = np.where(frames > 1, np.inf, 0)
    _find_closest(closest, links.copy(), frames - 1, *paths[0], *paths[1])
    astray = _ASTRAY * np.log1p(np.minimum(closest / size, _FAR) ** 2 / _NEAR**2)
    if may_leave:  # behind a post they only coast, and cannot be expected to meet
        astray *= 1 - hidden / frames
    return cost * (1 - trust / 4) + (_UNFOLLOWED + astray / 2) * (2 - trust) + waiting


@kernel
def _find_closest(
    closest: Array,
    links: Array,
    gaps: Array,
    ahead: Array,
    ahead_bounds: Array,
    behind: Array,
    behind_bounds: Array,
) -> None:
    """Find how near each link's two followers come. Both may stray, but then they meet."""
    for link in range(len(gaps)):
        early, late = links[0, link], links[1, link]
        for step in range(min(gaps[link], ahead_bounds[early + 1] - ahead_bounds[early])):
            one, other = ahead_bounds[early] + step, behind_bounds[late] + gaps[link] - 1 - step
            if other < behind_bounds[late + 1]:
                dx, dy = ahead[one, 0] - behind[other, 0], ahead[one, 1] - behind[other, 1]
                closest[link] = min(closest[link], math.hypot(dx, dy))


def assign(
    links: Array, costs: Array, births: Array, worth: Array, count: int | None
) -> list[list[int]]:
    """The cheapest tracks, as lists of anchors; at most `count`, if that is given.

    `births` has two rows: the cost of a track that begins with each anchor, and that ends with it.
    To leave an anchor out costs its `worth`. Rows of the assignment are the anchors' ends and the
    tracks' births; columns are the anchors' beginnings and the tracks' deaths.
    """
    total = len(worth)
    anchors = np.arange(total)
    if count and count < total:
        slots, anchor = (grid.ravel() for grid in np.meshgrid(np.arange(count), anchors))
        idle = np.arange(count), np.arange(count)
    else:
        slots = anchor = anchors
        # The birth and the death that a link or an omission saves are paired with each other.
        idle = np.r_[links[1], anchors], np.r_[links[0], anchors]
    rows = np.r_[links[0], anchors, total + slots, anchor, total + idle[0]]
    columns = np.r_[links[1], anchors, anchor, total + slots, total + idle[1]]
    weights = np.r_[costs, worth, births[:, anchor].ravel(), np.zeros(len(idle[0]))]
    # Whole numbers above zero: the solver takes zero for no edge, and rounding can make it loop.
    weights = np.rint(100 * (weights - weights.min())) + 1
    graph = coo_array((weights, (rows.astype(np.int32), columns.astype(np.int32)))).tocsr()
    following = min_weight_full_bipartite_matching(graph)[1].tolist()
    tracks = [[first] for first in following[total:] if first < total]
    for track in tracks:
        while (anchor := following[track[-1]]) < total:
            track.append(anchor)
    return sorted(tracks)
