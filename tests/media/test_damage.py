"""Power cuts and lost data."""

import numpy as np
import pytest

from rpca_bgsub import media
from rpca_bgsub.errors import ClipError
from tests.media.recorder import (
    B_FRAMES,
    COUNT,
    GROUP,
    MJPEG,
    SCENE,
    Reading,
    extents,
    record,
    rewrite,
)

INDEX_FIRST = {"muxing": {"movflags": "faststart"}}


def zeroed(path, start, end):
    return rewrite(path, lambda data: data[:start] + bytes(end - start) + data[end:])


@pytest.mark.parametrize(("name", "how"), [("a.mp4", INDEX_FIRST), ("a.mkv", {}), ("a.avi", MJPEG)])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_cut_file_gives_what_it_has(tmp_path, name, how, share):
    path = record(tmp_path / name, **how)
    whole = Reading(path)
    start, size = extents(path)[30]
    reading = Reading(rewrite(path, lambda data: data[: start + int(share * size)]))
    assert len(reading.frames) in (30, 31)
    assert np.array_equal(reading.images[:30], whole.images[:30])
    assert "cut short (its header promises 1.60 s)" in reading.warnings
    assert not Reading(path, end=1).warnings


@pytest.mark.parametrize(("name", "how"), [("a.mp4", {}), ("a.mov", MJPEG)])
def test_lost_frames_keep_their_numbers(tmp_path, name, how):
    path = record(tmp_path / name, **how)
    places = extents(path)
    reading = Reading(zeroed(path, places[20][0], places[23][0]))
    assert reading.numbers == [*range(20), *range(23, COUNT)]
    assert reading.times == pytest.approx(np.array(reading.numbers) / 25)
    assert "left out: from 0.80 to 0.88 s (3 frames)" in reading.warnings
    assert not Reading(path, start=1).warnings


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("a.ts", {}),
        ("a.ts", {"options": B_FRAMES}),
        ("a.mkv", {}),
        ("a.avi", MJPEG),
        ("a.h264", {}),
    ],
)
def test_reading_carries_on_after_a_hole(tmp_path, name, how):
    path = record(tmp_path / name, **how)
    whole = Reading(path)
    start, size = extents(path)[GROUP]
    reading = Reading(zeroed(path, start + size // 2, start + size + 60))
    assert np.array_equal(reading.images[-GROUP:], whole.images[-GROUP:])
    assert reading.times[-1] == pytest.approx(whole.times[-1], abs=0.05)
    assert "damaged" in reading.warnings or "left out" in reading.warnings


@pytest.mark.parametrize(
    "how",
    [
        MJPEG,
        {"codec": "prores", "pixels": "yuv422p10le", "options": {}},
    ],
    ids=lambda how: how["codec"],
)
def test_damaged_pixels_are_reported_and_do_not_depend_on_the_frames_kept(tmp_path, how):
    path = record(tmp_path / "a.mov", **how)
    for start, size in extents(path)[5::3]:
        zeroed(path, start + size * 2 // 3, start + size)
    clip = media.open_clip(path)
    kept = list(clip.frames())
    for frame, earlier in zip(clip.frames(), kept, strict=True):
        assert np.array_equal(frame.planes[0], earlier.planes[0])
    assert clip.warnings


@pytest.mark.parametrize("name", ["a.ts", "a.flv"])
def test_a_hole_in_a_stream_without_an_index_is_reported(tmp_path, name):
    path = record(tmp_path / name, SCENE[:32], times=[(n + 8 * (n >= 16)) / 25 for n in range(32)])
    assert Reading(path).warnings == "frames are missing from a steady stream: at 0.64 s"


def test_frames_before_the_first_keyframe_are_reported(tmp_path):
    path = record(tmp_path / "a.ts")
    places = extents(path)
    reading = Reading(rewrite(path, lambda data: data[: places[0][0]] + data[places[3][0] :]))
    assert reading.shows(SCENE[GROUP:])
    assert (reading.numbers[0], reading.times[0]) == (0, 0)
    assert "first 5 frames" in reading.warnings


def test_an_unfinished_mp4_is_refused_with_the_reason(tmp_path):
    path = rewrite(record(tmp_path / "a.mp4"), lambda data: data[: data.rindex(b"moov") - 4])
    with pytest.raises(ClipError, match="never finalised"):
        media.open_clip(path)


def test_warnings_are_few_and_not_doubled(tmp_path):
    path = record(tmp_path / "a.mov", rate=1, **MJPEG)
    for start, size in extents(path)[1::3]:
        zeroed(path, start, start + size)
    clip = Reading(path).clip
    list(clip.frames())
    (warning,) = clip.warnings
    assert warning.endswith("at 13.00 s and later (13 frames)")


def test_opencv_says_when_it_stops_early(tmp_path):
    path = record(tmp_path / "a.mp4")
    assert not Reading(path, reader="opencv").warnings
    places = extents(path)
    reading = Reading(zeroed(path, places[20][0], places[23][0]), reader="opencv")
    assert reading.shows(SCENE[:20])
    assert "OpenCV misses the last 20 frames" in reading.warnings


def test_one_frame_lost_from_an_avi_is_reported(tmp_path):
    path = record(tmp_path / "a.avi", codec="ffv1", options={})
    assert not Reading(path).warnings
    start, _ = extents(path)[20]
    reading = Reading(zeroed(path, start - 8, start))
    assert len(reading.frames) == COUNT - 1 and "has lost frames" in reading.warnings
