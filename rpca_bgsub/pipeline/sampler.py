"""The look-ahead sampler, which keeps frames from before and after those being separated.

A window of samples is three spans long and serves the frames of its middle span; the first and
last windows serve the clip's ends too. A span is a little over `--hold`, so a window shows what
stands behind anyone who waits, and how long they have waited.
"""

import bisect
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import NamedTuple

from rpca_bgsub.background.samples import Sample
from rpca_bgsub.background.scale import Scale
from rpca_bgsub.frames import FrameSource, Offer
from rpca_bgsub.pipeline.hold import HOLD_FRAMES, HOLD_SECONDS, SPAN_MARGIN, WINDOW_SPANS
from rpca_bgsub.pipeline.keyframes import near_keyframes
from rpca_bgsub.runtime.executor import Executor

# Once a window has `ENOUGH` samples, it takes no more than the `DENSEST` share of its frames,
# since neighbouring frames add little.
ENOUGH, DENSEST = 40, 0.25
FAR_SHARE = 0.5  # of the samples, when a long hold needs some from beyond the window
# Multiples of the golden ratio spread evenly however many are kept, and never fall into step with
# keyframes or a flickering lamp.
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Window:
    samples: list[Sample]  # in order of time
    serves: tuple[int, float]  # the first and the last frame; the last window's is infinite


@dataclass(frozen=True)
class Capacity:
    samples: int
    full: int

    def share(self, share: float) -> "Capacity":
        return Capacity(round(share * self.samples), round(share * self.full))


def windows(
    source: FrameSource,
    scale: Scale,
    hold: float | None,
    capacity: Capacity,
    executor: Executor,
    readers: int,
) -> Iterator[Window]:
    """Yield the windows in order. Everything waits for the first, so several `readers` share it."""

    def sampled(reach: float, share: float) -> Iterator[Window]:
        sampler = _Sampler(source, scale, hold, reach, capacity.share(share), executor)
        return sampler.windows(readers)

    if hold is None or hold <= HOLD_SECONDS:
        yield from sampled(hold or HOLD_SECONDS, 1)
        return
    # Light is best learnt from nearby frames, so a long hold gets a second, sparser sampler.
    far_windows, far = sampled(hold, FAR_SHARE), None
    for near in sampled(HOLD_SECONDS, 1 - FAR_SHARE):
        first, last = near.serves
        if far is None and last == math.inf:
            yield near
            return
        while far is None or far.serves[1] < first:
            far = None
            far = next(far_windows)
        before = [s for s in far.samples if s.index < near.samples[0].index]
        after = [s for s in far.samples if s.index > near.samples[-1].index]
        yield Window(before + near.samples + after, near.serves)


class _Moment(NamedTuple):
    offer: Offer
    clock: float  # its time, in multiples of the hold
    progress: float  # its time, in spans


@dataclass
class _Pick:
    """A frame that is chosen as a sample, and that sample once it is loaded."""

    frame: int
    depth: int  # frames since its keyframe
    is_full: bool = True
    sample: Sample | None = None


