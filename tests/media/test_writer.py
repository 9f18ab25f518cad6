"""Written videos, read back by other programs."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from rpca_bgsub import media
from rpca_bgsub.media.images import read_image
from tests.media.recorder import COUNT, GREY, SCENE, Reading, decode, looks_like, record

NAMES = {"h264": "out.mp4", "mask": "out.mkv", "alpha": "out.mov"}
MASKS = (GREY == 250) * np.uint8(255)
FFV1 = {"codec": "ffv1", "options": {}}


def write(folder, clip, kind, pictures=None, times=None, **options):
    """Write a clip's frames, or other planes, with the bar as the mask."""
    pictures = pictures or [frame.planes for frame in clip.frames()]
    with media.VideoWriter(folder / NAMES[kind], clip, kind, **options) as writer:
        for number, planes in enumerate(pictures):
            mask = MASKS[number % COUNT, : clip.layout.height, : clip.layout.width]
            time = times[number] if times else float(number / clip.rate)
            writer.write((mask,) if kind == "mask" else planes, time, alpha=mask)
    return folder / NAMES[kind]


def through_opencv(path):
    capture = cv2.VideoCapture(str(path))
    images = []
    while (image := capture.read()[1]) is not None:
        images.append(image)
    return np.array(images)


@pytest.mark.parametrize("kind", ["h264", "alpha"])
@pytest.mark.parametrize(
    "tags",
    [{}, {"color_range": 2}, {"colorspace": 1, "color_primaries": 1, "color_trc": 1},
     {"pixels": "yuv422p10le"}, {"pixels": "yuv444p12le", "color_range": 2}, {"pixels": "bgr0"}],
    ids=str,
)  # fmt: skip
def test_colours_survive(tmp_path, kind, tags):
    clip = media.open_clip(record(tmp_path / "in.mkv", SCENE[:4], **FFV1, **tags))
    path = write(tmp_path, clip, kind)
    assert looks_like(decode(path)[1], SCENE[:4])
    if kind == "h264" and "colorspace" in tags:
        assert media.open_clip(path).colour == clip.colour


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_grey_keeps_its_levels(tmp_path, scale):
    ramp = np.tile(np.arange(256, dtype=np.uint8), (3, 16, 1))
    path = write(tmp_path, media.array_clip(ramp * scale), "h264")
    for images in (decode(path, "gray")[1], decode(path)[1][..., 0], through_opencv(path)[..., 1]):
        assert np.abs(images.astype(int) - ramp).max() <= 4


@pytest.mark.parametrize("pixels", ["gray16le", "yuv420p16le", "gbrp16le"])
def test_a_narrow_range_is_shown_through_one_window(tmp_path, pixels):
    dim = np.repeat(GREY[..., None] * np.uint16(4) + 9000, 3, axis=3)
    dim[:, 0, 0] = 65535  # a hot pixel
    clip = media.open_clip(
        record(tmp_path / "in.mkv", dim, source="rgb48le", pixels=pixels, **FFV1)
    )
    low, high = clip.levels
    assert 700 < high - low < 1200
    shown = media.to_display(next(clip.frames()).planes, clip)
    assert np.corrcoef(shown[1:, :, 0].flat, GREY[0, 1:].flat)[0, 1] > 0.99
    assert np.ptp(shown[1:]) > 220
    assert looks_like(decode(write(tmp_path, clip, "h264"))[1][:1], [shown])


def test_a_wide_range_has_no_window():
    assert media.array_clip(GREY * np.uint16(200)).levels is None


@pytest.mark.parametrize(("width", "height"), [(96, 64), (93, 61), (1, 1)])
def test_masks_are_exact_in_pyav_and_opencv(tmp_path, width, height):
    path = write(tmp_path, media.array_clip(SCENE[:, :height, :width]), "mask")
    expected = MASKS[:, :height, :width]
    assert np.array_equal(decode(path, "gray")[1], expected)
    assert np.array_equal(through_opencv(path)[..., 0], expected)
    assert not Reading(path).warnings


