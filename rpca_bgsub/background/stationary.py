"""Find what has kept still for longer than `--hold`, and so joins the background."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.background.coarse_fit import CoarseFit
from rpca_bgsub.background.filters import Floats, distance, square

PASSING_SAMPLES = 6  # a settled object may be hidden by passers-by for this many in a row
SAME_OBJECT = 1.5  # tolerances between its colours in two samples


@dataclass(frozen=True)
class StationaryObjects:
    """One entry for each cell of each settled object. Times are frame numbers."""

    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    settled: NDArray[Any]  # the first frame in which it is background
    last_seen: NDArray[Any]  # the last sample that shows it
    gone: NDArray[Any]  # a frame by which it has surely left
    weights: Floats  # (entries, samples): which samples show it

    def may_change(self, earlier: int, later: int) -> bool:
        """Whether an object settles between two frames, or may leave."""
        if not len(self.rows):
            return False
        is_leaving = (self.last_seen < later) & (earlier < self.gone)
        return bool(((self.settled <= later) & ((earlier < self.settled) | is_leaving)).any())


def find_stationary(
    coarse: CoarseFit, indices: NDArray[Any], clock: NDArray[Any]
) -> StationaryObjects:
    """`indices` and `clock` give each sample's frame number, and its time in holds.

    A cell holds a stationary object once it has been occluded by the same colour for a hold. The
    samples that show that colour, and not someone passing in front, give the object's look.
    """
    count, *shape = coarse.occluded.shape
    sample, row, column, arrival = _overdue(coarse, clock)
    # The samples come in order, so reversed, each object's first mention is its last sighting.
    key = np.ravel_multi_index((row, column, arrival), (*shape, count))
    last = len(key) - 1 - np.unique(key[::-1], return_index=True)[1]
    sample, row, column, arrival = sample[last], row[last], column[last], arrival[last]

    during = (np.arange(count) >= arrival[:, None]) & (np.arange(count) <= sample[:, None])
    colours = coarse.even[:, :, row, column].transpose(2, 0, 1)
    ordered = np.sort(np.where(during[..., None], colours, np.inf), axis=1)
    median = ordered[np.arange(len(row)), (sample - arrival) // 2]
    apart = np.where(during, np.abs(colours - median[:, None]).sum(axis=2), np.inf)
    reach = apart.min(axis=1) + SAME_OBJECT * coarse.tolerance
    shows = apart <= reach[:, None]
    later = np.r_[indices, np.full(PASSING_SAMPLES, np.inf)]
    return StationaryObjects(
        rows=row,
        columns=column,
        settled=np.interp(clock[arrival] + 1, clock, indices),
        last_seen=indices[sample],
        gone=later[sample + PASSING_SAMPLES],
        weights=shows.astype(np.float32),
    )


def _overdue(coarse: CoarseFit, clock: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """Sample, row, column and sample of arrival, wherever the same thing has lain for a hold."""
    count = len(clock)
    overdue = np.zeros(coarse.occluded.shape, np.uint16)  # the sample of arrival, plus one
    arrivals = np.empty_like(overdue)
    for now in range(count if clock[-1] - clock[0] >= 1 else 0):
        arrivals[now] = now
        unbroken = coarse.occluded[now].copy()
        for before in range(now - 1, max(-1, now - 1 - PASSING_SAMPLES), -1):
            unbroken &= coarse.occluded[before]
            if not unbroken.any():
                break
            apart = distance(coarse.even[now], coarse.even[before])
            same = unbroken & (apart < SAME_OBJECT * coarse.tolerance)
            np.minimum(arrivals[now], arrivals[before], out=arrivals[now], where=same)
        own = (arrivals[now] + 1) * (clock[now] - clock[arrivals[now]] >= 1)
        # The object's edge reaches into cells that it is too thin to cover.
        overdue[now] = np.where(own, own, cv2.dilate(own, square(5)))
    places = np.nonzero(overdue)
    return *places, overdue[places].astype(np.intp) - 1