@dataclass
class _Sampler:
    """Keeps the best samples of a sliding window whose spans last `reach` seconds."""

    source: FrameSource
    scale: Scale
    hold: float | None
    reach: float
    capacity: Capacity
    executor: Executor

    def windows(self, readers: int) -> Iterator[Window]:
        """Where frames can be skipped, a window's are chosen before any is decoded."""
        passes = [self._moments() for _ in range(readers)]
        spare: list[Sample] = []  # for a window whose own frames are all lost
        first = reached = 0
        for picks, frames, last in self._choose():
            if self.source.can_skip:
                self._fetch_window(picks, frames, reached, passes)
                reached, passes = frames.stop, passes[-1:]
            samples = [pick.sample for pick in picks if pick.sample]
            samples = samples if len(samples) > 1 else spare or samples
            if len(samples) > 1 or last == math.inf:
                yield Window(samples, (first, last))
                first, spare = int(min(last, frames.stop)) + 1, samples[-2:]
            del picks, samples  # those that leave the window make room for the next

    def _choose(self) -> Iterator[tuple[list[_Pick], range, float]]:
        """Each window's picks in order of time, its frames, and the last one that it serves."""
        kept: list[_Pick] = []  # in order of rank
        starts: list[int] = []  # the first frame of each span in the window
        frame, span_end = 0, 0.0
        for moment in self._moments():
            frame, progress = moment.offer.frame, moment.progress
            if progress >= span_end:
                starts.append(frame)
                span_end = progress + 1
            if len(starts) > WINDOW_SPANS:
                yield sorted(kept, key=_frame), range(starts.pop(0), frame), starts[1] - 1
                kept = [pick for pick in kept if pick.frame >= starts[0]]
            rank = _rank(frame)
            if not (self._has_room(len(kept), rank) or rank < _rank(kept[-1].frame)):
                continue
            pick = _Pick(frame, moment.offer.depth)
            if self.source.can_skip or self._load(pick, moment):
                self._keep(pick, kept)
        yield sorted(kept, key=_frame), range(min(starts, default=0), frame + 1), math.inf

    def _moments(self) -> Iterator[_Moment]:
        clock = progress = 0.0
        time = None
        for offer in self.source.offers():
            self.executor.check()
            elapsed, time = 0 if time is None else offer.time - time, offer.time
            pace = min(elapsed / self.reach, 1 / HOLD_FRAMES)
            clock += pace if self.hold is None else elapsed / self.hold
            progress += pace / SPAN_MARGIN
            yield _Moment(offer, clock, progress)

    def _has_room(self, better: int, rank: float) -> bool:
        """Whether a sample is kept when `better` others rank before it."""
        return better < self.capacity.samples and (better < ENOUGH or rank < DENSEST)

    def _keep(self, pick: _Pick, kept: list[_Pick]) -> None:
        bisect.insort(kept, pick, key=lambda each: _rank(each.frame))
        while not self._has_room(len(kept) - 1, _rank(kept[-1].frame)):
            kept.pop()
        for each in kept[self.capacity.full :]:
            each.is_full = False
            if each.sample:
                each.sample.full = None

    def _fetch_window(
        self, picks: list[_Pick], frames: range, reached: int, passes: list[Iterator[_Moment]]
    ) -> None:
        """Load the picks from the frame `reached` on. Each pass takes a run of them."""
        new = [pick for pick in picks if pick.frame >= reached]
        wanted = [(pick.frame, pick.depth) for pick in new]
        places = near_keyframes(wanted, len(picks) / len(frames), reached)
        jobs = list(zip(new, starmap(range, pairwise([*places, frames.stop])), strict=True))
        size = math.ceil(len(jobs) / len(passes))
        runs = [(moments, jobs[n * size : (n + 1) * size]) for n, moments in enumerate(passes)]
        self.executor.map(lambda run: self._fetch(*run), runs)

    def _fetch(self, moments: Iterator[_Moment], jobs: list[tuple[_Pick, range]]) -> None:
        """Load for each pick the first frame of its range that can be decoded."""
        for pick, frames in jobs:
            for moment in moments:
                frame = moment.offer.frame
                if frame >= frames.start and (self._load(pick, moment) or frame + 1 >= frames.stop):
                    break

    def _load(self, pick: _Pick, moment: _Moment) -> bool:
        if planes := moment.offer.load():
            full = planes if pick.is_full and self.scale.step > 1 else None
            pick.sample = Sample(moment.offer.frame, moment.clock, self.scale.reduce(planes), full)
        return bool(planes)


def _frame(pick: _Pick) -> int:
    return pick.frame


def _rank(index: int) -> float:
    """A frame's priority as a sample, from 0 to 1; the lowest are kept."""
    return index * _GOLDEN % 1
