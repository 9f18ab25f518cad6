"""FFmpeg's frames as upright planes, without a copy if possible."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, Self, cast

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from rpca_bgsub.frames import PixelLayout, Plane, Planes
from rpca_bgsub.media.read.footage import BT709, UNSPECIFIED, Colour

_DEPTHS = (8, 9, 10, 12, 14, 16)  # bits, of FFmpeg's planar formats
_SUBSAMPLING = {(1, 1): 444, (2, 1): 422, (2, 2): 420, (1, 2): 440, (4, 1): 411, (4, 4): 410}
_HD_WIDTH, _SD_HEIGHT = 1280, 576  # pixels; video this wide, or higher than that, is HD
_EXACT = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


class Orientation(NamedTuple):
    """How to turn a stored picture upright: transpose it, then flip it."""

    transposed: bool = False
    flip_rows: bool = False
    flip_columns: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        """Read the whole display matrix; its angle alone takes a mirror for a half turn."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = memoryview(matrix).cast("i")[:5]
        return cls(True, b < 0, c < 0) if abs(b) > abs(a) else cls(False, d < 0, a < 0)

    def turn_layout(self, layout: PixelLayout) -> PixelLayout:
        if not self.transposed:
            return layout
        across, down = layout.chroma_step
        return replace(layout, width=layout.height, height=layout.width, chroma_step=(down, across))

    def turn(self, plane: Plane) -> Plane:
        if self.transposed:
            plane = cv2.transpose(plane)
        if self.flip_rows or self.flip_columns:
            plane = cv2.flip(plane, self.flip_columns * (-1 if self.flip_rows else 1))
        return plane


def layout_of(frame: av.VideoFrame) -> PixelLayout:
    """The planar layout that holds a frame's colours without loss. Alpha is dropped."""
    return _layout(frame.format.name, (frame.width, frame.height), frame.color_range)


@lru_cache
def _layout(name: str, size: tuple[int, int], levels: int) -> PixelLayout:
    pixels = av.VideoFormat(name)
    colours = [part for part in pixels.components if not part.is_alpha]
    depth = pixels.bits_per_pixel if pixels.is_bayer else max(part.bits for part in colours)
    bits = next((bits for bits in _DEPTHS if bits >= depth), 16)
    if pixels.is_rgb or pixels.has_palette or pixels.name.startswith("xyz"):
        return PixelLayout(*size, "rgb", bits)
    if len(colours) == 1:
        return PixelLayout(*size, "grey", bits)
    step = (4 // pixels.chroma_width(4), 4 // pixels.chroma_height(4))
    full_range = levels == ColorRange.JPEG or pixels.name.startswith("yuvj")
    return PixelLayout(*size, "yuv", bits, step, full_range)


def colour_of(frame: av.VideoFrame) -> Colour:
    """A frame's colour tags. Untagged HD is BT.709, as players assume."""
    matrix = frame.colorspace
    is_hd = frame.width >= _HD_WIDTH or frame.height > _SD_HEIGHT
    if matrix == UNSPECIFIED and is_hd and layout_of(frame).model == "yuv":
        matrix = BT709
    return Colour(matrix, frame.color_primaries, frame.color_trc)


def _pixel_format(layout: PixelLayout) -> str:
    """FFmpeg's name for a layout."""
    yuv = f"yuv{_SUBSAMPLING.get(layout.chroma_step)}p"
    family = {"grey": "gray", "rgb": "gbrp", "yuv": yuv}[layout.model]
    return family if layout.bits == 8 else f"{family}{layout.bits}le"


class PlaneReader:
    """Gives every frame of one pass in the same layout, whatever the stream changes to."""

    def __init__(
        self, stored: PixelLayout, matrix: int, orientation: Orientation, copy: bool
    ) -> None:
        self._stored, self._matrix, self._orientation = stored, matrix, orientation
        self._copy = copy
        self._format = _pixel_format(stored)
        self._reformatter = VideoReformatter()

    def read(self, frame: av.VideoFrame) -> Planes:
        stored = self._stored
        # The yuvj and yuva formats begin with the same three planes as yuv.
        planar = frame.format.name.replace("yuvj", "yuv").replace("yuva", "yuv")
        is_native = planar == self._format and layout_of(frame) == stored
        if not is_native:
            is_untagged_yuv = frame.colorspace == UNSPECIFIED and stored.model == "yuv"
            frame = self._reformatter.reformat(
                frame,
                stored.width,
                stored.height,
                self._format,
                src_color_range=colour_range(layout_of(frame)),
                dst_color_range=colour_range(stored),
                src_colorspace=self._matrix if is_untagged_yuv else None,
                dst_colorspace=self._matrix if stored.model == "yuv" else None,
                interpolation=_EXACT,
                threads=1,
            )
        order = (2, 0, 1) if stored.model == "rgb" else range(len(stored.shapes))
        views = [_view(frame.planes[i], stored.dtype) for i in order]
        copy = self._copy and is_native
        return tuple(self._orientation.turn(plane.copy() if copy else plane) for plane in views)


def colour_range(layout: PixelLayout) -> ColorRange:
    return ColorRange.JPEG if layout.full_range else ColorRange.MPEG


def _view(plane: VideoPlane, dtype: np.dtype) -> Plane:
    """A plane's samples as an array that keeps its frame alive."""
    strides = (abs(plane.line_size), dtype.itemsize)
    samples: Plane = np.ndarray((plane.height, plane.width), dtype, cast(bytes, plane), 0, strides)
    return samples if plane.line_size > 0 else samples[::-1].copy()  # stored bottom-up
