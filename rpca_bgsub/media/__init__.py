"""Files to frames and back. Knows no mathematics."""

from rpca_bgsub.media.clip import Clip
from rpca_bgsub.media.images import read_roi, write_image
from rpca_bgsub.media.memory import reader_memory, writer_memory
from rpca_bgsub.media.opening import array_clip, open_clip
from rpca_bgsub.media.pixels import masked, to_display, to_image
from rpca_bgsub.media.writer import VideoWriter

__all__ = [
    "Clip",
    "VideoWriter",
    "array_clip",
    "masked",
    "open_clip",
    "read_roi",
    "reader_memory",
    "to_display",
    "to_image",
    "write_image",
    "writer_memory",
]
