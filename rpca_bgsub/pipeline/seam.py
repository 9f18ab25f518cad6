"""Whether the first frames of one file go on from the last frames of another.

The change across the seam is compared with the changes between the frames on either side of it.
Each pixel is matched with the nearby pixels of the other frame, so that an object which has moved
on a little leaves no trace, and one that has jumped, as between two trials, does.
"""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low
from typing import Literal

import cv2
import numpy as np

from rpca_bgsub import media
from rpca_bgsub.background.colour import ColourTransform
from rpca_bgsub.background.filters import Floats, box_blur, square
from rpca_bgsub.background.scale import Reduced, Scale
from rpca_bgsub.errors import ClipError

# "tight" is as close as neighbouring frames are. "loose" would be, had a second been lost.
Seam = Literal["tight", "loose", "broken"]

_END_FRAMES = 4  # compared at each end of a file
_HEADER_SLACK = 4  # frames by which a header's count may be too high without a second pass
_RECENT = 15  # intervals whose median is how long the last frame lasts
_TOLERANCE = 16  # levels; a new keyframe changes a compressed picture by less
# The least and most levels by which it changes the median pixel; more where there is contrast.
_SAME_VIEW = 2, 6
_STEPS = (0.5, 1, 2, 4, 8)  # working pixels that objects may move from one frame to the next
_TIGHT_FRAMES = 3  # such steps across a tight seam; recorders drop a frame or two there
_STRAY_PIXELS = 4  # working pixels that may stay unexplained


@dataclass(frozen=True)
class Ends:
    """A file's first and last frames at working size, and its length."""

    scale: Scale
    head: list[Reduced]
    tail: list[Reduced]
    frames: int  # with those that cannot be decoded
    last_time: float
    interval: float


def read_ends(clip: media.Clip) -> Ends:
    """Count the frames, and decode only those at the ends."""
    scale = Scale.of(clip.layout)
    head: list[Reduced] = []
    tail: deque[Reduced] = deque(maxlen=_END_FRAMES)
    times: deque[float] = deque(maxlen=_RECENT + 1)
    count, expected = 0, clip.expected_frames or 0

    seen = set()
    for index, time, load, _ in clip.offers():
        count = index + 1
        times.append(time)
        is_near_end = abs(index + _END_FRAMES / 2 - expected) <= _HEADER_SLACK + 2
        if (index < _END_FRAMES or is_near_end) and (planes := load()):
            seen.add(index)
            tail.append(scale.reduce(planes))
            head += [tail[-1]] * (index < _END_FRAMES)
    last = range(max(0, count - _END_FRAMES), count)
    if not seen.issuperset(last):
        loaded = (offer.load() for offer in clip.offers() if offer.frame in last)
        tail = deque(scale.reduce(planes) for planes in loaded if planes)
    if not (head and tail):
        raise ClipError("its first or last frames cannot be decoded")
    intervals = [later - earlier for earlier, later in pairwise(times)] or [float(1 / clip.rate)]
    return Ends(scale, head, list(tail), count, times[-1], median_low(intervals))


def judge_seam(earlier: Ends, later: Ends) -> Seam:
    if earlier.scale != later.scale or min(earlier.frames, later.frames) < 2:  # a still is no clip
        return "broken"
    colour = ColourTransform.of(later.scale.layout, [*earlier.tail, *later.head])
    before, after = (
        [box_blur(np.dstack(tuple(colour.picture(frame))), 3) for frame in frames]
        for frames in (earlier.tail, later.head)
    )
    seam, neighbours = (before[-1], after[0]), [*pairwise(before), *pairwise(after)]
    usual = max((_median_change(*pair) for pair in neighbours), default=0)
    contrast = _median_change(after[0], after[0][::-1, ::-1])
    if _median_change(*seam) > 2 * usual + np.clip(contrast / 3, *_SAME_VIEW):
        return "broken"
    usual_for = {
        step: max((_unexplained(*pair, step) for pair in neighbours), default=0) for step in _STEPS
    }

    def holds(frames: float, step: float) -> bool:
        return _unexplained(*seam, frames * step) <= 2 * usual_for[step] + _STRAY_PIXELS

    if all(holds(_TIGHT_FRAMES, step) for step in _STEPS):
        return "tight"
    # The objects' speed is the step that explains most of what changes between neighbours.
    fast_enough = (step for step in _STEPS if usual_for[step] <= usual_for[_STEPS[0]] / 4)
    speed = next(fast_enough, _STEPS[-1])
    return "loose" if holds(max(1 / later.interval, 2 * _TIGHT_FRAMES), speed) else "broken"


def _median_change(one: Floats, other: Floats) -> float:
    return float(np.median(np.abs(one[::3, ::3] - other[::3, ::3]).max(axis=2)))


def _unexplained(one: Floats, other: Floats, distance: float) -> int:
    """The pixels of either picture that are unlike all within `distance` in the other."""
    near = square(2 * int(min(distance, max(one.shape) / 4)) + 1)
    outside = np.zeros(one.shape, bool)
    for picture, around in ((one, other), (other, one)):
        outside |= picture > cv2.dilate(around, near) + _TOLERANCE
        outside |= picture < cv2.erode(around, near) - _TOLERANCE
    return int(np.count_nonzero(outside[..., 0] | outside[..., 1] | outside[..., 2]))
