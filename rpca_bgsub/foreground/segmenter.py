"""From a frame and its background to a mask."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rpca_bgsub.background.filters import Flags, Floats, Pyramid
from rpca_bgsub.background.marking import LIKELY_MARK, Marks
from rpca_bgsub.background.model import Prediction
from rpca_bgsub.background.scale import Scale
from rpca_bgsub.foreground.candidates import Candidates
from rpca_bgsub.foreground.components import remove_small
from rpca_bgsub.foreground.network import run_network, sparse_step
from rpca_bgsub.foreground.regions import CERTAIN, SURE_LOGIT, keep_only, plausible_regions
from rpca_bgsub.foreground.specks import add_specks, lone_specks, smallest_resolved
from rpca_bgsub.foreground.upsampling import full_size_mask
from rpca_bgsub.frames import Mask, empty_mask

SMALLEST_OBJECT = 5  # pixels; the default `--min-area` is this, or one working pixel if more


@dataclass(frozen=True)
class Segmenter:
    """Finds a prediction's `candidates`, and then its `mask`.

    Faint regions are kept if the candidates of the frames before and after show them too.
    """

    sensitivity: float = 1.0
    min_area: int | None = None  # full-size pixels
    roi: Flags | None = None
    threads: int = 1  # for the network; a caller with many frames at hand spreads those instead

    def mark(self, picture: Floats, background: Floats, noise: Pyramid, dynamic: Flags) -> Marks:
        """The cells that objects cover in a sample, which is what fitting a background needs."""
        seen, empty = Pyramid(picture), Pyramid(background)
        # Objects that are too faint to be wanted must still be kept out of the background.
        sensitivity = max(self.sensitivity, 1)
        result = sparse_step(seen, empty, noise, sensitivity, is_fitting=True)
        if result is None:
            return Marks.none(dynamic.shape)
        logits, ghost_logits = result[0]
        confidence, is_doubtful = np.zeros_like(logits), np.zeros(logits.shape, bool)
        for region in plausible_regions(*result, seen, empty, dynamic):
            confidence[region.box][region.pixels] = region.mean_logit
            if region.mean_logit > LIKELY_MARK and abs(region.ghost_logit) < CERTAIN:
                is_doubtful[region.box] |= region.pixels
        if (places := is_doubtful[::2, ::2].astype(np.uint8)).any():
            # The network leans towards objects, which cancels when it is asked both ways round.
            swapped = run_network(background, picture, noise.picture, places, sensitivity)
            is_doubtful &= (swapped[0] > 0) & (swapped[1] < -CERTAIN)
            ghost_logits[is_doubtful] = (ghost_logits - swapped[1])[is_doubtful] / 2
        confidence[lone_specks(picture, background, noise.picture)] = SURE_LOGIT
        return Marks.of(confidence, ghost_logits, len(logits) // len(dynamic))

    def candidates(self, prediction: Prediction) -> Candidates | None:
        inputs = prediction.seen, prediction.empty, prediction.noise
        result = sparse_step(*inputs, self.sensitivity, is_fitting=False, threads=self.threads)
        return result and Candidates.of(prediction, *result, self.sensitivity)

    def mask(
        self,
        prediction: Prediction,
        candidates: Candidates | None,
        neighbours: Sequence[Candidates | None],
    ) -> Mask:
        """0 or 255 for each full-size pixel."""
        scale = prediction.model.scale
        logits = candidates.confirmed(prediction, neighbours) if candidates else None
        wants_specks = self._wants_specks(scale)
        if logits is None and not wants_specks:
            return empty_mask(scale.layout.shapes[0])
        mask = (
            empty_mask(scale.layout.shapes[0]).copy()
            if logits is None
            else full_size_mask(logits, prediction)
        )
        if wants_specks:
            add_specks(mask, prediction, self.sensitivity)
        if self.roi is not None:
            mask *= self.roi
        remove_small(mask, self.min_area or max(SMALLEST_OBJECT, scale.step**2))
        return mask

    def marks(self, prediction: Prediction, candidates: Candidates | None) -> Marks:
        """The cells that a recursive background must not learn from."""
        scale = prediction.model.scale
        if candidates is None:
            return Marks.none(scale.cells)
        confidence = np.zeros(scale.shape, np.float32)
        for region in filter(candidates.has_evidence, candidates.regions):
            # One frame cannot be looked at again, so each region counts as at least likely.
            confidence[region.box][region.pixels] = LIKELY_MARK + region.mean_logit
        return Marks.of(confidence, candidates.ghost_logits, scale.cell)

    def warm_up(self, prediction: Prediction) -> None:
        """Load the network and the kernels now, so that the first object causes no stall."""
        blot = prediction.background.copy()
        blot[0, :32, :32] += np.where(blot[0, :32, :32] < 128, 127, -127)
        self.candidates(replace(prediction, seen=Pyramid(blot)))
        logits, _ = keep_only(np.zeros_like(blot[0]), [])
        remove_small(full_size_mask(logits, prediction), SMALLEST_OBJECT)

    def _wants_specks(self, scale: Scale) -> bool:
        return self.min_area is not None and self.min_area < smallest_resolved(scale)
