"""The values that pass between the stages: frames in, separated frames out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

# A 2-D array of uint8, or of uint16 above 8 bits. Its rows may be padded, and it may be a
# decoder's own buffer or be shared between frames, so nothing writes to a plane it was given.
Plane = NDArray[Any]
Planes = tuple[Plane, ...]
Mask = NDArray[np.uint8]
BlindReason = Literal["gap", "no signal", "camera moving"]


@dataclass(frozen=True)
class PixelLayout:
    """How every frame of a clip is stored: upright, as (grey,), (Y, U, V) or (R, G, B) planes."""

    width: int
    height: int
    model: Literal["grey", "yuv", "rgb"]
    bits: int = 8
    chroma_step: tuple[int, int] = (1, 1)  # luma pixels per U or V sample, across and down
    full_range: bool = True

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint8 if self.bits == 8 else np.uint16)

    @property
    def shapes(self) -> tuple[tuple[int, int], ...]:
        """Rows and columns of each plane."""
        across, down = self.chroma_step
        chroma = (-(-self.height // down), -(-self.width // across))
        luma = (self.height, self.width)
        return (luma,) if self.model == "grey" else (luma, chroma, chroma)

    @property
    def frame_bytes(self) -> int:
        return sum(rows * columns for rows, columns in self.shapes) * self.dtype.itemsize

    @property
    def black(self) -> tuple[int, ...]:
        """The value of black in each plane."""
        floor = 0 if self.full_range else 16 << (self.bits - 8)
        neutral = 1 << (self.bits - 1)
        return (floor, neutral, neutral) if self.model == "yuv" else (floor,) * len(self.shapes)


@lru_cache(maxsize=4)
def empty_mask(shape: tuple[int, ...]) -> Mask:
    """The one read-only mask that all frames without objects share, so that they cost nothing."""
    mask = np.zeros(shape, np.uint8)
    mask.flags.writeable = False
    return mask


@dataclass(frozen=True)
class Frame:
    index: int  # in the whole input, from 0; a frame that cannot be decoded leaves a gap
    time: float  # seconds from the input's first frame; always rising
    planes: Planes
    after_gap: bool = False  # the recorder paused between the frame before and this one
    opens_file: bool = False  # in a recording, the frame before came from another file


class Offer(NamedTuple):
    """A frame that is not decoded unless it is loaded."""

    frame: int
    time: float
    load: Callable[[], Planes | None]  # None if lost; valid until the next offer is taken
    depth: int  # frames since the keyframe from which it must be decoded


class FrameSource(Protocol):
    """A clip that can be read several times, also by several threads at once.

    Every pass numbers and times the frames alike.
    """

    @property
    def layout(self) -> PixelLayout: ...

    @property
    def can_skip(self) -> bool:
        """Whether offers cost next to nothing unless they are loaded."""
        ...

    def frames(self) -> Iterator[Frame]: ...

    def offers(self) -> Iterator[Offer]:
        """A sampler's pass, which may reach beyond the frames that are to be separated."""
        ...


@dataclass(frozen=True)
class Separation:
    """One frame's result, at full size and in the clip's layout."""

    frame: Frame
    mask: Mask  # contiguous; 0 or 255
    background: Planes | None  # None if not asked for; the same tuple again while it is unchanged
    foreground: Planes | None = None  # None means the frame's pixels under the mask
    blind: BlindReason | None = None  # why the frame cannot be judged; its mask is then empty


@dataclass(frozen=True)
class ChunkRecord:
    """What the solver did on one chunk."""

    first_frame: int
    last_frame: int
    rank: int
    iterations: int
    converged: bool
    residuals: tuple[float, ...]  # relative, after each iteration
    singular_values: tuple[float, ...]

    @classmethod
    def of(cls, solution: Any, first_frame: int, last_frame: int) -> Self:
        """`solution` is an `rpca.Decomposition`."""
        return cls(
            first_frame=first_frame,
            last_frame=last_frame,
            rank=int(solution.rank),
            iterations=int(solution.iterations),
            converged=bool(solution.converged),
            residuals=tuple(map(float, solution.residuals)),
            singular_values=tuple(map(float, solution.singular_values)),
        )