@pytest.mark.parametrize(("width", "height"), [(96, 64), (93, 61), (96, 61), (2, 2)])
def test_alpha_is_exact(tmp_path, width, height):
    path = write(tmp_path, media.array_clip(SCENE[:3, :height, :width]), "alpha")
    assert np.array_equal(decode(path, "rgba")[1][..., 3], MASKS[:3, :height, :width])


@pytest.mark.parametrize(("width", "height"), [(93, 61), (1, 1)])
@pytest.mark.parametrize("pixels", ["yuv420p", "yuv444p", "bgr0"])
def test_h264_pads_odd_sides(tmp_path, width, height, pixels):
    frames = SCENE[:3, :height, :width]
    clip = media.open_clip(record(tmp_path / "in.mkv", frames, pixels=pixels, **FFV1))
    images = decode(write(tmp_path, clip, "h264"))[1]
    assert images.shape[1:3] == (height + 1, width + 1)
    assert looks_like(images[:, :height, :width], frames, tolerance=6)


@pytest.mark.parametrize("kind", ["h264", "mask", "alpha"])
def test_times_and_pixel_shape_survive(tmp_path, kind):
    times = [0, 0.013, 0.04, 0.2, 60.2, 20000]
    source = record(tmp_path / "in.mp4", SCENE[:6], sample_aspect_ratio=Fraction(4, 3))
    path = write(tmp_path, media.open_clip(source), kind, times=times)
    assert decode(path)[0] == pytest.approx(times, abs=1e-4)
    assert media.open_clip(path).pixel_aspect == Fraction(4, 3)


@pytest.mark.parametrize("kind", ["h264", "mask"])
@pytest.mark.parametrize("fps", [1 / 86400, 29.97, 20000])
def test_extreme_rates(tmp_path, kind, fps):
    path = write(tmp_path, media.array_clip(GREY[:5], fps=fps), kind)
    assert decode(path)[0] == pytest.approx(np.arange(5) / fps, abs=1e-5)


@pytest.mark.parametrize("kind", ["h264", "mask"])
@pytest.mark.parametrize("fps", [2, 240, 999, 1000, 2000, 7000, 100000])
def test_ffmpeg_and_opencv_read_the_rate(tmp_path, kind, fps):
    path = write(tmp_path, media.array_clip(GREY, fps=fps), kind)
    assert media.open_clip(path).rate == pytest.approx(fps, rel=1e-3)
    assert cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FPS) == pytest.approx(fps, rel=1e-3)
    assert decode(path)[0] == pytest.approx(np.arange(COUNT) / fps, abs=0.01 / fps)


def dark_hdr_clip(folder, transfer):
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": transfer}
    path = record(folder / "in.mkv", SCENE[:3] // 6, pixels="yuv420p10le", **FFV1, **tags)
    return media.open_clip(path)


@pytest.mark.parametrize("transfer", [16, 18], ids=["pq", "hlg"])
@pytest.mark.parametrize("kind", ["h264", "alpha"])
def test_hdr_keeps_its_brightness_and_its_tags(tmp_path, kind, transfer):
    written = Reading(write(tmp_path, dark_hdr_clip(tmp_path, transfer), kind))
    assert written.shows(SCENE[:3] // 6, tolerance=2)
    assert (written.clip.colour.primaries, written.clip.colour.transfer) == (9, transfer)


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(251)])
def test_a_still_of_hdr_footage_is_tagged(tmp_path, channels, scale):
    image = np.dstack([SCENE[0], GREY[1]])[..., :channels].squeeze() * scale
    media.write_image(tmp_path / "a.png", image, dark_hdr_clip(tmp_path, 16).colour)
    assert b"cICP" + bytes([9, 16, 0, 1]) in (tmp_path / "a.png").read_bytes()
    assert np.array_equal(read_image(tmp_path / "a.png"), image)


