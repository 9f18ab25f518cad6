"""Each compiled loop against a few lines of NumPy or OpenCV."""

import cv2
import numpy as np
import pytest

from rpca_bgsub.background import colour, filters, gain, light, plate, texture
from rpca_bgsub.foreground import components, features, network, regions
from rpca_bgsub.frames import PixelLayout


@pytest.fixture(params=range(4))
def rng(request):
    return np.random.default_rng(request.param)


def floats(rng, *shape, high=255):
    return rng.uniform(0, high, shape).astype(np.float32)


@pytest.mark.parametrize("factor", [1, 2, 8])
def test_shrink_takes_block_means(rng, factor):
    picture = floats(rng, 3, 16, 24)
    expected = picture.reshape(3, 16 // factor, factor, -1, factor).mean(axis=(2, 4))
    np.testing.assert_allclose(filters.block_mean(picture, factor), expected, rtol=1e-5)


@pytest.mark.parametrize("least", [2, 5, 40])
@pytest.mark.parametrize("density", [0, 0.3, 0.45, 0.7])
def test_small_components_are_removed_by_their_exact_area(rng, density, least):
    mask = np.uint8(255) * (rng.random((40, 50)) < density)
    _, labels = cv2.connectedComponents(mask)
    expected = mask * (np.bincount(labels.ravel()) >= least)[labels]
    components.remove_small(mask, least)
    np.testing.assert_array_equal(mask, expected)


def test_holes_are_the_enclosed_pixels(rng):
    mask = np.uint8(rng.random((40, 50)) < 0.75)
    outside = np.pad(mask, 1)
    cv2.floodFill(outside, None, (0, 0), 1)
    np.testing.assert_array_equal(
        components.holes(mask)[0], np.flatnonzero(outside[1:-1, 1:-1] == 0)
    )


def test_regions_are_measured_as_numpy_would(rng):
    logits = np.stack([filters.box_blur(floats(rng, 40, 50, high=24) - 13, 3) for _ in range(2)])
    changes = np.uint8(rng.random((20, 25)) < 0.5)
    above, covered = changes.repeat(2, 0).repeat(2, 1) > 0, np.zeros((40, 50), int)
    for region in regions._regions(logits, changes):
        own = np.zeros((40, 50), bool)
        own[region.box] = region.pixels
        covered += own
        assert own[region.first[::-1]] and region.area == own.sum()
        evidence = np.minimum(logits[0, own & above], regions.SURE_LOGIT).sum()
        expected = *logits[:, own].mean(axis=1), evidence
        assert region[-3:] == pytest.approx(expected, abs=1e-3)
    np.testing.assert_array_equal(covered, logits[0] > 0)


def test_features_are_the_same_in_any_box_and_mirrored_past_the_edges(rng):
    arrays = floats(rng, 3, 24, 40), floats(rng, 3, 24, 40), floats(rng, 4, 24, 40, high=9)

    def pixels(rows, columns):
        squares = features.features(*arrays, (rows, columns))
        halves = squares.reshape(len(squares), -1, 2, 2 * features.CHANNELS).swapaxes(1, 2)
        return halves.reshape(2 * len(squares), -1, features.CHANNELS).astype(int)

    whole = np.pad(pixels(slice(0, 24), slice(0, 40)), ((0, 8), (0, 8), (0, 0)), "symmetric")
    for box in (np.s_[0:16, 16:32], np.s_[16:32, 16:48]):
        np.testing.assert_allclose(pixels(*box), whole[box], atol=1)
    change = arrays[0][0] - arrays[1][0]
    values = (whole[:24, :40] - features.ZERO) * features.STEP
    np.testing.assert_allclose(values[..., 0], change / (np.abs(change) + 40), atol=features.STEP)
    low, high = (
        np.stack([op(p, filters.square(7)) for p in arrays[1]]) for op in (cv2.erode, cv2.dilate)
    )
    beyond = np.tensordot((1, 2.5, 2.5), np.abs(arrays[0] - arrays[0].clip(low, high)), 1)
    np.testing.assert_allclose(values[..., 8], beyond / (beyond + 16), atol=features.STEP)


def test_the_light_is_the_same_under_a_passing_object_and_not_under_a_lamp(rng):
    empty = floats(rng, 3, 30, 40)
    earlier, now = (empty + floats(rng, 3, 30, 40, high=1) - 0.5 for _ in range(2))
    earlier[0, 5:20, 5:15] += 50
    now[0, 5:20, 7:17] += 50
    assert gain.is_same_light(now, earlier, empty, 1)
    for lit, levels in ((np.s_[0, :, 25:], 2), (np.s_[0, 20:, 30:], 30), (np.s_[2], 1.5)):
        changed = now.copy()
        changed[lit] += levels
        assert not gain.is_same_light(changed, earlier, empty, 1)


def test_an_object_that_touches_its_ghost_gets_no_votes_for_the_plate():
    marked, logits = np.zeros((3, 8, 8), bool), np.zeros((3, 8, 8), np.float32)
    marked[2, 2:6], logits[2, :4], logits[2, 4:] = True, 5, -2
    votes = plate.revised_votes(np.zeros_like(logits), marked, logits, ~marked)
    assert (votes[2, 2:4] > 0).all() and (votes[2, 4:6] < 0).all()


def test_quantile(rng):
    values = floats(rng, 2000)
    assert light.quantile(values, 0.4) == pytest.approx(np.quantile(values, 0.4), rel=0.02)


def test_frame_coefficients_ignores_an_object_over_a_third_of_the_picture(rng):
    basis = floats(rng, 4, 3, 24, 30, high=60) - 20
    true = np.float32([1.1, 0.5, -0.8, 0.2])
    grid = np.tensordot(true, basis, 1)
    grid[:, :, :10] = 200
    found = light.frame_coefficients(grid, basis, np.float32([[1, 0, 0, 0]]))
    np.testing.assert_allclose(found, true, atol=0.02)


def test_smooth_gain_follows_a_slope_and_not_a_step(rng):
    expected = floats(rng, 30, 40, high=100) + 50
    true = np.tile(np.linspace(0.9, 1.2, 40, dtype=np.float32), (30, 1))
    luma = (expected + light.LOG_OFFSET) * true - light.LOG_OFFSET
    luma[8:22, 10:22] = 20
    np.testing.assert_allclose(gain.smooth_gain(luma, expected), true, atol=0.04)


def test_support_counts_like_colours(rng):
    thumbnails, votes = floats(rng, 7, 3, 4, 9, high=20), floats(rng, 7, 4, 9, high=1)
    tolerance, support = rng.uniform(10, 30), np.zeros_like(votes)
    plate._add_support(thumbnails, votes, tolerance, np.empty(9, "f"), support)
    like = np.maximum(0, 1 - filters.distance(thumbnails[:, None], thumbnails) / tolerance)
    like *= np.minimum(votes[:, None], votes) * (1 - np.eye(7))[..., None, None]
    np.testing.assert_allclose(support, like.sum(axis=1), rtol=1e-4, atol=1e-5)


def test_the_networks_boxes_hold_every_change_once(rng):
    changes = np.uint8(255) * (rng.random((67, 121)) < 0.0005)
    runs = np.zeros((134, 242), int)
    for box in network._boxes(changes):
        runs[box] += 1
    assert runs.max() == 1 and runs[::2, ::2][changes > 0].all() and not runs.all()


@pytest.mark.parametrize(
    "layout",
    [
        PixelLayout(8, 6, "rgb"),
        PixelLayout(8, 6, "yuv", 10, full_range=False),
        PixelLayout(8, 6, "grey", 16),
    ],
)
def test_tones_return_the_clips_own_values(rng, layout):
    samples = rng.integers(0, 2**layout.bits, (3, len(layout.shapes), 6, 8)).astype(layout.dtype)
    found = colour.ColourTransform.of(layout, samples)
    np.testing.assert_allclose(found.values(found.picture(samples[0])), samples[0], atol=0.05)


def test_texture_is_added_block_by_block(rng):
    blocks = rng.integers(-200, 200, (6, 4, 4), dtype=np.int16)
    entries, gains = rng.integers(0, 6, (2, 3)), floats(rng, 2, 3, high=2)
    smooth = rng.integers(0, 256, (7, 10), dtype=np.uint8)
    fine = (blocks[entries] * gains[..., None, None] / 4).transpose(0, 2, 1, 3).reshape(8, 12)
    expected = np.clip(smooth + fine[:7, :10], 0, 255)
    found = texture.Texture(blocks, np.float32(0.25)).onto(smooth, entries, gains, 255)
    np.testing.assert_allclose(found, expected, atol=0.51)
