"""A real Dask scheduler and workers, on loopback."""

import contextlib
import json
import signal
import subprocess

import numpy as np
import psutil
import pytest

from rpca_bgsub import stream

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def cluster(launch, tmp_path, wait_until):
    """The scheduler's address, and its two workers."""

    def dask(*words):
        silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return launch(*words, *LOOPBACK, "--scheduler-file", file, module="dask", **silent)

    file = tmp_path / "scheduler.json"
    dask("scheduler", "--port", 0)
    workers = [
        dask("worker", "--nthreads", 1, "--no-nanny", "--local-directory", ".") for _ in "ab"
    ]

    def address():
        with contextlib.suppress(ValueError):  # still being written
            return json.loads(file.read_text())["address"]

    return wait_until(address), [psutil.Process(worker.pid) for worker in workers]


def test_a_cluster_outlives_a_worker_and_obeys_an_interrupt(
    cluster, launch, clip_file, endless_clip, out, wait_until, tmp_path
):
    address, workers = cluster
    clips = [clip_file(f"archive/{seed}.mkv", frames=60, seed=seed) for seed in range(4)]
    run = launch("archive", "--outputs", "mask", "--scheduler", address)
    wait_until(out.hidden)
    wait_until(lambda: [worker for worker in workers if worker.children()])[0].kill()
    _, errors = run.communicate()
    assert run.returncode == 0, errors
    for clip in clips:
        assert np.array_equal(out.masks(clip.stem), [frame.mask for frame in stream(clip)])
    assert len(out.rows()) == 4 and not out.hidden()

    run = launch(endless_clip("long.264"), "--scheduler", address)
    wait_until(out.being_written)
    run.send_signal(signal.SIGINT)
    _, errors = run.communicate()
    assert run.returncode == 130 and "Traceback" not in errors
    wait_until(lambda: not out.hidden())
    assert "long" not in out.names()
