"""The background of one view: fitted to samples, then asked for each frame's empty scene."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rpca_bgsub.background import light
from rpca_bgsub.background.alignment import Motion, in_view, to_reference
from rpca_bgsub.background.coarse_fit import CoarseFit, fit_coarse
from rpca_bgsub.background.colour import ColourTransform
from rpca_bgsub.background.dynamic import without_strays
from rpca_bgsub.background.filters import (
    Flags,
    Floats,
    Indices,
    Pyramid,
    block_mean,
    blocks,
    upsample,
)
from rpca_bgsub.background.gain import exposure, is_same_light, smooth_gain
from rpca_bgsub.background.light import Solver
from rpca_bgsub.background.marking import SparseStep
from rpca_bgsub.background.pixel_fit import Mapper, Patches, fit_pixels, frame_noise
from rpca_bgsub.background.samples import Sample
from rpca_bgsub.background.scale import Scale
from rpca_bgsub.background.stationary import StationaryObjects, find_stationary
from rpca_bgsub.background.texture import Texture, learn_texture
from rpca_bgsub.frames import ChunkRecord, Frame, Planes


@dataclass(frozen=True)
class Prediction:
    """A frame beside its background, both at working size and warped to the reference."""

    frame: Frame
    model: "BackgroundModel"
    seen: Pyramid
    empty: Pyramid  # frames in the same light share it
    light: Floats  # the empty scene on the light grid
    motion: Motion | None
    entries: Indices  # for each cell, which block of the texture shows

    @property
    def picture(self) -> Floats:
        return self.seen.picture

    @property
    def background(self) -> Floats:
        return self.empty.picture

    @cached_property
    def noise(self) -> Pyramid:
        """The model's, raised if this whole frame is noisier than usual."""
        return frame_noise(self.model.usual_noise, self.picture, self.background)

    @cached_property
    def cell_gain(self) -> Floats:
        """For each cell, its light relative to the plate's."""
        return upsample(light.gain_between(self.light[0], self.model.grid_basis[0, 0]), 2)


