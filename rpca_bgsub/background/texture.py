"""The fine texture that the working size lacks, and the full-size background made with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.background.alignment import Motion, rescaled, to_reference
from rpca_bgsub.background.filters import Flags, Floats, Indices
from rpca_bgsub.background.samples import Sample
from rpca_bgsub.background.scale import Scale
from rpca_bgsub.frames import Plane
from rpca_bgsub.runtime.compiled import kernel

FRACTION = 4  # steps of stored texture in one of an 8-bit clip's values
UNSEEN = 0.003  # weight below which a block fades to no texture, which is better than a ghost's
RUNNING_SAMPLES, RUNNING_STRIDE = 4, 16  # that a running texture remembers, and frames between


@dataclass(frozen=True)
class Texture:
    """One plane's texture, in blocks: one for each cell, then one for each stationary patch."""

    blocks: NDArray[np.int16]  # (entries, block rows, block columns)
    unit: np.float32

    def onto(self, smooth: Plane, entries: Indices, gain: Floats, brightest: int) -> Plane:
        """Add to a smooth full-size plane, in place, each cell's entry times its gain."""
        band = np.empty((self.blocks.shape[1], entries.shape[1] * self.blocks.shape[2]), np.float32)
        _add_texture(smooth, self.blocks, entries, gain * self.unit, np.float32(brightest), band)
        return smooth


def learn_texture(
    plane: int,
    scale: Scale,
    samples: Sequence[tuple[Sample, Motion | None, Floats, Floats]],
    places: tuple[Indices, Indices],
    earlier: tuple[Texture, Floats] | None = None,
) -> Texture:
    """Each sample comes with its motion, and each entry's weight and gain in it.

    An `earlier` texture, with a weight for each entry, counts as further samples.
    """
    across, down = scale.magnification(plane)
    block = round(scale.cell * down), round(scale.cell * across)
    total = np.zeros((len(places[0]), *block), np.float32)
    mass = np.full(len(total), UNSEEN, np.float32)
    if earlier:
        texture, weights = earlier
        np.multiply(texture.blocks, (weights * texture.unit)[:, None, None], out=total)
        mass = np.maximum(mass, weights)
    for sample, motion, weights, gains in samples:
        assert sample.full
        smooth = scale.enlarge(sample.reduced[plane], plane)
        fine = cv2.subtract(sample.full[plane], smooth, dtype=cv2.CV_16S)
        fine = to_reference(fine[None], rescaled(motion, (across, down)))[0]
        _accumulate(fine, *places, weights * gains, total)
        mass += weights * gains**2
    fraction = FRACTION if scale.layout.bits == 8 else 1
    total *= (fraction / mass)[:, None, None]
    stored = np.clip(np.rint(total, out=total), -(2**15), 2**15 - 1, out=total).astype(np.int16)
    return Texture(stored, np.float32(1 / fraction))


class RunningTexture:
    """The textures of a recursive background. The planes take turns to learn from a frame."""

    def __init__(self, first: Sample, scale: Scale) -> None:
        self._scale = scale
        rows, columns = np.indices(scale.cells).reshape(2, -1)
        self._places = rows, columns
        count = len(scale.layout.shapes) if scale.step > 1 else 0
        self._weights = np.ones((count, len(rows)), np.float32)
        self.planes = tuple(
            learn_texture(plane, scale, [(first, None, ones, ones)], self._places)
            for plane, ones in enumerate(self._weights)
        )

    def learn(self, sample: Sample, motion: Motion | None, clear: Flags, frame: int) -> None:
        if not self.planes or frame % RUNNING_STRIDE:
            return
        plane, weights = frame // RUNNING_STRIDE % len(self.planes), clear.ravel().astype("f")
        samples = [(sample, motion, weights, np.ones_like(weights))]
        planes, earlier = list(self.planes), (self.planes[plane], self._weights[plane])
        planes[plane] = learn_texture(plane, self._scale, samples, self._places, earlier)
        self._weights[plane] = np.minimum(self._weights[plane] + weights, RUNNING_SAMPLES)
        self.planes = tuple(planes)

    def forget(self, cells: Flags) -> None:
        """Leaves the textures that were given out as they are."""
        self.planes = tuple(Texture(each.blocks.copy(), each.unit) for each in self.planes)
        for texture, weights in zip(self.planes, self._weights, strict=True):
            texture.blocks[cells.ravel()] = weights[cells.ravel()] = 0


@kernel
def _accumulate(
    fine: NDArray[Any], rows: Indices, columns: Indices, weights: Floats, total: Floats
) -> None:
    _, height, width = total.shape
    for entry in range(len(total)):
        top, left, weight = rows[entry] * height, columns[entry] * width, weights[entry]
        for y in range(min(height, fine.shape[0] - top)):
            source, out = fine[top + y, left : left + width], total[entry, y]
            for x in range(len(source)):
                out[x] += weight * np.float32(source[x])


@kernel
def _add_texture(
    plane: Plane,
    blocks: NDArray[np.int16],
    entries: Indices,
    gain: Floats,
    brightest: np.float32,
    texture: Floats,
) -> None:
    _, height, width = blocks.shape
    # Whole rows are gathered first, as blocks are too narrow for vector loops.
    for row in range(-(-plane.shape[0] // height)):
        for column in range(entries.shape[1]):
            entry, factor = entries[row, column], gain[row, column]
            left = np.uint64(column * width)
            for y in range(height):
                for x in range(np.uint64(width)):
                    texture[y, left + x] = factor * np.float32(blocks[entry, y, x])
        for y in range(min(height, plane.shape[0] - row * height)):
            out = plane[row * height + y]
            for x in range(len(out)):
                value = np.float32(out[x]) + texture[y, x] + np.float32(0.5)
                out[x] = np.int32(min(max(value, np.float32(0)), brightest))
