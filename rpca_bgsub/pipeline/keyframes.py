"""Move samples towards their keyframes, since a frame far from one is dear to decode.

They move only where keyframes come about as often as samples. Elsewhere they would bunch up, and
miss what happens between the bunches.
"""

import math
from collections.abc import Iterable
from itertools import groupby

FURTHEST_MOVE = 1.5  # usual gaps between two samples
CLUSTERED = 0.5  # share of the frames after a keyframe that the moved samples fill
UNMOVED_SHARE = 1 / 8  # of the keyframes leave their samples in place, to show the codec's drift


def near_keyframes(wanted: Iterable[tuple[int, int]], density: float, earliest: int) -> list[int]:
    """Rising frames, from `earliest` on, that stand in for the `wanted` ones.

    Each of those comes with its depth after its keyframe. They are this `density` of all frames.
    """
    places = [earliest - 1]
    for keyframe, group in groupby(wanted, key=lambda pair: pair[0] - pair[1]):
        depths = [depth for _, depth in group]
        is_spared = keyframe * math.sqrt(2) % 1 <= UNMOVED_SHARE  # in step with no spacing
        stays = is_spared or depths[-1] * density > FURTHEST_MOVE
        squeeze = 1 if stays else min(density / CLUSTERED, 1)
        for depth in depths:
            places.append(max(keyframe + round(depth * squeeze), places[-1] + 1))
    return places[1:]
