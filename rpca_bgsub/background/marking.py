"""The sparse step of the coarse fit: mark the objects in each sample."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rpca_bgsub.background import light
from rpca_bgsub.background.filters import Flags, Floats, Pyramid, block_mean, upsample
from rpca_bgsub.background.light import Lighting
from rpca_bgsub.background.pixel_fit import Mapper, PixelFit, frame_noise

# The mean logit that a region needs to be kept out of the fit, and to vote on the plate.
SURE_MARK, LIKELY_MARK = 2.0, 1.0


class Marks(NamedTuple):
    """All are (cell rows, cell columns), or a stack of those for several samples."""

    objects: Flags  # the cells that an object touches
    voters: Flags  # the same, with the objects that are only likely
    ghost_logits: Floats  # above zero where that object is in the background

    @classmethod
    def of(cls, confidence: Floats, ghost_logits: Floats, cell: int) -> "Marks":
        """`confidence` gives each pixel of a region the region's mean logit."""
        sure, likely = ((confidence > least).astype("f") for least in (SURE_MARK, LIKELY_MARK))
        share = block_mean(likely, cell)
        verdicts = block_mean(ghost_logits * likely, cell) / np.maximum(share, 1e-3)
        return cls(block_mean(sure, cell) > 0, share > 0, verdicts)

    @classmethod
    def none(cls, shape: tuple[int, ...]) -> "Marks":
        return cls(np.zeros(shape, bool), np.zeros(shape, bool), np.zeros(shape, np.float32))


# From a picture, its background, their noise and the dynamic cells to that picture's marks.
SparseStep = Callable[[Floats, Floats, Pyramid, Flags], Marks]


def mark_objects(
    pictures: Floats,
    fit: PixelFit,
    lighting: Lighting,
    dynamic: Flags,
    sparse_step: SparseStep,
    mapper: Mapper,
) -> Marks:
    marks = Marks.none(lighting.gain.shape)
    cell, noise = pictures.shape[2] // len(dynamic), Pyramid(fit.noise)

    def mark(sample: int) -> None:
        picture, background = pictures[sample], np.empty_like(pictures[sample])
        gain = upsample(lighting.gain[sample], cell)
        light.combine(fit.basis, lighting.temporal_basis[sample], gain, background)
        found = sparse_step(picture, background, frame_noise(noise, picture, background), dynamic)
        for stack, own in zip(marks, found, strict=True):
            stack[sample] = own

    list(mapper(mark, range(len(pictures))))
    return marks
