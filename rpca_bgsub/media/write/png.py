"""The PNG images that OpenCV writes slowly or not at all: of one bit, or with colour tags."""

import struct
import zlib
from fractions import Fraction
from typing import Any, cast

import av
import imagecodecs
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.frames import Mask
from rpca_bgsub.media.read.footage import Colour

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PIXEL_FORMATS = {  # by channels and bytes a sample
    (1, 1): "gray", (1, 2): "gray16be", (3, 1): "rgb24", (3, 2): "rgb48be",
    (4, 1): "rgba", (4, 2): "rgba64be",
}  # fmt: skip


class MaskEncoder:
    """Encodes masks of one size as 1-bit images. The same array again means the same mask.

    zlib-ng passes over long runs four times as fast as the zlib in FFmpeg and OpenCV.
    """

    def __init__(self, width: int, height: int) -> None:
        self._head = _SIGNATURE + _chunk(b"IHDR", struct.pack(">IIB4x", width, height, 1))
        self._rows = np.zeros((height, 1 + -(-width // 8)), np.uint8)  # each begins with filter 0
        self._mask: Mask | None = None
        self._image = b""

    def encode(self, mask: Mask) -> bytes:
        if mask is not self._mask:
            self._rows[:, 1:] = np.packbits(mask, axis=1)
            pixels = bytes(imagecodecs.zlibng_encode(cast(bytes, self._rows), level=2))
            self._mask, self._image = mask, self._head + _chunk(b"IDAT", pixels) + _chunk(b"IEND")
        return self._image


def _chunk(name: bytes, body: bytes = b"") -> bytes:
    return len(body).to_bytes(4) + name + body + zlib.crc32(name + body).to_bytes(4)


def tagged_png(image: NDArray[Any], colour: Colour) -> bytes:
    """A grey, RGB or RGBA image with a cICP chunk, which names its primaries and transfer."""
    channels = image.shape[2] if image.ndim == 3 else 1
    pixel_format = _PIXEL_FORMATS[channels, image.itemsize]
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), pixel_format)
    frame.color_primaries, frame.color_trc = colour.primaries, colour.transfer
    frame.colorspace, frame.color_range = 0, 2  # RGB, over the full range
    encoder = cast(av.VideoCodecContext, av.CodecContext.create("png", "w"))
    encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, pixel_format
    encoder.time_base, encoder.thread_count = Fraction(1), 1
    encoder.options = {"compression_level": "3", "pred": "up"}  # zlib's last fast level
    (packet,) = encoder.encode(frame)
    return bytes(packet)
