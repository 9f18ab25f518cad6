"""The scene stage on any shape and depth, with any threads, and by every solver."""

import threading
from functools import partial
from itertools import pairwise

import numpy as np
import pytest

from rpca_bgsub import media, rpca
from rpca_bgsub.background.scale import Scale
from rpca_bgsub.frames import Offer, PixelLayout
from rpca_bgsub.pipeline import sampler, separation
from rpca_bgsub.runtime.executor import Executor


def masks(frames, *, threads=1, memory=2**28, **options):
    separations = separation.separate_frames(
        media.array_clip(frames),
        separation.SceneOptions(**options),
        memory=memory,
        threads=threads,
        backgrounds=True,
        on_chunk=lambda record: None,
        warn=pytest.fail,
    )
    return (separation.mask for separation in separations)


@pytest.fixture
def walker(room):
    clip = room(40)
    clip.box(range(40), 0, 30, speed=7)
    return clip


@pytest.mark.parametrize("refine", [True, False])
def test_masks_do_not_depend_on_the_threads(walker, refine):
    frames = walker.frames()
    np.testing.assert_array_equal(*(list(masks(frames, threads=n, refine=refine)) for n in (1, 4)))


class Recorded:
    """A source with a keyframe every `spacing` frames, which notes the frames that are loaded."""

    layout = PixelLayout(8, 8, "grey")

    def __init__(self, frames, spacing=1, can_skip=True, lost=()):
        self.count, self.spacing, self.can_skip, self.lost = frames, spacing, can_skip, lost
        self.loaded = []

    def offers(self):
        return (
            Offer(n, n / 25, partial(self.load, n), n % self.spacing) for n in range(self.count)
        )

    def load(self, frame):
        self.loaded.append(frame)
        return None if frame in self.lost else (np.zeros((8, 8), np.uint8),)

    def windows(self, readers=1):
        with Executor(2) as executor:
            capacity, scale = sampler.Capacity(112, 8), Scale.of(self.layout)
            found = sampler.windows(self, scale, None, capacity, executor, readers)
            return [(w.serves, [(s.index, s.clock) for s in w.samples]) for w in found]


@pytest.mark.parametrize("spacing", [1, 50])
def test_several_readers_keep_the_samples_that_one_would(spacing):
    source = Recorded(9000, spacing, lost=range(0, 9000, 3))
    assert source.windows(readers=3) == source.windows()


def test_choosing_ahead_gives_the_same_samples_and_loads_no_others():
    ahead, on_the_way = Recorded(9000), Recorded(9000, can_skip=False)
    found = ahead.windows()
    assert found == on_the_way.windows()
    assert ahead.loaded == sorted({frame for _, samples in found for frame, _ in samples})


@pytest.mark.parametrize(("spacing", "most_decoded"), [(25, 0.2), (50, 0.2), (250, 1)])
def test_samples_move_to_near_keyframes_and_leave_no_long_gap(spacing, most_decoded):
    source = Recorded(4500, spacing)
    ((_, samples),) = source.windows()
    deepest = {frame // spacing: frame % spacing + 1 for frame in source.loaded}
    assert len(samples) == 112 and sum(deepest.values()) < most_decoded * 4500
    assert np.diff(source.loaded).max() <= 6 * 25
    assert any(frame % spacing > spacing / 2 for frame in source.loaded)


def test_every_window_has_samples_when_minutes_of_frames_are_lost():
    found = Recorded(20000, 50, lost=range(3000, 15000)).windows()
    assert min(len(samples) for _, samples in found) >= 2
    assert all(a[0][1] + 1 == b[0][0] for a, b in pairwise(found))


@pytest.mark.parametrize("no_refine", [False, True])
@pytest.mark.parametrize("method", sorted(set(rpca.METHODS) - {"pca", "tensor"}))
def test_every_robust_method_finds_a_walker(split, walker, method, no_refine):
    assert split(walker.frames(), method=method, no_refine=no_refine).f(walker.truth) > 0.95


@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (301, 3), (37, 53), (401, 403), (11, 16001)])
@pytest.mark.parametrize("channels", [(), (3,)])
def test_any_shape_keeps_its_still_picture(split, shape, channels):
    picture = np.random.default_rng(0).integers(0, 256, shape + channels, dtype=np.uint8)
    result = split(np.stack([picture] * 3))
    assert not result.masks.any()
    assert np.abs(result.backgrounds.astype(int) - picture).max() <= 1


@pytest.mark.parametrize("value", [0, 255])
@pytest.mark.parametrize("no_refine", [False, True])
def test_two_blank_frames(split, value, no_refine):
    result = split(np.full((2, 40, 60), value, np.uint8), no_refine=no_refine)
    assert not result.masks.any()
    assert (result.backgrounds == value).all()


def test_a_blackout_and_a_flash_spoil_no_other_frame(split, room):
    clip = room(200)
    clip.box(range(200), 0, 30, speed=3)
    frames = clip.frames()
    frames[60:100], frames[150] = 0, 255
    with pytest.warns(UserWarning, match="no signal"):
        result = split(frames)
    lit = np.r_[0:60, 100:150, 151:200]
    assert not result.masks[60:100].any()
    result.masks = result.masks[lit]
    assert result.f(clip.truth[lit]) > 0.98


def test_a_narrow_band_of_16_bit_levels_keeps_its_depth(split, walker):
    result = split(30000 + 3 * walker.frames().astype(np.uint16))
    assert result.f(walker.truth) > 0.99
    assert np.abs(result.backgrounds - (30000 + 3 * walker.backgrounds)).mean() < 2


def test_textbook_chunks_fit_the_memory_and_leave_no_short_remainder(walker):
    records, clip = [], media.array_clip(walker.frames()[:33])
    options = separation.SceneOptions(refine=False)
    separations = separation.separate_frames(
        clip,
        options,
        memory=2 * separation.least_memory(clip.layout, options),
        threads=1,
        backgrounds=True,
        on_chunk=records.append,
        warn=pytest.fail,
    )
    assert [s.frame.index for s in separations] == list(range(33))
    assert [(r.first_frame, r.last_frame) for r in records] == [(0, 15), (16, 24), (25, 32)]


def test_closing_early_stops_the_threads(room, wait_until):
    running = masks(room(400).frames(), threads=2)
    next(running)
    running.close()
    wait_until(lambda: not any(t.name.startswith("separate") for t in threading.enumerate()))
