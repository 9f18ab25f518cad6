"""Keep a recursive background for each view that a live camera has shown."""

from dataclasses import dataclass

import numpy as np

from rpca_bgsub.background.colour import ColourTransform
from rpca_bgsub.background.filters import distance
from rpca_bgsub.background.follower import FittedView, Placement, ViewFollower
from rpca_bgsub.background.given import OTHER_VIEW, lay_on_view
from rpca_bgsub.background.grouping import CLOCK_SHARE, Group
from rpca_bgsub.background.marking import Marks
from rpca_bgsub.background.model import Prediction
from rpca_bgsub.background.plate import SAME_COLOUR
from rpca_bgsub.background.recursive import RecursiveBackground
from rpca_bgsub.background.samples import Sample
from rpca_bgsub.background.scale import Scale
from rpca_bgsub.background.views import Pose, Signature, View
from rpca_bgsub.errors import ClipError
from rpca_bgsub.frames import BlindReason, Frame, Planes

MOST_VIEWS = 8  # that are remembered, which bounds the memory
SETTLING_FRAMES = 8  # that a camera must rest on an unknown view before that gets a background
RECENT_POSES = 32  # say whether a camera shakes; its landmarks are renewed after as many frames


class _Glimpse(View):
    """A view of one frame or a few, whose landmarks may all lie on passing objects."""

    def locate(self, signature: Signature, *, is_rigid: bool, was_last: bool = True) -> Pose | None:
        if pose := super().locate(signature, is_rigid=is_rigid, was_last=was_last):
            return pose
        changes = distance(signature.thumbnail, self.reference.thumbnail)
        return Pose(None, False) if np.median(changes) < SAME_COLOUR / 2 else None


@dataclass(eq=False)
class _LiveView(FittedView):
    background: RecursiveBackground
    group: Group  # its recent poses
    frames: int = 0

    def record(self, pose: Pose) -> None:
        self.frames += 1
        self.group.poses[self.frames] = pose
        self.group.poses.pop(self.frames - RECENT_POSES, None)
        self.has_landmarks, self.is_steady = self.group.has_landmarks, self.group.is_steady


class LiveViews:
    """Call `predict` for each frame, and then `update` with the objects that were found in it."""

    def __init__(self, scale: Scale, sensitivity: float, plate: Planes | None) -> None:
        self._scale, self._sensitivity, self._plate = scale, sensitivity, plate
        self._follower = ViewFollower()
        self._views: list[_LiveView] = []  # the latest first
        self._unknown: tuple[Group, ColourTransform] | None = None

    def predict(self, frame: Frame, sample: Sample) -> Prediction | BlindReason:
        """`sample` is the same frame, with its working size and its time in holds."""
        self._sample = sample
        if not self._views:
            self._begin_view(ColourTransform.of(self._scale.layout, [self._sample.reduced]))
        signature = self._signature(self._views[0].model.colour)
        placement = self._follower.follow(signature, sample.clock)
        if isinstance(current := self._follower.current, _LiveView):
            self._views.insert(0, self._views.pop(self._views.index(current)))
            self._unknown = None
            if pose := self._follower.pose:
                current.record(pose)
        else:
            self._wait_for_rest()
        if not isinstance(placement, Placement):
            return placement
        return placement.model.predict(frame, signature, placement.motion)

    def update(self, prediction: Prediction, marks: Marks, rate: float | None) -> None:
        live = self._views[0]
        live.background.update(self._sample, prediction, marks, rate)
        live.model = live.background.model
        is_young = live.frames < RECENT_POSES
        if (
            live.frames % (SETTLING_FRAMES if is_young else RECENT_POSES) == 0
            and live.card_leeway is None
        ):
            kind = _Glimpse if is_young else View
            live.view = kind(Signature(live.model.basis[0].copy(), self._scale), live.group.reach)

    def _signature(self, colour: ColourTransform) -> Signature:
        return Signature(colour.picture(self._sample.reduced), self._scale)

    def _wait_for_rest(self) -> None:
        """Take a frame of no known view, and begin a new view once the camera keeps to it."""
        group, colour = self._unknown or (None, None)
        if group and colour and (pose := group.locate(self._signature(colour))):
            group.poses[len(group.poses)] = pose
            if len(group.poses) < SETTLING_FRAMES:
                return
            if group.is_view:
                self._begin_view(colour)
                return
        colour = ColourTransform.of(self._scale.layout, [self._sample.reduced])
        self._unknown = Group(_Glimpse(self._signature(colour)), {0: Pose(None, True)}), colour

    def _begin_view(self, colour: ColourTransform) -> None:
        view, first = _Glimpse(self._signature(colour)), self._sample
        plate = self._plate and lay_on_view(self._plate, view, colour)
        if plate:
            first = Sample(first.index, first.clock, self._scale.reduce(plate), plate)
        elif self._plate and not self._views:
            raise ClipError(OTHER_VIEW)
        background = RecursiveBackground(
            first, self._scale, colour, self._sensitivity, is_known_empty=bool(plate)
        )
        # A blank picture after a real one is a recorder's card, and by itself a rendered scene.
        is_card = view.reference.is_blank and any(
            known.view.reference.flat_share < 1 / 2 for known in self._views
        )
        group = Group(view, {0: Pose(None, True)})
        leeway = CLOCK_SHARE if is_card else None
        live = _LiveView(view, background.model, False, True, leeway, background, group)
        # Deep footage is stretched to each view's own levels, and pictures must share theirs.
        alike = (v for v in self._views if np.array_equal(v.model.colour.forward, colour.forward))
        self._views, self._unknown = [live, *alike][:MOST_VIEWS], None
        self._follower = ViewFollower()
        self._follower.use(self._views)
