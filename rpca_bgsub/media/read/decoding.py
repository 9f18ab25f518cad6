"""Two ways through a video stream: decoding every frame, or only those that are asked for."""

import heapq
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from itertools import chain
from typing import NamedTuple

import av

from rpca_bgsub.media.read.container import VideoFile

_REORDERING = 16  # packets that can come before a frame which is shown earlier
_MOST_DELAY = 32  # packets sent after a frame's own before it counts as lost
_PREROLL = 1000  # packets decoded before a keyframe, once keyframes have proved unreliable
_OVERTAKEN = 4  # later frames decoded before an earlier one counts as lost


class Decoded(NamedTuple):
    frame: av.VideoFrame | None
    damaged: bool


def every_frame(file: VideoFile, by_dts: bool) -> Iterator[tuple[float | None, Decoded]]:
    """Decode in order to the end, and give each frame with its timestamp."""
    damaged = False
    for packet in chain(file.packets(), [None]):
        frames = file.decode(packet)
        damaged |= packet is not None and packet.is_corrupt
        for frame in frames:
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
    depth: int  # frames shown since then


def list_frames(file: VideoFile) -> Iterator[tuple[float | None, Entry]]:
    """Give each frame with its timestamp, in the order shown, and decode none."""
    waiting: list[tuple[Place, float | None, bool]] = []
    keyframe, depth = 0, -1
    packets = ((place, packet) for place, packet in _placed(file) if not packet.is_discard)
    while True:
        for place, packet in packets:
            heapq.heappush(waiting, (place, file.seconds(packet.pts), packet.is_keyframe))
            if len(waiting) > _REORDERING:
                break
        if not waiting:
            return
        place, stamp, is_keyframe = heapq.heappop(waiting)
        keyframe, depth = (place.serial, 0) if is_keyframe else (keyframe, depth + 1)
        yield stamp, Entry(place, keyframe, depth)


class FrameFetcher(ExitStack):
    """Decodes listed frames, in rising order, and only the packets that they depend on.

    With several `threads`, H.264 decodes as many frames at once, until it meets damage.
    """

    def __init__(
        self, reopen: Callable[[], AbstractContextManager[VideoFile]], threads: int
    ) -> None:
        super().__init__()
        self._reopen, self._threads = reopen, threads
        self._distrusts_keyframes = False
        self._rewind()

    def fetch(self, entry: Entry) -> Decoded:
        decoded = self._decode(entry)
        if (
            self._took_short_cut
            and not self._distrusts_keyframes
            and (self._met_damage or not decoded.frame)
        ):
            # Damage is patched from earlier frames, which threads race for, and not every keyframe
            # is a clean start.
            self._distrusts_keyframes = True
            self._rewind()
            decoded = self._decode(entry)
        return decoded

    def _rewind(self) -> None:
        self.close()
        self._file = self.enter_context(self._reopen())
        self._packets = _placed(self._file)
        self._sent: dict[int, tuple[Place, av.Packet]] = {}
        self._ready: dict[Place, Decoded] = {}
        self._serial = -1
        self._took_short_cut = self._met_damage = self._has_ended = False
        decoder = self._file.decoder
        # Other decoders pass over some damage in silence.
        if decoder.name == "h264" and self._threads > 1 and not self._distrusts_keyframes:
            decoder.thread_type, decoder.thread_count = "FRAME", self._threads

            self._took_short_cut = True

    def _decode(self, entry: Entry) -> Decoded:
        target = entry.place
        self._sent = {serial: sent for serial, sent in self._sent.items() if sent[0] >= target}
        self._ready = {place: ready for place, ready in self._ready.items() if place >= target}
        while not (
            target in self._ready
            or len(self._ready) >= _OVERTAKEN
            or self._serial > target.serial + _MOST_DELAY
            or self._has_ended
        ):
            packet = self._next_packet(entry)
            for frame in self._file.decode(packet):
                self._met_damage |= frame.is_corrupt
                if frame.pts in self._sent:
                    place, source = self._sent.pop(frame.pts)
                    self._ready[place] = Decoded(frame, frame.is_corrupt or source.is_corrupt)
            self._met_damage |= packet is not None and packet.is_corrupt
        return self._ready.pop(target, Decoded(None, True))

    def _next_packet(self, entry: Entry) -> av.Packet | None:
        decoder, jumped = self._file.decoder, False
        first_needed = entry.keyframe - _PREROLL * self._distrusts_keyframes
        for place, packet in self._packets:
            self._serial = place.serial
            if 0 < place.serial < first_needed and _is_skippable(packet):
                jumped = True
                continue
            if jumped and not decoder.codec.intra_only:
                decoder.flush_buffers()
                self._took_short_cut, self._met_damage = True, False
            if place >= entry.place:
                self._sent[place.serial] = (place, packet)
            if decoder.name == "h264" and decoder.has_b_frames and not self._distrusts_keyframes:
                self._took_short_cut |= place < entry.place
                decoder.skip_frame = "NONREF" if place < entry.place else "DEFAULT"
            packet.pts = place.serial  # comes back on the frame
            return packet
        self._has_ended = True
        return None


def _is_skippable(packet: av.Packet) -> bool:
    """Whether a packet carries nothing that frames beyond the next keyframe need."""
    return not (packet.has_sidedata("palette") or packet.has_sidedata("new_extradata"))
