"""Objects that keep still, and the borders between chunks."""

import itertools

import cv2
import numpy as np
import pytest

from rpca_bgsub import stream
from rpca_bgsub.evaluation.scenarios import render


def test_a_parked_object_stays_for_the_hold_and_leaves_no_trace(split, room):
    scene = room(2000)  # at 5 frames a second, the default hold is 300 frames
    place = scene.box(range(450, 1500), 50, 30)
    result = split(scene.frames(), fps=5)
    covered = result.covered(place)
    assert covered[450:750].min() > 0.99
    assert not result.masks[:450].any()
    assert not result.masks[775:].any()
    hidden = np.abs(result.backgrounds - scene.backgrounds)[(slice(None), *place)].mean(axis=(1, 2))
    assert hidden[:750].max() < 2
    assert hidden[775:1500].min() > 80
    assert hidden[1500:].max() < 2


@pytest.mark.parametrize("size", [(128, 96), (512, 384)])
def test_a_short_hold(split, room, size):
    scene = room(160, size=size)
    place = scene.box(range(30, 160), 50, 30)
    frames = scene.frames()
    result = split(frames, hold=2)
    assert result.covered(place)[30:80].min() > 0.99
    assert not result.masks[90:].any()
    assert np.abs(result.backgrounds[-1] - frames[-1].astype(float))[place].mean() < 2.5


def test_people_pass_in_front_of_a_settled_object(split, room):
    scene = room(400)
    scene.box(range(20, 400), 50, 30)
    scene.truth[:] = False
    scene.box(range(400), 0, 34, tone=20, speed=2)
    result = split(scene.frames(), hold=4)
    result.masks = result.masks[160:]
    assert result.f(scene.truth[160:]) > 0.98


@pytest.mark.parametrize("when", [range(0, 170), range(30, 200)], ids=["first", "last"])
def test_an_object_present_for_most_of_a_clip_is_known_by_its_outline(split, room, when):
    scene = room(200)
    scene.box(when, 50, 30)
    result = split(scene.frames())
    assert result.f(scene.truth) > 0.99
    assert result.ghost(scene.backgrounds, scene.truth) < 2


@pytest.mark.parametrize("hold", ["forever", "20m"])
def test_a_long_hold_keeps_a_resting_animal(split, room, hold):
    scene = room(2600, size=(96, 64))
    scene.box(range(300), 0, 20, tone=20, speed=3)
    scene.box(range(300, 2600), 40, 20, tone=20)
    result = split(scene.frames(), fps=5, hold=hold)
    assert result.f(scene.truth) > 0.99
    assert result.ghost(scene.backgrounds, scene.truth) < 3


def test_a_cell_hidden_while_the_lamp_is_on_is_lit_all_the_same(split, room):
    scene = room(200)
    scene.backgrounds[120:] *= np.linspace(1.1, 1.4, 128, dtype=np.float32)
    scene.box(range(100, 200), 50, 30, tone=20)
    assert split(scene.frames()).ghost(scene.backgrounds, scene.truth) < 4  # the lamp adds 25


def test_chunk_borders_do_not_show(room):
    scene = room(1700)
    scene.backgrounds *= np.linspace(0.8, 1.2, 1700, dtype=np.float32)[:, None, None]
    scene.box(range(1700), 0, 30, speed=1.3)
    frames = list(stream(scene.frames(), fps=5))
    steps = (a.background.astype(int) - b.background for a, b in itertools.pairwise(frames))
    assert max(np.abs(step).mean() for step in steps) < 1
    assert max(np.sum((f.mask > 0) != t) for f, t in zip(frames, scene.truth, strict=True)) <= 8


@pytest.mark.parametrize("arrival", [15, 60])
@pytest.mark.parametrize("tone", [30, 190])
def test_a_left_bag_is_foreground_however_long_it_lies_and_its_spot_never_is(split, arrival, tone):
    frames = np.stack([picture for picture, _, _ in render("empty", (320, 240), 200, seed=1)])
    bag = np.zeros((240, 320), np.uint8)
    cv2.ellipse(bag, (170, 190), (11, 8), 20, 0, 360, 1, -1)
    frames[arrival:, bag > 0] = tone + frames[arrival:, bag > 0] // 16
    masks = split(frames).masks
    assert not masks[:arrival].any() and masks[arrival:, bag > 0].mean() > 0.95


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_a_small_dull_bag_on_cobbles_is_masked_while_it_lies_there(split, room, seed):
    scene = room(60, size=(320, 240), seed=seed)
    scene.backgrounds += cv2.resize(scene.rng.normal(0, 18, (60, 80)).astype("f"), (320, 240))
    frames, bag = scene.frames(), np.zeros((240, 320), np.uint8)
    cv2.ellipse(bag, (170, 190), (8, 6), 20, 0, 360, 1, -1)
    frames[:40, bag > 0] = 60 + frames[:40, bag > 0] // 16
    masks = split(frames).masks
    assert masks[:40, bag > 0].mean() > 0.95 and not masks[40:].any()


def test_a_fixture_that_is_carried_off_leaves_no_ghost(split, room):
    scene = room(600)
    scene.box(range(400), 50, 30)
    result = split(scene.frames(), hold=4)
    assert not result.masks[400:].any()
    assert np.abs(result.backgrounds[400:] - scene.backgrounds[400:]).max(axis=(1, 2)).mean() < 6
