import json
import os
import re
import sys
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from threadpoolctl import threadpool_info

from rpca_bgsub import ClipError, UsageError, media, separate, stream
from rpca_bgsub.config.settings import Settings
from rpca_bgsub.frames import PixelLayout
from rpca_bgsub.pipeline import budget
from rpca_bgsub.pipeline.separation import SceneOptions
from rpca_bgsub.runtime import machine


def test_separate_writes_the_result_and_returns_its_report(clip_file, out, scene):
    report = separate(clip_file(), out.path, min_area=4)
    assert out.names("in") == ["background.mp4", "foreground.mp4", "mask.mkv", "report.json"]
    assert report.pop("result") == str(out.path / "in")
    assert report == json.loads((out.path / "in/report.json").read_text())
    assert (report["format"], report["frames"], report["start"], report["warnings"]) == (
        1,
        24,
        0,
        [],
    )
    assert (report["input"]["width"], report["settings"]["min_area"]) == (64, 4)
    assert {"rank", "iterations", "residual"} <= report["chunks"][0].keys()
    assert report["seconds"].keys() == {"separate", "write"}
    assert {"background", "foreground", "mask"} <= report["output_cpu_seconds"].keys()
    assert np.mean((out.masks("in") > 0) == (scene() == 240)) > 0.98
    assert out.rows()[0]["status"] == "done" and not out.hidden()


def test_stream_gives_the_same_masks_on_any_number_of_threads(clip_file, out, monkeypatch):
    separate(clip_file(), out.path, outputs="mask")
    for threads in (1, 3):
        monkeypatch.setattr(machine, "cores", lambda threads=threads: threads)
        assert np.array_equal([frame.mask for frame in stream(clip_file())], out.masks("in"))


