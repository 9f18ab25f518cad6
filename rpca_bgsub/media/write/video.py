"""Video files that keep a clip's times, colours and pixel shape."""

from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Literal, Self

from rpca_bgsub.frames import Mask, Planes
from rpca_bgsub.media.clip import Clip
from rpca_bgsub.media.write.encoders import AlphaFile, H264File
from rpca_bgsub.media.write.mask_file import MaskFile

Kind = Literal["h264", "mask", "alpha"]


class VideoWriter:
    """Encodes on the caller's thread, and raises OSError if the file cannot be written.

    The kind `mask` takes one plane of 0 and 255. The others take planes in the clip's layout, and
    `alpha` takes a mask as well. Planes must not change once written: the same tuple again means
    the same picture. `mostly_black` makes `h264` faster for objects on black.
    """

    def __init__(self, path: Path, clip: Clip, kind: Kind, *, mostly_black: bool = False) -> None:
        self._shapes = clip.layout.shapes[: 1 if kind == "mask" else None]
        self._file = (
            H264File(path, clip, mostly_black=mostly_black)
            if kind == "h264"
            else (MaskFile if kind == "mask" else AlphaFile)(path, clip)
        )

    def write(self, planes: Planes, time: float, alpha: Mask | None = None) -> None:
        """Add a frame, `time` seconds after the first."""
        if tuple(plane.shape for plane in planes) != self._shapes:  # PyAV would rescale in silence
            raise ValueError(f"the planes must have the shapes {self._shapes}")
        self._file.write(planes, time, alpha)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        # A file that is being abandoned must not hide the reason behind an error of its own.
        with suppress(*([OSError] if error else [])):
            self._file.close()
