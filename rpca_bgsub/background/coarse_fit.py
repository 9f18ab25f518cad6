"""Robust PCA of the samples at a small size, by alternating its two steps.

The low-rank step fits the light to the cells that no object covers. The learned sparse step then
marks the objects in each sample's residual, and says where the plate itself holds one. The result
tells the fit at working size which samples to trust in each cell.
"""

from dataclasses import dataclass, replace

import numpy as np

from rpca_bgsub import rpca
from rpca_bgsub.background import light
from rpca_bgsub.background.dynamic import find_dynamic, without_strays
from rpca_bgsub.background.filters import (
    Flags,
    Floats,
    block_mean,
    dilate,
    distance,
)
from rpca_bgsub.background.first_guess import first_guess, in_even_light, smooth_gains
from rpca_bgsub.background.light import Lighting, Solver
from rpca_bgsub.background.marking import Marks, SparseStep, mark_objects
from rpca_bgsub.background.pixel_fit import Mapper, fit_pixels, rows_of
from rpca_bgsub.background.plate import (
    MOST_LOG_VOTES,
    choose_plate,
    colour_tolerance,
    revised_votes,
)
from rpca_bgsub.background.weights import (
    DOUBT,
    borrowing_error,
    misfit,
    occlusion,
    remoteness,
    sample_weights,
)

FEWEST_ROUNDS, MOST_ROUNDS = 2, 4  # of the sparse step; they go on while the plate changes
SMALLEST_GHOST = 4  # cells; a smaller change of the plate needs no further round


@dataclass(frozen=True)
class CoarseFit:
    """Arrays over (samples, cell rows, cell columns), unless said otherwise."""

    lighting: Lighting
    total_gain: Floats  # the light, relative to the plate's
    even: Floats  # (samples, 3, rows, columns): thumbnails with the light's changes taken out
    tolerance: float  # the distance within which two colours are the same
    dynamic: Flags  # (rows, columns): where the background itself moves
    occluded: Flags
    weights: Floats  # for the background
    noise_weights: Floats  # for its noise, which includes all that is not an object
    solution: "rpca.Decomposition"


def fit_coarse(
    pictures: Floats,
    cell: int,
    unseen: Flags,
    sparse_step: SparseStep,
    solver: Solver,
    mapper: Mapper,
    first_is_empty: bool,
) -> CoarseFit:
    """Fit the aligned samples, (samples, 3, rows, columns), in cells of `cell` pixels a side.

    The first round has no marks, so it trusts only the cells that match the commonest look, and
    follows the light by a smooth gain alone. Each later round has the marks of the one before.
    A shaken sample does not show its `unseen` cells.
    If `first_is_empty`, the first sample's look is the plate, however seldom it shows.
    """
    thumbnails = block_mean(pictures, cell)
    plate, expected = first_guess(thumbnails, first_is_empty)
    log_votes, shading = np.zeros((2, *thumbnails[:, 0].shape), np.float32)
    marks: Marks | None = None
    for done in range(MOST_ROUNDS + 1):
        total_gain = light.gain_between(expected[:, 0], plate[0])
        even = in_even_light(thumbnails, expected, plate, total_gain)
        tolerance = colour_tolerance(even)
        earlier, votes = plate, log_votes + shading - np.float32(MOST_LOG_VOTES) * unseen
        plate = even[0] if first_is_empty else choose_plate(even, tolerance, votes, mapper)
        differs = distance(even, plate) > tolerance
        replaced = (distance(plate, earlier) > tolerance) & (log_votes > 0).any(axis=0)
        occluded = differs if marks is None else occlusion(marks, differs, replaced, log_votes)
        # A cell that is always among objects still shows the plate's own colour at times.
        noise_weights = sample_weights(occluded) + np.float32(1e-4) * ~differs
        noise_weights[unseen] = 1e-9
        weights = np.where(differs, DOUBT * noise_weights, noise_weights)
        if marks is None:
            lighting, dynamic = Lighting.of_gain(total_gain), find_dynamic(even)
            # Objects are kept out of the noise, but gusts and unexplained light differ too.
            also = np.maximum(np.float32(DOUBT) * dynamic, misfit(even, plate))
            noise_weights = np.maximum(weights, also * ~unseen)
        else:
            hidden = np.stack([dilate(cells) for cells in occluded])[:, ::2, ::2]
            changes = thumbnails[..., ::2, ::2] - plate[..., ::2, ::2]
            temporal_basis, solution = light.fit_temporal_basis(changes, hidden, solver)
            lighting = Lighting.of_basis(temporal_basis, expected[:, 0])
            plate, expected = _least_squares(thumbnails, lighting, weights)
            lighting = replace(lighting, gain=smooth_gains(thumbnails, expected))
            expected = light.relit(expected, lighting.gain)
        if done == MOST_ROUNDS or (done >= FEWEST_ROUNDS and replaced.sum() < SMALLEST_GHOST):
            break
        fit = fit_pixels(rows_of(pictures), cell, lighting, weights, noise_weights, mapper=mapper)
        if done:
            noise = np.hypot(without_strays(fit.noise), borrowing_error(fit.basis, lighting))
            fit = replace(fit, noise=noise)
        marks = mark_objects(pictures, fit, lighting, dynamic, sparse_step, mapper)
        marks.objects[unseen] = marks.voters[unseen] = False
        if first_is_empty:
            marks.objects[0] = False
        elif done:  # before the light is known, a sunlit patch may pass for a ghost
            log_votes = revised_votes(log_votes, marks.voters, marks.ghost_logits, ~differs)
            # Where people mostly stand, the commonest look of the floor is their shadow.
            visitors = marks.objects & (log_votes <= 0)
            shading = np.log([remoteness(cells) for cells in visitors]) * ~marks.voters
    return CoarseFit(
        lighting=lighting,
        total_gain=light.gain_between(expected[:, 0], plate[0]),
        even=even,
        tolerance=tolerance,
        dynamic=dynamic,
        occluded=occluded,
        weights=weights,
        noise_weights=noise_weights,
        solution=solution,
    )


def _least_squares(
    thumbnails: Floats, lighting: Lighting, weights: Floats
) -> tuple[Floats, Floats]:
    """The plate and each sample's background that fit the temporal basis best."""
    _, rows, columns = weights.shape
    basis = np.empty((lighting.temporal_basis.shape[1], 3, rows, columns), np.float32)
    for row in range(rows):
        operator = lighting.least_squares((row, np.arange(columns)), weights[:, row].T)
        basis[:, :, row] = (operator @ thumbnails[:, :, row].transpose(2, 0, 1)).transpose(1, 2, 0)
    return basis[0], np.tensordot(lighting.temporal_basis, basis, 1)
