"""Separate frames as they come, with no look-ahead."""

from concurrent.futures import Future, ThreadPoolExecutor

from rpca_bgsub.background.live_views import LiveViews
from rpca_bgsub.background.model import Prediction
from rpca_bgsub.background.rendering import Renderer
from rpca_bgsub.background.samples import Sample
from rpca_bgsub.background.scale import Scale
from rpca_bgsub.config.settings import OPTIONS, SOLVER, Settings
from rpca_bgsub.errors import UsageError
from rpca_bgsub.foreground.candidates import Candidates
from rpca_bgsub.foreground.segmenter import Segmenter
from rpca_bgsub.frames import Frame, PixelLayout, Planes, Separation, empty_mask
from rpca_bgsub.pipeline.options import SceneOptions
from rpca_bgsub.pipeline.sampler import HOLD_FRAMES, HOLD_SECONDS
from rpca_bgsub.runtime import machine


def check_causal(settings: Settings) -> None:
    """Refuse the solver's options, which would be ignored."""
    for name, option in OPTIONS.items():
        if option.group == SOLVER and getattr(settings, name) != getattr(Settings(), name):
            raise UsageError(f"--{option.name} needs a whole clip; leave it out for live frames")


class LiveSeparator:
    """Gives each frame's mask before it sees the next.

    The background learns from a frame on a second thread, until the next frame needs it. So the
    frame's planes must stay as they are until then. The masks do not depend on the timing.
    """

    def __init__(self, layout: PixelLayout, options: SceneOptions) -> None:
        self._scale, self._hold = Scale.of(layout), options.hold
        threads = min(machine.cores(), 2)
        self._views = LiveViews(self._scale, options.sensitivity, options.background)
        self._segmenter = Segmenter(options.sensitivity, options.min_area, options.roi, threads)
        self._learner = ThreadPoolExecutor(1, "learn")
        self._learning: Future[None] | None = None
        self._renderer = Renderer()
        self._prediction: Prediction | None = None  # of the last frame that could be judged
        self._before: Candidates | None = None
        self._time = self._clock = 0.0

    def separate(self, frame: Frame, learning_rate: float | None = None) -> Separation:
        """The frame's mask, without a background. At a rate of 0 nothing is learned from it."""
        elapsed, self._time = frame.time - self._time, frame.time
        default_pace = min(elapsed / HOLD_SECONDS, 1 / HOLD_FRAMES)
        self._clock += elapsed / self._hold if self._hold else default_pace
        sample = Sample(frame.index, self._clock, self._scale.reduce(frame.planes), frame.planes)
        if learning := self._learning:
            self._learning = None
            learning.result()
        prediction = self._views.predict(frame, sample)
        if isinstance(prediction, str):
            self._before = None
            return Separation(
                frame, empty_mask(self._scale.layout.shapes[0]), None, blind=prediction
            )
        if self._prediction is None:
            self._segmenter.warm_up(prediction)
        candidates = self._segmenter.candidates(prediction)
        if learning_rate != 0:
            self._learning = self._learner.submit(
                self._learn, prediction, candidates, learning_rate
            )
        mask = self._segmenter.mask(prediction, candidates, [self._before])
        self._prediction, self._before = prediction, candidates
        return Separation(frame, mask, None)

    def _learn(self, prediction: Prediction, found: Candidates | None, rate: float | None) -> None:
        self._views.update(prediction, self._segmenter.marks(prediction, found), rate)

    def background(self) -> Planes | None:
        """The empty scene at full size, as of the last frame that could be judged."""
        return self._renderer.render(self._prediction) if self._prediction else None
