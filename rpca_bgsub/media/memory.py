"""Measured upper bounds on what the codecs hold, for dividing a memory budget."""

from rpca_bgsub.frames import PixelLayout

_FIXED = 8 << 20  # bytes of tables and buffers, whatever the frame size
_WORKING_FRAMES = 7  # being decoded, converted or handed over
_REFERENCE_PIXELS = 184320 * 256  # what H.264's level 5.2 lets a decoder keep
_REFERENCE_FRAMES = (6, 16)  # HEVC's allowance at any size, and the most of either codec
# For each kind of writer: bytes for each pixel, and copies of an input frame.
_WRITERS = {"h264": (10, 3), "mask": (1, 0), "alpha": (40, 1)}


def reader_memory(layout: PixelLayout) -> int:
    """Bytes that one pass over a clip holds, beside the frames that its caller keeps."""
    fewest, most = _REFERENCE_FRAMES
    references = min(most, max(fewest, _REFERENCE_PIXELS // (layout.width * layout.height)))
    return _FIXED + (_WORKING_FRAMES + references) * layout.frame_bytes


def writer_memory(layout: PixelLayout, kind: str) -> int:
    """Bytes that one `VideoWriter` holds."""
    per_pixel, copies = _WRITERS[kind]
    return _FIXED + per_pixel * layout.width * layout.height + copies * layout.frame_bytes
