"""The background of one view, learned from the past alone and corrected with every frame.

It is the recursive form of `BackgroundModel.fit`: the sparse step marks the objects, and the other
cells update the plate, the noise and the subspace of the light. Each update costs about the same,
since the slower parts take turns.
"""

from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np

from rpca_bgsub import rpca
from rpca_bgsub.background import light
from rpca_bgsub.background.colour import ColourTransform
from rpca_bgsub.background.dynamic import find_dynamic, without_strays
from rpca_bgsub.background.filters import (
    Flags,
    Floats,
    block_mean,
    blocks,
    box_blur,
    dilate,
    upsample,
)
from rpca_bgsub.background.looks import StillLooks
from rpca_bgsub.background.marking import Marks
from rpca_bgsub.background.model import BackgroundModel, Prediction
from rpca_bgsub.background.pixel_fit import HUBER_LIMIT
from rpca_bgsub.background.samples import Sample
from rpca_bgsub.background.scale import Scale
from rpca_bgsub.background.texture import RunningTexture
from rpca_bgsub.background.weights import DOUBT
from rpca_bgsub.runtime.compiled import kernel

# In frames: how long the plate, the light and the noise remember. Gusts are rare, so the noise's
# memory is the longest.
PLATE_MEMORY, LIGHT_MEMORY, NOISE_MEMORY = 100, 300, 400
LIGHT_RANK = 2
LIGHT_UNIT = 0.03  # the change of brightness, as a share, that a coefficient of one stands for
CAST_LEVELS = 128  # of a change of colour that count as much as a doubling of the brightness
HISTORY, HISTORY_STRIDE = 24, 12  # thumbnails that show what is never at rest, and frames between


