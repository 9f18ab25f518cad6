"""Bring a working mask to full size, and apply `--min-area` there."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rpca_bgsub.compiled import kernel
from rpca_bgsub.frames import Frame, Mask, Plane
from rpca_bgsub.scene.detail import Indices
from rpca_bgsub.scene.model import Model, View
from rpca_bgsub.scene.painting import full_plane, rounded
from rpca_bgsub.scene.scale import Floats, square
from rpca_bgsub.scene.shake import shaken

SMALLEST_OBJECT = 6  # working pixels; the default `--min-area`
CLEAR_CONTRAST = 24.0  # levels at which a full-size pixel is trusted fully to place the edge
EDGE_LEVEL = 0.3  # share of the object's contrast at which its edge lies
EDGE_WEIGHT = 2.0  # of that pixel's word, against the enlarged mask's
SPECK_DEVIATIONS = 6.0  # Gaussian noise passes this once in a hundred 4K frames
SPECK_FLOOR = 14.0  # levels


def full_mask(
    working: Mask, frame: Frame, model: Model, view: View, min_area: int | None, sensitivity: float
) -> Mask:
    step, layout = model.scale.step, model.scale.layout
    working = shaken(working, view.motion)
    if view.motion is not None:
        working = np.asarray(cv2.threshold(working, 127, 255, cv2.THRESH_BINARY)[1])
    if min_area is None:
        _drop_smaller(working, SMALLEST_OBJECT)
    if step == 1:
        mask = np.ascontiguousarray(working[: layout.height, : layout.width])
    else:
        mask = _enlarged(working, frame, model, view)
    if min_area is not None:
        if min_area < SMALLEST_OBJECT * step**2:
            _add_specks(mask, frame, model, view, sensitivity)
        _drop_smaller(mask, min_area)
    return mask


def _luminous_plane(model: Model) -> int:
    return 1 if model.scale.layout.model == "rgb" else 0


def _regions(mask: Mask) -> list[tuple[NDArray[Any], float]]:
    """Each region's outline, and the pixels within it by Pick's theorem."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return [(o, cv2.contourArea(o) + len(o) / 2 + 1 if len(o) > 1 else 1) for o in outlines]


def _drop_smaller(mask: Mask, area: int) -> None:
    small = [outline for outline, size in _regions(mask) if size < area]
    cv2.drawContours(mask, small, -1, (0,), cv2.FILLED)


def _enlarged(working: Mask, frame: Frame, model: Model, view: View) -> Mask:
    plane, layout = _luminous_plane(model), model.scale.layout
    mask = np.zeros((layout.height, layout.width), np.uint8)
    if not cv2.hasNonZero(working):
        return mask
    seen, background = (
        model.tones.values(picture, slice(plane, plane + 1))[0]
        for picture in (view.picture, view.background)
    )
    # A shaken frame does not line up with the texture, so the enlarged mask alone decides.
    trusted = model.tones.level * CLEAR_CONTRAST if view.motion is None else np.inf
    texture = model.textures[plane]
    _place_edges(
        working,
        cv2.dilate(working, square(3)),
        cv2.dilate(cv2.absdiff(seen, background), square(3)),
        np.ascontiguousarray(frame.planes[plane]),
        background,
        (texture.blocks, view.entries, view.gain * texture.unit),
        model.scale.step,
        trusted,
        mask,
    )
    return mask


@kernel
def _place_edges(
    working: Mask,
    near: NDArray[Any],
    contrast: NDArray[Any],
    plane: Plane,
    background: Floats,
    texture: tuple[NDArray[np.int16], Indices, Floats],
    step: int,
    trusted: float,
    mask: Mask,
) -> None:
    """Enlarge the mask; along its edge, let each full-size pixel's own change move it."""
    blocks, entries, gain = texture
    cell = blocks.shape[1] // step
    rows, columns = working.shape
    for row in range(rows):
        for column in range(columns):
            if not near[row, column]:
                continue
            cell_row, cell_column = row // cell, column // cell
            block, lit = blocks[entries[cell_row, cell_column]], gain[cell_row, cell_column]
            size = contrast[row, column] + 1e-3
            weight = EDGE_WEIGHT * min(size / trusted, 1)
            for y in range(row * step, min((row + 1) * step, mask.shape[0])):
                down = (y + 0.5) / step - row - 0.5
                other_row = min(max(row + (1 if down > 0 else -1), 0), rows - 1)
                for x in range(column * step, min((column + 1) * step, mask.shape[1])):
                    across = (x + 0.5) / step - column - 0.5
                    other_column = min(max(column + (1 if across > 0 else -1), 0), columns - 1)
                    corners = row, other_row, column, other_column, abs(down), abs(across)
                    inside = _blend(working, *corners) / 255
                    if 0.001 < inside < 0.999:
                        fine = block[y - cell_row * cell * step, x - cell_column * cell * step]
                        change = abs(plane[y, x] - _blend(background, *corners) - lit * fine)
                        inside += weight * (min(change / size, 1) - EDGE_LEVEL)
                    if inside > 0.5:
                        mask[y, x] = 255


@kernel
def _blend(
    image: NDArray[Any], y0: int, y1: int, x0: int, x1: int, down: float, across: float
) -> float:
    upper = (1 - across) * image[y0, x0] + across * image[y0, x1]
    lower = (1 - across) * image[y1, x0] + across * image[y1, x1]
    return (1 - down) * upper + down * lower  # type: ignore[no-any-return]


def _add_specks(mask: Mask, frame: Frame, model: Model, view: View, sensitivity: float) -> None:
    """Add the objects that are too small for the working size, from single pixels' changes."""
    plane, scale, level = _luminous_plane(model), model.scale, model.tones.level
    values = rounded(model.tones.values(view.background, slice(plane, plane + 1))[0], model)
    change = cv2.absdiff(frame.planes[plane], full_plane(values, plane, model, view))
    floor = max(SPECK_FLOOR * level, SPECK_DEVIATIONS * 1.48 * float(np.median(change[::5, ::5])))
    limit = np.maximum(SPECK_DEVIATIONS * level * np.sqrt(model.noise.pixel[0]), floor)
    limit = scale.enlarge(rounded(shaken(limit / sensitivity, view.motion), model), plane)
    specks = cv2.bitwise_or(cv2.compare(change, limit, cv2.CMP_GT), mask)
    largest = 4 * SMALLEST_OBJECT * scale.step**2  # anything larger has had its verdict
    small = [outline for outline, size in _regions(np.asarray(specks)) if size <= largest]
    cv2.drawContours(mask, small, -1, (255,), cv2.FILLED)