@pytest.mark.parametrize("colour", [False, True])
def test_stream_takes_an_array_and_leaves_it_unchanged(scene, colour):
    def frames():
        return np.stack([scene(), scene() // 2, scene()], axis=-1) if colour else scene()

    given = frames()
    separated = list(stream(given, start=0.2))
    assert [(frame.index, frame.time) for frame in separated] == [(n, n / 25) for n in range(5, 24)]
    for frame in separated:
        moving = frame.mask > 0
        assert moving.any() and frame.background.shape == given.shape[1:]
        assert np.array_equal(frame.foreground[moving], given[frame.index][moving])
        assert not frame.foreground[~moving].any() and frame.background.max() < 150
        frame.image[:] = frame.background[:] = 0
    assert np.array_equal(given, frames())


def test_only_motion_in_the_region_counts(scene, tmp_path):
    region = np.zeros((48, 64), np.uint8)
    region[:, :32] = 255
    cv2.imwrite(tmp_path / "roi.png", region)
    masks = np.array([frame.mask for frame in stream(scene(), roi=tmp_path / "roi.png")])
    assert masks[:, :, :32].any() and not masks[:, :, 32:].any()


def test_streams_that_are_left_give_the_process_back_as_it_was(scene, wait_until):
    def state():
        return cv2.getNumThreads(), threadpool_info(), set(threading.enumerate())

    list(stream(scene()))  # loads every library
    before = state()
    first, second = stream(scene(200)), stream(scene(200))
    next(first), next(second)
    first.close()
    assert cv2.getNumThreads() == 1
    second.close()
    assert state()[:2] == before[:2]
    wait_until(lambda: state()[2] <= before[2])


def test_wrong_use_is_refused_at_the_call(tmp_path):
    with pytest.raises(UsageError, match="did you mean min-area"):
        stream("in.mp4", min_aera=4)
    with pytest.raises(ClipError, match=r"gone\.mp4: there is no such file"):
        separate(tmp_path / "gone.mp4", tmp_path / "results")
    for wrong, message in (("", "name is empty"), (np.zeros((9, 8, 8)), "`stream` takes arrays")):
        with pytest.raises(UsageError, match=message):
            separate(wrong, tmp_path / "results")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("clip", "message"),
    [
        (np.zeros((48, 64), np.uint8), r"shape \(frames, height, width\)"),
        (np.zeros((48, 64, 3), np.uint8), "one colour frame"),
        (np.zeros((48, 64, 4), np.uint8), "one colour frame"),
        (["a.png", "b.png"], "give the images' folder"),
        ((Path("a.mp4"),), "one video at a time"),
    ],
)
def test_stream_refuses_what_is_not_a_clip(clip, message):
    with pytest.raises(ClipError, match=message):
        stream(clip)


def test_a_budget_that_is_too_small_names_one_that_will_do(clip_file, out):
    with pytest.raises(ClipError, match="64x48") as refusal:
        separate(clip_file(), out.path, memory="100M")
    assert out.names() == ["summary.csv"]
    enough = re.search(r"--memory (\w+)", str(refusal.value))[1]
    assert separate(clip_file(), out.path, memory=enough)["frames"] == 24


@pytest.mark.parametrize(
    ("size", "memory"), [((1280, 720), "512M"), ((1920, 1080), "1G"), ((3840, 2160), "2G")]
)
def test_usual_frame_sizes_fit_usual_budgets(size, memory):
    layout, chosen = PixelLayout(*size, "yuv", chroma_step=(2, 2)), Settings.parse(memory=memory)
    budget.check(layout, SceneOptions(), chosen, chosen.memory)
    assert (
        budget.scene_memory(layout, SceneOptions(), chosen.memory)
        < chosen.memory - budget.BASE_MEMORY
    )


def test_1080p_with_the_default_outputs_is_accepted_in_512m():
    layout = PixelLayout(1920, 1080, "yuv", chroma_step=(2, 2))
    settings = Settings.parse(None, memory="512M")
    budget.check(layout, SceneOptions(), settings, settings.memory)
    with pytest.raises(ClipError, match="give --memory 512M or more"):
        budget.check(layout, SceneOptions(), settings, 500 << 20)


@pytest.mark.parametrize("stage", ["reading", "writing"])
def test_an_error_on_any_thread_ends_the_clip(clip_file, out, monkeypatch, stage):
    def fail(*arguments, **options):
        raise OSError(5, "Input/output error")

    def frames_then_fail(clip, frames=media.Clip.frames):
        for frame in frames(clip):
            yield fail() if frame.index > 10 else frame

    if stage == "reading":
        monkeypatch.setattr(media.Clip, "frames", frames_then_fail)
    else:
        monkeypatch.setattr(media.VideoWriter, "write", fail)
    with pytest.raises(ClipError, match="Input/output error"):
        separate(clip_file(frames=100), out.path)
    assert out.names() == ["summary.csv"]


def test_a_clip_that_a_recorder_deletes_meanwhile_says_so(clip_file, out, monkeypatch):
    clip = clip_file()
    monkeypatch.setattr(budget, "check", lambda *_: clip.unlink())  # just after it is opened
    with pytest.raises(ClipError, match="moved or deleted"):
        separate(clip, out.path)


@pytest.mark.skipif(sys.platform != "linux", reason="moves the cache folder as Linux allows")
def test_the_networks_runtime_keeps_no_telemetry(launch, clip_file, tmp_path):
    (home := tmp_path / "home").mkdir()
    # The runtime makes a device identifier and an upload queue there, except in CI.
    plain = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    assert launch(clip_file(), "--outputs", "mask", env=plain | {"HOME": str(home)}).wait() == 0
    assert not [path for path in home.rglob("*") if "onnx" in path.name or "Micro" in path.name]


@pytest.mark.parametrize("method", ["pcp", "altproj"])
@pytest.mark.parametrize(("max_rank", "rank"), [(None, 2), (1, 1)])
def test_the_reported_rank_is_the_backgrounds(scene, tmp_path, method, max_rank, rank):
    lamp = np.linspace(0, 40, 64) * (np.arange(40) % 4 < 2)[:, None, None]
    tifffile.imwrite(tmp_path / "in.tif", np.uint8(0.8 * scene(40) + lamp))
    report = separate(tmp_path / "in.tif", tmp_path, fps=25, method=method, max_rank=max_rank)
    assert [chunk["rank"] for chunk in report["chunks"]] == [rank]
