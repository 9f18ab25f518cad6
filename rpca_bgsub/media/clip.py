"""An opened input: its frames within a time range, and what is known about them."""

import math
from collections.abc import Generator
from contextlib import closing
from threading import Lock

import numpy as np

from rpca_bgsub.errors import ClipError
from rpca_bgsub.frames import Frame, Offer
from rpca_bgsub.media.read.faults import FaultLog
from rpca_bgsub.media.read.footage import Footage, Slot

_ROUNDING = 1e-6  # seconds; a frame this near to a limit of the range is on it
_LEVEL_SAMPLES = 24  # frames that the display window is measured on
_STRAY_PIXELS = 0.0005  # share of a frame at each end of its range: dead and hot pixels
_STRAY_FRAMES = 0.05  # share of the frames at each end: flashes and blank frames
_LEVEL_MARGIN = 0.05  # share of the measured span added at each end
_NARROW = 0.25  # share of the full range; below it, 8 bits would leave under 64 levels


class Clip:
    """A `FrameSource` over the frames from `start` up to, but not including, `end` seconds.

    A frame that cannot be decoded keeps its number and its time but is not yielded, so damage
    does not shift the frames after it, and a pass need not decode a frame to count it.
    """

    def __init__(self, footage: Footage, start: float | None, end: float | None) -> None:
        self.layout = footage.layout
        self.can_skip = footage.can_skip
        self.rate = footage.rate
        self.pixel_aspect = footage.pixel_aspect
        self.colour = footage.colour
        self.warnings = list(footage.warnings)
        self._footage = footage
        self._start = (start or 0) - _ROUNDING
        self._end = math.inf if end is None else end - _ROUNDING
        self._window: tuple[int, int] | None = None
        self._measuring = Lock()

    @property
    def expected_frames(self) -> int | None:
        """An estimate from the header, good enough for a progress bar."""
        last = min(self._footage.count or math.inf, self._end * self.rate)
        if last == math.inf:
            return None
        return max(0, math.ceil(last) - max(0, math.ceil(self._start * self.rate))) or None

    def frames(self) -> Generator[Frame, None, None]:
        """Start a pass. One that runs to its end completes `warnings`."""
        log = FaultLog(self._start, self._end)
        has_begun = gap_is_pending = False
        with closing(self._in_range(self._footage.every_slot(log))) as slots:
            for index, slot in slots:
                # A gap before a frame that cannot be decoded passes to the next one.
                gap_is_pending |= slot.after_gap and has_begun
                has_begun = True
                if planes := slot.load():
                    yield Frame(index, slot.time, planes, gap_is_pending)
                    gap_is_pending = False
        self.warnings = self._footage.warnings + log.warnings()

    def offers(self) -> Generator[Offer, None, None]:
        """Start a pass that decodes only what is asked for, as far as the codec allows."""
        with closing(self._in_range(self._footage.slots(FaultLog(0, 0)))) as slots:
            for index, slot in slots:
                yield Offer(index, slot.time, slot.load, slot.depth)

    def _in_range(
        self, slots: Generator[Slot, None, None]
    ) -> Generator[tuple[int, Slot], None, None]:
        time = 0.0
        with closing(slots):
            for index, slot in enumerate(slots):
                if (time := slot.time) >= self._end:
                    break
                if time >= self._start:
                    yield index, slot
        if time < self._start:
            raise ClipError(
                f"the last frame is at {time:.2f} s; give an earlier --start, "
                "or for a time of day its date too"
            )

    @property
    def levels(self) -> tuple[int, int] | None:
        """The values shown as black and as white, for deep footage that spans a narrow range."""
        if self.layout.bits == 8 or self.colour.is_hdr:  # HDR's values are absolute brightness
            return None
        with self._measuring:
            low, high = self._window = self._window or self._measure_window()
        return (low, high) if high - low < _NARROW * 2**self.layout.bits else None

    def _measure_window(self) -> tuple[int, int]:
        top = 2**self.layout.bits - 1
        stride = max(1, (self.expected_frames or _LEVEL_SAMPLES**2) // _LEVEL_SAMPLES)
        channels = 3 if self.layout.model == "rgb" else 1
        ranges = [
            np.quantile(planes[:channels], (_STRAY_PIXELS, 1 - _STRAY_PIXELS))
            for offer in self.offers()
            if offer.frame % stride == 0 and (planes := offer.load())
        ]
        lows, highs = np.transpose(ranges or [np.array((0, top))])
        low = np.quantile(lows, _STRAY_FRAMES, method="nearest")
        high = np.quantile(highs, 1 - _STRAY_FRAMES, method="nearest")
        margin = max(1, _LEVEL_MARGIN * (high - low))
        return max(0, round(low - margin)), min(top, round(high + margin))
