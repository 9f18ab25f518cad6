"""One frame's result, as `stream` yields it."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rpca_bgsub import media
from rpca_bgsub.frames import Planes, Separation
from rpca_bgsub.outputs.foreground import masked_image


class SeparatedFrame:
    """One frame's result, as `stream` yields it.

    The arrays are yours to keep and change. A picture is converted only when you ask for it.

    Attributes
    ----------
    index : int
        The frame's number in the whole input, from 0.
    time : float
        Seconds on the input's own clock.
    mask : ndarray of uint8, shape (H, W)
        255 on objects and 0 elsewhere.
    blind : {"no signal", "camera moving"} or None
        Why the frame cannot be judged. Its mask is then empty.
    image, background, foreground : ndarray, shape (H, W) or (H, W, 3)
        The input, the scene without the objects, and the input under the mask. They are grey or
        RGB, and uint16 above 8 bits.

    Examples
    --------
    >>> from rpca_bgsub import stream
    >>> frame = next(stream("corridor.mp4", start=2))
    >>> frame.index, frame.time, frame.blind, frame.mask.shape
    (50, 2.0, None, (48, 48))
    >>> bool(frame.foreground[frame.mask == 0].any())
    False
    """

    def __init__(self, separation: Separation, clip: media.Clip) -> None:
        self._separation, self._clip = separation, clip
        self.index = separation.frame.index
        self.time = separation.frame.time
        self.mask = separation.mask.copy()
        self.blind = separation.blind

    @cached_property
    def image(self) -> NDArray[Any]:
        return self._picture(self._separation.frame.planes)

    @cached_property
    def background(self) -> NDArray[Any]:
        assert self._separation.background
        return self._picture(self._separation.background)

    @cached_property
    def foreground(self) -> NDArray[Any]:
        if self._separation.foreground:
            return self._picture(self._separation.foreground)
        return masked_image(self._separation, self._clip)

    def _picture(self, planes: Planes) -> NDArray[Any]:
        picture = media.to_image(planes, self._clip)
        # The caller may draw on it, while the stages still read the planes.
        return picture.copy() if np.may_share_memory(picture, planes[0]) else picture
