"""Masks as 1-bit PNG frames in Matroska: exact, and ten times as fast to write as FFV1.

FFmpeg's Matroska muxer rounds every time to a millisecond, which gives high-speed frames the same
timestamp, and PyAV does not let it take PNG. So the file is laid out here, after RFC 9559.
"""

import struct
from pathlib import Path

from rpca_bgsub.frames import Mask, Planes
from rpca_bgsub.media.clip import Clip
from rpca_bgsub.media.write.png import mask_png

_TICK = 1000  # nanoseconds
_HIGH_SPEED = 1000  # frames a second, from which FFmpeg takes a file's tick for its frame interval
_FASTEST_STATED = 30000  # frames a second; FFmpeg cuts a higher stated rate down to this
_CUE_SPACING = 250  # frames between entries of the seek index
_IDS = {
    "EBML": "1A45DFA3", "DocType": "4282", "DocTypeVersion": "4287", "DocTypeReadVersion": "4285",
    "Segment": "18538067", "SeekHead": "114D9B74", "Seek": "4DBB", "SeekID": "53AB",
    "SeekPosition": "53AC", "Info": "1549A966", "TimestampScale": "2AD7B1", "Duration": "4489",
    "MuxingApp": "4D80", "WritingApp": "5741", "Tracks": "1654AE6B", "TrackEntry": "AE",
    "TrackNumber": "D7", "TrackUID": "73C5", "TrackType": "83", "DefaultDuration": "23E383",
    "CodecID": "86", "CodecPrivate": "63A2", "Video": "E0", "PixelWidth": "B0", "PixelHeight": "BA",
    "DisplayWidth": "54B0", "DisplayHeight": "54BA", "Cluster": "1F43B675", "Timestamp": "E7",
    "SimpleBlock": "A3", "Cues": "1C53BB6B", "CuePoint": "BB", "CueTime": "B3",
    "CueTrackPositions": "B7", "CueTrack": "F7", "CueClusterPosition": "F1",
}  # fmt: skip
_KEYFRAME_OF_TRACK_1 = b"\x81\x00\x00\x80"


class MaskFile:
    def __init__(self, path: Path, clip: Clip) -> None:
        self._clip = clip
        self._cues = bytearray()
        self._mask: Mask | None = None
        self._tick = int(10**9 / clip.rate) if clip.rate >= _HIGH_SPEED else _TICK
        self._frames, self._last_ticks = 0, -1
        self._file = path.open("wb")
        self._file.write(self._preamble(0))
        self._segment_start = self._file.tell()
        self._file.write(self._headers(0))

    def write(self, planes: Planes, time: float, alpha: Mask | None) -> None:
        self._last_ticks = ticks = max(round(time * 1e9 / self._tick), self._last_ticks + 1)
        if self._frames % _CUE_SPACING == 0:
            where = _pack(CueTrack=1, CueClusterPosition=self._position)
            self._cues += _pack(CuePoint=_pack(CueTime=ticks, CueTrackPositions=where))
        if planes[0] is not self._mask:
            self._mask = planes[0]
            self._block = _pack(SimpleBlock=_KEYFRAME_OF_TRACK_1 + mask_png(self._mask))
        self._file.write(_pack(Cluster=_pack(Timestamp=ticks) + self._block))
        self._frames += 1

    def close(self) -> None:
        with self._file:
            cues_position = self._position
            self._file.write(_pack(Cues=bytes(self._cues)))
            head = self._preamble(self._position) + self._headers(cues_position)
            self._file.seek(0)
            self._file.write(head)

    @property
    def _position(self) -> int:
        return self._file.tell() - self._segment_start

    def _preamble(self, segment_size: int) -> bytes:
        kind = _pack(DocType=b"matroska", DocTypeVersion=2, DocTypeReadVersion=2)
        return _pack(EBML=kind) + _element_header("Segment", segment_size)

    def _headers(self, cues_position: int) -> bytes:
        clip, width, height = self._clip, self._clip.layout.width, self._clip.layout.height
        step = round(10**9 / clip.rate)
        video = _pack(
            PixelWidth=width,
            PixelHeight=height,
            DisplayWidth=width * clip.pixel_aspect.numerator,
            DisplayHeight=height * clip.pixel_aspect.denominator,
        )
        bitmap_header = struct.pack("<IiiHH4s20x", 40, width, height, 1, 1, b"MPNG")
        track = _pack(TrackNumber=1, TrackUID=1, TrackType=1)
        if clip.rate <= _FASTEST_STATED:
            track += _pack(DefaultDuration=step)
        track += _pack(CodecID=b"V_MS/VFW/FOURCC", CodecPrivate=bitmap_header, Video=video)
        duration = struct.pack(">d", self._last_ticks + step / self._tick)
        info = _pack(TimestampScale=self._tick, Duration=duration)
        info += _pack(MuxingApp=b"rpca-bgsub", WritingApp=b"rpca-bgsub")
        seek = _pack(SeekID=bytes.fromhex(_IDS["Cues"]), SeekPosition=cues_position)
        return _pack(SeekHead=_pack(Seek=seek), Info=info, Tracks=_pack(TrackEntry=track))


def _element_header(name: str, size: int) -> bytes:
    """An element's ID and the size of its body."""
    return bytes.fromhex(_IDS[name]) + (1 << 56 | size).to_bytes(8)


def _pack(**elements: bytes | int) -> bytes:
    """Elements in order. Numbers take 8 bytes, so that a header keeps its size when rewritten."""
    bodies = {name: v.to_bytes(8) if isinstance(v, int) else v for name, v in elements.items()}
    return b"".join(_element_header(name, len(body)) + body for name, body in bodies.items())
