"""Training examples: frames beside the background and noise that the product's own fit gives."""

from typing import NamedTuple

import cv2
import numpy as np

from rpca_bgsub.background.filters import block_mean, dilate, distance
from rpca_bgsub.background.light import Lighting
from rpca_bgsub.background.pixel_fit import fit_pixels, rows_of
from rpca_bgsub.background.plate import SAME_COLOUR
from rpca_bgsub.background.weights import DOUBT
from rpca_bgsub.evaluation.synthetic.world import Image
from rpca_bgsub.foreground.features import STEP, ZERO, features
from training.materials import Random, grain, pick
from training.scenes import Scene

FOLDS, FOLD_LENGTH = 4, 4  # the frames of each fold get a background fitted to all the others
_NEUTRAL = np.array((0, 128, 128), np.float32)[:, None, None]


class Fold(NamedTuple):
    frames: Image  # (frames, 3, rows, columns) 8-bit luma and chromas
    labels: Image  # (frames, 3, rows, columns) 8-bit: object, shade, and object in the background
    background: Image  # (3, rows, columns) float16
    noise: Image  # (4, rows, columns) float16


def make_folds(seed: tuple[int, int]) -> list[Fold]:
    """One scene's examples.

    Two things leave ghosts in a background, as they do in a fit's first rounds: a fixture that is
    missing from one fold, and parts of a visitor who sways on one spot in half of the frames.
    """
    cv2.setNumThreads(1)
    random = np.random.default_rng(seed)
    scene = Scene(random)
    fixtures = {fold: scene.sprite() for fold in range(FOLDS) if random.random() < 0.18}
    visitor, has_visitor = scene.sprite(), random.random() < 0.12
    folds = np.repeat(np.arange(FOLDS), FOLD_LENGTH)
    visited = has_visitor & (np.arange(len(folds)) % 2 == 0)
    winds = np.array([scene.wind() for _ in folds])
    moments = [
        scene.moment(
            [sprite for absent, sprite in fixtures.items() if absent != fold],
            [visitor.moved(random.normal(0, (0.015 * visitor.size, 0.4)))] if is_visited else [],
            float(wind),
        )
        for fold, is_visited, wind in zip(folds, visited, winds, strict=True)
    ]
    exposed, cover, shade = (np.stack(part) for part in zip(*moments, strict=True))
    frames = scene.camera.record(list(exposed))
    examples = []
    for fold in range(FOLDS):
        own, cell = folds == fold, pick(random, (2, 4))
        weights, noise_weights = _weights(random, block_mean(cover[~own], cell), winds[~own])
        if random.random() < 0.5:  # a fit leans towards the commonest look, and doubts the others
            thumbnails = block_mean(frames[~own] - _NEUTRAL, cell)
            differs = (
                distance(thumbnails, thumbnails[weights.sum(axis=(1, 2)).argmax()]) > SAME_COLOUR
            )
            weights[differs] *= pick(random, (DOUBT, 1e-3), (0.7, 0.3))
        ghost = fixtures[fold].cover if fold in fixtures else np.zeros_like(visitor.cover)
        if has_visitor:
            patches = grain(random, weights.shape[1:], 10) > random.uniform(-1.2, 0.5)
            patches &= block_mean(visitor.cover, cell) > 0.3
            weights[:, patches] = visited[~own, None]
            ghost = np.maximum(ghost, visitor.cover * patches.repeat(cell, 0).repeat(cell, 1))
        lighting = Lighting.of_gain(np.ones_like(weights))
        fit = fit_pixels(rows_of(frames[~own] - _NEUTRAL), cell, lighting, weights, noise_weights)
        ghosts = ghost * (1 - cover[own])
        labels = np.stack([cover[own] + ghosts, shade[own] * (1 - ghosts), ghosts], axis=1)
        fitted = (part.astype(np.float16) for part in (fit.basis[0], fit.noise))
        examples.append(Fold(frames[own], (255 * labels + 0.5).astype(np.uint8), *fitted))
    return examples


def example(random: Random, fold: Fold) -> tuple[Image, Image]:
    """The inputs and labels of one of a fold's frames, mirrored and with its hues turned."""
    index = random.integers(len(fold.frames))
    picture, labels = fold.frames[index] - _NEUTRAL, fold.labels[index] / np.float32(255)
    background, noise = fold.background.astype(np.float32), fold.noise.astype(np.float32)
    angle = random.normal(0, 0.35) if random.random() < 0.8 else random.uniform(0, 7)
    turn = np.array([(np.cos(angle), -np.sin(angle)), (np.sin(angle), np.cos(angle))], np.float32)
    for image in (picture, background):
        image[1:] = np.tensordot(turn, image[1:], 1)
    rows = -1 if random.random() < 0.06 else 1
    mirror = np.s_[:, ::rows, :: pick(random, (-1, 1))]
    return inputs(picture[mirror], background[mirror], noise[mirror]), labels[mirror]


def inputs(picture: Image, background: Image, noise: Image) -> Image:
    """The product's features of a whole picture, as floats of (channels, rows, columns)."""
    _, rows, columns = picture.shape
    arrays = (np.ascontiguousarray(each, np.float32) for each in (picture, background, noise))
    squares = features(next(arrays), next(arrays), next(arrays), np.s_[0:rows, 0:columns])
    pixels = (
        squares.reshape(rows // 2, columns // 2, 2, -1).swapaxes(1, 2).reshape(rows, columns, -1)
    )
    return ((pixels - np.float32(ZERO)) * np.float32(STEP)).transpose(2, 0, 1)


def _weights(random: Random, objects: Image, winds: Image) -> tuple[Image, Image]:
    """Weights for the background and for its noise, with the mistakes of a real fit."""
    covered = np.stack([dilate(cells > 0.1) for cells in objects])
    # No object has been marked yet in a fit's first round, and some are missed in every round.
    missed = pick(random, (0, 0.1, 1), (0.6, 0.25, 0.15))
    marked = covered & (random.random(len(covered)) >= missed)[:, None, None]
    # The few samples may hold none of the strongest gusts.
    calm = winds <= np.quantile(winds, pick(random, (0.5, 1), (0.35, 0.65)))
    trust = (calm + 1e-2).astype(np.float32)[:, None, None]
    return ~covered * trust + np.float32(1e-5), ~marked * trust + np.float32(1e-5)