@pytest.mark.parametrize("name", ["a.png", "a.tiff"])
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(251)])
def test_stills_are_exact_in_opencv(tmp_path, name, channels, scale):
    opaque = np.full_like(GREY[0], np.iinfo(scale).max, scale.dtype)
    image = np.dstack([SCENE[0] * scale, opaque])[:61, :93, :channels]
    media.write_image(tmp_path / name, image.squeeze())
    read = np.atleast_3d(cv2.imread(tmp_path / name, cv2.IMREAD_UNCHANGED))
    assert np.array_equal(read[..., [2, 1, 0, 3][:channels]] if channels > 1 else read, image)


def test_a_repeated_cutout_is_a_whole_frame(tmp_path):
    clip = media.array_clip(SCENE[:2])
    first, second = (frame.planes for frame in clip.frames())
    with media.VideoWriter(tmp_path / "a.mov", clip, "alpha") as writer:
        for number, (planes, mask) in enumerate([(first, MASKS[0])] * 2 + [(second, MASKS[1])]):
            writer.write(planes, number / 25, mask)
    images = decode(tmp_path / "a.mov", "rgba")[1]
    assert looks_like(images[..., :3], SCENE[[0, 0, 1]])
    assert np.array_equal(images[..., 3], MASKS[[0, 0, 1]])


@pytest.mark.parametrize("mostly_black", [False, True])
def test_repeated_planes_are_exact_copies_and_leave_the_rest_intact(tmp_path, mostly_black):
    clip = media.array_clip(SCENE)
    distinct = [frame.planes for frame in clip.frames()]
    numbers = np.repeat(np.arange(COUNT), np.arange(COUNT) * 7 % 31 + 1)
    path = write(tmp_path, clip, "h264", [distinct[n] for n in numbers], mostly_black=mostly_black)
    images = decode(path)[1]
    assert looks_like(images, SCENE[numbers])
    assert len(through_opencv(path)) == len(numbers)
    with av.open(path) as file:
        packets = [packet for packet in file.demux() if packet.size]
    assert [n for n, packet in enumerate(packets) if packet.is_keyframe] == [0, 250, 500]
    spliced = np.flatnonzero([packet.size < 10 for packet in packets])
    assert len(spliced) > 0.8 * len(numbers)
    assert np.array_equal(images[spliced], images[spliced - 1])


@pytest.mark.parametrize("kind", ["h264", "mask"])
def test_a_player_can_seek(tmp_path, kind):
    clip = media.array_clip(GREY)
    path = write(tmp_path, clip, kind, [next(clip.frames()).planes] * 600)
    with av.open(path) as file:
        assert file.duration == 24 * av.time_base
        file.seek(21 * av.time_base)
        assert 20 <= next(file.decode(video=0)).time <= 21


@pytest.mark.parametrize("width", [95, 96])
@pytest.mark.parametrize("pixels", ["yuv420p", "yuv422p10le", "bgr0", "gray"])
def test_masked_is_the_object_on_black(tmp_path, pixels, width):
    frames = SCENE[:1, :63, :width]
    clip = media.open_clip(record(tmp_path / "in.mkv", frames, pixels=pixels, **FFV1))
    planes, mask = next(clip.frames()).planes, MASKS[9, :63, :width]
    for where in (mask, 0 * mask):
        cut = media.to_display(media.masked(planes, where, clip.layout), clip)
        assert np.array_equal(cut, media.to_display(planes, clip) * (where[..., None] > 0))


def test_a_wrong_size_is_not_rescaled(tmp_path):
    with pytest.raises(ValueError, match="shapes"):
        write(tmp_path, media.array_clip(GREY), "h264", [(GREY[0, :32],)])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("kind", NAMES)
def test_a_full_disk_raises(tmp_path, kind):
    (tmp_path / NAMES[kind]).symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space"):
        write(tmp_path, media.array_clip(GREY), kind)
