"""Upper bounds on what the codecs hold, for dividing a memory budget."""

from ..frames import PixelLayout

_MIB = 1 << 20


def reader_memory(layout: PixelLayout) -> int:
    """Bytes that one pass over a clip holds, beside the frames that its caller keeps."""
    return 8 * _MIB + 12 * layout.frame_bytes


def writer_memory(layout: PixelLayout, kind: str) -> int:
    """Bytes that one `VideoWriter` holds."""
    per_pixel = {"h264": 20, "mask": 1, "lossless": 40, "alpha": 60}[kind]
    return 4 * _MIB + per_pixel * layout.width * layout.height
