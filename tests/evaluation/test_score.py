import shutil

import cv2
import numpy as np
import pytest

from rpca_bgsub import ClipError, separate
from rpca_bgsub.evaluation.scenarios import render
from rpca_bgsub.evaluation.score import score
from rpca_bgsub.evaluation.synth import write_clip


def stills(folder, images, pattern="bin{:06d}.png", first=1):
    folder.mkdir(parents=True)
    for number, image in enumerate(images, first):
        cv2.imwrite(str(folder / pattern.format(number)), image)
    return folder


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("truth") / "clip.mkv", size=(49, 47), frames=40)[0]


@pytest.fixture
def masks():
    return np.stack([mask for *_, mask in render("corridor", (49, 47), 40)])


@pytest.mark.parametrize("seed", range(3))
def test_a_changedetection_folder_is_scored_by_its_labels_region_and_range(tmp_path, seed):
    random = np.random.default_rng(seed)
    labels = random.choice(np.uint8([0, 50, 85, 170, 255]), (9, 20, 30))
    found = random.choice(np.uint8([0, 127, 255]), labels.shape)
    region = random.random((20, 30)) < 0.7
    scene = stills(tmp_path / "scene" / "groundtruth", labels, "gt{:06d}.png").parent
    cv2.imwrite(str(scene / "ROI.bmp"), region * np.uint8(255))
    (scene / "temporalROI.txt").write_bytes(b"\xef\xbb\xbf3 7\r\n")

    truth, marked = labels[2:7, region], found[2:7, region] == 255
    precision = marked[truth == 255].sum() / marked[(truth == 255) | (truth <= 50)].sum()
    recall = marked[truth == 255].mean()
    whole, part = stills(tmp_path / "whole", found), stills(tmp_path / "part", found[2:7], first=3)
    result = score(whole, scene)
    assert (result.precision, result.recall) == pytest.approx((precision, recall))
    assert result.f == pytest.approx(2 / (1 / precision + 1 / recall))
    assert result.false_alarms == pytest.approx(marked[truth <= 50].mean())
    assert (result.frames, result.background_error, result.ghost) == (5, None, None)
    assert score(part, scene) == score(whole, scene / "groundtruth") == result


@pytest.mark.parametrize(
    ("pattern", "first", "white"),
    [
        ("{}.png", 0, np.uint8(255)),
        ("frame {} mask.BMP", 1, np.uint8(255)),
        ("m{}.png", 1, np.uint8(1)),
        ("m{}.tif", 1, np.uint16(65535)),
        ("m{}.jpg", 1, np.uint8(255)),
    ],
)
def test_masks_are_read_however_they_were_saved(tmp_path, clip, masks, pattern, first, white):
    folder = stills(tmp_path / "masks", (masks > 0) * white, pattern, first)
    assert score(folder, clip).f == 1
    assert score(clip.with_suffix(".truth.mkv"), folder).f == 1


def test_truth_may_label_only_some_frames(tmp_path, clip, masks):
    folder = stills(tmp_path / "labels", masks[10:20], first=11)
    (folder / "bin000015.png").unlink()
    result = score(clip.with_suffix(".truth.mkv"), folder)
    assert (result.frames, result.f) == (9, 1)


def test_the_ghost_is_the_error_behind_objects(tmp_path, clip, masks):
    clean = np.stack([background for _, background, _ in render("corridor", (49, 47), 40)])
    stills(tmp_path / "mask", masks)
    stills(tmp_path / "background", clean + np.where(masks, 20, 2).astype(np.uint8)[..., None])
    result = score(tmp_path, clip)
    assert result.ghost == 20
    assert result.background_error == pytest.approx(2 + 18 * (masks > 0).mean())


@pytest.mark.parametrize("format", ["video", "png"])
def test_a_time_range_is_scored_on_its_own_frames(tmp_path, clip, format):
    separate(clip, tmp_path, start=0.4, end=1.38, format=format, no_refine=True)
    result = score(tmp_path / "clip", clip)
    assert result.frames == 25
    assert result.f > 0.9
    assert result.background_error < 3
    assert score(next((tmp_path / "clip").glob("mask*")), clip) == result


def test_a_result_without_masks_says_how_to_get_them(tmp_path, clip):
    separate(clip, tmp_path, outputs="events", no_refine=True)
    with pytest.raises(ClipError, match="--outputs"):
        score(tmp_path / "clip", clip)


def test_where_nothing_moves_only_empty_masks_are_right(tmp_path):
    masks = np.zeros((4, 10, 10), np.uint8)
    truth = stills(tmp_path / "truth", masks)
    assert score(truth, truth).f == 1
    masks[2, :2] = 255
    result = score(stills(tmp_path / "found", masks), truth)
    assert (result.f, result.precision, result.false_alarms) == (0, 0, 0.05)


def test_another_length_or_size_is_an_error_that_gives_both(tmp_path, clip, masks):
    short = stills(tmp_path / "short", masks[:31])
    with pytest.raises(ClipError, match=r"short has 31 frames and .* has 40"):
        score(short, clip)
    with pytest.raises(ClipError, match=r"has 40 frames and .*short has 31"):
        score(clip.with_suffix(".truth.mkv"), short)
    with pytest.raises(ClipError, match=r"small is 30x47, but .* is 49x47"):
        score(stills(tmp_path / "small", masks[..., :30]), clip)


def test_truth_that_means_nothing_is_refused(tmp_path, clip, masks):
    found = stills(tmp_path / "found", masks)
    with pytest.raises(ClipError, match="not a mask"):
        score(found, shutil.copy(clip, tmp_path / "footage.mkv"))
    with pytest.raises(ClipError, match="no labelled pixel"):
        score(found, stills(tmp_path / "unlabelled", np.full_like(masks, 85)))


def test_unreadable_input_is_named(tmp_path, clip, masks):
    found = stills(tmp_path / "found", masks)
    (found / "bin000007.png").write_bytes(b"")
    (tmp_path / "text.mkv").write_text("not a video")
    for result, truth, name in [
        (found, clip, "bin000007.png"),
        (tmp_path / "text.mkv", clip, "text.mkv"),
        (tmp_path / "absent", clip, "absent"),
        (found, tmp_path / "missing", "missing"),
        (tmp_path, clip, "holds no images"),
    ]:
        with pytest.raises(ClipError, match=name):
            score(result, truth)
