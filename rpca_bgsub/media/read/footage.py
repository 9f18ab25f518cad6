"""What every reader provides, and the limits that they share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from rpca_bgsub.errors import ClipError
from rpca_bgsub.frames import PixelLayout, Planes
from rpca_bgsub.media.read.faults import FaultLog

MAX_SIDE = 16384  # pixels; the most that x264 encodes
MAX_PIXELS = 8192 * 8192  # twice an 8K frame
SIZE_LIMIT = f"(the limit is 8192x8192 pixels in all, and {MAX_SIDE} a side)"
ASSUMED_RATE = Fraction(25)  # frames a second, where the input gives none
UNSPECIFIED = 2  # ITU-T H.273's code for a colour tag that is not set
BT709, BT601 = 1, 6  # its codes for the matrices of HD and SD video
_HDR_TRANSFERS = (16, 18)  # PQ and HLG
_WIDE_PRIMARIES = (9, 11, 12)  # BT.2020, DCI-P3 and Display P3


@dataclass(frozen=True)
class Colour:
    """Colour tags, as ITU-T H.273 codes."""

    matrix: int = UNSPECIFIED
    primaries: int = UNSPECIFIED
    transfer: int = UNSPECIFIED

    @property
    def is_hdr(self) -> bool:
        return self.transfer in _HDR_TRANSFERS

    @property
    def needs_tags(self) -> bool:
        """Whether a picture looks wrong if it is taken for sRGB, as an untagged one is."""
        return self.is_hdr or self.primaries in _WIDE_PRIMARIES


class Slot(NamedTuple):
    """A frame that is not decoded until `load` is called."""

    time: float
    load: Callable[[], Planes | None]  # None if lost; valid until the next slot is taken
    after_gap: bool = False  # the recorder paused before this frame
    depth: int = 0  # frames since the keyframe from which it must be decoded


class Footage(ABC):
    """An input's description, and a way to go through it."""

    layout: PixelLayout
    rate: Fraction
    count: int | None = None  # frames, as the header has it
    pixel_aspect = Fraction(1)
    colour = Colour()
    can_skip = True  # a slot costs next to nothing unless it is loaded

    def __init__(self) -> None:
        self.warnings: list[str] = []

    @abstractmethod
    def slots(self, log: FaultLog) -> Generator[Slot, None, None]:
        """Start a pass. The slots are the same in every pass, whichever of them are loaded."""

    def every_slot(self, log: FaultLog) -> Generator[Slot, None, None]:
        """The same, for a pass that loads them all, and so may decode ahead."""
        return self.slots(log)

    def choose_rate(self, given: Fraction | None, stated: Fraction | None) -> None:
        self.rate = given or stated or ASSUMED_RATE
        if not (given or stated):
            self.warnings.append(
                f"the input gives no frame rate, so {ASSUMED_RATE} a second is assumed; "
                "set it with --fps"
            )


def as_rate(fps: float) -> Fraction:
    """A rate as a ratio small enough for a video header, also where it is far below one."""
    if fps < 1:
        return 1 / Fraction(1 / fps).limit_denominator(1001)
    return Fraction(fps).limit_denominator(1001)


def rate_of(stamps: Sequence[float]) -> Fraction | None:
    """The usual rate of frames with these timestamps, or None if they do not rise."""
    interval = median([later - earlier for earlier, later in pairwise(stamps)] or [0])
    return as_rate(1 / interval) if interval > 0 else None


def check_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise ClipError(f"frames of {width}x{height} are too large {SIZE_LIMIT}; scale them down")
