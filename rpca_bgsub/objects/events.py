"""When things moved: spans of motion, blind spans, and totals for the clip."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median_low

import cv2

from rpca_bgsub.frames import BlindReason, Frame, Separation
from rpca_bgsub.objects.activity import Activity, BlindSpan, Motion, blind_throughout, enclosing
from rpca_bgsub.objects.detections import FrameObjects

_ROUNDING = 1e-6  # seconds; a span of exactly the limit must not fall on either side by chance
_RECENT_FRAMES = 15  # the usual interval is the median over this many frames


@dataclass
class Event:
    start: float
    end: float  # when `last_frame` ends
    first_frame: int
    last_frame: int
    peak_area: int = 0
    moving: float = 0.0  # seconds with motion, so without the bridged pauses
    weight: float = 0.0  # foreground pixels times seconds
    box: list[int] = field(default_factory=list)  # x, y, width and height around all that moved


EventCallback = Callable[[Event, Separation], None]


class EventFinder:
    """Sorts a clip's time into motion, quiet and blind spans, and joins motion into events.

    A frame lasts until the next one begins. Before a gap in the recording it lasts the usual
    interval, and the rest of the gap is blind. An event never reaches across blind time.
    `on_event` gets each event and its busiest frame as soon as the event is over.

    `motion` lists the events, and the first and last motion however short, as an event in a
    neighbouring file may go on with those.
    """

    def __init__(
        self, on_event: EventCallback, *, longest_pause: float, shortest: float, interval: float
    ) -> None:
        self.blind: list[BlindSpan] = []
        self.motion: list[Motion] = []
        self._last_is_short = False
        self._on_event = on_event
        self._longest_pause, self._shortest = longest_pause, shortest
        self._intervals = deque([interval], _RECENT_FRAMES)
        self._latest: FrameObjects | None = None  # waits for the next frame to learn its length
        self._open: tuple[Event, Separation] | None = None
        self._frames = self._events = 0
        self._blind_time = self._judged_time = self._moving_time = 0.0

    @property
    def current(self) -> Event | None:
        """The motion that is under way, which may yet prove too short."""
        return self._open[0] if self._open else None

    def is_long_enough(self, event: Event) -> bool:
        return event.moving >= self._shortest - _ROUNDING

    def add(self, objects: FrameObjects) -> None:
        if self._latest:
            self._count_until(self._latest, objects.separation.frame)
        self._latest = objects

    @property
    def saw_nothing(self) -> bool:
        return bool(self.blind) and not self._judged_time

    def finish(self, *, may_be_blind: bool = False) -> Activity:
        """Close the last event. Raises ClipError if every frame was blind, unless it may be."""
        if self._latest:
            self._count(self._latest, self._intervals[-1])
        self._close_event()
        if self.saw_nothing and not may_be_blind:
            raise blind_throughout(self.blind)
        duration = self._judged_time + self._blind_time
        share = self._moving_time / self._judged_time if self._judged_time else 0.0
        return Activity(self._frames, round(duration, 6), round(share, 6), self._events)

    def _count_until(self, objects: FrameObjects, following: Frame) -> None:
        start = objects.separation.frame.time
        length = following.time - start
        if following.after_gap and length > (usual := median_low(self._intervals)):
            self._count(objects, usual)
            self._count_blind(start + usual, following.time, "gap")
        else:
            self._intervals.append(length)
            self._count(objects, length)

    def _count(self, objects: FrameObjects, length: float) -> None:
        separation = objects.separation
        start, end = separation.frame.time, separation.frame.time + length
        self._frames += 1
        if separation.blind:
            self._count_blind(start, end, separation.blind)
            return
        self._judged_time += length
        if objects.area:
            self._count_motion(objects, length)
        elif self._open and end - self._open[0].end > self._longest_pause + _ROUNDING:
            self._close_event()

    def _count_motion(self, objects: FrameObjects, length: float) -> None:
        frame = objects.separation.frame
        event, peak = self._open or (
            Event(frame.time, frame.time, frame.index, frame.index),
            objects.separation,
        )
        if objects.area > event.peak_area:
            event.peak_area, peak = objects.area, objects.separation
        event.end, event.last_frame = frame.time + length, frame.index
        event.moving += length
        event.weight += objects.area * length
        mask, (x, y, width, height) = objects.separation.mask, event.box or (0, 0, 0, 0)
        # The box seldom grows, and counting takes a quarter of the time of finding one.
        if not width or cv2.countNonZero(mask[y : y + height, x : x + width]) < objects.area:
            event.box = enclosing(event.box, cv2.boundingRect(mask))
        self._moving_time += length
        self._open = event, peak

    def _count_blind(self, start: float, end: float, reason: BlindReason) -> None:
        self._close_event()
        self._blind_time += end - start
        last = self.blind[-1] if self.blind else None
        if last and last.reason == reason and start - last.end < _ROUNDING:
            start = self.blind.pop().start
        self.blind.append(BlindSpan(round(start, 6), round(end, 6), reason))

    def _close_event(self) -> None:
        if not self._open:
            return
        (event, peak), self._open = self._open, None
        if self._last_is_short and len(self.motion) > 1:
            self.motion.pop()
        times = event.start, event.end, event.moving, peak.frame.time
        start, end, moving, peak_time = (round(time, 6) for time in times)
        peaks = peak_time, event.peak_area
        self.motion.append(Motion(start, end, moving, event.first_frame, *peaks, event.box))
        self._last_is_short = not self.is_long_enough(event)
        if not self._last_is_short:
            self._events += 1
            self._on_event(event, peak)
