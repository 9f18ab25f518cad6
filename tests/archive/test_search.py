import numpy as np
import pytest
import tifffile

from rpca_bgsub import separate
from rpca_bgsub.archive.search import find_clips


@pytest.fixture
def tree(tmp_path):
    def make(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        return tmp_path

    return make


def names(found):
    return [job.name.as_posix() for job in found.jobs]


def test_an_archive_is_searched_at_any_depth_and_mirrored(tree):
    root = tree(
        *("a.MP4", "a.truth.mkv", "a.background.mkv", "notes.txt", "._a.mp4", ".trash/b.mp4"),
        *("cam/day/1.dav", "cam/day/2.264", "cam/day/1.jpg", "cam/day/2.jpg", "cam/roi.png"),
        *("lapse.v2/1.JPG", "lapse.v2/2.png", "lapse.v2/Thumbs.db", "out/old.mp4"),
    )
    tifffile.imwrite(root / "stack.tif", np.zeros((5, 8, 8), np.uint8))
    (root / "cam/loop").symlink_to(root)
    found = find_clips([root], root / "out")
    assert names(found) == ["a", "stack", "cam/day/1", "cam/day/2", "lapse.v2"]
    assert (found.passed_over, found.failures) == (5, [])


def test_results_are_not_inputs_wherever_they_lie(clip_file, tmp_path):
    separate(clip_file(), tmp_path, outputs="mask,plate,residual")
    separate(clip_file(), tmp_path / "earlier", outputs="mask", format="png")
    clip_file("in/mine.mkv")
    found = find_clips([tmp_path], tmp_path)
    assert (names(found), found.passed_over) == (["in", "in/mine"], 0)


def test_the_labels_of_a_benchmark_scene_are_not_clips(tree):
    frames = (f"{folder}/{n}.png" for folder in ("input", "groundtruth") for n in (1, 2))
    root = tree("temporalROI.txt", "ROI.bmp", "ROI.jpg", *frames)
    assert names(find_clips([root], root / "out")) == ["input"]


def test_a_shell_pattern_brings_in_no_truth_and_no_repeats(tree):
    root = tree("a.mkv", "a.truth.mkv", "a.background.mkv", "b.bin")
    assert names(find_clips([*sorted(root.iterdir()), root], root / "out")) == ["a", "b"]
    assert names(find_clips([root / "a.truth.mkv"], root / "out")) == ["a.truth"]


def test_a_contested_name_goes_to_the_folder_or_else_the_first_clip(tree):
    root = tree("a.avi", "a.mp4", "cam.mp4", "cam/1.mp4")
    jobs = find_clips([root], root / "out").jobs
    assert [job.path.name for job in jobs if job.name_is_taken] == ["a.mp4", "cam.mp4"]


def test_a_folder_without_clips_is_a_failure(tree):
    root = tree("notes.txt")
    (failure,) = find_clips([root], root / "out").failures
    assert failure.input == root and "no video" in failure.error


def test_what_lies_around_a_series_of_images_neither_hides_nor_joins_it(tree):
    root = tree(
        *("lapse/1.jpg", "lapse/2.jpg", "lapse/roi.png", "lapse/preview.gif"),
        *("lapse/@eaDir/1.jpg/SYNOPHOTO_FILM_M.mp4", "$RECYCLE.BIN/deleted.mp4"),
    )
    found = find_clips([root], root / "out")
    assert (names(found), found.passed_over) == (["lapse"], 2)
