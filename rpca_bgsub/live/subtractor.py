"""A background subtractor with OpenCV's interface."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.config.settings import Settings
from rpca_bgsub.errors import UsageError
from rpca_bgsub.frames import BlindReason, Mask
from rpca_bgsub.live.arrays import ArrayFeed


class Subtractor:
    """Masks the objects in each frame of a fixed camera, from the frames before it alone.

    It stands in for `cv2.createBackgroundSubtractorMOG2()`. The background and its changes with
    the light are tracked by recursive Robust PCA [1]_, and the learned sparse step of `separate`
    finds the objects. Memory is constant. Use one instance for each camera, on any thread.

    Parameters
    ----------
    fps : float, default 25
        The rate of the frames that it is given, which turns `hold` into frames.
    hold, sensitivity, min_area, roi, ignore, background, config : optional
        The command's options of these names.

    Attributes
    ----------
    blind : {"no signal", "camera moving"} or None
        Why the last frame could not be judged. Its mask is then empty.

    Raises
    ------
    UsageError
        If an option is wrong.

    References
    ----------
    .. [1] N. Vaswani, T. Bouwmans, S. Javed and P. Narayanamurthy, "Robust subspace learning",
       IEEE Signal Processing Magazine 35(4), 2018.

    Examples
    --------
    >>> import numpy as np
    >>> subtractor = Subtractor(hold="60s")
    >>> frame = np.random.default_rng(0).integers(60, 110, (48, 64), np.uint8)
    >>> int(sum(subtractor.apply(frame).max() for _ in range(10)))
    0
    >>> frame[20:32, 30:42] = 240
    >>> int(subtractor.apply(frame)[26, 36]), bool(subtractor.getBackgroundImage()[26, 36] < 110)
    (255, True)
    """

    def __init__(
        self,
        *,
        fps: float | None = None,
        hold: float | str | None = None,
        sensitivity: float | None = None,
        min_area: int | None = None,
        roi: Any = None,
        ignore: Any = None,
        background: str | Path | None = None,
        config: str | Path | None = None,
    ) -> None:
        regions = {"roi": roi, "ignore": ignore, "background": background}
        self._settings = Settings.parse(
            config, fps=fps, hold=hold, sensitivity=sensitivity, min_area=min_area, **regions
        )
        self._feed = ArrayFeed(self._settings, is_bgr=True)
        self.blind: BlindReason | None = None

    def apply(
        self, image: NDArray[Any], fgmask: Mask | None = None, learningRate: float = -1
    ) -> Mask:
        """Mask the next frame, and learn from it.

        Parameters
        ----------
        image : ndarray of uint8 or uint16, shape (H, W) or (H, W, 3)
            Grey or BGR; an alpha channel is passed over. It is left unchanged, and not kept.
        fgmask : ndarray, optional
            Receives the mask, if it has the mask's shape and type.
        learningRate : float, optional
            As in OpenCV: 0 learns nothing, 1 starts afresh from this frame, and a negative rate
            is chosen automatically.

        Returns
        -------
        ndarray of uint8, shape (H, W)
            255 on objects and 0 elsewhere, shadows included.

        Raises
        ------
        ClipError
            If `image` is no frame, or differs from the first one in size, channels or depth.
        """
        if not learningRate <= 1:
            raise UsageError(f"learningRate cannot be {learningRate}; give 0 to 1, or -1")
        if learningRate == 1:
            self._feed = ArrayFeed(self._settings, is_bgr=True)
        separation = self._feed.separate(image, learningRate if 0 <= learningRate < 1 else None)
        self.blind, mask = separation.blind, separation.mask
        if fgmask is None or (fgmask.shape, fgmask.dtype) != (mask.shape, mask.dtype):
            return np.require(mask, requirements="W")  # the caller may draw on it
        np.copyto(fgmask, mask)
        return fgmask

    def getBackgroundImage(self) -> NDArray[Any] | None:
        """The empty scene in the present light.

        Returns
        -------
        ndarray or None
            Grey or BGR, at the frames' size and depth. None before the first frame.
        """
        planes = self._feed.background()
        return None if planes is None else cv2.merge(planes[::-1])
