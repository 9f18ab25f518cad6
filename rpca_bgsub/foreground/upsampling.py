"""Bring the working logits to a full-size mask whose edges follow the full-size pixels."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.background.alignment import BORDER, from_reference
from rpca_bgsub.background.filters import Floats, Indices
from rpca_bgsub.background.model import Prediction
from rpca_bgsub.frames import Mask, Plane
from rpca_bgsub.runtime.compiled import kernel

CLEAR_CONTRAST = 24.0  # levels at which a full-size pixel is trusted fully to place the edge
EDGE_LEVEL = 0.3  # share of the object's contrast at which its edge lies
EDGE_WEIGHT = 1.0  # weight of the full-size pixel relative to the upsampled logits
LOGIT_RANGE = 6.0  # logits from surely outside to surely inside


def full_size_mask(logits: Floats, prediction: Prediction) -> Mask:
    model, motion = prediction.model, prediction.motion
    layout, step, plane = model.scale.layout, model.scale.step, model.scale.luminous_plane
    if motion is not None:  # the border was not judged, so it follows its neighbours
        inner = logits[BORDER:-BORDER, BORDER:-BORDER]
        logits = from_reference(np.pad(inner, BORDER, "edge"), motion)
    working = (logits > 0).view(np.uint8)
    mask = np.zeros((layout.height, layout.width), np.uint8)
    if model.textures:
        blocks, entries, unit = (
            model.textures[plane].blocks,
            prediction.entries,
            model.textures[plane].unit,
        )
    else:  # the working size is the full size, so the background lacks no texture
        blocks = np.zeros((1, model.scale.cell, model.scale.cell), np.int16)
        entries, unit = np.zeros_like(prediction.entries), np.float32(0)
    _place_edges(
        cv2.boxFilter(working, -1, (3, 3), normalize=False),
        logits,
        (prediction.picture, prediction.background, model.colour.backward[plane]),
        (blocks, entries, prediction.cell_gain * unit),
        _read_only(prediction.frame.planes[plane]),
        step,
        # A shaken frame does not line up with the texture, so the logits alone decide.
        model.colour.level * CLEAR_CONTRAST if motion is None else np.inf,
        np.empty((2, 4, 3), np.float32),
        mask,
    )
    return mask


def _read_only(plane: Plane) -> Plane:
    """Planes come in several kinds, and each kind would be compiled for."""
    view = np.ascontiguousarray(plane).view()
    view.flags.writeable = False
    return view


@kernel
def _place_edges(
    around: NDArray[Any],
    logits: Floats,
    small: tuple[Floats, Floats, Floats],
    texture: tuple[NDArray[np.int16], Indices, Floats],
    plane: Plane,
    step: int,
    trusted: float,
    near: Floats,  # for the scaled logits and the background around a working pixel
    mask: Mask,
) -> None:
    """Upsample the logits, and move the edge by each full-size pixel's own change.

    `around` counts the working mask's pixels in each 3x3: at 0 or 9, no edge is near. Elsewhere
    a pixel leans inwards if it differs from the full-size background by more than `EDGE_LEVEL` of
    the strongest change nearby.
    """
    f, u = np.float32, np.uint64
    picture, background, to_values = small
    blocks, entries, gain = texture
    cell = blocks.shape[1] // step
    rows, columns = logits.shape
    for row in range(rows):
        top, bottom = row * step, min((row + 1) * step, mask.shape[0])
        for column in range(columns):
            if not around[row, column]:
                continue
            left, right = column * step, min((column + 1) * step, mask.shape[1])
            if around[row, column] == 9:
                for y in range(top, bottom):
                    for x in range(left, right):
                        mask[u(y), u(x)] = 255
                continue
            contrast = f(1e-3)
            for i in range(3):
                for j in range(3):
                    v = u(min(max(row + i - 1, 0), rows - 1))
                    h = u(min(max(column + j - 1, 0), columns - 1))
                    value, change = to_values[3], f(0)
                    for channel in range(3):
                        value += to_values[channel] * background[channel, v, h]
                        change += to_values[channel] * picture[channel, v, h]
                    near[0, i, j] = min(max(f(0.5) + logits[v, h] / f(LOGIT_RANGE), f(0)), f(1))
                    near[1, i, j] = value
                    contrast = max(contrast, abs(change + to_values[3] - value))
            weight = f(EDGE_WEIGHT) * min(contrast / f(trusted), f(1))
            entry, lit = entries[row // cell, column // cell], gain[row // cell, column // cell]
            block_top, block_left = row // cell * cell * step, column // cell * cell * step
            for y in range(top, bottom):
                down = (f(y - top) + f(0.5)) / f(step) - f(0.5)
                for image in range(2):  # the last row of `near` gets this line's values
                    for j in range(3):
                        other = near[image, 2, j] if down > 0 else near[image, 0, j]
                        middle = near[image, 1, j]
                        near[image, 3, j] = middle + abs(down) * (other - middle)
                for x in range(left, right):
                    across = (f(x - left) + f(0.5)) / f(step) - f(0.5)
                    side, share = u(2 * (across > 0)), abs(across)
                    inside = near[0, 3, 1] + share * (near[0, 3, side] - near[0, 3, 1])
                    behind = near[1, 3, 1] + share * (near[1, 3, side] - near[1, 3, 1])
                    behind += lit * f(blocks[u(entry), u(y - block_top), u(x - block_left)])
                    change = min(abs(f(plane[u(y), u(x)]) - behind) / contrast, f(1))
                    is_open = (inside > f(0.001)) & (inside < f(0.999))
                    inside += f(is_open) * weight * (change - f(EDGE_LEVEL))
                    mask[u(y), u(x)] = 255 * (inside > f(0.5))
