"""The way in: a path or an array becomes a clip."""

from pathlib import Path
from typing import Any

from rpca_bgsub.errors import ClipError
from rpca_bgsub.media.clip import Clip
from rpca_bgsub.media.file_kinds import TIFF_EXTENSIONS, TIFF_SIGNATURES
from rpca_bgsub.media.read.footage import Footage, as_rate
from rpca_bgsub.media.read.opencv import OpenCvFootage
from rpca_bgsub.media.read.stills import ArrayFootage, FolderFootage
from rpca_bgsub.media.read.unreadable import unsupported_format
from rpca_bgsub.media.read.video import VideoFootage


def open_clip(
    path: Path,
    *,
    reader: str = "pyav",
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    threads: int = 1,
) -> Clip:
    """Open a video file, a TIFF stack or a folder of images. No file is held between passes.

    `threads` serves images, and the codecs that give the same pixels with any number of them.
    """
    try:
        return Clip(_footage(path, reader, fps, threads), start, end)
    except OSError as error:
        cause = error.strerror or error
        image = Path(error.filename) if isinstance(error.filename, str) else path
        subject = "" if image == path else f"{image.name} "
        raise ClipError(
            f"{subject}cannot be read ({cause}); check its permissions and disk"
        ) from error


def array_clip(
    frames: Any, *, fps: float = 25, start: float | None = None, end: float | None = None
) -> Clip:
    """Use an array or a sequence of grey or RGB images, which is not copied or changed."""
    return Clip(ArrayFootage(frames, as_rate(fps)), start, end)


def _footage(path: Path, reader: str, fps: float | None, threads: int) -> Footage:
    rate = as_rate(fps) if fps else None
    if path.is_dir():
        return FolderFootage(path, rate, threads)
    if not path.exists():
        raise ClipError("there is no such file or folder; check the path")
    if not path.is_file():
        raise ClipError("a pipe or a device cannot be read twice; save the video to a file first")
    if not path.stat().st_size:
        raise ClipError("the file is empty; copy it again from its source")
    if path.suffix.lower() in TIFF_EXTENSIONS or _begins_as_tiff(path):
        from rpca_bgsub.media.read.stack import StackFootage

        return StackFootage(path, rate)
    try:
        return (
            OpenCvFootage(path, rate) if reader == "opencv" else VideoFootage(path, rate, threads)
        )
    except ClipError as error:
        if message := unsupported_format(path):
            raise ClipError(message) from error
        raise


def _begins_as_tiff(path: Path) -> bool:
    """Microscopes give TIFF files other extensions, and FFmpeg would read only the first page."""
    with path.open("rb") as file:
        return file.read(4) in TIFF_SIGNATURES
