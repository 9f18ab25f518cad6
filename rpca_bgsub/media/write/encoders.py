"""The video files that FFmpeg encodes: H.264 and ProRes."""

from fractions import Fraction
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import ColorRange

from rpca_bgsub.frames import Mask, Planes
from rpca_bgsub.media.clip import Clip
from rpca_bgsub.media.pixels import to_yuv420, to_yuv444
from rpca_bgsub.media.read.footage import BT601, BT709, UNSPECIFIED
from rpca_bgsub.media.read.planes import colour_range
from rpca_bgsub.media.write import h264

_TICKS = 90000  # a second; every common frame interval is a whole number of them
_SLOW_TICKS = 1000  # a second, for time-lapse, as MP4 counts a frame's ticks in 31 bits
_HIGH_SPEED = 1000  # frames a second
_KEYFRAME_SPACING = 250  # frames; x264's own default, which bounds the work of a seek
_FINE_QUANTISER = 15  # a picture coded more coarsely is refined before it is repeated


def tick_for(rate: Fraction) -> Fraction:
    """The unit of a file's timestamps, in seconds."""
    if rate > _HIGH_SPEED:  # rounding to the usual ticks would change the rate
        return 1 / rate
    return Fraction(1, _TICKS if rate >= 1 else _SLOW_TICKS)


class _EncodedFile:
    """One stream with the clip's size, times and tags."""

    def __init__(self, path: Path, clip: Clip, container: str, codec: str, **muxing: str) -> None:
        self._clip = clip
        self._tick = tick_for(clip.rate)
        self._duration = max(1, round(1 / (clip.rate * self._tick)))
        self._pts = -1
        self._file = av.open(f"file:{path}", "w", container, container_options=muxing)
        self._stream = self._file.add_stream(codec, clip.rate)
        self._encoder = encoder = cast(av.VideoCodecContext, self._stream.codec_context)
        encoder.width, encoder.height = clip.layout.width, clip.layout.height
        encoder.time_base = self._stream.time_base = self._tick
        encoder.thread_count = 1
        encoder.sample_aspect_ratio = clip.pixel_aspect
        encoder.color_primaries, encoder.color_trc = clip.colour.primaries, clip.colour.transfer
        encoder.color_range = colour_range(clip.layout)
        if clip.layout.model == "yuv":
            encoder.colorspace = clip.colour.matrix or UNSPECIFIED  # 0 would mean RGB

    def _advance(self, time: float) -> None:
        self._pts = max(round(time / self._tick), self._pts + 1)

    def _encode(self, frame: av.VideoFrame) -> av.Packet:
        frame.pts, frame.time_base = self._pts, self._tick
        (packet,) = self._encoder.encode(frame)  # none of the encoders holds a frame back
        return packet

    def _mux(self, packet: av.Packet) -> None:
        packet.stream, packet.time_base = self._stream, self._tick
        packet.pts, packet.dts, packet.duration = self._pts, self._pts, self._duration
        self._file.mux(packet)

    def close(self) -> None:
        self._file.close()


class H264File(_EncodedFile):
    """8-bit 4:2:0 in MP4, with odd sides padded. The same planes again cost almost nothing."""

    def __init__(self, path: Path, clip: Clip, *, mostly_black: bool = False) -> None:
        # The index goes first, so that a page can play the video before it has all of it.
        super().__init__(path, clip, "mp4", "libx264", movflags="faststart")
        encoder = self._encoder
        encoder.width += encoder.width % 2
        encoder.height += encoder.height % 2
        encoder.pix_fmt = "yuv420p"
        if clip.layout.model != "yuv":
            encoder.colorspace, encoder.color_range = BT601, ColorRange.MPEG
        encoder.options = dict(h264.MOSTLY_BLACK if mostly_black else h264.ANY_PICTURE)
        self._since_keyframe = 0
        self._repeatable: Planes | None = None

    def write(self, planes: Planes, time: float, alpha: Mask | None) -> None:
        self.write_from(self._clip, planes, time)

    def write_from(self, clip: Clip, planes: Planes, time: float) -> None:
        """Add a frame of any clip. One of another size is scaled."""
        self._advance(time)
        number = self._since_keyframe
        self._since_keyframe = (number + 1) % _KEYFRAME_SPACING
        if number and planes is self._repeatable:
            self._mux(av.Packet(h264.repeat(number, self._encoder.width, self._encoder.height)))
            return
        writable = (np.require(plane, requirements="W") for plane in to_yuv420(planes, clip))
        frame = av.VideoFrame.from_dlpack(tuple(writable), "yuv420p")
        frame.pict_type = PictureType.P if number else PictureType.I
        packet = self._encode(frame)
        self._repeatable = planes if h264.quantiser(packet) <= _FINE_QUANTISER else None
        if number:
            h264.renumber(packet, number)
        self._mux(packet)


class AlphaFile(_EncodedFile):
    """ProRes 4444 in QuickTime, with straight alpha."""

    def __init__(self, path: Path, clip: Clip) -> None:
        codec = "prores_ks" if clip.layout.width % 2 else "prores_aw"  # faster, but only if even
        super().__init__(path, clip, "mov", codec)
        encoder = self._encoder
        encoder.pix_fmt = pixels = "yuva444p10le"
        encoder.options = {"profile": "4"}
        encoder.colorspace, encoder.color_range = BT709, ColorRange.MPEG
        self._frame = frame = av.VideoFrame(encoder.width, encoder.height, pixels)
        # ProRes repeats the tags in every frame, and decoders believe those.
        frame.colorspace, frame.color_range = BT709, ColorRange.MPEG
        frame.color_primaries, frame.color_trc = clip.colour.primaries, clip.colour.transfer
        self._planes = [
            np.frombuffer(cast(bytes, plane), "<u2").reshape(frame.height, -1)[:, : frame.width]
            for plane in frame.planes
        ]
        self._last: tuple[Planes, Mask, bytes] | None = None

    def write(self, planes: Planes, time: float, alpha: Mask | None) -> None:
        assert alpha is not None
        self._advance(time)
        if not (self._last and planes is self._last[0] and alpha is self._last[1]):
            for target, plane in zip(self._planes, to_yuv444(planes, self._clip), strict=False):
                target[:] = plane
            np.multiply(alpha > 0, np.uint16(1023), out=self._planes[3])
            self._last = planes, alpha, bytes(self._encode(self._frame))
        packet = av.Packet(self._last[2])
        packet.is_keyframe = True
        self._mux(packet)
