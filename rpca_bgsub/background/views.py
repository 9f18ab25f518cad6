"""Whether a picture shows a known view of the camera, and where it lies on that view."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.background import light
from rpca_bgsub.background.alignment import (
    Landmarks,
    Motion,
    displacement,
    local_contrast,
    to_reference,
)
from rpca_bgsub.background.filters import Floats, Pyramid, box_blur, distance
from rpca_bgsub.background.scale import Scale

MOST_SHAKE = 0.06  # of the picture's longer side; a camera that is further off shows another view
# Two pictures look alike if `ALIKE_SHARE` of their large blocks differ by less than this in log
# brightness. A view without landmarks, such as open water, is allowed the second figure.
SAME_LAYOUT, LOOSE_LAYOUT = 0.03, 0.055
ALIKE_SHARE = 0.7
BLANK_SHARE = 0.8  # of a picture is one flat colour if it is blank; text may cover the rest
GREY = 1.0  # levels of chroma that compression gives a grey picture
_LAYOUT_BLOCKS = 16  # along each side


class Signature(Pyramid):
    """A picture with the summaries that are compared between views, each made on first use."""

    def __init__(self, picture: Floats, scale: Scale) -> None:
        super().__init__(picture)
        self.scale, self.thumbnail = scale, self.mean(scale.cell)

    @cached_property
    def pattern(self) -> NDArray[np.uint8]:
        return local_contrast(self.picture[0])

    @cached_property
    def layout(self) -> Floats:
        """The log brightness of large blocks, less the smooth part that the light may change."""
        size = _LAYOUT_BLOCKS, _LAYOUT_BLOCKS
        blocks = cv2.resize(self.thumbnail[0], size, interpolation=cv2.INTER_AREA)
        log = np.log(np.maximum(blocks, 0) + light.LOG_OFFSET)
        return log - box_blur(log, 5)

    def looks_like(self, other: "Signature", tolerance: float) -> bool:
        return bool(np.mean(np.abs(self.layout - other.layout) < tolerance) > ALIKE_SHARE)

    @cached_property
    def colourfulness(self) -> float:
        """The median size of its chroma, which no object that covers less than half can sway."""
        blue, red = np.abs(self.thumbnail[1:, ::4, ::4])
        return float(light.quantile((blue + red).ravel(), 1 / 2))

    def switched_mode(self, other: "Signature") -> bool:
        """Whether one is grey and the other in colour, as when a camera goes to infrared."""
        less, more = sorted((self.colourfulness, other.colourfulness))
        return less < GREY and more > 3 * GREY

    @cached_property
    def flat_share(self) -> float:
        """The share of its pixels that have one and the same level, which sensor noise forbids."""
        luma = self.picture[0, ::3, ::3]
        return float(np.bincount(luma.clip(0, 255).astype(np.uint8).ravel()).max() / luma.size)

    @property
    def is_blank(self) -> bool:
        return self.flat_share > BLANK_SHARE

    def changed_share(self, other: "Signature") -> float:
        """The share of the cells that differ from another picture's by more than rounding."""
        return float(np.mean(distance(self.thumbnail, other.thumbnail) > 3))


class Pose(NamedTuple):
    """Where a picture lies on a view."""

    motion: Motion | None  # None if it lies in place
    by_landmarks: bool  # or else it only looks alike, as water does


class View:
    """A reference picture that other pictures are located on."""

    def __init__(self, reference: Signature, reach: float = MOST_SHAKE) -> None:
        self.reference, self.reach = reference, reach
        self.landmarks = Landmarks(reference.picture[0])

    def locate(self, signature: Signature, *, is_rigid: bool, was_last: bool = True) -> Pose | None:
        """The picture's pose, or None if it shows something else.

        `is_rigid` says that the view's landmarks are known to last, and `was_last` that the
        picture before this one showed the view.
        """
        luma, reference, landmarks = signature.picture[0], self.reference, self.landmarks
        if not landmarks.has_room:
            return Pose(None, False)  # a tiny picture cannot show that the camera moved
        if signature.switched_mode(reference):
            return None
        if landmarks.are_in_place(luma):
            return Pose(None, True)
        if signature.is_blank and reference.flat_share < 1 / 2:
            return None
        motion = landmarks.track(signature.pattern)
        if motion is not None and not (is_rigid and was_last):
            aligned = Signature(to_reference(signature.picture[:1], motion), signature.scale)
            # A row of like windows may slip by one, but then the rest of the view is wrong.
            if not (was_last or aligned.looks_like(reference, LOOSE_LAYOUT)):
                return None
            # Waves may drift together for a moment, but they do not keep their shapes.
            if not (is_rigid or landmarks.are_in_place(aligned.picture[0])):
                motion = None
        if motion is not None:
            return Pose(motion, True) if displacement(motion, luma.shape) < self.reach else None
        tolerance = SAME_LAYOUT if is_rigid else LOOSE_LAYOUT
        return Pose(None, False) if signature.looks_like(reference, tolerance) else None
