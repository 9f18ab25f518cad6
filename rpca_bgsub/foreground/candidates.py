"""Weigh the regions of one frame, and confirm them with the frames before and after."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rpca_bgsub.background.filters import Floats, dilate, distance
from rpca_bgsub.background.marking import LIKELY_MARK, SURE_MARK
from rpca_bgsub.background.model import Prediction
from rpca_bgsub.background.plate import SAME_COLOUR
from rpca_bgsub.foreground.regions import CERTAIN, Region, fill_holes, keep_only, plausible_regions
from rpca_bgsub.frames import Mask

LEAST_EVIDENCE = 6.0  # that a region needs, if the frames before and after have one near it,
LONE_EVIDENCE = 40.0  # and that it needs by itself; a raindrop has less
LEAST_LOGIT = 1.25  # on average over a region
REACH = 7  # working pixels; a faint object moves no further in a frame


@dataclass(frozen=True)
class Candidates:
    """Regions that may be objects, at working size."""

    picture: Floats
    logits: Floats
    ghost_logits: Floats
    regions: list[Region]
    sensitivity: float

    @classmethod
    def of(cls, prediction: Prediction, both: Floats, changes: Mask, sensitivity: float) -> Self:
        """`both` and `changes` are what the sparse step gave for the prediction."""
        seen, empty, dynamic = prediction.seen, prediction.empty, prediction.model.dynamic
        regions = list(plausible_regions(both, changes, seen, empty, dynamic))
        return cls(seen.picture, both[0], both[1], regions, sensitivity)

    def confirmed(self, prediction: Prediction, neighbours: Sequence[Self | None]) -> Floats | None:
        """The logits of the regions that are objects; None if there is none."""
        kept = [r for r in self.regions if self._is_object(r, prediction, neighbours)]
        if not kept:
            return None
        logits, mask = keep_only(self.logits, kept)
        fill_holes(logits, mask, self.picture, prediction.background, prediction.noise.picture)
        return logits

    def has_evidence(self, region: Region, least: float = LEAST_EVIDENCE) -> bool:
        return region.evidence * self.sensitivity >= least

    def reaches(self, region: Region) -> bool:
        """Whether this frame has anything near a region of the frame before or after."""
        (rows, columns), (height, width) = region.box, region.labels.shape
        y, x = min(rows.start, REACH), min(columns.start, REACH)
        around = np.s_[rows.start - y : rows.stop + REACH, columns.start - x : columns.stop + REACH]
        near = dilate(self.logits[around] > 0, 2 * REACH + 1)[y : y + height, x : x + width]
        return bool(np.count_nonzero(near & region.pixels))

    def _is_object(
        self, region: Region, prediction: Prediction, neighbours: Sequence[Self | None]
    ) -> bool:
        box, mean, ghost = region.box, region.mean_logit, region.ghost_logit
        if mean <= LEAST_LOGIT or not self.has_evidence(region):
            return False
        stands_alone = self.has_evidence(region, LONE_EVIDENCE) and mean > SURE_MARK
        if not (stands_alone or all(other and other.reaches(region) for other in neighbours)):
            return False
        if mean > CERTAIN:
            return ghost < CERTAIN

        def change(other: Floats) -> Floats:
            return distance(self.picture[:, *box], other[:, *box])[region.pixels]

        def keeps_still() -> bool:
            steps = (change(other.picture).mean() for other in neighbours if other)
            return any(step < SAME_COLOUR / 3 for step in steps)

        # A doubtful region that is faint and keeps still is a fixture that someone has nudged.
        faint = change(prediction.background) * self.sensitivity < 2 * SAME_COLOUR
        is_faint = 2 * np.count_nonzero(faint) > region.area
        return ghost < -LIKELY_MARK and not (is_faint and keeps_still())
