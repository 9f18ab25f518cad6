"""Video files that keep a clip's times, colours and pixel shape."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Any, Literal, Self

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from ..frames import Mask, PixelLayout, Planes
from .clip import Clip
from .footage import UNSPECIFIED
from .pixels import to_display, to_yuv420
from .planes import colour_range, pixel_format, view

Kind = Literal["h264", "mask", "lossless", "alpha"]

_TICKS = 90000  # a second; whole for the common frame rates
_SLOW_TICKS = 1000  # a second, for time-lapse, as MP4 counts a frame's ticks in 31 bits
_BT709, _BT601 = 1, 6  # H.273 matrix codes
_ENCODERS: dict[Kind, tuple[str, str, dict[str, str]]] = {
    # The tuning turns off look-ahead and B-frames, so that no frame is held back.
    "h264": ("mp4", "libx264", {"preset": "ultrafast", "tune": "zerolatency", "crf": "18"}),
    "mask": ("matroska", "png", {"compression_level": "1", "pred": "none"}),
    "lossless": ("matroska", "ffv1", {}),
    "alpha": ("mov", "prores_aw", {"profile": "4"}),
}


class VideoWriter:
    """Encodes on the caller's thread, and raises OSError if the file cannot be written.

    | kind | takes | writes |
    | `h264` | the clip's planes | MP4 that browsers play, with odd sides padded |
    | `mask` | one plane of 0 and 255 | 1-bit PNG in Matroska |
    | `lossless` | the clip's planes | FFV1 in Matroska |
    | `alpha` | the clip's planes, and `alpha` | ProRes 4444 in QuickTime |
    """

    def __init__(self, path: Path, clip: Clip, kind: Kind) -> None:
        self._clip, self._kind = clip, kind
        self._layout = _stored_layout(clip.layout, kind)
        self._tick = Fraction(1, _TICKS if clip.rate >= 1 else _SLOW_TICKS)
        self._last_pts = -1
        self._reformatter = VideoReformatter()
        container, codec, options = _ENCODERS[kind]
        # The index goes first, so that a page can play the video before it has all of it.
        muxing = {"movflags": "faststart"} if kind == "h264" else {}
        self._file = av.open(f"file:{path}", "w", container, container_options=muxing)
        self._stream: Any = self._file.add_stream(codec, clip.rate, options=dict(options))
        self._configure(self._stream.codec_context)

    def _configure(self, encoder: av.VideoCodecContext) -> None:
        layout, clip = self._layout, self._clip
        name = pixel_format(layout)
        special = {"mask": "monob", "alpha": "yuva444p10le"}
        encoder.pix_fmt = special.get(self._kind, "bgr0" if name == "gbrp" else name)
        encoder.width, encoder.height = layout.width, layout.height
        encoder.time_base = self._stream.time_base = self._tick
        encoder.thread_count = 1
        encoder.sample_aspect_ratio = clip.pixel_aspect
        encoder.color_range = colour_range(layout)
        if self._kind == "mask":
            return
        encoder.color_primaries, encoder.color_trc = clip.colour.primaries, clip.colour.transfer
        if self._kind == "alpha":
            encoder.colorspace = _BT709
        elif layout.model == "yuv":
            is_native = clip.layout.model == "yuv"
            encoder.colorspace = (clip.colour.matrix or UNSPECIFIED) if is_native else _BT601

    def write(self, planes: Planes, time: float, alpha: Mask | None = None) -> None:
        """Add a frame, `time` seconds after the first."""
        self._last_pts = max(round(time / self._tick), self._last_pts + 1)
        frame = self._frame(planes, alpha)
        frame.pts, frame.time_base = self._last_pts, self._tick
        with _as_os_error():
            self._mux(self._stream.encode(frame))

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            packet.duration = max(1, round(1 / (self._clip.rate * self._tick)))
            self._file.mux(packet)

    def _frame(self, planes: Planes, alpha: Mask | None) -> av.VideoFrame:
        layout = self._layout
        expected = self._clip.layout.shapes[: 1 if self._kind == "mask" else None]
        if tuple(plane.shape for plane in planes) != expected:  # PyAV would rescale in silence
            raise ValueError(f"the planes must have the shapes {expected}")
        if self._kind == "h264":
            lent = (np.require(plane, requirements="W") for plane in to_yuv420(planes, self._clip))
            return av.VideoFrame.from_dlpack(tuple(lent), "yuv420p")
        if self._kind == "mask":
            frame = av.VideoFrame(layout.width, layout.height, "monob")
            rows = np.frombuffer(frame.planes[0], np.uint8).reshape(layout.height, -1)
            rows[:, : -(-layout.width // 8)] = np.packbits(planes[0], axis=1)
            return frame
        if self._kind == "alpha":
            assert alpha is not None
            colours = to_display(planes, self._clip, np.uint16)
            image = cv2.merge([colours, alpha * np.uint16(257)])
            return self._reformatter.reformat(
                av.VideoFrame.from_numpy_buffer(image, "rgba64le"),
                format="yuva444p10le",
                dst_colorspace="itu709",
                dst_color_range="MPEG",
                threads=1,
            )
        frame = av.VideoFrame(layout.width, layout.height, pixel_format(layout))
        ordered = (*planes[1:], planes[0]) if layout.model == "rgb" else planes
        for target, plane in zip(frame.planes, ordered, strict=True):
            view(target, layout.dtype)[:] = plane
        return frame

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        # A file that is being abandoned must not hide the reason behind an error of its own.
        with suppress(OSError) if error else _as_os_error(), self._file:
            if not error:
                self._mux(self._stream.encode())


def _stored_layout(layout: PixelLayout, kind: Kind) -> PixelLayout:
    width, height = layout.width, layout.height
    if kind == "h264":
        full_range = layout.model == "yuv" and layout.full_range
        return PixelLayout(width + width % 2, height + height % 2, "yuv", 8, (2, 2), full_range)
    if kind == "alpha":
        return PixelLayout(width, height, "yuv", 10, full_range=False)
    return replace(layout, model="grey", bits=8, full_range=True) if kind == "mask" else layout


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise OSError(error.errno, error.strerror) from error
