"""PNG images, compressed by zlib-ng.

It passes over a mask's long runs four to nine times as fast as the zlib in FFmpeg and OpenCV, and
over a picture nearly twice as fast. No PNG encoder among the dependencies uses it.
"""

import struct
import zlib
from typing import Any, cast

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.frames import Mask
from rpca_bgsub.media.read.footage import Colour

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {1: 0, 3: 2, 4: 6}  # by channels
_UP = 2  # the filter that subtracts the row above


def mask_png(mask: Mask) -> bytes:
    """A 1-bit image."""
    bits = np.packbits(mask, axis=1)
    rows = np.zeros((len(bits), 1 + bits.shape[1]), np.uint8)  # each begins with its filter: none
    rows[:, 1:] = bits
    return _file(rows, mask.shape[1], 1, 1)


def image_png(image: NDArray[Any], colour: Colour | None = None) -> bytes:
    """A grey, RGB or RGBA image of 8 or 16 bits, with a cICP chunk if `colour` needs tags."""
    height, width, channels = np.atleast_3d(image).shape
    stored = np.ascontiguousarray(image, f">u{image.itemsize}").view(np.uint8).reshape(height, -1)
    rows = np.empty((height, 1 + stored.shape[1]), np.uint8)
    rows[:, 0], rows[0, 1:] = _UP, stored[0]
    np.subtract(stored[1:], stored[:-1], out=rows[1:, 1:])
    tags = b""
    if colour and colour.needs_tags:  # RGB, over the full range
        tags = _chunk(b"cICP", bytes([colour.primaries, colour.transfer, 0, 1]))
    return _file(rows, width, channels, 8 * image.itemsize, tags)


def deflated(array: NDArray[Any]) -> bytes:
    """A contiguous array as a zlib stream, at the fastest level that builds its own codes."""
    return bytes(imagecodecs.zlibng_encode(cast(bytes, array), level=2))


def _file(
    rows: NDArray[np.uint8], width: int, channels: int, bits: int, tags: bytes = b""
) -> bytes:
    header = _chunk(
        b"IHDR", struct.pack(">IIBB3x", width, len(rows), bits, _COLOUR_TYPES[channels])
    )
    return b"".join([_SIGNATURE, header, tags, _chunk(b"IDAT", deflated(rows)), _chunk(b"IEND")])


def _chunk(name: bytes, body: bytes = b"") -> bytes:
    return len(body).to_bytes(4) + name + body + zlib.crc32(body, zlib.crc32(name)).to_bytes(4)