@dataclass(frozen=True)
class BackgroundModel:
    """A plate, a low-rank basis of its changes with the light, and the noise around them."""

    scale: Scale
    colour: ColourTransform
    basis: Floats  # (1 + rank, 3, rows, columns); the first is the plate
    noise: Floats  # (4, rows, columns), as `PixelFit` describes it
    dynamic: Flags  # the cells in which the background itself moves
    sample_frames: Indices
    temporal_basis: Floats  # (samples, 1 + rank): each sample's coefficients of the basis
    stationary: StationaryObjects
    stationary_basis: Floats  # (patches, 1 + rank, 3, cell, cell)
    textures: tuple[Texture, ...]  # one for each plane; none if the clip is worked at full size
    sensitivity: float  # above 1, a fainter step in brightness is left to the objects
    record: ChunkRecord  # what the solver did

    @classmethod
    def fit(
        cls,
        samples: Sequence[Sample],
        scale: Scale,
        colour: ColourTransform,
        sparse_step: SparseStep,
        *,
        motions: Sequence[Motion | None] | None = None,
        plate: Planes | None = None,
        sensitivity: float = 1.0,
        solver: Solver = Solver(),  # noqa: B008 - it is immutable
        mapper: Mapper = map,
    ) -> Self:
        """Fit a model to two or more samples of one view, in order of time.

        `motions` take the reference to each sample, if the camera shakes. A `plate` is known to
        show the empty scene, in any light. `mapper` may spread the work over threads, which
        changes no result.
        """
        posed = list(zip(samples, motions or [None] * len(samples), strict=True))
        if plate:
            posed.insert(0, (replace(samples[0], reduced=scale.reduce(plate), full=plate), None))
            samples = [sample for sample, _ in posed]
        coarse = fit_coarse(
            *_shrunk(posed, scale, colour, mapper), sparse_step, solver, mapper, plate is not None
        )

        def read_rows(rows: slice) -> Floats:
            bands = [to_reference(sample.reduced, motion, rows) for sample, motion in posed]
            return colour.picture(np.stack(bands, axis=1))

        frames = np.array([sample.index for sample in samples])
        stationary = find_stationary(coarse, frames, np.array([s.clock for s in samples]))
        fit = fit_pixels(
            read_rows,
            scale.cell,
            coarse.lighting,
            coarse.weights,
            coarse.noise_weights,
            patches=Patches(stationary.rows, stationary.columns, stationary.weights),
            mapper=mapper,
        )
        return cls(
            scale=scale,
            colour=colour,
            basis=fit.basis,
            noise=without_strays(fit.noise),
            dynamic=coarse.dynamic,
            sample_frames=frames,
            temporal_basis=coarse.lighting.temporal_basis,
            stationary=stationary,
            stationary_basis=fit.patch_basis,
            textures=_textures(posed, scale, coarse, stationary, mapper) if scale.step > 1 else (),
            sensitivity=sensitivity,
            record=replace(ChunkRecord.of(coarse.solution, 0, 0), rank=len(fit.basis)),
        )

    @classmethod
    def of_plate(
        cls, plate: Floats, scale: Scale, colour: ColourTransform, sensitivity: float
    ) -> Self:
        """A model that knows one picture of the empty scene, and nothing of its light or noise."""
        none = np.zeros(0, np.intp)
        return cls(
            scale=scale,
            colour=colour,
            basis=plate[None],
            noise=np.ones((4, *scale.shape), np.float32),
            dynamic=np.zeros(scale.cells, bool),
            sample_frames=none,
            temporal_basis=np.ones((1, 1), np.float32),
            stationary=StationaryObjects(none, none, none, none, none, np.zeros(0, np.float32)),
            stationary_basis=np.zeros(0, np.float32),
            textures=(),
            sensitivity=sensitivity,
            record=ChunkRecord(0, 0, 1, 0, True, (), ()),
        )

    @cached_property
    def usual_noise(self) -> Pyramid:
        return Pyramid(self.noise)

    @cached_property
    def grid_basis(self) -> Floats:
        """The basis on the light grid."""
        return block_mean(self.basis, 2 * self.scale.cell)

    def predict(self, frame: Frame, seen: Pyramid, motion: Motion | None = None) -> Prediction:
        """The background of a frame whose working picture is `seen`."""
        if motion is not None:
            seen = Pyramid(to_reference(seen.picture, motion))
        picture, side = seen.picture, 2 * self.scale.cell
        coefficients, gain, empty_grid = self._light(frame.index, seen.mean(side))
        background, gain = np.empty_like(picture), upsample(gain, side)
        light.combine(self.basis, coefficients, gain, background)
        entries = self._settle(frame.index, picture, coefficients, gain, background)
        if motion is not None:
            np.copyto(picture, background, where=~in_view(self.scale.shape, motion))
            seen = Pyramid(picture)
        return Prediction(frame, self, seen, Pyramid(background), empty_grid, motion, entries)

    def repeat(self, earlier: Prediction, frame: Frame, seen: Pyramid) -> Prediction | None:
        """An earlier frame's background for an unshaken frame, unless the scene has changed."""
        if earlier.model is not self or self.stationary.may_change(
            earlier.frame.index, frame.index
        ):
            return None
        side = 2 * self.scale.cell
        if not is_same_light(
            seen.mean(side), earlier.seen.mean(side), earlier.light, self.sensitivity
        ):
            return None
        return Prediction(frame, self, seen, earlier.empty, earlier.light, None, earlier.entries)

    def _light(self, index: int, grid: Floats) -> tuple[Floats, Floats, Floats]:
        """A frame's coefficients, the smooth gain on top of them, and the grid that both give."""
        after = int(np.searchsorted(self.sample_frames, index))
        guesses = self.temporal_basis[max(0, after - 1) : after + 1]
        expected, no_gain = np.empty_like(grid), np.ones_like(grid[0])
        light.combine(self.grid_basis, guesses[0], no_gain, expected)
        guesses = np.concatenate([guesses, guesses[:1] * exposure(grid[0], expected[0])])
        coefficients = light.frame_coefficients(grid, self.grid_basis, guesses)
        light.combine(self.grid_basis, coefficients, no_gain, expected)
        gain = smooth_gain(grid[0], expected[0], self.sensitivity)
        light.combine(self.grid_basis, coefficients, gain, expected)
        return coefficients, gain, expected

    @cached_property
    def _plate_entries(self) -> Indices:
        return np.arange(np.prod(self.scale.cells)).reshape(self.scale.cells)

    def _settle(
        self, index: int, picture: Floats, coefficients: Floats, gain: Floats, background: Floats
    ) -> Indices:
        """Draw into the background the objects that have kept still for longer than the hold."""
        stationary, cell = self.stationary, self.scale.cell
        here = np.flatnonzero((stationary.settled <= index) & (index < stationary.gone))
        if not len(here):
            return self._plate_entries
        at = stationary.rows[here], stationary.columns[here]
        look = np.einsum("k,mkcyx->mcyx", coefficients, self.stationary_basis[here])
        look = light.relit(look, blocks(gain[None], cell)[at][:, 0])
        if (leaving := index > stationary.last_seen[here]).any():
            seen, empty = blocks(picture, cell)[at], blocks(background, cell)[at]
            errors = [np.abs(seen - other).sum(axis=(1, 2, 3)) for other in (look, empty)]
            remains = ~leaving | (errors[0] < errors[1])
            here, look, at = here[remains], look[remains], (at[0][remains], at[1][remains])
        blocks(background, cell)[at] = look
        entries = self._plate_entries.copy()
        entries[at] = entries.size + here
        return entries


def _shrunk(
    posed: list[tuple[Sample, Motion | None]], scale: Scale, colour: ColourTransform, mapper: Mapper
) -> tuple[Floats, int, Flags]:
    """The aligned samples at the coarse fit's size, its cell, and the cells that each misses."""
    cell = min(scale.cell, 2)
    pictures = np.empty((len(posed), 3, *(n * cell for n in scale.cells)), np.float32)
    unseen = np.zeros((len(posed), *scale.cells), bool)

    def shrink(place: int) -> None:
        sample, motion = posed[place]
        if motion is not None:
            unseen[place] = block_mean(in_view(scale.shape, motion).astype("f"), scale.cell) < 1
        aligned = colour.picture(to_reference(sample.reduced, motion))
        pictures[place] = block_mean(aligned, scale.cell // cell)

    list(mapper(shrink, range(len(posed))))
    return pictures, cell, unseen


def _textures(
    posed: list[tuple[Sample, Motion | None]],
    scale: Scale,
    coarse: CoarseFit,
    stationary: StationaryObjects,
    mapper: Mapper,
) -> tuple[Texture, ...]:
    rows, columns = np.indices(scale.cells).reshape(2, -1)
    places = np.r_[rows, stationary.rows], np.r_[columns, stationary.columns]
    full = [
        (
            sample,
            motion,
            np.r_[coarse.weights[t].ravel(), stationary.weights[:, t]],
            coarse.total_gain[t][places],
        )
        for t, (sample, motion) in enumerate(posed)
        if sample.full
    ]
    planes = range(len(scale.layout.shapes))
    return tuple(mapper(lambda plane: learn_texture(plane, scale, full, places), planes))
