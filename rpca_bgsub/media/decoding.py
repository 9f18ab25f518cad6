"""Two ways through a video stream: decoding every frame, or only those that are asked for."""

import heapq
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from itertools import chain
from typing import NamedTuple

import av

from .container import VideoFile

_REORDERING = 16  # packets that can come before a frame which is shown earlier
_PATIENCE = 32  # packets sent after a frame's own before it counts as lost
_OVERTAKEN = 4  # later frames decoded before an earlier one counts as lost


class Decoded(NamedTuple):
    frame: av.VideoFrame | None
    damaged: bool


def every_frame(file: VideoFile, by_dts: bool) -> Iterator[tuple[float | None, Decoded]]:
    """Decode in order to the end, and give each frame with its timestamp."""
    damaged = False
    for packet in chain(file.packets(), [None]):
        frames = file.decode(packet)
        damaged |= frames is None or (packet is not None and packet.is_corrupt)
        for frame in frames or ():
            stamp = file.seconds(frame.dts if by_dts else frame.pts)
            yield stamp, Decoded(frame, damaged or frame.is_corrupt)
            damaged = False
    if damaged:
        yield None, Decoded(None, True)


class Place(NamedTuple):
    """Where a packet is in its stream. Places sort in the order that frames are shown."""

    group: int  # keyframes so far
    rank: int  # the order within the group
    serial: int  # packets before this one


def _placed(file: VideoFile) -> Iterator[tuple[Place, av.Packet]]:
    group, reorders = 0, file.decoder.has_b_frames
    for serial, packet in enumerate(file.packets()):
        group += packet.is_keyframe
        yield Place(group, (packet.pts or 0) if reorders else serial, serial), packet


class Entry(NamedTuple):
    """A frame that is known from its packet alone."""

    place: Place
    keyframe: int  # the serial of the last keyframe shown, from which it can be decoded
    damaged: bool


def list_frames(file: VideoFile) -> Iterator[tuple[float | None, Entry]]:
    """Give each frame with its timestamp, in the order shown, and decode none."""
    waiting: list[tuple[Place, float | None, bool, bool]] = []
    keyframe = 0
    packets = (found for found in _placed(file) if not found[1].is_discard)
    while True:
        for place, packet in packets:
            facts = (file.seconds(packet.pts), packet.is_keyframe, packet.is_corrupt)
            heapq.heappush(waiting, (place, *facts))
            if len(waiting) > _REORDERING:
                break
        if not waiting:
            return
        place, stamp, is_keyframe, damaged = heapq.heappop(waiting)
        keyframe = place.serial if is_keyframe else keyframe
        yield stamp, Entry(place, keyframe, damaged)


class FrameFetcher(ExitStack):
    """Decodes listed frames, in rising order, and only the packets that they depend on."""

    def __init__(self, reopen: Callable[[], AbstractContextManager[VideoFile]]) -> None:
        super().__init__()
        self._reopen = reopen
        self._trusts_keyframes = True
        self._rewind()

    def fetch(self, entry: Entry) -> Decoded:
        frame = self._decode(entry)
        if (frame is None or frame.is_corrupt) and self._has_jumped:
            # Not every keyframe is a clean start, so do as a pass that skips nothing would.
            self._trusts_keyframes = False
            self._rewind()
            frame = self._decode(entry)
        return Decoded(frame, entry.damaged or (frame is not None and frame.is_corrupt))

    def _rewind(self) -> None:
        self.close()
        self._file = self.enter_context(self._reopen())
        self._packets = _placed(self._file)
        self._sent: dict[int, Place] = {}
        self._ready: dict[Place, av.VideoFrame] = {}
        self._serial = -1
        self._has_jumped = self._has_ended = False

    def _decode(self, entry: Entry) -> av.VideoFrame | None:
        target = entry.place
        self._sent = {serial: place for serial, place in self._sent.items() if place >= target}
        self._ready = {place: frame for place, frame in self._ready.items() if place >= target}
        while not (
            target in self._ready
            or len(self._ready) >= _OVERTAKEN
            or self._serial > target.serial + _PATIENCE
            or self._has_ended
        ):
            for frame in self._file.decode(self._next_packet(entry)) or ():
                if frame.pts in self._sent:
                    self._ready[self._sent.pop(frame.pts)] = frame
        return self._ready.pop(target, None)

    def _next_packet(self, entry: Entry) -> av.Packet | None:
        decoder, skipped = self._file.decoder, False
        for place, packet in self._packets:
            self._serial = place.serial
            if self._trusts_keyframes and 0 < place.serial < entry.keyframe and _is_plain(packet):
                skipped = True
                continue
            if skipped and not decoder.codec.intra_only:
                decoder.flush_buffers()
                self._has_jumped = True
            if place >= entry.place:
                self._sent[place.serial] = place
            if decoder.name == "h264":
                decoder.skip_frame = "NONREF" if place < entry.place else "DEFAULT"
            packet.pts = place.serial  # comes back on the frame
            return packet
        self._has_ended = True
        return None


def _is_plain(packet: av.Packet) -> bool:
    """Whether a packet carries nothing that frames beyond the next keyframe need."""
    return not (packet.has_sidedata("palette") or packet.has_sidedata("new_extradata"))