class RecursiveBackground:
    """`model` predicts the next frame's background; `update` then learns from that frame."""

    def __init__(
        self,
        first: Sample,
        scale: Scale,
        colour: ColourTransform,
        sensitivity: float,
        *,
        is_known_empty: bool,
    ) -> None:
        plate = colour.picture(first.reduced)
        thumbnail = block_mean(plate, scale.cell)
        self._texture = RunningTexture(first, scale)
        model = BackgroundModel.of_plate(plate, scale, colour, sensitivity)
        self.model = replace(model, textures=self._texture.planes)
        self._basis = np.zeros((1 + LIGHT_RANK, *plate.shape), np.float32)
        self._basis[0] = plate
        self._errors = np.ones((4, *scale.shape), np.float32)  # two mean errors, two mean squares
        # For the plate and for the noise, the frames that each cell has learned from.
        self._seen = np.ones((2, *scale.cells), np.float32)
        self._seen[0] = NOISE_MEMORY if is_known_empty else 1
        self._light = rpca.Recursive(LIGHT_RANK, memory=LIGHT_MEMORY / 2)
        self._looks = StillLooks(thumbnail)
        self._history = deque([thumbnail], HISTORY)
        self._frames = 1

    def update(
        self, sample: Sample, prediction: Prediction, marks: Marks, rate: float | None = None
    ) -> None:
        """Learn from the frame that `prediction` was made for. `rate` replaces the plate's own."""
        self._frames += 1
        thumbnail = prediction.seen.mean(self.model.scale.cell)
        even = light.relit(thumbnail, 1 / prediction.cell_gain)
        occluded = dilate(marks.voters)
        self._learn_pixels(prediction, dilate(marks.objects), occluded, rate or 1 / PLATE_MEMORY)
        self._adopt(
            self._looks.adopted(even, marks, self._plate, self._seen[0], sample.clock), prediction
        )
        self._texture.learn(sample, prediction.motion, ~occluded, self._frames)

        changes: dict[str, Any] = {}
        is_young = self._frames < HISTORY
        if is_young or self._frames % 2 == 0:
            changes["temporal_basis"] = self._learn_light(thumbnail, prediction, occluded)
        if is_young or self._frames % 4 == 1:
            squares = *self._errors[:2] ** 2, *self._errors[2:]
            noise = np.sqrt(np.maximum([box_blur(each, 3) for each in squares], 0))
            changes["noise"] = without_strays(noise)
        if self._frames % min(HISTORY_STRIDE, 1 + self._frames // HISTORY) == 0:
            self._history.append(even)
            if len(self._history) > HISTORY / 6:
                changes["dynamic"] = find_dynamic(np.stack(self._history))
        if changes:
            self.model = replace(
                self.model, basis=self._basis, textures=self._texture.planes, **changes
            )

    @property
    def _plate(self) -> Floats:
        return self._basis[0]

    def _learn_pixels(
        self, prediction: Prediction, sure: Flags, likely: Flags, rate: float
    ) -> None:
        weights = np.stack([~sure * np.where(likely, DOUBT, 1), ~sure], dtype=np.float32)
        self._seen += weights
        least = np.array([rate, 1 / NOISE_MEMORY], np.float32)[:, None, None]
        rates = weights * np.maximum(1 / self._seen, least)
        drift = np.float32(max(1 / self._frames, rate))
        lines = np.empty((2, 2, self._plate.shape[2]), np.float32)
        _learn(
            prediction.picture,
            prediction.background,
            rates,
            drift,
            lines[0],
            lines[1],
            self._plate,
            self._errors,
        )

    def _adopt(self, cells: Flags, prediction: Prediction) -> None:
        if cells.any():
            cell, gain = self.model.scale.cell, prediction.cell_gain[cells][:, None, None]
            look = light.relit(blocks(prediction.picture, cell)[cells], 1 / gain)
            blocks(self._plate, cell)[cells], self._seen[0, cells] = look, 2
            self._texture.forget(cells)

    def _learn_light(self, thumbnail: Floats, prediction: Prediction, occluded: Flags) -> Floats:
        """Track the subspace of the gains, rebuild the basis, and give the frame's coefficients."""
        # A new pattern would have holes where the objects are, so their surroundings fill them.
        is_clear = np.float32(1) - dilate(occluded)[::2, ::2]
        grid, side = block_mean(thumbnail, 2), max(is_clear.shape) // 4 | 1
        errors = (grid - prediction.light) * is_clear
        nearby = np.stack([box_blur(e, side) for e in errors]) / (box_blur(is_clear, side) + 0.01)
        grid, plate = prediction.light + errors + nearby * (1 - is_clear), self.model.grid_basis[0]
        gain = light.gain_between(grid[0], plate[0])
        change = np.concatenate([gain[None] - 1, (grid[1:] - gain * plate[1:]) / CAST_LEVELS])
        self._light.update(change.ravel())

        size, factor = np.float32(LIGHT_UNIT * np.sqrt(gain.size)), 2 * self.model.scale.cell
        for pattern, out in zip(self._light.basis.T, self._basis[1:], strict=True):
            gain, *casts = size * pattern.reshape(change.shape)
            gain = upsample(gain, factor)
            np.multiply(self._plate, gain, out=out)
            out[0] += light.LOG_OFFSET * gain
            for cast, chroma in zip(casts, out[1:], strict=True):
                chroma += upsample(CAST_LEVELS * cast, factor)
        return np.array([(1, *self._light.coefficients / size)], np.float32)


@kernel
def _learn(
    picture: Floats,
    background: Floats,
    rates: Floats,
    drift: np.float32,
    own: Floats,
    sizes: Floats,
    plate: Floats,
    errors: Floats,
) -> None:
    """Move the plate towards the present light by `drift`, and each pixel by its cell's rates."""
    f = np.float32
    _, rows, columns = picture.shape
    cell = rows // rates.shape[1]
    for y in range(rows):
        if y % cell == 0:
            for k in range(2):
                for x in range(columns):
                    own[k, x] = rates[k, y // cell, x // cell]
        for channel in range(3):
            for x in range(columns):
                expected = background[channel, y, x]
                error = picture[channel, y, x] - expected
                plate[channel, y, x] += (
                    drift * (expected - plate[channel, y, x]) + own[0, x] * error
                )
        for x in range(columns):
            sizes[0, x] = abs(picture[0, y, x] - background[0, y, x])
        for x in range(columns):
            blue, red = (
                picture[1, y, x] - background[1, y, x],
                picture[2, y, x] - background[2, y, x],
            )
            sizes[1, x] = np.sqrt(blue * blue + red * red)
        for k in range(2):
            for x in range(columns):
                # The clipping is loose at first, when the typical error is only a guess.
                limit = f(HUBER_LIMIT) * errors[k, y, x] + f(0.5) + f(100) * own[1, x]
                errors[k, y, x] += own[1, x] * (min(sizes[k, x], limit) - errors[k, y, x])
            for x in range(columns):
                errors[2 + k, y, x] += own[1, x] * (sizes[k, x] ** 2 - errors[2 + k, y, x])
