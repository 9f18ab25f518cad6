"""Choose the empty scene, or plate, from thumbnails in even light.

Each cell takes the mode of its samples' colours. The commonest colour is often someone who waits,
so the samples do not vote alike: the sparse step says which of two looks holds the object.
"""

import numpy as np

from rpca_bgsub.background.filters import Flags, Floats, component_means, distance
from rpca_bgsub.background.pixel_fit import Mapper
from rpca_bgsub.runtime.compiled import kernel

SAME_COLOUR = 10.0  # levels, summed over luma and chroma, within which two colours are one
SAME_CHANGES = 4.0  # of the usual change between samples in the calm cells, where that is more
GHOST_WEIGHT = 2.0  # log votes for each logit of the sparse step's verdict
ORDER_PRIOR = 1.5  # logits; a look that comes first is likelier the empty scene than a later one
MOST_LOG_VOTES = 16.0
_BAND = 4  # rows of cells, whose samples fit a core's cache


def colour_tolerance(thumbnails: Floats) -> float:
    """The distance within which two colours count as the same."""
    changes = np.median(distance(thumbnails[1:, :, ::3, ::3], thumbnails[:-1, :, ::3, ::3]), axis=0)
    return max(SAME_COLOUR, SAME_CHANGES * float(np.quantile(changes, 1 / 4)))


def choose_plate(thumbnails: Floats, tolerance: float, log_votes: Floats, mapper: Mapper) -> Floats:
    """For (samples, 3, rows, columns), each cell's mean over the look that has most votes."""

    def in_band(top: int) -> Floats:
        looks = np.ascontiguousarray(thumbnails[:, :, top : top + _BAND])
        return _commonest(looks, tolerance, log_votes[:, top : top + _BAND])

    return np.concatenate(list(mapper(in_band, range(0, thumbnails.shape[2], _BAND))), axis=1)


def _commonest(thumbnails: Floats, tolerance: float, log_votes: Floats) -> Floats:
    votes = np.exp(log_votes)
    support = np.zeros_like(votes)
    _add_support(thumbnails, votes, tolerance, np.empty_like(votes[0, 0]), support)
    # A look that shows only once is chosen only where all are such.
    best = (support + 1e-6 * votes).argmax(axis=0)
    mode = np.take_along_axis(thumbnails, best[None, None], axis=0)[0]
    shares = (distance(thumbnails, mode) < tolerance) * votes
    return np.asarray(np.einsum("tcyx,tyx->cyx", thumbnails, shares / shares.sum(axis=0)))


def revised_votes(
    log_votes: Floats, marked: Flags, ghost_logits: Floats, is_plate: Flags
) -> Floats:
    """New log votes for the cells that the sparse step has `marked`; the others keep theirs.

    A marked region has one verdict, the mean of its `ghost_logits`: above zero the object is in
    the plate, and the sample shows what lies behind it. Time has a say too. Things are brought
    more often than they are taken away, and a look that comes and goes again was a visitor.
    """
    before, after = (~np.maximum.accumulate(is_plate[::way])[::way] for way in (1, -1))
    logits = ghost_logits + np.float32(ORDER_PRIOR) * (before.astype("f") - ~(before | after))
    revised = log_votes.copy()
    for cells, own, out in zip(marked, logits, revised, strict=True):
        verdicts, own = component_means(cells, own)[0, cells], own[cells]
        # An object that touches its own ghost must not be voted into the plate along with it.
        verdicts = np.where((verdicts > 0) & (own < 0), own, verdicts)
        out[cells] = np.clip(GHOST_WEIGHT * verdicts, -MOST_LOG_VOTES, MOST_LOG_VOTES)
    return revised


@kernel
def _add_support(
    thumbnails: Floats, votes: Floats, tolerance: float, shared: Floats, support: Floats
) -> None:
    """For each sample and cell, add up the votes of the other samples with a like colour.

    A pair counts by its weaker vote, so one wrong verdict cannot carry a look.
    """
    count, _, rows, columns = thumbnails.shape
    for y in range(rows):
        for t in range(count):
            for u in range(t):
                for x in range(columns):
                    apart = (
                        abs(thumbnails[t, 0, y, x] - thumbnails[u, 0, y, x])
                        + abs(thumbnails[t, 1, y, x] - thumbnails[u, 1, y, x])
                        + abs(thumbnails[t, 2, y, x] - thumbnails[u, 2, y, x])
                    )
                    shared[x] = max(np.float32(1) - apart / np.float32(tolerance), np.float32(0))
                for x in range(columns):
                    shared[x] *= min(votes[t, y, x], votes[u, y, x])
                for x in range(columns):
                    support[t, y, x] += shared[x]
                for x in range(columns):
                    support[u, y, x] += shared[x]
